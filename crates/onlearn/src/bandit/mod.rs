//! Contextual bandits: choose an action, see the reward of that action only, and learn from it.
//!
//! ```
//! use onlearn::Cell;
//! use onlearn::bandit::{Action, Bandit, BanditSettings, Decision};
//!
//! let mut bandit = Bandit::new(BanditSettings::default().actions(&["tea", "coffee"].map(Action::new)))?;
//! let context = [("city", Cell::Text("Lille"))];
//! let choice = bandit.choose(&context, None)?;
//! bandit.learn(&[Decision::new(&context, &choice.action, 1.0).probability(choice.probability)])?;
//! # Ok::<(), onlearn::Error>(())
//! ```

mod actions;
mod choices;
mod decision;
mod estimators;
mod evaluate;
mod file;
mod fingerprint;
mod log;
mod model;
mod settings;
mod simulate;
mod train;

pub use actions::{Action, Record};
pub use decision::{Choice, Decision};
pub use estimators::Interval;
pub use evaluate::Evaluation;
pub use log::Log;
pub use model::Bandit;
pub use onlearn_core::bandit::Explore;
pub use settings::BanditSettings;
pub use simulate::{Run, Simulation};
