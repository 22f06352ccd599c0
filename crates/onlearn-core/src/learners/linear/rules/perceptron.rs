use crate::Params;
use crate::linear::{Round, Rule, Step};

pub const MAX_ALIASES: &[&str] = &["m-perceptron", "M_PerceptronM", "PerceptronM"];

pub struct Perceptron;

impl Rule for Perceptron {
    const SUMMARY: &str = "Adds each misclassified row to the weights";
    const PAPER: &str = "Rosenblatt, The perceptron: a probabilistic model for information storage and organization \
                         in the brain (Psychological Review 1958)";

    fn new(_: &Params) -> Self {
        Self
    }

    fn step(&self, round: &mut Round<'_>) -> Option<Step> {
        round.is_mistake().then(|| Step::new(round.row_weight()))
    }
}
