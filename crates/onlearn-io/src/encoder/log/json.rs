//! Decisions as JSON objects, one a line, that nest their features: the server's, and Vowpal Wabbit's `--dsjson`.

use super::owned::{OwnedRecord, text};
use crate::bytes::{Chunk, decode};
use crate::encoder::logged::yes_or_no;
use crate::encoder::table::memory::RecordScratch;
use crate::encoder::{Block, RawLabel, RowError, RowResult, Vocabulary};
use crate::records::Cursor;
use crate::values::{boolean, number};
use crate::{Copied, LogColumn, LogColumns, Logged, Offered, ReadOptions};
use onlearn_core::text::quoted;
use onlearn_core::{Batch, Error, Result};
use serde_json::{Map, Value};

type Object = Map<String, Value>;

const CONTEXT: &str = "features";
const DSJSON_CONTEXT: &str = "c";
const DSJSON_ACTIONS: &str = "_multi";

fn object(line: &[u8]) -> Result<Object> {
    let line = line.trim_ascii();
    serde_json::from_str(&decode::text(line.strip_suffix(b",").unwrap_or(line))).map_err(|error| {
        let cause = error.to_string().replace("line 1 column", "character");
        Error::data(format!("the line is not one whole JSON object: {cause}"))
    })
}

fn is_dsjson(decision: &Object) -> bool {
    decision.get(DSJSON_CONTEXT).is_some_and(|context| context.get(DSJSON_ACTIONS).is_some())
}

fn field<'a>(decision: &'a Object, column: &LogColumn) -> Option<&'a Value> {
    column.names.iter().find_map(|name| decision.get(name)).filter(|value| !value.is_null())
}

/// Whether any line nests its features. Other JSON Lines are a table.
pub(crate) fn recognises(head: &[u8], columns: &LogColumns) -> bool {
    let mut lines = head.split(|&byte| byte == b'\n').filter(|line| line.trim_ascii_start().starts_with(b"{"));
    lines.any(|line| {
        object(line).is_ok_and(|decision| {
            let mut nested = decision.get(CONTEXT).into_iter().chain(field(&decision, &columns.offered));
            is_dsjson(&decision) || nested.any(Value::is_object)
        })
    })
}

pub(crate) struct JsonLog {
    pub options: ReadOptions,
    pub columns: LogColumns,
}

/// Turns records into rows.
struct Encoder<'a, 'v> {
    options: &'a ReadOptions,
    vocabulary: &'a mut Vocabulary<'v>,
    scratch: RecordScratch,
}

impl Encoder<'_, '_> {
    /// Fills the open row of `batch`.
    fn encode(&mut self, record: &OwnedRecord, batch: &mut Batch) -> RowResult {
        self.scratch.encode(&record.cells(), self.options, self.vocabulary, batch)
    }

    fn rows(&mut self, records: impl Iterator<Item = Result<OwnedRecord>>) -> RowResult<Batch> {
        let mut batch = Batch::default();
        for record in records {
            self.encode(&record?, &mut batch)?;
            batch.end_row(f64::NAN, 0.0);
        }
        Ok(batch)
    }
}

impl JsonLog {
    /// False if the chunk holds something that a snapshot lacks.
    pub fn parse(&self, chunk: &Chunk, block: &mut Block, vocabulary: &mut Vocabulary<'_>) -> bool {
        let mut encoder = Encoder { options: &self.options, vocabulary, scratch: RecordScratch::default() };
        let mut cursor = Cursor::default();
        while cursor.has_more(chunk) {
            let (number, line) = (cursor.line, cursor.take_line(chunk));
            match self.row(line, &mut encoder, &mut block.batch) {
                Ok(None) => {}
                Ok(Some(copied)) => {
                    block.copied.push(copied);
                    block.end_row(RawLabel::MISSING, 1.0, number);
                }
                Err(RowError::Stale) => return false,
                Err(RowError::Bad(error)) => block.fail(number, error),
            }
        }
        block.line_count = cursor.line;
        true
    }

    /// Fills the open row of `contexts`. `None` for a line that is no decision.
    fn row(&self, line: &[u8], encoder: &mut Encoder<'_, '_>, contexts: &mut Batch) -> RowResult<Option<Copied>> {
        if matches!(line.trim_ascii(), [] | [b'#', ..] | [b'/', b'/', ..]) {
            return Ok(None);
        }
        let decision = object(line)?;
        let logged = match is_dsjson(&decision) {
            true if decision.get("_skipLearn") == Some(&Value::Bool(true)) => return Ok(None),
            true => dsjson(&decision, encoder, contexts)?,
            false => self.decision(&decision, encoder, contexts)?,
        };
        let ids = self.options.copied_ids.iter().map(|name| decision.get(name).and_then(text).unwrap_or_default());
        Ok(Some(Copied { ids: ids.collect(), logged: Some(Box::new(logged)), ..Copied::default() }))
    }

