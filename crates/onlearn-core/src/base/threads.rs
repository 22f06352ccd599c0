//! The threads that a learner may start. No result depends on them.

use std::cell::Cell;
use std::sync::mpsc::{Receiver, channel};
use std::thread::{Builder, JoinHandle};

thread_local!(static HAS_SPARE_CORE: Cell<bool> = const { Cell::new(false) });

/// Tells the learners that `call` reaches whether they may run their fits on other threads.
#[inline]
pub fn with_spare_core<T>(has_spare_core: bool, call: impl FnOnce() -> T) -> T {
    let _restore = scopeguard::guard(HAS_SPARE_CORE.replace(has_spare_core), |outer| HAS_SPARE_CORE.set(outer));
    call()
}

pub fn has_spare_core() -> bool {
    HAS_SPARE_CORE.get()
}

/// Runs both, side by side if there is a spare core.
pub fn join<T: Send>(first: impl Fn() -> T + Sync, second: impl Fn() -> T + Sync) -> [T; 2] {
    std::thread::scope(|scope| {
        let thread = has_spare_core().then(|| Builder::new().spawn_scoped(scope, &second).ok()).flatten();
        [first(), thread.and_then(|thread| thread.join().ok()).unwrap_or_else(&second)]
    })
}

/// A thread that works through an iterator ahead of its reader, until this is dropped.
pub struct Producer<T> {
    running: Option<(Receiver<T>, JoinHandle<()>)>,
    process: u32,
}

impl<T: Send + 'static> Producer<T> {
    pub fn spawn(mut items: impl Iterator<Item = T> + Send + 'static) -> Option<Self> {
        let (sender, receiver) = channel();
        let produce = move || _ = items.try_for_each(|item| sender.send(item));
        let thread = Builder::new().name("onlearn-fit".into()).spawn(produce).ok()?;
        Some(Self { running: Some((receiver, thread)), process: std::process::id() })
    }

    /// Waits for the next item. A forked process has no such thread, and gets none.
    pub fn next(&self) -> Option<T> {
        self.running.as_ref().filter(|_| self.process == std::process::id())?.0.recv().ok()
    }
}

impl<T> Drop for Producer<T> {
    /// Waits for the thread, so that none outlives its model or a library that is unloaded.
    fn drop(&mut self) {
        match self.running.take() {
            Some((receiver, thread)) if self.process == std::process::id() => {
                drop(receiver);
                _ = thread.join();
            }
            // The parent's thread may have held a lock of the channel.
            of_parent => std::mem::forget(of_parent),
        }
    }
}
