//! Byte-order marks, and UTF-16 and UTF-32 as UTF-8.

use crate::bytes::{Head, Source, read_some};
use onlearn_core::{Error, Result};
use std::io::{self, Cursor, Read};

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

    pub(super) fn to_utf8(self, source: Source) -> Source {
        let utf16 = match self {
            Self::Plain | Self::Utf8Bom => return source,
            Self::Utf16Le => Some(encoding_rs::UTF_16LE.new_decoder_without_bom_handling()),
            Self::Utf16Be => Some(encoding_rs::UTF_16BE.new_decoder_without_bom_handling()),
            Self::Utf32Le | Self::Utf32Be => None,
        };
        Box::new(Transcoder {
            source,
            encoding: self,
            utf16,
            pending: Vec::new(),
            text: Cursor::default(),
            failure: None,
        })
    }
}

/// Wide text, read as UTF-8. Damage is an error, and never a replacement character.
struct Transcoder {
    source: Source,
    encoding: Encoding,
    /// `None` for UTF-32, which encoding_rs lacks.
    utf16: Option<encoding_rs::Decoder>,
    /// Read and not yet decoded.
    pending: Vec<u8>,
    text: Cursor<String>,
    /// Reported once the text before it has been read.
    failure: Option<&'static str>,
}

impl Transcoder {
    /// Decodes what arrives next; false at the end.
    fn refill(&mut self) -> io::Result<bool> {
        let mut buffer = [0; 32 << 10];
        let count = read_some(&mut self.source, &mut buffer)?;
        let mut text = String::with_capacity(2 * count + 16);
        let is_valid = if let Some(decoder) = &mut self.utf16 {
            let (result, _) = decoder.decode_to_string_without_replacement(&buffer[..count], &mut text, count == 0);
            result == encoding_rs::DecoderResult::InputEmpty
        } else {
            self.pending.extend_from_slice(&buffer[..count]);
            let is_valid =
                self.encoding.units(&self.pending).all(|unit| char::from_u32(unit).map(|c| text.push(c)).is_some());
            self.pending.drain(..self.pending.len() / 4 * 4);
            is_valid && (count > 0 || self.pending.is_empty())
        };
        let cause = if count == 0 { "is truncated inside a character" } else { "holds a code that is no character" };
        (self.text, self.failure) = (Cursor::new(text), (!is_valid).then_some(cause));
        Ok(count > 0 || !is_valid)
    }
}

impl Read for Transcoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.text.position() == self.text.get_ref().len() as u64 {
            if let Some(cause) = self.failure {
                let message = format!("the {} text {cause}; save the file again as UTF-8", self.encoding.name());
                return Err(io::Error::other(Error::data(message)));
            } else if !self.refill()? {
                break;
            }
        }
        self.text.read(buffer)
    }
}
