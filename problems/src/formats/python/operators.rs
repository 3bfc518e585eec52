//! Python's operators.

use std::cmp::Ordering;

use super::Steps;
use super::collection::{collect, position};
use super::object::{Number, Object};
use super::tree::{Binary, Comparison, Kind, Unary};

pub(super) const OVERFLOW: &str = "an integer outgrows 128 bits";
const DIVISION_BY_ZERO: &str = "division by zero";

pub(super) fn unary(operator: Unary, operand: &Object) -> Result<Object, String> {
    Ok(match (operator, operand.number()) {
        (Unary::Not, _) => Object::Bool(!operand.is_true()),
        (Unary::Invert, _) => Object::Int(!operand.int()?),
        (Unary::Plus, Some(Number::Int(int))) => Object::Int(int),
        (Unary::Minus, Some(Number::Int(int))) => Object::Int(int.checked_neg().ok_or(OVERFLOW)?),
        (Unary::Plus, _) => Object::Float(operand.float()?),
        (Unary::Minus, _) => Object::Float(-operand.float()?),
    })
}

pub(super) fn binary(
    operator: Binary,
    a: &Object,
    b: &Object,
    steps: &mut Steps,
) -> Result<Object, String> {
    let result = match (a.number(), b.number()) {
        (Some(Number::Int(x)), Some(Number::Int(y))) => {
            match (on_ints(operator, x, y)?, operator, a, b) {
                (
                    Object::Int(bit),
                    Binary::And | Binary::Or | Binary::Xor,
                    Object::Bool(_),
                    Object::Bool(_),
                ) => Some(Object::Bool(bit == 1)),
                (result, ..) => Some(result),
            }
        }
        (Some(x), Some(y)) => on_floats(operator, x.to_f64(), y.to_f64())?.map(Object::Float),
        _ => on_collections(operator, a, b, steps)?,
    };
    result.ok_or_else(|| {
        format!(
            "`{}` does not apply to {} and {}",
            operator.mark(),
            a.description(),
            b.description()
        )
    })
}

fn on_ints(operator: Binary, a: i128, b: i128) -> Result<Object, String> {
    let rounds_up = |remainder: i128| remainder != 0 && (remainder < 0) != (b < 0);
    let result = match operator {
        Binary::Divide | Binary::FloorDivide | Binary::Modulo if b == 0 => {
            return Err(DIVISION_BY_ZERO.into());
        }
        Binary::ShiftLeft | Binary::ShiftRight if b < 0 => {
            return Err("a shift count is negative".into());
        }
        Binary::Divide => {
            return Ok(Object::Float(Number::Int(a).to_f64() / Number::Int(b).to_f64()));
        }
        Binary::Power if b < 0 => return float_power(a as f64, b as f64).map(Object::Float),
        Binary::Add => a.checked_add(b),
        Binary::Subtract => a.checked_sub(b),
        Binary::Multiply => a.checked_mul(b),
        Binary::FloorDivide => {
            a.checked_div(b).map(|quotient| quotient - i128::from(rounds_up(a % b)))
        }
        Binary::Modulo => a
            .checked_rem(b)
            .map(|remainder| if rounds_up(remainder) { remainder + b } else { remainder }),
        Binary::Power => u32::try_from(b).ok().and_then(|b| a.checked_pow(b)),
        Binary::ShiftLeft => {
            u32::try_from(b).ok().and_then(|b| a.checked_mul(2_i128.checked_pow(b)?))
        }
        Binary::ShiftRight => Some(a >> b.min(127)),
        Binary::And => Some(a & b),
        Binary::Or => Some(a | b),
        Binary::Xor => Some(a ^ b),
    };
    result.map(Object::Int).ok_or_else(|| OVERFLOW.into())
}

