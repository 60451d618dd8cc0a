//! The tokens of the texts between a prompt's control tokens. Most of a prompt is the same as in the last.

use std::cell::RefCell;
use std::collections::HashMap;

use super::native::{Token, Weights};

/// How many bytes of text are remembered.
const KNOWN_BYTES: usize = 1 << 20;

pub(super) struct Tokenizer<'a> {
    model: &'a Weights,
    known: RefCell<Known>,
}

/// Recent texts with their tokens.
#[derive(Default)]
struct Known {
    tokens: HashMap<String, Vec<Token>>,
    /// The sum of the texts' lengths.
    bytes: usize,
}

impl<'a> Tokenizer<'a> {
    pub(super) fn new(model: &'a Weights) -> Self {
        Self { model, known: RefCell::default() }
    }

    pub(super) fn append(&self, text: &str, tokens: &mut Vec<Token>) {
        let mut known = self.known.borrow_mut();
        if let Some(found) = known.tokens.get(text) {
            return tokens.extend(found);
        }
        if known.bytes > KNOWN_BYTES {
            *known = Known::default();
        }
        let found = self.model.tokenize(text, false, false);
        tokens.extend(&found);
        known.bytes += text.len();
        known.tokens.insert(text.into(), found);
    }
}
