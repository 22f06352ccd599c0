//! Makes a block of a table's chunk, with a short way for rows of plain numbers.

use super::matching::Role;
use super::plan::{Plan, Scratch};
use super::record::{Cursor, Layout, Record};
use crate::access::{Access, Halt};
use crate::block::{Block, Chunk, RawLabel};
use crate::number;
use crate::schema::{Features, Kind};
use onlearn_core::Batch;

/// Neighbouring columns of a plain row.
enum Run {
    /// Numbers with these features.
    Numbers(std::ops::Range<u32>),
    /// A column that is the target or is skipped.
    Other { column: usize, is_target: bool },
}

pub(super) struct TableParser {
    layout: Box<dyn Layout>,
    plan: Plan,
    /// The separator and the columns, where rows may be plain.
    plain: Option<(u8, Vec<Run>)>,
    keep_words: bool,
}

impl TableParser {
    pub fn new(layout: Box<dyn Layout>, plan: Plan, features: &Features, keep_words: bool) -> Self {
        let plain = layout.plain_separator().zip(runs(&plan, features));
        Self { layout, plan, plain, keep_words }
    }

    /// False if the chunk holds something that a snapshot lacks.
    pub fn parse(&self, chunk: &Chunk, block: &mut Block, access: &mut Access<'_>) -> bool {
        let (mut cursor, mut record, mut scratch) = (Cursor::default(), Record::default(), Scratch::default());
        (block.words, scratch.row.words) = (self.keep_words.then(Vec::new), self.keep_words.then(Vec::new));
        while cursor.has_more(chunk) {
            let line = cursor.line;
            if let Some((separator, runs)) = &self.plain {
                if let Some((label, next)) = self.plain_row(&chunk.bytes, cursor.at, *separator, runs, &mut block.batch)
                {
                    block.end_row(label, 1.0, line);
                    cursor = Cursor { at: next, line: line + 1 };
                    continue;
                }
                block.batch.truncate(block.batch.len());
            }
            record.clear();
            let encoded = match self.layout.record(chunk, &mut cursor, &mut record) {
                Ok(false) => continue,
                Ok(true) => self.plan.encode(&record, &mut scratch, access, &mut block.batch),
                Err(error) => Err(Halt::Bad(error)),
            };
            if let (Some(kept), Some(words)) = (&mut block.words, &mut scratch.row.words) {
                kept.extend(words.drain(..).map(|(column, text)| (line, column, text)));
            }
            match encoded {
                Ok((label, weight)) => block.end_row(label, weight, line),
                Err(Halt::Stale) => return false,
                Err(Halt::Bad(error)) => block.fail(line, error),
            }
        }
        block.line_count = cursor.line;
        true
    }

    /// Returns the label and where the next line begins. It gives up on anything unusual, and reports nothing.
    #[inline]
    fn plain_row<'a>(
        &self,
        bytes: &'a [u8],
        mut at: usize,
        separator: u8,
        runs: &[Run],
        batch: &mut Batch,
    ) -> Option<(RawLabel<'a>, usize)> {
        let mut label = RawLabel::MISSING;
        // What followed the last cell.
        let mut after = separator;
        for run in runs {
            match run {
                Run::Numbers(indices) => {
                    for index in indices.clone() {
                        if after != separator {
                            return None;
                        }
                        let (value, end) = number::scan(bytes, at)
                            .or_else(|| number::scan(bytes, at + 1).filter(|_| bytes[at] == b' '))?;
                        batch.push(index, value);
                        (after, at) = (bytes[end], end + 1);
                    }
                }
                &Run::Other { column, is_target } => {
                    let ends = |&byte: &u8| byte == separator || byte == b'\n' || byte == b'\r';
                    let end = at + bytes[at..].iter().position(ends).filter(|_| after == separator)?;
                    let cell = crate::spelling::trim(&bytes[at..end]);
                    if !self.layout.is_plain(column, cell) {
                        return None;
                    }
                    if is_target {
                        label = self.plan.slots[column].style.spelled_label(cell);
                    }
                    (after, at) = (bytes[end], end + 1);
                }
            }
        }
        match (after, bytes[at]) {
            (b'\n', _) => Some((label, at)),
            (b'\r', b'\n') => Some((label, at + 1)),
            _ => None,
        }
    }
}

/// `None` unless the features are plain numbers in ascending order.
fn runs(plan: &Plan, features: &Features) -> Option<Vec<Run>> {
    let (mut runs, mut lowest) = (Vec::new(), 0);
    for (column, slot) in plan.slots.iter().enumerate() {
        let index = match slot.role {
            Role::Target | Role::Skip => {
                runs.push(Run::Other { column, is_target: slot.role == Role::Target });
                continue;
            }
            Role::Column(column) => features.columns[column].index,
            Role::Index(index) => index,
            Role::Weight | Role::New(_) => return None,
        };
        if slot.kind != Kind::Number || !slot.style.is_plain() || index < lowest {
            return None;
        }
        match runs.last_mut() {
            Some(Run::Numbers(indices)) if indices.end == index => indices.end += 1,
            _ => runs.push(Run::Numbers(index..index + 1)),
        }
        lowest = index + 1;
    }
    (lowest > 0 && plan.expected.is_empty() && plan.missing.is_empty()).then_some(runs)
}
