//! The usual spellings of dates and times.

use super::scan::{Number, Scan};
use super::{Clock, DateOrder, full_year};

const LONGEST: usize = 80;

/// A date as it was written, before its order is known.
pub(super) struct Written {
    day: Day,
    clock: Clock,
}

#[derive(Clone, Copy)]
enum Day {
    /// Year, month and day.
    Known(u32, u32, u32),
    /// Three numbers, of which the first has at most two digits.
    Unordered { parts: [Number; 3], separator: u8 },
}

impl Written {
    pub fn days(&self, order: Option<DateOrder>) -> Option<f64> {
        match self.day {
            Day::Known(year, month, day) => self.clock.on(year, month, day),
            Day::Unordered { parts: [first, second, third], .. } => match order? {
                DateOrder::DayFirst => self.clock.on(year(third)?, second.value, first.value),
                DateOrder::MonthFirst => self.clock.on(year(third)?, first.value, second.value),
                DateOrder::YearFirst => self.clock.on(year(first)?, second.value, short(third)?),
            },
        }
    }

    pub fn is_dotted(&self) -> bool {
        matches!(self.day, Day::Unordered { separator: b'.', .. })
    }
}

pub(super) fn read(cell: &[u8]) -> Option<Written> {
    let cell = Some(cell.trim_ascii()).filter(|cell| cell.len() <= LONGEST)?;
    let mut scan = Scan(cell);
    if scan.weekday().is_some() {
        scan.skip(b"., ");
    }
    let forms: [fn(&mut Scan<'_>) -> Option<Written>; 6] =
        [numeric, month_named_first, month_named_second, compact, unix_date, time_alone];
    forms.into_iter().find_map(|form| {
        let mut scan = scan;
        form(&mut scan).filter(|_| scan.0.is_empty())
    })
}

/// `2024-01-31`, `2024-01`, `31/1/2024`, `01/2024` or `31.01.24`.
fn numeric(scan: &mut Scan<'_>) -> Option<Written> {
    let first = scan.number(4)?;
    let separator = scan.one_of(b"-/.")?;
    let second = scan.number(4)?;
    if scan.0.is_empty() {
        // With a dot it is a decimal, and with another year more likely a code or a range.
        let (year, month) = if first.digits == 4 { (first, second) } else { (second, first) };
        let plausible = separator != b'.' && month.digits == 2 && (1800..2200).contains(&year.value);
        return plausible.then(|| Written { day: Day::Known(year.value, month.value, 1), clock: Clock::default() });
    }
    scan.one_of(&[separator])?;
    let third = scan.number(4)?;
    let day = match (first.digits, second.digits, third.digits) {
        (4, ..=2, ..=2) => Day::Known(first.value, second.value, third.value),
        // 1.2.10 is a version.
        (1, _, 2) | (_, 1, 2) if separator == b'.' => return None,
        (..=2, ..=2, 2 | 4) => Day::Unordered { parts: [first, second, third], separator },
        _ => return None,
    };
    with_time(scan, day)
}

/// `January 31st, 2024` or `Jan 2024`.
fn month_named_first(scan: &mut Scan<'_>) -> Option<Written> {
    let month = scan.month()?;
    gap(scan);
    let day = match scan.digits(4) {
        Some(year) => Day::Known(year, month, 1),
        None => {
            let day = day_of_month(scan)?;
            Day::Known(year(scan.number(4)?)?, month, day)
        }
    };
    with_time(scan, day)
}

/// `31 January 2024`, `31-Jan-24`, `31JAN2024` or `2024-Jan-31`.
fn month_named_second(scan: &mut Scan<'_>) -> Option<Written> {
    let leading_year = scan.digits(4).inspect(|_| gap(scan));
    let leading = leading_year.or_else(|| day_of_month(scan))?;
    let month = scan.month()?;
    gap(scan);
    let last = scan.number(4)?;
    let day = match leading_year {
        Some(year) => Day::Known(year, month, short(last)?),
        None => Day::Known(year(last)?, month, leading),
    };
    with_time(scan, day)
}

/// `20240131T093000Z`.
fn compact(scan: &mut Scan<'_>) -> Option<Written> {
    let day = Day::Known(scan.digits(4)?, scan.digits(2)?, scan.digits(2)?);
    scan.one_of(b"T ")?;
    let clock = scan.attempt(clock).or_else(|| {
        let (hour, minute, second) = (scan.digits(2)?, scan.digits(2)?, scan.digits(2)?);
        Some(rest_of_clock(scan, Clock { hour, minute, second, ..Clock::default() }))
    })?;
    Some(Written { day, clock })
}

/// `Jan 31 09:30:00 UTC 2024`.
fn unix_date(scan: &mut Scan<'_>) -> Option<Written> {
    let month = scan.month()?;
    gap(scan);
    let (day, clock) = (day_of_month(scan)?, clock(scan)?);
    scan.skip_spaces();
    Some(Written { day: Day::Known(scan.digits(4)?, month, day), clock })
}

/// With no zone, because `09:00-17:00` is a range.
fn time_alone(scan: &mut Scan<'_>) -> Option<Written> {
    Some(Written { day: Day::Known(1970, 1, 1), clock: clock(scan).filter(|clock| clock.offset == 0)? })
}

fn with_time(scan: &mut Scan<'_>, day: Day) -> Option<Written> {
    if scan.0.is_empty() {
        return Some(Written { day, clock: Clock::default() });
    }
    scan.one_of(b"Tt ,_:")?;
    scan.skip_spaces();
    scan.name(&["at"], 2);
    scan.skip_spaces();
    Some(Written { day, clock: clock(scan)? })
}

/// `9:30`, `09:30:15.25+01:00` or `9 pm`.
fn clock(scan: &mut Scan<'_>) -> Option<Clock> {
    let sixtieths = |scan: &mut Scan<'_>| scan.one_of(b":").and_then(|_| scan.digits(2));
    let hour = scan.number(2)?.value;
    let (minute, second) = (scan.attempt(sixtieths), scan.attempt(sixtieths));
    if second.is_none() && matches!(scan.0, [b'.' | b',', ..]) {
        return None;
    }
    let start = Clock { hour, minute: minute.unwrap_or(0), second: second.unwrap_or(0), ..Clock::default() };
    Some(rest_of_clock(scan, start)).filter(|clock| minute.is_some() || clock.afternoon.is_some())
}

fn rest_of_clock(scan: &mut Scan<'_>, start: Clock) -> Clock {
    let nanosecond = scan.attempt(|scan| scan.one_of(b".,").and_then(|_| scan.fraction())).unwrap_or(0);
    scan.skip_spaces();
    let afternoon = scan.half_day();
    scan.skip_spaces();
    Clock { nanosecond, afternoon, offset: scan.zone().unwrap_or(0), ..start }
}

/// `31`, `31st` or `31st of`, and what parts it from the next field.
fn day_of_month(scan: &mut Scan<'_>) -> Option<u32> {
    let day = scan.number(2).filter(|_| !scan.0.first().is_some_and(u8::is_ascii_digit))?;
    scan.name(&["st", "nd", "rd", "th"], 2);
    gap(scan);
    scan.name(&["of"], 2);
    scan.skip_spaces();
    Some(day.value)
}

fn gap(scan: &mut Scan<'_>) {
    scan.skip(b" -/.,");
}

fn short(number: Number) -> Option<u32> {
    (number.digits <= 2).then_some(number.value)
}

fn year(number: Number) -> Option<u32> {
    match number.digits {
        2 => Some(full_year(number.value)),
        4 => Some(number.value),
        _ => None,
    }
}
