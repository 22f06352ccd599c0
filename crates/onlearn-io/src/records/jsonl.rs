//! JSON Lines: one object a line, whose values are plain or are lists of plain ones.
//!
//! Numbers stay text, so that labels keep their spelling. `NaN` and `Infinity`, which Python writes, are taken too.

use super::context::MOST_COLUMNS;
use super::record::{Cursor, RawCell, Record, RecordFormat};
use crate::bytes::{Chunk, decode};
use crate::schema::Dictionary;
use crate::values::{number, spelling};
use onlearn_core::text::quoted;
use onlearn_core::{Error, Result};
use serde::de::{Deserializer, Visitor};
use std::borrow::Cow;

#[derive(Default)]
pub(crate) struct Jsonl {
    /// The keys that the look-ahead saw.
    pub keys: Dictionary,
}

/// Takes a string as bytes, which unlike text may hold the half of a surrogate pair that a cut has left.
struct Lossy;

impl Visitor<'_> for Lossy {
    type Value = String;

    fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}

/// What is left of a line.
struct Rest<'a>(&'a [u8]);

impl<'a> Rest<'a> {
    #[inline]
    fn take(&mut self, byte: u8) -> bool {
        self.0 = self.0.trim_ascii_start();
        self.0.strip_prefix(&[byte]).map(|rest| self.0 = rest).is_some()
    }

    #[cold]
    fn expected(&self, what: &str) -> Error {
        let found = if self.0.is_empty() { "the end of the line".to_owned() } else { quoted(self.0) };
        Error::data(format!("expected {what} and found {found}; JSON Lines has one whole object a line"))
    }

    /// The string whose opening quote has been taken.
    #[inline]
    fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        let (text, mut at, mut is_escaped) = (self.0, 0, false);
        loop {
            match text.get(at) {
                Some(b'"') => break,
                Some(b'\\') => (at, is_escaped) = (at + 2, true),
                Some(_) => at += 1,
                None => return Err(Self(b"").expected("a closing quote")),
            }
        }
        self.0 = &text[at + 1..];
        if !is_escaped {
            return Ok(text[..at].into());
        }
        let written = format!("\"{}\"", decode::text(&text[..at]));
        serde_json::Deserializer::from_str(&written)
            .deserialize_bytes(Lossy)
            .map(|text| text.into_bytes().into())
            .map_err(|_| Error::data(format!("the string {} has a bad escape", quoted(&text[..at]))))
    }

    #[inline]
    fn value(&mut self) -> Result<RawCell<'a>> {
        if self.take(b'"') {
            return Ok(RawCell::Text(match self.string()? {
                Cow::Borrowed(text) => spelling::trim(text).into(),
                Cow::Owned(text) => spelling::trim(&text).to_vec().into(),
            }));
        }
        if matches!(self.0, [b'[' | b'{', ..]) {
            let start = self.0;
            if self.take(b'[')
                && let Some(list) = self.list()?
            {
                return Ok(list);
            }
            self.0 = start;
            return self.skip_nested().map(|()| RawCell::Nested);
        }
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'+');
        let (word, rest) = self.0.split_at(self.0.iter().take_while(is_part).count());
        let value = match word {
            b"null" => RawCell::Missing,
            b"true" | b"false" | b"NaN" | b"Infinity" => RawCell::Text(word.into()),
            _ if number::parse(word).is_some() => RawCell::Text(word.into()),
            _ => return Err(self.expected("a JSON value")),
        };
        self.0 = rest;
        Ok(value)
    }

    /// The list whose opening bracket has been taken; `None` if it holds a list or an object.
    fn list(&mut self) -> Result<Option<RawCell<'a>>> {
        let (mut items, mut has_strings) = (Vec::new(), false);
        while !self.take(b']') {
            match self.0 {
                [b'[' | b'{', ..] => return Ok(None),
                rest => has_strings |= rest.starts_with(b"\""),
            }
            items.push(if let RawCell::Text(text) = self.value()? { text } else { Cow::default() });
            if !self.take(b',') && !self.0.starts_with(b"]") {
                return Err(self.expected("',' or ']'"));
            }
        }
        let are_tags = has_strings || items.iter().any(|item| spelling::is_long_id(item));
        let value = |item: &Cow<'_, [u8]>| number::parse(item).or_else(|| spelling::boolean(item)).unwrap_or(f64::NAN);
        Ok(Some(if are_tags { RawCell::Tags(items) } else { RawCell::Vector(items.iter().map(value).collect()) }))
    }

    fn skip_nested(&mut self) -> Result<()> {
        let mut depth = 0usize;
        while let Some((&byte, rest)) = self.0.split_first() {
            self.0 = rest;
            match byte {
                b'"' => _ = self.string()?,
                b'[' | b'{' => depth += 1,
                b']' | b'}' if depth == 1 => return Ok(()),
                b']' | b'}' => depth -= 1,
                _ => {}
            }
        }
        Err(self.expected("a closing bracket"))
    }
}

impl RecordFormat for Jsonl {
    fn record<'a>(&'a self, chunk: &'a Chunk, cursor: &mut Cursor, record: &mut Record<'a>) -> Result<bool> {
        let mut rest = Rest(cursor.take_line(chunk).trim_ascii());
        if matches!(rest.0, [] | [b'#', ..] | [b'/', b'/', ..]) {
            return Ok(false);
        }
        if !rest.take(b'{') {
            return Err(rest.expected("'{'"));
        }
        // Keys nearly always come in the same order.
        let mut guess = 0;
        while !rest.take(b'}') {
            if !rest.take(b'"') {
                return Err(rest.expected("a key in double quotes"));
            }
            let key = rest.string()?;
            if !rest.take(b':') {
                return Err(rest.expected("':'"));
            }
            let value = rest.value()?;
            let column = Some(guess)
                .filter(|&at| at < self.keys.len() && self.keys.key(at) == &*key)
                .or_else(|| self.keys.find(&key));
            match column {
                Some(column) => record.cells.push((column, value)),
                None => record.new_keys.push((key, value)),
            }
            if record.cells.len() + record.new_keys.len() > MOST_COLUMNS {
                return Err(Error::limit(format!(
                    "the object has over {MOST_COLUMNS} keys; write the data as LIBSVM text"
                )));
            }
            guess = column.map_or(guess, |column| column + 1);
            if !rest.take(b',') && !rest.0.starts_with(b"}") {
                return Err(rest.expected("',' or '}'"));
            }
        }
        if matches!(rest.0, [] | [b',']) { Ok(true) } else { Err(rest.expected("nothing after the object")) }
    }
}
