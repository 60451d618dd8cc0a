//! What a question says about the numbers in a reply: which of them it gave, and what it asks for.

use std::collections::HashSet;

use super::equation::equations;
use super::form::Form;
use super::mention::Mention;
use super::token::{Kind, Place, Token};
use super::tokenize::tokens;
use crate::number::Number;
use crate::number::language::{Cue, Locale, is_unspaced};
use crate::number::lexer::ascii_digits;

/// The most words that are kept of the sentence that asks.
const ASKING_WORDS: usize = 40;

pub(super) struct Question<'q> {
    /// Its numbers without their signs, in order, but for remarks such as "to 2 decimal places".
    pub(super) operands: Vec<Number>,
    numbers: HashSet<Number>,
    has_negative: bool,
    /// Each number, with the word before it in lower case.
    phrases: HashSet<(String, Number)>,
    /// In lower case.
    words: HashSet<String>,
    /// The words of substance in the sentence that asks.
    asking: Vec<&'q str>,
    /// The words for what is to be counted.
    counted: Vec<&'q str>,
    /// Whether nothing but operators and brackets lies between its operands.
    pub(super) is_expression: bool,
    /// Whether it is `x op y` and no more. Any other question may have steps, and a step may happen
    /// to give one of the question's own numbers.
    pub(super) is_one_operation: bool,
    /// Whether it is told in words, and is neither an expression nor missing.
    pub(super) is_story: bool,
    /// Whether it offers numbers to choose from, as "Which is larger, 9.11 or 9.9?" does.
    is_choice: bool,
    /// For a comparison, whether it asks for the greater.
    wants_greater: Option<bool>,
    pub(super) wants_remainder: bool,
    pub(super) wants_money: bool,
    pub(super) wants_date: bool,
    pub(super) wants_total: bool,
    pub(super) form: Form,
}

impl<'q> Question<'q> {
    pub(super) fn new(text: &'q str, locale: Locale) -> Self {
        let tokens = tokens(text, locale);
        let has = |test: fn(&Kind<'_>) -> bool| tokens.iter().any(|token| test(&token.kind));
        let mut numbers = HashSet::new();
        let mut operands = Vec::new();
        let mut places = Vec::new();
        for (place, mention) in mentions(&tokens) {
            numbers.extend(mention.parts());
            if !place.unit().is(Cue::Remark) && !place.before(1).spells("base") {
                operands.extend(mention.parts());
                places.push(place);
            }
        }
        let between = || places.windows(2).map(|pair| &tokens[pair[0].index + 1..pair[1].index]);
        let is_expression = operands.len() > 1 && between().flatten().all(|token| is_notation(&token.kind));
        // In `-(42 * 13)`, the sign is a step of its own.
        let is_wrapped = places.first().is_some_and(|first| {
            matches!((first.before(2), first.before(1)), (Kind::Operator(_) | Kind::Prefix, Kind::Open(_)))
        });
        let asking = asking_sentence(&tokens);
        let asks = |cue| asking.iter().any(|token| token.kind.is(cue));
        Self {
            has_negative: has(|kind| matches!(kind, Kind::Number(given) if given.negative)),
            phrases: mentions(&tokens).filter_map(|(place, _)| phrase(place)).collect(),
            words: tokens.iter().filter_map(|token| token.kind.word()).map(str::to_lowercase).collect(),
            asking: asking
                .iter()
                .filter_map(|token| token.kind.word_of_substance())
                .take(ASKING_WORDS)
                .collect(),
            counted: counted(&tokens, asking),
            is_expression,
            is_one_operation: is_expression && operands.len() == 2 && !is_wrapped,
            is_story: !is_expression && !tokens.is_empty(),
            is_choice: between()
                .any(|between| matches!(between, [.., last] if between.len() < 3 && last.kind.is(Cue::Or))),
            wants_greater: tokens.iter().find_map(|token| points_up(&token.kind)),
            wants_remainder: has(|kind| {
                kind.is(Cue::Remainder) || kind.spells("left") || matches!(kind, Kind::Operator('%'))
            }),
            wants_money: text.contains(['$', '€', '£']) && !asks(Cue::HowMany) && !asks(Cue::Percent),
            wants_total: asks(Cue::Total),
            wants_date: asks(Cue::When),
            form: Form::of(&tokens, locale),
            operands,
            numbers,
        }
    }

    /// Whether `mention` may only be repeating the question.
    pub(super) fn gives(&self, mention: &Mention<'_>) -> bool {
        let has_size = mention.size().is_some_and(|size| self.numbers.contains(&size));
        (has_size && (!mention.negative || self.has_negative)) || self.is_left_undone_by(mention)
    }

    /// Whether the question has this number after the same word, as in "holds 12".
    pub(super) fn is_echoed_by(&self, number: Place<'_, '_>) -> bool {
        phrase(number).is_some_and(|phrase| self.phrases.contains(&phrase))
    }

    /// Whether `mention` only rewrites the question's division as a fraction, as `84/2` does. Its
    /// value is then right although the model computed nothing.
    pub(super) fn is_left_undone_by(&self, mention: &Mention<'_>) -> bool {
        mention.decimals().is_none()
            && self.numbers.len() <= 2
            && matches!(&mention.parts()[..], [above, below] if self.numbers.contains(above) && self.numbers.contains(below))
            && mention.size().is_some_and(|size| size.is_integer())
    }

    /// Whether `kind` is a word that the question has too. Such a word is part of the story, even
    /// where it looks like a cue: "wait", "steps", "check".
    pub(super) fn has_word(&self, kind: &Kind<'_>) -> bool {
        kind.word().is_some_and(|word| self.words.contains(&word.to_lowercase()))
    }

    /// Whether `kind` is a word of the sentence that asks.
    pub(super) fn asks_about(&self, kind: &Kind<'_>) -> bool {
        kind.word_of_substance().is_some_and(|word| self.asking.iter().any(|asked| is_same_word(asked, word)))
    }

    /// Whether `kind` names the thing to be counted.
    pub(super) fn counts(&self, kind: &Kind<'_>) -> bool {
        kind.word().is_some_and(|word| self.counted.iter().any(|noun| is_same_word(noun, word)))
    }

    pub(super) fn wants_count(&self) -> bool {
        !self.counted.is_empty()
    }

    /// Whether a number is said to be what a choice asks for, as in "9.9 is the greater".
    pub(super) fn is_chosen(&self, number: Place<'_, '_>) -> bool {
        let quality = number.after(if number.after(2).is(Cue::Article) { 3 } else { 2 });
        let fits = match points_up(quality) {
            Some(is_up) => self.wants_greater == Some(is_up),
            None => self.asks_about(quality),
        };
        self.is_choice && number.after(1).is(Cue::Link) && fits
    }
}

fn mentions<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = (Place<'t, 'a>, &'t Mention<'a>)> {
    tokens
        .iter()
        .enumerate()
        .filter_map(|(index, token)| Some((Place::new(tokens, index), token.kind.number()?)))
}

fn phrase(number: Place<'_, '_>) -> Option<(String, Number)> {
    let word = number.before(1).word()?.to_lowercase();
    Some((word.trim_end_matches('s').into(), number.kind().number()?.size()?))
}

fn is_notation(kind: &Kind<'_>) -> bool {
    matches!(kind, Kind::Operator(_) | Kind::Open(_) | Kind::Close(_) | Kind::Prefix | Kind::Postfix)
        || kind.is_any(&[Cue::Operator, Cue::Of, Cue::Percent])
}

/// The last sentence with a question mark, or else the last sentence.
fn asking_sentence<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    let mark = tokens.iter().rposition(|token| matches!(token.kind, Kind::QuestionMark));
    let last = || tokens.iter().rposition(|token| !token.kind.ends_sentence()).map_or(0, |at| at + 1);
    let upto = &tokens[..mark.unwrap_or_else(last)];
    &upto[upto.iter().rposition(|token| token.kind.ends_sentence()).map_or(0, |at| at + 1)..]
}

