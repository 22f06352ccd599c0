//! Readers and writers of data files, internal to onlearn.
//!
//! Data flows `bytes` → `records` → `encoder` → `rows`, and `convert` writes rows out again. Each imports only from
//! those before it, and from three that lie beneath `records`: `values`, `options` and the model's `schema`.

mod bytes;
mod convert;
mod encoder;
mod options;
mod records;
mod rows;
mod schema;
mod values;

pub use self::bytes::decode;
pub use convert::convert;
pub use encoder::copied::Copied;
pub use encoder::log::OwnedRecord;
pub use encoder::logged::{Logged, Offered};
pub use encoder::table::memory;
pub use options::{Format, Input, LogColumn, LogColumns, OnError, Purpose, ReadOptions, Resources, Separator};
pub use records::LOOK_AHEAD_ROWS;
pub use rows::Reader;
pub use schema::{Classes, ColumnInfo, Label, Schema, infer_task};
pub use values::date::{self, DateOrder};
pub use values::{Decimal, fold, words};
