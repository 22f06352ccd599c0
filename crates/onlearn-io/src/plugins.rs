//! The binary formats, as the reader sees them.

use crate::source::{ColumnSource, Payload, Request, RowSource};
use crate::{Format, cache, mat};
use onlearn_core::{Error, Result};
use std::io::Read;

pub(crate) enum Plugin {
    Rows(Box<dyn RowSource>),
    #[cfg_attr(not(feature = "parquet"), expect(dead_code))]
    Columns(Box<dyn ColumnSource>),
}

/// The binary format that starts with `head`.
pub(crate) fn sniff(head: &[u8]) -> Option<Format> {
    match head {
        // Text may start with these letters too, but a page header or a short footer comes next.
        [b'P', b'A', b'R', b'1' | b'E', 0x15, ..] => Some(Format::Parquet),
        [b'P', b'A', b'R', b'1' | b'E', rest @ ..] if rest.contains(&0) => Some(Format::Parquet),
        _ if head.starts_with(&cache::MAGIC[..4]) => Some(Format::Cache),
        _ => mat::recognises(head).then_some(Format::Mat),
    }
}

pub(crate) fn open(format: Format, payload: Payload, request: &Request<'_>) -> Result<Plugin> {
    match format {
        Format::Mat => Ok(Plugin::Rows(Box::new(mat::open(payload, request)?))),
        Format::Cache => {
            let bytes: Box<dyn Read + Send> = match payload {
                Payload::File(file) => Box::new(file),
                Payload::Stream(stream) => stream,
            };
            Ok(Plugin::Rows(Box::new(cache::CacheSource::open(bytes, request)?)))
        }
        #[cfg(feature = "parquet")]
        Format::Parquet => Ok(Plugin::Columns(Box::new(crate::parquet::ParquetSource::open(payload, request)?))),
        _ => Err(Error::data(format!("this build does not read {format}; turn on the Cargo feature of that name"))),
    }
}
