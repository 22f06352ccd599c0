//! One row's prediction with its ids, likeliest classes, interval and reasons.

use super::options::PredictOptions;
use crate::explain::{Explanation, Question, References, explain};
use crate::summary::json_text;
use crate::trained::{Outcome, Trained};
use crate::{Detail, Prediction};
use onlearn_core::{Control, Error, Horizon, Result, Rows, Task};
use onlearn_io::{Copied, Schema};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::json;

/// What a model says about a row. Whatever [`PredictOptions`] did not ask for is empty.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Answer {
    /// The name and the cell of each id column.
    pub id: Vec<(String, String)>,
    /// `None` while labels are late and the model has yet to learn two classes.
    pub prediction: Option<Prediction>,
    /// By class. In training, a class that comes later has none, or 0.
    pub probabilities: Vec<f64>,
    /// By class, or that of the positive class in a binary task.
    pub scores: Vec<f64>,
    /// Classes with their probabilities, the likeliest first.
    pub top: Vec<(usize, f64)>,
    /// The lower and the upper end, in regression. In training, the first row has none.
    pub interval: Option<[f64; 2]>,
    /// The classes that stand for an interval, the likeliest first.
    pub set: Vec<usize>,
    /// Why the row scored as it did. In training, the first row has none.
    pub explanation: Option<Box<Explanation>>,
}

impl Answer {
    /// The object that a JSON Lines file holds. `classes` are the model's.
    pub fn to_json(&self, classes: &[String]) -> String {
        json_text(&Named { answer: self, classes })
    }

    /// Whether the interval or the set holds `target`, and its width or size.
    pub(crate) fn coverage(&self, target: f64) -> Option<(bool, f64)> {
        match self.interval {
            _ if target.is_nan() => None,
            Some([lower, upper]) => Some(((lower..=upper).contains(&target), upper - lower)),
            None => (!self.set.is_empty()).then(|| (self.set.contains(&(target as usize)), self.set.len() as f64)),
        }
    }

    /// Makes `order[at]` the class `at`.
    pub(crate) fn reorder(&mut self, order: &[usize]) {
        let renumber = |class: &mut usize| *class = order.iter().position(|old| old == class).unwrap_or(*class);
        if let Some(Prediction::Class(class)) = &mut self.prediction {
            renumber(class);
        }
        self.top.iter_mut().map(|(class, _)| class).chain(&mut self.set).for_each(renumber);
        for numbers in [&mut self.probabilities, &mut self.scores].into_iter().filter(|all| all.len() == order.len()) {
            *numbers = order.iter().map(|&old| numbers[old]).collect();
        }
    }
}

/// An answer with the names of its classes. It is written straight out, since a server does so for each request.
struct Named<'a> {
    answer: &'a Answer,
    classes: &'a [String],
}

impl Serialize for Named<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let (Self { answer, classes }, mut out) = (self, out.serialize_map(None)?);
        if !answer.id.is_empty() {
            out.serialize_entry("id", &object(&answer.id))?;
        }
        match answer.prediction {
            Some(Prediction::Class(class)) => out.serialize_entry("prediction", &classes.get(class))?,
            number => out.serialize_entry("prediction", &number.map(Prediction::to_f64))?,
        }
        let scored = if answer.scores.len() == 1 { &classes[classes.len().min(1)..] } else { classes };
        for (name, classes, numbers) in
            [("probabilities", *classes, &answer.probabilities), ("scores", scored, &answer.scores)]
        {
            if !classes.is_empty() && !numbers.is_empty() {
                out.serialize_entry(name, &Object(classes.iter().zip(numbers)))?;
            }
        }
        if !answer.top.is_empty() {
            let likely = |&(class, share): &(usize, f64)| json!({"class": classes.get(class), "probability": share});
            out.serialize_entry("top", &Vec::from_iter(answer.top.iter().map(likely)))?;
        }
        for (name, end) in ["lower", "upper"].into_iter().zip(answer.interval.into_iter().flatten()) {
            if end.is_finite() {
                out.serialize_entry(name, &end)?;
            }
        }
        if !answer.set.is_empty() {
            out.serialize_entry("set", &Vec::from_iter(answer.set.iter().map(|&class| classes.get(class))))?;
        }
        if let Some(reasons) = &answer.explanation {
            out.serialize_entry("score", &reasons.score)?;
            out.serialize_entry("base", &reasons.base)?;
            out.serialize_entry("contributions", &object(&reasons.contributions))?;
            out.serialize_entry("other", &reasons.other)?;
            if !reasons.words.is_empty() {
                let words = reasons.words.iter().map(|(column, words)| (column, object(words)));
                out.serialize_entry("words", &Object(words))?;
            }
        }
        out.end()
    }
}

/// Pairs that are written as an object.
struct Object<I>(I);

impl<K: Serialize, V: Serialize, I: Iterator<Item = (K, V)> + Clone> Serialize for Object<I> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.0.clone())
    }
}

fn object<V: Serialize>(pairs: &[(String, V)]) -> impl Serialize {
    Object(pairs.iter().map(|(name, value)| (name, value)))
}

