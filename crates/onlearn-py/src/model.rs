//! A model that Python's threads can share.

use crate::arrays::{Rows, Targets, bytes};
use crate::error::{Raise, exception};
use crate::familiar::Familiar;
use crate::options::{Options, read_options};
use crate::shared::Shared;
use crate::tables::Record;
use crate::watch::{Watch, runtime};
use onlearn::bindings::{self, Features};
use onlearn::{Control, Detail, Error, Labels, Result, Settings, Task};
use onlearn_io::{Label, ReadOptions, Schema};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyDict, PyString, PyType};
use std::path::PathBuf;

/// The arguments of the constructor, which pickle calls again: the algorithm, its settings, how columns are read,
/// whether the labels are classes, the memory limit, and the model file if there is one.
type Arguments<'py> = (String, Options, Options, bool, Option<u64>, Option<Bound<'py, PyBytes>>);

#[pyclass(frozen, module = "onlearn._native")]
pub struct Model {
    inner: Shared<Inner>,
    algorithm: String,
    settings: Options,
    is_classifier: bool,
    max_memory: Option<u64>,
    /// For single rows, which are too quick to need watching.
    unwatched: Control,
}

struct Inner {
    model: onlearn::Model,
    /// How columns are read, and any declared classes: as they were given, and parsed.
    given: Options,
    options: ReadOptions,
    /// Whatever may add a column forgets it.
    familiar: Familiar,
}

impl Inner {
    fn learn(
        &mut self,
        features: Features<'_>,
        labels: Labels<'_>,
        is_classifier: bool,
        control: &Control,
        each: &mut dyn FnMut(f64),
    ) -> Result<()> {
        let labels = if is_classifier {
            labels.as_classes().classes(&self.options.classes)
        } else {
            labels.task(Task::Regression)
        };
        bindings::learn(&mut self.model, features, labels, &self.options, control, each)
    }
}

impl Model {
    fn around(model: onlearn::Model, given: Options, max_memory: Option<u64>) -> PyResult<Self> {
        Ok(Self {
            algorithm: model.settings().algorithm().name().to_owned(),
            settings: Options::new(),
            is_classifier: model.task() != Some(Task::Regression),
            max_memory,
            unwatched: Control::default(),
            inner: Shared::new(Inner {
                model,
                options: read_options(&given).raise()?,
                given,
                familiar: Familiar::default(),
            }),
        })
    }

    fn with<T>(&self, py: Python<'_>, look: impl FnOnce(&onlearn::Model) -> T) -> PyResult<T> {
        self.inner.read(py, |inner| Ok(look(&inner.model)))
    }

    fn detached<T: Send>(&self, py: Python<'_>, work: impl FnOnce(&onlearn::Model) -> Result<T> + Send) -> PyResult<T> {
        self.with(py, |model| py.detach(|| work(model)))?.raise()
    }

    #[inline]
    fn predict_familiar(&self, x: &Bound<'_, PyDict>) -> Option<f64> {
        let predict = |inner: &mut Inner| bindings::predict_plain(&inner.model, inner.familiar.read(x, 1.0)?);
        // SAFETY: neither reading the dict nor a built-in learner runs Python code.
        unsafe { self.inner.if_idle(x.py(), predict) }
    }

    /// Does nothing if the model has learned nothing.
    #[inline]
    fn answer_one(&self, x: &Bound<'_, PyDict>, detail: Detail, each: &mut dyn FnMut(&[f64])) -> PyResult<()> {
        let record = Record::of(x, None)?;
        self.inner.read(x.py(), |Inner { model, options, .. }| match model.task() {
            None => Ok(()),
            Some(_) => {
                let features = Features::Records(&[&record.cells()]);
                bindings::answer(model, features, detail, options, &self.unwatched, each).raise()
            }
        })
    }
}

#[pymethods]
impl Model {
    #[new]
    #[pyo3(signature = (algorithm, settings, columns, is_classifier, max_memory, state=None))]
    fn new(
        algorithm: &str,
        settings: Options,
        columns: Options,
        is_classifier: bool,
        max_memory: Option<u64>,
        state: Option<&[u8]>,
    ) -> PyResult<Self> {
        let model = match state {
            Some(state) => bindings::from_bytes(state, runtime(max_memory)),
            None => untrained(algorithm, &settings, is_classifier, max_memory),
        };
        Ok(Self { settings, is_classifier, ..Self::around(model.raise()?, columns, max_memory)? })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, Arguments<'py>)> {
        let (given, state) = self.inner.read(py, |Inner { model, given, .. }| {
            Ok((given.clone(), py.detach(|| model.task().map(|_| model.to_bytes()).transpose()).raise()?))
        })?;
        let state = state.map(|state| PyBytes::new(py, &state));
        let arguments =
            (self.algorithm.clone(), self.settings.clone(), given, self.is_classifier, self.max_memory, state);
        Ok((py.get_type::<Self>(), arguments))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf, max_memory: Option<u64>) -> PyResult<Self> {
        let model = py.detach(|| onlearn::Model::load_with(path, runtime(max_memory))).raise()?;
        Self::around(model, Options::new(), max_memory)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        self.detached(py, |model| model.save(path))
    }

