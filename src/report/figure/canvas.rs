//! The few SVG shapes that figures are made of.
//!
//! Colours are attributes, which every viewer understands. The classes beside them let the page's
//! dark theme override them.

use std::fmt::Display;

use askama::filters::{Html, escape};
use unicode_width::UnicodeWidthStr;

use crate::report::sections::{MAX_CURVES, Replies};
use crate::text::wrap;

pub(super) const MARGIN: f64 = 24.0;
/// Below this width, a figure is laid out for a phone or one column of a paper.
pub(super) const NARROW: f64 = 640.0;
const FONTS: &str = "'Helvetica Neue', Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', sans-serif";
/// The width of an average character in the widest of those fonts, as a share of its size.
const ADVANCE: f64 = 0.56;

/// A colour that depends on the theme: its class, and its value on paper.
#[derive(Clone, Copy)]
pub(super) struct Ink(&'static str, &'static str);

pub(super) const INK: Ink = Ink("ink", "#1b1f24");
pub(super) const MUTED: Ink = Ink("muted", "#57606a");
pub(super) const RULED: Ink = Ink("ruled", "#d8dee4");
pub(super) const EMPTY: Ink = Ink("empty", "#eceff2");
pub(super) const PAPER: Ink = Ink("paper", "#ffffff");
/// Text on a cell, whatever the theme.
pub(super) const BLACK: Ink = Ink("fixed", "#000000");
pub(super) const WHITE: Ink = Ink("fixed", "#ffffff");
/// The first seven are Okabe and Ito's colours, which every kind of colour vision tells apart.
pub(super) const SERIES: [Ink; MAX_CURVES] = [
    Ink("first", "#0072b2"),
    Ink("second", "#e69f00"),
    Ink("fixed", "#009e73"),
    Ink("fixed", "#cc79a7"),
    Ink("fixed", "#d55e00"),
    Ink("fixed", "#56b4e9"),
    MUTED,
    Ink("fixed", "#882255"),
    Ink("fixed", "#999933"),
    Ink("fixed", "#8a63d2"),
    Ink("fixed", "#a6761d"),
    INK,
];

impl Display for Ink {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, r#"class="{}" fill="{}""#, self.0, self.1)
    }
}

/// How text is set.
#[derive(Clone, Copy)]
pub(super) struct Font {
    size: f64,
    ink: Ink,
    bold: bool,
    anchor: &'static str,
}

impl Font {
    pub(super) const fn new(size: f64, ink: Ink) -> Self {
        Self { size, ink, bold: false, anchor: "start" }
    }

    pub(super) const fn bold(self) -> Self {
        Self { bold: true, ..self }
    }

    pub(super) const fn centred(self) -> Self {
        Self { anchor: "middle", ..self }
    }

    pub(super) const fn right(self) -> Self {
        Self { anchor: "end", ..self }
    }

    /// About how wide `text` is, erring on the wide side.
    pub(super) fn width(self, text: &str) -> f64 {
        text.width() as f64 * self.size * ADVANCE * if self.bold { 1.2 } else { 1.0 }
    }

    /// `text` in lines no wider than `room`.
    pub(super) fn wrapped(self, text: &str, room: f64) -> Vec<String> {
        wrap(text, ((room / self.width(" ")) as usize).max(8))
    }

    /// `text`, without its middle if it is wider than `room`. Names differ most at their ends.
    pub(super) fn fitted(self, text: &str, room: f64) -> String {
        let characters: Vec<_> = text.chars().collect();
        if self.width(text) <= room {
            return text.into();
        }
        let half = (characters.len() as f64 * room.max(0.0) / self.width(text) / 2.0) as usize;
        characters[..half].iter().chain(&['…']).chain(&characters[characters.len() - half..]).collect()
    }
}

#[derive(Default)]
pub(super) struct Canvas {
    body: String,
    /// Whether it is for a page, where its parts can be clicked.
    is_live: bool,
}

impl Canvas {
    pub(super) fn new(is_live: bool) -> Self {
        Self { body: String::new(), is_live }
    }

