//! The multiclass Perceptrons that spread a mistake over every class that scored at least as high as the true one.

use super::form::Policy;
use super::geometry::LONGEST_MOVE;
use super::learner::{Clock, Linear, Update};
use super::model::Model;
use crate::{Algorithm, Capabilities, Family, Row, Task};
use onlearn_math::dot;

const PAPER: &str = "Crammer and Singer, Ultraconservative online algorithms for multiclass problems (JMLR 2003)";

pub fn algorithms() -> Vec<Algorithm> {
    let entry = |name: &'static str, proportional| {
        Algorithm::new(name, Family::Linear, Capabilities::LINEAR, &[Task::Multiclass], move |setup| {
            Linear::build(setup, Policy::first_order(setup), Box::new(Spread { proportional }))
        })
    };
    vec![
        entry("m-perceptron-uniform", false)
            .with_aliases(&["M_PerceptronU", "PerceptronU"])
            .described("Perceptron that blames all the classes ahead of the true one equally", PAPER),
        entry("m-perceptron-prop", true)
            .with_aliases(&["M_PerceptronS", "PerceptronS", "M_PerceptronP", "PerceptronP"])
            .described("Perceptron that blames each class by its lead over the true one", PAPER),
    ]
}

struct Spread {
    proportional: bool,
}

impl Update for Spread {
    fn update(&self, model: &mut Model, task: Task, row: Row<'_>, scores: &[f64], _: Clock) -> bool {
        if task.decide(scores) == row.target {
            return false;
        }
        let (class, norm) = (row.target as usize, dot(row.values, row.values));
        let leads = scores.iter().map(|score| score - scores[class]).enumerate();
        let errors = leads.filter(|&(other, lead)| other != class && lead >= 0.0);
        let (count, total) = errors.clone().fold((0.0, 0.0), |(count, total), (_, lead)| (count + 1.0, total + lead));
        let valid = row.weight * norm.sqrt() <= LONGEST_MOVE && f64::is_finite(total);
        model.strained |= !valid;
        if norm == 0.0 || !valid {
            return false;
        }
        model.table.add_row(class, row.weight, row);
        for (other, lead) in errors {
            let share = if self.proportional && total > 0.0 { lead / total } else { 1.0 / count };
            model.table.add_row(other, -share * row.weight, row);
        }
        true
    }
}
