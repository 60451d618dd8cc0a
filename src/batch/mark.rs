//! The ending of a batch's id that says it is no ordinary batch. Each record has the id, so this holds
//! without the side files too.

use super::{Batch, CalculatorFault, Manifest};
use crate::text::json_name;

/// Why a batch's share of right answers is no accuracy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Mark {
    /// A search chose its questions.
    Search,
    Faulty(CalculatorFault),
}

impl Mark {
    pub(crate) fn of_manifest(manifest: &Manifest) -> Option<Self> {
        manifest.settings.fault.map(Self::Faulty).or(manifest.round.map(|_| Self::Search))
    }

    pub(crate) fn of_id(batch_id: &str) -> Option<Self> {
        let faults = [CalculatorFault::Digit, CalculatorFault::Power, CalculatorFault::Sign];
        let mut all = faults.map(Self::Faulty).into_iter().chain([Self::Search]);
        let rest =
            batch_id.strip_prefix("batch_")?.trim_start_matches(|c: char| c.is_ascii_digit() || c == '_');
        all.find(|mark| mark.ending() == rest)
    }

    pub(super) fn ending(self) -> String {
        match self {
            Self::Search => "search".into(),
            Self::Faulty(fault) => format!("faulty_{}", json_name(fault)),
        }
    }

    pub(crate) fn fault(self) -> Option<CalculatorFault> {
        match self {
            Self::Search => None,
            Self::Faulty(fault) => Some(fault),
        }
    }
}

impl Batch {
    /// Without side files, this reads the first record.
    pub(crate) fn mark(&self) -> Option<Mark> {
        match &self.manifest {
            Some(manifest) => Mark::of_manifest(manifest),
            None => Mark::of_id(&self.records().ok()?.next()?.ok()?.batch_id),
        }
    }

    pub(crate) fn fault(&self) -> Option<CalculatorFault> {
        self.mark()?.fault()
    }
}
