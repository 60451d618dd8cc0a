//! From a figure's SVG to PNG and PDF, with the system's fonts.

use krilla::geom::Size;
use krilla::page::PageSettings;
use krilla_svg::{SurfaceExt, SvgSettings};
use resvg::usvg::{self, fontdb};

use crate::error::{Error, Result};

/// The most pixels that a PNG may have, which keeps its memory at 200 MB.
const MAX_PIXELS: f32 = 50e6;
/// A unit of an SVG is a 96th of an inch, and a point a 72nd.
const POINTS: f32 = 0.75;

fn failed(cause: &dyn std::fmt::Display) -> Error {
    Error::failed(format!("cannot draw the figure: {cause}; use --svg instead"))
}

fn parse(svg: &str) -> Result<usvg::Tree> {
    let mut options = usvg::Options::default();
    let fonts = options.fontdb_mut();
    fonts.load_system_fonts();
    if fonts.query(&fontdb::Query { families: &[fontdb::Family::SansSerif], ..Default::default() }).is_none()
    {
        let families = fonts.faces().filter_map(|face| Some(face.families.first()?.0.clone()));
        let plainest = families.min_by_key(|name| (!name.contains("Sans"), name.len()));
        fonts.set_sans_serif_family(
            plainest.ok_or_else(|| failed(&"this system has no fonts, such as fonts-dejavu-core"))?,
        );
    }
    usvg::Tree::from_str(svg, &options).map_err(|cause| failed(&cause))
}

/// With `scale` pixels for each unit of the SVG.
pub(crate) fn png(svg: &str, scale: f32) -> Result<Vec<u8>> {
    let tree = parse(svg)?;
    let (width, height) = (tree.size().width(), tree.size().height());
    let scale = scale.min((MAX_PIXELS / (width * height)).sqrt());
    let pixels =
        resvg::tiny_skia::Pixmap::new((width * scale).round() as u32, (height * scale).round() as u32);
    let mut pixels = pixels.ok_or_else(|| failed(&"it is too large"))?;
    resvg::render(&tree, usvg::Transform::from_scale(scale, scale), &mut pixels.as_mut());
    pixels.encode_png().map_err(|cause| failed(&cause))
}

/// One page of the figure's size, with its fonts embedded.
pub(crate) fn pdf(svg: &str) -> Result<Vec<u8>> {
    let tree = parse(svg)?;
    let size = Size::from_wh(tree.size().width() * POINTS, tree.size().height() * POINTS);
    let size = size.ok_or_else(|| failed(&"it has no size"))?;
    let mut document = krilla::Document::new();
    let mut page = document.start_page_with(PageSettings::new(size));
    let mut surface = page.surface();
    surface
        .draw_svg(&tree, size, SvgSettings::default())
        .ok_or_else(|| failed(&"a shape has no form in PDF"))?;
    surface.finish();
    page.finish();
    document.finish().map_err(|cause| failed(&cause))
}
