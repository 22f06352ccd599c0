use crate::support::{Job, assert_says, fixture, read};
use onlearn_io::{Format, Purpose};

/// The table that `version_1.olb` was converted from, with `--weight w --text note`.
const TABLE: &str = "age,city,note,w,label\n31.5,Lille,good tea,2,yes\n,Gent,bad tea,1,no\n0.1,,tea,0.5,\n";

fn table_job() -> Job {
    Job::with(|options| (options.weight, options.text) = (Some("w".into()), vec!["note".into()]))
}

fn cache(text: &str) -> Vec<u8> {
    Job::new().convert(text, "out.olb").unwrap()
}

fn many_blocks() -> Vec<u8> {
    cache(&(0..20_000).map(|row| format!("{} {}:0.{row}1\n", row % 2, row % 300 + 1)).collect::<String>())
}

/// Where each frame starts, and the end of the last.
fn frame_starts(bytes: &[u8]) -> Vec<usize> {
    let next = |&at: &usize| Some(at + 8 + u32::from_le_bytes(*bytes[at..].first_chunk()?) as usize);
    std::iter::successors(Some(12), next).collect()
}

#[test]
fn a_cache_of_the_first_release_opens() {
    let (cached, expected) = (read(fixture("version_1.olb")), table_job().read(TABLE).unwrap());
    assert_eq!(cached.content(), expected.content());
    assert_eq!(cached.schema.feature_name(1), "age");
    assert_eq!((cached.batch.weights, cached.batch.missing), (vec![2.0, 1.0, 0.0], expected.batch.missing));
}

#[test]
fn a_cut_anywhere_is_an_error() {
    let bytes = many_blocks();
    let starts = frame_starts(&bytes);
    assert!(starts.len() > 4);
    for end in starts.iter().flat_map(|&at| [at - 1, at, at + 3, at + 8]).filter(|&end| end < bytes.len()) {
        assert_says(Job::new().refusal(&bytes[..end]), "truncated");
    }
}

#[test]
fn every_changed_byte_is_an_error() {
    let bytes = table_job().convert(TABLE, "out.olb").unwrap();
    let job = Job::with(|options| options.format = Some(Format::Cache));
    for at in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[at] ^= 1 << (at % 8);
        assert_says(job.refusal(changed), "cache");
    }
}

#[test]
fn blocks_cannot_be_moved_or_added() {
    let bytes = many_blocks();
    let at = frame_starts(&bytes);
    let swapped = [&bytes[..at[1]], &bytes[at[2]..at[3]], &bytes[at[1]..at[2]], &bytes[at[3]..]].concat();
    assert_says(Job::new().refusal(swapped), "checksum");
    assert_says(Job::new().refusal(bytes.repeat(2)), "follow its last row");
}

#[test]
fn a_newer_format_is_refused() {
    let mut bytes = fixture("version_1.olb");
    bytes[8] = 99;
    assert_says(Job::new().refusal(bytes), "upgrade onlearn");
}

#[test]
fn flags_that_choose_columns_are_refused() {
    assert_says(table_job().refusal(fixture("version_1.olb")), "--weight");
}

#[test]
fn a_model_reads_a_cache_as_it_reads_the_text() {
    let model = read("a,b,city,y\n1,2,Lille,cat\n3,4,Gent,dog\n5,6,Metz,emu\n").schema;
    let other = "city,b,a,y\nMetz,7,8,emu\nYork,,9,ant\nLille,1,0,dog\n";
    for purpose in [Purpose::Learn, Purpose::Test, Purpose::Predict] {
        let job = Job::for_model(&model, purpose);
        assert_eq!(job.read(cache(other)).unwrap().content(), job.read(other).unwrap().content());
    }
}

#[test]
fn a_class_that_comes_late_keeps_its_place() {
    let text = "5 1:1\n7 2:1\n".repeat(6000) + "6 3:1\n";
    let (cached, expected) = (read(cache(&text)), read(&text));
    assert_eq!((cached.content(), cached.schema.task()), (expected.content(), expected.schema.task()));
}
