//! State as a sequence of named MessagePack values, whose structs name their fields.
//!
//! A part gains state by putting a new entry and reading it with [`StateReader::take_or_default`], or by giving a
//! struct a field with `#[serde(default)]`. Older files then still open.

use super::decoder::Decoder;
use super::legacy;
use crate::{Error, Result};
use serde::Serialize;
use serde::de::{DeserializeOwned, value};

/// The format that is written.
pub const FORMAT: u32 = 2;
/// An entry is an array of two, a name and a value, and this is the mark of such an array.
const ENTRY: u8 = 0x92;

#[derive(Debug, Default)]
pub struct StateWriter(Vec<u8>);

impl StateWriter {
    pub fn put<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) {
        rmp_serde::encode::write_named(self.entry(name), value).expect("plain data always serialises");
    }

    /// For a long list of structs, which would be mostly names. Such a struct gains fields only at its end.
    pub fn put_compact<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) {
        rmp_serde::encode::write(self.entry(name), value).expect("plain data always serialises");
    }

    fn entry(&mut self, name: &str) -> &mut Vec<u8> {
        self.0.push(ENTRY);
        rmp::encode::write_str(&mut self.0, name).expect("a vector takes any bytes");
        &mut self.0
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }
}

#[derive(Debug)]
pub struct StateReader<'a>(Decoder<'a>);

impl<'a> StateReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self::of_format(FORMAT, bytes)
    }

    pub fn of_format(format: u32, bytes: &'a [u8]) -> Self {
        Self(Decoder { bytes, is_legacy: format == 1 })
    }

    /// The next entry, which must have that name.
    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        let value = match self.open(name)? {
            Some(bytes) => T::deserialize(&mut Decoder { bytes: &bytes, is_legacy: false }),
            None => T::deserialize(&mut self.0),
        };
        value.map_err(|error| unreadable(name, &error))
    }

    /// An entry that older files lack.
    pub fn take_or_default<T: DeserializeOwned + Default>(&mut self, name: &str) -> Result<T> {
        if self.after_name(name).is_some() { self.take(name) } else { Ok(T::default()) }
    }

    /// Moves to the entry's value. One that format 1 had in another shape is read, and returned in today's.
    fn open(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        if self.0.is_legacy {
            return legacy::reshaped(name, &mut self.0).map_err(|error| unreadable(name, &error));
        }
        self.0 = self.after_name(name).ok_or_else(|| damaged(&format!("{name} is missing")))?;
        Ok(None)
    }

    fn after_name(&self, name: &str) -> Option<Decoder<'a>> {
        let mut rest = Decoder { bytes: self.0.bytes.strip_prefix(&[ENTRY])?, ..self.0 };
        (!rest.is_legacy && rest.text().ok()? == name).then_some(rest)
    }

    pub fn finish(self) -> Result<()> {
        require(self.0.bytes.is_empty(), "bytes are left over")
    }
}

fn unreadable(name: &str, error: &value::Error) -> Error {
    damaged(&format!("{name}: {}", crate::text::printable(&error.to_string())))
}

/// Refuses loaded state that breaks an invariant.
pub fn require(holds: bool, fault: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(damaged(fault)) }
}

fn damaged(fault: &str) -> Error {
    Error::model(format!("the model's state is damaged: {fault}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde::Deserialize;
    use std::collections::BTreeMap;

    #[test]
    fn every_shape_comes_back_named_or_compact_and_no_cut_of_it_does() {
        #[derive(Debug, PartialEq, Serialize, Deserialize)]
        enum Shape {
            Unit,
            One(Option<i32>),
            Two(u128, f32),
            Named { flag: bool, inner: Wrapper },
        }
        #[derive(Debug, PartialEq, Serialize, Deserialize)]
        struct Wrapper(BTreeMap<u16, (u8, crate::Value, [f64; 2])>);
        let inner = Wrapper([(300, (200, "word".into(), [0.1, -2.0]))].into());
        let shapes = vec![
            Shape::Unit,
            Shape::One(None),
            Shape::One(Some(-70_000)),
            Shape::Two(1 << 100, 0.5),
            Shape::Named { flag: true, inner },
        ];
        for put in [StateWriter::put::<Vec<Shape>>, StateWriter::put_compact] {
            let mut out = StateWriter::default();
            put(&mut out, "shapes", &shapes);
            let bytes = out.into_bytes();
            assert_eq!(StateReader::new(&bytes).take::<Vec<Shape>>("shapes").unwrap(), shapes);
            assert!((0..bytes.len()).all(|cut| StateReader::new(&bytes[..cut]).take::<Vec<Shape>>("shapes").is_err()));
        }
    }

    #[test]
    fn a_part_gains_an_entry_and_a_field_and_still_reads_what_it_wrote_before() {
        #[derive(Serialize)]
        struct Before {
            rows: u64,
        }
        #[derive(Debug, PartialEq, Deserialize)]
        struct After {
            #[serde(default)]
            rate: f64,
            rows: u64,
        }
        let mut out = StateWriter::default();
        out.put("clock", &Before { rows: 7 });
        let bytes = out.into_bytes();
        let mut state = StateReader::new(&bytes);
        assert_eq!(state.take_or_default::<Vec<u32>>("added").unwrap(), []);
        assert!(state.take::<u64>("other").unwrap_err().cause().ends_with("other is missing"));
        assert_eq!(state.take::<After>("clock").unwrap(), After { rate: 0.0, rows: 7 });
        state.finish().unwrap();
    }
}
