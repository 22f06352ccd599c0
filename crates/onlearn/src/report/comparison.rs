//! A comparison as a table, figures and a page.

use super::figure::{Figure, Pen};
use super::lines::{Line, Lines, Point, Trend};
use super::page;
use super::scatter::{self, Dot};
use super::sheet::{Column, Number, Precision, Sheet};
use crate::base::json::task_line;
use crate::base::table::{grouped, rounded};
use crate::compare::{Comparison, Measure, Performance, SIGNIFICANCE};
use maud::{Markup, html};
use onlearn_core::Task;
use std::fmt;

impl Comparison {
    /// The table as CSV, with every digit, and with time in seconds.
    pub fn to_csv(&self) -> String {
        self.sheet().to_csv()
    }

    /// The table as Markdown.
    pub fn to_markdown(&self) -> String {
        self.sheet().to_markdown()
    }

    /// The table as LaTeX, for the `booktabs` and `graphicx` packages.
    pub fn to_latex(&self) -> String {
        self.sheet().to_latex()
    }

    /// One page with the table, the figures and what is needed to repeat the run. It loads nothing.
    pub fn to_html(&self) -> String {
        let log_loss = self.has(Measure::LogLoss).then(|| self.curve_figure(Measure::LogLoss));
        let figures = self.figures().into_iter().chain(log_loss).collect();
        page::page(&format!("Online learners on {}", self.short_name()), self.section(figures))
    }

    /// Each measure of the table against the rows seen, and then error against time.
    pub fn figures(&self) -> Vec<Figure> {
        let pareto = (self.results.len() > 1).then(|| self.pareto_figure());
        let has_curve = |&measure: &Measure| self.results.iter().any(|result| result.curve().mean(measure).is_some());
        self.shown_measures().filter(has_curve).map(|measure| self.curve_figure(measure)).chain(pareto).collect()
    }

    /// The data's name without its folders.
    pub(super) fn short_name(&self) -> &str {
        self.data.rsplit(std::path::is_separator).find(|part| !part.is_empty()).unwrap_or(&self.data)
    }

    pub(super) fn sheet(&self) -> Sheet {
        let mut columns = vec![Column::text("algorithm", self.results.iter().map(Performance::algorithm))];
        columns.extend(self.shown_measures().map(|measure| self.column(measure)));
        if self.has_alarms() {
            columns.push(Column::text("alarms", self.results.iter().map(alarm_rows)));
        }
        let parameters: Vec<String> = self.results.iter().map(set_parameters).collect();
        if parameters.iter().any(|text| !text.is_empty()) {
            columns.push(Column::text("parameters", parameters));
        }
        let order = match (self.in_order, self.runs) {
            (true, 1) => "One pass in the given order".to_owned(),
            (true, runs) => format!("Mean ± deviation over {runs} passes in the given order"),
            (false, 1) => "One permutation".to_owned(),
            (false, runs) => format!("Mean ± deviation over {runs} permutations"),
        };
        let late =
            self.delay.map_or(String::new(), |rows| format!(", with each label {} rows late", grouped(rows as u64)));
        let task = if self.task == Task::Multiclass {
            format!("{} classes", self.classes.len())
        } else {
            self.task.to_string()
        };
        let (rows, features) = (grouped(self.rows as u64), grouped(self.features as u64));
        let meaning =
            format!("the best, and any that a paired t-test cannot tell from it (Holm, {}%).", 100.0 * SIGNIFICANCE);
        Sheet {
            caption: format!("{}: {rows} rows, {features} features, {task}. {order}{late}.", self.short_name()),
            columns,
            mark_meaning: self.results.iter().any(|result| result.tied_with_best.is_some()).then_some(meaning),
            notes: self.notes(),
        }
    }

    pub(super) fn section(&self, figures: Vec<Figure>) -> Markup {
        let facts = [
            ("data", self.data.clone()),
            ("checksum", format!("{} (of the rows as learners see them)", self.checksum)),
            ("task", task_line(self.task, &self.classes)),
            ("seed", self.seed.to_string()),
            ("runs", self.runs.to_string()),
            ("version", format!("onlearn {}", self.version)),
        ];
        html! {
            section.comparison {
                (page::table(&self.sheet(), true))
                div {
                    (page::legend(self.results.iter().map(Performance::algorithm)))
                    p.note {
                        @if self.runs > 1 { "Bands and whiskers reach one standard deviation. " }
                        @if self.has_alarms() { "A triangle marks an alarm. " }
                        "Point at a learner to highlight it, click to hide it, and double-click to see it alone."
                    }
                    (page::figures(figures))
                }
                h3 { "To repeat this" }
                @if let Some(command) = &self.command { pre { (command) } }
                (page::facts(&facts))
            }
        }
    }

