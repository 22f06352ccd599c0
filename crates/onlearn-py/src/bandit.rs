//! A bandit that Python's threads can share.

use crate::error::Raise;
use crate::monitor::{Monitor, runtime};
use crate::options::{Options, read_options};
use crate::shared::Shared;
use crate::tables::Record;
use onlearn::bandit::{Action, BanditSettings, Decision, Log};
use onlearn::{Result, Source};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyBytes, PyDict};
use std::path::PathBuf;

/// Each action's name and features. `None` stands for the standing actions.
type Offer<'py> = Option<Vec<(PyBackedStr, Option<Bound<'py, PyDict>>)>>;

fn with_actions<T>(offer: Offer<'_>, work: impl FnOnce(Option<&[Action<'_>]>) -> PyResult<T>) -> PyResult<T> {
    let Some(offer) = offer else { return work(None) };
    let record =
        |(_, features): &(_, Option<Bound<'_, PyDict>>)| features.as_ref().map(|x| Record::of(x, None)).transpose();
    let records = offer.iter().map(record).collect::<PyResult<Vec<_>>>()?;
    let cells: Vec<_> = records.iter().map(|record| record.as_ref().map(Record::cells).unwrap_or_default()).collect();
    let actions: Vec<_> =
        offer.iter().zip(&cells).map(|((name, _), cells)| Action::new(name).features(cells)).collect();
    work(Some(&actions))
}

fn log(paths: Vec<PathBuf>, options: &Options) -> PyResult<Log> {
    let is_own = |name: &str| ["action", "reward", "probability", "offered", "actions"].contains(&name);
    let reading = read_options(options.iter().filter(|(name, _)| !is_own(name)))?;
    let values = |wanted: &'static str| options.iter().filter(move |(name, _)| name == wanted).map(|(_, value)| value);
    let mut log = values("action").fold(Log::from(Source::paths(paths).options(reading)), Log::action);
    log = values("reward").fold(log, Log::reward);
    log = values("probability").fold(log, Log::probability);
    log = values("offered").fold(log, Log::offered);
    Ok(if values("actions").next().is_some() { log.actions(values("actions")) } else { log })
}

#[pyclass(frozen, module = "onlearn._native")]
pub struct Bandit {
    inner: Shared<onlearn::bandit::Bandit>,
    max_memory: Option<u64>,
}

impl Bandit {
    fn around(bandit: Result<onlearn::bandit::Bandit>, max_memory: Option<u64>) -> PyResult<Self> {
        Ok(Self { inner: Shared::new(bandit.raise()?), max_memory })
    }

    /// Work on files, which has the bandit to itself.
    fn reading(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut onlearn::bandit::Bandit) -> Result<String> + Send,
    ) -> PyResult<String> {
        let monitor = Monitor::new();
        self.inner.write(py, |bandit| {
            bandit.set_runtime(monitor.runtime(self.max_memory));
            monitor.run_aside(py, || work(bandit))
        })
    }
}

#[pymethods]
impl Bandit {
    #[new]
    fn new(options: Options, actions: Offer<'_>, max_memory: Option<u64>) -> PyResult<Self> {
        let settings = options.iter().try_fold(BanditSettings::default(), |all, (name, value)| all.option(name, value));
        let settings = with_actions(actions, |actions| Ok(settings.raise()?.actions(actions.unwrap_or_default())))?;
        Self::around(onlearn::bandit::Bandit::new_with(settings, runtime(max_memory)), max_memory)
    }

    #[staticmethod]
    fn is_bandit_file(path: PathBuf) -> bool {
        onlearn::bandit::Bandit::is_bandit_file(&path)
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf, max_memory: Option<u64>) -> PyResult<Self> {
        Self::around(py.detach(|| onlearn::bandit::Bandit::load_with(path, runtime(max_memory))), max_memory)
    }

    #[staticmethod]
    fn from_bytes(bytes: &[u8], max_memory: Option<u64>) -> PyResult<Self> {
        Self::around(onlearn::bandit::Bandit::from_bytes_with(bytes, runtime(max_memory)), max_memory)
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.inner.read(py, |bandit| py.detach(|| bandit.to_bytes()).raise())?))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        self.inner.read(py, |bandit| py.detach(|| bandit.save(path)).raise())
    }

    fn choose(&self, context: &Bound<'_, PyDict>, actions: Offer<'_>) -> PyResult<(String, usize, f64)> {
        let record = Record::of(context, None)?;
        let choice = with_actions(actions, |actions| {
            self.inner.write(context.py(), |bandit| bandit.choose(&record.cells(), actions).raise())
        })?;
        Ok((choice.action, choice.position, choice.probability))
    }

    fn probabilities(&self, context: &Bound<'_, PyDict>, actions: Offer<'_>) -> PyResult<Vec<(String, f64)>> {
        let record = Record::of(context, None)?;
        let choices = with_actions(actions, |actions| {
            self.inner.read(context.py(), |bandit| bandit.probabilities(&record.cells(), actions).raise())
        })?;
        Ok(choices.into_iter().map(|choice| (choice.action, choice.probability)).collect())
    }

    fn learn_one(
        &self,
        context: &Bound<'_, PyDict>,
        action: &str,
        reward: f64,
        probability: Option<f64>,
        actions: Offer<'_>,
    ) -> PyResult<()> {
        let record = Record::of(context, None)?;
        let cells = record.cells();
        with_actions(actions, |actions| {
            let decision = probability.into_iter().fold(Decision::new(&cells, action, reward), Decision::probability);
            let decision = actions.into_iter().fold(decision, Decision::actions);
            self.inner.write(context.py(), |bandit| bandit.learn(&[decision]).raise())
        })
    }

    fn train(&self, py: Python<'_>, paths: Vec<PathBuf>, options: Options) -> PyResult<String> {
        let log = log(paths, &options)?;
        self.reading(py, |bandit| Ok(bandit.train(log)?.to_json()))
    }

    fn evaluate(&self, py: Python<'_>, paths: Vec<PathBuf>, options: Options) -> PyResult<String> {
        let log = log(paths, &options)?;
        self.reading(py, |bandit| Ok(bandit.evaluate(log)?.to_json()))
    }

    fn actions(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.inner.read(py, |bandit| Ok(bandit.actions().map(str::to_owned).collect()))
    }

    fn describe(&self, py: Python<'_>) -> PyResult<String> {
        self.inner.read(py, |bandit| Ok(bandit.describe().to_json()))
    }
}
