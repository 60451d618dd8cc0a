//! The grammar. It gives a flat list of steps, so that nothing later recurses over a long sum.
//!
//! ```text
//! sum     = product (("+" | "-") product)*
//! product = signed (("*" | "/" | "//" | "mod" | "%") signed | power)*
//! signed  = ("+" | "-")* power
//! power   = atom ("!" | "%" | "°" | "²")* ("^" signed)?
//! atom    = number | constant | "(" sum ")" | "|" sum "|" | "√" signed | function arguments | \frac
//! ```

use super::function::Function;
use super::token::{Constant, Token, skip_space, token};
use crate::error::{Error, Result};
use crate::number::lexer::{Grouping, Literal, digit_run};
use crate::text::excerpt;

/// In bytes: room for two numbers of the largest size.
pub(crate) const MAX_LENGTH: usize = 250_000;

/// How deep brackets, functions and powers may nest.
const MAX_DEPTH: usize = 100;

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
    /// Whether careful readers would disagree about it, as they do about `6/2(1+2)`.
    pub(super) doubtful: bool,
}

impl Program<'_> {
    pub(crate) fn computes(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Operator(_) | Step::Call(..)))
    }
}

pub(crate) fn parse(text: &str) -> Result<Program<'_>> {
    if text.len() > MAX_LENGTH {
        return Err(Error::input("the expression is too long: the limit is 250,000 bytes"));
    }
    let mut parser = Parser {
        text,
        here: text,
        rest: text,
        token: Token::End,
        spaced: false,
        grouping: Grouping::Spaces,
        in_bars: false,
        depth: 0,
        program: Program::default(),
    };
    parser.advance();
    if parser.token == Token::End {
        return Err(Error::input("the expression is empty; write one such as 347 * 82"));
    }
    parser.sum()?;
    parser.expect(Token::End, "an operator")?;
    Ok(parser.program)
}

struct Parser<'a> {
    text: &'a str,
    /// The text from the current token on, and the text after it.
    here: &'a str,
    rest: &'a str,
    token: Token<'a>,
    /// Whether space comes before the current token.
    spaced: bool,
    grouping: Grouping,
    in_bars: bool,
    depth: usize,
    program: Program<'a>,
}

impl<'a> Parser<'a> {
    fn advance(&mut self) {
        self.resume(self.rest);
    }

    fn resume(&mut self, text: &'a str) {
        self.here = skip_space(text);
        self.spaced = self.here.len() < text.len();
        (self.token, self.rest) = token(self.here, self.grouping);
    }

    fn peek(&self) -> (Token<'a>, &'a str) {
        token(skip_space(self.rest), self.grouping)
    }

    fn push(&mut self, step: Step<'a>) {
        self.program.steps.push(step);
    }

    fn expect(&self, expected: Token<'_>, name: &str) -> Result<()> {
        if self.token == expected { Ok(()) } else { Err(self.unexpected(name)) }
    }

    fn unexpected(&self, expected: &str) -> Error {
        let found = excerpt(&self.here[..self.here.len() - self.rest.len()], 20);
        let place = self.text[..self.text.len() - self.here.len()].chars().count() + 1;
        Error::input(match self.token {
            Token::End => format!("expected {expected} at the end"),
            Token::Unknown if found == "=" => {
                format!("unexpected \"=\" at character {place}; give one side only")
            }
            Token::Unknown => format!("unknown name or symbol \"{found}\" at character {place}"),
            _ => format!("expected {expected} at character {place}, but found \"{found}\""),
        })
    }

    fn sum(&mut self) -> Result<()> {
        self.product()?;
        while let Token::Plus | Token::Minus = self.token {
            let operator = if self.token == Token::Plus { Operator::Add } else { Operator::Subtract };
            self.advance();
            self.product()?;
            // `2 + 7 mod 3` may be meant as a congruence, and `200 + 15%` as a mark-up.
            let last = self.program.steps.last();
            self.program.doubtful |= matches!(last, Some(Step::Operator(Operator::Modulo) | Step::Percent));
            self.push(Step::Operator(operator));
        }
        Ok(())
    }

    fn product(&mut self) -> Result<()> {
        self.signed()?;
        let mut divided = false;
        loop {
            let written = self.token;
            let operator = match written {
                Token::Times => Operator::Multiply,
                Token::Slash | Token::Divide => Operator::Divide,
                Token::FloorDivide => Operator::FloorDivide,
                Token::Mod | Token::PercentSign => Operator::Modulo,
                _ if self.starts_factor(written) => {
                    self.program.doubtful |= divided;
                    self.signed()?;
                    self.push(Step::Operator(Operator::Multiply));
                    continue;
                }
                _ => return Ok(()),
            };
            self.program.doubtful |= divided && written == Token::Slash;
            self.advance();
            self.signed()?;
            // In `1/2 ÷ 1/4`, the divisor is a fraction.
            if written == Token::Divide && self.token == Token::Slash && !self.spaced {
                self.advance();
                self.signed()?;
                self.push(Step::Operator(Operator::Divide));
            }
            self.push(Step::Operator(operator));
            divided = operator != Operator::Multiply;
        }
    }

