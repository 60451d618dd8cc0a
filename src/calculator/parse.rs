//! The grammar. It gives a flat list of steps, so that nothing later recurses over a long sum.
//!
//! ```text
//! text    = (name "=" sum (";" | newline))* sum
//! sum     = product (("+" | "-") product)* ("\pmod" atom)?
//! product = signed (("*" | "/" | "//" | "mod" | "%") signed | power)*
//! signed  = ("+" | "-")* power
//! power   = atom ("!" | "%" | "°" | "²")* ("^" signed)?
//! atom    = number | name | "(" sum ")" | "|" sum "|" | "√" signed | function arguments | \frac
//! ```

use std::collections::{HashMap, HashSet};

use super::function::Function;
use super::source::{self, Statement, identifier, is_comment};
use super::token::{Constant, MYRIADS, Token, skip_space, token};
use crate::error::{Error, Result};
use crate::number::lexer::{DecimalMark, Grouping, Literal, digit_run};
use crate::text::excerpt;

/// In bytes: room for two numbers of the largest size.
pub(crate) const MAX_LENGTH: usize = 250_000;

/// How deep brackets, functions and powers may nest.
const MAX_DEPTH: usize = 100;

/// Units of measure, of which a sum may have only one: 2 km and 300 m do not make 302.
#[rustfmt::skip]
const MEASURES: [&str; 33] = [
    "km", "m", "cm", "mm", "kg", "g", "mg", "l", "ml", "h", "hr", "min", "sec", "hour", "minute", "second", "day", "week",
    "month", "year", "mile", "yard", "feet", "ft", "inche", "lb", "oz", "pound", "ounce", "dollar", "cent", "meter", "gram",
];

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
    /// Whether careful readers would disagree about it, as they do about `6/2(1+2)`, or it is
    /// more than one bare expression.
    pub(super) doubtful: bool,
    /// Whether the text gives names to values. Their steps are copied to where they are used.
    pub(crate) assigns: bool,
}

impl Program<'_> {
    pub(crate) fn computes(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Operator(_) | Step::Call(..)))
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
    let mut parser = Parser {
        text,
        here: text,
        rest: text,
        token: Token::End,
        space: "",
        grouping: Grouping::Spaces,
        mark,
        in_bars: false,
        depth: 0,
        program: Program::default(),
        variables: HashMap::new(),
        copied: 0,
        measures: HashSet::new(),
    };
    let mut statements = source::statements(text).into_iter().peekable();
    while let Some(Statement { name, expression }) = statements.next() {
        parser.program.steps.clear();
        parser.program.doubtful |= expression.trim() != text.trim();
        parser.resume(expression);
        if parser.token == Token::End {
            return Err(Error::input("the expression is empty; write one such as 347 * 82"));
        }
        parser.sum()?;
        parser.expect(Token::End, "an operator")?;
        if let Some(name) = name {
            parser.variables.insert(name, parser.program.steps.clone());
            parser.program.assigns = true;
        } else if statements.peek().is_some() {
            return Err(Error::input(
                "there are several results; give one expression, after any assignments",
            ));
        }
    }
    let converts = |step: &Step<'_>| matches!(step, Step::Operator(Operator::Multiply | Operator::Divide));
    if parser.measures.len() > 1 && !parser.program.steps.iter().any(converts) {
        return Err(Error::input("the numbers have different units; convert them to one"));
    }
    Ok(parser.program)
}

struct Parser<'a> {
    text: &'a str,
    /// The text from the current token on, and the text after it.
    here: &'a str,
    rest: &'a str,
    token: Token<'a>,
    /// The space and the comments before the current token.
    space: &'a str,
    grouping: Grouping,
    mark: DecimalMark,
    in_bars: bool,
    depth: usize,
    program: Program<'a>,
    variables: HashMap<&'a str, Vec<Step<'a>>>,
    /// How many steps have been copied from variables.
    copied: usize,
    measures: HashSet<&'static str>,
}

impl<'a> Parser<'a> {
    fn advance(&mut self) {
        self.resume(self.rest);
    }

    fn resume(&mut self, text: &'a str) {
        self.here = skip_space(text);
        while is_comment(self.here, |name| self.variables.contains_key(name)) {
            self.program.doubtful = true;
            self.here = skip_space(&self.here[self.here.find('\n').unwrap_or(self.here.len())..]);
        }
        self.space = &text[..text.len() - self.here.len()];
        (self.token, self.rest) = self.first_token(self.here);
    }

    /// A variable hides whatever else has its name, but for a function that is called.
    fn first_token(&self, text: &'a str) -> (Token<'a>, &'a str) {
        let name = if self.variables.is_empty() { "" } else { identifier(text) };
        match token(text, self.grouping, self.mark) {
            (Token::Function(function), rest) if rest.starts_with('(') => (Token::Function(function), rest),
            _ if self.variables.contains_key(name) => (Token::Variable(name), &text[name.len()..]),
            found => found,
        }
    }

