//! The number that a reply gives as its final answer.
//!
//! A [`Reply`] is read as [`statement`]s. Of the [`candidate`]s in each, [`choice`] puts one forward
//! at most, as a [`claim`] of more or less strength. The rules in this file choose among those claims.
//!
//! **The answer is the last result that the reply comes to, unless it has marked an earlier one or began with it.**
//!
//! **1. The reply's equations are read,** in prose, Markdown and LaTeX, with units between the numbers: `72 km ÷ 12
//! km/hour = 6 hours`, or "8 days plus 4 days, totaling 12". That tells the operands from the outcomes.
//!
//! **2. Each statement puts forward one number at most.** A statement is a sentence, a line, or the part of one from a
//! word such as "so", "but" or "wait". It prefers a marked number, then an outcome, then a number whose unit is what
//! the question asks for, and then a new number that is not said in passing. These are never put forward:
//!
//! - operands: both numbers of `347 × 82`, the 5 of `5x + 9`, and the 7 of `7√3` or `7i`;
//! - ranges, bounds and denials: "between 5 and 9", "more than 5", "not 5". But "at least 5" can answer a word problem;
//! - remarks and names: "4 decimal places", "Step 2", "Table 3", list numbers, "GPT-4";
//! - numbers in a refusal or in a question;
//! - the question's own division written as a fraction, where it divides evenly. `84/2` would otherwise score as 42
//!   with nothing computed, and so would `\boxed{\frac{84}{2}}`.
//!
//! A statement may instead say that the answer is no one number: "42 or 43", `\boxed{2, 7}`, "Answer: 5x + 9", "it
//! cannot be determined".
//!
//! **3. The first of these rules that applies chooses among the statements.** They look only at what follows the last
//! correction. They skip checks and explanations, and stop at the end of the model's turn or at a question that it made
//! up.
//!
//! | Rule | The answer is |
//! |---|---|
//! | Marked | The last number that is boxed, follows `####` or "the answer is", or is the whole last line |
//! | Leading | The number that opens the reply, or that completes a question of one operation at once. Only a later conclusion ("therefore") or a sentence in bold replaces it |
//! | Broken down | A number that is followed by parts which nothing brings together, as `46 × 20 = 920` and `46 × 7 = 322` follow 1,242 |
//! | Last result | The last new number or outcome. A number in bold gives way only to another such, to a conclusion or to further working |
//! | Faint | The last number that is said in an aside, or that only repeats the question |
//!
//! "Let me work it out again" lets a later conclusion replace a marked or leading answer. A reply that breaks off in
//! the middle of a step states nothing.
//!
//! **4. Of several forms of the answer, the one that was asked for counts:** the 25 of "0.25 or 25%" for a percentage,
//! and the 3.3 of "3.333, which is 3.3" for one decimal place. A decimal also replaces a quotient with a remainder.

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
