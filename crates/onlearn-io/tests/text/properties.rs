//! Seeded checks that the short ways, the chunks and the threads change nothing.

use crate::support::*;
use onlearn_core::{Batch, Task};
use onlearn_io::Format;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const NUMBER: &str = "0|-?[1-9][0-9]{0,9}|-?0\\.[0-9]{1,19}|-?[0-9]\\.[0-9]{1,9}e[-+][0-2][0-9]";

fn as_regression(name: &str, text: &str, format: Format) -> Data {
    data(name, text).with(|options| (options.task, options.format) = (Some(Task::Regression), Some(format)))
}

/// All that a run gives, in a form that compares missing targets too.
fn everything(data: Data) -> String {
    match data.attempt() {
        Ok(read) => format!("{:?} {:?} {:?} {:?} {:?}", read.batch, read.rows(), read.skipped, read.places, read.error),
        Err(error) => error.to_string(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_format_gives_what_a_simple_parser_does(
        rows in vec((NUMBER, btree_map(1..=6u32, NUMBER, 0..6)), 1..25),
        end in "\n|\r\n",
        chunk in 1..400usize,
        threads in 1..4usize,
    ) {
        let mut expected = Batch::default();
        for (label, entries) in &rows {
            entries.iter().for_each(|(&index, value)| expected.push(index, value.parse().unwrap()));
            expected.end_row(label.parse().unwrap(), 1.0);
        }
        let sparse = |pattern: &str, entry: &dyn Fn(u32, &str) -> String| {
            let row = |(label, entries): &(String, std::collections::BTreeMap<u32, String>)| {
                let entries: String = entries.iter().map(|(&index, value)| entry(index, value)).collect();
                pattern.replace("LABEL", label).replace("ENTRIES", &entries) + &end
            };
            rows.iter().map(row).collect::<String>()
        };
        let dense = |pattern: &str| {
            let row = |(label, entries): &(String, std::collections::BTreeMap<u32, String>)| {
                let cell = |index| pattern.replace('@', &format!("x{index}")).replace('_', entries.get(&index).map_or("0", String::as_str));
                (1..=6).map(cell).collect::<String>() + &pattern.replace('@', "y").replace('_', label).replace([',', '\t'], "") + &end
            };
            rows.iter().map(row).collect::<String>()
        };
        let attributes = format!("@relation r\n{}@attribute y real\n@data\n", lines(6, |at| format!("@attribute x{at} real")));
        let forms = [
            (Format::Libsvm, sparse("LABELENTRIES", &|index, value| format!(" {index}:{value}"))),
            (Format::Vw, sparse("LABEL |ENTRIES", &|index, value| format!(" {index}:{value}"))),
            (Format::Csv, format!("a,b,c,d,e,f,y\n{}", dense("_,"))),
            (Format::Csv, format!("a,b,c,d,e,f,y\n{}", dense("\"_\","))),
            (Format::Tsv, format!("a\tb\tc\td\te\tf\ty\n{}", dense("_\t"))),
            (Format::Arff, attributes.clone() + &dense("_,")),
            (Format::Arff, attributes + &sparse("{ENTRIES6 LABEL}", &|index, value| format!("{} {value},", index - 1))),
            (Format::Jsonl, dense("\"@\":_,").lines().map(|line| format!("{{{line}}}{end}")).collect()),
        ];
        for (format, text) in forms {
            prop_assert_eq!(&as_regression("a", &text, format).in_chunks(chunk, threads).read().batch, &expected, "{}", text);
        }
    }

    /// A leading blank takes a line off the short way.
    #[test]
    fn the_short_way_through_libsvm_takes_only_what_the_long_way_does(
        rows in vec("[-+]?[12]( (qid:1?|[0-9]{1,2}:[-+]?[0-9.e]{1,4}|[ :#\t\r]))*", 1..30),
    ) {
        let read = |prefix: &str| everything(as_regression("a", &lines(rows.len(), |at| format!("{prefix}{}", rows[at].replace('\r', " \r"))), Format::Libsvm).skipping());
        prop_assume!(!rows[0].contains('\r'));
        prop_assert_eq!(read(""), read(" "));
    }

    /// A spelling of missing cells turns the short way off.
    #[test]
    fn the_short_way_through_a_table_takes_only_what_the_long_way_does(
        rows in vec("([0-9]{1,2}|[-0-9.e \"?%\t]{0,3})(,([0-9]|[-0-9.ea \"?{}]{0,3})){1,3}", 1..30),
    ) {
        let body = lines(200, |row| format!("{row}.5,1,2")) + &rows.join("\n");
        let arff = "@relation r\n@attribute a real\n@attribute y real\n@attribute b real\n@data\n";
        for (format, header) in [(Format::Csv, "a,y,b\n"), (Format::Arff, arff)] {
            let table = || as_regression("a", &format!("{header}{body}"), format).skipping();
            prop_assert_eq!(everything(table()), everything(table().with(|options| options.missing = strings(&["never"]))));
        }
    }

    #[test]
    fn the_short_way_through_categories_takes_only_what_the_long_way_does(
        rows in vec("(\"?[a-cé1]{0,2}\"?|NA| b|1\\.0|True|total),([0-9]{3}|\"7\"|1\\.5e-07|none|NA||SW1A|\\$3),([a-f]{9,14}|),(2024-01-0[1-3]||x),[012]?", 1..30),
        chunk in 1..2000usize,
        threads in 1..4usize,
    ) {
        let body = lines(200, |row| format!("c{},{},id{},2024-02-01,{row}", row % 3, 100 + row, row % 5)) + &rows.join("\n");
        let table = || {
            let table = as_regression("a", &format!("a,n,long,day,y\n{body}"), Format::Csv).skipping();
            table.in_chunks(chunk, threads)
        };
        prop_assert_eq!(everything(table()), everything(table().with(|options| options.missing = strings(&["never"]))));
    }

    #[test]
    fn chunks_and_threads_change_nothing_in_untidy_text(
        rows in vec(("[abc]|\"a\"|", "[0-9]|x|", "[a-f]{0,2}|\"[a-c,\t\n\"]{0,5}\"?", "([a-h]{1,2} ){0,5}"), 1..40),
        chunk in 1..200usize,
        threads in 1..5usize,
        skips: bool,
    ) {
        let table = |separator: &str| {
            let row = |(a, b, c, d): &(String, String, String, String)| [a.as_str(), b, c, d].join(separator) + "\n";
            ["y", "n", "c", "t"].join(separator) + "\n" + &rows.iter().map(row).collect::<String>()
        };
        let vw: String = rows.iter().map(|(a, b, c, d)| format!("{a} |n {c} x:{b}1 | {d}\n")).collect();
        for (name, text) in [("a.csv", table(",")), ("a.tsv", table("\t")), ("a.vw", vw)] {
            let data = || {
                let data = data(name, &text).with(|options| options.text = strings(if name == "a.vw" { &[] } else { &["t"] }));
                if skips { data.skipping() } else { data }
            };
            prop_assert_eq!(everything(data().in_chunks(chunk, threads)), everything(data()), "{}", text);
        }
    }
}

#[test]
fn threads_change_nothing_while_categories_and_words_outgrow_their_limits() {
    let row = |row: usize| (0..5).map(|column| format!("v{},", row * (column + 7) % 23_003)).collect::<String>();
    let table = format!("a,b,c,d,e,y\n{}", lines(30_000, |at| format!("{}{}", row(at), at % 2)));
    let words = format!("t,y\n{}", lines(30_000, |at| format!("a{at} b{} c{at} d{at} ok,{}", at / 2, at % 2)));
    for (text, nominal) in [(table, &["a", "b", "c", "d", "e"][..]), (words, &[])] {
        let read = |threads| {
            data("a.csv", &text).with(|options| options.nominal = strings(nominal)).in_chunks(9000, threads).read()
        };
        let (one, three) = (read(1), read(3));
        assert!(one.batch == three.batch && one.schema == three.schema);
        assert!(one.batch.indices.iter().rev().any(|&index| one.schema.feature_name(index).starts_with("hash ")));
    }
}
