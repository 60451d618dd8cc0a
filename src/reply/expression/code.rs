//! Code that names its steps, of which one line is only a fragment.

use std::collections::HashSet;

use super::{is_operator, offset};
use crate::calculator::{MAX_LENGTH, assigned_name, identifier, parse};

/// Words that open a line of code, which would otherwise pass for prose.
const KEYWORDS: [&str; 10] =
    ["let", "const", "var", "for", "while", "if", "else", "return", "import", "print"];

pub(super) struct Code<'a> {
    pub(super) text: &'a str,
    /// Whether a fence or the reply's own ends mark it off.
    is_marked: bool,
}

impl<'a> Code<'a> {
    /// The first fenced block, or else the lines from the first assignment up to the next prose.
    pub(super) fn find(reply: &'a str) -> Option<Self> {
        if let Some(block) = reply.split("```").nth(1) {
            let code = block.split_once('\n').map_or(block, |(_, code)| code);
            return Some(Self { text: without_report(code.trim()), is_marked: true });
        }
        if parse(reply).is_ok() {
            return Some(Self { text: reply, is_marked: true });
        }
        let mut starts = reply.split(['\n', '`', ':']).map(str::trim_start);
        let first = starts.find(|start| assigned_name(start).is_some())?;
        let rest = reply[offset(reply, first)..].split('`').next()?;
        let length = rest.split_inclusive('\n').take_while(|line| !is_prose(line)).map(str::len).sum();
        Some(Self { text: without_report(rest[..length].trim_end().trim_end_matches('.')), is_marked: false })
    }

    /// Whether this is the reply's expression, and not its best single `line`.
    pub(super) fn outweighs(&self, line: Option<&str>) -> bool {
        let inside = line.filter(|line| self.text.as_bytes().as_ptr_range().contains(&line.as_ptr()));
        let line_program = line.and_then(|line| parse(line).ok());
        let has_rival = inside.is_none()
            && line.is_some_and(|line| {
                line.contains(is_operator) || line_program.as_ref().is_some_and(|program| program.computes())
            });
        match parse(self.text) {
            Ok(program) => {
                let says_it_all = line_program.is_some_and(|line| line.is_same_as(&program));
                program.assigns && program.computes() && !says_it_all && (self.is_marked || !has_rival)
            }
            Err(_) => !has_rival && self.computes_after(inside.map_or(0, |line| offset(self.text, line))),
        }
    }

    /// Whether a statement that starts after `position` computes with a name that an earlier one gave.
    fn computes_after(&self, position: usize) -> bool {
        let mut names = HashSet::new();
        let text = &self.text[..self.text.floor_char_boundary(MAX_LENGTH)];
        for statement in text.split(['\n', ';']).map(|statement| without_comment(statement).trim()) {
            let name = assigned_name(statement);
            let used = match statement.split_once('=') {
                Some((target, value)) if name.is_some() && !target.contains(is_operator) => value,
                // It only shows a value.
                _ if statement.contains(['"', '\'']) || !statement.contains(is_operator) => "",
                _ => statement,
            };
            let mut words = used.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            if offset(text, statement) > position && words.any(|word| names.contains(word)) {
                return true;
            }
            names.extend(name);
        }
        false
    }
}

fn without_comment(line: &str) -> &str {
    line.split_once('#').map_or(line, |(code, _)| code)
}

/// Whether `line` has a label, or two plain words side by side.
fn is_prose(line: &str) -> bool {
    let code = without_comment(line).trim();
    if KEYWORDS.contains(&identifier(code)) || code.contains("range(") {
        return false;
    }
    let words: Vec<_> = code.split_whitespace().map(|word| word.chars().all(char::is_alphabetic)).collect();
    code.contains(':') || words.windows(2).any(|pair| pair[0] && pair[1])
}

/// `code` without a last line that only words its last value, as `print(f"It is {total}")` does.
fn without_report(code: &str) -> &str {
    let Some((before, last)) = code.rsplit_once('\n') else { return code };
    let before = before.trim_end();
    let Some(name) = before.lines().next_back().and_then(assigned_name) else { return code };
    let forms = [format!("{{{name}}}"), format!("{{{name}:"), format!("\", {name})"), format!("', {name})")];
    let is_report = last.starts_with("print(") && forms.iter().any(|form| last.contains(form));
    if is_report { before } else { code }
}
