//! Plain numbers in lines of text, several at a time where the processor has AVX2 or AVX-512.
//!
//! This only ever offers what the one-at-a-time parsers would find. A field that it does not take is NaN, and the
//! caller reads that field or line the ordinary way.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "x86_64")]
mod long;
#[cfg(target_arch = "x86_64")]
mod x86;

mod stretch;

pub(crate) use stretch::Split;

use crate::bytes::Chunk;
use crate::values::line_end;
use onlearn_core::{Batch, is_canonical};
use pulp::Arch;
use std::cell::RefCell;
use std::ops::Range;
use stretch::{Fields, MARGIN};

/// Lines are converted in stretches of about this many bytes, whose results stay in the first-level cache.
const STRETCH: usize = 8 << 10;
/// A longer stretch is one huge line, which is not worth the memory.
const LONGEST_STRETCH: usize = 1 << 18;

/// A line, with its fields if they were converted.
pub(crate) struct Line<'a> {
    /// Without the line feed.
    pub span: Range<usize>,
    /// The position after each field.
    pub ends: &'a [u32],
    pub indices: &'a [u32],
    pub values: &'a [f64],
}

impl Line<'_> {
    /// Appends the pairs from field `first` on, if all were taken, are nonzero, and ascend within `allowed`.
    #[inline(always)]
    pub fn push_pairs(&self, first: usize, allowed: &Range<u32>, batch: &mut Batch) -> bool {
        let (Some(indices), Some(values)) = (self.indices.get(first..), self.values.get(first..)) else { return false };
        let plain = is_canonical(indices, values, allowed.clone());
        if plain {
            batch.indices.extend_from_slice(indices);
            batch.values.extend_from_slice(values);
        }
        plain
    }
}