    fn shown_measures(&self) -> impl Iterator<Item = Measure> {
        use Measure::{Kappa, Memory, Regret, Seconds, Support, TemporalKappa, Updates, WindowError, ZeroWeights};
        let others = [WindowError, Kappa, TemporalKappa, Regret, ZeroWeights, Updates, Support, Memory, Seconds];
        let suits = |measure: Measure| match measure {
            Kappa | Memory => self.in_order,
            // A drift study's table has no room for them, and its JSON has them.
            Updates | Support | ZeroWeights => self.window.is_none(),
            _ => true,
        };
        [self.error_measure()].into_iter().chain(others).filter(move |&measure| self.has(measure) && suits(measure))
    }

    fn has_alarms(&self) -> bool {
        self.results.iter().any(|result| !result.alarms.is_empty())
    }

    /// The key, the title with its unit, and the factor that gives that unit.
    fn naming(&self, measure: Measure) -> (&'static str, &'static str, f64) {
        let is_brief = |result: &Performance| result.get(Measure::Seconds).is_none_or(|time| time.mean < 10.0);
        match measure {
            Measure::MistakeRate => ("mistake_rate", "mistake rate", 1.0),
            Measure::Mse => ("mse", "squared loss", 1.0),
            Measure::ScaledMse => ("scaled_mse", "scaled squared loss", 1.0),
            Measure::LogLoss => ("log_loss", "log loss", 1.0),
            Measure::Regret => ("regret", "regret", 1.0),
            Measure::Updates => ("updates", "updates", 1.0),
            Measure::Support => ("support", "support vectors", 1.0),
            Measure::WindowError => ("window_error", "last window", 1.0),
            Measure::Kappa => ("kappa", "kappa", 1.0),
            Measure::TemporalKappa => ("temporal_kappa", "temporal kappa", 1.0),
            Measure::Memory => ("memory", "memory (kB)", 1e-3),
            Measure::ZeroWeights => ("zero_weights", "zero weights", 1.0),
            Measure::Seconds if self.results.iter().all(is_brief) => ("seconds", "time (ms)", 1e3),
            Measure::Seconds => ("seconds", "time (s)", 1.0),
        }
    }

    fn column(&self, measure: Measure) -> Column {
        let is_error = measure == self.error_measure();
        let number = |result: &Performance| {
            let (spread, is_marked) = (result.get(measure)?, is_error && result.tied_with_best == Some(true));
            Some(Number { value: spread.mean, std: (self.runs > 1).then_some(spread.std), is_marked })
        };
        let (key, title, factor) = self.naming(measure);
        let precision = match measure {
            Measure::MistakeRate => Precision::Decimals(4),
            Measure::WindowError if self.task.has_classes() => Precision::Decimals(3),
            Measure::Kappa | Measure::TemporalKappa | Measure::ZeroWeights => Precision::Decimals(3),
            Measure::Memory => Precision::Decimals(1),
            Measure::Updates | Measure::Support => Precision::Decimals(usize::from(self.runs > 1)),
            Measure::Seconds => Precision::Digits(2),
            _ => Precision::Digits(4),
        };
        Column::numbers(key, title, self.results.iter().map(number).collect(), factor, precision)
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = vec![match self.task {
            Task::Regression => format!("Always predicting the mean loses {}.", rounded(self.baseline)),
            _ => format!("Always predicting the largest class has a mistake rate of {:.4}.", self.baseline),
        }];
        notes.extend(self.last_label_baseline.map(|error| match self.task {
            Task::Regression => format!("Repeating the last known target loses {}.", rounded(error)),
            _ => format!("Repeating the last known label has a mistake rate of {error:.4}."),
        }));
        notes.extend(self.window.map(|rows| format!("A window is {} labelled rows.", grouped(rows as u64))));
        if !self.stages.is_empty() {
            notes.push(format!("The features were set with {}.", self.stages.join(" ")));
        }
        if self.results.iter().any(|result| result.tuning.is_some()) {
            let rows = if self.in_order { "the same rows in the same order" } else { "a permutation of their own" };
            notes.push(format!("Parameters were tuned on {rows}."));
        }
        let shortcuts = self.shared_remarks(|result| {
            result.tuning.iter().filter(|tuning| tuning.is_abridged(self.rows)).map(|tuning| tuning.method()).collect()
        });
        notes.extend(
            shortcuts
                .map(|(names, method)| format!("The whole grid would be slow for {names}, so tuning used {method}.")),
        );
        if self.results.iter().any(|result| !result.online) {
            let regret =
                if self.has(Measure::Regret) { "; regret is a learner's total loss minus that of batch" } else { "" };
            notes.push(format!("The learner batch is fitted to all the rows and scored on them{regret}."));
        }
        notes.extend(self.effective_dimension.map(|dimension| format!("The effective dimension is {dimension}.")));
        notes.extend(
            self.shared_remarks(|result| result.notices.clone())
                .map(|(names, notice)| format!("For {names}: {notice}.")),
        );
        let failures = self.failures.iter();
        notes.extend(
            failures.map(|failure| format!("The learner {} did not finish: {}.", failure.algorithm, failure.reason)),
        );
        notes
    }

