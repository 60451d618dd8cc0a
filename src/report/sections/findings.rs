//! What the figures say, in plain sentences.

use super::highlights::{calculator_overall, changed, leader};
use super::wording::{self, amount, count, listed, manner, name, outcome, percent};
use super::{Highlight, Section, warnings, working};
use crate::analysis::compare::{Comparison, Kind};
use crate::analysis::score::Score;
use crate::analysis::statistics::{Estimate, SIGNIFICANCE};
use crate::analysis::{MapKind, Panel, Summary};
use crate::batch::Mode;

/// Up to this many setups get sentences of their own. More are summed up.
const FEW: usize = 3;

/// A part with fewer questions is not held against a baseline, which it could hardly beat.
const FEWEST_QUESTIONS: u64 = 10;

/// A token limit that spoils the figures comes first, and then what `studies` have found.
pub(super) fn findings(summary: &Summary, studies: &[Section]) -> Vec<String> {
    let mut setups: Vec<_> =
        summary.every_setup().iter().map(|scores| &summary.scores[scores[0].0..][..scores.len()]).collect();
    let tests = |kind| summary.comparisons.iter().filter(move |test| test.kind == kind);
    let mut found: Vec<_> = setups.iter().filter_map(|scores| cut_off(summary, scores)).collect();
    setups.retain(|scores| !scores[0].set_apart);
    found.extend(studies.iter().flat_map(|study| study.findings.clone()));
    let leading = found.len();
    if let Some(Highlight { topic, answer, detail }) =
        leader(summary).filter(|leader| setups.len() > 2 && leader.topic != "Accuracy")
    {
        found.push(format!("{topic}: {answer}, with {detail}"));
    }
    let is_measured =
        |label: &str| summary.scores.iter().all(|score| score.label != label || !score.is_mostly_cut_off());
    let is_covered = |label: &String| studies.iter().any(|study| study.covers.contains(label));
    let aided = summary.scores.iter().any(|score| score.mode == Mode::LlmWithCalculator);
    if setups.len() <= FEW {
        for scores in setups.iter().filter(|scores| !is_covered(&scores[0].label)) {
            let own = |kind| tests(kind).filter(|test| test.a.label == scores[0].label);
            if !is_measured(&scores[0].label) {
                let whole = scores.iter().filter(|score| !score.is_mostly_cut_off());
                found.extend(whole.map(|score| accuracy(std::slice::from_ref(score), aided)));
                continue;
            }
            let mut sentences = vec![accuracy(scores, aided)];
            // Where its answers alone are in another row, the first of those rows gives the effect.
            sentences.extend(
                tests(Kind::Mode)
                    .filter(|test| test.b.label == scores[0].label)
                    .min_by_key(|test| test.a.label != test.b.label)
                    .map(calculator),
            );
            sentences.extend(extremes(summary, &scores[0]));
            sentences.extend(scores.iter().filter_map(|score| trivial(summary, score, scores.len() > 1)));
            match own(Kind::Tag).count() {
                ..=FEW => sentences.extend(own(Kind::Tag).map(|test| form(summary, test, scores.len() > 1))),
                _ => sentences.extend(overall(own(Kind::Tag), "forms of the same problems")),
            }
            found.push(sentences.join(" "));
            found.extend(scores.iter().filter_map(|score| working::finding(score, aided)));
            found.extend(scores.iter().filter_map(|score| provenance(score, setups.len() > 1)));
        }
    } else {
        found.extend(Mode::BOTH.into_iter().filter_map(|mode| ranking(summary, mode)));
        found.extend(calculator_overall(summary, &tests(Kind::Mode).collect::<Vec<_>>()));
        found.extend(overall(tests(Kind::Tag), "forms of the same problems"));
    }
    if setups.len() == 2 {
        let duels =
            tests(Kind::Model).filter(|test| is_measured(&test.a.label) && is_measured(&test.b.label));
        found.splice(leading..leading, duels.map(|test| duel(test, aided)));
    } else {
        found.extend(overall(tests(Kind::Model), &format!("{}s", wording::noun(summary))));
    }
    for score in summary.scores.iter().filter(|score| setups.len() <= FEW && !score.set_apart) {
        found.extend(score.right_in_base_10.map(|decimal| {
            format!(
                "In other bases, {} by {}{} would have been right in base 10 instead.",
                amount(decimal, "answer"),
                name(&score.label),
                manner_if(aided, score.mode)
            )
        }));
    }
    found.extend(warnings::failed(summary));
    if found.is_empty() {
        found.push("There are no answers to score yet.".into());
    }
    found
}

