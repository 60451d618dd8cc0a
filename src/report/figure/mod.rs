//! Figures as SVG, which the page embeds and the other formats are drawn from.

mod bars;
mod canvas;
mod curves;
mod formats;
mod tiles;

use self::canvas::Canvas;
use super::chart::main_charts;
use crate::analysis::Summary;
use crate::report::sections::Figure;

pub(crate) use formats::{pdf, png};
pub(super) use tiles::heatmap;

/// The usual width of a chart, and the least and the most that one is laid out for. Beyond those it is scaled.
const WIDTH: f64 = 1040.0;
const WIDTHS: [f64; 2] = [356.0, 1200.0];

/// What a user, or the page, chooses about a figure.
#[derive(Default, Clone, Copy)]
pub(crate) struct Look<'a> {
    pub(crate) title: Option<&'a str>,
    /// The width and the height, in 96ths of an inch.
    pub(crate) size: Option<[f64; 2]>,
    /// To lay it out for a phone.
    pub(crate) is_narrow: bool,
    /// To have its parts open their replies, in a page.
    pub(crate) is_live: bool,
}

/// `None` if the batches have nothing to draw it from.
pub(crate) fn svg(summary: &Summary, figure: &Figure, look: Look<'_>) -> Option<String> {
    let usual = if look.is_narrow { WIDTHS[0] } else { WIDTH };
    let width = look.size.map_or(usual, |[width, _]| width.clamp(WIDTHS[0], WIDTHS[1]));
    let picture = match figure {
        Figure::Bars(chart) => {
            bars::bars(Canvas::new(look.is_live), chart, look.title.unwrap_or(&chart.title), width)
        }
        Figure::Curves(chart) => {
            let height = look.size.map(|size| size[1] * width / size[0]);
            curves::curves(
                Canvas::new(look.is_live),
                chart,
                look.title.unwrap_or(&chart.title),
                width,
                height,
            )
        }
        Figure::Heatmap(view) => main_charts(summary, *view)
            .first()
            .map(|chart| heatmap(chart, look.title.unwrap_or(view.title()), false)),
    };
    Some(picture?.svg(look.size))
}
