//! What a backend makes of a batch's settings: which it ignores, and what its chat template is told.

use std::borrow::Cow;

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Computation, Sampling};

/// A chat template's variables, by name.
pub(crate) type Variables = Map<String, Value>;

/// How a batch's settings were put to its model. This is settled when the batch begins, so that a
/// resume asks in the same way.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Adjustments {
    /// The kind of server whose own request fields were used, such as `ollama` or `openai`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) dialect: Option<String>,
    /// What was asked for and was not in force: `temperature`, `seed`, `thinking`,
    /// `reasoning_effort` or `template_date`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) ignored_settings: Vec<String>,
    /// What the chat template was given, where `thinking` as its `enable_thinking` is not enough.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub(crate) template_variables: Variables,
    /// The day that the chat template takes for today, if it puts a date in the prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub(crate) template_date: Option<NaiveDate>,
}

/// A setting that a backend may ignore.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Setting {
    Temperature,
    Seed,
    Thinking,
    ReasoningEffort,
    TemplateDate,
}

impl Setting {
    /// As in a manifest.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Temperature => "temperature",
            Self::Seed => "seed",
            Self::Thinking => "thinking",
            Self::ReasoningEffort => "reasoning_effort",
            Self::TemplateDate => "template_date",
        }
    }

    fn is_set_in(self, sampling: &Sampling) -> bool {
        match self {
            Self::Temperature => sampling.temperature.is_some(),
            Self::Seed => sampling.seed.is_some(),
            Self::Thinking => sampling.thinking.is_some(),
            Self::ReasoningEffort => sampling.reasoning_effort.is_some(),
            Self::TemplateDate => true,
        }
    }
}

impl Adjustments {
    pub(crate) fn ignores(&self, setting: Setting) -> bool {
        self.ignored_settings.iter().any(|name| name == setting.name())
    }

    /// Whether calls differ from those that the settings alone would make.
    pub(crate) fn change_requests(&self) -> bool {
        self.dialect.is_some() || !self.template_variables.is_empty() || self.template_date.is_some()
    }

    /// `sampling` without what is ignored, which some servers would reject.
    pub(super) fn in_force<'a>(&self, sampling: &'a Sampling) -> Cow<'a, Sampling> {
        if self.ignored_settings.is_empty() {
            return Cow::Borrowed(sampling);
        }
        let kept = |setting| !self.ignores(setting);
        Cow::Owned(Sampling {
            temperature: sampling.temperature.filter(|_| kept(Setting::Temperature)),
            seed: sampling.seed.filter(|_| kept(Setting::Seed)),
            thinking: sampling.thinking.filter(|_| kept(Setting::Thinking)),
            reasoning_effort: sampling.reasoning_effort.clone().filter(|_| kept(Setting::ReasoningEffort)),
            ..sampling.clone()
        })
    }

    /// All that the chat template is given.
    pub(crate) fn variables(&self, sampling: &Sampling) -> Variables {
        let mut variables = Variables::new();
        variables.extend(sampling.thinking.map(|on| ("enable_thinking".into(), on.into())));
        variables.extend(self.template_variables.clone());
        variables.extend(self.template_date.into_iter().flat_map(date_variables));
        variables
    }
}

/// The names under which templates take today's date, each in the form that it has there.
pub(super) fn date_variables(date: NaiveDate) -> Variables {
    let forms = [
        ("date_string", "%d %b %Y"),
        ("datetime", "%b %d %Y"),
        ("current_date", "%F"),
        ("conversation_start_date", "%F"),
    ];
    forms.into_iter().map(|(name, form)| (name.into(), date.format(form).to_string().into())).collect()
}

/// The adjustments that a new batch needs, with the reason for each setting that is ignored.
#[derive(Debug, Clone, Default)]
pub(crate) struct Fit {
    pub(crate) adjustments: Adjustments,
    pub(crate) reasons: Vec<(Setting, String)>,
    /// Whether the model is known to have no chat template, as a base model has none.
    pub(crate) lacks_template: bool,
    /// For a model in the process.
    pub(crate) computation: Option<Computation>,
}

impl Fit {
    /// Notes that `setting` is not in force, if `sampling` asks for it at all.
    pub(super) fn ignore(&mut self, setting: Setting, sampling: &Sampling, why: impl Into<String>) {
        if setting.is_set_in(sampling) && !self.adjustments.ignores(setting) {
            self.adjustments.ignored_settings.push(setting.name().into());
            self.reasons.push((setting, why.into()));
        }
    }

    /// For a completion, which passes by the chat template and all that it is told.
    pub(crate) fn without_template(mut self, sampling: &Sampling) -> Self {
        (self.adjustments.template_variables, self.adjustments.template_date) = Default::default();
        self.reasons.retain(|(setting, _)| matches!(setting, Setting::Temperature | Setting::Seed));
        self.adjustments.ignored_settings =
            self.reasons.iter().map(|(setting, _)| setting.name().into()).collect();
        self.ignore_reasoning(sampling, "a completion has no switch for it");
        self
    }

    /// The same for both ways of steering a model's reasoning.
    pub(super) fn ignore_reasoning(&mut self, sampling: &Sampling, why: &str) {
        self.ignore(Setting::Thinking, sampling, why);
        self.ignore(Setting::ReasoningEffort, sampling, why);
    }
}
