//! One pass over the records, which judges each answer and keeps it as a compact row.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Map, Value};

use super::evidence::Spool;
use super::mistake::{self, Mistake};
use super::origin::{self, BatchInfo, Setup};
use super::provenance::Aid;
use super::questions::{Describer, Occurrences, Question, fingerprint};
use super::rightness::{Precision, Reference};
use super::rows::{Group, MAX_RULES, Measure, Names, Row, Tokens};
use super::summary::Options;
use super::verdict::{Reading, Verdict};
use crate::batch::journal::Entry;
use crate::batch::{Batch, Fault, Faults, Mode, Record};
use crate::dataset::Source;
use crate::error::Result;
use crate::model::ErrorCode;
use crate::number::Number;
use crate::reply::Rule;

/// Every answer in the batches, judged.
pub(super) struct Answers {
    pub(super) batches: Vec<BatchInfo>,
    pub(super) setups: Vec<Setup>,
    /// By setup, then by mode. None is empty.
    pub(super) groups: Vec<Group>,
    pub(super) names: Names,
    pub(super) spool: Option<Spool>,
    /// Records that have no correct result to score against.
    pub(super) unscorable: u64,
    /// Answers that a retry stands in for.
    pub(super) replaced: u64,
}

pub(super) fn load(sources: &[Source], options: &Options, compare: Option<&str>) -> Result<Answers> {
    let mut loader = Loader {
        options,
        describer: Describer::new(compare),
        batches: origin::batches(sources)?,
        setups: Vec::new(),
        groups: Vec::new(),
        spool: options.evidence.then(Spool::new).transpose()?,
        rows: 0,
        unscorable: 0,
    };
    for index in 0..sources.len() {
        loader.read(sources, index)?;
    }
    let Loader { describer, batches, setups, mut groups, spool, unscorable, .. } = loader;
    groups.retain(|group| !group.rows.is_empty());
    let replaced = groups.iter_mut().map(|group| group.settle(|at| batches[at as usize].depth)).sum();
    Ok(Answers { batches, setups, groups, names: describer.names, spool, unscorable, replaced })
}

struct Loader<'a> {
    options: &'a Options,
    describer: Describer<'a>,
    batches: Vec<BatchInfo>,
    setups: Vec<Setup>,
    /// Two for each setup, in the order of [`Mode::BOTH`].
    groups: Vec<Group>,
    spool: Option<Spool>,
    rows: u32,
    unscorable: u64,
}

/// A record with what its side files add.
struct Case<'a> {
    record: &'a Record,
    question: Question,
    reference: Reference<'a>,
    /// The calculator's result.
    computed: Option<&'a Number>,
    faults: [Option<Fault>; 2],
    batch: usize,
}

