//! Writes values as the table's cells, and reads them back.
//!
//! The cells must survive pandas, R and spreadsheets, which each change some spellings.

use dcop_runtime::instant::Time;
use serde_json::Value;

use crate::report::datum::Datum;
use crate::report::words;

const FORMULA_SIGNS: [char; 4] = ['=', '+', '-', '@'];
/// Of a cell that a message quotes.
const QUOTED_CHARS: usize = 60;

/// Keeps a user's text on one line, and from being a spreadsheet's formula.
pub fn text(text: &str) -> String {
    let line = words::one_line(text);
    if line.trim_start().starts_with(FORMULA_SIGNS) { format!("'{line}") } else { line }
}

/// Undoes [`text`].
pub fn plain(cell: &str) -> String {
    let formula = cell.strip_prefix('\'').filter(|it| it.trim_start().starts_with(FORMULA_SIGNS));
    words::one_line(formula.unwrap_or(cell))
}

/// R would read `true` as text.
pub fn truth(value: bool) -> String {
    value.to_string().to_uppercase()
}

/// pandas writes `True`.
pub fn as_truth(cell: &str) -> Option<bool> {
    cell.to_lowercase().parse().ok()
}

pub fn or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub fn of_datum(datum: Datum) -> String {
    match datum {
        Datum::Absent | Datum::Json(Value::Null) => String::new(),
        Datum::Float(float) => float.to_string(),
        Datum::Json(Value::Bool(value)) => truth(value),
        Datum::Json(Value::String(value)) => text(&value),
        other => serde_json::to_string(&other).expect("every key is a string"),
    }
}

/// A value as it would be typed.
pub fn typed(cell: &str, is_time: bool) -> String {
    match (cell.parse::<f64>(), cell) {
        (Ok(ns), _) if is_time => Time(cell.parse().unwrap_or(ns as i64)).to_string(),
        (Ok(number), _) if cell.len() > 24 => format!("{number:e}"),
        (_, "TRUE" | "FALSE") => cell.to_lowercase(),
        _ => plain(cell),
    }
}

/// Whether two cells hold one value. A spreadsheet keeps 15 digits, and pandas may write 3 as `3.0`.
pub fn same(one: &str, other: &str) -> bool {
    let are_whole = one.parse::<i64>().is_ok() && other.parse::<i64>().is_ok();
    match (one.parse::<f64>(), other.parse::<f64>()) {
        _ if one == other => true,
        (Ok(one), Ok(other)) if !are_whole => (one / other - 1.0).abs() < 1e-14 || one == other,
        _ => as_truth(one).is_some() && as_truth(one) == as_truth(other),
    }
}

pub fn quoted(cell: &str) -> String {
    format!("`{}`", words::clipped(cell, QUOTED_CHARS))
}
