//! `calls.jsonl`: every call as it ends, and whatever the 28 fields cannot hold.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lines::parse;
use super::{Mode, Transcript};
use crate::model::{Computation, Message, Price, Reply};
use crate::number::Number;

/// One line of the journal. Readers ignore fields and types that they do not know.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Entry {
    Start(Start),
    Call(Box<Call>),
    Attempt(Attempt),
    Probe(Probe),
    Cap(Cap),
    Stop(Stop),
}

/// A run or a resume began.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Start {
    pub(crate) time: String,
    pub(crate) llmcalc_version: String,
    /// The most calls at once.
    pub(crate) concurrency: usize,
    pub(crate) resumed: bool,
    /// For a model in the process.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) computation: Option<Computation>,
    /// The price from here on, if it is not the manifest's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) price: Option<Price>,
    /// US dollars that the cap counts for calls which were in flight when the last run was killed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) assumed_cost: Option<f64>,
}

/// Which of a question's calls this is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Step {
    LlmOnly,
    Expression,
    FinalAnswer,
    /// A round of the conversation in which the calculator is a tool.
    Native,
    /// The question as it is asked alone, or the rest of its reply after a correction.
    Inline,
}

impl Step {
    /// The step whose messages it sends.
    pub(crate) fn prompted_as(self) -> Self {
        if self == Self::Inline { Self::LlmOnly } else { self }
    }

    pub(crate) fn mode(self) -> Mode {
        if self == Self::LlmOnly { Mode::LlmOnly } else { Mode::LlmWithCalculator }
    }
}

/// A call ended for good, with a reply or with the error that its record carries.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Call {
    pub(crate) experiment_id: String,
    pub(crate) step: Step,
    /// When its first attempt began.
    pub(crate) started: String,
    /// How many attempts it took. Each that failed has a line of its own.
    pub(crate) attempts: u32,
    /// Of the attempt that gave the reply.
    pub(crate) latency_seconds: Option<f64>,
    /// Why a reply has no latency.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) no_latency_reason: Option<String>,
    /// US dollars for a reply that came without its cost, worked out from the price. It is no bill.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) assumed_cost: Option<f64>,
    /// As in the record.
    pub(crate) error: Option<String>,
    pub(crate) reply: Option<Reply>,
    /// What the calculator made of each expression in the reply.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) calculations: Vec<Calculation>,
    /// As sent. No reader needs them back, and skipping them makes reading several times faster.
    #[serde(skip_deserializing)]
    pub(crate) messages: Vec<Message>,
}

/// The answer that a record states in `mode`. An expression or a tool call is none, even as the last thing written.
pub(crate) fn answer(calls: &[Call], mode: Mode) -> Option<String> {
    let last = calls.iter().rfind(|call| call.step.mode() == mode)?;
    let reply = last.reply.as_ref().filter(|reply| reply.tool_calls.is_empty())?;
    match last.step {
        Step::Expression => None,
        Step::Inline => Some(Transcript::of(calls).content),
        _ => Some(reply.content.clone()),
    }
}

/// The use of the calculator that a record states: the last, whether or not it gave a result.
pub(crate) fn last_calculation(calls: &[Call]) -> Option<&Calculation> {
    let mut all = calls.iter().flat_map(|call| &call.calculations);
    all.rfind(|used| used.expression.is_some() || used.result.is_some())
}

/// One use of the calculator.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Calculation {
    /// Null if the reply held none.
    pub(crate) expression: Option<String>,
    pub(crate) result: Option<Number>,
    /// What the model was told in place of `result`, in a batch whose settings have a `fault`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) shown: Option<String>,
    /// Whether the true value is irrational, and `result` only near it.
    pub(crate) approximate: bool,
    pub(crate) error: Option<String>,
    /// The calculator that gave this outcome, which in a resumed batch may be later than the manifest's.
    /// Left out for version 1.
    #[serde(default = "first_calculator", skip_serializing_if = "is_first_calculator")]
    pub(crate) calculator_version: u32,
    /// With the inline calculator, where `expression` is the left side of a false equation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) correction: Option<Correction>,
}

/// An exact value that took the place of the model's own. All that the model wrote after its own is dropped.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Correction {
    pub(crate) part: Part,
    /// In characters from the start of that part, as it stands with the earlier calls and their corrections.
    pub(crate) at: usize,
    /// The model's own.
    pub(crate) written: String,
    pub(crate) inserted: String,
}

/// A part of a reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    Reasoning,
    Content,
}

fn first_calculator() -> u32 {
    1
}

fn is_first_calculator(version: &u32) -> bool {
    *version == first_calculator()
}

/// An attempt failed. It is in no record, whatever it cost.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Attempt {
    pub(crate) experiment_id: String,
    pub(crate) step: Step,
    pub(crate) time: String,
    pub(crate) error: String,
    /// Whether no retry was left.
    pub(crate) gave_up: bool,
    /// US dollars; null if unknown.
    pub(crate) cost: Option<f64>,
    /// US dollars that a cap counts in place of an unknown cost. It is no bill.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) assumed_cost: Option<f64>,
    pub(crate) provider: Option<String>,
}

/// A test question was sent, to tell an outage from the faults of single questions.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Probe {
    pub(crate) time: String,
    /// Null if it got a reply.
    pub(crate) error: Option<String>,
    /// US dollars; null if unknown.
    pub(crate) cost: Option<f64>,
    /// As for an attempt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) assumed_cost: Option<f64>,
}

/// A spending cap was set or changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Cap {
    /// US dollars.
    pub(crate) max_cost: f64,
    /// What shares it, this batch included: each is a manifest's `run`, or a batch's id.
    pub(crate) run: Vec<String>,
}

/// A run or a resume ended before the batch was finished.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Stop {
    pub(crate) time: String,
    pub(crate) reason: String,
    /// Whether a resume would meet the same fault.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) permanent: bool,
}

impl Entry {
    /// Reads one line; `None` for a type that this version does not know.
    pub(crate) fn parse(line: &[u8]) -> Result<Option<Self>, String> {
        Ok(Some(match &*kind(line)? {
            "start" => Self::Start(parse(line)?),
            "call" => Self::Call(parse(line)?),
            "attempt" => Self::Attempt(parse(line)?),
            "probe" => Self::Probe(parse(line)?),
            "cap" => Self::Cap(parse(line)?),
            "stop" => Self::Stop(parse(line)?),
            _ => return Ok(None),
        }))
    }
}

/// A line's `type`. Lines as llmcalc writes them start with it, which spares reading the rest.
pub(super) fn kind(line: &[u8]) -> Result<Cow<'_, str>, String> {
    #[derive(Deserialize)]
    struct Typed<'a> {
        #[serde(rename = "type", borrow)]
        kind: Cow<'a, str>,
    }
    if line.starts_with(br#"{"type":"call","#) {
        return Ok("call".into());
    }
    Ok(parse::<Typed>(line)?.kind)
}
