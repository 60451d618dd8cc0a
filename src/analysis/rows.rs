//! The answers table: a row for each answer, with its verdict.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::json;

use super::labels;
use super::load::{Judged, Pass, load};
use super::options::Options;
use super::sources::Sources;
use super::verdict::{Reading, Verdict};
use crate::batch::Damaged;
use crate::batch::columns::with_columns;
use crate::error::Result;
use crate::number::Number;
use crate::reply::Rule;
use crate::text::json_name;

with_columns! {
#[derive(Serialize)]
pub(crate) struct Row<'a> {
    pub(crate) label: &'a str, Label, "The setup, as the report names it";
    model: &'a str, Label, "As in the record";
    pub(crate) mode: &'a str, Label, "`llm_only` or `llm_with_calculator`";
    pub(crate) batch_id: &'a str, Label, "As in the record";
    pub(crate) experiment_id: &'a str, Text, "As in the record";
    operation_id: &'a str, Text, "As in the record";
    pub(crate) question: &'a str, Text, "As it was asked";
    pub(crate) correct_result: String, Text, "Every digit, as a decimal or as `a/b`";
    pub(crate) answer: Option<&'a str>, Text, "The raw reply";
    pub(crate) value: Option<String>, Text, "The number that the rule read";
    pub(crate) outcome: String, Label, "What became of the answer";
    shortened: bool, Flag, "Whether it is right only because a quotient or a function's value may be rounded or cut";
    pub(crate) mistake: Option<String>, Label, "The kind of a wrong number";
    right_in_base_10: Option<bool>, Flag, "In another base: whether it is not right, and would be in base 10";
    provenance: Option<String>, Label, "Where the calculator mode's number came from";
    pub(crate) failure: Option<String>, Label, "The step that first failed the calculator mode";
    pub(crate) error: Option<&'a str>, Text, "As in the record";
    rule: &'a str, Label, "The rule that read the reply";
    pub(crate) last_value: Option<String>, Text, "The number that the last-number rule reads";
    pub(crate) expression: Option<&'a str>, Text, "What the calculator was given";
    pub(crate) calculator_result: Option<String>, Text, "What it gave";
    fault: Option<String>, Label, "How the calculator's result was made wrong on purpose";
    pub(crate) shown_result: Option<&'a str>, Text, "What the model was then told in its place";
    trust: Option<String>, Label, "What the model did with that";
    pub(crate) confidence: Option<f64>, Measure, "The model's probability of the tokens of its number";
    latency_seconds: Option<f64>, Measure, "Summed over the mode's calls";
    cost: Option<f64>, Measure, "US dollars, as the service reported them";
    assumed_cost: Option<f64>, Measure, "US dollars worked out from the price, where the service reported none";
    prompt_tokens: Option<u64>, Count, "Summed over the mode's calls";
    completion_tokens: Option<u64>, Count, "Summed over the mode's calls";
    pub(crate) reasoning: Option<&'a str>, Text, "What the model thought before it replied, in all the mode's calls";
    pub(crate) reasoning_tokens: Option<u64>, Count, "The part of the completion tokens that was reasoning, where it was counted";
    tool_calls: u64, Count, "How often the model called the calculator as a tool";
    #[serde(serialize_with = "as_json")]
    expressions: String, Text, "All that the calculator was given, in order, as a JSON list";
    equations: u64, Count, "How many equations in the reply and its reasoning could be checked";
    false_equations: u64, Count, "How many of them are false";
    pub(crate) first_false_equation: Option<&'a str>, Text, "As it was written";
    pub(crate) first_false_equation_exact: Option<String>, Text, "The exact value of its left side";
    operator: Option<String>, Label, "From the tags, or else as the question reads";
    digits: Option<u64>, Count, "The length of the longer operand";
    carries: Option<u64>, Count, "Of an addition or a subtraction";
    question_id: String, Text, "The same for every answer to one question";
    cluster_id: String, Text, "The same for every form of one problem";
    #[serde(serialize_with = "as_json")]
    tags: &'a str, Text, "The question's tags, as a JSON object";
    #[serde(serialize_with = "as_json")]
    settings: &'a str, Text, "The setup's settings and run tags, as a JSON object";
}
}

fn as_json<S: serde::Serializer>(json: &str, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    let object: &serde_json::value::RawValue =
        serde_json::from_str(json).map_err(serde::ser::Error::custom)?;
    object.serialize(serializer)
}

/// Which rows to give, beyond what [`Options::conditions`] select.
#[derive(Default)]
pub(crate) struct RowFilter {
    /// Any of these, or all if there are none.
    pub(crate) outcomes: Vec<Verdict>,
    /// Only those from which `stated` and `last` take different numbers.
    pub(crate) rules_differ: bool,
}

/// The answers in a set of batches, ready to be gone through.
pub(crate) struct Rows {
    pub(crate) sources: Sources,
    /// The batches and lines that are left out.
    pub(crate) damaged: Vec<Damaged>,
    options: Options,
    /// Each setup's label, and its settings as JSON.
    setups: Vec<(String, String)>,
    /// For each batch, whether it is contested.
    contested: Vec<bool>,
    /// The numbers of the answers of those batches that stand.
    standing: HashSet<u32>,
}

