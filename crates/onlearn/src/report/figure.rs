//! A figure, and the pens and pieces that every kind is drawn with.
//!
//! Colours are plain attributes, which any SVG reader follows. A page restyles them through the classes.

use super::markup::{Element, element, tenths};
use onlearn_core::text::printable;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub const INK: &str = "#24292f";
pub const FONT_SIZE: f64 = 12.0;
/// The width of a figure without the names at its right.
pub const WIDTH: f64 = 440.0;

/// Far apart in hue or lightness, and all legible on white. Their number and that of the dashes share no factor, so
/// no pair comes twice among 90 curves.
const COLOURS: [&str; 18] = [
    "#1f6fd0", "#e06c00", "#1a9641", "#d7263d", "#8e44d8", "#8c564b", "#e040b0", "#00a0b0", "#9a9400", "#555f6d",
    "#2a2f9e", "#b8860b", "#006b54", "#8f1048", "#5aa0f0", "#f0706a", "#6cb020", "#a884d8",
];
const DASHES: [Option<&str>; 5] = [None, Some("7 3"), Some("2 2.5"), Some("9 3 2 3"), Some("4 3")];

/// One chart of a report.
#[derive(Clone, Debug, PartialEq)]
pub struct Figure {
    name: String,
    title: String,
    drawing: Element,
    /// The whole width over the width without the names at the right, which a narrow screen leaves out.
    overhang: f64,
}

impl Figure {
    /// A name for its file, such as `mistake_rate`. No two figures of one result share it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it shows.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// A whole SVG file, on a white ground.
    pub fn to_svg(&self) -> String {
        format!("{}\n", self.drawing.clone().set("xmlns", "http://www.w3.org/2000/svg"))
    }

    pub(super) fn new(
        name: &str,
        title: &str,
        (width, height): (f64, f64),
        parts: impl IntoIterator<Item = Element>,
    ) -> Self {
        const LONGEST_TITLE: usize = 52;
        let paper = element("rect").class("paper").place([("width", width), ("height", height), ("rx", 6.0)]);
        let heading = label(14.0, 23.0, shortened(title, LONGEST_TITLE)).class("heading");
        let drawing = element("svg")
            .place([("width", width), ("height", height), ("font-size", FONT_SIZE)])
            .set("viewBox", format!("0 0 {} {}", tenths(width), tenths(height)))
            .set("font-family", "Helvetica, Arial, sans-serif")
            .set("fill", INK)
            .set("role", "img")
            .set("aria-label", title)
            .children([paper.set("fill", "#fff"), heading.set("font-size", 13.5).set("font-weight", "bold")]);
        Self { name: name.to_owned(), title: title.to_owned(), drawing: drawing.children(parts), overhang: 1.0 }
    }

    pub(super) fn with_overhang(self, overhang: f64) -> Self {
        Self { overhang, ..self }
    }

    pub(super) fn prefixed(self, prefix: &str) -> Self {
        Self { name: format!("{prefix}{}", self.name), ..self }
    }

    pub(super) fn in_page(self) -> Element {
        let overhang = format!("--overhang:{:.3}", self.overhang);
        element("figure").set("data-figure", self.name).set("style", overhang).child(self.drawing)
    }
}

/// The colour and dashes of the learner at some position.
#[derive(Clone, Copy, Debug)]
pub struct Pen(pub usize);

impl Pen {
    pub fn colour(self) -> &'static str {
        COLOURS[self.0 % COLOURS.len()]
    }

    /// Tells a page's script and styles whose `part` is.
    pub fn own(self, part: Element) -> Element {
        part.set("data-series", self.0).set("style", format!("--pen:{}", self.colour()))
    }

    pub fn line(self, points: impl IntoIterator<Item = (f64, f64)>) -> Element {
        let line = polyline(points).class("line").set("stroke", self.colour()).set("stroke-width", 1.7);
        line.set("stroke-linejoin", "round").set_some("stroke-dasharray", DASHES[self.0 % DASHES.len()])
    }

    pub fn hairline(self, points: impl IntoIterator<Item = (f64, f64)>) -> Element {
        polyline(points).class("hair").set("stroke", self.colour()).set("stroke-width", 0.7)
    }

    pub fn swatch(self) -> Element {
        element("svg")
            .set("width", 26)
            .set("height", 10)
            .set("aria-hidden", true)
            .child(self.line([(0.0, 5.0), (26.0, 5.0)]))
    }
}

pub fn path(points: impl IntoIterator<Item = (f64, f64)>) -> Element {
    let points: Vec<String> = points.into_iter().map(|(x, y)| format!("{},{}", tenths(x), tenths(y))).collect();
    element("path").set("d", if points.is_empty() { String::new() } else { format!("M{}", points.join(" ")) })
}

pub fn polyline(points: impl IntoIterator<Item = (f64, f64)>) -> Element {
    path(points).set("fill", "none")
}

pub fn faint(ends: [(f64, f64); 2]) -> Element {
    polyline(ends).class("grid").set("stroke", "#e6e8eb")
}

pub fn label(x: f64, y: f64, text: impl std::fmt::Display) -> Element {
    element("text").place([("x", x), ("y", y)]).text(text)
}

/// No font is at hand, so this allows for a wide one.
pub fn text_width(text: &str) -> f64 {
    0.6 * FONT_SIZE * text.width() as f64
}

/// Printable, and at most `columns` wide.
pub fn shortened(text: &str, columns: usize) -> String {
    let text = printable(text);
    if text.width() <= columns {
        return text.into_owned();
    }
    let mut width = 0;
    let fits = |c: &char| {
        width += c.width().unwrap_or(0);
        width < columns
    };
    text.chars().take_while(fits).chain(['…']).collect()
}
