//! Opens one input: its format, its dialect, and how its features meet the schema.

use super::feed::{Declaration, Opened, Parser};
use super::rows;
use crate::formats::indices::Indexing;
use crate::formats::libsvm::Libsvm;
use crate::formats::{detect, vw};
use crate::pipeline::Job;
use crate::plugins::{self, Plugin};
use crate::schema::{Features, Origin, Schema};
use crate::source::Request;
use crate::stream::{self, Content, Lines};
use crate::{Format, Input, Purpose, ReadOptions, Resources, table};
use onlearn_core::{Control, Error, MemoryLimit, Result};
use std::sync::Arc;

/// The rows from which the task, the classes and the columns' types are inferred.
pub const LOOK_AHEAD_ROWS: usize = 10_000;
/// The lines from which a format and its dialect are told.
const HEAD_LINES: usize = 200;

pub(crate) struct Context<'a> {
    pub input: &'a Input,
    pub options: &'a ReadOptions,
    pub purpose: Purpose,
    pub resources: &'a Resources,
    /// Whether this input makes the features, there being no model and no earlier input.
    pub is_first: bool,
    /// Whether reading may block.
    pub live: bool,
    /// Whether to look past the first row.
    pub looks_ahead: bool,
    pub closing: Control,
    pub chunk_size: Option<usize>,
}

impl Context<'_> {
    pub fn head_lines(&self) -> usize {
        if self.looks_ahead { HEAD_LINES } else { 1 }
    }

    pub fn place(&self, line: u64) -> String {
        format!("{}:{line}", self.input)
    }

    pub(super) fn refuse_column_options(&self, format: Format) -> Result<()> {
        let options = self.options;
        let given = [
            ("--target", options.target.is_some()),
            ("--weight", options.weight.is_some()),
            ("--ignore", !options.ignore.is_empty()),
            ("--text", !options.text.is_empty()),
            ("--nominal", !options.nominal.is_empty()),
        ];
        match given.iter().find(|(_, is_given)| *is_given) {
            Some((flag, _)) => {
                Err(Error::usage(format!("{flag} picks columns of a table, and the format here is {format}")))
            }
            None => Ok(()),
        }
    }
}

/// Refuses a look-ahead that would hold too much. A small `--max-memory` is meant for the model, and leaves it room.
pub(crate) fn check_held(bytes: usize, resources: &Resources) -> Result<()> {
    let limit = MemoryLimit(resources.max_memory.0.max(256 << 20));
    limit.check(bytes as f64, "looking ahead at the first rows", "give --task and --classes")
}

/// `None` if the input holds nothing. `facts` gets how it was understood.
pub(super) fn open(
    schema: &mut Schema,
    context: &Context<'_>,
    facts: &mut Vec<(String, String)>,
) -> Result<Option<Opened>> {
    let (options, resources) = (context.options, context.resources);
    let stops = [resources.control.clone(), context.closing.clone()];
    let (format, payload) = match stream::open(context.input, options.format, stops, facts)? {
        Content::Text(lines) => return open_text(lines, schema, context, facts),
        Content::Binary(format, payload) => (format, payload),
    };
    let width = Some(schema.width() + usize::from(schema.uses_index_zero())).filter(|&width| width > 0);
    let request = Request { options, purpose: context.purpose, resources, width, layout: schema.layout.as_ref() };
    match plugins::open(format, payload, &request)? {
        Plugin::Rows(source) => {
            facts.extend(source.describe());
            rows::open(format, source, schema, context).map(Some)
        }
        Plugin::Columns(source) => {
            facts.extend(source.describe());
            table::open_columns(format, source, schema, context)
        }
    }
}

fn open_text(
    mut lines: Lines,
    schema: &mut Schema,
    context: &Context<'_>,
    facts: &mut Vec<(String, String)>,
) -> Result<Option<Opened>> {
    let options = context.options;
    let head = detect::head(&mut lines, context.head_lines())?;
    lines.chunk_size = context.chunk_size.unwrap_or_else(|| Lines::chunk_size_for(&head));
    lines.refuse_binary(context.head_lines())?;
    if head.trim_ascii().is_empty() && lines.is_exhausted(head.len()) {
        return Ok(None);
    }
    let extension = context.input.path().and_then(Format::from_extension);
    let format = match options.format {
        Some(format) => format,
        None if options.separator.is_some() => Format::Csv,
        None => detect::format(&head, extension, matches!(schema.features.origin, Origin::Table { .. }))?,
    };
    let labelled = context.purpose != Purpose::Predict;
    let parser: Arc<Parser> = match format {
        Format::Libsvm => {
            if context.is_first {
                schema.features = Features::new(Origin::Indices { namespace: None }, options.hash_bits);
            }
            let libsvm = Libsvm { indexing: Indexing::of_indices(schema, options)?, labelled };
            Arc::new(move |chunk, block, _| {
                libsvm.parse(chunk, block);
                true
            })
        }
        Format::Vw => {
            if context.is_first {
                schema.features = Features::new(vw::origin(&head), options.hash_bits);
            }
            let vw = vw::Vw::new(&head, schema, options, labelled)?;
            Arc::new(move |chunk, block, access| vw.parse(chunk, block, access))
        }
        _ => return table::open_text(format, lines, schema, context, facts),
    };
    context.refuse_column_options(format)?;
    let fetch = Box::new(move |job: &mut Job| lines.next(&mut job.chunk));
    Ok(Some(Opened { format, fetch, parser, header_lines: 0, declaration: Declaration::Nothing }))
}
