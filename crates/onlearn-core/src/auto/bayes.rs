//! Multinomial naive Bayes on which features are present. On text it learns from fewer rows than any other member.

use crate::state::require;
use crate::{Learner, Result, Row, Rows, Shape, StateReader, StateWriter, Status, Task};
use serde::{Deserialize, Serialize};

/// The logs of smoothed counts are kept, less the log of the smoothing, so that scoring takes no logarithm of them.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Class {
    logs: Vec<f32>,
    total: f64,
}

pub struct Bayes {
    binary: bool,
    classes: Vec<Class>,
    dimension: usize,
}

impl Bayes {
    pub fn new(shape: &Shape) -> Self {
        Self { binary: shape.task == Task::Binary, classes: vec![Class::default(); shape.classes], dimension: 0 }
    }

    /// The features are far from independent, so their evidence is divided by the root of their number.
    fn score(&self, row: Row<'_>, scores: &mut [f64]) {
        let known = &row.indices[..row.indices.partition_point(|&index| (index as usize) < self.dimension)];
        let count = known.len().max(1) as f64;
        let evidence = |class: &Class| {
            let sum: f64 = known.iter().map(|&index| f64::from(class.logs[index as usize])).sum();
            (sum - count * libm::log(class.total / 0.3 + self.dimension.max(1) as f64)) / count.sqrt() * 0.5
        };
        if self.binary {
            scores[0] = evidence(&self.classes[1]) - evidence(&self.classes[0]);
        } else {
            scores.iter_mut().zip(&self.classes).for_each(|(score, class)| *score = evidence(class));
        }
    }

    fn outputs(&self) -> usize {
        if self.binary { 1 } else { self.classes.len() }
    }
}

impl Learner for Bayes {
    fn learn(&mut self, rows: Rows<'_>, scores: &mut [f64]) -> Result<()> {
        for (row, scores) in rows.iter().zip(scores.chunks_exact_mut(self.outputs())) {
            self.score(row, scores);
            if row.dimension() > self.dimension {
                self.dimension = row.dimension();
                self.classes.iter_mut().for_each(|class| class.logs.resize(self.dimension, 0.0));
            }
            let class = &mut self.classes[row.target as usize];
            class.total += row.weight * row.indices.len() as f64;
            for &index in row.indices {
                let log = &mut class.logs[index as usize];
                *log = libm::logf(libm::expf(*log) + (row.weight / 0.3) as f32);
            }
        }
        Ok(())
    }

    fn predict(&self, rows: Rows<'_>, scores: &mut [f64]) {
        rows.iter().zip(scores.chunks_exact_mut(self.outputs())).for_each(|(row, scores)| self.score(row, scores));
    }

    fn add_class(&mut self) -> Result<()> {
        self.binary = false;
        self.classes.push(Class { logs: vec![0.0; self.dimension], total: 0.0 });
        Ok(())
    }

    fn status(&self) -> Status {
        Status { memory: 4 * self.dimension * self.classes.len(), ..Status::default() }
    }

    fn save(&self, out: &mut StateWriter) {
        out.put(&self.classes);
    }

    fn load(&mut self, state: &mut StateReader<'_>) -> Result<()> {
        let classes: Vec<Class> = state.take()?;
        self.dimension = classes.first().map_or(0, |class| class.logs.len());
        let sound = |class: &Class| {
            let counted = class.logs.iter().all(|log| (0.0..80.0).contains(log)) && (0.0..1e60).contains(&class.total);
            counted && class.logs.len() == self.dimension
        };
        require(classes.len() == self.classes.len() && classes.iter().all(sound), "the counts are out of shape")?;
        self.classes = classes;
        Ok(())
    }
}
