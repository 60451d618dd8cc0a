//! A line of a batch as typed cells, without building a [`Record`].
//!
//! The lines of one file differ only in their values. So serde reads the first, and each later line
//! is matched against the text between that line's values. A line that does not match goes through
//! serde again, which therefore has the last word on what is valid and words every error.

use std::borrow::Cow;
use std::collections::HashMap;

use chrono::{DateTime, NaiveDate, NaiveDateTime};
use serde_json::value::RawValue;

use super::columns::{Kind, RECORD, REQUIRED};
use crate::batch::{Record, parse_line};
use crate::number::Number;

/// The value of one field.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) enum Cell<'a> {
    #[default]
    Null,
    Text(Cow<'a, str>),
    Measure(f64),
    Count(i64),
    /// As [`Number`] prints it, and the nearest double if there is one.
    Result(Cow<'a, str>, Option<f64>),
}

impl Cell<'_> {
    /// The text, or a result's digits.
    pub(super) fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Result(text, _) => Some(text),
            _ => None,
        }
    }

    pub(super) fn double(&self) -> Option<f64> {
        match self {
            Self::Measure(value) => Some(*value),
            Self::Result(_, value) => *value,
            _ => None,
        }
    }
}

/// The cells of a line, in the order of [`RECORD`].
pub(super) type Row<'a> = [Cell<'a>; 28];

/// Reads the lines of one file.
#[derive(Default)]
pub(super) struct Scanner {
    /// The text before each value, and the value's column.
    layout: Vec<(Box<[u8]>, Option<usize>)>,
    ending: Box<[u8]>,
}

impl Scanner {
    pub(super) fn row<'a>(&mut self, line: &'a [u8]) -> Result<Row<'a>, String> {
        let mut row = Row::default();
        match self.matching(line, &mut row) {
            Some(()) => Ok(row),
            None => self.learn(line),
        }
    }

    fn matching<'a>(&self, line: &'a [u8], row: &mut Row<'a>) -> Option<()> {
        // A fold has no early exit, which lets the compiler use vector instructions.
        if self.layout.is_empty() || line.iter().fold(u8::MAX, |least, byte| least.min(*byte)) < b' ' {
            return None;
        }
        let text = std::str::from_utf8(line).ok()?;
        let mut at = 0;
        for (before, column) in &self.layout {
            let rest = line[at..].strip_prefix(&**before)?;
            let start = at + before.len();
            let (length, escaped) = value_length(rest)?;
            at = start + length;
            match column {
                Some(column) => row[*column] = cell(*column, text.get(start..at)?, escaped)?,
                None if escaped => return None,
                None => {}
            }
        }
        (line[at..] == *self.ending).then_some(())
    }

    fn learn<'a>(&mut self, line: &'a [u8]) -> Result<Row<'a>, String> {
        Record::parse(line)?;
        let fields: HashMap<String, &RawValue> = parse_line(line)?;
        let mut values: Vec<_> = fields.iter().map(|(name, value)| (value.get(), name)).collect();
        values.sort_by_key(|(value, _)| value.as_ptr());
        let (mut row, mut layout, mut at) = (Row::default(), Vec::new(), 0);
        for (value, name) in values {
            let column = RECORD.iter().position(|column| column.name == name);
            if let Some(column) = column {
                row[column] =
                    cell(column, value, true).ok_or_else(|| format!("\"{name}\" is out of range"))?;
            }
            let start = value.as_ptr().addr() - line.as_ptr().addr();
            layout.push((line[at..start].into(), column));
            at = start + value.len();
        }
        (self.layout, self.ending) = (layout, line[at..].into());
        Ok(row)
    }
}

/// The length of the string, number or null that `json` starts with, and whether it has an escape.
fn value_length(json: &[u8]) -> Option<(usize, bool)> {
    match json.first()? {
        b'"' => {
            let (mut at, mut escaped) = (1, false);
            loop {
                at += memchr::memchr2(b'"', b'\\', json.get(at..)?)?;
                if json[at] == b'"' {
                    return Some((at + 1, escaped));
                }
                (at, escaped) = (at + 2, true);
            }
        }
        b'n' => json.starts_with(b"null").then_some((4, false)),
        first => {
            let digits_end = |start: usize| {
                let count = json.get(start..)?.iter().take_while(|byte| byte.is_ascii_digit()).count();
                (count > 0).then_some(start + count)
            };
            let sign = usize::from(*first == b'-');
            let mut end = if json.get(sign) == Some(&b'0') { sign + 1 } else { digits_end(sign)? };
            if json.get(end) == Some(&b'.') {
                end = digits_end(end + 1)?;
            }
            if matches!(json.get(end), Some(b'e' | b'E')) {
                end = digits_end(end + 1 + usize::from(matches!(json.get(end + 1), Some(b'+' | b'-'))))?;
            }
            Some((end, false))
        }
    }
}

