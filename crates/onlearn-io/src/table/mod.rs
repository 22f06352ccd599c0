//! Tables: typed columns, whatever format they come in.
//!
//! A format yields records (`record`). The first of them are surveyed (`survey`, `profile`), which gives the columns
//! their types (`columns`) or their places in a model (`matching`). The `plan` then turns `cells` into features.

mod cells;
mod columns;
mod look_ahead;
mod matching;
mod open;
mod parser;
mod plain;
mod plan;
mod profile;
mod record;
mod survey;

pub mod memory;

pub(crate) use columns::{TARGET_NAMES, loose};
pub(crate) use open::{open_columns, open_text};
pub(crate) use record::{Cursor, Header, Layout, Raw, Record, Stated};
