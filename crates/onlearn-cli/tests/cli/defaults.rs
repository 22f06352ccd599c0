//! Ordinary data that must give the right model and honest figures with no flag.

use crate::sandbox::{Sandbox, noise, number};
use serde_json::Value;

/// A name, and the cell of each row.
type Column<T> = (&'static str, fn(usize) -> T);

fn notices(run: &Value) -> String {
    run["notices"].to_string()
}

/// The rows of `line`, as they come in `mixed.csv` and by `key` in `sorted.csv`, and further ones in `new.csv`.
fn sorted_and_mixed(header: &str, line: impl Fn(usize) -> String, key: impl Fn(&str) -> String) -> Sandbox {
    let (sandbox, mut lines) = (Sandbox::new(), Vec::from_iter((0..1200).map(&line)));
    lines.sort_by_key(|line| key(line));
    sandbox.table("mixed.csv", header, 0..1200, &line).table("new.csv", header, 2000..3000, &line);
    sandbox.table("sorted.csv", header, 0..1200, |row| lines[row].clone());
    sandbox
}

#[test]
fn a_table_that_is_sorted_by_its_class_a_group_or_a_column_saves_as_good_a_model() {
    let line = |row| {
        let (town, size) = ((1.5 + 1.49 * noise(row, 0)) as usize, (50.0 + 40.0 * noise(row, 1)).round());
        let is_sold = town as f64 - size / 25.0 + 1.0 + noise(row, 2) + noise(row, 3) > 0.0;
        format!("{},{size},{},{}", ["York", "Bath", "Hull"][town], noise(row, 2), ["no", "yes"][usize::from(is_sold)])
    };
    for (column, named) in [(3, "by class"), (0, "by column 'town'"), (1, "by column 'size'")] {
        let sandbox = sorted_and_mixed("town,size,a,sold", line, |line| line.split(',').nth(column).unwrap().into());
        for learner in ["auto", "logistic"] {
            let loss = |train: &str| {
                let run = sandbox.json(&format!("{train} -a {learner} -o m.ol"));
                (number(&sandbox.json("onlearn test m.ol new.csv")["log_loss"]), run)
            };
            let ((mixed, plain), (sorted, run)) = (loss("onlearn train mixed.csv"), loss("onlearn train sorted.csv"));
            assert!(sorted < 1.07 * mixed, "{learner} {named}: {sorted} against {mixed}");
            assert!(notices(&run).contains(named) && !notices(&plain).contains("sorted"), "{run}");
            assert_eq!(loss("cat sorted.csv | onlearn train -").0, sorted);
            // The errors stay those of the file's order, and the frozen one is the model's.
            assert!(column != 3 || number(&run["auc"]) > 0.99, "{run}");
            assert!((number(&run["frozen_log_loss"]) / sorted - 1.0).abs() < 0.2, "{run}");
        }
    }
}

#[test]
fn sorted_rows_are_learned_anew_by_a_resumed_model_and_past_the_memory() {
    let line = |row| {
        let cells = [0, 1, 2].map(|column| noise(row, column));
        format!("{},{},{},{}", cells[0], cells[1], cells[2], u8::from(cells[0] - cells[1] + noise(row, 3) > 0.0))
    };
    let sandbox = sorted_and_mixed("a,b,c,y", line, |line| line.rsplit(',').next().unwrap().into());
    sandbox.table("first.csv", "a,b,c,y", 4000..4300, line);
    for learner in ["auto", "logistic"] {
        let loss = |train: &str| {
            assert_eq!(sandbox.ok(&format!("{train} -o m.ol --quiet")).err, "", "{train}");
            number(&sandbox.json("onlearn test m.ol new.csv")["log_loss"])
        };
        sandbox.ok(&format!("onlearn train first.csv -a {learner} -o first.ol"));
        let mixed = loss("onlearn train mixed.csv --resume first.ol");
        for train in
            ["onlearn train sorted.csv --resume first.ol", "cat sorted.csv | onlearn train - --resume first.ol"]
        {
            assert!(loss(train) < 1.05 * mixed, "{learner}: {train}");
            assert_eq!(sandbox.json("onlearn inspect m.ol")["rows"], 1500);
        }
        for source in ["sorted.csv", "- < sorted.csv"].iter().filter(|_| learner != "auto") {
            // The second takes more portions than readings.
            for memory in ["64K", "4K"] {
                let train = format!("onlearn train {source} -a logistic --max-memory {memory}");
                assert!(loss(&train) < 1.05 * mixed, "{train}");
                assert_eq!(sandbox.json("onlearn inspect m.ol")["rows"], 1200);
            }
        }
    }
}

#[test]
fn a_resumed_model_that_is_too_large_to_hold_twice_learns_sorted_rows_anew() {
    let line = |row| {
        let cells = [0, 1].map(|column| noise(row, column));
        format!("{} 1:{} 2:{} 30000:1", u8::from(cells[0] - cells[1] + noise(row, 2) > 0.0), cells[0], cells[1])
    };
    let sandbox = sorted_and_mixed("# rows", line, |line| line[..1].into());
    sandbox
        .table("first.csv", "# rows", 4000..4300, line)
        .ok("onlearn train first.csv --format libsvm -a pa1 -o first.ol");
    let [small, large] = ["800K", "1G"].map(|memory| {
        let run = sandbox
            .json(&format!("onlearn train sorted.csv --format libsvm --resume first.ol --max-memory {memory} -o m.ol"));
        assert!(notices(&run).contains("anew"), "{run}");
        sandbox.read("m.ol")
    });
    assert!(small == large);
}

#[test]
fn a_huge_value_stops_a_resumed_model_as_it_does_a_new_one() {
    let line = |row| format!("{},{}", if row == 350 { 1e9 } else { noise(row, 0) }, u8::from(noise(row, 0) > 0.0));
    let sandbox = Sandbox::new();
    sandbox.table("a.csv", "x,y", 0..300, line).table("b.csv", "x,y", 300..600, line);
    sandbox.ok("onlearn train a.csv -a arow -o m.ol");
    let before = sandbox.read("m.ol");
    for flags in ["", "--shuffle 1"] {
        sandbox.fails(&format!("onlearn train b.csv --resume m.ol -o m.ol {flags}"), 1, &["'x'", "--keep-huge"]);
    }
    assert_eq!(sandbox.read("m.ol"), before);
    assert!(sandbox.ok("onlearn train b.csv --resume m.ol --keep-huge").err.contains("never recover"));
    sandbox.ok("onlearn train a.csv -a arow --scale none -o m.ol");
    assert!(sandbox.ok("onlearn train b.csv --resume m.ol").err.contains("never recover"));
}

#[test]
fn a_file_that_is_converted_like_another_has_its_numbers() {
    let (header, first, second) =
        ("town,size,y\n", "York,1,no\nBath,2,yes\nHull,3,maybe\n", "Hull,4,yes\nRye,5,no\nYork,6,yes\n");
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", [header, first].concat()).write("b.csv", [header, second].concat());
    sandbox.write("both.csv", [header, first, second].concat()).ok("onlearn convert both.csv both.libsvm");
    assert!(sandbox.ok("onlearn convert a.csv a.libsvm").err.contains("--like"));
    assert!(!sandbox.ok("onlearn convert b.csv b.libsvm --like a.csv").err.contains("--like"));
    assert_eq!([sandbox.read("a.libsvm"), sandbox.read("b.libsvm")].concat(), sandbox.read("both.libsvm"));
    sandbox.fails("onlearn convert b.csv b.arff --like a.csv", 2, &["--like"]);
}

#[test]
fn rows_that_follow_a_clock_keep_their_order() {
    let sandbox = Sandbox::new();
    let clocks: [Column<usize>; 3] =
        [("Time", |row| row * row / 900), ("n", |row| 5 * row), ("sent", |row| 1_700_000_000 + row * row)];
    for (name, clock) in clocks {
        let line = |row| format!("{},{},{},{}", clock(row), row / 300, noise(row, 0), noise(row, 0) * row as f64);
        let run = sandbox.table("a.csv", &format!("{name},era,a,y"), 0..900, line).json("onlearn train a.csv -a pa1");
        assert!(!notices(&run).contains("sorted"), "{run}");
    }
}

#[test]
fn a_column_that_gives_the_target_away_is_named() {
    let sandbox = Sandbox::new();
    let has_left = |row| noise(row, 0) + noise(row, 1) > 0.5;
    let leaks: [(&dyn Fn(usize) -> String, bool); 3] = [
        (&|row| if has_left(row) { ["price", "moved"][row % 2] } else { "none" }.into(), true),
        (&|row| if has_left(row) { noise(row, 2).to_string() } else { String::new() }, true),
        (&|row| noise(row, 1).to_string(), false),
    ];
    for (cell, is_leak) in leaks {
        sandbox.table("a.csv", "a,why,y", 0..600, |row| format!("{},{},{}", noise(row, 0), cell(row), has_left(row)));
        let said = notices(&sandbox.json("onlearn train a.csv -a pa1"));
        assert_eq!(said.contains("'why' alone predicts"), is_leak, "{said}");
    }
}

#[test]
fn trees_split_on_numbers_of_any_offset_and_scale_also_once_merged() {
    let sandbox = Sandbox::new();
    let spellings: [fn(f64) -> String; 3] =
        [|a| format!("{}", 4e12 + 1000.0 * a), |a| format!("{a}e-60"), |a| format!("{a}e60")];
    for spell in spellings {
        let line = |row| {
            format!("{},{},{}", spell(noise(row, 0)), noise(row, 1), (noise(row, 0) > 0.0) != (noise(row, 1) > 0.0))
        };
        for (name, first) in [("a", 0), ("b", 1000), ("new", 2000)] {
            sandbox.table(name, "a,b,y", first..first + 700, line);
        }
        sandbox.ok("for n in a b; do onlearn train $n -a boost -o $n.ol; done; onlearn merge a.ol b.ol -o both.ol");
        for model in ["a.ol", "both.ol"] {
            let rate = number(&sandbox.json(&format!("onlearn test {model} new"))["mistake_rate"]);
            assert!(rate < 0.08, "{model}, {}: {rate}", spell(0.5));
        }
    }
}

#[test]
fn trees_take_a_cell_that_training_never_missed_for_a_typical_one() {
    let sandbox = Sandbox::new();
    let line = |row: usize| {
        let (size, grade) = (noise(row, 0), [1, 1, 1, 0, 2][row % 5]);
        format!("{size},{},{}", ["low", "usual", "high"][grade], 10.0 * size + 10.0 * grade as f64)
    };
    sandbox.table("a.csv", "size,grade,y", 0..1500, line).write("new.csv", "size,grade\n,usual\n0,\n0,odd\n");
    let out = sandbox.ok("onlearn train a.csv -a boost -o m.ol >&2; onlearn predict m.ol new.csv").out;
    assert!(out.lines().filter(|line| (line.parse::<f64>().unwrap() - 10.0).abs() < 1.5).count() == 3, "{out}");
}

#[test]
fn intervals_hold_for_a_noisy_group_and_are_narrow_for_a_quiet_one() {
    let sandbox = Sandbox::new();
    let line = |row: usize, is_noisy: bool| {
        let error = (noise(row, 2) + noise(row, 3)) * if is_noisy { 10.0 } else { 0.5 };
        format!("{},{},{}", noise(row, 4) + if is_noisy { 3.0 } else { 0.0 }, noise(row, 1), noise(row, 1) + error)
    };
    sandbox.table("a.csv", "depth,a,y", 0..2500, |row| line(row, noise(row, 0) > 0.6));
    sandbox.table("noisy", "depth,a,y", 3000..3500, |row| line(row, true));
    sandbox.table("quiet", "depth,a,y", 3000..3500, |row| line(row, false));
    for flags in ["-a boost", "-a rls", "-a rls --delay 5"] {
        sandbox.ok(&format!("onlearn train a.csv {flags} -o m.ol"));
        for (name, widest) in [("noisy", 35.0), ("quiet", 3.0), ("noisy --fresh", 35.0)] {
            let run = sandbox.json(&format!("onlearn test m.ol {name} --interval 0.9"));
            assert!(number(&run["coverage"]) > 0.83 && number(&run["mean_width"]) < widest, "{flags}, {name}: {run}");
        }
    }
}

#[test]
fn the_intervals_of_a_learner_that_tracks_a_drift_hold_for_later_rows() {
    let sandbox = Sandbox::new();
    let line =
        |row: usize| format!("{},{}", noise(row, 0), noise(row, 0) + (row as f64 / 150.0).sin() + 0.1 * noise(row, 1));
    sandbox.table("past", "a,y", 0..2000, line).table("later", "a,y", 2000..3000, line);
    sandbox.ok("onlearn train past -a rls -p forgetting=0.9 -o m.ol");
    let run = sandbox.json("onlearn test m.ol later --interval 0.9");
    assert!(number(&run["coverage"]) > 0.85 && number(&run["mean_width"]) < 4.5, "{run}");
}

#[test]
fn intervals_and_sets_allow_for_a_drift_that_is_slower_than_the_latest_rows() {
    let sandbox = Sandbox::new();
    let value = |row: usize| noise(row, 0) + (row as f64 / 3000.0).sin() + 0.1 * noise(row, 1);
    for (has_classes, flags) in [(false, "-a rls -p forgetting=0.99 --intercept"), (true, "-a pa1 --intercept")] {
        let line = |row| format!("{},{}", noise(row, 0), if has_classes { value(row).signum() } else { value(row) });
        sandbox.table("past", "a,y", 0..23_500, line).table("later", "a,y", 23_500..42_000, line);
        sandbox.ok(&format!("onlearn train past {flags} -o m.ol"));
        let run = sandbox.json("onlearn test m.ol later --interval 0.9");
        assert!((0.83..0.99).contains(&number(&run["coverage"])), "{run}");
    }
}

#[test]
fn sets_hold_a_rare_class() {
    let sandbox = Sandbox::new();
    let line = |row: usize, is_late: bool| {
        format!("{},{}", noise(row, 1) + noise(row, 2) + f64::from(is_late), ["on time", "late"][usize::from(is_late)])
    };
    sandbox.table("a.csv", "a,y", 0..8000, |row| line(row, noise(row, 0) > 0.94));
    sandbox.table("late", "a,y", 9000..9500, |row| line(row, true));
    for flags in ["-a logistic", "-a logistic --delay 5 --interval 0.9"] {
        sandbox.ok(&format!("onlearn train a.csv {flags} -o m.ol"));
        for horizon in ["", "--fresh"] {
            let coverage =
                number(&sandbox.json(&format!("onlearn test m.ol late --interval 0.9 {horizon}"))["coverage"]);
            assert!((0.83..0.97).contains(&coverage), "{flags} {horizon}: {coverage}");
        }
    }
}

#[test]
fn a_rare_strong_column_has_its_true_share_of_the_importance() {
    let sandbox = Sandbox::new();
    for offset in [200, 333, 471] {
        let is_sale = |row: usize| u32::from(row % 500 == offset);
        let line =
            |row| format!("{},{},{}", is_sale(row), noise(row, 0), f64::from(200 * is_sale(row)) + noise(row, 0));
        sandbox.table("a.csv", "sale,a,y", 0..6000, line).ok("onlearn train a.csv -a rls -o m.ol");
        let importance = &sandbox.json("onlearn inspect m.ol")["importance"];
        let sale = importance.as_array().unwrap().iter().find(|it| it["column"] == "sale").unwrap();
        // Between two rows, it moves the score by 0.8 on average, and the other column by 2/3.
        assert!((number(&sale["share"]) - 0.545).abs() < 0.15, "{importance}");
    }
}

#[test]
fn learners_with_no_constant_for_a_weight_follow_the_heavy_rows() {
    let sandbox = Sandbox::new();
    let line = |row: usize, weight: usize| {
        let is_heavy = row % 4 == 1;
        format!(
            "{},{},{},{}",
            noise(row, 0),
            noise(row, 1),
            if is_heavy { weight } else { 3 },
            (noise(row, 0) > 0.0) == is_heavy
        )
    };
    sandbox
        .table("uneven", "a,b,w,y", 0..800, |row| line(row, 3000))
        .table("even", "a,b,w,y", 0..800, |row| line(row, 3));
    for learner in ["pa", "romma", "aromma", "sop", "narow", "iellip", "cw"] {
        let mistakes = |flags: &str| number(&sandbox.json(&format!("onlearn train {flags} -a {learner}"))["mistakes"]);
        // The light rows have the opposite rule.
        assert!(mistakes("uneven --weight w") > 540.0, "{learner}");
        assert_eq!(mistakes("even --weight w"), mistakes("even --ignore w"));
    }
}

#[test]
fn models_that_went_on_from_one_are_merged_only_with_it() {
    let sandbox = Sandbox::new();
    for (name, first) in [("base", 0), ("a", 300), ("b", 600)] {
        sandbox.table(name, "x,y", first..first + 300, |row| format!("{},{}", noise(row, 0), noise(row, 1)));
    }
    sandbox
        .ok("onlearn train base -a rls -o base.ol; for n in a b; do onlearn train $n --resume base.ol -o $n.ol; done");
    sandbox.fails("onlearn merge a.ol b.ol -o all.ol", 1, &["twice", "--base"]);
    sandbox.ok("onlearn merge a.ol b.ol --base base.ol -o all.ol");
    assert_eq!(sandbox.json("onlearn inspect all.ol")["rows"], 900);
}

#[test]
fn lists_of_numbers_in_csv_are_read_as_in_json() {
    let sandbox = Sandbox::new();
    let cells = |row| ([0, 1, 2].map(|at| format!("{:.3}", noise(row, at))), noise(row, 0) - noise(row, 2));
    let lines = (0..200).map(cells).map(|(v, y)| format!("{{\"v\": [{}], \"y\": {y}}}\n", v.join(", ")));
    let expected =
        sandbox.write("a.jsonl", lines.collect::<String>()).json("onlearn train a.jsonl -a rls")["mse"].clone();
    for between in [", ", " "] {
        sandbox.table("a.csv", "v,y", 0..200, |row| format!("\"[{}]\",{}", cells(row).0.join(between), cells(row).1));
        assert_eq!(sandbox.json("onlearn train a.csv -a rls")["mse"], expected);
    }
}

#[test]
fn labels_that_may_be_counts_name_the_flag_and_even_classes_do_not() {
    let sandbox = Sandbox::new();
    let count = |row: usize| (15.0 + 5.0 * (0..3).map(|at| noise(row, at)).sum::<f64>()).round().clamp(3.0, 27.0) - 2.0;
    sandbox.table("counts", "a,y", 0..5000, |row| format!("{},{}", noise(row, 0), count(row)));
    sandbox.fails("onlearn train counts -a pa1", 2, &["--task regression", "--task multiclass"]);
    sandbox.table("letters", "a,y", 0..2000, |row| {
        format!("{},{}", noise(row, 0), (13.5 + 12.99 * noise(row, 1)).round())
    });
    assert_eq!(sandbox.json("onlearn train letters -a pa1")["task"], "multiclass");
}

#[test]
fn a_final_stop_makes_no_other_class() {
    let sandbox = Sandbox::new();
    let line = |row| format!("{},{}", noise(row, 0), if noise(row, 0) > 0.0 { ">50K" } else { "<=50K" });
    sandbox.table("a", "a,y", 0..200, line).table("stops", "a,y", 0..200, |row| line(row) + ".");
    sandbox.ok("onlearn train a -a arow -o m.ol");
    assert_eq!(sandbox.json("onlearn test m.ol stops")["mistakes"], sandbox.json("onlearn test m.ol a")["mistakes"]);
}

#[test]
#[cfg(target_os = "linux")]
fn an_output_that_is_a_mounted_file_gets_the_model() {
    let sandbox = Sandbox::new();
    if sandbox.run("unshare -rm mount --bind data data").status != Some(0) {
        return eprintln!("skipped: this system allows no private mounts");
    }
    sandbox.ok("onlearn train data/phishing.csv -a arow -o expected.ol; mkdir box; touch box/m.ol");
    for earlier in [0, 1 << 20] {
        sandbox.write("outside.ol", vec![b'x'; earlier]);
        sandbox.ok(
            "unshare -rm sh -c 'mount --bind outside.ol box/m.ol; onlearn train data/phishing.csv -a arow -o box/m.ol'",
        );
        assert!(sandbox.read("outside.ol") == sandbox.read("expected.ol"));
        assert_eq!(sandbox.ok("ls -A box").out, "m.ol\n");
    }
}

#[test]
fn the_serial_dates_of_a_spreadsheet_are_the_times_that_they_stand_for() {
    let sandbox = Sandbox::new();
    // 45292 is the first of January 2024.
    let cells = |row: usize| format!("{},{}", noise(row, 0), row as f64 / 10.0 + noise(row, 0));
    sandbox.table("iso", "Date,a,y", 0..120, |row| format!("2024-01-{:02},{}", 1 + row / 4, cells(row)));
    sandbox.table("serial", "Date,a,y", 0..120, |row| format!("{},{}", 45_292 + row / 4, cells(row)));
    let train = |name: &str| sandbox.json(&format!("onlearn train {name} -a rls --time Date --delay 2d -o m.ol"));
    assert_eq!(train("serial")["mse"], train("iso")["mse"]);
    assert_eq!(sandbox.ok("onlearn predict m.ol serial").out, sandbox.ok("onlearn predict m.ol iso").out);
}

#[test]
fn a_last_column_that_nobody_would_predict_is_not_taken_for_the_target() {
    let sandbox = Sandbox::new();
    let cells: [Column<String>; 3] = [
        ("joined", |row| format!("2024-01-{:02}", 1 + row * 7 % 28)),
        ("customer", |row| format!("C{row}")),
        ("id", |row| row.to_string()),
    ];
    for (name, cell) in cells {
        sandbox.table("a", &format!("left,a,{name}"), 0..150, |row| {
            format!("{},{},{}", row % 2, noise(row, 0), cell(row))
        });
        sandbox.fails("onlearn train a", 2, &[name, "--target"]);
    }
}

#[test]
fn a_column_that_is_named_as_an_outcome_is_not_passed_over_for_the_last() {
    let sandbox = Sandbox::new();
    let line = |row| format!("{},{},{}", u8::from(noise(row, 0) > 0.0), noise(row, 0), u8::from(noise(row, 1) > 0.0));
    for name in ["Survived", "is_fraud"] {
        sandbox.table("a", &format!("{name},fare,port"), 0..50, line).fails("onlearn train a", 2, &[name, "--target"]);
    }
    for header in ["clicked,price,converted", "response_time,fare,port"] {
        sandbox.table("a", header, 0..50, line).ok("onlearn train a -a pa1");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_save_clears_away_the_copy_that_a_killed_one_left() {
    let sandbox = Sandbox::new();
    sandbox.ok("mkdir box; cp data/phishing.csv box/.m.ol.backup; onlearn train data/phishing.csv -a pa1 -o box/m.ol");
    sandbox.ok("cp box/m.ol box/.m.ol.onlearn-new; onlearn train data/phishing.csv -a arow -o box/m.ol");
    assert_eq!(sandbox.ok("LC_ALL=C ls -A box").out, ".m.ol.backup\nm.ol\n");
    assert_eq!(sandbox.json("onlearn inspect box/m.ol")["algorithm"], "arow");
}

#[test]
fn a_row_of_bare_separators_keeps_its_line_and_is_pointed_out() {
    let sandbox = Sandbox::new();
    sandbox.table("a", "a,b,y", 0..50, |row| format!("{},{},{}", noise(row, 0), noise(row, 1), noise(row, 0)));
    let run =
        sandbox.write("new", "a,b\n0,0\n,\n,\n").ok("onlearn train a -a rls -o m.ol >&2; onlearn predict m.ol new");
    assert!(run.out.lines().count() == 3 && run.err.contains("2 rows are empty"), "{}", run.err);
}