impl Loader<'_> {
    fn read(&mut self, sources: &[Source], batch: usize) -> Result<()> {
        let (source, family) = (&sources[batch], self.batches[batch].family);
        let manifest = origin::manifest(source);
        let settings = origin::settings(&sources[family])?;
        let mut faults = Faults::new(source.side.as_ref());
        let original = sources[family].side.as_ref().filter(|_| family != batch);
        let listed = source.side.as_ref().map(|side| self.describer.list(side, original)).transpose()?;
        let unlisted = if source.is_parquet() { Precision::Double } else { Precision::Exact };
        let mut occurrences = Occurrences::default();
        let mut setups = HashMap::new();
        let mut journal = None;
        for record in source.records()? {
            let record = record?;
            self.batches[batch].records += 1;
            let index = manifest.and_then(|manifest| manifest.operation_index(&record.experiment_id));
            let operation = index.and_then(|index| listed.as_ref()?.get(index));
            let (question, result, precision) = match (operation, &record.correct_result) {
                (Some(known), _) if known.matches(&record) => (
                    known.question,
                    &known.result,
                    if known.approximate { Precision::Marked } else { Precision::Exact },
                ),
                (_, Some(result)) => {
                    (self.describer.infer(&record, result, &mut occurrences), result, unlisted)
                }
                (_, None) => {
                    self.unscorable += 1;
                    continue;
                }
            };
            if let Some(side) = source.side.as_ref().filter(|_| journal.is_none() && may_be_inexact(&record))
            {
                journal = Some(inexact_results(side)?);
            }
            let exact = journal.as_ref().and_then(|results| results.get(&record.experiment_id));
            // Another program's file may hold several models, and several batches.
            let setup = setups.entry(fingerprint((&record.model, &record.batch_id)));
            let setup = *setup.or_insert_with(|| self.join(&record, &settings, batch));
            let case = Case {
                record: &record,
                question,
                reference: Reference::new(
                    &record.question,
                    result,
                    precision,
                    self.options.tolerance.as_ref(),
                ),
                computed: exact.or(record.llm_with_calculator_calculator_result.as_ref()),
                faults: faults.of(&record)?,
                batch,
            };
            self.judge(&case, 2 * setup)?;
            self.judge(&case, 2 * setup + 1)?;
        }
        Ok(())
    }

    /// Adds the batch of `record` to the setup of its model with `settings`, and returns that setup's index.
    fn join(&mut self, record: &Record, settings: &Option<Map<String, Value>>, batch: usize) -> usize {
        let model = record.model.as_str();
        let found = self.setups.iter().position(|setup| setup.model == model && setup.settings == *settings);
        let index = found.unwrap_or_else(|| {
            let (label, model, settings) = (model.into(), model.into(), settings.clone());
            let setup = Setup {
                label,
                model,
                settings,
                batches: Vec::new(),
                concurrency: None,
                ignored_settings: BTreeSet::new(),
            };
            let (index, rules) = (self.setups.len(), rules(&setup, self.options.rule));
            self.groups.extend(Mode::BOTH.map(|mode| Group {
                setup: index,
                mode,
                rules: rules.clone(),
                rows: Vec::new(),
            }));
            self.setups.push(setup);
            index
        });
        let (setup, batch) = (&mut self.setups[index], &self.batches[batch]);
        setup.batches.push(record.batch_id.clone());
        setup.concurrency = setup.concurrency.max(batch.concurrency);
        setup.ignored_settings.extend(batch.ignored_settings.iter().cloned());
        index
    }

    fn judge(&mut self, case: &Case<'_>, group: usize) -> Result<()> {
        let Case { record, reference, .. } = case;
        let group = &mut self.groups[group];
        let fields = record.mode(group.mode);
        let aided = group.mode == Mode::LlmWithCalculator;
        let expression = record.llm_with_calculator_calculator_expression.as_deref().filter(|_| aided);
        if !fields.was_run() && expression.is_none() {
            return Ok(());
        }
        let fault = case.faults[group.mode as usize];
        let readings: Vec<_> =
            group.rules.iter().map(|rule| Reading::of(&fields, fault, *rule, reference)).collect();
        let reading = &readings[0];
        let wrong = reading.written().filter(|_| reading.verdict == Verdict::Wrong);
        let (absolute, relative) =
            wrong.map(|wrong| mistake::size(wrong.value, reference.result)).unwrap_or_default();
        let aided = aided && reading.verdict != Verdict::InfrastructureError;
        group.rows.push(Row {
            question: case.question,
            number: self.rows,
            batch: case.batch as u32,
            family: self.batches[case.batch].family as u32,
            verdicts: std::array::from_fn::<_, MAX_RULES, _>(|at| {
                readings.get(at).unwrap_or(reading).verdict
            }),
            fault,
            mistake: wrong.map(|wrong| Mistake::of(wrong, reference.result)),
            aid: aided.then(|| Aid::of(reference, expression, case.computed, fault, reading)),
            absolute_error: Measure::new(absolute),
            relative_error: Measure::new(relative),
            latency: Measure::new(fields.latency_seconds),
            cost: Measure::new(fields.cost),
            tokens: [fields.prompt_tokens, fields.completion_tokens, fields.total_tokens].map(Tokens::new),
        });
        self.rows += 1;
        let Some(spool) = &mut self.spool else { return Ok(()) };
        let calculation = expression.map(|expression| (expression, case.computed));
        spool.add(record, &fields, reference.result, &readings, calculation)
    }
}

/// The rule that scores `setup`, followed by those that its study shows.
fn rules(setup: &Setup, chosen: Option<Rule>) -> Vec<Rule> {
    let mut rules = match setup.study() {
        Some(origin::TABLES) => vec![Rule::Stated, Rule::First],
        Some(origin::WHITESPACE) => vec![Rule::Tagged],
        _ => return vec![chosen.unwrap_or(Rule::Stated)],
    };
    if let Some(chosen) = chosen {
        rules.retain(|rule| *rule != chosen);
        rules.insert(0, chosen);
    }
    rules
}

/// Whether the record's calculator result may differ from the true one in a way that matters.
/// Where it still shows a fraction, it is within a double's noise, which scoring allows anyway.
fn may_be_inexact(record: &Record) -> bool {
    match &record.llm_with_calculator_calculator_result {
        Some(result) => is_lossy(result),
        None => {
            record.llm_with_calculator_calculator_expression.is_some()
                && record.llm_with_calculator_error.as_deref().and_then(ErrorCode::of)
                    != Some(ErrorCode::BadExpression)
        }
    }
}

fn is_lossy(result: &Number) -> bool {
    let near = result.to_f64().abs();
    !result.is_zero() && !(f64::MIN_POSITIVE..1e15).contains(&near)
}

/// The last calculator result of each question, where its record cannot hold it.
fn inexact_results(batch: &Batch) -> Result<HashMap<String, Number>> {
    let mut results = HashMap::new();
    for entry in batch.journal()? {
        let Entry::Call(call) = entry? else { continue };
        let Some(last) = call.calculations.into_iter().rfind(|used| used.expression.is_some()) else {
            continue;
        };
        match last.result.filter(|result| is_lossy(result) && result.stored().as_ref() != Some(result)) {
            Some(result) => results.insert(call.experiment_id, result),
            None => results.remove(&call.experiment_id),
        };
    }
    Ok(results)
}
