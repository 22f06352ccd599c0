//! Each command's main job.

use crate::sandbox::{Sandbox, stream};
use serde_json::json;

#[test]
fn a_worked_perceptron_example() {
    let sandbox = Sandbox::new();
    sandbox.write("a.libsvm", "-1 1:1\n+1 2:1\n-1 1:1 2:2\n+1 2:1\n");
    let result = sandbox.json("onlearn train a.libsvm -a Perceptron_c -o m.ol --predictions p.txt");
    assert_eq!((&result["rows"], &result["features"], &result["task"]), (&json!(4), &json!(2), &json!("binary")));
    assert_eq!((&result["mistakes"], &result["updates"]), (&json!(1), &json!(1)));
    assert_eq!(sandbox.read("p.txt"), b"+1\n+1\n-1\n+1\n");
    assert_eq!(sandbox.ok("onlearn predict m.ol a.libsvm --scores").out, "-1\t-1\n+1\t0\n-1\t-1\n+1\t0\n");
    assert_eq!(sandbox.json("onlearn test m.ol a.libsvm")["confusion"], json!([[2, 0], [0, 2]]));
    assert_eq!(sandbox.json("onlearn inspect m.ol")["weights"], json!([{"feature": "1", "weight": -1.0}]));
}

#[test]
fn the_default_learner_beats_the_baseline_in_every_task() {
    let sandbox = Sandbox::new();
    for (file, error) in [("phishing.csv", "mistake_rate"), ("digits.libsvm", "mistake_rate"), ("diabetes.csv", "mse")]
    {
        let result = sandbox.json(&format!("onlearn train data/{file}"));
        assert_eq!(result["algorithm"], "auto");
        assert!(result["leader"].is_string());
        assert!(
            result[error].as_f64().unwrap() < 0.65 * result[format!("baseline_{error}")].as_f64().unwrap(),
            "{result}"
        );
    }
}

#[test]
fn probabilities_sum_to_one_and_favour_the_prediction() {
    let sandbox = Sandbox::new();
    sandbox.ok("onlearn train data/digits.libsvm -a pa1 -o m.ol");
    let out = sandbox.ok("onlearn predict m.ol data/digits.libsvm --proba").out;
    assert_eq!(out.lines().count(), 1797);
    for line in out.lines() {
        let cells: Vec<f64> = line.split('\t').map(|cell| cell.parse().unwrap()).collect();
        assert!((cells[1..].iter().sum::<f64>() - 1.0).abs() < 1e-9);
        assert!(cells[1..].iter().all(|&other| other <= cells[1 + cells[0] as usize]));
    }
}

#[test]
fn resuming_writes_the_same_file_as_one_run() {
    let sandbox = Sandbox::new();
    sandbox.ok("head -900 data/digits.libsvm > a; tail -n +901 data/digits.libsvm > b");
    for flags in ["-a pa1", "-a scw1 --balance", "-a arow -p covariance=diagonal --scale standard --intercept"] {
        sandbox.ok(&format!("onlearn train a b {flags} -o whole.ol; onlearn train a {flags} -o m.ol"));
        sandbox.ok(&format!("onlearn train b --resume m.ol {flags} -o m.ol"));
        let scores = |model: &str| sandbox.ok(&format!("onlearn predict {model} a --proba")).out;
        assert!(scores("m.ol") == scores("whole.ol"), "{flags}");
    }
    sandbox.fails("onlearn train b --resume m.ol -a pa1", 2, &["-a differs"]);
    sandbox.fails("onlearn train b --resume m.ol -p r=3", 2, &["-p r differs"]);
}

#[test]
fn feature_names_survive_a_resume() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", &*format!("age,city,label\n{}", "1,Lille,no\n2,Oslo,yes\n".repeat(3)));
    sandbox.write("b.csv", &*format!("city,label,age\n{}", "Rome,no,3\n".repeat(3)));
    sandbox.ok("onlearn train a.csv -a arow -o m.ol; onlearn train b.csv --resume m.ol -o m.ol");
    let shown = sandbox.ok("onlearn inspect m.ol").out;
    assert!(["age", "city=Lille", "city=Oslo", "city=Rome"].iter().all(|name| shown.contains(name)), "{shown}");
}

#[test]
fn threads_pipes_and_formats_do_not_change_the_result() {
    let sandbox = Sandbox::new();
    sandbox.write("a.libsvm", stream(0..40_000, ["0", "1"]));
    let mistakes = |line: &str| sandbox.json(&format!("{line} -a cw"))["mistakes"].clone();
    let expected = mistakes("onlearn train a.libsvm --threads 1");
    assert_eq!(mistakes("onlearn train a.libsvm --threads 5"), expected);
    assert_eq!(mistakes("cat a.libsvm | onlearn train -"), expected);
    for name in ["b.csv", "b.arff.gz", "b.olb", "b.libsvm.zst"] {
        assert_eq!(mistakes(&format!("onlearn convert a.libsvm {name}; onlearn train {name}")), expected, "{name}");
    }
}

