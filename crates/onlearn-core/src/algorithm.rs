//! An entry of the registry. It drives help, tuning, the bindings, the docs' table and the checks on every learner.

use crate::{Embedding, Error, Learner, MemoryLimit, Param, Params, Recipe, Result, Scale, Setup, Shape, Task};
use crate::{features, registry};
use std::borrow::Cow;
use std::sync::Arc;

/// A group of algorithms that share defaults and feature stages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Family {
    /// Linear learners. They take `--embed` and `--pairs`, and their classifiers run on raw features by default.
    Linear,
    /// Newton and kernel learners.
    Kernel,
    /// Portfolios that need no tuning.
    Auto,
}

type Builder = dyn Fn(&Setup) -> Result<Box<dyn Learner>> + Send + Sync;

/// A learning algorithm: its names, tasks and parameters.
#[derive(Clone)]
pub struct Algorithm {
    name: Cow<'static, str>,
    aliases: &'static [&'static str],
    summary: &'static str,
    paper: &'static str,
    family: Family,
    tasks: &'static [Task],
    params: Vec<Param>,
    multiclass_form: Option<&'static str>,
    online: bool,
    pub(crate) rule: Option<std::any::TypeId>,
    builder: Arc<Builder>,
}

impl Algorithm {
    /// Every built-in algorithm.
    pub fn all() -> &'static [Self] {
        registry::all()
    }

    /// The built-in algorithm of that name. Case, `-` and `_` do not matter, and LIBOL's spellings work.
    pub fn named(name: &str) -> Result<&'static Self> {
        registry::find(name)
    }

    /// The name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Other names that it answers to.
    pub fn aliases(&self) -> &'static [&'static str] {
        self.aliases
    }

    /// What it does, in a line.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    /// The paper that describes it; empty if there is none.
    pub fn paper(&self) -> &'static str {
        self.paper
    }

    /// The group that it belongs to.
    pub fn family(&self) -> Family {
        self.family
    }

    /// The tasks that it does under this name.
    pub fn tasks(&self) -> &'static [Task] {
        self.tasks
    }

    /// Its parameters. One that has another default in regression comes a second time, for that task.
    pub fn params(&self) -> &[Param] {
        &self.params
    }

    /// Declares further parameters, for a learner from [`Algorithm::from_update`]. A name that is taken is left as it is.
    #[must_use]
    pub fn with_params(mut self, params: &[Param]) -> Self {
        let is_new = |new: &&Param| self.params.iter().all(|old| old.name() != new.name());
        let added: Vec<Param> = params.iter().filter(is_new).cloned().collect();
        self.params.extend(added);
        self
    }
}

#[doc(hidden)]
impl Algorithm {
    /// `builder` makes the bare learner; the feature stages are put around it.
    pub fn new(
        name: impl Into<Cow<'static, str>>,
        family: Family,
        tasks: &'static [Task],
        builder: impl Fn(&Setup) -> Result<Box<dyn Learner>> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            aliases: &[],
            summary: "",
            paper: "",
            family,
            tasks,
            params: Vec::new(),
            multiclass_form: None,
            online: true,
            rule: None,
            builder: Arc::new(builder),
        }
    }

    pub fn with_aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub fn described(self, summary: &'static str, paper: &'static str) -> Self {
        Self { summary, paper, ..self }
    }

    /// Names the entry that stands in on multiclass data.
    pub fn with_multiclass_form(self, name: &'static str) -> Self {
        Self { multiclass_form: Some(name), ..self }
    }

    pub fn offline(self) -> Self {
        Self { online: false, ..self }
    }

    /// False for a learner that is given all the rows, then [`Learner::fit`], and is then scored on them.
    pub fn is_online(&self) -> bool {
        self.online
    }

    pub fn is_built_in(&self) -> bool {
        Self::all().iter().any(|entry| Arc::ptr_eq(&entry.builder, &self.builder))
    }

    /// The algorithm that this name means in `task`.
    pub fn for_task(&self, task: Task) -> Result<&Self> {
        match self.multiclass_form {
            _ if self.tasks.contains(&task) => Ok(self),
            Some(name) if task == Task::Multiclass => Self::named(name),
            _ => {
                let able = Self::all().iter().filter(|other| other.tasks.contains(&task));
                let able: Vec<&str> = able.map(Self::name).take(8).collect();
                Err(Error::usage(format!(
                    "{} does not do {task} tasks; set --task, or choose an algorithm that does, such as {}",
                    self.name,
                    able.join(", ")
                )))
            }
        }
    }

    /// The parameters that apply in `task`, with those of the embedding.
    pub fn params_for(&self, task: Task, embed: Option<Embedding>) -> Vec<Param> {
        let embedding = embed.map_or(&[][..], features::embedding_params);
        self.params.iter().chain(embedding).filter(|param| param.applies_to(task)).cloned().collect()
    }

    /// Checks `recipe` and makes the choices that it leaves open. Call it on the result of [`Self::for_task`].
    pub fn setup(&self, recipe: &Recipe, shape: Shape, max_memory: MemoryLimit) -> Result<Setup> {
        let linear = self.family == Family::Linear;
        if !linear && (recipe.embed.is_some() || recipe.pairs) {
            return Err(Error::usage(format!(
                "--embed and --pairs are for linear learners, and {} is not one",
                self.name
            )));
        }
        let raw = linear && shape.task != Task::Regression && recipe.embed.is_none();
        Ok(Setup {
            params: Params::resolve(&self.name, &self.params_for(shape.task, recipe.embed), &recipe.params)?,
            shape,
            scale: recipe.scale.unwrap_or(if raw { Scale::None } else { Scale::Standard }),
            intercept: recipe.intercept.unwrap_or(!raw),
            embed: recipe.embed,
            pairs: recipe.pairs,
            seed: recipe.seed,
            max_memory,
        })
    }

    /// The learner with its feature stages.
    pub fn build(&self, setup: &Setup) -> Result<Box<dyn Learner>> {
        features::assemble(self, setup)
    }

    /// The learner with no stage around it. Only linear learners leave `setup.intercept` to a stage.
    pub fn build_bare(&self, setup: &Setup) -> Result<Box<dyn Learner>> {
        (self.builder)(setup)
    }
}

impl std::fmt::Debug for Algorithm {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("Algorithm").field(&self.name).finish()
    }
}