    /// In a page, makes `area` open `replies` under the heading `subject`.
    pub(super) fn opens(&mut self, area: [f64; 4], subject: &str, replies: &Replies) {
        if self.is_live {
            let (subject, replies) = (escaped(subject), escaped(&serde_json::json!(replies).to_string()));
            let role = r#"class="opens" fill-opacity="0" tabindex="0" role="button""#;
            self.rectangle(area, format_args!(r#"{role} aria-label="{subject}" data-replies="{replies}""#));
        }
    }

    pub(super) fn add(&mut self, element: impl Display) {
        self.body += &element.to_string();
    }

    /// `y` is the baseline.
    pub(super) fn text(&mut self, x: f64, y: f64, font: Font, text: &str) {
        self.placed(format_args!(r#"x="{x:.1}" y="{y:.1}""#), font, text);
    }

    /// Text that reads upwards.
    pub(super) fn upright(&mut self, x: f64, y: f64, font: Font, text: &str) {
        self.placed(format_args!(r#"transform="translate({x:.1} {y:.1}) rotate(-90)""#), font, text);
    }

    fn placed(&mut self, place: impl Display, Font { size, ink, bold, anchor }: Font, text: &str) {
        let weight = if bold { r#" font-weight="bold""# } else { "" };
        let text = escaped(text);
        self.add(format_args!(
            r#"<text {place} font-size="{size}" text-anchor="{anchor}" {ink}{weight}>{text}</text>"#
        ));
    }

    /// `paint` is an [`Ink`] or a `fill` attribute.
    pub(super) fn rectangle(&mut self, [x, y, width, height]: [f64; 4], paint: impl Display) {
        self.add(format_args!(
            r#"<rect x="{x:.2}" y="{y:.2}" width="{width:.2}" height="{height:.2}" {paint}/>"#
        ));
    }

    /// A line through `points`, as filled shapes, so that a theme can recolour it like any other.
    pub(super) fn line(&mut self, points: &[[f64; 2]], thickness: f64, ink: Ink) {
        for (&[x, y], &[to_x, to_y]) in points.iter().zip(points.iter().skip(1)) {
            let (length, angle) = ((to_x - x).hypot(to_y - y), (to_y - y).atan2(to_x - x).to_degrees());
            self.add(format_args!(
                r#"<rect y="{}" width="{length:.2}" height="{thickness}" transform="translate({x:.2} {y:.2}) rotate({angle:.2})" {ink}/>"#, -thickness / 2.0
            ));
        }
    }

    /// A mark whose `shape` tells series apart in grey print too.
    pub(super) fn mark(&mut self, [x, y]: [f64; 2], shape: usize, ink: Ink) {
        let outlines = [
            "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0 -8 0",
            "m-3.7 -3.7h7.4v7.4h-7.4z",
            "m0 -5l5 9h-10z",
            "m0 -5l5 5l-5 5l-5 -5z",
            "m0 5l5 -9h-10z",
        ];
        self.add(format_args!(r#"<path d="M{x:.2} {y:.2}{}" {ink}/>"#, outlines[shape % outlines.len()]));
    }

    pub(super) fn ring(&mut self, [x, y]: [f64; 2]) {
        let circles =
            "m-10 0a10 10 0 1 0 20 0a10 10 0 1 0 -20 0m1.5 0a8.5 8.5 0 1 1 17 0a8.5 8.5 0 1 1 -17 0";
        self.add(format_args!(r#"<path d="M{x:.2} {y:.2}{circles}" {INK}/>"#));
    }

    /// Writes lines of `text` under `y`, and returns the last baseline.
    pub(super) fn paragraph(&mut self, mut y: f64, font: Font, text: &str, width: f64) -> f64 {
        for line in font.wrapped(text, width - 2.0 * MARGIN).iter().filter(|line| !line.is_empty()) {
            y += (font.size * 1.35).round();
            self.text(MARGIN, y, font, line);
        }
        y
    }

    /// Writes a title and a caption that wrap within `width`, and returns where they end.
    pub(super) fn heading(&mut self, title: &str, caption: &str, width: f64) -> f64 {
        let size = if width < NARROW { 16.0 } else { 20.0 };
        let y = self.paragraph(MARGIN - 10.0, Font::new(size, INK).bold(), title, width);
        self.paragraph(y + 4.0, Font::new(13.5, MUTED), caption, width)
    }

    pub(super) fn finish(self, title: &str, width: f64, height: f64) -> Picture {
        Picture { title: title.into(), size: [width.ceil(), height.ceil()], body: self.body }
    }
}

/// A finished figure.
pub(in crate::report) struct Picture {
    title: String,
    size: [f64; 2],
    body: String,
}

impl Picture {
    /// Its SVG: at its own size, or as large as fits in `frame` and in the middle of that.
    pub(in crate::report) fn svg(&self, frame: Option<[f64; 2]>) -> String {
        let [width, height] = frame.unwrap_or(self.size);
        let scale = (self.size[0] / width).max(self.size[1] / height);
        let [across, down] = [width, height].map(|side| (side * scale * 100.0).round() / 100.0);
        let (x, y) = ((self.size[0] - across) / 2.0, (self.size[1] - down) / 2.0);
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="{x:.2} {y:.2} {across} {down}" font-family="{FONTS}" role="group" aria-label="{}"><rect x="{x:.2}" y="{y:.2}" width="{across}" height="{down}" {PAPER}/>{}</svg>{}"#,
            escaped(&self.title),
            self.body,
            '\n',
        )
    }
}

/// `text` for XML, which forbids two characters that a terminal takes.
pub(super) fn escaped(text: &str) -> String {
    let Ok(safe) = escape(text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"), Html);
    safe.to_string()
}
