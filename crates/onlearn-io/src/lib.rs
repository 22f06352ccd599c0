//! Readers and writers of data files, internal to onlearn.
//!
//! An input becomes plain bytes (`stream`, `decode`), which are cut into chunks and parsed on several threads
//! (`pipeline`, `formats`, `table`). The `reader` takes the parsed blocks in order and gives their labels classes.

mod access;
mod block;
mod cache;
mod convert;
mod fields;
mod formats;
mod guard;
mod mat;
mod number;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod pipeline;
mod plugins;
mod reader;
mod schema;
mod source;
mod spelling;
mod stream;
mod table;

pub mod date;
pub mod decode;
pub mod words;

pub use convert::convert;
pub use date::DateOrder;
pub use options::{Decimal, Format, Input, OnError, Purpose, ReadOptions, Resources, Separator};
pub use reader::{LOOK_AHEAD_ROWS, Reader};
pub use schema::{Classes, ColumnInfo, Label, Schema, infer_task};
pub use table::memory;
