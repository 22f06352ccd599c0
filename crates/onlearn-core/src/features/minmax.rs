//! Scaling to [0, 1] by the range of the whole data.

use super::RowMap;
use super::stage::{Affine, each_cell, rescaled, same_kind, unscaled, usable};
use crate::limits::{MAX_FEATURE_INDEX, is_usable};
use crate::merge::Alignment;
use crate::state::require;
use crate::{Batch, Error, Result, Rows, Setup, Status, Task, Weights};
use std::collections::BTreeMap;

pub struct MinMax {
    /// By index. A feature that the ranges do not know is left as it is.
    columns: Vec<Affine>,
    /// The columns in which a zero does not stay zero.
    shifted: Vec<u32>,
    target: Option<Affine>,
}

impl MinMax {
    pub fn new(setup: &Setup) -> Result<Self> {
        let ranges = setup.shape.ranges.as_ref().ok_or_else(|| {
            Error::usage("--scale minmax needs the range of the whole data before the first row; use --scale standard")
        })?;
        let (mut columns, mut shifted) = (Vec::new(), Vec::new());
        for (index, low, high) in ranges.features() {
            require(index <= MAX_FEATURE_INDEX, "a feature's index is out of range")?;
            let bytes = f64::from(index) * size_of::<Affine>() as f64;
            setup.max_memory.check(bytes, "--scale minmax", "use fewer features (--hash-bits)")?;
            columns.resize(index as usize, Affine::IDENTITY);
            columns.push(spanning((low, high))?);
            if low != 0.0 {
                shifted.push(index);
            }
        }
        let target = ranges.target().filter(|_| setup.shape.task == Task::Regression).map(spanning).transpose()?;
        Ok(Self { columns, shifted, target })
    }

    fn column(&self, index: usize) -> Affine {
        self.columns.get(index).copied().unwrap_or(Affine::IDENTITY)
    }
}

fn spanning((low, high): (f64, f64)) -> Result<Affine> {
    require(is_usable(low) && is_usable(high) && low <= high, "a range is not one")?;
    Ok(Affine::new(low, if low < high { high - low } else { 1.0 }))
}

impl RowMap for MinMax {
    fn map(&self, rows: Rows<'_>, at: usize, out: &mut Batch) {
        each_cell(rows, at, &self.shifted, |index, value| {
            out.push(index, usable(self.column(index as usize).apply(value)));
        });
    }

    fn target_scale(&self) -> Option<Affine> {
        self.target
    }

    fn align(&mut self, theirs: &dyn RowMap, outer: &Alignment) -> Result<Alignment> {
        let theirs = same_kind::<Self>(theirs)?;
        let mut features: BTreeMap<_, _> =
            (0..).zip(self.columns.iter().map(|&ours| [Affine::IDENTITY, ours])).collect();
        for (index, &scale) in theirs.columns.iter().enumerate() {
            features.insert(outer.index(index) as u32, [scale, self.column(outer.index(index))]);
        }
        Ok(rescaled(outer, features, [theirs.target, self.target]))
    }

    fn weights(&self, inner: Weights) -> Option<Weights> {
        Some(unscaled(inner, |index| self.column(index), self.target.unwrap_or(Affine::IDENTITY)))
    }

    fn report(&self, status: &mut Status) {
        status.memory += size_of_val(&self.columns[..]);
    }
}
