//! Frames: a length, a checksum and a payload. The checksum starts from the frame's number, so order counts too.

use super::block;
use super::error::{damaged, truncated};
use onlearn_core::{Error, MemoryLimit, Result};
use std::io::{Read, Write};

fn checksum(number: u32, payload: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(number);
    hasher.update(payload);
    hasher.finalize()
}

pub(crate) fn write(number: u32, payload: &[u8], out: &mut dyn Write) -> Result<()> {
    let length = u32::try_from(payload.len()).map_err(|_| Error::limit("a block of the cache would pass 4 GiB"))?;
    out.write_all([length.to_le_bytes(), checksum(number, payload).to_le_bytes()].as_flattened())?;
    Ok(out.write_all(payload)?)
}

pub(crate) struct FrameReader<R> {
    source: R,
    /// Of the next frame.
    pub number: u32,
    payload: Vec<u8>,
    limit: MemoryLimit,
}

impl<R: Read> FrameReader<R> {
    pub fn new(source: R, limit: MemoryLimit) -> Self {
        Self { source, number: 0, payload: Vec::new(), limit }
    }

    /// `None` if the bytes end between frames.
    pub fn next(&mut self) -> Result<Option<&[u8]>> {
        /// Frames up to this size are buffers like any reader's, and are not counted against the limit.
        const ORDINARY: usize = 1 << 20;
        let (length, stored) = match self.fill(8)?.as_chunks() {
            ([], []) => return Ok(None),
            (&[length, stored], _) => (u32::from_le_bytes(length) as usize, u32::from_le_bytes(stored)),
            _ => return Err(truncated()),
        };
        if length > ORDINARY {
            self.limit.check(length as f64 * block::EXPANSION, "a block of the cache", "convert the data again")?;
        }
        let number = self.number;
        self.number = number.wrapping_add(1);
        match self.fill(length)? {
            payload if payload.len() < length => Err(truncated()),
            payload if checksum(number, payload) != stored => {
                Err(damaged(format!("block {number} fails its checksum")))
            }
            payload => Ok(Some(payload)),
        }
    }

    /// Up to `length` bytes. The buffer grows only as bytes arrive.
    fn fill(&mut self, length: usize) -> Result<&[u8]> {
        self.payload.clear();
        self.source.by_ref().take(length as u64).read_to_end(&mut self.payload)?;
        Ok(&self.payload)
    }
}
