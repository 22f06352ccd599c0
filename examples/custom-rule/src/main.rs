//! Defines a new learner by its update alone, and compares it with built-in ones.
//!
//! Usage: `custom-rule DATA [REPORT.html]`

use onlearn::{Algorithm, Experiment, Order, Param, Params, Round, Rule, Runtime, Step};

/// A Newton step on the logistic loss.
struct Logistic {
    c: f64,
}

impl Rule for Logistic {
    const ORDER: Order = Order::Second;
    const PARAMS: &[Param] = &[Param::positive("C", 1.0, "How much a row counts").with_grid(&[0.25, 1.0, 4.0, 16.0])];

    fn new(params: &Params) -> Self {
        Self { c: params.number("C") }
    }

    fn step(&self, round: &mut Round<'_>) -> Option<Step> {
        let doubt = 1.0 / (1.0 + round.margin().exp());
        let slope = self.c * round.row_weight() * doubt;
        let curvature = slope * (1.0 - doubt).max(0.1);
        Some(Step::new(slope / (1.0 + curvature * round.variance())).with_precision(curvature))
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("usage: custom-rule DATA [REPORT.html]")?;

    let runtime = Runtime::default();
    let experiment =
        Experiment::default().algorithm(Algorithm::from_rule::<Logistic>("logistic")).named("pa1,arow,scw1")?;
    let comparison = onlearn::compare(&experiment.read(&path, &runtime)?, &experiment, &runtime)?;
    print!("{comparison}");
    if let Some(report) = arguments.next() {
        std::fs::write(report, comparison.to_html())?;
    }
    Ok(())
}
