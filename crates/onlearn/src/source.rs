//! Data in files or on a pipe, and how to read it.

use crate::settings::{switch, wrong_value};
use crate::{Runtime, files};
use onlearn_core::{Error, Result, Task, text::unknown};
use onlearn_io::{DateOrder, Decimal, Format, Input, OnError, Purpose, Reader, Schema, Separator};
use std::path::{Path, PathBuf};

/// How data is read, by name and value, for programs that take the options from a user.
/// It serves a [`Source`], and the columns of [`Features`](crate::Features).
#[derive(Clone, Debug, Default)]
pub struct ReadOptions(pub(crate) onlearn_io::ReadOptions);

impl ReadOptions {
    const NAMES: &str = "format task classes target weight ignore id time label_time text nominal missing header separator decimal \
                         date_order zero_based hash_bits ngrams cross on_error";

    /// Sets what the builder of that name on [`Source`] sets.
    /// Each of `classes`, `ignore`, `id`, `text`, `nominal`, `missing` and `cross` is a list, to which a call adds one value.
    pub fn option(mut self, name: &str, value: &str) -> Result<Self> {
        let options = &mut self.0;
        let whole = || value.parse().map_err(|_| wrong_value(name, "a whole number", value));
        match name {
            "format" => options.format = Some(value.parse()?),
            "task" => options.task = Some(value.parse()?),
            "classes" => options.classes.push(value.into()),
            "target" => options.target = Some(value.into()),
            "weight" => options.weight = Some(value.into()),
            "ignore" => options.ignore.push(value.into()),
            "id" => options.id.push(value.into()),
            "time" => options.time = Some(value.into()),
            "label_time" => options.label_time = Some(value.into()),
            "text" => options.text.push(value.into()),
            "nominal" => options.nominal.push(value.into()),
            "missing" => options.missing.push(value.into()),
            "header" => options.header = Some(switch(name, value)?),
            "separator" => options.separator = Some(value.parse()?),
            "decimal" => options.decimal = Some(value.parse()?),
            "date_order" => options.date_order = Some(value.parse()?),
            "zero_based" => options.zero_based = switch(name, value)?,
            "hash_bits" => options.hash_bits = Some(whole()?),
            "ngrams" => options.ngrams = Some(whole()?),
            "cross" => options.cross.push(value.into()),
            "on_error" => options.on_error = value.parse()?,
            _ => return Err(unknown("option", name, Self::NAMES.split_whitespace())),
        }
        Ok(self)
    }
}

/// One or more files that are read as one stream. What is not set is inferred from the data.
#[derive(Clone, Debug)]
pub struct Source {
    pub(crate) inputs: Vec<Input>,
    pub(crate) options: onlearn_io::ReadOptions,
}

