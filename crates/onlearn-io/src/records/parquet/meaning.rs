//! What Arrow and pandas note of a column beside its Parquet type, which cannot tell a duration from a count.

use base64::Engine;
use parquet::file::metadata::FileMetaData;
use polars_arrow_format::ipc::planus::{self, ReadAsRoot};
use polars_arrow_format::ipc::{FieldRef, MessageHeaderRef, MessageRef, TimeUnit, TypeRef};
use serde_json::Value;
use std::collections::HashMap;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Meaning {
    Category,
    Duration {
        per_second: i64,
    },
    /// With pandas' name for its length, such as `M` or `W-SUN`.
    Period(String),
}

/// Notes that cannot be read are as good as none.
#[derive(Default)]
pub(super) struct Notes {
    pub meanings: HashMap<String, Meaning>,
    /// The columns of a pandas index.
    pub index: Vec<String>,
}

impl Notes {
    pub fn of(metadata: &FileMetaData) -> Self {
        let note = |key: &str| metadata.key_value_metadata()?.iter().find(|entry| entry.key == key)?.value.as_deref();
        let pandas: Value = note("pandas").and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let listed = |key: &str| pandas[key].as_array().into_iter().flatten();
        let categories = listed("columns").filter(|column| column["pandas_type"] == "categorical");
        let categories = categories.filter_map(|column| Some((column["name"].as_str()?.to_owned(), Meaning::Category)));
        Self {
            meanings: categories.chain(note("ARROW:schema").and_then(arrow_meanings).unwrap_or_default()).collect(),
            index: listed("index_columns").filter_map(|name| Some(name.as_str()?.to_owned())).collect(),
        }
    }
}

fn arrow_meanings(encoded: &str) -> Option<Vec<(String, Meaning)>> {
    let bytes = base64::engine::general_purpose::STANDARD.decode(encoded).ok()?;
    // A mark and a length come before the message.
    let message = MessageRef::read_as_root(bytes.strip_prefix(&[0xff; 4]).unwrap_or(&bytes).get(4..)?).ok()?;
    let MessageHeaderRef::Schema(schema) = message.header().ok()?? else { return None };
    let named = |field: FieldRef<'_>| Some((field.name().ok()??.to_owned(), meaning(field).ok()??));
    Some(schema.fields().ok()??.iter().flatten().filter_map(named).collect())
}

fn meaning(field: FieldRef<'_>) -> planus::Result<Option<Meaning>> {
    let notes = field.custom_metadata()?;
    let note =
        |key: &str| notes?.iter().flatten().find(|note| note.key().is_ok_and(|own| own == Some(key)))?.value().ok()?;
    Ok(match field.type_()? {
        _ if note("ARROW:extension:name") == Some("pandas.period") => {
            let about: Option<Value> =
                note("ARROW:extension:metadata").and_then(|text| serde_json::from_str(text).ok());
            about.and_then(|about| Some(Meaning::Period(about["freq"].as_str()?.to_owned())))
        }
        Some(TypeRef::Duration(duration)) => Some(Meaning::Duration {
            per_second: match duration.unit()? {
                TimeUnit::Second => 1,
                TimeUnit::Millisecond => 1000,
                TimeUnit::Microsecond => 1_000_000,
                TimeUnit::Nanosecond => 1_000_000_000,
            },
        }),
        _ => field.dictionary()?.map(|_| Meaning::Category),
    })
}
