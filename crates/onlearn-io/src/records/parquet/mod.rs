//! Parquet, a page of each column at a time.

mod checked;
mod column;
mod error;

use super::record::{ColumnType, Cursor, Header, RawCell, Record, RecordFormat};
use super::source::{Payload, catch_panic};
use crate::bytes::{Chunk, ColumnChunk};
use crate::records::cache::scratch_file;
use crate::values::trim;
use checked::{CheckedFile, CheckedPages};
use column::ValueType;
use error::{damaged, explained};
use onlearn_core::text::quoted;
use onlearn_core::{Error, Result};
use parquet::basic::Compression;
use parquet::column::reader::{ColumnReader, get_column_reader};
use parquet::file::metadata::FileMetaData;
use parquet::file::reader::{FileReader, SerializedFileReader};

/// About this many cells are delivered at once.
const CELLS: usize = 32 << 10;

struct Column {
    name: String,
    /// Its position among the file's leaves and what its values mean, or what it is if it cannot be read.
    reading: Result<(usize, ValueType), &'static str>,
}

pub(crate) struct ParquetSource {
    file: SerializedFileReader<CheckedFile>,
    columns: Vec<Column>,
    /// For each column, its reader in the open row group.
    open: Vec<Option<(ValueType, ColumnReader)>>,
    next_group: usize,
    left_in_group: u64,
    delivered: u64,
}

impl ParquetSource {
    pub fn open(payload: Payload, limit: onlearn_core::MemoryLimit) -> Result<Self> {
        let file = match payload {
            Payload::File(file) => file,
            // The description of a Parquet file is at its end.
            Payload::Stream(mut stream) => {
                let mut file = scratch_file(None)?;
                std::io::copy(&mut stream, &mut file)?;
                file
            }
        };
        let file = CheckedFile::new(file, limit)?;
        catch_panic(damaged, || {
            let file = SerializedFileReader::new(file).map_err(explained)?;
            let metadata = file.metadata();
            let grouped: i128 = metadata.row_groups().iter().map(|group| i128::from(group.num_rows())).sum();
            if grouped != metadata.file_metadata().num_rows().into() {
                return Err(damaged("its row groups do not add up to its rows"));
            }
            let columns = columns(metadata.file_metadata());
            if columns.iter().all(|column| column.reading.is_err()) {
                return Err(Error::data("the Parquet file has no flat column of numbers, text or dates; flatten it"));
            }
            Ok(Self { file, columns, open: Vec::new(), next_group: 0, left_in_group: 0, delivered: 0 })
        })
    }

    pub fn header(&self) -> Header {
        let kind = |column: &Column| {
            column.reading.map_or_else(ColumnType::Unsupported, |(_, value_type)| value_type.column_type())
        };
        Header::named(self.columns.iter().map(|column| (column.name.clone(), kind(column))))
    }

    pub fn row_groups(&self) -> usize {
        self.file.num_row_groups()
    }

    /// Fills `chunk` with the next rows; false at the end.
    pub fn next(&mut self, chunk: &mut Chunk) -> Result<bool> {
        chunk.rows = catch_panic(damaged, || self.read_rows(&mut chunk.columns))?;
        chunk.fraction = Some(self.delivered as f64 / self.file.metadata().file_metadata().num_rows().max(1) as f64);
        Ok(chunk.rows > 0)
    }

    fn open_group(&mut self) -> Result<()> {
        let group = self.file.get_row_group(self.next_group).map_err(explained)?;
        let values = |column: &Column| {
            let Ok((leaf, value_type)) = column.reading else { return Ok(None) };
            let chunk = group.metadata().column(leaf);
            if matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO) {
                return Err(Error::data(format!(
                    "the column {} is compressed with Brotli or LZO; save the file with snappy, zstd, gzip or LZ4",
                    quoted(&column.name)
                )));
            }
            if chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()).min(chunk.compressed_size()) < 0 {
                return Err(damaged("a column has a negative position or size"));
            }
            let pages =
                CheckedPages { pages: group.get_column_page_reader(leaf).map_err(explained)?, has_dictionary: false };
            Ok(Some((value_type, get_column_reader(chunk.column_descr_ptr(), Box::new(pages)))))
        };
        self.open = self.columns.iter().map(values).collect::<Result<_>>()?;
        self.left_in_group = group.metadata().num_rows().try_into().map_err(damaged)?;
        self.next_group += 1;
        Ok(())
    }

    fn read_rows(&mut self, chunks: &mut Vec<ColumnChunk>) -> Result<usize> {
        while self.left_in_group == 0 {
            if self.next_group == self.file.num_row_groups() {
                return Ok(0);
            }
            self.open_group()?;
        }
        let rows = self.left_in_group.min((CELLS / self.columns.len()).clamp(16, 4096) as u64);
        let read = |open: &mut Option<(ValueType, ColumnReader)>| {
            open.as_mut().map_or(Ok(ColumnChunk::Absent), |(value_type, reader)| value_type.read(reader, rows as usize))
        };
        *chunks = self.open.iter_mut().map(read).collect::<Result<_>>()?;
        self.left_in_group -= rows;
        self.delivered += rows;
        Ok(rows as usize)
    }
}

/// The top-level columns, in the order in which pandas would write them to CSV.
fn columns(metadata: &FileMetaData) -> Vec<Column> {
    let schema = metadata.schema_descr();
    let nested = |name: &str| Column { name: name.to_owned(), reading: Err("a list, map or struct") };
    let mut columns: Vec<Column> = schema.root_schema().get_fields().iter().map(|field| nested(field.name())).collect();
    for (leaf, column) in schema.columns().iter().enumerate() {
        if schema.get_column_root(leaf).is_primitive() && column.max_rep_level() == 0 {
            columns[schema.get_column_root_idx(leaf)].reading =
                ValueType::of(column).map(|value_type| (leaf, value_type));
        }
    }
    // pandas stores its index last, where it would be taken for the target. One with no name is not data.
    let index = pandas_index(metadata).unwrap_or_default();
    columns.retain(|column| !column.name.starts_with("__index_level_") && column.name != "__null_dask_index__");
    columns.sort_by_key(|column| !index.iter().any(|name| *name == column.name.as_str()));
    columns
}

fn pandas_index(metadata: &FileMetaData) -> Option<Vec<serde_json::Value>> {
    let entry = metadata.key_value_metadata()?.iter().find(|entry| entry.key == "pandas")?;
    let description: serde_json::Value = serde_json::from_str(entry.value.as_ref()?).ok()?;
    description.get("index_columns")?.as_array().cloned()
}

/// Rows that come as typed columns.
pub(crate) struct Columnar;

impl RecordFormat for Columnar {
    fn record<'a>(&'a self, chunk: &'a Chunk, cursor: &mut Cursor, record: &mut Record<'a>) -> Result<bool> {
        let cell = |column: &'a ColumnChunk| match column {
            ColumnChunk::Absent => RawCell::Missing,
            ColumnChunk::Numbers(numbers) => RawCell::Number(numbers[cursor.at]),
            ColumnChunk::Texts(texts) => RawCell::Text(trim(texts.get(cursor.at)).into()),
        };
        record.cells.extend(chunk.columns.iter().map(cell).enumerate());
        (cursor.at, cursor.line) = (cursor.at + 1, cursor.line + 1);
        Ok(true)
    }
}
