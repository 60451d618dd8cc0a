//! Bar charts of accuracy.

use super::canvas::{Canvas, Font, INK, MARGIN, MUTED, RULED, SERIES};
use crate::analysis::sections::BarChart;
use crate::analysis::sections::wording::percent;

const WIDTH: f64 = 960.0;
/// Where the bars start and end.
const LEFT: f64 = MARGIN + 88.0;
const RIGHT: f64 = WIDTH - MARGIN - 190.0;
const BAR: f64 = 18.0;
const PITCH: f64 = 24.0;

/// `None` if it has no bars.
pub(in crate::report) fn bars(BarChart { title, caption, groups, .. }: &BarChart) -> Option<String> {
    groups.first()?;
    let mut canvas = Canvas::default();
    let mut y = canvas.heading(title, caption, WIDTH) + 8.0;
    let at = |share: f64| LEFT + share * (RIGHT - LEFT);
    let ticks = [0.0, 0.25, 0.5, 0.75, 1.0];
    for (label, bars) in groups {
        let font = Font::new(14.0, INK).bold();
        canvas.text(MARGIN, y + 26.0, font, &font.fitted(label, WIDTH - 2.0 * MARGIN));
        y += 34.0;
        for tick in ticks {
            canvas.rectangle([at(tick) - 0.5, y, 1.0, PITCH * bars.len() as f64], RULED);
        }
        for bar in bars {
            let middle = y + PITCH / 2.0;
            canvas.text(LEFT - 10.0, middle + 4.5, Font::new(13.0, MUTED).right(), bar.name);
            if let Some(share) = bar.share {
                canvas.rectangle(
                    [LEFT, middle - BAR / 2.0, (at(share) - LEFT).max(1.0), BAR],
                    SERIES[bar.series],
                );
                canvas.text(RIGHT + 64.0, middle + 4.5, Font::new(13.0, INK).bold().right(), &percent(share));
            }
            if let Some([low, high]) = bar.interval.map(|ends| ends.map(at)) {
                for line in [
                    [low, middle - 0.75, high - low, 1.5],
                    [low - 0.75, middle - 5.0, 1.5, 10.0],
                    [high - 0.75, middle - 5.0, 1.5, 10.0],
                ] {
                    canvas.rectangle(line, INK);
                }
            }
            let after = if bar.share.is_some() { 72.0 } else { 16.0 };
            canvas.text(RIGHT + after, middle + 4.5, Font::new(13.0, MUTED), &bar.note);
            y += PITCH;
        }
    }
    let axis = Font::new(12.0, MUTED).centred();
    for tick in ticks {
        canvas.text(at(tick), y + 18.0, axis, &format!("{}%", 100.0 * tick));
    }
    canvas.text(at(0.5), y + 38.0, axis, "questions answered right");
    Some(canvas.finish(title, WIDTH, y + 34.0 + MARGIN))
}
