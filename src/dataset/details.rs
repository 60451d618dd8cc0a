//! A row of `details/`: what the 28 fields cannot hold.

use std::sync::LazyLock;

use super::description::Description;
use crate::batch::columns::{Column, with_columns};
use crate::batch::journal::{Call, Step, last_calculation};
use crate::batch::{Batch, CalculatorFault, Fault, Manifest, Mark, Mode, Observation, Record};
use crate::error::Result;
use crate::number::Number;
use crate::operations::Operation;
use crate::reply::tool_call::ends_in_call;
use crate::reply::{Asked, LAST_VERSION, Rule, extract, find};
use crate::text::json_name;

with_columns! {
pub(super) struct Details<'a> {
    batch_id: &'a str, Label, "As in `data/`";
    experiment_id: &'a str, Text, "As in `data/`";
    correct_result_exact: Option<String>, Text,
        "The newest result, which may correct the record's, with every digit, as a decimal or as `a/b`";
    llm_only_result_exact: Option<String>, Text, "Every digit";
    llm_with_calculator_result_exact: Option<String>, Text, "Every digit";
    llm_with_calculator_calculator_result_exact: Option<String>, Text,
        "Every digit, as a decimal or as `a/b`";
    difference_exact: Option<String>, Text, "Every digit";
    correct_result_approximate: Option<bool>, Flag, "Whether the known result is itself rounded";
    llm_with_calculator_calculator_result_approximate: Option<bool>, Flag,
        "Whether the true value is irrational, and the calculator's only near it";
    tags: Option<&'a str>, Text, "The question's newest tags, as a JSON object";
    llm_only_provider: Option<String>, Label, "The company that served the call";
    llm_only_finish_reason: Option<&'a str>, Label, "Why the reply ended, such as `stop` or `length`";
    llm_only_reasoning_tokens: Option<u64>, Count,
        "The part of the completion tokens that was reasoning, as reported";
    llm_with_calculator_provider: Option<String>, Label,
        "The companies that served the mode's calls, separated by commas";
    llm_with_calculator_expression_finish_reason: Option<&'a str>, Label,
        "Why the reply that was to give the expression ended";
    llm_with_calculator_finish_reason: Option<&'a str>, Label, "Why the mode's last reply ended";
    llm_with_calculator_reasoning_tokens: Option<u64>, Count,
        "The sum over the mode's calls that reported any";
    settings_id: Option<&'a str>, Label, "The same for batches with the same prompts and settings";
    retry_of: Option<&'a str>, Label,
        "The batch in which this row replaces the one with the same `operation_id`";
    search_round: Option<u64>, Count,
        "The round, from 1, of a search that chose the question by earlier answers; 0 if the round is unknown, and null outside a search";
    llm_only_setup_id: Option<&'a str>, Label,
        "The same, in any batch, for one version of a model that was asked in one way; null if the mode was not run";
    llm_with_calculator_setup_id: Option<&'a str>, Label, "The same, with the calculator";
    llm_only_error_cause: Option<&'a str>, Label, "Whose doing the error is: `model` or `infrastructure`";
    llm_with_calculator_error_cause: Option<&'a str>, Label, "The same, with the calculator";
    llm_only_stated_result: Option<Number>, Result,
        "The number that the reply gives as its answer; null if it gives none, or the mode has an error";
    llm_with_calculator_stated_result: Option<Number>, Result, "The same, with the calculator";
    llm_only_stated_result_exact: Option<String>, Text, "Every digit, as a decimal or as `a/b`";
    llm_with_calculator_stated_result_exact: Option<String>, Text, "Every digit, as a decimal or as `a/b`";
}
}

with_columns! {
/// What follows the details in a batch of a faulty calculator.
pub(super) struct Faulty {
    fault: String, Label, "What was made wrong: `digit`, `power` or `sign`";
    shown_result: Option<String>, Text, "What the model was told in place of the calculator's result; null if nothing was changed";
}
}

impl Faulty {
    pub(super) fn of(fault: CalculatorFault, calls: &[Call]) -> Self {
        Self {
            fault: json_name(fault),
            shown_result: last_calculation(calls).and_then(|used| used.shown.clone()),
        }
    }
}

pub(super) fn columns(is_faulty: bool) -> &'static [Column] {
    static FAULTY: LazyLock<Vec<Column>> = LazyLock::new(|| [Details::COLUMNS, Faulty::COLUMNS].concat());
    if is_faulty { &FAULTY } else { Details::COLUMNS }
}

/// What all the rows of a batch share.
pub(super) struct Shared<'a> {
    manifest: Option<&'a Manifest>,
    description: &'a Description,
    settings_id: Option<String>,
    search_round: Option<u64>,
    pub(super) fault: Option<CalculatorFault>,
}

impl<'a> Shared<'a> {
    pub(super) fn of(batch: &'a Batch, description: &'a Description) -> Self {
        let (manifest, mark) = (batch.manifest.as_ref(), batch.mark());
        let round = manifest.and_then(|manifest| manifest.round).unwrap_or(0);
        Self {
            manifest,
            description,
            settings_id: manifest.map(Manifest::settings_id),
            search_round: (mark == Some(Mark::Search)).then_some(round.into()),
            fault: mark.and_then(Mark::fault),
        }
    }

