//! The one identity of a setup. Reuse, resuming, pooling and pairing all go by it.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::journal::Step;
use super::{Manifest, Mode, Settings};
use crate::model::{Backend, Setting};
use crate::text::hex;

/// One version of one model, asked in one way and in one mode.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct SetupId {
    pub(crate) backend: Backend,
    pub(crate) model: String,
    pub(crate) version: Option<String>,
    pub(crate) asking: AskingId,
}

impl SetupId {
    /// As exports publish it.
    pub(crate) fn short(&self) -> String {
        let parts = json!([self.backend, self.model, self.version, hex(&self.asking.0)]);
        hex(&Sha256::digest(parts.to_string())[..6])
    }
}

/// A hash of the prompt, the settings and the run tags that are in force in one mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct AskingId([u8; 16]);

/// The names of the tags whose values reach the model.
pub(crate) type SentTags = BTreeSet<String>;

/// What a field of the manifest is to a setup.
#[derive(Clone, Copy)]
enum Role {
    /// A part of it in both modes.
    Part,
    /// The same if it has a value. A field that is added must be such, or the ids of stored setups would change.
    PartIfSet,
    /// A part of it where that call is made.
    PartFor(Step),
    /// A part of it with the calculator.
    PartWithCalculator,
    /// A part of it with a calculator that can be used several times.
    PartWithRounds,
    /// A part that [`SetupId`] or [`Manifest::asking`] takes in a way of its own.
    Special,
    /// It changes no answer.
    NoPart,
}

/// Every field of a manifest. A test fails until a new one is here.
const FIELDS: &[(&str, Role)] = &[
    ("/backend", Role::Special),
    ("/model", Role::Special),
    ("/source", Role::Special),
    ("/tags", Role::Part),
    ("/dialect", Role::Part),
    ("/template_variables", Role::Part),
    ("/penalties_in_force", Role::Part),
    ("/settings/temperature", Role::Part),
    ("/settings/top_p", Role::Part),
    ("/settings/top_k", Role::Part),
    ("/settings/min_p", Role::Part),
    ("/settings/max_tokens", Role::Part),
    ("/settings/thinking", Role::Part),
    ("/settings/reasoning_effort", Role::Part),
    ("/settings/thinking_budget", Role::PartIfSet),
    ("/settings/provider", Role::Part),
    ("/settings/service_tier", Role::Part),
    ("/settings/extra_body", Role::Part),
    ("/settings/completion", Role::Part),
    ("/settings/stop", Role::Part),
    ("/settings/fast", Role::Part),
    ("/settings/calculator", Role::PartWithCalculator),
    ("/settings/fault", Role::PartWithCalculator),
    ("/settings/fault_seed", Role::PartWithCalculator),
    ("/settings/max_rounds", Role::PartWithRounds),
    ("/prompts/llm_only", Role::PartFor(Step::LlmOnly)),
    ("/prompts/examples", Role::PartFor(Step::LlmOnly)),
    ("/prompts/as_equations", Role::PartFor(Step::LlmOnly)),
    ("/prompts/expression", Role::PartFor(Step::Expression)),
    ("/prompts/final_answer", Role::PartFor(Step::FinalAnswer)),
    ("/prompts/native", Role::PartFor(Step::Native)),
    ("/prompts/tool", Role::PartFor(Step::Native)),
    ("/prompts/cases", Role::Special),
    ("/settings/seed", Role::Special),
    ("/sample", Role::Special),
    ("/round", Role::Special),
    ("/ignored_settings", Role::Special),
    ("/default_settings", Role::Special),
    ("/settings/modes", Role::NoPart),
    ("/settings/logprobs", Role::NoPart),
    ("/prompts/name", Role::NoPart),
    ("/prompts/tags", Role::NoPart),
    ("/template_date", Role::NoPart),
    ("/neutral_penalties", Role::NoPart),
    ("/thinking_type", Role::NoPart),
    ("/unlisted_name", Role::NoPart),
    ("/template_shows_calls", Role::NoPart),
    ("/computation", Role::NoPart),
    ("/price", Role::NoPart),
    ("/format_version", Role::NoPart),
    ("/uuid", Role::NoPart),
    ("/batch_id", Role::NoPart),
    ("/created", Role::NoPart),
    ("/llmcalc_version", Role::NoPart),
    ("/calculator_version", Role::NoPart),
    ("/last_number_version", Role::NoPart),
    ("/concurrency", Role::NoPart),
    ("/timeout_seconds", Role::NoPart),
    ("/rpm", Role::NoPart),
    ("/operation_count", Role::NoPart),
    ("/operations_sha256", Role::NoPart),
    ("/first_experiment", Role::NoPart),
    ("/retry_of", Role::NoPart),
    ("/edition", Role::NoPart),
    ("/run", Role::NoPart),
    ("/study", Role::NoPart),
    ("/study_file", Role::NoPart),
];

