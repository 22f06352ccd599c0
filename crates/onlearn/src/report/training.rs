//! One training run as a page: the learning curve, the confusion matrix and the heaviest weights.

use super::bars::{self, Bar};
use super::figure::{Figure, Pen};
use super::lines::{Line, Lines, Point, Trend};
use super::markup::{Element, element};
use super::page;
use crate::metrics::{CurvePoint, RECENT_ROWS};
use crate::table::grouped;
use crate::{Model, Summary};
use onlearn_core::Task;

const HEAVIEST_WEIGHTS: usize = 15;

impl Summary {
    /// One page about the run that made `model` from the data called `data_name`. It loads nothing.
    /// `command` is shown as the way to repeat the run, unless it is empty.
    pub fn to_html(&self, model: &Model, data_name: &str, command: &str) -> String {
        let lines = self.lines();
        let weights = weights_figure(model);
        let no_weights = weights.is_none().then(|| page::note("This model has no single weight for each feature."));
        let mut parts = vec![
            page::facts(lines.iter().map(|(name, value)| (name.as_str(), value.clone()))),
            page::note("Each row was predicted before its label was seen."),
            page::figures([self.curve_figure()].into_iter().chain(weights)),
        ];
        if !model.settings().algorithm().is_online() {
            parts[1] = page::note("The model was fitted to all the rows and then scored on them.");
        }
        parts.extend(no_weights);
        if let Some(counts) = self.confusion() {
            parts.extend([element("h2").text("Confusion matrix"), confusion_table(self.classes(), counts)]);
        }
        if !command.is_empty() {
            parts.extend([element("h2").text("To repeat this"), element("pre").text(command)]);
        }
        parts.push(page::note(format!("onlearn {}", env!("CARGO_PKG_VERSION"))));
        page::page(&format!("{} on {data_name}", model.settings().algorithm().name()), parts)
    }

    fn curve_figure(&self) -> Figure {
        let line = |pen: usize, name: &str, error: fn(&CurvePoint) -> f64| {
            let points = self.curve().iter().map(|point| Point { x: point.rows as f64, y: error(point), spread: 0.0 });
            Line { pen: Pen(pen), name: name.to_owned(), points: points.collect() }
        };
        let recent = format!("last {}", grouped(RECENT_ROWS as u64));
        let mut lines = vec![line(0, "so far", |point| point.error)];
        if self.rows() > RECENT_ROWS as u64 {
            lines.insert(0, line(1, &recent, |point| point.recent_error));
        }
        let y_title = if self.task() == Task::Regression { "squared loss" } else { "mistake rate" };
        Lines {
            name: "curve",
            title: "Learning curve",
            y_title,
            trend: Trend::Settles(0.03),
            lines,
            longest_name: &recent,
        }
        .draw()
    }
}

fn weights_figure(model: &Model) -> Option<Figure> {
    let mut bars = Vec::new();
    for named in model.heaviest(HEAVIEST_WEIGHTS) {
        let class = named.class.map_or(String::new(), |class| format!(" → {class}"));
        bars.push(Bar { name: named.feature + &class, value: named.weight, pen: Pen(usize::from(named.weight < 0.0)) });
    }
    let title = if model.task() == Some(Task::Multiclass) {
        "Heaviest weights (feature → class)"
    } else {
        "Heaviest weights"
    };
    (!bars.is_empty()).then(|| bars::draw("weights", title, "weight, in the units of the input", &bars))
}

/// A cell is shaded by its share of its actual class.
fn confusion_table(classes: &[String], counts: &[Vec<u64>]) -> Element {
    let heading = |scope: &str, class: &str| element("th").set("scope", scope).set("title", class).text(class);
    let head = element("tr").child(element("th").text("actual ↓  predicted →"));
    let head = head.children(classes.iter().map(|class| heading("col", class)));
    let row = |(actual, (class, counts)): (usize, (&String, &Vec<u64>))| {
        let total = counts.iter().sum::<u64>().max(1) as f64;
        let cell = |(predicted, &count): (usize, &u64)| {
            let kind = if count == 0 { Some("none") } else { (predicted == actual).then_some("right") };
            // The root keeps a few mistakes visible.
            let shade = format!("--share:{:.2}", (count as f64 / total).sqrt());
            element("td").set_some("class", kind).set("style", shade).text(grouped(count))
        };
        element("tr").child(heading("row", class)).children(counts.iter().enumerate().map(cell))
    };
    let body = element("tbody").children(classes.iter().zip(counts).enumerate().map(row));
    element("div")
        .class("scroll")
        .child(element("table").class("confusion").children([element("thead").child(head), body]))
}