/// Makes the answers that some options ask for.
#[derive(Clone, Copy)]
pub(crate) struct Answerer<'a> {
    pub options: &'a PredictOptions,
    /// The names of the ids that come with the rows.
    pub ids: &'a [String],
    /// `None` while the model learns.
    pub references: Option<&'a References>,
}

impl Answerer<'_> {
    /// Refuses what a model that has stopped learning cannot give.
    pub fn check(&self, trained: &Trained, horizon: Horizon, control: &Control) -> Result<()> {
        self.options.check(Some(trained.task()))?;
        if self.options.explain.is_some() && trained.history.sample.rows().is_empty() {
            return Err(Error::usage(
                "--explain needs the sample of rows that training keeps, and this model has none: it comes from an \
                 earlier release, or its rows are too wide",
            ));
        }
        match (self.options.interval, trained.history.errors(horizon).fitted().len()) {
            (Some(_), 0) => Err(Error::usage(
                "--interval needs the errors that online training keeps, and this model has none: it comes from an \
                 earlier release, or was fitted to all its rows at once",
            )),
            (Some(level), errors) if (1.0 - level) * (errors as f64) < 1.0 => {
                control.warn(&format!("the model keeps {errors} errors, too few to vouch for a level of {level}"));
                Ok(())
            }
            _ => Ok(()),
        }
    }

    pub fn add_ids(&self, answer: &mut Answer, copied: Option<&Copied>) {
        let cells = copied.iter().flat_map(|copied| copied.ids.iter().cloned());
        answer.id = self.ids.iter().cloned().zip(cells).collect();
    }

    /// Sets all that follows from the outcome alone. `answer` is empty, or that of an earlier row.
    #[inline(always)]
    pub fn fill(&self, answer: &mut Answer, task: Task, outcome: &Outcome<'_>, copied: Option<&Copied>) {
        if !self.ids.is_empty() {
            self.add_ids(answer, copied);
        }
        answer.prediction = Some(Prediction::of(task, outcome.prediction));
        match self.options.detail {
            Detail::Probabilities => outcome.probabilities.clone_into(&mut answer.probabilities),
            Detail::Scores if task != Task::Regression => outcome.scores.clone_into(&mut answer.scores),
            _ => {}
        }
        if let Some(count) = self.options.top {
            answer.top = ranked(outcome).take(count).collect();
        }
    }

    pub fn add_interval(&self, answer: &mut Answer, trained: &Trained, horizon: Horizon, outcome: &Outcome<'_>) {
        let Some(level) = self.options.interval else { return };
        let (errors, alpha) = (trained.history.errors(horizon), trained.history.alpha(level, horizon));
        if trained.task() == Task::Regression {
            answer.interval = errors.interval(outcome.prediction, alpha, horizon == Horizon::Fresh);
        } else {
            let (least, mut classes) = (errors.threshold(alpha), ranked(outcome));
            let likeliest = classes.next();
            answer.set =
                likeliest.into_iter().chain(classes.filter(|class| class.1 >= least)).map(|class| class.0).collect();
        }
    }

    pub fn add_explanation(
        &self,
        answer: &mut Answer,
        (trained, schema): (&Trained, &Schema),
        row: Rows<'_>,
        outcome: &Outcome<'_>,
        copied: Option<&Copied>,
    ) -> Result<()> {
        if let Some(columns) = self.options.explain.filter(|_| !trained.history.sample.rows().is_empty()) {
            let question = Question { row, outcome, texts: copied.map_or(&[], |copied| &copied.texts), columns };
            answer.explanation = Some(Box::new(explain(trained, schema, self.references, &question)?));
        }
        Ok(())
    }

    /// Answers each row, and `each` may take the answer. `copied` goes with the rows, or is empty.
    pub fn predict(
        &self,
        model @ (trained, _): (&Trained, &Schema),
        rows: Rows<'_>,
        copied: &[Copied],
        mut each: impl FnMut(&mut Answer),
    ) -> Result<()> {
        let (mut answer, mut explained) = (Answer::default(), Ok(()));
        trained.predict(rows, self.options.needed_detail(), |at, outcome| {
            let probabilities = if trained.known_classes == 1 { &[1.0] } else { outcome.probabilities };
            let outcome = &Outcome { probabilities, ..*outcome };
            self.fill(&mut answer, trained.task(), outcome, copied.get(at));
            if self.options.consults_history() && explained.is_ok() {
                self.add_interval(&mut answer, trained, rows.horizon(), outcome);
                explained = self.add_explanation(&mut answer, model, rows.slice(at..at + 1), outcome, copied.get(at));
            }
            each(&mut answer);
        });
        explained
    }
}

/// The classes that the model knows, the predicted one first.
fn ranked(outcome: &Outcome<'_>) -> impl Iterator<Item = (usize, f64)> + use<> {
    let mut classes: Vec<_> = outcome.probabilities.iter().copied().enumerate().filter(|class| class.1 > 0.0).collect();
    let is_predicted = |class: usize| class as f64 == outcome.prediction;
    classes.sort_by(|a, b| b.1.total_cmp(&a.1).then(is_predicted(b.0).cmp(&is_predicted(a.0))));
    classes.into_iter()
}
