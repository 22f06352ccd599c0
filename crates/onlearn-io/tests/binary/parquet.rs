use crate::decode::compressed;
use crate::support::{Job, assert_says, fixture, read};
use onlearn_core::ErrorKind;
use onlearn_io::decode::Compression;

#[test]
fn every_type_gives_what_its_csv_spelling_gives() {
    let expected = read(fixture("types.csv"));
    for name in ["types_snappy.parquet", "types_zstd.parquet"] {
        assert_eq!(read(fixture(name)).content(), expected.content(), "{name}");
        assert_eq!(read(compressed(&fixture(name), Compression::Zstd)).content(), expected.content(), "{name}");
    }
}

#[test]
fn the_pandas_index_is_never_the_target() {
    let loaded = read(fixture("indexed.parquet"));
    assert_eq!(loaded.schema.target_name(), Some("outcome"));
    assert_eq!(loaded.content(), read(fixture("small.csv")).content());
}

#[test]
fn a_list_is_read_unless_ignored() {
    let listed = read(fixture("nested.parquet"));
    assert_eq!([4, 5, 6].map(|index| listed.schema.feature_name(index)), ["tags=1", "tags=2", "tags=3"]);
    assert_eq!(listed.batch.indices, [1, 3, 4, 1, 2, 2, 3, 5, 6]);
    let ignoring = Job::with(|options| options.ignore = vec!["tags".into()]);
    assert_eq!(ignoring.read(fixture("nested.parquet")).unwrap().content(), read(fixture("small.csv")).content());
}

#[test]
fn a_cut_file_is_an_error() {
    let bytes = fixture("types_zstd.parquet");
    for end in [5, 100, bytes.len() - 8, bytes.len() - 1] {
        assert_says(Job::new().refusal(&bytes[..end]), "truncated");
    }
}

#[test]
fn a_page_is_checked_against_its_checksum() {
    let mut bytes = fixture("types_snappy.parquet");
    let at = bytes.windows(5).position(|window| window == b"Lille").unwrap();
    bytes[at] = b'M';
    assert_says(Job::new().refusal(bytes), "damaged");
}

#[test]
fn a_huge_page_is_refused_before_it_is_allocated() {
    let mut bytes = fixture("types_zstd.parquet");
    bytes[7..12].copy_from_slice(b"\xfe\xff\xff\xff\x0f");
    assert_eq!(Job::new().read(bytes).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn no_changed_byte_panics() {
    let bytes = fixture("types_zstd.parquet");
    let refused = (4..bytes.len()).step_by(3).filter(|&at| {
        let mut changed = bytes.clone();
        changed[at] ^= 1 << (at % 8);
        // That is what a caught panic says.
        Job::new().read(changed).is_err_and(|error| {
            assert!(!error.cause().contains("it cannot be decoded"), "byte {at}");
            true
        })
    });
    assert!(refused.count() > bytes.len() / 12);
}