impl Rows {
    /// Reads the batches once, to learn their setups and which answers others stand in for.
    pub(crate) fn open(sources: Sources, options: Options) -> Result<Self> {
        let mut answers = load(&sources, &options, None, Pass::KeepContested)?;
        labels::label(&mut answers.setups);
        Ok(Self {
            standing: answers.groups.iter().flat_map(|group| &group.rows).map(|row| row.number).collect(),
            contested: answers.batches.iter().map(|batch| batch.is_contested).collect(),
            setups: answers
                .setups
                .into_iter()
                .map(|it| (it.label, json!(it.settings.unwrap_or_default()).to_string()))
                .collect(),
            damaged: answers.damaged,
            sources,
            options,
        })
    }

    /// Reads them again, and gives `take` each row as it comes.
    pub(crate) fn each(
        &self,
        filter: &RowFilter,
        mut take: impl FnMut(&Row<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut visit = |judged: &Judged<'_>| {
            let answer = judged.answer;
            let stands = !self.contested[answer.batch as usize] || self.standing.contains(&answer.number);
            let is_wanted = (filter.outcomes.is_empty() || filter.outcomes.contains(&answer.verdict()))
                && (answer.rules_differ || !filter.rules_differ);
            // A batch that is being written may have gained its first record since the first reading.
            let setup = self.setups.get(judged.setup);
            let (label, settings) =
                setup.map_or((&*judged.record.model, "{}"), |(label, settings)| (label, settings));
            if stands && is_wanted && answer.question.is_selected {
                take(&Row::of(judged, label, settings))
            } else {
                Ok(())
            }
        };
        load(&self.sources, &self.options, None, Pass::Visit(&mut visit)).map(drop)
    }
}

impl<'a> Row<'a> {
    /// Its value in the column `name`, unless that is null.
    pub(super) fn text(&self, name: &str) -> Option<String> {
        let (_, cell) = Self::COLUMNS.iter().zip(self.cells()).find(|(column, _)| column.name == name)?;
        cell.text().map(String::from)
    }

    pub(super) fn of(judged: &Judged<'a>, label: &'a str, settings: &'a str) -> Self {
        let Judged { answer, record, mode, reference, tags, calculation, .. } = *judged;
        let (fields, question) = (record.mode(mode), &answer.question);
        let value = |reading: &Reading| reading.value().map(Number::to_string);
        let mut expressions: Vec<_> =
            judged.calls.calculations().filter_map(|used| used.expression.as_deref()).collect();
        if expressions.is_empty() {
            expressions.extend(calculation.map(|(expression, _)| expression));
        }
        let slip = judged.checked.first_slip();
        Self {
            label,
            model: &record.model,
            mode: mode.name(),
            batch_id: &record.batch_id,
            experiment_id: &record.experiment_id,
            operation_id: &record.operation_id,
            question: &record.question,
            correct_result: reference.result.to_string(),
            answer: fields.answer,
            value: value(&judged.readings[0]),
            outcome: json_name(answer.verdict()),
            shortened: answer.is_shortened,
            mistake: answer.mistake.map(json_name),
            right_in_base_10: answer.right_in_base_10,
            provenance: answer.aid.map(|aid| json_name(aid.source)),
            failure: answer.aid.and_then(|aid| aid.failure).map(json_name),
            error: fields.error,
            rule: judged.rules[0].name(),
            last_value: value(&Reading::of(&fields, answer.fault, Rule::Last, reference)),
            expression: calculation.map(|(expression, _)| expression),
            calculator_result: calculation.and_then(|(_, result)| result).map(Number::to_string),
            fault: judged.faulty.map(|(fault, _)| json_name(fault)),
            shown_result: judged.faulty.and_then(|(_, shown)| shown),
            trust: answer.trust.map(json_name),
            confidence: judged.confidence,
            latency_seconds: fields.latency_seconds,
            cost: fields.cost,
            assumed_cost: answer.cost.get().filter(|_| answer.is_cost_assumed),
            prompt_tokens: fields.prompt_tokens,
            completion_tokens: fields.completion_tokens,
            reasoning: judged.reasoning,
            reasoning_tokens: answer.reasoning_tokens(),
            tool_calls: answer.tool_calls.into(),
            expressions: json!(expressions).to_string(),
            equations: answer.equations.into(),
            false_equations: answer.false_equations.into(),
            first_false_equation: slip.as_ref().map(|slip| slip.text),
            first_false_equation_exact: slip.map(|slip| slip.exact.to_string()),
            operator: judged.operator.clone(),
            digits: question.digits.map(|(x, y)| x.max(y).into()),
            carries: question.carries.map(u64::from),
            question_id: format!("q{:016x}", question.key),
            cluster_id: format!("c{:016x}", question.cluster()),
            tags: tags.json().unwrap_or("{}"),
            settings,
        }
    }
}