    /// Each distinct remark, after the names of the learners that it is about.
    fn shared_remarks(&self, about: impl Fn(&Performance) -> Vec<String>) -> impl Iterator<Item = (String, String)> {
        let mut remarks: Vec<(String, String)> = Vec::new();
        for result in &self.results {
            for remark in about(result) {
                match remarks.iter_mut().find(|(_, known)| *known == remark) {
                    Some((names, _)) => names.extend([", ", result.algorithm()]),
                    None => remarks.push((result.algorithm.clone(), remark)),
                }
            }
        }
        remarks.into_iter()
    }

    fn longest_name(&self) -> &str {
        self.results.iter().map(Performance::algorithm).max_by_key(|name| name.len()).unwrap_or_default()
    }

    fn curve_figure(&self, measure: Measure) -> Figure {
        let (name, y_title, factor) = self.naming(measure);
        let y_title = if measure == Measure::WindowError { self.naming(self.error_measure()).1 } else { y_title };
        let windowed = format!("Error of the last {} rows", grouped(self.window.unwrap_or(0) as u64));
        let line = |(at, result): (usize, &Performance)| {
            let curve = result.curve();
            let values = curve.rows().iter().zip(curve.mean(measure)?).zip(curve.std(measure)?);
            let points =
                values.map(|((&rows, mean), std)| Point { x: rows as f64, y: mean * factor, spread: std * factor });
            Some(Line { pen: Pen(at), name: result.algorithm.clone(), points: points.collect() })
        };
        let (subject, trend) = match measure {
            Measure::MistakeRate => ("Mistake rate so far", Trend::Settles(0.16)),
            Measure::Mse | Measure::ScaledMse => ("Mean squared loss so far", Trend::Settles(0.16)),
            Measure::LogLoss => ("Mean log loss so far", Trend::Settles(0.16)),
            Measure::WindowError => (windowed.as_str(), Trend::Settles(0.03)),
            Measure::Kappa => ("Kappa so far", Trend::Grows),
            Measure::TemporalKappa => ("Temporal kappa so far", Trend::Grows),
            Measure::ZeroWeights => ("Share of zero weights", Trend::Grows),
            Measure::Memory => ("Peak memory", Trend::Grows),
            Measure::Regret => ("Regret against batch", Trend::Grows),
            Measure::Updates => ("Updates", Trend::Grows),
            Measure::Support => ("Dictionary size", Trend::Grows),
            Measure::Seconds => ("Time", Trend::Grows),
        };
        let (title, lines) =
            (format!("{subject} on {}", self.short_name()), self.results.iter().enumerate().filter_map(line));
        let marked =
            self.results.iter().enumerate().filter(|_| [self.error_measure(), Measure::WindowError].contains(&measure));
        let alarms = marked.flat_map(|(at, result)| result.alarms.iter().map(move |&row| (Pen(at), row as f64)));
        Lines { name, title: &title, y_title, trend, lines: lines.collect(), longest_name: self.longest_name() }
            .draw_marked(&alarms.collect::<Vec<_>>())
    }

    fn pareto_figure(&self) -> Figure {
        let (_, x_title, factor) = self.naming(Measure::Seconds);
        let dot = |(at, result): (usize, &Performance)| {
            let (time, error) = (result.get(Measure::Seconds)?.mean * factor, result.get(self.error_measure())?);
            let name = result.algorithm.clone();
            Some(Dot { pen: Pen(at), name, time, error: error.mean, spread: error.std, competes: result.online })
        };
        let dots: Vec<Dot> = self.results.iter().enumerate().filter_map(dot).collect();
        let titles = (x_title, self.naming(self.error_measure()).1);
        let width = super::lines::width(self.longest_name());
        scatter::draw("Error against time, with the Pareto front", titles, &dots, width)
    }
}

fn alarm_rows(result: &Performance) -> String {
    const MOST_SHOWN: usize = 4;
    let shown = result.alarms.iter().take(MOST_SHOWN).map(usize::to_string).collect::<Vec<_>>().join(" ");
    match result.alarms.len().saturating_sub(MOST_SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// The parameters that were tuned or fixed.
fn set_parameters(result: &Performance) -> String {
    let is_tuned = |name: &str| result.tuning().is_some_and(|tuning| tuning.chosen().any(|(tuned, _)| tuned == name));
    let set = result.params().filter(|&(name, _)| is_tuned(name) || result.fixed.iter().any(|fixed| fixed == name));
    set.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
}

impl fmt::Display for Comparison {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.sheet().to_text())
    }
}
