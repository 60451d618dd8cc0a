//! The number that a reply gives as its final answer.
//!
//! The reply is read once, from the start. Numbers that cannot be an answer are passed over
//! ([`Context::is_candidate`]). Each of the others makes a [`Claim`], and takes over if that is as
//! strong as the claim of the answer so far. A correction cancels that claim, and an explanation
//! strengthens it.

mod context;
mod question;

use self::context::Context;
use self::question::Question;
use super::mention::{self, Mention};
use super::token::{Token, tokens};
use crate::number::Number;

/// Words that announce the answer.
const LABELS: [&str; 4] = ["answer", "result", "ans", "output"];

/// Words that make a label name something else.
const DISCARDED: [&str; 8] =
    ["wrong", "incorrect", "previous", "earlier", "initial", "first", "partial", "intermediate"];

/// Words that open a conclusion.
const CONCLUSIONS: [&str; 5] = ["so", "therefore", "thus", "hence", "finally"];

/// Words that open a conclusion if they come before its number.
const TOTALS: [&str; 5] = ["total", "together", "altogether", "combining", "overall"];

/// Words that take back what was said.
#[rustfmt::skip]
const CORRECTIONS: [&str; 17] = [
    "wait", "actually", "correction", "corrected", "oops", "mistake", "error", "wrong", "incorrect", "sorry",
    "apologies", "recalculate", "recalculating", "recompute", "redo", "forgot", "meant",
];

/// Words after which the reply explains what it has said.
const EXPLANATIONS: [&str; 8] =
    ["explanation", "steps", "here's", "here’s", "breakdown", "note", "reasoning", "why"];

/// Words after which the reply checks what it has said, and so may compute with it.
const CHECKS: [&str; 7] = ["check", "checking", "verify", "verifying", "verification", "confirm", "proof"];

/// Words that give a reason, which lasts to the end of the sentence.
const REASONS: [&str; 8] =
    ["because", "since", "as", "found", "obtained", "calculated", "computed", "derived"];

/// Words that decline to answer.
#[rustfmt::skip]
const REFUSALS: [&str; 9] = [
    "cannot", "can't", "can’t", "unable", "won't", "undefined", "impossible", "unknown", "indeterminate",
];

/// How strongly a reply puts a number forward.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    /// It is also in the question, or it is a number word in passing.
    Faint,
    Plain,
    /// It opens the reply, is bold, has a line to itself, or completes the repeated question.
    Prominent,
    /// It is boxed or called the answer, or it is the whole last line.
    Declared,
}

/// The answer so far.
struct Answer<'p, 'a> {
    mention: &'p Mention<'a>,
    index: usize,
    /// What a later number needs in order to take over.
    holds: Claim,
    size: Option<Number>,
    /// Whether using it in further working would show it to be only a step.
    is_step: bool,
    completes_question: bool,
    /// Among the plain numbers of one clause: whether it counts what was asked, follows "is", and is
    /// more than an aside.
    fit: (bool, bool, bool),
    is_worked_out: bool,
}

/// What has been read of the current sentence.
#[derive(Default)]
struct Sentence {
    /// The index of its first token, or of the first of its concluding clause.
    clause: usize,
    label: Option<Claim>,
    boxed: bool,
    concludes: bool,
    refuses: bool,
    gives_reason: bool,
    /// Whether it ends in a question mark.
    asks: bool,
    brackets: usize,
    /// How many of its numbers come from the question, and whether any does not.
    repeated: usize,
    has_new_number: bool,
}

struct Reader<'p, 'a> {
    tokens: &'p [Token<'a>],
    question: Question<'p>,
    sentence: Sentence,
    in_bold: bool,
    /// Whether a correction has come since the answer so far.
    retracted: bool,
    answer: Option<Answer<'p, 'a>>,
}

pub(super) fn stated<'a>(text: &'a str, question: &str) -> Option<Mention<'a>> {
    let question = Question::new(question);
    if let Some(mention) = mention::only(text) {
        return Some(mention).filter(|mention| !question.is_left_undone_by(mention));
    }
    let tokens = tokens(text);
    let mut reader = Reader {
        tokens: &tokens,
        question,
        sentence: Sentence::default(),
        in_bold: false,
        retracted: false,
        answer: None,
    };
    reader.start_sentence(0);
    let end = (0..tokens.len()).find(|&index| reader.read(index).is_none()).unwrap_or(tokens.len());
    let answer = reader.answer?;
    let unfinished =
        answer.is_worked_out && answer.holds <= Claim::Plain && breaks_off(&tokens[answer.index + 1..end]);
    (!unfinished).then(|| answer.mention.clone())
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

fn is_conclusion(context: Context<'_, '_>, question: &Question<'_>) -> bool {
    let word = context.here();
    let next = context.after(if context.after(1).is(&["of"]) { 2 } else { 1 });
    word.is(&CONCLUSIONS)
        // Not a definition, such as "7 times 8 means adding 7 eight times".
        || (word.is(&["means"]) && context.before(1).is(&["this", "that", "which", "it"]))
        || (word.is(&["remainder"]) && question.wants_remainder() && matches!(next, Token::Number(_)))
}

