//! Reference counting.
//!
//! First each register gets its keeper: a value owns its reference, and a view borrows from
//! whatever keeps the memory that it came from. Then liveness places the counts. A reference moves
//! at its last use and is released as soon as it is dead, so a value that only one name holds is
//! changed in place. Reading a view counts as reading its keeper, so a view needs no count.

use std::collections::BTreeSet;

use crate::compiler::ir::memory::Roots;
use crate::compiler::ir::{
    Block, BlockId, Class, Convention, End, Function, Instr, Op, Reg, chosen,
};

pub(super) fn count_references(function: &mut Function) {
    function.clear_unreachable();
    own_what_is_suspended(function);
    function.keepers = find_keepers(function);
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
        if at == 0 {
            let is_unused = |reg: &&Reg| function.is_owned(**reg) && !live.contains(reg);
            let unused = function.parameters().iter().filter(is_unused);
            reversed.extend(unused.map(|&reg| Instr::Release(reg).into()));
        }
        reversed.reverse();
        function.blocks[at].ops = reversed;
    }
}

/// Copies each view that lives across a suspension into a value. A suspended agent may migrate,
/// which gives all its objects new addresses, and only owned references are brought up to date.
fn own_what_is_suspended(function: &mut Function) {
    let resumes = Vec::from_iter(function.blocks.iter().filter_map(|block| match block.end {
        End::Suspend { resume, .. } => resume,
        _ => None,
    }));
    if resumes.is_empty() {
        return;
    }
    let live_in = function.live_in(Some);
    let suspended: BTreeSet<Reg> =
        resumes.iter().flat_map(|it| live_in[it.0].iter().copied()).collect();
    for at in 0..function.blocks.len() {
        for mut op in std::mem::take(&mut function.blocks[at].ops) {
            let mut copy = None;
            if let Instr::Static { dst, .. } | Instr::Global { dst, .. } | Instr::Load { dst, .. } =
                &mut op.instr
                && suspended.contains(dst)
                && function.class(*dst) == Class::Reference
            {
                let src = function.add_register(Class::Reference);
                copy = Some(Instr::Copy { dst: std::mem::replace(dst, src), src }.into());
            }
            function.blocks[at].ops.extend(std::iter::once(op).chain(copy));
        }
    }
}

fn find_keepers(function: &Function) -> Vec<Option<Reg>> {
    let roots = Roots::of(function);
    let borrowed = match &function.convention {
        Convention::Native { parameters, borrowed, .. } => {
            chosen(parameters, *borrowed, true).collect()
        }
        Convention::Step { .. } => Vec::new(),
    };
    let keeper = |reg| roots.keeper(reg).filter(|keeper| !borrowed.contains(keeper));
    function.own_names().into_iter().map(keeper).collect()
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
    let (passed, mut lent) = (function.passed_on(&op.instr), op.instr.reads());
    // An owned reference that is only passed on need not outlive the instruction.
    for &reg in passed.iter().filter(|&&reg| function.is_owned(reg)) {
        lent.remove(lent.iter().position(|&it| it == reg).expect("what is passed on is read"));
    }
    let needed: BTreeSet<Reg> = lent.iter().filter_map(|&reg| function.keeper(reg)).collect();

    let writes = op.instr.writes();
    for &reg in writes.iter().filter(|&&reg| function.is_owned(reg)) {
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
        if !function.is_owned(reg) || !live.insert(reg) {
            reversed.push(Instr::Retain(reg).into());
        }
    }
}
