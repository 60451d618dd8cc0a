//! The numbers that could be an answer, and what the words next to each say about it.

use super::reply::Reply;
use crate::number::Number;
use crate::number::language::Cue;
use crate::reply::equation::Role;
use crate::reply::markup::Style;
use crate::reply::mention::Mention;
use crate::reply::question::Question;
use crate::reply::token::{Kind, Place};

/// How many tokens may come before a number that opens a reply, or after one that ends it.
const MARGIN: usize = 12;

#[derive(Clone)]
pub(super) struct Candidate<'t, 'a> {
    pub(super) place: Place<'t, 'a>,
    pub(super) mention: &'t Mention<'a>,
    /// Its value without the sign, unless that is huge.
    pub(super) size: Option<Number>,
    pub(super) role: Role,
    /// Whether the question has it too.
    pub(super) is_given: bool,
    pub(super) is_money: bool,
}

impl<'t, 'a> Candidate<'t, 'a> {
    /// The number at token `index`, unless it can be no answer.
    pub(super) fn at(reply: &'t Reply<'a, '_>, index: usize) -> Option<Self> {
        let place = reply.place(index);
        let mention = place.kind().number()?;
        let question = &reply.question;
        let candidate = Self {
            place,
            mention,
            size: mention.size(),
            role: reply.role(index),
            is_given: question.gives(mention),
            is_money: reply.text[..mention.span.start].ends_with(['$', '€', '£']),
        };
        let is_no_answer = candidate.role == Role::Operand
            || candidate.is_denied()
            || matches!((place.after(1), place.after(2)), (Kind::Operator('+' | '×' | '÷'), Kind::Newline))
            || candidate.is_in_range(question)
            || candidate.is_bound(question)
            || candidate.is_remark(question)
            || candidate.is_name(question)
            || candidate.is_idiom(question)
            || (candidate.follows_remainder() && !question.wants_remainder)
            || question.is_left_undone_by(mention);
        (!is_no_answer).then_some(candidate)
    }

    /// "not 5", "5 is wrong"
    fn is_denied(&self) -> bool {
        self.place.before(1).is(Cue::Disowns) || self.place.after(1).is(Cue::Disowned)
    }

    /// "between 5 and 9", "5 to 9". But in a story, something may go "from 5 to 9".
    fn is_in_range(&self, question: &Question<'_>) -> bool {
        let place = self.place;
        let opens =
            place.before(1).is(Cue::Between) && (place.after(2).is_number() || place.after(3).is_number());
        let closes = place.before(1).is_word()
            && (2..=3)
                .any(|steps| place.before(steps).is_number() && place.before(steps + 1).is(Cue::Between));
        let is_range = |low: Place<'_, '_>| {
            let is_change = question.is_story && low.before(1).is(Cue::Of);
            // "3.14 to 2 decimal places" is no range.
            low.kind().is_number()
                && low.after(1).is(Cue::Range)
                && low.after(2).is_number()
                && !low.after(3).is(Cue::Remark)
                && !is_change
        };
        let is_in_short_range = is_range(place)
            || place.index.checked_sub(2).is_some_and(|low| is_range(Place::new(place.tokens, low)));
        opens || closes || (is_in_short_range && self.role == Role::Free)
    }

    /// "> 5", "at least 5". But a story may ask for a bound, and be answered by that or by `n ≥ 5`.
    fn is_bound(&self, question: &Question<'_>) -> bool {
        let place = self.place;
        if matches!(place.before(1), Kind::Comparison) {
            let is_letter = place.before(2).word().is_some_and(|name| name.len() == 1);
            let is_solved = is_letter && !matches!(place.before(3), Kind::Number(_) | Kind::Operator(_));
            return !(question.is_story && is_solved);
        }
        (matches!(place.after(1), Kind::Comparison) && !self.is_linked())
            || (place.before(1).is(Cue::Bound) && !question.is_story)
    }

    /// "to 2 decimal places", "a 16-digit number"
    fn is_remark(&self, question: &Question<'_>) -> bool {
        let unit = self.place.unit();
        let is_in_story =
            question.is_story && question.has_word(unit) && !unit.is_any(&[Cue::Places, Cue::Significant]);
        unit.is(Cue::Remark) && !question.counts(unit) && !is_in_story && self.role != Role::Outcome
    }

