//! Lists, which are no values: a function takes one whole, or an index takes one item.

use super::Step;
use super::cursor::{Named, Parser};
use crate::calculator::function::Function;
use crate::calculator::source::{identifier, is_comment};
use crate::calculator::token::{Token, skip_space};
use crate::error::{Error, Result};
use crate::number::lexer::{DecimalMark, Grouping};

const NESTED: &str = "a loop cannot have another loop or a range in it";

#[derive(Clone)]
pub(super) enum List<'a> {
    /// The steps of each item.
    Items(Vec<Vec<Step<'a>>>),
    /// It may be far too long to write out, so its items are made within the budget of work.
    Range { bounds: Vec<Step<'a>>, item: Vec<Step<'a>> },
}

impl<'a> List<'a> {
    fn steps(&self) -> usize {
        match self {
            Self::Items(items) => items.iter().map(Vec::len).sum(),
            Self::Range { bounds, item } => bounds.len() + item.len(),
        }
    }
}

impl<'a> Parser<'a> {
    /// Whether the rest of a statement is a list. Brackets may also only group, as in `x = (1,200)`.
    pub(super) fn is_at_named_list(&self) -> bool {
        let is_listed = match self.token {
            Token::Open(']') => self.rest.contains(',') || loop_clause(self.rest).is_some(),
            Token::Open(')') => outermost(self.rest).any(|(at, _)| self.rest[at..].starts_with(", ")),
            Token::Open(_) => false,
            _ => true,
        };
        is_listed && self.is_whole_list(self.here)
    }

    /// Whether `text` has a list and no more, up to its end or a closing bracket.
    fn is_whole_list(&self, text: &'a str) -> bool {
        let after = match self.first_token(text) {
            (Token::Variable(name), rest) if matches!(self.variables.get(name), Some(Named::List(_))) => {
                Some(rest)
            }
            (Token::Open(')' | ']' | '}'), inside) => after_brackets(inside),
            (Token::Range | Token::List, rest) => after_brackets(&rest[1..]),
            _ => None,
        };
        after.map(skip_space).is_some_and(|after| {
            matches!(self.first_token(after).0, Token::Close(_) | Token::End) || is_comment(after, |_| false)
        })
    }

