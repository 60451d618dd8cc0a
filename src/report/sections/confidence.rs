//! What a report says of the models' confidence, where batches have log-probabilities.

use super::tables::of_scores;
use super::wording::{self, amount, count, manner, name, percent};
use super::{
    Curve, CurveChart, Entry, Figure, Form, Guide, Point, Replies, Scale, Section, Table, keep_best,
};
use crate::analysis::Summary;
use crate::analysis::calibration::{Calibration, Means};
use crate::analysis::score::Score;
use crate::analysis::statistics::Estimate;

/// Up to this many scores get a sentence each.
const FEW: usize = 4;

pub(super) fn section(summary: &Summary) -> Section {
    let ranked = summary.ranked().into_iter().flatten();
    let scores =
        Vec::from_iter(ranked.filter_map(|(index, score)| Some((index, score, score.confidence.as_ref()?))));
    let mut drawn = scores.clone();
    let rest = keep_best(&mut drawn);
    let figure = |chart: CurveChart| Figure::Curves(CurveChart { caption: chart.caption + &rest, ..chart });
    Section {
        findings: scores
            .iter()
            .filter(|_| scores.len() <= FEW)
            .filter_map(|(_, score, own)| finding(score, own))
            .collect(),
        tables: vec![table(summary), by_position(summary)],
        figures: [calibration(&drawn), positions(&drawn)].map(figure).into(),
        ..Section::default()
    }
}

/// A score, with its index and its confidence.
type Confident<'a> = (usize, &'a Score, &'a Calibration);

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
    let table = of_scores(summary, ("Confidence by digit", caption, Form::Figures), &columns, |score| {
        let own = &score.confidence.as_ref()?.by_position;
        Some((0..digits.len()).map(|at| Entry::of(own.get(at), |position| both(&position.means))).collect())
    });
    table.trimmed()
}

fn series((_, score, _): &Confident<'_>) -> String {
    format!("{}, {}", name(&score.label), wording::mode(score.mode))
}

fn calibration(scores: &[Confident<'_>]) -> CurveChart {
    let curve = |(score, _, own): &Confident<'_>| {
        let replies = |confidence: f64| Replies::of(*score).with("tenth", ((10.0 * confidence) as u8).min(9));
        own.bins
            .iter()
            .map(|bin| Point::new(100.0 * bin.confidence, bin.accuracy, replies(bin.confidence)))
            .collect()
    };
    let named = |both: &Confident<'_>| match both.2.auroc {
        Some(auroc) => {
            format!("{} (AUROC {:.2}, {})", series(both), auroc.value, amount(both.2.answers, "answer"))
        }
        None => series(both),
    };
    CurveChart {
        name: "calibration",
        title: "Does confidence tell right from wrong?".into(),
        caption: "Answers are grouped by tenths of confidence, and whiskers are 95% intervals. On the dashed line, a model is right as often as it expects.".into(),
        across: "the model's confidence in its number, in %".into(),
        scale: Scale::Whole,
        guide: Guide::Diagonal,
        series: scores.iter().map(named).collect(),
        panels: vec![("answers that are right".into(), scores.iter().map(curve).collect())],
    }
}

fn positions(scores: &[Confident<'_>]) -> CurveChart {
    // The interval of a lone answer spans everything.
    let is_known = |mean: &Estimate| mean.high - mean.low < 1.0;
    let panel = |title: &str, is_right: bool| {
        let side = |means: &Means| if is_right { means.when_right } else { means.when_wrong };
        let curve = |(score, _, own): &Confident<'_>| -> Curve {
            let replies = Replies::of(*score).with("isRight", is_right);
            own.by_position
                .iter()
                .filter_map(|position| {
                    Some(Point::new(position.digit, side(&position.means).filter(is_known)?, replies.clone()))
                })
                .collect()
        };
        (title.into(), scores.iter().map(curve).collect())
    };
    CurveChart {
        name: "confidence",
        title: "At which digit is the model unsure?".into(),
        caption: "The mean probability of the token that holds each digit of the answer. Whiskers are 95% intervals.".into(),
        across: "digit, from the left".into(),
        scale: Scale::Whole,
        guide: Guide::Levels(&[]),
        series: scores.iter().map(series).collect(),
        panels: vec![panel("right answers", true), panel("wrong answers", false)],
    }
}
