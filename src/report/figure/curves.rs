//! Curves of accuracy, with an interval at each point.

use super::canvas::{Canvas, Font, INK, MARGIN, MUTED, NARROW, Picture, RULED, SERIES};
use crate::report::sections::{Curve, CurveChart, Guide, Scale};

const TICK: Font = Font::new(12.0, MUTED);
const HEADING: Font = Font::new(13.0, INK).bold();
const LEGEND: Font = Font::new(13.0, INK);
/// Left of a panel, for its percentages.
const GUTTER: f64 = 40.0;
/// Above and below a panel, for its title and its axis.
const AROUND: [f64; 2] = [42.0, 52.0];

/// Where the numbers of a chart lie across each of its panels.
struct Ruler<'a> {
    scale: &'a Scale,
    /// Those that have a point, in order.
    taken: Vec<f64>,
    is_logarithmic: bool,
}

impl<'a> Ruler<'a> {
    /// `None` if the chart has no point.
    fn of(chart: &'a CurveChart) -> Option<Self> {
        let curves = chart.panels.iter().flat_map(|(_, curves)| curves);
        let mut taken: Vec<_> = curves.flat_map(|curve| &curve.points).map(|point| point.x).collect();
        taken.sort_by(f64::total_cmp);
        taken.dedup();
        let (least, most) = (*taken.first()?, *taken.last()?);
        if matches!(chart.guide, Guide::Diagonal) {
            taken = vec![0.0, 100.0];
        }
        let is_logarithmic = matches!(chart.scale, Scale::Numbers(_)) && least > 0.0 && most >= 100.0 * least;
        Some(Self { scale: &chart.scale, taken, is_logarithmic })
    }

    fn ends(&self) -> [f64; 2] {
        [self.taken[0], self.taken[self.taken.len() - 1]]
    }

    /// The share of a panel's width that lies before `x`.
    fn place(&self, x: f64) -> f64 {
        let [least, most] = self.ends();
        // Quarters keep the span of any two doubles finite.
        let [least, most, x] =
            [least, most, x].map(|it| if self.is_logarithmic { it.ln() } else { it / 4.0 });
        let margin = if matches!(self.scale, Scale::Numbers(_)) { (most - least) / 14.0 } else { 0.5 / 4.0 };
        if least == most { 0.5 } else { (x - least + margin) / (most - least + 2.0 * margin) }
    }

    fn name(&self, x: f64) -> String {
        match self.scale {
            Scale::Whole => format!("{x:.0}"),
            Scale::Named(names) => names[x as usize].clone(),
            Scale::Numbers(write) => write(x),
        }
    }

    /// The numbers that get a label in a panel of this `width`, if there is room.
    fn ticks(&self, width: f64) -> Vec<f64> {
        let Scale::Whole = self.scale else { return self.taken.clone() };
        let [least, most] = self.ends();
        let mut steps = [1, 2, 5, 10, 20, 50, 100, 1000].into_iter();
        let every =
            steps.find(|every| f64::from(*every) * width / (most - least + 1.0) >= 26.0).unwrap_or(10_000);
        (least as u32..=most as u32).filter(|x| x % every == 0).map(f64::from).collect()
    }
}

/// Its panels fill `height`, if one is given. `None` if it has none.
pub(super) fn curves(
    mut canvas: Canvas,
    chart: &CurveChart,
    title: &str,
    width: f64,
    height: Option<f64>,
) -> Option<Picture> {
    let ruler = Ruler::of(chart)?;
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
        let lines = HEADING.wrapped(name, frame[2] + GUTTER);
        for (line, text) in lines.iter().take(2).rev().enumerate() {
            canvas.text(x - GUTTER, y - 12.0 - 14.0 * line as f64, HEADING, text);
        }
        let across = format!("{}{}", chart.across, if ruler.is_logarithmic { " (logarithmic)" } else { "" });
        canvas.text(x + frame[2] / 2.0, y + frame[3] + 46.0, TICK.centred(), &across);
        axes(&mut canvas, &ruler, frame);
        panel(&mut canvas, (name, curves), chart, &ruler, frame);
    }
    Some(canvas.finish(title, width, top + step * rows + MARGIN / 2.0))
}

/// Returns its last baseline.
fn legend(canvas: &mut Canvas, names: &[String], mut y: f64, width: f64) -> f64 {
    let mut x = MARGIN;
    for (series, name) in names.iter().enumerate() {
        if x > MARGIN && x + 16.0 + LEGEND.width(name) > width - MARGIN {
            (x, y) = (MARGIN, y + 19.0);
        }
        canvas.mark([x + 5.0, y - 4.5], series, SERIES[series % SERIES.len()]);
        for (line, text) in LEGEND.wrapped(name, width - 2.0 * MARGIN - 16.0).iter().enumerate() {
            y += if line > 0 { 16.0 } else { 0.0 };
            canvas.text(x + 16.0, y, LEGEND, text);
        }
        x += 44.0 + LEGEND.width(name);
    }
    y
}

