use crate::decode::compressed;
use crate::support::{Job, assert_says, fixture, read};
use onlearn_core::{ErrorKind, MemoryLimit};
use onlearn_io::decode::Compression;
use onlearn_io::{Format, OnError, Purpose};

const NUMERIC: [&str; 9] = [
    "v4_dense.mat",
    "v4_sparse.mat",
    "v5_dense.mat",
    "v5_single.mat",
    "v7_sparse.mat",
    "v7_by_column.mat",
    "v7_sole.mat",
    "v73_dense.mat",
    "v73_sparse.mat",
];

/// Big-endian files, which SciPy does not write.
fn element(kind: u32, bytes: &[u8]) -> Vec<u8> {
    let mut element = [&kind.to_be_bytes()[..], &(bytes.len() as u32).to_be_bytes(), bytes].concat();
    element.resize(element.len().next_multiple_of(8), 0);
    element
}

fn words(kind: u32, words: &[u32]) -> Vec<u8> {
    element(kind, &words.iter().flat_map(|word| word.to_be_bytes()).collect::<Vec<_>>())
}

fn by_column(rows: &[&[f64]]) -> Vec<u8> {
    (0..rows[0].len()).flat_map(|column| rows.iter().flat_map(move |row| row[column].to_be_bytes())).collect()
}

fn array(name: &str, flags: u32, shape: &[u32], parts: &[Vec<u8>]) -> Vec<u8> {
    element(14, &[words(6, &[flags, 0]), words(5, shape), element(1, name.as_bytes()), parts.concat()].concat())
}

fn dense(name: &str, rows: &[&[f64]]) -> Vec<u8> {
    array(name, 6, &[rows.len() as u32, rows[0].len() as u32], &[element(9, &by_column(rows))])
}

fn file(variables: &[Vec<u8>]) -> Vec<u8> {
    [format!("{:124}\x01\0MI", "MATLAB 5.0 MAT-file").into_bytes(), variables.concat()].concat()
}

#[test]
fn every_version_and_layout_gives_the_rows_of_the_csv() {
    let expected = read(fixture("small.csv")).content();
    for name in NUMERIC {
        assert_eq!(read(fixture(name)).content(), expected, "{name}");
        assert_eq!(read(compressed(&fixture(name), Compression::Gzip)).content(), expected, "{name} as a stream");
    }
}

#[test]
fn big_endian_files_are_read() {
    let rows: [&[f64]; 2] = [&[1.0, 0.1, 0.0], &[2.0, 0.0, -3.0]];
    let expected = read("1 1:0.1\n2 2:-3\n").content();
    assert_eq!(read(file(&[dense("data", &rows)])).content(), expected);
    let version_4 = [[1000u32, 2, 3, 0, 2].map(u32::to_be_bytes).concat(), b"m\0".to_vec(), by_column(&rows)];
    assert_eq!(read(version_4.concat()).content(), expected);
}

#[test]
fn a_last_column_of_zeros_is_a_feature() {
    assert_eq!(read(file(&[dense("data", &[&[1.0, 2.0, 0.0], &[0.0, 3.0, 0.0]])])).schema.features(), 2);
}

#[test]
fn a_saved_workspace_never_makes_the_label_a_feature() {
    let (data, features) = (dense("data", &[&[1.0, 2.0], &[0.0, 3.0]]), dense("X", &[&[2.0], &[3.0]]));
    let (labels, other) = (dense("y", &[&[1.0], &[0.0]]), dense("y", &[&[1.0, 2.0, 3.0]]));
    let unlabelled = dense("data", &[&[2.0], &[3.0]]);
    let expected = read("1 1:2\n0 1:3\n").content();
    for rest in [labels.clone(), [features.clone(), labels.clone()].concat(), features, other] {
        assert_eq!(read(file(&[data.clone(), rest])).content(), expected);
    }
    assert_eq!(read(file(&[unlabelled, labels])).content(), expected);
}

#[test]
fn labels_may_be_strings() {
    let expected = read("y,a,b,c\nspam,.5,0,3\nham,0,0,0\nspam,-2,1.25,0\nham,0,7,100\n").content();
    for name in ["v5_chars.mat", "v7_cells.mat", "v73_cells.mat"] {
        assert_eq!(read(fixture(name)).content(), expected, "{name}");
    }
}

#[test]
fn logical_values_are_zero_and_one() {
    assert_eq!(read(fixture("v5_logical.mat")).content(), read("1 1:1 3:1\n0\n1 1:1 2:1\n0 2:1 3:1\n").content());
    // MATLAB tags a sparse logical's bytes as doubles.
    let parts = [words(5, &[0, 0, 1]), words(5, &[0, 1, 3]), element(9, &[1, 1, 1])];
    assert_eq!(read(file(&[array("data", 0x205, &[2, 2], &parts)])).content(), read("1 1:1\n0 1:1\n").content());
}

