//! What a user chooses about a model.

use onlearn_core::{Algorithm, Build, Embedding, Error, Recipe, Result, Scale, Task, Value, text::quoted};

/// An algorithm with its parameters and feature stages. What is not set takes the algorithm's default.
#[derive(Clone, Debug)]
pub struct Settings {
    pub(crate) algorithm: Algorithm,
    pub(crate) recipe: Recipe,
    pub(crate) balance: bool,
}

impl Settings {
    /// The built-in algorithm of that name, with its defaults. [Options](Settings::option) may follow the name, each
    /// after a colon, as in `scw1:C=0.5:scale=standard`.
    pub fn named(algorithm: &str) -> Result<Self> {
        let mut parts = algorithm.split(':').map(str::trim);
        let defaults = Self::from(Algorithm::named(parts.next().unwrap_or_default())?.clone());
        parts.try_fold(defaults, |settings, option| {
            let (name, value) = option.split_once('=').ok_or_else(|| wrong_value("an option", "NAME=VALUE", option))?;
            settings.option(name.trim(), value.trim())
        })
    }

    /// Sets a parameter. [`Model::new`](crate::Model::new) checks its name and range.
    #[must_use]
    pub fn param(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.recipe.params.insert(name.to_owned(), value.into());
        self
    }

    /// How features are scaled.
    #[must_use]
    pub fn scale(mut self, scale: Scale) -> Self {
        self.recipe.scale = Some(scale);
        self
    }

    /// Whether the model has a constant term.
    #[must_use]
    pub fn intercept(mut self, intercept: bool) -> Self {
        self.recipe.intercept = Some(intercept);
        self
    }

    /// Runs a linear learner on kernel features.
    #[must_use]
    pub fn embed(mut self, embedding: Embedding) -> Self {
        self.recipe.embed = Some(embedding);
        self
    }

    /// Whether a linear learner also sees the products of pairs of features.
    #[must_use]
    pub fn pairs(mut self, pairs: bool) -> Self {
        self.recipe.pairs = pairs;
        self
    }

    /// The seed of the learner's randomness. The default is 0.
    #[must_use]
    pub fn seed(mut self, seed: u64) -> Self {
        self.recipe.seed = seed;
        self
    }

    /// Whether rows are weighted so that every class counts the same.
    #[must_use]
    pub fn balance(self, balance: bool) -> Self {
        Self { balance, ..self }
    }

    /// Sets an option from its name and its value as text, for programs that read settings from a user.
    /// The options are `scale`, `intercept`, `embed`, `pairs`, `seed` and `balance`; any other name is a parameter.
    pub fn option(self, name: &str, value: &str) -> Result<Self> {
        Ok(match name {
            "scale" => self.scale(value.parse()?),
            "intercept" => self.intercept(switch(name, value)?),
            "embed" => self.embed(value.parse()?),
            "pairs" => self.pairs(switch(name, value)?),
            "seed" => self.seed(value.parse().map_err(|_| wrong_value(name, "a whole number from 0", value))?),
            "balance" => self.balance(switch(name, value)?),
            _ => self.param(name, value),
        })
    }

    /// The algorithm.
    pub fn algorithm(&self) -> &Algorithm {
        &self.algorithm
    }

    /// The parameters that were set. Those of a model that has learned include the defaults.
    pub fn params(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.recipe.params.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// The task that the algorithm's name forces, as `m-arow` does, or that a loss of regression does.
    pub(crate) fn forced_task(&self) -> Option<Task> {
        let has_loss = self.recipe.params.contains_key("loss") && takes_regression_loss(&self.algorithm);
        (self.algorithm.tasks() == [Task::Multiclass])
            .then_some(Task::Multiclass)
            .or(has_loss.then_some(Task::Regression))
    }

    pub(crate) fn check_loss(&self, task: Task) -> Result<()> {
        if self.forced_task() == Some(Task::Regression) && task != Task::Regression {
            return Err(Error::usage(format!("--loss is for regression, and the task is {task}")));
        }
        Ok(())
    }

    /// Adds what the algorithm prefers to the options of a new model.
    pub(crate) fn add_preferences(&self, options: &mut onlearn_io::ReadOptions) {
        options.preferred_ngrams = Some(self.algorithm.capabilities().ngrams);
    }

    /// The flag of the first thing, beside the algorithm, that `other` sets and that differs here.
    pub(crate) fn contradiction(&self, other: &Self) -> Option<String> {
        let (ours, theirs) = (&self.recipe, &other.recipe);
        let flags = [
            ("--scale", theirs.scale.is_some() && theirs.scale != ours.scale),
            ("--intercept", theirs.intercept.is_some() && theirs.intercept != ours.intercept),
            ("--embed", theirs.embed.is_some() && theirs.embed != ours.embed),
            ("--pairs", theirs.pairs && !ours.pairs),
            ("--seed", theirs.seed != 0 && theirs.seed != ours.seed),
            ("--balance", other.balance && !self.balance),
        ];
        let param = theirs.params.iter().find(|&(name, value)| ours.params.get(name) != Some(value));
        let flag = flags.into_iter().find(|(_, differs)| *differs).map(|(flag, _)| flag.to_owned());
        flag.or(param.map(|(name, _)| format!("-p {name}")))
    }

    /// Refuses settings that suit no task, before any data is read.
    pub(crate) fn check(&self) -> Result<()> {
        if self.recipe.params.contains_key("loss") && self.algorithm.params().iter().all(|param| param.name() != "loss")
        {
            let others: Vec<&str> =
                Algorithm::all().iter().filter(|other| takes_regression_loss(other)).map(Algorithm::name).collect();
            return Err(Error::usage(format!("{} takes no --loss; {} do", self.algorithm.name(), others.join(", "))));
        }
        let mut refusal = None;
        for &task in Task::ALL {
            let Ok(algorithm) = self.algorithm.for_task(task) else { continue };
            let shape = onlearn_core::Shape::new(task, 2, 0);
            match algorithm.setup(&self.recipe, shape, onlearn_core::MemoryLimit::NONE) {
                Ok(_) => return Ok(()),
                // The last task has the most parameters, so its message is the most to the point.
                Err(error) => refusal = Some(error),
            }
        }
        refusal.map_or(Ok(()), Err)
    }
}

fn takes_regression_loss(algorithm: &Algorithm) -> bool {
    let takes_loss = |task| algorithm.params_for(task, None).iter().any(|param| param.name() == "loss");
    algorithm.tasks().contains(&Task::Binary) && takes_loss(Task::Regression) && !takes_loss(Task::Binary)
}

pub(crate) fn switch(name: &str, value: &str) -> Result<bool> {
    match value.to_ascii_lowercase().as_str() {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(wrong_value(name, "true or false", value)),
    }
}

pub(crate) fn wrong_value(name: &str, wanted: &str, value: &str) -> Error {
    Error::usage(format!("{name} must be {wanted}, not {}", quoted(value)))
}

impl Default for Settings {
    /// The `auto` learner.
    fn default() -> Self {
        Algorithm::all()[0].clone().into()
    }
}

impl From<Algorithm> for Settings {
    fn from(algorithm: Algorithm) -> Self {
        Self { algorithm, recipe: Recipe::default(), balance: false }
    }
}
