//! Data that meets a model's schema.

use crate::support::*;
use onlearn_io::Purpose::{Learn, Predict, Test};
use onlearn_io::Schema;

fn table_model() -> Schema {
    data("a", "id,age,home town,size,y\n1,30,Lille,2,no\n2,40,Nice,3,yes\n")
        .with(|options| options.ignore = strings(&["id"]))
        .read()
        .schema
}

#[test]
fn columns_are_matched_by_name_or_else_by_position() {
    for text in [
        "size,home town,age\n5,Nice,20\n",
        "y;Size;AGE;Home_Town;remark\nwhatever;5;20;Nice;x\n",
        "{\"home town\":\"Nice\",\"size\":5,\"age\":20}\n",
        "9,20,Nice,5,no\n",
        "9,20,Nice,5\n",
        "20,Nice,5\n",
    ] {
        assert_eq!(data("b", text).to(Predict, &table_model()).rows(), ["? age:20 size:5 home town=Nice:1"], "{text}");
    }
    data("b", "20,5\n").to(Predict, &table_model()).fails(&["2 columns", "position"]);
    data("b", "p,q,r\n1,2,3\n").to(Predict, &table_model()).fails(&["none of the model's columns", "'age'"]);
}

#[test]
fn more_fewer_and_unseen_features_work() {
    let model = table_model();
    let read = data("b", "age,home town,extra,y\n20,Metz,1,perhaps\n").to(Test, &model).read();
    assert_eq!(read.rows(), ["perhaps age:20 size:?"]);
    assert_has(&read.said, &["'size'", "'extra'"]);
    assert_eq!(read.schema.columns(), model.columns());
    data("b", "age,size\n1,2\n").to(Test, &model).fails(&["target column 'y'"]);
}

#[test]
fn resuming_equals_one_run() {
    let (header, first, second) =
        ("x,c,note,y\n", "1,u,one two three,a\n2,v,two three four,b\n", "3,w,five six one,b\n4,u,seven 8 nine,a\n");
    let whole = data("a", [header, first, second].concat()).read();
    let start = data("a", [header, first].concat()).read().schema;
    let resumed = data("b", [header, second].concat()).to(Learn, &start).read();
    assert_eq!((&resumed.schema, &resumed.rows()[..]), (&whole.schema, &whole.rows()[2..]));
    let files =
        data("a", [header, first].concat()).and("b", "y,note,c,x\nb,five six one,w,3\na,seven 8 nine,u,4\n").read();
    assert_eq!(files.batch, whole.batch);
}

#[test]
fn every_line_gets_a_prediction() {
    let model = data("a", "1 1:1\n0 2:1\n").read().schema;
    assert_eq!(data("b", "1:5\n7,8 2:1\nword 9:1\n0\n").to(Predict, &model).rows(), ["? 1:5", "? 2:1", "? 9:1", "?"]);
    assert_eq!(
        data("b", "age,size\n1,2\n,\n").to(Predict, &table_model()).rows(),
        ["? age:1 size:2", "? age:? size:?"]
    );
}

#[test]
fn a_model_of_text_takes_bare_sentences() {
    let model = data("a.tsv", "ham\tsee you at home\nspam\twin a prize now\nham\tat home, see you\n").read().schema;
    let expected = data("b.tsv", "ham\thome, you\nham\twin, now\n").to(Predict, &model).rows();
    assert!(expected.iter().all(|row| row.matches(":1").count() == 2));
    assert_eq!(data("b.txt", "home, you\nwin, now\n").to(Predict, &model).rows(), expected);
}

#[test]
fn numeric_models_take_any_format() {
    let forms = [
        "1 1:5 2:6\n0 2:7\n",
        "a,b,y\n5,6,1\n0,7,0\n",
        "5,6,1\n0,7,0\n",
        "1 | 1:5 2:6\n0 | 2:7\n",
        "{\"a\":5,\"b\":6,\"y\":1}\n{\"a\":0,\"b\":7,\"y\":0}\n",
    ];
    for trained in forms.map(|text| data("a", text).read()) {
        for text in forms {
            assert_eq!(data("b", text).to(Test, &trained.schema).read().batch, trained.batch, "{text}");
        }
        for text in ["5,6\n0,7\n", "5,6,1\n0,7,0\n", "a,b\n5,6\n0,7\n", "y,a,b\n1,5,6\n0,0,7\n"] {
            let batch = data("b", text).to(Predict, &trained.schema).read().batch;
            assert_eq!((&batch.indices, &batch.values), (&trained.batch.indices, &trained.batch.values), "{text}");
        }
    }
    data("b", "1 1:1\n").to(Test, &table_model()).fails(&["nominal"]);
}

#[test]
fn columns_and_index_zero_never_shift_unasked() {
    let (columns, indices) = ("a,b,y\n5,6,1\n0,7,0\n", "1 0:5 1:6\n0 1:7\n");
    for (trained, given) in [(columns, indices), (indices, columns)] {
        let trained = data("a", trained).read();
        data("b", given).skipping().to(Test, &trained.schema).fails(&["--zero-based"]);
        assert_eq!(
            data("b", given).with(|options| options.zero_based = true).to(Test, &trained.schema).read().batch,
            trained.batch
        );
    }
}

#[test]
fn absorbing_a_shard_matches_by_name() {
    let mut ours = data("a", "x,c,t,y\n1,u,one two three,a\n1,v,one two four,b\n").read().schema;
    let theirs = data("b", "c,z,t,x,y\nw,1,one five six,1,c\nu,1,two five six,1,b\n").read();
    let (classes, features) = ours.absorb(&theirs.schema).unwrap();
    assert_eq!(classes, [1, 2]);
    let features = features.unwrap();
    for &index in &theirs.batch.indices {
        assert_eq!(ours.feature_name(features[index as usize]), theirs.schema.feature_name(index));
    }
    assert_eq!(ours.absorb(&ours.clone()).unwrap(), (vec![0, 1, 2], None));
    assert_has(ours.absorb(&data("c", "c,y\n1,a\n2,b\n").read().schema).unwrap_err().cause(), &["'c'", "nominal"]);
}
