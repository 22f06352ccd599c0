//! A ranking over several data sets as a table, figures and a page.

use super::bars::{self, Bar};
use super::figure::{Figure, Pen};
use super::page;
use super::sheet::{Column, Number, Precision, Sheet};
use crate::compare::{Comparison, Rank, Ranking, SIGNIFICANCE};
use maud::html;
use std::fmt;

impl Ranking {
    /// The table of mean ranks and of the error on each data set, as CSV.
    pub fn to_csv(&self) -> String {
        self.sheet(true).to_csv()
    }

    /// That table as Markdown.
    pub fn to_markdown(&self) -> String {
        self.sheet(true).to_markdown()
    }

    /// That table as LaTeX, for the `booktabs` and `graphicx` packages.
    pub fn to_latex(&self) -> String {
        self.sheet(true).to_latex()
    }

    /// One page with the ranks, and then each comparison. It loads nothing.
    pub fn to_html(&self) -> String {
        let parts = html! {
            section { (page::table(&self.sheet(true), false)) (page::figures([self.figure()])) }
            @for (at, comparison) in self.datasets.iter().enumerate() {
                h2 { (self.name_of(comparison)) }
                (comparison.section(numbered_figures(at, comparison)))
            }
        };
        page::page(&format!("Online learners on {} data sets", self.datasets.len()), parts)
    }

    /// The mean ranks, and then each comparison's figures, whose names start with its number from 1.
    pub fn figures(&self) -> Vec<Figure> {
        let others = self.datasets.iter().enumerate().flat_map(|(at, comparison)| numbered_figures(at, comparison));
        [self.figure()].into_iter().chain(others).collect()
    }

    /// With its folders only where they tell it from another.
    fn name_of<'a>(&self, comparison: &'a Comparison) -> &'a str {
        let namesakes = self.datasets.iter().filter(|other| other.short_name() == comparison.short_name());
        if namesakes.count() > 1 { &comparison.data } else { comparison.short_name() }
    }

    fn sheet(&self, with_deviations: bool) -> Sheet {
        let mean = |rank: &Rank| Some(Number { value: rank.mean_rank, std: None, is_marked: rank.tied_with_best });
        let mut columns = vec![
            Column::text("algorithm", self.ranks.iter().map(|rank| &rank.algorithm)),
            Column::numbers(
                "mean_rank",
                "mean rank",
                self.ranks.iter().map(mean).collect(),
                1.0,
                Precision::Decimals(2),
            ),
        ];
        for comparison in &self.datasets {
            let error = |rank: &Rank| {
                let result = comparison.find(comparison.name_for(&rank.algorithm)?)?;
                let error = result.get(comparison.error_measure())?;
                let std = (with_deviations && comparison.runs > 1).then_some(error.std);
                Some(Number { value: error.mean, std, is_marked: result.tied_with_best == Some(true) })
            };
            let name = self.name_of(comparison);
            columns.push(Column::numbers(
                name,
                name,
                self.ranks.iter().map(error).collect(),
                1.0,
                Precision::Digits(3),
            ));
        }
        let meaning = format!(
            "the best in its column, and any that cannot be told from it (Friedman's test for ranks, a paired t-test for \
             errors; Holm, {}%).",
            100.0 * SIGNIFICANCE
        );
        Sheet {
            caption: format!(
                "Mean rank over {} data sets, and the mistake rate or squared loss on each.",
                self.datasets.len()
            ),
            columns,
            mark_meaning: Some(meaning),
            notes: vec!["Only learners that were tried on every data set are ranked.".to_owned()],
        }
    }

    fn figure(&self) -> Figure {
        let (blue, grey) = (Pen(0), Pen(9));
        let bar = |rank: &Rank| Bar {
            name: rank.algorithm.clone(),
            value: rank.mean_rank,
            pen: if rank.tied_with_best { blue } else { grey },
        };
        let title = format!("Mean rank over {} data sets", self.datasets.len());
        let bars: Vec<Bar> = self.ranks.iter().map(bar).collect();
        bars::draw("ranks", &title, "mean rank (blue: not told from the best)", &bars)
    }
}

fn numbered_figures(at: usize, comparison: &Comparison) -> Vec<Figure> {
    comparison.figures().into_iter().map(|figure| figure.prefixed(&format!("{}_", at + 1))).collect()
}

impl fmt::Display for Ranking {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.datasets.iter().try_for_each(|comparison| writeln!(out, "{comparison}"))?;
        out.write_str(&self.sheet(false).to_text())
    }
}
