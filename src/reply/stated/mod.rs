//! The number that a reply gives as its final answer.
//!
//! A [`Reply`] is read as [`statement`]s. Of the [`candidate`]s in each, [`choice`] puts one forward
//! at most, as a [`claim`] of more or less strength. The rules in this file choose among those claims.

mod aside;
mod asked_form;
mod candidate;
mod choice;
mod claim;
mod entry;
mod reply;
mod statement;
mod withheld;
mod working;

use self::aside::{mark_asides, own_turn};
use self::asked_form::in_asked_form;
use self::candidate::Candidate;
use self::claim::{Claim, Strength};
use self::reply::Reply;
use self::statement::{Statement, statements};
use self::working::Working;
use super::mention::{self, Mention};
use super::question::Question;
use super::token::Kind;
use crate::number::language::{Cue, Locale};
use crate::reply::equation::Role;

/// A statement, and what it puts forward.
struct Step<'t, 'a> {
    statement: Statement,
    claim: Option<Claim<'t, 'a>>,
    /// Whether it only explains or checks an earlier answer.
    is_aside: bool,
}

impl Step<'_, '_> {
    fn strength(&self) -> Option<Strength> {
        self.claim.as_ref().map(|claim| claim.strength)
    }

    fn has_answer(&self) -> bool {
        self.strength() > Some(Strength::Faint)
    }

    fn computes_with(&self, claim: &Claim<'_, '_>) -> bool {
        claim.size().is_some_and(|size| self.statement.operands.contains(size))
    }
}

pub(super) fn stated<'a>(text: &'a str, question: &str, locale: Locale) -> Option<Mention<'a>> {
    if let Some(mention) = mention::only(text, locale) {
        let is_undone = || Question::new(question, locale).is_left_undone_by(&mention);
        return (mention.decimals().is_some() || !is_undone()).then_some(mention);
    }
    let reply = Reply::new(text, question, locale);
    let mut steps = steps(&reply);
    steps.truncate(own_turn(&steps, &reply));
    mark_asides(&mut steps, &reply);

    let standing = after_last_correction(&steps);
    let claim = marked(standing)
        .or_else(|| leading(standing))
        .or_else(|| broken_down(standing, &reply))
        .or_else(|| last_result(standing))
        .or_else(|| last_faint(standing))?;
    let answer = claim.number.as_ref()?;
    let end = steps.last()?.statement.tokens.end;
    if claim.strength <= Strength::Plain && breaks_off(answer, end) {
        return None;
    }
    Some(in_asked_form(answer, &reply, end).mention.clone())
}

fn steps<'t, 'a>(reply: &'t Reply<'a, '_>) -> Vec<Step<'t, 'a>> {
    let mut working = Working::new(reply);
    let mut steps = Vec::new();
    for statement in statements(reply) {
        let claim = Claim::of(&statement, reply, &working);
        let step = Step { statement, claim, is_aside: false };
        let claimed = if step.has_answer() {
            step.claim.as_ref().and_then(|claim| claim.number.as_ref())
        } else {
            None
        };
        working.add(reply.sizes(step.statement.tokens.clone(), Role::Outcome), claimed, &reply.question);
        steps.push(step);
    }
    steps
}

/// A correction takes back all that came before it, if another answer follows.
fn after_last_correction<'s, 't, 'a>(steps: &'s [Step<'t, 'a>]) -> &'s [Step<'t, 'a>] {
    let Some(last) = steps.iter().rposition(|step| step.has_answer() && !step.is_aside) else { return steps };
    &steps[steps[..=last].iter().rposition(|step| step.statement.corrects).unwrap_or(0)..]
}

/// The last claim of this strength, and the steps after it.
fn last_of<'s, 't, 'a>(
    steps: &'s [Step<'t, 'a>],
    strength: Strength,
) -> Option<(&'s Claim<'t, 'a>, &'s [Step<'t, 'a>])> {
    let at = steps.iter().rposition(|step| step.strength() == Some(strength))?;
    Some((steps[at].claim.as_ref()?, &steps[at + 1..]))
}

