//! gzip, bzip2, xz and zstd, in both directions.

use crate::bytes::{Head, Source, read_some};
use bzip2::{bufread::BzDecoder, write::BzEncoder};
use flate2::{bufread::GzDecoder, write::GzEncoder};
use lzma_rust2::{Action, Status, XzOptions, XzStream, XzWriter};
use onlearn_core::{Error, Result};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

/// The history that xz and zstd may ask for is 2^27 bytes: enough for `xz -9` and `zstd --ultra -22`.
const WINDOW_BITS: u32 = 27;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Bzip2,
    Xz,
    Zstd,
}

impl Compression {
    pub const ALL: [Self; 4] = [Self::Gzip, Self::Bzip2, Self::Xz, Self::Zstd];

    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Bzip2 => "bzip2",
            Self::Xz => "xz",
            Self::Zstd => "zstd",
        }
    }

    /// The compression that a file's last extension stands for.
    pub fn from_extension(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "gz" | "gzip" => Some(Self::Gzip),
            "bz2" | "bzip2" => Some(Self::Bzip2),
            "xz" => Some(Self::Xz),
            "zst" | "zstd" => Some(Self::Zstd),
            _ => None,
        }
    }

    pub(super) fn detect(head: &mut Head) -> Result<Option<Self>> {
        Ok(if head.starts_with(b"\x1f\x8b")? {
            Some(Self::Gzip)
        } else if head.starts_with(b"\xfd7zXZ")? {
            Some(Self::Xz)
        } else if head.starts_with(b"\x28\xb5\x2f\xfd")? || starts_with_skippable_frame(head)? {
            Some(Self::Zstd)
        // Text may start with "BZh", so the block size and the first byte of a block or of the trailer must follow.
        } else if head.starts_with(b"BZh")? && matches!(head.first(5)?, [_, _, _, b'1'..=b'9', 0x31 | 0x17]) {
            Some(Self::Bzip2)
        } else {
            None
        })
    }

    pub(super) fn decompress(self, source: Source) -> Result<Source> {
        let source = BufReader::with_capacity(64 << 10, MarkedSource(source));
        let decoder: Source = match self {
            Self::Gzip => Members::start(source, GzDecoder::new, GzDecoder::into_inner),
            Self::Bzip2 => Members::start(source, BzDecoder::new, BzDecoder::into_inner),
            Self::Xz => {
                let kibibytes = (1 << (WINDOW_BITS - 10)) + 4096;
                Box::new(Xz { source, stream: XzStream::new_mem_limit(true, kibibytes) })
            }
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(source)?;
                decoder.window_log_max(WINDOW_BITS)?;
                Box::new(decoder)
            }
        };
        Ok(Box::new(Decompressor { decoder, compression: self, failure: None }))
    }

    fn explain(self, error: io::Error) -> Error {
        error.downcast::<Error>().unwrap_or_else(|error| {
            let name = self.name();
            if error.kind() == io::ErrorKind::UnexpectedEof {
                Error::data(format!("the {name} data is truncated; copy or download the file again"))
            } else if error.kind() == io::ErrorKind::OutOfMemory || error.to_string().contains("too much memory") {
                let long = if self == Self::Zstd { " --long=31" } else { "" };
                Error::limit(format!("the {name} data needs a window over 128 MiB; pipe it through `{name} -dc{long}`"))
            } else {
                Error::data(format!("the {name} data is damaged ({error}); copy or download the file again"))
            }
        })
    }
}

/// zstd has sixteen marks for a frame that holds no data, such as pzstd puts first.
fn starts_with_skippable_frame(head: &mut Head) -> Result<bool> {
    match *head.first(1)? {
        [first @ 0x50..=0x5f] => head.starts_with(&[first, b'*', b'M', 0x18]),
        _ => Ok(false),
    }
}

type Buffered = BufReader<MarkedSource>;

/// The members of a gzip or bzip2 stream, without the zeros that pad it to a whole block.
struct Members<D> {
    member: Option<D>,
    open: fn(Buffered) -> D,
    close: fn(D) -> Buffered,
}

impl<D: Read + Send + 'static> Members<D> {
    fn start(source: Buffered, open: fn(Buffered) -> D, close: fn(D) -> Buffered) -> Source {
        Box::new(Self { member: Some(open(source)), open, close })
    }
}

impl<D: Read> Read for Members<D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.member.as_mut().map_or(Ok(0), |member| member.read(buffer))?;
            let Some(mut source) = self.member.take_if(|_| count == 0 && !buffer.is_empty()).map(self.close) else {
                return Ok(count);
            };
            while let zeros @ 1.. = source.fill_buf()?.iter().take_while(|&&byte| byte == 0).count() {
                source.consume(zeros);
            }
            self.member = (!source.buffer().is_empty()).then(|| (self.open)(source));
        }
    }
}

/// Marks the source's own failures, so that they are not blamed on the compressed data.
struct MarkedSource(Source);

impl Read for MarkedSource {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        read_some(&mut self.0, buffer).map_err(|error| io::Error::other(Error::from(error)))
    }
}

/// Explains a decoder's failure, and repeats it: some decoders report a clean end once they have failed.
struct Decompressor {
    decoder: Source,
    compression: Compression,
    failure: Option<Error>,
}

impl Read for Decompressor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let failure = match self.failure.take() {
            Some(failure) => failure,
            None => match self.decoder.read(buffer) {
                Ok(count) => return Ok(count),
                Err(error) => self.compression.explain(error),
            },
        };
        Err(io::Error::other(self.failure.insert(failure).clone()))
    }
}

/// Drives the push decoder. The library's own `Read` fails on a pipe that splits a later member's mark.
struct Xz {
    source: Buffered,
    stream: XzStream,
}

impl Read for Xz {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut action = Action::Run;
        loop {
            let step = self.stream.process(self.source.buffer(), buffer, action)?;
            self.source.consume(step.bytes_consumed);
            if step.bytes_produced > 0 || buffer.is_empty() || step.status == Status::StreamEnd {
                return Ok(step.bytes_produced);
            }
            if action == Action::Finish {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            if self.source.fill_buf()?.is_empty() {
                action = Action::Finish;
            }
        }
    }
}

/// Compresses what `write` writes to `out`, or passes it on.
pub fn compress(
    out: &mut dyn Write,
    compression: Option<Compression>,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    fn through<W: Write>(encoder: W, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<W> {
        let mut buffered = io::BufWriter::with_capacity(64 << 10, encoder);
        write(&mut buffered)?;
        Ok(buffered.into_inner().map_err(io::IntoInnerError::into_error)?)
    }
    let out = match compression {
        None => through(out, write)?,
        Some(Compression::Gzip) => through(GzEncoder::new(out, Default::default()), write)?.finish()?,
        Some(Compression::Bzip2) => through(BzEncoder::new(out, Default::default()), write)?.finish()?,
        Some(Compression::Xz) => through(XzWriter::new(out, XzOptions::with_preset(3))?, write)?.finish()?,
        Some(Compression::Zstd) => {
            let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
            encoder.include_checksum(true)?;
            through(encoder, write)?.finish()?
        }
    };
    Ok(out.flush()?)
}
