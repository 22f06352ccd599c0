//! What [`Learner::merge`] is given: another learner, and how its classes and features correspond to ours.

use crate::{Error, Learner, Result};
use std::any::Any;
use std::collections::BTreeMap;

/// A learner of the same algorithm and options that was trained on other rows.
#[derive(Clone, Copy)]
pub struct Shard<'a> {
    pub learner: &'a dyn Learner,
    /// The learner that both it and ours went on from, whose rows must count once. Classes and features are only ever
    /// appended, so the shard's alignment is also the base's.
    pub base: Option<&'a dyn Learner>,
    pub alignment: &'a Alignment,
}

impl<'a> Shard<'a> {
    /// The learner and its base, as the type of the one that they are merged into.
    pub fn downcast<T: Learner>(&self) -> Result<(&'a T, Option<&'a T>)> {
        let cast = |learner: &'a dyn Learner| {
            (learner as &dyn Any).downcast_ref().ok_or_else(|| refusal("their algorithms or options differ"))
        };
        Ok((cast(self.learner)?, self.base.map(cast).transpose()?))
    }
}

/// The error for learners that cannot be merged.
pub fn refusal(reason: &str) -> Error {
    Error::usage(format!("the models cannot be merged: {reason}"))
}

/// From a shard's classes, features and units to ours. The default says that they are the same.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Alignment {
    /// Our class for each of the shard's; or empty. We must have every one of them already.
    pub classes: Vec<usize>,
    /// Our index for each of the shard's, one to one. An index past the end keeps its number.
    pub indices: Vec<u32>,
    /// By our index, the features whose units differ. One that the shard lacks was 0 in its units.
    pub units: BTreeMap<u32, Conversion>,
    /// The units of a numeric target.
    pub target: Conversion,
    /// The feature that is 1 in every row, and has the same index on both sides. Shifts need it.
    pub constant: Option<u32>,
}

impl Alignment {
    pub fn class(&self, theirs: usize) -> usize {
        self.classes.get(theirs).copied().unwrap_or(theirs)
    }

    pub fn index(&self, theirs: usize) -> usize {
        self.indices.get(theirs).map_or(theirs, |&ours| ours as usize)
    }

    pub fn unit(&self, ours: usize) -> Conversion {
        self.units.get(&(ours as u32)).copied().unwrap_or_default()
    }

    /// Whether the features have the same numbers and units on both sides.
    pub fn has_same_features(&self) -> bool {
        self.indices.iter().copied().eq(0..self.indices.len() as u32)
            && self.units.values().all(|unit| *unit == Conversion::default())
    }

    /// The alignment after both sides put a constant at `constant`, and move the features from there on up by one.
    pub fn with_constant_at(&self, constant: u32) -> Self {
        let moved = |index: u32| index + u32::from(index >= constant);
        let before = (0..self.indices.len().max(constant as usize)).map(|theirs| moved(self.index(theirs) as u32));
        let mut indices: Vec<u32> = before.collect();
        indices.insert(constant as usize, constant);
        let units = self.units.iter().map(|(&index, &unit)| (moved(index), unit)).collect();
        Self { classes: self.classes.clone(), indices, units, target: self.target, constant: Some(constant) }
    }
}

/// `ours = gain * theirs + shift`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Conversion {
    pub gain: f64,
    pub shift: f64,
}

impl Default for Conversion {
    fn default() -> Self {
        Self { gain: 1.0, shift: 0.0 }
    }
}

impl Conversion {
    /// Between two scales of the same raw value.
    pub fn between(theirs: crate::features::Affine, ours: crate::features::Affine) -> Self {
        Self { gain: ours.factor / theirs.factor, shift: ours.apply(theirs.offset) }
    }
}
