//! One pass over the records, which judges each answer and keeps it as a compact row.

use std::collections::HashMap;

use super::answers::{Answer, Answers, Group, Measure, Tokens};
use super::calls::Calls;
use super::digits::{Places, is_right_in_base_10};
use super::labels;
use super::mistake::{self, Mistake};
use super::options::Options;
use super::provenance::{Aid, Trust, Used};
use super::questions::{Describer, Occurrences, Question, ResultKey};
use super::rightness::{Precision, Reference};
use super::rows::Row;
use super::selection::is_column;
use super::setups::{Pool, Setup, setup_value, shown_settings};
use super::sources::{BatchInfo, Sources};
use super::tokens::Tokenized;
use super::verdict::{Reading, Verdict};
use super::working::Checked;
use crate::batch::journal::{Call, last_calculation};
use crate::batch::{
    Calculator, CalculatorFault, Damaged, Fault, Manifest, Mode, Observation, QuestionIds, Reader, Record,
};
use crate::error::{Error, Result};
use crate::model::ErrorCode;
use crate::number::Number;
use crate::operations::{Operation, Shape, Tags};
use crate::reply::{Rule, numbers};
use crate::run::Selected;
use crate::text::fingerprint;

/// So many damaged lines of a batch are named.
const MOST_DAMAGE: usize = 5;

/// An answer with its text, as it passes by.
pub(super) struct Judged<'a> {
    pub(super) answer: Answer,
    pub(super) record: &'a Record,
    pub(super) mode: Mode,
    /// The index of its setup.
    pub(super) setup: usize,
    pub(super) reference: &'a Reference<'a>,
    pub(super) tags: &'a Tags,
    pub(super) operator: Option<String>,
    /// By each of `rules`.
    pub(super) readings: &'a [Reading],
    pub(super) rules: &'a [Rule],
    /// The expression, and the calculator's result.
    pub(super) calculation: Option<(&'a str, Option<&'a Number>)>,
    /// The calculator's fault, and what it showed in place of its result.
    pub(super) faulty: Option<(CalculatorFault, Option<&'a str>)>,
    pub(super) calls: Calls<'a>,
    pub(super) reasoning: Option<&'a str>,
    pub(super) checked: &'a Checked<'a>,
    pub(super) tokenized: Option<&'a Tokenized<'a>>,
    pub(super) confidence: Option<f64>,
}

/// What a pass does with the answers.
pub(super) enum Pass<'a> {
    /// Keeps them all, and shows each to the visitor.
    Keep(&'a mut dyn FnMut(&Judged<'_>) -> Result<()>),
    /// Keeps only those of contested batches, and judges no others.
    KeepContested,
    /// Keeps none, and shows each to the visitor.
    Visit(&'a mut dyn FnMut(&Judged<'_>) -> Result<()>),
}

/// Every answer in `sources`, judged.
pub(crate) fn judge(sources: &Sources, options: &Options) -> Result<Answers> {
    load(sources, options, None, Pass::Keep(&mut |_| Ok(())))
}

