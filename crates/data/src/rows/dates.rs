//! Dates and times as seconds since 1970, in UTC.

use chrono::{DateTime, Datelike, FixedOffset, NaiveDate, NaiveTime};
use embergraph_store::Texts;
use rayon::prelude::*;

use super::numbers::is_missing;

/// In seconds.
pub const DAY: f64 = 86_400.0;

const PLAIN: [&str; 9] =
    ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y", "%d-%B-%y"];
const DAY_FIRST: [&str; 3] = ["%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"];
const MONTH_FIRST: [&str; 3] = ["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"];
const TIMES: [&str; 4] = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];

/// The seconds from midnight in UTC to a time of day, perhaps with its zone.
fn time_of_day(text: &str) -> Option<f64> {
    let text = text.trim_start_matches(['T', 't', ' ', ',']);
    if text.is_empty() {
        return Some(0.0);
    }
    let (time, zone) = TIMES.iter().find_map(|form| NaiveTime::parse_and_remainder(text, form).ok())?;
    let ahead = match zone.trim() {
        "" | "Z" | "z" | "UTC" | "GMT" => 0,
        hours if hours.len() == 3 => format!("{hours}:00").parse::<FixedOffset>().ok()?.local_minus_utc(),
        zone => zone.parse::<FixedOffset>().ok()?.local_minus_utc(),
    };
    Some((time - NaiveTime::MIN).as_seconds_f64() - f64::from(ahead))
}

/// `2024-12-31` or `2024-12-31 23:59:59`, without the cost of a format, since tables have millions of them.
fn in_usual_form(cell: &[u8]) -> Option<f64> {
    let number = |digits: &[u8]| {
        digits.iter().try_fold(0, |sum, digit| digit.is_ascii_digit().then(|| 10 * sum + u32::from(digit - b'0')))
    };
    let ([b'1'..=b'9', _, _, _, b'-', _, _, b'-', _, _], rest) = cell.split_at_checked(10)? else { return None };
    let date = NaiveDate::from_ymd_opt(number(&cell[..4])? as i32, number(&cell[5..7])?, number(&cell[8..10])?)?;
    let [hour, minute, second] = match rest {
        [] => [0; 3],
        [b' ' | b'T', _, _, b':', _, _, b':', _, _] => {
            [number(&rest[1..3])?, number(&rest[4..6])?, number(&rest[7..])?]
        }
        _ => return None,
    };
    Some(date.and_hms_opt(hour, minute, second)?.and_utc().timestamp() as f64)
}

/// Without `is_day_first`, only the forms that leave no doubt are dates.
pub(crate) fn seconds(cell: &str, is_day_first: Option<bool>) -> Option<f64> {
    if let usual @ Some(_) = in_usual_form(cell.as_bytes()) {
        return usual;
    }
    let digits = cell.bytes().filter(u8::is_ascii_digit).count();
    if !(6..=48).contains(&cell.len()) || digits < 3 || cell.len() - digits < 2 {
        return None;
    }
    let ordered = is_day_first.into_iter().flat_map(|is_day_first| if is_day_first { DAY_FIRST } else { MONTH_FIRST });
    PLAIN.into_iter().chain(ordered).find_map(|form| {
        let (date, rest) = NaiveDate::parse_and_remainder(cell, form).ok().filter(|(date, _)| date.year() >= 1000)?;
        Some(date.and_time(NaiveTime::MIN).and_utc().timestamp() as f64 + time_of_day(rest)?)
    })
}

pub(crate) fn is_date(cell: &str) -> bool {
    [true, false].into_iter().any(|is_day_first| seconds(cell, Some(is_day_first)).is_some())
}

fn is_missing_date(cell: &str) -> bool {
    is_missing(cell) || matches!(cell, "NaT" | "None" | "-" | "0000-00-00")
}

/// Whether more than half of the first filled cells are dates.
pub(crate) fn are_dates(cells: &Texts) -> bool {
    let filled = cells.iter().filter(|cell| !is_missing_date(cell)).take(1000);
    filled.map(|cell| if is_date(cell) { 1 } else { -1 }).sum::<i32>() > 0
}

/// Whether the day comes first, by the first cell that shows it.
pub(crate) fn order_of(cells: &Texts) -> Option<bool> {
    let shown = |row: usize| match [true, false].map(|order| seconds(cells.at(row), Some(order)).is_some()) {
        [day_first, month_first] if day_first != month_first => Some(day_first),
        _ => None,
    };
    (0..cells.len()).into_par_iter().find_map_first(shown)
}

/// The cells' seconds, with NaN for those missing. The error is a row and what is wrong with its cell.
pub(crate) fn times(cells: &Texts, is_day_first: Option<bool>) -> Result<Vec<f64>, (usize, &'static str)> {
    super::numbers::each_parsed(cells, |cell| match seconds(cell, is_day_first) {
        Some(seconds) => Ok(seconds),
        None if is_missing_date(cell) => Ok(f64::NAN),
        None if !is_date(cell) => Err("is not a date"),
        None if is_day_first.is_some() => Err("has its day and month in another order than the column's other dates"),
        None => Err("may have its day or its month first; write dates as 2024-12-31"),
    })
}

pub(crate) fn printed(seconds: f64) -> String {
    let time = DateTime::from_timestamp_micros((seconds * 1e6).round() as i64).map(|time| time.naive_utc());
    match time {
        Some(time) if time.time() == NaiveTime::MIN => time.date().to_string(),
        Some(time) => time.to_string(),
        None => seconds.to_string(),
    }
}