fn axes(canvas: &mut Canvas, ruler: &Ruler<'_>, [left, top, width, height]: [f64; 4]) {
    for share in [0.0, 0.25, 0.5, 0.75, 1.0] {
        let y = top + height * (1.0 - share);
        canvas.rectangle([left, y - 0.5, width, 1.0], RULED);
        canvas.text(left - 6.0, y + 4.0, TICK.right(), &format!("{}%", 100.0 * share));
    }
    // A label that would touch the last goes on a second line.
    let mut ends = [f64::MIN; 2];
    for x in ruler.ticks(width) {
        let text = TICK.fitted(&ruler.name(x), width / 2.0);
        let half = TICK.width(&text) / 2.0;
        let middle =
            (left + width * ruler.place(x)).min(left + width + MARGIN / 2.0 - half).max(left - GUTTER + half);
        if let Some(line) = ends.iter().position(|end| middle - half > *end + 2.0) {
            ends[line] = middle + half;
            canvas.text(middle, top + height + 17.0 + 13.0 * line as f64, TICK.centred(), &text);
        }
    }
}

fn panel(
    canvas: &mut Canvas,
    (name, curves): (&str, &[Curve]),
    chart: &CurveChart,
    ruler: &Ruler<'_>,
    [left, top, width, height]: [f64; 4],
) {
    let (across, down) = (|x: f64| left + width * ruler.place(x), |share: f64| top + height * (1.0 - share));
    let [least, most] = ruler.ends();
    let lines = match chart.guide {
        Guide::Levels(levels) => {
            levels.iter().map(|level| [[left, down(*level)], [left + width, down(*level)]]).collect()
        }
        Guide::Diagonal => vec![[[across(least), down(0.0)], [across(most), down(1.0)]]],
        Guide::Frontier => {
            let best = curves.iter().flat_map(|curve| &curve.points).filter(|point| point.is_best);
            let mut best: Vec<_> = best.map(|point| [across(point.x), down(point.accuracy.value)]).collect();
            best.sort_by(|a, b| a[0].total_cmp(&b[0]));
            best.windows(2).map(|pair| [pair[0], pair[1]]).collect()
        }
    };
    for [from, to] in lines {
        let dashes = ((to[0] - from[0]).hypot(to[1] - from[1]) / 8.0).floor();
        let at = |dash: f64| [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * dash / dashes);
        (0..dashes as u32)
            .map(f64::from)
            .for_each(|dash| canvas.line(&[at(dash), at(dash + 0.5)], 1.0, MUTED));
    }
    // Each series stands a little apart, so that whiskers do not hide each other.
    let nearest = ruler.taken.windows(2).map(|pair| across(pair[1]) - across(pair[0])).fold(width, f64::min);
    let has_curves =
        curves.iter().any(|curve| curve.points.len() > 1) && !matches!(chart.guide, Guide::Diagonal);
    let apart = if has_curves { (0.5 * nearest / curves.len() as f64).min(7.0) } else { 0.0 };
    for (series, curve) in curves.iter().enumerate() {
        let (aside, ink) =
            ((series as f64 - (curves.len() - 1) as f64 / 2.0) * apart, SERIES[series % SERIES.len()]);
        let places: Vec<_> =
            curve.points.iter().map(|point| [across(point.x) + aside, down(point.accuracy.value)]).collect();
        let fit = curve.fit.iter().filter(|[x, _]| (least..=most).contains(x));
        let fit = Vec::from_iter(fit.map(|[x, share]| [across(*x) + aside, down(*share)]));
        canvas.line(if curve.fit.is_empty() { &places } else { &fit }, 2.0, ink);
        for ([x, y], point) in places.iter().copied().zip(&curve.points) {
            let (high, low) = (down(point.accuracy.high), down(point.accuracy.low));
            canvas.rectangle([x - 0.6, high, 1.2, low - high], ink);
            canvas.mark([x, y], series, ink);
            if point.is_best {
                canvas.ring([x, y]);
            }
            let subject =
                format!("{}, {name}, {}: {}", chart.series[series], chart.across, ruler.name(point.x));
            canvas.opens([x - 7.0, y - 7.0, 14.0, 14.0], &subject, &point.replies);
        }
    }
}
