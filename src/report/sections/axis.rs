//! The table and the figure of `--x`.

use itertools::Itertools;

use super::wording::{self, brief, name, percent, spaced};
use super::{
    Cell, Curve, CurveChart, Entry, Form, Guide, Point, Replies, Scale, Table, TableRow, grid, keep_best,
};
use crate::analysis::Summary;
use crate::analysis::axis::{Axis, AxisPoint, is_measure};
use crate::batch::Mode;
use crate::text::dollars;

/// What the axis is called, and how its numbers are written.
fn measure(axis: &Axis) -> (String, fn(f64) -> String) {
    match &*axis.name {
        "cost" | "assumed_cost" => ("cost of 1,000 answers".into(), |cost| dollars(1000.0 * cost)),
        "latency_seconds" => ("median latency".into(), wording::seconds),
        name if is_measure(name) => (format!("mean {}", spaced(name)), brief),
        name => (spaced(name), brief),
    }
}

fn replies(axis: &Axis, point: &AxisPoint) -> Replies {
    Replies::of(point.score).with_some("x", (!is_measure(&axis.name)).then_some(&point.value))
}

/// The names of the curves, from the one with the best point down. In a trade-off, those that nothing beats lead.
fn series(summary: &Summary, axis: &Axis) -> Vec<String> {
    let mut points = Vec::from_iter(&axis.points);
    points.sort_by(|a, b| b.best.cmp(&a.best).then(b.slice.tally.share().total_cmp(&a.slice.tally.share())));
    points.iter().map(|point| series_of(summary, point)).unique().collect()
}

fn series_of(summary: &Summary, point: &AxisPoint) -> String {
    let name = name(&point.series);
    if point.best.is_some() { wording::with_mode(summary, name, point.mode) } else { name }
}

pub(super) fn table(summary: &Summary) -> Option<Table> {
    let axis = summary.x.as_ref()?;
    let (across, write) = measure(axis);
    let title = format!("Accuracy by {across}");
    let subject = |point: &AxisPoint| wording::with_mode(summary, name(&point.series), point.mode);
    if !is_measure(&axis.name) {
        let cell = |point: &AxisPoint| Cell {
            row: subject(point),
            column: wording::tag_value(&axis.name, &point.value),
            score: point.score,
            tally: point.slice.tally,
            replies: replies(axis, point),
        };
        return grid(title, "model", &Vec::from_iter(axis.points.iter().map(cell)));
    }
    let row = |point: &AxisPoint| {
        let entries = vec![
            Entry::of(point.position, write),
            Entry::new(percent(point.slice.tally.share())).opening(&replies(axis, point)),
            Entry::new(if point.best == Some(true) { "yes" } else { "no" }.into()),
        ];
        TableRow { group: subject(point), name: String::new(), score: point.score, entries }
    };
    Some(Table {
        title,
        caption: "A best choice is one that no other beats on both counts.",
        form: Form::Whole,
        stub: ["setup", ""],
        columns: vec![across, "accuracy".into(), "a best choice".into()],
        rows: axis.points.iter().map(row).collect(),
    })
}

pub(super) fn chart(summary: &Summary) -> Option<CurveChart> {
    let axis = summary.x.as_ref()?;
    let ((across, write), is_trade_off) = (measure(axis), is_measure(&axis.name));
    let are_numbers =
        axis.points.iter().all(|point| point.value.parse::<f64>().is_ok_and(|it| Some(it) == point.position));
    let values: Vec<_> =
        axis.points.iter().filter(|_| !are_numbers).map(|point| &point.value).unique().collect();
    let mut series = series(summary, axis);
    let mut caption = "Whiskers are 95% intervals.".to_owned() + &keep_best(&mut series);
    if is_trade_off {
        caption += " A ring marks each choice that no other beats on both counts.";
    }
    if summary.has_question_sets() {
        caption += " Not all were asked the same questions.";
    }
    let point = |point: &AxisPoint| {
        let place = values.iter().position(|value| **value == point.value).map(|place| place as f64);
        let drawn = Point::new(place.or(point.position)?, point.slice.accuracy?, replies(axis, point));
        Some(Point { is_best: point.best == Some(true), ..drawn })
    };
    let panel = |mode: Option<Mode>| {
        let points = || axis.points.iter().filter(|point| mode.is_none_or(|mode| point.mode == mode));
        let curve = |name: &String| {
            points().filter(|it| series_of(summary, it) == *name).filter_map(point).collect::<Curve>()
        };
        points()
            .next()
            .map(|_| (mode.map_or("accuracy".into(), wording::panel), series.iter().map(curve).collect()))
    };
    let modes = if is_trade_off { vec![None] } else { Mode::BOTH.map(Some).into() };
    let names = values.iter().map(|value| wording::tag_value(&axis.name, value));
    Some(CurveChart {
        name: "x",
        title: format!("Accuracy by {across}"),
        caption,
        across,
        scale: if are_numbers { Scale::Numbers(write) } else { Scale::Named(names.collect()) },
        guide: if is_trade_off && !summary.has_question_sets() {
            Guide::Frontier
        } else {
            Guide::Levels(&[])
        },
        panels: modes.into_iter().filter_map(panel).collect(),
        series,
    })
}
