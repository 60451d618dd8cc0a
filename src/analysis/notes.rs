//! What a reader must know to take a report's figures rightly.

use std::collections::BTreeMap;

use super::answers::{Answers, Group};
use super::calls::Thought;
use super::compare::{Comparison, Unpaired};
use super::score::Score;
use super::setups::Setup;
use super::sources::BatchInfo;
use crate::batch::{Damaged, Fault};
use crate::text::counted;

/// Sentences for a reader.
#[derive(Debug, Default)]
pub(crate) struct Notes {
    pub(crate) all: Vec<String>,
    /// Those of them that change what the figures mean, each with `{}` in place of its subjects.
    warnings: Vec<(String, Vec<String>)>,
}

impl Notes {
    pub(super) fn note(&mut self, text: impl Into<String>) {
        self.all.push(text.into());
    }

    pub(super) fn warn(&mut self, text: String) {
        self.warn_of("", &format!("{{}}{text}"));
    }

    /// `text` has `{}` in place of the `subject`.
    pub(crate) fn warn_of(&mut self, subject: &str, text: &str) {
        let subjects = match self.warnings.iter().position(|(known, _)| known == text) {
            Some(at) => &mut self.warnings[at].1,
            None => &mut self.warnings.push_mut((text.into(), Vec::new())).1,
        };
        if !subjects.iter().any(|known| known == subject) {
            subjects.push(subject.into());
            self.all.push(text.replacen("{}", subject, 1));
        }
    }

    /// Each once, however many it applies to.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = String> {
        self.warnings.iter().map(|(text, subjects)| match subjects.len() - 1 {
            0 => text.replacen("{}", &subjects[0], 1),
            more => format!("{} The same goes for {more} more.", text.replacen("{}", &subjects[0], 1)),
        })
    }
}

impl serde::Serialize for Notes {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.all.serialize(serializer)
    }
}

pub(super) fn of_damage(notes: &mut Notes, answers: &Answers) {
    for Damaged { id, .. } in &answers.damaged {
        let text = match answers.batches.iter().find(|batch| batch.id == *id) {
            None => "{} is left out, because its manifest cannot be read.",
            Some(BatchInfo { records: 0, .. }) => "{} is left out, because it cannot be read.",
            Some(_) => "The damaged lines of {} are left out.",
        };
        notes.warn_of(id, text);
    }
}

pub(super) fn of_batches(notes: &mut Notes, answers: &Answers) {
    for BatchInfo { id, records, operations, retry_of, depth, .. } in &answers.batches {
        if let Some(operations) = operations.filter(|operations| records < operations) {
            let subject = format!("{id} is unfinished: {records} of {operations} records");
            notes.warn_of(&subject, "{}. Finish it with llmcalc resume.");
        }
        if let Some(original) = retry_of.as_ref().filter(|_| *depth == 0) {
            notes.note(format!(
                "{id} retries {original}, which is not in this report with the same settings, so it stands in for nothing."
            ));
        }
    }
    let bare: Vec<_> = answers.batches.iter().filter(|batch| batch.operations.is_none()).collect();
    if let Some(first) = bare.first() {
        let others = if bare.len() > 1 { format!(" and {} more", bare.len() - 1) } else { String::new() };
        notes.warn(format!("Without side files, the completeness of {}{others} is unknown.", first.id));
    }
    if answers.replaced > 0 {
        let only_retries = answers.batches.iter().all(|batch| batch.depth > 0 || !batch.fills)
            && answers.batches.iter().any(|batch| batch.depth > 0);
        let which = if only_retries { "Retry" } else { "Later" };
        notes.note(format!(
            "{which} batches stand in for {} that they asked again.",
            counted(answers.replaced, "answer")
        ));
    }
    if answers.corrected > 0 {
        let records = counted(answers.corrected, "record");
        notes.note(format!("The result in {records} has been corrected since, and the newest counts."));
    }
}

