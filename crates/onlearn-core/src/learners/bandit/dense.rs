//! Gaussian processes on the common features, each of which is one of `auto`'s Newton members.

use super::knob;
use super::recent::Recent;
use super::tuning::{Belief, Member, Pair, Ranges, Sample, Steps, power};
use crate::learners::auto::basis::{Basis, Metric, Work};
use crate::learners::auto::newton::{Growth, JITTER, Newton};
use crate::learners::auto::scaler::Scaler;
use crate::learners::auto::search::metric_of_slopes;
use crate::{Affine, Batch, Rows, Task};
use onlearn_math::{Matrix, Symmetric, as_row_mut, dot, solve_lower};
use serde::{Deserialize, Serialize};

/// The most products of a context's coordinates with an action's.
const MOST_PRODUCTS: usize = 256;
/// The rows whose distances give the kernel its width, and those whose slopes give it its metric.
const WIDTH_ROWS: usize = 64;
const SLOPE_ROWS: usize = 512;
const FEWEST_SLOPE_ROWS: usize = 48;
/// Past this many bytes, the models of the actions that were chosen longest ago are dropped.
const MOST_BYTES: usize = 96 << 20;
/// The rows between two looks at the memory.
const TRIM_EVERY: u64 = 64;

/// What a layer sees.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Input {
    /// The context, the action's features and their products, in one linear model for all actions.
    Products,
    /// The context and the action's features, in one kernel model for all actions.
    Joint,
    /// The context, in a model for each action.
    Context,
}

impl Input {
    /// Appends the row of a pair.
    fn push(self, pair: Pair<'_>, out: &mut Batch) {
        let context = &pair.context.dense[..];
        let action = if self == Self::Context { &[] } else { &pair.action.dense[..] };
        out.indices.reserve(context.len() + action.len());
        out.values.reserve(context.len() + action.len());
        let (across, down) = if self == Self::Products { factors(context.len(), action.len()) } else { (0, 0) };
        let products = action[..down].iter().flat_map(|factor| context[..across].iter().map(move |x| x * factor));
        let values = context.iter().chain(action).copied().chain(products);
        values.enumerate().for_each(|(index, value)| out.push(index as u32, value));
        out.end_row(0.0, 1.0);
    }
}

/// How many of the context's coordinates, and of the action's, are multiplied.
fn factors(context: usize, action: usize) -> (usize, usize) {
    let down = action.min((MOST_PRODUCTS / context.max(1)).max(MOST_PRODUCTS.isqrt()));
    (context.min(MOST_PRODUCTS / down.max(1)), down)
}

/// The centres that each of so many models may have, so that a choice among all of them stays quick.
fn centres_for(models: usize) -> usize {
    ((knob("BUDGET", 1e6) as usize) / models.max(1)).isqrt().clamp(16, knob("MOST", 300.0) as usize)
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Layer {
    input: Input,
    /// The prior, from which every model starts.
    blank: Newton,
    models: Recent<Newton>,
}

/// The buffers that a pair passes through.
#[derive(Default)]
struct Scratch {
    row: Batch,
    work: Work,
}

/// All of a layer's prior but its steps.
struct Design<'a> {
    input: Input,
    rows: Rows<'a>,
    basis: Basis,
}

impl<'a> Design<'a> {
    fn new(input: Input, rows: Rows<'a>, scaler: &Scaler, metric: Option<Metric>) -> Self {
        let Some(metric) = metric else {
            return Self { input, rows, basis: Basis { scaler: scaler.clone(), kernel: None } };
        };
        let spread: Vec<usize> = (0..rows.len()).step_by(rows.len().div_ceil(WIDTH_ROWS)).collect();
        let width = Basis::with_kernel(scaler.clone(), metric.clone(), rows, &spread).kernel;
        let mut basis = Basis::with_kernel(scaler.clone(), metric, rows, &[0]);
        basis.kernel.iter_mut().zip(width).for_each(|(kernel, width)| kernel.rate = width.rate);
        Self { input, rows, basis }
    }