    /// "Table 3", "Day 2:" and "on the 1st try" answer no question, but "on page 45" and "in 5th place" may.
    fn is_name(&self, question: &Question<'_>) -> bool {
        let place = self.place;
        if matches!(place.after(1), Kind::Ordinal) {
            let is_asked = question.is_story && question.asks_about(place.unit());
            return !(is_asked || (self.is_linked() && self.ends_at(2)));
        }
        let is_heading =
            place.before(1).noun().is_some() && matches!(place.after(1), Kind::Colon) && !self.is_money;
        is_heading || (place.before(1).is(Cue::Label) && !question.has_word(place.before(1)))
    }

    /// "the two numbers", "one moment"
    fn is_idiom(&self, question: &Question<'_>) -> bool {
        let unit = self.place.unit();
        let is_named = (self.is_linked() || self.starts_line()) && self.ends_at(1);
        let is_pronoun = self.size == Some(1.into()) && !is_named && !question.asks_about(unit);
        self.mention.is_worded() && (self.place.before(1).is(Cue::Article) || is_pronoun)
    }

    /// "with a remainder of 2"
    fn follows_remainder(&self) -> bool {
        self.place.before(1).is(Cue::Remainder) && !self.place.before(1).is(Cue::Link)
    }

    /// That, or "the remainder is 2".
    pub(super) fn is_remainder(&self) -> bool {
        self.follows_remainder() || self.before_link().is(Cue::Remainder)
    }

    /// "on December 31", "in 2021"
    pub(super) fn is_date(&self) -> bool {
        let place = self.place;
        let whole = self.size.as_ref().and_then(Number::to_i64).filter(|_| !self.is_money);
        let follows_day = matches!(place.before(1), Kind::Comma) && place.before(3).is(Cue::Month);
        match whole {
            Some(1..=31) => place.before(1).is(Cue::Month),
            Some(1900..=2099) if self.mention.span.len() == 4 && place.unit().noun().is_none() => {
                follows_day || place.before(1).is_any(&[Cue::Month, Cue::Year, Cue::Passing])
            }
            _ => false,
        }
    }

