//! Lets code borrow what it only reads, so that `ownership` has less to count.
//!
//! A copy gives way to its original if that stays as it is for as long as the copy is read. A
//! parameter that is only read is lent by the caller.
//!
//! To borrow keeps the lender alive for longer, and all that it holds then looks shared. So
//! nothing is borrowed across a change in place that the lender would not have lived to see.

use std::collections::BTreeSet;

use super::simplify::drop_unused;
use crate::compiler::ir::memory::{Effect, Effects, Root, Roots, new_objects};
use crate::compiler::ir::{Class, Convention, End, Function, Instr, Op, Reg};

/// A copy of a copy of a copy… is followed so far.
const LONGEST_CHAIN: usize = 8;

pub(super) fn borrow(functions: &mut [Function]) {
    let effects = Effects::of(functions);
    functions.iter_mut().for_each(|function| drop_copies(function, &effects));
    lend_parameters(functions, &effects);
}

/// Visits each instruction with the values that are live after it, and each block's end too.
fn visit_backward(
    function: &Function,
    roots: &Roots,
    mut visit: impl FnMut(Result<&Instr, &End>, &BTreeSet<Reg>),
) {
    let live_in = function.live_in(|reg| roots.keeper(reg));
    for block in &function.blocks {
        let after = block.end.successors().into_iter().flat_map(|next| &live_in[next.0]);
        let mut live: BTreeSet<Reg> = after.copied().collect();
        live.extend(block.end.reads().iter().filter_map(|&reg| roots.keeper(reg)));
        visit(Err(&block.end), &live);
        for Op { instr, .. } in block.ops.iter().rev() {
            visit(Ok(instr), &live);
            instr.writes().iter().for_each(|reg| _ = live.remove(reg));
            live.extend(instr.reads().into_iter().filter_map(|reg| roots.keeper(reg)));
        }
    }
}

fn drop_copies(function: &mut Function, effects: &Effects) {
    let (roots, writes) = (Roots::of(function), function.write_counts());
    let mut originals = vec![None; writes.len()];
    for op in function.ops() {
        if let Instr::Copy { dst, src } = op.instr
            && function.class(dst) == Class::Reference
            && writes[dst.index()] == 1
            && (writes[src.index()] == 1 || roots.keeper(src) == Some(src))
        {
            originals[dst.index()] = Some(src);
        }
    }
    if originals.iter().all(Option::is_none) {
        return;
    }

    // A lender may be a copy that is dropped too, and then its own lender must hold as well.
    let lender = |copy: Reg| originals[copy.index()].map(|original| roots.get(original));
    let next = |root: &Root| if let Root::Value(copy) = *root { lender(copy) } else { None };
    let (is_new, mut is_needed) = (new_objects(function), vec![false; writes.len()]);
    visit_backward(function, &roots, |at, live| match at {
        Err(End::Suspend { .. } | End::Return(_)) => {
            live.iter().for_each(|copy| is_needed[copy.index()] = true)
        }
        Err(_) => {}
        Ok(instr) => {
            let (effect, written) =
                (effects.of_instr(instr, &roots, &is_new), roots.written_by(instr));
            let writes_value = instr.writes().iter().any(|&reg| roots.keeper(reg) == Some(reg));
            if effect == Effect::default() && written == Root::Nothing && !writes_value {
                return;
            }
            let forbids = |(links, root): (usize, Root)| match root {
                _ if links == LONGEST_CHAIN || effect.state.hold(root) => true,
                Root::Value(value) => {
                    root == written
                        || instr.writes().contains(&value)
                        || effect.changes_in_place && !live.contains(&value)
                }
                _ => false,
            };
            let read = instr.reads().into_iter().filter_map(|reg| roots.keeper(reg));
            for copy in live.iter().copied().chain(read) {
                is_needed[copy.index()] |=
                    std::iter::successors(lender(copy), next).enumerate().any(forbids);
            }
        }
    });

    let mut names = function.own_names();
    for id in function.reverse_postorder() {
        let block = &mut function.blocks[id.0];
        block.ops.retain_mut(|op| {
            op.instr.rename(|reg| names[reg.index()]);
            let Instr::Copy { dst, src } = op.instr else { return true };
            let is_dropped = originals[dst.index()].is_some() && !is_needed[dst.index()];
            names[dst.index()] = if is_dropped { src } else { names[dst.index()] };
            !is_dropped
        });
    }
}

