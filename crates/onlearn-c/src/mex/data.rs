//! Data sets from files and from matrices, and `ol_read`.

use super::{Host, Request, model::put_task};
use onlearn::{Dataset, Error, Result, Runtime, Source};
use onlearn_core::text::unknown;

pub fn dataset(request: &Request<'_>, runtime: &Runtime) -> Result<Dataset> {
    if !request.has("file") {
        return Dataset::from_arrays(request.rows()?.matrix(), request.targets()?.all(), runtime);
    }
    let mut source = Source::path(request.text("file")?);
    if request.has("task") {
        source = source.task(request.task()?);
    }
    for (name, value) in request.pairs("reading")? {
        let list = value.split(',');
        source = match name {
            "format" => source.format(value.parse()?),
            "target" => source.target(value),
            "classes" => source.classes(list),
            "ignore" => list.fold(source, Source::ignore),
            "text" => list.fold(source, Source::text),
            "nominal" => list.fold(source, Source::nominal),
            "hash_bits" => {
                let bits = value.parse().ok().filter(|bits| (1..=27).contains(bits));
                source.hash_bits(bits.ok_or_else(|| Error::usage("hash_bits must be a whole number from 1 to 27"))?)
            }
            _ => return Err(unknown("option", name, ["target", "classes", "ignore", "text", "nominal", "hash_bits"])),
        };
    }
    Dataset::read(&source, runtime)
}

/// Replies with what MATLAB's `sparse` takes: each entry's row and column, counted from 1, and its value.
pub fn read(request: &Request<'_>, host: Host, runtime: &Runtime) -> Result<()> {
    let data = dataset(request, runtime)?;
    let (batch, schema) = data.parts();
    let column = |index: u32| f64::from(index + 1 - schema.first_index());
    let rows = batch.rows();
    let present = rows.iter().enumerate().flat_map(|(at, row)| row.indices.iter().map(move |&index| (at, index)));
    let entries = present.chain(batch.missing.iter().copied());
    let (i, j): (Vec<f64>, Vec<f64>) = entries.map(|(at, index)| (at as f64 + 1.0, column(index))).unzip();
    host.put(c"i", &i)?;
    host.put(c"j", &j)?;
    host.put(c"values", &[batch.values.as_slice(), &vec![f64::NAN; batch.missing.len()]].concat())?;
    host.put(c"features", &[data.features() as f64])?;
    host.put(c"targets", &batch.targets)?;
    host.put(c"row_weights", &batch.weights)?;
    host.put(c"is_positional", &[schema.is_positional().into()])?;
    put_task(data.task(), data.classes(), host)
}
