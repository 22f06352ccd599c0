//! Stored rows, and their kernel values with a block of new ones.

use super::function::{Kernel, squared_distance, squared_norm};
use crate::data::slots::Slots;
use crate::state::require;
use crate::{Batch, MemoryLimit, Result, Row, Rows, StateReader, StateWriter};
use onlearn_math::{Matrix, Part, View, ViewMut, add_product, add_tiles, axpy, has_cancelled, squared_distances};

/// Points are held densely while at least one entry in this many is nonzero.
const SPARSEST_DENSE: usize = 16;
/// A matrix product does this many operations in the time that a pass over one row of a table does one.
const PRODUCT_ADVANTAGE: usize = 4;

#[derive(Clone, Default)]
pub struct Points {
    rows: Batch,
    norms: Vec<f64>,
    slots: Slots,
    by_feature: ByFeature,
}

/// The points' values, a feature at a time.
#[derive(Clone)]
enum ByFeature {
    Dense(Matrix),
    Sparse(Vec<Vec<(u32, f64)>>),
}

impl Default for ByFeature {
    fn default() -> Self {
        Self::Dense(Matrix::default())
    }
}

/// The kernel values of a block of rows.
#[derive(Clone, Default)]
pub struct Similarities {
    /// A row for each row of the block, and a column for each point.
    pub values: Matrix,
    /// Each row's value with itself. A row too large to work with has 0 here and in `values`.
    pub own: Vec<f64>,
    dense: Matrix,
}

impl Points {
    pub fn len(&self) -> usize {
        self.norms.len()
    }

