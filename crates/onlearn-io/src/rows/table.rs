//! Reads a table's header and first rows, and makes its parser.

use super::feed::{Opened, Parser};
use super::sample::{Chunks, Seen};
use crate::bytes::{Lines, decode};
use crate::encoder::table::{Role, Table, TableParser, TargetNeed};
use crate::records::{ColumnType, Context, Declaration, Header, Jsonl, Metadata, RecordFormat, arff, dialect};
use crate::schema::{Kind, Schema};
use crate::values::Decimal;
use crate::{Format, Purpose};
use onlearn_core::Result;
use std::sync::Arc;

impl Chunks {
    /// `None` if there are no rows.
    fn finish(
        self,
        layout: Box<dyn RecordFormat>,
        (header, seen): (&Header, &Seen),
        schema: &mut Schema,
        context: &Context<'_>,
        metadata: &mut Metadata,
    ) -> Result<Option<Opened>> {
        if seen.survey.rows == 0 && seen.fault.is_none() {
            return Ok(None);
        }
        let target = if context.purpose == Purpose::Predict { TargetNeed::Optional } else { TargetNeed::Required };
        let table = Table {
            header,
            survey: &seen.survey,
            options: context.options,
            control: &context.resources.control,
            target,
        };
        let grows = context.is_first || context.purpose == Purpose::Learn;
        let roles = if grows { table.grow(schema, context.is_first)? } else { table.roles(schema)? };
        let declaration = roles
            .iter()
            .position(|&role| role == Role::Target)
            .map_or(Ok(Declaration::Nothing), |column| layout.declaration(column))?;
        let copier = table.copier(&roles, &schema.features)?;
        let plan = table.plan(roles, &schema.features)?;
        if plan.slots.iter().any(|slot| slot.kind == Kind::Number && slot.style.decimal == Some(Decimal::Comma)) {
            metadata.push(("decimal mark".to_owned(), "comma".to_owned()));
        }
        let parser = TableParser::new(layout, plan, &schema.features, context.options.keep_words).copying(copier);
        let (format, header_lines) = (self.format, self.header_lines);
        let parser: Arc<Parser> = Arc::new(move |chunk, block, vocabulary| parser.parse(chunk, block, vocabulary));
        Ok(Some(Opened { format, fetch: self.into_fetch(), parser, header_lines, declaration }))
    }
}

/// `None` if there are no rows.
pub(crate) fn open_text(
    format: Format,
    mut lines: Lines,
    schema: &mut Schema,
    context: &Context<'_>,
    metadata: &mut Metadata,
) -> Result<Option<Opened>> {
    match format {
        Format::Arff => {
            let (layout, header) = arff::read_header(&mut lines, context)?;
            metadata.push(("header".to_owned(), "yes".to_owned()));
            let mut chunks = Chunks::of_lines(lines, format);
            let seen = chunks.survey(&layout, &header, context)?;
            chunks.finish(Box::new(layout), (&header, &seen), schema, context, metadata)
        }
        Format::Jsonl => {
            let mut chunks = Chunks::of_lines(lines, format);
            let keyed = Header { keyed: true, ..Header::default() };
            let seen = chunks.survey(&Jsonl::default(), &keyed, context)?;
            let keys = &seen.survey.keys;
            let columns = keys.keys().map(|key| (decode::text(key).into_owned(), ColumnType::Inferred));
            let header = Header { keyed: true, has_points: true, ..Header::named(columns) };
            chunks.finish(Box::new(Jsonl { keys: keys.clone() }), (&header, &seen), schema, context, metadata)
        }
        _ => {
            let (mut layout, header) = dialect::read_header(format, &mut lines, schema, context)?;
            metadata.push(("separator".to_owned(), layout.separator().to_string()));
            metadata.push(("header".to_owned(), if header.named { "yes" } else { "no" }.to_owned()));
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
            chunks.finish(Box::new(layout), (&header, &seen), schema, context, metadata)
        }
    }
}

/// `None` if there are no rows.
#[cfg(feature = "parquet")]
pub(super) fn open_parquet(
    payload: crate::records::Payload,
    schema: &mut Schema,
    context: &Context<'_>,
    metadata: &mut Metadata,
) -> Result<Option<Opened>> {
    use crate::records::parquet::{Columnar, ParquetSource};
    let mut source = ParquetSource::open(payload, context.resources.max_memory)?;
    metadata.push(("row groups".to_owned(), source.row_groups().to_string()));
    let header = source.header();
    let mut chunks = Chunks::new(Box::new(move |chunk| source.next(chunk)), Format::Parquet);
    let seen = chunks.survey(&Columnar, &header, context)?;
    chunks.finish(Box::new(Columnar), (&header, &seen), schema, context, &mut Vec::new())
}
