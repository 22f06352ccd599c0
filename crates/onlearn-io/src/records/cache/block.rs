//! A batch as bytes. Each array takes the narrowest encoding that gives back every bit.

use super::error::damaged;
use crate::values::POWERS;
use onlearn_core::{Batch, Result};

/// A decimal is its digits over one of [`POWERS`], and that division rounds as parsing it does.
const POWER_BITS: u32 = 5;
/// A decimal's digits take the other 27 bits, with their sign.
const DIGITS_LIMIT: f64 = (1 << 26) as f64;

const SAME: u8 = 0;
const BYTE: u8 = 1;
const DECIMAL: u8 = 2;
const SINGLE: u8 = 3;
const DOUBLE: u8 = 4;

/// The most memory that a byte of a block turns into.
pub(super) const EXPANSION: f64 = 24.0;

pub(super) fn encode(batch: &Batch, out: &mut Vec<u8>) {
    let lengths: Vec<u32> = batch.rows().iter().map(|row| row.indices.len() as u32).collect();
    let (missing_rows, missing_indices): (Vec<u32>, Vec<u32>) =
        batch.missing.iter().map(|&(row, index)| (row as u32, index)).unzip();
    for integers in [&lengths, &batch.indices, &missing_rows, &missing_indices] {
        put_integers(integers, out);
    }
    for floats in [&batch.values, &batch.targets, &batch.weights] {
        put_floats(floats, out);
    }
}

/// Fills the cleared `batch`, and checks it.
pub(super) fn decode(mut bytes: &[u8], batch: &mut Batch) -> Result<()> {
    if take_batch(&mut bytes, batch).is_none() || !bytes.is_empty() || batch.validate().is_err() {
        batch.clear();
        return Err(damaged("a block does not hold valid rows"));
    }
    Ok(())
}

fn take_batch(bytes: &mut &[u8], batch: &mut Batch) -> Option<()> {
    let (mut lengths, mut missing_rows, mut missing_indices) = (Vec::new(), Vec::new(), Vec::new());
    for integers in [&mut lengths, &mut batch.indices, &mut missing_rows, &mut missing_indices] {
        take_integers(bytes, integers)?;
    }
    take_floats(bytes, batch.indices.len(), &mut batch.values)?;
    take_floats(bytes, lengths.len(), &mut batch.targets)?;
    take_floats(bytes, lengths.len(), &mut batch.weights)?;
    let mut end = 0usize;
    batch.ends.extend(lengths.iter().map(|&length| {
        end = end.saturating_add(length as usize);
        end
    }));
    batch.missing.extend(missing_rows.iter().map(|&row| row as usize).zip(missing_indices.iter().copied()));
    (missing_rows.len() == missing_indices.len()).then_some(())
}

fn put_integers(integers: &[u32], out: &mut Vec<u8>) {
    out.extend((integers.len() as u32).to_le_bytes());
    match integers.iter().copied().max().unwrap_or(0) {
        ..0x100 => put(1, integers, out, |integer| [integer as u8]),
        0x100..0x1_0000 => put(2, integers, out, |integer| (integer as u16).to_le_bytes()),
        _ => put(4, integers, out, u32::to_le_bytes),
    }
}

fn take_integers(bytes: &mut &[u8], out: &mut Vec<u32>) -> Option<()> {
    let count = u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?) as usize;
    match bytes.split_off_first()? {
        1 => take(bytes, count, out, |[byte]| byte.into()),
        2 => take(bytes, count, out, |pair| u16::from_le_bytes(pair).into()),
        4 => take(bytes, count, out, u32::from_le_bytes),
        _ => None,
    }
}

fn put_floats(floats: &[f64], out: &mut Vec<u8>) {
    let first = floats.first().copied().unwrap_or(0.0);
    if round_trip(floats, |_| first) {
        put(SAME, &[first], out, f64::to_le_bytes);
    } else if round_trip(floats, |value| f64::from(value as i8)) {
        put(BYTE, floats, out, |value| (value as i8).to_le_bytes());
    } else if round_trip(floats, |value| f64::from(value as f32)) {
        put(SINGLE, floats, out, |value| (value as f32).to_le_bytes());
    } else if round_trip(floats, |value| from_decimal(to_decimal(value))) {
        put(DECIMAL, floats, out, |value| to_decimal(value).to_le_bytes());
    } else {
        put(DOUBLE, floats, out, f64::to_le_bytes);
    }
}

