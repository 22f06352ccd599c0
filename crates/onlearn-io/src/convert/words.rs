//! The cells of a table's nominal and text columns. A batch holds only their features, so they are spooled beside it.

use crate::records::cache::frame::{self, FrameReader};
use crate::rows::Reader;
use crate::schema::{Dictionary, Kind};
use onlearn_core::{Error, MemoryLimit, Result};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Seek;

/// A row of the whole data, one of the schema's columns, and the cell.
type Word = (u64, usize, String);

pub(super) struct WordSpool {
    file: File,
    frames: u32,
    rows: u64,
    /// Of each nominal column, in order of appearance.
    values: BTreeMap<usize, Dictionary>,
    most_values: usize,
    limit: MemoryLimit,
}

impl WordSpool {
    /// Of each nominal column, the first `most_values` are listed.
    pub fn new(file: File, most_values: usize, limit: MemoryLimit) -> Self {
        Self { file, frames: 0, rows: 0, values: BTreeMap::new(), most_values, limit }
    }

    /// Takes in the reader's last batch. False if that did not come from a table, and so has no cells.
    pub fn push(&mut self, reader: &Reader) -> Result<bool> {
        let Some(cells) = reader.words() else { return Ok(false) };
        let words: Vec<_> = cells.map(|(row, column, text)| (self.rows + row as u64, column, text)).collect();
        for &(_, column, text) in &words {
            if reader.schema().features.columns[column].kind == Kind::Nominal {
                let values = self.values.entry(column).or_default();
                if values.len() < self.most_values {
                    values.intern(text.as_bytes());
                }
            }
        }
        // The header holds them twice more.
        let listed = 3 * self.values.values().map(Dictionary::memory).sum::<usize>();
        self.limit.check(listed as f64, "listing the nominal values", "give such columns to --text or --ignore")?;
        let payload = postcard::to_stdvec(&words).expect("plain data always serialises");
        frame::write(self.frames, &payload, &mut self.file)?;
        self.frames = self.frames.wrapping_add(1);
        self.rows += reader.batch().len() as u64;
        Ok(true)
    }

    pub fn values(&self, column: usize) -> Vec<String> {
        let spelled = |all: &Dictionary| (0..all.len()).map(|at| String::from_utf8_lossy(all.key(at)).into()).collect();
        self.values.get(&column).map(spelled).unwrap_or_default()
    }

    pub fn replay(mut self) -> Result<WordReplay> {
        self.file.rewind()?;
        Ok(WordReplay { frames: FrameReader::new(self.file, MemoryLimit::NONE), words: Vec::new(), next: 0, row: 0 })
    }
}

pub(super) struct WordReplay {
    frames: FrameReader<File>,
    words: Vec<Word>,
    next: usize,
    row: u64,
}

impl WordReplay {
    /// The cells of the next row, which all lie in one frame.
    pub fn next_row(&mut self) -> Result<&[Word]> {
        while self.next == self.words.len()
            && let Some(payload) = self.frames.next()?
        {
            (self.words, self.next) =
                (postcard::from_bytes(payload).map_err(|error| Error::data(error.to_string()))?, 0);
        }
        let first = self.next;
        self.next += self.words[first..].iter().take_while(|word| word.0 == self.row).count();
        self.row += 1;
        Ok(&self.words[first..self.next])
    }
}
