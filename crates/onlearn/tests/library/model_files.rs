use crate::bundled;
use onlearn::{Algorithm, ErrorKind, Model, rules};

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