/// The cell for the JSON value `json`, if the column takes such a value.
fn cell(column: usize, json: &str, escaped: bool) -> Option<Cell<'_>> {
    if json.starts_with('n') {
        return (!REQUIRED.contains(&column)).then_some(Cell::Null);
    }
    Some(match RECORD[column].kind {
        Kind::Result => result(json)?,
        Kind::Measure => Cell::Measure(json.parse().ok().filter(|value: &f64| value.is_finite())?),
        Kind::Count => Cell::Count(match json.parse::<u32>() {
            Ok(count) => count.into(),
            Err(_) => json.parse().ok().filter(|count: &f64| *count >= 0.0 && count.fract() == 0.0)? as i64,
        }),
        _ if escaped => Cell::Text(Cow::Owned(serde_json::from_str(json).ok()?)),
        _ => Cell::Text(json.strip_prefix('"')?.strip_suffix('"')?.into()),
    })
}

fn result(json: &str) -> Option<Cell<'_>> {
    if let Ok(whole) = json.parse::<i64>() {
        return Some(Cell::Result(if whole == 0 { "0" } else { json }.into(), Some(whole as f64)));
    }
    // Three hundred characters without an exponent are within a double's range.
    if json.len() <= 300 && json.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-')) {
        let digits = if json.contains('.') { json.trim_end_matches('0').trim_end_matches('.') } else { json };
        let digits = if digits == "-0" { "0" } else { digits };
        return Some(Cell::Result(digits.into(), digits.parse().ok()));
    }
    let number = Number::parse(json.trim_matches('"'))?;
    Some(Cell::Result(number.to_string().into(), number.nearest()))
}

/// Milliseconds since 1970. A time without a zone is taken as UTC.
pub(super) fn milliseconds(text: &str) -> Option<i64> {
    if let Ok(time) = DateTime::parse_from_rfc3339(text) {
        return Some(time.timestamp_millis());
    }
    let text = text.trim().replacen(' ', "T", 1);
    let bare = text.trim_end_matches("UTC").trim_end();
    let read = |format: &str| match DateTime::parse_from_str(&text, &format!("{format} %#z")) {
        Ok(time) => Some(time.naive_utc()),
        Err(_) => NaiveDateTime::parse_from_str(bare, format).ok(),
    };
    let time = ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M", "%Y%m%dT%H%M%S%.f"].into_iter().find_map(read);
    let time = time.or_else(|| Some(bare.parse::<NaiveDate>().ok()?.into()))?;
    Some(time.and_utc().timestamp_millis())
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINE: &str = r#"{"model": "m", "experiment_id":"e","batch_id":"b","timestamp":"t","operation_id":"o","question":"a\"é\u00e9\n","extra":"x","correct_result":-12.50,"difference":1.5e30,"llm_only_cost":0.3,"llm_only_total_tokens":10,"llm_only_error":null}"#;

    #[test]
    fn the_fast_path_agrees_with_serde_on_every_change_of_one_byte() {
        let mut taught = Scanner::default();
        taught.row(LINE.as_bytes()).unwrap();
        let mut matched = 0;
        for at in 0..LINE.len() {
            for byte in b"\"\\01-+.e,}n \t\x01\xff" {
                for removed in [0, 1] {
                    let mut line = LINE.as_bytes().to_vec();
                    line.splice(at..at + removed, [*byte]);
                    let mut row = Row::default();
                    if taught.matching(&line, &mut row).is_some() {
                        assert_eq!(Scanner::default().learn(&line), Ok(row), "{}", line.escape_ascii());
                        matched += 1;
                    }
                }
            }
        }
        assert!(matched > 300, "{matched}");
    }

    #[test]
    fn results_have_the_digits_and_the_double_of_the_exact_number() {
        let long = "9".repeat(400);
        for json in [
            "0",
            "-0",
            "-0.0",
            "100",
            "100.0",
            "0.30",
            "9007199254740993",
            "1e25",
            "1e-400",
            "\"1/3\"",
            &long,
        ] {
            let number = Number::parse(json.trim_matches('"')).unwrap();
            assert_eq!(
                result(json),
                Some(Cell::Result(number.to_string().into(), number.nearest())),
                "{json}"
            );
        }
    }

    #[test]
    fn times_are_read_as_other_programs_write_them() {
        let noon = 1_782_475_200_000;
        for (text, time) in [
            ("2026-06-26T12:00:00Z", Some(noon)),
            ("2026-06-26T12:00:00.123456+00:00", Some(noon + 123)),
            ("2026-06-26 12:00:00.5", Some(noon + 500)),
            ("2026-06-26 12:00:00 UTC", Some(noon)),
            ("2026-06-26 14:00:00 +0200", Some(noon)),
            ("2026-06-26T14:00+02", Some(noon)),
            ("20260626T120000Z", Some(noon)),
            ("2026-06-26", Some(noon - 43_200_000)),
            ("06/07/2026", None),
            ("", None),
        ] {
            assert_eq!(milliseconds(text), time, "{text}");
        }
    }
}
