//! Choosing the questions of each round: at the lengths that the answers so far make most telling.

use std::collections::BTreeMap;

use super::posterior::{LEVELS, Posterior, counts};
use crate::analysis::{Answers, Group};
use crate::error::Result;
use crate::operations::generate::{self, Digits};
use crate::operations::{Operation, Operator, positional_id};
use crate::spec::Search;

/// The fewest and the most questions of a round, for each operator.
pub(super) const ROUND: [usize; 2] = [8, 60];

/// How many questions one operator has had at each length.
type Asked = BTreeMap<u16, usize>;

/// The lengths of the round after `asked` of `most` questions. There are none once it is plain that the
/// model is right at the longest length, or wrong at the shortest.
pub(super) fn next_round(posterior: &Posterior, asked: usize, most: usize, longest: u16) -> Vec<u16> {
    let is_plain = posterior.holds(LEVELS[0], longest) > 0.995 || posterior.holds(LEVELS[1], 1) < 0.005;
    let count = (asked / 2).clamp(ROUND[0], ROUND[1]).min(most.saturating_sub(asked));
    posterior.next(if is_plain { 0 } else { count }, longest)
}

/// What one setup has been asked in a search, and how it has answered.
pub(super) struct Tally {
    /// For each of the search's operators.
    asked: Vec<Asked>,
    /// The same: how many were right and how many wrong, at each length.
    answered: Vec<BTreeMap<u16, [f64; 2]>>,
}

impl Tally {
    pub(super) fn new(search: &Search) -> Self {
        let operators = search.operators.len();
        Self { asked: vec![Asked::new(); operators], answered: vec![BTreeMap::new(); operators] }
    }

    /// Of a search whose answers so far are all in `group`.
    pub(super) fn of(search: &Search, answers: &Answers, group: &Group) -> Self {
        let mut tally = Self::new(search);
        for (name, length) in answers.lengths(group) {
            if let Some(index) = search.operators.iter().position(|operator| operator.name() == name) {
                *tally.asked[index].entry(length).or_default() += 1;
            }
        }
        tally.count(search, answers, group);
        tally
    }

    /// Takes in the answers of `group`.
    pub(super) fn count(&mut self, search: &Search, answers: &Answers, group: &Group) {
        for part in answers.by_operator(group) {
            let Some(index) = search.operators.iter().position(|operator| operator.name() == part.operator)
            else {
                continue;
            };
            for (length, [right, wrong]) in counts(&part) {
                let sums = self.answered[index].entry(length).or_default();
                *sums = [sums[0] + right, sums[1] + wrong];
            }
        }
    }

    /// `count` questions for each operator, as they are chosen before any answer.
    pub(super) fn opening(&mut self, search: &Search, count: usize) -> Result<Vec<Operation>> {
        let (lengths, mut operations) = (Posterior::of([]).next(count, search.max_digits), Vec::new());
        for (operator, asked) in search.operators.iter().zip(&mut self.asked) {
            add(search, operator, &lengths, asked, &mut operations)?;
        }
        Ok(operations)
    }

    /// The questions of the next round, of `most` in all for each operator. There are none once the search is done.
    pub(super) fn next(&mut self, search: &Search, most: usize) -> Result<Vec<Operation>> {
        let mut operations = Vec::new();
        for ((operator, asked), answered) in search.operators.iter().zip(&mut self.asked).zip(&self.answered)
        {
            let lengths =
                next_round(&Posterior::of(answered.clone()), asked.values().sum(), most, search.max_digits);
            add(search, operator, &lengths, asked, &mut operations)?;
        }
        Ok(operations)
    }
}

/// Adds a fresh question for each of `lengths`, as far as a length has that many.
fn add(
    search: &Search,
    operator: &Operator,
    lengths: &[u16],
    asked: &mut Asked,
    all: &mut Vec<Operation>,
) -> Result<()> {
    let mut wanted = Asked::new();
    lengths.iter().for_each(|length| *wanted.entry(*length).or_default() += 1);
    while let Some((length, count)) = wanted.pop_first() {
        let (used, start) = (asked.entry(length).or_default(), all.len());
        let drawn = generate::digits(
            &Digits {
                operators: vec![operator.clone()],
                min_digits: length.into(),
                max_digits: length.into(),
                same_length: true,
                count: 3 * (*used + count) + 20,
                separators: false,
                decimals: 0,
                swapped: false,
                seed: search.seed,
            },
            usize::MAX,
        )?;
        // Half of all remainders are x itself, which would keep a model that copies it at 50% for ever.
        let is_work = |one: &Operation| {
            *operator != Operator::Mod || one.tags.text("x") != Some(one.result.to_string())
        };
        for operation in drawn.into_iter().filter(is_work).skip(*used).take(count) {
            all.push(Operation { id: positional_id(all.len()), ..operation });
        }
        *used += all.len() - start;
        if all.len() - start < count && length < search.max_digits {
            *wanted.entry(length + 1).or_default() += count - (all.len() - start);
        }
    }
    Ok(())
}
