//! What the tokens next to a number say about it.

use crate::number::language::Cue;
use crate::reply::token::Token::{self, *};

/// How far to look past bold marks.
const REACH: usize = 12;

/// A token among its neighbours. The ends of the reply look like line breaks.
#[derive(Clone, Copy)]
pub(super) struct Context<'p, 'a> {
    tokens: &'p [Token<'a>],
    pub(super) index: usize,
}

fn nth<'p, 'a>(tokens: impl Iterator<Item = &'p Token<'a>>, n: usize) -> &'p Token<'a> {
    tokens.take(REACH).filter(|token| !matches!(token, Bold(_))).nth(n - 1).unwrap_or(&Newline)
}

impl<'p, 'a> Context<'p, 'a> {
    pub(super) fn new(tokens: &'p [Token<'a>], index: usize) -> Self {
        Self { tokens, index }
    }

    /// The `n`th token before this one, bold marks apart.
    pub(super) fn before(self, n: usize) -> &'p Token<'a> {
        nth(self.tokens[..self.index].iter().rev(), n)
    }

    pub(super) fn after(self, n: usize) -> &'p Token<'a> {
        nth(self.tokens[self.index + 1..].iter(), n)
    }

    /// The word that says what it counts: "places" in "4 places", and "digit" in "16-digit".
    pub(super) fn unit(self) -> &'p Token<'a> {
        self.after(if matches!(self.after(1), Operator('-') | Ordinal) { 2 } else { 1 })
    }

    /// Whether it is part of an expression or of a range.
    pub(super) fn is_operand(self) -> bool {
        let is_variable = |token: &Token<'_>| matches!(token, Word(name, _) if name.len() == 1);
        let from_left = match (self.before(2), self.before(1)) {
            (_, Prefix | Operator('^' | '÷' | '×')) | (Prefix, Open) => true,
            (Number(_) | Close | Postfix | Operator(_), Operator(_)) | (Newline, Operator('+')) => true,
            (Operator(sign), Open) => *sign != '-' || matches!(self.before(3), Number(_) | Close),
            (variable, Operator(_)) => is_variable(variable),
            (Number(_) | Close, word) => word.is(Cue::Operator),
            _ => false,
        };
        let from_right = match (self.after(1), self.after(2)) {
            (Postfix, _) | (Operator(_), Number(_) | Open | Prefix | Postfix) => true,
            (Operator('+' | '×' | '÷'), Newline) => true,
            (Prefix, Number(_)) => !self.is_linked(),
            (variable, Operator('+' | '-')) => is_variable(variable) && self.after(3).is_number(),
            // "3.14 to 2 decimal places" is no range.
            (word, Number(_)) => word.is(Cue::Operator) && !self.after(3).is(Cue::Remark),
            _ => false,
        };
        from_left || from_right || self.heads_column()
    }

    /// Whether it has a line to itself, and the next line is a number to compute with.
    fn heads_column(self) -> bool {
        let number = if matches!(self.after(2), Operator(_)) { 3 } else { 2 };
        matches!((self.before(1), self.after(1)), (Newline, Newline))
            && matches!((self.after(number), self.after(number + 1)), (Number(_), Newline))
    }

    /// Whether it is denied, or is a bound or a name.
    pub(super) fn is_disowned(self) -> bool {
        let ends_range = matches!(self.before(1), Word(..))
            && (self.before(2).is_number() && self.before(3).is(Cue::Between)
                || self.before(3).is_number() && self.before(4).is(Cue::Between));
        let starts_range =
            self.before(1).is(Cue::Between) && (self.after(2).is_number() || self.after(3).is_number());
        let is_argument = matches!(self.before(1), Open)
            && matches!(self.before(2), Word(name, cues) if cues.has(Cue::Disowns) && name.len() <= 4);
        self.before(1).is(Cue::Disowns)
            || self.after(1).is(Cue::Disowned)
            || starts_range
            || ends_range
            || is_argument
    }

    /// How many tokens back the last one is that is no qualifier or opening bracket.
    fn reach_of_link(self) -> usize {
        (1..4).find(|&n| !self.before(n).is(Cue::Qualifier) && !matches!(self.before(n), Open)).unwrap_or(4)
    }

    /// The token before, past any qualifier or opening bracket.
    pub(super) fn link(self) -> &'p Token<'a> {
        self.before(self.reach_of_link())
    }

    /// The token before that one.
    pub(super) fn subject(self) -> &'p Token<'a> {
        self.before(self.reach_of_link() + 1)
    }

    pub(super) fn follows_equals(self) -> bool {
        matches!(self.link(), Equals)
    }

    /// Whether it follows "is", a colon, `=` or the like.
    pub(super) fn is_linked(self) -> bool {
        matches!(self.link(), Equals | Colon) || self.link().is(Cue::Link)
    }

    /// Whether "is the" follows, as in "the last remainder (7) is the GCD".
    pub(super) fn is_subject(self) -> bool {
        let next = if matches!(self.after(1), Close | Comma) { 2 } else { 1 };
        self.after(next).is(Cue::Link)
            && (self.after(next + 1).is(Cue::Article) || self.after(next + 1).spells("what"))
    }

    /// Whether it only qualifies the sentence, as in "for 3 people" and "the remaining 6 windows".
    pub(super) fn is_in_passing(self) -> bool {
        let before = self.before(1);
        before.is(Cue::Passing)
            || before.is(Cue::Article)
            || (self.before(2).is(Cue::Article) && !self.is_linked())
    }

    /// Whether only "or" lies between the number at `earlier` and this one.
    pub(super) fn is_alternative_to(self, earlier: usize) -> bool {
        let is_joint = |token: &Token<'_>| {
            matches!(token, Comma | Bold(_))
                || token.is(Cue::Or)
                || token.is(Cue::Qualifier)
                || token.spells("maybe")
        };
        let between = &self.tokens[earlier + 1..self.index];
        between.len() < 5 && between.iter().all(is_joint) && between.iter().any(|token| token.is(Cue::Or))
    }

    pub(super) fn starts_line(self) -> bool {
        match self.link() {
            Colon => self.before(2).spells("a") && matches!(self.before(3), Newline),
            link => matches!(link, Newline),
        }
    }

    /// Whether it has a line to itself.
    pub(super) fn is_alone(self) -> bool {
        let next = (1..=5)
            .map(|n| self.after(n))
            .find(|token| !matches!(token, Stop(_) | Close) && !token.is(Cue::Ending));
        self.starts_line() && matches!(next, Some(Newline | EndOfTurn))
    }

    pub(super) fn opens_reply(self) -> bool {
        let is_preamble = |token: &Token<'_>| {
            matches!(token, Newline | Bold(_) | Colon | Equals)
                || token.is(Cue::Qualifier)
                || ["a", "it", "it's", "is", "that's"].iter().any(|word| token.spells(word))
        };
        self.index < REACH && self.tokens[..self.index].iter().all(is_preamble)
    }

    /// Whether nothing follows this line, if it ends soon.
    pub(super) fn is_last_line(self) -> bool {
        let rest = &self.tokens[self.index..];
        let mut later = rest.iter().skip_while(|token| !matches!(token, Newline));
        rest.len() < REACH && later.all(|token| matches!(token, Newline | EndOfTurn))
    }

    pub(super) fn is_last_number(self) -> bool {
        !self.tokens[self.index + 1..].iter().any(Token::is_number)
    }

    /// Whether what is said of it ends `n` tokens on.
    pub(super) fn ends_at(self, n: usize) -> bool {
        let token = self.after(n);
        matches!(token, Stop(_) | Newline | Comma | Open | Close | Operator('-') | EndOfTurn)
            || token.is(Cue::Reason)
            || token.is(Cue::Ending)
    }

    /// Whether at most a unit comes between the number and the end of what is said of it.
    pub(super) fn ends_clause(self) -> bool {
        self.ends_at(1)
            || self.is_subject()
            || (matches!(self.after(1), Word(..) | Ordinal) && self.ends_at(2))
    }

    /// Whether it is the last thing, but for a unit, in bold type.
    pub(super) fn is_bold(self) -> bool {
        let rest = self.tokens[self.index + 1..].iter().take(4);
        let mut rest = rest.skip_while(|token| matches!(token, Word(..) | Stop(_)));
        // With a colon after it, bold type is a heading.
        matches!(rest.next(), Some(Bold(false))) && !matches!(rest.next(), Some(Colon))
    }
}
