//! Equations that name their operation first, as "the product of 347 and 82 is 28,454" does.

use crate::number::language::Cue;
use crate::reply::equation::{Equation, Side};
use crate::reply::token::{Kind, Place, Token};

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
