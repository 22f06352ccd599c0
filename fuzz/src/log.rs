//! The readers of bandits' logs, whose format is found from the content.

use crate::{MAX_MEMORY, file_of};
use onlearn::bandit::{Bandit, BanditSettings};
use onlearn::{OnError, OutputFormat, Runtime, Settings, Source};

/// Learns `bytes`, evaluates on them and chooses for them. Their length picks the flags.
pub fn log(bytes: &[u8]) {
    let (file, choices) = (file_of(bytes), file_of(b""));
    let runtime = Runtime::default().threads(1).max_memory(MAX_MEMORY);
    let source = Source::from(file.path()).on_error([OnError::Skip, OnError::default()][bytes.len() % 2]);
    let regressor = Settings::named(["auto-linear", "auto", "pa1"][bytes.len() % 3]).unwrap();
    let mut bandit = Bandit::new_with(BanditSettings::default().regressor(regressor), runtime).unwrap();
    _ = bandit.train(source.clone());
    let bandit_again = Bandit::from_bytes(&bandit.to_bytes().unwrap()).expect("a saved bandit opens");
    assert_eq!(bandit_again.rows(), bandit.rows());
    if let Ok(evaluation) = bandit.evaluate(source.clone()) {
        assert!(evaluation.snips.lower <= evaluation.snips.upper, "{evaluation}");
    }
    _ = bandit.write_choices(source, Some(OutputFormat::Jsonl), 0, choices.path());
}
