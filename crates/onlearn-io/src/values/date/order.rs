//! The order of day, month and year, where a date does not show it.

use crate::values::choose;
use onlearn_core::{Error, Result};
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
    pub(super) const ALL: [Self; 3] = [Self::DayFirst, Self::MonthFirst, Self::YearFirst];
    const NAMES: [(Self, &[&str]); 3] =
        [(Self::DayFirst, &["dmy"]), (Self::MonthFirst, &["mdy"]), (Self::YearFirst, &["ymd"])];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1[0]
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
        choose("date order", name, &Self::NAMES)
    }
}
