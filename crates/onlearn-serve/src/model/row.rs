//! From the JSON of a row's features to the cells that a model takes, typed as in JSON Lines.

use crate::base::{Failure, Result};
use onlearn::{Cell, Features, Labels, Matrix, text::quoted};
use serde::Deserialize;
use serde_json::value::RawValue;
use std::borrow::Cow;

pub enum Row<'a> {
    Named(Record<'a>),
    /// For a model that knows its columns by position.
    Numbers(Vec<f64>),
}

#[derive(Default)]
pub struct Record<'a>(Vec<(Cow<'a, str>, Value<'a>)>);

enum Value<'a> {
    Missing,
    /// A number stays text too, so that a long code keeps its digits.
    Text(Cow<'a, str>),
    Tags(Vec<String>),
    Vector(Vec<f64>),
}

impl<'a> Row<'a> {
    /// The keys in `ignored` may hold anything.
    pub fn parse(json: &'a str, ignored: &[String]) -> Result<Self> {
        if !json.starts_with('[') {
            return Record::parse(json, ignored).map(Self::Named);
        }
        match Value::parse(json)? {
            Some(Value::Vector(numbers)) if !numbers.is_empty() => Ok(Self::Numbers(numbers)),
            _ => Err(Failure::bad("a list of features holds numbers only, and at least one; else use an object")),
        }
    }

    pub fn with_features<T>(&self, work: impl FnOnce(Features<'_>) -> T) -> T {
        match self {
            Self::Named(record) => work(Features::records(&[&record.cells()])),
            Self::Numbers(numbers) => work(Matrix::dense(numbers, numbers.len()).into()),
        }
    }
}

impl<'a> Record<'a> {
    pub fn parse(json: &'a str, ignored: &[String]) -> Result<Self> {
        if !json.starts_with('{') {
            return Err(Failure::bad(format!("features are an object, not {}", quoted(json))));
        }
        let mut cells = Vec::with_capacity(16);
        for entry in entries(json) {
            let (name, json) = entry?;
            let Some(value) =
                Value::parse(json)?.or_else(|| ignored.iter().any(|it| *it == name).then_some(Value::Missing))
            else {
                return Err(Failure::bad(format!(
                    "in column {}, the value is an object or a list of lists; flatten it, or give its key to \"ignore\"",
                    quoted(&*name)
                )));
            };
            cells.push((name, value));
        }
        Ok(Self(cells))
    }

    pub fn cells(&self) -> Vec<(&str, Cell<'_>)> {
        self.0.iter().map(|(name, value)| (&**name, value.cell())).collect()
    }
}

impl<'a> Value<'a> {
    /// `None` for an object, or a list that holds more than plain values.
    fn parse(json: &'a str) -> Result<Option<Self>> {
        Ok(match json.as_bytes().first() {
            Some(b'{') => None,
            Some(b'n') => Some(Self::Missing),
            Some(b'[') => {
                let items: Vec<&RawValue> = serde_json::from_str(json)?;
                let any_starts = |marks: &[char]| items.iter().any(|item| item.get().starts_with(marks));
                let is_long_id =
                    |item: &&RawValue| matches!(Labels::identity(item.get()), Cell::Text(digits) if digits.len() > 5);
                if any_starts(&['[', '{']) {
                    None
                } else if any_starts(&['"']) || items.iter().any(is_long_id) {
                    let present = items.iter().filter(|item| item.get() != "null");
                    Some(Self::Tags(present.map(|item| Ok(text(item.get())?.into_owned())).collect::<Result<_>>()?))
                } else {
                    Some(Self::Vector(items.iter().map(|item| number(item.get())).collect()))
                }
            }
            _ => Some(Self::Text(text(json)?)),
        })
    }

    fn cell(&self) -> Cell<'_> {
        match self {
            Self::Missing => Cell::Missing,
            Self::Text(text) => Cell::Text(text),
            Self::Tags(tags) => Cell::Tags(tags),
            Self::Vector(numbers) => Cell::Vector(numbers),
        }
    }
}

/// A string's content, or the spelling of another plain value.
pub fn text(json: &str) -> Result<Cow<'_, str>> {
    Ok(match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(content) if content.bytes().any(|byte| byte == b'\\') => serde_json::from_str::<String>(json)?.into(),
        content => content.unwrap_or(json).into(),
    })
}

fn number(json: &str) -> f64 {
    match json {
        "true" => 1.0,
        "false" => 0.0,
        _ => json.parse().unwrap_or(f64::NAN),
    }
}

/// An object's keys in order, with any repeats, each with the JSON of its value.
///
/// serde has checked the object as part of its request. To have it do so again took a sixth of a prediction.
pub fn entries(object: &str) -> impl Iterator<Item = Result<(Cow<'_, str>, &str)>> {
    let mut rest = object;
    std::iter::from_fn(move || {
        let name = next_value(&mut rest)?;
        let value = next_value(&mut rest)?;
        Some(text(name).map(|name| (name, value)))
    })
}

/// Takes the mark that `rest` starts with, and the key or the value after it. `None` at the object's end.
fn next_value<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let json = rest.trim_ascii_start().get(1..)?.trim_ascii_start();
    let end_of_word = |from: usize, is_end: fn(&u8) -> bool| json.bytes().skip(from).position(|byte| is_end(&byte));
    let length = match json.as_bytes().first()? {
        b'}' => return None,
        b'"' if let Some(at) = end_of_word(1, |byte| matches!(byte, b'"' | b'\\'))
            && json.as_bytes()[1 + at] == b'"' =>
        {
            at + 2
        }
        b'"' | b'[' | b'{' => <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(json)).ok()?.get().len(),
        _ => end_of_word(0, |byte| matches!(byte, b',' | b'}') || byte.is_ascii_whitespace())?,
    };
    let value;
    (value, *rest) = json.split_at(length);
    Some(value)
}