    fn declare(&self, py: Python<'_>, classes: Vec<String>) -> PyResult<()> {
        self.inner.write(py, |inner| {
            inner.given.retain(|(name, _)| name != "classes");
            inner.given.extend(classes.iter().map(|class| ("classes".to_owned(), class.clone())));
            inner.options.classes = classes;
            Ok(())
        })
    }

    fn learn<'py>(
        &self,
        features: &Bound<'py, PyAny>,
        targets: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyByteArray>> {
        let (py, watch) = (features.py(), Watch::new());
        let (rows, targets) = (Rows::of(features)?, Targets::of(targets)?);
        let mut predictions = Vec::with_capacity(features.len()?);
        self.inner.write(py, |inner| {
            inner.familiar = Familiar::default();
            watch.run(py, || {
                let each = &mut |prediction| predictions.push(prediction);
                rows.lend(|rows| inner.learn(rows, targets.labels(), self.is_classifier, watch.control(), each))
            })
        })?;
        Ok(bytes(py, &predictions))
    }

    /// The numbers, row after row, and how many a row has.
    fn answer<'py>(&self, features: &Bound<'py, PyAny>, what: &str) -> PyResult<(Bound<'py, PyByteArray>, usize)> {
        let (py, watch, rows) = (features.py(), Watch::new(), Rows::of(features)?);
        self.inner.read(py, |Inner { model, options, .. }| {
            let (detail, width) = match what {
                "probabilities" => (Detail::Probabilities, model.classes().len()),
                "scores" if model.task() == Some(Task::Multiclass) => (Detail::Scores, model.classes().len()),
                "scores" => (Detail::Scores, 1),
                _ => (Detail::Label, 1),
            };
            let mut all = Vec::new();
            watch.run(py, || {
                let each = &mut |numbers: &[f64]| all.extend_from_slice(numbers);
                rows.lend(|rows| bindings::answer(model, rows, detail, options, watch.control(), each))
            })?;
            Ok((bytes(py, &all), width))
        })
    }

    /// `y` is a class's name or a number, or None.
    fn learn_one(&self, x: &Bound<'_, PyDict>, y: &Bound<'_, PyAny>, weight: f64) -> PyResult<()> {
        let label = match y.is_none() {
            true => Label::Missing,
            false if self.is_classifier => Label::Text(y.cast::<PyString>()?.to_str()?),
            false => Label::Number(y.extract()?),
        };
        let learn = |inner: &mut Inner| bindings::learn_plain(&mut inner.model, inner.familiar.read(x, weight)?, label);
        // SAFETY: neither reading the dict nor a built-in learner runs Python code.
        if let Some(learned) = unsafe { self.inner.if_idle(x.py(), learn) } {
            return learned.raise();
        }
        let (record, weights) = (Record::of(x, None)?, [weight]);
        let labels = match &label {
            Label::Text(name) => Labels::text(std::slice::from_ref(name)),
            Label::Number(number) => Labels::numbers(std::slice::from_ref(number)),
            Label::Missing => Labels::numbers(&[f64::NAN]),
        };
        self.inner.write(x.py(), |inner| {
            // A row without a label tells a new model nothing, not even its classes.
            if y.is_none() && inner.model.task().is_none() {
                return Ok(());
            }
            let (cells, labels) = (record.cells(), labels.weights(&weights));
            inner.familiar = Familiar::default();
            inner
                .learn(Features::Records(&[&cells]), labels, self.is_classifier, &self.unwatched, &mut drop)
                .raise()?;
            if let Some(features) = bindings::schema(&inner.model).and_then(|schema| schema.plain_indices(&cells)) {
                inner.familiar = Familiar::new(record.keys(x.py())?, &features);
            }
            Ok(())
        })
    }

    fn classify_one(&self, x: &Bound<'_, PyDict>) -> PyResult<Option<usize>> {
        if let Some(class) = self.predict_familiar(x) {
            return Ok(Some(class as usize));
        }
        let mut class = None;
        self.answer_one(x, Detail::Label, &mut |prediction| class = Some(prediction[0] as usize))?;
        Ok(class)
    }

    fn regress_one(&self, x: &Bound<'_, PyDict>) -> PyResult<f64> {
        if let Some(value) = self.predict_familiar(x) {
            return Ok(value);
        }
        let mut value = 0.0;
        self.answer_one(x, Detail::Label, &mut |prediction| value = prediction[0])?;
        Ok(value)
    }

    fn probabilities_one(&self, x: &Bound<'_, PyDict>) -> PyResult<Vec<f64>> {
        let mut all = Vec::new();
        self.answer_one(x, Detail::Probabilities, &mut |probabilities| all.extend_from_slice(probabilities))?;
        Ok(all)
    }

    fn train(&self, py: Python<'_>, paths: Vec<PathBuf>, options: Options) -> PyResult<String> {
        let watch = Watch::new();
        self.inner.write(py, |Inner { model, given, familiar, .. }| {
            *familiar = Familiar::default();
            let is_new = model.task().is_none();
            let is_overridden = |name: &String| options.iter().any(|(other, _)| other == name);
            let kept = given.iter().filter(|(name, _)| is_new && !is_overridden(name));
            let mut read = read_options(kept.chain(&options)).raise()?;
            if is_new && !self.is_classifier {
                read.task.get_or_insert(Task::Regression);
            }
            model.set_runtime(watch.runtime(self.max_memory));
            let summary = watch.run_aside(py, || model.train(bindings::source(paths, read)));
            model.set_runtime(runtime(self.max_memory));
            if model.task().is_some_and(|task| (task == Task::Regression) == self.is_classifier) {
                *model = untrained(&self.algorithm, &self.settings, self.is_classifier, self.max_memory).raise()?;
                summary?;
                return Err(exception(Error::data(match self.is_classifier {
                    true => "the labels look like quantities; use a Regressor, or pass task=\"multiclass\"",
                    false => "a Regressor does not learn classes; use a Classifier",
                })));
            }
            Ok(summary?.to_json())
        })
    }

    fn has_learned(&self, py: Python<'_>) -> PyResult<bool> {
        self.with(py, |model| model.task().is_some())
    }

    fn classes(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.with(py, |model| model.classes().to_vec())
    }

    /// The number of features, and whether they came from columns with names.
    fn width(&self, py: Python<'_>) -> PyResult<(usize, bool)> {
        self.with(py, |model| (model.features(), bindings::schema(model).is_some_and(Schema::has_names)))
    }

    fn takes_arrays(&self, py: Python<'_>) -> PyResult<bool> {
        self.with(py, |model| bindings::schema(model).is_none_or(Schema::is_positional))
    }

    fn column_names(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.with(py, |model| {
            let columns = bindings::schema(model).filter(|schema| schema.has_names()).map(Schema::columns);
            let features = columns.into_iter().flatten().filter(|column| !matches!(column.kind, "target" | "weight"));
            features.map(|column| column.name).collect()
        })
    }

    fn feature_names(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.detached(py, |model| Ok((0..).map_while(|column| model.feature_name(column)).collect()))
    }

    fn coefficients<'py>(&self, py: Python<'py>) -> PyResult<Option<(Bound<'py, PyByteArray>, Vec<f64>)>> {
        let found = self.detached(py, |model| Ok(model.coefficients()))?;
        Ok(found.map(|found| (bytes(py, &found.weights.concat()), found.intercepts)))
    }

    fn describe(&self, py: Python<'_>, heaviest: usize) -> PyResult<String> {
        self.detached(py, |model| Ok(model.describe(heaviest)?.to_json()))
    }

    fn memory(&self, py: Python<'_>) -> PyResult<usize> {
        self.with(py, bindings::memory)
    }
}

