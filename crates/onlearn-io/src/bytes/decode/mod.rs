//! From an input's bytes to plain ones: decompressed, and in UTF-8 where they were UTF-16.

mod compression;
mod foreign;

pub use compression::{Compression, compress};

use super::head::{Head, Source};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use onlearn_core::{Error, Result};
use std::borrow::Cow;

/// An input with its wrapping taken off.
pub struct Decoded {
    /// Gives whatever has arrived. `Error::from` turns its failures into the project's own.
    pub reader: Source,
    /// The outermost compression.
    pub compression: Option<Compression>,
    pub encoding: &'static str,
}

/// Recognises compression and encoding by content. On a pipe it waits for no more than the first line.
pub fn open(source: Source) -> Result<Decoded> {
    const MOST_LAYERS: usize = 3;
    let mut head = Head::new(source);
    let mut outermost = None;
    for _ in 0..=MOST_LAYERS {
        let Some(compression) = Compression::detect(&mut head)? else {
            foreign::refuse(&mut head)?;
            let encoding = encoding(&mut head)?;
            let reader: Source = match encoding {
                Some(_) => Box::new(
                    DecodeReaderBytesBuilder::new()
                        .encoding(encoding)
                        .utf8_passthru(true)
                        .strip_bom(true)
                        .build(head.rewound()),
                ),
                None => head.rewound(),
            };
            return Ok(Decoded { reader, compression: outermost, encoding: encoding.unwrap_or(UTF_8).name() });
        };
        outermost.get_or_insert(compression);
        head = Head::new(compression.decompress(head.rewound())?);
    }
    Err(Error::data(format!("the data is compressed more than {MOST_LAYERS} times over; decompress it first")))
}

/// By a byte-order mark, or for UTF-16 by the zero bytes of two Latin letters.
fn encoding(head: &mut Head) -> Result<Option<&'static Encoding>> {
    // A short line on a slow pipe is not held up.
    let count = if head.first(2)?.iter().any(|&byte| byte == 0 || byte >= 0xef) { 4 } else { 2 };
    Ok(match head.first(count)? {
        [1..0x80, 0, 1..=0xff, 0] => Some(UTF_16LE),
        [0, 1..0x80, 0, 1..=0xff] => Some(UTF_16BE),
        start => Encoding::for_bom(start).map(|(encoding, _)| encoding),
    })
}

/// Bytes as text: UTF-8 if they are valid as such, else Windows-1252.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    match std::str::from_utf8(bytes) {
        Ok(text) => Cow::Borrowed(text),
        Err(_) => encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0,
    }
}
