//! Folds constants, and gives a copy's readers its original.
//!
//! Only registers that are written once take part. If one is copied to another, the first cannot
//! be written again between that copy and a read of it, so one name will do for both.

use crate::compiler::ir::{Class, End, Function, Instr, Op, Reg, arithmetic};

/// Returns whether it has decided a branch.
pub(super) fn fold(function: &mut Function) -> bool {
    let (writes, mut names) = (function.write_counts(), function.own_names());
    let is_fixed = |reg: Reg| writes[reg.index()] == 1;
    let (mut known, mut is_view) = (vec![None; names.len()], vec![false; names.len()]);
    let mut has_decided = false;
    for id in function.reverse_postorder() {
        let (classes, block) = (&function.registers, &mut function.blocks[id.0]);
        block.ops.retain_mut(|op| {
            op.instr.rename(|reg| names[reg.index()]);
            let value = |reg: Reg| known[reg.index()];
            if always_passes(&op.instr, value) {
                return false;
            }
            if let Some(simpler) = evaluate(&op.instr, classes, value) {
                *op = Op::from(simpler);
            }
            match op.instr {
                Instr::Const { dst, bits } if is_fixed(dst) => known[dst.index()] = Some(bits),
                Instr::Static { dst, .. } | Instr::Global { dst, .. } | Instr::Load { dst, .. } => {
                    is_view[dst.index()] = classes[dst.index()] == Class::Reference
                }
                Instr::Copy { dst, src } if dst == src => return false,
                Instr::Copy { dst, src }
                    if is_fixed(dst) && is_fixed(src) && !is_view[src.index()] =>
                {
                    names[dst.index()] = src;
                    return false;
                }
                _ => {}
            }
            true
        });
        block.end.rename(|reg| names[reg.index()]);
        if let End::Branch { condition, then, otherwise } = block.end
            && let Some(holds) = known[condition.index()]
        {
            block.end = End::Jump(if holds != 0 { then } else { otherwise });
            has_decided = true;
        }
    }
    if has_decided {
        function.clear_unreachable();
    }
    has_decided
}

fn always_passes(instr: &Instr, value: impl Fn(Reg) -> Option<u64>) -> bool {
    match *instr {
        Instr::Require { condition, .. } => value(condition).is_some_and(|holds| holds != 0),
        Instr::Bounds { index, bound, .. } => {
            value(index).zip(value(bound)).is_some_and(|(index, bound)| index < bound)
        }
        _ => false,
    }
}

/// An instruction that would fail is left to do so.
fn evaluate(instr: &Instr, classes: &[Class], value: impl Fn(Reg) -> Option<u64>) -> Option<Instr> {
    let (int, float) = (|reg| Some(value(reg)? as i64), |reg| value(reg).map(f64::from_bits));
    let bits = match *instr {
        Instr::Copy { src, .. } => value(src)?,
        // A shift by more has failed its check just before.
        Instr::Wrapping { op, a, b, .. } if op.is_shift() => {
            arithmetic::wrapping(op, value(a)?, value(b).filter(|&count| count < 64)?)
        }
        Instr::Wrapping { op, a, b, .. } => arithmetic::wrapping(op, value(a)?, value(b)?),
        Instr::Checked { op, a, b, overflow, .. } => {
            arithmetic::checked(op, int(a)?, int(b)?, overflow).ok()?
        }
        Instr::Float { op, a, b, .. } => arithmetic::float(op, float(a)?, float(b)?).ok()?,
        Instr::Unary { op, src, .. } => arithmetic::unary(op, value(src)?).ok()?,
        Instr::Compare { op, a, b, .. } if classes[a.index()] == Class::Float => {
            arithmetic::compare(op, float(a)?, float(b)?).into()
        }
        Instr::Compare { op, a, b, .. } => arithmetic::compare(op, int(a)?, int(b)?).into(),
        Instr::Select { dst, condition, a, b } => {
            let src = if value(condition)? != 0 { a } else { b };
            let Some(bits) = value(src) else { return Some(Instr::Copy { dst, src }) };
            bits
        }
        _ => return None,
    };
    Some(Instr::Const { dst: instr.writes()[0], bits })
}
