//! From an input's bytes to plain ones: decompressed, and in UTF-8 where they were wider text.

mod compression;
mod encoding;
mod foreign;

pub use compression::{Compression, Compressor};
pub use encoding::Encoding;

use super::head::{Head, Source};
use onlearn_core::{Error, Result};
use std::borrow::Cow;

/// An input with its wrapping taken off.
pub struct Decoded {
    /// Gives whatever has arrived. `Error::from` turns its failures into the project's own.
    pub reader: Source,
    /// The outermost compression.
    pub compression: Option<Compression>,
    pub encoding: Encoding,
}

/// Recognises compression and encoding by content. On a pipe it waits for no more than the first line.
pub fn open(source: Source) -> Result<Decoded> {
    const MOST_LAYERS: usize = 3;
    let mut head = Head::new(source);
    let mut outermost = None;
    for _ in 0..=MOST_LAYERS {
        let Some(compression) = Compression::detect(&mut head)? else {
            foreign::refuse(&mut head)?;
            let encoding = Encoding::detect(&mut head)?;
            return Ok(Decoded { reader: encoding.to_utf8(head.rewound()), compression: outermost, encoding });
        };
        outermost.get_or_insert(compression);
        head = Head::new(compression.decompress(head.rewound())?);
    }
    Err(Error::data(format!("the data is compressed more than {MOST_LAYERS} times over; decompress it first")))
}

/// Bytes as text: UTF-8 if they are valid as such, else Windows-1252.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    match std::str::from_utf8(bytes) {
        Ok(text) => Cow::Borrowed(text),
        Err(_) => encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0,
    }
}
