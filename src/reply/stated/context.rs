//! What the tokens around a number say about it.

use super::question::Question;
use crate::reply::mention::Mention;
use crate::reply::token::Token;

/// Words that may stand between "is" and its number.
#[rustfmt::skip]
const QUALIFIERS: [&str; 13] = [
    "approximately", "approx", "about", "around", "roughly", "exactly", "precisely", "simply", "just", "indeed",
    "therefore", "actually", "still",
];

/// Words between two numbers that make operands, or a range, of both.
const JOINERS: [&[&str]; 10] = [
    &["divided", "by"],
    &["multiplied", "by"],
    &["to", "the", "power", "of"],
    &["percent", "of"],
    &["out", "of"],
    &["of"],
    &["by"],
    &["over"],
    &["from"],
    &["to"],
];

/// Words that make a bound, a denial or a name of the number after them.
#[rustfmt::skip]
const DISOWNERS: [&str; 17] = [
    "not", "isn't", "than", "least", "most", "between", "over", "under", "above", "below", "exceeds", "step", "method",
    "option", "base", "nearest", "carry",
];

/// Units of a number that describes the answer or the working.
#[rustfmt::skip]
const REMARKS: [&str; 13] = [
    "decimal", "decimals", "digit", "digits", "significant", "sig", "places", "dp", "d", "sf", "step", "steps", "ways",
];

/// How far to look past bold marks and blank lines.
const REACH: usize = 12;

/// A token among its neighbours. The ends of the reply look like line breaks.
#[derive(Clone, Copy)]
pub(super) struct Context<'p, 'a> {
    tokens: &'p [Token<'a>],
    pub(super) index: usize,
}

fn nth<'p, 'a>(tokens: impl Iterator<Item = &'p Token<'a>>, n: usize) -> &'p Token<'a> {
    tokens.take(REACH).filter(|token| !matches!(token, Token::Bold)).nth(n - 1).unwrap_or(&Token::Newline)
}

