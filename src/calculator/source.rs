//! The text around expressions: comments, assignments, and what only looks like arithmetic.

use std::sync::LazyLock;

use regex::Regex;

use super::parse::Operator;
use super::token::{Token, skip_space, token};
use crate::number::lexer::{DecimalMark, Grouping};

/// An expression, and the name that it is given.
pub(super) struct Statement<'a> {
    pub(super) name: Option<&'a str>,
    /// The `+` of `x += 3`.
    pub(super) operator: Option<Operator>,
    pub(super) expression: &'a str,
}

impl<'a> Statement<'a> {
    fn unnamed(expression: &'a str) -> Self {
        Self { name: None, operator: None, expression }
    }
}

/// The name at the start of `text`, which may be empty. Markdown writes its `_` as `\_`.
pub(crate) fn identifier(text: &str) -> &str {
    let is_part = |&(at, byte): &(usize, u8)| {
        byte.is_ascii_alphanumeric() || byte == b'_' || text.as_bytes()[at..].starts_with(b"\\_")
    };
    let length = text.bytes().enumerate().take_while(is_part).count();
    if text.starts_with(|c: char| c.is_ascii_digit()) { "" } else { &text[..length] }
}

/// Whether a comment starts `text`. `//` divides, unless a word follows that is no number or name.
pub(super) fn is_comment(text: &str, is_variable: impl Fn(&str) -> bool) -> bool {
    let Some(rest) = text.strip_prefix("//").map(|rest| rest.trim_start_matches(' ')) else {
        return text.starts_with('#');
    };
    let (first, after) = token(rest, Grouping::Commas, DecimalMark::Point);
    let is_operand = match first {
        Token::Constant(_) => true,
        Token::Function(_) => !after.starts_with(' '),
        _ => is_variable(identifier(rest)),
    };
    rest.starts_with(char::is_alphabetic) && !is_operand
}

fn assignment(line: &str) -> Option<Statement<'_>> {
    let line = ["let ", "const ", "var "].iter().find_map(|word| line.strip_prefix(word)).unwrap_or(line);
    let name = Some(identifier(line)).filter(|name| !name.is_empty())?;
    let rest = line[name.len()..].trim_start();
    let (sign, after_sign) = token(skip_space(rest), Grouping::Typeset, DecimalMark::Point);
    let operator = match sign {
        Token::Plus => Some(Operator::Add),
        Token::Minus => Some(Operator::Subtract),
        Token::Times => Some(Operator::Multiply),
        Token::Slash => Some(Operator::Divide),
        Token::FloorDivide => Some(Operator::FloorDivide),
        Token::PercentSign => Some(Operator::Modulo),
        // In the languages that have `^=`, it is no power.
        Token::Power if !rest.starts_with('^') => Some(Operator::Power),
        _ => None,
    };
    let expression = if operator.is_some() { after_sign } else { rest }.strip_prefix('=')?;
    Some(Statement { name: Some(name), operator, expression })
}

/// The name that `line` assigns to.
pub(crate) fn assigned_name(line: &str) -> Option<&str> {
    assignment(line)?.name
}

/// The statements of a text that assigns to names: its lines, and the parts between semicolons. Any
/// other text is one expression, which a spreadsheet's `=` may open.
pub(super) fn statements(text: &str) -> Vec<Statement<'_>> {
    if let Some(formula) = text.trim_start().strip_prefix('=') {
        return vec![Statement::unnamed(formula)];
    }
    let (mut lines, mut start, mut depth, mut in_comment) = (Vec::new(), 0, 0usize, false);
    for (at, c) in text.char_indices().chain([(text.len(), '\0')]) {
        let goes_on =
            || depth > 0 || text[start..at].trim_end_matches([' ', '\r']).ends_with(['+', '-', '*', '/']);
        let ends = at == text.len()
            || (c == '\n' && (depth == 0 && in_comment || !goes_on()))
            || (c == ';' && depth == 0 && !in_comment && !text[..at].ends_with('\\'));
        match c {
            _ if ends => {
                lines.push(text[start..at].trim());
                (start, in_comment) = (at + 1, false);
            }
            '\n' => in_comment = false,
            '#' => in_comment = true,
            '(' | '[' | '{' if !in_comment => depth += 1,
            ')' | ']' | '}' if !in_comment => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    let is_code = |line: &&str| {
        let is_import =
            line.starts_with("import ") || (line.starts_with("from ") && line.contains(" import "));
        !(skip_space(line).is_empty() || line.starts_with("//") || line.starts_with('#') || is_import)
    };
    let statements: Vec<_> = lines
        .into_iter()
        .filter(is_code)
        .map(|line| assignment(line).unwrap_or(Statement::unnamed(line)))
        .collect();
    match &statements[..] {
        [_] | [Statement { name: Some(_), .. }, ..] => statements,
        _ => vec![Statement::unnamed(text)],
    }
}

/// A date in `text`, which would pass for two subtractions or divisions. A lone `2000-10-15` may well be those.
pub(super) fn date(text: &str) -> Option<&str> {
    static DATES: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let (year, month, day) = ("[12][0-9]{3}", "(1[0-2]|0?[1-9])", "(3[01]|[12][0-9]|0?[1-9])");
        let forms = ["-", "/"]
            .map(|s| format!("{year}{s}{month}{s}{day}|({month}{s}{day}|{day}{s}{month}){s}{year}"));
        Regex::new(&format!(r"(?-u:\b)({})(?-u:\b)", forms.join("|"))).ok()
    });
    // Compiling the pattern takes longer than most expressions do.
    let has_two_marks = text.split(' ').any(|word| word.len() >= 8 && word.matches(['-', '/']).count() >= 2);
    let mut dates = has_two_marks.then(|| DATES.as_ref())??.find_iter(text).map(|found| found.as_str());
    let first = dates.next()?;
    (dates.next().is_some() || first.split(['-', '/']).any(|part| part.starts_with('0'))).then_some(first)
}
