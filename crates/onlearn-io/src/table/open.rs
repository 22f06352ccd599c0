//! Reads a table's header and first rows, and makes its parser.

use super::columns::{Need, Table};
use super::look_ahead::{Chunks, Seen};
use super::matching::Role;
use super::parser::TableParser;
use super::record::{Columnar, Header, Layout, Stated};
use crate::block::Chunk;
use crate::formats::{arff, dialect, jsonl::Jsonl};
use crate::reader::{Context, Declaration, Facts, Opened};
use crate::schema::Kind;
use crate::source::ColumnSource;
use crate::stream::Lines;
use crate::{Decimal, Format, Purpose, Schema, decode};
use onlearn_core::Result;
use std::sync::Arc;

impl Chunks {
    /// `None` if there are no rows. `declare` tells what the file says of the target's column.
    fn finish(
        self,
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
        let fetch = self.into_fetch();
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
    let mut chunks = Chunks::new(read, format);
    let seen = chunks.survey(&Columnar, &header, context)?;
    chunks.finish(Box::new(Columnar), (&header, &seen), &undeclared, schema, context, &mut Vec::new())
}
