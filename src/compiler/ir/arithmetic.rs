//! The reference meaning of the arithmetic instructions.

use dcop_runtime::fault::Fault;

use super::{Arithmetic, CompareOp, Unary, Wrapping};

#[inline]
pub fn wrapping(op: Wrapping, a: u64, b: u64) -> u64 {
    match op {
        Wrapping::Add => a.wrapping_add(b),
        Wrapping::Subtract => a.wrapping_sub(b),
        Wrapping::And => a & b,
        Wrapping::Or => a | b,
        Wrapping::Xor => a ^ b,
        Wrapping::ShiftLeft => a << b,
        Wrapping::ShiftRight => (a as i64 >> b) as u64,
    }
}

#[inline]
pub fn checked(op: Arithmetic, a: i64, b: i64, overflow: Fault) -> Result<u64, Fault> {
    let rounded_up = || a.wrapping_rem(b) != 0 && (a < 0) != (b < 0);
    let result = match op {
        Arithmetic::Add => a.checked_add(b),
        Arithmetic::Subtract => a.checked_sub(b),
        Arithmetic::Multiply => a.checked_mul(b),
        _ if b == 0 => return Err(Fault::DivisionByZero),
        Arithmetic::Divide => a.checked_div(b).map(|quotient| quotient - i64::from(rounded_up())),
        Arithmetic::Remainder => Some(a.wrapping_rem(b) + if rounded_up() { b } else { 0 }),
    };
    result.map(|result| result as u64).ok_or(overflow)
}

#[inline]
fn number(value: f64) -> Result<u64, Fault> {
    if value.is_nan() { Err(Fault::NotANumber) } else { Ok(value.to_bits()) }
}

#[inline]
pub fn float(op: Arithmetic, a: f64, b: f64) -> Result<u64, Fault> {
    number(match op {
        Arithmetic::Add => a + b,
        Arithmetic::Subtract => a - b,
        Arithmetic::Multiply => a * b,
        Arithmetic::Divide => a / b,
        Arithmetic::Remainder => unreachable!("it is a routine"),
    })
}

#[inline]
pub fn unary(op: Unary, word: u64) -> Result<u64, Fault> {
    let x = f64::from_bits(word);
    number(match op {
        Unary::IntToFloat => word as i64 as f64,
        Unary::Negate => -x,
        Unary::Abs => x.abs(),
        Unary::Floor => x.floor(),
        Unary::Ceil => x.ceil(),
        Unary::Sqrt => x.sqrt(),
        Unary::FloatToInt if (i64::MIN as f64..-(i64::MIN as f64)).contains(&x) => {
            return Ok(x as i64 as u64);
        }
        Unary::FloatToInt => return Err(Fault::Conversion),
    })
}

#[inline]
pub fn compare<T: PartialOrd>(op: CompareOp, a: T, b: T) -> bool {
    match op {
        CompareOp::Equal => a == b,
        CompareOp::NotEqual => a != b,
        CompareOp::Less => a < b,
        CompareOp::LessOrEqual => a <= b,
        CompareOp::Greater => a > b,
        CompareOp::GreaterOrEqual => a >= b,
    }
}
