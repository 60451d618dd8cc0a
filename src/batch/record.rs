//! One line of a batch: the published 28 fields.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::number::{self, Number};

/// What one model did with one question, in both modes: one line of a batch.
///
/// A mode that was not run has all its fields null. A number beyond a double's range is null too.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Record {
    /// Such as `arith_000001`. With `batch_id`, the record's key.
    pub experiment_id: String,
    /// Such as `batch_2026_06_26_120000`; also the file's name.
    pub batch_id: String,
    /// When the question's first call began, in UTC.
    pub timestamp: String,
    /// The operation's id in its file.
    pub operation_id: String,
    /// The operation's text, unchanged.
    pub question: String,
    /// The operation's result.
    #[serde(default, with = "number::json")]
    #[schemars(with = "Option<f64>")]
    pub correct_result: Option<Number>,
    /// The model's name; `NAME:QUANT` for a local one.
    pub model: String,
    /// LLM only: the final reply's content, unchanged.
    pub llm_only_answer: Option<String>,
    /// LLM only: the last number in the answer.
    #[serde(default, with = "number::json")]
    #[schemars(with = "Option<f64>")]
    pub llm_only_result: Option<Number>,
    /// LLM only: seconds from sending each call to its last byte, without waits and failed attempts.
    pub llm_only_latency_seconds: Option<f64>,
    /// LLM only: US dollars as the provider reports them, never estimated.
    pub llm_only_cost: Option<f64>,
    /// LLM only: prompt tokens, as reported.
    #[serde(default, deserialize_with = "token_count")]
    pub llm_only_prompt_tokens: Option<u64>,
    /// LLM only: completion tokens, as reported.
    #[serde(default, deserialize_with = "token_count")]
    pub llm_only_completion_tokens: Option<u64>,
    /// LLM only: total tokens, as reported.
    #[serde(default, deserialize_with = "token_count")]
    pub llm_only_total_tokens: Option<u64>,
    /// LLM only: a stable error code, then optionally a colon and a detail.
    pub llm_only_error: Option<String>,
    /// With calculator: the final reply's content, unchanged.
    pub llm_with_calculator_answer: Option<String>,
    /// With calculator: the last number in the answer.
    #[serde(default, with = "number::json")]
    #[schemars(with = "Option<f64>")]
    pub llm_with_calculator_result: Option<Number>,
    /// With calculator: seconds from sending each call to its last byte, without waits and failed attempts.
    pub llm_with_calculator_latency_seconds: Option<f64>,
    /// With calculator: US dollars as the provider reports them, never estimated.
    pub llm_with_calculator_cost: Option<f64>,
    /// With calculator: prompt tokens, as reported.
    #[serde(default, deserialize_with = "token_count")]
    pub llm_with_calculator_prompt_tokens: Option<u64>,
    /// With calculator: completion tokens, as reported.
    #[serde(default, deserialize_with = "token_count")]
    pub llm_with_calculator_completion_tokens: Option<u64>,
    /// With calculator: total tokens, as reported.
    #[serde(default, deserialize_with = "token_count")]
    pub llm_with_calculator_total_tokens: Option<u64>,
    /// With calculator: a stable error code, then optionally a colon and a detail.
    pub llm_with_calculator_error: Option<String>,
    /// The expression that the model wrote, kept even if it failed to evaluate.
    pub llm_with_calculator_calculator_expression: Option<String>,
    /// What the calculator computed.
    #[serde(default, with = "number::json")]
    #[schemars(with = "Option<f64>")]
    pub llm_with_calculator_calculator_result: Option<Number>,
    /// `llm_only_result` minus `llm_with_calculator_result`, computed exactly.
    #[serde(default, with = "number::json")]
    #[schemars(with = "Option<f64>")]
    pub difference: Option<Number>,
    /// The latency alone minus the latency with the calculator.
    pub latency_difference_seconds: Option<f64>,
    /// The cost alone minus the cost with the calculator.
    pub cost_difference: Option<f64>,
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
        super::lines::parse(line)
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
