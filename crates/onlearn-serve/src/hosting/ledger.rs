//! What is stored of a model beside what it has learned. The names of the fields are part of the folder's format.

use crate::model::Offsets;
use crate::monitoring::Alarms;
use serde::{Deserialize, Serialize};
use std::time::Duration;

const MOST_OUTAGES: usize = 100;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Ledger {
    pub position: Position,
    /// Goes up when the topics are changed or rewound.
    pub epoch: u64,
    /// Where the model stood when it was paused.
    pub paused: Option<Position>,
    /// The versions that rollbacks have undone: those after the first of a pair, up to the second.
    pub undone: Vec<(u64, u64)>,
    /// Kept rows up to this `seq` get no default label. The early labels among them are lost, and it would be biased.
    pub no_default_until: i64,
    /// Whether every reward that a bandit has been sent was above 0, once it has been sent any.
    pub has_only_gains: Option<bool>,
    /// A shadow's place in its primary's feed.
    pub followed: i64,
    /// The times during which the server was down, in order.
    outages: Vec<(i64, i64)>,
    pub alarms: Alarms,
}

/// A place in a model's topics.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub offsets: Offsets,
    /// The latest time of a message.
    pub time: i64,
}

impl Ledger {
    /// Whether what was learned at that version has been rolled back.
    pub fn is_undone(&self, version: u64) -> bool {
        self.undone.iter().any(|&(after, until)| after < version && version <= until)
    }

    pub fn add_outage(&mut self, from: i64, to: i64) {
        if self.outages.len() == MOST_OUTAGES {
            let (earlier, _) = self.outages.remove(0);
            self.outages[0].0 = earlier;
        }
        self.outages.push((from, to));
    }

    /// The time since which the server has been up for `wait`.
    pub fn waited_since(&self, now: i64, wait: Duration) -> i64 {
        let extended = |since: i64, &(from, to): &(i64, i64)| if since < to { since - (to - from) } else { since };
        self.outages.iter().rev().fold(before(now, wait), extended)
    }
}

pub fn before(time: i64, span: Duration) -> i64 {
    time - span.as_millis().min(1 << 60) as i64
}
