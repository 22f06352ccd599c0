//! The rows of a pipe, kept to be gone over again: in memory at first, and then in a temporary file.

use crate::base::files::temporary_file_failed;
use onlearn_core::{Batch, Result, Rows, StateReader, StateWriter};
use std::io::{Read, Seek, Write};
use tempfile::SpooledTempFile;

const BLOCK_BYTES: usize = 4 << 20;

pub(super) struct Spool {
    /// The rows after those in the file.
    latest: Batch,
    file: SpooledTempFile,
    /// Of each block in the file.
    lengths: Vec<usize>,
}

impl Spool {
    pub fn new(bytes_in_memory: usize) -> Self {
        Self { latest: Batch::default(), file: SpooledTempFile::new(bytes_in_memory), lengths: Vec::new() }
    }

    pub fn push(&mut self, rows: Rows<'_>) -> Result<()> {
        self.latest.append(rows);
        if self.latest.memory() >= BLOCK_BYTES {
            let mut block = StateWriter::default();
            block.put("rows", &self.latest);
            let block = block.into_bytes();
            self.file.write_all(&block).map_err(temporary_file_failed)?;
            self.lengths.push(block.len());
            self.latest.clear();
        }
        Ok(())
    }

    pub fn replay(&mut self, mut each: impl FnMut(Rows<'_>) -> Result<()>) -> Result<()> {
        self.file.rewind()?;
        for &length in &self.lengths {
            let mut block = vec![0; length];
            self.file.read_exact(&mut block)?;
            each(StateReader::new(&block).take::<Batch>("rows")?.rows())?;
        }
        each(self.latest.rows())
    }
}
