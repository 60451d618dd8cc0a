//! The numbers, words and signs that a text is read as.

use std::ops::Range;

use super::markup::Style;
use super::mention::Mention;
use crate::number::language::{Cue, Cues};

#[derive(Debug, Clone)]
pub(super) struct Token<'a> {
    pub(super) kind: Kind<'a>,
    /// Its bytes in the text.
    pub(super) span: Range<usize>,
    pub(super) style: Style,
}

#[derive(Debug, Clone)]
pub(super) enum Kind<'a> {
    Number(Mention<'a>),
    /// A word, or a phrase that its language lists.
    Word(&'a str, Cues),
    /// A value that is no plain number: `π`, or the letter of `5x` and `7i`.
    Symbol,
    /// `+`, `-`, `×`, `÷`, `^` or `%`, however it was written. A slash stays `/`, since units have it too.
    Operator(char),
    /// It applies to what follows: `√`, `\frac`, `\sin`, `±`.
    Prefix,
    /// It applies to the number before it: `²`, `!`.
    Postfix,
    /// `<`, `≥`, `≠` and the like.
    Comparison,
    /// The `th` of `4th`.
    Ordinal,
    Equals,
    /// `(`, `[`, or the `{` of a fraction, a root or a power.
    Open(char),
    Close(char),
    /// The start of `\boxed{}`, of `<answer>`, or of the line after `####`.
    Box,
    /// What starts an item of a list: a dash, an asterisk or a number.
    Bullet,
    /// `✓`
    Tick,
    Colon,
    Comma,
    Stop,
    QuestionMark,
    Newline,
    /// A special token that ends the model's turn, or starts another.
    EndOfTurn,
}

impl<'a> Kind<'a> {
    pub(super) fn cues(&self) -> Cues {
        if let Self::Word(_, cues) = self { *cues } else { Cues::default() }
    }

    pub(super) fn is(&self, cue: Cue) -> bool {
        self.cues().has(cue)
    }

    pub(super) fn is_any(&self, cues: &[Cue]) -> bool {
        cues.iter().any(|cue| self.is(*cue))
    }

    pub(super) fn number(&self) -> Option<&Mention<'a>> {
        if let Self::Number(mention) = self { Some(mention) } else { None }
    }

    pub(super) fn word(&self) -> Option<&'a str> {
        if let Self::Word(word, _) = self { Some(word) } else { None }
    }

    /// Its word, if that can say what a number counts.
    pub(super) fn noun(&self) -> Option<&'a str> {
        let Self::Word(word, cues) = self else { return None };
        (cues.is_empty() || self.is_any(&[Cue::Remark, Cue::Label, Cue::Year])).then_some(word)
    }

    /// Its word, if that is such a noun, or a name or a verb.
    pub(super) fn word_of_substance(&self) -> Option<&'a str> {
        self.noun().filter(|word| word.len() > 2 || (word.len() == 2 && word.starts_with(char::is_uppercase)))
    }

    pub(super) fn is_number(&self) -> bool {
        matches!(self, Self::Number(_))
    }

    pub(super) fn is_word(&self) -> bool {
        matches!(self, Self::Word(..))
    }

    pub(super) fn ends_sentence(&self) -> bool {
        matches!(self, Self::Stop | Self::QuestionMark | Self::Newline | Self::EndOfTurn)
    }

    /// Whether it is this very word, in any letter case.
    pub(super) fn spells(&self, wanted: &str) -> bool {
        matches!(self, Self::Word(word, _) if word.eq_ignore_ascii_case(wanted))
    }
}

/// A token among its neighbours. The ends of the text look like line breaks.
#[derive(Clone, Copy)]
pub(super) struct Place<'t, 'a> {
    pub(super) tokens: &'t [Token<'a>],
    pub(super) index: usize,
}

impl<'t, 'a> Place<'t, 'a> {
    pub(super) fn new(tokens: &'t [Token<'a>], index: usize) -> Self {
        Self { tokens, index }
    }

    pub(super) fn kind(self) -> &'t Kind<'a> {
        self.after(0)
    }

    pub(super) fn after(self, steps: usize) -> &'t Kind<'a> {
        self.tokens.get(self.index + steps).map_or(&Kind::Newline, |token| &token.kind)
    }

    pub(super) fn before(self, steps: usize) -> &'t Kind<'a> {
        self.index.checked_sub(steps).map_or(&Kind::Newline, |index| Self { index, ..self }.kind())
    }

    pub(super) fn style(self) -> Style {
        self.tokens.get(self.index).map_or(Style::Plain, |token| token.style)
    }

    /// The token that says what a number counts: "places" in "4 places" and in "4th place".
    pub(super) fn unit(self) -> &'t Kind<'a> {
        self.after(if matches!(self.after(1), Kind::Ordinal) { 2 } else { 1 })
    }

    /// Whether no space parts it from the token before.
    pub(super) fn is_joined(self) -> bool {
        let pair = self.index.checked_sub(1).and_then(|first| self.tokens.get(first..=self.index));
        pair.is_some_and(|pair| pair[0].span.end == pair[1].span.start)
    }
}
