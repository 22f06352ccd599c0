//! The streaming members of a portfolio. A model saves its own list, so a change here does not touch older models.

use super::bayes::Bayes;
use crate::learners::{boost, gradient, linear};
use crate::stages::Renumbered;
use crate::{Algorithm, Capabilities, Error, Family, Learner, Params, Result, Setup, Task, Values};
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

/// Under a lower memory limit there are no pairs and no trees.
const ROOM: u64 = 64 << 20;
/// The cost of trees grows with the classes.
pub const MOST_CLASSES_OF_TREES: usize = 128;

/// The algorithms that a member may have. A saved model names them, so none is ever taken away.
static ALGORITHMS: LazyLock<Vec<Algorithm>> = LazyLock::new(|| {
    let own = |name, tasks, build: fn(&Setup) -> Box<dyn Learner>| {
        Algorithm::new(name, Family::Auto, Capabilities::SELF_TUNING, tasks, move |setup| Ok(build(setup)))
    };
    let adaptive = own("adaptive", Task::ALL, |setup| gradient::adaptive(setup, 0.5));
    let bayes = own("bayes", &[Task::Binary, Task::Multiclass], |setup| Box::new(Bayes::new(&setup.shape)));
    [vec![adaptive, bayes, boost::algorithm()], gradient::algorithms(), linear::algorithms()].concat()
});

/// The members of a new portfolio, each with the trust that it starts with.
pub fn roster(setup: &Setup, is_linear: bool) -> Vec<(Member, f64)> {
    use {Starts::*, View::*};
    let (task, has_room) = (setup.shape.task, !is_linear && setup.max_memory.0 >= ROOM);
    let has_table = has_room && setup.shape.classes <= MOST_CLASSES_OF_TREES;
    let arow = |r| [("covariance", "diagonal"), ("r", r)];
    let cautious = [("prior", "0.1")];
    let members = [
        (true, Member::new("adaptive linear", "adaptive", &[], Scaled, First), [0.3, 0.05]),
        (true, Member::new("pa1", "pa1", &[("C", "0.1")], Scaled, FirstAndAfterDrift), [0.05, 0.0]),
        (true, Member::new("diagonal arow", "arow", &arow("0.5"), Raw, FirstAndAfterDrift), [0.05, 0.02]),
        (!is_linear, Member::new("naive Bayes", "bayes", &[], Scaled, First), [0.05, 0.02]),
        (
            has_room && task == Task::Binary,
            Member::new("diagonal arow on pairs", "arow", &arow("1"), Pairs, First),
            [0.05, 0.02],
        ),
        (has_table, Member::new("boosted trees", "boost", &[("words", "none")], Input, First), [0.3, 1.0]),
        (
            has_table && task != Task::Multiclass,
            Member::new("factorisation machine", "fm", &[cautious[0], ("interaction", "0.2")], Tokens, First),
            [0.05, 0.05],
        ),
        (
            has_table && task == Task::Multiclass,
            Member::new("logistic on binned columns", "logistic", &cautious, Tokens, First),
            [0.05, 0.05],
        ),
        (has_table, Member::new("adaptive linear on word pairs", "adaptive", &[], Phrases, WithPhrases), [0.0, 0.05]),
        (has_table, Member::new("naive Bayes on word pairs", "bayes", &[], Phrases, WithPhrases), [0.0, 0.05]),
        (true, Member::new("adaptive linear, restarted", "adaptive", &[], Scaled, AfterDrift), [0.0, 0.0]),
    ];
    let wanted = members.into_iter().filter(|(is_wanted, member, _)| *is_wanted && member.does(task));
    wanted.map(|(_, member, [fresh, frozen])| (Member { frozen_trust: frozen, ..member }, fresh)).collect()
}

/// What a member sees of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum View {
    /// The values as they are, whose sizes carry meaning in text.
    Raw,
    Scaled,
    /// Products of the earliest features, which catch what kernels on a few hundred centres miss in sparse rows.
    Pairs,
    /// A feature for each category, identifier, range of a number and phase of a time.
    Tokens,
    /// The portfolio's own input, with its columns.
    Input,
    /// The words of its text and their runs. The other members see no runs, which would drown their words.
    Phrases,
}

impl View {
    /// Whether it is made from the input's columns, and not from the slots.
    pub fn is_tabular(self) -> bool {
        matches!(self, Self::Tokens | Self::Input | Self::Phrases)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Starts {
    First,
    /// If it has been dropped, it starts again at a change of concept.
    FirstAndAfterDrift,
    /// Afresh at every change of concept.
    AfterDrift,
    /// At the first run of words.
    WithPhrases,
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
    /// Its share of the mixture for the frozen horizon at the start. With none, it stays out of that.
    #[serde(default)]
    pub frozen_trust: f64,
    /// `None` while it is out of the portfolio.
    #[serde(skip)]
    pub learner: Option<Box<dyn Learner>>,
}

impl Member {
    fn new(name: &str, algorithm: &str, params: &[(&str, &str)], view: View, starts: Starts) -> Self {
        let params = params.iter().map(|&(name, value)| (name.to_owned(), value.into())).collect();
        Self {
            name: name.into(),
            algorithm: algorithm.into(),
            params,
            view,
            starts,
            started_at: 0,
            frozen_trust: 0.0,
            learner: None,
        }
    }

    pub fn snapshot(&self) -> Self {
        let learner = self.learner.as_ref().filter(|_| self.frozen_trust > 0.0).and_then(|learner| learner.snapshot());
        Self {
            name: self.name.clone(),
            algorithm: self.algorithm.clone(),
            params: self.params.clone(),
            learner,
            ..*self
        }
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
        let learner = algorithm.build_bare(&Setup { params, ..setup.clone() })?;
        self.learner = Some(if self.view == View::Phrases { Box::new(Renumbered::new(learner)) } else { learner });
        Ok(())
    }
}