    /// How many tokens back the last one is that is no qualifier or opening mark.
    fn steps_to_link(&self) -> usize {
        let is_padding = |kind: &Kind<'_>| {
            kind.is_any(&[Cue::Qualifier, Cue::Bound]) || matches!(kind, Kind::Open(_) | Kind::Box)
        };
        (1..4).find(|steps| !is_padding(self.place.before(*steps))).unwrap_or(4)
    }

    /// The token before, past any qualifier or opening mark.
    pub(super) fn link(&self) -> &'t Kind<'a> {
        self.place.before(self.steps_to_link())
    }

    pub(super) fn before_link(&self) -> &'t Kind<'a> {
        self.place.before(self.steps_to_link() + 1)
    }

    /// Whether it follows "is", a colon, `=` or the like.
    pub(super) fn is_linked(&self) -> bool {
        matches!(self.link(), Kind::Equals | Kind::Colon) || self.link().is(Cue::Link)
    }

    /// Whether "is the" follows, as in "the last remainder (7) is the GCD".
    pub(super) fn is_subject(&self) -> bool {
        let verb = if matches!(self.place.after(1), Kind::Close(_) | Kind::Comma) { 2 } else { 1 };
        let next = self.place.after(verb + 1);
        self.place.after(verb).is(Cue::Link) && (next.is(Cue::Article) || next.spells("what"))
    }

    /// Whether something is said to be this number.
    pub(super) fn is_said(&self) -> bool {
        self.role == Role::Outcome || self.is_linked() || self.is_subject()
    }

    /// "the 6 windows", "the remaining 6"
    pub(super) fn has_article(&self) -> bool {
        self.place.before(1).is(Cue::Article) || (self.place.before(2).is(Cue::Article) && !self.is_linked())
    }

    /// Whether no unit or sign says what it counts.
    pub(super) fn is_bare(&self) -> bool {
        self.place.unit().noun().is_none() && !self.is_percent() && !self.is_money
    }

    pub(super) fn is_percent(&self) -> bool {
        self.place.after(1).is(Cue::Percent)
    }

    pub(super) fn is_boxed(&self) -> bool {
        self.place.style() == Style::Boxed
    }

    /// Whether it is the last thing, but for a unit, in bold type. With a colon after it, that is a heading.
    pub(super) fn is_bold(&self) -> bool {
        let later = (1..=5).map(|steps| Place::new(self.place.tokens, self.place.index + steps));
        let mut past_unit = later.skip_while(|next| {
            next.style() == Style::Bold && matches!(next.kind(), Kind::Word(..) | Kind::Stop)
        });
        self.place.style() == Style::Bold
            && past_unit
                .next()
                .is_some_and(|next| next.style() != Style::Bold && !matches!(next.kind(), Kind::Colon))
    }

    pub(super) fn starts_line(&self) -> bool {
        match self.link() {
            Kind::Colon => self.place.before(2).spells("a") && matches!(self.place.before(3), Kind::Newline),
            link => matches!(link, Kind::Newline),
        }
    }

    /// Whether it has a line to itself.
    pub(super) fn is_alone(&self) -> bool {
        let is_closing = |kind: &Kind<'_>| {
            matches!(kind, Kind::Stop | Kind::QuestionMark | Kind::Close(_))
                || kind.is_any(&[Cue::Ending, Cue::Percent])
        };
        let next = (1..=5).map(|steps| self.place.after(steps)).find(|kind| !is_closing(kind));
        self.starts_line() && matches!(next, Some(Kind::Newline | Kind::EndOfTurn))
    }

    pub(super) fn is_whole_last_line(&self) -> bool {
        let rest = &self.place.tokens[self.place.index..];
        let mut later = rest.iter().skip_while(|token| !matches!(token.kind, Kind::Newline));
        self.is_alone()
            && rest.len() < MARGIN
            && later.all(|token| matches!(token.kind, Kind::Newline | Kind::EndOfTurn))
    }

    /// Whether the reply starts with it as with an answer, and not with a column of numbers.
    pub(super) fn opens_reply(&self) -> bool {
        let place = self.place;
        let is_preamble = |kind: &Kind<'_>| {
            matches!(kind, Kind::Newline | Kind::Colon | Kind::Equals)
                || kind.is(Cue::Qualifier)
                || ["a", "it", "it's", "is", "that's"].iter().any(|word| kind.spells(word))
        };
        if place.index >= MARGIN || !place.tokens[..place.index].iter().all(|token| is_preamble(&token.kind))
        {
            return false;
        }
        let below = if matches!(place.after(2), Kind::Bullet) { 3 } else { 2 };
        let heads_column = matches!(place.after(1), Kind::Newline)
            && place.after(below).is_number()
            && matches!(place.after(below + 1), Kind::Newline);
        let is_whole_sentence = self.is_alone() || matches!(place.after(1), Kind::Stop);
        !heads_column && (is_whole_sentence || (self.ends_clause() && !self.is_given))
    }

    /// Whether what is said of it ends `steps` tokens on.
    fn ends_at(&self, steps: usize) -> bool {
        let next = self.place.after(steps);
        next.ends_sentence()
            || matches!(next, Kind::Comma | Kind::Open(_) | Kind::Close(_) | Kind::Operator('-') | Kind::Tick)
            || next.is_any(&[Cue::Reason, Cue::Ending])
    }

    /// Whether at most a unit comes between the number and the end of what is said of it.
    pub(super) fn ends_clause(&self) -> bool {
        let has_unit = matches!(self.place.after(1), Kind::Word(..) | Kind::Ordinal);
        self.ends_at(1) || self.is_subject() || (has_unit && self.ends_at(2))
    }

    /// How many of the words after it name the thing that the question asks for.
    pub(super) fn fit(&self, question: &Question<'_>) -> usize {
        let first = if matches!(self.place.after(1), Kind::Ordinal) { 2 } else { 1 };
        let unit =
            (first..first + 3).map(|steps| self.place.after(steps)).take_while(|kind| kind.noun().is_some());
        let is_wanted = (self.is_money && question.wants_money)
            || (self.is_percent() && question.form.is_percentage)
            || (self.is_remainder() && question.wants_remainder)
            || (self.is_given && question.is_chosen(self.place));
        unit.filter(|word| question.counts(word)).count() + usize::from(is_wanted)
    }
}
