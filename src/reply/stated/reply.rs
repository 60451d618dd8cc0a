//! A reply with its equations read, beside its question.

use std::ops::Range;

use crate::number::Number;
use crate::number::language::Locale;
use crate::reply::equation::{Equation, Role, equations};
use crate::reply::question::Question;
use crate::reply::token::{Place, Token};
use crate::reply::tokenize::tokens;

pub(super) struct Reply<'a, 'q> {
    pub(super) text: &'a str,
    pub(super) tokens: Vec<Token<'a>>,
    pub(super) question: Question<'q>,
    equations: Vec<Equation>,
    first_equation_end: usize,
}

impl<'a, 'q> Reply<'a, 'q> {
    pub(super) fn new(text: &'a str, question: &'q str, locale: Locale) -> Self {
        let tokens = tokens(text, locale);
        let equations = equations(&tokens);
        let first = equations.iter().find(|equation| equation.sides.len() > 1);
        let first_equation_end = first.map_or(tokens.len(), |equation| equation.tokens().end);
        Self { text, tokens, question: Question::new(question, locale), equations, first_equation_end }
    }

    pub(super) fn place(&self, index: usize) -> Place<'_, 'a> {
        Place::new(&self.tokens, index)
    }

    pub(super) fn places(
        &self,
        range: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = Place<'_, 'a>> + Clone {
        range.map(|index| self.place(index))
    }

    /// The equation that token `index` is part of.
    pub(super) fn equation(&self, index: usize) -> Option<&Equation> {
        let first = self.equations.partition_point(|equation| equation.tokens().end <= index);
        self.equations.get(first).filter(|equation| equation.tokens().contains(&index))
    }

    /// Whether no equation of several sides ends before token `index`.
    pub(super) fn is_in_first_equation(&self, index: usize) -> bool {
        self.first_equation_end > index
    }

    pub(super) fn role(&self, index: usize) -> Role {
        self.equation(index).map_or(Role::Free, |equation| equation.role(index))
    }

    /// The sizes of the numbers in `range` that have this role.
    pub(super) fn sizes(&self, range: Range<usize>, role: Role) -> Vec<Number> {
        let numbers = range.filter_map(|index| Some((index, self.tokens[index].kind.number()?)));
        numbers
            .filter(|(index, _)| self.role(*index) == role)
            .filter_map(|(_, mention)| mention.size())
            .collect()
    }
}
