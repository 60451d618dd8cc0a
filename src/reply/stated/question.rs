//! What `stated` learns from the question.

use std::collections::HashSet;

use super::context::Context;
use crate::number::Number;
use crate::number::language::{Cue, Locale, is_unspaced};
use crate::number::lexer::ascii_digits;
use crate::reply::mention::Mention;
use crate::reply::token::{Token, tokens};

/// How much of a question is searched for a word.
const MAX_TOKENS: usize = 500;

pub(super) struct Question<'q> {
    tokens: Vec<Token<'q>>,
    /// Its numbers without their signs, in order, but for remarks such as "to 2 decimal places".
    pub(super) operands: Vec<Number>,
    numbers: HashSet<Number>,
    has_negative: bool,
    /// Whether nothing but operators and brackets lies between its operands.
    pub(super) is_expression: bool,
    /// Whether it is `x op y` and no more. Any other question may have steps, and a step may happen
    /// to give one of the question's own numbers.
    pub(super) is_one_operation: bool,
    pub(super) wants_remainder: bool,
    /// Whether it offers numbers to choose from, as "Which is larger, 9.11 or 9.9?" does.
    is_choice: bool,
    /// The two words after the last "how many".
    counted: Vec<&'q str>,
}

impl<'q> Question<'q> {
    pub(super) fn new(text: &'q str, locale: Locale) -> Self {
        let tokens = tokens(text, locale);
        let (mut operands, mut numbers, mut places) = (Vec::new(), HashSet::new(), Vec::new());
        for (index, token) in tokens.iter().enumerate() {
            let Token::Number(mention) = token else { continue };
            numbers.extend(mention.parts());
            let context = Context::new(&tokens, index);
            if !context.unit().is(Cue::Remark) && !context.before(1).spells("base") {
                operands.extend(mention.parts());
                places.push(index);
            }
        }
        let joins = |token: &Token<'_>| {
            use Token::{Close, Open, Operator, Postfix, Prefix};
            matches!(token, Operator(_) | Open | Close | Prefix | Postfix) || token.is(Cue::Operator)
        };
        let is_expression = places.windows(2).all(|pair| tokens[pair[0] + 1..pair[1]].iter().all(joins));
        // In `-(42 * 13)`, the sign is a step of its own.
        let is_wrapped = places.first().map(|first| Context::new(&tokens, *first)).is_some_and(|first| {
            matches!((first.before(2), first.before(1)), (Token::Operator(_) | Token::Prefix, Token::Open))
        });
        let asks = tokens.iter().rposition(|token| token.is(Cue::HowMany)).map_or(tokens.len(), |at| at + 1);
        let counted = tokens[asks..].iter().take(2).filter_map(|token| match token {
            Token::Word(word, cues) if cues.is_empty() || cues.has(Cue::Remark) => Some(*word),
            _ => None,
        });
        Self {
            is_one_operation: is_expression && operands.len() == 2 && !is_wrapped,
            is_expression: is_expression && operands.len() > 1,
            has_negative: tokens.iter().any(|token| matches!(token, Token::Number(given) if given.negative)),
            wants_remainder: tokens.iter().any(|token| {
                token.is(Cue::Remainder) || token.spells("left") || matches!(token, Token::Operator('%'))
            }),
            is_choice: places
                .windows(2)
                .any(|pair| Context::new(&tokens, pair[1]).is_alternative_to(pair[0])),
            counted: counted.collect(),
            operands,
            numbers,
            tokens,
        }
    }

    /// Whether `mention` may only be repeating the question.
    pub(super) fn has(&self, mention: &Mention<'_>) -> bool {
        let is_given = mention.size().is_some_and(|size| self.numbers.contains(&size));
        (is_given && (!mention.negative || self.has_negative)) || self.is_left_undone_by(mention)
    }

    /// Whether `token` is a word of substance that the question has too.
    pub(super) fn mentions(&self, token: &Token<'_>) -> bool {
        matches!(token, Token::Word(word, cues) if cues.is_empty() && word.len() > 2
            && self.tokens.iter().take(MAX_TOKENS).any(|given| given.spells(word)))
    }

    /// Whether a number is said to be what a choice asks for, as in "9.9 is the greater".
    pub(super) fn is_chosen(&self, context: Context<'_, '_>) -> bool {
        let quality = context.after(if context.after(2).is(Cue::Article) { 3 } else { 2 });
        let asked = || self.tokens.iter().take(MAX_TOKENS).find_map(points_up);
        self.is_choice
            && context.after(1).is(Cue::Link)
            && points_up(quality).map_or_else(|| self.mentions(quality), |is_up| asked() == Some(is_up))
    }

    /// Whether `token` names the thing to be counted, whatever its ending.
    pub(super) fn counts(&self, token: &Token<'_>) -> bool {
        let Token::Word(word, _) = token else { return false };
        self.counted.iter().any(|noun| {
            let shared =
                noun.chars().zip(word.chars()).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
            let longer = noun.chars().count().max(word.chars().count());
            if word.starts_with(is_unspaced) { shared > 0 } else { shared >= 3 && shared + 2 >= longer }
        })
    }

    /// Whether `mention` only rewrites the question's division as a fraction, as `84/2` does. Its
    /// value is then right although the model computed nothing.
    pub(super) fn is_left_undone_by(&self, mention: &Mention<'_>) -> bool {
        mention.decimals().is_none()
            && self.numbers.len() <= 2
            && matches!(&mention.parts()[..], [above, below] if self.numbers.contains(above) && self.numbers.contains(below))
            && mention.size().is_some_and(|size| size.is_integer())
    }
}

/// For an English word of comparison, whether it is one for the greater.
fn points_up(token: &Token<'_>) -> Option<bool> {
    let Token::Word(phrase, _) = token else { return None };
    let is_in = |words: &str| {
        words
            .split(' ')
            .any(|word| phrase.split(' ').next().is_some_and(|first| first.eq_ignore_ascii_case(word)))
    };
    let is_up = is_in("larger largest greater greatest bigger biggest higher highest more most");
    (is_up || is_in("smaller smallest less lesser least lower lowest")).then_some(is_up)
}

/// The numbers of `question` that none of `used` stands for. Remarks such as "to 2 decimal places"
/// need no using, and nor does a "one".
pub(crate) fn unused_numbers(question: &str, used: &[Number]) -> Vec<Number> {
    let text = ascii_digits(question);
    let tokens = tokens(&text, Locale::of(None, &text, ""));
    let used: HashSet<_> = used.iter().map(Number::abs).collect();
    let mut unused = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let Token::Number(mention) = token else { continue };
        let Some(size) = mention.size() else { continue };
        // 15% may be used as 0.15, and 2 million as 2.
        let (written, rest) = (&text[mention.span.clone()], text[mention.span.end..].trim_start());
        let is_percent = ["%", "percent", "per cent"].iter().any(|sign| rest.starts_with(sign));
        let powers: &[i64] = match (is_percent, written.ends_with(char::is_alphabetic)) {
            (true, _) => &[0, -2],
            (_, true) => &[0, -3, -6, -9],
            _ => &[0],
        };
        let is_used = powers.iter().any(|power| used.contains(&(&size * &Number::power_of_ten(*power))))
            || mention.parts().iter().all(|part| used.contains(part));
        let is_needed = size != 1.into() && !Context::new(&tokens, index).unit().is(Cue::Remark);
        if is_needed && !is_used && !unused.contains(&size) {
            unused.push(size);
        }
    }
    unused
}