pub(super) fn of_pooling(
    notes: &mut Notes,
    answers: &Answers,
    kept_apart: &[String],
    scores: &[Score],
    tests: &[Comparison],
) {
    for model in kept_apart {
        notes
            .note(format!("The batches of {model} differ in prompts or settings, so they are scored apart."));
    }
    for Setup { label, batches, .. } in answers.setups.iter().filter(|setup| setup.settings.is_none()) {
        if batches.len() > 1 {
            let subject = format!("{label} pools {}", counted(batches.len(), "batch"));
            notes.warn_of(
                &subject,
                "{} without side files, whose prompts and settings are unknown and may differ.",
            );
        }
    }
    for setup in answers.setups.iter().filter(|setup| !setup.ignored_settings.is_empty()) {
        let mut siblings = answers.setups.iter().filter(|other| other.model == setup.model);
        let is_shared = siblings.all(|other| other.ignored_settings == setup.ignored_settings);
        let subject = if is_shared { &setup.model } else { &setup.label };
        let ignored = Vec::from_iter(setup.ignored_settings.iter().map(String::as_str)).join(", ");
        let text =
            format!("These settings were not in force for {{}}, whose backend ignores them: {ignored}.");
        let note = text.replacen("{}", subject, 1);
        // Most models that have no switch for thinking do not think.
        let is_harmless = setup.ignored_settings.iter().eq(["thinking"])
            && *setup.setting("thinking") == false
            && scores.iter().all(|score| score.label != setup.label || score.with_reasoning == 0);
        if !is_harmless {
            notes.warn_of(subject, &text);
        } else if !notes.all.contains(&note) {
            notes.note(note);
        }
    }
    for setup in answers.setups.iter().filter(|setup| !setup.penalties_in_force.is_empty()) {
        notes.warn_of(&setup.label, &format!(
            "{{}} ran under its server's own penalty on repeated tokens, which could not be turned off and can change digits: {}.",
            Vec::from_iter(setup.penalties_in_force.iter().map(String::as_str)).join(", ")
        ));
    }
    if answers.setups.iter().any(Setup::is_adaptive) {
        notes.note("A search asks where a model is unsure, so its share of right answers is no accuracy, and none is given.");
    }
    if answers.setups.iter().any(|setup| setup.fault().is_some()) {
        notes
            .note("Answers to a faulty calculator are in no accuracy, and in no test against ordinary ones.");
    }
    let mut different: Vec<_> =
        tests.iter().flat_map(|test| &test.different_settings).map(String::as_str).collect();
    different.sort_unstable();
    different.dedup();
    if !different.is_empty() {
        let note = format!(
            "Some of the compared runs were not asked alike: they differ in {}.",
            different.join(", ")
        );
        // Within one model, the labels say so already.
        let is_confounded = kept_apart.is_empty();
        if is_confounded { notes.warn(note) } else { notes.note(note) }
    }
    if scores.iter().any(Score::has_other_questions) {
        notes.warn(
            "Not all were asked the same questions. Only those with the same set are ranked together.".into(),
        );
    }
    if scores.iter().any(|score| score.scored() > score.questions && !score.set_apart) {
        notes.note(
            "Some questions were asked more than once. Each counts once: accuracy and paired tests take the mean of \
             all its answers.",
        );
    }
}

/// A sentence for each reason, which names the first two setups that it applies to.
pub(super) fn of_unpaired(notes: &mut Notes, unpaired: &[Unpaired]) {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    unpaired.iter().for_each(|setups| by_reason.entry(setups.reason).or_default().push(setups));
    let note = |(reason, all): (&str, Vec<&Unpaired>)| {
        let more = if all.len() > 1 {
            format!(" The same goes for {} of setups.", counted(all.len() - 1, "more pair"))
        } else {
            String::new()
        };
        format!("{} and {} cannot be paired: {reason}.{more}", all[0].a, all[0].b)
    };
    notes.all.extend(by_reason.into_iter().map(note));
}

/// Where a model did not think as it was meant to, so that its modes may differ in more than the calculator.
pub(super) fn of_thinking(notes: &mut Notes, answers: &Answers) {
    for (index, setup) in answers.setups.iter().enumerate() {
        let groups =
            answers.groups.iter().filter(|group| group.setup == index && group.asked().next().is_some());
        let has = |group: &Group, thought| group.rows.iter().any(|row| row.thought == thought);
        let (thinking, silent): (Vec<_>, Vec<_>) = groups.partition(|group| has(group, Thought::AtFirst));
        let is_on = *setup.setting("thinking") == true
            && *setup.setting("thinking_budget") != 0
            && !setup.ignored_settings.contains("thinking");
        let text = match silent.last() {
            Some(group) if has(group, Thought::Later) => {
                "{} never reasoned before it used the calculator, though it did afterwards, so its modes did not think alike.".into()
            }
            Some(group) if !thinking.is_empty() => format!(
                "Thinking was on for {{}}, but no reply had any reasoning in the mode {}, so its modes did not think alike.",
                group.mode.name()
            ),
            Some(_) if is_on => "Thinking was on for {}, but no reply had any reasoning.".into(),
            _ => continue,
        };
        notes.warn_of(&setup.label, &text);
    }
}

pub(super) fn of_answers(notes: &mut Notes, answers: &Answers) {
    if answers.unscorable > 0 {
        notes.warn(format!(
            "Left out for want of a correct result: {}.",
            counted(answers.unscorable, "record")
        ));
    }
    let rows = || answers.groups.iter().flat_map(|group| &group.rows);
    let differ = rows().filter(|row| row.rules_differ).count() as u64;
    if differ > 0 {
        notes.note(format!(
            "The rules stated and last take different numbers from {} of {}. To read them, use llmcalc answers --rules-differ.",
            differ,
            counted(rows().count() as u64, "answer")
        ));
    }
    let shortened = rows().filter(|row| row.is_shortened).count() as u64;
    if shortened > 0 {
        notes.note(format!(
            "Right only because a quotient or a function's value may be rounded or cut: {}. To require every digit, use --tolerance 0.",
            counted(shortened, "answer")
        ));
    }
    let unrun = rows().filter(|row| row.fault == Some(Fault::CallNotRun)).count();
    if unrun > 0 {
        notes.warn(format!(
            "The reply is a tool call that was never run in {}, which count as the infrastructure's errors.",
            counted(unrun, "answer")
        ));
    }
    let worded =
        |models_doing| rows().filter(|row| row.fault == Some(Fault::Worded { models_doing })).count();
    let (model, infrastructure) = (worded(true), worded(false));
    if model + infrastructure > 0 {
        notes.note(format!(
            "Errors in another program's wording were sorted by their words: {model} as the model's doing, \
             {infrastructure} as the infrastructure's."
        ));
    }
    if let Some(most) =
        answers.setups.iter().filter_map(|setup| setup.concurrency).max().filter(|most| *most > 1)
    {
        notes.note(format!(
            "Latencies were taken with concurrency up to {most}, so they are not a lone call's. \
             Run with --concurrency 1 to measure that."
        ));
    }
}
