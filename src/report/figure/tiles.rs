//! Heatmaps: a band of tiles for each model, with axes and a legend.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::json;

use super::canvas::{BLACK, Canvas, EMPTY, Font, INK, MARGIN, MUTED, Picture, RULED, WHITE, escaped};
use crate::analysis::operator_order;
use crate::report::chart::{Axis, Band, Chart, Tile, baseline, colour, is_light, scores};
use crate::report::sections::View;
use crate::report::sections::wording::{self, percent, points};

const WIDTH: f64 = 1040.0;
const ROOM: f64 = WIDTH - 2.0 * MARGIN;
/// Left of a tile, for its row labels and their title.
const GUTTER: f64 = 42.0;
const TICK: Font = Font::new(11.0, MUTED);
const AXIS: Font = Font::new(12.0, MUTED).centred();
const MODEL: Font = Font::new(15.0, INK).bold();
const LINE: f64 = 17.0;

/// In a `live` figure, tiles take the focus and say what they show.
pub(in crate::report) fn heatmap(chart: &Chart<'_>, title: &str, live: bool) -> Picture {
    let mut figure = Drawing { canvas: Canvas::default(), chart, live };

    let columns = matrix_columns(chart);
    let width = if columns.is_some() { WIDTH } else { Flow::of(chart).width() };
    let top = figure.canvas.heading(title, &chart.caption(), width) + 14.0;
    let bottom = match columns {
        Some(columns) => figure.matrix(&columns, top),
        None => figure.flow(&Flow::of(chart), top),
    };
    let bottom = figure.legend(bottom + 14.0, width);
    figure.canvas.finish(title, width, bottom + MARGIN)
}

/// An operator and a notation.
type Column<'a> = (&'a str, Option<&'a str>);

fn column<'a>(tile: &Tile<'a>) -> Column<'a> {
    (&tile.panel.operator, tile.panel.notation.as_deref())
}

/// The columns of a grid of models against operator and notation, if the chart suits one.
fn matrix_columns<'a>(chart: &'a Chart<'a>) -> Option<Vec<Column<'a>>> {
    let tiles = || chart.tiles();
    let mut columns: Vec<_> = tiles().map(column).collect();
    columns.sort_by_key(|(operator, notation)| (operator_order(operator), *notation));
    columns.dedup();
    let rows = tiles().next()?.rows;
    (chart.view == View::Tables
        && (5..=10).contains(&columns.len())
        && tiles().all(|tile| tile.rows == rows && rows.step == 10))
    .then_some(columns)
}

/// Bands as blocks of tiles that each have their own axes, side by side where they are narrow.
struct Flow {
    /// The longer side of a tile.
    side: f64,
    tiles_across: usize,
    bands_across: usize,
}

impl Flow {
    const GAP: f64 = 10.0;
    /// Wide enough for a model's name, and for a figure's caption.
    const NARROWEST: [f64; 2] = [440.0, 640.0];

    fn of(chart: &Chart<'_>) -> Self {
        let most = chart.bands.iter().map(|band| band.tiles.len()).max().unwrap_or(1);
        let tiles_across = most.min(if chart.view == View::Digits && most != 5 { 4 } else { 5 });
        let side = (ROOM / tiles_across as f64 - GUTTER - Self::GAP).min(340.0);
        Self { side, tiles_across, bands_across: if most == 1 { chart.bands.len().min(2) } else { 1 } }
    }

    fn band_width(&self) -> f64 {
        (self.tiles_across as f64 * (GUTTER + self.side + Self::GAP)).max(Self::NARROWEST[0])
    }

    fn width(&self) -> f64 {
        (self.bands_across as f64 * (self.band_width() + MARGIN) + MARGIN).max(Self::NARROWEST[1])
    }
}

struct Drawing<'a> {
    canvas: Canvas,
    chart: &'a Chart<'a>,
    live: bool,
}

