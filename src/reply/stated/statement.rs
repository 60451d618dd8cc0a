//! A reply as statements: sentences, lines, and their parts from a word such as "so", "but" or "wait".

use std::ops::Range;

use super::reply::Reply;
use crate::number::Number;
use crate::number::language::{Cue, Cues};
use crate::reply::equation::Role;
use crate::reply::token::{Kind, Place};

pub(super) struct Statement {
    pub(super) tokens: Range<usize>,
    /// The tokens of its line.
    pub(super) line: Range<usize>,
    /// Whether its sentence ends in a question mark.
    pub(super) asks: bool,
    /// Whether it takes back what came before.
    pub(super) corrects: bool,
    /// Those of all its words.
    pub(super) cues: Cues,
    /// Whether it has "therefore" or a label, has "in total" before its numbers, or opens with a reason.
    pub(super) concludes: bool,
    pub(super) premise: Option<Premise>,
    pub(super) opens_aside: Option<Aside>,
    /// The sizes of the numbers that it computes with.
    pub(super) operands: Vec<Number>,
}

/// A clause that opens a statement with "since", "if", "after" or "adding".
#[derive(Clone, Copy)]
pub(super) struct Premise {
    /// The token of its comma.
    pub(super) end: usize,
    pub(super) is_reason: bool,
}

/// Text that is about an answer, and gives no new one.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aside {
    Explanation,
    Check,
}

pub(super) fn statements(reply: &Reply<'_, '_>) -> Vec<Statement> {
    let mut statements = Vec::new();
    let mut line = 0..0;
    let mut sentence_end = 0;
    let mut start = 0;
    while start < reply.tokens.len() {
        let tokens = start..end(reply, start);
        if start >= line.end {
            line = start..after_next(reply, start, |kind| matches!(kind, Kind::Newline));
        }
        line.end = line.end.max(tokens.end);
        if tokens.end > sentence_end {
            sentence_end = after_next(reply, tokens.end - 1, Kind::ends_sentence);
        }
        let mut operands = reply.sizes(tokens.clone(), Role::Operand);
        operands.extend(reply.sizes(tokens.clone(), Role::Explained));
        let words = reply.places(tokens.clone());
        let premise = premise(tokens.clone(), reply);
        let concludes = words.clone().any(|word| word.kind().is(Cue::Conclusion) || is_label(word))
            || words
                .clone()
                .take_while(|word| !word.kind().is_number())
                .any(|word| word.kind().is(Cue::Total))
            || premise.is_some_and(|premise| premise.is_reason);
        statements.push(Statement {
            tokens: tokens.clone(),
            line: line.clone(),
            asks: matches!(reply.place(sentence_end - 1).kind(), Kind::QuestionMark),
            corrects: words.clone().any(|word| is_correction(word, reply)),
            cues: words.clone().map(|word| word.kind().cues()).collect(),
            concludes,
            premise,
            opens_aside: words.clone().find_map(|word| aside(word, reply)),
            operands,
        });
        start = tokens.end;
    }
    statements
}

/// The index after the first token from `start` on that passes `test`.
fn after_next<'a>(reply: &Reply<'a, '_>, start: usize, test: impl Fn(&Kind<'a>) -> bool) -> usize {
    let found = reply.tokens[start..].iter().position(|token| test(&token.kind));
    found.map_or(reply.tokens.len(), |offset| start + offset + 1)
}

/// The end of the statement that starts at token `start`. It never parts an equation.
fn end(reply: &Reply<'_, '_>, start: usize) -> usize {
    let mut has_substance = false;
    let mut has_label = false;
    for place in reply.places(start..reply.tokens.len()) {
        let kind = place.kind();
        let is_in_equation = || reply.equation(place.index).is_some();
        if has_substance && is_turning_point(place, reply) && !is_in_equation() {
            return place.index;
        }
        let announces = has_label && is_announcing(place, has_substance);
        if kind.ends_sentence() && !announces && !is_in_equation() {
            return place.index + 1;
        }
        has_substance |= kind.is_number() || kind.is_any(&[Cue::Refusal, Cue::Undetermined]);
        has_label |= matches!(kind, Kind::Box) || kind.is_any(&[Cue::Answer, Cue::Result]);
    }
    reply.tokens.len()
}

