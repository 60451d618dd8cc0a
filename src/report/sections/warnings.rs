//! What changes the meaning of a report's first screen, each kind in one sentence.

use super::wording::{self, amount, name, percent};
use crate::analysis::Summary;
use crate::analysis::score::Score;

pub(super) fn warnings(summary: &Summary) -> Vec<String> {
    let own = [cut_off(summary), trivial(summary), failed(summary)];
    own.into_iter().flatten().chain(summary.notes.warnings()).collect()
}

/// The best of the scores for which `holds`, and its name with how many setups more it goes for.
fn those(summary: &Summary, holds: impl Fn(&Score) -> bool) -> Option<(&Score, String)> {
    let setups = summary.every_setup().into_iter();
    let found: Vec<_> =
        setups.filter_map(|scores| scores.into_iter().find(|(_, score)| holds(score))).collect();
    let first = found.first()?.1;
    let more = if found.len() > 1 { format!(" and {} more", found.len() - 1) } else { String::new() };
    Some((first, name(&first.label) + &more))
}

fn cut_off(summary: &Summary) -> Option<String> {
    let (first, who) = those(summary, Score::is_often_cut_off)?;
    let most = summary
        .scores
        .iter()
        .map(|score| score.cut_off as f64 / score.scored().max(1) as f64)
        .fold(0.0, f64::max);
    let cure = if summary.setup_of(first).can_be_rerun { " Raise --max-tokens." } else { "" };
    Some(format!(
        "The token limit cut off up to {} of the answers of {who}, which count as wrong.{cure}",
        percent(most)
    ))
}

fn trivial(summary: &Summary) -> Option<String> {
    let (first, who) =
        those(summary, |score| score.unbeaten_baseline.is_some() && !score.is_mostly_cut_off())?;
    Some(format!(
        "{who} did not beat a trivial way of answering, such as always {}.",
        wording::guess(first.unbeaten_baseline?)
    ))
}

pub(super) fn failed(summary: &Summary) -> Option<String> {
    let lost: u64 = summary.scores.iter().map(|score| score.infrastructure_errors).sum();
    let mut failed = summary.scores.iter().filter(|score| score.infrastructure_errors > 0);
    let can_retry = failed.any(|score| summary.setup_of(score).can_be_rerun);
    let cure = if can_retry { " To ask again, use llmcalc run --retry-errors." } else { "" };
    (lost > 0).then(|| {
        format!("The infrastructure failed {}, which no accuracy counts.{cure}", amount(lost, "answer"))
    })
}