/// The last marked answer stands, unless the reply says that it will work it out again and concludes otherwise.
fn marked<'s, 't, 'a>(steps: &'s [Step<'t, 'a>]) -> Option<&'s Claim<'t, 'a>> {
    let (claim, later) = last_of(steps, Strength::Marked)?;
    match last_result(later) {
        Some(end)
            if later.iter().any(|step| step.statement.cues.has(Cue::Working))
                && end.concludes
                && !end.is_part =>
        {
            Some(end)
        }
        _ => Some(claim),
    }
}

/// An answer that comes first stands, unless the reply ends in a conclusion or in a bold sentence, or works it out again.
fn leading<'s, 't, 'a>(steps: &'s [Step<'t, 'a>]) -> Option<&'s Claim<'t, 'a>> {
    let (claim, later) = last_of(steps, Strength::Leading)?;
    let Some(end) = last_result(later).filter(|end| !end.is_part) else { return Some(claim) };
    let is_bold_sentence = end.is(Candidate::is_bold) && !end.is_computed();
    let is_reopened = later.iter().any(|step| step.statement.cues.has(Cue::Working));
    Some(if end.concludes || is_bold_sentence || is_reopened { end } else { claim })
}

/// An answer stands if the working after it ends in parts that nothing brings together.
fn broken_down<'s, 't, 'a>(steps: &'s [Step<'t, 'a>], reply: &Reply<'_, '_>) -> Option<&'s Claim<'t, 'a>> {
    let first = steps.iter().position(Step::has_answer)?;
    let is_whole = |at: usize| {
        steps[at].claim.as_ref().is_some_and(|claim| {
            let is_whole_sum = reply.question.is_expression && claim.is(Candidate::is_said);
            let answers_at_once = at == first && (is_whole_sum || steps[at].statement.cues.has(Cue::Total));
            !claim.is_part && (claim.strength == Strength::Prominent || answers_at_once)
        })
    };
    let at = (0..steps.len()).rfind(|at| is_whole(*at))?;
    let (claim, later) = (steps[at].claim.as_ref()?, &steps[at + 1..]);
    let parts = later.iter().filter_map(|step| step.claim.as_ref()).filter(|claim| claim.is_part).count();
    let ends_in_part = last_result(later).is_some_and(|end| end.is_part && !end.concludes);
    (parts >= 2 && ends_in_part && !later.iter().any(|step| step.computes_with(claim))).then_some(claim)
}

/// Otherwise the answer is the last result. But a number that stands out is replaced only by another
/// such, by a conclusion, or by further working.
fn last_result<'s, 't, 'a>(steps: &'s [Step<'t, 'a>]) -> Option<&'s Claim<'t, 'a>> {
    let mut answer: Option<&Claim<'t, 'a>> = None;
    let mut stands_out = false;
    for step in steps.iter().filter(|step| !step.is_aside) {
        if answer.is_some_and(|answer| step.computes_with(answer)) {
            stands_out = false;
        }
        let Some(claim) = &step.claim else { continue };
        let is_prominent = claim.strength >= Strength::Prominent;
        if step.has_answer() && (!stands_out || is_prominent || claim.concludes || claim.is_computed()) {
            answer = Some(claim);
            stands_out = is_prominent;
        }
    }
    answer
}

/// A number that is said in passing is the answer only if there is no other.
fn last_faint<'s, 't, 'a>(steps: &'s [Step<'t, 'a>]) -> Option<&'s Claim<'t, 'a>> {
    steps.iter().rev().find_map(|step| step.claim.as_ref())
}

/// The outcome of a step is no answer if the reply stops in the middle of a later step, at token `end`.
fn breaks_off(answer: &Candidate<'_, '_>, end: usize) -> bool {
    let rest = answer.place.tokens[answer.place.index + 1..end].iter().map(|token| &token.kind);
    let mut backwards = rest.rev().skip_while(|kind| matches!(kind, Kind::Newline));
    let is_unfinished = match backwards.next() {
        Some(Kind::Equals | Kind::Colon | Kind::Operator('+' | '×' | '÷')) => true,
        Some(Kind::Number(_)) => matches!(backwards.next(), Some(Kind::Operator(_))),
        _ => false,
    };
    matches!(answer.link(), Kind::Equals) && is_unfinished
}
