//! The model that users hold: its settings until it meets data, and then all that it has learned.

mod balance;
mod cases;
mod decider;
mod deciding;
mod drift;
mod entities;
mod experience;
pub(crate) mod file;
mod groups;
mod held;
mod intervals;
mod merge;
mod opening;
mod outliers;
mod queue;
mod receipt;
mod rescored;
mod sample;
mod spikes;
mod step;
mod trained;
mod waiting;

pub use receipt::Receipt;

pub(crate) use decider::Decider;
pub(crate) use deciding::Alerts;
pub(crate) use drift::{DriftWatch, FEWEST};
pub(crate) use entities::{Replay, time_order};
pub(crate) use held::Held;
pub(crate) use queue::Queue;
pub(crate) use receipt::{Context, Verdict};
pub(crate) use sample::{KeptRow, Sample};
pub(crate) use spikes::OnSpike;
pub(crate) use step::Round;
pub(crate) use trained::{Saved, Trained, horizon};

use crate::metrics::KeptMetrics;
use crate::options::Decision;
use crate::options::{Delay, Lag, PredictOptions, Runtime, Settings, TrainOptions};
use onlearn_core::{Error, Loss, Result, Task};
use onlearn_io::Schema;
use std::any::Any;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

/// An online model. Its first rows settle the task, the classes and the columns.
///
/// Predicting never changes it, so many threads may predict from one model.
pub struct Model {
    requested: Settings,
    pub(crate) runtime: Runtime,
    pub(crate) state: Option<State>,
    /// The predictions that expect a label, until the first label gives the model its state.
    pub(crate) unstarted: Queue,
    pub(crate) columns_version: ColumnsVersion,
    /// Only after [`Model::keep_summary`]. They are not saved.
    pub(crate) kept: Option<Box<KeptMetrics>>,
    /// What answers share, with the version and the rows of the model that it is true of.
    cache: Mutex<Option<(ColumnsVersion, u64, Shared)>>,
}

type Shared = Arc<dyn Any + Send + Sync>;

/// Renewed by whatever may change a model's columns. No two models share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ColumnsVersion(u64);

impl ColumnsVersion {
    pub fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

pub(crate) struct State {
    pub schema: Schema,
    pub trained: Trained,
}

/// The weights of a model whose scores are linear in the features.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Coefficients {
    /// For each score, a weight for each column, in the units of the input.
    pub weights: Vec<Vec<f64>>,
    /// For each score, the constant term.
    pub intercepts: Vec<f64>,
}

/// One weight of a linear model.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub(crate) struct NamedWeight {
    pub feature: String,
    /// Only in a multiclass model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
    pub weight: f64,
}

impl Model {
    /// A model that has learned nothing. A wrong parameter is refused here.
    pub fn new(settings: impl Into<Settings>) -> Result<Self> {
        let requested = settings.into();
        requested.check()?;
        Ok(Self {
            requested,
            runtime: Runtime::default(),
            state: None,
            unstarted: Queue::default(),
            columns_version: ColumnsVersion::new(),
            kept: None,
            cache: Mutex::default(),
        })
    }

    /// A model of the built-in algorithm of that name, with its defaults.
    pub fn named(algorithm: &str) -> Result<Self> {
        Self::new(Settings::named(algorithm)?)
    }

    pub(crate) fn from_state(state: State, runtime: Runtime) -> Self {
        Self {
            requested: state.trained.settings.clone(),
            runtime,
            state: Some(state),
            unstarted: Queue::default(),
            columns_version: ColumnsVersion::new(),
            kept: None,
            cache: Mutex::default(),
        }
    }

    /// Sets the threads, memory and listener of later calls. A learner keeps the memory limit that it began with.
    pub fn set_runtime(&mut self, runtime: Runtime) {
        if let Some(state) = &mut self.state {
            state.trained.has_spare_core = runtime.threads > 1;
        }
        self.runtime = runtime;
    }

    /// The settings. Once the model has learned, they name the algorithm's form for the task and hold every default.
    pub fn settings(&self) -> &Settings {
        self.state.as_ref().map_or(&self.requested, |state| &state.trained.settings)
    }

    /// Sets how predictions follow from the probabilities, or from an anomaly's p-value. It is saved with the model,
    /// and can be changed at any time, since nothing that is learned depends on it.
    pub fn decide_by(&mut self, decision: Decision) -> Result<()> {
        self.check_decision(&decision)?;
        self.requested.decision = decision.clone();
        let Some(State { schema, trained }) = &mut self.state else { return Ok(()) };
        trained.settings.decision = decision;
        trained.settle_decision(schema.classes())
    }

