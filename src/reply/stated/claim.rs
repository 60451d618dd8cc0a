//! What a statement puts forward as the answer, and how strongly.

use super::candidate::Candidate;
use super::choice::choose;
use super::entry::{Entry, entries};
use super::reply::Reply;
use super::statement::Statement;
use super::withheld;
use super::working::Working;
use crate::number::Number;
use crate::number::language::Cue;
use crate::reply::equation::Role;
use crate::reply::token::Kind;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Strength {
    /// It is said in passing, or may only repeat the question.
    Faint,
    Plain,
    /// It is bold, completes the question's expression, or has a label that does not mark it.
    Prominent,
    /// It opens the reply, or completes a question of one operation at once.
    Leading,
    /// It is boxed or called the answer, or it is the whole last line.
    Marked,
}

pub(super) struct Claim<'t, 'a> {
    /// `None` if it says that the answer is no one number: "42 or 43", `\boxed{7√3}`.
    pub(super) number: Option<Candidate<'t, 'a>>,
    pub(super) strength: Strength,
    /// Whether it is given as what the working comes to.
    pub(super) concludes: bool,
    /// Whether it is an item of a list or the outcome of an equation, and builds on no earlier result.
    pub(super) is_part: bool,
}

impl<'t, 'a> Claim<'t, 'a> {
    pub(super) fn of(statement: &Statement, reply: &'t Reply<'a, '_>, working: &Working) -> Option<Self> {
        let entries = entries(statement, reply, working);
        let chosen = choose(&entries, &reply.question, working);
        if withheld::has_box(statement, reply) && !chosen.is_some_and(|entry| entry.candidate.is_boxed()) {
            return Some(Self::withheld(Strength::Marked));
        }
        let Some(entry) = chosen else {
            let withholds =
                withheld::refuses(statement) || withheld::answers_with_expression(statement, reply);
            return withholds.then_some(Self::withheld(Strength::Plain));
        };
        let weighing = Weighing { entry, candidate: &entry.candidate, statement, reply, working };
        let is_marked = weighing.is_marked();
        if withheld::is_one_of_several(entry, &entries, is_marked, &reply.question)
            || withheld::answers_with_equation(entry, reply)
            || (statement.cues.has(Cue::Undetermined) && !is_marked)
        {
            return Some(Self::withheld(if is_marked { Strength::Marked } else { Strength::Plain }));
        }
        Some(Self {
            number: Some(entry.candidate.clone()),
            strength: if is_marked { Strength::Marked } else { weighing.strength()? },
            concludes: weighing.concludes(),
            is_part: weighing.is_part(),
        })
    }

    fn withheld(strength: Strength) -> Self {
        Self { number: None, strength, concludes: false, is_part: false }
    }

    /// Whether it has a number that passes `test`.
    pub(super) fn is(&self, test: impl FnOnce(&Candidate<'t, 'a>) -> bool) -> bool {
        self.number.as_ref().is_some_and(test)
    }

    pub(super) fn is_computed(&self) -> bool {
        self.is(|number| number.role == Role::Outcome)
    }

    pub(super) fn size(&self) -> Option<&Number> {
        self.number.as_ref()?.size.as_ref()
    }
}

/// A statement's number, and all that bears on its strength.
struct Weighing<'w> {
    entry: &'w Entry<'w, 'w>,
    candidate: &'w Candidate<'w, 'w>,
    statement: &'w Statement,
    reply: &'w Reply<'w, 'w>,
    working: &'w Working,
}

