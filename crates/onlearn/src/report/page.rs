//! The parts of a self-contained HTML page.

use super::figure::{Figure, Pen};
use super::markup::{Element, element};
use super::sheet::{Column, Sheet, Shown};

/// The page may load nothing, whatever it comes to hold.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

const DIGIT_SPACE: &str = "\u{2007}";

pub fn page(title: &str, parts: impl IntoIterator<Item = Element>) -> String {
    let head = element("head").children([
        element("meta").set("charset", "utf-8"),
        element("meta").set("name", "viewport").set("content", "width=device-width, initial-scale=1"),
        element("meta").set("http-equiv", "Content-Security-Policy").set("content", POLICY),
        element("link").set("rel", "icon").set("href", "data:,"),
        element("title").text(title),
        element("style").code(include_str!("page.css")),
    ]);
    let main = element("main").child(element("h1").text(title)).children(parts);
    let body = element("body").children([main, element("script").code(include_str!("page.js"))]);
    format!("<!DOCTYPE html>\n{}\n", element("html").set("lang", "en").children([head, body]))
}

pub fn note(text: impl std::fmt::Display) -> Element {
    element("p").class("note").text(text)
}

/// Names beside values.
pub fn facts<'a>(pairs: impl IntoIterator<Item = (&'a str, String)>) -> Element {
    let pair = |(name, value): (&str, String)| [element("dt").text(name), element("dd").text(value)];
    element("dl").children(pairs.into_iter().flat_map(pair))
}

pub fn figures(figures: impl IntoIterator<Item = Figure>) -> Element {
    element("div").class("figures").children(figures.into_iter().map(Figure::in_page))
}

/// Buttons that highlight and hide each learner throughout their section.
pub fn legend<'a>(names: impl IntoIterator<Item = &'a str>) -> Element {
    let button = || element("button").set("type", "button");
    let entry =
        |(at, name): (usize, &str)| Pen(at).own(button()).set("aria-pressed", true).child(Pen(at).swatch()).text(name);
    let legend = element("div").class("legend").set("role", "group").set("aria-label", "Learners shown");
    legend.children(names.into_iter().enumerate().map(entry)).child(button().class("show-all").text("show all"))
}

/// The caption, a table that sorts by any column, and the notes. With `pens`, each row is a curve's.
pub fn table(sheet: &Sheet, pens: bool) -> Element {
    let heading = |column: &Column| {
        let heading = element("th").set("scope", "col").set_some("class", column.is_numeric().then_some("number"));
        heading.child(element("button").set("type", "button").text(&column.title))
    };
    let row = |(at, cells): (usize, Vec<Shown<'_>>)| {
        let pen = pens.then_some(Pen(at));
        let cells = cells.into_iter().enumerate().map(|(column, shown)| cell(shown, pen.filter(|_| column == 0)));
        pen.map_or_else(|| element("tr"), |pen| pen.own(element("tr"))).children(cells)
    };
    let head = element("thead").child(element("tr").children(sheet.columns.iter().map(heading)));
    let body =
        element("tbody").children(sheet.rows(|column| column.aligned(DIGIT_SPACE)).into_iter().enumerate().map(row));
    let table = element("div").class("scroll").child(element("table").class("sortable").children([head, body]));
    element("div").children([element("p").text(&sheet.caption), table]).children(sheet.notes_with("Bold:").map(note))
}

fn cell(shown: Shown<'_>, pen: Option<Pen>) -> Element {
    match shown {
        Shown::Text(text) => element("td").children(pen.map(Pen::swatch)).text(text),
        Shown::Absent => element("td").class("number").text("–"),
        Shown::Number { exact, value, std, is_marked } => {
            let cell = element("td").class("number").set("data-value", format!("{exact:?}"));
            let std = std.map(|std| element("span").class("std").text(format!(" ± {std}")));
            cell.child(element(if is_marked { "strong" } else { "span" }).text(value)).children(std)
        }
    }
}
