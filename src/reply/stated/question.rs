//! What `stated` learns from the question. A reply that is a bare number needs none of it.

use std::cell::OnceCell;
use std::collections::HashSet;

use crate::calculator::from_question;
use crate::number::Number;
use crate::reply::mention::{self, Mention, Spellings};
use crate::reply::token::Token;

pub(super) struct Question<'q> {
    text: &'q str,
    numbers: OnceCell<HashSet<Number>>,
    has_negative: OnceCell<bool>,
    is_plain: OnceCell<bool>,
    words: OnceCell<Words>,
}

struct Words {
    all: HashSet<String>,
    /// The two after the last "how many".
    counted: Vec<String>,
}

impl<'q> Question<'q> {
    pub(super) fn new(text: &'q str) -> Self {
        Self {
            text,
            numbers: OnceCell::new(),
            has_negative: OnceCell::new(),
            is_plain: OnceCell::new(),
            words: OnceCell::new(),
        }
    }

    fn numbers(&self) -> &HashSet<Number> {
        self.numbers.get_or_init(|| mention::numbers(self.text).into_iter().collect())
    }

    fn words(&self) -> &Words {
        self.words.get_or_init(|| {
            let words: Vec<_> = self
                .text
                .split(|c: char| !c.is_alphabetic())
                .filter(|word| !word.is_empty())
                .map(str::to_lowercase)
                .collect();
            let many = words.iter().rposition(|word| word == "many");
            let counted = many.map_or(Vec::new(), |at| words[at + 1..].iter().take(2).cloned().collect());
            Words { all: words.into_iter().collect(), counted }
        })
    }

    /// Whether `mention`, whose size is given, may only be repeating the question.
    pub(super) fn has(&self, mention: &Mention<'_>, size: &Number) -> bool {
        let has_negative = || {
            *self
                .has_negative
                .get_or_init(|| mention::all(self.text, Spellings::Full).any(|given| given.negative))
        };
        self.numbers().contains(size) && (!mention.negative || has_negative())
    }

    /// Whether it takes several steps, any of which may happen to give one of its own numbers.
    pub(super) fn has_steps(&self) -> bool {
        self.numbers().len() > 2 || !self.words().counted.is_empty()
    }

    /// Whether repeating it with a result leaves nothing more to do.
    pub(super) fn is_plain_arithmetic(&self) -> bool {
        *self.is_plain.get_or_init(|| from_question(self.text).is_some())
    }

    /// Whether so many of its numbers may be all of them.
    pub(super) fn is_covered_by(&self, repeated: usize) -> bool {
        repeated > 0 && repeated >= self.numbers().len()
    }

    pub(super) fn has_word(&self, word: &str) -> bool {
        self.words().all.contains(&word.to_lowercase())
    }

    pub(super) fn wants_remainder(&self) -> bool {
        ["remainder", "mod", "modulo", "left"].iter().any(|word| self.words().all.contains(*word))
    }

    /// Whether `token` names the thing to be counted, in the plural or the singular.
    pub(super) fn asks_for(&self, token: &Token<'_>) -> bool {
        let Token::Word(word) = token else { return false };
        let is_it = |noun: &String| noun.eq_ignore_ascii_case(word) || noun.strip_suffix('s') == Some(word);
        word.len() > 2 && self.words().counted.iter().any(is_it)
    }

    /// Whether `mention` only rewrites the question's division as a fraction, as `84/2` does. Its
    /// value is then right although the model computed nothing.
    pub(super) fn is_left_undone_by(&self, mention: &Mention<'_>) -> bool {
        mention.decimals().is_none()
            && matches!(&mention.parts()[..], [above, below] if self.numbers().contains(above) && self.numbers().contains(below))
            && self.numbers().len() <= 2
            && mention.size().is_some_and(|size| size.is_integer())
    }
}