fn is_correction(context: Context<'_, '_>) -> bool {
    let (word, before, after) = (context.here(), context.before(1), context.after(1));
    // Not "no mistake", "a rounding error" or "a common wrong answer".
    (word.is(&CORRECTIONS) && !before.is(&["no", "of", "rounding", "any", "common"]))
        || (word.is(&["no"]) && matches!(after, Token::Comma | Token::Stop(_) | Token::Colon))
        || (word.is(&["mean"]) && before.is(&["i"]))
        || (word.is(&["should"])
            && before.is(&["that", "it"])
            && after.is(&["be"])
            && matches!(context.after(2), Token::Number(_)))
        || (word.is(&["right", "correct"]) && before.is(&["not", "isn't"]))
}

impl<'p, 'a> Reader<'p, 'a> {
    fn start_sentence(&mut self, index: usize) {
        let end = self.tokens[index..].iter().find(|token| matches!(token, Token::Stop(_) | Token::Newline));
        self.sentence =
            Sentence { clause: index, asks: matches!(end, Some(Token::Stop(true))), ..Sentence::default() };
    }

    /// Takes in one token. `None` means that the reply's own turn is over.
    fn read(&mut self, index: usize) -> Option<()> {
        let context = Context::new(self.tokens, index);
        let has_answer = self.answer.as_ref().is_some_and(|answer| answer.holds > Claim::Faint);
        match &self.tokens[index] {
            Token::EndOfTurn if has_answer => return None,
            Token::Word(_) if has_answer && (context.starts_new_turn() || self.asks_anew(context)) => {
                return None;
            }
            Token::Word(_) => self.word(context),
            Token::Number(mention) => self.number(mention, context),
            Token::Boxed => self.sentence.boxed = true,
            Token::Bold => self.in_bold ^= true,
            Token::Open => self.sentence.brackets += 1,
            Token::Close => self.sentence.brackets = self.sentence.brackets.saturating_sub(1),
            Token::Newline => {
                self.in_bold = false;
                // "Final answer:" reaches over blank lines to what it announces.
                let before = context.before(1);
                let announces = matches!(before, Token::Colon | Token::Newline | Token::Boxed)
                    || before.is(&LABELS)
                    || before.is(&["is"]);
                let Sentence { label, boxed, .. } = self.sentence;
                self.start_sentence(index + 1);
                if announces {
                    (self.sentence.label, self.sentence.boxed) = (label, boxed);
                }
            }
            Token::Stop(_) => self.start_sentence(index + 1),
            _ => {}
        }
        Some(())
    }

    /// Whether a line asks "What is …?" after a firm answer, as a base model's next example does.
    fn asks_anew(&self, context: Context<'_, '_>) -> bool {
        let is_firm =
            self.answer.as_ref().is_some_and(|answer| answer.holds > Claim::Plain && !answer.is_step);
        is_firm
            && self.sentence.asks
            && context.here().is(&["what"])
            && matches!(context.before(1), Token::Newline)
    }

    fn word(&mut self, context: Context<'p, 'a>) {
        let (word, sentence) = (context.here(), &mut self.sentence);
        if word.is(&LABELS) && !context.before(1).is(&DISCARDED) {
            let is_final = word.is(&["answer"]) || context.before(1).is(&["final"]);
            sentence.label =
                sentence.label.max(Some(if is_final { Claim::Declared } else { Claim::Prominent }));
        } else if is_conclusion(context, &self.question)
            || (word.is(&TOTALS) && sentence.repeated == 0 && !sentence.has_new_number)
        {
            (sentence.concludes, sentence.clause) = (true, context.index);
            (sentence.refuses, sentence.gives_reason) = (false, false);
        } else if word.is(&["but"]) {
            (sentence.refuses, sentence.gives_reason) = (false, false);
        } else if word.is(&REFUSALS) {
            sentence.refuses = true;
            let sums_up = sentence.label.is_some() || sentence.concludes || sentence.boxed;
            self.answer
                .take_if(|answer| sums_up && answer.holds <= Claim::Plain && answer.index < sentence.clause);
        } else if let Some(answer) = &mut self.answer {
            if is_correction(context) {
                (answer.holds, self.retracted) = (Claim::Plain.min(answer.holds), true);
            } else if word.is(&["let", "let's", "let’s"]) {
                // More working follows, and its conclusion may differ.
                answer.holds = Claim::Prominent.min(answer.holds);
            } else if word.is(&REASONS) {
                let is_about_answer = answer.index >= sentence.clause
                    || self.tokens[sentence.clause].is(&["this", "that", "it"]);
                let is_reason = !word.is(&["as"]) || matches!(context.before(1), Token::Comma);
                sentence.gives_reason |= is_about_answer && is_reason;
            } else if (word.is(&EXPLANATIONS) || word.is(&CHECKS))
                && answer.holds > Claim::Faint
                && !self.retracted
            {
                answer.holds = Claim::Prominent.max(answer.holds);
                answer.is_step &= !word.is(&CHECKS);
            }
        }
    }