    fn ranges(&self) -> Ranges {
        let only_if = |applies: bool, range| if applies { range } else { 0..=0 };
        let has_kernel = self.basis.kernel.is_some();
        [-4..=4, only_if(self.basis.linear_len() > 1, -5..=4), only_if(has_kernel, -6..=4), only_if(has_kernel, -3..=4)]
    }

    fn layer(&self, [constant, linear, kernel, sharpness]: Steps, most: usize) -> Layer {
        let (mut basis, ridge) = (self.basis.clone(), 1.0 / (knob("KV", 4.0) * power(4.0, kernel)));
        basis.kernel.iter_mut().for_each(|kernel| kernel.rate *= knob("RATE", 1.0) * power(2.0, sharpness));
        let variance = |at: usize| match at {
            0 => knob("CV", 1.0) * power(4.0, constant),
            _ if at < basis.linear_len() => knob("LV", 1.0) * power(4.0, linear) / basis.scaler.len() as f64,
            _ => 1.0 / (ridge * (1.0 + JITTER)),
        };
        let root = Matrix::diagonal(1, (1.0 + JITTER).sqrt());
        let blank = Newton {
            covariance: Symmetric::from_fn(basis.len(), |row, column| if row == column { variance(row) } else { 0.0 }),
            growth: basis.kernel.is_some().then_some(Growth { root, ridge, most }),
            weights: vec![vec![0.0; basis.len()]],
            basis,
            setting: Default::default(),
            target: Affine::IDENTITY,
            near_misses: 0,
        };
        Layer { input: self.input, blank, models: Recent::default() }
    }

    /// The metric that stretches the directions along which `teacher` is steep at `pairs`, which are the first rows.
    async fn learned_metric(&self, teacher: &Layer, sample: Sample<'_>) -> Option<Metric> {
        let (mut slopes, mut work) = (Matrix::zeros(0, self.basis.scaler.len()), Work::default());
        for (at, pair) in sample.pairs.iter().enumerate().step_by(sample.pairs.len().div_ceil(SLOPE_ROWS)) {
            let model = teacher.model(pair.key);
            sample.pace.spend(3 * model.basis.cost()).await;
            model.basis.expand(self.rows, at, &mut work);
            slopes.push_row(&model.basis.slope(&model.weights[0], &mut work));
        }
        metric_of_slopes(&slopes, (knob("SLOPEN", 1.0) * sample.pairs.len() as f64) as usize)
    }
}

impl Layer {
    /// A layer that has learned nothing, with the prior that suits `sample`. There are `models` keys in all.
    pub async fn tuned(input: Input, kernels: bool, models: usize, sample: Sample<'_>, steps: &mut Steps) -> Self {
        let mut rows = Batch::default();
        for &pair in sample.pairs {
            input.push(pair, &mut rows);
            sample.pace.spend(5 * rows.rows().row(rows.len() - 1).indices.len()).await;
        }
        let rows = rows.rows();
        let scaler = Scaler::new(rows, &vec![true; rows.dimension()], sample.pace).await;
        let has_kernel = kernels && input != Input::Products && scaler.len() > 0;
        let most = if input == Input::Context { centres_for(models) } else { knob("JOINT", 96.0) as usize };
        let few = most.min(knob("FEW", 64.0) as usize);
        let first = if knob("WARP", 1.0) > 0.0 { Metric::Diagonal(vec![1.0; scaler.len()]) } else { Metric::Plain };
        let mut design = Design::new(input, rows, &scaler, has_kernel.then_some(first));
        if has_kernel && rows.len() >= FEWEST_SLOPE_ROWS {
            let mode = knob("METRIC", 1.0) as usize;
            for _ in 0..mode % 10 {
                let half = if mode > 10 { rows.len() * 2 / 3 } else { rows.len() };
                let early = Sample { pairs: &sample.pairs[..half], ..sample };
                let mut teacher = design.layer(*steps, few);
                early.replay(&mut teacher).await;
                if let Some(metric) = design.learned_metric(&teacher, early).await {
                    let learned = Design::new(input, rows, &scaler, Some(metric));
                    if mode < 10
                        || sample.misfit(&sample.replay(&mut learned.layer(*steps, few)).await, half)
                            < sample.misfit(&sample.replay(&mut design.layer(*steps, few)).await, half)
                    {
                        design = learned;
                    }
                }
            }
        }
        sample.tune(steps, design.ranges(), |steps| design.layer(steps, few)).await;
        if knob("SHOW", 0.0) > 0.0 {
            eprintln!("{} rows, input {}: {steps:?}", rows.len(), input as u8);
        }
        design.layer(*steps, most)
    }

