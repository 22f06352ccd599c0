//! Version 7.3: an HDF5 file, with a dataset for each array and a group for each sparse matrix.

use super::matrix::{Container, Matrix};
use super::variable::{Budget, Kind, Variable, character_rows, not_strings, truncated};
use hdf5_pure::{AttrValue, DType, Dataset, Group, Object};
use onlearn_core::text::printable;
use onlearn_core::{Error, Result};
use std::collections::HashMap;

/// The MAT header's block, which the HDF5 superblock follows.
pub(super) const USER_BLOCK: usize = 512;

type Attributes = HashMap<String, AttrValue>;

pub(super) struct File {
    variables: Vec<Variable>,
    stored: Vec<Stored>,
}

enum Stored {
    Array(Dataset),
    Sparse(Group),
}

impl File {
    pub fn open(bytes: Vec<u8>) -> Result<Self> {
        let length = bytes.len() as u64;
        // The superblock's longest form takes under 128 bytes, and a root group follows it.
        if bytes.len() < USER_BLOCK + 128 {
            return Err(truncated());
        }
        let hdf5 = hdf5_pure::File::from_bytes(bytes).map_err(damaged)?;
        if hdf5.superblock().eof_address > length {
            return Err(truncated());
        }
        let (root, mut file) = (hdf5.root(), Self { variables: Vec::new(), stored: Vec::new() });
        for name in root.datasets().map_err(damaged)? {
            let dataset = root.dataset(&name).map_err(damaged)?;
            file.variables.push(array_variable(name, &dataset)?);
            file.stored.push(Stored::Array(dataset));
        }
        // `#refs#` and `#subsystem#` hold the insides of cells and objects.
        for name in root.groups().map_err(damaged)?.into_iter().filter(|name| !name.starts_with('#')) {
            let group = root.group(&name).map_err(damaged)?;
            file.variables.push(group_variable(name, &group)?);
            file.stored.push(Stored::Sparse(group));
        }
        Ok(file)
    }
}

impl Container for File {
    fn variables(&self) -> &[Variable] {
        &self.variables
    }

    fn matrix(&self, at: usize, budget: &mut Budget) -> Result<Matrix> {
        let shape = &self.variables[at].shape;
        match &self.stored[at] {
            Stored::Array(dataset) => Matrix::dense(shape[0], shape[1], numbers(dataset, budget)?),
            Stored::Sparse(group) => {
                let mut part = |name: &str| member(group, name)?.map_or(Ok(Vec::new()), |part| numbers(&part, budget));
                let (starts, row_of, values) = (part("jc")?, part("ir")?, part("data")?);
                Matrix::from_columns(shape[0], &starts, &row_of, &values, budget)
            }
        }
    }

    fn strings(&self, at: usize, budget: &mut Budget) -> Result<Vec<String>> {
        let (variable, Stored::Array(dataset)) = (&self.variables[at], &self.stored[at]) else {
            return Err(not_strings());
        };
        if variable.kind == Kind::Characters {
            return character_rows(&numbers(dataset, budget)?, variable.shape[0], budget);
        }
        reserve(dataset, size_of::<Object>() + 512, budget)?;
        let string = |cell: Object| {
            let Object::Dataset(dataset) = cell else { return Err(not_strings()) };
            let cell = array_variable(String::new(), &dataset)?;
            match (cell.kind, cell.size()) {
                (_, None) => Ok(String::new()),
                (Kind::Characters, Some((1, _))) => {
                    Ok(character_rows(&numbers(&dataset, budget)?, 1, budget)?.remove(0))
                }
                _ => Err(not_strings()),
            }
        };
        dataset.dereference().map_err(damaged)?.into_iter().map(string).collect()
    }
}

/// The library does not read all of HDF5, so its failure need not mean damage.
fn damaged(error: hdf5_pure::Error) -> Error {
    let fault = match error {
        hdf5_pure::Error::Format(hdf5_pure::FormatError::InvalidLayoutVersion(1 | 2)) => {
            "has an early HDF5 data layout, which is not read".to_owned()
        }
        _ => format!("is damaged, or uses a part of HDF5 that is not read ({})", printable(&error.to_string())),
    };
    Error::data(format!("the MAT 7.3 file {fault}; load it in MATLAB or Octave, and save it with `save -v7`"))
}

fn array_variable(name: String, dataset: &Dataset) -> Result<Variable> {
    let attributes = dataset.attrs().map_err(damaged)?;
    // HDF5 lists the slowest dimension first, and MATLAB last.
    let mut shape: Vec<usize> = dataset.shape().map_err(damaged)?.iter().rev().map(|&size| size as usize).collect();
    if attributes.contains_key("MATLAB_empty") {
        shape = vec![0, 0];
    }
    shape.resize(shape.len().max(2), 1);
    Ok(Variable { name, kind: kind(&attributes, &dataset.dtype().map_err(damaged)?), shape })
}

fn group_variable(name: String, group: &Group) -> Result<Variable> {
    let attributes = group.attrs().map_err(damaged)?;
    let Some(rows) = attributes.get("MATLAB_sparse").and_then(AttrValue::as_u64) else {
        let kind = if class(&attributes) == Some("struct") { Kind::Struct } else { Kind::Object };
        return Ok(Variable { name, kind, shape: Vec::new() });
    };
    let starts = group.dataset("jc").and_then(|starts| starts.shape()).map_err(damaged)?;
    let columns = starts.into_iter().fold(1, u64::saturating_mul).saturating_sub(1);
    let stored = member(group, "data")?.map_or(Ok(DType::F64), |data| data.dtype()).map_err(damaged)?;
    Ok(Variable { name, kind: kind(&attributes, &stored), shape: vec![rows as usize, columns as usize] })
}

/// A sparse matrix of zeros has neither `ir` nor `data`.
fn member(group: &Group, name: &str) -> Result<Option<Dataset>> {
    let present = group.datasets().map_err(damaged)?.iter().any(|member| member == name);
    present.then(|| group.dataset(name).map_err(damaged)).transpose()
}

fn class(attributes: &Attributes) -> Option<&str> {
    attributes.get("MATLAB_class")?.as_str()
}

fn kind(attributes: &Attributes, stored: &DType) -> Kind {
    use DType::{Compound, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
    match (class(attributes), stored) {
        _ if attributes.contains_key("MATLAB_object_decode") => Kind::Object,
        (Some("char"), _) => Kind::Characters,
        (Some("cell"), _) => Kind::Cells,
        (Some("struct"), _) => Kind::Struct,
        (_, Compound(_)) => Kind::Complex,
        (_, F32 | F64 | I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64) => Kind::Real,
        _ => Kind::Object,
    }
}

/// Counts what the library takes to read a dataset: `each` bytes an element, the stored bytes, and a chunk.
fn reserve(dataset: &Dataset, each: usize, budget: &mut Budget) -> Result<()> {
    let count = |shape: Vec<u64>| shape.into_iter().map(|size| size as f64).product::<f64>();
    let stored = dataset.element_size().map_err(damaged)? as f64;
    let chunk = dataset.chunk_shape().map_err(damaged)?.map_or(0.0, count);
    budget.take(count(dataset.shape().map_err(damaged)?) * (each as f64 + stored) + chunk * stored)
}

fn numbers(dataset: &Dataset, budget: &mut Budget) -> Result<Vec<f64>> {
    reserve(dataset, size_of::<f64>(), budget)?;
    dataset.read_f64().map_err(damaged)
}
