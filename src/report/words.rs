//! Figures as people read them.

use dcop_runtime::instant::Time;
use indicatif::HumanCount;

/// `12,345`.
pub fn count(count: u64) -> String {
    HumanCount(count).to_string()
}

/// `1 step`, `12,345 steps`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// The significant digits of a figure.
pub const DIGITS: i32 = 4;

/// The power of ten of a number's first digit.
fn order(value: f64) -> i32 {
    value.abs().log10().floor() as i32
}

/// To four significant digits, or to the unit when it has more before the point.
pub fn number(value: f64) -> String {
    number_to(DIGITS, value)
}

pub fn number_to(digits: i32, value: f64) -> String {
    let size = value.abs();
    if value == 0.0 || !value.is_finite() {
        // Adding zero turns -0.0 into 0.0.
        return (value + 0.0).to_string();
    }
    if !(1e-4..1e15).contains(&size) {
        return format!("{value:.*e}", digits as usize - 1);
    }
    let rounded = format!("{size:.*}", (digits - 1 - order(size)).max(0) as usize);
    let (whole, fraction) = rounded.split_at(rounded.find('.').unwrap_or(rounded.len()));
    let sign = if value < 0.0 { "-" } else { "" };
    let whole = count(whole.parse().expect("it has at most 16 digits"));
    format!("{sign}{whole}{}", fraction.trim_end_matches('0').trim_end_matches('.'))
}

/// So many ns, to four significant digits: `1.235ms`.
pub fn time(ns: f64) -> String {
    time_to(DIGITS, ns)
}

/// The significant digits that a measured time bears.
pub const MEASURED_DIGITS: i32 = 3;

pub fn time_to(digits: i32, ns: f64) -> String {
    if ns == 0.0 || ns.abs() >= 1000.0 {
        let step = 10f64.powi((order(ns).max(0) + 1 - digits).max(0));
        Time(((ns / step).round() as i64).saturating_mul(step as i64)).to_string()
    } else {
        format!("{}ns", number_to(digits, ns))
    }
}

pub fn seconds(seconds: f64) -> String {
    time(seconds * 1e9)
}

/// A figure of a metric or a measure, which may be in ns.
pub fn figure(value: f64, is_time: bool) -> String {
    if is_time { time(value) } else { number(value) }
}

/// `6.367 ± 0.81`. The mean has at least the margin's places: rounded further, it would name an
/// interval that the true mean may lie outside.
pub fn interval(mean: f64, margin: f64, is_time: bool) -> String {
    let show = if is_time { time_to } else { number_to };
    let digits = order(mean).saturating_sub(order(margin)).saturating_add(2);
    let margin = format!("{margin:.1e}").parse().unwrap_or(margin);
    format!("{} ± {}", show(digits.clamp(DIGITS, f64::DIGITS as i32), mean), show(2, margin))
}

pub fn bytes(bytes: u64) -> String {
    bytesize::ByteSize(bytes).to_string()
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// Without line breaks, or anything that a terminal would obey.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// At most so many characters, and then an ellipsis.
pub fn clipped(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// `a, b, c and 7 more`.
pub fn some_of(items: impl ExactSizeIterator<Item = String>, at_most: usize) -> String {
    let more = items.len().saturating_sub(at_most);
    let shown = items.take(at_most).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {} more", count(more as u64)) }
}

/// Lines up rows of cells. The first `left` columns are flush left, the others flush right.
pub fn columns(rows: &[Vec<String>], left: usize) -> Vec<String> {
    let width = |cell: &String| console::measure_text_width(cell);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len))
        .map(|column| rows.iter().map(|row| width(&row[column])).max().unwrap_or(0))
        .collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &widest))| {
            let padding = " ".repeat(widest - width(cell));
            if column < left { format!("{cell}{padding}") } else { format!("{padding}{cell}") }
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_four_digits() {
        let numbers = [0.0, -0.0, 100.0, 2.0 / 3.0, -12345.6, 999.96, 1e-7, f64::INFINITY];
        let expected = ["0", "0", "100", "0.6667", "-12,346", "1,000", "1.000e-7", "inf"];
        assert_eq!(numbers.map(number), expected);
        let times = [0.0, 7.4, 1_234_567.0, -90e9];
        assert_eq!(times.map(time), ["0s", "7.4ns", "1.235ms", "-90s"]);
    }

    #[test]
    fn a_mean_is_as_exact_as_its_margin() {
        assert_eq!(interval(6.36667, 0.8149, false), "6.367 ± 0.81");
        assert_eq!(interval(12_345.678, 0.031, false), "12,345.678 ± 0.031");
        assert_eq!(interval(0.0, 1234.0, false), "0 ± 1,200");
        assert_eq!(interval(200_019_232.4, 61.7, true), "200.019232ms ± 62ns");
        assert_eq!(interval(805_512_345.0, 1_400_001.0, true), "805.5ms ± 1.4ms");
        assert_eq!(interval(2.5, 0.25, true), "2.5ns ± 0.25ns");
    }
}
