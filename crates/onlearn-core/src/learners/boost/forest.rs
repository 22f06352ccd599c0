//! A sum of trees, whose leaves go on learning after they are grown.

use super::bins::Bins;
use super::objective::Objective;
use super::offset::Offset;
use super::tree::Split;
use crate::Task;
use serde::{Deserialize, Serialize};

/// The trees that a row goes down side by side, so that their loads overlap.
const ABREAST: usize = 8;

/// The attribute, the lowest bin and the width of a [`Split`], and the left child, which the right one follows.
/// A leaf sends every row to itself, and has its number within the tree in place of the lowest bin.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Node(u16, u8, u8, u32);

impl Node {
    fn leaf(number: usize, at: usize) -> Self {
        Self(0, number as u8, u8::MAX, at as u32)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Forest {
    pub bins: Vec<Bins>,
    pub objective: Objective,
    pub offset: Option<Offset>,
    /// The scores before any tree.
    pub priors: Vec<f64>,
    /// The mean loss of those on the rows of the fit.
    pub prior_loss: f64,
    pub rate: f32,
    /// The number of trees by the end of each stage. A forest can be cut short at any stage.
    pub stages: Vec<usize>,
    /// The root and the first leaf of each tree.
    trees: Vec<(u32, u32)>,
    nodes: Vec<Node>,
    /// For each leaf, a value for each output, and the curvature behind it with the ridge.
    values: Vec<f32>,
    curvatures: Vec<f32>,
    /// The values from before the leaves began to learn.
    first_values: Vec<f32>,
}

/// The buffers that a row passes through.
#[derive(Clone, Default)]
pub struct Path {
    bins: Vec<u8>,
    leaves: Vec<u32>,
    /// On the forest's scale: the priors, and then the scores at the end of each stage.
    pub scores: Vec<f64>,
    offset: f64,
    /// The part of the offset that continues a trend.
    pub trend: f64,
}

impl Forest {
    pub fn new(
        bins: Vec<Bins>,
        objective: Objective,
        offset: Option<Offset>,
        priors: Vec<f64>,
        prior_loss: f64,
        rate: f32,
    ) -> Self {
        let (stages, trees, nodes, values, curvatures, first_values) = Default::default();
        Self {
            bins,
            objective,
            offset,
            priors,
            prior_loss,
            rate,
            stages,
            trees,
            nodes,
            values,
            curvatures,
            first_values,
        }
    }

    pub fn trees(&self) -> usize {
        self.trees.len()
    }

    pub fn push(&mut self, splits: &[(u8, Split)], values: &[f32], curvatures: &[f32]) {
        let mut leaves = vec![self.nodes.len()];
        self.trees.push((self.nodes.len() as u32, (self.values.len() / self.priors.len()) as u32));
        self.nodes.push(Node::leaf(0, self.nodes.len()));
        for &(leaf, Split { attribute, low, width }) in splits {
            let (leaf, left) = (usize::from(leaf), self.nodes.len());
            self.nodes[leaves[leaf]] = Node(attribute as u16, low, width, left as u32);
            self.nodes.extend([Node::leaf(leaf, left), Node::leaf(leaves.len(), left + 1)]);
            leaves[leaf] = left;
            leaves.push(left + 1);
        }
        self.values.extend(values);
        self.curvatures.extend(curvatures);
    }

    /// The mean of two forests that differ only in their trees. It has one stage.
    pub fn averaged_with(mut self, other: &Self) -> Self {
        let (nodes, leaves) = (self.nodes.len() as u32, (self.values.len() / self.priors.len()) as u32);
        self.trees.extend(other.trees.iter().map(|&(root, first_leaf)| (nodes + root, leaves + first_leaf)));
        self.nodes.extend(
            other.nodes.iter().map(|&Node(attribute, low, width, left)| Node(attribute, low, width, nodes + left)),
        );
        self.values.extend(&other.values);
        self.values.iter_mut().for_each(|value| *value *= 0.5);
        self.curvatures.extend(&other.curvatures);
        Self { stages: vec![self.trees.len()], ..self }
    }

    /// Takes a row down the trees of the first `stages`.
    pub fn descend(&self, attributes: &[f32], stages: usize, path: &mut Path) {
        let (Path { bins, leaves, scores, offset, trend }, outputs) = (path, self.priors.len());
        let value = |attribute: usize| attributes.get(attribute).copied().unwrap_or(f32::NAN);
        *offset = self.offset.map_or(0.0, |offset| offset.of(value(offset.attribute)));
        *trend = self.offset.map_or(0.0, |offset| offset.continuation(value(offset.attribute)));
        bins.clear();
        bins.extend(self.bins.iter().map(|bins| bins.of(value(bins.attribute))).chain([0]));
        leaves.clear();
        for trees in self.trees[..self.stages[..stages].last().copied().unwrap_or(0)].chunks(ABREAST) {
            let mut at: [u32; ABREAST] = std::array::from_fn(|tree| trees[tree.min(trees.len() - 1)].0);
            let mut has_moved = true;
            while std::mem::take(&mut has_moved) {
                for at in &mut at {
                    let Node(attribute, low, width, left) = self.nodes[*at as usize];
                    has_moved |= left != *at;
                    *at = left + u32::from(bins[usize::from(attribute)].wrapping_sub(low) > width);
                }
            }
            leaves.extend(trees.iter().zip(at).map(|(tree, at)| tree.1 + u32::from(self.nodes[at as usize].1)));
        }
        scores.clone_from(&self.priors);
        for (stage, &end) in self.stages[..stages].iter().enumerate() {
            scores.extend_from_within(stage * outputs..);
            let leaves = &leaves[if stage == 0 { 0 } else { self.stages[stage - 1] }..end];
            match &mut scores[(stage + 1) * outputs..] {
                [sum] => *sum += f64::from(leaves.iter().map(|&leaf| self.values[leaf as usize]).sum::<f32>()),
                sums => leaves.iter().for_each(|&leaf| {
                    let values = &self.values[leaf as usize * outputs..][..outputs];
                    sums.iter_mut().zip(values).for_each(|(sum, &value)| *sum += f64::from(value));
                }),
            }
        }
    }

    /// The scores of the last row after so many stages, in the target's units.
    pub fn scores(&self, path: &Path, stages: usize, scores: &mut [f64]) {
        let own = &path.scores[stages * self.priors.len()..][..self.priors.len()];
        scores.iter_mut().zip(own).for_each(|(score, &own)| *score = self.objective.unscaled(own) + path.offset);
    }

    /// The last row's target on the forest's scale.
    pub fn scaled_target(&self, path: &Path, task: Task, target: f64) -> f64 {
        self.objective.scaled(task, target - path.offset)
    }

    /// What the last row would have scored after so many stages, had the leaves never learned.
    pub fn first_scores(&self, path: &Path, stages: usize, scores: &mut Vec<f64>) {
        let values = if self.first_values.len() == self.values.len() { &self.first_values } else { &self.values };
        scores.clone_from(&self.priors);
        for &leaf in &path.leaves[..self.stages[..stages].last().copied().unwrap_or(0)] {
            let own = &values[leaf as usize * self.priors.len()..];
            scores.iter_mut().zip(own).for_each(|(score, &value)| *score += f64::from(value));
        }
    }

    /// A Newton step for each leaf that the last row reached. `pulls` has each output's residual and curvature.
    pub fn learn(&mut self, path: &Path, pulls: &[(f32, f32)]) {
        if self.first_values.len() != self.values.len() {
            self.first_values.clone_from(&self.values);
        }
        for &leaf in &path.leaves {
            let first = leaf as usize * pulls.len();
            let cells = self.values[first..][..pulls.len()].iter_mut().zip(&mut self.curvatures[first..]);
            for ((value, curvature), &(residual, added)) in cells.zip(pulls) {
                *curvature += added;
                *value += self.rate * residual / *curvature;
            }
        }
    }

    /// The new class starts at `prior`. Two classes had one output, which is their difference.
    pub fn add_class(&mut self, was_binary: bool, prior: f64) {
        let outputs = self.priors.len();
        let widened = |cells: &[f32], split: fn(f32) -> [f32; 2], new: f32| -> Vec<f32> {
            let leaf = |own: &[f32]| if was_binary { split(own[0]).to_vec() } else { own.to_vec() };
            cells.chunks(outputs).flat_map(|own| leaf(own).into_iter().chain([new])).collect()
        };
        self.values = widened(&self.values, |value| [-0.5 * value, 0.5 * value], 0.0);
        self.curvatures = widened(&self.curvatures, |curvature| [curvature; 2], 4.0);
        if was_binary {
            self.priors = vec![-0.5 * self.priors[0], 0.5 * self.priors[0]];
        }
        self.priors.push(self.priors.iter().copied().fold(f64::MIN, f64::max) + prior);
    }

    pub fn memory(&self) -> usize {
        8 * (self.nodes.len() + self.trees.len() + self.values.len())
            + 4 * self.first_values.len()
            + 1024 * self.bins.len()
    }

    pub fn is_valid(&self, outputs: usize) -> bool {
        let is_tree = |(tree, &(root, first_leaf)): (usize, &(u32, u32))| {
            let end = self.trees.get(tree + 1).map_or(self.nodes.len(), |next| next.0 as usize);
            let is_node = |(at, &Node(attribute, low, width, left)): (usize, &Node)| match left as usize == at {
                true => {
                    width == u8::MAX
                        && attribute == 0
                        && (first_leaf as usize + usize::from(low) + 1) * outputs <= self.values.len()
                }
                false => (at + 1..end - 1).contains(&(left as usize)) && usize::from(attribute) < self.bins.len(),
            };
            self.nodes
                .get(root as usize..end)
                .is_some_and(|nodes| !nodes.is_empty() && (root as usize..).zip(nodes).all(is_node))
        };
        self.priors.len() == outputs
            && self.priors.iter().all(|prior| prior.abs() < 1e9)
            && self.objective.is_valid()
            && self.offset.is_none_or(|offset| offset.is_valid())
            && (0.0..=1.0).contains(&self.rate)
            && self.bins.iter().all(Bins::is_valid)
            && self.stages.is_sorted()
            && self.stages.last().is_none_or(|&last| last <= self.trees.len())
            && self.trees.iter().enumerate().all(is_tree)
            && self.values.len() == self.curvatures.len()
            && self.values.len().is_multiple_of(outputs)
            && self.values.iter().chain(&self.first_values).all(|value| value.abs() < 1e20)
            && self.curvatures.iter().all(|&curvature| curvature > 1e-3)
    }
}
