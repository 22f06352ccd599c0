//! The weights, feature by feature, so that all that a nonzero needs is in one place.

use super::form::Form;
use crate::data::slots::Slots;
use crate::limits::MAX_FEATURE_INDEX;
use crate::{Result, Row, state::require};
use onlearn_math::{WIDEST, axpy, combine_rows, dot, sparse_dot, sparse_quadratic};
use serde::{Deserialize, Serialize};

/// What stands for a score that overflowed.
const HUGE_SCORE: f64 = 1e300;

/// A table of more cells holds only the features in use, for as long as those are fewer than one in `SPARSE`.
const ALWAYS_DENSE: usize = 1 << 22;
const SPARSE: usize = 8;

/// A line for each feature: a weight for each output and then, under a diagonal covariance, a variance for each.
#[derive(Clone, Debug)]
pub struct Table {
    dimension: usize,
    outputs: usize,
    stride: usize,
    /// The weights are this times what is stored, so that scaling them all is one multiplication.
    scale: f64,
    /// Ends in [`WIDEST`] spare zeros, which wide loads may read.
    cells: Vec<f64>,
    /// The variance of a feature that is not in use.
    prior: f64,
    /// Beside a matrix, every feature has its line.
    has_matrix: bool,
    /// The line of each feature in use, where that is not its index. Line 0 then stands for all the others.
    slots: Option<Slots>,
}

#[derive(Serialize, Deserialize)]
pub struct StoredTable {
    dimension: usize,
    outputs: usize,
    stride: usize,
    scale: f64,
    cells: Vec<f64>,
    /// The feature of each line. Without this list, every feature has a line.
    features: Option<Vec<u32>>,
}

impl StoredTable {
    pub fn dimension(&self) -> usize {
        self.dimension
    }
}

impl Table {
    pub fn new(outputs: usize, form: Form, prior: f64) -> Self {
        let (stride, has_matrix) = (if form == Form::Diagonal { 2 * outputs } else { outputs }, form.has_matrix());
        Self { dimension: 0, outputs, stride, scale: 1.0, cells: vec![0.0; WIDEST], prior, has_matrix, slots: None }
    }

    /// A table of the same shape, with no weights and that prior.
    pub fn blank(&self, prior: f64) -> Self {
        let mut table = Self { dimension: 0, scale: 1.0, cells: vec![0.0; WIDEST], prior, slots: None, ..*self };
        table.grow(self.dimension);
        table
    }

    #[inline]
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    #[inline]
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    pub fn memory(&self) -> usize {
        8 * self.cells.len() + self.slots.as_ref().map_or(0, Slots::memory)
    }

    /// The bytes that the features in use would take at that dimension, with so many cells in a line.
    pub fn memory_at(&self, dimension: usize, stride: usize) -> f64 {
        let may_be_sparse = dimension.saturating_mul(stride) > ALWAYS_DENSE;
        8.0 * stride as f64 * if may_be_sparse { dimension.min(SPARSE * self.lines()) } else { dimension } as f64
    }

    fn lines(&self) -> usize {
        (self.cells.len() - WIDEST) / self.stride
    }

    #[inline]
    fn is_large(&self) -> bool {
        self.dimension * self.stride > ALWAYS_DENSE && !self.has_matrix
    }

    /// The features in use, ascending. Any other has no weight and the prior variance.
    pub fn features(&self) -> Vec<usize> {
        let mut features: Vec<usize> = match &self.slots {
            Some(slots) => slots.indices().iter().map(|&index| index as usize).collect(),
            None => (0..self.dimension).collect(),
        };
        features.sort_unstable();
        let is_used = |feature: usize| {
            let (weights, variances) = self.line(feature).split_at(self.outputs);
            weights.iter().any(|&weight| weight != 0.0) || variances.iter().any(|&variance| variance != self.prior)
        };
        features.retain(|&feature| self.has_matrix || is_used(feature));
        features
    }

    pub fn grow(&mut self, dimension: usize) {
        // Counting the features in use is slow, so it is done only as the dimension doubles.
        let doubles = dimension.next_power_of_two() > self.dimension.next_power_of_two();
        let is_large = dimension * self.stride > ALWAYS_DENSE && !self.has_matrix;
        if self.slots.is_none() && is_large && doubles && SPARSE * self.features().len() < dimension {
            self.arrange(Some(Slots::default()));
        }
        self.dimension = dimension.max(self.dimension);
        if self.slots.is_none() {
            self.add_lines(self.dimension);
        }
    }

    fn add_lines(&mut self, lines: usize) {
        let old = self.lines();
        self.cells.resize(lines * self.stride + WIDEST, 0.0);
        (old..lines).for_each(|line| self.cells[line * self.stride..][self.outputs..self.stride].fill(self.prior));
    }

