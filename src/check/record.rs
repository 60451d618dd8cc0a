//! What must hold of each record, taken alone.

use std::fmt::Display;

use chrono::DateTime;

use super::log::Remarks;
use crate::batch::{Mode, Record, experiment_id, experiment_number, parse_line};
use crate::number::Number;
use crate::operations::{Cell, Members};
use crate::text::excerpt;

/// What a batch's records are held to.
#[derive(Clone, Copy)]
pub(super) struct Standard {
    /// With llmcalc's side files, it is the letter of the format.
    pub(super) is_ours: bool,
    /// Parquet has no spellings, and its numbers are doubles.
    pub(super) is_parquet: bool,
}

fn fields() -> impl Iterator<Item = &'static str> {
    Record::COLUMNS.iter().map(|column| column.name)
}

/// Checks a line against the schema, and gives its record if it can be read.
pub(super) fn check_line(line: &[u8], standard: Standard, remarks: &mut Remarks) -> Option<Record> {
    if let Some((record, values)) = Record::parse_in_order(line)
        && (standard.is_parquet || fields().zip(values).all(|(name, json)| is_usual(name, json)))
    {
        return Some(record);
    }
    let members = match parse_line::<Members>(line) {
        Ok(members) => members,
        Err(cause) => {
            remarks.problem(format!("the line is not a JSON object ({cause}); restore it or remove it"));
            return None;
        }
    };
    let complete = members.names.iter().map(|name| &**name).eq(fields()) || check_names(&members, remarks);
    let record = Record::parse(line);
    match &record {
        Ok(_) if !standard.is_parquet => check_spellings(&members, remarks),
        Err(cause) if complete => remarks.problem(cause.clone()),
        _ => {}
    }
    record.ok().filter(|_| complete)
}

/// Says how the names differ from the 28, and whether all of those are there.
fn check_names(members: &Members, remarks: &mut Remarks) -> bool {
    let listed = |names: &[&str]| {
        names.iter().take(28).map(|name| format!("\"{}\"", excerpt(name, 50))).collect::<Vec<_>>().join(", ")
    };
    let found: Vec<&str> = members.names.iter().map(|name| &**name).collect();
    let missing: Vec<_> = fields().filter(|name| !found.contains(name)).collect();
    let extra: Vec<_> = found.iter().copied().filter(|name| fields().all(|known| known != *name)).collect();
    if !missing.is_empty() {
        remarks.problem(format!(
            "missing: {}; a record has all 28 fields, with null for no value",
            listed(&missing)
        ));
    }
    if !extra.is_empty() {
        remarks.problem(format!("unknown: {}; a record has its 28 fields and no other", listed(&extra)));
    } else if found.len() == Record::COLUMNS.len() && missing.is_empty() {
        remarks.deviation("order", "the fields are not in the usual order");
    }
    missing.is_empty()
}

fn check_spellings(members: &Members, remarks: &mut Remarks) {
    for (name, cell) in members.names.iter().zip(&members.cells) {
        match cell {
            Cell::Text(_) if is_result(name) => {
                remarks.deviation("quoted", format!("\"{name}\" is a string, where the schema has a number"));
            }
            Cell::Exact(digits) if is_huge_integer(digits) => {
                remarks.deviation(
                    "huge",
                    format!("\"{name}\" is a bare integer beyond 2^53, which some loaders refuse"),
                );
            }
            _ => {}
        }
    }
}

/// Whether [`check_spellings`] has nothing to say about the field `name` with this JSON.
fn is_usual(name: &str, json: &str) -> bool {
    if json.starts_with('"') { !is_result(name) } else { !is_huge_integer(json) }
}

fn is_result(name: &str) -> bool {
    name.ends_with("_result") || name == "difference"
}

fn is_huge_integer(digits: &str) -> bool {
    digits.len() > 15
        && !digits.contains(['.', 'e', 'E'])
        && !digits.parse::<i64>().is_ok_and(|n| n.unsigned_abs() <= 1 << 53)
}

/// Checks the forms of the ids and the time, and the three differences.
pub(super) fn check_values(record: &Record, standard: Standard, remarks: &mut Remarks) {
    let required = [
        ("experiment_id", &record.experiment_id),
        ("batch_id", &record.batch_id),
        ("operation_id", &record.operation_id),
        ("model", &record.model),
    ];
    for (name, _) in required.iter().filter(|(_, text)| text.is_empty()) {
        remarks.problem(format!("\"{name}\" is empty"));
    }
    if experiment_number(&record.experiment_id)
        .is_none_or(|number| experiment_id(number) != record.experiment_id)
    {
        remarks.deviation(
            "id",
            format!(
                "\"experiment_id\" is \"{}\", not of the form arith_000001",
                excerpt(&record.experiment_id, 40)
            ),
        );
    }
    if DateTime::parse_from_rfc3339(&record.timestamp).is_err() {
        remarks.deviation(
            "time",
            format!(
                "\"timestamp\" is \"{}\", not of the form 2026-06-26T12:00:00Z",
                excerpt(&record.timestamp, 40)
            ),
        );
    }
    let [alone, aided] = Mode::BOTH.map(|mode| record.mode(mode));
    if [alone.latency_seconds, aided.latency_seconds, alone.cost, aided.cost]
        .iter()
        .flatten()
        .any(|figure| *figure < 0.0)
    {
        remarks.problem("a latency or a cost is negative");
    }
    let (difference, latency, cost) = record.differences();
    // Other programs' results may lie beyond a double's range, where ours are null.
    let exact = || alone.result.zip(aided.result).map(|(a, b)| a - b);
    let is_null_here = difference.is_none() && record.difference.as_ref().is_some_and(Number::is_subnormal);
    if record.difference != difference
        && ((standard.is_ours && !is_null_here) || record.difference != exact())
    {
        let double = |number: Option<&Number>| number.map(Number::to_f64);
        let noise = is_noise(
            double(record.difference.as_ref()),
            double(difference.as_ref()),
            [alone.result, aided.result].map(double),
        );
        report_difference(
            "difference",
            record.difference.as_ref(),
            difference.as_ref(),
            noise,
            standard,
            remarks,
        );
    }
    for (name, found, expected, sides) in [
        (
            "latency_difference_seconds",
            record.latency_difference_seconds,
            latency,
            [alone.latency_seconds, aided.latency_seconds],
        ),
        ("cost_difference", record.cost_difference, cost, [alone.cost, aided.cost]),
    ] {
        if found != expected {
            report_difference(name, found, expected, is_noise(found, expected, sides), standard, remarks);
        }
    }
}

/// Whether `found` is what subtracting the `sides` as doubles could give.
fn is_noise(found: Option<f64>, expected: Option<f64>, sides: [Option<f64>; 2]) -> bool {
    let size = sides.iter().flatten().fold(0.0, |size, side| side.abs().max(size));
    found.zip(expected).is_some_and(|(found, expected)| (found - expected).abs() <= 4.0 * f64::EPSILON * size)
}

fn report_difference<T: Display>(
    name: &str,
    found: Option<T>,
    expected: Option<T>,
    noise: bool,
    standard: Standard,
    remarks: &mut Remarks,
) {
    let shown =
        |value: &Option<T>| value.as_ref().map_or("null".into(), |value| excerpt(&value.to_string(), 60));
    let message = format!("\"{name}\" is {}, but the two modes give {}", shown(&found), shown(&expected));
    if !noise {
        remarks.problem(message);
    } else if !standard.is_parquet {
        remarks.deviation("noise", format!("{message}: that is float noise"));
    }
}
