//! The figures that every report has.

use super::results::group_replies;
use super::wording::{self, count};
use super::{
    Bar, BarChart, BarGroup, Curve, CurveChart, Figure, Guide, Point, Replies, Scale, View, distinct,
    keep_best,
};
use crate::analysis::compare::Kind;
use crate::analysis::score::Score;
use crate::analysis::{MapKind, Summary, operator_order};
use crate::batch::Mode;

/// The first is the default, so a heatmap comes first only if it shows every question.
pub(super) fn figures(summary: &Summary) -> Vec<Figure> {
    let is_whole = |view: &View| {
        let kind = if *view == View::Digits { MapKind::Digits } else { MapKind::Table };
        summary.scores.iter().enumerate().all(|(index, score)| {
            let maps = summary.heatmaps.iter().filter(|map| (map.kind, map.rule) == (kind, score.rule));
            let panels = maps.flat_map(|map| &map.panels).filter(|panel| panel.score == index);
            panels.map(|panel| panel.tally.questions).sum::<u64>() == score.questions
        })
    };
    let (whole, partial): (Vec<_>, Vec<_>) =
        [View::Digits, View::Tables, View::Full].into_iter().partition(is_whole);
    let charts =
        [Figure::Bars(accuracy(summary)), Figure::Bars(groups(summary)), Figure::Curves(by_length(summary))];
    whole
        .into_iter()
        .map(Figure::Heatmap)
        .chain(charts)
        .chain(partial.into_iter().map(Figure::Heatmap))
        .collect()
}

fn accuracy(summary: &Summary) -> BarChart {
    let bar = |(index, score): &(usize, &Score)| Bar {
        replies: Replies::of(*index),
        name: wording::mode(score.mode).into(),
        series: usize::from(score.mode == Mode::LlmWithCalculator),
        accuracy: score.accuracy,
        baseline: score.unbeaten_baseline.map(|baseline| baseline.accuracy),
        note: if score.questions == 0 {
            "no answers".into()
        } else {
            format!("of {}", count(score.questions))
        },
    };
    let groups = wording::in_sweep_order(summary).into_iter().map(|scores| {
        let (index, first) = scores[0];
        let mut modes = summary.comparisons.iter().take_while(|found| found.kind == Kind::Mode);
        let gain = modes.find(|found| found.a.score == index).map(|found| found.test.difference.value);
        let remarks = [
            wording::question_set(summary, first).map(|set| format!("question set {set}")),
            gain.map(|gain| format!("calculator {} points", wording::signed(gain))),
            wording::reliability(first)
                .filter(|_| first.reliable_digits > Some(0))
                .map(|length| format!("reliable {length}")),
            scores
                .iter()
                .find_map(|(_, score)| score.unbeaten_baseline)
                .map(|it| format!("▲ {}", wording::baseline(it))),
            first
                .mean_tokens
                .completion
                .filter(|_| summary.setups.iter().filter(|setup| setup.model == first.model).count() > 1)
                .map(|tokens| format!("{} tokens a reply", wording::brief(tokens))),
            scores.iter().any(|(_, score)| score.is_mostly_cut_off()).then(|| "mostly cut off".into()),
        ];
        let remark = remarks.into_iter().flatten().collect::<Vec<_>>().join(" · ");
        BarGroup { label: wording::name(&first.label), remark, bars: scores.iter().map(bar).collect() }
    });
    let mut caption = format!("{}. Whiskers are 95% intervals.", wording::scope(summary));
    if summary.has_question_sets() {
        caption += " Not all were asked the same questions, so compare only those with the same set.";
    }
    let mut by = wording::varying(summary);
    by.extend(summary.ranked().iter().any(|scores| scores.len() > 1).then(|| "mode".into()));
    BarChart {
        name: "accuracy",
        title: format!("Accuracy by {}", wording::listed(&by)),
        caption,
        axis: wording::RIGHT,
        groups: groups.collect(),
    }
}

