//! Comparisons. One that has run is held in Python as its JSON.

use crate::arrays::{Rows, Targets};
use crate::error::{Raise, exception};
use crate::options::{Options, read_options};
use crate::watch::Watch;
use onlearn::{Comparison, Error, Measure, bindings};
use pyo3::prelude::*;
use pyo3::types::PyString;
use std::path::PathBuf;

#[pyclass(frozen, module = "onlearn._native")]
pub struct Dataset(onlearn::Dataset);

#[pymethods]
impl Dataset {
    #[new]
    fn new(
        features: &Bound<'_, PyAny>,
        targets: &Bound<'_, PyAny>,
        options: Options,
        max_memory: Option<u64>,
    ) -> PyResult<Self> {
        let (rows, targets, watch) = (Rows::of(features)?, Targets::of(targets)?, Watch::new());
        let options = read_options(&options).raise()?;
        let labels = options.task.into_iter().fold(targets.labels().classes(&options.classes), onlearn::Labels::task);
        let copy = || rows.lend(|rows| bindings::dataset(rows, labels, &options, &watch.runtime(max_memory)));
        watch.run(features.py(), copy).map(Self)
    }
}

#[pyclass(frozen, module = "onlearn._native")]
pub struct Experiment {
    /// Names, and instances of `onlearn.Update`.
    learners: Vec<Py<PyAny>>,
    /// All but the learners.
    design: onlearn::Experiment,
}

impl Experiment {
    /// `watch` hears of any exception that the user's own learners raise.
    fn with_learners(&self, py: Python<'_>, watch: &Watch) -> PyResult<onlearn::Experiment> {
        self.learners.iter().try_fold(self.design.clone(), |all, learner| match learner.cast_bound::<PyString>(py) {
            Ok(name) => all.named(name.to_str()?).raise(),
            Err(_) => Ok(all.algorithm(crate::update::algorithm(learner.bind(py), watch)?)),
        })
    }
}

#[pymethods]
impl Experiment {
    #[new]
    fn new(
        learners: Vec<Py<PyAny>>,
        settings: Options,
        runs: Option<usize>,
        tune: bool,
        in_order: bool,
        regret: bool,
    ) -> PyResult<Self> {
        let design = onlearn::Experiment::default().tune(tune).in_order(in_order).regret(regret);
        let design = runs.into_iter().fold(design, onlearn::Experiment::runs);
        let design = settings.iter().try_fold(design, |all, (name, value)| all.option(name, value)).raise()?;
        Ok(Self { learners, design })
    }

    fn read(
        &self,
        py: Python<'_>,
        paths: Vec<PathBuf>,
        options: Options,
        max_memory: Option<u64>,
    ) -> PyResult<Dataset> {
        let watch = Watch::new();
        let (experiment, source) =
            (self.with_learners(py, &watch)?, bindings::source(paths, read_options(&options).raise()?));
        watch.run_aside(py, || experiment.read(source, &watch.runtime(max_memory))).map(Dataset)
    }

    fn learner_names(&self, py: Python<'_>, data: &Dataset) -> PyResult<Vec<String>> {
        self.with_learners(py, &Watch::new())?.learner_names(&data.0).raise()
    }

    fn run(
        &self,
        py: Python<'_>,
        data: &Dataset,
        only: Option<&str>,
        threads: Option<usize>,
        max_memory: Option<u64>,
    ) -> PyResult<String> {
        let watch = Watch::new();
        let experiment = only.into_iter().fold(self.with_learners(py, &watch)?, onlearn::Experiment::only);
        let runtime = threads.into_iter().fold(watch.runtime(max_memory), onlearn::Runtime::threads);
        let run = |runtime| Ok(onlearn::compare(&data.0, &experiment, &runtime)?.to_json());
        if self.learners.iter().all(|learner| learner.bind(py).is_instance_of::<PyString>()) {
            watch.run_aside(py, || run(runtime))
        } else {
            // Threads would only queue for the GIL, and the times would show it.
            watch.run(py, || run(runtime.threads(1)))
        }
    }
}

#[pyfunction]
pub fn join(parts: Vec<String>) -> PyResult<String> {
    let joined = parts.iter().map(|part| Comparison::from_json(part)).reduce(|all, part| all?.join(part?));
    let joined = joined.unwrap_or_else(|| Err(Error::usage("there are no learners"))).raise()?;
    match (joined.results(), joined.failures()) {
        ([], [first, ..]) => {
            Err(exception(Error::limit(format!("{} did not finish: {}", first.algorithm, first.reason))))
        }
        _ => Ok(joined.to_json()),
    }
}

/// The best learner, and the measure that it was judged by.
#[pyfunction]
pub fn verdict(json: &str) -> PyResult<(Option<String>, &'static str)> {
    let comparison = Comparison::from_json(json).raise()?;
    let measure = match comparison.error_measure() {
        Measure::Mse => "mse",
        Measure::ScaledMse => "scaled_mse",
        _ => "mistake_rate",
    };
    Ok((comparison.best().map(|best| best.algorithm().to_owned()), measure))
}

#[pyfunction]
pub fn render(json: &str, form: &str) -> PyResult<String> {
    let comparison = Comparison::from_json(json).raise()?;
    Ok(match form {
        "html" => comparison.to_html(),
        "csv" => comparison.to_csv(),
        "markdown" => comparison.to_markdown(),
        "latex" => comparison.to_latex(),
        _ => comparison.to_string(),
    })
}

/// Each figure's title and SVG.
#[pyfunction]
pub fn figures(json: &str) -> PyResult<Vec<(String, String)>> {
    let figures = Comparison::from_json(json).raise()?.figures();
    Ok(figures.iter().map(|figure| (figure.title().to_owned(), figure.to_svg())).collect())
}
