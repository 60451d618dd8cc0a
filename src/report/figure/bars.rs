//! Bar charts of accuracy: by mode, and on the two forms of the whitespace study.

use super::canvas::{Canvas, Font, INK, MARGIN, MUTED, RULED, SERIES};
use crate::analysis::Summary;
use crate::batch::Mode;
use crate::report::wording::{self, amount, p_clause, percent};

const WIDTH: f64 = 960.0;
/// Where the bars start and end.
const LEFT: f64 = MARGIN + 88.0;
const RIGHT: f64 = WIDTH - MARGIN - 190.0;
const BAR: f64 = 18.0;
const PITCH: f64 = 24.0;

struct Bar {
    name: &'static str,
    /// Which of the two colours it has.
    series: usize,
    share: Option<f64>,
    interval: Option<[f64; 2]>,
    /// Stands after the percentage, or in its place.
    note: String,
}

pub(in crate::report) fn accuracy(summary: &Summary) -> Option<String> {
    let groups = summary.scores.chunk_by(|a, b| a.label == b.label).map(|scores| {
        let bars = scores.iter().map(|score| Bar {
            name: wording::mode(score.mode),
            series: usize::from(score.mode == Mode::LlmWithCalculator),
            share: score.accuracy.map(|accuracy| accuracy.value),
            interval: score.accuracy.map(|accuracy| [accuracy.low, accuracy.high]),
            note: if score.questions == 0 {
                "no answers".into()
            } else {
                format!("of {}", wording::count(score.questions))
            },
        });
        (wording::name(&scores[0].label), bars.collect())
    });
    let caption = format!("{}. Whiskers are 95% Wilson intervals.", wording::scope(summary));
    draw("Accuracy by model and mode", &caption, &groups.collect::<Vec<_>>())
}

pub(in crate::report) fn whitespace(summary: &Summary) -> Option<String> {
    let groups = summary.whitespace.iter().map(|row| {
        let notes = match row.p {
            Some(p) => [format!("of {}", amount(row.population, "pair")), p_clause(p)],
            None => ["empty population".into(), String::new()],
        };
        let forms = [("original", row.original_accuracy), ("distorted", row.distorted_accuracy)];
        let bars = forms.into_iter().zip(notes).enumerate();
        let bars =
            bars.map(|(series, ((name, share), note))| Bar { name, series, share, interval: None, note });
        (wording::name(&row.label), bars.collect())
    });
    let caption = "Accuracy on the same expressions as written and with their spaces changed, over the pairs with both \
                   answers in the format. p is from the exact McNemar test.";
    draw("Do spaces change the answer?", caption, &groups.collect::<Vec<_>>())
}

fn draw(title: &str, caption: &str, groups: &[(String, Vec<Bar>)]) -> Option<String> {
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
