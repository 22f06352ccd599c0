//! One Parquet column's values, as the numbers or text that the same table gives in CSV.

use super::error::{damaged, explained};
use crate::bytes::{ColumnChunk, StringList};
use crate::records::ColumnType;
use crate::values::date;
use onlearn_core::Result;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{DataType, Int96};
use parquet::schema::types::ColumnDescriptor;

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
    Text,
    Uuid,
}

impl ValueType {
    /// The error says what the column holds instead.
    pub fn of(column: &ColumnDescriptor) -> Result<Self, &'static str> {
        use ConvertedType as Old;
        let ticks = |per_second| Ok(Self::Instant { per_second });
        match (column.physical_type(), column.logical_type_ref(), column.converted_type()) {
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
            Self::Number | Self::Unsigned | Self::Half | Self::Decimal { .. } => ColumnType::Number,
            Self::Days | Self::Instant { .. } => ColumnType::Date,
            Self::Boolean | Self::Text | Self::Uuid => ColumnType::Inferred,
        }
    }

    /// The next `rows` cells of a column.
    pub fn read(self, reader: &mut ColumnReader, rows: usize) -> Result<ColumnChunk> {
        use ColumnReader::*;
        Ok(match reader {
            BoolColumnReader(reader) => texts(cells(reader, rows)?, |value| if value { "true" } else { "false" }),
            Int32ColumnReader(reader) => {
                numbers(cells(reader, rows)?, |n| self.of_integer(n.into(), (n as u32).into()))
            }
            Int64ColumnReader(reader) => numbers(cells(reader, rows)?, |n| self.of_integer(n, n as u64)),
            Int96ColumnReader(reader) => numbers(cells(reader, rows)?, old_timestamp),
            FloatColumnReader(reader) => numbers(cells(reader, rows)?, f64::from),
            DoubleColumnReader(reader) => numbers(cells(reader, rows)?, f64::from),
            ByteArrayColumnReader(reader) if self == Self::Text => texts(cells(reader, rows)?, |value| value),
            ByteArrayColumnReader(reader) => numbers(cells(reader, rows)?, |value| self.of_bytes(value.data())),
            FixedLenByteArrayColumnReader(reader) if self == Self::Uuid => {
                texts(cells(reader, rows)?, |id| uuid(id.data()))
            }
            FixedLenByteArrayColumnReader(reader) => numbers(cells(reader, rows)?, |value| self.of_bytes(value.data())),
        })
    }

    fn of_integer(self, signed: i64, unsigned: u64) -> f64 {
        match self {
            Self::Unsigned => unsigned as f64,
            Self::Decimal { scale } => decimal(signed.into(), scale),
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
            (Self::Decimal { scale }, [first, rest @ ..]) => {
                let shift_in =
                    |digits: i128, &byte: &u8| digits.checked_mul(256).map(|digits| digits + i128::from(byte));
                match rest.iter().try_fold(i128::from(*first as i8), shift_in) {
                    Some(digits) => decimal(digits, scale),
                    None => {
                        let digits =
                            rest.iter().fold(f64::from(*first as i8), |sum, &byte| 256.0 * sum + f64::from(byte));
                        digits / 10f64.powi(scale)
                    }
                }
            }
            _ => f64::NAN,
        }
    }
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

/// The next `rows` values, with `None` for a null.
fn cells<T: DataType>(reader: &mut ColumnReaderImpl<T>, rows: usize) -> Result<impl Iterator<Item = Option<T::T>>> {
    let (mut values, mut levels) = (Vec::with_capacity(rows), Vec::with_capacity(rows));
    if reader.read_records(rows, Some(&mut levels), None, &mut values).map_err(explained)?.0 != rows {
        return Err(damaged("a column has fewer values than the file has rows"));
    }
    // A column that cannot hold nulls has no levels.
    levels.resize(rows, 1);
    let mut values = values.into_iter();
    Ok(levels.into_iter().map(move |level| if level == 1 { values.next() } else { None }))
}

fn numbers<T>(cells: impl Iterator<Item = Option<T>>, number: impl Fn(T) -> f64) -> ColumnChunk {
    ColumnChunk::Numbers(cells.map(|cell| cell.map_or(f64::NAN, &number)).collect())
}

fn texts<T, S: AsRef<[u8]>>(cells: impl Iterator<Item = Option<T>>, text: impl Fn(T) -> S) -> ColumnChunk {
    let mut texts = StringList::default();
    cells.for_each(|cell| texts.push(cell.map(&text).as_ref().map_or(&[], S::as_ref)));
    ColumnChunk::Texts(texts)
}
