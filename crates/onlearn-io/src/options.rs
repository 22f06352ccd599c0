//! What a caller says about its data.

use crate::bytes::decode::Compression;
use crate::values::date::DateOrder;
use crate::values::{Decimal, choose};
use onlearn_core::options::{ACTION, OFFERED, Opt, PROBABILITY, REWARD};
use onlearn_core::{Control, Error, MemoryLimit, Result, Task, text};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

/// Where rows come from. A path may name a pipe.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    Path(PathBuf),
    Stdin,
}

impl Input {
    /// Whether a second reading gives the same bytes. A missing file counts, so that opening it reports the fault.
    pub fn is_rereadable(&self) -> bool {
        match self {
            Self::Path(path) => path.metadata().map_or(true, |about| about.is_file() || about.is_dir()),
            Self::Stdin => false,
        }
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        match self {
            Self::Path(path) => Some(path),
            Self::Stdin => None,
        }
    }

    pub(crate) fn size(&self) -> Option<u64> {
        self.path()?.metadata().ok().filter(|about| about.is_file()).map(|about| about.len())
    }
}

impl fmt::Display for Input {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => out.write_str(&text::printable(&path.to_string_lossy())),
            Self::Stdin => out.write_str("<stdin>"),
        }
    }
}

/// A format of data files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// LIBSVM and SVM-light text.
    Libsvm,
    /// Weka's ARFF.
    Arff,
    /// MATLAB's MAT files.
    Mat,
    /// A table with any usual separator.
    Csv,
    /// A table separated by tabs.
    Tsv,
    /// One JSON object a line.
    Jsonl,
    /// Apache Parquet.
    Parquet,
    /// Vowpal Wabbit text.
    Vw,
    /// The binary rows that `convert` writes to a `.olb` file.
    Cache,
    /// libffm's `label field:index:value ...`.
    Libffm,
    /// fastText's `__label__name` and free text.
    Fasttext,
}

impl Format {
    /// Each format's name, then the other names and extensions that it goes by.
    const NAMES: [(Self, &[&str]); 11] = [
        (Self::Libsvm, &["libsvm", "svm", "svmlight", "svm-light"]),
        (Self::Arff, &["arff"]),
        (Self::Mat, &["mat"]),
        (Self::Csv, &["csv", "psv"]),
        (Self::Tsv, &["tsv", "tab"]),
        (Self::Jsonl, &["jsonl", "ndjson", "json"]),
        (Self::Parquet, &["parquet", "pq"]),
        (Self::Vw, &["vw"]),
        (Self::Cache, &["cache", "olb"]),
        (Self::Libffm, &["libffm", "ffm"]),
        (Self::Fasttext, &["fasttext"]),
    ];

    /// The name that `--format` takes.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1[0]
    }

    /// The format that a file's name suggests, looking past a compression's extension.
    pub fn from_extension(path: &Path) -> Option<Self> {
        let inner = if Compression::from_extension(path).is_some() { Path::new(path.file_stem()?) } else { path };
        inner.extension()?.to_str()?.parse().ok()
    }

    pub(crate) fn is_binary(self) -> bool {
        matches!(self, Self::Mat | Self::Parquet | Self::Cache)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose("format", name, &Self::NAMES)
    }
}

/// What a bad row does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnError {
    /// It ends the run, with its place and its cause.
    #[default]
    Stop,
    /// It is left out and counted.
    Skip,
}

impl FromStr for OnError {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose("action", name, &[(Self::Stop, &["stop"]), (Self::Skip, &["skip"])])
    }
}

/// The character between the cells of a table. It is parsed from the character itself, or from its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Separator(pub(crate) u8);

impl Separator {
    /// Stands for a table of one column, whose lines are never split.
    pub(crate) const NONE: Self = Self(b'\n');
    const NAMES: [(Self, &[&str]); 6] = [
        (Self(b','), &["comma"]),
        (Self(b';'), &["semicolon"]),
        (Self(b'\t'), &["tab", "\\t"]),
        (Self(b'|'), &["pipe"]),
        (Self(b' '), &["space"]),
        (Self::NONE, &["none"]),
    ];
}

impl fmt::Display for Separator {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Self::NAMES.iter().find(|(separator, _)| separator == self) {
            Some((_, names)) => out.write_str(names[0]),
            None => out.write_str(&text::quoted([self.0])),
        }
    }
}

