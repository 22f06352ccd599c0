//! One Parquet column's values, as the numbers or text that the same table gives in CSV.

use super::error::{damaged, explained};
use super::meaning::Meaning;
use super::period::Period;
use crate::bytes::{ColumnChunk, StringList};
use crate::records::ColumnType;
use crate::values::{date, number};
use onlearn_core::Result;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{DataType, Int96};
use parquet::schema::types::ColumnDescriptor;
use std::convert::identity;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ValueType {
    Boolean,
    Number,
    Unsigned,
    Half,
    Decimal {
        scale: i32,
    },
    Days,
    /// A timestamp or a time of day, in ticks.
    Instant {
        per_second: i64,
    },
    /// In ticks.
    Duration {
        per_second: i64,
    },
    Period(Period),
    Text,
    Uuid,
    /// The type of a column that holds only nulls.
    Null,
}

/// A column of the file's own, which is a top-level column or the items of one.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub position: usize,
    pub value_type: ValueType,
    /// The definition level of a value that is not null.
    defined: i16,
    /// In a list, the level from which there is an item, though it may be null.
    listed: Option<i16>,
}

impl Leaf {
    /// The error says what the column holds instead.
    pub fn of(position: usize, column: &ColumnDescriptor, meaning: Option<&Meaning>) -> Result<Self, &'static str> {
        let value_type = match (ValueType::of(column)?, meaning) {
            (ValueType::Number, Some(&Meaning::Duration { per_second })) => ValueType::Duration { per_second },
            (ValueType::Number, Some(Meaning::Period(frequency))) => {
                ValueType::Period(Period::named(frequency).ok_or("a period of an unusual length")?)
            }
            (value_type, _) => value_type,
        };
        let listed = (column.max_rep_level() > 0).then(|| column.repeated_ancestor_def_level());
        Ok(Self { position, value_type, defined: column.max_def_level(), listed })
    }

    pub fn is_list(self) -> bool {
        self.listed.is_some()
    }
}

