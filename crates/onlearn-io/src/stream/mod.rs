//! From an input to its plain bytes, or to a binary format's.

mod lines;
mod pump;

pub(crate) use lines::Lines;
pub(crate) use pump::POLL;

use crate::decode::read_some;
use crate::source::Payload;
use crate::{Format, Input, decode, plugins};
use onlearn_core::{Control, Error, ErrorKind, Result};
use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

type Bytes = Box<dyn Read + Send>;

pub(crate) enum Content {
    Text(Lines),
    Binary(Format, Payload),
}

/// The share of a file that has been read.
#[derive(Clone, Default)]
pub(crate) struct Progress {
    read: Arc<AtomicU64>,
    size: Option<u64>,
}

impl Progress {
    fn fraction(&self) -> Option<f64> {
        Some((self.read.load(Ordering::Relaxed) as f64 / self.size?.max(1) as f64).min(1.0))
    }
}

struct Counted(File, Progress);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.read.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

/// Opens `input`, and adds its compression and encoding to `facts`. Either of `stops` ends a wait for a pipe.
pub(crate) fn open(
    input: &Input,
    declared: Option<Format>,
    stops: [Control; 2],
    facts: &mut Vec<(String, String)>,
) -> Result<Content> {
    let binary = |head: &[u8]| plugins::sniff(head).filter(|&found| declared.is_none_or(|format| format == found));
    let live = !input.is_rereadable();
    let progress = Progress { read: Arc::default(), size: input.size() };
    let raw: Bytes = match input.path().filter(|_| !live) {
        Some(path) if path.is_dir() => {
            let kind = ErrorKind::Io(io::ErrorKind::IsADirectory);
            return Err(Error::new(kind, "this is a folder; give the files in it"));
        }
        Some(path) => {
            let mut file = File::open(path)?;
            let head = read_head(&mut file, false)?;
            file.rewind()?;
            if let Some(format) = binary(&head) {
                return Ok(Content::Binary(format, Payload::File(file)));
            }
            Box::new(Counted(file, progress.clone()))
        }
        None => {
            let (head, pipe) = peek(Box::new(pump::Pump::start(input.clone(), stops)?), true)?;
            if let Some(format) = binary(&head) {
                return Ok(Content::Binary(format, Payload::Stream(pipe)));
            }
            pipe
        }
    };
    let decoded = decode::open(raw)?;
    facts.extend(decoded.compression.map(|compression| ("compression".to_owned(), compression.to_string())));
    let (head, plain) = peek(decoded.reader, live)?;
    if let Some(format) = binary(&head).or(declared.filter(|format| format.is_binary())) {
        return Ok(Content::Binary(format, Payload::Stream(plain)));
    }
    facts.push(("encoding".to_owned(), decoded.encoding.to_string()));
    Ok(Content::Text(Lines::new(plain, live, progress)))
}

fn peek(mut bytes: Bytes, live: bool) -> Result<(Vec<u8>, Bytes)> {
    let head = read_head(&mut bytes, live)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(bytes))))
}

/// Enough bytes to know a binary format by, but on a pipe no more than a line.
fn read_head(bytes: &mut impl Read, live: bool) -> Result<Vec<u8>> {
    let (mut head, mut length) = (vec![0; 512], 0);
    while length < 128 && !(live && head[..length].contains(&b'\n')) {
        match read_some(bytes, &mut head[length..])? {
            0 => break,
            count => length += count,
        }
    }
    head.truncate(length);
    Ok(head)
}
