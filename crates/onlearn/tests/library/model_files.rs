use crate::bundled;
use onlearn::{Algorithm, Detail, ErrorKind, Model, rules};
use std::path::Path;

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
    assert_eq!((&header["format"], &header["params"]["r"], &header["scale"]), (&1.into(), &1.0.into(), &"none".into()));
}

#[test]
fn a_model_of_a_rule_from_outside_is_not_saved_under_a_built_in_name() {
    let mut model = Model::new(Algorithm::from_rule::<rules::Pa>("arow")).unwrap();
    model.train(bundled("phishing.csv")).unwrap();
    assert!(model.to_bytes().unwrap_err().to_string().contains("not built in"));
}

#[test]
fn the_files_of_every_format_open_predict_the_same_and_go_on_learning() {
    let entries = |folder: &Path| std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let cells =
        |path: &Path| std::fs::read_to_string(path).unwrap().split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    let formats = entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")).filter(|path| path.is_dir());
    let files = formats.flat_map(|folder| entries(&folder)).filter(|path| path.extension().unwrap() == "ol");
    let (scratch, mut checked) = (tempfile::tempdir().unwrap(), 0);
    for file in files {
        let mut model = Model::load(&file).unwrap();
        let rows = file.with_file_name(if file.ends_with("words.ol") { "words.tsv" } else { "rows.csv" });
        model.write_predictions(&rows, Detail::Scores, scratch.path().join("scores")).unwrap();
        let (found, expected) = (cells(&scratch.path().join("scores")), cells(&file.with_extension("scores")));
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.iter().zip(&expected) {
            let close = |(a, b): (f64, f64)| (a - b).abs() <= 1e-8 * (1.0 + b.abs());
            let numbers = found.parse().ok().zip(expected.parse().ok());
            assert!(numbers.map_or(found == expected, close), "{}: {found} for {expected}", file.display());
        }
        let before = model.rows();
        assert_eq!(model.train(&rows).unwrap().rows(), model.rows() - before);
        checked += 1;
    }
    assert!(checked >= 22);
}