impl ValueType {
    fn of(column: &ColumnDescriptor) -> Result<Self, &'static str> {
        use ConvertedType as Old;
        let ticks = |per_second| Ok(Self::Instant { per_second });
        match (column.physical_type(), column.logical_type_ref(), column.converted_type()) {
            (_, Some(LogicalType::Unknown), _) => Ok(Self::Null),
            (Type::BOOLEAN, ..) => Ok(Self::Boolean),
            (Type::FLOAT | Type::DOUBLE, ..) => Ok(Self::Number),
            (Type::INT96, ..) => ticks(1_000_000_000),
            (_, Some(LogicalType::Decimal(_)), _) | (.., Old::DECIMAL) => {
                Ok(Self::Decimal { scale: column.type_scale() })
            }
            (_, Some(LogicalType::Time(time) | LogicalType::Timestamp(time)), _) => match time.unit {
                TimeUnit::MILLIS => ticks(1000),
                TimeUnit::MICROS => ticks(1_000_000),
                TimeUnit::NANOS => ticks(1_000_000_000),
            },
            (.., Old::TIME_MILLIS | Old::TIMESTAMP_MILLIS) => ticks(1000),
            (.., Old::TIME_MICROS | Old::TIMESTAMP_MICROS) => ticks(1_000_000),
            (.., Old::DATE) => Ok(Self::Days),
            (.., Old::UINT_8 | Old::UINT_16 | Old::UINT_32 | Old::UINT_64) => Ok(Self::Unsigned),
            (Type::INT32 | Type::INT64, ..) => Ok(Self::Number),
            (_, Some(LogicalType::Float16), _) => Ok(Self::Half),
            (_, Some(LogicalType::Uuid), _) => Ok(Self::Uuid),
            (.., Old::UTF8 | Old::ENUM | Old::JSON) | (Type::BYTE_ARRAY, None, Old::NONE) => Ok(Self::Text),
            _ => Err("binary data"),
        }
    }

    pub fn column_type(self) -> ColumnType {
        match self {
            Self::Number | Self::Unsigned | Self::Half | Self::Decimal { .. } | Self::Duration { .. } => {
                ColumnType::Number
            }
            Self::Days | Self::Instant { .. } => ColumnType::Date,
            Self::Boolean | Self::Text | Self::Uuid | Self::Period(_) | Self::Null => ColumnType::Inferred,
        }
    }

    /// Integers that a float would merge are given as their digits.
    fn integers(self, cells: Vec<Option<i128>>) -> ColumnChunk {
        let is_whole = matches!(self, Self::Number | Self::Unsigned | Self::Decimal { scale: 0 });
        match self {
            Self::Period(period) => texts(cells, |count| period.spell(count as i64)),
            _ if is_whole && cells.iter().flatten().any(|&n| number::is_inexact(n)) => texts(cells, |n| n.to_string()),
            _ => numbers(cells, |n| self.of_integer(n)),
        }
    }

    fn of_binary<T: AsRef<[u8]>>(self, cells: Vec<Option<T>>) -> ColumnChunk {
        match self {
            Self::Text => texts(cells, |text| text),
            Self::Uuid => texts(cells, |id| uuid(id.as_ref())),
            Self::Decimal { .. } if cells.iter().flatten().all(|bytes| big_endian(bytes.as_ref()).is_some()) => {
                self.integers(cells.into_iter().map(|cell| big_endian(cell?.as_ref())).collect())
            }
            _ => numbers(cells, |bytes| self.of_bytes(bytes.as_ref())),
        }
    }

    #[inline]
    fn of_integer(self, integer: i128) -> f64 {
        let signed = integer as i64;
        match self {
            Self::Unsigned => integer as u64 as f64,
            Self::Decimal { scale } => decimal(integer, scale),
            Self::Duration { per_second } => signed as f64 / (86_400 * per_second) as f64,
            Self::Instant { per_second } => {
                let nanoseconds = signed.rem_euclid(per_second) * (1_000_000_000 / per_second);
                date::from_unix(signed.div_euclid(per_second), nanoseconds as u32)
            }
            _ => signed as f64,
        }
    }

    fn of_bytes(self, bytes: &[u8]) -> f64 {
        match (self, bytes) {
            (Self::Half, &[low, high]) => half::f16::from_le_bytes([low, high]).to_f64(),
            (Self::Decimal { scale }, _) if let Some(digits) = big_endian(bytes) => decimal(digits, scale),
            (Self::Decimal { scale }, [first, rest @ ..]) => {
                rest.iter().fold(f64::from(*first as i8), |sum, &byte| 256.0 * sum + f64::from(byte))
                    / 10f64.powi(scale)
            }
            _ => f64::NAN,
        }
    }
}

impl Leaf {
    /// The next `rows` cells.
    pub fn read(self, reader: &mut ColumnReader, rows: usize) -> Result<ColumnChunk> {
        use ColumnReader::*;
        let (value_type, ends) = (self.value_type, &mut Vec::new());
        let is_unsigned = value_type == ValueType::Unsigned;
        let values = match reader {
            BoolColumnReader(reader) if self.is_list() => numbers(self.cells(reader, rows, ends, u8::from)?, f64::from),
            BoolColumnReader(reader) => {
                texts(self.cells(reader, rows, ends, identity)?, |value| if value { "true" } else { "false" })
            }
            Int32ColumnReader(reader) => value_type.integers(
                self.cells(reader, rows, ends, |n| if is_unsigned { (n as u32).into() } else { n.into() })?,
            ),
            Int64ColumnReader(reader) => value_type.integers(
                self.cells(reader, rows, ends, |n| if is_unsigned { (n as u64).into() } else { n.into() })?,
            ),
            Int96ColumnReader(reader) => numbers(self.cells(reader, rows, ends, identity)?, old_timestamp),
            FloatColumnReader(reader) => numbers(self.cells(reader, rows, ends, identity)?, f64::from),
            DoubleColumnReader(reader) => numbers(self.cells(reader, rows, ends, identity)?, identity),
            ByteArrayColumnReader(reader) => value_type.of_binary(self.cells(reader, rows, ends, identity)?),
            FixedLenByteArrayColumnReader(reader) => value_type.of_binary(self.cells(reader, rows, ends, identity)?),
        };
        Ok(if self.is_list() { ColumnChunk::Lists(std::mem::take(ends), values.into()) } else { values })
    }

