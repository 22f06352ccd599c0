//! Reads format 1, which is postcard: values in order, with no names.
//!
//! The names that format 1 left out are listed here, so today's structs read it as they read format 2.

use super::decoder::Decoder;
use serde::Serialize;
use serde::de::{Deserialize, value::Error};
use std::sync::LazyLock;

/// Each struct's fields in the order of format 1, by today's names. Enums only ever gain variants at their ends.
const FIELDS: &[(&str, &str)] = &[
    ("Affine", "offset factor"),
    ("Axis", "scale bound rate gain"),
    ("Basis", "scaler kernel"),
    ("Batch", "ends indices values targets weights missing"),
    ("ClassCounts", "logs total"),
    ("Clock", "rows updates"),
    ("Column", "kind index expected categories seed"),
    ("ColumnScale", "scale moments visits missing clipped guard centred"),
    ("DriftDetector", "rows mean square excess"),
    ("Extent", "seen bounds"),
    (
        "Features",
        "origin names columns categories category_indices hash_bits hash_start hashed hashed_names next_index",
    ),
    ("Fit", "size weight slopes"),
    ("Fitted", "members kept is_finished stride offered next_fit"),
    ("Growth", "root ridge most"),
    ("Guard", "reach refused"),
    ("Kernel", "metric centres norms rate"),
    ("LabelOrder", "counts rows last seen runs surplus variance"),
    ("MatrixLayout", "columns target weight ignored labels"),
    ("Mean", "rows value"),
    ("Moments", "peak count mean variance"),
    ("Newton", "basis setting target weights covariance growth near_misses"),
    ("Packed", "triangle downdates"),
    ("Position", "seed stream word"),
    ("Ranges", "rows features target"),
    ("Record", "drift labels mean_weight last_target last_scores drifts is_short_of_memory"),
    ("Scaler", "features shifted axes positions is_exact"),
    ("Schema", "task guessed classes initial_classes features layout width uses_index_zero"),
    ("Seen", "lowest highest rows error"),
    ("Setting", "sharpness ridge"),
    ("Shape", "task classes dimension ranges"),
    ("Slope", "rows value curvature"),
    ("Stored", "cols rows"),
    ("StoredTable", "dimension outputs stride scale cells"),
];

pub fn fields(name: &str) -> Option<&'static [&'static str]> {
    static SPLIT: LazyLock<Vec<Vec<&str>>> =
        LazyLock::new(|| FIELDS.iter().map(|(_, fields)| fields.split(' ').collect()).collect());
    FIELDS.iter().position(|entry| entry.0 == name).map(|at| &SPLIT[at][..])
}

/// If the entry that format 2 calls `name` had another shape, reads it and gives it as format 2 would have it.
pub fn reshaped(name: &str, old: &mut Decoder<'_>) -> Result<Option<Vec<u8>>, Error> {
    Ok(match name {
        "mixer" => rmp_serde::to_vec_named(&mixer(Deserialize::deserialize(old)?)).ok(),
        "members" => rmp_serde::to_vec_named(&members(Deserialize::deserialize(old)?)).ok(),
        _ => None,
    })
}

/// `auto` had 13 inputs.
type Inputs<T> = [T; 13];
type OldMixer = (bool, Inputs<bool>, Inputs<f64>, Inputs<Inputs<f64>>, Inputs<f64>, f64, u64);

#[derive(Serialize)]
struct Mixer {
    regression: bool,
    active: Vec<usize>,
    weights: Inputs<f64>,
    covariance: Inputs<Inputs<f64>>,
    losses: Inputs<f64>,
    loss: f64,
    rows: u64,
}

fn mixer((regression, active, weights, covariance, losses, loss, rows): OldMixer) -> Mixer {
    // The four fitted members came last.
    const OLD: Inputs<usize> = [0, 1, 2, 9, 10, 11, 12, 3, 4, 5, 6, 7, 8];
    let moved = |values: Inputs<f64>| OLD.map(|old| values[old]);
    let (active, covariance) = ((0..OLD.len()).filter(|&input| active[OLD[input]]).collect(), covariance.map(moved));
    let covariance = OLD.map(|old| covariance[old]);
    Mixer { regression, active, weights: moved(weights), covariance, losses: moved(losses), loss, rows }
}

#[derive(Serialize)]
struct Member {
    name: &'static str,
    algorithm: &'static str,
    params: crate::Values,
    view: &'static str,
    starts: &'static str,
    started_at: u64,
}

/// The six streaming members that every `auto` had.
fn members(started_at: [u64; 6]) -> Vec<Member> {
    let members: [(_, _, &[_], _, _); 6] = [
        ("adaptive linear", "adaptive", &[], "Scaled", "First"),
        ("pa1", "pa1", &[("C", "0.1")], "Scaled", "FirstAndAfterDrift"),
        ("diagonal arow", "arow", &[("covariance", "diagonal"), ("r", "0.5")], "Raw", "FirstAndAfterDrift"),
        ("naive Bayes", "bayes", &[], "Scaled", "First"),
        ("diagonal arow on pairs", "arow", &[("covariance", "diagonal"), ("r", "1")], "Pairs", "First"),
        ("adaptive linear, restarted", "adaptive", &[], "Scaled", "AfterDrift"),
    ];
    let member = |((name, algorithm, params, view, starts), started_at): ((_, _, &[(&str, &str)], _, _), _)| {
        let params = params.iter().map(|&(name, value)| (name.to_owned(), value.into())).collect();
        Member { name, algorithm, params, view, starts, started_at }
    };
    members.into_iter().zip(started_at).map(member).collect()
}
