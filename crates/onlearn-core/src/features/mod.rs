//! The stages between rows and a learner: warm-up, scaling, pairs, embedding and intercept, in that order.

mod column;
mod intercept;
mod minmax;
mod pairs;
mod stage;
mod standard;
mod warm_up;

pub use crate::kernel::embedding_params;
pub use pairs::{EXACT as UNHASHED_PAIRS, Pairs};
pub use stage::{Affine, RowMap, clipped, unscaled};
pub use standard::{Policy, Standard};

use crate::merge::Alignment;
use crate::{Algorithm, Batch, Family, Learner, Result, Row, Rows, Scale, Setup, Shape, Task};
use intercept::Intercept;
use minmax::MinMax;
use stage::Stage;
use warm_up::WarmUp;

/// The learner inside the stages that `setup` asks for, and no others.
pub fn assemble(algorithm: &Algorithm, setup: &Setup) -> Result<Box<dyn Learner>> {
    let learner = scaled(algorithm, setup)?;
    Ok(if learner.needs_preview() { Box::new(WarmUp::new(algorithm, setup, learner)) } else { learner })
}

fn scaled(algorithm: &Algorithm, setup: &Setup) -> Result<Box<dyn Learner>> {
    let inner = paired(algorithm, setup)?;
    Ok(match (setup.scale, algorithm.family()) {
        // A portfolio standardises for those of its members that gain by it.
        (Scale::None, _) | (Scale::Standard, Family::Auto) => inner,
        (Scale::MinMax, _) => Stage::around(inner, MinMax::new(setup)?),
        (Scale::Standard, family) => {
            let policy = if family == Family::Kernel || setup.embed.is_some() {
                Policy::Fixed
            } else if inner.needs_fixed_scale() {
                Policy::Affine
            } else {
                Policy::Moving
            };
            Stage::around(inner, Standard::new(policy, setup.shape.task, setup.max_memory))
        }
    })
}

fn paired(algorithm: &Algorithm, setup: &Setup) -> Result<Box<dyn Learner>> {
    if !setup.pairs {
        return embedded(algorithm, setup);
    }
    Ok(Stage::around(embedded(algorithm, &widened(setup, Pairs::dimension(setup.shape.dimension)))?, Pairs::default()))
}

fn embedded(algorithm: &Algorithm, setup: &Setup) -> Result<Box<dyn Learner>> {
    match setup.embed {
        Some(embedding) => crate::kernel::embed(embedding, setup, |setup| with_intercept(algorithm, setup)),
        None => with_intercept(algorithm, setup),
    }
}

fn with_intercept(algorithm: &Algorithm, setup: &Setup) -> Result<Box<dyn Learner>> {
    if !setup.intercept || algorithm.family() != Family::Linear {
        return algorithm.build_bare(setup);
    }
    Ok(Stage::around(algorithm.build_bare(&widened(setup, Intercept::dimension(setup.shape.dimension)))?, Intercept))
}

fn widened(setup: &Setup, dimension: usize) -> Setup {
    let mut setup = setup.clone();
    setup.shape.dimension = dimension;
    setup
}

/// Whether a kept row that came from a file is one that a learner of this shape could have been given.
pub fn can_learn(shape: &Shape, row: Row<'_>) -> bool {
    let is_class = row.target.fract() == 0.0 && (0.0..shape.classes as f64).contains(&row.target);
    row.weight > 0.0 && (shape.task == Task::Regression || is_class)
}

/// Rows that another model kept, with our indices and classes.
pub fn realigned(rows: Rows<'_>, alignment: &Alignment, task: Task) -> Batch {
    let mut out = Batch::default();
    for (at, row) in rows.iter().enumerate() {
        let present = row.entries().map(|(index, value)| (alignment.index(index), Some(value)));
        let missing = rows.missing(at).map(|index| (alignment.index(index as usize), None));
        for (index, value) in present.chain(missing).collect::<std::collections::BTreeMap<_, _>>() {
            match value {
                Some(value) => out.push(index as u32, value),
                None => out.push_missing(index as u32),
            }
        }
        let target = if task == Task::Regression { row.target } else { alignment.class(row.target as usize) as f64 };
        out.end_row(target, row.weight);
    }
    out
}
