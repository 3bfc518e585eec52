//! Each operation on numbers, at the values where it is likeliest to go wrong.

use super::subject::{SEQUENTIAL, Subject};
use dcopc::driver::Argument;

const INTS: [i64; 9] = [0, 1, -1, 3, -7, 64, (1 << 53) + 1, i64::MAX, i64::MIN];
const FLOATS: [f64; 9] = [
    0.0,
    -0.0,
    0.5,
    -2.5,
    0.499_999_999_999_999_94,
    1.0,
    -(i64::MIN as f64),
    -1e308,
    f64::INFINITY,
];

/// Runs each form with every pair of operands: `a` and `b` as ints, `s` and `t` as times, and `x`
/// and `y` as floats.
fn check(forms: &str) {
    let forms = Vec::from_iter(forms.split("; "));
    let arms = forms.iter().enumerate().map(|(at, form)| format!("{at} => {{ print({form}); }}\n"));
    let text = format!(
        "param form = 0; param a = 0; param b = 0; param x = 0.0; param y = 0.0;
        let s = a * 1ns; let t = b * 1ns;
        simulation {{ clock: ops }}
        agent A {{ on start {{ match form {{ {} _ => {{}} }} }} }}",
        String::from_iter(arms)
    );
    let mut subject = Subject::of_text(&text).unwrap_or_else(|it| panic!("{it}"));
    for (at, form) in forms.iter().enumerate() {
        subject.set("form", Argument::Int(at as i64));
        let is_binary =
            form.split(|it: char| !it.is_alphabetic()).any(|it| ["b", "t", "y"].contains(&it));
        for first in 0..INTS.len() {
            for second in 0..if is_binary { INTS.len() } else { 1 } {
                subject.set("a", Argument::Int(INTS[first]));
                subject.set("b", Argument::Int(INTS[second]));
                subject.set("x", Argument::Float(FLOATS[first]));
                subject.set("y", Argument::Float(FLOATS[second]));
                if let Err(fault) = subject.agreed(subject.reference(1000), &SEQUENTIAL) {
                    panic!("`{form}` with {:?}: {fault}", subject.request.arguments);
                }
            }
        }
    }
}

#[test]
fn ints_agree_with_the_reference() {
    check(
        "a + b; a - b; a * b; a / b; a % b; a << b; a >> b; pow(a, b); -a; abs(a); float(a); \
         [a / 1, a / 2, a / 7, a / 4294967296, a / 9223372036854775807, a / -3]; a / -1; \
         [a % 1, a % 2, a % 7, a % 4294967296, a % 9223372036854775807, a % -3, a % -1]; pick(a..b)",
    );
}

#[test]
fn floats_agree_with_the_reference() {
    check(
        "x - y; x * y; x / y; x % y; pow(x, y); [x < y, x == y, [x] <= [y]]; [min(x, y), max(x, y)]; \
         int(x); floor(x); ceil(x); round(x); sqrt(x); log(x); sin(x); [-x, abs(x), exp(x)]",
    );
}

#[test]
fn times_agree_with_the_reference() {
    check("s - t; s * b; s / b; s / t; s % t; s * y; s / y; abs(s); uniform(s, t); exponential(s)");
}
