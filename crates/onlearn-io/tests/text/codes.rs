//! Codes that look like numbers.

use crate::support::*;
use onlearn_io::Purpose;

fn table(cells: impl IntoIterator<Item = impl ToString>) -> Data {
    let cells: Vec<String> = cells.into_iter().map(|cell| cell.to_string()).collect();
    data("a", "zip,y\n".to_owned() + &lines(cells.len(), |row| format!("{},{}", cells[row], row % 2)))
}

/// Numbers of five digits, and `odd` at row `at`.
fn zips(rows: usize, at: usize, odd: &str) -> Data {
    table((0..rows).map(|row| if row == at { odd.to_owned() } else { (10_000 + row % 30).to_string() }))
}

#[test]
fn a_code_in_the_look_ahead_makes_the_column_nominal() {
    for code in ["12345-6789", "SW1A 1AA", "12e34567", "101B"] {
        let declared = zips(200, 150, code).with(|options| options.nominal = strings(&["zip"]));
        assert_eq!(zips(200, 150, code).rows(), declared.rows(), "{code}");
    }
}

#[test]
fn a_later_code_adds_categories_to_the_numbers_whatever_the_threads() {
    let read = zips(30_000, 10_500, "SW1A").read();
    assert_eq!(read.rows()[10_499..10_502], ["1 zip:10029", "0 zip=SW1A:1 zip:?", "1 zip:10001 zip=10001:1"]);
    assert_has(&read.said, &["a:10502", "'zip'", "'SW1A'", "--nominal"]);
    assert!(read.batch == zips(30_000, 10_500, "SW1A").in_chunks(900, 4).read().batch);
}

#[test]
fn a_model_meets_a_code() {
    let model = zips(100, 100, "").read().schema;
    let tested = table(["10001", "SW1A"]).to(Purpose::Test, &model).read();
    assert_eq!(tested.rows(), ["0 zip:10001", "1 zip:?"]);
    assert_has(&tested.said, &["a:3", "'zip'"]);
    assert_eq!(
        table(["SW1A", "10001"]).to(Purpose::Learn, &model).rows(),
        ["0 zip=SW1A:1 zip:?", "1 zip:10001 zip=10001:1"]
    );
    table(["London"]).to(Purpose::Learn, &model).fails(&["--nominal"]);
    assert_eq!(
        table(["London"]).to(Purpose::Learn, &model).with(|options| options.nominal = strings(&["zip"])).rows(),
        ["0 zip=London:1 zip:?"]
    );
}

#[test]
fn a_fault_among_quantities_is_still_a_bad_row() {
    for fault in ["oops", "500g", "1e999", "2024-01-31", "1.2.3"] {
        zips(200, 150, fault).fails(&["a:152"]);
    }
    table((0..200).map(|row| if row == 150 { "A12".to_owned() } else { row.to_string() }))
        .fails(&["a:152", "--nominal"]);
}

#[test]
fn long_ids_that_repeat_stay_apart_and_nanoseconds_stay_numbers() {
    assert_eq!(table((0..40).map(|row| (1u64 << 60) + row % 4)).read().schema.width(), 4);
    assert_eq!(
        table((0..40).map(|row| (1_700_000_000u64 + row % 4) * 1_000_000_000)).read().kinds(),
        ["numeric", "target"]
    );
}