fn on_floats(operator: Binary, a: f64, b: f64) -> Result<Option<f64>, String> {
    let rounds_up = || a % b != 0.0 && (a % b < 0.0) != (b < 0.0);
    Ok(Some(match operator {
        Binary::Divide | Binary::FloorDivide | Binary::Modulo if b == 0.0 => {
            return Err(DIVISION_BY_ZERO.into());
        }
        Binary::Add => a + b,
        Binary::Subtract => a - b,
        Binary::Multiply => a * b,
        Binary::Divide => a / b,
        // By way of the exact remainder: `1 // 0.1` is 9.0, although `1 / 0.1` rounds to 10.0.
        Binary::FloorDivide => {
            nearest_whole((a - a % b) / b - f64::from(rounds_up())).copysign(a / b)
        }
        Binary::Modulo if rounds_up() => a % b + b,
        Binary::Modulo => (a % b).copysign(b),
        Binary::Power => float_power(a, b)?,
        Binary::ShiftLeft | Binary::ShiftRight | Binary::And | Binary::Or | Binary::Xor => {
            return Ok(None);
        }
    }))
}

/// A half goes down, as in Python.
fn nearest_whole(quotient: f64) -> f64 {
    quotient.floor() + f64::from(quotient - quotient.floor() > 0.5)
}

pub(super) fn float_power(base: f64, exponent: f64) -> Result<f64, String> {
    let power = libm::pow(base, exponent);
    match power {
        // Nearer the ends of the floats' range, the low halves would be lost.
        _ if exponent.fract() == 0.0
            && exponent.abs() <= 1024.0
            && (1e-280..1e280).contains(&power.abs()) =>
        {
            Ok(whole_power(base, exponent as i32))
        }
        _ if power.is_finite() || !base.is_finite() || !exponent.is_finite() => Ok(power),
        _ if base == 0.0 => Err(DIVISION_BY_ZERO.into()),
        _ if power.is_nan() => Err("a fractional power of a negative number is not real".into()),
        _ => Err("a power outgrows the largest float".into()),
    }
}

/// Worked out on pairs of floats, and rounded once. libm's `pow` is often off in the last bit where
/// CPython's is not, as for `7 ** -2`.
fn whole_power(base: f64, exponent: i32) -> f64 {
    let times = |(a, a_low): (f64, f64), (b, b_low): (f64, f64)| {
        let product = a * b;
        let error = libm::fma(a, b, -product) + (a * b_low + a_low * b);
        (product + error, error - (product + error - product))
    };
    let (mut power, mut square, mut bits) = ((1.0, 0.0), (base, 0.0), exponent.unsigned_abs());
    while bits > 0 {
        if bits % 2 == 1 {
            power = times(power, square);
        }
        (square, bits) = (times(square, square), bits / 2);
    }
    let (high, low) = power;
    if exponent >= 0 {
        return high;
    }
    let inverse = 1.0 / high;
    inverse + inverse * (libm::fma(-high, inverse, 1.0) - low * inverse)
}

fn on_collections(
    operator: Binary,
    a: &Object,
    b: &Object,
    steps: &mut Steps,
) -> Result<Option<Object>, String> {
    use Object::{Bool, Collection, Int, Text};
    steps.spend(a.weight() + b.weight())?;
    let result = match (operator, a, b) {
        (Binary::Add, Text(a), Text(b)) => Text([&**a, &**b].concat().into()),
        (Binary::Multiply, Int(_) | Bool(_), Text(_) | Collection(_)) => {
            return on_collections(operator, b, a, steps);
        }
        (Binary::Multiply, _, Int(_) | Bool(_)) => {
            let times = u64::try_from(b.int()?.max(0)).unwrap_or(u64::MAX);
            steps.spend(a.weight().saturating_mul(times))?;
            match a {
                Text(text) => Text(text.repeat(times as usize).into()),
                Collection(items) if items.is_sequence() => {
                    collect(items.kind(), (0..times).flat_map(|_| items.iter().cloned()))?
                }
                _ => return Ok(None),
            }
        }
        (_, Collection(a), Collection(b)) if a.kind() == b.kind() => {
            let both = a.iter().chain(b.iter());
            let kept: &dyn Fn(&&Object) -> bool = match (operator, a.kind()) {
                (Binary::Add, Kind::List | Kind::Tuple) | (Binary::Or, Kind::Set) => &|_| true,
                (Binary::And, Kind::Set) => &|item| a.contains(item) && b.contains(item),
                (Binary::Xor, Kind::Set) => &|item| a.contains(item) != b.contains(item),
                (Binary::Subtract, Kind::Set) => &|item| !b.contains(item),
                _ => return Ok(None),
            };
            collect(a.kind(), both.filter(kept).cloned())?
        }
        _ => return Ok(None),
    };
    Ok(Some(result))
}

