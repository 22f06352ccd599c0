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
//! Items that these pages do not show are internal and may change in any release.

#![warn(missing_docs)]

mod arrays;
mod compare;
mod dataset;
mod describe;
mod evaluate;
mod merge;
mod metrics;
mod model;
mod model_file;
mod predictions;
mod progress;
mod report;
mod runtime;
mod settings;
mod source;
mod summary;
mod table;
mod train;
mod trained;

#[doc(hidden)]
pub mod files;

#[doc(hidden)]
pub use arrays::bindings;
pub use arrays::{Floats, Indices, Labels, Matrix, Prediction};
pub use compare::{Comparison, Curve, EffectiveDimension, Experiment, Failure, Measure, Performance};
pub use compare::{Rank, Ranking, Spread, Tuning, compare, tune};
pub use dataset::Dataset;
pub use describe::Description;
pub use model::{Coefficients, Model};
pub use onlearn_core::linear::{Example, Order, Round, Rule, Step, rule_types as rules};
pub use onlearn_core::{Algorithm, Control, Embedding, Error, ErrorKind, Event, Family, Param, Params, Result};
pub use onlearn_core::{Scale, Task, Value};
pub use onlearn_io::{DateOrder, Decimal, Format, OnError, Separator};
pub use predictions::Detail;
pub use report::Figure;
pub use runtime::Runtime;
pub use settings::Settings;
pub use source::Source;
pub use summary::Summary;
pub use train::TrainOptions;

#[doc(hidden)]
pub use onlearn_core::text::printable;