fn is_significant(test: &Comparison) -> bool {
    test.test.p_holm < SIGNIFICANCE
}

/// For one setup's `scores`, if the token limit cost it a fifth of its answers in any mode.
fn cut_off(summary: &Summary, scores: &[Score]) -> Option<String> {
    let many = scores.iter().filter(|score| score.is_often_cut_off());
    let parts: Vec<_> = many
        .map(|score| {
            let mode = manner_if(scores.len() > 1, score.mode);
            format!("{} of {}{mode}", count(score.cut_off), amount(score.scored(), "answer"))
        })
        .collect();
    let setup =
        summary.setups.iter().find(|setup| setup.label == scores[0].label).filter(|_| !parts.is_empty())?;
    let limit = setup.settings.as_ref().and_then(|settings| settings.get("max_tokens")?.as_u64());
    let effect = if scores.iter().any(Score::is_mostly_cut_off) {
        "so its accuracy says little about its arithmetic"
    } else {
        "which count against it"
    };
    Some(format!(
        "{} was cut off at the token limit in {}, {effect}. Run it again with a higher {}{}.",
        name(&setup.label),
        parts.join(" and "),
        if setup.can_be_rerun { "--max-tokens" } else { "limit" },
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

/// The figures of a test in brackets, and if it found nothing, what it could have found.
fn figures(found: &Comparison, difference: Estimate) -> String {
    let reach = if is_significant(found) {
        String::new()
    } else {
        format!(" {}", wording::reach(found.test.detectable_difference))
    };
    format!("({}).{reach}", outcome(difference, found.test.p_holm))
}

fn calculator(found: &Comparison) -> String {
    let (test, without, with) =
        (&found.test, count(found.test.counts.only_a), count(found.test.counts.only_b));
    let effect = match (is_significant(found), test.difference.value > 0.0) {
        _ if test.counts.only_a + test.counts.only_b == 0 => {
            return format!(
                "The same questions were right in both modes. {}",
                wording::reach(test.detectable_difference)
            );
        }
        (false, _) => "The calculator made no significant difference",
        (true, true) => "The calculator helped",
        (true, false) => "The calculator hurt",
    };
    let counts = match test.has_repeats {
        true => format!("{with} went better with it, {without} worse"),
        false => format!("{with} right only with it, {without} only without"),
    };
    format!("{effect}: {counts} {} {}", figures(found, test.difference), changed(&[found]))
}

fn form(summary: &Summary, found: &Comparison, name_mode: bool) -> String {
    let [a, b] = [&found.a, &found.b]
        .map(|side| format!("{} on \"{}\"", percent(side.accuracy), wording::form(summary, side)));
    let mode = manner_if(name_mode, found.a.mode);
    let verdict =
        if is_significant(found) { "a significant difference" } else { "no significant difference" };
    format!(
        "On the same problems{mode} it got {a} and {b}: {verdict} {}",
        figures(found, found.test.difference)
    )
}

fn duel(found: &Comparison, name_mode: bool) -> String {
    let Estimate { value, low, high } = found.test.difference;
    let (ahead, behind, lead) = match found.a.accuracy >= found.b.accuracy {
        true => (&found.a, &found.b, Estimate { value: -value, low: -high, high: -low }),
        false => (&found.b, &found.a, found.test.difference),
    };
    let (first, second) = (name(&ahead.label), name(&behind.label));
    let outcome = match is_significant(found) {
        true => format!("{first} beat {second}"),
        false => format!("{first} and {second} did not differ significantly"),
    };
    format!(
        "{outcome}{}: {} against {} on {} {}",
        manner_if(name_mode, ahead.mode),
        percent(ahead.accuracy),
        percent(behind.accuracy),
        amount(found.test.counts.pairs, "shared question"),
        figures(found, lead),
    )
}

fn manner_if(needed: bool, mode: Mode) -> String {
    if needed { format!(" {}", manner(mode)) } else { String::new() }
}

/// The panels of a score's tables.
fn panels<'a>(summary: &'a Summary, score: &'a Score) -> impl DoubleEndedIterator<Item = &'a Panel> {
    let maps = summary.heatmaps.iter().filter(|map| map.kind == MapKind::Table && map.rule == score.rule);
    maps.flat_map(|map| &map.panels).filter(|panel| panel.label == score.label && panel.mode == score.mode)
}

fn subject(panel: &Panel) -> String {
    let notation =
        panel.notation.as_ref().map(|notation| format!(" in {}", name(notation))).unwrap_or_default();
    format!("{}{notation}", wording::operator(&panel.operator).0)
}

/// The best and the worst panel of a model's tables. One that a trivial way of answering matches is no strength.
fn extremes(summary: &Summary, score: &Score) -> Option<String> {
    let order = |a: &&Panel, b: &&Panel| a.tally.share().total_cmp(&b.tally.share());
    let best =
        panels(summary, score).rev().filter(|panel| panel.unbeaten_baseline.is_none()).max_by(order)?;
    let worst = panels(summary, score).min_by(order)?;
    let describe = |panel: &Panel| format!("{} ({})", subject(panel), percent(panel.tally.share()));
    order(&best, &worst)
        .is_gt()
        .then(|| format!("It was best at {} and worst at {}.", describe(best), describe(worst)))
}

/// Where an accuracy could be had with no arithmetic: the highest such parts of a score, and the whole.
fn trivial(summary: &Summary, score: &Score, name_mode: bool) -> Option<String> {
    let mode = manner_if(name_mode, score.mode);
    let whole = score.unbeaten_baseline.map(|baseline| {
        format!(
            "Its accuracy{mode} does not beat always {}, which scores {}.",
            wording::guess(baseline),
            percent(baseline.accuracy)
        )
    });
    let mut parts: Vec<_> =
        panels(summary, score).map(|panel| (subject(panel), panel.tally, panel.unbeaten_baseline)).collect();
    if parts.is_empty() {
        let operators = score.slices.by_operator.iter();
        parts.extend(operators.map(|part| {
            (wording::operator(&part.operator).0, part.slice.tally, part.slice.unbeaten_baseline)
        }));
    }
    parts.retain(|(_, tally, _)| (FEWEST_QUESTIONS..score.questions).contains(&tally.questions));
    parts.sort_by(|a, b| b.1.share().total_cmp(&a.1.share()));
    let described = parts.iter().filter_map(|(subject, tally, baseline)| {
        Some(format!("{subject} ({}; {})", percent(tally.share()), wording::baseline((*baseline)?)))
    });
    let described: Vec<_> = described.take(FEW).collect();
    let parts = (!described.is_empty())
        .then(|| format!("It did not beat a trivial baseline{mode} at {}.", listed(&described)));
    [parts, whole].into_iter().flatten().reduce(|parts, whole| format!("{parts} {whole}"))
}

fn provenance(score: &Score, name_model: bool) -> Option<String> {
    let provenance = score.provenance.as_ref()?;
    let given = score.accuracy?.value;
    let mut sentence = format!(
        "{} of {} in calculator mode{} can be traced to a calculation on the question's numbers.",
        count(provenance.sources.0.first()?.2),
        amount(score.scored(), "answer"),
        if name_model { format!(" by {}", name(&score.label)) } else { String::new() },
    );
    if provenance.without_call > 0 {
        sentence += &format!(" For {}, the calculator was not used.", count(provenance.without_call));
    } else if let Some(own) =
        provenance.calculator_accuracy.filter(|own| percent(own.value) != percent(given))
    {
        sentence += &format!(" Taking the calculator's own result would have scored {}.", percent(own.value));
    }
    Some(sentence)
}

fn ranking(summary: &Summary, mode: Mode) -> Option<String> {
    let in_mode = summary.scores.iter().filter(|score| score.mode == mode && !score.is_mostly_cut_off());
    let mut scored: Vec<_> = in_mode.filter_map(|score| Some((score.accuracy?.value, score))).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let ((best, first), (worst, last)) = (scored.first()?, scored.last()?);
    let describe = |score: &Score, accuracy| {
        format!("{} of {} ({})", percent(accuracy), amount(score.questions, "question"), name(&score.label))
    };
    Some(match scored.len() {
        1 => format!("Accuracy {} was {}.", manner(mode), describe(first, *best)),
        _ if best == worst => {
            format!("Accuracy {} was {} for every {}.", manner(mode), percent(*best), wording::noun(summary))
        }
        _ => format!(
            "Accuracy {} ranged from {} to {}.",
            manner(mode),
            describe(last, *worst),
            describe(first, *best)
        ),
    })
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
