//! The ways in which a statement says that the answer is no one number.

use super::candidate::Candidate;
use super::entry::Entry;
use super::reply::Reply;
use super::statement::Statement;
use crate::number::language::Cue;
use crate::reply::equation::Role;
use crate::reply::markup::Style;
use crate::reply::question::Question;
use crate::reply::token::Kind;

/// Whether it has a box, in which its number must then be. An empty box counts only where it is given
/// as the answer, and not in "put it in \boxed{}".
pub(super) fn has_box(statement: &Statement, reply: &Reply<'_, '_>) -> bool {
    let mut boxes = reply.places(statement.tokens.clone()).filter(|place| matches!(place.kind(), Kind::Box));
    boxes.any(|place| {
        let is_filled = reply.place(place.index + 1).style() == Style::Boxed;
        let link = (1..=3).map(|steps| place.before(steps)).find(|kind| !matches!(kind, Kind::Newline));
        is_filled || link.is_some_and(|link| matches!(link, Kind::Colon) || link.is(Cue::Link))
    })
}

/// "So I cannot say", but not "Since we cannot halve a bus, we round up".
pub(super) fn refuses(statement: &Statement) -> bool {
    statement.cues.has(Cue::Undetermined)
        || (statement.concludes && statement.cues.has(Cue::Refusal) && statement.premise.is_none())
}

/// "Answer: 5x + 9", and "So 7^3 is 7 × 7 × 7".
pub(super) fn answers_with_expression(statement: &Statement, reply: &Reply<'_, '_>) -> bool {
    let first = reply.places(statement.tokens.clone()).find(|place| place.kind().is_number());
    let Some(equation) = first.and_then(|first| reply.equation(first.index)) else { return false };
    let link = reply.place(equation.tokens().start).before(1);
    let is_linked = matches!(link, Kind::Colon | Kind::Equals) || link.is(Cue::Link);
    let restates_question = equation.sides.len() > 1
        && reply.sizes(equation.sides[0].tokens.clone(), Role::Operand) == reply.question.operands;
    (is_linked && statement.cues.has(Cue::Answer)) || (restates_question && statement.concludes)
}

/// "The answer is 2x + 5y - 7 = 0".
pub(super) fn answers_with_equation(entry: &Entry<'_, '_>, reply: &Reply<'_, '_>) -> bool {
    let Some(equation) = reply.equation(entry.candidate.place.index) else { return false };
    let left = &reply.tokens[equation.sides[0].tokens.clone()];
    let is_answer =
        if entry.candidate.is_boxed() { left[0].style == Style::Boxed } else { entry.label.is_some() };
    is_answer && equation.sides.len() == 2 && left.iter().any(|token| matches!(token.kind, Kind::Symbol))
}

/// "42 or 43", and in a marked answer "2, 7".
pub(super) fn is_one_of_several(
    chosen: &Entry<'_, '_>,
    entries: &[Entry<'_, '_>],
    is_marked: bool,
    question: &Question<'_>,
) -> bool {
    let mut pairs = entries.windows(2).filter(|pair| pair.iter().any(|entry| std::ptr::eq(entry, chosen)));
    pairs.any(|pair| {
        let (first, second) = (&pair[0].candidate, &pair[1].candidate);
        let Some(joints) = joints(first, second) else { return false };
        if joints.iter().any(|kind| kind.is(Cue::Or)) {
            // "3/4 or .75" says one thing twice, and so may "1801, or 1800".
            return first.mention.decimals() == second.mention.decimals() && question.form.rounding.is_none();
        }
        let is_list =
            joints.iter().any(|kind| matches!(kind, Kind::Comma | Kind::Colon) || kind.is(Cue::And));
        let is_approximation = joints.iter().any(|kind| kind.is(Cue::Qualifier));
        is_marked
            && is_list
            && !is_approximation
            && first.is_boxed() == second.is_boxed()
            && second.ends_clause()
    })
}

/// What lies between two different numbers of one kind, if that only joins them, as ", or y =" does.
fn joints<'t, 'a>(first: &Candidate<'t, 'a>, second: &Candidate<'t, 'a>) -> Option<Vec<&'t Kind<'a>>> {
    let between = &first.place.tokens[first.place.index + 1..second.place.index];
    let is_joint = |kind: &Kind<'_>| {
        matches!(kind, Kind::Comma | Kind::Colon | Kind::Equals | Kind::Box)
            || kind.is_any(&[Cue::Or, Cue::And, Cue::Qualifier])
            || kind.word().is_some_and(|word| word.len() == 1 || word == "maybe")
    };
    let are_joined = between.len() <= 5 && between.iter().all(|token| is_joint(&token.kind));
    let differ = first.mention.value() != second.mention.value() && first.is_percent() == second.is_percent();
    (are_joined && differ).then(|| between.iter().map(|token| &token.kind).collect())
}
