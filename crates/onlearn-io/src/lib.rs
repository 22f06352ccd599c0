//! Readers and writers of data files, internal to onlearn.

pub mod date;
pub mod decode;
pub mod words;