    /// The error that [`Model::decide_by`] would give.
    pub fn check_decision(&self, decision: &Decision) -> Result<()> {
        let Some(State { schema, trained }) = &self.state else { return decision.check() };
        Decider::new(decision, &trained.shape, schema.classes()).map(drop)
    }

    /// What was last given to [`Model::decide_by`].
    pub fn decision(&self) -> &Decision {
        &self.settings().decision
    }

    /// Whether each answer that [expects a label](Model::expect_label) moves the threshold, as with an alert rate.
    pub fn follows_answers(&self) -> bool {
        self.state.as_ref().is_some_and(|state| state.trained.follows_answers())
    }

    /// The task, once the model has learned.
    pub fn task(&self) -> Option<Task> {
        self.state.as_ref().map(|state| state.trained.task())
    }

    /// The classes or tags, spelled as in the data. In a binary task the second is positive.
    pub fn classes(&self) -> &[String] {
        self.state.as_ref().map_or(&[], State::classes)
    }

    /// The number of rows that the model has been given, with any whose labels it has yet to learn.
    pub fn rows(&self) -> u64 {
        self.state.as_ref().map_or(0, |state| state.trained.rows_given())
    }

    /// The number of features, as columns of an array.
    pub fn features(&self) -> usize {
        self.state.as_ref().map_or(0, |state| state.schema.features())
    }

    /// The names of the columns that the features come from, unless the model knows them only by position.
    pub fn column_names(&self) -> Option<Vec<String>> {
        let columns = self.state.as_ref().filter(|state| state.schema.has_names())?.schema.columns().into_iter();
        Some(columns.filter(|column| !matches!(column.kind, "target" | "weight")).map(|column| column.name).collect())
    }

    /// Whether the model takes records, as it does if it has learned nothing or its columns have names.
    pub fn takes_records(&self) -> bool {
        self.state.as_ref().is_none_or(|state| state.schema.has_names())
    }

    /// Whether the model takes a [`Matrix`](crate::Matrix), as it does unless it has nominal, text or hashed columns.
    pub fn takes_matrices(&self) -> bool {
        self.state.as_ref().is_none_or(|state| state.schema.is_positional())
    }

    /// The bytes of the learner's state, roughly.
    pub fn memory(&self) -> usize {
        self.state.as_ref().map_or(0, |state| state.trained.memory())
    }

    /// Whether the model keeps the history of entities, which moves with every row that it sees.
    pub fn keeps_history(&self) -> bool {
        self.state.as_ref().is_some_and(|state| state.trained.history.is_some())
    }

    /// Makes the task that was guessed final, so that a binary model refuses a third class.
    pub fn keep_task(&mut self) {
        self.state.iter_mut().for_each(|state| state.schema.keep_task());
    }

    /// What a regression minimises, as `--loss` spells it.
    pub fn loss_name(&self) -> String {
        self.settings().recipe.params.get("loss").map_or("squared".to_owned(), ToString::to_string)
    }

    /// That loss, of one prediction.
    pub fn loss(&self, prediction: f64, target: f64) -> f64 {
        self.state.as_ref().and_then(|state| state.trained.loss).unwrap_or(Loss::Squared).value(prediction, target)
    }

    /// The number of rows that changed the weights, for learners that count them.
    pub fn updates(&self) -> Option<u64> {
        self.state.as_ref()?.trained.learner.status().updates
    }

    /// The size of a kernel learner's dictionary.
    pub fn support(&self) -> Option<usize> {
        self.state.as_ref()?.trained.learner.status().support
    }

    /// The weights, if the model has learned and its scores are linear in the features, and if a weight for every
    /// column and class fits in memory.
    pub fn coefficients(&self) -> Option<Coefficients> {
        let state = self.state.as_ref()?;
        let (model, first) = (state.trained.learner.weights()?, state.schema.first_index() as usize);
        let (columns, outputs) = (state.schema.features(), model.weights.len());
        self.runtime.max_memory.check(8.0 * columns as f64 * outputs as f64, "", "").ok()?;
        let mut weights = vec![vec![0.0; columns]; outputs];
        for (row, sparse) in weights.iter_mut().zip(&model.weights) {
            let used = sparse.range(first as u32..(first + columns) as u32);
            used.for_each(|(&index, &weight)| row[index as usize - first] = weight);
        }
        Some(Coefficients { weights, intercepts: model.intercepts })
    }