    /// The values of the next `rows` rows, with `None` for a null. `ends` gets where each row's list ends among them.
    fn cells<T: DataType, V>(
        self,
        reader: &mut ColumnReaderImpl<T>,
        rows: usize,
        ends: &mut Vec<usize>,
        convert: impl Fn(T::T) -> V,
    ) -> Result<Vec<Option<V>>> {
        let (mut values, mut levels, mut repeats) = (Vec::with_capacity(rows), Vec::with_capacity(rows), Vec::new());
        let read = reader.read_records(rows, Some(&mut levels), Some(&mut repeats), &mut values).map_err(explained)?;
        if let Some(listed) = self.listed {
            let mut items = 0;
            for (at, &level) in levels.iter().enumerate() {
                items += usize::from(level >= listed);
                ends.extend(repeats.get(at + 1).is_none_or(|&next| next == 0).then_some(items));
            }
            levels.retain(|&level| level >= listed);
        } else {
            // A column that cannot hold nulls has no levels.
            levels.resize(rows, self.defined);
        }
        if read.0 != rows || (self.is_list() && ends.len() != rows) {
            return Err(damaged("a column has fewer values than the file has rows"));
        }
        let mut values = values.into_iter().map(convert);
        Ok(levels.into_iter().map(|level| if level == self.defined { values.next() } else { None }).collect())
    }
}

/// Two's complement, if it fits.
fn big_endian(bytes: &[u8]) -> Option<i128> {
    let (first, rest) = bytes.split_first()?;
    rest.iter().try_fold(i128::from(*first as i8), |digits, &byte| Some(digits.checked_mul(256)? + i128::from(byte)))
}

/// The float nearest to `digits / 10^scale`.
fn decimal(digits: i128, scale: i32) -> f64 {
    if digits.unsigned_abs() < 1 << 53 && (0..=18).contains(&scale) {
        // Both are exact, so the one rounding is the right one.
        return digits as i64 as f64 / 10i64.pow(scale as u32) as f64;
    }
    format!("{digits}e{}", -i64::from(scale)).parse().expect("digits and an exponent spell a float")
}

/// Nanoseconds of the day, then a Julian day.
fn old_timestamp(stamp: Int96) -> f64 {
    const JULIAN_1970: i64 = 2_440_588;
    let words = stamp.data();
    let nanoseconds = u64::from(words[1]) << 32 | u64::from(words[0]);
    let seconds = (i64::from(words[2] as i32) - JULIAN_1970) * 86_400 + (nanoseconds / 1_000_000_000) as i64;
    date::from_unix(seconds, (nanoseconds % 1_000_000_000) as u32)
}

fn uuid(bytes: &[u8]) -> String {
    let spelled = |(at, byte)| format!("{}{byte:02x}", if [4, 6, 8, 10].contains(&at) { "-" } else { "" });
    bytes.iter().enumerate().map(spelled).collect()
}

fn numbers<T>(cells: Vec<Option<T>>, number: impl Fn(T) -> f64) -> ColumnChunk {
    ColumnChunk::Numbers(cells.into_iter().map(|cell| cell.map_or(f64::NAN, &number)).collect())
}

fn texts<T, S: AsRef<[u8]>>(cells: Vec<Option<T>>, text: impl Fn(T) -> S) -> ColumnChunk {
    let mut texts = StringList::default();
    cells.into_iter().for_each(|cell| texts.push(cell.map(&text).as_ref().map_or(&[], S::as_ref)));
    ColumnChunk::Texts(texts)
}
