//! What a backend makes of a batch's settings: which it ignores, and what its chat template is told.

use std::borrow::Cow;
use std::collections::BTreeMap;

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Computation, Penalty, Sampling, Setting};

/// A chat template's variables, by name.
pub(crate) type Variables = Map<String, Value>;

/// How a batch's settings were put to its model. This is settled when the batch begins, so that a
/// resume asks in the same way.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Adjustments {
    /// The kind of server whose own request fields were used, such as `ollama` or `openai`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) dialect: Option<String>,
    /// What was asked for and was not in force.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) ignored_settings: Vec<Setting>,
    /// What was not asked for, and has the backend's own value under `settings`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) default_settings: Vec<Setting>,
    /// What the chat template was given, where `thinking` as its `enable_thinking` is not enough.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub(crate) template_variables: Variables,
    /// The day that the chat template takes for today, if it puts a date in the prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub(crate) template_date: Option<NaiveDate>,
    /// The penalties that each request turns off. Any other is left to the server, and so is one that it
    /// rejects, which the journal's replies then name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) neutral_penalties: Vec<Penalty>,
    /// The penalties that the server is known to apply and that no request can turn off, with their values.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) penalties_in_force: BTreeMap<Penalty, f64>,
    /// How Anthropic is told of `thinking`, where `enabled` and `disabled` will not do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) thinking_type: Option<ThinkingType>,
    /// Whether the server did not list the model's name, so that a test question tried it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) unlisted_name: bool,
    /// Whether the chat template shows the model its earlier tool calls, if it has been examined. If it does not,
    /// they are written into their messages, and their results are put in tags.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) template_shows_calls: Option<bool>,
    /// The thinking budgets under which the same calls will be made next. A model in the process gets those replies
    /// ready while it has the reasoning.
    #[serde(skip)]
    pub(crate) shorter_budgets: Vec<u32>,
}

/// A value of Anthropic's `thinking.type`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ThinkingType {
    /// On, for as long as the model sees fit.
    Adaptive,
    /// Off.
    BetweenTools,
    /// Nothing is sent, since the model thinks unasked.
    Unsent,
}

impl Adjustments {
    pub(crate) fn ignores(&self, setting: Setting) -> bool {
        self.ignored_settings.contains(&setting)
    }

    /// Each of the penalties in force, with its value.
    pub(crate) fn penalties(&self) -> Vec<String> {
        self.penalties_in_force
            .iter()
            .map(|(penalty, value)| format!("{} {value}", penalty.field()))
            .collect()
    }

    /// `sampling` without what is ignored, which some servers would reject.
    pub(crate) fn in_force<'a>(&self, sampling: &'a Sampling) -> Cow<'a, Sampling> {
        let mut sampling = Cow::Borrowed(sampling);
        for setting in &self.ignored_settings {
            sampling.to_mut().set(*setting, Value::Null);
        }
        sampling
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
pub(crate) struct Adaptation {
    pub(crate) adjustments: Adjustments,
    pub(crate) reasons: Vec<(Setting, String)>,
    /// The values that the backend gives to settings which are left to it, as far as it tells them.
    pub(crate) defaults: Vec<(Setting, Value)>,
    /// Whether the model is known to have no chat template, as a base model has none.
    pub(crate) lacks_template: bool,
    /// Whether the model is known to think unless it is told not to.
    pub(crate) thinks_unasked: bool,
    /// For a model in the process.
    pub(crate) computation: Option<Computation>,
}

impl Adaptation {
    /// Whether the model is known to think under these settings.
    pub(crate) fn thinks(&self, sampling: &Sampling) -> bool {
        !sampling.completion && self.adjustments.in_force(sampling).thinking.unwrap_or(self.thinks_unasked)
    }

    /// Notes that `setting` is not in force, if `sampling` asks for it at all.
    pub(super) fn ignore(&mut self, setting: Setting, sampling: &Sampling, why: impl Into<String>) {
        let is_asked_for = setting == Setting::TemplateDate || !sampling.get(setting).is_null();
        if is_asked_for && !self.adjustments.ignores(setting) {
            self.adjustments.ignored_settings.push(setting);
            self.reasons.push((setting, why.into()));
        }
    }

    /// Notes the backend's own value of each sampler that `default_of` knows.
    pub(crate) fn note_samplers(&mut self, default_of: impl Fn(Setting, f64) -> Option<f64>) {
        for (setting, usual) in Setting::SAMPLERS {
            let Some(value) = default_of(setting, usual) else { continue };
            // llama.cpp keeps them in single precision, in which 0.95 is 0.949999988.
            let value = match setting {
                Setting::TopK => Value::from(value as u32),
                _ => Value::from((value * 1e6).round() / 1e6),
            };
            self.defaults.push((setting, value));
        }
    }

    /// Puts the backend's own values in place of what `sampling` leaves to it.
    pub(crate) fn fill_in(&mut self, sampling: &mut Sampling) {
        for (setting, value) in &self.defaults {
            if sampling.get(*setting).is_null() && sampling.extra(&setting.name()).is_null() {
                sampling.set(*setting, value.clone());
                self.adjustments.default_settings.push(*setting);
            }
        }
    }

    /// For a completion, which passes by the chat template and all that it is told.
    pub(crate) fn without_template(mut self, sampling: &Sampling) -> Self {
        self.adjustments.template_variables.clear();
        self.adjustments.template_date = None;
        let of_template = [Setting::Thinking, Setting::ReasoningEffort, Setting::TemplateDate];
        self.reasons.retain(|(setting, _)| !of_template.contains(setting));
        self.adjustments.ignored_settings.retain(|setting| !of_template.contains(setting));
        self.ignore_reasoning(sampling, "a completion has no switch for it");
        self
    }

    /// The same for the temperature and for all that limits which tokens are drawn.
    pub(super) fn ignore_sampling(&mut self, sampling: &Sampling, why: &str) {
        self.ignore(Setting::Temperature, sampling, why);
        for (sampler, _) in Setting::SAMPLERS {
            self.ignore(sampler, sampling, why);
        }
    }

    /// The same for both ways of steering a model's reasoning.
    pub(super) fn ignore_reasoning(&mut self, sampling: &Sampling, why: &str) {
        self.ignore(Setting::Thinking, sampling, why);
        self.ignore(Setting::ReasoningEffort, sampling, why);
    }
}