    /// Moves the features in use to a table with slots, or to one without.
    fn arrange(&mut self, slots: Option<Slots>) {
        let mut table = Self { cells: vec![0.0; WIDEST], slots, ..*self };
        table.add_lines(if table.slots.is_some() { 1 } else { self.dimension });
        self.features().into_iter().for_each(|feature| table.line_mut(feature).copy_from_slice(self.line(feature)));
        *self = table;
    }

    fn line(&self, feature: usize) -> &[f64] {
        let line = self.slots.as_ref().map_or(feature, |slots| slots.number(feature as u32) as usize);
        &self.cells[line * self.stride..][..self.stride]
    }

    fn line_mut(&mut self, feature: usize) -> &mut [f64] {
        self.give_lines(&[feature as u32]);
        let line = self.slots.as_ref().map_or(feature, |slots| slots.number(feature as u32) as usize);
        &mut self.cells[line * self.stride..][..self.stride]
    }

    fn give_lines(&mut self, features: &[u32]) {
        if let Some(slots) = &mut self.slots {
            slots.admit(features, usize::MAX);
            let lines = slots.len() + 1;
            self.add_lines(lines);
        }
    }

    #[inline]
    pub fn lacks_lines_for(&self, row: Row<'_>) -> bool {
        row.dimension() > self.dimension || self.slots.as_ref().is_some_and(|slots| slots.unseen(row.indices) > 0)
    }

    /// Gives a line to each of the features, which are below the dimension.
    pub fn admit(&mut self, features: &[u32]) {
        self.give_lines(features);
        if self.slots.is_some() && SPARSE * self.lines() > 2 * self.dimension {
            self.arrange(None);
        }
    }

    /// The row with lines in place of its indices, as the updates below need it. They may not ascend.
    #[inline]
    pub fn locate<'a>(&self, row: Row<'a>, lines: &'a mut Vec<u32>) -> Row<'a> {
        let Some(slots) = &self.slots else { return row };
        lines.clear();
        lines.extend(row.indices.iter().map(|&index| slots.number(index)));
        Row { indices: lines, ..row }
    }

    /// A large table never takes the dense kernels, so that its rounding does not depend on its arrangement.
    #[inline]
    fn dense_start(&self, row: Row<'_>) -> Option<usize> {
        if self.stride > 1 || self.is_large() { None } else { row.dense_start() }
    }

    pub fn weight(&self, feature: usize, output: usize) -> f64 {
        self.scale * self.line(feature)[output]
    }

    pub fn set_weight(&mut self, feature: usize, output: usize, weight: f64) {
        self.line_mut(feature)[output] = weight / self.scale;
    }

    pub fn variances(&self, feature: usize) -> &[f64] {
        &self.line(feature)[self.outputs..]
    }

    pub fn variances_mut(&mut self, feature: usize) -> &mut [f64] {
        let outputs = self.outputs;
        &mut self.line_mut(feature)[outputs..]
    }

    /// Readies the lines of a row that is about to be scored.
    #[inline]
    pub fn prefetch(&self, indices: &[u32]) {
        if self.slots.is_none() {
            onlearn_math::simd::prefetch_cells(indices, &self.cells, self.stride);
        }
    }

    /// Features that were never seen have weight 0.
    #[inline]
    pub fn score(&self, row: Row<'_>, lines: &mut Vec<u32>, scores: &mut [f64]) {
        let row = self.locate(row.below(self.dimension), lines);
        match (self.outputs, self.dense_start(row)) {
            (1, Some(first)) => scores[0] = dot(row.values, &self.cells[first..row.dimension()]),
            // A constant stride saves a multiplication a feature.
            (1, _) if self.stride == 1 => scores[0] = sparse_dot(row.indices, row.values, &self.cells, 1),
            (1, _) => scores[0] = sparse_dot(row.indices, row.values, &self.cells, self.stride),
            _ => combine_rows(row.indices, row.values, &self.cells, self.stride, scores),
        }
        for score in scores {
            *score *= self.scale;
            if !score.is_finite() {
                *score = if score.is_nan() { 0.0 } else { HUGE_SCORE.copysign(*score) };
            }
        }
    }

    /// Adds `alpha x` to one output's weights.
    #[inline]
    pub fn add_row(&mut self, output: usize, alpha: f64, row: Row<'_>) {
        let (first, alpha, stride) = (self.dense_start(row), alpha / self.scale, self.stride);
        let cells = &mut self.cells[output..];
        match first {
            Some(first) => axpy(alpha, row.values, &mut cells[first..row.dimension()]),
            _ if stride == 1 => row.entries().for_each(|(feature, x)| cells[feature] += alpha * x),
            _ => row.entries().for_each(|(feature, x)| cells[feature * stride] += alpha * x),
        }
    }

