use crate::{bundled, digits};
use onlearn::{ErrorKind, Labels, Matrix, Model, Prediction, Task};

#[test]
fn every_layout_learns_what_the_file_does() {
    let (values, labels) = digits();
    let narrow: Vec<f32> = values.iter().map(|&value| value as f32).collect();
    let by_column: Vec<f64> = (0..64).flat_map(|column| values.iter().copied().skip(column).step_by(64)).collect();
    let offsets: Vec<i64> = (0..=labels.len() as i64).map(|row| 64 * row).collect();
    let backwards: Vec<i32> = (0..values.len() as i32).map(|at| 63 - at % 64).collect();
    let reversed: Vec<f64> = values.chunks(64).flat_map(|row| row.iter().rev().copied()).collect();
    let layouts = [
        Matrix::dense(&values, 64),
        Matrix::dense(&narrow, 64),
        Matrix::column_major(&by_column, 64),
        Matrix::sparse(&offsets, &backwards, &reversed, 64),
    ];
    let mut from_file = Model::named("scw1").unwrap();
    let mistakes = from_file.train(bundled("digits.libsvm")).unwrap().mistakes().unwrap();
    for features in layouts {
        let mut model = Model::named("scw1").unwrap();
        let predicted = model.learn(features, Labels::numbers(&labels)).unwrap();
        let wrong = predicted
            .iter()
            .zip(&labels)
            .filter(|&(&predicted, &label)| predicted != Prediction::Class(label as usize));
        assert_eq!(wrong.count() as u64, mistakes);
        assert!(model.probabilities(features).unwrap() == from_file.probabilities(layouts[0]).unwrap());
    }
}

#[test]
fn a_model_fed_one_row_at_a_time_discovers_its_classes_and_survives_saving() {
    let (values, labels) = digits();
    for algorithm in ["pa1", "scw2", "cw", "sop", "rls", "krls", "ons", "auto-linear"] {
        let mut model = Model::named(algorithm).unwrap();
        for (row, (features, label)) in values.chunks(64).zip(labels.chunks(1)).take(600).enumerate() {
            model.learn(Matrix::dense(features, 64), Labels::numbers(label).as_classes()).unwrap();
            if row < 4 {
                model = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
            }
        }
        assert_eq!((model.task(), model.classes().len()), (Some(Task::Multiclass), 10));
        let predicted = model.predict(Matrix::dense(&values, 64)).unwrap();
        let right = predicted
            .iter()
            .zip(&labels)
            .filter(|&(&predicted, &label)| predicted == Prediction::Class(label as usize));
        assert!(right.count() > labels.len() * 7 / 10, "{algorithm}");
    }
}

#[test]
fn a_bad_row_is_named_and_nothing_is_learned() {
    let (mut values, labels) = digits();
    let mut model = Model::named("pa").unwrap();
    model.learn(Matrix::dense(&values[..640], 64), Labels::numbers(&labels[..10])).unwrap();
    let before = model.to_bytes().unwrap();
    values[1500 * 64 + 3] = f64::INFINITY;
    let (row, label) = (Matrix::dense(&[1.0, 2.0], 2), Labels::numbers(&[77.0]));
    for (features, labels, message) in [
        (Matrix::dense(&values, 64), Labels::numbers(&labels), "row 1500: column 3 holds inf, which is not finite"),
        (Matrix::dense(&[1e200], 1), label, "row 0: column 0 holds 1e200, whose square overflows"),
        (Matrix::dense(&[1.0; 3], 2), label, "3 values do not make rows of 2 columns"),
        (Matrix::sparse(&[0, 2], &[1, 1], &[1.0, 2.0], 2), label, "row 0: column 1 is given twice"),
        (Matrix::sparse(&[0, 1], &[-1], &[1.0], 2), label, "row 0: an index is outside the 2 columns"),
        (Matrix::sparse(&[0, 5], &[0], &[1.0], 2), label, "row 0: its offsets go backwards, or past the 1 values"),
        (row, Labels::numbers(&[1.0, 2.0]), "there are 2 labels for 1 rows"),
        (row, label.weights(&[-1.0]), "row 0: the weight is -1e0, not a finite number from 0"),
        (row, Labels::numbers(&[f64::INFINITY]), "row 0: the label is inf, which is not finite"),
    ] {
        let error = model.learn(features, labels).unwrap_err();
        assert_eq!((error.kind(), error.to_string().as_str()), (ErrorKind::Data, message));
        assert!(model.to_bytes().unwrap() == before, "{message}");
    }
}

#[test]
fn declared_classes_fix_the_order_and_a_binary_task() {
    let classes = ["spam".to_owned(), "ham".to_owned()];
    let mut model = Model::named("pa").unwrap();
    model.learn(Matrix::dense(&[2.0, f64::NAN], 2), Labels::text(&["ham"]).classes(&classes)).unwrap();
    assert_eq!(model.coefficients().unwrap().weights, [[0.5, 0.0]]);
    let error = model.learn(Matrix::dense(&[1.0], 1), Labels::text(&["eggs"])).unwrap_err();
    assert!(error.to_string().contains("third class"), "{error}");
}

#[test]
fn a_model_that_has_learned_nothing_says_so() {
    let model = Model::named("pa").unwrap();
    assert_eq!(model.predict(Matrix::dense(&[1.0], 1)).unwrap_err().to_string(), "the model has learned nothing yet");
}

#[test]
fn a_large_matrix_gives_the_same_model_and_the_same_error_on_any_threads() {
    let (values, labels) = digits();
    let (mut values, labels) = (values.repeat(8), labels.repeat(8));
    let learned = |values: &[f64], threads: usize| {
        let mut model = Model::named("pa1").unwrap();
        model.set_runtime(onlearn::Runtime::default().threads(threads));
        let predicted = model.learn(Matrix::dense(values, 64), Labels::numbers(&labels));
        predicted.map(|predicted| (predicted, model.to_bytes().unwrap())).map_err(|error| error.to_string())
    };
    assert!(learned(&values, 1).unwrap() == learned(&values, 2).unwrap());
    values[12_000 * 64] = f64::INFINITY;
    assert_eq!(learned(&values, 2).unwrap_err(), "row 12000: column 0 holds inf, which is not finite");
}
