//! State as a sequence of named MessagePack values, whose structs name their fields.
//!
//! A part gains state by putting a new entry and reading it with [`StateReader::take_or_default`], or by giving a
//! struct a field with `#[serde(default)]`. Older files then still open.

use super::legacy;
use crate::{Error, Result};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// The format that is written.
pub const FORMAT: u32 = 2;

#[derive(Debug, Default)]
pub struct StateWriter(Vec<u8>);

impl StateWriter {
    pub fn put<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) {
        rmp_serde::encode::write_named(&mut self.0, &(name, value)).expect("plain data always serialises");
    }

    /// For a long list of structs, which would be mostly names. Such a struct gains fields only at its end.
    pub fn put_compact<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) {
        rmp_serde::encode::write(&mut self.0, &(name, value)).expect("plain data always serialises");
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }
}

#[derive(Debug)]
pub struct StateReader<'a> {
    bytes: &'a [u8],
    format: u32,
}

impl<'a> StateReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self::of_format(FORMAT, bytes)
    }

    pub fn of_format(format: u32, bytes: &'a [u8]) -> Self {
        Self { bytes, format }
    }

    /// The next entry, which must have that name.
    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        let unreadable = |cause: String| damaged(&format!("{name}: {}", crate::text::printable(&cause)));
        if self.format == 1 {
            return legacy::take(name, &mut self.bytes).map_err(unreadable);
        }
        require(self.is_next(name), &format!("{name} is missing"))?;
        let entry = <(String, T)>::deserialize(&mut rmp_serde::Deserializer::new(&mut self.bytes));
        Ok(entry.map_err(|error| unreadable(error.to_string()))?.1)
    }

    /// An entry that older files lack.
    pub fn take_or_default<T: DeserializeOwned + Default>(&mut self, name: &str) -> Result<T> {
        if self.format > 1 && self.is_next(name) { self.take(name) } else { Ok(T::default()) }
    }

    /// An entry is an array of two, whose mark takes one byte.
    fn is_next(&self, name: &str) -> bool {
        self.bytes.get(1..).is_some_and(|entry| rmp_serde::from_slice::<&str>(entry).is_ok_and(|found| found == name))
    }

    pub fn finish(self) -> Result<()> {
        require(self.bytes.is_empty(), "bytes are left over")
    }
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
