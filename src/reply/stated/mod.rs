//! The number that a reply gives as its final answer.
//!
//! A reply is read statement by statement, and each puts forward one number at most
//! ([`statement`]). The answer is the last of these, unless an earlier one has a stronger [`Claim`].
//! A claim ends when the reply corrects it or computes on with it.

mod context;
pub(super) mod question;
mod statement;

use self::context::Context;
use self::question::Question;
use self::statement::{Claim, Offer, Statement};
use super::mention::{self, Mention};
use super::token::{Token, tokens};
use crate::number::Number;
use crate::number::language::{Cue, Locale};

/// The answer so far.
struct Answer<'p, 'a> {
    offer: Offer<'p, 'a>,
    size: Option<Number>,
    /// What a later number needs in order to take over.
    holds: Claim,
    /// Whether no number of any weight came before it.
    is_first: bool,
    /// Whether working that uses it is only a check.
    is_final: bool,
    /// The token up to which the reply explains or checks it, and whether it checks.
    aside: (usize, bool),
}

pub(super) fn stated<'a>(text: &'a str, question: &str, locale: Locale) -> Option<Mention<'a>> {
    if let Some(mention) = mention::only(text, locale) {
        let is_undone = || Question::new(question, locale).is_left_undone_by(&mention);
        return (mention.decimals().is_some() || !is_undone()).then_some(mention);
    }
    let (question, tokens) = (Question::new(question, locale), tokens(text, locale));
    let mut answer: Option<Answer<'_, '_>> = None;
    let (mut at, mut sentence_end) = (0, 0);
    while at < tokens.len() {
        if at >= sentence_end {
            sentence_end = end_of(&tokens, at, |token| matches!(token, Token::Stop(_) | Token::Newline));
        }
        let asks = matches!(tokens[sentence_end - 1], Token::Stop(true));
        if answer.as_ref().is_some_and(|answer| answer.ends_turn(&tokens, at, asks, &question)) {
            break;
        }
        let size = answer
            .as_ref()
            .filter(|answer| answer.holds > Claim::Faint)
            .and_then(|answer| answer.size.as_ref());
        let statement = statement::read(&tokens, at, asks, &question, size);
        at = statement.range.end;
        answer = after(statement, answer, &tokens, &question);
    }
    let Answer { offer, holds, .. } = answer?;
    let is_step = offer.context.follows_equals() && holds <= Claim::Plain;
    (!(is_step && breaks_off(&tokens[offer.context.index + 1..at]))).then(|| offer.mention.clone())
}

