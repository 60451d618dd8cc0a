//! Figures as SVG, which the page embeds and the PNG is drawn from.

mod bars;
mod canvas;
mod tiles;

use resvg::usvg::{self, fontdb};

use super::chart::main_charts;
use crate::analysis::Summary;
use crate::analysis::sections::Figure;
use crate::error::{Error, Result};

pub(super) use bars::bars;
pub(super) use tiles::heatmap;

/// Pixels of a PNG for each unit of the SVG: about 300 dpi across a page.
const PNG_SCALE: f32 = 2.0;
/// The most pixels that a PNG may have, which keeps its memory at 200 MB.
const MAX_PIXELS: f32 = 50e6;

/// `None` if the batches have nothing to draw it from.
pub(crate) fn svg(summary: &Summary, figure: &Figure) -> Option<String> {
    match figure {
        Figure::Bars(chart) => bars(chart),
        Figure::Heatmap(view) => main_charts(summary, *view).first().map(|chart| heatmap(chart, false)),
    }
}

/// Draws `svg` with the system's fonts.
pub(crate) fn png(svg: &str) -> Result<Vec<u8>> {
    let failed = |cause: &dyn std::fmt::Display| {
        Error::failed(format!("cannot draw the PNG: {cause}; use --svg instead"))
    };
    let mut fonts = fontdb::Database::new();
    fonts.load_system_fonts();
    if fonts.query(&fontdb::Query { families: &[fontdb::Family::SansSerif], ..Default::default() }).is_none()
    {
        let families = fonts.faces().filter_map(|face| Some(face.families.first()?.0.clone()));
        let plainest = families.min_by_key(|name| (!name.contains("Sans"), name.len()));
        fonts.set_sans_serif_family(
            plainest.ok_or_else(|| failed(&"this system has no fonts, such as fonts-dejavu-core"))?,
        );
    }
    let font = usvg::FontdbResolver::new(move || fonts);
    let resolvers = usvg::Resolvers { font: &font, ..Default::default() };
    let tree =
        usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers).map_err(|cause| failed(&cause))?;
    let (width, height) = (tree.size().width(), tree.size().height());
    let scale = PNG_SCALE.min((MAX_PIXELS / (width * height)).sqrt());
    let pixels = resvg::tiny_skia::Pixmap::new((width * scale).ceil() as u32, (height * scale).ceil() as u32);
    let mut pixels = pixels.ok_or_else(|| failed(&"the figure is too large"))?;
    resvg::render(&tree, usvg::Transform::from_scale(scale, scale), &mut pixels.as_mut());
    pixels.encode_png().map_err(|cause| failed(&cause))
}
