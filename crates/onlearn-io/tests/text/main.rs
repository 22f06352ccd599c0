//! The reader, on the text formats and on tables in memory.

mod arff;
mod csv;
mod jsonl;
mod labels;
mod libsvm;
mod limits;
mod memory;
mod models;
#[cfg(unix)]
mod pipes;
mod products;
mod properties;
mod support;
mod vw;
