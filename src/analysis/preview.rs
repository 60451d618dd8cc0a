//! What a report will be able to show, found from the questions alone, so that a slip costs no call.

use std::collections::{HashMap, HashSet};

use super::compare::check_values;
use super::gate::no_baseline;
use super::heatmap::{self, MapKind};
use super::options::Options;
use super::questions::Describer;
use super::selection::accepts;
use super::setups::{setup_value, shown_settings};
use super::summary::compared;
use crate::batch::Manifest;
use crate::error::{Error, Result};
use crate::operations::Operation;
use crate::spec::{Analysis, Spec};

pub(crate) struct Preview {
    /// Of the longer operand of each question.
    pub(crate) lengths: HashSet<u16>,
    pub(crate) maps: Vec<MapKind>,
}

impl Preview {
    /// Refuses `options` that would fail on the answers of batches like `manifests` to `operations`.
    pub(crate) fn of(
        study: &Spec,
        manifests: &[&Manifest],
        operations: &[Operation],
        options: &Options,
    ) -> Result<Self> {
        options.check()?;
        let (compare, _) = compared(std::iter::once(study), options);
        let mut describer = Describer::new(options, compare);
        let settings = Vec::from_iter(manifests.iter().map(|it| shown_settings(it, None, it.study.clone())));
        let value = |at: usize, name: &str| setup_value(&manifests[at].model.name, Some(&settings[at]), name);
        let values = |name: &str| Vec::from_iter((0..manifests.len()).filter_map(|at| value(at, name)));
        for (at, manifest) in manifests.iter().enumerate() {
            describer.selector.selects_tags(|name| value(at, name));
            for mode in manifest.settings.modes.each() {
                describer.selector.selects_run(&manifest.model.name, mode);
            }
        }
        if let Some(baseline) = options.baseline.as_ref().filter(|baseline| baseline.name != "label") {
            let values = values(&baseline.name);
            if !values.iter().any(|value| accepts(baseline, value)) {
                return Err(no_baseline(baseline, values));
            }
        }
        // Of the setups' values, one that is selected stands for all.
        let is_selected =
            |name, value: &str| options.conditions.iter().any(|it| it.name == name && accepts(it, value));
        let chosen =
            |name| Some((name, values(name).into_iter().max_by_key(|value| is_selected(name, value))?));
        let setup: HashMap<_, _> = options.names().chain(compare).filter_map(chosen).collect();
        let mut questions = Vec::new();
        for (key, Operation { question: text, result, tags, .. }) in (0..).zip(operations) {
            questions.push(describer.describe(key, text, result, tags, |name| setup.get(name).cloned()));
        }
        questions.retain(|question| question.is_selected);
        describer.selector.finish(false)?;
        describer.check_names(false)?;
        if let Some(tag) = compare {
            let values: HashSet<_> = questions.iter().filter_map(|question| question.compared).collect();
            check_values(tag, values.len())?;
            // The study's own need not suit the questions that flags give it.
            if options.compare.is_some() && values.is_empty() {
                return Err(Error::input(format!(
                    "--compare {tag}: no question has that tag; name one such as notation or variant"
                )));
            }
        }
        let lengths =
            questions.iter().filter_map(|question| question.digits).map(|(x, y)| x.max(y)).collect();
        let is_table = study.reporting.analysis == Some(Analysis::Tables);
        Ok(Self { lengths, maps: heatmap::kinds(questions, is_table) })
    }
}
