use crate::bundled;
use onlearn::{Algorithm, ErrorKind, Model, PredictOptions, rules};
use std::path::{Path, PathBuf};

fn saved() -> Vec<u8> {
    let mut model = Model::new(Algorithm::of::<rules::Arow>()).unwrap();
    model.train(bundled("phishing.csv")).unwrap();
    model.to_bytes().unwrap()
}

#[test]
fn loading_and_saving_gives_the_same_bytes() {
    assert_eq!(Model::from_bytes(&saved()).unwrap().to_bytes().unwrap(), saved());
}

#[test]
fn every_cut_and_every_changed_byte_is_refused() {
    let bytes = saved();
    for at in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[at] ^= 1 << (at % 8);
        for damaged in [&bytes[..at], &changed] {
            assert_eq!(Model::from_bytes(damaged).unwrap_err().kind(), ErrorKind::Model);
        }
    }
}

#[test]
fn the_header_is_json_that_holds_the_defaults() {
    let bytes = saved();
    let header = bytes.split(|&byte| byte == b'\n').nth(1).unwrap();
    let header: serde_json::Value = serde_json::from_slice(header).unwrap();
    assert_eq!((&header["format"], &header["params"]["r"], &header["scale"]), (&3.into(), &1.0.into(), &"none".into()));
}

#[test]
fn a_model_of_a_rule_from_outside_is_not_saved_under_a_built_in_name() {
    let mut model = Model::new(Algorithm::from_rule::<rules::Pa>("arow")).unwrap();
    model.train(bundled("phishing.csv")).unwrap();
    assert!(model.to_bytes().unwrap_err().to_string().contains("not built in"));
}

fn fixtures() -> Vec<PathBuf> {
    let entries = |folder: &Path| std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let formats = entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")).filter(|path| path.is_dir());
    let files: Vec<_> =
        formats.flat_map(|folder| entries(&folder)).filter(|path| path.extension().unwrap() == "ol").collect();
    assert!(files.len() >= 32);
    files
}

/// The rows that a fixture predicts, and those that it resumes on.
fn data_of(fixture: &Path) -> [PathBuf; 2] {
    let names = match fixture.file_stem().unwrap().to_str().unwrap() {
        "words" => ["words.tsv"; 2],
        name if name.starts_with("orders-") => ["orders-rows.csv", "orders-more.csv"],
        name if name.starts_with("visits-") => ["visits-rows.csv", "visits-more.csv"],
        _ => ["rows.csv", "more.csv"],
    };
    names.map(|name| fixture.with_file_name(name))
}

/// The scores for `rows` beside those in the file `expected`.
fn scores(model: &Model, rows: &Path, expected: &Path, is_fresh: bool) -> Vec<(String, String)> {
    let cells =
        |path: &Path| std::fs::read_to_string(path).unwrap().split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    let scratch = tempfile::tempdir().unwrap();
    let options = PredictOptions::default().scores(true).fresh(is_fresh);
    model.write_predictions_with(rows, &options, scratch.path().join("scores")).unwrap();
    let (found, wanted) = (cells(&scratch.path().join("scores")), cells(expected));
    assert_eq!(found.len(), wanted.len());
    found.into_iter().zip(wanted).collect()
}

fn assert_predicts(model: &Model, rows: &Path, expected: &Path, tolerance: f64) {
    for (found, wanted) in scores(model, rows, expected, false) {
        let close = |(a, b): (f64, f64)| (a - b).abs() <= tolerance * (1.0 + b.abs());
        let numbers = found.parse().ok().zip(wanted.parse().ok());
        assert!(numbers.map_or(found == wanted, close), "{}: {found} for {wanted}", expected.display());
    }
}

/// A published learner resumes as its release did. One that tunes itself goes on by today's rules, to a like model.
fn assert_resumed(model: &Model, rows: &Path, expected: &Path) {
    // In format 1, two kernel learners kept no mean of their weights.
    let gains_mean =
        ["pros-n-kons", "b-kons"].iter().any(|name| expected.ends_with(format!("format-1/{name}.resumed")));
    if !gains_mean && !["auto", "auto-linear", "boost", "logistic"].contains(&model.settings().algorithm().name()) {
        // Processors with other SIMD widths round differently.
        return assert_predicts(model, rows, expected, 1e-5);
    }
    let numbers = |(found, wanted): (String, String)| Some([found.parse::<f64>().ok()?, wanted.parse().ok()?]);
    let is_alike = |is_fresh| {
        let pairs: Vec<[f64; 2]> = scores(model, rows, expected, is_fresh).into_iter().filter_map(numbers).collect();
        let mean = pairs.iter().map(|pair| pair[1]).sum::<f64>() / pairs.len() as f64;
        let gap: f64 = pairs.iter().map(|[found, wanted]| (found - wanted).powi(2)).sum();
        gap < 0.25 * pairs.iter().map(|pair| (pair[1] - mean).powi(2)).sum::<f64>()
    };
    // Where the release kept no frozen mixture, its predictions are what the fresh ones are today.
    assert!(is_alike(false) || is_alike(true), "{}", expected.display());
}

#[test]
fn released_models_predict_as_their_release_did_and_resume_also_once_saved_again() {
    for file in fixtures() {
        let ([rows, more], opened) = (data_of(&file), Model::load(&file).unwrap());
        for mut model in [Model::from_bytes(&opened.to_bytes().unwrap()).unwrap(), opened] {
            assert_predicts(&model, &rows, &file.with_extension("scores"), 1e-8);
            model.train(&more).unwrap();
            assert_resumed(&model, &rows, &file.with_extension("resumed"));
        }
    }
}

#[test]
fn a_released_cache_resumes_a_model_as_its_source_does() {
    for format in ["format-1", "format-2", "format-3"] {
        let file =
            fixtures().into_iter().find(|file| file.ends_with(format!("{format}/orders-after-drift.ol"))).unwrap();
        let mut model = Model::load(&file).unwrap();
        model.train(file.with_file_name("orders-more.olb")).unwrap();
        assert_resumed(&model, &data_of(&file)[0], &file.with_extension("resumed"));
    }
}
