//! The tokens of the texts between a prompt's control tokens. Most of a prompt is the same as in the last.

use std::cell::RefCell;
use std::collections::HashMap;

use llama_cpp_sys_2::LLAMA_TOKEN_ATTR_USER_DEFINED as USER_DEFINED;

use super::native::{Token, Weights};

/// How many bytes of text are remembered.
const KNOWN_BYTES: usize = 1 << 20;

pub(super) struct Tokenizer<'a> {
    model: &'a Weights,
    /// Whether a text's tokens are those of its `words`. For SmolLM's vocabulary that saves most of a
    /// prompt's cost, since llama.cpp compiles a regular expression for each text.
    is_by_word: bool,
    /// Recent texts with their tokens, and the sum of their lengths.
    known: RefCell<(HashMap<String, Vec<Token>>, usize)>,
}

impl<'a> Tokenizer<'a> {
    pub(super) fn new(model: &'a Weights) -> Self {
        // A token that was added to the vocabulary may span several words.
        let is_by_word = model.setting("tokenizer.ggml.pre").is_some_and(|family| family == "smollm")
            && !(0..model.token_count() as i32).any(|id| model.has(Token(id), USER_DEFINED));
        Self { model, is_by_word, known: RefCell::default() }
    }

    pub(super) fn append(&self, text: &str, tokens: &mut Vec<Token>) {
        if let Some(known) = self.known.borrow().0.get(text) {
            return tokens.extend(known);
        }
        let start = tokens.len();
        if self.is_by_word && words(text).nth(1).is_some() {
            words(text).for_each(|word| self.append(word, tokens));
        } else {
            tokens.extend(self.model.tokenize(text, false, false));
        }
        let (known, bytes) = &mut *self.known.borrow_mut();
        if *bytes > KNOWN_BYTES {
            (*known, *bytes) = Default::default();
        }
        *bytes += text.len();
        known.insert(text.into(), tokens[start..].into());
    }
}

/// `text`, cut around each digit and before the space after a word. SmolLM's own splitter cuts there too.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_cut =
        |a: &u8, b: &u8| a.is_ascii_digit() || b.is_ascii_digit() || a.is_ascii_graphic() && *b == b' ';
    let mut end = 0;
    text.as_bytes().chunk_by(move |a, b| !is_cut(a, b)).map(move |word| {
        end += word.len();
        &text[end - word.len()..end]
    })
}