    /// Adds `alpha s` to all the weights of a table without variances.
    #[inline]
    pub fn add_all(&mut self, alpha: f64, s: &[f64]) {
        axpy(alpha / self.scale, s, &mut self.cells[..s.len()]);
    }

    /// Adds `alphas[output] s` to each output's weights.
    #[inline]
    pub fn add_outer(&mut self, first_output: usize, alphas: &[f64], s: &[f64]) {
        let unscale = 1.0 / self.scale;
        for (cells, s) in self.cells.chunks_exact_mut(self.stride).zip(s) {
            let s = s * unscale;
            cells[first_output..].iter_mut().zip(alphas).for_each(|(cell, alpha)| *cell += alpha * s);
        }
    }

    /// `x'Σx` under one output's variances.
    #[inline]
    pub fn variance(&self, output: usize, row: Row<'_>) -> f64 {
        sparse_quadratic(row.indices, row.values, &self.cells[self.outputs + output..], self.stride)
    }

    /// For one output, `w += alpha Σx` and then `Σ⁻¹ += kappa x²`. With `KEEP_SUM`, `w` then shrinks as Σ did.
    #[inline]
    pub fn add_diagonal<const KEEP_SUM: bool>(&mut self, output: usize, alpha: f64, kappa: f64, row: Row<'_>) {
        let (alpha, stride, outputs) = (alpha / self.scale, self.stride, self.outputs);
        let update = |x: f64, weight: f64, variance: f64| {
            let (s, divisor) = (variance * x, 1.0 + kappa * (variance * x * x));
            [if KEEP_SUM { (weight + alpha * s) / divisor } else { weight + alpha * s }, variance / divisor]
        };
        if outputs == 1 {
            let (pairs, _) = self.cells.as_chunks_mut::<2>();
            row.entries().for_each(|(feature, x)| pairs[feature] = update(x, pairs[feature][0], pairs[feature][1]));
        } else {
            for (feature, x) in row.entries() {
                let cells = &mut self.cells[feature * stride + output..][..=outputs];
                [cells[0], cells[outputs]] = update(x, cells[0], cells[outputs]);
            }
        }
    }

    /// Multiplies every weight. Returns whether they were all rewritten, as they are when the scale strays far from 1.
    pub fn multiply(&mut self, factor: f64) -> bool {
        self.scale *= factor;
        if (1e-9..=1e9).contains(&self.scale.abs()) {
            return false;
        }
        let scale = std::mem::replace(&mut self.scale, 1.0);
        for cells in self.cells.chunks_exact_mut(self.stride) {
            cells[..self.outputs].iter_mut().for_each(|cell| *cell *= scale);
        }
        true
    }

    pub fn squared_norm(&self) -> f64 {
        let weights = self.features().into_iter().flat_map(|feature| &self.line(feature)[..self.outputs]);
        weights.map(|cell| (cell * self.scale).powi(2)).sum()
    }

    pub fn validate(&self) -> Result<()> {
        let valid = (1e-9..=1e9).contains(&self.scale.abs())
            && self.cells.iter().all(|cell| (cell * self.scale).is_finite())
            && self.cells.chunks_exact(self.stride).flat_map(|line| &line[self.outputs..]).all(|&cell| cell >= 0.0);
        require(valid, "a weight or a variance is out of range")
    }

    pub fn stored(&self) -> StoredTable {
        let (&Self { dimension, outputs, stride, scale, .. }, features) = (self, self.features());
        let cells = features.iter().flat_map(|&feature| self.line(feature)).copied().collect();
        let features = Some(features.into_iter().map(|feature| feature as u32).collect());
        StoredTable { dimension, outputs, stride, scale, cells, features }
    }

    /// Fills a new table.
    pub fn restore(&mut self, stored: StoredTable) -> Result<()> {
        let StoredTable { dimension, outputs, stride, scale, cells, features } = stored;
        require(outputs == self.outputs, "the number of classes is wrong")?;
        let (lines, spare) = features.as_ref().map_or((dimension, WIDEST), |features| (features.len(), 0));
        let framed = stride == self.stride
            && dimension <= 2 * MAX_FEATURE_INDEX as usize
            && cells.len() == lines * stride + spare
            && features.iter().flatten().all(|&feature| (feature as usize) < dimension);
        require(framed, "the table of weights has the wrong size")?;
        self.scale = scale;
        self.grow(dimension);
        let features = features.unwrap_or_else(|| (0..dimension as u32).collect());
        let blank = self.slots.as_ref().map(|_| self.line(0).to_vec());
        for (feature, line) in features.into_iter().zip(cells.chunks_exact(stride)) {
            if blank.as_deref() != Some(line) {
                self.admit(&[feature]);
                self.line_mut(feature as usize).copy_from_slice(line);
            }
        }
        self.validate()
    }
}
