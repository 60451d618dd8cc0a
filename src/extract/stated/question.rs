//! What `stated` learns from the question. A reply that is a bare number needs none of it.

use std::cell::OnceCell;
use std::collections::HashSet;

use crate::extract::mention::Mention;
use crate::extract::numbers;
use crate::extract::piece::Piece;
use crate::number::Number;

pub(super) struct Question<'q> {
    text: &'q str,
    numbers: OnceCell<HashSet<Number>>,
    words: OnceCell<Words>,
}

struct Words {
    all: HashSet<String>,
    /// The two after the last "how many".
    counted: Vec<String>,
}

impl<'q> Question<'q> {
    pub(super) fn new(text: &'q str) -> Self {
        Self { text, numbers: OnceCell::new(), words: OnceCell::new() }
    }

    fn numbers(&self) -> &HashSet<Number> {
        self.numbers.get_or_init(|| numbers(self.text).into_iter().collect())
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

    pub(super) fn has(&self, size: &Number) -> bool {
        self.numbers().contains(size)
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

    /// Whether `piece` names the thing to be counted, in the plural or the singular.
    pub(super) fn asks_for(&self, piece: &Piece<'_>) -> bool {
        let Piece::Word(word) = piece else { return false };
        let is_it = |noun: &String| noun.eq_ignore_ascii_case(word) || noun.strip_suffix('s') == Some(word);
        word.len() > 2 && self.words().counted.iter().any(is_it)
    }

    /// Whether `mention` only rewrites the question's division as a fraction, as `84/2` does. Its
    /// value is then right although the model computed nothing.
    pub(super) fn is_left_undone_by(&self, mention: &Mention<'_>) -> bool {
        mention.decimals().is_none()
            && matches!(&mention.parts()[..], [above, below] if self.has(above) && self.has(below))
            && self.numbers().len() <= 2
            && mention.size().is_some_and(|size| size.is_integer())
    }
}
