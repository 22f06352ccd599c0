//! The binary formats, as the reader sees them.
#![allow(dead_code)]

use crate::Format;
use crate::source::{ColumnSource, Payload, Request, RowSource};
use onlearn_core::{Error, Result};

pub(crate) enum Plugin {
    Rows(Box<dyn RowSource>),
    Columns(Box<dyn ColumnSource>),
}

/// The binary format that starts with `head`.
pub(crate) fn sniff(_head: &[u8]) -> Option<Format> {
    None
}

pub(crate) fn open(format: Format, _payload: Payload, _request: &Request<'_>) -> Result<Plugin> {
    Err(Error::data(format!("this build does not read {format}")))
}
