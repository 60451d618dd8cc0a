//! The part of a spec that shapes answers.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgAction, ValueEnum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Arm;
use super::values::{Assignment, Budget, Invalid, Temperature, assignments, assignments_schema, within};
use crate::batch::{Calculator, CalculatorFault, Modes};
use crate::several::{Several, several};
use crate::text::json_name;

/// The most combinations of settings, which is far more than anyone means to pay for.
const MAX_SWEEP: usize = 200;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
#[command(next_help_heading = "Asking")]
pub(crate) struct Asking {
    /// plain, few-shot, equations, tagged, tagged-zero-shot, show-work, a prompt file, or a study's own;
    /// repeat it to compare several [default: all of a study's own, or else plain]
    #[arg(long, value_name = "NAME|FILE")]
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    pub(crate) prompt: Vec<String>,
    /// Which modes to ask in [default: both, or llm-only in a study]
    #[arg(long)]
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<Modes>")]
    pub(crate) modes: Vec<Modes>,
    /// How the calculator is offered [default: two-step]
    #[arg(long)]
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<Calculator>")]
    pub(super) calculator: Vec<Calculator>,
    /// The most calls in one conversation with the native calculator, and the most corrections by the inline one
    /// [default: 5]
    #[arg(long, value_name = "N")]
    pub(super) max_rounds: Option<u32>,
    /// From 0 to 2, or `none` to send no temperature [default: 0]
    #[arg(long, value_name = "T")]
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<Temperature>")]
    pub(crate) temperature: Vec<Temperature>,
    /// Draw only from the likeliest tokens whose probabilities add up to P [default: the backend's own]
    #[arg(long, value_name = "P")]
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<f64>")]
    top_p: Vec<f64>,
    /// Draw only from the N likeliest tokens; 0 is all [default: the backend's own]
    #[arg(long, value_name = "N")]
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<u32>")]
    top_k: Vec<u32>,
    /// Draw no token whose probability is below P times the likeliest one's [default: the backend's own]
    #[arg(long, value_name = "P")]
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<f64>")]
    min_p: Vec<f64>,
    /// The most tokens in a reply, reasoning included [default: 4096, less in a small context, and 512
    /// in the process for a model that does not think]
    #[arg(long, value_name = "N")]
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<u32>")]
    pub(crate) max_tokens: Vec<u32>,
    /// Have the model continue raw text, with no chat template [default: for a model that has none]
    #[arg(long, num_args = 0, default_missing_value = "true", action = ArgAction::Append)]
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<bool>")]
    completion: Vec<bool>,
    /// End a reply before any of these texts; in a flag, \n is a line break
    #[arg(long, value_name = "TEXT", value_parser = with_line_breaks, allow_hyphen_values = true)]
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    stop: Vec<String>,
    /// Let a model in the process use kernels whose rounding depends on the other calls, so that a few
    /// answers differ between runs
    #[arg(long)]
    fast: bool,
    /// Keep each token of a reply with its probability and its likeliest alternatives
    #[arg(long)]
    logprobs: bool,
    /// Whether the model reasons before it answers [default: the model's own]
    #[arg(long, value_parser = PossibleValuesParser::new(["on", "off"]).map(|switch| switch == "on"))]
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<bool>")]
    pub(crate) thinking: Vec<bool>,
    /// How long the model reasons
    #[arg(long, value_name = "EFFORT")]
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<Effort>")]
    pub(super) reasoning_effort: Vec<Effort>,
    /// Think, but answer after N tokens of reasoning; `unlimited` sets no budget
    #[arg(long, value_name = "N")]
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<Budget>")]
    pub(super) thinking_budget: Vec<Budget>,
    /// The one OpenRouter provider that may answer, such as deepinfra
    #[arg(long, value_name = "NAME")]
    provider: Option<String>,
    /// The grade of service to ask a hosted model for, such as flex, which is slower and costs half
    #[arg(long, value_name = "TIER")]
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    service_tier: Vec<String>,
    /// Further fields for each request, as a JSON object. The manifest stores them
    #[arg(long, value_name = "JSON", value_parser = json_object)]
    extra_body: Option<Map<String, Value>>,
    /// Take N samples of each question, each with a seed of its own; reports count them as one setup
    #[arg(long, value_name = "N")]
    pub(super) repeats: Option<u32>,
    /// Say what sets this run apart where the backend does not, such as step=2000; it is part of the setup
    #[arg(long, value_name = "NAME=VALUE")]
    #[serde(deserialize_with = "assignments")]
    #[schemars(schema_with = "assignments_schema")]
    pub(super) tag: Vec<Assignment>,
    /// The sampling seed, or that which the samples' seeds come from.
    #[arg(skip)]
    pub(crate) sampling_seed: Option<i64>,
    /// For each of these, the questions are asked once more, with a calculator that shows such a wrong result.
    #[arg(skip)]
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<CalculatorFault>")]
    pub(super) fault: Vec<CalculatorFault>,
    /// Prompts of its own, by name, each in the form of a prompt file.
    #[arg(skip)]
    pub(super) prompts: Map<String, Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(super) enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

fn json_object(text: &str) -> Result<Map<String, Value>, String> {
    serde_json::from_str(text)
        .map_err(|cause| format!("{cause}; write a JSON object such as '{{\"verbosity\": \"low\"}}'"))
}

fn with_line_breaks(text: &str) -> Result<String, std::convert::Infallible> {
    Ok(text.replace("\\n", "\n"))
}

impl Asking {
    /// Refuses values that are impossible, alone or together.
    pub(super) fn check(&self) -> Result<(), Invalid> {
        let least_rounds = if self.calculator.contains(&Calculator::Native) { 2 } else { 1 };
        within("max_rounds", &self.max_rounds, least_rounds..=100)?;
        if !self.fault.is_empty() && self.calculator.contains(&Calculator::Inline) {
            return Err(Invalid::new(
                "calculator",
                "cannot be inline where it is to show faults; take two-step or native",
            ));
        }
        within("temperature", self.temperature.iter().flat_map(|temperature| &temperature.0), 0.0..=2.0)?;
        within("top_p", &self.top_p, 0.0..=1.0)?;
        within("top_k", &self.top_k, 0..=10_000_000)?;
        within("min_p", &self.min_p, 0.0..=1.0)?;
        within("max_tokens", &self.max_tokens, 1..=10_000_000)?;
        within("repeats", &self.repeats, 1..=100)?;
        if self.stop.iter().any(String::is_empty) {
            return Err(Invalid::new(
                "stop",
                "has an empty text, which would end every reply at once; leave it out",
            ));
        }
        let contradicts =
            |on: &bool| self.reasoning_effort.iter().any(|effort| *on == (*effort == Effort::None));
        if self.thinking.iter().any(contradicts) {
            let cure = "and the reasoning effort contradict each other; give the effort alone, where none turns thinking off";
            return Err(Invalid::new("thinking", cure));
        }
        if !self.thinking_budget.is_empty() && self.forbids_thinking() {
            return Err(Invalid::new(
                "thinking_budget",
                "has no use while thinking is off; leave out one of the two",
            ));
        }
        Self::fault_in_tags(&self.tag).map_or(Ok(()), |problem| Err(Invalid::new("tag", problem)))
    }

