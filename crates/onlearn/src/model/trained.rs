//! A learner with what every run puts around it: its classes, class balance, probabilities and experience.

use super::balance::ClassWeights;
use super::decider::Decider;
use super::experience::Experience;
use super::spikes::Spikes;
use super::waiting::Waiting;
use crate::base::files::temporary_file_failed;
use crate::options::{Runtime, Settings};
use onlearn_core::history::History;
use onlearn_core::options::{BALANCE, COST};
use onlearn_core::state::require;
use onlearn_core::{Batch, Build, Calibrator, Error, Horizon, Learner, Loss, Result, Shape};
use onlearn_core::{StateReader, StateWriter, Task, with_spare_core};
use std::io::{Read, Seek, Write};
use tempfile::SpooledTempFile;

pub(crate) struct Trained {
    /// With every default filled in, so that a later release's defaults cannot change the model.
    pub settings: Settings,
    pub shape: Shape,
    pub learner: Box<dyn Learner>,
    /// The classes that may be predicted. A binary model may know of only one so far, and one whose labels are late of none.
    pub known_classes: usize,
    /// Without those that wait.
    pub rows: u64,
    /// What a regression minimises, unless that is the squared error.
    pub loss: Option<Loss>,
    pub decider: Decider,
    pub experience: Experience,
    pub waiting: Waiting,
    pub history: Option<History>,
    /// The columns that name a row.
    pub ids: Vec<String>,
    /// Whether the user gave the scale, and so has accepted what a huge value does under it.
    pub is_scale_chosen: bool,
    /// These two are not saved.
    pub spikes: Option<Spikes>,
    pub has_spare_core: bool,
    /// Whether only some of the errors are kept.
    pub(super) is_thinned: bool,
    /// Whether to copy every row would slow it.
    pub(super) is_fast: bool,
    pub(super) calibrator: Calibrator,
    /// Kept for `balance`: as of the last row that was fed, and of the last that was calibrated.
    pub(super) class_weights: ClassWeights,
    pub(super) prior: ClassWeights,
    /// From before the labels of the rows that were fed last.
    pub scores: Vec<f64>,
    pub(super) probabilities: Vec<f64>,
    pub(super) reweighted: Batch,
}

/// A model that is put by, in a temporary file if it is large.
pub(crate) struct Saved {
    settings: Settings,
    shape: Shape,
    known_classes: usize,
    state: SpooledTempFile,
}

impl Saved {
    pub fn new(trained: &Trained, runtime: &Runtime) -> Result<Self> {
        let mut state = SpooledTempFile::new((runtime.max_memory.0 / 4) as usize);
        state.write_all(&trained.learned()).map_err(temporary_file_failed)?;
        Ok(Self {
            settings: trained.settings.clone(),
            shape: trained.shape.clone(),
            known_classes: trained.known_classes,
            state,
        })
    }

    /// What `trained` held is freed first, so that memory never has both models.
    pub fn restore(mut self, trained: &mut Trained, runtime: &Runtime) -> Result<()> {
        let mut bytes = Vec::new();
        self.state.rewind()?;
        self.state.read_to_end(&mut bytes)?;
        *trained = Trained::new(&self.settings, self.shape, self.known_classes, runtime)?;
        trained.take_learned(&bytes)
    }
}

impl Trained {
    pub fn new(settings: &Settings, shape: Shape, known_classes: usize, runtime: &Runtime) -> Result<Self> {
        if settings.recipe.balance && !shape.task.has_classes() {
            return Err(Error::usage(format!("{BALANCE} is for classes, and the task is {}", shape.task)));
        }
        let algorithm = settings.algorithm.for_task(shape.needed_task()).map_err(|error| match shape.has_costs {
            true => Error::usage(format!("costs are learned as numbers, and {}", error.message())),
            false => error,
        })?;
        settings.check_loss(shape.needed_task())?;
        let setup = algorithm.setup(&settings.recipe, shape.clone(), runtime.max_memory)?;
        let mut resolved = settings.clone().scale(setup.scale).intercept(setup.intercept);
        resolved.algorithm = algorithm.clone();
        resolved.recipe.params = setup.params.values().clone();
        let loss = (shape.task == Task::Regression).then(|| Loss::of_regression(&setup.params)).transpose()?;
        let loss = loss.filter(|&loss| loss != Loss::Squared);
        Ok(Self {
            learner: algorithm.build(&setup)?,
            calibrator: match shape.has_costs {
                true => Calibrator::new(shape.task, shape.classes),
                false => Calibrator::of(algorithm.capabilities(), &shape),
            },
            decider: Decider::default_for(shape.task),
            known_classes: known_classes.min(shape.classes),
            is_thinned: shape.task.has_classes() && !algorithm.capabilities().gives_log_odds,
            is_fast: !algorithm.capabilities().is_self_tuning,
            class_weights: ClassWeights(vec![0.0; shape.classes]),
            prior: ClassWeights(vec![0.0; shape.classes]),
            is_scale_chosen: settings.recipe.scale.is_some(),
            spikes: Spikes::of(&resolved),
            has_spare_core: runtime.threads > 1,
            settings: resolved,
            shape,
            rows: 0,
            loss,
            experience: Experience::default(),
            waiting: Waiting::default(),
            history: None,
            ids: Vec::new(),
            scores: Vec::new(),
            probabilities: Vec::new(),
            reweighted: Batch::default(),
        })
    }

