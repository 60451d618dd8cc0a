//! What a report says of the models' confidence, where batches have log-probabilities.

use super::tables::of_scores;
use super::wording::{self, amount, count, manner, name, percent};
use super::{Curve, CurveChart, Entry, Figure, Form, Guide, MAX_CURVES, Section, Table};
use crate::analysis::Summary;
use crate::analysis::calibration::{Calibration, Means};
use crate::analysis::score::Score;
use crate::analysis::statistics::Estimate;

/// Up to this many scores get a sentence each.
const FEW: usize = 4;

pub(super) fn section(summary: &Summary) -> Section {
    let ranked = summary.ranked().into_iter().flatten();
    let scores = Vec::from_iter(ranked.filter_map(|(_, score)| Some((score, score.confidence.as_ref()?))));
    let drawn = &scores[..scores.len().min(MAX_CURVES)];
    Section {
        findings: scores
            .iter()
            .filter(|_| scores.len() <= FEW)
            .filter_map(|(score, own)| finding(score, own))
            .collect(),
        tables: vec![table(summary), by_position(summary)],
        figures: [calibration(drawn), positions(drawn)].map(Figure::Curves).into(),
        ..Section::default()
    }
}

fn area(Estimate { value, low, high }: Estimate) -> String {
    format!("{value:.2} ({low:.2}–{high:.2})")
}

fn finding(score: &Score, own: &Calibration) -> Option<String> {
    let auroc = own.auroc?;
    Some(format!(
        "The confidence of {} {} {} its right answers from its wrong ones: {} on average against {}, with an AUROC of {}.",
        name(&score.label),
        manner(score.mode),
        if auroc.low > 0.5 { "tells" } else { "is not shown to tell" },
        percent(own.means.when_right?.value),
        percent(own.means.when_wrong?.value),
        area(auroc),
    ))
}

fn table(summary: &Summary) -> Table {
    let caption = "Confidence is the model's probability of the tokens of its number. The AUROC, with its 95% interval, is \
                   the chance that a right answer has more of it than a wrong one, so 0.5 is no better than guessing.";
    of_scores(
        summary,
        ("Confidence", caption, Form::Figures),
        &["answers", "when right", "when wrong", "AUROC"],
        |score| {
            let own = score.confidence.as_ref()?;
            let [right, wrong] = [own.means.when_right, own.means.when_wrong]
                .map(|mean| Entry::of(mean, |mean| percent(mean.value)));
            Some(vec![Entry::new(count(own.answers)), right, wrong, Entry::of(own.auroc, area)])
        },
    )
}

fn by_position(summary: &Summary) -> Table {
    let caption = "The mean probability of the token that holds each digit, counted from the left: in right answers / in wrong ones.";
    let all = summary.scores.iter().filter_map(|score| score.confidence.as_ref());
    let digits = super::distinct(all.flat_map(|own| &own.by_position).map(|position| position.digit));
    let columns = Vec::from_iter(digits.iter().map(|digit| format!("digit {digit}")));
    let both = |means: &Means| {
        [means.when_right, means.when_wrong]
            .map(|mean| Entry::of(mean, |mean| wording::points(mean.value, 0) + "%").text)
            .join(" / ")
    };
    let table = of_scores(summary, ("Confidence by digit", caption, Form::Detail), &columns, |score| {
        let own = &score.confidence.as_ref()?.by_position;
        Some((0..digits.len()).map(|at| Entry::of(own.get(at), |position| both(&position.means))).collect())
    });
    table.trimmed()
}

fn series((score, _): &(&Score, &Calibration)) -> String {
    format!("{}, {}", name(&score.label), wording::mode(score.mode))
}

fn calibration(scores: &[(&Score, &Calibration)]) -> CurveChart {
    let curve = |(_, own): &(_, &Calibration)| {
        own.bins.iter().map(|bin| ((100.0 * bin.confidence).round() as u16, bin.accuracy)).collect()
    };
    let named = |both: &(&Score, &Calibration)| match both.1.auroc {
        Some(auroc) => {
            format!("{} (AUROC {:.2}, {})", series(both), auroc.value, amount(both.1.answers, "answer"))
        }
        None => series(both),
    };
    CurveChart {
        name: "calibration",
        title: "Does confidence tell right from wrong?",
        caption: "Answers are grouped by tenths of confidence, and whiskers are 95% intervals. On the dashed line, a model is right as often as it expects.".into(),
        across: "the model's confidence in its number, in %",
        ticks: Vec::new(),
        guide: Guide::Diagonal,
        series: scores.iter().map(named).collect(),
        panels: vec![("answers that are right".into(), scores.iter().map(curve).collect())],
    }
}

fn positions(scores: &[(&Score, &Calibration)]) -> CurveChart {
    // The interval of a lone answer spans everything.
    let is_known = |mean: &Estimate| mean.high - mean.low < 1.0;
    let panel = |title: &str, side: fn(&Means) -> Option<Estimate>| {
        let curve = |(_, own): &(_, &Calibration)| -> Curve {
            own.by_position
                .iter()
                .filter_map(|position| Some((position.digit, side(&position.means).filter(is_known)?)))
                .collect()
        };
        (title.into(), scores.iter().map(curve).collect())
    };
    CurveChart {
        name: "confidence",
        title: "At which digit is the model unsure?",
        caption: "The mean probability of the token that holds each digit of the answer. Whiskers are 95% intervals.".into(),
        across: "digit, from the left",
        ticks: Vec::new(),
        guide: Guide::Levels(&[]),
        series: scores.iter().map(series).collect(),
        panels: vec![panel("right answers", |means| means.when_right), panel("wrong answers", |means| means.when_wrong)],
    }
}