impl Manifest {
    /// How it asks in `mode`, or would if it had that mode.
    pub(crate) fn asking(&self, mode: Mode) -> AskingId {
        let steps: Vec<_> = self.settings.steps(mode).iter().map(|step| step.prompted_as()).collect();
        let mut settings = self.distinctive_settings();
        settings.sampling = self.adjustments.in_force(&settings.sampling).into_owned();
        // Samples that were given no seed take theirs from 0.
        let seed = settings.sampling.seed.unwrap_or(0);
        let mut manifest = json!(self);
        manifest["settings"] = json!(settings);

        let mut parts = Map::new();
        for (field, role) in FIELDS {
            let is_part = match role {
                Role::Part => true,
                Role::PartIfSet => manifest.pointer(field).is_some(),
                Role::PartFor(step) => steps.contains(step),
                Role::PartWithCalculator => mode == Mode::LlmWithCalculator,
                Role::PartWithRounds => matches!(self.settings.steps(mode), [Step::Native | Step::Inline]),
                Role::Special | Role::NoPart => false,
            };
            if is_part {
                parts.insert((*field).into(), manifest.pointer_mut(field).map_or(Value::Null, Value::take));
            }
        }
        parts.extend(
            self.source.as_ref().map(|origin| ("/source".into(), json!([origin.tool, origin.settings]))),
        );
        let cases: Vec<_> = self.prompts.cases.iter().filter(|case| steps.contains(&case.step)).collect();
        let mut whole = json!([mode, parts, cases, seed, self.round.is_some()]);
        whole.sort_all_objects();
        let hash = Sha256::digest(whole.to_string());
        AskingId(std::array::from_fn(|at| hash[at]))
    }

    /// The settings that its samples share, without the backend's own values that set nothing apart: those that
    /// no token is drawn by, and llama.cpp's usual ones, which batches before format 4 do not state.
    pub(crate) fn distinctive_settings(&self) -> Settings {
        let mut settings = self.shared_settings();
        let is_greedy = settings.sampling.temperature == Some(0.0);
        for (sampler, usual) in Setting::SAMPLERS {
            let is_default = self.adjustments.default_settings.contains(&sampler);
            if is_default && (is_greedy || settings.sampling.get(sampler).as_f64() == Some(usual)) {
                settings.sampling.set(sampler, Value::Null);
            }
        }
        settings
    }

    /// Which of a question's samples it holds, from 0.
    pub(crate) fn sample_index(&self) -> u32 {
        self.sample.map_or(0, |sample| sample.index)
    }

    /// The seed that its replies were drawn with, if it had one and that was in force.
    pub(crate) fn seed_in_force(&self) -> Option<i64> {
        if self.adjustments.ignores(Setting::Seed) { None } else { self.settings.sampling.seed }
    }

    /// The tags that are filled into its messages in `mode`, or that choose them.
    pub(crate) fn sent_tags(&self, mode: Mode) -> SentTags {
        self.settings.steps(mode).iter().flat_map(|step| self.prompts.tags_of(*step)).collect()
    }

    /// The same in any of its modes.
    pub(crate) fn all_sent_tags(&self) -> SentTags {
        self.settings.modes.each().flat_map(|mode| self.sent_tags(mode)).collect()
    }

    /// The same in the mode that sends the fewest, by which its questions are described.
    pub(crate) fn fewest_sent_tags(&self) -> SentTags {
        self.settings
            .modes
            .each()
            .map(|mode| self.sent_tags(mode))
            .min_by_key(SentTags::len)
            .unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::batch::Prompts;

    #[test]
    fn every_field_of_a_manifest_is_classed_as_part_of_the_setup_or_not() {
        let schemas = [
            ("", schemars::schema_for!(Manifest)),
            ("/settings", schemars::schema_for!(Settings)),
            ("/prompts", schemars::schema_for!(Prompts)),
        ];
        let mut fields = BTreeSet::new();
        for (object, schema) in &schemas {
            let names = schema.get("properties").unwrap().as_object().unwrap().keys();
            fields.extend(names.map(|name| format!("{object}/{name}")));
        }
        fields.retain(|field| field != "/settings" && field != "/prompts");
        let classed: BTreeSet<_> = FIELDS.iter().map(|(field, _)| field.to_string()).collect();
        let unmatched: Vec<_> = fields.symmetric_difference(&classed).collect();
        assert!(unmatched.is_empty(), "FIELDS and the manifest differ in {unmatched:?}");
    }
}
