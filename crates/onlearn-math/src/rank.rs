//! Sorting a short row by counting, which has no branches to mispredict.

use crate::simd::vectorised;

/// Past this many numbers, an ordinary sort is quicker.
pub const MOST_RANKED: usize = 192;
/// The numbers that are compared at once.
const LANES: usize = 32;
const PADDING: u32 = i32::MAX as u32;

/// Calls `place` with each of the last `values.len()` numbers, its value and its rank: how many of them are smaller.
/// Equal numbers share a rank. The numbers are below `i32::MAX`, and are left with padding after them.
#[inline]
pub fn rank(numbers: &mut Vec<u32>, values: &[f64], mut place: impl FnMut(usize, u32, f64)) {
    let first = numbers.len() - values.len();
    numbers.resize(first + values.len().next_multiple_of(LANES) + 1, PADDING);
    let numbers = &numbers[first..];
    let (blocks, _) = numbers.as_chunks::<LANES>();
    vectorised(
        #[inline(always)]
        || {
            for (block, block_values) in blocks.iter().zip(values.chunks(LANES)) {
                let (block, mut ranks) = (*block, [0u32; LANES]);
                // With a count for its end, this loop would be vectorised instead, with a sum across lanes for each rank.
                for &other in numbers.iter().take_while(|&&other| other != PADDING) {
                    for lane in 0..LANES {
                        ranks[lane] += u32::from((other as i32) < block[lane] as i32);
                    }
                }
                for ((&rank, &number), &value) in ranks.iter().zip(&block).zip(block_values) {
                    place(rank as usize, number, value);
                }
            }
        },
    );
}
