//! Bar charts of accuracy.

use super::canvas::{Canvas, Font, INK, MARGIN, MUTED, NARROW, Picture, RULED, SERIES};
use crate::report::sections::wording::percent;
use crate::report::sections::{BarChart, BarGroup};

const BAR: f64 = 16.0;
const PITCH: f64 = 22.0;
const LABEL: Font = Font::new(14.0, INK).bold();
const REMARK: Font = Font::new(13.0, MUTED);
const FIGURE: Font = Font::new(13.0, INK).bold().right();

/// On a phone, a bar's name and figures stand on a line above it. `None` if it has no groups.
pub(super) fn bars(mut canvas: Canvas, chart: &BarChart, title: &str, width: f64) -> Option<Picture> {
    chart.groups.first()?;
    let is_narrow = width < NARROW;
    let widest = chart
        .groups
        .iter()
        .flat_map(|group| &group.bars)
        .map(|bar| REMARK.width(&bar.name))
        .fold(0.0, f64::max);
    let (left, right) = match is_narrow {
        true => (MARGIN, width - MARGIN),
        false => (MARGIN + widest.clamp(64.0, width / 3.0) + 8.0, width - MARGIN - 140.0),
    };
    let at = |share: f64| left + share * (right - left);
    let ticks: &[f64] = if is_narrow { &[0.0, 0.5, 1.0] } else { &[0.0, 0.25, 0.5, 0.75, 1.0] };
    let mut y = canvas.heading(title, &chart.caption, width) + 4.0;
    for BarGroup { label, remark, bars } in &chart.groups {
        y = canvas.paragraph(y + 6.0, LABEL, label, width);
        if LABEL.width(label) + REMARK.width(remark) + 2.0 * MARGIN < width {
            canvas.text(width - MARGIN, y, REMARK.right(), remark);
        } else {
            y = canvas.paragraph(y, REMARK, remark, width);
        }
        y += if is_narrow { 0.0 } else { 7.0 };
        for bar in bars {
            let (top, share) = (y, bar.accuracy.map(|accuracy| percent(accuracy.value)).unwrap_or_default());
            if is_narrow {
                let room = width - FIGURE.width(&share) - REMARK.width(&bar.note) - 12.0;
                y = canvas.paragraph(y, REMARK, &bar.name, room).max(y + 18.0);
                canvas.text(right - REMARK.width(&bar.note) - 2.0, y, FIGURE, &share);
                canvas.text(right, y, REMARK.right(), &bar.note);
                y += 2.0;
            } else {
                let line = y + PITCH / 2.0 + 4.5;
                canvas.text(left - 8.0, line, REMARK.right(), &REMARK.fitted(&bar.name, left - MARGIN));
                canvas.text(right + 52.0, line, FIGURE, &share);
                canvas.text(right + 60.0, line, REMARK, &bar.note);
            }
            for tick in ticks {
                canvas.rectangle([at(*tick) - 0.5, y, 1.0, PITCH], RULED);
            }
            let middle = y + PITCH / 2.0;
            y += PITCH;
            let Some(accuracy) = bar.accuracy else { continue };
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
            canvas.opens(
                [MARGIN, top, width - 2.0 * MARGIN, y - top],
                &format!("{label}: {}", bar.name),
                &bar.replies,
            );
        }
    }
    let axis = Font::new(12.0, MUTED).centred();
    for tick in ticks {
        canvas.text(at(*tick), y + 18.0, axis, &format!("{}%", 100.0 * tick));
    }
    canvas.text(at(0.5), y + 36.0, axis, chart.axis);
    Some(canvas.finish(title, width, y + 30.0 + MARGIN))
}
