//! One column of a Parquet file, in the type that its annotations give it.

use parquet::{
    basic::{ConvertedType, LogicalType, TimeUnit, Type},
    column::reader::{ColumnReader, ColumnReaderImpl},
    data_type::{ByteArray, DataType},
    errors::{ParquetError, Result},
    record::Field,
    schema::types::ColumnDescPtr,
};

use super::{Lists, Values, dates::DAY};

/// A value for each place, `None` where it is null. In lists, each place has a repetition and a definition level.
struct Leaves<T> {
    values: Vec<Option<T>>,
    levels: Vec<(i16, i16)>,
}

fn leaves<T: DataType>(reader: &mut ColumnReaderImpl<T>, column: &ColumnDescPtr, rows: usize) -> Result<Leaves<T::T>> {
    let (mut defined, mut repeated, mut values) = (Vec::new(), Vec::new(), Vec::new());
    let (.., places) = reader.read_records(rows, Some(&mut defined), Some(&mut repeated), &mut values)?;
    let mut values = values.into_iter();
    let at = |place: usize| match defined.get(place).is_none_or(|&level| level == column.max_def_level()) {
        true => values.next().map(Some).ok_or_else(|| ParquetError::EOF("a value is missing".into())),
        false => Ok(None),
    };
    let values = (0..places).map(at).collect::<Result<_>>()?;
    Ok(Leaves { values, levels: repeated.into_iter().zip(defined).collect() })
}

fn reals<T>(values: &[Option<T>], number: impl Fn(&T) -> f64) -> Vec<f64> {
    values.iter().map(|value| value.as_ref().map_or(f64::NAN, &number)).collect()
}

/// How many of a timestamp's units make a second.
fn units_per_second(column: &ColumnDescPtr) -> Option<f64> {
    match (column.logical_type_ref(), column.converted_type()) {
        (Some(LogicalType::Timestamp(time)), _) if time.unit == TimeUnit::NANOS => Some(1e9),
        (_, ConvertedType::TIMESTAMP_MICROS) => Some(1e6),
        (_, ConvertedType::TIMESTAMP_MILLIS) => Some(1e3),
        _ => None,
    }
}

fn of_integers(column: &ColumnDescPtr, values: Vec<Option<i128>>) -> Values {
    let divided = |divisor: f64| reals(&values, |&value| value as f64 / divisor);
    match (column.converted_type(), column.logical_type_ref(), units_per_second(column)) {
        (_, _, Some(units)) => Values::Time(divided(units)),
        (ConvertedType::DATE, ..) => Values::Time(reals(&values, |&days| days as f64 * DAY)),
        (ConvertedType::TIME_MILLIS, ..) => Values::Real(divided(1e3)),
        (ConvertedType::TIME_MICROS, ..) => Values::Real(divided(1e6)),
        (ConvertedType::DECIMAL, ..) if column.type_scale() > 0 => {
            Values::Real(divided(10f64.powi(column.type_scale())))
        }
        _ => Values::Whole(values),
    }
}

/// A decimal's digits are a big-endian number in two's complement.
fn decimal(bytes: &[u8]) -> Result<i128> {
    let sign = if bytes.first().is_some_and(|&first| first >= 0x80) { -1 } else { 0 };
    let number = bytes.iter().try_fold(sign, |number: i128, &byte| number.checked_mul(256)?.checked_add(byte.into()));
    number.ok_or_else(|| ParquetError::General("a decimal has more than 38 digits".into()))
}

fn of_bytes(column: &ColumnDescPtr, values: Vec<Option<ByteArray>>) -> Result<Values> {
    let hex = |bytes: &[u8]| String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
    let texts = |text: &dyn Fn(&[u8]) -> Result<String>| {
        let cells = values.iter().map(|value| value.as_ref().map_or(Ok(String::new()), |bytes| text(bytes.data())));
        cells.collect::<Result<_>>().map(Values::Text)
    };
    match (column.converted_type(), column.logical_type_ref()) {
        (ConvertedType::DECIMAL, _) => {
            let numbers = values.iter().map(|value| value.as_ref().map(|bytes| decimal(bytes.data())).transpose());
            Ok(of_integers(column, numbers.collect::<Result<_>>()?))
        }
        (_, Some(LogicalType::Float16)) => {
            Ok(Values::Real(reals(&values, |bytes| match Field::convert_byte_array(column, bytes.clone()) {
                Ok(Field::Float16(number)) => number.to_f64(),
                _ => f64::NAN,
            })))
        }
        (_, Some(LogicalType::Uuid)) => texts(&|bytes| {
            Ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex(bytes.get(part).unwrap_or(&[]))).join("-"))
        }),
        (ConvertedType::NONE, _) => {
            texts(&|bytes| Ok(str::from_utf8(bytes).map_or_else(|_| hex(bytes), |text| text.trim_ascii().into())))
        }
        _ => {
            let cells =
                values.iter().map(|value| value.as_ref().map_or(Ok(""), |bytes| Ok(bytes.as_utf8()?.trim_ascii())));
            cells.collect::<Result<_>>().map(Values::Text)
        }
    }
}

