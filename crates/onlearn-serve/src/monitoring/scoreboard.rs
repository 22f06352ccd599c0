//! The live errors of the answers as they were given, beside baselines that knew no more than the model did.

use super::moments::LARGEST_SCORE;
use super::rewards::Rewards;
use super::{Kind, Moments, Reading, Rule, Series};
use onlearn::metrics::{Auc, Baselines, log_loss};
use onlearn::{Model, Receipt, Task, text::quoted};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// A block has so many rows, and grows until it has so many rare ones, or should have had twice as many.
const BLOCK_ROWS: u64 = 200;
const BLOCK_RARE_ROWS: u64 = 12;
const MOST_WATCHED_CLASSES: usize = 32;
/// With fewer rows or rare rows there is no verdict.
const FEWEST_ROWS: u64 = 100;
const FEWEST_RARE_ROWS: u64 = 10;
const NORMAL_95: f64 = 1.96;
/// The targets to which the best constant is fitted.
const CONSTANT_ROWS: usize = 256;

/// What a model is judged by.
#[derive(Clone, Copy)]
pub enum Aim<'a> {
    LogLoss(&'a Model),
    /// The loss that the regression minimises.
    Regression(&'a Model),
    /// The sum of the tags' log losses.
    Tags,
    /// Nothing, since anomalies have no labels. The share that is flagged is followed.
    Alerts,
    Reward,
    /// The squared scaled error of the backtest.
    Forecast,
}

impl Aim<'_> {
    pub fn name(self) -> String {
        match self {
            Self::LogLoss(_) | Self::Tags => "log_loss".to_owned(),
            Self::Alerts => "flagged_share".to_owned(),
            Self::Regression(model) => model.loss_name(),
            Self::Reward => "mean_reward".to_owned(),
            Self::Forecast => "scaled_squared".to_owned(),
        }
    }

    /// Of a regression's prediction, or of the probability of the class that came. For tags, the loss is what is said.
    pub fn loss(self, said: f64, target: f64) -> f64 {
        match self {
            Self::Regression(model) => model.loss(said, target).min(LARGEST_SCORE),
            Self::Tags => said,
            _ => log_loss(said),
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Scoreboard {
    /// Of a row: the model's mistake, squared error or reward, that of each baseline, and the model's log loss.
    errors: Series,
    /// Of a row: the score by the model's aim, the baseline's, and the square of their difference.
    health: Series,
    baselines: Baselines,
    /// The labels by class or tag.
    counts: Vec<u64>,
    tagged_rows: u64,
    /// The constant with the least loss on the last full set of `targets`. The mean is that for the squared loss only.
    constant: Option<f64>,
    targets: Vec<f64>,
    /// The losses so far of the constant and of the last value.
    baseline_losses: [f64; 2],
    rewards: Rewards,
    detection: Detection,
    block: Block,
}

/// How a binary model has fared with the positive class.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Detection {
    ranking: Auc,
    probabilities: f64,
    /// By the actual class, and then by the predicted one.
    confusion: [[u64; 2]; 2],
}

impl Detection {
    fn add(&mut self, probabilities: &[f64], prediction: f64, class: usize) {
        if let (&[negative, positive], 0 | 1) = (probabilities, class) {
            self.ranking.record((positive / negative).ln().clamp(-1e3, 1e3), class == 1);
            self.probabilities += positive;
            self.confusion[class][usize::from(prediction > 0.0)] += 1;
        }
    }

    fn fields(&self, decides: bool) -> impl Iterator<Item = (String, Value)> + use<> {
        let [[passed, false_alerts], [missed, found]] = self.confusion.map(|row| row.map(|count| count as f64));
        let rows = passed + false_alerts + missed + found;
        let all = [
            ("average_precision", self.ranking.average_precision().unwrap_or(f64::NAN)),
            ("mean_prediction", self.probabilities / rows),
            ("observed_rate", (missed + found) / rows),
            ("flagged_share", (false_alerts + found) / rows),
            ("precision", found / (false_alerts + found)),
            ("recall", found / (missed + found)),
        ];
        let shown = all.into_iter().take(if decides { 6 } else { 3 }).filter(|field| field.1.is_finite());
        shown.map(|(name, value)| (name.to_owned(), json!(value)))
    }
}

/// The rows since the monitors were last read.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Block {
    scores: Moments,
    targets: Moments,
    rare_rows: u64,
    counts: Vec<u64>,
}

impl Scoreboard {
    /// From the parts that format 1 stored.
    pub fn of(errors: Series, baselines: Baselines, counts: Vec<u64>) -> Self {
        Self { errors, baselines, counts, ..Self::default() }
    }

    /// What the baselines say of the next row.
    pub fn guesses(&self) -> [f64; 2] {
        self.baselines.guesses()
    }

    /// `answered` has what the model and the baselines said of the row, if that counts.
    /// Returns the model's prediction of a number, or its probability of the class.
    pub fn add_label(&mut self, aim: Aim<'_>, target: f64, answered: Option<(&Receipt, [f64; 2])>) -> Option<f64> {
        let answered = answered.and_then(|(receipt, guesses)| Some((receipt.prediction()?, receipt, guesses)));
        if let Aim::Alerts = aim {
            answered.into_iter().for_each(|(flag, ..)| self.errors.add([flag, 0.0, 0.0, 0.0], true));
            return None;
        }
        if let Aim::Regression(_) = aim {
            if let Some((prediction, _, guesses)) = answered {
                self.score_number(aim, target, prediction, guesses);
            }
            self.fit_constant(aim, target);
            self.baselines.reveal(Task::Regression, target);
            return answered.map(|(prediction, ..)| prediction);
        }
        let class = target as usize;
        self.counts.resize(self.counts.len().max(class + 1).max(2), 0);
        let likelihood = answered.map(|(prediction, receipt, [majority, last])| {
            let likelihood = receipt.probabilities().get(class).copied().unwrap_or_default();
            let [mistake, of_majority, of_last] = [prediction, majority, last].map(|guess| f64::from(guess != target));
            let is_rare = self.baselines.guesses()[0] != target;
            let all = self.counts.iter().sum::<u64>() as f64 + 0.5 * self.counts.len() as f64;
            self.errors.add([mistake, of_majority, of_last, log_loss(likelihood)], is_rare);
            self.add_health(log_loss(likelihood), log_loss((self.counts[class] as f64 + 0.5) / all), is_rare);
            self.block.counts.resize(self.counts.len(), 0);
            self.block.counts[class] += 1;
            self.detection.add(receipt.probabilities(), prediction, class);
            likelihood
        });
        self.counts[class] += 1;
        self.baselines.reveal(Task::Multiclass, target);
        likelihood
    }

    /// Returns the row's loss, if its answer counts.
    pub fn add_tags(&mut self, tags: &[usize], receipt: Option<&Receipt>) -> Option<f64> {
        let given = receipt.filter(|receipt| receipt.prediction().is_some()).map(Receipt::probabilities);
        let known = tags.iter().map(|tag| tag + 1).chain(given.map(<[f64]>::len)).fold(self.counts.len(), usize::max);
        self.counts.resize(known, 0);
        let rates =
            Vec::from_iter(self.counts.iter().map(|&count| (count as f64 + 0.5) / (self.tagged_rows as f64 + 1.0)));
        let judge = |shares: &[f64]| {
            let top = (0..shares.len()).max_by(|&a, &b| shares[a].total_cmp(&shares[b]));
            let of_tag = |(tag, &share): (usize, &f64)| log_loss(if tags.contains(&tag) { share } else { 1.0 - share });
            // A tag that the model did not know costs what it costs the baseline.
            let shares = shares.iter().chain(&rates[shares.len()..]);
            (f64::from(!top.is_some_and(|top| tags.contains(&top))), shares.enumerate().map(of_tag).sum::<f64>())
        };
        let loss = given.map(judge).map(|(miss, loss)| {
            let (baseline_miss, baseline_loss) = judge(&rates);
            self.errors.add([miss, baseline_miss, baseline_miss, loss], true);
            self.add_health(loss, baseline_loss, true);
            loss
        });
        self.tagged_rows += 1;
        tags.iter().for_each(|&tag| self.counts[tag] += 1);
        loss
    }

    fn score_number(&mut self, aim: Aim<'_>, target: f64, prediction: f64, [mean, last]: [f64; 2]) {
        self.errors.add([prediction, mean, last, target].map(|guess| (guess - target).powi(2)), true);
        let losses = [self.constant.unwrap_or(mean), last].map(|guess| aim.loss(guess, target));
        self.add_health(aim.loss(prediction, target), losses[self.better_baseline()], true);
        self.baseline_losses = [0, 1].map(|at| self.baseline_losses[at] + losses[at]);
        self.block.targets.add(target);
    }

    fn better_baseline(&self) -> usize {
        usize::from(self.baseline_losses[1] < self.baseline_losses[0])
    }

    fn fit_constant(&mut self, aim: Aim<'_>, target: f64) {
        self.targets.push(target);
        if self.targets.len() < CONSTANT_ROWS {
            return;
        }
        let mut targets = std::mem::take(&mut self.targets);
        if aim.name() != "squared" {
            targets.sort_unstable_by(f64::total_cmp);
            let mean = targets.iter().sum::<f64>() / CONSTANT_ROWS as f64;
            let with_loss = |guess: f64| (targets.iter().map(|&target| aim.loss(guess, target)).sum::<f64>(), guess);
            let candidates = targets.iter().copied().skip(2).step_by(4).chain([mean]).map(with_loss);
            self.constant = candidates.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, guess)| guess);
        }
    }

    /// `weight` is the chance that the model had of the action, over that of the one that chose it.
    /// Returns an estimate of the model's own reward.
    pub fn add_reward(&mut self, offered: &[String], chosen: (&str, f64), reward: f64, weight: f64) -> f64 {
        let reward = reward.clamp(-LARGEST_SCORE, LARGEST_SCORE);
        self.rewards.add(offered, chosen.0, chosen.1, reward);
        // About the mean so far: without that, the noise would grow with the rewards' offset.
        let [even, _] = self.rewards.of_even_choice();
        let own = reward + (weight - 1.0) * (reward - self.errors.means[3]);
        self.errors.add([own, even, even, reward], true);
        self.add_health(own, even, true);
        own
    }

    /// The scaled errors of a forecast and of the seasonal naive one.
    pub fn add_forecast(&mut self, errors: [f64; 2]) {
        let [own, naive] = errors.map(|error| error * error);
        self.errors.add([own, naive, naive, 0.0], true);
        self.add_health(own, naive, true);
    }

    fn add_health(&mut self, own: f64, baseline: f64, is_rare: bool) {
        self.health.add([own, baseline, (own - baseline).powi(2), 0.0], is_rare);
        self.block.scores.add(own);
        self.block.rare_rows += u64::from(is_rare);
    }

    /// The readings of a block, when one has just become full.
    pub fn take_readings(&mut self, aim: Aim<'_>) -> Option<Vec<Reading>> {
        let (rows, recent) = (self.block.scores.count, &self.health);
        let expected = rows * recent.recent_rare_rows.max(1) / recent.recent_rows.max(1);
        if rows < BLOCK_ROWS || self.block.rare_rows.max(expected / 2) < BLOCK_RARE_ROWS {
            return None;
        }
        let Block { scores, targets, counts, .. } = std::mem::take(&mut self.block);
        let reading = |kind, name: &str, rule, moments| Reading { kind, name: name.to_owned(), rule, moments };
        Some(match aim {
            Aim::Alerts => Vec::new(),
            Aim::Tags => vec![reading(Kind::Loss, "the log loss", Rule::Loss, scores)],
            Aim::Reward => vec![reading(Kind::Loss, "the mean reward", Rule::Reward, scores)],
            Aim::Forecast => vec![reading(Kind::Loss, "the squared scaled error", Rule::Loss, scores)],
            Aim::Regression(_) => vec![
                reading(Kind::Loss, &format!("the {} loss", aim.name()), Rule::Loss, scores),
                reading(Kind::Labels, "the mean label", Rule::Level, targets),
            ],
            Aim::LogLoss(model) => {
                let classes = model.classes().iter().zip(counts).take(MOST_WATCHED_CLASSES);
                let shares = classes.skip(usize::from(model.classes().len() == 2)).map(|(class, count)| {
                    let name = format!("the share of the label {}", quoted(class));
                    reading(Kind::Labels, &name, Rule::Share, Moments::of_share(count, rows))
                });
                [reading(Kind::Loss, "the log loss", Rule::Loss, scores)].into_iter().chain(shares).collect()
            }
        })
    }

    /// With the names that `train --json` gives them.
    pub fn fields(&self, aim: Aim<'_>) -> Map<String, Value> {
        let (metric, baselines) = match aim {
            Aim::Regression(_) => ("mse", ["running mean", "last value"]),
            Aim::Reward => ("mean_reward", ["uniform choice"; 2]),
            Aim::Forecast => ("mse", ["seasonal naive"; 2]),
            Aim::Tags => ("top_mistake_rate", ["commonest tag"; 2]),
            Aim::Alerts => ("flagged_share", [""; 2]),
            Aim::LogLoss(_) => ("mistake_rate", ["majority class", "last label"]),
        };
        let Series { rows, means, .. } = self.errors;
        let mut fields = Map::from_iter([("metric".into(), json!(metric)), ("scored_rows".into(), json!(rows))]);
        fields.insert("health".into(), self.health(aim));
        if rows == 0 {
            return fields;
        }
        let (best, recent) = (if means[2] < means[1] { 2 } else { 1 }, self.errors.recent_means());
        if let Aim::Alerts = aim {
            let shares = [(metric.to_owned(), json!(means[0])), (format!("recent_{metric}"), json!(recent[0]))];
            return fields.into_iter().chain(shares).collect();
        }
        if let Aim::LogLoss(model) = aim
            && model.task() == Some(Task::Binary)
        {
            fields.extend(self.detection.fields(!model.decision().is_default()));
        }
        let log_loss = metric.ends_with("mistake_rate").then(|| ("log_loss".to_owned(), 3));
        for (name, at) in [(metric.to_owned(), 0), (format!("baseline_{metric}"), best)].into_iter().chain(log_loss) {
            fields.insert(name.clone(), json!(means[at]));
            fields.insert(format!("recent_{name}"), json!(recent[at]));
        }
        fields.insert("recent_rows".into(), json!(self.errors.recent_rows));
        fields.insert("baseline".into(), json!(baselines[best - 1]));
        fields.insert("curve".into(), json!(self.errors.curve(best)));
        if let Aim::Reward = aim {
            fields.insert("by_action".into(), self.rewards.by_action().into());
        }
        fields
    }

    fn health(&self, aim: Aim<'_>) -> Value {
        let rows = self.health.recent_rows;
        let mut fields = json!({"metric": aim.name(), "rows": rows, "verdict": "unknown"});
        if rows == 0 {
            return fields;
        }
        let [own, mut baseline, squares, _] = self.health.recent_means();
        let mut error = ((squares - (own - baseline).powi(2)).max(0.0) / rows as f64).sqrt();
        let (name, gain) = match aim {
            Aim::LogLoss(_) | Aim::Tags | Aim::Alerts => ("prior", baseline - own),
            Aim::Forecast => ("seasonal naive", baseline - own),
            Aim::Regression(_) => (["best constant", "last value"][self.better_baseline()], baseline - own),
            Aim::Reward => {
                let [even, its_error] = self.rewards.of_even_choice();
                fields["baseline_interval"] = json!([-1.0, 1.0].map(|side| even + side * NORMAL_95 * its_error));
                (baseline, error) = (even, error.hypot(its_error));
                ("uniform choice", own - even)
            }
        };
        let [low, high] = [-1.0, 1.0].map(|side| gain + side * NORMAL_95 * error);
        (fields["value"], fields["baseline_value"]) = (json!(own), json!(baseline));
        (fields["baseline"], fields["gain"]) = (json!(name), json!([low, high]));
        if rows >= FEWEST_ROWS && self.health.recent_rare_rows >= FEWEST_RARE_ROWS {
            fields["verdict"] = json!(match (low > 0.0, high < 0.0) {
                (true, _) => "better",
                (_, true) => "worse",
                _ => "no better",
            });
        }
        fields
    }

    pub fn health_curve(&self, aim: Aim<'_>) -> Value {
        json!(if let Aim::Alerts = aim { self.errors.curve(0) } else { self.health.curve(1) })
    }
}
