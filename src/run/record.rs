//! From a question's calls to its record.

use crate::batch::journal::{self, Call, last_calculation};
use crate::batch::{Manifest, Mode, Record};
use crate::model::Usage;
use crate::number::{Number, decimal_sum};
use crate::operations::Operation;
use crate::reply::{Rule, extract};

/// The record of a question whose modes have all ended, at `position` among its batch's operations.
pub(crate) fn record(manifest: &Manifest, position: usize, operation: Operation, calls: &[Call]) -> Record {
    let [alone, aided] = Mode::BOTH.map(|mode| Seen::of(mode, calls));
    let calculation = last_calculation(calls);
    let mut record = Record {
        experiment_id: manifest.experiment_id(position),
        batch_id: manifest.batch_id.clone(),
        timestamp: calls.first().map(|call| call.started.clone()).unwrap_or_default(),
        operation_id: operation.id,
        question: operation.question,
        correct_result: operation.result.stored(),
        model: manifest.model.name.clone(),
        llm_only_answer: alone.answer,
        llm_only_result: alone.result,
        llm_only_latency_seconds: alone.latency,
        llm_only_cost: alone.usage.cost,
        llm_only_prompt_tokens: alone.usage.prompt_tokens,
        llm_only_completion_tokens: alone.usage.completion_tokens,
        llm_only_total_tokens: alone.usage.total_tokens,
        llm_only_error: alone.error,
        llm_with_calculator_answer: aided.answer,
        llm_with_calculator_result: aided.result,
        llm_with_calculator_latency_seconds: aided.latency,
        llm_with_calculator_cost: aided.usage.cost,
        llm_with_calculator_prompt_tokens: aided.usage.prompt_tokens,
        llm_with_calculator_completion_tokens: aided.usage.completion_tokens,
        llm_with_calculator_total_tokens: aided.usage.total_tokens,
        llm_with_calculator_error: aided.error,
        llm_with_calculator_calculator_expression: calculation.and_then(|used| used.expression.clone()),
        llm_with_calculator_calculator_result: calculation.and_then(|used| used.result.as_ref()?.stored()),
        ..Record::default()
    };
    (record.difference, record.latency_difference_seconds, record.cost_difference) = record.differences();
    record
}

/// What was seen in one mode.
#[derive(Default)]
struct Seen {
    answer: Option<String>,
    result: Option<Number>,
    latency: Option<f64>,
    usage: Usage,
    error: Option<String>,
}

impl Seen {
    fn of(mode: Mode, calls: &[Call]) -> Self {
        let answer = journal::answer(calls, mode);
        let calls = calls.iter().filter(|call| call.step.mode() == mode);
        let Some(last) = calls.clone().next_back() else { return Self::default() };
        let returned: Vec<_> =
            calls.filter_map(|call| Some((call.latency_seconds, call.reply.as_ref()?.usage))).collect();
        if returned.is_empty() {
            return Self { error: last.error.clone(), ..Self::default() };
        }
        let tokens = |of: fn(&Usage) -> Option<u64>| {
            returned.iter().try_fold(0, |sum: u64, (_, usage)| sum.checked_add(of(usage)?))
        };
        let sum = |terms: Option<Vec<f64>>| decimal_sum(terms?);
        Self {
            result: answer.as_deref().and_then(|answer| extract(Rule::Last, answer, None)?.stored()),
            answer,
            latency: sum(returned.iter().map(|(latency, _)| *latency).collect()),
            usage: Usage {
                prompt_tokens: tokens(|usage| usage.prompt_tokens),
                completion_tokens: tokens(|usage| usage.completion_tokens),
                total_tokens: tokens(|usage| usage.total_tokens),
                reasoning_tokens: None,
                cost: sum(returned.iter().map(|(_, usage)| usage.cost).collect()),
            },
            error: last.error.clone(),
        }
    }
}
