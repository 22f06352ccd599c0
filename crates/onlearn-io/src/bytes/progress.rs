//! How much of a file has been read, counted before it is decompressed.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Clone, Default)]
pub(crate) struct Progress {
    pub read: Arc<AtomicU64>,
    pub size: Option<u64>,
}

impl Progress {
    pub fn fraction(&self) -> Option<f64> {
        Some((self.read.load(Ordering::Relaxed) as f64 / self.size?.max(1) as f64).min(1.0))
    }
}

pub(crate) struct Counted(pub File, pub Progress);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.read.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}
