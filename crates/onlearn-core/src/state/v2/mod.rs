//! From format 2 to format 3. Both are named entries, and those that are not listed here are copied as they are.
//!
//! The structs are frozen. A `Value` stands for a part that did not change.

mod additions;

use super::Origin;
use super::stream::{StateReader, StateWriter, require, unreadable};
use crate::Result;
use rmpv::Value;
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// The lead at which a mixture no longer stays near the prior.
const FULL_LEAD: f64 = 20.0;

#[derive(Default, Deserialize)]
struct Shape {
    task: String,
    classes: usize,
}

#[derive(Default, Deserialize)]
struct Mixer {
    regression: bool,
    active: Vec<usize>,
}

#[derive(Clone, Deserialize)]
struct Record {
    drift: Value,
    labels: Value,
    mean_weight: f64,
    last_target: f64,
    last_scores: Vec<f64>,
    drifts: u64,
    is_short_of_memory: bool,
}

#[derive(Clone, Deserialize)]
struct Fitted {
    members: [Value; 4],
    kept: Value,
    is_finished: bool,
    stride: u64,
    offered: u64,
    next_fit: usize,
    job: Value,
}

#[derive(Deserialize)]
struct Member {
    name: String,
    algorithm: String,
    params: Value,
    view: String,
    starts: String,
    started_at: u64,
    frozen_trust: f64,
}

#[derive(Deserialize)]
struct Tabular {
    lead: f64,
    last_drift: u64,
    has_negative: bool,
    lateness: f64,
    strays: u32,
    shrink: Value,
}

#[derive(Deserialize)]
struct Trees {
    encoder: Value,
    store: Value,
    most_cells: f64,
    labels: Value,
    mean_weight: f64,
    recent: Value,
    changes: Value,
    shrink: Value,
    has_negative: bool,
    frozen: Value,
    fresh: Value,
}

pub fn map<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    Value::Map(fields.into_iter().map(|(name, value)| (name.into(), value)).collect())
}

fn zeros(counts: &str, numbers: &str, lists: &str) -> Vec<(String, Value)> {
    let kinds = [(counts, Value::from(0)), (numbers, 0.0.into()), (lists, Value::Array(Vec::new()))];
    kinds
        .iter()
        .flat_map(|(names, zero)| names.split_whitespace().map(|name| (name.to_owned(), zero.clone())))
        .collect()
}

/// A struct of zeros and empty lists, with `others`.
fn blank<const N: usize>([counts, numbers, lists]: [&str; 3], others: [(&str, Value); N]) -> Value {
    let zeros = zeros(counts, numbers, lists);
    map(zeros.iter().map(|(name, zero)| (name.as_str(), zero.clone())).chain(others))
}

fn parse<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<T> {
    rmp_serde::from_slice(bytes).map_err(|error| unreadable(name, &error))
}

pub fn upgrade(origin: &Origin, old: &[u8]) -> Result<Vec<u8>> {
    let (mut reader, mut entries, mut new) = (StateReader::new(old), Vec::new(), StateWriter::default());
    while let Some(entry) = reader.take_any()? {
        entries.push(entry);
    }
    // Under another loss than the square, `auto` was `boost`.
    let is_bare = origin.algorithm == "auto" && entries.iter().all(|entry| entry.0 != "mixer");
    let (mut shape, mut mixer, mut record, mut fitted) =
        (Shape::default(), Mixer::default(), None::<Record>, None::<Fitted>);
    let (mut table, mut entries) = (Vec::new(), entries.into_iter());
    while let Some((name, bytes)) = entries.next() {
        let is_nil = bytes == [0xc0];
        match name {
            "shape" => shape = parse(name, bytes)?,
            "mixer" => mixer = parse(name, bytes)?,
            "fields" if is_bare => begin_lone_member(&mut new),
            _ => {}
        }
        match (name, &record, &fitted) {
            ("mixer", ..) => put_mixer(bytes, entries.as_slice(), &mut new)?,
            ("record", ..) => record = Some(parse(name, bytes)?),
            ("fitted", ..) => fitted = Some(parse(name, bytes)?),
            ("streaming", ..) => new.entry("views").extend(bytes),
            ("members", Some(record), Some(fitted)) => {
                put_members(parse(name, bytes)?, &mixer, record, fitted, &mut new)
            }
            ("has fields", ..) => {}
            ("tabular", Some(record), Some(fitted)) => {
                let (tabular, has_frozen): (_, bool) = parse(name, bytes)?;
                put_records(record.clone(), fitted.clone(), tabular, &mut new);
                let mut frozen_mixer = Value::Nil;
                if has_frozen {
                    // The copies of the members are made again at the next row.
                    (frozen_mixer, _, _) = parse::<(_, Value, u64)>("frozen", entries.next().unwrap_or_default().1)?;
                    require(entries.any(|entry| entry.0 == "has fields"), "the frozen mixture is cut short")?;
                }
                new.put("frozen", &(frozen_mixer, Value::Nil));
                new.put("recovery", &Value::Nil);
            }
            ("trees", ..) => put_trees(parse(name, bytes)?, &mut new),
            // The model then predicts with its present weights, as one of format 1 did.
            ("epochs", ..) if is_nil && ["pros-n-kons", "b-kons"].contains(&origin.algorithm.as_str()) => {
                let outputs = if shape.task == "multiclass" { shape.classes.min(old.len()) } else { 1 };
                let mean = Value::Array(vec![Value::Array(Vec::new()); outputs]);
                new.put(name, &map([("mean", mean), ("mass", 0.0.into()), ("rows", 1.into())]));
            }
            // No class has been counted, so the probabilities stay as they are.
            ("prior", ..) if is_nil => new.put(name, &vec![0.0; shape.classes.min(old.len())]),
            _ => new.entry(name).extend(bytes),
        }
        match name {
            "chunks" if origin.algorithm == "boost" => new.put("recovery", &Value::Nil),
            "fields" | "tokens" if is_bare => table.push((name, bytes)),
            "chunks" if is_bare => {
                table.drain(..).for_each(|(name, bytes)| new.entry(name).extend(bytes));
                end_lone_member(&mut new);
            }
            _ => {}
        }
    }
    additions::complete(origin, &new.into_bytes())
}

