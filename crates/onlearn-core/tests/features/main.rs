//! The feature stages, seen from the learner behind them and from outside.

mod learners;
mod mapping;

use onlearn_core::{Batch, Rows};

/// Rows from dense cells, which count from index 1. NaN is a missing cell.
fn table<const N: usize>(rows: impl IntoIterator<Item = ([f64; N], f64)>) -> Batch {
    let mut batch = Batch::default();
    for (cells, target) in rows {
        for (index, cell) in (1..).zip(cells) {
            if cell.is_nan() { batch.push_missing(index) } else { batch.push(index, cell) }
        }
        batch.end_row(target, 1.0);
    }
    batch
}

fn entries(rows: Rows<'_>, at: usize) -> Vec<(usize, f64)> {
    rows.row(at).entries().collect()
}