fn premise(tokens: Range<usize>, reply: &Reply<'_, '_>) -> Option<Premise> {
    let opens = |place: &Place<'_, '_>| {
        let is_gerund = place.kind().noun().is_some_and(|word| word.ends_with("ing"));
        is_gerund || place.kind().is_any(&[Cue::Reason, Cue::Condition, Cue::Passing])
    };
    let is_preamble =
        |kind: &Kind<'_>| matches!(kind, Kind::Comma | Kind::Bullet) || kind.is(Cue::Conclusion);
    let words = reply.places(tokens.clone());
    let after_heading = words.clone().find(|place| matches!(place.before(1), Kind::Colon));
    let first = words.clone().find(|place| !is_preamble(place.kind()));
    let start = after_heading.filter(opens).or(first.filter(opens))?;
    let comma = reply.places(start.index..tokens.end).find(|place| matches!(place.kind(), Kind::Comma))?;
    Some(Premise { end: comma.index, is_reason: start.kind().is(Cue::Reason) })
}

/// "answer" or "result", but not "the previous answer".
pub(super) fn is_label(word: Place<'_, '_>) -> bool {
    word.kind().is_any(&[Cue::Answer, Cue::Result]) && !word.before(1).is(Cue::Discarded)
}

fn is_turning_point(word: Place<'_, '_>, reply: &Reply<'_, '_>) -> bool {
    // Not the "therefore" of "is therefore 5".
    let concludes = word.kind().is(Cue::Conclusion) && !word.before(1).is(Cue::Link);
    concludes || word.kind().is(Cue::Contrast) || is_correction(word, reply) || aside(word, reply).is_some()
}

/// "Final answer:" reaches over line breaks to what it announces.
fn is_announcing(place: Place<'_, '_>, has_number: bool) -> bool {
    let before = place.before(1);
    let is_open = matches!(before, Kind::Colon | Kind::Newline | Kind::Box)
        || before.is_any(&[Cue::Answer, Cue::Result, Cue::Link]);
    matches!(place.kind(), Kind::Newline) && is_open && !(has_number && place.after(1).is_word())
}

fn is_correction(word: Place<'_, '_>, reply: &Reply<'_, '_>) -> bool {
    let kind = word.kind();
    let is_interjection = matches!(word.after(1), Kind::Comma | Kind::Stop | Kind::Colon);
    if !kind.is(Cue::Correction) {
        return kind.spells("no") && is_interjection;
    }
    // "It is actually 5" corrects nothing.
    let is_qualifier = kind.is(Cue::Qualifier) && word.before(1).is(Cue::Link);
    let opens_sentence = word.before(1).ends_sentence() && is_interjection;
    // Nor does "she got 3 questions wrong".
    let is_counted = kind.word().is_some_and(|word| ["wrong", "incorrect"].contains(&word))
        && (word.before(1).is_number() || (word.before(1).noun().is_some() && word.before(2).is_number()));
    !is_qualifier && !is_counted && (opens_sentence || !reply.question.has_word(kind))
}

fn aside(word: Place<'_, '_>, reply: &Reply<'_, '_>) -> Option<Aside> {
    let aside = match word.kind() {
        kind if kind.is(Cue::Check) => Aside::Check,
        kind if kind.is(Cue::Explanation) => Aside::Explanation,
        _ => return None,
    };
    let is_heading = matches!(word.after(1), Kind::Colon) || word.before(1).is(Cue::Working);
    let is_in_story = word.before(1).is_number() || (reply.question.has_word(word.kind()) && !is_heading);
    (!is_in_story).then_some(aside)
}
