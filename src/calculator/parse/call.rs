//! Functions and their arguments.

use super::cursor::Parser;
use super::list::groups_thousands;
use super::{Operator, Step};
use crate::calculator::function::Function;
use crate::calculator::token::Token;
use crate::error::{Error, Result};
use crate::number::lexer::{DecimalMark, Grouping, Literal};
use crate::text::excerpt;

impl Parser<'_> {
    pub(super) fn call(&mut self, function: Function) -> Result<()> {
        let name = excerpt(self.written(), 20);
        let function = if name == "INT" && self.is_formula() { Function::Floor } else { function };
        self.advance();
        let has_base = function == Function::Log && self.base()?;
        let arity = if has_base { 1..=1 } else { function.arity() };
        let count = match self.token {
            Token::Open(closer @ (')' | ']' | '}')) => {
                if *arity.end() == usize::MAX
                    && let Some(list) = self.list_in_brackets(closer)?
                {
                    self.push_call(function, list);
                    return Ok(());
                }
                if function.takes_text() && self.rest.starts_with(['"', '\'']) {
                    self.quoted(closer)?;
                    1
                } else {
                    // The second argument of `log` or `round` does not run to three digits.
                    let has_thousands = *arity.end() == 1 || arity == (1..=2) || groups_thousands(self.rest);
                    let grouping = if has_thousands { Grouping::Commas } else { Grouping::Typeset };
                    let is_list = *arity.end() > 1;
                    let count = self.enclosed(Token::Close(closer), grouping, is_list)?.len();
                    if count == 1 && is_list && self.mark == DecimalMark::Comma {
                        return Err(Error::input(format!("the commas in {name} have two readings")));
                    }
                    count
                }
            }
            _ => {
                self.bare_argument()?;
                1
            }
        };
        if !arity.contains(&count) {
            let wanted = match arity.into_inner() {
                (2, 2) => "two arguments",
                (2, _) => "two or three arguments",
                _ => "one or two arguments",
            };
            return Err(Error::input(format!("{name} takes {wanted}, not {count}")));
        }
        if has_base {
            self.push(Step::Swap);
        }
        if function != Function::Identity && (function, count) != (Function::Fraction, 1) {
            self.push(Step::Call(function, count + usize::from(has_base)));
        }
        Ok(())
    }

    /// Without brackets, `sin 2π` takes the constant too.
    fn bare_argument(&mut self) -> Result<()> {
        self.signed()?;
        while let Token::Constant(_) = self.token {
            self.signed()?;
            self.push(Step::Operator(Operator::Multiply));
        }
        self.program.doubtful |=
            !matches!(self.token, Token::End | Token::Plus | Token::Minus | Token::Close(_));
        Ok(())
    }

    /// The `("0.1")` of `Decimal("0.1")`.
    fn quoted(&mut self, closer: char) -> Result<()> {
        let (quote, inside) = self.rest.split_at(1);
        self.resume(inside);
        self.sum()?;
        let Some(rest) = self.here.strip_prefix(quote) else {
            return Err(self.unexpected("a closing quote"));
        };
        self.resume(rest);
        self.close(closer)
    }

    pub(super) fn close(&mut self, closer: char) -> Result<()> {
        self.expect(Token::Close(closer), "a closing bracket")?;
        self.advance();
        Ok(())
    }

    /// The base in `log_2 8`, `log_{2}(8)`, `log₂8`, `log2(8)` and `log 2(8)`, if there is one.
    fn base(&mut self) -> Result<bool> {
        match self.token {
            Token::Subscript(base) => self.push(Step::Whole(base)),
            Token::Number(base) if matches!(self.peek().0, Token::Open(_)) => self.push(Step::Number(base)),
            Token::Underscore => {
                self.advance();
                let Some((base, rest)) = Literal::decimal(self.here, Grouping::Typeset) else {
                    return self.argument().map(|()| true);
                };
                self.push(Step::Number(base));
                self.rest = rest;
            }
            _ => return Ok(false),
        }
        self.advance();
        Ok(true)
    }
}
