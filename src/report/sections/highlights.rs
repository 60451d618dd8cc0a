//! What a reader wants to know first: which model is best, what the calculator changed, and up to
//! how many digits a model is reliable.

use super::Highlight;
use super::wording::{self, amount, count, manner, name, p_clause, percent, signed};
use crate::analysis::Summary;
use crate::analysis::compare::{Comparison, Kind};
use crate::analysis::score::Score;
use crate::analysis::statistics::SIGNIFICANCE;

pub(super) fn highlights(summary: &Summary) -> Vec<Highlight> {
    [leader(summary), calculator(summary), reliability(summary)].into_iter().flatten().collect()
}

/// The scores that measure arithmetic in the leading mode, from the best down, with their indices.
fn contenders(summary: &Summary) -> Vec<(usize, &Score)> {
    let counts = |score: &Score| score.accuracy.is_some() && !score.is_mostly_cut_off();
    let mode = summary.leading_mode();
    summary.ranked().into_iter().flatten().filter(|(_, score)| score.mode == mode && counts(score)).collect()
}

pub(super) fn leader(summary: &Summary) -> Option<Highlight> {
    let contenders = contenders(summary);
    let ((index, best), runner_up) = (*contenders.first()?, contenders.get(1));
    let (accuracy, manner) = (best.accuracy?, manner(best.mode));
    let of = amount(best.questions, "question");
    let caution = best
        .unbeaten_baseline
        .map(|baseline| format!(" That does not beat always {}.", wording::guess(baseline)))
        .unwrap_or_default();
    let Some((other, second)) = runner_up else {
        let detail =
            format!("of {of} right {manner} (95% interval {}).{caution}", wording::interval(accuracy));
        let detail =
            if summary.setups.len() > 1 { format!("{}: {detail}", name(&best.label)) } else { detail };
        return Some(Highlight { topic: "Accuracy", answer: percent(accuracy.value), detail });
    };
    let is_theirs =
        |found: &&Comparison| [(index, *other), (*other, index)].contains(&(found.a.score, found.b.score));
    let second = name(&second.label);
    let (topic, lead) = match summary.comparisons.iter().find(is_theirs) {
        None => ("Highest score", format!("though it has no question in common with the next, {second}")),
        Some(Comparison { test, a, .. }) => {
            let is_ahead = (test.difference.value < 0.0) == (a.score == index);
            match (test.p_holm < SIGNIFICANCE, is_ahead) {
                (true, true) => (
                    if caution.is_empty() { "Best model" } else { "Highest score" },
                    format!("ahead of {second} ({})", p_clause(test.p_holm)),
                ),
                (true, false) => {
                    ("Highest score", format!("but behind {second} on the questions that both answered"))
                }
                (false, _) => ("Highest score", format!("not significantly ahead of {second}")),
            }
        }
    };
    let detail = format!("{} of {of} {manner}, {lead}.{caution}", percent(accuracy.value));
    Some(Highlight { topic, answer: name(&best.label), detail })
}

fn calculator(summary: &Summary) -> Option<Highlight> {
    let is_measured = |found: &&Comparison| {
        [&found.a, &found.b].iter().all(|side| !summary.scores[side.score].is_mostly_cut_off())
    };
    let found: Vec<_> =
        summary.comparisons.iter().filter(|found| found.kind == Kind::Mode).filter(is_measured).collect();
    let gains = || found.iter().map(|found| found.test.difference.value);
    let (least, most) = (signed(gains().reduce(f64::min)?), signed(gains().reduce(f64::max)?));
    let detail = match found[..] {
        [Comparison { a, b, test, .. }] => {
            let verdict =
                if test.p_holm < SIGNIFICANCE { "a significant change" } else { "no significant change" };
            format!(
                "From {} to {}: {verdict} ({}).",
                percent(a.accuracy),
                percent(b.accuracy),
                p_clause(test.p_holm)
            )
        }
        _ => calculator_overall(&found)?,
    };
    let answer = if least == most { format!("{most} points") } else { format!("{least} to {most} points") };
    Some(Highlight { topic: "With the calculator", answer, detail })
}

pub(super) fn calculator_overall(tests: &[&Comparison]) -> Option<String> {
    let moved = |up| {
        let significant = tests.iter().filter(|found| found.test.p_holm < SIGNIFICANCE);
        significant.filter(|found| (found.test.difference.value > 0.0) == up).count()
    };
    let effects = [
        ("helped", moved(true)),
        ("hurt", moved(false)),
        ("made no significant difference to", tests.len() - moved(true) - moved(false)),
    ];
    let effects = effects.iter().filter(|(_, models)| *models > 0);
    let parts: Vec<_> =
        effects.map(|(effect, models)| format!("{effect} {}", amount(*models as u64, "model"))).collect();
    (!parts.is_empty()).then(|| format!("The calculator {}.", wording::listed(&parts)))
}

fn reliability(summary: &Summary) -> Option<Highlight> {
    let contenders = contenders(summary);
    let lengths = || contenders.iter().filter_map(|(_, score)| Some((score.reliable_digits?, *score)));
    let (digits, best) = lengths().rev().max_by_key(|(digits, _)| *digits)?;
    let manner = manner(best.mode);
    let longest = best.slices.by_digits.last().is_some_and(|part| part.digits == digits);
    let limit = if longest { " No longer ones were asked." } else { "" };
    let detail = match (digits, lengths().filter(|(own, _)| *own == digits).count()) {
        (0, _) => format!("Accuracy {manner} is not above 90% even on the shortest operands."),
        _ if contenders.len() == 1 => {
            format!("Accuracy {manner} is above 90% for operands up to this length.{limit}")
        }
        (_, 1) => format!(
            "{} goes furthest: {manner}, it is above 90% up to this length.{limit}",
            name(&best.label)
        ),
        (_, models) => {
            format!("{} models stay above 90% {manner} up to this length.{limit}", count(models as u64))
        }
    };
    Some(Highlight { topic: "Reliable up to", answer: wording::length(digits), detail })
}