    fn number(&mut self, mention: &'p Mention<'a>, context: Context<'p, 'a>) {
        let size = mention.size();
        let is_repeated = size.as_ref().is_some_and(|size| self.question.has(mention, size))
            || self.question.is_left_undone_by(mention);
        let repeats_question =
            !self.sentence.has_new_number && self.question.is_covered_by(self.sentence.repeated);
        self.sentence.repeated += if is_repeated { mention.parts().len() } else { 0 };
        self.sentence.has_new_number |= !is_repeated;

        let is_hedge = self.sentence.asks && !context.is_alone() && !context.follows_equals();
        if !context.is_candidate(mention, &self.question) || self.sentence.refuses || is_hedge {
            if let Some(answer) = self.answer.as_mut().filter(|answer| answer.is_step && answer.size == size)
                && !(answer.completes_question && self.question.is_plain_arithmetic())
            {
                answer.holds = Claim::Plain.min(answer.holds);
            }
            return;
        }
        if let Some(answer) = &self.answer {
            if context.is_alternative_to(answer.index) && !self.retracted {
                // "3/4 or .75" says one thing twice, and "42 or 43" commits to neither.
                if answer.mention.decimals() == mention.decimals() && answer.size != size {
                    self.answer = None;
                }
                return;
            }
            let in_brackets =
                self.sentence.brackets > 0 && !context.is_alone() && self.sentence.label.is_none();
            let is_aside = (in_brackets || self.sentence.gives_reason && self.sentence.label.is_none())
                && answer.holds > Claim::Faint;
            if is_aside && !self.retracted && !self.sentence.boxed {
                return;
            }
        }
        let Some((claim, holds)) = self.claim(mention, context, is_repeated, repeats_question) else {
            return;
        };
        self.sentence.boxed = false;
        let fit = (self.question.asks_for(context.after(1)), context.is_linked(), !context.is_in_passing());
        let holds = match &self.answer {
            // In "The answer is 7/2 = 3.5", the claim passes along.
            Some(answer) if context.continues(answer.index) => holds.max(answer.holds),
            Some(answer) if claim < answer.holds => return,
            Some(answer)
                if answer.index >= self.sentence.clause && !self.retracted && holds <= Claim::Plain =>
            {
                if holds < answer.holds
                    || (holds == answer.holds && fit < answer.fit && !context.follows_equals())
                    || answer.holds > Claim::Plain
                {
                    return;
                }
                holds
            }
            _ => holds,
        };
        let is_step = holds <= Claim::Prominent && !context.opens_reply() && !context.is_alone();
        let is_worked_out = context.follows_equals();
        self.answer = Some(Answer {
            mention,
            index: context.index,
            holds,
            size,
            is_step,
            completes_question: repeats_question,
            fit,
            is_worked_out,
        });
        self.retracted = false;
        if holds > Claim::Plain {
            self.sentence.label = None;
        }
    }

    /// Two strengths: with the first, this number replaces an earlier answer, and a later number needs
    /// the second to replace it. They differ for a conclusion. "So she has 9 eggs" outweighs what came
    /// before, but more working may follow.
    fn claim(
        &self,
        mention: &Mention<'_>,
        context: Context<'_, '_>,
        is_repeated: bool,
        repeats_question: bool,
    ) -> Option<(Claim, Claim)> {
        use Claim::{Declared, Faint, Plain, Prominent};
        let sentence = &self.sentence;
        let is_named = context.is_linked() || context.before(1).is(&LABELS) || context.starts_line();
        let label = sentence.label.filter(|_| is_named && (!is_repeated || context.ends_clause()));
        let is_first = self.answer.is_none();
        if self.question.is_left_undone_by(mention) {
            return None;
        }
        if sentence.boxed
            || (context.is_alone() && context.is_last_line())
            || (label == Some(Declared) && !context.follows_equals())
        {
            return Some((Declared, Declared));
        }
        let stands_out = context.is_alone()
            || (self.in_bold && context.ends_bold())
            || (context.opens_reply() && context.ends_clause());
        let is_sentence =
            context.opens_reply() && matches!(context.after(1), Token::Stop(false) | Token::Newline);
        if is_sentence
            || (stands_out && !is_repeated)
            || (repeats_question && context.is_linked())
            || (label.is_some() && is_first)
        {
            return Some((Prominent, Prominent));
        }
        let concludes = sentence.concludes || sentence.label.is_some();
        if is_repeated {
            let is_counted = self.question.asks_for(context.after(1));
            let is_outcome =
                context.follows_equals() || (concludes && (is_counted || context.is_last_number()));
            if is_outcome && self.question.has_steps() && !context.is_in_passing() {
                return Some((Plain, if context.follows_equals() { Plain } else { Faint }));
            }
            let is_put_forward = stands_out
                || (context.is_linked() && context.ends_clause())
                || (is_counted && context.is_last_number());
            return is_put_forward.then_some((Faint, Faint));
        }
        if mention.is_worded() && !context.is_linked() {
            return Some((if concludes { Plain } else { Faint }, Faint));
        }
        Some((if concludes { Prominent } else { Plain }, Plain))
    }
}
