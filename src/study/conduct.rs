//! Conducting a study: asking what its folder lacks, and finding the answers to report on.

use std::sync::Arc;

use super::limit::Searches;
use super::with_defaults;
use crate::analysis::{MapKind, Options, Preview, Sources};
use crate::error::Result;
use crate::operations::Operation;
use crate::run::{Estimate, Outcome, Run, Runner, Wanted};
use crate::spec::{Analysis, Spec};

/// A study whose models have been reached.
pub(crate) struct Study {
    spec: Arc<Spec>,
    run: Run,
    questions: Questions,
}

enum Questions {
    Fixed(Wanted),
    Searched(Searches),
}

impl Study {
    pub(crate) fn new(spec: Spec, run: Run, operations: Vec<Operation>) -> Result<Self> {
        let spec = Arc::new(spec);
        let questions = match spec.search()? {
            Some(search) => Questions::Searched(Searches::new(search, spec.clone(), &run)?),
            None => Questions::Fixed(Wanted::new(operations)),
        };
        Ok(Self { spec, run, questions })
    }

    pub(crate) fn is_search(&self) -> bool {
        matches!(self.questions, Questions::Searched(_))
    }

    /// Refuses `options` that its report would fail on, and says whether that will have the `figure`.
    pub(crate) fn preview(&self, options: &Options, figure: Option<&str>) -> Result<bool> {
        let manifests: Vec<_> = self.run.drafts.iter().map(|draft| &draft.manifest).collect();
        let operations = match &self.questions {
            Questions::Fixed(wanted) => wanted.operations.clone(),
            Questions::Searched(searches) => searches.examples()?.into(),
        };
        let options = with_defaults(options.clone(), &self.spec.reporting);
        let preview = Preview::of(&self.spec, &manifests, &operations, &options)?;
        Ok(match figure {
            None => true,
            Some("limit") => self.is_search(),
            Some(_) if self.is_search() => false,
            Some("groups") => !options.by.is_empty(),
            Some("x") => options.x.is_some(),
            Some("length") => preview.lengths.len() > 1,
            Some("tables" | "tables-full") => preview.maps.contains(&MapKind::Table),
            Some("digits") => preview.maps.contains(&MapKind::Digits),
            Some("whitespace") => self.spec.reporting.analysis == Some(Analysis::Whitespace),
            Some("tools") => self.spec.reporting.analysis == Some(Analysis::Tools),
            Some("thinking") => self.spec.reporting.analysis == Some(Analysis::Thinking),
            Some("slips") => self.spec.reporting.analysis == Some(Analysis::Slips),
            Some("trust") => manifests.iter().any(|manifest| manifest.settings.fault.is_some()),
            Some("calibration" | "confidence") => {
                manifests.iter().any(|manifest| manifest.settings.sampling.logprobs)
            }
            Some(_) => true,
        })
    }

    /// For a search, this is the most that it can take.
    pub(crate) fn estimate(&mut self) -> Result<Estimate> {
        match &mut self.questions {
            Questions::Fixed(wanted) => self.run.estimate(wanted),
            Questions::Searched(searches) => searches.estimate(&mut self.run),
        }
    }

    pub(crate) async fn ask(&mut self, runner: &mut Runner) -> Result<Vec<Outcome>> {
        match &mut self.questions {
            Questions::Fixed(wanted) => self.run.ask_all(runner, wanted).await,
            Questions::Searched(searches) => searches.ask(runner, &mut self.run).await,
        }
    }

    /// Its answers and no others, once all have been asked for.
    pub(crate) fn sources(mut self) -> Result<Sources> {
        let selection = match &mut self.questions {
            Questions::Fixed(wanted) => self.run.selection(wanted)?,
            Questions::Searched(searches) => searches.selection(&mut self.run)?,
        };
        Ok(Sources::selected(selection, self.run.inventory.catalog.clone(), self.spec))
    }
}