#[test]
fn shuffled_predictions_come_in_file_order() {
    let sandbox = Sandbox::new();
    let result = sandbox.json("onlearn train data/digits.libsvm -a arow --shuffle 3 --predictions p.txt");
    let wrong = sandbox.ok("cut -d' ' -f1 data/digits.libsvm | paste - p.txt | awk '$1 != $2' | wc -l").out;
    assert_eq!(wrong.trim(), result["mistakes"].to_string());
    assert_ne!(result["mistakes"], sandbox.json("onlearn train data/digits.libsvm -a arow --shuffle 4")["mistakes"]);
}

#[test]
fn passes_equal_repeating_the_file_and_report_the_first() {
    let sandbox = Sandbox::new();
    let twice = sandbox.json("onlearn train data/phishing.csv -a pa1 --passes 2 -o a.ol");
    sandbox.ok("onlearn train data/phishing.csv data/phishing.csv -a pa1 -o b.ol");
    let [a, b] = ["a", "b"].map(|name| sandbox.json(&format!("onlearn inspect {name}.ol")));
    assert!(["rows", "updates", "weights"].iter().all(|&field| !a[field].is_null() && a[field] == b[field]));
    assert_eq!(twice["mistakes"], sandbox.json("onlearn train data/phishing.csv -a pa1")["mistakes"]);
    sandbox.fails("cat data/phishing.csv | onlearn train - --passes 2", 2, &["pipe"]);
    sandbox.fails("cat data/phishing.csv | onlearn train - --scale minmax", 2, &["pipe"]);
}

#[test]
fn minmax_reports_the_loss_on_the_unit_range() {
    let result = Sandbox::new().json("onlearn train data/diabetes.csv -a rls --scale minmax");
    let range: f64 = 346.0 - 25.0;
    assert!(
        (result["scaled_mse"].as_f64().unwrap() * range.powi(2) / result["mse"].as_f64().unwrap() - 1.0).abs() < 1e-12
    );
}

#[test]
fn balance_finds_the_rare_class() {
    let sandbox = Sandbox::new();
    sandbox.ok("awk '{ $1 = ($1 == 8 && NR % 2); print }' data/digits.libsvm > rare");
    let recall = |flags: &str| {
        sandbox.json(&format!("onlearn train rare -a rls {flags}"))["balanced_accuracy"].as_f64().unwrap()
    };
    assert!(recall("--balance") > recall("") + 0.1);
}

#[test]
fn tuning_changes_only_what_was_not_set() {
    let result = Sandbox::new().json("onlearn train data/phishing.csv -a scw1 --tune -p eta=0.6");
    assert_eq!(result["params"]["eta"], 0.6);
    assert_ne!(result["params"]["C"], 1.0);
}

#[test]
fn wrong_command_lines_exit_with_2_and_name_the_nearest() {
    let sandbox = Sandbox::new();
    sandbox.fails("onlearn train data/phishing.csv -a arrow", 2, &["arow"]);
    sandbox.fails("onlearn train data/phishing.csv -a pa1 -p c=1", 2, &["'c'", "C"]);
    sandbox.fails("onlearn train data/phishing.csv -a pa1 -p C=-1", 2, &["C must be"]);
    sandbox.fails("onlearn train data/diabetes.csv -a arow", 2, &["--task"]);
    sandbox.fails("onlearn train nowhere.csv", 1, &["nowhere.csv"]);
    sandbox.fails("onlearn train data/phishing.csv -o nowhere/m.ol", 1, &["nowhere/m.ol"]);
}

#[test]
fn algorithms_and_completions_are_listed() {
    let sandbox = Sandbox::new();
    let all = sandbox.json("onlearn algorithms");
    let scw2 = all.as_array().unwrap().iter().find(|entry| entry["name"] == "scw2").unwrap();
    assert_eq!(scw2["params"]["eta"]["default"], 0.9);
    assert_eq!(sandbox.json("onlearn algorithms M_PerceptronU")[0]["name"], "m-perceptron-uniform");
    assert!(sandbox.ok("onlearn completions bash").out.contains("--checkpoint-every"));
}

#[test]
fn merged_least_squares_shards_equal_the_single_run() {
    let sandbox = Sandbox::new();
    sandbox.ok("split -n l/4 data/digits.libsvm part; for p in parta?; do onlearn train $p -a rls -o $p.ol; done");
    sandbox.ok("onlearn merge parta?.ol -o merged.ol; onlearn train data/digits.libsvm -a rls -o whole.ol");
    let scores = |model: &str| {
        let out = sandbox.ok(&format!("onlearn predict {model} data/digits.libsvm --scores")).out;
        out.split_whitespace().map(|cell| cell.parse().unwrap()).collect::<Vec<f64>>()
    };
    assert!(scores("merged.ol").iter().zip(scores("whole.ol")).all(|(merged, whole)| (merged - whole).abs() < 1e-8));
    assert_eq!(sandbox.json("onlearn inspect merged.ol")["rows"], 1797);
    sandbox.ok("onlearn train partaa -a arow -o arow.ol; onlearn train partab -a arow -p r=2 -o other.ol");
    sandbox.fails("onlearn merge whole.ol arow.ol -o m.ol", 1, &["arow.ol", "one is rls and another is m-arow"]);
    sandbox.fails("onlearn merge arow.ol other.ol -o m.ol", 1, &["-p r"]);
}

