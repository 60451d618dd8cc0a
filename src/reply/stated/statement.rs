//! A reply as statements, each of which puts forward one number at most.

use std::ops::Range;

use super::context::Context;
use super::question::Question;
use crate::number::Number;
use crate::number::language::Cue;
use crate::reply::mention::Mention;
use crate::reply::token::Token;

/// How strongly a statement puts its number forward.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Claim {
    /// It is said in passing, or may only repeat the question.
    Faint,
    Plain,
    /// It opens the reply, is bold, or completes the question's own expression.
    Prominent,
    /// It is boxed or called the answer, or it is the whole last line.
    Marked,
}

/// The number that a statement puts forward.
pub(super) struct Offer<'p, 'a> {
    pub(super) mention: &'p Mention<'a>,
    pub(super) context: Context<'p, 'a>,
    pub(super) claim: Claim,
    /// Whether it is given as what the working comes to.
    pub(super) concludes: bool,
    /// Whether it follows the question's own numbers, as in "347 × 82 is 28454".
    pub(super) completes: bool,
    /// Among equal claims, whether it: counts what was asked for, is said to be something, is more
    /// than a qualification, is new, and is what the working has just come to.
    fit: [bool; 5],
}

/// A sentence, a line, or the part of one from a word such as "so", "but" or "wait".
#[derive(Default)]
pub(super) struct Statement<'p, 'a> {
    pub(super) range: Range<usize>,
    pub(super) offer: Option<Offer<'p, 'a>>,
    /// Whether it takes back what came before.
    pub(super) corrects: bool,
    /// Whether it says that there is no one number: "42 or 43", "Answer: 5x + 9".
    pub(super) withholds: bool,
    /// Whether it computes with the answer so far.
    pub(super) uses_answer: bool,
}

/// What has been read of a statement.
#[derive(Default)]
struct Reader<'p, 'a> {
    statement: Statement<'p, 'a>,
    /// What a word such as "answer" would make of the number that it announces.
    label: Option<Claim>,
    boxed: bool,
    concludes: bool,
    refuses: bool,
    /// Whether the rest gives the reason for what was said.
    gives_reason: bool,
    /// Whether it opens with a reason, which ends at a comma.
    opens_with_reason: bool,
    brackets: usize,
    /// Its numbers so far, without their signs.
    numbers: Vec<Number>,
    has_number: bool,
    has_answer: bool,
    /// Whether its clause has ended since its offer was made.
    has_paused: bool,
}

/// The statement that starts at token `start`. `asks` tells whether its sentence ends in a question
/// mark, and `answer` is the size of the reply's answer so far.
pub(super) fn read<'p, 'a>(
    tokens: &'p [Token<'a>],
    start: usize,
    asks: bool,
    question: &Question<'_>,
    answer: Option<&Number>,
) -> Statement<'p, 'a> {
    let mut reader = Reader::default();
    let mut end = start;
    while let Some(token) = tokens.get(end) {
        let context = Context::new(tokens, end);
        if reader.ends_before(token, context) {
            break;
        }
        end += 1;
        match token {
            Token::Number(mention) => reader.number(mention, context, asks, question, answer),
            Token::Word(..) => reader.word(token, context, answer.is_some()),
            Token::Boxed => reader.boxed = true,
            Token::Open => reader.brackets += 1,
            Token::Close => reader.brackets = reader.brackets.saturating_sub(1),
            Token::Comma if reader.opens_with_reason && reader.has_number => break,
            Token::Comma => reader.has_paused = true,
            // "Final answer:" reaches over blank lines to what it announces.
            Token::Newline if reader.is_announcing(context) => {}
            Token::Newline | Token::Stop(_) | Token::EndOfTurn => break,
            _ => {}
        }
    }
    let mut statement = reader.statement;
    statement.withholds &= statement.offer.is_none();
    Statement { range: start..end, ..statement }
}

fn is_correction(token: &Token<'_>, context: Context<'_, '_>) -> bool {
    let is_no =
        token.spells("no") && matches!(context.after(1), Token::Comma | Token::Stop(_) | Token::Colon);
    is_no || (token.is(Cue::Correction) && !(token.is(Cue::Qualifier) && context.is_linked()))
}

impl<'p, 'a> Reader<'p, 'a> {
    fn ends_before(&self, token: &Token<'_>, context: Context<'_, '_>) -> bool {
        let concludes = token.is(Cue::Conclusion) && !context.before(1).is(Cue::Link);
        let turns = concludes || token.is(Cue::Contrast) || is_correction(token, context);
        turns && (self.has_number || self.refuses)
    }

