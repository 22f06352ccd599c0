//! JSON Lines: one flat object a line.
//!
//! Numbers stay text, so that labels keep their spelling. `NaN` and `Infinity`, which Python writes, are taken too.

use super::record::{Cursor, MOST_COLUMNS, RawCell, Record, RecordFormat};
use crate::bytes::{Chunk, decode};
use crate::schema::Dictionary;
use crate::values::{number, spelling};
use onlearn_core::text::quoted;
use onlearn_core::{Error, Result};
use std::borrow::Cow;

#[derive(Default)]
pub(crate) struct Jsonl {
    /// The keys that the look-ahead saw.
    pub keys: Dictionary,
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
        let unescaped = serde_json::from_str::<String>(&format!("\"{}\"", decode::text(&text[..at])));
        unescaped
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
