//! Refusals come before the memory is taken: each runs with 1 GB of address space.

use crate::sandbox::{Sandbox, stream};

#[track_caller]
fn refused(sandbox: &Sandbox, arguments: &str, parts: &[&str]) {
    sandbox.fails(&format!("ulimit -v 1000000 2>/dev/null || true; onlearn {arguments} --threads 2"), 1, parts);
}

#[test]
fn an_endless_line() {
    refused(&Sandbox::new(), "train - -a pa < <(echo '1 1:1'; yes '1 1:1' | tr '\\n' ' ')", &["64 MiB"]);
}

#[test]
fn a_huge_feature_index() {
    let sandbox = Sandbox::new();
    sandbox.write("a.libsvm", "1 1:1\n-1 18446744073709551615:1\n").write("b.libsvm", "1 1:1\n-1 134217729:1\n");
    refused(&sandbox, "train a.libsvm -a pa", &["a.libsvm:2", "--hash-bits"]);
    refused(&sandbox, "train b.libsvm -a pa", &["b.libsvm:2", "--hash-bits"]);
    assert_eq!(sandbox.json("onlearn train a.libsvm -a pa --hash-bits 16")["rows"], 2);
}

#[test]
fn an_index_within_the_limit_costs_no_more_than_a_small_one() {
    let sandbox = Sandbox::new();
    sandbox.write("a.libsvm", "1 1:1\n-1 134217000:1\n");
    for algorithm in ["pa", "arow", "m-pa", "pa --scale standard", "rls", "ons", "auto", "auto-linear"] {
        assert_eq!(sandbox.json(&format!("onlearn train a.libsvm -a {algorithm} --max-memory 100M"))["rows"], 2);
    }
}

#[test]
fn too_many_classes() {
    let sandbox = Sandbox::new();
    sandbox.write("a.libsvm", (0..10_001).map(|class| format!("c{class} 1:1\n")).collect::<String>());
    refused(&sandbox, "train a.libsvm -a pa --predictions p.txt", &["10000 classes", "--target"]);
    refused(&sandbox, "train - -a pa --predictions p.txt < <(cat a.libsvm)", &["10000 classes", "--target"]);
    assert_eq!(sandbox.read("p.txt"), b"", "nothing is learned first");
}

#[test]
fn a_model_over_the_memory_limit() {
    let sandbox = Sandbox::new();
    sandbox.write("a.libsvm", "1 1:1\n-1 50000:1\n");
    refused(&sandbox, "train a.libsvm -a arow -p covariance=full", &["covariance=diagonal"]);
    refused(&sandbox, "train data/digits.libsvm -a krls -p budget=1500 --max-memory 4M", &["budget"]);
}

#[test]
fn data_over_the_memory_limit() {
    let sandbox = Sandbox::new();
    sandbox.write("a.libsvm", stream(0..200_000, ["0", "1"]));
    refused(&sandbox, "train a.libsvm -a pa --shuffle 1 --max-memory 4M", &["train", "--max-memory"]);
    refused(&sandbox, "compare a.libsvm -a pa --max-memory 4M", &["train", "--max-memory"]);
    assert_eq!(sandbox.json("onlearn train a.libsvm -a pa --max-memory 4M")["rows"], 200_000);
}

#[test]
fn lines_too_long_for_the_memory() {
    let sandbox = Sandbox::new();
    let line = |entries: usize| (1..=entries).map(|index| format!(" {index}:1")).collect::<String>();
    sandbox.write("a.libsvm", format!("1 1:1\n0 2:1\n1{}\n", line(2_500_000)));
    refused(&sandbox, "train a.libsvm -a pa", &["a.libsvm:3", "--max-memory"]);
    sandbox.write("b.libsvm", format!("1{0}\n0{0}\n", line(900_000)).repeat(4));
    assert_eq!(
        sandbox.json("ulimit -v 1000000 2>/dev/null || true; onlearn train b.libsvm -a pa --threads 2")["rows"],
        8
    );
}

#[test]
fn a_table_too_wide_for_the_memory() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", format!("{0}0\n{0}1\n", "1,".repeat(400_000)));
    refused(&sandbox, "train a.csv -a pa --max-memory 200M", &["columns", "LIBSVM", "--max-memory"]);
}

#[test]
#[cfg(target_os = "linux")]
fn an_endless_pipe_that_is_held() {
    let line = "ulimit -v 500000; onlearn train - -a pa --shuffle 1 --threads 2 < <(yes $'1 1:1 2:1 3:1 4:1\\n0 1:2 2:1 3:1 4:1')";
    for limit in ["", " --max-memory 100G"] {
        Sandbox::new().fails(&format!("{line}{limit}"), 1, &["the data", "streams"]);
    }
}