    fn peek(&self) -> (Token<'a>, &'a str) {
        self.first_token(skip_space(self.rest))
    }

    /// The whole text up to the current token.
    fn before(&self) -> &'a str {
        &self.text[..self.here.as_ptr().addr() - self.text.as_ptr().addr()]
    }

    fn push(&mut self, step: Step<'a>) {
        self.program.steps.push(step);
    }

    fn expect(&self, expected: Token<'_>, name: &str) -> Result<()> {
        if self.token == expected { Ok(()) } else { Err(self.unexpected(name)) }
    }

    fn unexpected(&self, expected: &str) -> Error {
        let found = excerpt(&self.here[..self.here.len() - self.rest.len()], 20);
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
        if self.token == Token::Modulus {
            if self.here.starts_with('(') {
                self.nested(|parser| parser.enclosed(Token::Close(')'), Grouping::Spaces, false).map(drop))?;
            } else {
                self.advance();
                self.nested(Self::atom)?;
            }
            self.push(Step::Operator(Operator::Modulo));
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
                Token::Unit(unit) => {
                    let unit = unit.to_lowercase();
                    self.measures
                        .extend(MEASURES.iter().find(|measure| **measure == unit.trim_end_matches('s')));
                    // The square of `5 \text{ cm}^2` is the unit's.
                    let squared = ["^2", "^3", "^{2}", "^{3}", "²", "³"]
                        .iter()
                        .find_map(|power| self.rest.strip_prefix(power));
                    self.rest = squared.unwrap_or(self.rest);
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
            Token::Variable(name) => {
                let steps = self.variables.get(name).map_or(&[][..], Vec::as_slice);
                self.copied += steps.len();
                if self.copied > MAX_LENGTH {
                    return Err(Error::input("the expression is too long once its names are written out"));
                }
                self.program.steps.extend(steps);
                self.advance();
            }
            Token::Open(closer) => {
                let (inside, start) = (self.rest, self.program.steps.len());
                self.enclosed(Token::Close(closer), Grouping::Spaces, false)?;
                // Neither `[120,340]` nor `(3,4)` is a number.
                let is_list = closer == ']' || (closer == ')' && self.mark == DecimalMark::Comma);
                if is_list
                    && self.program.steps.len() == start + 1
                    && inside[..inside.len() - self.here.len()].contains(',')
                {
                    return Err(Error::input(
                        "a list has no value of its own; put it in a function such as sum",
                    ));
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
        // 3万5000
        while self.here[..self.here.len() - self.rest.len()].ends_with(MYRIADS.map(|(sign, _)| sign))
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
        while count == 0 || (is_list && self.separates()) {
            self.advance();
            self.sum()?;
            count += 1;
        }
        self.expect(closer, "an operator or a closing bracket")?;
        (self.grouping, self.in_bars) = outside;
        self.advance();
        Ok(count)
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
            let count = match self.only_list().filter(|_| *arity.end() == usize::MAX) {
                Some(inner) => {
                    self.advance();
                    let grouping =
                        if groups_thousands(self.rest) { Grouping::Commas } else { Grouping::Typeset };
                    let count = self.enclosed(Token::Close(inner), grouping, true)?;
                    self.expect(Token::Close(closer), "a closing bracket")?;
                    self.advance();
                    count
                }
                None => self.enclosed(Token::Close(closer), grouping, is_list)?,
            };
            if count == 1 && is_list && self.mark == DecimalMark::Comma {
                return Err(Error::input(format!("the commas in {name} have two readings")));
            }
            count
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

    /// The closing bracket of a list that is all there is in the brackets that open here: `([1, 2])`.
    fn only_list(&self) -> Option<char> {
        let (Token::Open(closer @ (')' | ']' | '}')), inside) = self.peek() else { return None };
        let end = outermost(inside).find(|(_, byte)| *byte != b',')?.0;
        matches!(self.first_token(skip_space(&inside[end + 1..])).0, Token::Close(_)).then_some(closer)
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
    let mut commas = outermost(text).take_while(|(_, byte)| *byte == b',');
    commas.any(|(at, _)| matches!(text.as_bytes()[at + 1..], [b' ', ..] | [b'0', b'0'..=b'9', ..]))
}

/// The commas and closing brackets of `text` that are outside all its own brackets.
fn outermost(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut depth = 0;
    text.bytes().enumerate().filter(move |(_, byte)| {
        match (byte, depth) {
            (b',' | b')' | b']' | b'}', 0) => return true,
            (b'(' | b'[' | b'{', _) => depth += 1,
            (b')' | b']' | b'}', _) => depth -= 1,
            _ => {}
        }
        false
    })
}
