//! Makes a block of a table's chunk.

use super::line::Cells;
use super::plain::Plain;
use super::plan::Plan;
use super::row::RowBuilder;
use crate::bytes::Chunk;
use crate::encoder::copied::Copier;
use crate::encoder::{Block, RowError, Vocabulary};
use crate::records::fields::{Line, Split};
use crate::records::{Cursor, Record, RecordFormat, fields};
use crate::schema::Features;

pub(crate) struct TableParser {
    layout: Box<dyn RecordFormat>,
    plan: Plan,
    plain: Option<Plain>,
    /// That of the features for which `plain` holds.
    revision: u32,
    keep_words: bool,
    copier: Option<Copier>,
}

/// The state of a pass over one chunk.
struct Pass<'a> {
    parser: &'a TableParser,
    chunk: &'a Chunk,
    cursor: Cursor,
    record: Record<'a>,
    row: RowBuilder,
    is_stale: bool,
}

impl TableParser {
    pub fn new(layout: Box<dyn RecordFormat>, plan: Plan, features: &Features, keep_words: bool) -> Self {
        Self {
            plain: Plain::new(&*layout, &plan, features),
            layout,
            plan,
            revision: features.revision,
            keep_words,
            copier: None,
        }
    }

    /// The fast path copies nothing.
    pub fn copying(self, copier: Option<Copier>) -> Self {
        Self { plain: self.plain.filter(|_| copier.is_none()), copier, ..self }
    }

    /// False if the chunk holds something that a snapshot lacks.
    pub fn parse(&self, chunk: &Chunk, block: &mut Block, vocabulary: &mut Vocabulary<'_>) -> bool {
        let (cursor, record, row) = (Cursor::default(), Record::default(), RowBuilder::default());
        let mut pass = Pass { parser: self, chunk, cursor, record, row, is_stale: false };
        (block.words, pass.row.words) = (self.keep_words.then(Vec::new), self.keep_words.then(Vec::new));
        if let Some(plain) = &self.plain {
            fields::for_each_line(chunk, Split::Cells(plain.separator), |line| {
                // The last record may have taken several lines.
                if line.span.start < pass.cursor.at || vocabulary.features().revision != self.revision {
                    return false;
                }
                pass.plain_row(plain, line, block).unwrap_or_else(|| {
                    block.batch.truncate(block.batch.len());
                    pass.record(block, vocabulary);
                    false
                })
            });
        }
        while pass.cursor.has_more(chunk) && !pass.is_stale {
            pass.record(block, vocabulary);
        }
        block.line_count = pass.cursor.line;
        !pass.is_stale
    }
}

impl Pass<'_> {
    /// If the line is a plain row, returns whether its converted fields were of use.
    #[inline]
    fn plain_row(&mut self, plain: &Plain, line: &Line<'_>, block: &mut Block) -> Option<bool> {
        let (bytes, TableParser { layout, plan, .. }) = (&self.chunk.bytes[..], self.parser);
        let (label, unconverted) = match Cells::new(bytes, line, plan.slots.len()) {
            Some(cells) => plain.converted_row(&cells, &**layout, plan, &mut block.batch)?,
            None => (plain.scanned_row(bytes, line.span.start, &**layout, plan, &mut block.batch)?, plan.slots.len()),
        };
        block.end_row(label, 1.0, self.cursor.line);
        self.cursor = Cursor { at: line.span.end + 1, line: self.cursor.line + 1 };
        Some(4 * unconverted < plan.slots.len())
    }

    fn record(&mut self, block: &mut Block, vocabulary: &mut Vocabulary<'_>) {
        let line = self.cursor.line;
        self.record.clear();
        let encoded = match self.parser.layout.record(self.chunk, &mut self.cursor, &mut self.record) {
            Ok(false) => return,
            Ok(true) => self.parser.plan.encode(&self.record, &mut self.row, vocabulary, &mut block.batch),
            Err(error) => Err(RowError::Bad(error)),
        };
        if let (Some(kept), Some(words)) = (&mut block.words, &mut self.row.words) {
            kept.extend(words.drain(..).map(|(column, text)| (line, column, text)));
        }
        let copy = |copier: &Copier| copier.copy_record(&self.record);
        let encoded = encoded.and_then(|row| {
            block.copied.extend(self.parser.copier.as_ref().map(copy).transpose()?);
            Ok(row)
        });
        self.row.warnings.drain(..).for_each(|warning| block.warn(line, warning));
        match encoded {
            Ok((label, weight)) => block.end_row(label, weight, line),
            Err(RowError::Stale) => self.is_stale = true,
            Err(RowError::Bad(error)) => block.fail(line, error),
        }
    }
}
