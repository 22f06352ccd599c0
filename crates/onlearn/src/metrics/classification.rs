//! Counts by class, and the figures that follow from them.

use super::Counts;
use super::Outcome;
use super::auc::Auc;
use onlearn_core::Task;

/// Past this a confusion matrix is too large to read.
const MOST_CLASSES_IN_MATRIX: usize = 100;
/// The probability that the log loss takes for a class that the model did not know.
const LEAST_PROBABILITY: f64 = 1e-15;
/// To save time, the later rows of a long run are only sampled for [`Reliability`].
const ALL_CALIBRATED: u64 = 1 << 13;
const LATER_STRIDE: u64 = 13;
const RANKED_AT_ONCE: usize = 256;

/// Of one row, from the probability that its class was given.
pub fn log_loss(probability: f64) -> f64 {
    -libm::log(probability.max(LEAST_PROBABILITY))
}

/// By the log-odds that were given, in steps of a quarter: the rows, the sum of their probabilities, and how many came true.
/// It is that of the positive class in a binary task, and else of the predicted one.
pub type Reliability = Vec<[f64; 3]>;
const BINS: usize = 96;

#[derive(Clone, Debug)]
struct Product(f64);

impl Default for Product {
    fn default() -> Self {
        Self(1.0)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Classification {
    rows: u64,
    pub classes: Vec<Counts>,
    /// By actual class, then by predicted class.
    confusion: Vec<[u64; MOST_CLASSES_IN_MATRIX]>,
    log_loss: f64,
    /// The product of the probabilities that are not yet in `log_loss`, which saves a logarithm a row.
    pending: Product,
    ranking: Auc,
    /// The scores that are not yet in it. Its bins are seldom in the cache, and many can be waited for at once.
    unranked: Vec<(f64, bool)>,
    /// The sum of those of the positive class.
    pub positive_probability: f64,
    pub reliability: Reliability,
    last_label: Option<usize>,
    label_changes: u64,
}

impl Classification {
    #[inline(always)]
    pub fn record(&mut self, task: Task, outcome: &Outcome<'_>, actual: usize) {
        let predicted = outcome.prediction as usize;
        let highest = actual.max(predicted);
        if highest >= self.classes.len() {
            self.classes.resize(highest + 1, Counts::default());
            self.confusion.resize(self.classes.len().min(MOST_CLASSES_IN_MATRIX), [0; MOST_CLASSES_IN_MATRIX]);
        }
        self.rows += 1;
        self.classes[actual].actual += 1;
        self.classes[predicted].predicted += 1;
        self.classes[actual].right += u64::from(actual == predicted);
        if highest < MOST_CLASSES_IN_MATRIX {
            self.confusion[actual][predicted] += 1;
        }
        self.pending.0 *= outcome.probabilities.get(actual).map_or(LEAST_PROBABILITY, |p| p.max(LEAST_PROBABILITY));
        if self.pending.0 < 1e-280 {
            self.log_loss -= std::mem::take(&mut self.pending).0.ln();
        }
        if task == Task::Binary {
            self.unranked.push((outcome.scores[0], actual == 1));
            if self.unranked.len() == RANKED_AT_ONCE {
                self.rank();
            }
            self.positive_probability += outcome.probabilities.get(1).unwrap_or(&0.0);
        }
        // Each class is sampled by itself, so that a rare one keeps all its rows.
        let seen = if task == Task::Binary { self.classes[actual].actual } else { self.rows };
        if seen < ALL_CALIBRATED || seen.is_multiple_of(LATER_STRIDE) {
            self.record_claim(task, outcome, actual, seen);
        }
        self.label_changes += u64::from(self.last_label != Some(actual));
        self.last_label = Some(actual);
    }

    #[inline(never)]
    fn rank(&mut self) {
        self.unranked.drain(..).for_each(|(score, is_positive)| self.ranking.record(score, is_positive));
    }

    /// The scores of a binary task with their labels.
    pub fn ranking(&self) -> Auc {
        let mut all = self.ranking.clone();
        self.unranked.iter().for_each(|&(score, is_positive)| all.record(score, is_positive));
        all
    }

    #[cold]
    fn record_claim(&mut self, task: Task, outcome: &Outcome<'_>, actual: usize, seen: u64) {
        let weight = if seen < ALL_CALIBRATED { 1.0 } else { LATER_STRIDE as f64 };
        let claimed = if task == Task::Binary { 1 } else { outcome.prediction as usize };
        let probability = outcome.probabilities.get(claimed).copied().unwrap_or(0.0);
        let bin = 4.0 * (probability / (1.0 - probability)).ln() + BINS as f64 / 2.0;
        self.reliability.resize(BINS, [0.0; 3]);
        let [rows, sum, hits] = &mut self.reliability[(bin as usize).min(BINS - 1)];
        (*rows, *sum, *hits) =
            (*rows + weight, *sum + weight * probability, *hits + weight * f64::from(u8::from(actual == claimed)));
    }

    pub fn mistakes(&self) -> u64 {
        self.rows - self.classes.iter().map(|class| class.right).sum::<u64>()
    }

    pub fn log_loss(&self) -> f64 {
        (self.log_loss - self.pending.0.ln()) / self.rows as f64
    }

    /// The mean recall of the classes that occurred.
    pub fn balanced_accuracy(&self) -> f64 {
        mean(self.occurring().map(|class| class.right as f64 / class.actual as f64))
    }

    /// That of the positive class, or the mean over the classes that occurred or were predicted.
    pub fn f1(&self, task: Task) -> f64 {
        match task {
            Task::Binary => self.classes.get(1).map_or(0.0, Counts::f1),
            _ => Counts::macro_mean(&self.classes, Counts::f1),
        }
    }

    pub fn confusion(&self, classes: usize) -> Option<Vec<Vec<u64>>> {
        let row = |actual: usize| self.confusion.get(actual).map_or(vec![0; classes], |row| row[..classes].to_vec());
        (classes <= MOST_CLASSES_IN_MATRIX).then(|| (0..classes).map(row).collect())
    }

    /// Of predicting the commonest class, chosen in hindsight.
    pub fn majority_mistakes(&self) -> u64 {
        self.rows - self.classes.iter().map(|class| class.actual).max().unwrap_or(0)
    }

    /// The one class that occurred, if there was no other.
    pub fn sole_class(&self) -> Option<usize> {
        self.last_label.filter(|_| self.occurring().count() == 1)
    }

    /// Whether the label changes under a tenth as often as it would in shuffled rows.
    pub fn looks_sorted(&self) -> bool {
        const FEWEST_TO_JUDGE: f64 = 15.0;
        let if_shuffled = changes_if_shuffled(self.occurring().map(|class| class.actual as f64));
        if_shuffled >= FEWEST_TO_JUDGE && 10.0 * (self.label_changes as f64 - 1.0) < if_shuffled
    }

    fn occurring(&self) -> impl Iterator<Item = &Counts> + Clone {
        self.classes.iter().filter(|class| class.actual > 0)
    }
}

/// How often the label would change from one row to the next, if classes of these sizes came in a random order.
pub(crate) fn changes_if_shuffled(sizes: impl Iterator<Item = f64> + Clone) -> f64 {
    let rows: f64 = sizes.clone().sum();
    rows - sizes.map(|size| size * size / rows).sum::<f64>()
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counted(pairs: impl IntoIterator<Item = (usize, usize)>) -> Classification {
        let mut counts = Classification::default();
        for (actual, predicted) in pairs {
            let outcome = Outcome { prediction: predicted as f64, scores: &[0.0], probabilities: &[0.75, 0.25] };
            counts.record(Task::Binary, &outcome, actual);
        }
        counts
    }

    #[test]
    fn the_figures_match_a_worked_example() {
        let counts = counted([(0, 0), (1, 1), (0, 0), (1, 0), (0, 1), (0, 0)]);
        assert_eq!(counts.mistakes(), 2);
        assert_eq!(counts.confusion(2).unwrap(), [[3, 1], [1, 1]]);
        assert_eq!(counts.balanced_accuracy(), 0.625);
        assert_eq!((counts.f1(Task::Binary), counts.f1(Task::Multiclass)), (0.5, 0.625));
        assert_eq!((counts.majority_mistakes(), counts.reliability[43]), (2, [6.0, 1.5, 2.0]));
        assert!((counts.log_loss() + (4.0 * 0.75f64.ln() + 2.0 * 0.25f64.ln()) / 6.0).abs() < 1e-15);
    }

    #[test]
    fn sorted_labels_are_noticed() {
        let sorted = counted((0..100).map(|i| (i / 50, 0)));
        assert!(sorted.looks_sorted());
        assert!(!counted((0..100).map(|i| (i / 3 % 2, 0))).looks_sorted());
    }
}
