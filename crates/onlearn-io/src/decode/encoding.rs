//! Byte-order marks, and UTF-16 and UTF-32 as UTF-8.

use super::{Head, Source, read_some};
use onlearn_core::{Error, Result};
use std::io::{self, Read};

/// How text was stored. `Plain` is UTF-8, Windows-1252 or a binary format, whose bytes are left as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Plain,
    Utf8Bom,
    Utf16Le,
    Utf16Be,
    Utf32Le,
    Utf32Be,
}

/// UTF-32 comes first, because its little-endian mark starts with UTF-16's.
const MARKS: [(&[u8], Encoding); 5] = [
    (b"\xff\xfe\0\0", Encoding::Utf32Le),
    (b"\0\0\xfe\xff", Encoding::Utf32Be),
    (b"\xff\xfe", Encoding::Utf16Le),
    (b"\xfe\xff", Encoding::Utf16Be),
    (b"\xef\xbb\xbf", Encoding::Utf8Bom),
];
const WIDE: [Encoding; 4] = [Encoding::Utf32Le, Encoding::Utf32Be, Encoding::Utf16Le, Encoding::Utf16Be];
/// Binary formats hold zero bytes, as wide text does.
const BINARY: [&[u8]; 3] = [b"PAR1", b"MATLAB ", b"\x89OLB"];
/// The most bytes that are looked at when there is no mark.
const SAMPLE: usize = 256;

impl Encoding {
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "UTF-8",
            Self::Utf8Bom => "UTF-8 with a byte-order mark",
            Self::Utf16Le => "UTF-16LE",
            Self::Utf16Be => "UTF-16BE",
            Self::Utf32Le => "UTF-32LE",
            Self::Utf32Be => "UTF-32BE",
        }
    }

    /// Removes a byte-order mark from `head`. The answer never depends on how many bytes have arrived.
    pub(super) fn detect(head: &mut Head) -> Result<Self> {
        for (mark, encoding) in MARKS {
            if head.starts_with(mark)? {
                head.bytes.drain(..mark.len());
                return Ok(encoding);
            }
        }
        for magic in BINARY {
            if head.starts_with(magic)? {
                return Ok(Self::Plain);
            }
        }
        for count in 2..=SAMPLE {
            let bytes = head.first(count)?;
            if !bytes.contains(&0) {
                if bytes.ends_with(b"\n") {
                    return Ok(Self::Plain);
                }
            } else if let Some(encoding) = WIDE.into_iter().find(|encoding| encoding.reads_as_line(bytes)) {
                return Ok(encoding);
            }
        }
        let bytes = head.first(SAMPLE)?;
        Ok(WIDE.into_iter().find(|encoding| encoding.reads_as_latin(bytes)).unwrap_or(Self::Plain))
    }

    fn reads_as_line(self, bytes: &[u8]) -> bool {
        // The fourth word of a MAT 4 header is 0 or 1, so four units tell it from UTF-32.
        bytes.len() >= 4 * self.width() && self.units(bytes).last() == Some(b'\n'.into()) && self.is_text(bytes)
    }

    fn reads_as_latin(self, bytes: &[u8]) -> bool {
        let ascii = self.units(bytes).filter(|&unit| unit < 0x80).count();
        ascii > 1 && 4 * ascii >= self.units(bytes).len() && self.is_text(bytes)
    }

    fn is_text(self, bytes: &[u8]) -> bool {
        self.units(bytes).all(|unit| matches!(unit, 0x09..=0x0d | 0x1b | 0x20..=0x10_ffff))
    }

    fn width(self) -> usize {
        match self {
            Self::Plain | Self::Utf8Bom => 1,
            Self::Utf16Le | Self::Utf16Be => 2,
            Self::Utf32Le | Self::Utf32Be => 4,
        }
    }

    fn units(self, bytes: &[u8]) -> impl ExactSizeIterator<Item = u32> {
        let shift_in = |unit: u32, &byte: &u8| unit << 8 | u32::from(byte);
        bytes.chunks_exact(self.width()).map(move |unit| match self {
            Self::Utf16Le | Self::Utf32Le => unit.iter().rfold(0, shift_in),
            _ => unit.iter().fold(0, shift_in),
        })
    }

    pub(super) fn to_utf8(self, head: Head) -> Source {
        let source = head.rewound();
        if self.width() == 1 {
            return source;
        }
        Box::new(Narrowed { source, encoding: self, wide: vec![0; 64 << 10], held: 0, text: String::new(), sent: 0 })
    }
}

impl std::fmt::Display for Encoding {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.name())
    }
}

/// Wide text, read as UTF-8.
struct Narrowed {
    source: Source,
    encoding: Encoding,
    /// The first `held` bytes are read and not yet converted.
    wide: Vec<u8>,
    held: usize,
    text: String,
    sent: usize,
}

impl Narrowed {
    /// Converts the whole characters that are held, up to the first that is not valid. False if there is such a one.
    fn convert(&mut self) -> bool {
        let width = self.encoding.width();
        let mut units = self.encoding.units(&self.wide[..self.held]);
        let (mut used, mut valid) = (0, true);
        while let Some(unit) = units.next() {
            let (code, bytes) = match (unit, width) {
                (0xd800..=0xdbff, 2) => match units.next() {
                    Some(low @ 0xdc00..=0xdfff) => (0x1_0000 + ((unit - 0xd800) << 10) + (low - 0xdc00), 4),
                    Some(_) => (unit, 2),
                    None => break,
                },
                _ => (unit, width),
            };
            let Some(character) = char::from_u32(code) else {
                valid = false;
                break;
            };
            self.text.push(character);
            used += bytes;
        }
        drop(units);
        self.wide.copy_within(used..self.held, 0);
        self.held -= used;
        valid
    }

    fn fault(&self, cause: &str) -> io::Error {
        io::Error::other(Error::data(format!("the {} text {cause}; save the file again as UTF-8", self.encoding)))
    }
}

impl Read for Narrowed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.sent == self.text.len() {
            self.text.clear();
            self.sent = 0;
            let valid = self.convert();
            if !self.text.is_empty() {
                break;
            }
            if !valid {
                return Err(self.fault("holds a code that is no character"));
            }
            match read_some(&mut self.source, &mut self.wide[self.held..])? {
                0 if self.held == 0 => return Ok(0),
                0 => return Err(self.fault("is truncated inside a character")),
                got => self.held += got,
            }
        }
        let count = (&self.text.as_bytes()[self.sent..]).read(buffer)?;
        self.sent += count;
        Ok(count)
    }
}
