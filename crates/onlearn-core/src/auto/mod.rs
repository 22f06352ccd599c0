//! `auto` and `auto-linear`: portfolios that need no tuning. `docs/auto.md` describes the design.
//!
//! Members score each row, and a [`stack`] of weights that follow their recent losses mixes the scores. Streaming
//! members suit rows of any width. Where the columns are few enough, Newton members on linear and kernel features are
//! fitted to the early rows, again and again as those grow, and learn online in between and afterwards.

mod adaptive;
mod allowance;
mod basis;
mod bayes;
mod fitted;
mod frame;
mod newton;
mod numbering;
mod portfolio;
mod search;
mod stack;
mod streaming;
mod watch;

use crate::merge::Alignment;
use crate::{Algorithm, Family, Task};
use portfolio::Portfolio;

pub fn algorithms() -> Vec<Algorithm> {
    let portfolio = |name, kernels| {
        Algorithm::new(name, Family::Auto, Task::ALL, move |setup| Ok(Box::new(Portfolio::new(setup, kernels)?)))
    };
    vec![
        portfolio("auto", true).described("Races linear, fast-adapting and kernel learners, and mixes the leaders", ""),
        portfolio("auto-linear", false).described("The same without kernels, for when speed matters most", ""),
    ]
}

/// Whether loaded numbers are finite, and small enough that sums of their products are too.
fn are_moderate<'a>(values: impl IntoIterator<Item = &'a f64>) -> bool {
    values.into_iter().all(|value| value.abs() <= 1e60)
}

#[inline]
fn sigmoid(log_odds: f64) -> f64 {
    1.0 / (1.0 + f64::exp(-log_odds))
}

/// Whether a row is among the one in `2^bits` that stand for all. It takes a hash of the row's number, since any fixed
/// stride could fall in step with a cycle in the rows.
#[inline]
fn is_sampled(row: u64, bits: u32) -> bool {
    row.wrapping_mul(0x9e37_79b9_7f4a_7c15).leading_zeros() >= bits
}

/// The target of an output: ±1 for a class against the rest.
#[inline]
fn signed_target(task: Task, class: f64, output: usize) -> f64 {
    let own = if task == Task::Binary { 1.0 } else { output as f64 };
    if class == own { 1.0 } else { -1.0 }
}

/// Another model's outputs as ours, given its task and ours. A binary output `s` stands for the two outputs `−s` and `s`.
fn carry_over(theirs: &[f64], tasks: [Task; 2], alignment: &Alignment, unknown: f64, ours: &mut [f64]) {
    if tasks[1] == Task::Regression {
        return ours.copy_from_slice(theirs);
    }
    let (pair, mut classes) = ([-theirs[0], theirs[0]], vec![unknown; ours.len().max(2)]);
    for (class, &score) in if tasks[0] == Task::Binary { &pair } else { theirs }.iter().enumerate() {
        classes.get_mut(alignment.class(class)).into_iter().for_each(|ours| *ours = score);
    }
    match tasks[1] {
        Task::Binary => ours[0] = (classes[1] - classes[0]) / 2.0,
        _ => ours.copy_from_slice(&classes[..ours.len()]),
    }
}