fn groups(summary: &Summary) -> BarChart {
    let mut parts: Vec<_> =
        summary.groups.chunk_by(|a, b| (&a.label, a.mode) == (&b.label, b.mode)).collect();
    let ranked = summary.ranked().concat();
    parts.sort_by_key(|part| ranked.iter().position(|(score, _)| *score == part[0].scores[0]));
    let parts = parts.into_iter().map(|part| {
        let bars = part.iter().map(|group| Bar {
            name: wording::tag_values(&group.tags).join(", "),
            series: usize::from(group.mode == Some(Mode::LlmWithCalculator)),
            accuracy: group.slice.accuracy,
            baseline: group.slice.unbeaten_baseline.map(|baseline| baseline.accuracy),
            note: format!("of {}", count(group.slice.tally.questions)),
            replies: group_replies(group),
        });
        let label = part[0].label.as_deref().map_or("all models".into(), wording::name);
        BarGroup {
            label,
            remark: part[0]
                .mode
                .map_or("both modes".into(), |mode| format!("asked {}", wording::manner(mode))),
            bars: bars.collect(),
        }
    });
    let tags = summary.groups.iter().take(1).flat_map(|group| group.tags.keys());
    let mut by: Vec<_> = tags.map(|tag| wording::spaced(tag)).collect();
    if by.is_empty() {
        by.push(
            if summary.groups.iter().any(|group| group.label.is_none()) { "mode" } else { "model" }.into(),
        );
    }
    let mut caption = "Whiskers are 95% intervals.".to_owned();
    if summary.groups.iter().any(|group| group.slice.unbeaten_baseline.is_some()) {
        caption += " ▲ is what the same answer to every question, or a copy of an operand, would score.";
    }
    BarChart {
        name: "groups",
        title: format!("Accuracy by {}", wording::listed(&by)),
        caption,
        axis: wording::RIGHT,
        groups: parts.collect(),
    }
}

fn by_length(summary: &Summary) -> CurveChart {
    let mut setups = summary.ranked();
    setups.retain(|scores| scores.iter().any(|(_, score)| score.slices.by_digits.len() > 1));
    let mut caption = "Whiskers are 95% intervals, and the dashed line is 90%.".to_owned();
    caption += &keep_best(&mut setups);
    if let Some(most @ 1..) =
        setups.iter().flatten().map(|(_, score)| score.slices.without_digits.tally.questions).max()
    {
        caption += &format!(
            " It leaves out {} with more or fewer than two operands.",
            wording::amount(most, "question")
        );
    }
    let panels = Mode::BOTH.into_iter().map(|mode| {
        let curve = |scores: &Vec<(usize, &Score)>| {
            let Some((index, score)) = scores.iter().find(|(_, score)| score.mode == mode) else {
                return Curve::default();
            };
            let replies = |digits| Replies::of(*index).with("length", digits);
            let parts = score.slices.by_digits.iter();
            parts
                .filter_map(|part| Some(Point::new(part.digits, part.slice.accuracy?, replies(part.digits))))
                .collect()
        };
        (wording::panel(mode), setups.iter().map(curve).collect::<Vec<_>>())
    });
    let mut panels: Vec<_> =
        panels.filter(|(_, curves)| curves.iter().any(|curve| !curve.points.is_empty())).collect();
    // With one mode there is room for a panel for each operator that has a curve of its own.
    let parts = || setups.iter().flatten().flat_map(|(_, score)| &score.slices.by_operator);
    let operators = distinct(parts().map(|part| operator_order(&part.operator)));
    if panels.len() == 1 && operators.len() > 1 && parts().all(|part| part.by_digits.len() > 1) {
        let panel = |(_, operator): (usize, &str)| {
            let curve = |scores: &Vec<(usize, &Score)>| {
                let own = scores[0].1.slices.by_operator.iter().filter(|part| part.operator == operator);
                let replies =
                    |digits| Replies::of(scores[0].0).with("operator", operator).with("length", digits);
                own.flat_map(|part| &part.by_digits)
                    .filter_map(|(digits, slice)| Some(Point::new(*digits, slice.accuracy?, replies(digits))))
                    .collect()
            };
            (wording::operator(operator).0, setups.iter().map(curve).collect())
        };
        panels = operators.into_iter().map(panel).collect();
    }
    CurveChart {
        name: "length",
        title: "Accuracy by operand length".into(),
        caption,
        across: "digits of the longer operand".into(),
        scale: Scale::Whole,
        guide: Guide::Levels(&[0.9]),
        series: setups.iter().map(|scores| wording::name(&scores[0].1.label)).collect(),
        panels,
    }
}
