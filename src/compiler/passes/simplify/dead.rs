//! Drops the instructions whose results nothing needs.

use dcop_runtime::routine::Routine;

use crate::compiler::ir::{Class, Function, Instr, Reg};

pub(in crate::compiler::passes) fn drop_unused(function: &mut Function) {
    let is_short_text = short_texts(function);
    let is_optional = |instr: &Instr| match instr {
        Instr::Routine { .. } => instr.changed().is_some_and(|text| is_short_text[text.index()]),
        Instr::Take { .. } => false,
        _ => !instr.can_fail() && !instr.writes().is_empty(),
    };
    // The optional instructions that write one register form a list, from `last` through `before`.
    let (mut last, mut optional) = (vec![None; function.registers.len()], Vec::new());
    let mut pending: Vec<Reg> = Vec::new();
    for block in &function.blocks {
        pending.extend(block.end.reads());
        for instr in block.ops.iter().map(|op| &op.instr) {
            if is_optional(instr) {
                let before = last[instr.writes()[0].index()].replace(optional.len());
                optional.push((instr, before));
            } else {
                pending.extend(instr.reads());
            }
        }
    }
    while let Some(reg) = pending.pop() {
        let mut next = last[reg.index()].take();
        while let Some((instr, before)) = next.map(|at| optional[at]) {
            pending.extend(instr.reads());
            next = before;
        }
    }
    for block in &mut function.blocks {
        block
            .ops
            .retain(|op| !is_optional(&op.instr) || last[op.instr.writes()[0].index()].is_none());
    }
}

/// By register: whether it is a text that one block makes of literals and numbers, such as a line
/// for a log that is turned off. Making it cannot fail, since the program bounds its length.
fn short_texts(function: &Function) -> Vec<bool> {
    let mut is_short = vec![false; function.registers.len()];
    let (mut begun_in, mut is_literal) = (vec![None; is_short.len()], is_short.clone());
    for (at, block) in function.blocks.iter().enumerate() {
        for instr in block.ops.iter().map(|op| &op.instr) {
            let is_bounded =
                |reg: &Reg| is_literal[reg.index()] || function.class(*reg) != Class::Reference;
            let keeps_short = match instr {
                Instr::Copy { dst, src } => begun_in[dst.index()].is_none() && is_bounded(src),
                Instr::Routine { routine, arguments, .. } => {
                    [Routine::APPEND, Routine::FORMAT, Routine::FORMAT_FLOAT].contains(routine)
                        && begun_in[arguments[0].index()] == Some(at)
                        && is_short[arguments[0].index()]
                        && arguments[1..].iter().all(is_bounded)
                }
                _ => false,
            };
            for reg in instr.writes() {
                (is_short[reg.index()], begun_in[reg.index()]) = (keeps_short, Some(at));
                is_literal[reg.index()] = matches!(instr, Instr::Static { .. });
            }
        }
    }
    is_short
}
