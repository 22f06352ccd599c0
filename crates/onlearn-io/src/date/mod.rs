//! Dates and times as one number: days since 1970-01-01 00:00 UTC. A time with no zone counts as UTC, and a time
//! with no date as one on that first day.

mod pattern;
mod scan;
mod spelling;

pub use pattern::DatePattern;

use onlearn_core::{Error, Result, text};
use serde::{Deserialize, Serialize};

/// How to read a date such as `03/04/05`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
    YearFirst,
}

impl DateOrder {
    const ALL: [Self; 3] = [Self::DayFirst, Self::MonthFirst, Self::YearFirst];

    pub fn name(self) -> &'static str {
        match self {
            Self::DayFirst => "dmy",
            Self::MonthFirst => "mdy",
            Self::YearFirst => "ymd",
        }
    }
}

impl std::fmt::Display for DateOrder {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.name())
    }
}

impl std::str::FromStr for DateOrder {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|order| order.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| text::unknown("date order", name, Self::ALL.map(Self::name)))
    }
}

/// The number that `cell` stands for. A spelling that leaves no doubt ignores `order`; any other needs one.
/// A plain number such as `20240131` is never a date.
pub fn parse(cell: &[u8], order: Option<DateOrder>) -> Option<f64> {
    spelling::read(cell)?.days(order)
}

/// Whether `cell` is a date or a time in some order.
pub fn is_date(cell: &[u8]) -> bool {
    DateSurvey::default().observe(cell)
}

/// The number for an instant counted from 1970. Every format goes through here, so all round alike.
pub fn from_unix(seconds: i64, nanoseconds: u32) -> f64 {
    (seconds as f64 + f64::from(nanoseconds) / 1e9) / 86_400.0
}

/// The shortest ISO 8601 spelling, in UTC, that [`parse`] reads as `days`; `None` outside the years 0 to 9999.
pub fn to_iso(days: f64) -> Option<String> {
    let seconds = days * 86_400.0;
    let spelled = |digits: u32| {
        let ticks = ((seconds - seconds.floor()) * 10f64.powi(digits as i32)).round() as i64;
        let since = jiff::SignedDuration::from_secs(seconds.floor() as i64)
            .checked_add(jiff::SignedDuration::from_nanos(ticks * 10i64.pow(9 - digits)))?;
        let moment = jiff::civil::date(1970, 1, 1).at(0, 0, 0, 0).checked_add(since).ok()?;
        let midnight = moment.time() == jiff::civil::Time::midnight();
        (moment.year() >= 0).then(|| if midnight { moment.date().to_string() } else { moment.to_string() })
    };
    (0..=9).filter_map(spelled).find(|text| parse(text.as_bytes(), None) == Some(days))
}

/// What a column's cells say about its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// No cell depends on the order.
    Unneeded,
    Settled(DateOrder),
    /// Day first and month first both fit every cell, and give different dates.
    Ambiguous,
    /// No one order fits every cell.
    Mixed,
}

/// Finds the order of a column of dates.
#[derive(Clone, Debug, Default)]
pub struct DateSurvey {
    /// In the order of `DateOrder::ALL`.
    ruled_out: [bool; 3],
    needs_order: bool,
    orders_differ: bool,
}

impl DateSurvey {
    /// Takes a cell into account. False, and nothing changes, if it is not a date.
    pub fn observe(&mut self, cell: &[u8]) -> bool {
        let Some(written) = spelling::read(cell) else { return false };
        if written.days(None).is_some() {
            return true;
        }
        let readings = DateOrder::ALL.map(|order| written.days(Some(order)));
        if readings == [None; 3] {
            return false;
        }
        self.ruled_out.iter_mut().zip(readings).for_each(|(out, reading)| *out |= reading.is_none());
        self.needs_order = true;
        // Nobody who writes dots puts the month first, unless a cell proves it.
        self.orders_differ |= !written.is_dotted() && readings[0] != readings[1];
        true
    }

    /// A two-digit year is taken to come first only where nothing else fits.
    pub fn verdict(&self) -> Verdict {
        match self.ruled_out {
            _ if !self.needs_order => Verdict::Unneeded,
            [false, false, _] if self.orders_differ => Verdict::Ambiguous,
            [false, ..] => Verdict::Settled(DateOrder::DayFirst),
            [_, false, _] => Verdict::Settled(DateOrder::MonthFirst),
            [.., false] => Verdict::Settled(DateOrder::YearFirst),
            _ => Verdict::Mixed,
        }
    }
}

/// A time of day, with its zone.
#[derive(Clone, Copy, Debug, Default)]
struct Clock {
    hour: u32,
    minute: u32,
    second: u32,
    nanosecond: u32,
    afternoon: Option<bool>,
    /// Seconds east of UTC.
    offset: i32,
}

impl Clock {
    fn on(self, year: u32, month: u32, day: u32) -> Option<f64> {
        let date = jiff::civil::Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()?;
        let hour = match self.afternoon {
            Some(_) if self.hour > 12 => return None,
            Some(afternoon) => self.hour % 12 + 12 * u32::from(afternoon),
            None => self.hour,
        };
        let end_of_day = (hour, self.minute, self.second, self.nanosecond) == (24, 0, 0, 0);
        // Second 60 is a leap second.
        if (hour > 23 && !end_of_day) || self.minute > 59 || self.second > 60 {
            return None;
        }
        let midnight = date.duration_since(jiff::civil::date(1970, 1, 1)).as_secs();
        let seconds = i64::from(3600 * hour + 60 * self.minute + self.second) - i64::from(self.offset);
        Some(from_unix(midnight + seconds, self.nanosecond))
    }
}

/// As POSIX has it, 69 is 1969 and 68 is 2068. A pivot that moved with today's date would change models.
fn full_year(two_digits: u32) -> u32 {
    two_digits + if two_digits < 69 { 2000 } else { 1900 }
}
