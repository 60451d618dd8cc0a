//! Languages: their number words, their separators, and the words that point to an answer.
//! Each language is a file here, and an entry in [`LANGUAGES`].

mod chinese;
mod cue;
pub(crate) mod english;
mod french;
mod german;
mod japanese;
mod locale;
mod numerals;
mod russian;
mod scales;
mod spanish;

pub(crate) use self::cue::{Cue, Cues};
pub(crate) use self::locale::{Locale, Separators};
use super::Number;

/// English comes first, and so wins when a text could be in several.
static LANGUAGES: [&Language; 7] = [
    &english::ENGLISH,
    &spanish::SPANISH,
    &french::FRENCH,
    &german::GERMAN,
    &russian::RUSSIAN,
    &chinese::CHINESE,
    &japanese::JAPANESE,
];

/// One language. Its lists of words are separated by commas, and are in lower case.
struct Language {
    /// As in BCP 47.
    code: &'static str,
    words: &'static dyn NumberWords,
    /// The words that make the number after them negative.
    minus: &'static str,
    /// A number below a thousand in words.
    spell: fn(u16) -> String,
    /// A question, around the place of its `{}`.
    question: &'static str,
    /// The words for adding, subtracting and multiplying, with any spaces around them.
    operators: [&'static str; 3],
    cues: &'static [(Cue, &'static str)],
}

/// The codes of the languages, in their order.
pub(crate) fn codes() -> impl Iterator<Item = &'static str> {
    LANGUAGES.iter().map(|language| language.code)
}

/// "What is x op y?" in the language `code`, for operands below a thousand. `operator` counts from
/// adding, subtracting and multiplying.
pub(crate) fn question(code: &str, x: u16, operator: usize, y: u16) -> Option<String> {
    let language = LANGUAGES.iter().find(|language| language.code == code).filter(|_| x.max(y) < 1000)?;
    let sum = [&*(language.spell)(x), language.operators.get(operator)?, &(language.spell)(y)].concat();
    Some(language.question.replace("{}", &sum))
}

trait NumberWords: Sync {
    /// The longest number in words, in any letter case, at the very start of `text`.
    fn read(&self, text: &str) -> Option<Worded>;

    /// What the words at the start of `rest` make of a number in digits before them, as in `3万5000`.
    fn scale(&self, _digits: &Number, _rest: &str) -> Option<Worded> {
        None
    }
}

/// A number that was read from words.
#[derive(Debug, PartialEq)]
pub(crate) struct Worded {
    pub(crate) value: Number,
    /// How many decimals were spelled out; `None` for a fraction.
    pub(crate) decimals: Option<u32>,
    /// The bytes that it takes up.
    pub(crate) length: usize,
}

/// Whether `c` is of a script that puts no spaces between words: kana, or a Chinese character.
pub(crate) fn is_unspaced(c: char) -> bool {
    matches!(c, '〇' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

/// Whether `c` goes on with a word of a script that has spaces.
pub(crate) fn is_letter(c: char) -> bool {
    c.is_alphabetic() && !is_unspaced(c)
}

/// The length of the word that starts `text`. In a script without spaces, that is one character.
pub(crate) fn word_length(text: &str) -> usize {
    match text.chars().next() {
        Some(first) if is_unspaced(first) => first.len_utf8(),
        _ => {
            let end = text.find(|c| !is_letter(c) && !"'’".contains(c)).unwrap_or(text.len());
            text[..end].trim_end_matches(['\'', '’']).len()
        }
    }
}

/// `c` as the lists have it.
fn fold(c: char) -> char {
    match c {
        '’' => '\'',
        '-' | '‐' | '‑' | '\u{a0}' => ' ',
        'ё' | 'Ё' => 'е',
        _ if c.is_ascii() => c.to_ascii_lowercase(),
        _ => c.to_lowercase().next().unwrap_or(c),
    }
}

/// What follows `start` in `text`, whatever the letter case.
fn after<'t>(text: &'t str, start: &str) -> Option<&'t str> {
    let mut rest = text.chars();
    start.chars().all(|wanted| rest.next().map(fold) == Some(fold(wanted))).then_some(rest.as_str())
}

/// The same for whole words.
fn after_words<'t>(text: &'t str, words: &str) -> Option<&'t str> {
    after(text, words).filter(|rest| !(words.ends_with(is_letter) && rest.starts_with(is_letter)))
}

fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|entry| !entry.is_empty())
}