impl FromStr for Separator {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match *name.as_bytes() {
            [byte] if !byte.is_ascii_alphanumeric() && !b"\0\r\n\".+-".contains(&byte) => Ok(Self(byte)),
            _ => choose("separator", name, &Self::NAMES),
        }
    }
}

onlearn_core::options_of!(Source, onlearn_core::option_fields {
    /// How to read the data. Columns are given by name, or by position from 1.
    #[derive(Clone, Debug, Default)]
    pub struct ReadOptions(pub) {
        /// The ids that are copied: those of `id`, or those that a model remembers.
        pub copied_ids: Vec<String>,
        /// Whether the cells of free text are copied.
        pub copies_text: bool,
        /// What a new model's learner prefers for a table's text, where `ngrams` is not given.
        pub preferred_ngrams: Option<u32>,
        /// Whether the learner uses each entity's history, so that a time and entities are looked for unasked.
        pub wants_history: bool,
        /// Whether rows without a time of their own get that of their arrival.
        pub has_arrival_times: bool,
        /// Whether rows that are only answered come in the order of their times too.
        pub in_time_order: bool,
        /// Whether the cells of nominal and text columns are kept beside their features, for `convert`.
        pub keep_words: bool,
        /// The data whose numbers for features and classes `convert` keeps.
        pub like: Option<std::path::PathBuf>,
        /// The bytes of text that a thread parses at once. By default it follows the length of the lines.
        pub chunk_size: Option<usize>,
        /// Makes the data a bandit's log. It then has no target and needs no features, and each row is [`Logged`](crate::Logged).
        pub log: Option<LogColumns>,
    }
});

/// The columns of a bandit's log that are no part of the context.
#[derive(Clone, Debug, Default)]
pub struct LogColumns {
    pub action: LogColumn,
    pub reward: LogColumn,
    pub probability: LogColumn,
    pub offered: LogColumn,
    /// Whether the column of rewards is to be negated. Its name says so.
    pub holds_costs: bool,
}

impl LogColumns {
    /// Takes `minus:` or `plus:` off the names of the reward. A column that is named as a cost needs one of them.
    pub(crate) fn take_sign(&mut self) -> Result<()> {
        const COSTS: [&str; 8] = ["cost", "costs", "loss", "losses", "penalty", "regret", "error", "latency"];
        let Some(name) = self.reward.names.first_mut() else { return Ok(()) };
        if let Some((sign @ ("minus" | "plus"), column)) = name.clone().split_once(':') {
            (*name, self.holds_costs) = (column.to_owned(), sign == "minus");
            return Ok(());
        }
        if COSTS.iter().any(|cost| name.eq_ignore_ascii_case(cost)) {
            let [minus, plus] = ["minus", "plus"].map(|sign| REWARD.with(format!("{sign}:{name}")));
            return Err(Error::usage(format!(
                "rewards are maximised, and column {} is named as a cost; give {minus} to negate it, or {plus} to take it as it is",
                text::quoted(name)
            )));
        }
        Ok(())
    }

    /// The option that names each of [`Self::all`].
    pub(crate) const OPTIONS: [&Opt; 4] = [ACTION, REWARD, PROBABILITY, OFFERED];

    pub(crate) fn signed(&self, reward: Option<f64>) -> Option<f64> {
        reward.map(|value| if self.holds_costs { 0.0 - value } else { value })
    }

    pub(crate) fn all(&self) -> [&LogColumn; 4] {
        [&self.action, &self.reward, &self.probability, &self.offered]
    }
}

#[derive(Clone, Debug, Default)]
pub struct LogColumn {
    /// The first of these that the data has.
    pub names: Vec<String>,
    /// Whether a table without it is refused.
    pub is_needed: bool,
}

impl ReadOptions {
    /// Whether a table's rows may have a time or entities.
    pub(crate) fn may_be_stream(&self) -> bool {
        self.wants_history || self.in_time_order || self.time.is_some()
    }

    /// The columns that are given a role or a type.
    pub(crate) fn named_columns(&self) -> impl Iterator<Item = &String> {
        let target = self.target.as_ref().filter(|name| !name.contains([',', '*']));
        target.into_iter().chain(&self.weight).chain([&self.ignore, &self.text, &self.nominal].into_iter().flatten())
    }
}

#[derive(Clone, Debug)]
pub struct Resources {
    pub threads: usize,
    pub max_memory: MemoryLimit,
    pub control: Control,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The schema grows with new classes, categories and columns.
    Learn,
    /// The features are frozen. An unseen label is appended to the reader's copy of the classes.
    Test,
    /// The features are frozen and labels are ignored.
    Predict,
}
