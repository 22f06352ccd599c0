//! How data is read, from names and values as text.

use onlearn::{Error, Result};
use onlearn_core::text::{quoted, unknown};
use onlearn_io::ReadOptions;

/// A name may come several times.
pub type Options = Vec<(String, String)>;

const NAMES: &str = "format task classes target weight ignore text nominal missing header separator decimal \
                     date_order zero_based hash_bits on_error";

pub fn read_options<'a>(given: impl IntoIterator<Item = &'a (String, String)>) -> Result<ReadOptions> {
    let mut options = ReadOptions::default();
    for (name, value) in given {
        let refuse = |wanted: &str| Error::usage(format!("{name} must be {wanted}, not {}", quoted(value)));
        let switch = || value.to_lowercase().parse().map_err(|_| refuse("True or False"));
        match name.as_str() {
            "format" => options.format = Some(value.parse()?),
            "task" => options.task = Some(value.parse()?),
            "classes" => options.classes.push(value.clone()),
            "target" => options.target = Some(value.clone()),
            "weight" => options.weight = Some(value.clone()),
            "ignore" => options.ignore.push(value.clone()),
            "text" => options.text.push(value.clone()),
            "nominal" => options.nominal.push(value.clone()),
            "missing" => options.missing.push(value.clone()),
            "header" => options.header = Some(switch()?),
            "separator" => options.separator = Some(value.parse()?),
            "decimal" => options.decimal = Some(value.parse()?),
            "date_order" => options.date_order = Some(value.parse()?),
            "zero_based" => options.zero_based = switch()?,
            "hash_bits" => options.hash_bits = Some(value.parse().map_err(|_| refuse("a whole number"))?),
            "on_error" => options.on_error = value.parse()?,
            _ => return Err(unknown("option", name, NAMES.split_whitespace())),
        }
    }
    Ok(options)
}
