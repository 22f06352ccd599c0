//! What a run's rows show when seen together: that they are sorted, or that one column gives the target away.

use crate::metrics::changes_if_shuffled;
use onlearn_core::text::quoted;
use onlearn_core::{Batch, ColumnKind, Columns, Control, Rows, Task};
use onlearn_io::{Schema, is_clock_name};
use std::collections::BTreeMap;

/// The sample has from half as many rows to so many, each cut to so many features.
const MOST_ROWS: usize = 1024;
const WIDEST_ROW: usize = 128;
/// Fewer rows prove nothing.
const FEWEST_ROWS: usize = 20;
const FEWEST_FOR_A_LEAK: usize = 100;
/// Sorted classes may come in so many runs each, as in a few sorted files one after another.
const RUNS_A_CLASS: usize = 8;
const MOST_RUNS: usize = 1 << 14;
/// Numbers that rise from here on are taken for seconds since 1970.
const EARLIEST_EPOCH: f64 = 1e8;

/// Every so many rows of a run, in order, and the runs of its labels.
pub(super) struct Outline {
    seen: usize,
    stride: usize,
    sample: Batch,
    /// Each label with its rows, until there are too many.
    runs: Vec<(f64, usize)>,
}

/// A column's value in each row of the sample. A category is its feature's index, and a missing cell is NaN.
struct Series {
    feature: u32,
    kind: ColumnKind,
    values: Vec<f64>,
}

impl Series {
    fn name(&self, schema: &Schema) -> Option<String> {
        schema.source_of(self.feature).map(|source| schema.source_name(source))
    }
}

impl Default for Outline {
    fn default() -> Self {
        Self { seen: 0, stride: 1, sample: Batch::default(), runs: Vec::new() }
    }
}

impl Outline {
    pub fn observe(&mut self, rows: Rows<'_>, task: Task) {
        for (at, &target) in rows.targets().iter().enumerate().filter(|(_, target)| !target.is_nan()) {
            // Each set of tags counts as a class.
            let tags =
                || rows.listed(at).iter().fold(0u32, |hash, tag| hash.wrapping_mul(10_007).wrapping_add(tag.class + 1));
            let target = if task == Task::Multilabel { tags().into() } else { target };
            match &mut self.runs[..] {
                runs if runs.len() > MOST_RUNS => break,
                [.., (label, count)] if *label == target => *count += 1,
                _ => self.runs.push((target, 1)),
            }
        }
        let first = self.seen;
        self.seen += rows.len();
        while self.sample.len() * self.stride < self.seen {
            let at = self.sample.len() * self.stride - first;
            let row = rows.row(at);
            row.entries().take(WIDEST_ROW).for_each(|(index, value)| self.sample.push(index as u32, value));
            rows.missing(at).take(WIDEST_ROW).for_each(|index| self.sample.push_missing(index));
            self.sample.end_row(row.target, row.weight);
            if self.sample.len() == MOST_ROWS {
                let all = std::mem::take(&mut self.sample);
                (0..MOST_ROWS).step_by(2).for_each(|at| self.sample.push_row(all.rows(), at));
                self.stride *= 2;
            }
        }
    }

    /// Tells of a column that alone predicts the target.
    pub fn tell_of_leak(&self, schema: &Schema, control: &Control) {
        let (task, all) = (schema.task(), self.series(schema));
        let leak = all
            .iter()
            .find(|series| all.len() > 1 && task.has_one_label() && tells_all(series, &self.sample.targets, task));
        if let Some(name) = leak.and_then(|series| series.name(schema)) {
            control.notice(&format!(
                "column {} alone predicts the target in all of {} sampled rows; if it is not known beforehand, leave it out",
                quoted(name),
                self.sample.len()
            ));
        }
    }

    /// What the rows are sorted by, unless that is time.
    pub fn sorted_by(&self, schema: &Schema, columns_count: bool) -> Option<String> {
        let task = schema.task();
        if task == Task::Anomaly || schema.time_column().is_some() || schema.derived().is_some() {
            return None;
        }
        let (all, name) = (self.series(schema), |series: &Series| series.name(schema));
        if task != Task::Regression && self.are_classes_sorted() {
            return Some("class".to_owned());
        }
        let is_clock = |series: &Series| {
            let steps = || series.values.windows(2).map(|pair| pair[1] - pair[0]);
            series.kind != ColumnKind::Category
                && runs_one_way(&series.values)
                && (series.kind == ColumnKind::Time
                    || name(series).is_some_and(|name| is_clock_name(&name))
                    || series.values[0] >= EARLIEST_EPOCH
                    || steps().zip(steps().skip(1)).all(|(a, b)| (a - b).abs() < 1e-3 * a.abs()))
        };
        if all.iter().any(is_clock) {
            return None;
        }
        // Classes that are too many for their runs to be kept still show here.
        if is_varied(&self.sample.targets) && runs_one_way(&self.sample.targets) {
            return Some("their target".to_owned());
        }
        let is_sorted = |Series { kind, values, .. }: &&Series| {
            is_varied(values) && (*kind != ColumnKind::Category && runs_one_way(values) || comes_in_groups(values))
        };
        all.iter()
            .filter(|_| columns_count)
            .find(is_sorted)
            .and_then(name)
            .map(|name| format!("column {}", quoted(name)))
    }

