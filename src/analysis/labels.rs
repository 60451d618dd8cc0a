//! Naming setups by what sets them apart.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::setups::{SERVING, Setup};
use crate::batch::{Mark, Mode};
use crate::text::excerpt;

/// The names of the settings in which `setups` differ, as far as they are known.
pub(super) fn differences<'a>(setups: &[&'a Setup]) -> Vec<&'a str> {
    let known: Vec<_> = setups.iter().filter_map(|setup| setup.settings.as_ref()).collect();
    let Some(first) = known.first() else { return Vec::new() };
    let differs = |name: &&str| known.iter().any(|other| other.get(*name) != first.get(*name));
    // Some settings are left out at their defaults, so the first setup need not have them all.
    let mut seen = BTreeSet::new();
    let all = known.iter().flat_map(|settings| settings.keys()).map(String::as_str);
    let mut names: Vec<_> = all.filter(|name| seen.insert(*name)).filter(differs).collect();
    let prompts: BTreeSet<_> = known.iter().map(|settings| settings["prompt"].as_str()).collect();
    let texts: BTreeSet<_> = known.iter().map(|settings| settings["prompt_hash"].as_str()).collect();
    // It follows from other settings, which say more.
    names.sort_by_key(|name| *name == "wording");
    names.retain(|name| *name != "prompt_hash" || texts.len() > prompts.len());
    names
}

/// The same, without what differs between any two models, or is not used in `mode`.
pub(super) fn differences_in_asking<'a>(setups: &[&'a Setup], mode: Mode) -> Vec<&'a str> {
    let is_run_tag = |name: &str| setups.iter().any(|setup| setup.run_tags.contains_key(name));
    let is_unused = |name: &str| mode == Mode::LlmOnly && ["calculator", "max_rounds"].contains(&name);
    let mut names = differences(setups);
    names.retain(|name| !SERVING.contains(name) && !is_run_tag(name) && !is_unused(name));
    names
}

/// Names the setups of each model that has several by what differs, and returns those models. A faulty
/// calculator is always named.
pub(super) fn label(setups: &mut [Setup]) -> Vec<String> {
    let mut by_model = HashMap::<_, Vec<usize>>::new();
    for (index, setup) in setups.iter().enumerate() {
        by_model.entry((setup.model.clone(), setup.fault())).or_default().push(index);
    }
    by_model.retain(|_, indices| indices.len() > 1);
    for indices in by_model.values() {
        let siblings: Vec<_> = indices.iter().map(|at| &setups[*at]).collect();
        let names = differences(&siblings);
        let mut marks: Vec<_> = siblings.iter().map(|setup| mark(setup, &names, &siblings)).collect();
        if marks.iter().collect::<BTreeSet<_>>().len() < marks.len() {
            marks = marks.iter().zip(1..).map(|(mark, number)| format!("{mark} #{number}")).collect();
        }
        for (at, mark) in indices.iter().zip(marks) {
            setups[*at].label = format!("{} ({mark})", setups[*at].model);
        }
    }
    for setup in setups {
        setup.label.extend(setup.fault().map(|fault| format!(", shown {}", fault.described())));
    }
    by_model.into_keys().map(|(model, _)| model).collect::<BTreeSet<_>>().into_iter().collect()
}

impl Setup {
    /// Its label if there were only `setups`, and none had the setting `except`.
    pub(crate) fn label_among(&self, setups: &[&Self], except: &str) -> String {
        let siblings: Vec<_> = setups.iter().copied().filter(|other| other.model == self.model).collect();
        let mut names = differences(&siblings);
        names.retain(|name| *name != except);
        if names.is_empty() {
            self.model.clone()
        } else {
            format!("{} ({})", self.model, mark(self, &names, &siblings))
        }
    }
}

/// Such as `prompt tagged, temperature 0.7`: enough of `names` to tell `setup` from its siblings.
fn mark(setup: &Setup, names: &[&str], siblings: &[&Setup]) -> String {
    let Some(settings) = &setup.settings else {
        return if setup.mark == Some(Mark::Search) { "search" } else { "settings unknown" }.into();
    };
    if let Some(study) = setup.study_name()
        && siblings.iter().filter(|other| other.study_name() == Some(study)).count() == 1
    {
        return format!("{study} study");
    }
    let mut others: Vec<_> = siblings.iter().filter_map(|other| other.settings.as_ref()).collect();
    let mut parts = Vec::new();
    for name in names {
        let before = others.len();
        others.retain(|other| other.get(*name) == settings.get(*name));
        if others.len() < before {
            let value = match settings.get(*name).unwrap_or(&Value::Null) {
                Value::Null if *name == "thinking_budget" => "unlimited".into(),
                Value::Null => "unset".into(),
                Value::String(text) => excerpt(text, 40),
                other => excerpt(&other.to_string(), 40),
            };
            parts.push(format!("{name} {value}"));
        }
    }
    if parts.is_empty() {
        format!("prompt {}", settings["prompt"].as_str().unwrap_or_default())
    } else {
        parts.join(", ")
    }
}
