//! The short findings: which model is best, what the calculator changed, up to how many digits a model is reliable,
//! and where it went wrong.

use super::Highlight;
use super::wording::{self, amount, count, manner, name, p_clause, percent, signed};
use crate::analysis::Summary;
use crate::analysis::compare::{Comparison, Kind};
use crate::analysis::score::Score;
use crate::analysis::statistics::SIGNIFICANCE;

/// Fewer questions than this cannot tell an accuracy of 90% from one of 100%.
const FEW_QUESTIONS: u64 = 10;

pub(super) fn highlights(summary: &Summary) -> Vec<Highlight> {
    [leader, calculator, reliability, forms, slips, traced]
        .into_iter()
        .filter_map(|find| find(summary))
        .collect()
}

/// The scores that measure arithmetic in the leading mode, from the best down, with their indices.
fn contenders(summary: &Summary) -> Vec<(usize, &Score)> {
    let counts = |score: &Score| score.accuracy.is_some() && !score.is_mostly_cut_off();
    let mode = summary.leading_mode();
    let mut all = summary.ranked().concat();
    all.retain(|(_, score)| score.mode == mode && counts(score));
    // Where no two had the same questions, only their paired test can say which is better.
    if all.get(1).is_some_and(|second| second.1.question_set == all[0].1.question_set) {
        let set = all[0].1.question_set;
        all.retain(|(_, score)| score.question_set == set);
    }
    let accuracy = |score: &Score| score.accuracy.map_or(0.0, |accuracy| accuracy.value);
    all.sort_by(|a, b| accuracy(b.1).total_cmp(&accuracy(a.1)));
    all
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
    let second = wording::short_label(summary, second);
    let (topic, lead) = match summary.comparisons.iter().find(is_theirs) {
        None => ("Highest score", format!("though it has no question in common with the next, {second}")),
        Some(Comparison { test, a, .. }) => {
            let is_ahead = (test.difference.value < 0.0) == (a.score == index);
            match (test.p_holm < SIGNIFICANCE, is_ahead) {
                (true, true) => (
                    if caution.is_empty() { wording::best(summary) } else { "Highest score" },
                    format!("ahead of {second} ({})", p_clause(test.p_holm)),
                ),
                (true, false) => {
                    ("Highest score", format!("but behind {second} on the questions that both answered"))
                }
                (false, _) if test.difference.value == 0.0 => {
                    ("Highest score", format!("level with {second}"))
                }
                (false, _) => ("Highest score", format!("not significantly ahead of {second}")),
            }
        }
    };
    let is_among_some = summary.ranked().iter().any(|scores| scores[0].1.question_set != best.question_set)
        && summary.scores[*other].question_set == best.question_set;
    let among = if is_among_some { ", among those with these questions" } else { "" };
    let detail = format!("{} of {of} {manner}, {lead}{among}.{caution}", percent(accuracy.value));
    Some(Highlight { topic, answer: wording::short_label(summary, best), detail })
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
        _ => calculator_overall(summary, &found)?,
    };
    let detail = format!("{detail} {}", changed(&found));
    let answer = if least == most { format!("{most} points") } else { format!("{least} to {most} points") };
    Some(Highlight { topic: "With the calculator", answer, detail })
}

/// How often the two modes of `tests` gave different answers.
pub(super) fn changed(tests: &[&Comparison]) -> String {
    let changed: u64 = tests.iter().filter_map(|found| found.changed_answers).sum();
    let pairs = tests.iter().map(|found| found.test.counts.pairs).sum();
    format!("It changed {} of {}.", count(changed), amount(pairs, "answer"))
}

pub(super) fn calculator_overall(summary: &Summary, tests: &[&Comparison]) -> Option<String> {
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
    let parts: Vec<_> = effects
        .map(|(effect, models)| format!("{effect} {}", amount(*models as u64, wording::noun(summary))))
        .collect();
    (!parts.is_empty()).then(|| format!("The calculator {}.", wording::listed(&parts)))
}

fn reliability(summary: &Summary) -> Option<Highlight> {
    let mut contenders = contenders(summary);
    contenders.retain(|(_, score)| 2 * score.slices.without_digits.tally.questions <= score.questions);
    let lengths = || contenders.iter().filter_map(|(_, score)| Some((score.reliable_digits?, *score)));
    let (digits, best) = lengths().rev().max_by_key(|(digits, _)| *digits)?;
    let manner = manner(best.mode);
    let detail = match (digits, lengths().filter(|(own, _)| *own == digits).count()) {
        (0, _) => format!("Accuracy {manner} is 90% or less on the shortest."),
        _ if contenders.len() == 1 => format!("Accuracy {manner} is above 90% at each length up to that."),
        (_, 1) => format!("{} stays above 90% {manner} for longest.", wording::short_label(summary, best)),
        (_, setups) => {
            format!("{} stay above 90% {manner} up to that.", amount(setups as u64, wording::noun(summary)))
        }
    };
    // The longest length that passed, or else the shortest, which failed.
    let deciding = best.slices.by_digits.iter().find(|part| part.digits >= digits)?;
    let questions = deciding.slice.tally.questions;
    let detail = if questions < FEW_QUESTIONS {
        format!("{detail} That length had only {}.", amount(questions, "question"))
    } else {
        detail
    };
    Some(Highlight { topic: "Reliable", answer: wording::reliability(best)?, detail })
}

/// The largest significant difference between two forms of the same problems.
fn forms(summary: &Summary) -> Option<Highlight> {
    let tests: Vec<_> = summary.comparisons.iter().filter(|found| found.kind == Kind::Tag).collect();
    let significant = || tests.iter().filter(|found| found.test.p_holm < SIGNIFICANCE);
    let size = |found: &Comparison| found.test.difference.value.abs();
    let detail = match significant().max_by(|a, b| size(a).total_cmp(&size(b))) {
        Some(Comparison { a, b, .. }) => {
            let [first, second] =
                [a, b].map(|side| format!("{} in {}", percent(side.accuracy), wording::form(summary, side)));
            format!("{} got {first}, and {second}.", name(&a.label))
        }
        None => "A small difference may need more questions to show.".into(),
    };
    let answer = format!("{} of {} significant", significant().count(), amount(tests.len() as u64, "test"));
    tests.first().map(|_| Highlight { topic: "Other forms of the same problems", answer, detail })
}

fn slips(summary: &Summary) -> Option<Highlight> {
    let scores = || summary.scores.iter().filter(|score| !score.set_apart);
    let slipped: u64 = scores().map(|score| score.working.wrong_answers.0[0].2).sum();
    let answer = format!(
        "in {} of {}",
        count(slipped),
        amount(scores().map(|score| score.wrong).sum(), "wrong answer")
    );
    let detail = "llmcalc answers --outcome wrong shows each.".into();
    (slipped > 0).then_some(Highlight { topic: "A false equation", answer, detail })
}

fn traced(summary: &Summary) -> Option<Highlight> {
    let counts = summary
        .scores
        .iter()
        .filter_map(|score| Some((score.provenance.as_ref()?.sources.0[0].2, score.scored())));
    let (computed, all) = counts.reduce(|a, b| (a.0 + b.0, a.1 + b.1)).filter(|(_, all)| *all > 0)?;
    let answer = format!("{} of {}", count(computed), amount(all, "answer"));
    let detail = "They are its result, from the question's own numbers.".into();
    Some(Highlight { topic: "Traced to the calculator", answer, detail })
}
