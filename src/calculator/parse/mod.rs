//! From text to a flat list of steps, so that nothing later recurses over a long sum.
//!
//! ```text
//! text    = (name operator? "=" (sum | list) (";" | newline))* sum
//! sum     = product (("+" | "-") product)* (("\pmod" | "\choose") …)?
//! product = signed (("*" | "/" | "//" | "mod" | "%") signed | power)*
//! signed  = ("+" | "-")* power
//! power   = atom ("!" | "%" | "°" | "²" | unit | "choose" atom)* ("^" signed)?
//! atom    = number | name | "(" sum ")" | "|" sum "|" | "√" signed | function (arguments | list) | \frac
//! list    = name | "[" sum ("," sum)* "]" | "range" arguments | "[" sum "for" name "in" list "]"
//! ```

mod call;
mod cursor;
mod grammar;
mod list;
mod quantity;

use self::cursor::{Named, Parser};
use super::function::Function;
use super::source::{self, Statement};
use super::token::{Constant, Token};
use super::unit::{self, Measures};
use crate::error::{Error, Result};
use crate::number::lexer::{DecimalMark, Literal};

/// In bytes: room for two numbers of the largest size.
pub(crate) const MAX_LENGTH: usize = 250_000;

/// One instruction for a stack of values.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Step<'a> {
    Number(Literal<'a>),
    /// A number that the notation implies, such as the 2 of `√` or `²`.
    Whole(i64),
    Constant(Constant),
    Negate,
    Percent,
    Swap,
    Operator(Operator),
    /// With the number of arguments.
    Call(Function, usize),
    /// A function of a list with an item for each number of a range, whose start, stop and stride
    /// are on the stack. So many steps follow, and make an item.
    Over(Function, usize),
    /// The range's number, in those steps.
    Counter,
    /// The unit of the value on top. No finished program has this step.
    Unit(Measures),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Power,
}

#[derive(Default)]
pub(crate) struct Program<'a> {
    pub(super) steps: Vec<Step<'a>>,
    /// Whether careful readers would disagree about it, as they do about `6/2(1+2)`, or it is
    /// more than one bare expression.
    pub(super) doubtful: bool,
    /// Whether the text gives names to values. Their steps are copied to where they are used.
    pub(crate) assigns: bool,
}

impl Program<'_> {
    pub(crate) fn computes(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Operator(_) | Step::Call(..) | Step::Over(..)))
    }

    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.steps == other.steps
    }
}

pub(crate) fn parse(text: &str) -> Result<Program<'_>> {
    if text.len() > MAX_LENGTH {
        return Err(Error::input("the expression is too long: the limit is 250,000 bytes"));
    }
    if let Some(date) = source::date(text) {
        return Err(Error::input(format!(
            "{date} is a date, and the calculator does not compute with dates"
        )));
    }
    // A comma is a decimal mark only where it can be nothing else.
    parse_with(text, DecimalMark::Point).or_else(|error| {
        let program = text.contains(',').then(|| parse_with(text, DecimalMark::Comma).ok()).flatten();
        program.map(|program| Program { doubtful: true, ..program }).ok_or(error)
    })
}

fn parse_with(text: &str, mark: DecimalMark) -> Result<Program<'_>> {
    let mut parser = Parser::new(text, mark);
    let mut statements = source::statements(text).into_iter().peekable();
    while let Some(statement) = statements.next() {
        let is_last = statements.peek().is_none();
        parser.statement(&statement, is_last)?;
        if statement.name.is_none() && !is_last {
            return Err(Error::input(
                "there are several results; give one expression, after any assignments",
            ));
        }
    }
    let mut program = parser.program;
    if unit::are_mixed(&program.steps) {
        return Err(Error::input("the numbers have different units; convert them to one"));
    }
    program.steps.retain(|step| !matches!(step, Step::Unit(_)));
    Ok(program)
}

impl<'a> Parser<'a> {
    fn statement(&mut self, statement: &Statement<'a>, is_last: bool) -> Result<()> {
        self.program.steps.clear();
        self.program.doubtful |= statement.expression.trim() != self.text.trim();
        self.program.assigns |= statement.name.is_some();
        self.resume(statement.expression);
        if self.token == Token::End {
            return Err(Error::input("the expression is empty; write one such as 347 * 82"));
        }
        let named = match (statement.name, statement.operator) {
            (Some(name), Some(operator)) => {
                self.push_variable(name)?;
                self.sum()?;
                self.push(Step::Operator(operator));
                Named::Value(self.program.steps.clone())
            }
            (Some(_), None) if !is_last && self.is_at_named_list() => Named::List(self.list()?),
            _ => {
                self.sum()?;
                Named::Value(self.program.steps.clone())
            }
        };
        self.expect(Token::End, "an operator")?;
        if let Some(name) = statement.name {
            self.variables.insert(name, named);
        }
        if self.is_formula() && differs_in_spreadsheets(&self.program.steps) {
            return Err(Error::input(
                "spreadsheets group signs and powers in another way; leave out the \"=\"",
            ));
        }
        Ok(())
    }
}

/// Whether a spreadsheet may give another value: there, `-2^2` is 4 and `2^3^2` is 64.
fn differs_in_spreadsheets(steps: &[Step<'_>]) -> bool {
    const POWER: Step<'_> = Step::Operator(Operator::Power);
    steps.windows(2).any(|pair| matches!(pair, [POWER, POWER | Step::Negate]))
}
