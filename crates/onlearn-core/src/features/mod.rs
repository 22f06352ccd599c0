//! The stages between rows and a learner.

use crate::{Algorithm, Embedding, Learner, Param, Result, Setup};

pub fn embedding_params(_embedding: Embedding) -> &'static [Param] {
    &[]
}

pub fn assemble(algorithm: &Algorithm, setup: &Setup) -> Result<Box<dyn Learner>> {
    algorithm.build_bare(setup)
}
