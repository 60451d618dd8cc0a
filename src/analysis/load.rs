//! One pass over the records, which judges each answer and keeps it as a compact row.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Map, Value};

use super::answers::{Answer, Answers, Group, MAX_RULES, Measure, Tokens};
use super::digits::{Places, is_right_in_base_10};
use super::mistake::{self, Mistake};
use super::options::Options;
use super::origin::{self, BatchInfo, Setup};
use super::provenance::{Aid, Trust};
use super::questions::{Describer, Names, Occurrences, Question, ResultKey, fingerprint};
use super::rightness::{Precision, Reference};
use super::tokens::Tokenized;
use super::verdict::{Reading, Verdict};
use crate::batch::journal::{Call, last_calculation};
use crate::batch::{Batch, CalculatorFault, Fault, Mode, Observation, Reader, Record};
use crate::error::Result;
use crate::model::ErrorCode;
use crate::number::{Number, base};
use crate::operations::{Shape, Tags};
use crate::reply::{Rule, numbers};

/// An answer with its text, as it passes by.
pub(super) struct Judged<'a> {
    pub(super) answer: &'a Answer,
    pub(super) record: &'a Record,
    pub(super) mode: Mode,
    /// The index of its setup.
    pub(super) setup: usize,
    pub(super) reference: &'a Reference<'a>,
    pub(super) tags: &'a Tags,
    pub(super) names: &'a Names,
    /// By each of `rules`.
    pub(super) readings: &'a [Reading],
    pub(super) rules: &'a [Rule],
    /// The expression, and the calculator's result.
    pub(super) calculation: Option<(&'a str, Option<&'a Number>)>,
    /// The calculator's fault, and what it showed in place of its result.
    pub(super) faulty: Option<(CalculatorFault, Option<&'a str>)>,
    pub(super) tokenized: Option<&'a Tokenized<'a>>,
    pub(super) confidence: Option<f64>,
}

/// What a pass does with the answers.
pub(super) enum Pass<'a> {
    /// Keeps them all, and shows each to the visitor.
    Keep(&'a mut dyn FnMut(&Judged<'_>) -> Result<()>),
    /// Keeps only those of batches that retry or are retried, and judges no others.
    KeepRetries,
    /// Keeps none, and shows each to the visitor.
    Visit(&'a mut dyn FnMut(&Judged<'_>) -> Result<()>),
}

pub(super) fn load<'a>(
    sources: &[Batch],
    options: &'a Options,
    compare: Option<&'a str>,
    pass: Pass<'a>,
) -> Result<Answers> {
    let mut loader = Loader {
        options,
        describer: Describer::new(options, compare),
        batches: origin::batches(sources)?,
        setups: Vec::new(),
        groups: Vec::new(),
        pass,
        rows: 0,
        unscorable: 0,
    };
    for index in 0..sources.len() {
        loader.read(sources, index)?;
    }
    let Loader { describer, batches, setups, mut groups, unscorable, .. } = loader;
    describer.selector.finish()?;
    groups.retain(|group| !group.rows.is_empty());
    let replaced = groups.iter_mut().map(|group| group.settle(|at| batches[at as usize].depth)).sum();
    Ok(Answers { batches, setups, groups, names: describer.names, unscorable, replaced })
}

struct Loader<'a> {
    options: &'a Options,
    describer: Describer<'a>,
    batches: Vec<BatchInfo>,
    setups: Vec<Setup>,
    /// Two for each setup, in the order of [`Mode::BOTH`].
    groups: Vec<Group>,
    pass: Pass<'a>,
    rows: u32,
    unscorable: u64,
}

/// A record with what its side files add.
struct Case<'a> {
    record: &'a Record,
    question: Question,
    reference: Reference<'a>,
    tags: &'a Tags,
    /// The calculator's result.
    computed: Option<&'a Number>,
    faults: [Option<Fault>; 2],
    calculator_fault: Option<CalculatorFault>,
    /// Only if they have log-probabilities, or wrong results that were shown.
    calls: Vec<Call>,
    batch: usize,
}