/// Sets of a function's parameters, a bit for each. Those past the last bit are owned.
#[derive(Clone, Copy, Default)]
struct Parameters {
    borrowed: u64,
    unused: u64,
}

fn positions(regs: &[Reg]) -> impl Iterator<Item = (u64, Reg)> {
    regs.iter().zip(0..u64::BITS).map(|(&reg, at)| (1 << at, reg))
}

fn lend_parameters(functions: &mut [Function], effects: &Effects) {
    let mut all = Vec::from_iter(functions.iter().map(|function| only_read(function, effects)));
    // One that is handed on is borrowed only if the callee borrows it too.
    let mut handed = vec![Vec::new(); functions.len()];
    for (id, function) in functions.iter().enumerate() {
        for op in function.ops() {
            let Instr::Call { function: callee, arguments, .. } = &op.instr else { continue };
            for (at, argument) in arguments.iter().enumerate() {
                let own = positions(function.parameters()).find(|(_, reg)| reg == argument);
                let theirs = 1_u64.checked_shl(at as u32).unwrap_or(0);
                handed[callee.0].extend(own.map(|(own, _)| (theirs, id, own)));
            }
        }
    }
    let mut pending = Vec::from_iter(0..functions.len());
    while let Some(callee) = pending.pop() {
        for &(theirs, caller, own) in &handed[callee] {
            if all[callee].borrowed & theirs == 0 && all[caller].borrowed & own != 0 {
                all[caller].borrowed &= !own;
                pending.push(caller);
            }
        }
    }

    for (id, function) in functions.iter_mut().enumerate() {
        if let Convention::Native { borrowed, .. } = &mut function.convention {
            *borrowed = all[id].borrowed;
        }
        if function.callees().any(|callee| all[callee.0].borrowed != 0) {
            lend_arguments(function, &all, effects);
            drop_unused(function);
        }
    }
}

fn only_read(function: &Function, effects: &Effects) -> Parameters {
    let is_reference = |&(_, reg): &(u64, Reg)| function.class(reg) == Class::Reference;
    let references = Vec::from_iter(positions(function.parameters()).filter(is_reference));
    if references.is_empty() {
        return Parameters::default();
    }
    let among = |test: &dyn Fn(&Reg) -> bool| -> u64 {
        references.iter().filter(|(_, reg)| test(reg)).map(|(bit, _)| bit).sum()
    };
    let (roots, is_new) = (Roots::of(function), new_objects(function));
    let (mut used, mut owned) = (0, 0);
    visit_backward(function, &roots, |at, live| {
        let (reads, keeps) = match at {
            Ok(instr) => {
                let changes = effects.of_instr(instr, &roots, &is_new).changes_in_place;
                owned |=
                    among(&|reg| instr.writes().contains(reg) || changes && !live.contains(reg));
                used |= among(&|reg| instr.writes().contains(reg));
                (instr.reads(), matches!(instr, Instr::Copy { .. } | Instr::Give { .. }))
            }
            Err(end) => (end.reads().into(), true),
        };
        let read = among(&|reg| reads.contains(reg));
        used |= read;
        owned |= if keeps { read } else { 0 };
    });
    let all = among(&|_| true);
    Parameters { borrowed: all & !(used & owned), unused: all & !used }
}

fn lend_arguments(function: &mut Function, callees: &[Parameters], effects: &Effects) {
    let roots = Roots::of(function);
    for at in 0..function.blocks.len() {
        for mut op in std::mem::take(&mut function.blocks[at].ops) {
            let written = effects.state_written_by(&op.instr, &roots);
            if let Instr::Call { function: callee, arguments, lent, .. } = &mut op.instr {
                let Parameters { borrowed, unused } = callees[callee.0];
                *lent = borrowed;
                for (argument, bit) in arguments.iter_mut().zip((0..u64::BITS).map(|at| 1 << at)) {
                    let (src, is_unused) = (*argument, unused & bit != 0);
                    // A view of the state would not outlast a callee that writes it.
                    if is_unused || borrowed & bit != 0 && written.hold(roots.get(src)) {
                        let dst = function.add_register(Class::Reference);
                        let stand_in = match is_unused {
                            true => Instr::Const { dst, bits: 0 },
                            false => Instr::Copy { dst, src },
                        };
                        function.blocks[at].ops.push(stand_in.into());
                        *argument = dst;
                    }
                }
            }
            function.blocks[at].ops.push(op);
        }
    }
}
