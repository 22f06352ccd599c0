//! Online machine learning: a model predicts each row of a stream, and then learns from it.
//!
//! ```
//! use onlearn::{Labels, Matrix, Model, Prediction, Settings};
//!
//! let mut model = Model::new(Settings::named("arow")?.param("r", 0.5))?;
//! let rows = [1.0, 0.0, 0.0, 1.0];
//! model.learn(Matrix::dense(&rows, 2), Labels::text(&["ham", "spam"]))?;
//! assert_eq!(model.predict(Matrix::dense(&[0.1, 2.0], 2))?, [Prediction::Class(1)]);
//! assert_eq!(model.classes()[1], "spam");
//! # Ok::<(), onlearn::Error>(())
//! ```
//!
//! [`Model::train`] learns from a file, and [`compare()`] runs learners side by side.
//! [`Features`] brings named records and data frames to a model.

#![warn(missing_docs)]

mod answers;
mod balance;
mod compare;
mod dataset;
mod describe;
mod drift;
mod evaluate;
mod explain;
mod history;
mod memory;
mod merge;
mod metrics;
mod model;
mod model_file;
mod progress;
mod report;
mod runtime;
mod settings;
mod source;
mod sparse;
mod spelling;
mod spikes;
mod staged;
mod summary;
mod table;
mod train;
mod trained;
mod transcript;

pub mod bandit;
pub mod files;

/// Users' text as onlearn's messages show it, for programs that add messages of their own.
pub mod text {
    pub use onlearn_core::text::{printable, quoted, unknown};
}

pub use answers::{Answer, OutputFormat, PredictOptions};
pub use compare::{Comparison, Curve, EffectiveDimension, Experiment, Failure, Guess, Measure, Performance};
pub use compare::{Rank, Ranking, Spread, Tuning, compare, tune};
pub use dataset::Dataset;
pub use describe::Description;
pub use explain::Explanation;
pub use memory::{DryRun, Receipt};
pub use memory::{Features, Floats, Frame, Indices, Labels, Matrix, NumericRecord, Prediction};
pub use model::{Coefficients, Model};
pub use onlearn_core::linear::{Example, Order, Round, Rule, Step, rule_types as rules};
pub use onlearn_core::{Algorithm, Control, Embedding, Error, ErrorKind, Event, Family, Param, Params, Result};
pub use onlearn_core::{Scale, Task, Value};
pub use onlearn_io::memory::{Cell, ColumnType};
pub use onlearn_io::{DateOrder, Decimal, Format, OnError, Separator};
pub use report::Figure;
pub use runtime::Runtime;
pub use settings::Settings;
pub use source::{ReadOptions, Source};
pub use sparse::{Batches, SparseRows};
pub use spelling::Spelling;
pub use summary::Summary;
pub use train::{Delay, TrainOptions, shuffled_order};
pub use trained::Detail;
