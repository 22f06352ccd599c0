//! A long computation that is spread over the rows that follow it, so that no row waits long.
//!
//! The computation is an `async` function that counts its own work, and the rows pay for it in slices. So the row at
//! which it ends depends on neither the clock nor threads, even when another thread does the work. Only its input is
//! saved: a loaded job does its work again.

use super::shared_fits;
use super::threads::{self, Producer};
use serde::{Deserialize, Serialize};
use std::hash::{DefaultHasher, Hasher};
use std::pin::Pin;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, Waker};

/// The work of a slice. A unit is about a nanosecond.
const SLICE: i64 = 300_000;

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

/// What a job works from.
pub trait Work: Serialize + Send + Sync + 'static {
    type Output: Clone + Send + 'static;

    /// Any input that is not saved with the rest. Works that are alike in both must give the same output.
    fn saved_apart(&self) -> impl Serialize {}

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

/// A computation under way.
struct Slices<T> {
    pace: Pace,
    future: Pin<Box<dyn Future<Output = T> + Send>>,
}

impl<T> Slices<T> {
    /// The next slice will also do the work of the `paid` before it.
    fn new<W: Work<Output = T>>(work: &Arc<W>, paid: u32) -> Self {
        let (work, pace) = (Arc::clone(work), Pace(Arc::new((i64::from(paid) * SLICE).into())));
        Self { pace: pace.clone(), future: Box::pin(async move { work.run(&pace).await }) }
    }

    fn run_next(&mut self) -> Option<T> {
        self.pace.0.fetch_add(SLICE, Relaxed);
        match self.future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(output) => Some(output),
            Poll::Pending => None,
        }
    }
}

enum Runner<T> {
    Caller(Slices<T>),
    /// It runs the slices as fast as it can, and the rows take what each gave in turn.
    Thread(Producer<Option<T>>),
}

impl<T: Send + 'static> Runner<T> {
    fn on_thread(mut slices: Slices<T>) -> Option<Self> {
        let mut is_over = false;
        let outputs =
            std::iter::from_fn(move || (!is_over).then(|| slices.run_next()).inspect(|it| is_over = it.is_some()));
        Producer::spawn(outputs).map(Self::Thread)
    }
}

/// How far a work has come. Copies of a model may share it, and then it is as far as the foremost of them.
struct Run<T> {
    runner: Option<Runner<T>>,
    slices: u32,
    /// What the last of those gave.
    output: Option<T>,
}

impl<T> Default for Run<T> {
    fn default() -> Self {
        Self { runner: None, slices: 0, output: None }
    }
}

impl<T: Send + 'static> Run<T> {
    /// Goes on until it has done so many `slices`, or has ended.
    fn reach<W: Work<Output = T>>(&mut self, work: &Arc<W>, slices: u32) {
        while self.output.is_none() && self.slices < slices {
            let next = match &mut self.runner {
                Some(Runner::Caller(slices)) => Some(slices.run_next()),
                Some(Runner::Thread(producer)) => producer.next(),
                None => None,
            };
            match next {
                Some(output) => (self.output, self.slices) = (output, self.slices + 1),
                // The job is new, or was loaded, or left its thread behind in a fork.
                None => self.start(work, slices),
            }
        }
    }

    fn start<W: Work<Output = T>>(&mut self, work: &Arc<W>, paid: u32) {
        let mut slices = Slices::new(work, paid - 1);
        (self.output, self.slices) = (slices.run_next(), paid);
        self.runner = match self.output {
            Some(_) => None,
            None if !threads::has_spare_core() => Some(Runner::Caller(slices)),
            None => Runner::on_thread(slices).or_else(|| Some(Runner::Caller(Slices::new(work, paid)))),
        };
    }
}

fn hash_of(work: &impl Work) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(&rmp_serde::to_vec(&(work, work.saved_apart())).expect("plain data always serialises"));
    hasher.finish()
}

#[derive(Serialize, Deserialize)]
pub struct Job<W: Work> {
    work: Arc<W>,
    rows: u32,
    /// The rows that pass between one that pays for a slice and the next.
    gap: u8,
    #[serde(skip)]
    run: Option<Arc<Mutex<Run<W::Output>>>>,
}