#[test]
fn nan_is_missing_and_infinity_is_a_bad_row() {
    let rows: [&[f64]; 4] =
        [&[1.0, f64::NAN, 2.0], &[0.0, 1.0, f64::INFINITY], &[f64::NAN, 1.0, 0.0], &[0.0, 5.0, 0.0]];
    let bytes = file(&[dense("data", &rows)]);
    let refusal = Job::new().refusal(&bytes);
    assert_says(&refusal, "row 2");
    assert_says(&refusal, "column 3 holds inf");
    let loaded = Job::with(|options| options.on_error = OnError::Skip).read(&bytes).unwrap();
    assert_eq!((loaded.content(), loaded.skipped), (read("y,a,b\n1,,2\n,1,0\n0,5,0\n").content(), 1));
}

#[test]
fn a_model_remembers_which_columns_it_used() {
    let whole = file(&[dense("m", &[&[7.0, 0.5, 1.0, 2.0, 3.0], &[8.0, 0.25, 0.0, 4.0, 5.0]])]);
    let trained = Job::with(|options| {
        (options.target, options.weight, options.ignore) = (Some("3".into()), Some("4".into()), vec!["1".into()]);
    });
    let trained = trained.read(&whole).unwrap();
    assert_eq!((&trained.batch.indices[..], &trained.batch.weights[..]), (&[1, 2, 1, 2][..], &[2.0, 4.0][..]));
    assert_eq!(Job::for_model(&trained.schema, Purpose::Test).read(&whole).unwrap().batch, trained.batch);

    let predict = Job::for_model(&trained.schema, Purpose::Predict);
    let unlabelled = file(&[dense("m", &[&[7.0, 0.5, 2.0, 3.0], &[8.0, 0.25, 4.0, 5.0]])]);
    for bytes in [whole, unlabelled] {
        assert_eq!(predict.read(bytes).unwrap().batch.values, [0.5, 3.0, 0.25, 5.0]);
    }
    assert_says(predict.refusal(file(&[dense("m", &[&[1.0, 2.0], &[3.0, 4.0]])])), "whether one is the label");
}

#[test]
fn a_doubtful_layout_is_refused_with_the_variables() {
    let square: [&[f64]; 2] = [&[1.0, 2.0], &[3.0, 4.0]];
    let refusal = |variables: &[Vec<u8>]| Job::new().refusal(file(variables));
    assert_says(refusal(&[dense("a", &square), dense("b", &square)]), "a (2x2), b (2x2)");
    assert_says(refusal(&[dense("X", &square)]), "no `y`");
    assert_says(refusal(&[dense("X", &square), dense("y", &[&[1.0, 2.0, 3.0]])]), "one label for each row");
    assert_says(refusal(&[array("z", 0x806, &[2, 2], &[])]), "z (2x2 complex)");
    assert_says(refusal(&[array("cube", 6, &[2, 2, 2], &[])]), "no real two-dimensional matrix");
    assert_says(refusal(&[]), "no variables");

    let flowers = file(&[dense("size", &square), dense("kind", &[&[5.0, 6.0]])]);
    assert_says(Job::new().refusal(&flowers), "--target");
    let named = Job::with(|options| options.target = Some("kind".into())).read(&flowers).unwrap();
    assert_eq!(named.content(), read("5 1:1 2:2\n6 1:3 2:4\n").content());
}

#[test]
fn a_cut_is_never_a_shorter_success() {
    let job = Job::with(|options| options.format = Some(Format::Mat));
    for name in ["v4_sparse.mat", "v5_single.mat", "v7_sparse.mat", "v73_sparse.mat"] {
        let bytes = fixture(name);
        (0..bytes.len()).step_by(1 + bytes.len() / 150).for_each(|end| _ = job.refusal(&bytes[..end]));
        assert_says(Job::new().refusal(&bytes[..bytes.len() - 1]), "truncated");
    }
}

#[test]
fn a_compressed_variable_is_checked_to_its_end() {
    let mut bytes = fixture("v7_sole.mat");
    *bytes.last_mut().unwrap() ^= 1;
    assert_says(Job::new().refusal(bytes), "damaged");
}

#[test]
fn declared_sizes_are_not_trusted() {
    let huge = i32::MAX as u32;
    let lying = array("data", 6, &[huge, huge], &[[9u32, u32::MAX - 7].map(u32::to_be_bytes).concat()]);
    assert_says(Job::new().refusal(file(&[lying])), "shorter than it declares");
    let outside = [words(5, &[2]), words(5, &[0, 1, 1]), element(2, &[1])];
    assert_says(Job::new().refusal(file(&[array("data", 5, &[2, 2], &outside)])), "outside its declared size");

    let tall = array("data", 5, &[huge, 2], &[words(5, &[]), words(5, &[0, 0, 0]), element(9, &[])]);
    assert_eq!(Job::new().read(file(&[tall])).unwrap_err().kind(), ErrorKind::Limit);
    let mut job = Job::new();
    job.max_memory = MemoryLimit(100_000);
    let bytes = file(&[array("data", 9, &[10_000, 2], &[element(2, &[1; 20_000])])]);
    assert_says(job.refusal(bytes), "--max-memory");
}