pub(super) fn compare(
    comparison: Comparison,
    a: &Object,
    b: &Object,
    steps: &mut Steps,
) -> Result<bool, String> {
    let hashed = matches!((comparison, b), (Comparison::In | Comparison::NotIn, Object::Collection(b)) if !b.is_sequence());
    steps.spend(if hashed { a.weight() } else { b.weight() })?;
    Ok(match comparison {
        Comparison::Equal => a == b,
        Comparison::NotEqual => a != b,
        Comparison::Less => a.compare(b)?.is_some_and(Ordering::is_lt),
        Comparison::LessOrEqual => a.compare(b)?.is_some_and(Ordering::is_le),
        Comparison::Greater => a.compare(b)?.is_some_and(Ordering::is_gt),
        Comparison::GreaterOrEqual => a.compare(b)?.is_some_and(Ordering::is_ge),
        Comparison::In => contains(b, a)?,
        Comparison::NotIn => !contains(b, a)?,
        Comparison::Is => is_same(a, b)?,
        Comparison::IsNot => !is_same(a, b)?,
    })
}

fn contains(container: &Object, item: &Object) -> Result<bool, String> {
    match (container, item) {
        (Object::Collection(collection), _) => Ok(collection.contains(item)),
        (Object::Text(text), Object::Text(part)) => Ok(text.contains(&**part)),
        _ => Err(format!(
            "{} cannot be looked for in {}",
            item.description(),
            container.description()
        )),
    }
}

/// The identity of anything else depends on the Python that runs it.
fn is_same(a: &Object, b: &Object) -> Result<bool, String> {
    match b {
        Object::None | Object::Bool(_) => {
            Ok(std::mem::discriminant(a) == std::mem::discriminant(b) && a == b)
        }
        _ => Err("`is` is supported only before None, True and False: use `==`".into()),
    }
}

pub(super) fn index(
    container: &Object,
    index: &Object,
    steps: &mut Steps,
) -> Result<Object, String> {
    steps.spend(index.weight())?;
    if let Object::Collection(collection) = container {
        return collection.get(index);
    }
    let mut items = steps.items(container)?;
    Ok(items.swap_remove(position(index, items.len())?))
}

pub(super) fn slice(
    container: &Object,
    [start, stop, step]: [Object; 3],
    steps: &mut Steps,
) -> Result<Object, String> {
    let items = steps.items(container)?;
    let step = if step == Object::None { 1 } else { step.int()? };
    let length = items.len() as i128;
    let (lowest, highest) = if step > 0 { (0, length) } else { (-1, length - 1) };
    let bound = |given: Object, default| match given {
        Object::None => Ok(default),
        _ => given
            .int()
            .map(|index| (if index < 0 { index + length } else { index }).clamp(lowest, highest)),
    };
    let (first, last) = if step > 0 { (lowest, highest) } else { (highest, lowest) };
    let chosen = range(bound(start, first)?, bound(stop, last)?, step, steps)?
        .map(|index| items[index as usize].clone());
    match container {
        Object::Collection(sequence) if sequence.is_sequence() => collect(sequence.kind(), chosen),
        Object::Text(_) => Ok(Object::Text(
            chosen.filter_map(|letter| letter.printed()).collect::<String>().into(),
        )),
        _ => Err(container.is_not("a sequence")),
    }
}

pub(super) fn range(
    start: i128,
    stop: i128,
    step: i128,
    steps: &mut Steps,
) -> Result<impl Iterator<Item = i128> + use<>, String> {
    if step == 0 {
        return Err("a step cannot be zero".into());
    }
    let count = if (start < stop) == (step > 0) {
        start.abs_diff(stop).div_ceil(step.unsigned_abs())
    } else {
        0
    };
    steps.spend(u64::try_from(count).unwrap_or(u64::MAX))?;
    Ok((0..count as i128).map(move |index| start.wrapping_add(index.wrapping_mul(step))))
}
