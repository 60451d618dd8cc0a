//! Bar charts of accuracy.

use super::canvas::{Canvas, Font, INK, MARGIN, MUTED, NARROW, Picture, RULED, SERIES};
use crate::report::sections::wording::percent;
use crate::report::sections::{BarChart, BarGroup};

const BAR: f64 = 16.0;
const PITCH: f64 = 22.0;
const LABEL: Font = Font::new(14.0, INK).bold();
const REMARK: Font = Font::new(13.0, MUTED);

/// Draws the first `most` groups. `None` if it has none.
pub(super) fn bars(chart: &BarChart, title: &str, width: f64, most: usize) -> Option<Picture> {
    chart.groups.first()?;
    let (mut canvas, is_narrow) = (Canvas::default(), width < NARROW);
    let widest = chart
        .groups
        .iter()
        .flat_map(|group| &group.bars)
        .map(|bar| REMARK.width(&bar.name))
        .fold(0.0, f64::max);
    let (left, right) = (
        MARGIN + widest.clamp(64.0, width / 3.0) + 8.0,
        width - MARGIN - if is_narrow { 52.0 } else { 140.0 },
    );
    let at = |share: f64| left + share * (right - left);
    let ticks: &[f64] = if is_narrow { &[0.0, 0.5, 1.0] } else { &[0.0, 0.25, 0.5, 0.75, 1.0] };
    let shown = (chart.groups.len() > most)
        .then(|| format!(" These are the first {most} of {}.", chart.groups.len()));
    let mut y =
        canvas.heading(title, &format!("{}{}", chart.caption, shown.unwrap_or_default()), width) + 4.0;
    for BarGroup { label, remark, bars } in chart.groups.iter().take(most) {
        y += 25.0;
        canvas.text(MARGIN, y, LABEL, &LABEL.fitted(label, width - 2.0 * MARGIN));
        if LABEL.width(label) + REMARK.width(remark) + 2.0 * MARGIN < width {
            canvas.text(width - MARGIN, y, REMARK.right(), remark);
        } else {
            y = canvas.paragraph(y, REMARK, remark, width);
        }
        y += 7.0;
        for tick in ticks {
            canvas.rectangle([at(*tick) - 0.5, y, 1.0, PITCH * bars.len() as f64], RULED);
        }
        for bar in bars {
            let (middle, line) = (y + PITCH / 2.0, y + PITCH / 2.0 + 4.5);
            y += PITCH;
            canvas.text(left - 8.0, line, REMARK.right(), &REMARK.fitted(&bar.name, left - MARGIN));
            let Some(accuracy) = bar.accuracy else {
                canvas.text(left + 8.0, line, REMARK, &bar.note);
                continue;
            };
            canvas.rectangle(
                [left, middle - BAR / 2.0, (at(accuracy.value) - left).max(1.0), BAR],
                SERIES[bar.series],
            );
            let (low, high) = (at(accuracy.low), at(accuracy.high));
            canvas.rectangle([low, middle - 0.75, high - low, 1.5], INK);
            for end in [low, high] {
                canvas.rectangle([end - 0.75, middle - 5.0, 1.5, 10.0], INK);
            }
            if let Some(baseline) = bar.baseline {
                canvas.mark([at(baseline), middle + 8.0], 2, MUTED);
            }
            canvas.text(right + 52.0, line, Font::new(13.0, INK).bold().right(), &percent(accuracy.value));
            if !is_narrow {
                canvas.text(right + 60.0, line, REMARK, &bar.note);
            }
        }
    }
    let axis = Font::new(12.0, MUTED).centred();
    for tick in ticks {
        canvas.text(at(*tick), y + 18.0, axis, &format!("{}%", 100.0 * tick));
    }
    canvas.text(at(0.5), y + 36.0, axis, chart.axis);
    Some(canvas.finish(title, width, y + 30.0 + MARGIN))
}
