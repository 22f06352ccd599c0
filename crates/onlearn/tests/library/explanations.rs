//! Contributions against Shapley values from their definition.

use onlearn::{Labels, Matrix, Model, PredictOptions, Settings};

fn rows(count: usize, columns: usize) -> Vec<f64> {
    (1..=count * columns).map(|cell| (cell as f64 * 12.9898).sin() * 437.585 % 1.0).collect()
}

fn trained(settings: Settings, rows: &[f64], columns: usize) -> Model {
    let targets: Vec<f64> =
        rows.chunks(columns).map(|row| row[0] + 2.0 * row[1] * row[2] + row[0] * row[1].abs()).collect();
    let mut model = Model::new(settings).unwrap();
    model.learn(Matrix::dense(rows, columns), Labels::numbers(&targets)).unwrap();
    model
}

/// Over every coalition and every training row.
fn shapley(model: &Model, training: &[f64], row: &[f64]) -> Vec<f64> {
    let count = row.len();
    let value = |members: usize| {
        let cell = |(at, &other): (usize, &f64)| if members >> (at % count) & 1 == 1 { row[at % count] } else { other };
        let scores =
            model.scores(Matrix::dense(&training.iter().enumerate().map(cell).collect::<Vec<f64>>(), count)).unwrap();
        scores.iter().sum::<f64>() / scores.len() as f64
    };
    let values: Vec<f64> = (0..1 << count).map(value).collect();
    let factorial = |n: usize| (1..=n).product::<usize>() as f64;
    let weight = |size: usize| factorial(size) * factorial(count - 1 - size) / factorial(count);
    let gain = |column: usize, members: usize| {
        weight(members.count_ones() as usize) * (values[members | 1 << column] - values[members])
    };
    (0..count)
        .map(|column| {
            (0..1 << count).filter(|members| members >> column & 1 == 0).map(|members| gain(column, members)).sum()
        })
        .collect()
}

/// The largest difference from the definition, over the largest contribution.
fn error(settings: Settings, columns: usize) -> f64 {
    let all = rows(124, columns);
    let (training, asked) = all.split_at(120 * columns);
    let model = trained(settings, training, columns);
    let answers = model.answers(Matrix::dense(asked, columns), &PredictOptions::default().explain(usize::MAX)).unwrap();
    let (mut error, mut size) = (0.0f64, 0.0f64);
    for (answer, row) in answers.iter().zip(asked.chunks(columns)) {
        let (explanation, exact) = (answer.explanation.as_ref().unwrap(), shapley(&model, training, row));
        assert!(explanation.other.abs() < 1e-9 && explanation.contributions.len() == columns);
        assert!((explanation.score - answer.prediction.unwrap().to_f64()).abs() < 1e-9);
        for (name, value) in &explanation.contributions {
            let exact = exact[name.parse::<usize>().unwrap() - 1];
            (error, size) = (error.max((value - exact).abs()), size.max(exact.abs()));
        }
    }
    error / size
}

#[test]
fn a_few_columns_get_the_exact_values() {
    for algorithm in ["auto", "boost", "krls"] {
        assert!(error(Settings::named(algorithm).unwrap(), 4) < 1e-9, "{algorithm}");
    }
}

#[test]
fn sampled_values_are_exact_for_a_sum_and_near_for_the_rest() {
    assert!(error(Settings::named("rls").unwrap(), 10) < 1e-9);
    for settings in [Settings::named("rls").unwrap().pairs(true), Settings::default()] {
        let error = error(settings, 7);
        assert!(error < 0.25, "{error}");
    }
}

#[test]
fn explanations_follow_a_model_that_learns_and_survive_its_file() {
    let (rows, options) = (rows(400, 3), PredictOptions::default().explain(2).interval(0.8));
    let mut model = trained(Settings::named("rls").unwrap(), &rows, 3);
    let ask = |model: &Model| model.answers(Matrix::dense(&rows[..6], 3), &options).unwrap();
    let before = ask(&model);
    model.learn(Matrix::dense(&rows[..3], 3), Labels::numbers(&[50.0])).unwrap();
    assert_ne!(ask(&model), before);
    assert_eq!(ask(&model), ask(&Model::from_bytes(&model.to_bytes().unwrap()).unwrap()));
}
