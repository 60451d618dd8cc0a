//! Numbers in words. Each language is a file here, and an entry in [`LANGUAGES`].

mod english;

pub(crate) use self::english::ENGLISH;
use super::Number;

/// Text is tried in each of these, and the longest reading wins.
static LANGUAGES: [&Language; 1] = [&ENGLISH];

/// How one language writes numbers.
pub(crate) struct Language {
    /// `None` for a number that it has no words for.
    pub(crate) spell: fn(&Number) -> Option<String>,
    /// The longest number in words, in any letter case, at the very start of a text.
    read: fn(&str) -> Option<Worded>,
    /// The power of ten that a word such as "million" stands for.
    scale: fn(&str) -> Option<u32>,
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

/// The number in words at the very start of `text`.
pub(crate) fn read(text: &str) -> Option<Worded> {
    LANGUAGES.iter().filter_map(|language| (language.read)(text)).max_by_key(|worded| worded.length)
}

/// The power of ten that `word` stands for.
pub(crate) fn scale(word: &str) -> Option<u32> {
    LANGUAGES.iter().find_map(|language| (language.scale)(word))
}
