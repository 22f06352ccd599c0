//! `onlearn train`.

use crate::args::{AnswerArgs, DataArgs, FeatureArgs, RunArgs, assignment};
use crate::outputs;
use crate::ui::{self, Ui};
use clap::Args;
use onlearn::{Error, ErrorKind, Model, Result, Settings, Source, TrainOptions};
use std::path::{Path, PathBuf};

#[derive(Args)]
pub struct TrainArgs {
    /// Data files, read one after another; - is standard input
    #[arg(required = true, value_name = "DATA")]
    files: Vec<PathBuf>,
    /// The learner; `onlearn algorithms` lists them [default: auto]
    #[arg(short, long, value_name = "NAME")]
    algorithm: Option<String>,
    /// Set a parameter of the learner
    #[arg(short, long = "param", value_name = "NAME=VALUE", value_parser = assignment)]
    params: Vec<(String, String)>,
    /// What a regression minimises: squared, absolute, huber, quantile=Q, poisson or tweedie
    #[arg(long)]
    loss: Option<String>,
    /// Save the model there, also on Ctrl-C
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// Go on from a saved model, with its settings
    #[arg(long, value_name = "MODEL", conflicts_with = "tune")]
    resume: Option<PathBuf>,
    /// Write what was predicted before each label; - is standard output
    #[arg(long, value_name = "FILE")]
    predictions: Option<PathBuf>,
    /// First choose the parameters, as `compare` does; loads the data whole
    #[arg(long)]
    tune: bool,
    /// Weight rows so that every class counts the same
    #[arg(long)]
    balance: bool,
    /// Learn the rows in a random order; loads the data whole
    #[arg(long, value_name = "SEED")]
    shuffle: Option<u64>,
    /// Go over the data N times; auto makes only as many passes as help
    #[arg(long, value_name = "N", default_value_t = 1)]
    passes: usize,
    /// Learn each label only after so many more rows, or with --time after a duration such as 12h or 1d
    #[arg(long, value_name = "ROWS|DURATION", allow_hyphen_values = true)]
    delay: Option<String>,
    /// The column of the rows' times, as dates or seconds
    #[arg(long, value_name = "COLUMN")]
    time: Option<String>,
    /// Learn each label only once --time has reached this column's cell
    #[arg(long, value_name = "COLUMN")]
    label_time: Option<String>,
    /// Rewrite the model at -o after every ROWS rows
    #[arg(long, value_name = "ROWS", requires = "output")]
    checkpoint_every: Option<u64>,
    /// Write a page with the learning curve, the columns that matter, and calibration or residuals
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    answers: AnswerArgs,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    features: FeatureArgs,
    #[command(flatten)]
    run: RunArgs,
}

impl TrainArgs {
    pub fn run(self, command: &str) -> Result<()> {
        let ui = Ui::new(&self.run);
        let mut model = self.model(&ui)?;
        let mut options = TrainOptions::default().passes(self.passes).tune(self.tune).answers(self.answers.options()?);
        options = self.delay.iter().try_fold(options, |options, delay| options.option("delay", delay))?;
        options = self.shuffle.into_iter().fold(options, TrainOptions::shuffle);
        options = self.output.iter().fold(options, TrainOptions::output);
        options = self.predictions.iter().fold(options, TrainOptions::predictions);
        options = self.checkpoint_every.into_iter().fold(options, TrainOptions::checkpoint_every);
        if let Some(predictions) = &self.predictions {
            outputs::refuse_model_as_output(self.resume.as_slice(), predictions)?;
        }
        if let Some(report) = &self.report {
            let others = [&self.output, &self.resume, &self.predictions].into_iter().flatten().map(PathBuf::as_path);
            outputs::check_output(report, &self.data.source(&self.files), others)?;
        }
        let predictions_on_stdout = self.predictions.as_deref() == Some(Path::new("-"));
        if predictions_on_stdout {
            ui.hide_bar();
        }
        ui.stop_on_signals()?;

        let source = self.time.iter().fold(self.data.source(&self.files), Source::time);
        let source = self.label_time.iter().fold(source, Source::label_time);
        let summary = model.train_with(source, &options).map_err(|error| self.unless_finished(error))?;
        if let Some(report) = &self.report {
            let names: Vec<_> =
                self.files.iter().map(|path| path.file_name().unwrap_or_default().to_string_lossy()).collect();
            outputs::write(report, &summary.to_html(&model, &names.join(", "), command))?;
            ui.notice(&format!("wrote {}", report.display()));
        }
        let result = if self.json { summary.to_json() } else { summary.to_string() };
        if predictions_on_stdout {
            result.lines().filter(|_| self.json || !self.run.quiet).for_each(ui::say);
        } else {
            ui.print(&result)?;
        }
        match (&self.output, summary.was_interrupted()) {
            (Some(output), true) => ui::say(&format!("interrupted; {} holds {} rows", output.display(), model.rows())),
            (Some(output), false) => {
                ui.notice(&format!("saved {}, which holds {} rows", output.display(), model.rows()))
            }
            (None, true) => ui::say(&format!("interrupted after {} rows", summary.rows())),
            (None, false) => {}
        }
        Ok(())
    }

    fn model(&self, ui: &Ui) -> Result<Model> {
        let named = self.algorithm.as_deref().map(Settings::named).transpose()?;
        let with_flags = |settings: Settings| {
            let settings =
                self.params.iter().fold(settings, |settings, (name, value)| settings.param(name, value.as_str()));
            let settings = self.loss.iter().fold(settings, |settings, loss| settings.param("loss", loss.as_str()));
            self.features.apply(if self.balance { settings.balance(true) } else { settings })
        };
        let Some(path) = &self.resume else {
            let mut model = Model::new(with_flags(named.unwrap_or_default()))?;
            model.set_runtime(ui.runtime());
            return Ok(model);
        };
        let model = Model::load_with(path, ui.runtime())?;
        let asked = with_flags(named.unwrap_or_else(|| model.settings().algorithm().clone().into()));
        model.check_resumed_with(&asked).map_err(|error| error.at(path.display()))?;
        Ok(model)
    }

    /// A closed pipe is a quiet exit, except where it cost the user a model.
    fn unless_finished(&self, error: Error) -> Error {
        match error.kind() {
            ErrorKind::Io(std::io::ErrorKind::BrokenPipe) if self.output.is_some() => Error::new(
                ErrorKind::Io(std::io::ErrorKind::Other),
                "the reader of the predictions left, so training stopped and the model was not saved",
            ),
            _ => error,
        }
    }
}