/// With late labels in streaks, the trees alone answered for the next row. The mixer then starts from that.
fn put_mixer(bytes: &[u8], later: &[(&str, &[u8])], new: &mut StateWriter) -> Result<()> {
    const FIRST_ONLINE: usize = 7;
    let next = |name: &str| later.iter().find(|entry| entry.0 == name).map_or(&[][..], |entry| entry.1);
    let (members, (tabular, has_frozen)): (Vec<Member>, (Option<Tabular>, bool)) =
        (parse("members", next("members"))?, parse("tabular", next("tabular"))?);
    let (mut mixer, Mixer { active, .. }): (Value, _) = (parse("mixer", bytes)?, parse("mixer", bytes)?);
    let trees = members.iter().position(|member| member.view == "Input").map(|at| FIRST_ONLINE + at);
    if let (Some(trees), Value::Map(fields)) = (trees.filter(|trees| active.contains(trees)), &mut mixer)
        && has_frozen
        && tabular.is_some_and(|tabular| tabular.lateness >= 2.0)
    {
        let only_trees = |best: f64, other: f64| {
            (0..FIRST_ONLINE + members.len()).map(|at| if at == trees { best } else { other }).collect()
        };
        for (name, value) in fields {
            match name.as_str() {
                Some("weights") => *value = only_trees(1.0, 0.0),
                Some("losses") => *value = only_trees(0.5, 1.0),
                _ => {}
            }
        }
    }
    new.put("mixer", &mixer);
    Ok(())
}

fn member(
    name: &str,
    kind: Value,
    [view, cost, starts]: [&str; 3],
    [trust, frozen_trust]: [f64; 2],
    started_at: u64,
) -> Value {
    let words =
        [("name", name), ("view", view), ("cost", cost), ("starts", starts)].map(|(key, word)| (key, word.into()));
    let others = [
        ("kind", kind),
        ("trust", trust.into()),
        ("frozen_trust", frozen_trust.into()),
        ("started_at", started_at.into()),
    ];
    map(words.into_iter().chain(others))
}

fn online(Member { name, algorithm, params, view, starts, started_at, frozen_trust }: Member) -> Value {
    let cost = match view.as_str() {
        "Pairs" | "Tokens" => "High",
        "Input" => "ByWidth",
        _ => "Low",
    };
    let kind = map([("Learner", map([("algorithm", algorithm.into()), ("params", params)]))]);
    member(&name, kind, [&view, cost, &starts], [0.1, frozen_trust], started_at)
}

/// The mixer's first seven inputs were not members. The trees stay a `boost` with steps of its own.
fn put_members(others: Vec<Member>, mixer: &Mixer, record: &Record, fitted: &Fitted, new: &mut StateWriter) {
    let baseline = |name, kind: &str, starts, frozen_trust| {
        member(name, kind.into(), ["Labels", "Low", starts], [0.0, frozen_trust], 0)
    };
    let least_squares = |name, form: &str, trust| {
        member(name, map([("LeastSquares", form.into())]), ["Numbered", "ByWidth", "AtFit"], trust, 0)
    };
    let kernel_trust = [3.0, 0.1];
    let first = [
        baseline("the prior", "Prior", "First", 0.02),
        baseline("the last label", "LastLabel", "WithStreaks", 0.0),
        baseline("the last prediction", "LastScores", "WithStreaks", 0.0),
        least_squares("linear least squares", "Linear", [1.0, 0.1]),
        least_squares("kernel least squares", "Kernel", kernel_trust),
        least_squares("kernel least squares with a learned metric", "LearnedKernel", kernel_trust),
        least_squares("least squares from before the last drift", "Incumbent", [0.0; 2]),
    ];
    new.put("members", &Value::from_iter(first.into_iter().chain(others.into_iter().map(online))));
    new.put("is active", &true);
    let (outputs, label) = (record.last_scores.len(), record.last_target);
    let sign = |output: usize| if label == if outputs == 1 { 1.0 } else { output as f64 } { 1.0 } else { -1.0 };
    let last_label = if mixer.regression { vec![label] } else { (0..outputs).map(sign).collect() };
    for (input, scores) in [(1, &last_label), (2, &record.last_scores)] {
        new.put("is active", &mixer.active.contains(&input));
        if mixer.active.contains(&input) {
            new.put("scores", scores);
        }
    }
    for newton in &fitted.members {
        new.put("is active", &!newton.is_nil());
        if !newton.is_nil() {
            new.put("least squares", newton);
        }
    }
}