    pub fn has_one_label(&self) -> bool {
        self.runs.len() == 1
    }

    /// Whether later rows may yet show that these are sorted.
    pub fn may_be_sorted(&self, schema: &Schema) -> bool {
        let is_orderly = |values: &[f64]| steps(values) == [0, 0] || runs_one_way(values) || comes_in_groups(values);
        self.are_classes_sorted()
            || is_orderly(&self.sample.targets)
            || self.series(schema).iter().any(|series| is_orderly(&series.values))
    }

    /// Whether the classes come in a few runs each, and change under a tenth as often as they would in shuffled rows.
    fn are_classes_sorted(&self) -> bool {
        let mut counts = BTreeMap::<u64, f64>::new();
        self.runs.iter().for_each(|&(class, rows)| *counts.entry(class.to_bits()).or_default() += rows as f64);
        let if_shuffled = changes_if_shuffled(counts.values().copied());
        // Many small classes change often in any order, but hardly ever without coming back.
        let rarity = if self.runs.len() == counts.len() { 3.0 } else { 10.0 };
        self.runs.len() <= (RUNS_A_CLASS * counts.len()).min(MOST_RUNS)
            && if_shuffled >= (rarity * (self.runs.len() as f64 - 1.0)).max(15.0)
    }

    /// The numbers, times and categories that at least one row in 20 has.
    fn series(&self, schema: &Schema) -> Vec<Series> {
        let (rows, mut counts) = (self.sample.rows(), foldhash::HashMap::<u32, usize>::default());
        if rows.len() < FEWEST_ROWS || schema.task() == Task::Anomaly {
            return Vec::new();
        }
        let missing = |at| rows.missing(at).map(|index| (index as usize, f64::NAN));
        let cells = |at| rows.row(at).entries().chain(missing(at)).map(|(index, value)| (index as u32, value));
        (0..rows.len()).flat_map(cells).for_each(|(feature, _)| *counts.entry(feature).or_default() += 1);
        let is_wanted =
            |kind, count| kind == ColumnKind::Category || kind != ColumnKind::Text && 20 * count >= rows.len();
        counts.retain(|&feature, count| is_wanted(schema.column_of(feature).kind, *count));
        let mut columns = BTreeMap::<(bool, u32), Series>::new();
        for at in 0..rows.len() {
            for (feature, value) in cells(at).filter(|(feature, _)| counts.contains_key(feature)) {
                let column = schema.column_of(feature);
                let is_category = column.kind == ColumnKind::Category;
                let blank = if is_category { f64::NAN } else { 0.0 };
                let new = || Series { feature, kind: column.kind, values: vec![blank; rows.len()] };
                let series = columns.entry((is_category, column.id)).or_insert_with(new);
                series.feature = series.feature.min(feature);
                series.values[at] = if is_category { series.values[at].max(feature.into()) } else { value };
            }
        }
        columns.into_values().collect()
    }
}

fn present(values: &[f64]) -> Vec<f64> {
    values.iter().copied().filter(|value| !value.is_nan()).collect()
}

/// The steps down and up.
fn steps(values: &[f64]) -> [usize; 2] {
    let values = present(values);
    [f64::gt, f64::lt].map(|is_step| values.windows(2).filter(|pair| is_step(&pair[0], &pair[1])).count())
}

/// A few rows may be out of place.
fn runs_one_way(values: &[f64]) -> bool {
    let [down, up] = steps(values);
    down.max(up) > 50 * down.min(up)
}

/// Whether whole values come in long runs, and none comes back.
fn comes_in_groups(values: &[f64]) -> bool {
    let mut runs = present(values);
    let rows = runs.len();
    runs.dedup();
    runs.len() >= 2 && 5 * runs.len() <= rows && runs.iter().all(|value| value.fract() == 0.0) && {
        runs.sort_unstable_by(f64::total_cmp);
        runs.is_sorted_by(|a, b| a < b)
    }
}

/// Whether most rows have a value, and no one value fills nearly all of them.
fn is_varied(all: &[f64]) -> bool {
    let values = present(all);
    let longest = values.chunk_by(|a, b| a == b).map(<[f64]>::len).max().unwrap_or(0);
    2 * values.len() > all.len() && values.len() >= FEWEST_ROWS && values.len() - longest >= (values.len() / 20).max(8)
}

/// Whether each value has one target, and that is no matter of course: the values repeat, or the targets follow their order.
fn tells_all(series: &Series, targets: &[f64], task: Task) -> bool {
    let cells = series.values.iter().map(|&value| if value.is_nan() { f64::MIN } else { value });
    let mut pairs = Vec::from_iter(cells.zip(targets.iter().copied()).filter(|pair| !pair.1.is_nan()));
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let ordered = Vec::from_iter(pairs.iter().map(|pair| pair.1));
    let values = || pairs.chunk_by(|a, b| a.0 == b.0);
    let follows_order = || match task.has_classes() {
        true => comes_in_groups(&ordered),
        false => steps(&ordered).contains(&0),
    };
    pairs.len() >= FEWEST_FOR_A_LEAK
        && values().all(|same| same.iter().all(|pair| pair.1 == same[0].1))
        && ordered.iter().filter(|&&target| target != ordered[ordered.len() / 2]).count() >= 10
        && (5 * values().count() <= pairs.len() || series.kind != ColumnKind::Category && follows_order())
}
