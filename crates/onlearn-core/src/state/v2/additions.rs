//! The second step from format 2: the entries and fields that learners have gained, with values that change no prediction.

use super::{Origin, StateReader, StateWriter, map, parse, require};
use crate::Result;
use rmpv::Value;

/// The entries in which a struct has gained a field.
const GROWN: [&str; 5] = ["clock", "estimators", "fields", "refits", "trees"];

/// By a field that only one struct has, the fields that it has gained.
fn gained(field: &str) -> Vec<(&'static str, Value)> {
    let (list, zeros) = (Value::Array(Vec::new()), Value::from_iter([0.0; 2]));
    match field {
        "updates" => vec![("heaviest", 0.0.into()), ("draws", 0.into())],
        "has_fractions" => vec![("precision", map([("last", 0.0.into()), ("lost_steps", 0.into())]))],
        "work" => vec![("gap", 0.into())],
        // Trees.
        "rows_with_lags" => vec![("closing", "Frozen".into())],
        "tuner" => vec![("slices", 0.into()), ("losses", zeros)],
        "curvatures" => vec![("first_values", list)],
        "edges" => vec![("missing", 0.into())],
        "slope" => vec![("blank", 0.0.into())],
        "last_target" => vec![("levels", list), ("leaf_rows", 10.into())],
        // Bandits.
        "has_rare_features" => vec![("rare_unit", 1.0.into())],
        "own_prior" => {
            let lift = map([("rows", 0.into()), ("counts", map([]))]);
            vec![("lift", lift), ("range", zeros), ("recurring_rows", 0.0.into())]
        }
        _ => Vec::new(),
    }
}

fn grow(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(grow),
        Value::Map(fields) => {
            fields.iter_mut().for_each(|field| grow(&mut field.1));
            let new = Vec::from_iter(fields.iter().filter_map(|field| field.0.as_str()).flat_map(gained));
            fields.extend(new.into_iter().map(|(name, value)| (name.into(), value)));
        }
        _ => {}
    }
}

pub fn complete(origin: &Origin, state: &[u8]) -> Result<Vec<u8>> {
    let (mut reader, mut new) = (StateReader::new(state), StateWriter::default());
    // It is there while the entries are those of a `logistic`, which may be a member of `auto`.
    let mut prior = match origin.params.get("prior") {
        Some(&crate::Value::Number(prior)) if origin.algorithm == "logistic" => Some(prior),
        _ => None,
    };
    let mut members = Vec::<Value>::new().into_iter();
    while let Some((name, bytes)) = reader.take_any()? {
        match (name, prior) {
            ("weights", Some(prior)) => put_evidence(parse(name, bytes)?, prior, &mut new)?,
            _ if GROWN.contains(&name) => {
                let mut value = parse(name, bytes)?;
                grow(&mut value);
                new.put(name, &value);
            }
            _ => new.entry(name).extend(bytes),
        }
        match name {
            "members" => members = parse::<Vec<Value>>(name, bytes)?.into_iter(),
            "is active" => prior = members.next().and_then(|member| prior_of_logistic(&member["kind"]["Learner"])),
            "scales" => new.put("offered", &0),
            "tokens" => new.put("pairs", &[[0; 0]; 3]),
            "chunks" => new.put("alarms", &[0; 0]),
            "prior" => {
                new.put("entities", &Value::Nil);
                new.put("scale is chosen", &(origin.scale.as_deref() != Some("none")));
            }
            _ => {}
        }
    }
    Ok(new.into_bytes())
}

fn prior_of_logistic(learner: &Value) -> Option<f64> {
    let prior = &learner["params"]["prior"];
    let prior = prior.as_f64().or_else(|| prior.as_str()?.parse().ok());
    prior.filter(|_| learner["algorithm"].as_str() == Some("logistic"))
}

/// `logistic` kept weights and variances under one prior. It now keeps what the rows told apart from the priors.
fn put_evidence((weights, variances): (Vec<Vec<f64>>, Vec<f64>), prior: f64, new: &mut StateWriter) -> Result<()> {
    let fit = !weights.is_empty() && weights.iter().all(|weights| weights.len() == variances.len());
    require(fit, "the weights are out of shape")?;
    let (mut features, mut further) = (Vec::new(), Vec::new());
    for (index, variance) in variances.iter().enumerate() {
        let precision = ((1.0 / variance.abs() - 1.0 / prior) as f32).clamp(0.0, 1e38);
        let total = f64::from(precision) + 1.0 / prior;
        features.push((weights[0][index] * total, precision, 0));
        further.extend(weights[1..].iter().map(|weights| weights[index] * total));
    }
    new.put("evidence", &(features, further));
    new.put("priors", &([(0, 0.0, 0.0, 0.0); 2], 0));
    Ok(())
}
