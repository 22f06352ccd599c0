//! The figures and warnings that keep a run honest: the frozen error, baselines, drift, passes and losses.

use crate::sandbox::{Sandbox, noise, number};
use serde_json::{Value, json};

fn warns(summary: &Value, part: &str) -> bool {
    summary["warnings"].as_array().unwrap().iter().any(|warning| warning.as_str().unwrap().contains(part))
}

#[test]
fn the_frozen_error_is_what_test_gives_and_its_intervals_are_wider() {
    let sandbox = Sandbox::new();
    let line = |row: usize| format!("{},{}", noise(row, 0), noise(row, 0) + 3.0 * (row as f64 / 15.0).sin());
    sandbox.table("past.csv", "x,y", 0..3000, line).table("next.csv", "x,y", 3000..4000, line);
    let (trained, tested) =
        (sandbox.json("onlearn train past.csv -o m.ol"), sandbox.json("onlearn test m.ol next.csv --interval 0.9"));
    let frozen = number(&trained["frozen_mse"]);
    assert!(
        frozen > 5.0 * number(&trained["mse"]) && (0.5..2.0).contains(&(frozen / number(&tested["mse"]))),
        "{trained} {tested}"
    );
    let fresh = sandbox.json("onlearn test m.ol next.csv --interval 0.9 --fresh");
    assert!(
        number(&tested["coverage"]) > 0.8 && number(&tested["mean_width"]) > 3.0 * number(&fresh["mean_width"]),
        "{tested}"
    );
    assert!(sandbox.ok("onlearn train past.csv").out.contains("expect it from predict and test"));
    let linear = sandbox.json("onlearn train past.csv -a auto-linear");
    assert!(number(&linear["frozen_mse"]) > 5.0 * number(&linear["mse"]), "{linear}");

    let shuffled = sandbox.json("onlearn train data/phishing.csv");
    assert!(
        number(&shuffled["frozen_log_loss"]) < 0.35 && number(&shuffled["frozen_mistake_rate"]) < 0.15,
        "{shuffled}"
    );
    assert!(shuffled["notices"][0].is_string() && shuffled["warnings"] == json!([]), "{shuffled}");
}

#[test]
fn the_baseline_uses_only_labels_that_are_due_and_a_worse_run_is_warned_of() {
    let sandbox = Sandbox::new();
    sandbox.table("hours.csv", "at,x,y", 0..2400, |row| {
        format!("{},{},{}", 3600 * row, noise(row, 0), noise(row % 24, 1))
    });
    let run = |flags: &str| sandbox.json(&format!("onlearn train hours.csv -a rls {flags}"));
    for (flags, baseline) in [
        ("", "running mean"),
        ("--time at", "a day before"),
        ("--time at --delay 23h", "a day before"),
        ("--time at --delay 25h", "a week before"),
    ] {
        let summary = run(flags);
        assert_eq!(summary["baseline"], baseline, "{flags}");
        assert_eq!(warns(&summary, baseline), !flags.is_empty(), "{summary}");
    }
}

#[test]
fn a_column_that_has_left_the_training_data_is_named() {
    let sandbox = Sandbox::new();
    let write = |name: &str, first: usize, unit: f64, city: &str, has_age: bool| {
        sandbox.table(name, "price,city,age,y", first..first + 500, |row| {
            let age = if has_age { noise(row, 1).to_string() } else { String::new() };
            format!(
                "{},{city}{},{age},{}",
                unit * (50.0 + 20.0 * noise(row, 0)),
                row % 5,
                u8::from(noise(row, 0) > 0.0)
            )
        });
    };
    write("past.csv", 0, 1.0, "c", true);
    sandbox.ok("onlearn train past.csv -a ftrl -o m.ol");
    for (unit, city, has_age, column) in [
        (1.0, "c", true, ""),
        (100.0, "c", true, "price"),
        (0.01, "c", true, "price"),
        (1.0, "C-", true, "city"),
        (1.0, "c", false, "age"),
    ] {
        write("next.csv", 500, unit, city, has_age);
        for line in
            ["onlearn predict m.ol next.csv", "onlearn test m.ol next.csv", "cat next.csv | onlearn predict m.ol -"]
        {
            let err = sandbox.ok(line).err;
            let named: Vec<&str> = err
                .lines()
                .filter(|line| line.contains("left the training"))
                .filter_map(|line| line.split('\'').nth(1))
                .collect();
            assert_eq!(named.concat(), column, "{line}: {err}");
        }
    }
}

#[test]
fn auto_keeps_the_best_pass_and_a_named_learner_is_warned() {
    let sandbox = Sandbox::new();
    let header: String = (0..100).map(|column| format!("x{column},")).chain(["y".into()]).collect();
    sandbox.table("wide.csv", &header, 0..300, |row| {
        (0..100)
            .map(|column| format!("{},", noise(row, column)))
            .chain([(noise(row, 0) + 2.0 * noise(row, 500)).to_string()])
            .collect()
    });
    assert_eq!(sandbox.json("onlearn train wide.csv --passes 10 -o many.ol")["passes"], 1);
    sandbox.ok("onlearn train wide.csv -o one.ol && cmp one.ol many.ol");
    let overfitted = sandbox.json("onlearn train wide.csv -a krls --passes 8 -o many.ol");
    assert!(warns(&overfitted, "later passes hurt") && overfitted["passes"] == 8, "{overfitted}");
    assert_eq!(sandbox.json("onlearn inspect many.ol --top 0")["rows"], 2400);
    assert!(!warns(&sandbox.json("onlearn train data/digits.libsvm -a pa1 --passes 3"), "later passes"));
}

#[test]
fn a_loss_is_minimised_and_reported() {
    let sandbox = Sandbox::new();
    let count = |row: usize| (4.0 * (1.0 + noise(row, 0)) * (1.0 + noise(row, 1))).floor();
    sandbox.table("counts.csv", "x,y", 0..3000, |row| format!("{},{}", noise(row, 0), count(row)));
    let summary = sandbox.json("onlearn train counts.csv --loss quantile=0.9 --predictions out.txt");
    let text = String::from_utf8(sandbox.read("out.txt")).unwrap();
    let gaps: Vec<f64> =
        text.lines().enumerate().map(|(row, line)| count(row) - line.parse::<f64>().unwrap()).collect();
    let pinball = gaps.iter().map(|gap| (0.9 * gap).max(-0.1 * gap)).sum::<f64>() / 3000.0;
    assert!((number(&summary["loss"]) - pinball).abs() < 1e-9, "{summary}");
    assert!((100..450).contains(&gaps.iter().filter(|&&gap| gap > 1e-9).count()));

    let shown = sandbox.ok("onlearn train counts.csv --loss quantile=0.9").out;
    let baseline = shown.lines().skip_while(|line| !line.starts_with("loss")).nth(1).unwrap();
    let baseline: f64 = baseline.split_whitespace().nth(1).unwrap().parse().unwrap();
    assert!((1.5 * pinball..10.0 * pinball).contains(&baseline), "{shown}");

    sandbox.write("negative.csv", "x,y\n1,2\n2,0\n3,-1\n");
    sandbox.fails("onlearn train negative.csv --loss poisson", 1, &["negative.csv:4", "poisson"]);
}