/// Whether the column has one value in each row, or one list of numbers.
pub(super) fn is_readable(column: &ColumnDescPtr) -> bool {
    let is_number = matches!(column.physical_type(), Type::INT32 | Type::INT64 | Type::FLOAT | Type::DOUBLE)
        && units_per_second(column).is_none()
        && column.converted_type() != ConvertedType::DATE
        || column.logical_type_ref() == Some(&LogicalType::Float16);
    let is_in_map = column.path().parts().get(1).is_some_and(|part| part == "key_value" || part == "map");
    column.max_rep_level() == 0
        || column.max_rep_level() == 1 && is_number && !is_in_map && column.path().parts().len() <= 3
}

fn as_lists(column: &ColumnDescPtr, values: &Values, levels: &[(i16, i16)]) -> Result<Values> {
    let numbers = values.numbers(None).map_err(|(_, reason)| ParquetError::General(format!("a value {reason}")))?;
    // Below this level a place is a list that is null or empty, and no element.
    let element = column.max_def_level() - i16::from(column.self_type().is_optional());
    let mut lists = Lists::default();
    for (&(repeated, defined), number) in levels.iter().zip(numbers) {
        lists.numbers.extend((defined >= element).then_some(number));
        match lists.ends.last_mut().filter(|_| repeated > 0) {
            Some(end) => *end = lists.numbers.len(),
            None => lists.ends.push(lists.numbers.len()),
        }
    }
    Ok(Values::Lists(lists))
}

/// The next `rows` rows, or those that are left.
pub(super) fn read(reader: &mut ColumnReader, column: &ColumnDescPtr, rows: usize) -> Result<Values> {
    use ConvertedType::{UINT_8, UINT_16, UINT_32, UINT_64};
    let is_unsigned = matches!(column.converted_type(), UINT_8 | UINT_16 | UINT_32 | UINT_64);
    macro_rules! typed {
        ($reader:ident, |$values:ident| $convert:expr) => {{
            let Leaves { values: $values, levels } = leaves($reader, column, rows)?;
            ($convert, levels)
        }};
    }
    macro_rules! integers {
        ($reader:ident, $unsigned:ty) => {
            typed!($reader, |values| {
                let wide = |value| if is_unsigned { i128::from(value as $unsigned) } else { i128::from(value) };
                of_integers(column, values.into_iter().map(|value| value.map(wide)).collect())
            })
        };
    }
    let (values, levels) = match reader {
        ColumnReader::BoolColumnReader(reader) => typed!(reader, |values| {
            Values::Text(
                values.iter().map(|value| value.map_or("", |yes| if yes { "true" } else { "false" })).collect(),
            )
        }),
        ColumnReader::FloatColumnReader(reader) => {
            typed!(reader, |values| Values::Real(reals(&values, |&it| it.into())))
        }
        ColumnReader::DoubleColumnReader(reader) => typed!(reader, |values| Values::Real(reals(&values, |&it| it))),
        ColumnReader::Int32ColumnReader(reader) => integers!(reader, u32),
        ColumnReader::Int64ColumnReader(reader) => integers!(reader, u64),
        ColumnReader::Int96ColumnReader(reader) => {
            typed!(reader, |values| Values::Time(reals(&values, |time| time.to_micros() as f64 / 1e6)))
        }
        ColumnReader::ByteArrayColumnReader(reader) => typed!(reader, |values| of_bytes(column, values)?),
        ColumnReader::FixedLenByteArrayColumnReader(reader) => {
            typed!(reader, |values| of_bytes(column, values.into_iter().map(|value| value.map(Into::into)).collect())?)
        }
    };
    if column.max_rep_level() == 0 { Ok(values) } else { as_lists(column, &values, &levels) }
}
