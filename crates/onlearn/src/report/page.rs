//! The parts of a self-contained HTML page.

use super::figure::{Figure, Pen, inert};
use super::sheet::{Cell, Sheet};
use maud::{DOCTYPE, Markup, PreEscaped, html};

/// The page may load nothing, whatever it comes to hold.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

const DIGIT_SPACE: &str = "\u{2007}";

pub fn page(title: &str, parts: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                link rel="icon" href="data:,";
                (inert(html! { title { (title) } }))
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                (inert(html! { main { h1 { (title) } (parts) } }))
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    page.0 + "\n"
}

/// Names beside values.
pub fn facts(pairs: &[(impl AsRef<str>, String)]) -> Markup {
    html! { dl { @for (name, value) in pairs { dt { (name.as_ref()) } dd { (value) } } } }
}

pub fn figures(figures: impl IntoIterator<Item = Figure>) -> Markup {
    html! { div.figures { @for figure in figures { (figure.in_page()) } } }
}

/// Buttons that highlight and hide each learner throughout their section.
pub fn legend<'a>(names: impl Iterator<Item = &'a str>) -> Markup {
    html! {
        div.legend role="group" aria-label="Learners content" {
            @for (pen, name) in (0..).map(Pen).zip(names) {
                button type="button" data-series=(pen.0) style=(pen.style()) aria-pressed="true" { (pen.swatch()) (name) }
            }
            button.show-all type="button" { "show all" }
        }
    }
}

/// The caption, a table that sorts by any column, and the notes. With `pens`, each row is a curve's.
pub fn table(sheet: &Sheet, pens: bool) -> Markup {
    html! {
        p { (sheet.caption) }
        div.scroll { table.sortable {
            thead { tr { @for column in &sheet.columns {
                th.number[column.is_numeric()] scope="col" { button type="button" { (column.title) } }
            } } }
            tbody { @for (at, cells) in sheet.rows(|column| column.aligned(DIGIT_SPACE)).into_iter().enumerate() {
                @let pen = pens.then_some(Pen(at));
                tr data-series=[pen.map(|pen| pen.0)] style=[pen.map(Pen::style)] {
                    @for (column, content) in cells.into_iter().enumerate() { (cell(content, pen.filter(|_| column == 0))) }
                }
            } }
        } }
        @for note in sheet.notes_with("Bold:") { p.note { (note) } }
    }
}

fn cell(content: Cell, pen: Option<Pen>) -> Markup {
    match content {
        Cell::Text(text) => html! { td { @if let Some(pen) = pen { (pen.swatch()) } (text) } },
        Cell::Absent => html! { td.number { "–" } },
        Cell::Number { exact, value, std } => html! {
            td.number data-value=(format!("{:?}", exact.value)) {
                @if exact.is_marked { strong { (value) } } @else { span { (value) } }
                @if let Some(std) = std { span.std { " ± " (std) } }
            }
        },
    }
}
