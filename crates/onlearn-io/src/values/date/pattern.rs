//! The patterns of Java's `SimpleDateFormat`, which ARFF uses to declare a date.
//!
//! They are not translated for jiff, which has no counterpart of `k`, `K`, `z`, or of `S` as a count of milliseconds.

use super::clock::{Clock, full_year};
use super::scan::Scan;
use onlearn_core::text::quoted;
use onlearn_core::{Error, Result};

/// A pattern such as `yyyy-MM-dd HH:mm`. Fields that it leaves out are those of 1970-01-01 00:00 UTC.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DatePattern(Vec<Piece>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Piece {
    Literal(u8),
    /// A letter, and how often it is repeated.
    Field(u8, usize),
}

impl Piece {
    fn is_numeric(self) -> bool {
        matches!(self, Self::Field(b'M' | b'L', ..3))
            || matches!(self, Self::Field(letter, _) if b"yYdDHkKhmsSu".contains(&letter))
    }
}

impl DatePattern {
    /// What ARFF assumes when a date attribute gives no pattern.
    pub const DEFAULT: &str = "yyyy-MM-dd'T'HH:mm:ss";

    pub fn new(pattern: &str) -> Result<Self> {
        let refusal = |cause: String| Error::data(format!("the date pattern {} {cause}", quoted(pattern)));
        let (mut pieces, mut in_quotes) = (Vec::new(), false);
        for run in pattern.as_bytes().chunk_by(|a, b| a == b) {
            match run[0] {
                b'\'' => {
                    pieces.extend(std::iter::repeat_n(Piece::Literal(b'\''), run.len() / 2));
                    in_quotes ^= run.len() % 2 == 1;
                }
                byte if in_quotes || !byte.is_ascii_alphabetic() => {
                    pieces.extend(run.iter().map(|_| Piece::Literal(byte)))
                }
                letter if b"yYMLdDHkKhmsSuEazZX".contains(&letter) => pieces.push(Piece::Field(letter, run.len())),
                letter => {
                    let letter = char::from(letter);
                    return Err(refusal(format!(
                        "has the field {letter}, which is not read; declare the column a string"
                    )));
                }
            }
        }
        if in_quotes { Err(refusal("has a quote that is never closed".to_owned())) } else { Ok(Self(pieces)) }
    }

    /// The number that `cell` stands for, if all of it fits the pattern.
    pub fn parse(&self, cell: &[u8]) -> Option<f64> {
        let mut scan = Scan(cell.trim_ascii());
        let (mut year, mut month, mut day, mut day_of_year) = (1970, 1, 1, None);
        let (mut clock, mut twelve_hours) = (Clock::default(), false);
        for (at, &piece) in self.0.iter().enumerate() {
            match piece {
                Piece::Literal(byte) => _ = scan.one_of(&[byte])?,
                Piece::Field(letter, width) if piece.is_numeric() => {
                    // A field's width counts only where the next number follows with nothing between.
                    let abuts = self.0.get(at + 1).is_some_and(|next| next.is_numeric());
                    let before = scan.skip_spaces().0.len();
                    let value = scan.number(if abuts { width.min(9) } else { 9 })?;
                    let digits = before - scan.0.len();
                    match letter {
                        b'y' | b'Y' if width <= 2 && digits == 2 => year = full_year(value),
                        b'y' | b'Y' => year = value,
                        b'M' | b'L' => month = value,
                        b'd' => day = value,
                        b'D' => day_of_year = Some(value),
                        b'H' => clock.hour = value,
                        b'k' => clock.hour = if value == 24 { 0 } else { value },
                        b'h' | b'K' => (clock.hour, twelve_hours) = (value, true),
                        b'm' => clock.minute = value,
                        b's' => clock.second = value,
                        // Java counts milliseconds here; more digits than three can only be a fraction.
                        b'S' => clock.nanosecond = value * 10u32.pow(9 - digits.max(3) as u32),
                        _ => {}
                    }
                }
                Piece::Field(b'M' | b'L', _) => month = scan.month()?,
                Piece::Field(b'E', _) => _ = scan.weekday()?,
                Piece::Field(b'a', _) => clock.afternoon = Some(scan.half_day()?),
                Piece::Field(..) => clock.offset = scan.zone()?,
            }
        }
        clock.afternoon = (twelve_hours && clock.hour <= 12).then(|| clock.afternoon.unwrap_or(false));
        let date = jiff::civil::date(1970, 1, 1).with().year(year.try_into().ok()?);
        let date = match day_of_year {
            Some(ordinal) => date.day_of_year(ordinal.try_into().ok()?),
            None => date.month(month.try_into().ok()?).day(day.try_into().ok()?),
        };
        clock.on(date.build().ok()?).filter(|_| scan.0.is_empty())
    }
}
