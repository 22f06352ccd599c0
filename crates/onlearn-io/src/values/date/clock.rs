//! Times of day. jiff's parsers refuse `24:00` and the names of zones, and read a leap second as the one before it.

use super::scan::Scan;
use jiff::civil::Date;

/// The number for an instant counted from 1970. Every format goes through here, so all round alike.
pub fn from_unix(seconds: i64, nanoseconds: u32) -> f64 {
    (seconds as f64 + f64::from(nanoseconds) / 1e9) / 86_400.0
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Clock {
    pub hour: u32,
    pub minute: u32,
    pub second: u32,
    pub nanosecond: u32,
    pub afternoon: Option<bool>,
    /// Seconds east of UTC.
    pub offset: i32,
}

impl Clock {
    /// `9:30`, `09:30:15.25+01:00` or `9 pm`; if `is_basic`, also `093015`.
    pub fn read(scan: &mut Scan<'_>, is_basic: bool) -> Option<Self> {
        let hour = scan.number(2)?;
        let is_joined = is_basic && scan.0.first().is_some_and(u8::is_ascii_digit);
        let mut sixtieths =
            || scan.attempt(|scan| (is_joined || scan.one_of(b":").is_some()).then(|| scan.digits(2))?);
        let (minute, second) = (sixtieths(), sixtieths());
        let fraction = scan.attempt(|scan| second.and(scan.one_of(b".,")).and_then(|_| scan.fraction()));
        let afternoon = scan.skip_spaces().half_day();
        let is_whole = if is_joined { second.is_some() } else { minute.is_some() || afternoon.is_some() };
        let [minute, second, nanosecond] = [minute, second, fraction].map(Option::unwrap_or_default);
        let offset = is_whole.then(|| scan.skip_spaces().zone().unwrap_or(0))?;
        Some(Self { hour, minute, second, nanosecond, afternoon, offset })
    }

    pub fn on(self, date: Date) -> Option<f64> {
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
        let midnight = date.duration_since(const { jiff::civil::date(1970, 1, 1) }).as_secs();
        let seconds = i64::from(3600 * hour + 60 * self.minute + self.second) - i64::from(self.offset);
        Some(from_unix(midnight + seconds, self.nanosecond))
    }
}

/// As POSIX has it, 69 is 1969 and 68 is 2068. A pivot that moved with today's date would change models.
pub(super) fn full_year(two_digits: u32) -> u32 {
    two_digits + if two_digits < 69 { 2000 } else { 1900 }
}
