//! The steps that a model's members share: a row's cells, the statistics of their values, the lags and the monitors.

use super::fields::{Cell, Field, Fields};
use super::lags::Lags;
use super::tallies::channels;
use crate::monitors::{LabelOrder, ShrinkDetector};
use crate::state::require;
use crate::{Affine, Alignment, Result, Rows, Setup, StateReader, StateWriter, Task};
use serde::{Deserialize, Serialize};

/// How much of a row the members need worked out.
#[derive(Clone, Copy, PartialEq)]
pub enum Table {
    /// They take features as they are.
    None,
    Columns,
    /// The commonest words of free text are columns too.
    ColumnsAndWords,
}

/// What the steps make of one row.
#[derive(Default)]
pub struct Reading {
    pub cells: Vec<Cell>,
    pub has_new_fields: bool,
    /// The score of a forest that knows no recent labels. Some lags are its errors.
    pub forecast: f64,
}

#[derive(Clone)]
pub struct Stream {
    table: Table,
    pub fields: Fields,
    pub labels: LabelOrder,
    pub lags: Lags,
    mean_weight: MeanWeight,
    shrink: ShrinkDetector,
    pub has_negative: bool,
}

/// How the table of another model lies in ours, once it has been merged.
pub struct Merged {
    /// Our field and our token for each of theirs.
    pub fields: Vec<Option<u32>>,
    pub tokens: Vec<u32>,
    /// For each of their fields, from its rescaled values to ours.
    pub rescalings: Vec<Affine>,
    /// Our rows before the merge, and those of theirs that came from the base.
    pub our_rows: u64,
    pub base_rows: u64,
}

impl Stream {
    pub fn new(setup: &Setup, table: Table) -> Self {
        let channels = channels(setup.shape.task, setup.shape.classes);
        let fields = Fields::new(channels, table == Table::ColumnsAndWords, setup.max_memory.0 as f64);
        let (labels, lags, mean_weight, shrink) = Default::default();
        Self { table, fields, labels, lags, mean_weight, shrink, has_negative: false }
    }

    /// A copy for the frozen horizon.
    pub fn snapshot(&self) -> Self {
        Self { fields: self.fields.snapshot(), labels: self.labels.clone(), lags: Lags::default(), ..*self }
    }

    /// Reads the one `row`.
    #[inline]
    pub fn read(&self, row: Rows<'_>, reading: &mut Reading) {
        if self.table != Table::None {
            self.fields.read(row, 0, &mut reading.cells);
        }
    }

    /// Reads the one `row`, which is to be learned, and takes in its new columns and values.
    #[inline]
    pub fn admit(&mut self, row: Rows<'_>, reading: &mut Reading) {
        if self.table != Table::None {
            let known = self.fields.all().len();
            self.fields.admit(row, 0);
            reading.has_new_fields = self.fields.all().len() > known;
            self.fields.read(row, 0, &mut reading.cells);
            self.fields.intern_all(&mut reading.cells);
        }
    }

    #[inline]
    pub fn relative_weight(&mut self, weight: f64) -> f64 {
        self.mean_weight.relative(weight, self.labels.rows())
    }

    /// The row's time by the stream's clock, in days, or NaN.
    pub fn time(&self, reading: &Reading) -> f64 {
        self.fields.clock().map_or(f64::NAN, |at| reading.cells[at].value)
    }

    /// Takes note of the label of the `row` that was admitted last, once the members have learned it.
    #[inline]
    pub fn learn(&mut self, row: Rows<'_>, reading: &Reading, task: Task, (target, weight): (f64, f64)) {
        self.has_negative |= row.targets()[0] < 0.0;
        if self.table != Table::None {
            self.lags.observe(task, target, reading.forecast, self.time(reading), row.lateness());
            self.fields.learn(&reading.cells, task, target, weight);
            if self.fields.tallies.channels() == 1 {
                self.fields.learn_pairs(&reading.cells, (target, weight), self.lags.last_residual());
            }
        }
    }

    /// Whether a numeric target has moved to a far larger unit. The statistics have then started again.
    #[inline]
    pub fn restarts_at(&mut self, target: f64, setup: &Setup) -> bool {
        let has_shrunk = setup.shape.task == Task::Regression && self.shrink.detects(target);
        if has_shrunk {
            *self = Self { labels: std::mem::take(&mut self.labels), ..Self::new(setup, self.table) };
        }
        has_shrunk
    }

    /// Takes in their columns, values and statistics since `base`. `tasks` are ours, theirs and the base's.
    pub fn merge_table(&mut self, theirs: &Self, base: Option<&Self>, tasks: [Task; 3], outer: &Alignment) -> Merged {
        let (our_rows, base) = (self.fields.rows(), base.map(|base| &base.fields));
        let (index, class) = (|index: u32| outer.index(index as usize) as u32, |class| outer.class(class));
        let (fields, tokens) = self.fields.merge((&theirs.fields, base), tasks, index, class);
        self.has_negative |= theirs.has_negative;
        let between = |(ours, theirs): (&Option<u32>, &Field)| {
            let ours = ours.and_then(|ours| self.fields.all()[ours as usize].precision.rescaling);
            theirs.precision.rescaling.zip(ours).map_or(Affine::IDENTITY, |(from, to)| Affine::between(from, to))
        };
        let rescalings = fields.iter().zip(theirs.fields.all()).map(between).collect();
        Merged { fields, tokens, rescalings, our_rows, base_rows: base.map_or(0, Fields::rows) }
    }

    pub fn memory(&self) -> usize {
        self.fields.memory() + self.lags.memory()
    }

    pub fn save(&self, out: &mut StateWriter) {
        if self.table != Table::None {
            self.fields.save(out);
        }
        out.put("stream", &(&self.labels, &self.lags, self.mean_weight, self.shrink, self.has_negative));
    }

    pub fn load(&mut self, state: &mut StateReader<'_>) -> Result<()> {
        if self.table != Table::None {
            self.fields.load(state)?;
        }
        (self.labels, self.lags, self.mean_weight, self.shrink, self.has_negative) = state.take("stream")?;
        require(self.labels.is_valid() && self.mean_weight.is_valid(), "a count is out of range")
    }
}

/// Only the ratios of rows' weights count, so that their unit cannot overwhelm the priors.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
struct MeanWeight(f64);

impl MeanWeight {
    /// The weight of the row that follows `seen` others, over the mean.
    #[inline]
    fn relative(&mut self, weight: f64, seen: u64) -> f64 {
        if weight == self.0 {
            return 1.0;
        }
        // One huge weight must neither outweigh all the other rows, nor shrink those that follow.
        let most = (seen as f64 / 64.0).clamp(100.0, 1e4);
        let weight = if seen < 16 || self.0 == 0.0 { weight } else { weight.min(most * self.0) };
        self.0 += (weight - self.0) / (seen as f64 + 1.0).min(1e4);
        (weight / self.0).clamp(1e-9, 1e4)
    }

    fn is_valid(self) -> bool {
        self.0 >= 0.0 && crate::limits::is_usable(self.0)
    }
}
