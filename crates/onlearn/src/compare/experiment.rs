//! What a user chooses about a comparison, and the learners that it comes to on given data.

use super::pass::Candidate;
use crate::{Dataset, Runtime, Settings, Source};
use onlearn_core::{
    Algorithm, Build, Embedding, Error, Family, Recipe, Result, Scale, Shape, Task, Value, Values, text,
};

const DEFAULT_RUNS: usize = 20;
const MOST_RUNS: usize = 10_000;

/// Which learners [`compare`](crate::compare) runs, and how. By default it tunes LIBOL's classifiers, or the linear
/// regressors, and runs each over 20 permutations.
#[derive(Clone, Debug, Default)]
pub struct Experiment {
    entries: Vec<Entry>,
    /// The parameters and stages for all the learners. Its algorithm plays no part.
    pub(super) shared: Settings,
    runs: Option<usize>,
    pub(super) skips_tuning: bool,
    pub(super) in_order: bool,
    regret: bool,
    pub(super) command: Option<String>,
    /// The one learner to run, where this is a part of an experiment that is shared among machines.
    pub(super) only: Option<String>,
}

#[derive(Clone, Debug)]
enum Entry {
    One(Box<Algorithm>),
    Family(Family),
}

impl Experiment {
    /// Adds an algorithm, such as one made from your own rule.
    #[must_use]
    pub fn algorithm(mut self, algorithm: Algorithm) -> Self {
        self.entries.push(Entry::One(algorithm.into()));
        self
    }

    /// Adds built-in algorithms, from names with commas between. `linear`, `kernel` and `all` stand for every such
    /// learner of the task.
    pub fn named(mut self, names: &str) -> Result<Self> {
        for name in names.split(',') {
            match name.trim().to_lowercase().as_str() {
                "linear" => self.entries.push(Entry::Family(Family::Linear)),
                "kernel" => self.entries.push(Entry::Family(Family::Kernel)),
                "all" => self.entries.extend(
                    [Family::Linear, Family::Kernel, Family::Gradient, Family::Trees, Family::Auto].map(Entry::Family),
                ),
                _ => self.entries.push(Entry::One(Algorithm::named(name)?.clone().into())),
            }
        }
        Ok(self)
    }

    /// Fixes a parameter, so that it is not tuned: `C` for every learner that has it, or `pa1.C` for one.
    #[must_use]
    pub fn param(self, name: &str, value: impl Into<Value>) -> Self {
        Self { shared: self.shared.param(name, value), ..self }
    }

    /// How features are scaled.
    #[must_use]
    pub fn scale(self, scale: Scale) -> Self {
        Self { shared: self.shared.scale(scale), ..self }
    }

    /// Whether the models have a constant term.
    #[must_use]
    pub fn intercept(self, intercept: bool) -> Self {
        Self { shared: self.shared.intercept(intercept), ..self }
    }

    /// Runs the linear learners on kernel features.
    #[must_use]
    pub fn embed(self, embedding: Embedding) -> Self {
        Self { shared: self.shared.embed(embedding), ..self }
    }

    /// Whether the linear learners also see the products of pairs of features.
    #[must_use]
    pub fn pairs(self, pairs: bool) -> Self {
        Self { shared: self.shared.pairs(pairs), ..self }
    }

