//! State as a sequence of named MessagePack values, whose structs name their fields.

use super::decoder::Decoder;
use crate::{Error, Result};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

/// The format that is written.
pub const FORMAT: u32 = 3;
/// An entry is an array of two, a name and a value, and this is the mark of such an array.
const ENTRY: u8 = 0x92;

#[derive(Debug, Default)]
pub struct StateWriter {
    bytes: Vec<u8>,
    /// Whether the state will be predicted from, so that a fit that waits for the first prediction is run now.
    pub is_for_prediction: bool,
}

impl StateWriter {
    pub fn put<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) {
        rmp_serde::encode::write_named(self.entry(name), value).expect("plain data always serialises");
    }

    /// For a long list of structs, which would be mostly names. Such a struct gains fields only at its end.
    pub fn put_compact<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) {
        rmp_serde::encode::write(self.entry(name), value).expect("plain data always serialises");
    }

    pub(super) fn entry(&mut self, name: &str) -> &mut Vec<u8> {
        self.bytes.push(ENTRY);
        rmp::encode::write_str(&mut self.bytes, name).expect("a vector takes any bytes");
        &mut self.bytes
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

#[derive(Debug)]
pub struct StateReader<'a>(Decoder<'a>);

impl<'a> StateReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(Decoder { bytes })
    }

    /// The next entry, which must have that name.
    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        if self.next_name() != Some(name) {
            return Err(damaged(&format!("{name} is missing")));
        }
        T::deserialize(&mut self.0).map_err(|error| unreadable(name, &error))
    }

    /// The name of the next entry, and the bytes of its value.
    pub(super) fn take_any(&mut self) -> Result<Option<(&'a str, &'a [u8])>> {
        let (false, Some(name)) = (self.0.bytes.is_empty(), self.next_name()) else {
            return require(self.0.bytes.is_empty(), "bytes are left over").map(|()| None);
        };
        let value = self.0.bytes;
        IgnoredAny::deserialize(&mut self.0).map_err(|error| unreadable(name, &error))?;
        Ok(Some((name, &value[..value.len() - self.0.bytes.len()])))
    }

    fn next_name(&mut self) -> Option<&'a str> {
        self.0.bytes = self.0.bytes.strip_prefix(&[ENTRY])?;
        self.0.text().ok()
    }

    pub fn finish(self) -> Result<()> {
        require(self.0.bytes.is_empty(), "bytes are left over")
    }
}

pub(super) fn unreadable(name: &str, error: &dyn std::fmt::Display) -> Error {
    damaged(&crate::text::printable(&format!("{name}: {error}")))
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
    fn a_struct_gains_a_field_and_still_reads_what_it_wrote_before() {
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
        assert!(StateReader::new(&bytes).take::<u64>("other").unwrap_err().cause().ends_with("other is missing"));
        assert_eq!(state.take::<After>("clock").unwrap(), After { rate: 0.0, rows: 7 });
        state.finish().unwrap();
    }
}
