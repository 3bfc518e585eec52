//! Arithmetic and comparison, with the checks that the language promises.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, InstructionData, Opcode, Value, types};
use dcop_runtime::fault::Fault;

use super::WORD;
use super::function::Translator;
use crate::compiler::ir::{Arithmetic, Class, CompareOp, Guard, Unary, Wrapping};

impl Translator<'_> {
    fn known(&self, value: Value) -> Option<i64> {
        let graph = &self.builder.func.dfg;
        match graph.insts[graph.value_def(value).inst()?] {
            InstructionData::UnaryImm { opcode: Opcode::Iconst, imm } => Some(imm.bits()),
            _ => None,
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
        let (result, overflows) = match op {
            Arithmetic::Add => self.builder.ins().sadd_overflow(a, b),
            Arithmetic::Subtract => self.builder.ins().ssub_overflow(a, b),
            Arithmetic::Multiply => self.builder.ins().smul_overflow(a, b),
            Arithmetic::Divide | Arithmetic::Remainder => {
                let is_quotient = op == Arithmetic::Divide;
                return match self.known(b) {
                    Some(divisor @ 1..) => self.divide_by_constant(is_quotient, a, divisor),
                    _ => self.divide(is_quotient, a, b, overflow, guard),
                };
            }
        };
        self.fail_if(overflows, true, guard, overflow, &[]);
        result
    }

    fn divide_by_constant(&mut self, is_quotient: bool, a: Value, divisor: i64) -> Value {
        if divisor.count_ones() == 1 {
            return match is_quotient {
                true => self.builder.ins().sshr_imm_s(a, i64::from(divisor.ilog2())),
                false => self.builder.ins().band_imm_s(a, divisor - 1),
            };
        }
        // Rounding down is symmetric under complement: a / d == !(!a / d). So with the sign
        // folded away, the division is of an unsigned number, which Cranelift makes a product.
        let sign = self.builder.ins().sshr_imm_s(a, 63);
        let (folded, divisor) = (self.builder.ins().bxor(a, sign), self.constant(divisor));
        let quotient = self.builder.ins().udiv(folded, divisor);
        let quotient = self.builder.ins().bxor(quotient, sign);
        if is_quotient {
            return quotient;
        }
        let whole = self.builder.ins().imul(quotient, divisor);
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
        let ins = self.builder.ins();
        let result = match op {
            Arithmetic::Add => ins.fadd(a, b),
            Arithmetic::Subtract => ins.fsub(a, b),
            Arithmetic::Multiply => ins.fmul(a, b),
            Arithmetic::Divide => ins.fdiv(a, b),
            Arithmetic::Remainder => unreachable!("it is a routine"),
        };
        self.number(result, guard)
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
        let (of_ints, of_floats) = match op {
            CompareOp::Equal => (IntCC::Equal, FloatCC::Equal),
            CompareOp::NotEqual => (IntCC::NotEqual, FloatCC::NotEqual),
            CompareOp::Less => (IntCC::SignedLessThan, FloatCC::LessThan),
            CompareOp::LessOrEqual => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
            CompareOp::Greater => (IntCC::SignedGreaterThan, FloatCC::GreaterThan),
            CompareOp::GreaterOrEqual => {
                (IntCC::SignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual)
            }
        };
        let ins = self.builder.ins();
        let holds =
            if class == Class::Float { ins.fcmp(of_floats, a, b) } else { ins.icmp(of_ints, a, b) };
        self.builder.ins().uextend(WORD, holds)
    }
}