fn untrained(
    algorithm: &str,
    options: &Options,
    is_classifier: bool,
    max_memory: Option<u64>,
) -> Result<onlearn::Model> {
    let settings =
        options.iter().try_fold(Settings::named(algorithm)?, |all, (name, value)| all.option(name, value))?;
    let suits = |task: &Task| (*task != Task::Regression) == is_classifier;
    if !settings.algorithm().tasks().iter().any(suits) {
        let (name, kind) = (settings.algorithm().name(), if is_classifier { "Regressor" } else { "Classifier" });
        return Err(Error::usage(format!("{name} is only for a {kind}; onlearn.algorithms() lists each one's tasks")));
    }
    let mut model = onlearn::Model::new(settings)?;
    model.set_runtime(runtime(max_memory));
    Ok(model)
}

#[pyfunction]
pub fn merge(py: Python<'_>, shards: Vec<Py<Model>>, base: Option<Py<Model>>) -> PyResult<Model> {
    // Each is copied in turn: holding several locks at once could deadlock with another merge.
    let copy = |model: &Py<Model>| {
        let model = model.get();
        model.detached(py, |inner| bindings::from_bytes(&inner.to_bytes()?, runtime(model.max_memory)))
    };
    let [first, others @ ..] = shards.as_slice() else { return Err(exception(Error::usage("there are no models"))) };
    let (mut merged, base) = (copy(first)?, base.as_ref().map(copy).transpose()?);
    for other in others {
        merged = other.get().detached(py, |other| onlearn::Model::merge(&[&merged, other], base.as_ref()))?;
        py.check_signals()?;
    }
    Model::around(merged, first.get().inner.read(py, |inner| Ok(inner.given.clone()))?, first.get().max_memory)
}
