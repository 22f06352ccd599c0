//! Rows that come next in the stream, and rows that come long after its last label.

use onlearn::{Features, Labels, Matrix, Model};

#[test]
fn a_fresh_row_is_scored_as_learning_would_score_it_and_a_frozen_one_is_not() {
    let rows: Vec<f64> = (0..1500).map(|row| f64::from(row * 37 % 11)).collect();
    let targets: Vec<f64> = (0..1500).map(|row| (f64::from(row) / 40.0).sin()).collect();
    let mut model = Model::named("auto").unwrap();
    model.learn(Matrix::dense(&rows, 1), Labels::numbers(&targets)).unwrap();

    let next = Features::from(Matrix::dense(&[3.0], 1));
    let [fresh, frozen] = [true, false].map(|fresh| model.scores(next.fresh(fresh)).unwrap()[0]);
    let online = model.learn(next, Labels::numbers(&[0.0])).unwrap()[0].to_f64();
    assert!((fresh - online).abs() < 1e-9, "{fresh} {online}");
    assert!((fresh - targets[1499]).abs() < 0.1 && (frozen - fresh).abs() > 0.01, "{fresh} {frozen}");
}
