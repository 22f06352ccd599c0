//! Learners side by side: each is tuned, and then all run over the same permutations of the rows.

mod experiment;
mod hindsight;
mod pass;
mod ranking;
mod results;
mod scheduler;
mod statistics;
mod stopwatch;
mod tuning;

pub use experiment::Experiment;
pub use hindsight::EffectiveDimension;
pub use ranking::{Rank, Ranking};
pub use results::{Comparison, Curve, Failure, Measure, Performance};
pub use statistics::Spread;
pub use tuning::{Tuning, tune};

pub(crate) use statistics::SIGNIFICANCE;

use crate::{Dataset, Runtime};
use onlearn_core::{Error, Result, Task};
use pass::{Order, Pass, Schedule, Trace};
use scheduler::Scheduler;

/// The most points on a curve.
const CURVE_POINTS: usize = 50;

/// Tunes each learner of `experiment`, runs all of them over the same permutations of `data`, and sums up the runs.
///
/// A learner that stops at one of its limits is listed in [`Comparison::failures`], and the others go on. It is an
/// error if none finishes.
pub fn compare(data: &Dataset, experiment: &Experiment, runtime: &Runtime) -> Result<Comparison> {
    let mut candidates = experiment.candidates(data)?;
    let forced_multiclass = candidates.iter().all(|candidate| candidate.shape.task != data.task());
    if let Some(only) = &experiment.only {
        // Regret needs `batch` in every part.
        candidates.retain(|candidate| candidate.algorithm.name() == only || !candidate.algorithm.is_online());
    }
    let scheduler = Scheduler::new(data, experiment.shared.recipe.seed, runtime);
    scheduler.estimate_costs(&mut candidates)?;
    let runs = experiment.run_count();
    let rows_to_run = (runs * data.len()) as f64;
    scheduler.expect(candidates.iter().map(|candidate| rows_to_run * candidate.cost.work).sum());
    let tunings = tuning::search(&scheduler, &mut candidates, !experiment.skips_tuning)?;

    let measures_regret = candidates.iter().any(|candidate| !candidate.algorithm.is_online());
    let tuned = || candidates.iter().enumerate().filter(|&(at, _)| tunings[at].is_ok());
    let mut passes = Vec::new();
    for run in 0..runs {
        let order = if experiment.in_order { Order::AsGiven } else { Order::Run(run) };
        let schedule = Schedule { order, rows: data.len(), checkpoints: CURVE_POINTS };
        passes.extend(tuned().map(|(at, candidate)| Pass {
            series: Some(at),
            seed_offset: run as u64,
            sums_losses: measures_regret && data.task() != Task::Regression,
            ..Pass::new(candidate, schedule)
        }));
    }
    let mut traces: Vec<Result<Vec<Trace>>> = tunings.iter().map(|tuning| tuning.clone().map(|_| Vec::new())).collect();
    for (at, trace) in passes.iter().flat_map(|pass| pass.series).zip(scheduler.run(&passes, "running")?) {
        match (&mut traces[at], trace) {
            (Ok(series), Ok(trace)) => series.push(trace),
            (series @ Ok(_), Err(error)) => *series = Err(error),
            (Err(_), _) => {}
        }
    }

    let finished = || candidates.iter().zip(&traces).filter_map(|(who, series)| Some((who, series.as_ref().ok()?)));
    let batch = finished().find(|(who, _)| !who.algorithm.is_online());
    let hindsight = batch.map(|(_, series)| series.as_slice());
    let mut comparison = Comparison::of(data, experiment, forced_multiclass);
    comparison.effective_dimension = batch.and_then(|(who, series)| EffectiveDimension::found(who, series.first()?));
    for ((candidate, series), tuning) in candidates.iter().zip(&traces).zip(tunings) {
        let algorithm = candidate.algorithm.name();
        match series {
            Ok(series) => comparison.results.push(Performance::of(candidate, tuning?, series, hindsight)?),
            Err(error) if finished().next().is_none() && experiment.only.is_none() => {
                return Err(Error::new(error.kind(), format!("{algorithm} did not finish: {error}")));
            }
            Err(error) => {
                runtime.control.warn(&format!("{algorithm} did not finish, and is left out"));
                comparison.failures.push(Failure { algorithm: algorithm.into(), reason: error.to_string() });
            }
        }
    }
    comparison.test_against_the_best();
    Ok(comparison)
}
