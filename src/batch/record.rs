//! One line of a batch: the published 28 fields.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::columns::with_columns;
use super::in_order;
use super::lines::parse;
use crate::number::{self, Number};
use crate::operations::Members;
use crate::text::excerpt;

with_columns! {
/// What one model did with one question, in both modes: one line of a batch.
///
/// A mode that was not run has all its fields null. A number beyond a double's range is null too.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Record {
    /// Such as `arith_000001`. With `batch_id`, the record's key.
    pub experiment_id: String, Text, "With `batch_id`, the row's key";
    /// Such as `batch_2026_06_26_120000`; also the file's name.
    pub batch_id: String, Label, "The run that made the row";
    /// When the question's first call began, in UTC.
    pub timestamp: String, Time, "When the question's first call began";
    /// The operation's id in its file.
    pub operation_id: String, Text,
        "The question's id. Batches from other folders may use the same id for another question";
    /// The operation's text, unchanged.
    pub question: String, Text, "The question, unchanged";
    /// The operation's result.
    #[serde(default, with = "number::json")]
    #[schemars(with = "Option<f64>")]
    pub correct_result: Option<Number>, Result, "The known result";
    /// The model's name; `NAME:QUANT` for a local one.
    pub model: String, Label, "The model; `NAME:QUANT` for a local one";
    /// LLM only: the final reply's content, unchanged.
    pub llm_only_answer: Option<String>, Text, "The reply, unchanged";
    /// LLM only: the last number in the answer.
    #[serde(default, with = "number::json")]
    #[schemars(with = "Option<f64>")]
    pub llm_only_result: Option<Number>, Result, "The last number in that reply";
    /// LLM only: seconds from sending each call to its last byte, without waits and failed attempts.
    pub llm_only_latency_seconds: Option<f64>, Measure,
        "From sending the call to its last byte, without waits and failed attempts";
    /// LLM only: US dollars as the provider reports them, never estimated.
    pub llm_only_cost: Option<f64>, Measure,
        "US dollars as the provider reported them; null if it reported none";
    /// LLM only: prompt tokens, as reported.
    #[serde(default, deserialize_with = "token_count")]
    pub llm_only_prompt_tokens: Option<u64>, Count, "As reported";
    /// LLM only: completion tokens, as reported.
    #[serde(default, deserialize_with = "token_count")]
    pub llm_only_completion_tokens: Option<u64>, Count, "As reported";
    /// LLM only: total tokens, as reported.
    #[serde(default, deserialize_with = "token_count")]
    pub llm_only_total_tokens: Option<u64>, Count, "As reported";
    /// LLM only: a stable error code, then optionally a colon and a detail.
    pub llm_only_error: Option<String>, Label, "Null, or an error code and perhaps `: detail`";
    /// With calculator: the final reply's content, unchanged.
    pub llm_with_calculator_answer: Option<String>, Text, "The final reply, unchanged";
    /// With calculator: the last number in the answer.
    #[serde(default, with = "number::json")]
    #[schemars(with = "Option<f64>")]
    pub llm_with_calculator_result: Option<Number>, Result,
        "The last number in that reply. The model wrote it, unless the inline calculator put it in";
    /// With calculator: seconds from sending each call to its last byte, without waits and failed attempts.
    pub llm_with_calculator_latency_seconds: Option<f64>, Measure, "The sum over the mode's calls";
    /// With calculator: US dollars as the provider reports them, never estimated.
    pub llm_with_calculator_cost: Option<f64>, Measure, "The sum over the mode's calls, in US dollars";
    /// With calculator: prompt tokens, as reported.
    #[serde(default, deserialize_with = "token_count")]
    pub llm_with_calculator_prompt_tokens: Option<u64>, Count, "The sum over the mode's calls";
    /// With calculator: completion tokens, as reported.
    #[serde(default, deserialize_with = "token_count")]
    pub llm_with_calculator_completion_tokens: Option<u64>, Count, "The sum over the mode's calls";
    /// With calculator: total tokens, as reported.
    #[serde(default, deserialize_with = "token_count")]
    pub llm_with_calculator_total_tokens: Option<u64>, Count, "The sum over the mode's calls";
    /// With calculator: a stable error code, then optionally a colon and a detail.
    pub llm_with_calculator_error: Option<String>, Label,
        "Null, or an error code and perhaps `: detail`";
    /// The expression that the model wrote, kept even if it failed to evaluate.
    pub llm_with_calculator_calculator_expression: Option<String>, Text,
        "The expression that the model wrote, even if it failed to evaluate";
    /// What the calculator computed.
    #[serde(default, with = "number::json")]
    #[schemars(with = "Option<f64>")]
    pub llm_with_calculator_calculator_result: Option<Number>, Result,
        "What the calculator computed from it";
    /// `llm_only_result` minus `llm_with_calculator_result`, computed exactly.
    #[serde(default, with = "number::json")]
    #[schemars(with = "Option<f64>")]
    pub difference: Option<Number>, Result,
        "`llm_only_result` − `llm_with_calculator_result`, taken before rounding";
    /// The latency alone minus the latency with the calculator.
    pub latency_difference_seconds: Option<f64>, Measure,
        "The latency alone − the latency with the calculator";
    /// The cost alone minus the cost with the calculator.
    pub cost_difference: Option<f64>, Measure, "The cost alone − the cost with the calculator";
}
}