pub(super) fn load<'a>(
    sources: &'a Sources,
    options: &'a Options,
    compare: Option<&'a str>,
    pass: Pass<'a>,
) -> Result<Answers> {
    // --by and --where know the mode from the group, but --x and --cluster take it from the answer's row.
    let sorts_by_mode = options.sorting().any(|(flag, name)| flag != "by" && name == "mode");
    let uses_columns =
        !matches!(pass, Pass::KeepContested) && (sorts_by_mode || options.names().any(is_column));
    let mut labels = Vec::new();
    if uses_columns && options.names().any(|name| name == "label") {
        // A label depends on all other setups, so they are read first.
        let mut setups = load(sources, options, None, Pass::KeepContested)?.setups;
        labels::label(&mut setups);
        labels.extend(setups.into_iter().map(|setup| setup.label));
    }
    let mut loader = Loader {
        uses_columns,
        labels,
        sources,
        options,
        describer: Describer::new(options, compare),
        batches: sources.infos()?,
        pool: Pool::default(),
        pass,
        rows: 0,
        unscorable: 0,
        corrected: 0,
        damaged: sources.damaged.clone(),
    };
    match &sources.selection {
        Some(selection) => selection.iter().try_for_each(|selected| loader.read_selected(selected))?,
        None => (0..sources.batches.len()).try_for_each(|batch| loader.read_whole(batch))?,
    }
    let Loader { describer, batches, pool, unscorable, corrected, damaged, .. } = loader;
    let Pool { setups, mut groups, .. } = pool;
    describer.selector.finish(uses_columns)?;
    if !setups.is_empty() {
        describer.check_names(uses_columns)?;
    }
    let replaced = groups.iter_mut().map(|group| group.settle(&batches)).sum();
    if uses_columns {
        groups.iter_mut().for_each(Group::select_by_columns);
    }
    groups.retain(|group| !group.rows.is_empty());
    Ok(Answers { batches, setups, groups, names: describer.names, unscorable, replaced, corrected, damaged })
}

struct Loader<'a> {
    sources: &'a Sources,
    options: &'a Options,
    describer: Describer<'a>,
    batches: Vec<BatchInfo>,
    pool: Pool,
    pass: Pass<'a>,
    /// Whether the options name a column, so that each answer is selected and sorted by itself.
    uses_columns: bool,
    /// Of each setup, if the options name that column.
    labels: Vec<String>,
    rows: u32,
    unscorable: u64,
    corrected: u64,
    damaged: Vec<Damaged>,
}

/// One of a batch's operations.
struct Listed {
    question: Question,
    /// The list that its tags are from.
    list: usize,
    /// Its newest description, unless that is the batch's own.
    newer: Option<Box<Operation>>,
}

/// Some modes of a batch, with its operations as their questions. `None` is one that is not to be taken.
struct Listing {
    modes: Vec<Mode>,
    operations: Vec<Option<Listed>>,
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
    /// Only if they add something to the record.
    calls: Vec<Call>,
    calculator: Option<Calculator>,
    has_budget: bool,
    batch: usize,
    list: usize,
}

