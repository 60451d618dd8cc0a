//! Further quantisations of one model, each of which is converted only when its turn comes.
//!
//! Converting takes minutes and gigabytes. The first quantisation passes every check for all of them, since
//! they share a template and a context, and copies of its drafts stand in for theirs. A batch names the
//! hash of its model's file, so theirs cannot be opened before the conversion.

use std::ops::Range;

use super::connect::unconverted;
use super::draft::Draft;
use super::runner::Runner;
use super::start::Run;
use crate::error::{Error, Result};
use crate::model::{Identity, Target};
use crate::spec::Arm;

/// A model that awaits its conversion.
pub(super) struct Postponed {
    pub(super) target: Target,
    pub(super) arms: Vec<Arm>,
    /// The indices of the drafts that stand in for its own.
    pub(super) drafts: Range<usize>,
}

impl Run {
    /// Drafts that can stand in for those of `target`, if it is an unconverted quantisation of an earlier model.
    /// One that the folder may have answers of is converted at once, to tell whether they are its own.
    pub(super) async fn stand_ins(&self, target: &Target) -> Option<Vec<Draft>> {
        let Target::Embedded { model } = target else { return None };
        let (source, quantization) = unconverted(model).await?;
        let has_same_source = |other: &&Target| {
            other.label() == source
                || other.label().rsplit_once(':').is_some_and(|(other, _)| other == source)
        };
        let sibling = self.drafts.iter().filter_map(|draft| draft.target.as_ref()).find(has_same_source)?;
        let mut drafts: Vec<_> =
            self.drafts.iter().filter(|draft| draft.target.as_ref() == Some(sibling)).cloned().collect();
        let known = drafts[0].manifest.model.clone();
        let name = format!("{}:{quantization}", known.name.rsplit_once(':')?.0);
        if self.inventory.batches().any(|(_, manifest)| manifest.model.name == name) {
            return None;
        }
        for draft in &mut drafts {
            let quantization = Some(quantization.into());
            draft.manifest.model =
                Identity { name: name.clone(), quantization, sha256: None, ..known.clone() };
            draft.target = Some(target.clone());
            draft.model.unload(Some(target));
        }
        Some(drafts)
    }

    /// Converts and reaches the model, and puts its own drafts in the place of their stand-ins.
    pub(super) async fn catch_up(&mut self, runner: &mut Runner, postponed: Postponed) -> Result<()> {
        runner.control.end_calls();
        runner.last_loaded = None;
        let (drafts, end) =
            (self.reach(runner, &postponed.target, &postponed.arms).await?, self.drafts.len());
        self.add(runner, drafts);
        let own = self.drafts.split_off(end);
        if own.len() != postponed.drafts.len() {
            return Err(Error::input(format!(
                "{} takes other settings than the model before it; run it by itself",
                postponed.target.label()
            )));
        }
        for (stand_in, mut draft) in self.drafts[postponed.drafts].iter_mut().zip(own) {
            draft.manifest.round = stand_in.manifest.round;
            *stand_in = draft;
        }
        self.settle_prices()
    }
}
