//! Named horizontal bars, for weights and for mean ranks.

use super::axis::{Axis, BOTTOM, Frame, TOP, extent};
use super::figure::{Figure, Pen, WIDTH, label, shortened, text_width};
use super::markup::element;

const SPACING: f64 = 17.0;
const LONGEST_NAME: usize = 28;

pub struct Bar {
    pub name: String,
    pub value: f64,
    pub pen: Pen,
}

pub fn draw(name: &str, title: &str, x_title: &str, bars: &[Bar]) -> Figure {
    let names: Vec<String> = bars.iter().map(|bar| shortened(&bar.name, LONGEST_NAME)).collect();
    let left = (20.0 + names.iter().map(|name| text_width(name)).fold(0.0, f64::max)).round();
    let x = Axis::linear(extent(bars.iter().map(|bar| bar.value).chain([0.0])));
    let width = WIDTH + 100.0;
    let frame = Frame {
        x,
        y: Axis::exact((0.0, 1.0)),
        left,
        width: width - left - 24.0,
        height: SPACING * bars.len() as f64 + 4.0,
    };
    let bar = |(at, (bar, name)): (usize, (&Bar, String))| {
        let (from, to, y) = (frame.point(0.0, 0.0).0, frame.point(bar.value, 0.0).0, TOP + SPACING * at as f64 + 3.0);
        let shape = element("rect").place([
            ("x", from.min(to)),
            ("y", y),
            ("width", (to - from).abs()),
            ("height", SPACING - 5.0),
        ]);
        element("g").set("style", format!("--pen:{}", bar.pen.colour())).children([
            element("title").text(format!("{}: {}", bar.name, crate::table::rounded(bar.value))),
            shape.class("fill").set("fill", bar.pen.colour()),
            label(left - 6.0, y + 10.0, name).set("text-anchor", "end"),
        ])
    };
    let parts = [frame.x_axis(x_title)].into_iter().chain(bars.iter().zip(names).enumerate().map(bar));
    Figure::new(name, title, (width, frame.bottom() + BOTTOM), parts)
}
