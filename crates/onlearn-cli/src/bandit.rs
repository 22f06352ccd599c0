//! `onlearn bandit`: `simulate`, `train`, `evaluate` and `choose`.

use crate::args::{DataArgs, RunArgs, assignment};
use crate::outputs;
use crate::ui::{self, Ui};
use clap::{Args, Subcommand};
use onlearn::bandit::{Action, Bandit, BanditSettings, Explore, Log, Simulation};
use onlearn::{Dataset, Error, ErrorKind, OutputFormat, Result, Settings};
use std::path::{Path, PathBuf};

#[derive(Subcommand)]
pub enum BanditCommand {
    /// Run on labelled data: the classes are the actions, and the right one has a reward of 1
    Simulate(SimulateArgs),
    /// Learn from a log of decisions
    Train(TrainArgs),
    /// Estimate a model's reward from a log with probabilities
    Evaluate(EvaluateArgs),
    /// Print a chosen action and its probability for each row
    Choose(ChooseArgs),
}

impl BanditCommand {
    pub fn run(self, line: &str) -> Result<()> {
        match self {
            Self::Simulate(args) => args.run(line),
            Self::Train(args) => args.run(),
            Self::Evaluate(args) => args.run(),
            Self::Choose(args) => args.run(),
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Bandit")]
#[group(id = "settings")]
struct SettingsArgs {
    /// auto, ucb, thompson, squarecb or epsilon; simulate compares several [default: auto]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    explore: Vec<Explore>,
    /// The share of the probability that is spread evenly [default: 0.003, and 0.05 for epsilon]
    #[arg(long, value_name = "SHARE", allow_negative_numbers = true)]
    epsilon: Option<f64>,
    /// A factor on how much the rest of the probability explores; 0 is greedy [default: 1]
    #[arg(long, value_name = "FACTOR", allow_negative_numbers = true)]
    exploration: Option<f64>,
    /// The regressor: auto or auto-linear, or with squarecb and epsilon any other [default: auto]
    #[arg(short, long, value_name = "NAME")]
    algorithm: Option<String>,
    /// A parameter of the regressor
    #[arg(short, long = "param", value_name = "NAME=VALUE", value_parser = assignment)]
    params: Vec<(String, String)>,
    /// The seed of the draws and of the regressor [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl SettingsArgs {
    /// A bandit for each explorer.
    fn bandits(&self, actions: &[String], ui: &Ui) -> Result<Vec<Bandit>> {
        let regressor = Settings::named(self.algorithm.as_deref().unwrap_or("auto"))?;
        let regressor = self.params.iter().fold(regressor, |all, (name, value)| all.param(name, value.as_str()));
        let actions: Vec<Action<'_>> = actions.iter().map(|name| Action::new(name)).collect();
        let mut settings = BanditSettings::default().regressor(regressor).actions(&actions);
        settings = self.epsilon.into_iter().fold(settings, BanditSettings::epsilon);
        settings = self.exploration.into_iter().fold(settings, BanditSettings::exploration);
        settings = self.seed.into_iter().fold(settings, BanditSettings::seed);
        let explorers = if self.explore.is_empty() { &[Explore::Auto] } else { &self.explore[..] };
        explorers.iter().map(|&explore| Bandit::new_with(settings.clone().explore(explore), ui.runtime())).collect()
    }

    fn check_one_model(&self) -> Result<()> {
        if self.explore.len() > 1 {
            Err(Error::usage("a saved model has one explorer; give --explore one"))
        } else {
            Ok(())
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Offer")]
struct OfferArgs {
    /// The column that lists each row's actions [default: the model's, or else actions if there is one]
    #[arg(long, value_name = "COLUMN")]
    offered: Option<String>,
    /// The actions on offer where a row lists none [default: the model's]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', allow_hyphen_values = true)]
    actions: Vec<String>,
    #[command(flatten)]
    data: DataArgs,
}

impl OfferArgs {
    fn log(&self, files: &[PathBuf]) -> Log {
        let log = self.offered.iter().fold(Log::from(self.data.source(files)), Log::offered);
        if self.actions.is_empty() { log } else { log.actions(&self.actions) }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Log")]
struct LogArgs {
    /// The column of the chosen actions [default: the model's, or else action]
    #[arg(long, value_name = "COLUMN")]
    action: Option<String>,
    /// The column of the rewards, which are maximised [default: the model's, or else reward]
    #[arg(long, value_name = "COLUMN")]
    reward: Option<String>,
    /// The column of the probabilities of the chosen actions [default: the model's, or else probability]
    #[arg(long, value_name = "COLUMN")]
    probability: Option<String>,
    #[command(flatten)]
    offer: OfferArgs,
}

impl LogArgs {
    fn log(&self, files: &[PathBuf]) -> Log {
        let log = self.action.iter().fold(self.offer.log(files), Log::action);
        self.probability.iter().fold(self.reward.iter().fold(log, Log::reward), Log::probability)
    }
}

#[derive(Args)]
pub struct SimulateArgs {
    /// Data files with classes, which are loaded whole; - is standard input
    #[arg(required = true, value_name = "DATA")]
    files: Vec<PathBuf>,
    /// Take the rows in a random order
    #[arg(long, value_name = "SEED")]
    shuffle: Option<u64>,
    /// Save the bandit there
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// Write a page with the learning curves there
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: SettingsArgs,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    run: RunArgs,
}

impl SimulateArgs {
    fn run(self, line: &str) -> Result<()> {
        let (ui, source) = (Ui::new(&self.run), self.data.source(&self.files));
        let mut bandits = self.settings.bandits(&[], &ui)?;
        if let Some(output) = &self.output {
            self.settings.check_one_model()?;
            outputs::check_output(output, &source, [].into_iter())?;
        }
        if let Some(report) = &self.report {
            outputs::check_output(report, &source, self.output.as_deref().into_iter())?;
        }
        let simulation = Simulation::run(&mut bandits, &Dataset::read(&source, &ui.runtime())?, self.shuffle)?;
        if let Some(report) = &self.report {
            outputs::write(report, &simulation.to_html(line))?;
            ui.notice(&format!("wrote {}", report.display()));
        }
        if let Some(output) = &self.output {
            bandits[0].save(output)?;
            tell_saved(&bandits[0], output, &ui);
        }
        ui.print(&if self.json { simulation.to_json() } else { simulation.to_string() })
    }
}

#[derive(Args)]
pub struct TrainArgs {
    /// Logs: tables, or Vowpal Wabbit's --cb, --cb_adf or --dsjson text; - is standard input
    #[arg(required = true, value_name = "LOG")]
    files: Vec<PathBuf>,
    /// Save the bandit there
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// Go on from this bandit, which keeps its settings
    #[arg(long, value_name = "MODEL", conflicts_with = "settings")]
    resume: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: SettingsArgs,
    #[command(flatten)]
    log: LogArgs,
    #[command(flatten)]
    run: RunArgs,
}

impl TrainArgs {
    fn run(self) -> Result<()> {
        let (ui, log) = (Ui::new(&self.run), self.log.log(&self.files));
        self.settings.check_one_model()?;
        self.output.iter().try_for_each(|output| outputs::check_output(output, log.source(), [].into_iter()))?;
        let mut bandit = match &self.resume {
            Some(path) => Bandit::load_with(path, ui.runtime())?,
            None => self.settings.bandits(&self.log.offer.actions, &ui)?.remove(0),
        };
        ui.stop_on_signals()?;
        let rows_before = bandit.rows();
        let outcome = match &self.output {
            Some(output) => bandit.train_into(log, output),
            None => bandit.train(log),
        };
        match outcome {
            Err(error) if error.kind() == ErrorKind::Interrupted && bandit.rows() > rows_before => {
                ui::say(&format!("interrupted; the bandit holds {} rows", bandit.rows()));
            }
            summary => {
                ui.print(&summary.map(|summary| if self.json { summary.to_json() } else { summary.to_string() })?)?
            }
        }
        self.output.iter().for_each(|output| tell_saved(&bandit, output, &ui));
        Ok(())
    }
}

fn tell_saved(bandit: &Bandit, output: &Path, ui: &Ui) {
    ui.notice(&format!("saved {}, which holds {} rows", output.display(), bandit.rows()));
}

#[derive(Args)]
pub struct EvaluateArgs {
    /// A bandit's model file
    model: PathBuf,
    /// Logs with probabilities, which the model has not learned from; - is standard input
    #[arg(required = true, value_name = "LOG")]
    files: Vec<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    log: LogArgs,
    #[command(flatten)]
    run: RunArgs,
}

impl EvaluateArgs {
    fn run(self) -> Result<()> {
        let ui = Ui::new(&self.run);
        let evaluation = Bandit::load_with(&self.model, ui.runtime())?.evaluate(self.log.log(&self.files))?;
        ui.print(&if self.json { evaluation.to_json() } else { evaluation.to_string() })
    }
}

#[derive(Args)]
pub struct ChooseArgs {
    /// A bandit's model file
    model: PathBuf,
    /// Data files of contexts; - is standard input
    #[arg(required = true, value_name = "DATA")]
    files: Vec<PathBuf>,
    /// Write there instead of to standard output
    #[arg(short, long, value_name = "FILE", default_value = "-", hide_default_value = true)]
    output: PathBuf,
    /// csv, tsv, or jsonl, which adds every action's probability [default: from the file's extension, else csv]
    #[arg(long, value_name = "FORMAT")]
    output_format: Option<OutputFormat>,
    /// The same as --output-format jsonl
    #[arg(long, conflicts_with = "output_format")]
    json: bool,
    /// The same seed, model and data give the same draws
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    offer: OfferArgs,
    #[command(flatten)]
    run: RunArgs,
}

impl ChooseArgs {
    fn run(self) -> Result<()> {
        let ui = Ui::new(&self.run);
        outputs::refuse_model_as_output(std::slice::from_ref(&self.model), &self.output)?;
        let bandit = Bandit::load_with(&self.model, ui.runtime())?;
        if self.output == Path::new("-") {
            ui.hide_bar();
        }
        let format = self.output_format.or(self.json.then_some(OutputFormat::Jsonl));
        bandit.write_choices(self.offer.log(&self.files), format, self.seed, &self.output).map(drop)
    }
}
