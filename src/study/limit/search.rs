//! Asking round after round, each at the lengths that the answers so far make most telling.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::posterior::{LEVELS, Posterior, counts};
use crate::analysis::{self, Options};
use crate::batch::{Batch, Calculator, Modes, Settings};
use crate::error::{Error, Result};
use crate::model::Target;
use crate::operations::generate::{self, Digits};
use crate::operations::{Operation, Operator, positional_id};
use crate::run::{self, Estimate, Outcome, Plan, Runner};

/// The fewest and the most questions of a round, for each operator.
const ROUND: [usize; 2] = [8, 60];

/// What a study searches for, and how far.
pub(crate) struct Search {
    pub(in crate::study) operators: Vec<Operator>,
    /// The most for one setup, mode and operator.
    pub(in crate::study) calls: usize,
    pub(in crate::study) max_digits: u16,
    pub(in crate::study) seed: u64,
    /// How answers are judged between rounds.
    pub(in crate::study) options: Options,
}

/// How many questions one operator has had at each length.
type Asked = BTreeMap<u16, usize>;

/// The lengths of the round after `asked` of `most` questions. There are none once it is plain that the
/// model is right at the longest length, or wrong at the shortest.
pub(super) fn next_round(posterior: &Posterior, asked: usize, most: usize, longest: u16) -> Vec<u16> {
    let is_plain = posterior.holds(LEVELS[0], longest) > 0.995 || posterior.holds(LEVELS[1], 1) < 0.005;
    let count = (asked / 2).clamp(ROUND[0], ROUND[1]).min(most.saturating_sub(asked));
    posterior.next(if is_plain { 0 } else { count }, longest)
}

impl Search {
    /// How many questions its calls allow, however each one goes.
    fn questions(&self, settings: &Settings) -> usize {
        let calls = match (settings.modes, settings.calculator) {
            (Modes::LlmOnly, _) => 1,
            (_, Calculator::TwoStep) => 2,
            (_, Calculator::Native) => settings.max_rounds as usize,
        };
        (self.calls / calls).max(1)
    }

    /// The most calls that one model gets.
    pub(crate) fn most_calls(&self, plan: &Plan) -> usize {
        self.calls * self.operators.len() * plan.variants().len() * plan.prompts.len()
    }

    /// Adds a fresh question for each of `lengths`, as far as a length has that many.
    fn add(
        &self,
        operator: &Operator,
        lengths: &[u16],
        asked: &mut Asked,
        all: &mut Vec<Operation>,
    ) -> Result<()> {
        let mut wanted = Asked::new();
        lengths.iter().for_each(|length| *wanted.entry(*length).or_default() += 1);
        while let Some((length, count)) = wanted.pop_first() {
            let (used, start) = (asked.entry(length).or_default(), all.len());
            let drawn = generate::digits(&Digits {
                operators: vec![operator.clone()],
                min_digits: length.into(),
                max_digits: length.into(),
                same_length: true,
                count: 3 * (*used + count) + 20,
                separators: false,
                decimals: 0,
                swapped: false,
                seed: self.seed,
            })?;
            // Half of all remainders are x itself, which would keep a model that copies it at 50% for ever.
            let is_work = |one: &Operation| {
                *operator != Operator::Mod || one.tags.text("x") != Some(one.result.to_string())
            };
            for operation in drawn.into_iter().filter(is_work).skip(*used).take(count) {
                all.push(Operation { id: positional_id(all.len()), ..operation });
            }
            *used += all.len() - start;
            if all.len() - start < count && length < self.max_digits {
                *wanted.entry(length + 1).or_default() += count - (all.len() - start);
            }
        }
        Ok(())
    }

