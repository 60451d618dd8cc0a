//! What the figures say, in plain sentences.

use super::Section;
use super::wording::{self, amount, count, listed, manner, name, p_clause, percent};
use crate::analysis::compare::{Comparison, Kind};
use crate::analysis::score::Score;
use crate::analysis::statistics::SIGNIFICANCE;
use crate::analysis::{MapKind, Panel, Summary};
use crate::batch::Mode;

/// Up to this many setups get sentences of their own. More are summed up.
const FEW: usize = 3;

/// A token limit that spoils the figures comes first, and then what `studies` have found.
pub(super) fn findings(summary: &Summary, studies: &[Section]) -> Vec<String> {
    let setups: Vec<_> = summary.scores.chunk_by(|a, b| a.label == b.label).collect();
    let tests = |kind| summary.comparisons.iter().filter(move |test| test.kind == kind);
    let mut found: Vec<_> = setups.iter().filter_map(|scores| cut_off(summary, scores)).collect();
    found.extend(studies.iter().flat_map(|study| study.findings.clone()));
    let is_measured =
        |label: &str| summary.scores.iter().all(|score| score.label != label || !is_mostly_cut_off(score));
    let is_covered = |label: &String| studies.iter().any(|study| study.covers.contains(label));
    let aided = summary.scores.iter().any(|score| score.mode == Mode::LlmWithCalculator);
    if setups.len() <= FEW {
        for scores in setups.iter().filter(|scores| !is_covered(&scores[0].label)) {
            let own = |kind| tests(kind).filter(|test| test.a.label == scores[0].label);
            if !is_measured(&scores[0].label) {
                let whole = scores.iter().filter(|score| !is_mostly_cut_off(score));
                found.extend(whole.map(|score| accuracy(std::slice::from_ref(score), aided)));
                continue;
            }
            let mut sentences = vec![accuracy(scores, aided)];
            sentences.extend(own(Kind::Mode).map(calculator));
            sentences.extend(extremes(summary, &scores[0]));
            sentences.extend(own(Kind::Tag).take(FEW).map(|test| form(test, scores.len() > 1)));
            found.push(sentences.join(" "));
            found.extend(scores.iter().filter_map(|score| provenance(score, setups.len() > 1)));
        }
    } else {
        found.extend(Mode::BOTH.into_iter().filter_map(|mode| ranking(summary, mode)));
        found.extend(calculator_overall(&tests(Kind::Mode).collect::<Vec<_>>()));
        found.extend(overall(tests(Kind::Tag), "forms of the same problems"));
    }
    if setups.len() == 2 {
        found.extend(
            tests(Kind::Model)
                .filter(|test| is_measured(&test.a.label) && is_measured(&test.b.label))
                .map(|test| duel(test, aided)),
        );
    } else {
        found.extend(overall(tests(Kind::Model), "models"));
    }
    let lost: u64 = summary.scores.iter().map(|score| score.infrastructure_errors).sum();
    if lost > 0 {
        let ours = summary.setups.iter().any(|setup| setup.settings.is_some());
        let cure = if ours { " To ask again, use llmcalc run --retry-errors." } else { "" };
        found.push(format!(
            "The infrastructure failed {}, which no accuracy counts.{cure}",
            amount(lost, "answer")
        ));
    }
    if found.is_empty() {
        found.push("There are no answers to score yet.".into());
    }
    found
}

fn is_significant(test: &Comparison) -> bool {
    test.p_holm < SIGNIFICANCE
}

/// Such a score measures the token limit, and not the model's arithmetic.
fn is_mostly_cut_off(score: &Score) -> bool {
    score.cut_off * 2 > score.scored()
}

/// For one setup's `scores`, if the token limit cost it a fifth of its answers in any mode.
fn cut_off(summary: &Summary, scores: &[Score]) -> Option<String> {
    let many = scores.iter().filter(|score| score.cut_off > 0 && score.cut_off * 5 >= score.scored());
    let parts: Vec<_> = many
        .map(|score| {
            let mode = manner_if(scores.len() > 1, score.mode);
            format!("{} of {}{mode}", count(score.cut_off), amount(score.scored(), "answer"))
        })
        .collect();
    let setup =
        summary.setups.iter().find(|setup| setup.label == scores[0].label).filter(|_| !parts.is_empty())?;
    let limit = setup.settings.as_ref().and_then(|settings| settings.get("max_tokens")?.as_u64());
    let effect = if scores.iter().any(is_mostly_cut_off) {
        "so its accuracy says little about its arithmetic"
    } else {
        "which count against it"
    };
    Some(format!(
        "{} was cut off at the token limit in {}, {effect}. Run it again with a higher --max-tokens{}.",
        name(&setup.label),
        parts.join(" and "),
        limit.map(|limit| format!(" than {limit}")).unwrap_or_default(),
    ))
}

fn accuracy(scores: &[Score], name_mode: bool) -> String {
    let mut parts = Vec::new();
    let mut questions = None;
    for score in scores {
        let Some(accuracy) = score.accuracy else { continue };
        let of = match questions.replace(score.questions) {
            Some(before) if before == score.questions => String::new(),
            Some(_) => format!(" of {}", count(score.questions)),
            None => format!(" of {} right", amount(score.questions, "question")),
        };
        parts.push(format!("{}{of}{}", percent(accuracy.value), manner_if(name_mode, score.mode)));
    }
    let label = name(&scores[0].label);
    if parts.is_empty() {
        format!("{label} has no answer to score.")
    } else {
        format!("{label} got {}.", parts.join(", and "))
    }
}