impl Drawing<'_> {
    fn matrix(&mut self, columns: &[Column<'_>], top: f64) -> f64 {
        let (near, far, left) = (8.0, 18.0, MARGIN + GUTTER);
        let operators: Vec<_> = columns.chunk_by(|a, b| a.0 == b.0).collect();
        let gaps = far * (operators.len() - 1) as f64 + near * (columns.len() - operators.len()) as f64;
        let side = (ROOM - GUTTER - gaps) / columns.len() as f64;
        let mut places = BTreeMap::new();
        let mut x = left;
        for group in operators {
            let (width, (name, sign)) =
                ((side + near) * group.len() as f64 - near, wording::operator(group[0].0));
            let font = Font::new(14.0, INK).centred();
            let title = sign.map_or(name.clone(), |sign| format!("{name}, x {sign} y"));
            self.canvas.text(x + width / 2.0, top + 18.0, font, &font.fitted(&title, width + far));
            self.canvas.rectangle([x, top + 25.0, width, 1.0], RULED);
            for column in group {
                self.canvas.text(
                    x + side / 2.0,
                    top + 41.0,
                    Font::new(13.0, MUTED).centred(),
                    column.1.unwrap_or_default(),
                );
                places.insert(*column, x);
                x += side + near;
            }
            x += far - near;
        }
        let mut y = top + 46.0;
        for band in &self.chart.bands {
            y = self.band_title(band, MARGIN, y, ROOM);
            let first = &band.tiles[0];
            let cell = side / first.columns.count as f64;
            let height = cell * first.rows.count as f64;
            self.row_labels(first, left, y, cell);
            for tile in &band.tiles {
                let x = places[&column(tile)];
                self.tile(band, tile, x, y, cell);
                self.column_labels(tile, x, y + height, cell);
                for (at, (_, share)) in tile.accuracies.iter().enumerate() {
                    let font = if at == 0 { Font::new(14.0, INK).bold() } else { Font::new(13.0, MUTED) };
                    self.canvas.text(
                        x + side / 2.0,
                        y + height + 30.0 + LINE * at as f64,
                        font.centred(),
                        &percent(*share),
                    );
                }
                if let Some(baseline) = baseline(tile) {
                    let (font, line) = (Font::new(11.0, MUTED).centred(), tile.accuracies.len() as f64);
                    self.canvas.text(
                        x + side / 2.0,
                        y + height + 29.0 + LINE * line,
                        font,
                        &font.fitted(&baseline, side + far),
                    );
                }
            }
            for (at, (rule, _)) in band.accuracies.iter().enumerate() {
                self.canvas.text(
                    MARGIN,
                    y + height + 30.0 + LINE * at as f64,
                    Font::new(12.0, MUTED),
                    rule.name(),
                );
            }
            self.canvas.text(MARGIN, y + height + 12.0, TICK, "units");
            let has_baseline = band.tiles.iter().any(|tile| baseline(tile).is_some());
            y += height + 26.0 + LINE * (band.accuracies.len() + usize::from(has_baseline)) as f64;
        }
        y
    }

    fn flow(&mut self, flow: &Flow, mut top: f64) -> f64 {
        for bands in self.chart.bands.chunks(flow.bands_across) {
            let start = top;
            for (at, band) in bands.iter().enumerate() {
                let left = MARGIN + at as f64 * (flow.band_width() + MARGIN);
                let room =
                    if flow.bands_across == 1 { flow.width() - 2.0 * MARGIN } else { flow.band_width() };
                let mut y = self.band_title(band, left, start, room);
                for tiles in band.tiles.chunks(flow.tiles_across) {
                    let pitch = GUTTER + flow.side + Flow::GAP;
                    let places =
                        tiles.iter().zip(0..).map(|(tile, at)| (tile, left + GUTTER + pitch * f64::from(at)));
                    y = places
                        .map(|(tile, x)| self.framed_tile(band, tile, x, y, flow.side))
                        .fold(y, f64::max);
                }
                top = top.max(y);
            }
        }
        top
    }

    /// Returns where the band's tiles start.
    fn band_title(&mut self, band: &Band<'_>, x: f64, y: f64, room: f64) -> f64 {
        let scores = if band.tiles.len() > 1 { scores(&band.accuracies, 1) } else { Vec::new() };
        let scores = band.mode.map(String::from).into_iter().chain(scores).collect::<Vec<_>>().join(", ");
        let title = escaped(&MODEL.fitted(&band.label, room - Font::new(13.0, MUTED).width(&scores) - 12.0));
        // One text with two spans, so that the scores follow the name in whatever font it is set.
        self.canvas.add(format_args!(
            r#"<text x="{x}" y="{}" font-size="15" {INK}><tspan font-weight="bold">{title}</tspan><tspan dx="12" font-size="13" {MUTED}>{scores}</tspan></text>"#,
            y + 22.0
        ));
        y + 32.0
    }

    /// A tile with its own title and axes. Returns where it ends.
    fn framed_tile(&mut self, band: &Band<'_>, tile: &Tile<'_>, x: f64, top: f64, side: f64) -> f64 {
        let cell = (side / tile.columns.count.max(tile.rows.count) as f64).min(64.0);
        let (width, height, y) =
            (cell * tile.columns.count as f64, cell * tile.rows.count as f64, top + 38.0);
        let (font, room) = (Font::new(13.0, INK), side + GUTTER);
        self.canvas.text(x, top + 13.0, font, &font.fitted(&subject(tile), room));
        let scores = scores(&tile.accuracies, 0).into_iter();
        self.canvas.text(
            x,
            top + 30.0,
            Font::new(12.0, MUTED),
            &scores.take(2).collect::<Vec<_>>().join(", "),
        );
        self.tile(band, tile, x, y, cell);
        self.row_labels(tile, x, y, cell);
        self.column_labels(tile, x, y + height, cell);
        self.canvas.text(x + width / 2.0, y + height + 28.0, AXIS, self.axis_titles(tile)[0]);
        let Some(baseline) = baseline(tile) else { return y + height + 40.0 };
        self.canvas.text(x + width / 2.0, y + height + 44.0, AXIS, &baseline);
        y + height + 56.0
    }

    fn axis_titles(&self, tile: &Tile<'_>) -> [&'static str; 2] {
        match self.chart.view {
            View::Tables if tile.rows.step == 10 => ["units of y", "tens of y"],
            View::Tables => ["added to y", "y"],
            View::Full => ["x", "y"],
            View::Digits => ["digits of x", "digits of y"],
        }
    }

    fn row_labels(&mut self, tile: &Tile<'_>, x: f64, y: f64, cell: f64) {
        for row in labelled(tile.rows, cell, 13.0) {
            self.canvas.text(
                x - 5.0,
                y + cell * (row as f64 + 0.5) + 4.0,
                TICK.right(),
                &tile.rows.value(row).to_string(),
            );
        }
        self.canvas.upright(
            x - GUTTER + 10.0,
            y + cell * tile.rows.count as f64 / 2.0,
            AXIS,
            self.axis_titles(tile)[1],
        );
    }

    fn column_labels(&mut self, tile: &Tile<'_>, x: f64, y: f64, cell: f64) {
        for column in labelled(tile.columns, cell, 20.0) {
            let (text, middle) = (tile.columns.value(column).to_string(), cell * (column as f64 + 0.5));
            let middle = middle.min(cell * tile.columns.count as f64 - TICK.width(&text) / 2.0);
            self.canvas.text(x + middle, y + 12.0, TICK.centred(), &text);
        }
    }

    fn tile(&mut self, band: &Band<'_>, tile: &Tile<'_>, x: f64, y: f64, cell: f64) {
        let (columns, rows, view) = (tile.columns.count, tile.rows.count, self.chart.view);
        let mut live = String::new();
        if self.live {
            let (name, sign) = wording::operator(&tile.panel.operator);
            let data = json!({"view": view, "sign": sign.unwrap_or(&name), "heatmap": self.chart.heatmap, "panel": tile.index, "columns": tile.columns, "rows": tile.rows});
            let label = format!(
                "{}, {}. Arrow keys move among the cells, and Enter shows the answers.",
                band.title(),
                subject(tile)
            );
            let (data, label) = (escaped(&data.to_string()), escaped(&label));
            live = format!(
                r#" class="tile" tabindex="0" role="application" aria-label="{label}" data-tile="{data}""#
            );
        }
        self.canvas.add(format_args!(
            r#"<g transform="translate({x:.2} {y:.2}) scale({cell:.4})" shape-rendering="crispEdges"{live}>"#
        ));
        self.canvas.rectangle([0.0, 0.0, columns as f64, rows as f64], EMPTY);
        // A path for each colour, in runs, keeps a map of 10,000 cells small.
        let mut paths = BTreeMap::<String, String>::new();
        for (row, cells) in tile.cells.chunks(columns).enumerate() {
            let mut column = 0;
            for run in cells.chunk_by(|a, b| a == b) {
                if let Some(share) = run[0] {
                    let path = paths.entry(format!("#{:x}", colour(share.into()))).or_default();
                    let _ = write!(path, "M{column} {row}h{0}v1h-{0}z", run.len());
                }
                column += run.len();
            }
        }
        for (fill, path) in paths {
            self.canvas.add(format_args!(r#"<path fill="{fill}" d="{path}"/>"#));
        }
        self.canvas.add("</g>");
        if view == View::Digits && cell >= 20.0 {
            for (column, row) in (0..rows).flat_map(|row| (0..columns).map(move |column| (column, row))) {
                let Some(share) = tile.cell(column, row) else { continue };
                let size = (cell * 0.42).round().min(15.0);
                let font = Font::new(size, if is_light(share) { BLACK } else { WHITE }).centred();
                let (x, y) = (x + cell * (column as f64 + 0.5), y + cell * (row as f64 + 0.5) + size * 0.36);
                self.canvas.text(x, y, font, &points(share, 0));
            }
        }
    }

    /// Returns where it ends.
    fn legend(&mut self, y: f64, width: f64) -> f64 {
        let font = Font::new(13.0, MUTED);
        let mut x = MARGIN;
        let swatch = |canvas: &mut Canvas, x: &mut f64, paint: &dyn std::fmt::Display, text: &str| {
            canvas.rectangle([*x, y, 14.0, 14.0], paint);
            canvas.text(*x + 20.0, y + 11.5, font, text);
            *x += 40.0 + font.width(text);
        };
        let fill = |share: f64| format!(r##"fill="#{:x}" shape-rendering="crispEdges""##, colour(share));
        let has = |cell| self.chart.tiles().any(|tile| tile.cells.contains(&cell));
        if self.chart.view == View::Full {
            swatch(&mut self.canvas, &mut x, &fill(1.0), "right");
            swatch(&mut self.canvas, &mut x, &fill(0.0), "not right");
            if has(Some(0.5)) {
                swatch(&mut self.canvas, &mut x, &fill(0.5), "repeats disagree");
            }
        } else {
            let name = if self.chart.view == View::Tables { "share of x right" } else { "share right" };
            self.canvas.text(x, y + 11.5, font, name);
            x += font.width(name) + 10.0;
            let (steps, step) = (50, 5.0);
            for at in 0..=steps {
                self.canvas.rectangle(
                    [x + step * f64::from(at), y, step, 14.0],
                    fill(f64::from(at) / f64::from(steps)),
                );
            }
            for share in [0.0, 0.25, 0.5, 0.75, 1.0] {
                self.canvas.text(
                    x + step * (0.5 + share * f64::from(steps)),
                    y + 28.0,
                    TICK.centred(),
                    &format!("{}%", 100.0 * share),
                );
            }
            x += step * f64::from(steps) + 40.0;
        }
        if has(None) {
            swatch(&mut self.canvas, &mut x, &EMPTY, "no answer");
        }
        let rules = &self.chart.bands[0].accuracies;
        let explained = rules.iter().map(|(rule, _)| {
            let shading = if *rule == self.chart.rule && rules.len() > 1 { " (the colours)" } else { "" };
            format!("{} rule{shading}: {}", rule.name(), rule.meaning())
        });
        let (explained, font) = (explained.collect::<Vec<_>>(), Font::new(12.0, MUTED));
        let beside = explained.iter().all(|line| x + font.width(line) <= width - MARGIN);
        let (font, x, top) =
            if beside { (font.right(), width - MARGIN, y) } else { (font, MARGIN, y + 40.0) };
        for (at, line) in explained.iter().enumerate() {
            self.canvas.text(x, top + 11.5 + LINE * at as f64, font, line);
        }
        (y + 26.0).max(top + LINE * explained.len() as f64 - 8.0)
    }
}

/// Such as `multiplication in words`.
fn subject(tile: &Tile<'_>) -> String {
    let name = wording::operator(&tile.panel.operator).0;
    tile.panel.notation.as_ref().map_or(name.clone(), |notation| format!("{name} in {notation}"))
}

/// The cells of `axis` that get a label, at least `room` apart: evenly from the first to the last
/// on a short axis, and at round values on a long one.
fn labelled(axis: Axis, cell: f64, room: f64) -> Vec<usize> {
    let fits = |every: &usize| *every as f64 * cell >= room;
    if let Some(every) = [1, 3].into_iter().filter(fits).find(|every| (axis.count - 1).is_multiple_of(*every))
    {
        return (0..axis.count).step_by(every).collect();
    }
    let every = [2, 5, 10, 25, 50, 100].into_iter().find(fits).unwrap_or(250) as i64;
    let round: Vec<_> = (0..axis.count).filter(|at| (axis.value(*at) / axis.step) % every == 0).collect();
    if round.is_empty() { vec![0] } else { round }
}
