//! Fits that several copies of a model need are run once.

use std::any::Any;
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

thread_local!(static CURRENT: RefCell<Option<SharedFits>> = const { RefCell::new(None) });

/// For a service that keeps two copies of a model, and gives both the same rows. The long fits of `auto`, `boost` and
/// bandits are then run for one copy, and the other takes their results. Nothing that is learned depends on it.
#[derive(Default)]
pub struct SharedFits(HashMap<u64, Arc<dyn Any + Send + Sync>>);

impl SharedFits {
    /// A fit that begins within `learn`, on this thread, joins any earlier one of the same input.
    pub fn during<T>(&mut self, learn: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace(Some(std::mem::take(self)));
        let _restore = scopeguard::guard(outer, |outer| *self = CURRENT.replace(outer).unwrap_or_default());
        learn()
    }

    /// Drops the fits that no copy is waiting for. Call it when the copies have had the same rows.
    pub fn release_unused(&mut self) {
        self.0.retain(|_, run| Arc::strong_count(run) > 1);
    }
}

/// The run whose input has that hash, which is a new one unless fits are being shared.
pub(super) fn join<T: Any + Default + Send + Sync>(hash: impl FnOnce() -> u64) -> Arc<T> {
    CURRENT.with_borrow_mut(|current| {
        let shared = current.as_mut().map(|fits| fits.0.entry(hash()).or_insert_with(|| Arc::<T>::default()).clone());
        shared.and_then(|run| run.downcast().ok()).unwrap_or_default()
    })
}
