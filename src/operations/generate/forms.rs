//! The same sums in several languages, or in several bases.

use super::random::Random;
use super::{binary, distinct, push, within_limit};
use crate::error::{Error, Result};
use crate::number::{Number, base, language};
use crate::operations::{Notation, Operation, Operator};

/// English questions in digits, by their BCP 47 codes, with the zero of each.
const SCRIPTS: [(&str, char); 3] = [("en-u-nu-latn", '0'), ("en-u-nu-arab", '٠'), ("en-u-nu-deva", '०')];
const OPERATORS: [Operator; 3] = [Operator::Add, Operator::Sub, Operator::Mul];

/// Which sums to put in each form.
#[derive(Debug, Clone)]
pub(crate) struct Sums {
    pub(crate) operators: Vec<Operator>,
    /// Operands run from 1 to the greatest number of this many decimal digits, which is 3 at most.
    pub(crate) digits: u32,
    /// For each operator, or as many as there are.
    pub(crate) count: usize,
    pub(crate) seed: u64,
}

impl Sums {
    /// Each with its operator's place in [`OPERATORS`]. A smaller count gives the first ones of a larger.
    fn draw(&self, forms: usize) -> Result<Vec<(u16, usize, u16)>> {
        let most = 10u64.pow(self.digits.clamp(1, 3)) - 1;
        within_limit(
            (self.count.min((most * most) as usize) * self.operators.len() * forms) as u128,
            "lower --count",
        )?;
        let mut sums = Vec::new();
        for operator in distinct(&self.operators) {
            let place = OPERATORS.iter().position(|known| known == operator);
            let place = place.ok_or_else(|| {
                Error::input(format!("these questions have no {}; take add, sub or mul", operator.name()))
            })?;
            let draws = Random::new(self.seed, &format!("sums {}", operator.name()))
                .shuffled(most * most)
                .take(self.count);
            sums.extend(draws.map(|draw| ((1 + draw / most) as u16, place, (1 + draw % most) as u16)));
        }
        Ok(sums)
    }
}

fn push_form(
    operations: &mut Vec<Operation>,
    (x, place, y): (u16, usize, u16),
    question: String,
    notation: Notation,
    tag: (&str, &str),
) {
    let (left, operator, right) = (Number::from(i64::from(x)), &OPERATORS[place], Number::from(i64::from(y)));
    let tags = binary::tags(
        &left,
        operator,
        &right,
        notation,
        &[tag, ("pair", &format!("{x} {} {y}", operator.name()))],
    );
    push(operations, question, binary::apply(&left, operator, &right).unwrap_or(Number::ZERO), tags);
}

/// Every language that [`languages`] takes.
pub(crate) fn language_codes() -> Vec<String> {
    SCRIPTS.iter().map(|(code, _)| *code).chain(language::codes()).map(Into::into).collect()
}

/// The sums in each of `codes`: in that language's words, or in English with that script's digits.
pub(crate) fn languages(sums: &Sums, codes: &[String]) -> Result<Vec<Operation>> {
    let (mut operations, drawn) = (Vec::new(), sums.draw(codes.len())?);
    for (code, &(x, place, y)) in
        distinct(codes).into_iter().flat_map(|code| drawn.iter().map(move |sum| (code, sum)))
    {
        let in_script = SCRIPTS.iter().find(|(own, _)| own == code).map(|(_, zero)| {
            let digit = |c: char| {
                c.to_digit(10).and_then(|digit| char::from_u32(u32::from(*zero) + digit)).unwrap_or(c)
            };
            (
                binary::question(x.into(), &OPERATORS[place], y.into(), Notation::Digits)
                    .chars()
                    .map(digit)
                    .collect(),
                Notation::Digits,
            )
        });
        let (question, notation) = in_script
            .or_else(|| Some((language::question(code, x, place, y)?, Notation::Words)))
            .ok_or_else(|| {
                Error::input(format!(
                    "there are no questions in the language {code}; take {}",
                    language_codes().join(", ")
                ))
            })?;
        push_form(&mut operations, (x, place, y), question, notation, ("language", code));
    }
    Ok(operations)
}

/// The sums in each of `bases`. Their results and their `x` and `y` are the values themselves.
pub(crate) fn bases(sums: &Sums, bases: &[u8]) -> Result<Vec<Operation>> {
    let (mut operations, drawn) = (Vec::new(), sums.draw(bases.len())?);
    if let Some(odd) = bases.iter().find(|base| !(2..=36).contains(*base)) {
        return Err(Error::input(format!("there is no base {odd} here; take bases from 2 to 36")));
    }
    for (&own, &(x, place, y)) in
        distinct(bases).into_iter().flat_map(|base| drawn.iter().map(move |sum| (base, sum)))
    {
        let [left, right] =
            [x, y].map(|operand| base::spell(&i64::from(operand).into(), own).unwrap_or_default());
        let question = format!(
            "In base {own}, what is {left} {} {right}?",
            binary::spelling(&OPERATORS[place], Notation::Digits)
        );
        push_form(&mut operations, (x, place, y), question, Notation::Digits, ("base", &own.to_string()));
    }
    Ok(operations)
}
