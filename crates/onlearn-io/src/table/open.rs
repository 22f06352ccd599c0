//! Reads a table's header and first rows, and makes its parser.

use super::columns::{Need, Table};
use super::matching::Role;
use super::parser::TableParser;
use super::record::{Columnar, Cursor, Header, Layout, Raw, Record, Stated};
use super::survey::Survey;
use crate::block::Chunk;
use crate::formats::{arff, csv, dialect, jsonl::Jsonl};
use crate::pipeline::Job;
use crate::reader::{Context, Declaration, HELD_BYTES, Opened};
use crate::schema::Kind;
use crate::source::ColumnSource;
use crate::stream::Lines;
use crate::{Decimal, Format, LOOK_AHEAD_ROWS, Purpose, Schema, decode};
use onlearn_core::{ErrorKind, Result};
use std::collections::VecDeque;
use std::sync::Arc;

type Facts = Vec<(String, String)>;

/// A table's chunks, of which the first are read twice.
struct Chunks {
    read: Box<dyn FnMut(&mut Chunk) -> Result<bool> + Send>,
    held: VecDeque<Result<Option<Chunk>>>,
    format: Format,
    header_lines: u64,
}

/// What the look-ahead found.
struct Seen {
    survey: Survey,
    /// The first bad row's error.
    fault: Option<onlearn_core::Error>,
    /// Whether a row other than the last starts with a word such as `Total`.
    has_inner_totals: bool,
}

impl Chunks {
    fn of_lines(mut lines: Lines, format: Format) -> Self {
        Self {
            header_lines: lines.consumed,
            read: Box::new(move |chunk| lines.next(chunk)),
            held: VecDeque::new(),
            format,
        }
    }

    fn survey(&mut self, layout: &dyn Layout, header: &Header, context: &Context<'_>) -> Result<Seen> {
        let is_typed =
            !header.keyed && !header.declared.iter().any(|stated| matches!(stated, Stated::Nothing | Stated::Strings));
        let wanted = if context.looks_ahead && !is_typed { LOOK_AHEAD_ROWS } else { 1 };
        let place = format!("{}{}", context.input, if self.format.is_binary() { ", row " } else { ":" });
        let mut seen = Seen { survey: Survey::new(header.names.len(), place), fault: None, has_inner_totals: false };
        let (mut lines, mut bytes, mut tried, mut was_total) = (self.header_lines, 0, 0, false);
        // A bad row counts where a model is there to answer it, but cannot give a first table its columns.
        let is_done = |seen: &Seen, tried| {
            seen.survey.rows >= wanted || tried >= if context.is_first { 2 * LOOK_AHEAD_ROWS } else { wanted }
        };
        while !is_done(&seen, tried) && bytes < HELD_BYTES {
            let mut chunk = Chunk::default();
            match (self.read)(&mut chunk) {
                Ok(true) => {}
                Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
                end => {
                    let end = end.map_err(|error| error.at(format!("{}{}", seen.survey.input, lines + 1)));
                    seen.fault = seen.fault.or(end.clone().err());
                    self.held.push_back(end.map(|_| None));
                    break;
                }
            }
            let (mut cursor, mut record) = (Cursor::default(), Record::default());
            while cursor.has_more(&chunk) && !is_done(&seen, tried) && bytes + cursor.at < HELD_BYTES {
                let line = lines + u64::from(cursor.line) + 1;
                record.clear();
                match layout.record(&chunk, &mut cursor, &mut record) {
                    Ok(false) => continue,
                    Ok(true) => {
                        seen.has_inner_totals |= was_total;
                        was_total = matches!(record.cells.first(), Some((_, Raw::Text(text))) if csv::is_total(text));
                        seen.survey.observe(&record, &context.options.missing, line);
                    }
                    Err(error) => {
                        _ = seen.fault.get_or_insert_with(|| error.at(format!("{}{line}", seen.survey.input)))
                    }
                }
                tried += 1;
            }
            drop(record);
            lines += u64::from(cursor.line);
            if context.live {
                chunk.bytes.truncate(chunk.length + 2 * crate::number::WINDOW);
                chunk.bytes.shrink_to_fit();
            }
            bytes += chunk.size();
            self.held.push_back(Ok(Some(chunk)));

            context.resources.control.check()?;
        }
        match &seen.fault {
            Some(fault) if seen.survey.rows == 0 && (context.is_first || tried == 0) => Err(fault.clone()),
            _ => Ok(seen),
        }
    }

