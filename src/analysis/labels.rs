//! Naming setups by what sets them apart.

use std::collections::{BTreeSet, HashMap};

use super::setups::{SERVING, Setup};
use crate::batch::{Mark, Mode, differing, distinction, numbered_if_alike};

/// The names of the settings in which `setups` differ, as far as they are known.
pub(super) fn differences<'a>(setups: &[&'a Setup]) -> Vec<&'a str> {
    let known: Vec<_> = setups.iter().filter_map(|setup| setup.settings.as_ref()).collect();
    let mut names = differing(&known);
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
        let marks = numbered_if_alike(siblings.iter().map(|setup| mark(setup, &names, &siblings)).collect());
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

/// What tells `setup` from its siblings: its study, or enough of the settings `names`.
fn mark(setup: &Setup, names: &[&str], siblings: &[&Setup]) -> String {
    let Some(settings) = &setup.settings else {
        return if setup.mark == Some(Mark::Search) { "search" } else { "settings unknown" }.into();
    };
    if let Some(study) = setup.study_name()
        && siblings.iter().filter(|other| other.study_name() == Some(study)).count() == 1
    {
        return format!("{study} study");
    }
    distinction(settings, names, &Vec::from_iter(siblings.iter().filter_map(|other| other.settings.as_ref())))
}