    /// The seed of the permutations and of the learners. The default is 0.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { shared: self.shared.seed(seed), ..self }
    }

    /// Sets a stage, the seed or a parameter from text, as [`Settings::option`] does.
    pub fn option(self, name: &str, value: &str) -> Result<Self> {
        Ok(Self { shared: self.shared.option(name, value)?, ..self })
    }

    /// The number of runs, from 1 to 10,000. The default is 20, or 1 with [`Experiment::in_order`].
    #[must_use]
    pub fn runs(self, runs: usize) -> Self {
        Self { runs: Some(runs), ..self }
    }

    /// Whether parameters that are not fixed are tuned, or keep their defaults.
    #[must_use]
    pub fn tune(self, tune: bool) -> Self {
        Self { skips_tuning: !tune, ..self }
    }

    /// Whether the runs take the rows as they come, for data that drifts.
    #[must_use]
    pub fn in_order(self, in_order: bool) -> Self {
        Self { in_order, ..self }
    }

    /// Whether to add `batch`, the best in hindsight, against which regret is measured.
    #[must_use]
    pub fn regret(self, regret: bool) -> Self {
        Self { regret, ..self }
    }

    /// The command or call that repeats the experiment, for the report to show.
    #[must_use]
    pub fn command(self, command: impl Into<String>) -> Self {
        Self { command: Some(command.into()), ..self }
    }

    /// Reads data as [`Dataset::read`] does, but as multiclass where all the learners' names say so, as `m-arow` does.
    pub fn read(&self, source: impl Into<Source>, runtime: &Runtime) -> Result<Dataset> {
        let mut source = source.into();
        let forces = |entry: &Entry| matches!(entry, Entry::One(one) if one.tasks() == [Task::Multiclass]);
        if !self.entries.is_empty() && self.entries.iter().all(forces) {
            source.options.task.get_or_insert(Task::Multiclass);
        }
        Dataset::read(&source, runtime)
    }

    /// The learners that the experiment comes to on `data`.
    pub fn learner_names(&self, data: &Dataset) -> Result<Vec<String>> {
        Ok(self.candidates(data)?.iter().map(|candidate| candidate.algorithm.name().to_owned()).collect())
    }

    /// One learner's part of the experiment, for [`Comparison::join`](crate::Comparison::join). Its failure is no error.
    #[must_use]
    pub fn only(self, learner: &str) -> Self {
        Self { only: Some(learner.to_owned()), ..self }
    }

    pub(super) fn run_count(&self) -> usize {
        self.runs.unwrap_or(if self.in_order { 1 } else { DEFAULT_RUNS })
    }

    /// The learners with their fixed parameters, all checked.
    pub(super) fn candidates(&self, data: &Dataset) -> Result<Vec<Candidate>> {
        let (runs, shared) = (self.run_count(), &self.shared.recipe);
        if !(1..=MOST_RUNS).contains(&runs) {
            return Err(Error::usage(format!("the number of runs must be from 1 to {MOST_RUNS}, not {runs}")));
        }
        if self.shared.balance {
            return Err(Error::usage("compare counts every row alike, so it does not take --balance"));
        }
        let shape = data.shape(shared.scale);
        let mut candidates = Vec::new();
        for algorithm in self.algorithms(shape.task)? {
            let task = if algorithm.tasks().contains(&shape.task) { shape.task } else { Task::Multiclass };
            let mut recipe = Recipe { params: Values::new(), ..shared.clone() };
            if !algorithm.capabilities().takes_stages {
                (recipe.embed, recipe.pairs) = (None, false);
            }
            candidates.push(Candidate::new(algorithm.clone(), recipe, Shape { task, ..shape.clone() }));
        }
        let none_is_linear = candidates.iter().all(|candidate| !candidate.algorithm.capabilities().takes_stages);
        if none_is_linear && (shared.embed.is_some() || shared.pairs) {
            return Err(Error::usage("--embed and --pairs are for linear learners, and none is being compared"));
        }
        // A value for one learner goes last, so that it wins over a value for all.
        let (for_one, for_all): (Vec<_>, Vec<_>) = shared.params.iter().partition(|(name, _)| name.contains('.'));
        for (name, value) in for_all.into_iter().chain(for_one) {
            fix(&mut candidates, name, value)?;
        }
        Ok(candidates)
    }

    fn algorithms(&self, task: Task) -> Result<Vec<&Algorithm>> {
        let of_family = |family: Family| {
            Algorithm::all().iter().filter(move |known| known.family() == family && known.tasks().contains(&task))
        };
        let mut listed = Vec::new();
        for entry in &self.entries {
            match entry {
                Entry::Family(family) => listed.extend(of_family(*family)),
                // Two classes are also a multiclass task, which an `m-` name asks for.
                Entry::One(one) if task == Task::Binary && one.tasks() == [Task::Multiclass] => listed.push(one),
                Entry::One(one) => listed.push(one.for_task(task)?),
            }
        }
        if self.entries.is_empty() {
            // A regressor that can also classify is not one of LIBOL's classifiers.
            listed.extend(
                of_family(Family::Linear).filter(|known| task == Task::Regression || known.tasks() != Task::ALL),
            );
        }
        if self.regret {
            listed.push(Algorithm::named("batch")?);
        }
        let mut distinct: Vec<&Algorithm> = Vec::new();
        for algorithm in listed {
            match distinct.iter().find(|earlier| earlier.name() == algorithm.name()) {
                None => distinct.push(algorithm),
                Some(earlier) if earlier.is_built_in() && algorithm.is_built_in() => {}
                Some(_) => {
                    let name = text::quoted(algorithm.name());
                    return Err(Error::usage(format!("two learners are named {name}; give yours another name")));
                }
            }
        }
        Ok(distinct)
    }
}

/// Gives `NAME` to every candidate that has it, or `LEARNER.NAME` to that one.
fn fix(candidates: &mut [Candidate], name: &str, value: &Value) -> Result<()> {
    let (candidates, name) = match name.rsplit_once('.') {
        Some((learner, name)) => (std::slice::from_mut(find(candidates, learner)?), name),
        None => (candidates, name),
    };
    let mut names: Vec<&str> = candidates.iter().flat_map(Candidate::params).map(|param| param.name()).collect();
    if !names.contains(&name) {
        names.sort_unstable();
        names.dedup();
        return Err(text::unknown("parameter", name, names));
    }
    for candidate in candidates {
        if let Some(param) = candidate.params().iter().find(|param| param.name() == name) {
            param.check(value).map_err(|error| error.at(text::printable(candidate.algorithm.name())))?;
            candidate.recipe.params.insert(name.to_owned(), value.clone());
        }
    }
    Ok(())
}

fn find<'a>(candidates: &'a mut [Candidate], learner: &str) -> Result<&'a mut Candidate> {
    let built_in = Algorithm::named(learner).ok();
    let multiclass_form = built_in.and_then(|algorithm| algorithm.for_task(Task::Multiclass).ok());
    let mut spellings =
        [learner].into_iter().chain([built_in, multiclass_form].into_iter().flatten().map(Algorithm::name));
    match spellings.find_map(|name| candidates.iter().position(|candidate| candidate.algorithm.name() == name)) {
        Some(at) => Ok(&mut candidates[at]),
        None => {
            let names = candidates.iter().map(|candidate| candidate.algorithm.name());
            Err(text::unknown("learner in this comparison", learner, names))
        }
    }
}
