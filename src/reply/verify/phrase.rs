//! Equations in forms that only the checker reads: "the product of 347 and 82 is 28,454", and those that repeat
//! their name on each line.

use super::reading::Text;
use crate::number::language::Cue;
use crate::reply::equation::{Equation, Side};
use crate::reply::token::{Kind, Place, Token};

/// In tokens.
const LONGEST_NAME: usize = 16;

/// The sign that the "and" at `and` stands for.
pub(super) fn sign(and: Place<'_, '_>) -> Option<&'static str> {
    let has_form = and.kind().is(Cue::And) && and.before(1).is_number() && and.before(2).is(Cue::Of);
    let names = [("sum", " + "), ("product", " * ")];
    let (_, sign) = names.into_iter().find(|(name, _)| has_form && and.before(3).spells(name))?;
    Some(sign)
}

pub(super) fn equations(tokens: &[Token<'_>]) -> Vec<Equation> {
    let equation = |index: usize| {
        let and = Place::new(tokens, index);
        sign(and)?;
        let link = and.after(2);
        let is_linked = and.after(1).is_number() && (link.is(Cue::Link) || matches!(link, Kind::Equals));
        let is_padding =
            |steps: &usize| and.after(*steps).is(Cue::Qualifier) || matches!(and.after(*steps), Kind::Box);
        let result = index + (3..6).find(|steps| !is_padding(steps))?;
        let left = Side { tokens: index - 1..index + 2, number: None };
        let right = Side { tokens: result..result + 1, number: Some(result) };
        (is_linked && Place::new(tokens, result).kind().is_number())
            .then(|| Equation { sides: vec![left, right], is_named: false })
    };
    (0..tokens.len()).filter_map(equation).collect()
}

/// Makes one equation of those that go on under the same name, as in "Cost = 337 × 37" and then "Cost = 12,469".
pub(super) fn join_restated(text: Text<'_, '_>, equations: Vec<Equation>) -> Vec<Equation> {
    let mut joined: Vec<Equation> = Vec::new();
    let mut last_name = None;
    for equation in equations {
        let name = name(text, &equation);
        match joined.last_mut() {
            Some(last) if name.is_some() && name == last_name && is_left_open(text, last, &equation) => {
                last.sides.extend(equation.sides);
            }
            _ => joined.push(equation),
        }
        last_name = name;
    }
    joined
}

/// All that stands before `equation` on its line, if that is a name of more than a letter. A letter may be an
/// unknown with several values.
fn name<'a>(text: Text<'_, 'a>, equation: &Equation) -> Option<&'a str> {
    let start = text.place(equation.tokens().start);
    let is_start = |steps: &usize| *steps == start.index || matches!(start.before(steps + 1), Kind::Newline);
    let length =
        (2..LONGEST_NAME).find(is_start).filter(|length| equation.is_named && *length <= start.index)?;
    let has_word = (1..=length).any(|steps| start.before(steps).word().is_some_and(|word| word.len() > 2));
    has_word.then(|| &text.text[text.span(&(start.index - length..start.index))])
}

/// Whether `first` ends its line with something still to compute, and `second` is on the next.
fn is_left_open(text: Text<'_, '_>, first: &Equation, second: &Equation) -> bool {
    let between = &text.tokens[first.tokens().end..second.tokens().start];
    let lines = between.split(|token| matches!(token.kind, Kind::Newline));
    let is_unit = |token: &Token<'_>| token.kind.is_word() || matches!(token.kind, Kind::Operator('/'));
    first.sides.last().is_some_and(|side| side.number.is_none())
        && lines.clone().next().is_some_and(|rest| rest.len() <= 3 && rest.iter().all(is_unit))
        && lines.skip(1).filter(|line| !line.is_empty()).count() == 1
}
