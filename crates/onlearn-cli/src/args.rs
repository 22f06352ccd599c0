//! The groups of flags that several commands share.

use clap::Args;
use onlearn::{DateOrder, Decimal, Embedding, Format, OnError, Scale, Separator, Settings, Source, Task};
use onlearn::{Detail, OutputFormat, PredictOptions};
use std::num::NonZeroUsize;
use std::path::PathBuf;

#[derive(Args)]
#[command(next_help_heading = "Data")]
pub struct DataArgs {
    /// libsvm, arff, mat, csv, tsv, jsonl, parquet, vw, libffm, fasttext or cache [default: from the content]
    #[arg(long)]
    format: Option<Format>,
    /// binary, multiclass or regression [default: from the labels]
    #[arg(long)]
    task: Option<Task>,
    /// The column to predict: a name, or a position from 1
    #[arg(long, value_name = "COLUMN")]
    target: Option<String>,
    /// Columns to leave out
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Columns that name a row: not learned from, and copied into predictions
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    id: Vec<String>,
    /// The column of row weights
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    /// The classes, in order; in a binary task the second is positive
    #[arg(long, value_name = "LABEL,...", value_delimiter = ',', allow_hyphen_values = true)]
    classes: Vec<String>,
    /// Columns of free text, which become hashed words
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    text: Vec<String>,
    /// Columns of categories that look like numbers
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    nominal: Vec<String>,
    /// Further spellings of a missing cell
    #[arg(long, value_name = "WORD,...", value_delimiter = ',', allow_hyphen_values = true)]
    missing: Vec<String>,
    /// A table's first row names its columns [default: from the content]
    #[arg(long, overrides_with = "no_header")]
    header: bool,
    /// A table's first row is data
    #[arg(long)]
    no_header: bool,
    /// The character between a table's cells, or tab or space [default: from the content]
    #[arg(long, value_name = "CHARACTER")]
    separator: Option<Separator>,
    /// The decimal mark: point or comma [default: from the content]
    #[arg(long, value_name = "MARK")]
    decimal: Option<Decimal>,
    /// How to read 01/02/2024: dmy, mdy or ymd [default: from the content]
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// LIBSVM index 0 is the first column of a table or an array
    #[arg(long)]
    zero_based: bool,
    /// Hash features into 2^BITS places, which allows any 64-bit index
    #[arg(long, value_name = "BITS", value_parser = clap::value_parser!(u32).range(1..=27))]
    hash_bits: Option<u32>,
    /// Make a feature of each run of up to N words of free text [default: 2 for a new auto model, else 1]
    #[arg(long, value_name = "N")]
    ngrams: Option<u32>,
    /// Add the products of the features of columns or of Vowpal Wabbit namespaces
    #[arg(long, value_name = "A*B,...", value_delimiter = ',')]
    cross: Vec<String>,
    /// What a bad row does: stop, or skip and count it
    #[arg(long, value_name = "ACTION", default_value = "stop")]
    on_error: OnError,
}