impl<'p, 'a> Context<'p, 'a> {
    pub(super) fn new(tokens: &'p [Token<'a>], index: usize) -> Self {
        Self { tokens, index }
    }

    pub(super) fn here(self) -> &'p Token<'a> {
        &self.tokens[self.index]
    }

    /// The `n`th token before this one, bold marks apart.
    pub(super) fn before(self, n: usize) -> &'p Token<'a> {
        nth(self.tokens[..self.index].iter().rev(), n)
    }

    pub(super) fn after(self, n: usize) -> &'p Token<'a> {
        nth(self.tokens[self.index + 1..].iter(), n)
    }

    /// Whether the number here could be an answer at all.
    pub(super) fn is_candidate(self, mention: &Mention<'_>, question: &Question<'_>) -> bool {
        !(self.is_operand(question)
            || self.is_disowned(question)
            || self.is_remark(0, question)
            || (mention.is_worded() && self.is_idiom(mention, question)))
    }

    fn is_operand(self, question: &Question<'_>) -> bool {
        use Token::{Close, Newline, Number, Open, Operator, Postfix, Prefix, Word};
        let from_left = match (self.before(2), self.before(1)) {
            (_, Prefix | Operator('^' | '÷' | '×')) | (Prefix, Open) => true,
            (Number(_) | Close | Postfix | Operator(_), Operator(_)) | (Newline, Operator('+')) => true,
            (Word(variable), Operator(_)) => variable.len() == 1,
            (Operator(sign), Open) => *sign != '-' || matches!(self.before(3), Number(_) | Close),
            _ => false,
        };
        let from_right = match (self.after(1), self.after(2)) {
            (Postfix, _) | (Prefix, Number(_)) => !matches!(self.after(1), Prefix) || !self.is_linked(),
            (Operator(_), Number(_) | Open | Prefix | Postfix) | (Operator('+' | '×' | '÷'), Newline) => {
                true
            }
            _ => false,
        };
        let joined = JOINERS.iter().any(|words| {
            let (count, word) = (words.len(), |n: usize| &words[n..=n]);
            let leads = (0..count).all(|n| self.after(n + 1).is(word(n)))
                && matches!(self.after(count + 1), Number(_));
            let trails = (0..count).all(|n| self.before(n + 1).is(word(count - 1 - n)))
                && matches!(self.before(count + 1), Number(_) | Close);
            // "3.14 to 2 decimal places" is no range.
            (leads && !self.is_remark(count + 1, question)) || trails
        });
        from_left || from_right || joined
    }

    fn is_disowned(self, question: &Question<'_>) -> bool {
        let before = self.before(1);
        let ends_range =
            before.is(&["and"]) && (self.before(3).is(&["between"]) || self.before(4).is(&["between"]));
        let is_replaced = before.is(&["of"]) && self.before(2).is(&["instead", "root", "power"]);
        let is_denied = self.after(1).is(&["is", "was"]) && self.after(2).is(&["wrong", "incorrect", "not"]);
        let is_remainder =
            before.is(&["remainder", "r"]) || before.is(&["of"]) && self.before(2).is(&["remainder"]);
        before.is(&DISOWNERS)
            || ends_range
            || is_replaced
            || is_denied
            || (is_remainder && !question.wants_remainder())
    }

    /// Whether the number `offset` tokens on is that of "4 decimal places" or "a 16-digit number",
    /// unless that is what the question asks for.
    fn is_remark(self, offset: usize, question: &Question<'_>) -> bool {
        let unit =
            self.after(offset + if matches!(self.after(offset + 1), Token::Operator('-')) { 2 } else { 1 });
        unit.is(&REMARKS) && !question.asks_for(unit)
    }

    /// "The two numbers", "one moment", "this one".
    fn is_idiom(self, mention: &Mention<'_>, question: &Question<'_>) -> bool {
        let counts = matches!(self.after(1), Token::Word(word) if question.asks_for(self.after(1)) || question.has_word(word) && word.len() > 3);
        let is_put_forward = (self.is_linked() || self.starts_line())
            && self.ends_clause()
            && !matches!(self.after(1), Token::Word(_));
        self.before(1).is(&["the", "these", "those", "this", "that", "which", "no", "each", "all"])
            || (mention.size() == Some(1.into()) && !counts && !is_put_forward)
    }

    /// The token before, past any qualifier or opening bracket.
    fn link(self) -> &'p Token<'a> {
        let skipped = |token: &&Token<'_>| token.is(&QUALIFIERS) || matches!(token, Token::Open);
        (1..=3).map(|n| self.before(n)).find(|token| !skipped(token)).unwrap_or(&Token::Open)
    }

    pub(super) fn follows_equals(self) -> bool {
        matches!(self.link(), Token::Equals)
    }

    /// Whether it follows "is", a colon, `=` or the like.
    pub(super) fn is_linked(self) -> bool {
        let link = self.link();
        matches!(link, Token::Equals | Token::Colon)
            || link.is(&["is", "be", "it's", "it’s", "that's", "get", "gives", "yields", "makes", "leaves"])
            || (link.is(&["to"])
                && self.before(2).is(&["equal", "comes", "evaluates", "simplifies", "rounds"]))
    }

    /// Whether it only qualifies the sentence, as in "for 3 people" and "the remaining 6 windows".
    pub(super) fn is_in_passing(self) -> bool {
        self.before(1)
            .is(&["the", "all", "for", "in", "with", "after", "per", "each", "every", "among", "at", "on"])
            || self.before(2).is(&["the"]) && !self.is_linked()
    }

    /// Whether only `=` lies between the number at `earlier` and this one.
    pub(super) fn continues(self, earlier: usize) -> bool {
        self.index - earlier <= 3
            && matches!((self.before(2), self.before(1)), (Token::Number(_), Token::Equals))
    }

    /// Whether only "or" lies between the number at `earlier` and this one.
    pub(super) fn is_alternative_to(self, earlier: usize) -> bool {
        let is_joint = |token: &Token<'_>| {
            matches!(token, Token::Comma | Token::Bold)
                || token.is(&["or", "maybe", "possibly"])
                || token.is(&QUALIFIERS)
        };
        self.index - earlier <= 5 && {
            let between = &self.tokens[earlier + 1..self.index];
            between.iter().all(is_joint) && between.iter().any(|token| token.is(&["or"]))
        }
    }

    pub(super) fn starts_line(self) -> bool {
        match self.link() {
            Token::Colon => self.before(2).is(&["a"]) && matches!(self.before(3), Token::Newline),
            link => matches!(link, Token::Newline),
        }
    }

    pub(super) fn is_alone(self) -> bool {
        let next =
            (1..=5).map(|n| self.after(n)).find(|token| !matches!(token, Token::Stop(_) | Token::Close));
        self.starts_line() && matches!(next, Some(Token::Newline | Token::EndOfTurn))
    }

    pub(super) fn opens_reply(self) -> bool {
        let is_preamble = |token: &Token<'_>| {
            matches!(token, Token::Newline | Token::Bold | Token::Colon | Token::Equals)
                || token.is(&QUALIFIERS)
                || token.is(&["a", "it", "it's", "is", "that's"])
        };
        self.index < REACH && self.tokens[..self.index].iter().all(is_preamble)
    }

    /// Whether nothing follows this line, if it ends soon.
    pub(super) fn is_last_line(self) -> bool {
        let rest = &self.tokens[self.index..];
        rest.len() < REACH
            && rest
                .iter()
                .skip_while(|token| !matches!(token, Token::Newline))
                .all(|token| matches!(token, Token::Newline | Token::EndOfTurn))
    }

    pub(super) fn is_last_number(self) -> bool {
        !self.tokens[self.index + 1..].iter().any(|token| matches!(token, Token::Number(_)))
    }

    /// Whether at most a unit comes between the number and the end of what is said of it.
    pub(super) fn ends_clause(self) -> bool {
        let ends = |token: &Token<'_>| {
            matches!(
                token,
                Token::Stop(_)
                    | Token::Newline
                    | Token::Comma
                    | Token::Open
                    | Token::Close
                    | Token::Operator('-')
                    | Token::EndOfTurn
            ) || token.is(&["because", "since"])
        };
        let next = self.after(1);
        ends(next)
            || (next.is(&["is"]) && self.after(2).is(&["the", "your", "what"]))
            || (matches!(next, Token::Word(_)) && ends(self.after(2)))
    }

    pub(super) fn ends_bold(self) -> bool {
        let mut rest = self.tokens[self.index + 1..].iter().take(3);
        matches!(rest.find(|token| !matches!(token, Token::Word(_) | Token::Stop(_))), Some(Token::Bold))
    }

    /// Whether this word starts a question that the model went on to make up.
    pub(super) fn starts_new_turn(self) -> bool {
        self.here().is(&["q", "question", "user", "human", "problem"])
            && matches!(self.before(1), Token::Newline | Token::Stop(_))
            && (matches!(self.after(1), Token::Colon)
                || matches!((self.after(1), self.after(2)), (Token::Number(_), Token::Colon)))
    }
}
