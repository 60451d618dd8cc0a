//! `--x`: accuracy against any name. A measure, such as cost, makes a trade-off, and any other name makes curves.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::answers::Answers;
use super::score::Score;
use super::selection::unknown_name;
use super::setups::Setup;
use super::slices::{Slice, Tally};
use super::sweep::{chosen_differences, position};
use crate::batch::Mode;
use crate::error::Result;

#[derive(Debug, Serialize)]
pub(crate) struct Axis {
    pub(crate) name: String,
    /// In the order of their values.
    pub(crate) points: Vec<AxisPoint>,
}

#[derive(Debug, Serialize)]
pub(crate) struct AxisPoint {
    /// The curve that it lies on.
    pub(crate) series: String,
    pub(crate) label: String,
    pub(crate) mode: Mode,
    pub(crate) value: String,
    #[serde(flatten)]
    pub(crate) slice: Slice,
    /// In a trade-off: whether no other setup that had the same questions is as good on both counts, and better on one.
    pub(crate) best: Option<bool>,
    #[serde(skip)]
    pub(crate) position: Option<f64>,
    #[serde(skip)]
    pub(crate) score: usize,
}

/// Whether `name` is what a setup spends on its answers.
pub(crate) fn is_measure(name: &str) -> bool {
    ["cost", "assumed_cost", "latency_seconds", "prompt_tokens", "completion_tokens", "reasoning_tokens"]
        .contains(&name)
}

/// That of one answer of `score`: the median of latencies, and otherwise the mean.
fn measure(name: &str, score: &Score) -> Option<f64> {
    match name {
        "latency_seconds" => Some(score.latency_seconds.as_ref()?.median),
        "prompt_tokens" => score.mean_tokens.prompt,
        "completion_tokens" => score.mean_tokens.completion,
        "reasoning_tokens" => score.mean_tokens.reasoning,
        _ => score.mean_cost,
    }
}

impl Axis {
    pub(super) fn of(name: &str, answers: &Answers, scores: &[Score]) -> Result<Self> {
        let mut points = if is_measure(name) { trade_off(name, scores) } else { curves(name, answers) };
        if points.is_empty() && !scores.is_empty() {
            return Err(unknown_name("x", name));
        }
        points.sort_by(|a, b| a.position.unwrap_or(f64::MAX).total_cmp(&b.position.unwrap_or(f64::MAX)));
        Ok(Self { name: name.into(), points })
    }
}

fn trade_off(name: &str, scores: &[Score]) -> Vec<AxisPoint> {
    let figures = |score: &Score| Some((measure(name, score)?, score.accuracy?.value));
    let point = |(index, score): (usize, &Score)| {
        let (spent, accuracy) = figures(score)?;
        let mut rivals =
            scores.iter().filter(|other| other.question_set == score.question_set).filter_map(figures);
        let is_beaten =
            rivals.any(|other| other.0 <= spent && other.1 >= accuracy && other != (spent, accuracy));
        let tally = Tally::with_share(score.questions, accuracy);
        Some(AxisPoint {
            series: score.label.clone(),
            label: score.label.clone(),
            mode: score.mode,
            value: spent.to_string(),
            slice: Slice { tally, accuracy: score.accuracy, unbeaten_baseline: score.unbeaten_baseline },
            best: Some(!is_beaten),
            position: Some(spent),
            score: index,
        })
    };
    scores.iter().enumerate().filter_map(point).collect()
}

fn curves(name: &str, answers: &Answers) -> Vec<AxisPoint> {
    let mut parts = BTreeMap::<_, Vec<_>>::new();
    for (score, group, _) in answers.all() {
        for scored in group.questions_by(|question| question.along) {
            if let Some(value) = scored.question.along {
                parts.entry((value, score)).or_default().push(scored);
            }
        }
    }
    let (mut points, mut setups) = (Vec::new(), Vec::new());
    for ((value, score), questions) in parts {
        let (group, value) = (&answers.groups[score], answers.names.text(value));
        let setup = &answers.setups[group.setup];
        setups.push(setup);
        points.push(AxisPoint {
            series: setup.label.clone(),
            label: setup.label.clone(),
            mode: group.mode,
            value: value.into(),
            slice: Slice::of(&questions, 0),
            best: None,
            position: position(name, value),
            score,
        });
    }
    if setups.iter().all(|setup| setup.value(name).is_some()) {
        join_setups(name, &mut points, &setups);
    }
    points
}

/// Puts the `points` of `setups` that differ only in `name` on one curve. Where that would leave each alone, their
/// models may differ too, as checkpoints do.
fn join_setups(name: &str, points: &mut [AxisPoint], setups: &[&Setup]) {
    let mut others = chosen_differences(setups);
    others.retain(|other| *other != name);
    let series = |setup: &Setup, model: &str| {
        let settings = others.iter().filter_map(|other| Some(format!("{other} {}", setup.value(other)?)));
        match Vec::from_iter(settings).join(", ") {
            settings if settings.is_empty() => model.to_owned(),
            settings => format!("{model} ({settings})"),
        }
    };
    let models: [fn(&Setup) -> &str; 3] = [|setup| &setup.model, Setup::base_model, |_| "all models"];
    for model in models {
        let names: Vec<_> = setups.iter().map(|setup| series(setup, model(setup))).collect();
        let curves: HashSet<_> =
            names.iter().zip(&*points).map(|(series, point)| (series, point.mode)).collect();
        let places: HashSet<_> =
            names.iter().zip(&*points).map(|(series, point)| (series, point.mode, &point.value)).collect();
        if curves.len() < points.len() && places.len() == points.len() {
            return points.iter_mut().zip(names).for_each(|(point, series)| point.series = series);
        }
    }
}