    /// Whether `token` multiplies what comes before it, as in `2π` and `3(4 + 5)`.
    fn starts_factor(&self, token: Token<'_>) -> bool {
        use Token::{Binom, Constant, Frac, Function, Open, Radical};
        matches!(token, Constant(_) | Function(_) | Radical(_) | Frac | Binom | Open(_))
            || (token == Token::Bar && !self.in_bars)
    }

    /// Every cycle of the grammar passes through here or through [`Self::argument`].
    fn nested(&mut self, inner: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if self.depth > MAX_DEPTH {
            return Err(Error::input(format!(
                "the expression is nested too deeply: the limit is {MAX_DEPTH} levels"
            )));
        }
        self.depth += 1;
        inner(self)?;
        self.depth -= 1;
        Ok(())
    }

    fn signed(&mut self) -> Result<()> {
        let mut negative = false;
        while let Token::Plus | Token::Minus = self.token {
            negative ^= self.token == Token::Minus;
            self.advance();
        }
        self.nested(Self::power)?;
        if negative {
            self.push(Step::Negate);
        }
        Ok(())
    }

    fn power(&mut self) -> Result<()> {
        self.atom()?;
        loop {
            match self.token {
                Token::Postfix(function) => self.push(Step::Call(function, 1)),
                Token::Percent => self.push(Step::Percent),
                Token::PercentSign if !self.is_remainder() => self.push(Step::Percent),
                Token::Superscript(power) => {
                    self.program.steps.extend([Step::Whole(power), Step::Operator(Operator::Power)])
                }
                Token::Power => {
                    self.advance();
                    self.signed()?;
                    self.push(Step::Operator(Operator::Power));
                    return Ok(());
                }
                _ => return Ok(()),
            }
            self.advance();
        }
    }

    /// Whether an operand follows this `%`. A sign starts one in `17 % -5`, but not in `15% - 5`.
    fn is_remainder(&self) -> bool {
        match self.peek() {
            (Token::Plus | Token::Minus, after) => self.spaced && !after.starts_with(char::is_whitespace),
            (next, _) => matches!(next, Token::Number(_) | Token::Vulgar(..)) || self.starts_factor(next),
        }
    }

    fn atom(&mut self) -> Result<()> {
        match self.token {
            Token::Number(literal) => self.number(literal),
            Token::Vulgar(above, below) => self.fraction(above, below, self.rest),
            Token::Constant(constant) => {
                self.push(Step::Constant(constant));
                self.advance();
            }
            Token::Open(closer) => {
                self.enclosed(Token::Close(closer), Grouping::Spaces, false)?;
                match closer {
                    '⌋' => self.push(Step::Call(Function::Floor, 1)),
                    '⌉' => self.push(Step::Call(Function::Ceil, 1)),
                    _ => {}
                }
            }
            Token::Bar => {
                self.enclosed(Token::Bar, self.grouping, false)?;
                self.push(Step::Call(Function::Abs, 1));
            }
            Token::Radical(degree) => self.radical(degree)?,
            Token::Frac | Token::Binom => {
                let step = match self.token {
                    Token::Frac => Step::Operator(Operator::Divide),
                    _ => Step::Call(Function::Binomial, 2),
                };
                self.advance();
                self.argument()?;
                self.argument()?;
                self.push(step);
            }
            Token::Function(function) => self.call(function)?,
            Token::Mod if self.rest.starts_with('(') => self.call(Function::Mod)?,
            _ => return Err(self.unexpected("a number")),
        }
        Ok(())
    }