impl Weighing<'_> {
    fn concludes(&self) -> bool {
        self.statement.concludes || self.entry.completes
    }

    fn is_asked_for(&self) -> bool {
        self.candidate.fit(&self.reply.question) > 0
    }

    fn is_marked(&self) -> bool {
        self.candidate.is_boxed() || self.is_called_the_answer() || self.candidate.is_whole_last_line()
    }

    /// "Answer: 347 × 80 = 27760" may be a first step, and so may a sentence under the heading "Answer".
    fn is_called_the_answer(&self) -> bool {
        let Some(label) = self.entry.label else { return false };
        let mut between = self.reply.places(label.index..self.candidate.place.index);
        let is_under_heading =
            between.any(|place| matches!(place.kind(), Kind::Newline) && place.after(1).is_word());
        let is_step = matches!(self.candidate.link(), Kind::Equals) && !self.entry.completes;
        label.kind().is(Cue::Answer) && !is_under_heading && !is_step
    }

    /// For a number that is not marked. `None` if it only repeats the question.
    fn strength(&self) -> Option<Strength> {
        if self.leads() {
            Some(Strength::Leading)
        } else if self.is_stray() {
            Some(Strength::Faint)
        } else if self.stands_out() {
            Some(Strength::Prominent)
        } else if !self.candidate.is_given || self.is_arrived_at() {
            Some(Strength::Plain)
        } else if self.may_be_meant() {
            Some(Strength::Faint)
        } else {
            None
        }
    }

    fn leads(&self) -> bool {
        let answers_at_once = self.entry.completes
            && self.reply.question.is_one_operation
            && self.reply.is_in_first_equation(self.candidate.place.index)
            && !self.candidate.place.after(1).is(Cue::Remainder);
        self.candidate.opens_reply() || answers_at_once
    }

    /// An aside, a premise, a number that is only explained, or a date, a remainder or a number word that nobody asked for.
    fn is_stray(&self) -> bool {
        let (candidate, question) = (self.candidate, &self.reply.question);
        let is_aside = self.entry.is_aside && self.entry.label.is_none();
        let is_premise = (self.entry.is_premise && !candidate.is_said()) || candidate.role == Role::Explained;
        let is_date = candidate.is_date() && !question.wants_date;
        let is_remainder =
            candidate.is_remainder() && (question.is_one_operation || candidate.size == Some(Number::ZERO));
        let is_word = candidate.mention.is_worded() && !candidate.is_said() && !self.concludes();
        is_aside
            || (is_premise && !self.working.is_empty())
            || ((is_date || is_remainder || is_word) && !self.is_asked_for())
    }

    fn stands_out(&self) -> bool {
        let question = &self.reply.question;
        let is_first_result = self.entry.is_first && !question.is_story;
        // The steps of a story are often set in bold, and the answer after them is not.
        let is_step =
            question.is_story && self.candidate.role == Role::Outcome && self.is_part() && !self.concludes();
        (self.candidate.is_bold() && !self.candidate.is_given && !is_step)
            || (self.entry.completes && question.is_expression)
            || self.entry.label.is_some_and(|label| is_first_result || label.kind().is(Cue::Answer))
    }

    /// A number of the question is an answer only where the reply comes to it anew, which one operation
    /// or a ticked check never does.
    fn is_arrived_at(&self) -> bool {
        let question = &self.reply.question;
        let is_ticked =
            self.reply.places(self.statement.tokens.clone()).any(|place| matches!(place.kind(), Kind::Tick));
        let can_be = !is_ticked && (!question.is_one_operation || self.entry.label.is_some());
        question.is_chosen(self.candidate.place)
            || (can_be && (self.is_result() || self.is_concluded() || self.ends_story()))
    }

    fn is_result(&self) -> bool {
        self.candidate.role == Role::Outcome || (self.candidate.is_said() && self.candidate.ends_clause())
    }

    /// "So it lasts for 2 more days", but not "So he has enough for the 2 days".
    fn is_concluded(&self) -> bool {
        let is_counted = self.is_asked_for() && !self.candidate.is_money && !self.candidate.has_article();
        self.concludes()
            && (is_counted || (!self.entry.is_in_passing && (self.is_asked_for() || self.is_last())))
    }

    /// Whether a story's working ends in it, and not in the question's own words or after a better fit.
    fn ends_story(&self) -> bool {
        let question = &self.reply.question;
        question.is_story
            && !self.working.is_empty()
            && self.working.latest_fit() <= self.candidate.fit(question)
            && !self.candidate.has_article()
            && !question.is_echoed_by(self.candidate.place)
            && self.is_last()
    }

    fn may_be_meant(&self) -> bool {
        let ends_reply = self.is_asked_for() && !self.entry.is_in_passing && self.is_last();
        self.is_result() || self.candidate.is_bold() || self.candidate.is_alone() || ends_reply
    }

    /// Whether no later statement has a number.
    fn is_last(&self) -> bool {
        !self.reply.tokens[self.statement.tokens.end..].iter().any(|token| token.kind.is_number())
    }

    fn is_part(&self) -> bool {
        let (operands, given) = (&self.statement.operands, &self.reply.question.operands);
        let is_item = matches!(self.reply.place(self.statement.line.start).kind(), Kind::Bullet);
        let is_computed = self.candidate.role == Role::Outcome && !operands.is_empty();
        let uses_all_given = !given.is_empty() && given.iter().all(|number| operands.contains(number));
        let is_total = self.statement.cues.has(Cue::Total) || self.entry.label.is_some();
        (is_item || is_computed) && !self.working.has_any(operands) && !uses_all_given && !is_total
    }
}
