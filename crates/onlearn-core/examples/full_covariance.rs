//! Times full-covariance AROW on dense rows in memory, and prints one JSON object.
//!
//!     cargo run --release -p onlearn-core --example full_covariance [FEATURES] [ROWS]

use onlearn_core::{Algorithm, Batch, Build, MemoryLimit, Recipe, Result, Shape, Task};
use onlearn_math::{Rng, dot, simd};
use std::time::Instant;

fn main() -> Result<()> {
    let mut sizes = std::env::args().skip(1).map(|size| size.parse::<usize>().expect("a size is a whole number"));
    let (features, rows) = (sizes.next().unwrap_or(256), sizes.next().unwrap_or(20_000));

    // The labels are noisy enough that most rows cause an update.
    let (mut rng, mut batch) = (Rng::new(1, 0), Batch::default());
    let truth: Vec<f64> = (0..features).map(|_| rng.normal() / (features as f64).sqrt()).collect();
    for _ in 0..rows {
        let values: Vec<f64> = (0..features).map(|_| rng.normal()).collect();
        (1..).zip(&values).for_each(|(index, &value)| batch.push(index, value));
        batch.end_row(Task::Binary.decide(&[dot(&truth, &values) + rng.normal()]), 1.0);
    }

    let recipe = Recipe { params: [("covariance".to_owned(), "full".into())].into(), ..Recipe::default() };
    let arow = Algorithm::named("arow")?;
    let mut learner =
        arow.build(&arow.setup(&recipe, Shape::new(Task::Binary, 2, features + 1), MemoryLimit::NONE)?)?;
    let mut scores = vec![0.0; rows];
    let start = Instant::now();
    learner.learn(batch.rows(), &mut scores)?;
    let seconds = start.elapsed().as_secs_f64();

    let mistakes = scores.iter().zip(&batch.targets).filter(|&(&score, &y)| Task::Binary.decide(&[score]) != y).count();
    let (updates, level) = (learner.status().updates.unwrap_or(0), simd::level_name());
    print!(r#"{{"features": {features}, "rows": {rows}, "updates": {updates}, "mistakes": {mistakes}, "#);
    println!(r#""seconds": {seconds}, "simd": "{level}"}}"#);
    Ok(())
}
