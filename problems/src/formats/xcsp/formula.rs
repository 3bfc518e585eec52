//! XCSP's prefix expressions, such as `gt(abs(sub(X,Y)),K)`.

use std::iter::Peekable;

use crate::formats::source::quoted;
use crate::formats::spelling::hint;

const MAX_NESTING: usize = 500;

#[derive(Hash)]
pub(super) enum Formula {
    Constant(i64),
    Truth(bool),
    Parameter(usize),
    Apply(Operator, Vec<Formula>),
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) enum Operator {
    Neg,
    Abs,
    Add,
    Sub,
    Mul,
    Div,
    Mod,
    Pow,
    Min,
    Max,
    Eq,
    Ne,
    Ge,
    Gt,
    Le,
    Lt,
    Not,
    And,
    Or,
    Xor,
    Iff,
    If,
}

use Operator::*;

#[rustfmt::skip]
const NAMES: [(&str, Operator); 22] = [
    ("neg", Neg), ("abs", Abs), ("add", Add), ("sub", Sub), ("mul", Mul), ("div", Div), ("mod", Mod), ("pow", Pow),
    ("min", Min), ("max", Max), ("eq", Eq), ("ne", Ne), ("ge", Ge), ("gt", Gt), ("le", Le), ("lt", Lt),
    ("not", Not), ("and", And), ("or", Or), ("xor", Xor), ("iff", Iff), ("if", If),
];

/// Why a formula has no value for some tuple.
pub(super) enum Undefined {
    DivisionByZero,
    Unrepresentable,
}

impl Operator {
    pub fn named(name: &str) -> Option<Operator> {
        NAMES.iter().find(|entry| entry.0.eq_ignore_ascii_case(name)).map(|entry| entry.1)
    }

    pub fn compares(self) -> bool {
        matches!(self, Eq | Ne | Ge | Gt | Le | Lt)
    }

    fn is_logical(self) -> bool {
        matches!(self, Not | And | Or | Xor | Iff)
    }

    fn takes(self, operands: usize) -> bool {
        match self {
            Neg | Abs | Not => operands == 1,
            If => operands == 3,
            Add | Mul | Min | Max | And | Or => operands >= 2,
            _ => operands == 2,
        }
    }

    fn combine(self, a: i64, b: i64) -> Result<i64, Undefined> {
        let result = match self {
            Div | Mod if b == 0 => return Err(Undefined::DivisionByZero),
            Add => a.checked_add(b),
            Sub => a.checked_sub(b),
            Mul => a.checked_mul(b),
            Div => a.checked_div(b),
            Mod => a.checked_rem(b),
            Pow => u32::try_from(b).ok().and_then(|b| a.checked_pow(b)),
            Min | And => Some(a.min(b)),
            Max | Or => Some(a.max(b)),
            Eq | Iff => Some((a == b).into()),
            Ne | Xor => Some((a != b).into()),
            Ge => Some((a >= b).into()),
            Gt => Some((a > b).into()),
            Le => Some((a <= b).into()),
            Lt => Some((a < b).into()),
            Neg | Abs | Not | If => unreachable!("these operators do not take two operands"),
        };
        result.ok_or(Undefined::Unrepresentable)
    }
}

/// The words of `text`, with each of the marks a word of its own.
pub(super) fn words<'t>(text: &'t str, marks: &'static [char]) -> impl Iterator<Item = &'t str> {
    let pieces = text.split_whitespace().flat_map(move |word| word.split_inclusive(marks));
    let parted = pieces.flat_map(move |piece| {
        <[&str; 2]>::from(piece.split_at(piece.trim_end_matches(marks).len()))
    });
    parted.filter(|word| !word.is_empty())
}

impl Formula {
    pub fn parse(text: &str, parameter: &dyn Fn(&str) -> Option<usize>) -> Result<Formula, String> {
        let mut words = words(text, &['(', ',', ')']).peekable();
        let formula = Formula::parse_next(&mut words, parameter, 0)?;
        match words.next() {
            Some(extra) => Err(format!("{} follows the end of the expression", quoted(extra))),
            None => Ok(formula),
        }
    }

    fn parse_next<'t>(
        words: &mut Peekable<impl Iterator<Item = &'t str>>,
        parameter: &dyn Fn(&str) -> Option<usize>,
        depth: usize,
    ) -> Result<Formula, String> {
        let word = words.next().ok_or("the expression ends too soon")?;
        if words.next_if_eq(&"(").is_none() {
            let constant = || {
                let truth = || word.to_ascii_lowercase().parse().map(Formula::Truth).ok();
                word.parse().map(Formula::Constant).ok().or_else(truth)
            };
            return (parameter(word).map(Formula::Parameter).or_else(constant))
                .ok_or_else(|| format!("{} is neither a parameter nor an integer", quoted(word)));
        }
        let operator = Operator::named(word).ok_or_else(|| {
            let hint = hint(word, NAMES.map(|entry| entry.0));
            format!("the operator {} is not supported{hint}", quoted(word))
        })?;
        if depth == MAX_NESTING {
            return Err(format!("an expression may nest at most {MAX_NESTING} deep"));
        }
        let mut operands = vec![Formula::parse_next(words, parameter, depth + 1)?];
        while words.next_if_eq(&",").is_some() {
            operands.push(Formula::parse_next(words, parameter, depth + 1)?);
        }
        if words.next() != Some(")") {
            return Err(format!("`{word}(` lacks a `,` or its `)`"));
        }
        Formula::checked(word, operator, operands)
    }

    fn checked(name: &str, operator: Operator, operands: Vec<Formula>) -> Result<Formula, String> {
        if !operator.takes(operands.len()) {
            return Err(format!("`{name}` cannot take {} operands", operands.len()));
        }
        let conditions =
            if operator.is_logical() { operands.len() } else { usize::from(operator == If) };
        if !operands[..conditions].iter().all(Formula::is_condition) {
            return Err(format!("`{name}` is given a number where it needs a condition"));
        }
        Ok(Formula::Apply(operator, operands))
    }

    pub fn is_condition(&self) -> bool {
        match self {
            Formula::Constant(_) | Formula::Parameter(_) => false,
            Formula::Truth(_) => true,
            Formula::Apply(If, operands) => operands[1..].iter().all(Formula::is_condition),
            Formula::Apply(operator, _) => operator.compares() || operator.is_logical(),
        }
    }

    pub fn size(&self) -> u64 {
        match self {
            Formula::Apply(_, operands) => 1 + operands.iter().map(Formula::size).sum::<u64>(),
            _ => 1,
        }
    }

    /// A condition gives 0 or 1.
    pub fn evaluate(&self, parameters: &[i64]) -> Result<i64, Undefined> {
        let (operator, operands) = match self {
            Formula::Constant(constant) => return Ok(*constant),
            Formula::Truth(truth) => return Ok((*truth).into()),
            Formula::Parameter(index) => return Ok(parameters[*index]),
            Formula::Apply(operator, operands) => (*operator, operands),
        };
        let mut result = operands[0].evaluate(parameters)?;
        match operator {
            Neg => result.checked_neg().ok_or(Undefined::Unrepresentable),
            Abs => result.checked_abs().ok_or(Undefined::Unrepresentable),
            Not => Ok(1 - result),
            If => operands[if result == 1 { 1 } else { 2 }].evaluate(parameters),
            _ => {
                for operand in &operands[1..] {
                    if matches!((operator, result), (And, 0) | (Or, 1)) {
                        break;
                    }
                    result = operator.combine(result, operand.evaluate(parameters)?)?;
                }
                Ok(result)
            }
        }
    }
}