/// The words after the last "how many", and the unit of "how long, in minutes, ...".
fn counted<'q>(tokens: &[Token<'q>], asking: &[Token<'q>]) -> Vec<&'q str> {
    let start =
        tokens.iter().rposition(|token| token.kind.is(Cue::HowMany)).map_or(tokens.len(), |at| at + 1);
    let nouns = tokens[start..].iter().take(3).map_while(|token| token.kind.noun());
    let unit = (0..asking.len()).map(|index| Place::new(asking, index)).rfind(|word| {
        word.before(1).spells("in") && matches!(word.after(1), Kind::Comma | Kind::Close(_) | Kind::Newline)
    });
    nouns.chain(unit.and_then(|unit| unit.kind().noun())).collect()
}

/// Whether two words differ at most in their endings.
fn is_same_word(one: &str, other: &str) -> bool {
    let shared = one.chars().zip(other.chars()).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
    let longer = one.chars().count().max(other.chars().count());
    if one.starts_with(is_unspaced) {
        shared > 0
    } else {
        shared == longer || (shared >= 3 && shared + 2 >= longer)
    }
}

/// For an English word of comparison, whether it is one for the greater.
fn points_up(kind: &Kind<'_>) -> Option<bool> {
    let word = kind.word()?.split(' ').next()?;
    let is_in = |words: &str| words.split(' ').any(|listed| listed.eq_ignore_ascii_case(word));
    let is_up = is_in("larger largest greater greatest bigger biggest higher highest more most");
    (is_up || is_in("smaller smallest less lesser least lower lowest")).then_some(is_up)
}

/// The longest expression in `question`, as it is written.
pub(crate) fn expression_in(question: &str) -> Option<&str> {
    let tokens = tokens(question, Locale::of(None, question, ""));
    let sides = equations(&tokens).into_iter().flat_map(|equation| equation.sides);
    let longest = sides.filter(|side| side.number.is_none()).max_by_key(|side| side.tokens.len())?.tokens;
    Some(&question[tokens[longest.start].span.start..tokens[longest.end - 1].span.end])
}

/// The numbers of `question` that none of `used` stands for. Remarks such as "to 2 decimal places"
/// need no using, and nor does a "one".
pub(crate) fn unused_numbers(question: &str, used: &[Number]) -> Vec<Number> {
    let text = ascii_digits(question);
    let tokens = tokens(&text, Locale::of(None, &text, ""));
    let used: HashSet<_> = used.iter().map(Number::abs).collect();
    let mut unused = Vec::new();
    for (place, mention) in mentions(&tokens) {
        let Some(size) = mention.size() else { continue };
        // 15% may be used as 0.15, and 2 million as 2.
        let powers: &[i64] = if place.after(1).is(Cue::Percent) {
            &[0, -2]
        } else if text[mention.span.clone()].ends_with(char::is_alphabetic) {
            &[0, -3, -6, -9]
        } else {
            &[0]
        };
        let is_used = powers.iter().any(|power| used.contains(&(&size * &Number::power_of_ten(*power))))
            || mention.parts().iter().all(|part| used.contains(part));
        let is_needed = size != 1.into() && !place.unit().is(Cue::Remark);
        if is_needed && !is_used && !unused.contains(&size) {
            unused.push(size);
        }
    }
    unused
}
