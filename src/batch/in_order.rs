//! A shorter way to read a line whose fields stand exactly as llmcalc writes them.
//!
//! Names are most of a record's bytes. Where each is the expected one, a comparison takes the place of
//! parsing it. The values are still parsed by serde_json, so a line reads the same either way.

use serde::de::value::SeqAccessDeserializer;
use serde::de::{Deserialize, DeserializeSeed, SeqAccess};

use super::columns::Column;

/// The JSON of each value, if `line` is an object with just these `columns`, in their order and with no spaces.
pub(super) fn split<'a, const N: usize>(line: &'a [u8], columns: &[Column]) -> Option<[&'a str; N]> {
    let mut rest = std::str::from_utf8(line).ok()?;
    let mut values = [""; N];
    let mut opening = "{\"";
    for (value, column) in values.iter_mut().zip(columns) {
        rest = rest.strip_prefix(opening)?.strip_prefix(column.name)?.strip_prefix("\":")?;
        (*value, rest) = rest.split_at_checked(value_length(rest.as_bytes())?)?;
        opening = ",\"";
    }
    (rest == "}").then_some(values)
}

/// Where the string, number or null at the start of `json` ends. Anything else will fail to parse.
fn value_length(json: &[u8]) -> Option<usize> {
    if json.first() != Some(&b'"') {
        return json.iter().position(|byte| matches!(byte, b',' | b'}' | ..=b' '));
    }
    let mut at = 1;
    loop {
        at += memchr::memchr2(b'"', b'\\', json.get(at..)?)?;
        if json[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}

/// The struct whose fields have these `values`.
pub(super) fn parse<'a, T: Deserialize<'a>>(values: &[&'a str]) -> Option<T> {
    T::deserialize(SeqAccessDeserializer::new(Values(values.iter()))).ok()
}

struct Values<'a, 'b>(std::slice::Iter<'b, &'a str>);

impl<'a> SeqAccess<'a> for Values<'a, '_> {
    type Error = serde_json::Error;

    fn next_element_seed<T: DeserializeSeed<'a>>(&mut self, seed: T) -> serde_json::Result<Option<T::Value>> {
        let Some(text) = self.0.next() else { return Ok(None) };
        let mut json = serde_json::Deserializer::from_str(text);
        let value = seed.deserialize(&mut json)?;
        json.end().map(|()| Some(value))
    }
}

#[cfg(test)]
mod tests {
    use crate::batch::{Record, parse_line};

    #[test]
    fn a_line_with_any_damage_reads_as_serde_reads_it_or_not_at_all() {
        let example = include_str!("../../batches/example/batch_2026_12_25_143541.jsonl");
        let lines: Vec<_> = example.lines().collect();
        let pieces = ["\"", "\\", "\\\"", ",", "}", "{", "[", " ", "\t", "0", "-", "e", ".", "é", "null", ""];
        let mut random = fastrand::Rng::with_seed(1);
        let mut taken = 0;
        for _ in 0..20_000 {
            let mut line = lines[random.usize(..lines.len())].as_bytes().to_vec();
            let at = random.usize(..line.len() - 1);
            line.splice(at..at + random.usize(..3), pieces[random.usize(..pieces.len())].bytes());
            if let Some((record, _)) = Record::parse_in_order(&line) {
                assert_eq!(Ok(record), parse_line(&line), "{}", String::from_utf8_lossy(&line));
                taken += 1;
            }
        }
        assert!(taken > 1000, "{taken}");
        assert!(lines.iter().all(|line| Record::parse_in_order(line.as_bytes()).is_some()));
    }
}
