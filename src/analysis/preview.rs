//! What a report will be able to show, found from the questions alone, so that a slip costs no call.

use std::collections::HashSet;

use super::compare::check_values;
use super::heatmap::{self, MapKind};
use super::options::Options;
use super::questions::Describer;
use super::selection::is_tag;
use super::slices::no_such_tag;
use super::summary::compared;
use crate::batch::Manifest;
use crate::error::{Error, Result};
use crate::operations::{Operation, Shape};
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
        let (compare, _) = compared(std::iter::once(study), options);
        let mut describer = Describer::new(options, compare);
        for manifest in manifests {
            for mode in manifest.settings.modes.each() {
                describer.selector.selects_run(&manifest.model.name, mode);
            }
        }
        let run_tags = manifests.first().map(|manifest| manifest.tags.clone()).unwrap_or_default();
        let mut questions = Vec::new();
        let mut unseen: Vec<_> =
            options.by.iter().filter(|name| is_tag(name) && !run_tags.contains_key(*name)).collect();
        for (key, Operation { question: text, result, tags, .. }) in (0..).zip(operations) {
            let question = describer.describe(key, text, result, tags, &run_tags);
            if question.is_selected {
                unseen.retain(|name| Shape::of(text, tags).tag(name, tags).is_none());
                questions.push(question);
            }
        }
        describer.selector.finish()?;
        if let Some(tag) = unseen.first() {
            return Err(no_such_tag(tag));
        }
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
