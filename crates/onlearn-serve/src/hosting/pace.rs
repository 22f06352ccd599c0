//! Whether a model answers a row soon enough to do so on a thread that other models' requests share.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::time::{Duration, Instant};

const SLOW: Duration = Duration::from_micros(300);
/// One slow answer proves nothing, since its thread may have been put aside by the system.
const ENOUGH: u8 = 3;

/// It goes up with each slow answer, and down with each quick one.
#[derive(Default)]
pub struct Pace(AtomicU8);

impl Pace {
    pub fn is_quick(&self) -> bool {
        self.0.load(Relaxed) < ENOUGH
    }

    pub fn timed<T>(&self, answer: impl FnOnce() -> T) -> T {
        let (started, answer) = (Instant::now(), answer());
        let before = self.0.load(Relaxed);
        let after = if started.elapsed() > SLOW { (before + 1).min(2 * ENOUGH) } else { before.saturating_sub(1) };
        if after != before {
            self.0.store(after, Relaxed);
        }
        answer
    }
}