fn take_floats(bytes: &mut &[u8], count: usize, out: &mut Vec<f64>) -> Option<()> {
    match *bytes.split_off_first()? {
        SAME => take(bytes, 1, out, f64::from_le_bytes).map(|()| out.resize(count, out[0])),
        BYTE => take(bytes, count, out, |byte| i8::from_le_bytes(byte).into()),
        DECIMAL => take(bytes, count, out, |word| from_decimal(i32::from_le_bytes(word))),
        SINGLE => take(bytes, count, out, |word| f32::from_le_bytes(word).into()),
        DOUBLE => take(bytes, count, out, f64::from_le_bytes),
        _ => None,
    }
}

fn round_trip(floats: &[f64], encode_and_decode: impl Fn(f64) -> f64) -> bool {
    floats.iter().all(|&value| encode_and_decode(value).to_bits() == value.to_bits())
}

/// With as many digits as fit. Trailing zeros do no harm, since the quotient is the same.
fn to_decimal(value: f64) -> i32 {
    let power = POWERS.partition_point(|power| value.abs() * power < DIGITS_LIMIT - 1.0).saturating_sub(1);
    ((value * POWERS[power] + 0.5f64.copysign(value)) as i32) << POWER_BITS | power as i32
}

/// Padded with NaN, which no valid value is, so that a lookup needs no check.
const DIVISORS: [f64; 1 << POWER_BITS] = {
    let mut all = [f64::NAN; 1 << POWER_BITS];
    all.split_at_mut(POWERS.len()).0.copy_from_slice(&POWERS);
    all
};

#[inline(always)]
fn from_decimal(word: i32) -> f64 {
    f64::from(word >> POWER_BITS) / DIVISORS[word as usize % DIVISORS.len()]
}

fn put<T: Copy, const N: usize>(tag: u8, items: &[T], out: &mut Vec<u8>, bytes_of: impl Fn(T) -> [u8; N]) {
    out.push(tag);
    out.extend(items.iter().flat_map(|&item| bytes_of(item)));
}

fn take<T: Copy, const N: usize>(
    bytes: &mut &[u8],
    count: usize,
    out: &mut Vec<T>,
    item: impl Fn([u8; N]) -> T,
) -> Option<()> {
    let (stored, _) = bytes.split_off(..count.checked_mul(N)?)?.as_chunks();
    out.reserve(count);
    // Left to itself, the compiler does not vectorise a loop with a lookup.
    let (eights, rest) = stored.as_chunks::<8>();
    onlearn_math::simd::vectorised(
        #[inline(always)]
        || {
            for &[a, b, c, d, e, f, g, h] in eights {
                out.extend_from_slice(&[item(a), item(b), item(c), item(d), item(e), item(f), item(g), item(h)]);
            }
        },
    );
    out.extend(rest.iter().map(|&stored| item(stored)));
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_take_the_narrowest_exact_encoding() {
        let cases: [(&[f64], u8); 8] = [
            (&[], SAME),
            (&[f64::NAN, f64::NAN], SAME),
            (&[-128.0, 0.0, 127.0], BYTE),
            (&[0.0, -0.0], SINGLE),
            (&[0.5, f64::NAN, 1e10], SINGLE),
            (&[0.1, -0.123_456_7, 9.999_999e-12, 60_000_001.0], DECIMAL),
            (&[0.1, 0.123_456_789], DOUBLE),
            (&[1e150, 5e-324], DOUBLE),
        ];
        for (floats, tag) in cases {
            let (mut bytes, mut back) = (Vec::new(), Vec::new());
            put_floats(floats, &mut bytes);
            assert_eq!(bytes[0], tag, "{floats:?}");
            take_floats(&mut &bytes[..], floats.len(), &mut back).unwrap();
            assert!(back.iter().map(|value| value.to_bits()).eq(floats.iter().map(|value| value.to_bits())));
        }
    }
}
