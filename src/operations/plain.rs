//! The plain form of an operations file, which `generate` writes and the schema describes.

use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;

use super::{Operation, Tags};
use crate::number::Number;

/// A question with its known result.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Operation")]
struct Plain<'a> {
    /// Unique within the file. Without it, the position gives `op_000001`.
    #[schemars(extend("type" = ["string", "number", "null"]))]
    id: Option<&'a str>,
    /// The question, which a model gets byte for byte.
    #[schemars(pattern(r"\S"))]
    operation: &'a str,
    /// Exact at any size: a number, or a string such as "28,454" or "1/3".
    #[schemars(with = "String", pattern("[0-9]"), extend("type" = ["number", "string"]))]
    result: &'a RawValue,
    /// Whether the result is itself rounded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    approximate: bool,
    /// Free-form labels. Reports know operator, x, y, x_digits, y_digits, notation, variant and pair.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    tags: Option<&'a Tags>,
}

/// The JSON Schema of an operations file in its plain form.
#[cfg(test)]
pub(crate) fn file_schema() -> schemars::Schema {
    /// An operations file in its plain form.
    #[derive(Serialize, JsonSchema)]
    struct OperationsFile<'a>(#[schemars(length(min = 1))] Vec<Plain<'a>>);

    schemars::schema_for!(OperationsFile)
}

/// A JSON number if a reader that uses doubles gets every digit of it, and else a string.
pub(super) fn number_json(number: &Number) -> String {
    let text = number.to_string();
    let fits = !text.contains('/') && text.bytes().filter(u8::is_ascii_digit).count() <= 15;
    if fits { text } else { format!("\"{text}\"") }
}

/// Writes one operation a line: as JSONL with `lines`, and else as a JSON array.
pub(crate) fn write(operations: &[Operation], lines: bool, out: &mut dyn Write) -> io::Result<()> {
    let (opening, between, closing) = if lines { ("", "\n", "\n") } else { ("[\n  ", ",\n  ", "\n]\n") };
    for (index, operation) in operations.iter().enumerate() {
        out.write_all(if index == 0 { opening } else { between }.as_bytes())?;
        let plain = Plain {
            id: Some(&operation.id),
            operation: &operation.question,
            result: &RawValue::from_string(number_json(&operation.result))?,
            approximate: operation.approximate,
            tags: Some(&operation.tags).filter(|tags| !tags.is_empty()),
        };
        serde_json::to_writer(&mut *out, &plain)?;
    }
    out.write_all(closing.as_bytes())
}
