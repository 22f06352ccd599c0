//! What a user chooses about a bandit.

use super::actions::Action;
use crate::settings::wrong_value;
use crate::{ReadOptions, Settings};
use onlearn_core::bandit::{Explore, Explorer};
use onlearn_core::{Algorithm, Result};
use onlearn_io::OwnedRecord;

/// How a bandit explores, and the regressor that estimates its rewards. The defaults need no tuning.
#[derive(Clone, Debug, Default)]
pub struct BanditSettings {
    explore: Explore,
    epsilon: Option<f64>,
    exploration: Option<f64>,
    /// It holds the seed too.
    pub(super) regressor: Settings,
    pub(super) actions: Vec<(String, OwnedRecord)>,
    /// Names and values for [`ReadOptions::option`].
    pub(super) reading: Vec<(String, String)>,
}

impl BanditSettings {
    /// How actions that do not look best are tried.
    #[must_use]
    pub fn explore(self, explore: Explore) -> Self {
        Self { explore, ..self }
    }

    /// The share of the probability that is spread evenly. The default is 0.003, and 0.05 for [`Explore::Epsilon`].
    #[must_use]
    pub fn epsilon(self, epsilon: f64) -> Self {
        Self { epsilon: Some(epsilon), ..self }
    }

    /// A factor on how much the rest of the probability explores. The default is 1, and 0 is greedy.
    #[must_use]
    pub fn exploration(self, factor: f64) -> Self {
        Self { exploration: Some(factor), ..self }
    }

    /// The regressor. `auto`, the default, and `auto-linear` give variances. Any other goes with `squarecb` or `epsilon`.
    #[must_use]
    pub fn regressor(self, regressor: impl Into<Settings>) -> Self {
        Self { regressor: regressor.into().seed(self.regressor.recipe.seed), ..self }
    }

    /// The seed of the draws and of the regressor. The default is 0.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { regressor: self.regressor.seed(seed), ..self }
    }

    /// The standing actions, which are on offer when a call names none. Without them, those that were learned are.
    #[must_use]
    pub fn actions(self, actions: &[Action<'_>]) -> Self {
        let owned = |action: &Action<'_>| (action.name.to_owned(), OwnedRecord::of(action.features));
        Self { actions: actions.iter().map(owned).collect(), ..self }
    }

    /// Sets an option from its name and its value as text, for programs that read settings from a user.
    ///
    /// The options are `explore`, `epsilon`, `exploration`, `algorithm`, and `actions`, to which a call adds one name.
    /// `text`, `nominal`, `ignore`, `missing`, `hash_bits`, `ngrams` and `cross` go to [`ReadOptions::option`], for
    /// contexts and actions' features. Any other name goes to the regressor's [`Settings::option`].
    pub fn option(mut self, name: &str, value: &str) -> Result<Self> {
        let number = || value.trim().parse().map_err(|_| wrong_value(name, "a number", value));
        match name {
            "explore" => self.explore = value.parse()?,
            "epsilon" => self.epsilon = Some(number()?),
            "exploration" => self.exploration = Some(number()?),
            "algorithm" => self.regressor.algorithm = Algorithm::named(value)?.clone(),
            "actions" => self.actions.push((value.to_owned(), OwnedRecord::default())),
            "text" | "nominal" | "ignore" | "missing" | "hash_bits" | "ngrams" | "cross" => {
                ReadOptions::default().option(name, value)?;
                self.reading.push((name.to_owned(), value.to_owned()));
            }
            _ => self.regressor = self.regressor.option(name, value)?,
        }
        Ok(self)
    }

    pub(super) fn explorer(&self) -> Explorer {
        let epsilon = self.epsilon.unwrap_or(if self.explore == Explore::Epsilon { 0.05 } else { 0.003 });
        Explorer { explore: self.explore, epsilon, exploration: self.exploration.unwrap_or(1.0) }
    }
}
