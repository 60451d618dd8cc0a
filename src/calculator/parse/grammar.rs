//! Sums, products, powers and what they are made of.

use super::cursor::{LIST_IS_NO_VALUE, Named, Parser};
use super::{Operator, Step};
use crate::calculator::function::Function;
use crate::calculator::token::{MYRIADS, Token};
use crate::error::{Error, Result};
use crate::number::lexer::{self, DecimalMark, Grouping, Literal, digit_run};

const CHOOSE: Step<'_> = Step::Call(Function::Binomial, 2);

impl<'a> Parser<'a> {
    pub(super) fn sum(&mut self) -> Result<()> {
        let mut term = self.program.steps.len();
        self.product()?;
        while let Token::Plus | Token::Minus = self.token {
            let operator = if self.token == Token::Plus { Operator::Add } else { Operator::Subtract };
            self.advance();
            // `5 + 2 choose 3` may be 7 choose 3.
            if self.peek().0 == Token::Choose && !self.program.steps[term..].contains(&CHOOSE) {
                return Err(Error::input("put brackets around what comes before \"choose\""));
            }
            term = self.program.steps.len();
            self.product()?;
            // `2 + 7 mod 3` may be meant as a congruence, and `200 + 15%` as a mark-up.
            let last = self.program.steps.last();
            self.program.doubtful |= matches!(last, Some(Step::Operator(Operator::Modulo) | Step::Percent));
            self.push(Step::Operator(operator));
        }
        if self.token == Token::Modulus {
            if self.here.starts_with('(') {
                self.nested(|parser| parser.enclosed(Token::Close(')'), Grouping::Spaces, false))?;
            } else {
                self.advance();
                self.nested(Self::atom)?;
            }
            self.push(Step::Operator(Operator::Modulo));
        } else if self.token == Token::LatexChoose {
            self.advance();
            self.nested(Self::sum)?;
            self.push(CHOOSE);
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
                Token::Cross if self.is_unknown() => {
                    return Err(Error::input("x is an unknown here; the calculator takes numbers only"));
                }
                Token::Cross => Operator::Multiply,
                Token::Colon if self.is_in_time() => {
                    return Err(Error::input(
                        "the calculator does not compute with times of day; give minutes",
                    ));
                }
                Token::Colon => Operator::Divide,
                Token::Slash | Token::Divide => Operator::Divide,
                Token::FloorDivide => Operator::FloorDivide,
                Token::Mod | Token::PercentSign => Operator::Modulo,
                _ if self.starts_factor(written) && !self.space.contains('\n') => {
                    self.program.doubtful |= divided;
                    self.signed()?;
                    self.push(Step::Operator(Operator::Multiply));
                    continue;
                }
                _ => return Ok(()),
            };
            self.program.doubtful |= (divided && written == Token::Slash) || written == Token::Colon;
            self.advance();
            self.signed()?;
            // In `1/2 ÷ 1/4`, the divisor is a fraction.
            if written == Token::Divide && self.token == Token::Slash && self.space.is_empty() {
                self.advance();
                self.signed()?;
                self.push(Step::Operator(Operator::Divide));
            }
            self.push(Step::Operator(operator));
            divided = operator != Operator::Multiply;
        }
    }

    /// Whether this `x` is that of `3x - 2`, and not that of `3 x -2`.
    fn is_unknown(&self) -> bool {
        match self.peek() {
            (Token::Minus, after) => self.space.is_empty() || after.starts_with(char::is_whitespace),
            (next, _) => next == Token::Plus,
        }
    }

    /// Whether this colon is that of `9:45`.
    fn is_in_time(&self) -> bool {
        let hours = self.before().bytes().rev().take(3).take_while(u8::is_ascii_digit).count();
        matches!(hours, 1 | 2) && digit_run(self.rest) == 2 && self.rest < "60"
    }

    /// Whether `token` multiplies what comes before it, as in `2π` and `3(4 + 5)`.
    pub(super) fn starts_factor(&self, token: Token<'_>) -> bool {
        use Token::{Binom, Constant, Frac, Function, Open, Radical};
        matches!(token, Constant(_) | Function(_) | Radical(_) | Frac | Binom | Open(_))
            || (token == Token::Bar && !self.in_bars)
    }

    pub(super) fn signed(&mut self) -> Result<()> {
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
        let currency = self.currency();
        self.atom()?;
        self.units(currency)?;
        loop {
            match self.token {
                Token::Postfix(function) => self.push(Step::Call(function, 1)),
                Token::Percent => self.push(Step::Percent),
                Token::Unit(_) => {
                    self.units(None)?;
                    continue;
                }
                Token::Choose => {
                    self.advance();
                    self.nested(Self::atom)?;
                    self.push(CHOOSE);
                    continue;
                }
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
            (Token::Plus | Token::Minus, after) => {
                !self.space.is_empty() && !after.starts_with(char::is_whitespace)
            }
            (next, _) => {
                matches!(next, Token::Number(_) | Token::Vulgar(..) | Token::Variable(_))
                    || self.starts_factor(next)
            }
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
            Token::Variable(name) => match self.variables.get(name) {
                Some(Named::List(_)) if self.rest.starts_with('[') => self.indexed()?,
                _ => {
                    self.push_variable(name)?;
                    self.advance();
                }
            },
            Token::Range | Token::List => return Err(Error::input(LIST_IS_NO_VALUE)),
            Token::Open(closer) => {
                let (inside, start) = (self.rest, self.program.steps.len());
                self.enclosed(Token::Close(closer), Grouping::Spaces, false)?;
                // Neither `[120,340]` nor `(3,4)` is a number.
                let is_list = closer == ']' || (closer == ')' && self.mark == DecimalMark::Comma);
                if is_list
                    && self.program.steps.len() == start + 1
                    && inside[..inside.len() - self.here.len()].contains(',')
                {
                    return Err(Error::input(LIST_IS_NO_VALUE));
                }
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
                    _ => CHOOSE,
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
    fn number(&mut self, mut literal: Literal<'a>) {
        if self.currency().is_some() {
            let unscaled = literal;
            (literal, self.rest) = literal.with_scale_letter(self.rest);
            // A question about `$3M` may want its answer in millions.
            self.program.doubtful |= literal != unscaled;
        }
        self.push(Step::Number(literal));
        // 3万5000
        while self.written().ends_with(MYRIADS.map(|(sign, _)| sign))
            && let (Token::Number(more), rest) = self.first_token(self.rest)
        {
            self.program.steps.extend([Step::Number(more), Step::Operator(Operator::Add)]);
            (self.here, self.rest) = (self.rest, rest);
        }
        // Python's `5.`
        self.resume(
            self.rest
                .strip_prefix('.')
                .filter(|rest| literal.is_whole() && digit_run(rest) == 0)
                .unwrap_or(self.rest),
        );
        let is_proper = |(above, below, rest): &(Literal<'_>, Literal<'_>, &str)| {
            let size = |part: &Literal<'_>| part.written().0.parse::<u64>().ok();
            let is_decimal = self.token != Token::Frac && rest.starts_with('.');
            size(above).is_some_and(|above| Some(above) < size(below)) && !is_decimal
        };
        let part = match self.token {
            Token::Vulgar(above, below) => Some((above, below, self.rest)),
            Token::Number(_) | Token::Frac => lexer::fraction(self.here).filter(is_proper),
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

    /// Reads from an opening bracket past `closer`, and gives the first step of each sum between them.
    pub(super) fn enclosed(
        &mut self,
        closer: Token<'_>,
        grouping: Grouping,
        is_list: bool,
    ) -> Result<Vec<usize>> {
        let outside = (self.grouping, self.in_bars);
        (self.grouping, self.in_bars) = (grouping, closer == Token::Bar);
        let mut starts = Vec::new();
        while starts.is_empty() || (is_list && self.separates()) {
            self.advance();
            // Python allows a comma after the last item.
            if self.token == closer && !starts.is_empty() {
                break;
            }
            starts.push(self.program.steps.len());
            self.sum()?;
        }
        self.expect(closer, "an operator or a closing bracket")?;
        (self.grouping, self.in_bars) = outside;
        self.advance();
        Ok(starts)
    }

    /// Whether the current token is between two arguments. Beside decimal commas, a comma needs a space.
    fn separates(&self) -> bool {
        let is_plain = self.mark == DecimalMark::Point;
        match self.token {
            Token::Comma => is_plain || self.rest.starts_with(' '),
            token => token == Token::Semicolon && (!is_plain || !self.text.contains(',')),
        }
    }

    /// An argument of a LaTeX command: a group, or one digit as in `\frac34`.
    pub(super) fn argument(&mut self) -> Result<()> {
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
}