impl Loader<'_> {
    fn read(&mut self, sources: &[Batch], batch: usize) -> Result<()> {
        let (source, family) = (&sources[batch], self.batches[batch].family);
        let settings = origin::settings(&sources[family])?;
        let original = Some(&sources[family]).filter(|_| family != batch);
        let questions =
            if source.manifest.is_some() { self.describer.list(source, original)? } else { Vec::new() };
        let has_logprobs =
            source.manifest.as_ref().is_some_and(|manifest| manifest.settings.sampling.logprobs);
        let unlisted = if source.is_parquet() { Precision::Double } else { Precision::Exact };
        let (mut occurrences, mut setups, untagged) =
            (Occurrences::default(), HashMap::new(), Tags::default());
        for observation in Reader::new(source).observations()? {
            let observation = observation?;
            let record = &observation.record;
            self.batches[batch].records += 1;
            let operation =
                observation.operation()?.filter(|operation| operation.question == record.question);
            let listed = observation.index.and_then(|index| questions.get(index));
            let (question, result, precision) = match (operation.as_ref().zip(listed), &record.correct_result)
            {
                (Some((operation, question)), _) => (
                    *question,
                    &operation.result,
                    if operation.approximate { Precision::Marked } else { Precision::Exact },
                ),
                (None, Some(result)) => {
                    (self.describer.infer(record, result, &mut occurrences), result, unlisted)
                }
                (None, None) => {
                    self.unscorable += 1;
                    continue;
                }
            };
            let selected = Mode::BOTH.map(|mode| self.describer.selector.selects_run(&record.model, mode));
            if !question.is_selected || selected == [false; 2] {
                continue;
            }
            let exact = inexact_result(&observation)?;
            // Another program's file may hold several models, and several batches.
            let setup = setups.entry(fingerprint((&record.model, &record.batch_id)));
            let setup = *setup.or_insert_with(|| self.join(record, &settings, batch));
            let tags = operation.as_ref().map_or(&untagged, |operation| &operation.tags);
            let language = tags.text("language");
            let mut reference =
                Reference::new(&record.question, result, precision, self.options.tolerance.as_ref());
            reference.language = language.as_deref();
            reference.base = tags.text("base").and_then(|tag| base::named(&tag));
            let case = Case {
                record,
                question,
                reference,
                tags,
                computed: exact.as_ref().or(record.llm_with_calculator_calculator_result.as_ref()),
                faults: observation.faults()?,
                calculator_fault: source.fault(),
                calls: if has_logprobs || source.fault().is_some() {
                    observation.calls()?
                } else {
                    Vec::new()
                },
                batch,
            };
            for mode in (0..2).filter(|mode| selected[*mode]) {
                self.judge(&case, 2 * setup + mode)?;
            }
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
            let (index, rules) = (self.setups.len(), self.options.rules(setup.study()));
            self.groups.extend(Mode::BOTH.map(|mode| Group {
                setup: index,
                mode,
                rules: rules.clone(),
                rows: Vec::new(),
                is_apart: setup.is_adaptive() || setup.fault().is_some(),
                confidences: HashMap::new(),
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
        self.rows += 1;
        if matches!(self.pass, Pass::KeepRetries) && !self.batches[case.batch].is_in_retry {
            return Ok(());
        }
        let fault = case.faults[group.mode as usize];
        let readings: Vec<_> =
            group.rules.iter().map(|rule| Reading::of(&fields, fault, *rule, reference)).collect();
        let reading = &readings[0];
        let wrong = reading.number.as_ref().filter(|_| reading.verdict == Verdict::Wrong);
        let (absolute, relative) =
            wrong.map(|wrong| mistake::size(&wrong.value, reference.result)).unwrap_or_default();
        let aided = aided && reading.verdict != Verdict::InfrastructureError;
        let value = reading.value();
        let mistake = wrong.map(|wrong| {
            let small =
                case.question.operands.map(|(x, y)| [x, y].map(|operand| i64::from(operand).into()).into());
            let operands: Vec<_> = small.unwrap_or_else(|| {
                let shape = Shape::of(&record.question, case.tags);
                shape.x.zip(shape.y).map_or_else(|| numbers(&record.question), |(x, y)| vec![x, y])
            });
            Mistake::of(wrong, reference.result, &operands)
        });
        let shown = last_calculation(&case.calls).and_then(|used| used.shown.as_deref()).filter(|_| aided);
        let reply = case
            .calls
            .iter()
            .rfind(|call| call.step.mode() == group.mode)
            .and_then(|call| call.reply.as_ref());
        let tokenized = fields.answer.zip(reply).and_then(|(text, reply)| {
            Tokenized::of(text, &reply.logprobs, reading.span.as_ref().map(|span| span.end))
        });
        let confidence =
            tokenized.as_ref().zip(reading.span.as_ref()).map(|(reply, number)| reply.confidence(number));
        let answer = Answer {
            question: case.question,
            number: self.rows - 1,
            batch: case.batch as u32,
            family: self.batches[case.batch].family as u32,
            verdicts: std::array::from_fn::<_, MAX_RULES, _>(|at| {
                readings.get(at).unwrap_or(reading).verdict
            }),
            rules_differ: fault.is_none()
                && reading.differs_between_rules(&fields, group.rules[0], reference),
            is_shortened: reading.is_shortened,
            fault,
            value: value.map(ResultKey::of),
            right_in_base_10: reference.base.filter(|_| fault.is_none()).map(|base| {
                reading.verdict != Verdict::Right
                    && is_right_in_base_10(
                        fields.answer.unwrap_or_default(),
                        &Shape::of(&record.question, case.tags),
                        base,
                        group.rules[0],
                        &record.question,
                    )
            }),
            places: Places::of(value, reference.result),
            mistake,
            aid: (aided && case.calculator_fault.is_none())
                .then(|| Aid::of(reference, expression, case.computed, fault, reading)),
            trust: case
                .computed
                .zip(shown.and_then(Number::parse))
                .and_then(|(computed, shown)| Trust::of(reference, computed, &shown, reading)),
            absolute_error: Measure::new(absolute),
            relative_error: Measure::new(relative),
            latency: Measure::new(fields.latency_seconds),
            cost: Measure::new(fields.cost),
            tokens: [fields.prompt_tokens, fields.completion_tokens, fields.total_tokens].map(Tokens::new),
        };
        if let Pass::Keep(visit) | Pass::Visit(visit) = &mut self.pass {
            let calculation = expression.map(|expression| (expression, case.computed));
            let Group { mode, setup, ref rules, .. } = *group;
            visit(&Judged {
                answer: &answer,
                record,
                mode,
                setup,
                reference,
                tags: case.tags,
                names: &self.describer.names,
                readings: &readings,
                rules,
                calculation,
                faulty: case.calculator_fault.map(|fault| (fault, shown)),
                tokenized: tokenized.as_ref(),
                confidence: confidence.as_ref().map(|confidence| confidence.whole),
            })?;
        }
        if !matches!(self.pass, Pass::Visit(_)) {
            group.confidences.extend(confidence.map(|confidence| (answer.number, confidence)));
            group.rows.push(answer);
        }
        Ok(())
    }
}

/// The calculator's exact result from the journal, where the record's is null or off by more than the
/// noise of a double, which scoring allows anyway.
fn inexact_result(observation: &Observation<'_>) -> Result<Option<Number>> {
    let is_lossy =
        |result: &Number| !result.is_zero() && !(f64::MIN_POSITIVE..1e15).contains(&result.to_f64().abs());
    let record = &observation.record;
    let has_failed =
        record.llm_with_calculator_error.as_deref().and_then(ErrorCode::of) == Some(ErrorCode::BadExpression);
    let was_computed = record.llm_with_calculator_calculator_expression.is_some() && !has_failed;
    if !record.llm_with_calculator_calculator_result.as_ref().map_or(was_computed, is_lossy) {
        return Ok(None);
    }
    let exact = last_calculation(&observation.calls()?).and_then(|used| used.result.clone());
    Ok(exact.filter(|exact| is_lossy(exact) && exact.stored().as_ref() != Some(exact)))
}