    fn is_announcing(&self, context: Context<'_, '_>) -> bool {
        let before = context.before(1);
        let is_open = matches!(before, Token::Colon | Token::Newline | Token::Boxed)
            || [Cue::Answer, Cue::Result, Cue::Link].iter().any(|cue| before.is(*cue));
        is_open
            && (self.boxed || self.label.is_some())
            && (context.after(1).is_number()
                || !matches!(context.after(1), Token::Word(..))
                || !self.has_number)
    }

    fn word(&mut self, word: &Token<'_>, context: Context<'p, 'a>, has_answer: bool) {
        if (word.is(Cue::Answer) || word.is(Cue::Result)) && !context.before(1).is(Cue::Discarded) {
            self.label =
                self.label.max(Some(if word.is(Cue::Answer) { Claim::Marked } else { Claim::Plain }));
        }
        self.concludes |= word.is(Cue::Conclusion) || (word.is(Cue::Total) && !self.has_number);
        self.statement.corrects |= is_correction(word, context);
        self.refuses |= word.is(Cue::Refusal) || word.is(Cue::Undetermined);
        if word.is(Cue::Undetermined) || (word.is(Cue::Refusal) && (self.concludes || self.label.is_some())) {
            self.statement.offer.take_if(|offer| offer.claim <= Claim::Plain);
            self.statement.withholds = true;
        }
        if word.is(Cue::Reason) || (word.spells("as") && matches!(context.before(1), Token::Comma)) {
            let opens =
                matches!(context.before(1), Token::Newline | Token::Stop(_) | Token::Comma | Token::Colon);
            let is_about_answer = matches!(word, Token::Word(text, _) if text.starts_with("This"))
                || context.before(1).is(Cue::Link);
            self.gives_reason |= self.statement.offer.is_some() || (has_answer && is_about_answer);
            self.opens_with_reason |= opens && !self.gives_reason;
        }
    }

    fn number(
        &mut self,
        mention: &'p Mention<'a>,
        context: Context<'p, 'a>,
        asks: bool,
        question: &Question<'_>,
        answer: Option<&Number>,
    ) {
        let is_answer = answer.is_some() && mention.size().as_ref() == answer;
        let follows_question = self.numbers == question.operands;
        let completes = follows_question
            && context.is_linked()
            && !matches!(context.link(), Token::Colon)
            && matches!(context.subject(), Token::Number(_) | Token::Close | Token::Postfix);
        let is_first = !std::mem::replace(&mut self.has_number, true);
        self.numbers.extend(mention.parts());
        let is_operand = context.is_operand();
        self.statement.uses_answer |=
            (is_answer && is_operand) || (self.has_answer && context.follows_equals());
        self.has_answer |= is_answer;
        // The answer is given as an expression: "Answer: 5x + 9", "So 7^3 is 7 × 7 × 7".
        let is_announced =
            is_first && (self.boxed || (self.label == Some(Claim::Marked) && context.is_linked()));
        if is_operand && (is_announced || (completes && self.concludes)) {
            self.statement.withholds = true;
        }
        let is_hedge = asks && !context.is_subject() && !context.is_alone() && !context.follows_equals();
        if is_operand
            || is_hedge
            || (self.refuses && !self.boxed)
            || !can_be_answer(mention, context, question)
        {
            return;
        }
        let Some(mut offer) = self.offer(mention, context, completes, question, answer.is_none() && is_first)
        else {
            return;
        };
        offer.fit[4] = is_answer && offer.concludes;
        match &self.statement.offer {
            // "3/4 or .75" says one thing twice, and "42 or 43" commits to neither.
            Some(earlier) if context.is_alternative_to(earlier.context.index) => {
                if earlier.mention.decimals() == mention.decimals()
                    && earlier.mention.size() != mention.size()
                {
                    (self.statement.offer, self.statement.withholds) = (None, true);
                }
                return;
            }
            // A chain of equations ends in its result: "The answer is 7/2 = 3.5".
            Some(earlier) if context.follows_equals() && !self.has_paused && offer.claim > Claim::Faint => {
                offer.claim = offer.claim.max(earlier.claim);
            }
            // In "17 / 5 is 3 with remainder 2", so does a remainder that was asked for.
            Some(earlier) if earlier.completes && question.wants_remainder && offer.fit[0] => {
                offer.claim = earlier.claim
            }
            Some(earlier) if earlier.claim == offer.claim && context.follows_equals() => {}
            Some(earlier) if (earlier.claim, earlier.fit) > (offer.claim, offer.fit) => return,
            _ => {}
        }
        (self.boxed, self.has_paused) = (false, false);
        self.label.take_if(|_| offer.claim > Claim::Plain);
        self.statement.offer = Some(offer);
    }