    /// A number, which may be a mixed one: `2½`, `2 1/2` or `2\frac{1}{2}`.
    fn number(&mut self, literal: Literal<'a>) {
        self.push(Step::Number(literal));
        // Python's `5.`
        self.resume(
            self.rest
                .strip_prefix('.')
                .filter(|rest| literal.is_whole() && digit_run(rest) == 0)
                .unwrap_or(self.rest),
        );
        let proper = |above: &'a str, between: &str, end: &str| {
            let (above, rest) = above.split_at(digit_run(above));
            let below = rest.strip_prefix(between)?;
            let (below, rest) = below.split_at(digit_run(below));
            let is_proper = above.parse::<u64>().ok()? < below.parse().ok()?;
            is_proper.then_some((Literal::plain(above), Literal::plain(below), rest.strip_prefix(end)?))
        };
        let part = match self.token {
            Token::Vulgar(above, below) => Some((above, below, self.rest)),
            Token::Number(_) => proper(self.here, "/", "").filter(|(.., rest)| !rest.starts_with('.')),
            Token::Frac => self.rest.strip_prefix('{').and_then(|above| proper(above, "}{", "}")),
            _ => None,
        };
        if let Some((above, below, rest)) = part.filter(|_| literal.is_whole()) {
            self.fraction(above, below, rest);
            self.push(Step::Operator(Operator::Add));
        }
    }

    fn fraction(&mut self, above: Literal<'a>, below: Literal<'a>, rest: &'a str) {
        self.program.steps.extend([
            Step::Number(above),
            Step::Number(below),
            Step::Operator(Operator::Divide),
        ]);
        self.resume(rest);
    }

    /// Reads from an opening bracket past `closer`, and counts the sums between them.
    fn enclosed(&mut self, closer: Token<'_>, grouping: Grouping, is_list: bool) -> Result<usize> {
        let outside = (self.grouping, self.in_bars);
        (self.grouping, self.in_bars) = (grouping, closer == Token::Bar);
        let mut count = 0;
        while count == 0 || (is_list && self.token == Token::Comma) {
            self.advance();
            self.sum()?;
            count += 1;
        }
        self.expect(closer, "an operator or a closing bracket")?;
        (self.grouping, self.in_bars) = outside;
        self.advance();
        Ok(count)
    }

    /// An argument of a LaTeX command: a group, or one digit as in `\frac34`.
    fn argument(&mut self) -> Result<()> {
        if digit_run(self.here) == 0 {
            return self.nested(Self::atom);
        }
        self.push(Step::Number(Literal::plain(&self.here[..1])));
        self.resume(&self.here[1..]);
        Ok(())
    }

    fn radical(&mut self, degree: i64) -> Result<()> {
        let is_latex = self.here.starts_with('\\');
        self.advance();
        if is_latex && self.token == Token::Open(']') {
            self.argument()?;
        } else {
            self.push(Step::Whole(degree));
        }
        if let Token::Open(_) = self.token { self.argument() } else { self.signed() }?;
        self.program.steps.extend([Step::Swap, Step::Call(Function::Root, 2)]);
        Ok(())
    }

    fn call(&mut self, function: Function) -> Result<()> {
        let name = excerpt(&self.here[..self.here.len() - self.rest.len()], 20);
        self.advance();
        let has_base = function == Function::Log && self.base()?;
        let arity = if has_base { 1..=1 } else { function.arity() };
        let count = if let Token::Open(closer @ (')' | ']' | '}')) = self.token {
            let is_list = *arity.end() > 1;
            // The second argument of `log` or `round` does not run to three digits.
            let grouping = if *arity.end() == 1 || arity == (1..=2) || groups_thousands(self.rest) {
                Grouping::Commas
            } else {
                Grouping::Typeset
            };
            self.enclosed(Token::Close(closer), grouping, is_list)?
        } else {
            // Without brackets, `sin 2π` takes the constant too.
            self.signed()?;
            while let Token::Constant(_) = self.token {
                self.signed()?;
                self.push(Step::Operator(Operator::Multiply));
            }
            self.program.doubtful |=
                !matches!(self.token, Token::End | Token::Plus | Token::Minus | Token::Close(_));
            1
        };
        if !arity.contains(&count) {
            let wanted = if *arity.start() == 2 { "two arguments" } else { "one or two arguments" };
            return Err(Error::input(format!("{name} takes {wanted}, not {count}")));
        }
        if has_base {
            self.push(Step::Swap);
        }
        self.push(Step::Call(function, count + usize::from(has_base)));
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

/// Whether the arguments that `text` starts with show that some commas are inside numbers: others
/// have a space after them, as in `max(1,200, 950)`, or one has `0` after it, as in `max(1,000,5)`.
fn groups_thousands(text: &str) -> bool {
    let mut depth = 0;
    for (at, byte) in text.bytes().enumerate() {
        match (byte, depth) {
            (b'(' | b'[' | b'{', _) => depth += 1,
            (b')' | b']' | b'}', 0) => break,
            (b')' | b']' | b'}', _) => depth -= 1,
            (b',', 0) if matches!(text.as_bytes()[at + 1..], [b' ', ..] | [b'0', b'0'..=b'9', ..]) => {
                return true;
            }
            _ => {}
        }
    }
    false
}