fn calculator(test: &Comparison) -> String {
    let (without, with) = (test.counts.only_a, test.counts.only_b);
    let effect = match (is_significant(test), with > without) {
        _ if with + without == 0 => return "The same questions were right in both modes.".into(),
        (false, _) => "The calculator made no significant difference",
        (true, true) => "The calculator helped",
        (true, false) => "The calculator hurt",
    };
    format!(
        "{effect}: {} right only with it, {} only without ({}).",
        count(with),
        count(without),
        p_clause(test.p_holm)
    )
}

fn form(test: &Comparison, name_mode: bool) -> String {
    let [a, b] = [&test.a, &test.b].map(|side| {
        format!("{} on \"{}\"", percent(side.accuracy), name(side.value.as_deref().unwrap_or_default()))
    });
    let mode = manner_if(name_mode, test.a.mode);
    let verdict = if is_significant(test) { "a significant difference" } else { "no significant difference" };
    format!("On the same problems{mode} it got {a} and {b}: {verdict} ({}).", p_clause(test.p_holm))
}

fn duel(test: &Comparison, name_mode: bool) -> String {
    let (ahead, behind) =
        if test.a.accuracy >= test.b.accuracy { (&test.a, &test.b) } else { (&test.b, &test.a) };
    let (first, second) = (name(&ahead.label), name(&behind.label));
    let outcome = match is_significant(test) {
        true => format!("{first} beat {second}"),
        false => format!("{first} and {second} did not differ significantly"),
    };
    format!(
        "{outcome}{}: {} against {} on {} ({}).",
        manner_if(name_mode, ahead.mode),
        percent(ahead.accuracy),
        percent(behind.accuracy),
        amount(test.counts.pairs, "shared question"),
        p_clause(test.p_holm),
    )
}

fn manner_if(needed: bool, mode: Mode) -> String {
    if needed { format!(" {}", manner(mode)) } else { String::new() }
}

/// The best and the worst panel of a model's tables.
fn extremes(summary: &Summary, score: &Score) -> Option<String> {
    let map = summary.heatmaps.iter().find(|map| map.kind == MapKind::Table && map.rule == score.rule)?;
    let own = || map.panels.iter().filter(|panel| panel.label == score.label && panel.mode == score.mode);
    let order = |a: &&Panel, b: &&Panel| a.tally.share().total_cmp(&b.tally.share());
    let (best, worst) = (own().rev().max_by(order)?, own().min_by(order)?);
    let describe = |panel: &Panel| {
        let notation = panel.notation.as_ref().map(|notation| format!(" in {notation}")).unwrap_or_default();
        format!("{}{notation} ({})", wording::operator(&panel.operator).0, percent(panel.tally.share()))
    };
    order(&best, &worst)
        .is_gt()
        .then(|| format!("It was best at {} and worst at {}.", describe(best), describe(worst)))
}

fn provenance(score: &Score, name_model: bool) -> Option<String> {
    let provenance = score.provenance.as_ref()?;
    let (own, given) = (provenance.calculator_accuracy?.value, score.accuracy?.value);
    let mut sentence = format!(
        "{} of {} in calculator mode{} can be traced to a calculation on the question's numbers.",
        count(provenance.sources.0.first()?.2),
        amount(score.scored(), "answer"),
        if name_model { format!(" by {}", name(&score.label)) } else { String::new() },
    );
    if percent(own) != percent(given) {
        sentence += &format!(" Taking the calculator's own result would have scored {}.", percent(own));
    }
    Some(sentence)
}

fn ranking(summary: &Summary, mode: Mode) -> Option<String> {
    let in_mode = summary.scores.iter().filter(|score| score.mode == mode && !is_mostly_cut_off(score));
    let mut scored: Vec<_> = in_mode.filter_map(|score| Some((score.accuracy?.value, score))).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let ((best, first), (worst, last)) = (scored.first()?, scored.last()?);
    let describe = |score: &Score, accuracy| {
        format!("{} of {} ({})", percent(accuracy), amount(score.questions, "question"), name(&score.label))
    };
    Some(match scored.len() {
        1 => format!("Accuracy {} was {}.", manner(mode), describe(first, *best)),
        _ if best == worst => format!("Accuracy {} was {} for every model.", manner(mode), percent(*best)),
        _ => format!(
            "Accuracy {} ranged from {} to {}.",
            manner(mode),
            describe(last, *worst),
            describe(first, *best)
        ),
    })
}

fn calculator_overall(tests: &[&Comparison]) -> Option<String> {
    let moved = |up| {
        tests
            .iter()
            .filter(|test| is_significant(test) && (test.counts.only_b > test.counts.only_a) == up)
            .count()
    };
    let effects = [
        ("helped", moved(true)),
        ("hurt", moved(false)),
        ("made no significant difference to", tests.len() - moved(true) - moved(false)),
    ];
    let parts: Vec<_> = effects
        .iter()
        .filter(|(_, models)| *models > 0)
        .map(|(effect, models)| format!("{effect} {}", amount(*models as u64, "model")))
        .collect();
    (!parts.is_empty()).then(|| format!("The calculator {}.", listed(&parts)))
}

fn overall<'a>(tests: impl Iterator<Item = &'a Comparison>, between: &str) -> Option<String> {
    let (all, significant) =
        tests.fold((0, 0), |(all, found), test| (all + 1, found + u64::from(is_significant(test))));
    (all > 0).then(|| {
        format!(
            "Between {between}, {} of {} found a significant difference.",
            count(significant),
            amount(all, "paired test")
        )
    })
}
