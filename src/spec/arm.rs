//! One way of asking, with no list left in it.

use std::collections::BTreeMap;

use crate::batch::journal::Step;
use crate::batch::{Calculator, Manifest, Modes, Prompts, Sample, Settings, StoredStudy};
use crate::model::{Adjustments, Message, Sampling};
use crate::prompt::{self, Question, Script, raw_text};

/// One way of asking. With a model, it is a setup in each of its modes.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Arm {
    pub(crate) prompts: Prompts,
    /// Their token limit is not used: the one below is, or else the model's default.
    pub(crate) settings: Settings,
    pub(crate) max_tokens: Option<u32>,
    /// How many samples of each question.
    pub(crate) samples: u32,
    /// The run tags.
    pub(crate) tags: BTreeMap<String, String>,
    pub(crate) study: Option<StoredStudy>,
    /// Its place in a search.
    pub(crate) round: Option<u32>,
}

impl Default for Arm {
    /// The plain prompt in both modes, the two-step calculator, temperature 0, and the rest left to the model.
    fn default() -> Self {
        let sampling = Sampling { temperature: Some(0.0), ..Sampling::default() };
        let (modes, calculator) = (Modes::Both, Calculator::TwoStep);
        Self {
            prompts: prompt::plain(),
            settings: Settings { modes, calculator, max_rounds: 5, fault: None, fault_seed: None, sampling },
            max_tokens: None,
            samples: 1,
            tags: BTreeMap::new(),
            study: None,
            round: None,
        }
    }
}

impl Arm {
    /// The way in which a batch of `study` asked, with all the samples up to its own.
    pub(crate) fn of(manifest: &Manifest, study: Option<StoredStudy>) -> Self {
        Self {
            prompts: manifest.prompts.clone(),
            settings: manifest.given_settings(),
            max_tokens: Some(manifest.settings.sampling.max_tokens),
            samples: manifest.sample_index() + 1,
            tags: manifest.tags.clone(),
            study,
            round: manifest.round,
        }
    }

    /// What sets each of its batches apart.
    pub(crate) fn each_sample(&self) -> Vec<Option<Sample>> {
        if self.samples == 1 {
            return vec![None];
        }
        let base_seed = self.settings.sampling.seed.unwrap_or(0);
        (0..self.samples).map(|index| Some(Sample { index, base_seed })).collect()
    }

    /// Its script, as far as that is known without the model.
    pub(crate) fn script(&self) -> Script {
        let (prompts, settings) = raw_text::adapted(&self.prompts, &self.settings);
        Script::new(&prompts, &settings, &Adjustments::default())
    }

    /// The messages that begin each kind of call for `question`.
    pub(crate) fn conversations(&self, question: Question) -> Vec<(Step, Vec<Message>)> {
        let script = self.script();
        let steps = self.settings.modes.each().flat_map(|mode| self.settings.steps(mode));
        steps.map(|step| (*step, script.request(*step, question, &[]).messages)).collect()
    }
}
