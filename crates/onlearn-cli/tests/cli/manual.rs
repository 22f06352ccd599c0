//! The manual is true: its commands run, its links lead somewhere, and its table is the registry's.

use crate::sandbox::{Sandbox, repository};
use onlearn::{Algorithm, Param};
use std::path::PathBuf;

fn pages() -> Vec<(PathBuf, String)> {
    let docs = std::fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    paths
        .chain([repository().join("README.md")])
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

#[test]
fn every_command_shown_runs() {
    let mut blocks_run = 0;
    for (_, page) in pages() {
        let sandbox = Sandbox::new();
        for block in page.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap()) {
            let block = block.replace("cargo run --release -- ", "onlearn ");
            // A server does not end by itself. `tests/serve` runs those blocks.
            if block.starts_with("onlearn ") && !block.starts_with("onlearn serve") {
                sandbox.ok(&block.lines().filter(|line| !line.starts_with("scripts/")).collect::<Vec<_>>().join("\n"));
                blocks_run += 1;
            }
        }
    }
    assert!(blocks_run >= 10);
}

#[test]
fn every_link_leads_to_a_file() {
    for (path, page) in pages() {
        let prose: String = page.split("```").step_by(2).collect();
        for link in prose.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap()) {
            assert!(
                link.starts_with("http") || path.parent().unwrap().join(link).exists(),
                "{}: {link}",
                path.display()
            );
        }
    }
}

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
    let path = repository().join("docs/algorithms.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let expected = format!(
        "{}{START}{}",
        page.split(START).next().unwrap(),
        Algorithm::all().iter().map(line).collect::<String>()
    );
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, expected).unwrap();
    } else {
        assert!(page == expected, "docs/algorithms.md is stale; run the tests with UPDATE_DOCS=1");
    }
}
