//! The commands that are one call each: `predict`, `test`, `inspect`, `algorithms`, `convert` and `merge`.

use crate::args::{Answers, DataArgs, Decisions, RunArgs, TimedData};
use crate::flags::{Flags, group};
use crate::outputs::refuse_model_as_output;
use crate::ui::{self, Ui};
use clap::Args;
use onlearn::bandit::Bandit;
use onlearn::forecast::Forecaster;
use onlearn::{Algorithm, Control, Dataset, Description, EffectiveDimension, Runtime, Settings};
use onlearn::{Error, Format, Model, PredictOptions, Result};
use std::path::{Path, PathBuf};

group!(Testing, "", [FRESH, INTERVAL]);

#[derive(Args)]
pub struct PredictArgs {
    /// A model file
    model: PathBuf,
    /// Data files, with or without labels; - is standard input
    #[arg(required = true, value_name = "DATA")]
    files: Vec<PathBuf>,
    /// Write there instead of to standard output
    #[arg(short, long, value_name = "FILE", default_value = "-", hide_default_value = true)]
    output: PathBuf,
    #[command(flatten)]
    answers: Flags<Answers>,
    #[command(flatten)]
    decisions: Flags<Decisions>,
    #[command(flatten)]
    data: Flags<TimedData>,
    #[command(flatten)]
    run: RunArgs,
}

impl PredictArgs {
    pub fn run(self) -> Result<()> {
        let ui = Ui::new(&self.run);
        refuse_model_as_output(std::slice::from_ref(&self.model), &self.output)?;
        let model = self.decisions.deciding(Model::load_with(&self.model, ui.runtime())?)?;
        if self.output == Path::new("-") {
            ui.hide_bar();
        }
        let options = self.answers.apply(PredictOptions::default(), PredictOptions::option)?;
        model.write_predictions_with(self.data.source(&self.files)?, &options, &self.output).map(drop)
    }
}

#[derive(Args)]
pub struct TestArgs {
    /// A model file
    model: PathBuf,
    /// Labelled data files; - is standard input
    #[arg(required = true, value_name = "DATA")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    testing: Flags<Testing>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    decisions: Flags<Decisions>,
    #[command(flatten)]
    data: Flags<TimedData>,
    #[command(flatten)]
    run: RunArgs,
}

impl TestArgs {
    pub fn run(self) -> Result<()> {
        let ui = Ui::new(&self.run);
        let (options, source) =
            (self.testing.apply(PredictOptions::default(), PredictOptions::option)?, self.data.source(&self.files)?);
        let summary =
            self.decisions.deciding(Model::load_with(&self.model, ui.runtime())?)?.test_with(source, &options)?;
        ui.print(&if self.json { summary.to_json() } else { summary.to_string() })
    }
}

#[derive(Args)]
pub struct InspectArgs {
    /// A model file, or data files
    #[arg(required = true, value_name = "MODEL|DATA")]
    files: Vec<PathBuf>,
    /// How many of a model's most important columns and heaviest weights to show
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
    /// Also work out the data's effective dimension; loads the data whole
    #[arg(long)]
    effective_dimension: bool,
    /// The width, ridge, kernel or budget for the effective dimension, as batch takes them
    #[arg(short, long = "param", value_name = "NAME=VALUE", value_parser = crate::args::assignment)]
    params: Vec<(String, String)>,
    /// The scaling for the effective dimension: none, standard or minmax [default: standard]
    #[arg(long)]
    scale: Option<onlearn::Scale>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    run: RunArgs,
}

impl InspectArgs {
    pub fn run(self) -> Result<()> {
        let ui = Ui::new(&self.run);
        let wants_dimension = self.effective_dimension || !self.params.is_empty() || self.scale.is_some();
        let description = match self.files.as_slice() {
            files if wants_dimension => self.with_effective_dimension(files, &ui.runtime())?,
            [path] if Bandit::is_bandit_file(path) => Bandit::load_with(path, ui.runtime())?.describe(),
            [path] if Forecaster::is_forecaster_file(path) => {
                Forecaster::load_with(path, ui.runtime())?.describe(&Default::default())?
            }
            [path] if Model::is_model_file(path) => Model::load_with(path, ui.runtime())?.describe(self.top)?,
            files => self.data.source(files)?.describe(&ui.runtime())?,
        };
        ui.print(&if self.json { description.to_json() } else { description.to_string() })
    }

