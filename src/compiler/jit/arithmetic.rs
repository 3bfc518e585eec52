//! Arithmetic and comparison, with the checks that the language promises.

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, InstructionData, Opcode, Value, types};
use dcop_runtime::fault::Fault;

use super::WORD;
use super::function::Translator;
use crate::compiler::ir::{Arithmetic, Class, CompareOp, Guard, Unary, Wrapping};

/// What is known of a float.
struct Operand {
    is_finite: bool,
    /// Finite, and not zero.
    is_normal: bool,
}

impl Translator<'_> {
    fn definition(&self, value: Value) -> Option<InstructionData> {
        let graph = &self.builder.func.dfg;
        Some(graph.insts[graph.value_def(value).inst()?])
    }

    pub fn known(&self, value: Value) -> Option<i64> {
        match self.definition(value)? {
            InstructionData::UnaryImm { opcode: Opcode::Iconst, imm } => Some(imm.bits()),
            _ => None,
        }
    }

    /// What is not zero if the condition is as `wanted`, in a form that a branch takes in.
    pub fn truth(&mut self, condition: Value, wanted: bool) -> Value {
        match self.definition(condition) {
            Some(InstructionData::Unary { opcode: Opcode::Uextend, arg }) => {
                self.truth(arg, wanted)
            }
            _ if wanted => condition,
            Some(InstructionData::IntCompare { cond, args: [a, b], .. }) => {
                self.builder.ins().icmp(cond.complement(), a, b)
            }
            Some(InstructionData::FloatCompare { cond, args: [a, b], .. }) => {
                // No float is NaN, and not every processor has the conditions that allow for one.
                let opposite = match cond {
                    FloatCC::LessThan => FloatCC::GreaterThanOrEqual,
                    FloatCC::LessThanOrEqual => FloatCC::GreaterThan,
                    FloatCC::GreaterThan => FloatCC::LessThanOrEqual,
                    FloatCC::GreaterThanOrEqual => FloatCC::LessThan,
                    other => other.complement(),
                };
                self.builder.ins().fcmp(opposite, a, b)
            }
            _ => self.builder.ins().icmp_imm_s(IntCC::Equal, condition, 0),
        }
    }

    pub fn wrapping(&mut self, op: Wrapping, a: Value, b: Value) -> Value {
        let ins = self.builder.ins();
        match op {
            Wrapping::Add => ins.iadd(a, b),
            Wrapping::Subtract => ins.isub(a, b),
            Wrapping::And => ins.band(a, b),
            Wrapping::Or => ins.bor(a, b),
            Wrapping::Xor => ins.bxor(a, b),
            Wrapping::ShiftLeft => ins.ishl(a, b),
            Wrapping::ShiftRight => ins.sshr(a, b),
        }
    }

    pub fn checked(
        &mut self,
        op: Arithmetic,
        a: Value,
        b: Value,
        overflow: Fault,
        guard: &Guard,
    ) -> Value {
        if let Arithmetic::Divide | Arithmetic::Remainder = op {
            let is_quotient = op == Arithmetic::Divide;
            return match self.known(b) {
                Some(divisor @ 1..) => self.divide_by_constant(is_quotient, a, divisor),
                _ => self.divide(is_quotient, a, b, overflow, guard),
            };
        }
        let (result, overflows) = self.overflowing(op, a, b);
        self.fail_if(overflows, true, guard, overflow, &[]);
        result
    }

    /// A sum, difference or product, and whether it has overflowed.
    pub fn overflowing(&mut self, op: Arithmetic, a: Value, b: Value) -> (Value, Value) {
        let (amount, adds) = (self.known(b), op == Arithmetic::Add);
        let ins = self.builder.ins();
        match (op, amount) {
            (Arithmetic::Multiply, _) => ins.smul_overflow(a, b),
            (_, None) if adds => ins.sadd_overflow(a, b),
            (_, None) => ins.ssub_overflow(a, b),
            // Cranelift does not branch on the processor's flag, so a comparison is shorter.
            (_, Some(amount)) => {
                let result = if adds { ins.iadd(a, b) } else { ins.isub(a, b) };
                let [low, high] = if adds == (amount >= 0) { [a, result] } else { [result, a] };
                (result, self.builder.ins().icmp(IntCC::SignedLessThan, high, low))
            }
        }
    }

    fn divide_by_constant(&mut self, is_quotient: bool, a: Value, divisor: i64) -> Value {
        if divisor.count_ones() == 1 {
            return match is_quotient {
                true => self.builder.ins().sshr_imm_s(a, i64::from(divisor.ilog2())),
                false => self.builder.ins().band_imm_s(a, divisor - 1),
            };
        }
        // Rounding down is symmetric under complement: a / d == !(!a / d). With the sign folded
        // away, 63 bits are left, and one product divides those (Granlund and Montgomery, 1994).
        let sign = self.builder.ins().sshr_imm_s(a, 63);
        let (folded, shift) = (self.builder.ins().bxor(a, sign), divisor.ilog2());
        let inverse = self.constant(((1 << (64 + shift)) / divisor as u128 + 1) as i64);
        let product = self.builder.ins().umulhi(folded, inverse);
        let quotient = self.builder.ins().ushr_imm_s(product, i64::from(shift));
        let quotient = self.builder.ins().bxor(quotient, sign);
        if is_quotient {
            return quotient;
        }
        let whole = self.builder.ins().imul_imm_s(quotient, divisor);
        self.builder.ins().isub(a, whole)
    }

    fn divide(
        &mut self,
        is_quotient: bool,
        a: Value,
        b: Value,
        overflow: Fault,
        guard: &Guard,
    ) -> Value {
        self.fail_if(b, false, guard, Fault::DivisionByZero, &[]);
        let (truncated, rest) = if is_quotient {
            let is_least = self.builder.ins().icmp_imm_s(IntCC::Equal, a, i64::MIN);
            let negates = self.builder.ins().icmp_imm_s(IntCC::Equal, b, -1);
            let overflows = self.builder.ins().band(is_least, negates);
            self.fail_if(overflows, true, guard, overflow, &[]);
            let quotient = self.builder.ins().sdiv(a, b);
            let whole = self.builder.ins().imul(quotient, b);
            (quotient, self.builder.ins().isub(a, whole))
        } else {
            let rest = self.builder.ins().srem(a, b);
            (rest, rest)
        };
        // Truncation has rounded up if something is left whose sign is not the divisor's.
        let signs = self.builder.ins().bxor(rest, b);
        let differ = self.builder.ins().sshr_imm_s(signs, 63);
        let correction = if is_quotient { differ } else { self.builder.ins().band(differ, b) };
        let corrected = self.builder.ins().iadd(truncated, correction);
        self.builder.ins().select(rest, corrected, truncated)
    }

    fn number(&mut self, value: Value, guard: &Guard) -> Value {
        let is_nan = self.builder.ins().fcmp(FloatCC::Unordered, value, value);
        self.fail_if(is_nan, true, guard, Fault::NotANumber, &[]);
        value
    }

    pub fn float(&mut self, op: Arithmetic, a: Value, b: Value, guard: &Guard) -> Value {
        let result = self.float_unchecked(op, a, b);
        if self.may_give_nan(op, a, b) { self.number(result, guard) } else { result }
    }

    pub fn float_unchecked(&mut self, op: Arithmetic, a: Value, b: Value) -> Value {
        let ins = self.builder.ins();
        match op {
            Arithmetic::Add => ins.fadd(a, b),
            Arithmetic::Subtract => ins.fsub(a, b),
            Arithmetic::Multiply => ins.fmul(a, b),
            Arithmetic::Divide => ins.fdiv(a, b),
            Arithmetic::Remainder => unreachable!("it is a routine"),
        }
    }

    /// No operand is NaN, so it takes two infinities, or zeros where they multiply or divide.
    fn may_give_nan(&self, op: Arithmetic, a: Value, b: Value) -> bool {
        let [a, b] = [a, b].map(|operand| match self.definition(operand) {
            Some(InstructionData::UnaryIeee64 { imm, .. }) => {
                let number = f64::from_bits(imm.bits());
                Operand { is_finite: number.is_finite(), is_normal: number.is_normal() }
            }
            other => {
                let is_finite = other.is_some_and(|it| it.opcode() == Opcode::FcvtFromSint);
                Operand { is_finite, is_normal: false }
            }
        });
        let is_number = match op {
            Arithmetic::Add | Arithmetic::Subtract => a.is_finite || b.is_finite,
            Arithmetic::Multiply if a.is_finite && b.is_finite => true,
            _ => a.is_normal || b.is_normal,
        };
        !is_number
    }

    pub fn unary(&mut self, op: Unary, x: Value, guard: Option<&Guard>) -> Value {
        let guard = || guard.expect("an instruction that can fail has a guard");
        match op {
            Unary::IntToFloat => self.builder.ins().fcvt_from_sint(types::F64, x),
            Unary::Negate => self.builder.ins().fneg(x),
            Unary::Abs => self.builder.ins().fabs(x),
            Unary::Floor => self.builder.ins().floor(x),
            Unary::Ceil => self.builder.ins().ceil(x),
            Unary::Sqrt => {
                let root = self.builder.ins().sqrt(x);
                self.number(root, guard())
            }
            Unary::FloatToInt => {
                for (outside, limit) in [
                    (FloatCC::LessThan, i64::MIN as f64),
                    (FloatCC::GreaterThanOrEqual, -(i64::MIN as f64)),
                ] {
                    let limit = self.builder.ins().f64const(limit);
                    let is_outside = self.builder.ins().fcmp(outside, x, limit);
                    self.fail_if(is_outside, true, guard(), Fault::Conversion, &[]);
                }
                self.builder.ins().fcvt_to_sint_sat(WORD, x)
            }
        }
    }

    pub fn compare(&mut self, op: CompareOp, class: Class, a: Value, b: Value) -> Value {
        let (of_ints, of_floats) = conditions(op);
        let ins = self.builder.ins();
        let holds =
            if class == Class::Float { ins.fcmp(of_floats, a, b) } else { ins.icmp(of_ints, a, b) };
        self.builder.ins().uextend(WORD, holds)
    }
}

pub fn conditions(op: CompareOp) -> (IntCC, FloatCC) {
    match op {
        CompareOp::Equal => (IntCC::Equal, FloatCC::Equal),
        CompareOp::NotEqual => (IntCC::NotEqual, FloatCC::NotEqual),
        CompareOp::Less => (IntCC::SignedLessThan, FloatCC::LessThan),
        CompareOp::LessOrEqual => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
        CompareOp::Greater => (IntCC::SignedGreaterThan, FloatCC::GreaterThan),
        CompareOp::GreaterOrEqual => (IntCC::SignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual),
    }
}
