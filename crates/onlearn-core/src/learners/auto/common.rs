//! Small parts that the members share.

use crate::{Alignment, Task};

/// Whether loaded numbers are finite, and small enough that sums of their products are too.
pub fn are_moderate<'a>(values: impl IntoIterator<Item = &'a f64>) -> bool {
    values.into_iter().all(|value| value.abs() <= 1e60)
}

/// Whether a row is among the one in `2^bits` that stand for all. It takes a hash of the row's number, since any fixed
/// stride could fall in step with a cycle in the rows.
#[inline]
pub fn is_sampled(row: u64, bits: u32) -> bool {
    row.wrapping_mul(0x9e37_79b9_7f4a_7c15).leading_zeros() >= bits
}

/// Another model's outputs as ours, given its task and ours. A binary output `s` stands for the two outputs `−s` and `s`.
pub fn carry_over(theirs: &[f64], tasks: [Task; 2], alignment: &Alignment, unknown: f64, ours: &mut [f64]) {
    if tasks[1] == Task::Regression {
        return ours.copy_from_slice(theirs);
    }
    let (pair, mut classes) = ([-theirs[0], theirs[0]], vec![unknown; ours.len().max(2)]);
    for (class, &score) in if tasks[0] == Task::Binary { &pair } else { theirs }.iter().enumerate() {
        classes.get_mut(alignment.class(class)).into_iter().for_each(|ours| *ours = score);
    }
    match tasks[1] {
        Task::Binary => ours[0] = (classes[1] - classes[0]) / 2.0,
        _ => ours.copy_from_slice(&classes[..ours.len()]),
    }
}
