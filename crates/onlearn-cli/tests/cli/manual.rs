//! The manual's table of algorithms is the registry's. `tests/test_manual.py` checks the rest of the manual.

use crate::sandbox::repository;
use onlearn::{Algorithm, Param};

/// `UPDATE_DOCS=1 cargo test` rewrites the table.
#[test]
fn the_table_of_algorithms_is_the_registry() {
    const START: &str = "| Name | Tasks | What it is | Tuned | Paper |\n|---|---|---|---|---|\n";
    let line = |algorithm: &Algorithm| {
        let tasks: Vec<&str> = algorithm.tasks().iter().map(|task| task.name()).collect();
        let mut tuned: Vec<&str> =
            algorithm.params().iter().filter(|param| !param.grid().is_empty()).map(Param::name).collect();
        tuned.dedup();
        let tasks = if tasks.len() == 3 { "all".to_owned() } else { tasks.join(", ") };
        format!(
            "| `{}` | {tasks} | {} | {} | {} |\n",
            algorithm.name(),
            algorithm.summary(),
            tuned.join(", "),
            algorithm.paper()
        )
    };
    let path = repository().join("docs/reference/algorithms.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let expected = format!(
        "{}{START}{}",
        page.split(START).next().unwrap(),
        Algorithm::all().iter().map(line).collect::<String>()
    );
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, expected).unwrap();
    } else {
        assert!(page == expected, "docs/reference/algorithms.md is stale; run the tests with UPDATE_DOCS=1");
    }
}