impl Source {
    /// A file in any supported format, or a folder of the parts of a table. `-` is standard input.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        Self::paths([path])
    }

    /// Several files, one after another.
    pub fn paths(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let input = |path: PathBuf| if path == Path::new("-") { Input::Stdin } else { Input::Path(path) };
        Self { inputs: paths.into_iter().map(|path| input(path.into())).collect(), options: Default::default() }
    }

    /// Replaces every option.
    #[must_use]
    pub fn options(self, options: ReadOptions) -> Self {
        Self { options: options.0, ..self }
    }

    /// The format, in place of the one that the content suggests.
    #[must_use]
    pub fn format(mut self, format: Format) -> Self {
        self.options.format = Some(format);
        self
    }

    /// The task, in place of the one that the labels suggest.
    #[must_use]
    pub fn task(mut self, task: Task) -> Self {
        self.options.task = Some(task);
        self
    }

    /// The classes, in order. In a binary task the second is positive.
    #[must_use]
    pub fn classes(mut self, classes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.options.classes = classes.into_iter().map(Into::into).collect();
        self
    }

    /// The column to predict: a name, or a position from 1.
    #[must_use]
    pub fn target(mut self, column: impl Into<String>) -> Self {
        self.options.target = Some(column.into());
        self
    }

    /// The column of row weights.
    #[must_use]
    pub fn weight(mut self, column: impl Into<String>) -> Self {
        self.options.weight = Some(column.into());
        self
    }

    /// Leaves a column out.
    #[must_use]
    pub fn ignore(mut self, column: impl Into<String>) -> Self {
        self.options.ignore.push(column.into());
        self
    }

    /// A column that names the row. It is not learned from, and is copied into predictions. A model remembers it.
    #[must_use]
    pub fn id(mut self, column: impl Into<String>) -> Self {
        self.options.id.push(column.into());
        self
    }

    /// The column of the rows' times, as dates or seconds. It drives a [`Delay`](crate::Delay) and the baselines.
    #[must_use]
    pub fn time(mut self, column: impl Into<String>) -> Self {
        self.options.time = Some(column.into());
        self
    }

    /// The column of the times at which the labels become known. Training holds each label back until then.
    #[must_use]
    pub fn label_time(mut self, column: impl Into<String>) -> Self {
        self.options.label_time = Some(column.into());
        self
    }

    /// Reads a column as free text.
    #[must_use]
    pub fn text(mut self, column: impl Into<String>) -> Self {
        self.options.text.push(column.into());
        self
    }

    /// Reads a column as categories, even if they look like numbers.
    #[must_use]
    pub fn nominal(mut self, column: impl Into<String>) -> Self {
        self.options.nominal.push(column.into());
        self
    }

    /// A further spelling of a missing cell.
    #[must_use]
    pub fn missing(mut self, spelling: impl Into<String>) -> Self {
        self.options.missing.push(spelling.into());
        self
    }

    /// Whether a table's first row names its columns.
    #[must_use]
    pub fn header(mut self, header: bool) -> Self {
        self.options.header = Some(header);
        self
    }

    /// The character between a table's cells.
    #[must_use]
    pub fn separator(mut self, separator: Separator) -> Self {
        self.options.separator = Some(separator);
        self
    }

    /// The decimal mark of a table's numbers.
    #[must_use]
    pub fn decimal(mut self, decimal: Decimal) -> Self {
        self.options.decimal = Some(decimal);
        self
    }

    /// Whether the day or the month comes first in a date such as 01/02/2024.
    #[must_use]
    pub fn date_order(mut self, order: DateOrder) -> Self {
        self.options.date_order = Some(order);
        self
    }

    /// Says that LIBSVM index 0 is the first column, where the model or the data has columns and the other has indices.
    #[must_use]
    pub fn zero_based(mut self, zero_based: bool) -> Self {
        self.options.zero_based = zero_based;
        self
    }

    /// Hashes features into `2^bits` buckets.
    #[must_use]
    pub fn hash_bits(mut self, bits: u32) -> Self {
        self.options.hash_bits = Some(bits);
        self
    }

    /// Makes a feature of each run of up to `most` words of free text. The default is 2 for `auto`, and else 1.
    #[must_use]
    pub fn ngrams(mut self, most: u32) -> Self {
        self.options.ngrams = Some(most);
        self
    }

    /// Adds the products of the features of some columns or namespaces, written as `shop*day`.
    #[must_use]
    pub fn cross(mut self, factors: impl Into<String>) -> Self {
        self.options.cross.push(factors.into());
        self
    }

    /// What a bad row does.
    #[must_use]
    pub fn on_error(mut self, on_error: OnError) -> Self {
        self.options.on_error = on_error;
        self
    }

    /// Writes the data in another format, which `to`'s extension names unless `format` does. Returns the rows written.
    pub fn convert(&self, to: impl AsRef<Path>, format: Option<Format>, runtime: &Runtime) -> Result<u64> {
        let to = to.as_ref();
        self.refuse_as_output(to)?;
        let format = format.or_else(|| Format::from_extension(to)).ok_or_else(|| {
            Error::usage("the name gives no format; end it in .libsvm, .csv, .arff or .olb, or use --to")
                .at(files::shown(to))
        })?;
        let resources = runtime.resources();
        files::write_atomically(to, |out| onlearn_io::convert(&self.inputs, &self.options, &resources, format, to, out))
    }

    /// Refuses an output that would overwrite the data or that cannot be written, before a long run finds that out.
    pub fn check_output(&self, output: &Path) -> Result<()> {
        self.refuse_as_output(output)?;
        files::check_writable(output)
    }

    pub(crate) fn refuse_as_output(&self, output: &Path) -> Result<()> {
        let is_input = |input: &Input| match input {
            Input::Path(path) => files::is_same_file(path, output),
            Input::Stdin => output != Path::new("-") && files::is_same_file(Path::new("/dev/stdin"), output),
        };
        if self.inputs.iter().any(is_input) {
            return Err(Error::usage("this is the input file; give the output another name").at(files::shown(output)));
        }
        Ok(())
    }

    pub(crate) fn open(&self, known: Option<Schema>, purpose: Purpose, runtime: &Runtime) -> Result<Reader> {
        Reader::open(&self.inputs, &self.options, known, purpose, &runtime.resources())
    }

    pub(crate) fn is_rereadable(&self) -> bool {
        self.inputs.iter().all(Input::is_rereadable)
    }

    pub(crate) fn name(&self) -> String {
        self.inputs.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
    }
}

impl<P: AsRef<Path> + ?Sized> From<&P> for Source {
    fn from(path: &P) -> Self {
        Self::path(path.as_ref())
    }
}

impl From<PathBuf> for Source {
    fn from(path: PathBuf) -> Self {
        Self::path(path)
    }
}
