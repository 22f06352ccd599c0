//! A long computation that is spread over the rows that follow it, so that no row waits long.
//!
//! The computation is an `async` function that counts its own work, and each row pays for a fixed amount. So the row at
//! which it ends depends on neither the clock nor threads. Only its input is saved: a loaded job does its work again.

use serde::{Deserialize, Serialize};
use std::pin::Pin;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, Waker};

/// The work that a row pays for. A unit is about a nanosecond.
const WORK_A_ROW: i64 = 300_000;

/// The work that has been paid for and not yet done.
#[derive(Clone)]
pub struct Pace(Arc<AtomicI64>);

impl Pace {
    /// Waits until rows have paid for `work`.
    pub async fn spend(&self, work: usize) {
        self.0.fetch_sub(work as i64, Relaxed);
        std::future::poll_fn(|_| if self.0.load(Relaxed) < 0 { Poll::Pending } else { Poll::Ready(()) }).await;
    }
}

type Running<T> = (Pace, Pin<Box<dyn Future<Output = T> + Send>>);

/// What a job works from.
pub trait Work: Send + Sync + 'static {
    type Output;

    fn run(&self, pace: &Pace) -> impl Future<Output = Self::Output> + Send;

    /// Does all of it now.
    fn run_at_once(&self) -> Self::Output {
        let pace = Pace(Arc::new(i64::MAX.into()));
        match std::pin::pin!(self.run(&pace)).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(output) => output,
            Poll::Pending => unreachable!("work waits only for its pace, which has been paid"),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Job<W: Work> {
    work: Arc<W>,
    rows: u32,
    /// The lock only makes the job `Sync`.
    #[serde(skip)]
    running: Mutex<Option<Running<W::Output>>>,
}

impl<W: Work> Job<W> {
    pub fn new(work: W) -> Self {
        Self { work: Arc::new(work), rows: 0, running: Mutex::default() }
    }

    pub fn work(&self) -> &W {
        &self.work
    }

    /// Before the job has run, as when it has just been loaded.
    pub fn work_mut(&mut self) -> Option<&mut W> {
        Arc::get_mut(&mut self.work)
    }

    /// Does one row's share. A job that has given its output is dropped.
    pub fn advance(&mut self) -> Option<W::Output> {
        let (pace, future) = self.running.get_mut().unwrap_or_else(PoisonError::into_inner).get_or_insert_with(|| {
            let (work, pace) = (Arc::clone(&self.work), Pace(Arc::new((i64::from(self.rows) * WORK_A_ROW).into())));
            (pace.clone(), Box::pin(async move { work.run(&pace).await }))
        });
        self.rows = self.rows.saturating_add(1);
        pace.0.fetch_add(WORK_A_ROW, Relaxed);
        match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(output) => Some(output),
            Poll::Pending => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{StateReader, StateWriter};

    #[derive(Serialize, Deserialize)]
    struct Steps(usize);

    impl Work for Steps {
        type Output = ();

        async fn run(&self, pace: &Pace) {
            for _ in 0..self.0 {
                pace.spend(WORK_A_ROW as usize * 7 / 10).await;
            }
        }
    }

    #[test]
    fn a_job_ends_at_the_same_row_wherever_it_is_saved() {
        for saved_at in 0..9 {
            let (mut job, mut rows) = (Job::new(Steps(10)), 1);
            while job.advance().is_none() {
                if rows == saved_at {
                    let mut out = StateWriter::default();
                    out.put("job", &job);
                    job = StateReader::new(&out.into_bytes()).take("job").unwrap();
                }
                rows += 1;
            }
            assert_eq!(rows, 7);
        }
    }
}