    fn decision(&self, decision: &Object, encoder: &mut Encoder<'_, '_>, contexts: &mut Batch) -> RowResult<Logged> {
        let LogColumns { action, reward, probability, offered } = &self.columns;
        let is_free = |(key, _): &(&String, _)| self.columns.all().iter().all(|column| !column.names.contains(key));
        let context = match decision.get(CONTEXT) {
            Some(context) => self.features(context, CONTEXT),
            None => self.flat(decision.iter().filter(is_free)),
        };
        encoder.encode(&context?, contexts)?;
        let offered = match field(decision, offered) {
            None => None,
            Some(Value::Object(actions)) => Some(Offered {
                names: actions.keys().cloned().collect(),
                features: encoder.rows(actions.iter().map(|(name, features)| self.features(features, name)))?,
                are_unnamed: false,
            }),
            Some(Value::Array(names)) => {
                Some(Offered::without_features(names.iter().map(name).collect::<Result<Vec<_>>>()?))
            }
            Some(other) => {
                return Err(wrong("offer", other, "a list of names, or an object from names to features").into());
            }
        };
        Ok(Logged {
            action: field(decision, action).map(name).transpose()?,
            reward: quantity(field(decision, reward), "reward")?,
            probability: quantity(field(decision, probability), "probability")?,
            offered,
        })
    }

    fn features(&self, features: &Value, key: &str) -> Result<OwnedRecord> {
        match features {
            Value::Null => Ok(OwnedRecord::default()),
            Value::Object(features) => self.flat(features.iter()),
            _ => Err(Error::data(format!("{} does not hold an object of features", quoted(key)))),
        }
    }

    fn flat<'a>(&self, features: impl Iterator<Item = (&'a String, &'a Value)>) -> Result<OwnedRecord> {
        let mut record = OwnedRecord::default();
        for (key, value) in features {
            if !record.push(key, value) && !self.options.ignore.contains(key) {
                let cause =
                    format!("{} is an object or a list of lists; flatten it, or give it to --ignore", quoted(key));
                return Err(Error::data(cause));
            }
        }
        Ok(record)
    }
}

fn dsjson(decision: &Object, encoder: &mut Encoder<'_, '_>, contexts: &mut Batch) -> RowResult<Logged> {
    let flattened = |value: &Value| {
        let mut record = OwnedRecord::default();
        flatten("", value, &mut record);
        record
    };
    let context = &decision[DSJSON_CONTEXT];
    encoder.encode(&flattened(context), contexts)?;
    let actions = &context[DSJSON_ACTIONS];
    let actions = actions.as_array().ok_or_else(|| wrong("offer", actions, "a list"))?;
    // The chosen action comes first in the lists of actions, which count from 1, and of probabilities.
    let first = |list: &str| decision.get(list).and_then(|list| list.get(0));
    let counted_from_one = quantity(decision.get("_label_Action").or(first("a")), "action")?;
    let position = quantity(decision.get("_labelIndex"), "action")?.or(counted_from_one.map(|number| number - 1.0));
    Ok(Logged {
        action: position.map(number::spell),
        reward: quantity(decision.get("_label_cost"), "cost")?.map(|cost| 0.0 - cost),
        probability: quantity(decision.get("_label_probability").or(first("p")), "probability")?,
        offered: Some(Offered::unnamed(encoder.rows(actions.iter().map(|action| Ok(flattened(action))))?)),
    })
}

/// Names a nested feature `namespace^name`, as in Vowpal Wabbit's text. A key that starts with `_` is no feature.
fn flatten(path: &str, value: &Value, record: &mut OwnedRecord) {
    let mut enter = |key: &str, value| {
        flatten(&if path.is_empty() { key.to_owned() } else { format!("{path}^{key}") }, value, record)
    };
    match value {
        Value::Object(fields) => {
            let features = fields.iter().filter(|(key, _)| !key.starts_with('_') || *key == "_text");
            features.for_each(|(key, value)| enter(key, value));
        }
        Value::Array(items) if items.iter().any(|item| item.is_array() || item.is_object()) => {
            items.iter().enumerate().for_each(|(at, item)| enter(&at.to_string(), item));
        }
        plain => _ = record.push(path, plain),
    }
}

fn name(value: &Value) -> Result<String> {
    text(value).ok_or_else(|| wrong("action", value, "a name"))
}

fn quantity(value: Option<&Value>, what: &str) -> Result<Option<f64>> {
    let spelled = |text: &str| [number::parse, boolean, yes_or_no].iter().find_map(|read| read(text.trim().as_bytes()));
    let read =
        |value: &Value| value.as_f64().or_else(|| spelled(&text(value)?)).ok_or_else(|| wrong(what, value, "a number"));
    value.filter(|value| !value.is_null()).map(read).transpose()
}

fn wrong(what: &str, value: &Value, wanted: &str) -> Error {
    Error::data(format!("the {what} {} is not {wanted}", quoted(text(value).unwrap_or_else(|| value.to_string()))))
}