    fn key(&self, action: u64) -> u64 {
        if self.input == Input::Context { action } else { 0 }
    }

    fn model(&self, action: u64) -> &Newton {
        self.models.get(self.key(action)).map_or(&self.blank, |(_, model)| model)
    }

    /// Adds this layer's belief about each pair. All of them have one context.
    pub fn believe(&self, pairs: &[Pair<'_>], beliefs: &mut [Belief]) {
        let mut scratch = Scratch::default();
        for (&pair, total) in pairs.iter().zip(beliefs) {
            let (model, is_new_row) = (self.model(pair.key), self.input != Input::Context || scratch.row.is_empty());
            if is_new_row {
                scratch.row.clear();
                self.input.push(pair, &mut scratch.row);
            }
            // The models differ in their features only by their centres.
            if is_new_row || self.blank.basis.kernel.is_some() {
                model.basis.expand(scratch.row.rows(), 0, &mut scratch.work);
            }
            let belief = believe(model, &scratch.work.features);
            total.mean += belief.mean;
            total.variance += belief.variance;
        }
    }

    pub fn memory(&self) -> usize {
        self.models.values().map(bytes).sum()
    }

    pub fn is_valid(&self) -> bool {
        let fits = |model: &Newton| self.blank.basis.kernel.is_some() || model.basis.len() == self.blank.basis.len();
        self.models.values().chain([&self.blank]).all(|model| model.is_valid(1, usize::MAX) && fits(model))
    }
}

impl Member for Layer {
    fn learn(&mut self, pair: Pair<'_>, target: f64, now: u64) -> Belief {
        let (mut scratch, most) = (Scratch::default(), centres_for(self.models.len()));
        self.input.push(pair, &mut scratch.row);
        scratch.row.targets[0] = target;
        let model = self.models.touch(self.key(pair.key), now, || self.blank.clone());
        model.growth.iter_mut().for_each(|growth| growth.most = growth.most.min(most));
        model.basis.expand(scratch.row.rows(), 0, &mut scratch.work);
        let belief = believe(model, &scratch.work.features);
        model.learn(Task::Regression, scratch.row.rows().row(0), &mut scratch.work, &[belief.mean]);
        if now.is_multiple_of(TRIM_EVERY) && self.memory() > MOST_BYTES {
            self.models.trim(MOST_BYTES * 3 / 4, bytes);
        }
        belief
    }

    fn cost(&self, pair: Pair<'_>) -> usize {
        let model = self.model(pair.key);
        let side = model.basis.len();
        300 + model.basis.cost() + side * side / 8 + if model.growth.is_some() { 2000 + side * side / 2 } else { 0 }
    }
}

fn believe(model: &Newton, features: &[f64]) -> Belief {
    // What the centres do not span has all of its prior variance still.
    let unspanned = model.growth.as_ref().map_or(0.0, |growth| {
        let mut spanned = features[model.basis.linear_len()..].to_vec();
        solve_lower(growth.root.view(), as_row_mut(&mut spanned).transpose());
        (1.0 - dot(&spanned, &spanned)).max(0.0) / growth.ridge
    });
    Belief {
        mean: dot(&model.weights[0], features),
        variance: model.covariance.quadratic(features).max(0.0) + unspanned,
    }
}

/// Unlike [`Newton::memory`], this is the same before saving and after loading.
fn bytes(model: &Newton) -> usize {
    let side = model.basis.len() + 16;
    model.basis.memory() + 8 * side * side * if model.growth.is_some() { 2 } else { 1 }
}
