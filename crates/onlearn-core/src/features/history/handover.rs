//! A history that takes over rows whose labels have yet to come. An earlier state of the same stream has seen some of them.

use super::{Event, History, MOST_COLUMNS, Trace, mixed};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

const MOST_EVENTS: usize = 1 << 16;

/// An event's time, and a hash of its entities.
type Fingerprint = (i64, u32);

fn fingerprint(time: i64, keys: &[u64]) -> Fingerprint {
    (time, keys.iter().fold(1, |hash, &key| mixed(key, hash)) as u32)
}

/// The rows that were seen with their labels still to follow.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Arrivals {
    /// When the latest arrived, and the same as of the last [`History::forget_receipts`].
    last: Option<i64>,
    counted_until: Option<i64>,
    /// The latest of them. Times alone would not tell them from those of another server.
    events: BTreeSet<Fingerprint>,
    /// Events up to this one are no longer listed.
    dropped: Option<Fingerprint>,
    #[serde(skip)]
    last_seen: Fingerprint,
}

impl Arrivals {
    pub fn note_seen(&mut self, trace: &Trace) {
        self.last_seen = fingerprint(trace.time, &trace.keys);
    }

    fn may_have_had(&self, arrival: i64, event: Fingerprint) -> bool {
        Some(arrival) <= self.counted_until && (Some(event) <= self.dropped || self.events.contains(&event))
    }

    pub fn memory(&self) -> usize {
        2 * size_of::<Fingerprint>() * self.events.len()
    }
}

impl History {
    /// Takes note that the row which was seen last arrived then, and waits for its label.
    pub fn note_arrival(&mut self, arrival: Option<i64>) {
        if arrival.is_some() && !self.columns.is_empty() {
            let Arrivals { last, events, dropped, last_seen, .. } = &mut self.arrivals;
            *last = arrival.max(*last);
            events.insert(*last_seen);
            if events.len() > MOST_EVENTS.min(self.capacity) {
                *dropped = events.pop_first().max(*dropped);
            }
        }
    }

    /// The rows that it has seen may now be shown to it again.
    pub fn forget_receipts(&mut self) {
        self.arrivals.counted_until = self.arrivals.last;
    }

    /// A trace that moves nothing, if the row was seen before [`Self::forget_receipts`]. Its values are those of the
    /// `earlier` trace if they mean the same here. Else they are missing, since new ones would count the row itself.
    pub fn recall(&self, event: Event<'_>, arrival: i64, earlier: Option<&Trace>) -> Option<Trace> {
        let (time, keys) = (event.time?, &event.keys[..event.keys.len().min(MOST_COLUMNS)]);
        let has_reached = |(column, &key): (usize, &u64)| {
            let entity = self.columns.get(column).and_then(|entities| entities.get(key));
            key == 0 || entity.is_some_and(|(_, entity)| entity.last_seen >= time)
        };
        let may_have_had = self.arrivals.may_have_had(arrival, fingerprint(time, keys));
        (may_have_had && keys.iter().enumerate().all(has_reached)).then(|| {
            let earlier = earlier.filter(|trace| trace.layout == self.layout && trace.keys == keys);
            Trace { time, keys: keys.to_vec(), is_counted: true, ..earlier.cloned().unwrap_or_default() }
        })
    }

    pub(super) fn renew_layout(&mut self) {
        let statistics = Vec::from_iter(self.candidates.iter().map(|it| (it.column, it.statistic)));
        let meaning = rmp_serde::to_vec(&(statistics, &self.numbers, &self.dates, self.origin)).unwrap_or_default();
        self.layout = meaning.into_iter().fold(1, |hash, byte| mixed(hash, byte.into()));
    }
}