    /// What is wrong with these run tags, if anything.
    pub(crate) fn fault_in_tags(tags: &[Assignment]) -> Option<String> {
        let reserved = ["model", "mode", "prompt", "study", "backend", "weights", "revision"];
        let settings = serde_json::json!(Self::default());
        let tag =
            tags.iter().find(|tag| reserved.contains(&&*tag.name) || settings.get(&tag.name).is_some())?;
        Some(format!("{tag} has the name of a setting; choose another, such as step"))
    }

    /// Whether it turns thinking off in every arm.
    pub(super) fn forbids_thinking(&self) -> bool {
        self.thinking == [false] || self.reasoning_effort == [Effort::None]
    }

    /// `base` with every combination of its values, but for its prompts and its faults.
    pub(super) fn sweep(&self, base: Arm) -> Result<Vec<Arm>, Invalid> {
        // With no `..`, a new field does not compile until it is put to use here.
        #[rustfmt::skip]
        let Self {
            modes, calculator, max_rounds, temperature, top_p, top_k, min_p, max_tokens, completion, stop, fast,
            logprobs, thinking, reasoning_effort, thinking_budget, provider, service_tier, extra_body, repeats, tag,
            sampling_seed, prompt: _, prompts: _, fault: _,
        } = self.clone();
        let mut arms = Sweep(vec![base]);
        arms.cross(thinking_budget, |arm, budget| {
            arm.settings.sampling.thinking = Some(true);
            arm.settings.sampling.thinking_budget = budget.0;
        });
        arms.cross(modes, |arm, modes| arm.settings.modes = modes);
        arms.cross(calculator, |arm, calculator| arm.settings.calculator = calculator);
        arms.cross(max_rounds, |arm, most| arm.settings.max_rounds = most);
        arms.cross(temperature, |arm, temperature| arm.settings.sampling.temperature = temperature.0);
        arms.cross(top_p, |arm, p| arm.settings.sampling.top_p = Some(p));
        arms.cross(top_k, |arm, k| arm.settings.sampling.top_k = Some(k));
        arms.cross(min_p, |arm, p| arm.settings.sampling.min_p = Some(p));
        arms.cross(max_tokens, |arm, most| arm.max_tokens = Some(most));
        arms.cross(thinking, |arm, on| {
            arm.settings.sampling.thinking = Some(on);
            arm.settings.sampling.reasoning_effort = None;
        });
        arms.cross(completion, |arm, is_raw| arm.settings.sampling.completion = is_raw);
        arms.cross(reasoning_effort, |arm, effort| {
            arm.settings.sampling.thinking = Some(effort != Effort::None);
            arm.settings.sampling.reasoning_effort = Some(json_name(effort));
        });
        arms.cross(provider, |arm, name| arm.settings.sampling.provider = Some(name));
        arms.cross(service_tier, |arm, tier| arm.settings.sampling.service_tier = Some(tier));
        arms.cross(extra_body, |arm, extra| {
            arm.settings.sampling.extra_body = (!extra.is_empty()).then_some(extra)
        });
        arms.cross(repeats, |arm, samples| arm.samples = samples);
        arms.cross(sampling_seed, |arm, seed| arm.settings.sampling.seed = Some(seed));
        for arm in &mut arms.0 {
            arm.tags.extend(tag.iter().map(|tag| (tag.name.clone(), tag.value.clone())));
            if arm.settings.sampling.thinking == Some(false) {
                arm.settings.sampling.thinking_budget = None;
            }
            arm.settings.sampling.fast |= fast;
            arm.settings.sampling.logprobs |= logprobs;
            if !stop.is_empty() {
                arm.settings.sampling.stop.clone_from(&stop);
            }
        }
        if arms.0.len() * (1 + self.fault.len()) > MAX_SWEEP {
            return Err(Invalid::new(
                "",
                format!("the lists make more than {MAX_SWEEP} combinations of settings; shorten them"),
            ));
        }
        Ok(arms.0)
    }
}

struct Sweep(Vec<Arm>);

impl Sweep {
    /// Replaces each arm by one for each of `values`, if there are any. It stops just beyond [`MAX_SWEEP`].
    fn cross<T: Clone>(&mut self, values: impl IntoIterator<Item = T>, set: fn(&mut Arm, T)) {
        let values = Vec::from_iter(values);
        if values.is_empty() {
            return;
        }
        let mut crossed = Vec::new();
        for (arm, value) in
            self.0.iter().flat_map(|arm| values.iter().map(move |value| (arm, value))).take(MAX_SWEEP + 1)
        {
            let mut arm = arm.clone();
            set(&mut arm, value.clone());
            crossed.push(arm);
        }
        self.0 = crossed;
    }
}
