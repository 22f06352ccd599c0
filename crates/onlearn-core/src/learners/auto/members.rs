//! The streaming members of a portfolio. A model saves its own list, so a change here does not touch older models.

use super::adaptive::Adaptive;
use super::bayes::Bayes;
use crate::learners::linear;
use crate::{Algorithm, Capabilities, Error, Family, Learner, Params, Result, Setup, Task, Values};
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

/// The memory limit beside which the weights of all pairs, some 2 MB, need no counting.
const ROOM_FOR_PAIRS: u64 = 64 << 20;

/// The algorithms that a member may have. A saved model names them, so none is ever taken away.
static ALGORITHMS: LazyLock<Vec<Algorithm>> = LazyLock::new(|| {
    let own = |name, tasks, build: fn(&Setup) -> Box<dyn Learner>| {
        Algorithm::new(name, Family::Auto, Capabilities::SELF_TUNING, tasks, move |setup| Ok(build(setup)))
    };
    let adaptive = own("adaptive", Task::ALL, |setup| Box::new(Adaptive::new(&setup.shape, 0.5)));
    let bayes = own("bayes", &[Task::Binary, Task::Multiclass], |setup| Box::new(Bayes::new(&setup.shape)));
    [vec![adaptive, bayes], linear::algorithms()].concat()
});

/// The members of a new portfolio, each with the trust that it starts with.
pub fn roster(setup: &Setup, is_linear: bool) -> Vec<(Member, f64)> {
    use {Starts::*, View::*};
    let has_pairs = setup.shape.task == Task::Binary && !is_linear && setup.max_memory.0 >= ROOM_FOR_PAIRS;
    let arow = |r| [("covariance", "diagonal"), ("r", r)];
    let members = [
        Some((Member::new("adaptive linear", "adaptive", &[], Scaled, First), 0.3)),
        Some((Member::new("pa1", "pa1", &[("C", "0.1")], Scaled, FirstAndAfterDrift), 0.05)),
        Some((Member::new("diagonal arow", "arow", &arow("0.5"), Raw, FirstAndAfterDrift), 0.05)),
        (!is_linear).then(|| (Member::new("naive Bayes", "bayes", &[], Scaled, First), 0.05)),
        has_pairs.then(|| (Member::new("diagonal arow on pairs", "arow", &arow("1"), Pairs, First), 0.05)),
        Some((Member::new("adaptive linear, restarted", "adaptive", &[], Scaled, AfterDrift), 0.0)),
    ];
    members.into_iter().flatten().filter(|(member, _)| member.does(setup.shape.task)).collect()
}

/// What a member sees of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum View {
    /// The values as they are, whose sizes carry meaning in text.
    Raw,
    Scaled,
    /// Products of the earliest features, which catch what kernels on a few hundred centres miss in sparse rows.
    Pairs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Starts {
    First,
    /// If it has been dropped, it starts again at a change of concept.
    FirstAndAfterDrift,
    /// Afresh at every change of concept.
    AfterDrift,
}

#[derive(Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    algorithm: String,
    params: Values,
    pub view: View,
    pub starts: Starts,
    /// The rows before it last started.
    pub started_at: u64,
    /// `None` while it is out of the portfolio.
    #[serde(skip)]
    pub learner: Option<Box<dyn Learner>>,
}

impl Member {
    fn new(name: &str, algorithm: &str, params: &[(&str, &str)], view: View, starts: Starts) -> Self {
        let params = params.iter().map(|&(name, value)| (name.to_owned(), value.into())).collect();
        Self { name: name.into(), algorithm: algorithm.into(), params, view, starts, started_at: 0, learner: None }
    }

    fn algorithm(&self, task: Task) -> Option<&'static Algorithm> {
        ALGORITHMS.iter().find(|algorithm| algorithm.name() == self.algorithm)?.form_for(task, &ALGORITHMS)
    }

    pub fn does(&self, task: Task) -> bool {
        self.algorithm(task).is_some()
    }

    /// Gives it a learner that knows nothing. `setup` is the portfolio's.
    pub fn start(&mut self, setup: &Setup) -> Result<()> {
        let (task, name) = (setup.shape.task, crate::text::quoted(&self.algorithm));
        let unknown = || Error::model(format!("the model needs a newer onlearn: it has a member of the kind {name}"));
        let algorithm = self.algorithm(task).ok_or_else(unknown)?;
        let declared: Vec<_> = algorithm.params().iter().filter(|param| param.applies_to(task)).cloned().collect();
        let params = Params::resolve(algorithm.name(), &declared, &self.params).map_err(|_| unknown())?;
        self.learner = Some(algorithm.build_bare(&Setup { params, ..setup.clone() })?);
        Ok(())
    }
}
