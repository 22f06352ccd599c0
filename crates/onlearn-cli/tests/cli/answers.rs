//! Named output: ids, likeliest classes, reasons and intervals.

use crate::sandbox::{Sandbox, noise, number};
use serde_json::{Value, json};

/// Tenure matters most and has the largest unit, then the contract, and then one word of the note.
fn customers() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.table("c.csv", "customer,tenure,contract,idle,note,churn", 0..1500, |row| {
        let (is_monthly, is_angry) = (noise(row, 1) > 0.0, noise(row, 2) > 0.6);
        let risk = -3.0 * noise(row, 0) + f64::from(is_monthly) + 2.0 * f64::from(is_angry) + noise(row, 3);
        let (contract, mood) =
            (["yearly", "monthly"][usize::from(is_monthly)], ["calm", "furious"][usize::from(is_angry)]);
        let (tenure, idle, churn) =
            (5e4 * (1.0 + noise(row, 0)), noise(row, 4) / 100.0, ["no", "yes"][usize::from(risk > 1.0)]);
        format!("{row:05},{tenure:.0},{contract},{idle},the caller was {mood} about w{},{churn}", row % 40)
    });
    sandbox
}

#[test]
fn ids_are_copied_as_written_and_never_learned() {
    let sandbox = customers();
    let features =
        |flag: &str| sandbox.json(&format!("onlearn train c.csv -a arow {flag} customer -o m.ol"))["mistakes"].clone();
    assert_eq!(features("--ignore"), features("--id"));
    sandbox.write("new.csv", "tenure,contract,idle,note,customer\n1,monthly,0,a,00417\nbad,monthly,0,a,x\n1,yearly,0,a,=1+1\n2,yearly,0,a,\"NA, b\"\n");
    sandbox.ok("onlearn predict m.ol new.csv --on-error skip --proba -o out.csv");
    let text = String::from_utf8(sandbox.read("out.csv")).unwrap();
    let lines: Vec<&str> = text.lines().collect();
    assert_eq!((lines[0], lines[2], lines.len()), ("customer,prediction,probability_no,probability_yes", ",,,", 5));
    assert!(
        lines[1].starts_with("00417,") && lines[3].starts_with("'=1+1,") && lines[4].starts_with("\"NA, b\","),
        "{text}"
    );
    let records = sandbox.records("onlearn predict m.ol new.csv --on-error skip");
    assert_eq!((&records[2]["id"], &records[1]), (&json!({"customer": "=1+1"}), &json!({"prediction": null})));
    assert!(sandbox.ok("onlearn predict m.ol c.csv").out.lines().all(|line| ["no", "yes"].contains(&line)));

    sandbox.write("rows.vw", "1 'first |a x\n-1 2 second|a y\n");
    let out = sandbox.ok("onlearn train rows.vw -a pa --id tag --predictions -").out;
    assert_eq!(out, "tag,prediction\nfirst,1\nsecond,1\n");
    sandbox.write(
        "rows.jsonl",
        "{\"key\": 9007199254740993, \"x\": 1, \"y\": -1}\n{\"key\": \"a\", \"x\": -1, \"y\": 1}\n",
    );
    let out = sandbox.ok("onlearn train rows.jsonl -a pa --target y --id key --predictions -").out;
    assert!(out.starts_with("key,prediction\n9007199254740993,1\na,"), "{out}");
}

#[test]
fn every_format_holds_the_same_answers() {
    let sandbox = customers();
    sandbox.ok("onlearn train c.csv -a ftrl --id customer --text note -o m.ol");
    for format in ["csv", "tsv", "parquet", "jsonl"] {
        sandbox.ok(&format!("onlearn predict m.ol c.csv --proba --top 5 --interval 0.9 --explain 2 -o out.{format}"));
    }
    let csv = String::from_utf8(sandbox.read("out.csv")).unwrap();
    assert_eq!(csv.replace(',', "\t").as_bytes(), sandbox.read("out.tsv"));
    let header = "customer,prediction,probability_no,probability_yes,top_1,top_1_probability,top_2,top_2_probability,set,\
                  score,base,reason_1,reason_1_contribution,reason_2,reason_2_contribution,other,words_note";
    assert_eq!(csv.lines().next(), Some(header));
    let first: Value =
        serde_json::from_slice(sandbox.read("out.jsonl").split(|&byte| byte == b'\n').next().unwrap()).unwrap();
    let cells: Vec<&str> = csv.lines().nth(1).unwrap().split(',').collect();
    assert_eq!(
        (cells[3].parse(), cells[4]),
        (Ok(number(&first["probabilities"]["yes"])), first["prediction"].as_str().unwrap())
    );
    // The command reads its own Parquet file.
    let copy = |format: &str| {
        sandbox.ok(&format!("onlearn train out.{format} -a pa --target prediction --id customer,score,reason_1 --predictions - | cut -d, -f1-3")).out
    };
    assert_eq!(copy("parquet"), copy("csv"));
}

#[test]
fn training_writes_the_same_answers_whatever_else_is_asked() {
    let sandbox = Sandbox::new();
    for flags in ["-a arow", "-a arow --shuffle 3"] {
        let run = |more: &str| {
            sandbox.records(&format!("onlearn train data/digits.libsvm {flags} --predictions - --proba {more}"))
        };
        let (plain, full) = (run(""), run("--top 3 --interval 0.9"));
        assert_eq!(plain.len(), 1797);
        for (plain, full) in plain.iter().zip(&full) {
            assert_eq!(
                (&plain["probabilities"], &plain["prediction"]),
                (&full["probabilities"], &full["top"][0]["class"])
            );
            assert_eq!(full["set"][0], full["prediction"]);
        }
    }
    sandbox.table("late.csv", "x,y", 0..10_500, |row| {
        format!("{},{}", noise(row, 0), ["a", "b", "c", "d"][if row < 10_400 { row % 3 } else { 3 }])
    });
    let train = "-a pa --proba --output-format csv --predictions out.csv";
    sandbox.ok(&format!("onlearn train late.csv {train} && head -1 out.csv | grep probability_d"));
    assert!(sandbox.ok(&format!("cat late.csv | onlearn train - {train}")).err.contains("'d' came after the header"));
}