    /// Reads the brackets that open here, if a list is all that they hold: `([1, 2])`, `(x for x in a)`.
    pub(super) fn list_in_brackets(&mut self, closer: char) -> Result<Option<List<'a>>> {
        if loop_clause(self.rest).is_some() {
            return self.list().map(Some);
        }
        if !self.is_whole_list(skip_space(self.rest)) {
            return Ok(None);
        }
        self.advance();
        let list = self.list()?;
        self.close(closer)?;
        Ok(Some(list))
    }

    pub(super) fn list(&mut self) -> Result<List<'a>> {
        self.nested(|parser| match parser.token {
            Token::Variable(name) if let Some(Named::List(list)) = parser.variables.get(name) => {
                let list = list.clone();
                parser.count_copies(list.steps())?;
                parser.advance();
                Ok(list)
            }
            Token::List => {
                parser.advance();
                parser.list_in_brackets(')')?.ok_or_else(|| parser.unexpected("a list"))
            }
            Token::Range => {
                parser.advance();
                parser.range()
            }
            Token::Open(closer) => match loop_clause(parser.rest) {
                Some((name, source)) => parser.comprehension(name, source, closer),
                None => parser.items(closer).map(List::Items),
            },
            _ => Err(parser.unexpected("a list")),
        })
    }

    fn items(&mut self, closer: char) -> Result<Vec<Vec<Step<'a>>>> {
        let grouping = if groups_thousands(self.rest) { Grouping::Commas } else { Grouping::Typeset };
        let starts = self.enclosed(Token::Close(closer), grouping, true)?;
        if starts.len() == 1 && self.mark == DecimalMark::Comma {
            return Err(Error::input("the commas in a list have two readings"));
        }
        let mut items: Vec<_> =
            starts.iter().rev().map(|&start| self.program.steps.split_off(start)).collect();
        items.reverse();
        Ok(items)
    }

    fn range(&mut self) -> Result<List<'a>> {
        let bounds = match &self.items(')')?[..] {
            [stop] => [&[Step::Whole(0)], &stop[..], &[Step::Whole(1)]].concat(),
            [start, stop] => [start, stop, &[Step::Whole(1)][..]].concat(),
            all @ [_, _, _] => all.concat(),
            _ => return Err(Error::input("range takes one, two or three arguments")),
        };
        Ok(List::Range { bounds, item: vec![Step::Counter] })
    }

    /// `[x * x for x in a]`, where `source` is the text from `a` on.
    fn comprehension(&mut self, name: &'a str, source: &'a str, closer: char) -> Result<List<'a>> {
        if self.in_loop {
            return Err(Error::input(NESTED));
        }
        let formula = self.rest;
        self.resume(source);
        let list = self.list()?;
        self.expect(Token::Close(closer), "a closing bracket")?;
        let after = self.rest;
        let formula = self.loop_formula(name, formula)?;
        self.resume(after);

        let uses = formula.iter().filter(|step| **step == Step::Counter).count();
        let mut applied = |item: Vec<Step<'a>>| -> Result<Vec<Step<'a>>> {
            self.count_copies(formula.len().saturating_add(uses.saturating_mul(item.len())))?;
            let parts: Vec<_> = formula.split(|step| *step == Step::Counter).collect();
            Ok(parts.join(&item[..]))
        };
        Ok(match list {
            List::Items(items) => List::Items(items.into_iter().map(applied).collect::<Result<_>>()?),
            List::Range { bounds, item } => List::Range { bounds, item: applied(item)? },
        })
    }

    /// The steps of the `x * x` that `text` starts with, in which `name` is the counter.
    fn loop_formula(&mut self, name: &'a str, text: &'a str) -> Result<Vec<Step<'a>>> {
        let hidden = self.variables.insert(name, Named::Value(vec![Step::Counter]));
        let start = self.program.steps.len();
        self.in_loop = true;
        self.resume(text);
        self.sum()?;
        self.in_loop = false;
        if identifier(self.here) != "for" {
            return Err(self.unexpected("an operator"));
        }
        match hidden {
            Some(hidden) => self.variables.insert(name, hidden),
            None => self.variables.remove(name),
        };
        let steps = self.program.steps.split_off(start);
        if steps.iter().any(|step| matches!(step, Step::Over(..))) {
            return Err(Error::input(NESTED));
        }
        Ok(steps)
    }

    /// `marks[0]`, or `marks[-1]` for the last.
    pub(super) fn indexed(&mut self) -> Result<()> {
        let wrong = || Error::input("an index must be a whole number within a list that is written out");
        let List::Items(mut items) = self.list()? else { return Err(wrong()) };
        let (index, rest) = self.rest.split_once(']').ok_or_else(wrong)?;
        let index: isize = index.trim().parse().map_err(|_| wrong())?;
        let first = if index < 0 { items.len() } else { 0 };
        let at = first.checked_add_signed(index).filter(|at| *at < items.len()).ok_or_else(wrong)?;
        self.program.steps.append(&mut items[at]);
        self.resume(rest);
        Ok(())
    }

    pub(super) fn push_call(&mut self, function: Function, list: List<'a>) {
        match list {
            List::Items(items) => {
                self.program.steps.extend(items.concat());
                self.push(Step::Call(function, items.len()));
            }
            List::Range { bounds, item } => {
                self.program.steps.extend(bounds);
                self.push(Step::Over(function, item.len()));
                self.program.steps.extend(item);
            }
        }
    }
}

/// The name after `for` and the text after `in`, if the brackets that `inside` is in have such a clause.
fn loop_clause(inside: &str) -> Option<(&str, &str)> {
    let (at, _) = outermost(inside)
        .take_while(|(_, byte)| *byte == b' ')
        .find(|(at, _)| inside[*at..].starts_with(" for "))?;
    let clause = &inside[at + " for ".len()..];
    let name = identifier(clause);
    let source = clause[name.len()..].strip_prefix(" in ")?;
    (!name.is_empty()).then_some((name, source))
}

/// What follows the brackets that `inside` is in.
fn after_brackets(inside: &str) -> Option<&str> {
    outermost(inside).find(|(_, byte)| is_closing(*byte)).map(|(at, _)| &inside[at + 1..])
}

/// Whether the arguments that `text` starts with show that some commas are inside numbers: others
/// have a space after them, as in `max(1,200, 950)`, or one has `0` after it, as in `max(1,000,5)`.
pub(super) fn groups_thousands(text: &str) -> bool {
    let mut marks = outermost(text).take_while(|(_, byte)| !is_closing(*byte));
    marks.any(|(at, _)| matches!(text.as_bytes()[at..], [b',', b' ', ..] | [b',', b'0', b'0'..=b'9', ..]))
}

fn is_closing(byte: u8) -> bool {
    matches!(byte, b')' | b']' | b'}')
}

/// The spaces, commas and closing brackets of `text` that are outside all its own brackets.
fn outermost(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut depth = 0;
    text.bytes().enumerate().filter(move |(_, byte)| {
        match (byte, depth) {
            (b' ' | b',' | b')' | b']' | b'}', 0) => return true,
            (b'(' | b'[' | b'{', _) => depth += 1,
            (b')' | b']' | b'}', _) => depth -= 1,
            _ => {}
        }
        false
    })
}