/// The answer once `statement` has been read.
fn after<'p, 'a>(
    statement: Statement<'p, 'a>,
    mut answer: Option<Answer<'p, 'a>>,
    tokens: &[Token<'_>],
    question: &Question<'_>,
) -> Option<Answer<'p, 'a>> {
    let Statement { range, offer, corrects, withholds, uses_answer } = statement;
    // What comes before a statement's number is about the earlier answer, and the rest about its own.
    let split = offer.as_ref().map_or(range.end, |offer| offer.context.index);
    let mut needed = Claim::Faint;
    if let Some(answer) = &mut answer {
        answer.hear(tokens, range.start..split);
        let (is_aside, is_check) = (range.start < answer.aside.0, answer.aside.1);
        let is_step =
            uses_answer && answer.holds < Claim::Marked && !answer.is_final && !(is_aside && is_check);
        if corrects || is_step {
            (answer.holds, answer.aside, answer.is_final) =
                (answer.holds.min(Claim::Plain), (0, false), false);
        }
        needed = if range.start < answer.aside.0 { answer.holds.max(Claim::Prominent) } else { answer.holds };
    }
    let concludes =
        |offer: &Offer<'_, '_>| offer.concludes && offer.claim >= Claim::Plain && needed < Claim::Marked;
    if let Some(offer) = offer.filter(|offer| offer.claim >= needed || concludes(offer)) {
        let is_first = answer.is_none_or(|answer| answer.holds == Claim::Faint);
        // What a base model writes after "2 + 2 = 4" is no further working.
        let answers_at_once = offer.completes
            && question.is_one_operation
            && is_first
            && !tokens[..range.start].iter().any(|token| matches!(token, Token::Equals));
        let is_final = answers_at_once || (offer.claim == Claim::Prominent && offer.context.opens_reply());
        let (size, holds) = (offer.mention.size(), offer.claim);
        answer = Some(Answer { offer, size, holds, is_first, is_final, aside: (0, false) });
    } else if withholds && needed <= Claim::Plain {
        return None;
    }
    answer.as_mut()?.hear(tokens, split..range.end);
    answer
}

impl Answer<'_, '_> {
    /// Takes in the words that open more working, an explanation or a check.
    fn hear(&mut self, tokens: &[Token<'_>], range: std::ops::Range<usize>) {
        for at in range {
            let (word, is_check) = (&tokens[at], tokens[at].is(Cue::Check));
            if word.is(Cue::Working) {
                self.holds = self.holds.min(Claim::Prominent);
            } else if (is_check || word.is(Cue::Explanation)) && self.holds > Claim::Faint {
                // After an answer that came first, all the rest is about it.
                let leads = self.is_first && (self.holds > Claim::Plain || self.offer.context.is_linked());
                let end = if leads {
                    tokens.len()
                } else if at < self.aside.0 {
                    self.aside.0
                } else {
                    end_of_aside(tokens, at)
                };
                self.aside = (end, is_check || (at < self.aside.0 && self.aside.1));
            }
        }
    }

    /// Whether the model's own turn is over at token `at`: it has ended it, or makes up another question.
    fn ends_turn(&self, tokens: &[Token<'_>], at: usize, asks: bool, question: &Question<'_>) -> bool {
        let start =
            (at..tokens.len()).take(3).find(|&at| !matches!(tokens[at], Token::Bold(_))).unwrap_or(at);
        let (first, context) = (&tokens[start], Context::new(tokens, start));
        if self.holds == Claim::Faint || matches!(context.before(1), Token::EndOfTurn) {
            return self.holds > Claim::Faint;
        }
        let has_colon =
            matches!(context.after(if context.after(1).is_number() { 2 } else { 1 }), Token::Colon);
        if !(first.is(Cue::Turn) && has_colon) {
            let is_firm = self.is_final || self.holds == Claim::Marked;
            return is_firm && asks && first.spells("what") && matches!(context.before(1), Token::Newline);
        }
        let line =
            || tokens[start + 2..].iter().take(MAX_LINE).take_while(|token| !matches!(token, Token::Newline));
        // "Human: 5 × 2 = 10" is an item of a list, and a heading may restate the question.
        let is_speaker = first.spells("human") || first.spells("user");
        let is_item = is_speaker
            && line().any(Token::is_number)
            && !line().any(|token| matches!(token, Token::Stop(true)))
            && self.holds <= Claim::Prominent
            && !self.is_final;
        let is_new = line().any(|token| matches!(token, Token::Number(number) if !question.has(number)));
        !is_item
            && (is_new
                || self.holds > Claim::Plain
                || !line().any(Token::is_number)
                || self.offer.context.is_linked())
    }
}

/// How many tokens of a line are searched to tell what it is.
const MAX_LINE: usize = 200;

/// The index after the first token from `start` on that `ends` accepts.
fn end_of(tokens: &[Token<'_>], start: usize, ends: impl Fn(&Token<'_>) -> bool) -> usize {
    tokens[start..].iter().position(ends).map_or(tokens.len(), |offset| start + offset + 1)
}

/// An aside that opens at `start` lasts to the end of its line, or of the next paragraph if that
/// line is only a heading.
fn end_of_aside(tokens: &[Token<'_>], start: usize) -> usize {
    let line = end_of(tokens, start, |token| matches!(token, Token::Newline));
    let is_heading = !tokens[start..line].iter().any(Token::is_number)
        || matches!(Context::new(tokens, line - 1).before(1), Token::Colon);
    if !is_heading {
        return line;
    }
    let text = end_of(tokens, line, |token| !matches!(token, Token::Newline));
    let blank = tokens[text..].windows(2).position(|pair| matches!(pair, [Token::Newline, Token::Newline]));
    blank.map_or(tokens.len(), |offset| text + offset)
}

/// Whether `rest` starts another step of working and stops in the middle of it.
fn breaks_off(rest: &[Token<'_>]) -> bool {
    let mut backwards = rest.iter().rev().skip_while(|token| matches!(token, Token::Newline));
    match backwards.next() {
        Some(Token::Equals | Token::Colon | Token::Operator('+' | '×' | '÷')) => true,
        Some(Token::Number(_)) => matches!(backwards.next(), Some(Token::Operator(_))),
        _ => false,
    }
}