    pub fn rows(&self) -> Rows<'_> {
        self.rows.rows()
    }

    /// Whether the first of these points are those of `other`.
    pub fn extends(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.rows, &other.rows);
        ours.ends.starts_with(&theirs.ends)
            && ours.indices.starts_with(&theirs.indices)
            && ours.values.starts_with(&theirs.values)
    }

    pub fn push(&mut self, row: Row<'_>) {
        self.rows.indices.extend_from_slice(row.indices);
        self.rows.values.extend_from_slice(row.values);
        self.rows.end_row(0.0, 1.0);
        self.norms.push(squared_norm(row));
        self.slots.admit(row.indices, usize::MAX);
        let (slots, points) = (self.slots.len(), self.len());
        let mut unlisted = points - 1;
        if matches!(self.by_feature, ByFeature::Dense(_)) && slots * points > SPARSEST_DENSE * self.rows.values.len() {
            (self.by_feature, unlisted) = (ByFeature::Sparse(Vec::new()), 0);
        }
        match &mut self.by_feature {
            ByFeature::Dense(table) => {
                table.resize(slots, points);
                self.slots.entries(row).for_each(|(slot, value)| table[(slot, points - 1)] = value);
            }
            ByFeature::Sparse(lists) => {
                lists.resize_with(slots, Vec::new);
                for point in unlisted..points {
                    let entries = self.slots.entries(self.rows.rows().row(point));
                    entries.for_each(|(slot, value)| lists[slot].push((point as u32, value)));
                }
            }
        }
    }

    /// Stores row `at` of a block, and adds its values with the rows from `from` on. Returns its number.
    pub fn adopt(&mut self, kernel: Kernel, rows: Rows<'_>, at: usize, from: usize, block: &mut Similarities) -> usize {
        let point = self.len();
        self.push(rows.row(at));
        block.values.resize(rows.len(), point + 1);
        for later in (from..rows.len()).filter(|&later| block.own[later] > 0.0) {
            block.values[(later, point)] = kernel.between(rows.row(later), rows.row(at));
        }
        point
    }

    /// The points with those numbers.
    pub fn select(&self, kept: impl IntoIterator<Item = usize>) -> Self {
        let mut points = Self::default();
        kept.into_iter().for_each(|point| points.push(self.rows().row(point)));
        points
    }

    pub fn evaluate(&self, kernel: Kernel, rows: Rows<'_>, block: &mut Similarities) {
        let Similarities { values, own, dense } = block;
        match &self.by_feature {
            ByFeature::Dense(table) => multiply_by_slot(&self.slots, rows, table, dense, values),
            ByFeature::Sparse(lists) => {
                values.reset(rows.len(), self.len());
                for (at, row) in rows.iter().enumerate() {
                    let products = values.row_mut(at);
                    for (slot, value) in self.slots.entries(row) {
                        lists[slot].iter().for_each(|&(point, other)| products[point as usize] += value * other);
                    }
                }
            }
        }
        own.clear();
        for (at, row) in rows.iter().enumerate() {
            let (norm, measures) = (squared_norm(row), values.row_mut(at));
            own.push(kernel.own(norm).unwrap_or(0.0));
            if kernel.is_radial() && squared_distances(measures, norm, &self.norms) {
                for (point, distance) in measures.iter_mut().enumerate() {
                    if has_cancelled(*distance, norm + self.norms[point]) {
                        *distance = squared_distance(row, self.rows().row(point));
                    }
                }
            }
        }
        kernel.apply(values);
        (0..rows.len()).filter(|&at| own[at] == 0.0).for_each(|at| values.row_mut(at).fill(0.0));
    }

    /// Adds to each output's scores the kernel values times its row of `coefficients`.
    pub fn add_scores(&self, kernel: Kernel, rows: Rows<'_>, coefficients: View<'_>, scores: &mut [f64]) {
        let mut block = Similarities::default();
        self.evaluate(kernel, rows, &mut block);
        let scores = ViewMut::of_rows(scores, rows.len(), coefficients.rows(), coefficients.rows());
        add_product(scores, 1.0, block.values.view(), coefficients.transpose());
    }

    pub fn memory(&self) -> usize {
        let by_feature = match &self.by_feature {
            ByFeature::Dense(table) => table.memory(),
            ByFeature::Sparse(lists) => 24 * lists.len() + 16 * self.rows.values.len(),
        };
        self.rows.memory() + 8 * self.len() + self.slots.memory() + by_feature
    }

    /// The most bytes that the points take once `row` is among them.
    pub fn memory_with(&self, row: Row<'_>) -> usize {
        self.memory() + (60 + 8 * SPARSEST_DENSE) * row.values.len() + 8 * self.slots.len()
    }

    pub fn save(&self, out: &mut StateWriter) {
        out.put("points", &self.rows);
    }

    pub fn load(state: &mut StateReader<'_>, most: usize, limit: MemoryLimit) -> Result<Self> {
        let (rows, mut points): (Batch, _) = (state.take("points")?, Self::default());
        require(rows.validate().is_ok() && rows.len() <= most, "the support vectors are invalid")?;
        for row in rows.rows().iter() {
            limit.check(points.memory_with(row) as f64, "the model", "train a smaller one")?;
            points.push(row);
        }
        Ok(points)
    }
}

/// `out = rows · table`, where the table has a row for each slot.
pub fn multiply_by_slot(slots: &Slots, rows: Rows<'_>, table: &Matrix, dense: &mut Matrix, out: &mut Matrix) {
    out.reset(rows.len(), table.cols());
    if rows.len() > 1 && rows.len() * slots.len() <= PRODUCT_ADVANTAGE * rows.nonzeros() {
        dense.reset(rows.len(), slots.len());
        for (at, row) in rows.iter().enumerate() {
            let dense = dense.row_mut(at);
            slots.entries(row).for_each(|(slot, value)| dense[slot] = value);
        }
        add_tiles(out, Part::All, 1.0, dense.view(), table);
    } else {
        for (at, row) in rows.iter().enumerate() {
            slots.entries(row).for_each(|(slot, value)| axpy(value, table.row(slot), out.row_mut(at)));
        }
    }
}
