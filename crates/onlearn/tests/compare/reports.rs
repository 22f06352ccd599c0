use super::*;
use onlearn::{Algorithm, Example, Model, Ranking, Task};

const HOSTILE: &str = "=</svg><script>|\\input{x}\u{1b}[31m\n";

#[test]
fn the_json_has_the_promised_fields_and_reads_back() {
    let comparison = run(&bundled("phishing.csv"), &named("arow,pa"));
    let json: serde_json::Value = serde_json::from_str(&comparison.to_json()).unwrap();
    assert_eq!((&json["rows"], &json["task"], &json["runs"]), (&1250.into(), &"binary".into(), &3.into()));
    let result = &json["results"][0];
    assert!(result["algorithm"] == "arow" && result["params"]["r"].is_number());
    let last = |name: &str| result["curve"][name].as_array().unwrap().last().unwrap();
    assert_eq!(last("rows"), 1250);
    for name in ["mistake_rate", "updates", "seconds"] {
        assert!(result[name]["std"].as_f64().unwrap() > 0.0 && *last(name) == result[name]["mean"], "{name}");
    }
    assert_eq!(Comparison::from_json(&comparison.to_json()).unwrap(), comparison);
}

#[test]
fn the_table_says_how_the_features_were_set() {
    let experiment = named("pa").scale(onlearn::Scale::MinMax).intercept(false).pairs(true);
    assert!(run(&bundled("phishing.csv"), &experiment).to_string().contains("--scale=minmax --no-intercept --pairs."));
}

#[test]
fn each_measure_that_a_learner_has_gets_a_figure() {
    let figures =
        |comparison: Comparison| comparison.figures().iter().map(|figure| figure.name().to_owned()).collect::<Vec<_>>();
    assert_eq!(figures(run(&bundled("phishing.csv"), &named("pa"))), ["mistake_rate", "updates", "seconds"]);
    let regression = run(&bundled("diabetes.csv"), &named("pa,b-kons,batch").tune(false));
    assert_eq!(figures(regression), ["mse", "regret", "updates", "support", "seconds", "pareto"]);
}

#[test]
fn names_stay_text_in_every_form() {
    let idle = Algorithm::from_update(HOSTILE, &[Task::Binary], |_| Ok(|_: &mut Example<'_>| Ok(false)));
    let data = bundled("phishing.csv").named(HOSTILE.replace('/', ""));
    let one = run(&data, &named("pa").algorithm(idle).command(HOSTILE));
    let several = Ranking::new(vec![one.clone(), one.clone()]);
    let svgs = several.figures().iter().map(|figure| figure.to_svg()).collect();
    let markup = [one.to_html(), several.to_html(), svgs, one.to_markdown(), several.to_markdown()];
    for (at, text) in markup.iter().enumerate() {
        assert!(text.contains("&lt;script&gt;") && text.matches("<script").count() == usize::from(at < 2), "{at}");
    }
    let latex = [one.to_latex(), several.to_latex()];
    assert!(latex.iter().all(|text| text.contains("\\textbackslash{}input\\{x\\}") && !text.contains("\\input")));
    let csv = [one.to_csv(), several.to_csv()];
    assert!(
        csv.iter().all(|text| text.lines().count() == 3 && !text.split([',', '\n']).any(|cell| cell.starts_with('=')))
    );
    let plain = [one.to_string(), several.to_string(), one.to_json(), several.to_json()];
    assert!(markup.iter().chain(&latex).chain(&csv).chain(&plain).all(|text| !text.contains('\u{1b}')));
}

#[test]
fn degenerate_data_gives_figures_with_finite_coordinates() {
    for text in ["1 1:1\n-1 1:-1\n", "1\n-1\n1\n", "2.5 1:1\n2.5 1:2\n", "0.5 1:1\n1e150 1:2\n-1e150 1:3\n"] {
        let page = run(&from_text("odd.libsvm", text), &Experiment::default().runs(2).regret(true)).to_html();
        let body = page.split_once("<main>").unwrap().1.split_once("</main>").unwrap().0;
        assert!(body.contains("<path") && !body.contains("NaN") && !body.contains("inf"), "{text}");
    }
}

#[test]
fn a_training_page_shows_the_curve_the_confusion_and_the_weights() {
    let mut model = Model::named("arow").unwrap();
    let page = model.train(path("phishing.csv")).unwrap().to_html(&model, "phishing.csv", "");
    for part in ["data-figure=\"curve\"", "data-figure=\"weights\"", "class=\"confusion\"", "popup_window"] {
        assert!(page.contains(part), "{part}");
    }
}