impl DataArgs {
    pub fn source(&self, paths: &[PathBuf]) -> Source {
        let mut source =
            Source::paths(paths).classes(&self.classes).on_error(self.on_error).zero_based(self.zero_based);
        source = self.format.into_iter().fold(source, Source::format);
        source = self.task.into_iter().fold(source, Source::task);
        source = self.target.iter().fold(source, Source::target);
        source = self.weight.iter().fold(source, Source::weight);
        source = self.ignore.iter().fold(source, Source::ignore);
        source = self.id.iter().fold(source, Source::id);
        source = self.text.iter().fold(source, Source::text);
        source = self.nominal.iter().fold(source, Source::nominal);
        source = self.missing.iter().fold(source, Source::missing);
        source = (self.header || self.no_header).then_some(self.header).into_iter().fold(source, Source::header);
        source = self.separator.into_iter().fold(source, Source::separator);
        source = self.decimal.into_iter().fold(source, Source::decimal);
        source = self.date_order.into_iter().fold(source, Source::date_order);
        source = self.ngrams.into_iter().fold(source, Source::ngrams);
        source = self.cross.iter().fold(source, Source::cross);
        self.hash_bits.into_iter().fold(source, Source::hash_bits)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Features")]
pub struct FeatureArgs {
    /// none, standard or minmax [default: none for linear classifiers, else standard]
    #[arg(long)]
    pub scale: Option<Scale>,
    /// Add a constant term [default: off for linear classifiers, else on]
    #[arg(long, overrides_with = "no_intercept")]
    intercept: bool,
    /// Leave the constant term out
    #[arg(long)]
    no_intercept: bool,
    /// Run a linear learner on kernel features: fourier or nystrom
    #[arg(long, value_name = "KIND")]
    pub embed: Option<Embedding>,
    /// Give a linear learner the products of pairs of features too
    #[arg(long)]
    pub pairs: bool,
    /// The seed of all randomness but --shuffle's [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

impl FeatureArgs {
    pub fn intercept(&self) -> Option<bool> {
        (self.intercept || self.no_intercept).then_some(self.intercept)
    }

    /// `settings` with the flags that were given.
    pub fn apply(&self, mut settings: Settings) -> Settings {
        settings = self.scale.into_iter().fold(settings, Settings::scale);
        settings = self.intercept().into_iter().fold(settings, Settings::intercept);
        settings = self.embed.into_iter().fold(settings, Settings::embed);
        settings = self.seed.into_iter().fold(settings, Settings::seed);
        if self.pairs { settings.pairs(true) } else { settings }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Predictions")]
pub struct AnswerArgs {
    /// Add each class's probability
    #[arg(long, conflicts_with = "scores")]
    proba: bool,
    /// Add the scores
    #[arg(long)]
    scores: bool,
    /// Add the K likeliest classes
    #[arg(long, value_name = "K")]
    top: Option<usize>,
    /// Add an interval, or a set of classes, that holds this share of the labels, such as 0.9
    #[arg(long, value_name = "LEVEL", allow_negative_numbers = true)]
    interval: Option<f64>,
    /// Add the K columns that moved the score most, or all
    #[arg(long, value_name = "K")]
    explain: Option<String>,
    /// Write named fields as csv, tsv, jsonl or parquet; --id, --top, --interval and --explain imply it [default: from the file's extension, else csv]
    #[arg(long, value_name = "FORMAT")]
    output_format: Option<OutputFormat>,
}

impl AnswerArgs {
    pub fn options(&self) -> onlearn::Result<PredictOptions> {
        let mut options = PredictOptions::default().detail(match (self.proba, self.scores) {
            (true, _) => Detail::Probabilities,
            (_, true) => Detail::Scores,
            _ => Detail::Label,
        });
        options = self.top.into_iter().fold(options, PredictOptions::top);
        options = self.interval.into_iter().fold(options, PredictOptions::interval);
        options = self.output_format.into_iter().fold(options, PredictOptions::output_format);
        self.explain.iter().try_fold(options, |options, columns| options.option("explain", columns))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct RunArgs {
    /// The most threads to use; results do not depend on it [default: every core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// The most memory for a model or for data held whole, such as 512M or 4G [default: half of the machine's]
    #[arg(long, value_name = "SIZE", value_parser = byte_size)]
    pub max_memory: Option<u64>,
    /// Show no progress and no notices; warnings and errors still show
    #[arg(short, long)]
    pub quiet: bool,
}

/// `NAME=VALUE`.
pub fn assignment(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

pub fn byte_size(text: &str) -> Result<u64, String> {
    let lower = text.trim().to_ascii_lowercase();
    let number = lower.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = lower[number.len()..].trim_end_matches('b').trim_end_matches('i');
    let power = ["", "k", "m", "g", "t"].iter().position(|prefix| *prefix == unit);
    match (number.trim().parse::<f64>(), power) {
        (Ok(number), Some(power)) if number > 0.0 => Ok((number * 1024f64.powi(power as i32)) as u64),
        _ => Err("write a size such as 500M or 2G".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::byte_size;

    #[test]
    fn sizes_take_the_usual_units() {
        let sizes = ["100", "2k", "1.5 MiB", "1GB"].map(|text| byte_size(text).unwrap());
        assert_eq!(sizes, [100, 2048, 3 << 19, 1 << 30]);
        assert!(["", "-1G", "1X", "G"].iter().all(|text| byte_size(text).is_err()));
    }
}
