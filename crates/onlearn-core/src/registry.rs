//! Every built-in algorithm, and finding one by name.

use crate::{Algorithm, Result, auto, kernel, linear, text};
use std::sync::LazyLock;

static ALGORITHMS: LazyLock<Vec<Algorithm>> =
    LazyLock::new(|| [auto::algorithms(), linear::algorithms(), kernel::algorithms()].concat());

pub fn all() -> &'static [Algorithm] {
    &ALGORITHMS
}

pub fn find(name: &str) -> Result<&'static Algorithm> {
    // LIBOL marks the C build of a learner with `_c`.
    let wanted = folded(name.strip_suffix("_c").or(name.strip_suffix("_C")).unwrap_or(name));
    let answers = |algorithm: &&Algorithm| {
        folded(algorithm.name()) == wanted || algorithm.aliases().iter().any(|alias| folded(alias) == wanted)
    };
    all().iter().find(answers).ok_or_else(|| text::unknown("algorithm", name, all().iter().map(Algorithm::name)))
}

fn folded(name: &str) -> String {
    name.trim().to_lowercase().replace(['-', '_'], "")
}