    fn offer(
        &self,
        mention: &'p Mention<'a>,
        context: Context<'p, 'a>,
        completes: bool,
        question: &Question<'_>,
        is_first: bool,
    ) -> Option<Offer<'p, 'a>> {
        let (is_given, is_counted) = (question.has(mention), question.counts(context.unit()));
        let is_chosen = is_given && question.is_chosen(context);
        let is_said = context.is_linked() || context.is_subject() || is_chosen;
        let is_passing = context.is_in_passing() && !context.is_subject();
        let is_announced = context.is_linked() || context.starts_line() || context.before(1).is(Cue::Answer);
        let label = self.label.filter(|_| is_announced && (!is_given || context.ends_clause()));
        let concludes = self.concludes || self.label.is_some() || completes;
        let is_bracketed = self.brackets > 0 && !context.is_alone() && !context.is_subject();
        let is_lone_remainder = context.subject().is(Cue::Remainder)
            && !question.wants_remainder
            && (question.is_one_operation || mention.size().is_some_and(|size| size.is_zero()));
        let is_aside = ((self.gives_reason || is_bracketed) && label.is_none())
            || is_lone_remainder
            || (self.opens_with_reason && is_passing);
        let is_explained = matches!(context.after(1), Token::Equals) && !context.is_linked();
        let opens = context.opens_reply()
            && if is_given {
                context.is_alone() || matches!(context.after(1), Token::Stop(false))
            } else {
                context.ends_clause()
            };
        let stands_out = (context.is_bold() && !is_given && (is_said || !mention.is_worded())) || opens;
        let is_result = (context.follows_equals() && !matches!(context.after(1), Token::Equals))
            || (is_said && context.ends_clause());
        let is_last = context.is_last_number();

        let claim = if self.boxed
            || (context.is_alone() && context.is_last_line())
            || (label == Some(Claim::Marked) && !context.follows_equals())
        {
            Claim::Marked
        } else if is_aside {
            Claim::Faint
        } else if stands_out || (completes && question.is_expression) || (label.is_some() && is_first) {
            Claim::Prominent
        } else if is_given {
            let is_outcome = is_result || (concludes && !is_passing && (is_counted || is_last));
            if is_chosen || (is_outcome && (!question.is_one_operation || label.is_some() || completes)) {
                Claim::Plain
            } else if is_result || context.is_bold() || context.is_alone() || (is_counted && is_last) {
                Claim::Faint
            } else {
                return None;
            }
        } else if (is_explained && !is_first)
            || (mention.is_worded() && !is_said && !is_counted && !concludes)
        {
            Claim::Faint
        } else {
            Claim::Plain
        };
        let is_remainder = context.before(1).is(Cue::Remainder) || context.subject().is(Cue::Remainder);
        let is_asked_for = is_counted || (is_remainder && question.wants_remainder);
        let fit = [is_asked_for, is_said, !is_passing, !is_given && !mention.is_worded(), false];
        Some(Offer {
            mention,
            context,
            claim,
            concludes: concludes || (is_remainder && question.wants_remainder),
            completes,
            fit,
        })
    }
}

/// Whether a number that is no operand could be an answer at all.
fn can_be_answer(mention: &Mention<'_>, context: Context<'_, '_>, question: &Question<'_>) -> bool {
    let unit = context.unit();
    let is_remark = unit.is(Cue::Remark) && !question.counts(unit);
    let is_remainder =
        context.before(1).is(Cue::Remainder) && !context.before(1).is(Cue::Link) && !question.wants_remainder;
    let is_named = (context.is_linked() || context.starts_line()) && context.ends_at(1);
    // "On the 1st try" answers no question, but "in 5th place" may.
    let is_ordinal = matches!(context.after(1), Token::Ordinal)
        && (question.is_expression || !question.mentions(unit))
        && !(context.is_linked() && context.ends_at(2));
    // "The two numbers", "one moment".
    let is_idiom = mention.is_worded()
        && (context.before(1).is(Cue::Article)
            || (mention.size() == Some(1.into())
                && !is_named
                && !question.counts(unit)
                && !question.mentions(unit)));
    !(context.is_disowned()
        || is_remark
        || is_remainder
        || is_ordinal
        || is_idiom
        || question.is_left_undone_by(mention))
}