    fn with_effective_dimension(&self, files: &[PathBuf], runtime: &Runtime) -> Result<Description> {
        if let Some(path) = files
            .iter()
            .find(|path| Model::is_model_file(path) || !path.is_file() && path.exists() || *path == Path::new("-"))
        {
            let cause = "the effective dimension is for data in a file, not for a model or a pipe";
            return Err(Error::usage(cause).at(path.display()));
        }
        let mut settings = self.scale.into_iter().fold(Settings::named("batch")?, Settings::scale);
        settings = self.params.iter().fold(settings, |settings, (name, value)| settings.param(name, value.as_str()));
        let source = self.data.source(files)?;
        let dimension = EffectiveDimension::of(&Dataset::read(&source, runtime)?, &settings, runtime)?;
        // The first reading has given the notices.
        let mut description = source.describe(&runtime.clone().control(Control::default()))?;
        description.add_effective_dimension(dimension);
        Ok(description)
    }
}

#[derive(Args)]
pub struct AlgorithmsArgs {
    /// Show this algorithm's parameters and paper
    name: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl AlgorithmsArgs {
    pub fn run(self) -> Result<()> {
        let description = match self.name {
            Some(name) => Description::of_algorithm(Algorithm::named(&name)?),
            None => Description::of_algorithms(),
        };
        ui::print(&if self.json { description.to_json() } else { description.to_string() })
    }
}

#[derive(Args)]
pub struct ConvertArgs {
    /// A data file; - is standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The file to write: .libsvm, .csv, .arff or .olb, and then .gz, .bz2, .xz or .zst if wanted; - is standard output
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// The format to write [default: from OUT's extension]
    #[arg(long, value_name = "FORMAT")]
    to: Option<Format>,
    /// In LIBSVM, number the categories, words and classes as converting this file does, such as the training data
    #[arg(long, value_name = "FILE")]
    like: Option<PathBuf>,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    run: RunArgs,
}

impl ConvertArgs {
    pub fn run(self) -> Result<()> {
        let ui = Ui::new(&self.run);
        let mut source = self.data.source(&[self.input])?;
        if let Some(like) = self.like {
            source = source.like(like);
        }
        let rows = source.convert(&self.output, self.to, &ui.runtime())?;
        ui.notice(&format!("wrote {rows} rows to {}", self.output.display()));
        Ok(())
    }
}

#[derive(Args)]
pub struct MergeArgs {
    /// Models of one algorithm with the same settings
    #[arg(required = true, value_name = "MODEL")]
    models: Vec<PathBuf>,
    /// Save the merged model there
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// The model that all of them were resumed from, whose rows then count once
    #[arg(long, value_name = "MODEL")]
    base: Option<PathBuf>,
    #[command(flatten)]
    run: RunArgs,
}

impl MergeArgs {
    pub fn run(self) -> Result<()> {
        let ui = Ui::new(&self.run);
        refuse_model_as_output(&self.models, &self.output)?;
        let load = |path: &PathBuf| Model::load_with(path, ui.runtime());
        let base = self.base.as_ref().map(load).transpose()?;
        let mut merged = load(&self.models[0])?;
        // One at a time, so that memory does not grow with the shards. Not being able to merge is a failed run.
        for path in &self.models[1..] {
            let refused = |error: Error| Error::model(error.cause()).at(path.display());
            merged = Model::merge(&[&merged, &load(path)?], base.as_ref()).map_err(refused)?;
        }
        merged.save(&self.output)?;
        ui.notice(&format!("saved {}, which holds {} rows", self.output.display(), merged.rows()));
        Ok(())
    }
}