impl<W: Work> Job<W> {
    /// Every row pays for a slice, so the job ends soon, and the rows mostly wait for it.
    pub fn new(work: W) -> Self {
        Self { work: Arc::new(work), rows: 0, gap: 0, run: None }
    }

    /// Only one row in `period` pays, so the job ends later, and a second core can do it without holding up the rows.
    pub fn spread(work: W, period: u8) -> Self {
        Self { gap: period.saturating_sub(1), ..Self::new(work) }
    }

    pub fn is_spread(&self) -> bool {
        self.gap > 0
    }

    /// Those that have been paid for.
    pub fn slices(&self) -> u32 {
        self.rows.div_ceil(u32::from(self.gap) + 1)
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
        let (row, period) = (self.rows, u32::from(self.gap) + 1);
        self.rows = row.wrapping_add(1);
        if row % period != 0 {
            return None;
        }
        let (run, slices) = (
            self.run.get_or_insert_with(|| shared_fits::join(|| hash_of(&*self.work))),
            (row / period).saturating_add(1),
        );
        let (is_shared, mut run) = (Arc::strong_count(run) > 1, run.lock().unwrap_or_else(PoisonError::into_inner));
        run.reach(&self.work, slices);
        match run.slices <= slices {
            true if is_shared => run.output.clone(),
            true => run.output.take(),
            false => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{SharedFits, StateReader, StateWriter};

    #[derive(Serialize, Deserialize)]
    struct Steps(usize);

    impl Work for Steps {
        type Output = ();

        async fn run(&self, pace: &Pace) {
            for _ in 0..self.0 {
                pace.spend(SLICE as usize * 7 / 10).await;
            }
        }
    }

    #[test]
    fn a_job_ends_at_the_same_row_wherever_it_is_saved_and_whichever_thread_runs_it() {
        for (gap, last_row) in [(0, 7), (2, 19)] {
            for (saved_at, has_spare_core) in (0..21).flat_map(|row| [(row, false), (row, true)]) {
                let (mut job, mut rows) = (Job { gap, ..Job::new(Steps(10)) }, 1);
                while threads::with_spare_core(has_spare_core, || job.advance()).is_none() {
                    let is_on_thread =
                        job.run.iter().any(|run| matches!(run.lock().unwrap().runner, Some(Runner::Thread(_))));
                    assert!(rows > 1 || is_on_thread == has_spare_core);
                    if rows == saved_at {
                        let mut out = StateWriter::default();
                        out.put("job", &job);
                        job = StateReader::new(&out.into_bytes()).take("job").unwrap();
                    }
                    rows += 1;
                }
                assert_eq!(rows, last_row);
            }
        }
    }

    #[test]
    fn copies_run_a_fit_once_and_each_takes_it_at_its_own_row() {
        static RUNS: AtomicI64 = AtomicI64::new(0);
        #[derive(Serialize)]
        struct Counted(usize, #[serde(skip)] u8);
        impl Work for Counted {
            type Output = u8;

            fn saved_apart(&self) -> impl Serialize {
                self.1
            }

            async fn run(&self, pace: &Pace) -> u8 {
                RUNS.fetch_add(1, Relaxed);
                Steps(self.0).run(pace).await;
                self.1
            }
        }
        let finish = |input, from_row| {
            let mut job = Job { rows: from_row, ..Job::new(Counted(10, input)) };
            (from_row + 1..).find_map(|row| Some((row, job.advance()?, RUNS.load(Relaxed)))).unwrap()
        };
        let mut fits = SharedFits::default();
        let ends = [(1, 3), (1, 0), (1, 5), (2, 0)].map(|(input, row)| fits.during(|| finish(input, row)));
        assert_eq!(ends, [(7, 1, 1), (7, 1, 1), (7, 1, 1), (7, 2, 2)]);
        assert_eq!(finish(1, 0), (7, 1, 3));
        fits.release_unused();
        assert_eq!(fits.during(|| finish(1, 0)), (7, 1, 4));
    }
}
