//! The writer of each pipe stays open and silent, so a reader that waited for more would never answer.

use crate::support::*;
use onlearn_core::{ErrorKind, Task};
use onlearn_io::{Input, Purpose, ReadOptions, Reader, Schema};
use std::io::{PipeReader, PipeWriter, Write};
use std::os::fd::AsRawFd;
use std::sync::atomic::Ordering;
use std::sync::mpsc;
use std::time::Duration;

fn pipe() -> ([Input; 1], PipeReader, PipeWriter) {
    let (reading, writing) = std::io::pipe().unwrap();
    ([Input::Path(format!("/dev/fd/{}", reading.as_raw_fd()).into())], reading, writing)
}

/// Writes each piece only once the row of the one before has been delivered.
#[track_caller]
fn answers(pieces: &[&str], options: &ReadOptions, model: Option<&Schema>, threads: usize) -> Vec<String> {
    let (inputs, _open, mut writing) = pipe();
    let (resources, _) = listening(threads);
    let (stop, (done, finished)) = (resources.control.stop_flag(), mpsc::channel::<()>());
    std::thread::spawn(move || {
        let _ = finished.recv_timeout(Duration::from_secs(30));
        stop.store(true, Ordering::Relaxed);
    });
    let mut reader = None;
    let mut answer = |piece: &&str| {
        writing.write_all(piece.as_bytes()).unwrap();
        let purpose = if model.is_some() { Purpose::Predict } else { Purpose::Learn };
        let reader = reader
            .get_or_insert_with(|| Reader::open(&inputs, options, model.cloned(), purpose, &resources).expect(piece));
        reader.next_batch().expect(piece);
        spell(reader.batch(), reader.schema()).join("\n")
    };
    let rows = pieces.iter().map(&mut answer).collect();
    drop(done);
    rows
}

#[test]
fn declared_rows_are_delivered_as_they_arrive() {
    let options = ReadOptions { task: Some(Task::Binary), classes: strings(&["0", "1"]), ..ReadOptions::default() };
    let streams = [
        (["# note\n1 1:2\n", "0 1:", "1 1:4\n"], "1"),
        (["1 | x:2\n", "0 | x:", "1 | x:4\n"], "x"),
        (["x,y\n2,1\n", "3,0\n", "4,1\n"], "x"),
        (["2;1\r\n", "3;0\r\n", "4;1\r\n"], "column 1"),
        (["{\"x\":2,\"y\":1}\n", "{\"y\":0,\"x\":3}\n", "{\"x\":4,\"y\":1}\n"], "x"),
        (["@relation r\n@attribute x real\n@attribute y {0,1}\n@data\n2,1\n", "3,0\n", "4,1\n"], "x"),
    ];
    for threads in [1, 3] {
        for ([first, second, third], name) in streams {
            let second = if second.ends_with(':') { format!("{second}3\n") } else { second.to_owned() };
            let expected = [("1", 2), ("0", 3), ("1", 4)].map(|(label, value)| format!("{label} {name}:{value}"));
            assert_eq!(answers(&[first, &second, third], &options, None, threads), expected);
        }
    }
}

#[test]
fn a_model_answers_each_line() {
    let options = ReadOptions::default();
    let table = data("a", "x,c,y\n1,u,0\n2,v,1\n").read().schema;
    for pieces in [["5,v\n", ",u\n"], ["c,x\nv,5\n", "u,\n"], ["{\"c\":\"v\",\"x\":5}\n", "{\"c\":\"u\"}\n"]] {
        assert_eq!(answers(&pieces, &options, Some(&table), 2), ["? x:5 c=v:1", "? c=u:1 x:?"]);
    }
    let text = data("a", "y\tt\nham\tsee you at home\nspam\twin a prize now\n").read().schema;
    assert_eq!(
        answers(&["Well, see\n", "\"win\n"], &options, Some(&text), 2).iter().filter(|row| row.contains("t:")).count(),
        2
    );
}

#[test]
fn a_wait_is_announced_and_can_be_interrupted() {
    let (inputs, _open, mut writing) = pipe();
    writing.write_all(b"1 1:1\n0 1:2\n").unwrap();
    let (resources, said) = listening(2);
    let stop = resources.control.stop_flag();
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(100));
        stop.store(true, Ordering::Relaxed);
    });
    let error = Reader::open(&inputs, &ReadOptions::default(), None, Purpose::Learn, &resources).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Interrupted);
    assert_has(&said.lock().unwrap(), &["waiting", "--task", "--classes"]);
}

#[test]
fn a_pipe_gives_what_the_file_gives() {
    let text =
        format!("x,c,y\n{}", lines(12_000, |row| format!("{row},\"v\n{}\",{}", row / 500, row * row / 50_000_000)));
    let file = data("a", &text).read();
    let (inputs, _open, mut writing) = pipe();
    std::thread::spawn(move || text.as_bytes().chunks(1013).for_each(|piece| writing.write_all(piece).unwrap()));
    let mut reader = Reader::open(&inputs, &ReadOptions::default(), None, Purpose::Learn, &listening(3).0).unwrap();
    let mut batch = onlearn_core::Batch::default();
    while let Some(rows) = reader.next_batch().unwrap() {
        batch.append(rows.rows());
    }
    assert!(batch == file.batch && *reader.schema() == file.schema);
}