/// One of the two ways in which a question is asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Mode {
    LlmOnly,
    LlmWithCalculator,
}

impl Mode {
    pub(crate) const BOTH: [Self; 2] = [Self::LlmOnly, Self::LlmWithCalculator];

    /// As in JSON, and at the start of its fields' names.
    pub(crate) fn name(self) -> &'static str {
        ["llm_only", "llm_with_calculator"][self as usize]
    }
}

/// The eight fields that each mode has.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct ModeFields<'a> {
    pub(crate) answer: Option<&'a str>,
    pub(crate) result: Option<&'a Number>,
    pub(crate) latency_seconds: Option<f64>,
    pub(crate) cost: Option<f64>,
    pub(crate) prompt_tokens: Option<u64>,
    pub(crate) completion_tokens: Option<u64>,
    pub(crate) total_tokens: Option<u64>,
    pub(crate) error: Option<&'a str>,
}

impl ModeFields<'_> {
    pub(crate) fn was_run(&self) -> bool {
        *self != Self::default()
    }
}

impl Record {
    /// Reads one line. The error says what is wrong, and leaves the place to the caller.
    pub(crate) fn parse(line: &[u8]) -> Result<Self, String> {
        match Self::parse_in_order(line) {
            Some((record, _)) => Ok(record),
            None => parse(line).map_err(|cause| Self::wrong_types(line).unwrap_or(cause)),
        }
    }

    /// Reads a line that is laid out as llmcalc writes it, and gives the JSON of each field too.
    pub(crate) fn parse_in_order(line: &[u8]) -> Option<(Self, [&str; Self::COLUMNS.len()])> {
        let values = in_order::split(line, Self::COLUMNS)?;
        Some((in_order::parse(&values)?, values))
    }

    /// Names the fields whose values a record cannot have, by trying each in a record that is valid.
    fn wrong_types(line: &[u8]) -> Option<String> {
        let members: Members = parse(line).ok()?;
        let wrong = members.names.iter().zip(&members.cells).filter_map(|(name, cell)| {
            let mut others = serde_json::to_value(Self::default()).ok()?;
            others.as_object_mut()?.remove(&**name)?;
            let json = cell.json().unwrap_or("null".into());
            let record = format!("{{\"{name}\":{json},{}", &others.to_string()[1..]);
            let cause = parse::<Self>(record.as_bytes()).err()?.replace("f64", "a number");
            let cause = cause.rsplit_once(" at column ").map_or(&*cause, |(cause, _)| cause);
            Some(format!("\"{name}\" cannot be {} ({})", excerpt(&json, 40), excerpt(cause, 120)))
        });
        Some(wrong.take(Self::COLUMNS.len()).collect::<Vec<_>>().join("; ")).filter(|wrong| !wrong.is_empty())
    }

    pub(crate) fn mode(&self, mode: Mode) -> ModeFields<'_> {
        match mode {
            Mode::LlmOnly => ModeFields {
                answer: self.llm_only_answer.as_deref(),
                result: self.llm_only_result.as_ref(),
                latency_seconds: self.llm_only_latency_seconds,
                cost: self.llm_only_cost,
                prompt_tokens: self.llm_only_prompt_tokens,
                completion_tokens: self.llm_only_completion_tokens,
                total_tokens: self.llm_only_total_tokens,
                error: self.llm_only_error.as_deref(),
            },
            Mode::LlmWithCalculator => ModeFields {
                answer: self.llm_with_calculator_answer.as_deref(),
                result: self.llm_with_calculator_result.as_ref(),
                latency_seconds: self.llm_with_calculator_latency_seconds,
                cost: self.llm_with_calculator_cost,
                prompt_tokens: self.llm_with_calculator_prompt_tokens,
                completion_tokens: self.llm_with_calculator_completion_tokens,
                total_tokens: self.llm_with_calculator_total_tokens,
                error: self.llm_with_calculator_error.as_deref(),
            },
        }
    }

    /// What the three differences should be, given the other fields: of the results, the
    /// latencies and the costs. Decimals are subtracted as written, so no float noise appears.
    pub(crate) fn differences(&self) -> (Option<Number>, Option<f64>, Option<f64>) {
        let [alone, aided] = Mode::BOTH.map(|mode| self.mode(mode));
        let minus = |a: Option<f64>, b: Option<f64>| number::decimal_sum([a?, -b?]);
        (
            alone.result.zip(aided.result).and_then(|(a, b)| (a - b).stored()),
            minus(alone.latency_seconds, aided.latency_seconds),
            minus(alone.cost, aided.cost),
        )
    }
}

/// `arith_000001` for 1.
pub(crate) fn experiment_id(number: u64) -> String {
    format!("arith_{number:06}")
}

/// 1 for `arith_000001`.
pub(crate) fn experiment_number(id: &str) -> Option<u64> {
    id.strip_prefix("arith_").filter(|digits| !digits.starts_with('+'))?.parse().ok()
}

/// Takes `12.0` too, which is how pandas writes a count in a column that has nulls.
fn token_count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    match Option::<f64>::deserialize(deserializer)? {
        Some(count) if count < 0.0 || count.fract() != 0.0 => {
            Err(de::Error::custom(format!("{count} is not a count of tokens")))
        }
        count => Ok(count.map(|count| count as u64)),
    }
}
