//! The parser's place in the text, and the names that it has met.

use std::collections::{HashMap, HashSet};

use super::list::List;
use super::{MAX_LENGTH, Program, Step};
use crate::calculator::source::{identifier, is_comment};
use crate::calculator::token::{Token, skip_space, token};
use crate::error::{Error, Result};
use crate::number::lexer::{DecimalMark, Grouping};
use crate::text::excerpt;

/// How deep brackets, functions and powers may nest.
const MAX_DEPTH: usize = 100;

pub(super) const LIST_IS_NO_VALUE: &str = "a list has no value of its own; put it in a function such as sum";

/// What a name stands for.
#[derive(Clone)]
pub(super) enum Named<'a> {
    Value(Vec<Step<'a>>),
    List(List<'a>),
}

pub(super) struct Parser<'a> {
    pub(super) text: &'a str,
    /// The text from the current token on, and the text after it.
    pub(super) here: &'a str,
    pub(super) rest: &'a str,
    pub(super) token: Token<'a>,
    /// The space and the comments before the current token.
    pub(super) space: &'a str,
    pub(super) grouping: Grouping,
    pub(super) mark: DecimalMark,
    pub(super) in_bars: bool,
    pub(super) in_loop: bool,
    pub(super) program: Program<'a>,
    pub(super) variables: HashMap<&'a str, Named<'a>>,
    /// The text's words, once a unit has needed them.
    pub(super) words: HashSet<&'a str>,
    depth: usize,
    /// How many steps have been copied from variables.
    copied: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a str, mark: DecimalMark) -> Self {
        Self {
            text,
            here: text,
            rest: text,
            token: Token::End,
            space: "",
            grouping: Grouping::Spaces,
            mark,
            in_bars: false,
            in_loop: false,
            program: Program::default(),
            variables: HashMap::new(),
            words: HashSet::new(),
            depth: 0,
            copied: 0,
        }
    }

    pub(super) fn advance(&mut self) {
        self.resume(self.rest);
    }

    pub(super) fn resume(&mut self, text: &'a str) {
        self.here = skip_space(text);
        while is_comment(self.here, |name| self.variables.contains_key(name)) {
            self.program.doubtful = true;
            self.here = skip_space(&self.here[self.here.find('\n').unwrap_or(self.here.len())..]);
        }
        self.space = &text[..text.len() - self.here.len()];
        (self.token, self.rest) = self.first_token(self.here);
    }

    /// A variable hides whatever else has its name, but for a function that is called.
    pub(super) fn first_token(&self, text: &'a str) -> (Token<'a>, &'a str) {
        let name = if self.variables.is_empty() { "" } else { identifier(text) };
        match token(text, self.grouping, self.mark) {
            (called @ (Token::Function(_) | Token::Range | Token::List), rest) if rest.starts_with('(') => {
                (called, rest)
            }
            _ if self.variables.contains_key(name) => (Token::Variable(name), &text[name.len()..]),
            found => found,
        }
    }

    pub(super) fn peek(&self) -> (Token<'a>, &'a str) {
        self.first_token(skip_space(self.rest))
    }

    /// The whole text up to the current token.
    pub(super) fn before(&self) -> &'a str {
        &self.text[..self.here.as_ptr().addr() - self.text.as_ptr().addr()]
    }

    pub(super) fn push(&mut self, step: Step<'a>) {
        self.program.steps.push(step);
    }

    pub(super) fn expect(&self, expected: Token<'_>, name: &str) -> Result<()> {
        if self.token == expected { Ok(()) } else { Err(self.unexpected(name)) }
    }

    pub(super) fn unexpected(&self, expected: &str) -> Error {
        let found = excerpt(self.written(), 20);
        let place = self.before().chars().count() + 1;
        Error::input(match self.token {
            Token::End => format!("expected {expected} at the end"),
            Token::Unknown if found == "=" => {
                format!("unexpected \"=\" at character {place}; give one side only")
            }
            Token::Unknown => format!("unknown name or symbol \"{found}\" at character {place}"),
            _ => format!("expected {expected} at character {place}, but found \"{found}\""),
        })
    }

    /// Every cycle of the grammar passes through here.
    pub(super) fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth > MAX_DEPTH {
            return Err(Error::input(format!(
                "the expression is nested too deeply: the limit is {MAX_DEPTH} levels"
            )));
        }
        self.depth += 1;
        let read = inner(self)?;
        self.depth -= 1;
        Ok(read)
    }

    /// The current token as it is written.
    pub(super) fn written(&self) -> &'a str {
        &self.here[..self.here.len() - self.rest.len()]
    }

    /// Whether the text is a spreadsheet's formula.
    pub(super) fn is_formula(&self) -> bool {
        self.text.trim_start().starts_with('=')
    }

    /// Counts steps that are about to be written out again.
    pub(super) fn count_copies(&mut self, steps: usize) -> Result<()> {
        self.copied = self.copied.saturating_add(steps);
        if self.copied > MAX_LENGTH {
            return Err(Error::input("the expression is too long once its names are written out"));
        }
        Ok(())
    }

    pub(super) fn push_variable(&mut self, name: &str) -> Result<()> {
        match self.variables.get(name) {
            Some(Named::Value(steps)) => {
                self.program.steps.extend(steps);
                self.count_copies(steps.len())
            }
            Some(Named::List(_)) => Err(Error::input(LIST_IS_NO_VALUE)),
            None => Err(Error::input(format!("\"{}\" has no value yet", excerpt(name, 20)))),
        }
    }
}