    /// `count` questions for each operator, as they are chosen before any answer, and how many each length got.
    fn opening(&self, count: usize) -> Result<(Vec<Operation>, Vec<Asked>)> {
        let (lengths, mut all) = (Posterior::of([]).next(count, self.max_digits), Vec::new());
        let mut asked = vec![Asked::new(); self.operators.len()];
        for (operator, asked) in self.operators.iter().zip(&mut asked) {
            self.add(operator, &lengths, asked, &mut all)?;
        }
        Ok((all, asked))
    }

    /// What `plan` costs if every search takes all its calls.
    pub(crate) async fn estimate(
        &self,
        runner: &mut Runner,
        plan: Plan,
        targets: &[Target],
    ) -> Result<Estimate> {
        let mut whole = Estimate::default();
        for (settings, max_tokens) in plan.variants() {
            let operations = self.opening(self.questions(&settings))?.0;
            let part = Plan { operations, settings, max_tokens, sweep: Vec::new(), ..plan.clone() };
            whole.add(run::estimate(runner, part, targets).await?);
        }
        Ok(whole)
    }

    /// Runs the searches of `plan`. The first round is the same for all, so every model is checked before any call.
    pub(crate) async fn run(
        &self,
        runner: &mut Runner,
        plan: Plan,
        targets: &[Target],
    ) -> Result<Vec<Outcome>> {
        let fewest =
            plan.variants().iter().map(|(settings, _)| self.questions(settings)).fold(ROUND[0], usize::min);
        let (operations, asked) = self.opening(fewest)?;
        let mut outcomes =
            run::start(runner, Plan { operations, round: Some(1), ..plan.clone() }, targets).await?;
        let openings =
            Vec::from_iter(outcomes.iter().filter(|first| first.finished).map(|first| first.path.clone()));
        for first in openings {
            self.go_on(runner, &plan, first, asked.clone(), &mut outcomes).await?;
        }
        Ok(outcomes)
    }

    /// Asks the rounds that follow the batch at `first`, until they are done or one stops.
    async fn go_on(
        &self,
        runner: &mut Runner,
        plan: &Plan,
        first: PathBuf,
        mut asked: Vec<Asked>,
        outcomes: &mut Vec<Outcome>,
    ) -> Result<()> {
        let batch = Batch::open(&first)?;
        let (manifest, local, mut paths) = (batch.own_manifest()?, batch.local()?, vec![first]);
        let target = local.target.ok_or_else(|| {
            Error::failed(format!("{} has lost its model; give the same command again", batch.id))
        })?;
        while !runner.control.was_interrupted() {
            let (_, answers) = analysis::summarize(&paths, &self.options)?;
            let (parts, mut operations) = (
                Vec::from_iter(answers.all().flat_map(|(_, group, _)| answers.by_operator(group))),
                Vec::new(),
            );
            for (operator, asked) in self.operators.iter().zip(&mut asked) {
                let posterior = Posterior::of(
                    parts.iter().filter(|part| part.operator == operator.name()).flat_map(counts),
                );
                let lengths = next_round(
                    &posterior,
                    asked.values().sum(),
                    self.questions(&manifest.settings),
                    self.max_digits,
                );
                self.add(operator, &lengths, asked, &mut operations)?;
            }
            if operations.is_empty() {
                break;
            }
            let mut round = Plan {
                operations,
                prompts: vec![manifest.prompts.clone()],
                settings: manifest.settings.clone(),
                max_tokens: Some(manifest.settings.sampling.max_tokens),
                sweep: Vec::new(),
                round: Some(paths.len() as u32 + 1),
                shares_cap_with: outcomes
                    .iter()
                    .filter(|one| !one.removed)
                    .map(|one| one.progress.batch_id.clone())
                    .collect(),
                ..plan.clone()
            };
            round.limits.max_cost = round.limits.max_cost.or(local.max_cost);
            outcomes.extend(run::start(runner, round, std::slice::from_ref(&target)).await?);
            let Some(last) = outcomes.last().filter(|last| last.finished) else { break };
            paths.push(last.path.clone());
        }
        Ok(())
    }
}