fn put_records(record: Record, fitted: Fitted, tabular: Option<Tabular>, new: &mut StateWriter) {
    let shrink = blank(["rows excess", "mean", ""], []);
    let Tabular { lead, last_drift, has_negative, lateness, strays, shrink } = tabular.unwrap_or(Tabular {
        lead: FULL_LEAD,
        last_drift: 0,
        has_negative: true,
        lateness: 0.0,
        strays: 0,
        shrink,
    });
    let lags = lags(&Value::Nil, lateness.into(), Value::Array(Vec::new()));
    new.put("stream", &(record.labels, lags, record.mean_weight, shrink, has_negative));
    let Fitted { kept, is_finished, stride, offered, next_fit, job, .. } = fitted;
    let counts = [("stride", stride.into()), ("offered", offered.into()), ("next_fit", next_fit.into())];
    new.put(
        "refits",
        &map([("kept", kept), ("is_finished", is_finished.into()), ("job", job)].into_iter().chain(counts)),
    );
    let fields = [
        ("drift", record.drift),
        ("drifts", record.drifts.into()),
        ("last_drift", last_drift.into()),
        ("lead", lead.into()),
        ("strays", strays.into()),
        ("is_short_of_memory", record.is_short_of_memory.into()),
    ];
    new.put("record", &blank(["last_retry", "", "alarms"], fields));
}

fn lags(latest: &Value, mean_lateness: Value, minutes: Value) -> Value {
    let zeros = |count: usize| Value::from_iter(vec![0.0; count]);
    let none = [("means", Value::Array(vec![zeros(8); 2])), ("residuals", zeros(2))];
    let latest = if latest.is_nil() { blank(["", "streak forecast", ""], none) } else { latest.clone() };
    map([("latest", latest), ("mean_lateness", mean_lateness), ("minutes", minutes)])
}

fn put_trees(trees: Trees, new: &mut StateWriter) {
    let count = |name: &str| trees.labels[name].as_u64().unwrap_or(0);
    let rows_with_lags = if trees.fresh.is_nil() { 0 } else { count("rows").saturating_sub(count("streaks_since")) };
    new.put(
        "stream",
        &(
            trees.labels,
            lags(&trees.recent["history"][0], trees.recent["mean_lateness"].clone(), trees.recent["minutes"].clone()),
            trees.mean_weight,
            trees.shrink,
            trees.has_negative,
        ),
    );
    let Trees { encoder, store, most_cells, changes, frozen, fresh, .. } = trees;
    let parts = [("encoder", encoder), ("store", store), ("changes", changes), ("frozen", frozen), ("fresh", fresh)];
    new.put(
        "trees",
        &map(parts.into_iter().chain([("most_cells", most_cells.into()), ("rows_with_lags", rows_with_lags.into())])),
    );
}

/// The start of a portfolio whose one member is the `boost` that follows.
fn begin_lone_member(new: &mut StateWriter) {
    let list = |value: Value| Value::Array(vec![value]);
    new.put("features", &[0; 0]);
    let vectors = [("active", list(0.into())), ("weights", list(1.0.into())), ("losses", list(0.0.into()))];
    let others =
        [("regression", true.into()), ("covariance", list(list(0.0.into()))), ("loss", 1.0.into()), ("rows", 0.into())];
    new.put("mixer", &map(vectors.into_iter().chain(others)));
    let unseen = ((0.0, 1.0), [0.0; 4], 0, 0, 0, (0.0f32, 0), false);
    new.put("scales", &(0, [0; 0], unseen, false));
    new.put("views", &(0, 0.0));
    let [name, algorithm, view, starts] = ["boosted trees", "boost", "Input", "First"].map(str::to_owned);
    new.put(
        "members",
        &[online(Member { name, algorithm, params: map([]), view, starts, started_at: 0, frozen_trust: 1.0 })],
    );
    new.put("is active", &true);
}

fn end_lone_member(new: &mut StateWriter) {
    let drift = blank(["rows", "mean square excess", ""], []);
    let labels = blank(["rows last seen runs", "surplus variance", "counts firsts"], []);
    let kept = blank(["", "", "ends indices values targets weights missing"], []);
    let record = Record {
        drift,
        labels,
        mean_weight: 0.0,
        last_target: 0.0,
        last_scores: Vec::new(),
        drifts: 0,
        is_short_of_memory: false,
    };
    let members = [const { Value::Nil }; 4];
    put_records(
        record,
        Fitted { members, kept, is_finished: true, stride: 1, offered: 0, next_fit: 0, job: Value::Nil },
        None,
        new,
    );
    new.put("frozen", &(Value::Nil, Value::Nil));
    new.put("recovery", &Value::Nil);
}
