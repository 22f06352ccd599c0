//! From records to numbered features. LIBSVM and Vowpal Wabbit text is parsed and encoded in one pass.

mod access;
mod block;
mod indices;
mod libsvm;
pub(crate) mod table;
pub(crate) mod vw;

pub(crate) use access::{Access, Halt, Step};
pub(crate) use block::{Block, Entries, Fault, RawLabel, is_skippable};
pub(crate) use indices::Indexing;
pub(crate) use libsvm::Libsvm;
