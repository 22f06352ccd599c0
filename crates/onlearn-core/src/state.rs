//! The encoding of learner state in a model file: a sequence of postcard values.

use crate::{Error, Result};
use serde::{Serialize, de::DeserializeOwned};

#[derive(Debug, Default)]
pub struct StateWriter(Vec<u8>);

impl StateWriter {
    pub fn put<T: Serialize + ?Sized>(&mut self, value: &T) {
        self.0 = postcard::to_extend(value, std::mem::take(&mut self.0)).expect("plain data always serialises");
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }
}

#[derive(Debug)]
pub struct StateReader<'a>(&'a [u8]);

impl<'a> StateReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub fn take<T: DeserializeOwned>(&mut self) -> Result<T> {
        let (value, rest) = postcard::take_from_bytes(self.0).map_err(|error| damaged(&error.to_string()))?;
        self.0 = rest;
        Ok(value)
    }

    pub fn finish(self) -> Result<()> {
        require(self.0.is_empty(), "bytes are left over")
    }
}

/// Refuses loaded state that breaks an invariant.
pub fn require(holds: bool, fault: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(damaged(fault)) }
}

fn damaged(fault: &str) -> Error {
    Error::model(format!("the model's state is damaged: {fault}"))
}
