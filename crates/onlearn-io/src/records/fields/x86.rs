//! What the AVX2 and AVX-512 converters share: finding the fields, 64 bytes at a time, and walking over them.
//!
//! Everything here is inlined into a converter, whose instructions the closures bring.

use super::stretch::{Fields, MARGIN, Split};
use std::ops::Range;

/// Fifteen digits and any power of ten up to 1e15 are exact, so one division rounds correctly.
pub(super) const LONGEST_VALUE_BITS: i64 = 8 * 15;

impl Fields {
    /// Fills `ends` and `lines`, and returns the number of fields. `equal` marks the places of a byte in a block, and
    /// `list` writes the positions of the marks in the block at a position.
    ///
    /// `bytes` must hold [`MARGIN`] bytes before the stretch, and 64 after it. The stretch ends with a line feed.
    #[inline(always)]
    pub(super) fn find_ends(
        &mut self,
        bytes: &[u8],
        stretch: Range<usize>,
        split: Split,
        equal: impl Fn(&[u8; 64], u8) -> u64,
        list: impl Fn(u64, u32, &mut [u32; 64]),
    ) -> usize {
        assert!(stretch.start >= MARGIN && stretch.end + 64 <= bytes.len() && bytes.len() <= i32::MAX as usize);
        let Self { ends, lines, indices, values, .. } = self;
        let room = stretch.len() + 80;
        if ends.len() < room {
            ends.resize(room, 0);
            indices.resize(room, 0);
            values.resize(room, 0.0);
        }
        let separators = match split {
            Split::Pairs => [b' ', b'\t', b'\r'],
            Split::Cells(separator) => [separator, separator, b'\r'],
        };
        // Between pairs a run of blanks ends one field. Between cells each separator ends one.
        let runs_are_one = if split == Split::Pairs { u64::MAX } else { 0 };
        lines.clear();
        ends[0] = stretch.start as u32 - 1;
        let (mut count, mut after_blank) = (0, 1);
        for (block, at) in bytes[stretch.start..].as_chunks::<64>().0.iter().zip(stretch.clone().step_by(64)) {
            let within = u64::MAX >> (at + 64).saturating_sub(stretch.end);
            let mut line_feeds = equal(block, b'\n') & within;
            let others = equal(block, separators[0]) | equal(block, separators[1]) | equal(block, separators[2]);
            let blanks = line_feeds | others & within;
            let found = blanks & !((blanks << 1 | after_blank) & runs_are_one);
            after_blank = blanks >> 63;
            while line_feeds != 0 {
                let up_to_it = line_feeds ^ (line_feeds - 1);
                let fields = count + (found & up_to_it).count_ones() as usize;
                lines.push((at + line_feeds.trailing_zeros() as usize, fields));
                line_feeds &= !up_to_it;
            }
            list(found, at as u32, ends[count + 1..].first_chunk_mut().expect("there is room"));
            count += found.count_ones() as usize;
        }
        count
    }

    /// Visits the `count` fields that were found, `N` at a time. Their `N + 1` bounds lie from just before the
    /// stretch to its last byte. Padding repeats the last.
    #[inline(always)]
    pub(super) fn for_each_group<const N: usize, const BOUNDS: usize>(
        &mut self,
        count: usize,
        group: impl Fn(&[u32; BOUNDS], &mut [u32; N], &mut [f64; N]),
    ) {
        let Self { ends, indices, values, .. } = self;
        let last = ends[count];
        ends[count + 1..][..N].fill(last);
        let results = indices.as_chunks_mut().0.iter_mut().zip(values.as_chunks_mut().0);
        for (bounds, (indices, values)) in ends[..count + N].array_windows().step_by(N).zip(results) {
            group(bounds, indices, values);
        }
    }
}
