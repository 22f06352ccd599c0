use crate::bundled;
use onlearn::{
    Cell, ColumnType, Control, Dataset, ErrorKind, Features, Frame, Labels, Model, ReadOptions, Runtime, Source,
};

/// The header and rows of the phishing data, whose last column is the label.
struct Phishing {
    header: Vec<(String, ColumnType)>,
    rows: Vec<Vec<f64>>,
    labels: Vec<f64>,
}

impl Phishing {
    fn read() -> Self {
        let text = std::fs::read_to_string(bundled("phishing.csv")).unwrap();
        let text = text.replace("phishing", "1").replace("legitimate", "0");
        let mut lines = text.lines().map(|line| line.split(','));
        let mut header: Vec<_> = lines.next().unwrap().map(|name| (name.to_owned(), ColumnType::Number)).collect();
        header.pop();
        let mut rows: Vec<Vec<f64>> = lines.map(|cells| cells.map(|cell| cell.parse().unwrap()).collect()).collect();
        Self { header, labels: rows.iter_mut().map(|row| row.pop().unwrap()).collect(), rows }
    }

    fn record(&self, row: usize) -> Vec<(&str, Cell<'_>)> {
        self.header.iter().enumerate().map(|(column, (name, _))| (name.as_str(), self.cell(row, column))).collect()
    }
}

impl Frame for Phishing {
    fn header(&self) -> &[(String, ColumnType)] {
        &self.header
    }

    fn rows(&self) -> usize {
        self.rows.len()
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        Cell::Number(self.rows[row][column])
    }
}

#[test]
fn a_frame_learns_what_the_file_does_and_its_model_takes_records() {
    let (data, [mut from_frame, mut from_file]) =
        (Phishing::read(), ["arow"; 2].map(|name| Model::named(name).unwrap()));
    from_frame.learn(Features::frame(&data), Labels::numbers(&data.labels)).unwrap();
    from_file.train(bundled("phishing.csv")).unwrap();
    assert_eq!(from_frame.coefficients(), from_file.coefficients());
    assert_eq!(from_frame.column_names(), from_file.column_names());

    let mut backwards = data.record(7);
    backwards.reverse();
    let score = from_file.scores(Features::records(&[&backwards])).unwrap();
    assert_eq!(score, [from_frame.scores(Features::frame(&data)).unwrap()[7]]);
}

#[test]
fn options_declare_the_columns_and_the_classes() {
    let given = [("nominal", "zip"), ("ignore", "id"), ("classes", "yes"), ("classes", "no")];
    let options = given.iter().try_fold(ReadOptions::default(), |all, (name, value)| all.option(name, value)).unwrap();
    let mut model = Model::named("pa").unwrap();
    let record = [("zip", Cell::Number(59000.0)), ("id", Cell::Number(4.0))];
    model.learn(Features::records(&[&record]).options(&options), Labels::text(&["no"])).unwrap();
    assert_eq!(model.classes(), ["yes", "no"]);
    assert_eq!(Vec::from_iter((0..).map_while(|column| model.feature_name(column))), ["zip=59000"]);
    assert!(model.takes_records() && !model.takes_matrices());
}

#[test]
fn a_call_obeys_its_own_stop_flag() {
    let (data, mut model, control) = (Phishing::read(), Model::named("pa").unwrap(), Control::default());
    model.learn(Features::frame(&data), Labels::numbers(&data.labels)).unwrap();
    control.stop_flag().store(true, std::sync::atomic::Ordering::Relaxed);
    assert_eq!(model.predict(Features::frame(&data).control(&control)).unwrap_err().kind(), ErrorKind::Interrupted);
    assert!(model.predict(Features::frame(&data)).is_ok());
}

#[test]
fn a_numeric_record_learns_what_named_ones_do_and_declines_when_it_is_out_of_date() {
    let (data, [mut fast, mut named]) = (Phishing::read(), ["arow"; 2].map(|name| Model::named(name).unwrap()));
    let label = |row: usize| Labels::numbers(&data.labels[row..=row]).as_classes();
    for model in [&mut fast, &mut named] {
        (0..20).for_each(|row| drop(model.learn(Features::records(&[&data.record(row)]), label(row)).unwrap()));
    }
    let mut numbers = fast.numeric_record(&data.record(0)).unwrap();
    for row in 20..200 {
        data.rows[row].iter().enumerate().for_each(|(at, &value)| numbers.set(at, value));
        let expected = named.learn(Features::records(&[&data.record(row)]), label(row)).unwrap()[0];
        assert_eq!(fast.predict_numeric(&mut numbers), Some(expected));
        assert_eq!(fast.learn_numeric(&mut numbers, label(row)).unwrap().unwrap(), expected);
    }
    assert!(fast.to_bytes().unwrap() == named.to_bytes().unwrap());

    assert_eq!(named.predict_numeric(&mut numbers), None);
    for odd in [Labels::text(&["new"]), Labels::numbers(&[]), label(0).weights(&[-1.0])] {
        assert!(fast.learn_numeric(&mut numbers, odd).is_none());
    }
    fast.learn(Features::records(&[&[("extra", Cell::Number(1.0))]]), label(0)).unwrap();
    assert_eq!(fast.predict_numeric(&mut numbers), None);
}

#[test]
fn batches_add_up_to_the_data_set() {
    let (source, runtime) = (Source::path(bundled("digits.libsvm")), Runtime::default());
    let whole = Dataset::read(&source, &runtime).unwrap().to_sparse();
    let mut batches = source.batches(&runtime).unwrap();
    let parts = Vec::from_iter(std::iter::from_fn(|| batches.next_rows(1000).unwrap()));
    assert_eq!(Vec::from_iter(parts.iter().map(|part| part.targets.len())), [1000, 797]);
    assert!([&parts[0].indices[..], &parts[1].indices].concat() == whole.indices);
    assert_eq!((parts[1].columns, whole.columns), (64, 64));
}
