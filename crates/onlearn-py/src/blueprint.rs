//! What a model was asked to be, from which it can be made again.

use crate::error::{Raise, exception};
use crate::learners::settings;
use crate::monitor::{Monitor, runtime};
use crate::options::Options;
use onlearn::{Error, Model, Task};
use pyo3::prelude::*;
use pyo3::types::PyString;

pub struct Blueprint {
    /// A name, or an `onlearn.Update`.
    pub algorithm: Py<PyAny>,
    pub settings: Options,
    pub is_classifier: bool,
    pub max_memory: Option<u64>,
    /// Hears of any exception that an `Update` raises.
    pub monitor: Monitor,
}

impl Blueprint {
    pub fn of(py: Python<'_>, model: &Model, max_memory: Option<u64>) -> Self {
        Self {
            algorithm: PyString::new(py, model.settings().algorithm().name()).into_any().unbind(),
            settings: Options::new(),
            is_classifier: model.task() != Some(Task::Regression),
            max_memory,
            monitor: Monitor::new(),
        }
    }

    pub fn runs_python(&self, py: Python<'_>) -> bool {
        !self.algorithm.bind(py).is_instance_of::<PyString>()
    }

    pub fn untrained(&self, py: Python<'_>) -> PyResult<Model> {
        let settings = settings(self.algorithm.bind(py), &self.settings, &self.monitor)?;
        let suits = |task: &Task| (*task != Task::Regression) == self.is_classifier;
        if !settings.algorithm().tasks().iter().any(suits) {
            let kind = if self.is_classifier { "Regressor" } else { "Classifier" };
            let name = settings.algorithm().name();
            let cause = format!("{name} is only for a {kind}; onlearn.algorithms() lists each one's tasks");
            return Err(exception(Error::usage(cause)));
        }
        let mut model = Model::new(settings).raise()?;
        model.set_runtime(runtime(self.max_memory));
        Ok(model)
    }

    pub fn unpickled(&self, py: Python<'_>, state: &[u8]) -> PyResult<Model> {
        let own = || settings(&self.algorithm.bind(py).call_method0("_unpickled")?, &Options::new(), &self.monitor);
        let own = self.runs_python(py).then(own).transpose()?.map(|settings| settings.algorithm().clone());
        Model::from_pickled(state, own, runtime(self.max_memory)).raise()
    }
}
