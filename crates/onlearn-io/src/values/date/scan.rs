//! The pieces that dates are made of.

use crate::values::parse_index;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// Hours east of UTC: the names of RFC 2822, and the European ones that have one meaning.
const ZONES: [(&str, i32); 16] = [
    ("z", 0),
    ("ut", 0),
    ("utc", 0),
    ("gmt", 0),
    ("est", -5),
    ("edt", -4),
    ("cst", -6),
    ("cdt", -5),
    ("mst", -7),
    ("mdt", -6),
    ("pst", -8),
    ("pdt", -7),
    ("cet", 1),
    ("cest", 2),
    ("eet", 2),
    ("eest", 3),
];

/// The rest of a cell. A method that finds nothing takes nothing.
#[derive(Clone, Copy)]
pub(super) struct Scan<'a>(pub &'a [u8]);

impl<'a> Scan<'a> {
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let found = read(&mut ahead)?;
        *self = ahead;
        Some(found)
    }

    pub fn one_of(&mut self, choices: &[u8]) -> Option<u8> {
        let (&byte, rest) = self.0.split_first().filter(|(byte, _)| choices.contains(byte))?;
        self.0 = rest;
        Some(byte)
    }

    pub fn skip(&mut self, choices: &[u8]) {
        self.take(|byte| choices.contains(byte));
    }

    pub fn take(&mut self, is_wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        self.0.split_off(..self.0.iter().take_while(|byte| is_wanted(byte)).count()).unwrap_or_default()
    }

    /// Spaces, with the no-break ones that spreadsheets put before "PM".
    pub fn skip_spaces(&mut self) -> &mut Self {
        while let [b' ' | b'\t', rest @ ..] | [0xc2, 0xa0, rest @ ..] | [0xe2, 0x80, 0xaf, rest @ ..] = self.0 {
            self.0 = rest;
        }
        self
    }

    /// One digit or more, up to `most`, which is at most 9.
    pub fn number(&mut self, most: usize) -> Option<u32> {
        let count = self.0.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| self.digits(count))?
    }

    pub fn digits(&mut self, count: usize) -> Option<u32> {
        let (digits, rest) = self.0.split_at_checked(count)?;
        let value = parse_index(digits)?;
        self.0 = rest;
        Some(value as u32)
    }

    /// The digits after a decimal point, in nanoseconds.
    pub fn fraction(&mut self) -> Option<u32> {
        let digits = self.take(u8::is_ascii_digit);
        Some(Scan(digits).number(9)? * 10u32.pow(9 - digits.len().min(9) as u32))
    }

    /// The position of the name that the next word spells, whole or by its first `shortest` letters or more.
    #[inline]
    pub fn name(&mut self, names: &[&str], shortest: usize) -> Option<usize> {
        // Most cells that come here are codes, whose first letter already says no.
        let first = self.0.first()? | 0x20;
        names.iter().find(|name| name.as_bytes()[0] == first)?;
        let word = Self(self.0).take(u8::is_ascii_alphabetic);
        let spells = |name: &&str| {
            word.len() >= shortest.min(name.len())
                && name.as_bytes().get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
        };
        names.iter().position(spells).inspect(|_| self.0 = &self.0[word.len()..])
    }

    pub fn month(&mut self) -> Option<u32> {
        self.name(&MONTHS, 3).map(|at| at as u32 + 1)
    }

    pub fn weekday(&mut self) -> Option<usize> {
        self.name(&WEEKDAYS, 3)
    }

    /// True for "pm" or "p.m.", false for "am".
    pub fn half_day(&mut self) -> Option<bool> {
        self.attempt(|scan| {
            let half = scan.one_of(b"aApP")?;
            scan.one_of(b".");
            scan.one_of(b"mM")?;
            scan.one_of(b".");
            Some(half.eq_ignore_ascii_case(&b'p'))
        })
    }

    /// Seconds east of UTC, from a name, an offset, or both as in `GMT+2`.
    pub fn zone(&mut self) -> Option<i32> {
        let named = self.name(&ZONES.map(|(name, _)| name), usize::MAX).map(|at| 3600 * ZONES[at].1);
        self.attempt(Self::offset).or(named)
    }

    fn offset(&mut self) -> Option<i32> {
        let sign = if self.one_of(b"+-")? == b'-' { -1 } else { 1 };
        let hours = self.number(2)?;
        let minutes = if self.one_of(b":").is_some() { self.digits(2)? } else { self.digits(2).unwrap_or(0) };
        (hours <= 18 && minutes < 60).then_some(sign * (3600 * hours + 60 * minutes) as i32)
    }
}
