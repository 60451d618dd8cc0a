//! The parts of a reply that give no answer: checks, explanations, and what follows the model's turn.

use super::Step;
use super::candidate::Candidate;
use super::claim::{Claim, Strength};
use super::reply::Reply;
use super::statement::{Aside, Statement};
use crate::number::language::Cue;
use crate::reply::equation::Role;
use crate::reply::token::{Kind, Place};

/// How many tokens of a line are searched to tell what it is.
const MAX_LINE: usize = 200;

/// How many tokens are searched for the end of a paragraph.
const MAX_PARAGRAPH: usize = 2000;

/// The most statements in one aside.
const MAX_ASIDE: usize = 200;

/// How many steps there are until, after an answer, the model ends its turn or makes up another question.
pub(super) fn own_turn(steps: &[Step<'_, '_>], reply: &Reply<'_, '_>) -> usize {
    let mut strongest = Strength::Faint;
    for (at, step) in steps.iter().enumerate() {
        if strongest > Strength::Faint && opens_another_turn(&step.statement, strongest, reply) {
            return at;
        }
        strongest = strongest.max(step.strength().unwrap_or(Strength::Faint));
    }
    steps.len()
}

fn opens_another_turn(statement: &Statement, answer: Strength, reply: &Reply<'_, '_>) -> bool {
    let first = reply.place(statement.tokens.start);
    let is_firm = answer >= Strength::Leading;
    if matches!(first.before(1), Kind::EndOfTurn) {
        return true;
    }
    let colon = if first.after(1).is_number() { 2 } else { 1 };
    if !(first.kind().is(Cue::Turn) && matches!(first.after(colon), Kind::Colon)) {
        return is_firm
            && statement.asks
            && first.kind().spells("what")
            && matches!(first.before(1), Kind::Newline);
    }
    let line =
        || reply.places(first.index + colon..statement.line.end).take(MAX_LINE).map(|place| place.kind());
    let has_number = line().any(Kind::is_number);
    // "Human: 5 × 2 = 10" is an item of a list, and a heading may restate the question.
    let is_speaker = first.kind().spells("human") || first.kind().spells("user");
    let is_item = is_speaker && !line().any(|kind| matches!(kind, Kind::QuestionMark));
    let restates_question = line().filter_map(Kind::number).all(|number| reply.question.gives(number));
    is_firm || !has_number || !(is_item || restates_question)
}

/// An explanation or a check of an answer lasts to the end of its line, or of the paragraph that it
/// heads. After an answer that came first, it lasts to the end of the reply.
pub(super) fn mark_asides(steps: &mut [Step<'_, '_>], reply: &Reply<'_, '_>) {
    let first = steps.iter().position(Step::has_answer).unwrap_or(steps.len());
    let mut latest = first;
    let mut at = first + 1;
    while at < steps.len() {
        let length = match (&steps[latest].claim, steps[at].statement.opens_aside) {
            (Some(answer), Some(kind)) => {
                let came_first = latest == first && answer.is(Candidate::is_said) && !answer.is_computed();
                let end =
                    if came_first { reply.tokens.len() } else { end_of_aside(&steps[at].statement, reply) };
                let inside = steps[at..]
                    .iter()
                    .take_while(|step| step.statement.tokens.start < end && !ends_aside(step, kind, answer));
                let length = inside.take(MAX_ASIDE).count();
                if is_settled(answer, &steps[at..at + length], reply) { length } else { 0 }
            }
            _ => 0,
        };
        steps[at..at + length].iter_mut().for_each(|step| step.is_aside = true);
        if length == 0 && steps[at].has_answer() {
            latest = at;
        }
        at += length.max(1);
    }
}

/// A correction or a conclusion ends an aside, and so does an explanation that computes with the answer.
fn ends_aside(step: &Step<'_, '_>, kind: Aside, answer: &Claim<'_, '_>) -> bool {
    let concludes = step.claim.as_ref().is_some_and(|claim| {
        // The "so" within a check concludes only the check.
        let is_checked = kind == Aside::Check && (claim.is_computed() || claim.is(|number| number.is_given));
        claim.strength >= Strength::Leading
            || (claim.strength > Strength::Faint && claim.concludes && !claim.is_part && !is_checked)
    });
    step.statement.corrects || concludes || (kind == Aside::Explanation && step.computes_with(answer))
}

/// Whether `answer` is more than a step, which in a story "here's" or "let's check" may follow too.
/// It is if it concludes, stands out or counts what was asked for, or if `aside` says what it is or
/// comes back to a number that is known.
fn is_settled(answer: &Claim<'_, '_>, aside: &[Step<'_, '_>], reply: &Reply<'_, '_>) -> bool {
    let question = &reply.question;
    let mut places = aside.iter().flat_map(|step| reply.places(step.statement.tokens.clone()));
    let confirms = |place: Place<'_, '_>| match place.kind() {
        Kind::Number(number) => {
            reply.role(place.index) == Role::Outcome
                && (question.gives(number) || number.size().as_ref() == answer.size())
        }
        kind => matches!(kind, Kind::Tick),
    };
    !question.is_story
        || answer.concludes
        || answer.strength >= Strength::Prominent
        || answer.is(|number| !number.is_money && number.fit(question) > 0)
        || aside.first().is_some_and(|step| is_beyond_doubt(&step.statement, reply))
        || places.any(confirms)
}

/// "Explanation:", "verify", "This figure is from"
fn is_beyond_doubt(statement: &Statement, reply: &Reply<'_, '_>) -> bool {
    let mut cues = reply
        .places(statement.tokens.clone())
        .filter(|word| word.kind().is_any(&[Cue::Explanation, Cue::Check]));
    cues.any(|word| {
        let phrase = word.kind().word().unwrap_or_default().to_lowercase();
        matches!(word.after(1), Kind::Colon) || phrase.starts_with("this ") || phrase.starts_with("verif")
    })
}

fn end_of_aside(statement: &Statement, reply: &Reply<'_, '_>) -> usize {
    let line_end = statement.line.end;
    let ahead = |start: usize| reply.places(start..reply.tokens.len()).take(MAX_PARAGRAPH);
    let mut line = ahead(statement.tokens.start).take_while(|place| place.index < line_end);
    if line.any(|place| place.kind().is_number()) && !matches!(reply.place(line_end).before(2), Kind::Colon) {
        return line_end;
    }
    let mut paragraph = ahead(line_end).skip_while(|place| matches!(place.kind(), Kind::Newline));
    let blank =
        paragraph.find(|place| matches!((place.kind(), place.after(1)), (Kind::Newline, Kind::Newline)));
    blank.map_or(reply.tokens.len(), |blank| blank.index)
}
