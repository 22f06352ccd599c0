//! The stages between rows and a learner: warm-up, scaling, pairs, embedding and intercept, in that order.

mod column;
mod intercept;
mod minmax;
mod pairs;
mod stage;
mod standard;
mod warm_up;

pub use crate::kernel::embedding_params;
pub use stage::{Affine, RowMap, each_cell, unscaled};
pub use standard::{Policy, Standard};

use crate::{Algorithm, Family, Learner, Result, Row, Scale, Setup, Shape, Task};
use intercept::Intercept;
use minmax::MinMax;
use pairs::Pairs;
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