    pub fn task(&self) -> Task {
        self.shape.task
    }

    /// A model that has learned the same.
    pub fn duplicate(&self, runtime: &Runtime) -> Result<Self> {
        let mut copy = Self::new(&self.settings, self.shape.clone(), self.known_classes, runtime)?;
        copy.take_learned(&self.learned()).map(|()| copy)
    }

    /// The state, which is empty before the first row.
    fn learned(&self) -> Vec<u8> {
        let mut state = StateWriter::default();
        if self.rows > 0 {
            self.save(&mut state);
        }
        state.into_bytes()
    }

    fn take_learned(&mut self, state: &[u8]) -> Result<()> {
        if state.is_empty() { Ok(()) } else { self.load(&mut StateReader::new(state)) }
    }

    /// Tells a learner that tunes itself that a whole table has ended.
    pub fn conclude(&mut self) -> Result<()> {
        if self.settings.algorithm.capabilities().is_self_tuning { self.learner.fit() } else { Ok(()) }
    }

    /// Whether it has nothing to predict yet, because its labels are late.
    #[inline]
    pub fn lacks_classes(&self) -> bool {
        self.known_classes == 0 && self.task().has_classes()
    }

    /// Whether the probabilities of every row are worked out anyway.
    #[inline]
    pub fn has_cheap_probabilities(&self) -> bool {
        !self.is_thinned
    }

    /// Whether it has seen only one class, which it is then sure of.
    #[inline]
    pub fn has_sole_class(&self) -> bool {
        self.known_classes == 1 && self.task().has_classes()
    }

    /// Whether labels list tags or costs.
    #[inline]
    pub fn takes_lists(&self) -> bool {
        self.shape.has_costs || self.task() == Task::Multilabel
    }

    /// Whether it aims at something else than the fewest mistakes.
    pub fn aims_elsewhere(&self) -> bool {
        self.settings.recipe.balance || self.decider != Decider::Likeliest
    }

    /// The bytes of its state, roughly.
    pub fn memory(&self) -> usize {
        self.learner.status().memory + self.history.as_ref().map_or(0, History::memory) + self.waiting.memory()
    }

    /// The rows that the model has been given.
    pub fn rows_given(&self) -> u64 {
        self.rows + self.waiting.len() as u64
    }

    /// Adds classes until there are `count`. A third class makes a binary model a multiclass one.
    pub fn know_classes(&mut self, count: usize) -> Result<()> {
        if !self.task().has_probabilities() {
            return Ok(());
        }
        while self.shape.classes < count {
            let task = if self.task() == Task::Binary { Task::Multiclass } else { self.task() };
            let algorithm = self
                .settings
                .algorithm
                .for_task(if self.takes_lists() { self.shape.needed_task() } else { task })?
                .clone();
            if let Some(option) =
                self.settings.decision.given().find(|&option| option != COST && task == Task::Multiclass)
            {
                return Err(Error::data(format!("the label is a third class, and {option} is for two")));
            }
            self.learner.add_class()?;
            self.calibrator.add_class();
            [&mut self.prior, &mut self.class_weights].into_iter().for_each(|weights| weights.0.push(0.0));
            self.settings.algorithm = algorithm;
            self.shape.task = task;
            self.shape.classes += 1;
            self.known_classes = self.shape.classes;
        }
        self.known_classes = self.known_classes.max(count);
        Ok(())
    }

    pub fn save(&self, out: &mut StateWriter) {
        out.put("counts", &(self.known_classes, self.rows, &self.class_weights));
        self.calibrator.save(out);
        with_spare_core(self.has_spare_core, || self.learner.save(out));
        out.put("history", &self.experience);
        out.put("waiting", &self.waiting);
        out.put("ids", &self.ids);
        out.put("prior", &self.prior);
        out.put("entities", &self.history);
        out.put("scale is chosen", &self.is_scale_chosen);
    }

    pub fn load(&mut self, state: &mut StateReader<'_>) -> Result<()> {
        (self.known_classes, self.rows, self.class_weights) = state.take("counts")?;
        let classes = self.shape.classes;
        let fewest_known = match self.task() {
            Task::Binary => 1,
            Task::Multilabel if classes == 1 => 0,
            _ => classes,
        };
        let classes_fit =
            (fewest_known..=classes).contains(&self.known_classes) || self.lacks_classes() && classes == 2;
        require(classes_fit, "the classes do not fit the task")?;
        require(self.rows <= u64::MAX / 2, "the row count is out of range")?;

        self.calibrator.load(state)?;
        self.learner.load(state)?;
        self.experience = state.take("history")?;
        self.waiting = state.take("waiting")?;
        self.ids = state.take("ids")?;
        self.prior = state.take("prior")?;
        self.history = state.take("entities")?;
        self.is_scale_chosen = state.take("scale is chosen")?;
        require(
            self.prior.fit(classes) && self.class_weights.fit(classes),
            "the class weights do not fit the classes",
        )?;
        require(self.experience.is_valid(self.task()), "the recent errors or the sample of rows are out of range")?;
        require(self.waiting.restore(self.shape.task, self.lacks_classes()), "the waiting rows do not fit the model")
    }
}

/// The horizon of rows that are predicted without being learned.
pub(crate) fn horizon(fresh: bool) -> Horizon {
    if fresh { Horizon::Fresh } else { Horizon::Frozen }
}