    /// The operation of `observation`, with its newest result and tags.
    pub(super) fn operation(&self, observation: &Observation<'_>) -> Result<Option<Operation>> {
        match observation.index.and_then(|index| self.description.corrected.get(&index)) {
            Some(corrected) => Ok(Some(corrected.clone())),
            None => observation.operation(),
        }
    }
}

impl<'a> Details<'a> {
    pub(super) fn of(
        record: &'a Record,
        operation: Option<&'a Operation>,
        calls: &'a [Call],
        faults: [Option<Fault>; 2],
        batch: &'a Shared<'a>,
    ) -> Self {
        let operation = operation.filter(|operation| operation.id == record.operation_id);
        let computed = record.llm_with_calculator_calculator_result.as_ref();
        // A record that was corrected by hand outranks the journal.
        let calculation = last_calculation(calls).filter(|used| {
            used.result.as_ref().is_some_and(|exact| {
                computed.map_or(exact.stored().is_none(), |computed| computed.nearest() == exact.nearest())
            })
        });
        // A record has null for a last number beyond a double's range.
        let last_number = |mode| {
            let fields = record.mode(mode);
            let beyond = || {
                batch.manifest.filter(|manifest| manifest.last_number_version == LAST_VERSION)?;
                extract(Rule::Last, fields.answer?, None).filter(|number| number.stored().is_none())
            };
            fields.result.cloned().or_else(beyond).as_ref().map(Number::to_string)
        };
        let of_mode = |mode| calls.iter().filter(move |call| call.step.mode() == mode);
        let replies = |mode| of_mode(mode).filter_map(|call| call.reply.as_ref());
        let finish_reason = |call: Option<&'a Call>| call?.reply.as_ref()?.finish_reason.as_deref();
        let reasoning_tokens =
            |mode| replies(mode).filter_map(|reply| reply.usage.reasoning_tokens).reduce(u64::saturating_add);
        let providers = |mode| {
            let names = replies(mode).filter_map(|reply| reply.provider.clone());
            names.reduce(|all, name| {
                if all.split(", ").any(|known| known == name) || all == name {
                    all
                } else {
                    format!("{all}, {name}")
                }
            })
        };
        let setup_id = |mode: Mode| batch.description.setup_ids[mode as usize].as_deref();
        let cause = |mode: Mode| {
            faults[mode as usize]
                .map(|fault| if fault.is_models_doing() { "model" } else { "infrastructure" })
        };
        let stated = Mode::BOTH.map(|mode| {
            let answer = record.mode(mode).answer?;
            (faults[mode as usize].is_none() && !ends_in_call(answer))
                .then(|| stated(answer, record, operation))?
        });
        let (alone, aided) = (Mode::LlmOnly, Mode::LlmWithCalculator);
        Self {
            batch_id: &record.batch_id,
            experiment_id: &record.experiment_id,
            correct_result_exact: operation
                .map(Operation::result)
                .or(record.correct_result.as_ref())
                .map(Number::to_string),
            llm_only_result_exact: last_number(alone),
            llm_with_calculator_result_exact: last_number(aided),
            llm_with_calculator_calculator_result_exact: calculation
                .and_then(|used| used.result.as_ref())
                .or(computed)
                .map(Number::to_string),
            difference_exact: record.difference.as_ref().map(Number::to_string),
            correct_result_approximate: operation.map(|operation| operation.approximate),
            llm_with_calculator_calculator_result_approximate: calculation.map(|used| used.approximate),
            tags: operation.and_then(|operation| operation.tags.json()),
            llm_only_provider: providers(alone),
            llm_only_finish_reason: finish_reason(of_mode(alone).next_back()),
            llm_only_reasoning_tokens: reasoning_tokens(alone),
            llm_with_calculator_provider: providers(aided),
            llm_with_calculator_expression_finish_reason: finish_reason(
                of_mode(aided).find(|call| call.step != Step::FinalAnswer),
            ),
            llm_with_calculator_finish_reason: finish_reason(of_mode(aided).next_back()),
            llm_with_calculator_reasoning_tokens: reasoning_tokens(aided),
            settings_id: batch.settings_id.as_deref(),
            retry_of: batch.manifest.and_then(|manifest| manifest.retry_of.as_deref()),
            search_round: batch.search_round,
            llm_only_setup_id: setup_id(alone),
            llm_with_calculator_setup_id: setup_id(aided),
            llm_only_error_cause: cause(alone),
            llm_with_calculator_error_cause: cause(aided),
            llm_only_stated_result: stated[0].as_ref().and_then(Number::stored),
            llm_with_calculator_stated_result: stated[1].as_ref().and_then(Number::stored),
            llm_only_stated_result_exact: stated[0].as_ref().map(Number::to_string),
            llm_with_calculator_stated_result_exact: stated[1].as_ref().map(Number::to_string),
        }
    }
}

fn stated(answer: &str, record: &Record, operation: Option<&Operation>) -> Option<Number> {
    let language = operation.and_then(|operation| operation.tags.text("language"));
    let base = operation.and_then(|operation| operation.tags.base());
    let asked = Asked { question: &record.question, language: language.as_deref(), base };
    find(Rule::Stated, answer, asked).map(|found| found.value)
}
