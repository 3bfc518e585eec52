//! Reference counting. A reference moves at its last use and is released as soon as it is dead,
//! so a value that only one name holds is changed in place.

use std::collections::BTreeSet;

use super::flow::Regs;
use super::{Block, BlockId, Class, Convention, End, Function, Instr, Op, Reg};

pub fn count_references(function: &mut Function) {
    function.clear_unreachable();
    let live_in = function.live_in(|reg| function.keeper(reg));
    for at in 0..live_in.len() {
        let end = &function.blocks[at].end;
        let after = end.successors().into_iter().flat_map(|next| live_in[next.0].iter().copied());
        let mut live: BTreeSet<Reg> = after.collect();
        live.extend(end.reads().iter().filter_map(|&reg| function.keeper(reg)));

        if let End::Branch { condition, then, otherwise } = *end {
            let [then, otherwise] = [then, otherwise].map(|next| {
                let dying = live.iter().filter(|reg| live_in[next.0].binary_search(reg).is_err());
                release_on_edge(function, dying.copied(), next)
            });
            function.blocks[at].end = End::Branch { condition, then, otherwise };
        }

        let mut reversed = Vec::new();
        for op in std::mem::take(&mut function.blocks[at].ops).into_iter().rev() {
            count_around(function, op, &mut live, &mut reversed);
        }
        if let (0, Convention::Native { parameters, .. }) = (at, &function.convention) {
            let unused = |reg: &&Reg| function.class(**reg) == Class::Owned && !live.contains(reg);
            reversed
                .extend(parameters.iter().filter(unused).map(|&reg| Instr::Release(reg).into()));
        }
        reversed.reverse();
        function.blocks[at].ops = reversed;
    }
}

fn release_on_edge(
    function: &mut Function,
    dying: impl Iterator<Item = Reg>,
    next: BlockId,
) -> BlockId {
    let ops: Vec<Op> = dying.map(|reg| Instr::Release(reg).into()).collect();
    if ops.is_empty() {
        return next;
    }
    function.add_block(Block { ops, end: End::Jump(next), finite_exit: None })
}

/// Adds one instruction to a block that is being rebuilt backward, with the counting around it.
fn count_around(function: &Function, mut op: Op, live: &mut BTreeSet<Reg>, reversed: &mut Vec<Op>) {
    let is_reference = |reg: &Reg| matches!(function.class(*reg), Class::Owned | Class::Borrowed);
    let (mut passed, lent): (Regs, Regs) = match &op.instr {
        Instr::Copy { dst, .. } if function.class(*dst) == Class::Owned => {
            (op.instr.reads(), Regs::new())
        }
        Instr::Call { .. } => (op.instr.reads(), Regs::new()),
        Instr::Store { at, src } => (Regs::from_slice(&[*src]), Regs::from_slice(&[at.base])),
        _ => (Regs::new(), op.instr.reads()),
    };
    passed.retain(|reg| is_reference(reg));
    let borrowed = passed.iter().filter(|&&reg| function.class(reg) == Class::Borrowed);
    let needed: BTreeSet<Reg> =
        lent.iter().chain(borrowed).filter_map(|&reg| function.keeper(reg)).collect();

    let writes = op.instr.writes();
    for &reg in writes.iter().filter(|&&reg| function.class(reg) == Class::Owned) {
        if !live.remove(&reg) {
            reversed.push(Instr::Release(reg).into());
        }
    }
    for reg in needed {
        // One that is both read and written is replaced in place, and stays owned.
        if live.insert(reg) && !writes.contains(&reg) {
            reversed.push(Instr::Release(reg).into());
        }
    }
    if let Some(guard) = &mut op.guard {
        guard.cleanup = live.iter().copied().collect();
    }
    reversed.push(op);
    for reg in passed {
        if function.class(reg) == Class::Borrowed || !live.insert(reg) {
            reversed.push(Instr::Retain(reg).into());
        }
    }
}
