//! `onlearn algorithms`.

use crate::ui;
use clap::Args;
use onlearn::{Algorithm, Description, Result};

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
