//! Kept predictions on their way to the disk, so that an answer does not wait for it.

use super::store::{Keepsake, Store};
use crate::base::limits::ROOM_TO_KEEP;
use crate::base::{Failure, Result, lock};
use std::sync::Mutex;

#[derive(Default)]
pub struct Inbox(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    rows: Vec<Keepsake>,
    bytes: usize,
    /// Whether the last write failed. Its rows are still here.
    is_stuck: bool,
    /// The rows in the store, when that was last written from here or asked.
    stored: u64,
}

pub enum Intake {
    /// The caller is to see that the inbox is emptied soon.
    First,
    Added,
    /// The disk takes nothing.
    Refused,
}

impl Inbox {
    /// Takes all the rows or none. `most` bounds them together with those in the store.
    pub fn add(&self, rows: Vec<Keepsake>, most: u64) -> Result<Intake> {
        let mut inbox = lock(&self.0);
        if inbox.is_stuck {
            return Ok(Intake::Refused);
        }
        if inbox.bytes > ROOM_TO_KEEP || inbox.stored > most {
            return Err(Failure::busy("predictions with ids come faster than they can be kept"));
        }
        let intake = if inbox.rows.is_empty() { Intake::First } else { Intake::Added };
        inbox.bytes += rows.iter().map(|row| size_of::<Keepsake>() + row.id.len() + row.row.len()).sum::<usize>();
        inbox.rows.extend(rows);
        Ok(intake)
    }

    pub fn is_filling(&self) -> bool {
        lock(&self.0).bytes > ROOM_TO_KEEP / 4
    }

    pub fn rows(&self) -> usize {
        lock(&self.0).rows.len()
    }

    pub fn empty_into(&self, store: &mut Store) -> Result<()> {
        let (rows, bytes) = {
            let mut inbox = lock(&self.0);
            (std::mem::take(&mut inbox.rows), std::mem::take(&mut inbox.bytes))
        };
        let written = if rows.is_empty() { Ok(()) } else { store.keep(&rows) };
        let mut inbox = lock(&self.0);
        (inbox.is_stuck, inbox.stored) = (written.is_err(), store.kept);
        if inbox.is_stuck {
            inbox.rows.splice(..0, rows);
            inbox.bytes += bytes;
        }
        written
    }
}
