//! Curves of accuracy, with an interval at each point.

use super::canvas::{Canvas, Font, INK, MARGIN, MUTED, NARROW, Picture, RULED, SERIES};
use crate::report::sections::{Curve, CurveChart, Guide};

const TICK: Font = Font::new(12.0, MUTED);
const LEGEND: Font = Font::new(13.0, INK);
/// Left of a panel, for its percentages.
const GUTTER: f64 = 40.0;
/// Above and below a panel, for its title and its axis.
const AROUND: [f64; 2] = [36.0, 44.0];

/// Its panels fill `height`, if one is given. `None` if it has none.
pub(super) fn curves(chart: &CurveChart, title: &str, width: f64, height: Option<f64>) -> Option<Picture> {
    let points = || {
        chart.panels.iter().flat_map(|(_, curves)| curves).flat_map(|curve| &curve.points).map(|(x, _)| *x)
    };
    let taken = [points().min()?, points().max()?];
    let range = if matches!(chart.guide, Guide::Diagonal) { [0, 100] } else { taken };
    let mut canvas = Canvas::default();
    let below = canvas.heading(title, &chart.caption, width);
    let top = legend(&mut canvas, &chart.series, below + 24.0, width);
    let across = if width < NARROW { 1 } else { chart.panels.len().min(3) };
    let (rows, pitch) = (chart.panels.len().div_ceil(across) as f64, (width - MARGIN) / across as f64);
    let room = height.map_or(if width < NARROW { 190.0 } else { 280.0 }, |height| {
        (height - top - MARGIN / 2.0) / rows - AROUND[0] - AROUND[1]
    });
    let step = room.max(80.0) + AROUND[0] + AROUND[1];
    for (index, (name, curves)) in chart.panels.iter().enumerate() {
        let (x, y) = (
            MARGIN + GUTTER + pitch * (index % across) as f64,
            top + AROUND[0] + step * (index / across) as f64,
        );
        let frame = [x, y, pitch - GUTTER - MARGIN, room.max(80.0)];
        canvas.text(x, y - 12.0, Font::new(14.0, INK).bold(), name);
        canvas.text(x + frame[2] / 2.0, y + frame[3] + 38.0, TICK.centred(), chart.across);
        panel(&mut canvas, curves, chart, frame, range);
    }
    Some(canvas.finish(title, width, top + step * rows + MARGIN / 2.0))
}

/// Returns its last baseline.
fn legend(canvas: &mut Canvas, names: &[String], mut y: f64, width: f64) -> f64 {
    let mut x = MARGIN;
    for (series, name) in names.iter().enumerate() {
        let name = LEGEND.fitted(name, width - 2.0 * MARGIN - 24.0);
        if x > MARGIN && x + 16.0 + LEGEND.width(&name) > width - MARGIN {
            (x, y) = (MARGIN, y + 19.0);
        }
        canvas.mark([x + 5.0, y - 4.5], series, SERIES[series % SERIES.len()]);
        canvas.text(x + 16.0, y, LEGEND, &name);
        x += 44.0 + LEGEND.width(&name);
    }
    y
}

fn panel(
    canvas: &mut Canvas,
    curves: &[Curve],
    chart: &CurveChart,
    [left, top, width, height]: [f64; 4],
    [least, most]: [u16; 2],
) {
    let cell = width / (f64::from(most - least) + 1.0);
    let (across, down) =
        (|x: u16| left + cell * (f64::from(x - least) + 0.5), |share: f64| top + height * (1.0 - share));
    for share in [0.0, 0.25, 0.5, 0.75, 1.0] {
        canvas.rectangle([left, down(share) - 0.5, width, 1.0], RULED);
        canvas.text(left - 6.0, down(share) + 4.0, TICK.right(), &format!("{}%", 100.0 * share));
    }
    let lines = match chart.guide {
        Guide::Levels(levels) => {
            levels.iter().map(|level| [[left, down(*level)], [left + width, down(*level)]]).collect()
        }
        Guide::Diagonal => vec![[[across(least), down(0.0)], [across(most), down(1.0)]]],
    };
    for [from, to] in lines {
        let dashes = ((to[0] - from[0]).hypot(to[1] - from[1]) / 8.0).floor();
        let at = |dash: f64| [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * dash / dashes);
        (0..dashes as u32)
            .map(f64::from)
            .for_each(|dash| canvas.line(&[at(dash), at(dash + 0.5)], 1.0, MUTED));
    }
    let every = [1, 2, 5, 10, 20, 50, 100, 1000]
        .into_iter()
        .find(|every| f64::from(*every) * cell >= 26.0)
        .unwrap_or(10_000);
    for x in (least..=most).filter(|x| x % every == 0) {
        let tick = chart.ticks.get(usize::from(x)).cloned().unwrap_or_else(|| x.to_string());
        canvas.text(across(x), top + height + 19.0, TICK.centred(), &tick);
    }
    for (series, curve) in curves.iter().enumerate() {
        // Each series stands a little apart, so that whiskers do not hide each other.
        let aside =
            (series as f64 - (curves.len() - 1) as f64 / 2.0) * (0.5 * cell / curves.len() as f64).min(7.0);
        let ink = SERIES[series % SERIES.len()];
        let points: Vec<_> =
            curve.points.iter().map(|(x, accuracy)| [across(*x) + aside, down(accuracy.value)]).collect();
        let fit = curve.fit.iter().filter(|[x, _]| (f64::from(least)..=most.into()).contains(x));
        let fit = Vec::from_iter(
            fit.map(|[x, share]| [across(least) + cell * (x - f64::from(least)) + aside, down(*share)]),
        );
        canvas.line(if curve.fit.is_empty() { &points } else { &fit }, 2.0, ink);
        for (point, (_, accuracy)) in points.iter().zip(&curve.points) {
            canvas.rectangle(
                [point[0] - 0.6, down(accuracy.high), 1.2, down(accuracy.low) - down(accuracy.high)],
                ink,
            );
            canvas.mark(*point, series, ink);
        }
    }
}
