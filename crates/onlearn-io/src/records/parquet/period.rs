//! A pandas period, which a file holds as a count of its own lengths since 1970.

use crate::values::date;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Period {
    Year,
    Quarter,
    Month,
    /// It ends so many days after a Sunday.
    Week(i64),
    /// A day or a part of one.
    Short {
        per_day: i64,
    },
}

impl Period {
    pub fn named(frequency: &str) -> Option<Self> {
        let frequency = frequency.trim_start_matches(|c: char| c.is_ascii_digit());
        let (unit, end) = frequency.split_once('-').unwrap_or((frequency, "SUN"));
        let short = |per_day| Self::Short { per_day };
        Some(match unit {
            "Y" | "A" => Self::Year,
            "Q" => Self::Quarter,
            "M" => Self::Month,
            "W" => {
                Self::Week(["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"].iter().position(|&day| day == end)? as i64)
            }
            "D" => short(1),
            "h" | "H" => short(24),
            "min" | "T" => short(1440),
            "s" | "S" => short(86_400),
            "ms" | "L" => short(86_400_000),
            _ => return None,
        })
    }

    /// As pandas spells it, so that the file, its data frame and its CSV are read alike.
    pub fn spell(self, count: i64) -> String {
        let year = |per_year: i64| count.div_euclid(per_year).saturating_add(1970);
        let day = |days: f64| date::to_iso(days).unwrap_or_else(|| count.to_string());
        match self {
            Self::Year => year(1).to_string(),
            Self::Quarter => format!("{}Q{}", year(4), count.rem_euclid(4) + 1),
            Self::Month => format!("{}-{:02}", year(12), count.rem_euclid(12) + 1),
            Self::Week(end) => {
                let last = 7.0 * count as f64 + (end - 4) as f64;
                format!("{}/{}", day(last - 6.0), day(last))
            }
            Self::Short { per_day } => {
                let milliseconds = count.saturating_mul(86_400_000 / per_day);
                day(date::from_unix(milliseconds.div_euclid(1000), 1_000_000 * milliseconds.rem_euclid(1000) as u32))
            }
        }
    }
}
