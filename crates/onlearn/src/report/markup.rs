//! HTML and SVG in which text stays text: tags and attribute names are literals, and all else is escaped on its way in.

use onlearn_core::text::printable;
use std::fmt::{self, Display, Write};

#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Element {
    tag: &'static str,
    attributes: String,
    content: String,
}

pub fn element(tag: &'static str) -> Element {
    Element { tag, attributes: String::new(), content: String::new() }
}

impl Element {
    pub fn set(mut self, name: &'static str, value: impl Display) -> Self {
        self.attributes.extend([" ", name, "=\"", &escaped(&value.to_string()), "\""]);
        self
    }

    pub fn set_some(self, name: &'static str, value: Option<impl Display>) -> Self {
        value.into_iter().fold(self, |element, value| element.set(name, value))
    }

    /// Sets coordinates, to a tenth of a pixel.
    pub fn place<const N: usize>(self, coordinates: [(&'static str, f64); N]) -> Self {
        coordinates.into_iter().fold(self, |element, (name, value)| element.set(name, tenths(value)))
    }

    pub fn class(self, class: impl Display) -> Self {
        self.set("class", class)
    }

    pub fn text(mut self, text: impl Display) -> Self {
        self.content += &escaped(&text.to_string());
        self
    }

    /// A style sheet or script of our own, which the lifetime keeps apart from anything that a user wrote.
    pub fn code(mut self, code: &'static str) -> Self {
        self.content += code;
        self
    }

    pub fn child(self, child: Self) -> Self {
        self.children([child])
    }

    pub fn children(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        children.into_iter().for_each(|child| write!(self.content, "{child}").expect("a String takes any text"));
        self
    }
}

impl Display for Element {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tag, attributes, content } = self;
        match *tag {
            "meta" | "link" | "path" | "rect" | "circle" => writeln!(out, "<{tag}{attributes}/>"),
            _ => write!(out, "<{tag}{attributes}>{content}</{tag}>"),
        }
    }
}

pub fn tenths(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

fn escaped(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in printable(text).chars() {
        match c {
            '&' => out += "&amp;",
            '<' => out += "&lt;",
            '>' => out += "&gt;",
            '"' => out += "&quot;",
            // XML has no way to write these two.
            '\u{fffe}' | '\u{ffff}' => out.push(char::REPLACEMENT_CHARACTER),
            _ => out.push(c),
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::element;

    #[test]
    fn neither_text_nor_an_attribute_can_end_its_element() {
        let hostile = "\"></svg>&\n\u{ffff}";
        let escaped = "&quot;&gt;&lt;/svg&gt;&amp;\\n\u{fffd}";
        let markup = element("p").set("title", hostile).text(hostile).to_string();
        assert_eq!(markup, format!("<p title=\"{escaped}\">{escaped}</p>"));
    }
}