/// Calls `each` on every line in order. It returns whether the fields were of use; where they mostly are not, the rest
/// of the chunk comes without them.
#[inline]
pub(crate) fn for_each_line(chunk: &Chunk, split: Split, each: impl FnMut(&Line<'_>) -> bool) {
    for_each_line_at(onlearn_math::simd::arch(), chunk, split, each);
}

#[inline]
fn for_each_line_at(arch: Arch, chunk: &Chunk, split: Split, mut each: impl FnMut(&Line<'_>) -> bool) {
    thread_local!(static FIELDS: RefCell<Fields> = RefCell::default());
    FIELDS.with_borrow_mut(|fields| {
        let (text, mut start, mut credit) = (chunk.text(), 0, 8);
        while start < text.len() {
            let end = line_end(text, (if start == 0 { MARGIN } else { start + STRETCH }).min(text.len() - 1)) + 1;
            if start == 0
                || credit <= 0
                || end - start > LONGEST_STRETCH
                || !fields.convert(arch, &chunk.bytes, start..end, split)
            {
                fields.lines.clear();
                fields.lines.extend(memchr::memchr_iter(b'\n', &text[start..end]).map(|at| (start + at, 0)));
            }
            let mut first = 0;
            for &(line_end, last) in &fields.lines {
                let ends = fields.ends.get(1 + first..1 + last).unwrap_or_default();
                let (indices, values) = (&fields.indices[first..last], &fields.values[first..last]);
                credit += if each(&Line { span: start..line_end, ends, indices, values }) { 1 } else { -1 };
                (start, first) = (line_end + 1, last);
            }
        }
    });
}

impl Fields {
    #[cfg(target_arch = "x86_64")]
    fn convert(&mut self, arch: Arch, bytes: &[u8], stretch: Range<usize>, split: Split) -> bool {
        let count = match arch {
            // SAFETY: a V4 token exists only where the processor has x86-64-v4, which covers every feature that the
            // function enables. It checks its own bounds.
            Arch::V4(_) => unsafe { avx512::convert(self, bytes, stretch, split) },
            // SAFETY: the same holds of V3 and x86-64-v3.
            Arch::V3(_) => unsafe { avx2::convert(self, bytes, stretch, split) },
            _ => return false,
        };
        // SAFETY: both levels include x86-64-v3, which covers the features. It checks its own bounds.
        unsafe { long::convert(self, bytes, count, split) };
        true
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn convert(&mut self, _arch: Arch, _bytes: &[u8], _stretch: Range<usize>, _split: Split) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    /// The index and value of each field after a first line of padding, at each level that has a converter.
    fn converted(fields: &[String], split: Split) -> Vec<Vec<(u32, f64)>> {
        let separator = if split == Split::Pairs { " " } else { "," };
        let text = format!("{:>40}\n{}\n", 0, fields.join(separator));
        let chunk = Chunk { bytes: [text.as_bytes(), &[b'7'; 64]].concat(), length: text.len(), ..Chunk::default() };
        let at_level = |(_, arch)| {
            let mut found = Vec::new();
            for_each_line_at(arch, &chunk, split, |line| {
                found = line.indices.iter().copied().zip(line.values.iter().copied()).collect();
                true
            });
            found
        };
        onlearn_math::simd::levels().into_iter().filter(|(name, _)| name.starts_with("avx")).map(at_level).collect()
    }

    #[test]
    fn numbers_of_any_size_round_as_in_the_standard_library_and_ties_are_left_to_it() {
        let mut rng = onlearn_math::Rng::new(1, 0);
        let ties = ["9007199254740993", "9007199254740995.000", "1e+23"].map(str::to_owned);
        let spell = |case: u32| format!("{}e{:+03}", rng.next_u64() >> (case % 64), rng.below(199) as i32 - 99);
        let numbers: Vec<String> = (0..8000).map(spell).collect();
        for found in converted(&numbers, Split::Cells(b',')) {
            let taken: Vec<_> = numbers.iter().zip(found).filter(|(_, (_, value))| !value.is_nan()).collect();
            assert!(taken.len() > 7950 && taken.iter().all(|(number, (_, value))| number.parse() == Ok(*value)));
        }
        assert!(converted(&ties, Split::Cells(b',')).concat().iter().all(|(_, value)| value.is_nan()));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn usual_fields_are_taken_and_rounded_as_the_standard_library_does(
            pairs in prop::collection::vec(("[0-9]{1,7}", "-?([0-9]{1,6}(\\.[0-9]{0,8})?|0?\\.[0-9]{1,13})"), 1..40),
        ) {
            let expected: Vec<(u32, f64)> = pairs.iter().map(|(index, value)| (index.parse().unwrap(), value.parse().unwrap())).collect();
            let written: Vec<String> = pairs.iter().map(|(index, value)| format!("{index}:{value}")).collect();
            prop_assert!(converted(&written, Split::Pairs).into_iter().all(|found| found == expected));
            let cells: Vec<String> = pairs.into_iter().map(|(_, value)| value).collect();
            let same_values = |found: Vec<(u32, f64)>| found.iter().map(|pair| pair.1).eq(expected.iter().map(|pair| pair.1));
            prop_assert!(converted(&cells, Split::Cells(b',')).into_iter().all(same_values));
        }

        #[test]
        fn long_numbers_and_exponents_are_taken_too(
            numbers in prop::collection::vec("-?([0-9]{1,3}\\.[0-9]{0,18}[137]|0?\\.0{0,4}[0-9]{0,16}[137])([eE](-[0-9]{2}|\\+00))?", 1..90),
        ) {
            let expected: Vec<u64> = numbers.iter().map(|number| number.parse::<f64>().unwrap().to_bits()).collect();
            let pairs: Vec<String> = numbers.iter().map(|number| format!("1234567:{number}")).collect();
            let are_right = |found: &Vec<(u32, f64)>| found.iter().map(|pair| pair.1.to_bits()).eq(expected.iter().copied());
            prop_assert!(converted(&numbers, Split::Cells(b',')).iter().all(are_right));
            let found = converted(&pairs, Split::Pairs);
            prop_assert!(found.iter().all(are_right) && found.iter().flatten().all(|pair| pair.0 == 1_234_567));
        }

        #[test]
        fn whatever_is_taken_is_right(
            fields in prop::collection::vec("([0-9]{0,9}:)?[-+:.e/é0-9]{0,3}[0-9]{0,34}[-:.x]?([e:.][-+0][0-9x]{0,3})?".prop_filter("a field", |field| !field.is_empty()), 1..40),
        ) {
            for (field, (index, value)) in converted(&fields, Split::Pairs).into_iter().flat_map(|found| fields.iter().zip(found)) {
                let plain = field.split_once(':').and_then(|(index, value)| index.parse().ok().zip(value.parse().ok()));
                prop_assert!(value.is_nan() || plain == Some((index, value)), "{field}");
            }
            for (field, (_, value)) in converted(&fields, Split::Cells(b',')).into_iter().flat_map(|found| fields.iter().zip(found)) {
                prop_assert!(value.is_nan() || field.parse() == Ok(value), "{field}");
            }
        }
    }
}
