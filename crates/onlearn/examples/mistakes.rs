//! Learns a file in one pass, and prints the number of mistakes.
//!
//!     cargo run --release -p onlearn --example mistakes -- data/digits.libsvm arow r=0.5 scale=standard

use onlearn::{Model, Settings};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [file, algorithm, options @ ..] = arguments.as_slice() else {
        return Err("usage: mistakes FILE ALGORITHM [NAME=VALUE]...".into());
    };
    let mut settings = Settings::named(algorithm)?;
    for option in options {
        let (name, value) = option.split_once('=').ok_or("write an option as NAME=VALUE")?;
        settings = settings.option(name, value)?;
    }
    let summary = Model::new(settings)?.train(file)?;
    println!("mistakes: {}", summary.mistakes().ok_or("the labels are not classes")?);
    Ok(())
}
