//! Data sets from files and from matrices, and `ol_read`.

use super::{Host, Request, model::put_task};
use onlearn::{Dataset, ReadOptions, Result, Runtime, Source, text::unknown};

const OPTIONS: [&str; 9] = ["format", "target", "classes", "ignore", "text", "nominal", "hash_bits", "ngrams", "cross"];

pub fn dataset(request: &Request<'_>, runtime: &Runtime) -> Result<Dataset> {
    if !request.has("file") {
        return Dataset::from_arrays(request.rows()?.matrix(), request.targets()?.all(), runtime);
    }
    let mut options = ReadOptions::default();
    if request.has("task") {
        options = options.option("task", request.text("task")?)?;
    }
    for (name, value) in request.pairs("reading")? {
        options = match name {
            "classes" | "ignore" | "text" | "nominal" | "cross" => {
                value.split(',').try_fold(options, |all, one| all.option(name, one))?
            }
            _ if OPTIONS.contains(&name) => options.option(name, value)?,
            _ => return Err(unknown("option", name, OPTIONS)),
        };
    }
    Dataset::read(&Source::path(request.text("file")?).options(options), runtime)
}

/// Replies with what MATLAB's `sparse` takes: each entry's row and column, counted from 1, and its value.
pub fn read(request: &Request<'_>, host: Host, runtime: &Runtime) -> Result<()> {
    let data = dataset(request, runtime)?;
    let rows = data.to_sparse();
    let row_numbers = rows.offsets.windows(2).zip(1u32..).flat_map(|(ends, row)| (ends[0]..ends[1]).map(move |_| row));
    host.put(c"i", &row_numbers.map(f64::from).collect::<Vec<_>>())?;
    host.put(c"j", &rows.indices.iter().map(|&index| f64::from(index + 1)).collect::<Vec<_>>())?;
    host.put(c"values", &rows.values)?;
    host.put(c"features", &[rows.columns as f64])?;
    host.put(c"targets", &rows.targets)?;
    host.put(c"row_weights", &rows.weights)?;
    host.put(c"is_positional", &[data.is_positional().into()])?;
    put_task(data.task(), data.classes(), host)
}