    /// The name of the feature in a column of [`Coefficients::weights`], counted from 0.
    pub fn feature_name(&self, column: usize) -> Option<String> {
        let State { schema, trained } = self.state.as_ref()?;
        (column < schema.features()).then(|| trained.feature_name(schema, schema.first_index() + column as u32))
    }

    /// The `count` weights of greatest size.
    pub(crate) fn heaviest(&self, count: usize) -> Vec<NamedWeight> {
        let Some(state) = &self.state else { return Vec::new() };
        let mut heaviest: Vec<(usize, u32, f64)> = Vec::new();
        for (output, row) in state.trained.learner.weights().unwrap_or_default().weights.iter().enumerate() {
            for (&index, &weight) in row.iter().filter(|(_, weight)| **weight != 0.0) {
                let rank = heaviest.partition_point(|other| other.2.abs() >= weight.abs());
                if rank < count {
                    heaviest.insert(rank, (output, index, weight));
                    heaviest.truncate(count);
                }
            }
        }
        let named = |(output, index, weight): (usize, u32, f64)| NamedWeight {
            feature: state.trained.feature_name(&state.schema, index),
            class: (state.trained.task() == Task::Multiclass).then(|| state.classes()[output].clone()),
            weight,
        };
        heaviest.into_iter().map(named).collect()
    }

    /// Refuses whatever `asked` sets that differs from the model's own settings, which a resumed run keeps.
    pub fn check_resumed_with(&self, asked: &Settings) -> Result<()> {
        let (own, task) = (self.settings(), self.learned()?.trained.task());
        let same_algorithm = asked.algorithm.for_task(task).is_ok_and(|form| form.name() == own.algorithm.name());
        let flag =
            if same_algorithm { own.contradiction(asked) } else { Some(onlearn_core::options::ALGORITHM.to_string()) };
        flag.map_or(Ok(()), |flag| {
            Err(Error::usage(format!(
                "{flag} differs from the model's setting, which a resumed run keeps; inspect shows it"
            )))
        })
    }

    /// Whether a huge value stops [`Model::fit`], which has no option to keep it but the scale of a new model.
    pub(crate) fn refuses_spikes(&self) -> bool {
        self.state.is_none() && self.requested.recipe.scale.is_none()
    }

    pub(crate) fn on_spike(&self, options: &TrainOptions) -> OnSpike {
        match &self.state {
            _ if options.keep_huge => OnSpike::Warn,
            None if self.refuses_spikes() => OnSpike::RefuseNew,
            Some(state) if !state.trained.is_scale_chosen => OnSpike::RefuseResumed,
            _ => OnSpike::Warn,
        }
    }

    pub(crate) fn learned(&self) -> Result<&State> {
        self.state.as_ref().ok_or_else(|| Error::usage("the model has learned nothing yet"))
    }

    /// The state of a model that can predict.
    #[inline]
    pub(crate) fn ready(&self) -> Result<&State> {
        let is_ready = |state: &&State| !state.trained.lacks_classes();
        Some(self.learned()?)
            .filter(is_ready)
            .ok_or_else(|| Error::usage("the model has learned nothing yet: its labels are not due"))
    }

    /// A value that lasts until the model learns.
    pub(crate) fn cached<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let (version, rows) = (self.columns_version, self.rows());
        let mut kept = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        kept.take_if(|kept| (kept.0, kept.1) != (version, rows));
        Arc::clone(&kept.get_or_insert_with(|| (version, rows, Arc::<T>::default())).2).downcast().unwrap_or_default()
    }

    /// When the labels of a run fall due.
    pub(crate) fn lag(&self, delay: Option<Delay>, read: &mut onlearn_io::ReadOptions) -> Result<Option<Lag>> {
        Lag::of(delay, self.state.as_ref().and_then(|state| state.trained.waiting.lag.clone()), read)
    }

    /// Has the cells that answers show copied from the rows: the ids given or else the model's own, and any text to explain.
    pub(crate) fn ask_for_copies(&self, read: &mut onlearn_io::ReadOptions, options: &PredictOptions) {
        let own = self.state.as_ref().map(|state| &state.trained.ids).filter(|_| read.id.is_empty());
        read.copied_ids = own.unwrap_or(&read.id).clone();
        read.copies_text = options.explain.is_some();
    }
}

impl State {
    /// The schema may list further classes, from rows that were read and not yet learned.
    pub fn classes(&self) -> &[String] {
        &self.schema.classes().names()[..self.trained.known_classes]
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Model").field("settings", self.settings()).field("rows", &self.rows()).finish_non_exhaustive()
    }
}
