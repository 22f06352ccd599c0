//! How the classes, features and units of a model that is merged into ours correspond to our own.

use crate::{Affine, Batch, Rows, Task};
use std::collections::BTreeMap;

/// From a shard's classes, features and units to ours. The default says that they are the same.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Alignment {
    /// Our class for each of the shard's; or empty. We must have every one of them already.
    pub classes: Vec<usize>,
    /// Our index for each of the shard's, one to one. An index past the end keeps its number.
    pub indices: Vec<u32>,
    /// By our index, the features whose units differ. One that the shard lacks was 0 in its units.
    pub units: BTreeMap<u32, Affine>,
    /// The units of a numeric target.
    pub target: Affine,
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

    pub fn unit(&self, ours: usize) -> Affine {
        self.units.get(&(ours as u32)).copied().unwrap_or_default()
    }

    /// Whether the features have the same numbers and units on both sides.
    pub fn has_same_features(&self) -> bool {
        self.indices.iter().copied().eq(0..self.indices.len() as u32)
            && self.units.values().all(|unit| *unit == Affine::default())
    }

    /// This alignment, with the conversions between their and our scales of some of our features, and of the target.
    pub fn rescaled(&self, features: BTreeMap<u32, [Affine; 2]>, target: [Option<Affine>; 2]) -> Self {
        let differing = features.into_iter().filter(|(_, [theirs, ours])| theirs != ours);
        let units = differing.map(|(index, [theirs, ours])| (index, Affine::between(theirs, ours))).collect();
        let target = match target {
            [Some(theirs), Some(ours)] if theirs != ours => Affine::between(theirs, ours),
            _ => Affine::IDENTITY,
        };
        Self { units, target, ..self.clone() }
    }

    /// Rows that another model kept, with our indices and classes.
    pub fn rows(&self, rows: Rows<'_>, task: Task) -> Batch {
        let mut out = Batch::default();
        for (at, row) in rows.iter().enumerate() {
            let present = row.entries().map(|(index, value)| (self.index(index), Some(value)));
            let missing = rows.missing(at).map(|index| (self.index(index as usize), None));
            for (index, value) in present.chain(missing).collect::<BTreeMap<_, _>>() {
                match value {
                    Some(value) => out.push(index as u32, value),
                    None => out.push_missing(index as u32),
                }
            }
            let target = if task == Task::Regression { row.target } else { self.class(row.target as usize) as f64 };
            out.end_row(target, row.weight);
        }
        out
    }

    /// Another model's outputs as ours, given its task and ours. A binary output `s` stands for the two outputs `−s` and `s`.
    pub fn outputs(&self, theirs: &[f64], tasks: [Task; 2], unknown: f64, ours: &mut [f64]) {
        if tasks[1] == Task::Regression {
            return ours.copy_from_slice(theirs);
        }
        let (pair, mut classes) = ([-theirs[0], theirs[0]], vec![unknown; ours.len().max(2)]);
        for (class, &score) in if tasks[0] == Task::Binary { &pair } else { theirs }.iter().enumerate() {
            classes.get_mut(self.class(class)).into_iter().for_each(|ours| *ours = score);
        }
        match tasks[1] {
            Task::Binary => ours[0] = (classes[1] - classes[0]) / 2.0,
            _ => ours.copy_from_slice(&classes[..ours.len()]),
        }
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
