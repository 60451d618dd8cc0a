//! The figures that every report has.

use super::wording::{self, count};
use super::{Bar, BarChart, BarGroup, Curve, CurveChart, Figure, Guide, MAX_CURVES, View, distinct};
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
    let bar = |(_, score): &(usize, &Score)| Bar {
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
    let groups = summary.ranked().into_iter().map(|scores| {
        let (index, first) = scores[0];
        let mut modes = summary.comparisons.iter().take_while(|found| found.kind == Kind::Mode);
        let gain = modes.find(|found| found.a.score == index).map(|found| found.test.difference.value);
        let remarks = [
            gain.map(|gain| format!("calculator {} points", wording::signed(gain))),
            first.reliable_digits.map(|digits| match digits {
                0 => "reliable at no length".into(),
                _ => format!("reliable up to {}", wording::length(digits)),
            }),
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
    let caption = format!("{}. Whiskers are 95% intervals.", wording::scope(summary));
    BarChart {
        name: "accuracy",
        title: "Accuracy by model and mode",
        caption,
        axis: wording::RIGHT,
        groups: groups.collect(),
    }
}

fn groups(summary: &Summary) -> BarChart {
    let parts = summary.groups.chunk_by(|a, b| (&a.label, a.mode) == (&b.label, b.mode)).map(|part| {
        let bars = part.iter().map(|group| Bar {
            name: wording::tag_values(&group.tags).join(", "),
            series: usize::from(group.mode == Some(Mode::LlmWithCalculator)),
            accuracy: group.slice.accuracy,
            baseline: group.slice.unbeaten_baseline.map(|baseline| baseline.accuracy),
            note: format!("of {}", count(group.slice.tally.questions)),
        });
        let label = part[0].label.as_deref().map_or("all models".into(), wording::name);
        BarGroup {
            label,
            remark: part[0].mode.map_or("both modes", wording::mode).into(),
            bars: bars.collect(),
        }
    });
    let tags: Vec<_> = summary
        .groups
        .iter()
        .take(1)
        .flat_map(|group| group.tags.keys())
        .map(|tag| wording::name(tag))
        .collect();
    let by = if tags.is_empty() { String::new() } else { format!("By {}. ", wording::listed(&tags)) };
    let caption = format!(
        "{by}Whiskers are 95% intervals, and ▲ is a trivial way of answering that the accuracy does not beat."
    );
    BarChart {
        name: "groups",
        title: "Accuracy by group",
        caption,
        axis: wording::RIGHT,
        groups: parts.collect(),
    }
}

fn by_length(summary: &Summary) -> CurveChart {
    let mut setups = summary.ranked();
    setups.retain(|scores| scores.iter().any(|(_, score)| score.slices.by_digits.len() > 1));
    let mut caption = "Whiskers are 95% intervals, and the dashed line is 90%.".to_owned();
    if setups.len() > MAX_CURVES {
        caption += &format!(" These are the best {MAX_CURVES} of {} models.", count(setups.len() as u64));
        setups.truncate(MAX_CURVES);
    }
    if let Some(most @ 1..) =
        setups.iter().flatten().map(|(_, score)| score.slices.without_digits.tally.questions).max()
    {
        caption +=
            &format!(" It leaves out {} of another form than x op y.", wording::amount(most, "question"));
    }
    let panels = Mode::BOTH.into_iter().map(|mode| {
        let curve = |scores: &Vec<(usize, &Score)>| {
            let parts = scores
                .iter()
                .filter(|(_, score)| score.mode == mode)
                .flat_map(|(_, score)| &score.slices.by_digits);
            parts.filter_map(|part| Some((part.digits, part.slice.accuracy?))).collect::<Curve>()
        };
        (wording::mode(mode).to_owned(), setups.iter().map(curve).collect::<Vec<_>>())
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
                own.flat_map(|part| &part.by_digits)
                    .filter_map(|(digits, slice)| Some((*digits, slice.accuracy?)))
                    .collect()
            };
            (wording::operator(operator).0, setups.iter().map(curve).collect())
        };
        panels = operators.into_iter().map(panel).collect();
    }
    CurveChart {
        name: "length",
        title: "Accuracy by operand length",
        caption,
        across: "digits of the longer operand",
        ticks: Vec::new(),
        guide: Guide::Levels(&[0.9]),
        series: setups.iter().map(|scores| wording::name(&scores[0].1.label)).collect(),
        panels,
    }
}
