//! Heatmaps in a terminal: in colour, or in characters where there is none.

use anstyle::{Ansi256Color, Color, Style};
use unicode_width::UnicodeWidthStr;

use super::{BOLD, FAINT, Screen, padding};
use crate::report::chart::{Chart, Tile, baseline, is_light, scores};
use crate::report::sections::View;
use crate::report::sections::wording::{self, points};

/// The nearest that the 256 colours of every terminal come to viridis, in tenths.
const RAMP: [u8; 11] = [53, 54, 60, 24, 31, 30, 36, 71, 113, 148, 226];
/// The width of a cell that holds a percentage.
const CELL: usize = 4;
const GAP: usize = 1;

/// The lines of `chart`.
pub(in crate::report) fn chart(chart: &Chart<'_>, screen: Screen) -> Vec<String> {
    let mut lines = screen.wrapped("", chart.view.title(), BOLD);
    lines.extend(screen.wrapped("", &chart.caption(), FAINT));
    if chart.view == View::Tables {
        lines.extend(legend(screen));
    }
    for band in &chart.bands {
        let scores = scores(&band.accuracies, 1);
        lines.push(String::new());
        lines.extend(screen.wrapped("", &format!("{}: {}", band.title(), scores.join(", ")), Style::new()));
        for tiles in band.tiles.chunk_by(|a, b| a.panel.notation == b.panel.notation) {
            lines.push(String::new());
            let blocks: Vec<_> = tiles.iter().map(|tile| block(chart.view, tile, screen)).collect();
            let width = blocks.iter().flatten().map(|line| line.width).max().unwrap_or(0) + GAP;
            for side_by_side in blocks.chunks(((screen.width + GAP) / width).max(1)) {
                for at in 0..side_by_side.iter().map(Vec::len).max().unwrap_or(0) {
                    let parts = side_by_side.iter().map(|block| match block.get(at) {
                        Some(line) => format!("{}{}", line.text, " ".repeat(width - line.width)),
                        None => " ".repeat(width),
                    });
                    lines.push(parts.collect::<String>().trim_end().into());
                }
            }
        }
    }
    lines
}

/// Text that may hold colour codes, and the columns that it takes.
struct Line {
    text: String,
    width: usize,
}

fn block(view: View, tile: &Tile<'_>, screen: Screen) -> Vec<Line> {
    let label = |row| tile.rows.value(row).to_string();
    let gutter = label(0).len().max(label(tile.rows.count - 1).len()).max(2) + 1;
    let note = |text: &str, style| Line {
        text: " ".repeat(gutter) + &screen.styled(style, text),
        width: gutter + text.width(),
    };
    let (name, sign) = wording::operator(&tile.panel.operator);
    let title = format!("{} {}", sign.unwrap_or(&name), tile.panel.notation.as_deref().unwrap_or_default());
    let columns = 0..tile.columns.count;
    let (ruler, cell_width) = if view == View::Tables {
        (columns.clone().map(|at| (tile.columns.value(at) % 10).to_string()).collect::<String>(), 1)
    } else {
        (columns.clone().map(|at| format!("{:>CELL$}", tile.columns.value(at))).collect(), CELL)
    };
    let mut lines = vec![note(title.trim_end(), BOLD), note(&ruler, FAINT)];
    // Half blocks put two rows on a line, which makes the cells square.
    let halves = view == View::Tables && screen.colour;
    for row in (0..tile.rows.count).step_by(if halves { 2 } else { 1 }) {
        let cells = columns.clone().map(|column| match (view, tile.cell(column, row)) {
            (_, upper) if halves => half_blocks(upper, tile.cell(column, row + 1)),
            (View::Tables, share) => share.map_or('.', tenths).to_string(),
            (_, Some(share)) => screen.styled(on_heat(share), &format!("{:>CELL$}", points(share, 0))),
            (_, None) => format!("{:>CELL$}", "."),
        });
        let label = padding(&label(row), gutter - 1) + &screen.styled(FAINT, &label(row));
        lines.push(Line {
            text: format!("{label} {}", cells.collect::<String>()),
            width: gutter + cell_width * columns.len(),
        });
    }

    lines.extend(scores(&tile.accuracies, 0).iter().map(|score| note(score, Style::new())));
    lines.extend(baseline(tile).map(|baseline| note(&baseline, FAINT)));
    lines
}

fn legend(screen: Screen) -> Vec<String> {
    if !screen.colour {
        return screen.wrapped(
            "",
            "A digit is the tenths that were right, # is all, and a dot is no answer.",
            FAINT,
        );
    }
    let swatches = (0..=10).map(|tenth| screen.styled(on_heat(f64::from(tenth) / 10.0), " "));
    vec![format!("0% {} 100%", swatches.collect::<String>())]
}

fn heat(share: f64) -> Color {
    Ansi256Color(RAMP[(share * 10.0).round() as usize]).into()
}

fn on_heat(share: f64) -> Style {
    Ansi256Color(if is_light(share) { 16 } else { 231 }).on(heat(share))
}

fn half_blocks(upper: Option<f64>, lower: Option<f64>) -> String {
    let (style, glyph) = match (upper.map(heat), lower.map(heat)) {
        (Some(upper), lower) => (upper.on_default().bg_color(lower), '▀'),
        (None, Some(lower)) => (lower.on_default(), '▄'),
        (None, None) => return " ".into(),
    };
    format!("{style}{glyph}{style:#}")
}

fn tenths(share: f64) -> char {
    // Shares come in single precision, in which 0.7 is a little less than that.
    char::from_digit((share * 10.0 + 1e-5) as u32, 10).unwrap_or('#')
}
