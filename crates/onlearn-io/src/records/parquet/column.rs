//! One Parquet column's values, as the numbers or text that the same table gives in CSV.

use super::error::{damaged, explained};
use crate::bytes::{ColumnChunk, Texts};
use crate::records::ColumnType;
use crate::values::date;
use onlearn_core::Result;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::page::PageReader;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::{DataType, Int96};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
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

impl Meaning {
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
fn old_timestamp(stamp: &Int96) -> f64 {
    const JULIAN_1970: i64 = 2_440_588;
    let words = stamp.data();
    let nanoseconds = u64::from(words[1]) << 32 | u64::from(words[0]);
    let seconds = (i64::from(words[2] as i32) - JULIAN_1970) * 86_400 + (nanoseconds / 1_000_000_000) as i64;
    date::from_unix(seconds, (nanoseconds % 1_000_000_000) as u32)
}

/// A column of one row group.
pub(super) struct Values {
    reader: ColumnReader,
    meaning: Meaning,
    levels: Vec<i16>,
}

impl Values {
    pub fn new(column: ColumnDescPtr, pages: Box<dyn PageReader>, meaning: Meaning) -> Self {
        Self { reader: get_column_reader(column, pages), meaning, levels: Vec::new() }
    }

    pub fn read(&mut self, rows: usize) -> Result<ColumnChunk> {
        let (meaning, run) = (self.meaning, Run { rows, levels: &mut self.levels });
        match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => {
                run.texts(reader, |&value, texts| texts.push(if value { b"true" } else { b"false" }))
            }
            ColumnReader::Int32ColumnReader(reader) => {
                run.numbers(reader, |&value| meaning.of_integer(value.into(), (value as u32).into()))
            }
            ColumnReader::Int64ColumnReader(reader) => {
                run.numbers(reader, |&value| meaning.of_integer(value, value as u64))
            }
            ColumnReader::Int96ColumnReader(reader) => run.numbers(reader, old_timestamp),
            ColumnReader::FloatColumnReader(reader) => run.numbers(reader, |&value| value.into()),
            ColumnReader::DoubleColumnReader(reader) => run.numbers(reader, |&value| value),
            ColumnReader::ByteArrayColumnReader(reader) if meaning == Meaning::Text => {
                run.texts(reader, |value, texts| texts.push(value.data()))
            }
            ColumnReader::ByteArrayColumnReader(reader) => run.numbers(reader, |value| meaning.of_bytes(value.data())),
            ColumnReader::FixedLenByteArrayColumnReader(reader) if meaning == Meaning::Uuid => {
                run.texts(reader, |value, texts| texts.push(uuid(value.data()).as_bytes()))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                run.numbers(reader, |value| meaning.of_bytes(value.data()))
            }
        }
    }
}

fn uuid(bytes: &[u8]) -> String {
    let spelled = |(at, byte)| format!("{}{byte:02x}", if [4, 6, 8, 10].contains(&at) { "-" } else { "" });
    bytes.iter().enumerate().map(spelled).collect()
}

/// The next rows of a column.
struct Run<'a> {
    rows: usize,
    levels: &'a mut Vec<i16>,
}

impl Run<'_> {
    fn numbers<T: DataType>(
        self,
        reader: &mut ColumnReaderImpl<T>,
        number: impl Fn(&T::T) -> f64,
    ) -> Result<ColumnChunk> {
        let mut numbers = Vec::with_capacity(self.rows);
        self.each(reader, |value| numbers.push(value.map_or(f64::NAN, &number)))?;
        Ok(ColumnChunk::Numbers(numbers))
    }

    fn texts<T: DataType>(
        self,
        reader: &mut ColumnReaderImpl<T>,
        push: impl Fn(&T::T, &mut Texts),
    ) -> Result<ColumnChunk> {
        let mut texts = Texts::default();
        self.each(reader, |value| match value {
            Some(value) => push(value, &mut texts),
            None => texts.push(b""),
        })?;
        Ok(ColumnChunk::Texts(texts))
    }

    /// Calls `each` once a row, with `None` for a null.
    fn each<T: DataType>(self, reader: &mut ColumnReaderImpl<T>, mut each: impl FnMut(Option<&T::T>)) -> Result<()> {
        let mut values = Vec::with_capacity(self.rows);
        self.levels.clear();
        let (rows, ..) = reader.read_records(self.rows, Some(self.levels), None, &mut values).map_err(explained)?;
        if rows != self.rows {
            return Err(damaged("a column has fewer values than the file has rows"));
        }
        // A column that cannot hold nulls has no levels.
        self.levels.resize(rows, 1);
        let mut values = values.iter();
        self.levels.iter().for_each(|&level| each(if level == 1 { values.next() } else { None }));
        Ok(())
    }
}