    /// `None` if there are no rows. `declare` tells what the file says of the target's column.
    fn finish(
        mut self,
        layout: Box<dyn Layout>,
        (header, seen): (&Header, &Seen),
        declare: &dyn Fn(usize) -> Result<Declaration>,
        schema: &mut Schema,
        context: &Context<'_>,
        facts: &mut Facts,
    ) -> Result<Option<Opened>> {
        if seen.survey.rows == 0 && seen.fault.is_none() {
            return Ok(None);
        }
        let target = if context.purpose == Purpose::Predict { Need::Optional } else { Need::Required };
        let table = Table {
            header,
            survey: &seen.survey,
            options: context.options,
            control: &context.resources.control,
            target,
        };
        let grows = context.is_first || context.purpose == Purpose::Learn;
        let roles = if grows { table.grow(schema, context.is_first)? } else { table.roles(schema)? };
        let declaration =
            roles.iter().position(|&role| role == Role::Target).map_or(Ok(Declaration::Nothing), declare)?;
        let plan = table.plan(roles, &schema.features)?;
        if plan.slots.iter().any(|slot| slot.kind == Kind::Number && slot.style.decimal == Some(Decimal::Comma)) {
            facts.push(("decimal mark".to_owned(), "comma".to_owned()));
        }
        let parser = TableParser::new(layout, plan, &schema.features, context.options.keep_words);
        let (format, header_lines) = (self.format, self.header_lines);
        let fetch = Box::new(move |job: &mut Job| match self.held.pop_front() {
            Some(held) => Ok(held?.map(|chunk| job.chunk = chunk).is_some()),
            None => (self.read)(&mut job.chunk),
        });
        let parser = Arc::new(move |chunk: &_, block: &mut _, access: &mut crate::access::Access<'_>| {
            parser.parse(chunk, block, access)
        });
        Ok(Some(Opened { format, fetch, parser, header_lines, declaration }))
    }
}

fn undeclared(_: usize) -> Result<Declaration> {
    Ok(Declaration::Nothing)
}

/// `None` if there are no rows.
pub(crate) fn open_text(
    format: Format,
    mut lines: Lines,
    schema: &mut Schema,
    context: &Context<'_>,
    facts: &mut Facts,
) -> Result<Option<Opened>> {
    match format {
        Format::Arff => {
            let (layout, header) = arff::read_header(&mut lines, context)?;
            facts.push(("header".to_owned(), "yes".to_owned()));
            let mut chunks = Chunks::of_lines(lines, format);
            let seen = chunks.survey(&layout, &header, context)?;
            chunks.finish(
                Box::new(layout.clone()),
                (&header, &seen),
                &|column| layout.declaration(column),
                schema,
                context,
                facts,
            )
        }
        Format::Jsonl => {
            let mut chunks = Chunks::of_lines(lines, format);
            let keyed = Header { keyed: true, ..Header::default() };
            let seen = chunks.survey(&Jsonl::default(), &keyed, context)?;
            let keys = &seen.survey.keys;
            let columns = keys.keys().map(|key| (decode::text(key).into_owned(), Stated::Nothing));
            let header = Header { keyed: true, has_points: true, ..Header::named(columns) };
            chunks.finish(Box::new(Jsonl { keys: keys.clone() }), (&header, &seen), &undeclared, schema, context, facts)
        }
        _ => {
            let (mut layout, header) = dialect::read_header(format, &mut lines, schema, context)?;
            facts.push(("separator".to_owned(), layout.separator().to_string()));
            facts.push(("header".to_owned(), if header.named { "yes" } else { "no" }.to_owned()));
            let quoting = layout.quoting;
            lines.cut = Some(Box::new(move |text| quoting.whole_records(text)));
            let mut chunks =
                Chunks::of_lines(lines, if quoting.separator == b'\t' { Format::Tsv } else { Format::Csv });
            let seen = chunks.survey(&layout, &header, context)?;
            let is_chosen = |name: &String| *name == header.names[0] || name == "1";
            layout.refuses_totals = context.looks_ahead
                && context.purpose != Purpose::Predict
                && !seen.has_inner_totals
                && !context.options.nominal.iter().chain(&context.options.text).any(is_chosen);
            chunks.finish(Box::new(layout), (&header, &seen), &undeclared, schema, context, facts)
        }
    }
}

/// `None` if there are no rows.
pub(crate) fn open_columns(
    format: Format,
    mut source: Box<dyn ColumnSource>,
    schema: &mut Schema,
    context: &Context<'_>,
) -> Result<Option<Opened>> {
    let header = Header::named(source.columns().into_iter().map(|(name, declared)| (name, declared.into())));
    let read = Box::new(move |chunk: &mut Chunk| {
        chunk.rows = source.read(&mut chunk.columns)?;
        chunk.fraction = source.fraction();
        Ok(chunk.rows > 0)
    });
    let mut chunks = Chunks { read, held: VecDeque::new(), format, header_lines: 0 };
    let seen = chunks.survey(&Columnar, &header, context)?;
    chunks.finish(Box::new(Columnar), (&header, &seen), &undeclared, schema, context, &mut Vec::new())
}