#[test]
fn shards_with_other_classes_and_categories_merge_by_name() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", format!("city,y\n{}", "Oslo,cold\nRome,warm\n".repeat(20)));
    sandbox.write("b.csv", format!("city,y\n{}", "Doha,hot\nOslo,cold\n".repeat(20)));
    sandbox.ok(
        "onlearn train a.csv -a arow -o a.ol; onlearn train b.csv -a arow -o b.ol; onlearn merge a.ol b.ol -o m.ol",
    );
    assert_eq!(sandbox.json("onlearn test m.ol a.csv b.csv")["mistakes"], 0);
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(crate::sandbox::repository().join("crates/onlearn/tests/fixtures").join(name)).unwrap()
}

#[test]
fn released_bandits_choose_as_their_release_did_and_resume() {
    let sandbox = Sandbox::new();
    let gaps = |expected: &str| {
        let found = sandbox.ok("onlearn bandit choose m.bandit log.jsonl --json").out;
        let shares = |text: &[u8]| -> Vec<f64> {
            let rows = serde_json::Deserializer::from_slice(text).into_iter::<serde_json::Value>().map(Result::unwrap);
            rows.flat_map(|row| ["a", "b", "c"].map(|action| row["probabilities"][action].as_f64().unwrap())).collect()
        };
        let (found, wanted) = (shares(found.as_bytes()), shares(&fixture(expected)));
        assert_eq!((found.len(), wanted.len()), (300, 300));
        Vec::from_iter(found.iter().zip(&wanted).map(|(a, b)| (a - b).abs()))
    };
    let of_offers = [2, 3].map(|format| ["auto", "auto-linear", "rls"].map(|name| (format, name, "offers")));
    for &(format, name, log) in of_offers.as_flattened().iter().chain(&[(3, "notes", "notes")]) {
        let path = format!("format-{format}/{name}");
        sandbox.write("m.bandit", fixture(&format!("{path}.bandit")));
        sandbox.write("log.jsonl", fixture(&format!("format-{format}/{log}-more.jsonl")));
        assert!(gaps(&format!("{path}.choices")).iter().all(|&gap| gap < 1e-4), "{path}");
        sandbox.ok("onlearn bandit train log.jsonl --resume m.bandit -o m.bandit");
        // A published learner resumes as its release did. One that tunes itself goes on by today's rules.
        let gaps = gaps(&format!("{path}.resumed-choices"));
        let is_exact = gaps.iter().all(|&gap| gap < 1e-4);
        assert!(is_exact || name != "rls" && gaps.iter().sum::<f64>() < 0.05 * 300.0, "{path}");
    }
}

#[test]
fn a_released_forecaster_forecasts_as_its_release_did() {
    let sandbox = Sandbox::new();
    sandbox.write("m", fixture("format-3/sales.forecaster")).ok("onlearn forecast --resume m --interval 0.8 -o found");
    let cells = |text: Vec<u8>| Vec::from_iter(String::from_utf8(text).unwrap().split([',', '\n']).map(str::to_owned));
    let (found, wanted) = (cells(sandbox.read("found")), cells(fixture("format-3/sales.forecasts")));
    assert!(found.len() == wanted.len() && found.len() > 20);
    for (found, wanted) in found.iter().zip(&wanted) {
        let numbers = found.parse::<f64>().ok().zip(wanted.parse::<f64>().ok());
        assert!(
            numbers.map_or(found == wanted, |(a, b)| (a - b).abs() <= 1e-5 * (1.0 + b.abs())),
            "{found} for {wanted}"
        );
    }
}

#[test]
fn no_output_replaces_a_file_of_data_and_earlier_results_are_replaced() {
    const DATA: &str = "x,y\n1,no\n2,yes\n";
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", DATA).write("b.csv", DATA).ok("onlearn train b.csv -a pa -o m.ol");
    for command in ["train -o", "train --report", "train --predictions", "predict m.ol -o"] {
        sandbox.fails(&format!("onlearn {command} a.csv b.csv"), 2, &["a.csv", "holds data"]);
    }
    assert_eq!(sandbox.read("a.csv"), DATA.as_bytes());
    for name in ["p.csv", "p.jsonl", "p.parquet"].repeat(2) {
        sandbox.ok(&format!("onlearn predict m.ol b.csv --proba -o {name}"));
    }
}
