//! A row by its features' slots, counted from 1, which leaves 0 for a constant.

use crate::data::slots::Slots;
use crate::{Batch, Rows};

const UNSEEN: u32 = 0;
/// The longest row that is sorted by counting, and the numbers that are compared at once.
const SHORT: usize = 160;
const LANES: usize = 32;
const PADDING: u32 = i32::MAX as u32;

/// Makes `out` the one row `at`, without its unseen features, and with that target and weight.
#[inline]
pub fn renumber(slots: &Slots, rows: Rows<'_>, at: usize, label: (f64, f64), numbers: &mut Vec<u32>, out: &mut Batch) {
    let row = rows.row(at);
    numbers.clear();
    numbers.extend(row.indices.iter().map(|&index| slots.number(index)));
    out.clear();
    if numbers.len() <= SHORT && numbers.iter().fold(true, |all, &number| all & (number != UNSEEN)) {
        out.indices.resize(numbers.len(), 0);
        out.values.resize(numbers.len(), 0.0);
        sort_by_rank(numbers, row.values, &mut out.indices, &mut out.values);
    } else {
        let mut entries: Vec<_> = numbers.iter().zip(row.values).filter(|entry| *entry.0 != UNSEEN).collect();
        entries.sort_unstable_by_key(|entry| entry.0);
        entries.into_iter().for_each(|(&number, &value)| out.push(number, value));
    }
    if rows.missing(at).next().is_some() {
        out.missing.extend(rows.missing(at).map(|index| (0, slots.number(index))).filter(|cell| cell.1 != UNSEEN));
        out.missing.sort_unstable();
    }
    out.end_row(label.0, label.1);
}

/// Sorts entries by counting the smaller numbers. That has no branches to mispredict, so it is fastest on short rows.
#[inline]
fn sort_by_rank(numbers: &mut Vec<u32>, values: &[f64], sorted_numbers: &mut [u32], sorted_values: &mut [f64]) {
    numbers.resize(values.len().next_multiple_of(LANES) + 1, PADDING);
    let (blocks, _) = numbers.as_chunks::<LANES>();
    onlearn_math::simd::vectorised(
        #[inline(always)]
        || {
            for (block, block_values) in blocks.iter().zip(values.chunks(LANES)) {
                let mut ranks = [0u32; LANES];
                // With a count for its end, this loop would be vectorised instead, with a sum across lanes for each rank.
                for &other in numbers.iter().take_while(|&&other| other != PADDING) {
                    for lane in 0..LANES {
                        ranks[lane] += u32::from((other as i32) < block[lane] as i32);
                    }
                }
                for ((&rank, &number), &value) in ranks.iter().zip(block).zip(block_values) {
                    (sorted_numbers[rank as usize], sorted_values[rank as usize]) = (number, value);
                }
            }
        },
    );
}
