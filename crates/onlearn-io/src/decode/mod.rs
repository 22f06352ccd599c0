//! From an input's bytes to plain ones: decompressed, and in UTF-8 where they were wider text.

mod compression;
mod encoding;
mod foreign;

pub use compression::{Compression, Compressor};
pub use encoding::Encoding;

use onlearn_core::{Error, Result};
use std::borrow::Cow;
use std::io::{self, Cursor, Read};

type Source = Box<dyn Read + Send>;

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
            return Ok(Decoded { reader: encoding.to_utf8(head), compression: outermost, encoding });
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

/// A stream whose first bytes can be looked at and then read again.
struct Head {
    bytes: Vec<u8>,
    rest: Source,
    ended: bool,
}

impl Head {
    fn new(rest: Source) -> Self {
        Self { bytes: Vec::new(), rest, ended: false }
    }

    /// The first `count` bytes, or all of them if the stream is shorter.
    fn first(&mut self, count: usize) -> Result<&[u8]> {
        while self.bytes.len() < count && !self.ended {
            let mut buffer = [0; 512];
            let got = read_some(&mut self.rest, &mut buffer)?;
            self.bytes.extend_from_slice(&buffer[..got]);
            self.ended = got == 0;
        }
        Ok(&self.bytes[..count.min(self.bytes.len())])
    }

    /// Stops at the first byte that differs, so that a short line on a slow pipe is not held up.
    fn starts_with(&mut self, magic: &[u8]) -> Result<bool> {
        for count in 1..=magic.len() {
            if self.first(count)? != &magic[..count] {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn rewound(self) -> Source {
        // A terminal reports its end only once.
        if self.ended { Box::new(Cursor::new(self.bytes)) } else { Box::new(Cursor::new(self.bytes).chain(self.rest)) }
    }
}

/// One `read`, tried again if a signal cut it short.
pub(crate) fn read_some(source: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match source.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
