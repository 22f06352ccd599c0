use crate::support::*;
use onlearn_io::Purpose;

fn sorted(row: &str) -> Vec<&str> {
    let mut parts: Vec<_> = row.split_inclusive(|c: char| c.is_ascii_digit()).map(str::trim).collect();
    parts.sort_unstable();
    parts
}

fn reviews(ngrams: u32) -> Data {
    data("a.csv", "t,y\nNot very good,0\ngood good,1\n")
        .with(|options| (options.text, options.ngrams) = (strings(&["t"]), Some(ngrams)))
}

#[test]
fn runs_of_words_join_the_words() {
    let rows = reviews(2).rows();
    assert_eq!(sorted(&rows[0]), ["0", "t:good:1", "t:not very:1", "t:not:1", "t:very good:1", "t:very:1"]);
    assert_eq!(sorted(&rows[1]), ["1", "t:good good:1", "t:good:2"]);
    assert!(reviews(3).rows()[0].contains("t:not very good:1"));
    reviews(9).fails(&["--ngrams takes 1 to 8"]);
}

/// Models depend on these buckets. Runs of words take the odd ones.
#[test]
fn the_hashes_are_pinned() {
    use onlearn_io::words::hash;
    let bucket = |hash: u32| hash % (1 << 20) + 1;
    let schema = reviews(2).read().schema;
    assert_eq!(schema.feature_name(bucket(hash(b"very good", hash(b"t", 0)) | 1)), "t:very good");
    let schema = data("a.csv", "a,b,y\n2,3,0\n").with(|options| options.cross = strings(&["a*b"])).read().schema;
    let mut factors = [hash(b"a", 0), hash(b"b", 0)];
    factors.sort_unstable();
    let product = factors.iter().fold(0, |seed, factor| hash(&factor.to_le_bytes(), seed));
    assert_eq!(schema.feature_name(2 + bucket(product)), "a*b");
}

#[test]
fn a_model_keeps_its_ngrams() {
    let model = reviews(2).read();
    let again = data("b.csv", "t,y\nNot very good,0\ngood good,1\n").to(Purpose::Test, &model.schema).read();
    assert_eq!(again.batch, model.batch);
    reviews(1).to(Purpose::Learn, &model.schema).fails(&["leave out --ngrams"]);
}

#[test]
fn a_cross_multiplies_numbers_and_categories() {
    let text = "shop,day,price,y\nA,mon,2,0\nB,mon,,1\n";
    let crossed = |cross: &[&str]| data("a.csv", text).with(|options| options.cross = strings(cross));
    let rows = crossed(&["shop*day", "3*Shop", "price*price"]).rows();
    for feature in ["day=mon*shop=A:1", "price*shop=A:2", "price*price:4"] {
        assert!(rows[0].contains(feature), "{rows:?}");
    }
    assert_eq!(rows[1].matches('*').count(), 1);
    assert_eq!(crossed(&["shop*day*price"]).read().batch, crossed(&["price*shop*day"]).read().batch);
    crossed(&["shop*y"]).fails(&["'y'", "not a feature"]);
    crossed(&["shop*dya"]).fails(&["dya", "day"]);
    crossed(&["shop"]).fails(&["A*B"]);
}

#[test]
fn namespaces_are_crossed_and_have_ngrams() {
    let text = "1 |u a b:2 |i x:3\n0 |u a\n";
    let rows = data("a", text).with(|options| options.cross = strings(&["u*i", "u*u"])).rows();
    assert_eq!(
        sorted(&rows[0]),
        ["1", "i^x*u^a:3", "i^x*u^b:6", "i^x:3", "u^a*u^a:1", "u^a*u^b:2", "u^a:1", "u^b*u^b:4", "u^b:2"]
    );
    let rows = data("a", text).with(|options| options.ngrams = Some(2)).rows();
    assert_eq!(sorted(&rows[0]), ["1", "i^x:3", "u^a b:1", "u^a:1", "u^b:2"]);
    assert_has(&data("a", text).with(|options| options.cross = strings(&["u*v"])).read().said, &["'v'", "lack"]);
}

#[test]
fn products_do_not_depend_on_threads() {
    let text = "a,b,t,y\n".to_owned()
        + &lines(3000, |row| {
            format!("a{},b{},w{} w{} w{},{}", row % 70, row / 90, row % 7, row % 13, row / 50, row % 2)
        });
    let read = |threads| {
        data("a.csv", &text)
            .with(|options| (options.text, options.cross) = (strings(&["t"]), strings(&["a*b", "b*t"])))
            .with(|options| options.ngrams = Some(3))
            .in_chunks(2000 / threads, threads)
            .read()
    };
    let (one, four) = (read(1), read(4));
    assert!(one.batch == four.batch && one.schema == four.schema);
}

#[test]
fn data_without_names_has_no_products() {
    data("a", "1 1:2 2:3\n").with(|options| options.cross = strings(&["1*2"])).fails(&["libsvm", "--pairs"]);
    data("a.csv", "a,b,y\n1e100,1e100,0\n")
        .with(|options| options.cross = strings(&["a*b"]))
        .fails(&["a.csv:2", "a*b"]);
}