impl Loader<'_> {
    fn read_whole(&mut self, batch: usize) -> Result<()> {
        let manifest = self.sources.batches[batch].manifest.as_ref();
        let listings = match manifest {
            Some(manifest) => self.listings(batch, manifest),
            None => Ok(vec![Listing { modes: Mode::BOTH.into(), operations: Vec::new() }]),
        };
        match listings {
            Ok(listings) => self.read(batch, manifest, &listings),
            Err(error) => {
                self.note_damage(batch, error);
                Ok(())
            }
        }
    }

    /// One for both modes, unless they send different tags.
    fn listings(&mut self, batch: usize, manifest: &Manifest) -> Result<Vec<Listing>> {
        let asked = manifest.settings.modes;
        let is_split = asked.each().count() == 2
            && manifest.sent_tags(Mode::LlmOnly) != manifest.sent_tags(Mode::LlmWithCalculator);
        let (mut listings, setup) = (Vec::new(), self.values_of(manifest));
        for mode in asked.each().take(if is_split { 2 } else { 1 }) {
            let (sent, mut operations) = (manifest.sent_tags(mode), Vec::new());
            for described in self.sources.catalog.described(&self.sources.batches[batch], &sent)? {
                let described = described?;
                let Operation { question, result, tags, .. } = &described.operation;
                let question = self.describer.describe(described.question_id, question, result, tags, &setup);
                self.corrected += u64::from(described.has_new_result && listings.is_empty());
                let is_newer = described.has_new_result || described.has_new_tags;
                let list = described
                    .edition
                    .map_or(self.batches[batch].list, |edition| self.sources.list_of_edition(edition));
                operations.push(Some(Listed {
                    question,
                    list,
                    newer: is_newer.then(|| described.operation.into()),
                }));
            }
            listings
                .push(Listing { modes: if is_split { vec![mode] } else { Mode::BOTH.into() }, operations });
        }
        Ok(listings)
    }

    fn read_selected(&mut self, Selected { manifest, operations, picks }: &Selected) -> Result<()> {
        let (mut ids, setup) = (QuestionIds::default(), self.values_of(manifest));
        let describe = |Operation { question, result, tags, .. }: &Operation| {
            self.describer.describe(ids.next(question, result), question, result, tags, &setup)
        };
        let questions: Vec<_> = operations.iter().map(describe).collect();
        for pick in picks {
            let listed = |at: usize| Listed {
                question: questions[at],
                list: 0,
                newer: Some(operations[at].clone().into()),
            };
            let listing = |(modes, rows): &(Vec<Mode>, Vec<Option<usize>>)| Listing {
                modes: modes.clone(),
                operations: rows.iter().map(|row| row.map(listed)).collect(),
            };
            let batch = self.sources.batches.partition_point(|batch| batch.id < pick.batch.id);
            self.read(batch, Some(manifest), &Vec::from_iter(pick.rows.iter().map(listing)))?;
        }
        Ok(())
    }

    /// What the setup of `manifest` has for each name.
    fn values_of(&self, manifest: &Manifest) -> impl Fn(&str) -> Option<String> + use<> {
        let settings =
            shown_settings(manifest, self.sources.catalog.version(manifest), manifest.study.clone());
        let model = manifest.model.name.clone();
        move |name| setup_value(&model, Some(&settings), name)
    }

    fn note_damage(&mut self, batch: usize, error: Error) {
        let id = &self.sources.batches[batch].id;
        let known: Vec<_> = self.damaged.iter().filter(|damaged| damaged.id == *id).collect();
        if known.len() < MOST_DAMAGE && known.iter().all(|known| known.error.to_string() != error.to_string())
        {
            self.damaged.push(Damaged { id: id.clone(), error });
        }
    }

    /// Judges the answers of a batch, which counts as asked in the way of `manifest`.
    fn read(&mut self, batch: usize, manifest: Option<&Manifest>, listings: &[Listing]) -> Result<()> {
        let (source, study) = (&self.sources.batches[batch], &self.sources.studies[batch]);
        let judging = self.options.judging(study.as_deref());
        let has_logprobs = manifest.is_some_and(|manifest| manifest.settings.sampling.logprobs);
        let price = source.manifest.as_ref().and_then(|manifest| manifest.price.as_ref());
        let has_price = price.is_some_and(|price| !price.is_zero());
        let unlisted = if source.is_parquet() { Precision::Double } else { Precision::Exact };
        let (mut occurrences, mut setups, untagged) =
            (Occurrences::default(), HashMap::new(), Tags::default());
        self.batches[batch].records = 0;
        for observation in Reader::new(source).observations()? {
            let observation = match observation {
                Ok(observation) => observation,
                Err(error) => {
                    self.note_damage(batch, error);
                    continue;
                }
            };
            let record = &observation.record;
            self.batches[batch].records += 1;
            // Another program's file may hold several models, and several batches.
            let (setup, groups) =
                setups.entry(fingerprint((&record.model, &record.batch_id))).or_insert_with(|| {
                    let mut setup =
                        Setup::without_side_files(&record.model, &record.batch_id, judging.clone());
                    setup.concurrency = self.batches[batch].concurrency;
                    if let Some(manifest) = manifest {
                        setup = setup.asked_as(manifest, &self.sources.catalog, study.clone());
                    }
                    (setup, [None; 2])
                });
            for listing in listings {
                let listed = match observation.index.and_then(|index| listing.operations.get(index)) {
                    Some(Some(listed)) => Some(listed),
                    _ if self.sources.selection.is_some() => continue,
                    _ => None,
                };
                let newer = listed.and_then(|listed| listed.newer.as_deref());
                let own = if newer.is_some() { None } else { observation.operation()? };
                let operation =
                    newer.or(own.as_ref()).filter(|operation| operation.question == record.question);
                let (question, result, precision) = match (operation.zip(listed), &record.correct_result) {
                    (Some((operation, listed)), _) => {
                        let precision =
                            if operation.approximate { Precision::Marked } else { Precision::Exact };
                        (listed.question, &operation.result, precision)
                    }
                    (None, Some(result)) => {
                        (self.describer.infer(record, result, &mut occurrences), result, unlisted)
                    }
                    (None, None) => {
                        self.unscorable += 1;
                        break;
                    }
                };
                let mut modes = listing.modes.clone();
                modes.retain(|mode| {
                    self.describer.selector.selects_run(&record.model, *mode) && was_asked(record, *mode)
                });
                if !question.is_selected || modes.is_empty() {
                    continue;
                }
                let exact = inexact_result(&observation)?;
                let tags = operation.map_or(&untagged, |operation| &operation.tags);
                let language = tags.text("language");
                let mut reference =
                    Reference::new(&record.question, result, precision, judging.tolerance.as_ref());
                reference.language = language.as_deref();
                reference.base = tags.base();
                let lacks_cost = |mode: &Mode| {
                    record.mode(*mode).cost.is_none() && record.mode(*mode).prompt_tokens.is_some()
                };
                let needs_calls =
                    has_logprobs || setup.fault().is_some() || (has_price && modes.iter().any(lacks_cost));
                let calls = if needs_calls {
                    observation.calls()?
                } else {
                    // No verdict depends on them, so a damaged journal costs only what it would have added.
                    further_calls(&observation, setup).unwrap_or_else(|error| {
                        self.note_damage(batch, error);
                        Vec::new()
                    })
                };
                let case = Case {
                    record,
                    question,
                    reference,
                    tags,
                    computed: exact.as_ref().or(record.llm_with_calculator_calculator_result.as_ref()),
                    faults: observation.faults()?,
                    calculator_fault: setup.fault(),
                    calls,
                    calculator: setup.calculator,
                    has_budget: !setup.setting("thinking_budget").is_null(),
                    batch,
                    list: listed.map_or(self.batches[batch].list, |listed| listed.list),
                };
                for mode in modes {
                    let group = *groups[mode as usize].get_or_insert_with(|| self.pool.join(setup, mode));
                    self.judge(&case, group)?;
                }
            }
        }
        Ok(())
    }

    fn judge(&mut self, case: &Case<'_>, group: usize) -> Result<()> {
        let Case { record, reference, .. } = case;
        let group = &mut self.pool.groups[group];
        let fields = record.mode(group.mode);
        let aided = group.mode == Mode::LlmWithCalculator;
        let expression = record.llm_with_calculator_calculator_expression.as_deref().filter(|_| aided);
        self.rows += 1;
        if matches!(self.pass, Pass::KeepContested) && !self.batches[case.batch].is_contested {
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
        let calls = Calls { all: &case.calls, mode: group.mode };
        let reply = calls.each().next_back().and_then(|call| call.reply.as_ref());
        let reasoning = calls.reasoning(fields.answer);
        let is_cut = fault.and_then(Fault::code) == Some(ErrorCode::Truncated);
        let checked =
            Checked::of(&reasoning, fields.answer, reference.asked(), [is_cut || case.has_budget, is_cut]);
        let [equations, false_equations] = checked.counts();
        let tokenized = fields.answer.zip(reply).and_then(|(text, reply)| {
            Tokenized::of(text, &reply.logprobs, reading.span.as_ref().map(|span| span.end))
        });
        let confidence =
            tokenized.as_ref().zip(reading.span.as_ref()).map(|(reply, number)| reply.confidence(number));
        let assumed_cost = if fields.cost.is_none() { calls.assumed_cost() } else { None };
        let answer = Answer {
            question: case.question,
            number: self.rows - 1,
            batch: case.batch as u32,
            list: case.list as u32,
            verdicts: std::array::from_fn(|at| readings.get(at).unwrap_or(reading).verdict),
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
            aid: (aided && case.calculator_fault.is_none()).then(|| {
                let last = Used {
                    expression,
                    result: case.computed,
                    calculator: case.calculator.unwrap_or(Calculator::TwoStep),
                };
                Aid::of(reference, last, calls, fault, reading)
            }),
            trust: case
                .computed
                .zip(shown.and_then(Number::parse))
                .and_then(|(computed, shown)| Trust::of(reference, computed, &shown, reading)),
            absolute_error: Measure::new(absolute),
            relative_error: Measure::new(relative),
            latency: Measure::new(fields.latency_seconds),
            cost: Measure::new(fields.cost.or(assumed_cost)),
            is_cost_assumed: assumed_cost.is_some(),
            tokens: [
                fields.prompt_tokens,
                fields.completion_tokens,
                fields.total_tokens,
                calls.reasoning_tokens(),
            ]
            .map(Tokens::new),
            thought: calls.thought(!reasoning.is_empty()),
            equations,
            false_equations,
            tool_calls: calls.tool_calls().try_into().unwrap_or(u16::MAX),
        };
        let reasoning = reasoning.join("\n\n");
        let mut judged = Judged {
            answer,
            record,
            mode: group.mode,
            setup: group.setup,
            reference,
            tags: case.tags,
            operator: case.question.operator.map(|name| self.describer.names.text(name).into()),
            readings: &readings,
            rules: &group.rules,
            calculation: expression.map(|expression| (expression, case.computed)),
            faulty: case.calculator_fault.map(|fault| (fault, shown)),
            calls,
            reasoning: Some(&*reasoning).filter(|text| !text.is_empty()),
            checked: &checked,
            tokenized: tokenized.as_ref(),
            confidence: confidence.as_ref().map(|confidence| confidence.whole),
        };
        if self.uses_columns {
            let label = self.labels.get(group.setup).unwrap_or(&record.model);
            judged.answer.question =
                by_columns(&mut self.describer, &judged, &self.pool.setups[group.setup], label);
        }
        if let Pass::Keep(visit) | Pass::Visit(visit) = &mut self.pass {
            visit(&judged)?;
        }
        let answer = judged.answer;
        if !matches!(self.pass, Pass::Visit(_)) {
            group.confidences.extend(confidence.map(|confidence| (answer.number, confidence)));
            group.sums.extend(checked.sums(answer.number));
            group.rows.push(answer);
        }
        Ok(())
    }
}

/// The question of `judged`, selected and sorted by what its row of the answers table holds too.
fn by_columns(describer: &mut Describer<'_>, judged: &Judged<'_>, setup: &Setup, label: &str) -> Question {
    let (row, shape) = (Row::of(judged, label, "{}"), Shape::of(&judged.record.question, judged.tags));
    let value =
        |name: &str| shape.tag(name, judged.tags).or_else(|| setup.value(name)).or_else(|| row.text(name));
    let mut question = judged.answer.question;
    question.is_selected = describer.selector.selects_columns(value);
    describer.sort(&mut question, value);
    question
}

/// The calls of `observation`, if they have reasoning or may have used the calculator several times.
fn further_calls(observation: &Observation<'_>, setup: &Setup) -> Result<Vec<Call>> {
    let has_rounds = matches!(setup.calculator, Some(Calculator::Native | Calculator::Inline));
    if has_rounds || observation.may_have_reasoning()? { observation.calls() } else { Ok(Vec::new()) }
}

fn was_asked(record: &Record, mode: Mode) -> bool {
    let has_expression =
        mode == Mode::LlmWithCalculator && record.llm_with_calculator_calculator_expression.is_some();
    record.mode(mode).was_run() || has_expression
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