#[test]
fn reasons_add_up_and_name_the_columns_and_words_that_matter() {
    let sandbox = customers();
    sandbox.ok("head -60 c.csv > few.csv");
    for algorithm in ["auto", "auto-linear", "arow --scale standard --intercept"] {
        sandbox.ok(&format!("onlearn train c.csv -a {algorithm} --id customer --text note -o m.ol"));
        let importance = sandbox.json("onlearn inspect m.ol")["importance"].clone();
        assert_eq!(
            (&importance[0]["column"], &importance[3]["column"]),
            (&json!("tenure"), &json!("idle")),
            "{algorithm}"
        );
        let mut furious = 0;
        for count in ["2", "all"] {
            for record in sandbox.records(&format!("onlearn predict m.ol few.csv --proba --explain {count}")) {
                let parts = record["contributions"].as_object().unwrap();
                let sum = number(&record["base"]) + parts.values().map(number).sum::<f64>() + number(&record["other"]);
                let odds = number(&record["probabilities"]["yes"]) / number(&record["probabilities"]["no"]);
                assert!((sum - number(&record["score"])).abs() < 1e-9 && (sum - odds.ln()).abs() < 1e-6, "{record}");
                assert_eq!(parts.len(), if count == "2" { 2 } else { 4 });
                assert!(count == "2" || number(&record["other"]).abs() < 1e-9, "{record}");
                let mut words = record["words"]["note"].as_object().into_iter().flatten();
                furious += usize::from(words.any(|(word, effect)| word.contains("furious") && number(effect) > 0.0));
            }
        }
        assert!(furious >= 8, "{algorithm}: {furious}");
    }
    let online = sandbox.records("onlearn train few.csv -a ftrl --id customer --explain 1 --predictions -");
    assert!(online[0].get("score").is_none() && online[50]["contributions"].as_object().unwrap().len() == 1);
}

#[test]
fn intervals_cover_at_any_level_follow_the_row_and_adapt() {
    let sandbox = Sandbox::new();
    let line = |row: usize, spread: f64| {
        format!("{},{}", noise(row, 0), (10.0 + 9.0 * noise(row, 0)) * (1.0 + spread * noise(row, 1)))
    };
    sandbox
        .table("past.csv", "x,y", 0..6000, |row| line(row, 0.2))
        .table("next.csv", "x,y", 6000..10_000, |row| line(row, 0.2));
    sandbox.table("wilder.csv", "x,y", 0..8000, |row| line(row, if row < 4000 { 0.05 } else { 0.5 }));
    sandbox.ok("onlearn train past.csv -a rls -o m.ol");
    for level in [0.5, 0.9, 0.98] {
        for run in [
            "test m.ol next.csv",
            "train past.csv -a rls",
            "train past.csv -a rls --delay 50",
            "train wilder.csv -a rls",
        ] {
            let coverage = number(&sandbox.json(&format!("onlearn {run} --interval {level}"))["coverage"]);
            assert!((coverage - level).abs() < 0.035, "{run} at {level}: {coverage}");
        }
    }
    sandbox.write("ends.csv", "x\n-0.9\n0.9\n");
    let ends = sandbox.records("onlearn predict m.ol ends.csv --interval 0.9");
    let width = |at: usize| number(&ends[at]["upper"]) - number(&ends[at]["lower"]);
    assert!(width(1) > 4.0 * width(0), "{ends:?}");

    let sets = sandbox.json("onlearn train data/digits.libsvm -a perceptron --interval 0.97");
    assert!(number(&sets["mistake_rate"]) > 0.1 && (number(&sets["coverage"]) - 0.97).abs() < 0.02, "{sets}");
    assert!((1.0..4.0).contains(&number(&sets["mean_width"])), "{sets}");
}

#[test]
fn a_wrong_request_is_named() {
    let sandbox = customers();
    sandbox.ok("onlearn train c.csv -a pa -o m.ol && onlearn train data/diabetes.csv -a batch -o r.ol");
    for (line, part) in [
        ("predict m.ol c.csv --interval 90", "not 90"),
        ("test m.ol c.csv --interval -0.1", "not -0.1"),
        ("predict m.ol c.csv --explain some", "'some'"),
        ("predict m.ol c.csv --top 0", "--top"),
        ("predict m.ol c.csv --id client", "'client'"),
        ("predict m.ol c.csv --output-format xlsx", "xlsx"),
        ("predict r.ol data/diabetes.csv --top 2", "regression"),
        ("predict r.ol data/diabetes.csv --interval 0.9", "has none"),
        ("train c.csv --explain 2", "--predictions"),
        ("train data/digits.libsvm --id x", "--id"),
        ("train data/diabetes.csv --loss quantile=2", "quantile=2"),
        ("train data/diabetes.csv --loss absolute -a rls", "rls takes no --loss"),
        ("train c.csv --loss poisson --task binary", "--loss is for regression"),
    ] {
        sandbox.fails(&format!("onlearn {line}"), 2, &[part]);
    }
}
