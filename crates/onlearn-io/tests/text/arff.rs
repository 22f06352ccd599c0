use crate::support::*;
use onlearn_core::Task;

const HEADER: &str = "% a note\n@RELATION 'a b'\n\n@Attribute 'the size' REAL [0, 9]\n@attribute\tsky{ 'it\\'s', \"a,b\",\n NA }\n\
                      @attribute day date \"yyyy-MM-dd\"\n@attribute class {yes, no} % last\n@DATA\n";

#[test]
fn dense_and_sparse_rows_mix() {
    let rows = "1.5, 'a,b', 1970-01-03, no\n% gap\n?,NA,?,yes,{2}\r\n{0 2, 3 no}\n{3 yes,1 \"a,b\"}, {0.5}\n{}\n3,?,1970-01-01,?,\n4\tNA\t?\tno % why\n";
    let expected = [
        "no the size:1.5 day:2 sky=a,b:1",
        "yes*2 sky=NA:1 the size:? day:?",
        "no the size:2 sky=it's:1",
        "yes*0.5 sky=a,b:1",
        "yes sky=it's:1",
        "? the size:3",
        "no the size:4 sky=NA:1 day:?",
    ];
    let read = data("a", format!("{HEADER}{rows}")).read();
    assert_eq!(read.rows(), expected);
    assert_eq!(read.schema.classes().names(), ["no", "yes"]);
}

#[test]
fn a_bad_row_names_its_line_and_column() {
    let faults = [
        ("1,fog,?,no", "column 'sky'"),
        ("x,NA,?,no", "column 'the size'"),
        ("1,NA,soon,no", "column 'day'"),
        ("1,NA,?,perhaps", "'perhaps'"),
        ("1,NA,?", "3 values"),
        ("1,NA,?,no,no", "5 values"),
        ("{4 1}", "0 to 3"),
        ("{0 1, 0 2}", "repeated"),
        ("{0 1", "brace"),
        ("1,'NA,?,no", "quote"),
    ];
    for (row, cause) in faults {
        data("a", format!("{HEADER}1,NA,?,no\n{row}\n")).fails(&["a:11: ", cause]);
    }
}

#[test]
fn a_bad_header_is_refused() {
    data("a", "@relation r\n@attribute bag relational\n@attribute x real\n@end bag\n@data\n").fails(&[
        "a:2",
        "'bag'",
        "relational",
    ]);
    data("a", "@relation r\n@attribute x money\n@data\n").fails(&["a:2", "'money'"]);
    data("a", "@relation r\n@attribute x real\n").fails(&["@data"]);
    data("a", "@relation r\n@attribute x {a,b\n@data\na\n").fails(&["a:3", "closing brace"]);
    data("a", HEADER).fails(&["only a header"]);
}

#[test]
fn the_declared_type_decides_the_task() {
    let task = |kind: &str, rows: &str| {
        let schema =
            data("a", format!("@relation r\n@attribute x real\n@attribute t {kind}\n@data\n{rows}")).read().schema;
        (schema.task(), schema.classes().names().join(" "))
    };
    assert_eq!(task("{10,9,1.5}", "1,9\n"), (Task::Multiclass, "1.5 9 10".into()));
    assert_eq!(task("integer", "1,1\n1,2\n{0 1}\n"), (Task::Regression, String::new()));
    assert_eq!(task("numeric", "1,1\n1,-1\n"), (Task::Binary, "-1 1".into()));
}

#[test]
fn rows_are_read_as_weka_reads_them() {
    let header =
        "@relation r\n@attribute a real\n@attribute b real\n@attribute c {Ash,é,'x\\ty'}\n@attribute y {p,q}\n";
    let rows = data("a", format!("{header} @DATA 1,2,'\\101sh',p\n1 2,'\\351',q\n{{0 1 2 'x\\11y' 3 q}}\n")).read();
    assert_eq!(rows.rows(), ["p a:1 b:2 c=Ash:1", "q a:1 b:2 c=é:1", "q a:1 c=x\ty:1"]);
    assert_eq!(rows.places, ["a:6", "a:7", "a:8"]);
}

#[test]
fn declared_classes_that_spell_one_number_stay_apart() {
    let text = "@relation r\n@attribute a real\n@attribute y {1.10,1.1}\n@data\n1,1.1\n2,1.10\n3,1.1\n";
    let read = data("a", text).read();
    assert_eq!(read.rows(), ["1.1 a:1", "1.10 a:2", "1.1 a:3"]);
    let saved = postcard::from_bytes(&postcard::to_stdvec(&read.schema).unwrap()).unwrap();
    assert_eq!(data("a", text).to(onlearn_io::Purpose::Test, &saved).read().batch, read.batch);
}
