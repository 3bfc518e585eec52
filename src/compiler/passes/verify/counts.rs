//! Checks the reference counting by playing it forward, where `ownership` reasons backward from
//! what is live. So the two do not share a mistake.

use std::collections::{BTreeMap, BTreeSet};

use super::{Verdict, require};
use crate::compiler::ir::{Class, End, Function, Instr, Op, Reg};

/// How many counts the function holds through each register. None is zero.
#[derive(Clone, Debug, Default, PartialEq)]
struct Held(BTreeMap<Reg, u32>);

impl Held {
    fn add(&mut self, reg: Reg) {
        *self.0.entry(reg).or_default() += 1;
    }

    fn give_up(&mut self, reg: Reg) -> Verdict {
        match self.0.remove(&reg) {
            None => return Err(format!("{reg:?} is given up, but not held")),
            Some(1) => {}
            Some(count) => _ = self.0.insert(reg, count - 1),
        }
        Ok(())
    }

    fn play(&mut self, function: &Function, Op { instr, guard }: &Op) -> Verdict {
        let mut used = instr.reads();
        // A frame may get a borrowed word after its keeper, which then waits in the frame too.
        if let Instr::Store { .. } = instr {
            used.pop();
        }
        let is_dead =
            |&&reg: &&Reg| function.keeper(reg).is_some_and(|it| !self.0.contains_key(&it));
        if let Some(reg) = used.iter().find(is_dead) {
            return Err(format!("{reg:?} is used, but nothing keeps it alive"));
        }
        match *instr {
            Instr::Retain(reg) => self.add(reg),
            Instr::Release(reg) => self.give_up(reg)?,
            _ => function.passed_on(instr).into_iter().try_for_each(|reg| self.give_up(reg))?,
        }
        if let Some(guard) = guard {
            let cleanup = guard.cleanup.iter().map(|reg| (reg, &1));
            require(cleanup.eq(&self.0), "a failure would not release exactly what is held")?;
        }
        let is_new = |&&reg: &&Reg| instr.changed() != Some(reg) && function.is_owned(reg);
        for &reg in instr.writes().iter().filter(is_new) {
            require(!self.0.contains_key(&reg), "it overwrites a reference that is still held")?;
            self.add(reg);
        }
        Ok(())
    }
}

/// On every path each count is given up once, and nothing is used after that.
pub(super) fn verify_balance(function: &Function) -> Verdict {
    let mut at_start = vec![None; function.blocks.len()];
    let parameters = function.parameters().iter().filter(|&&reg| function.is_owned(reg));
    let parameters = Held(parameters.map(|&reg| (reg, 1)).collect());
    for entry in function.entry_blocks() {
        at_start[entry.0] = Some(parameters.clone());
    }
    for id in function.reverse_postorder() {
        let block = &function.blocks[id.0];
        let mut held: Held = at_start[id.0].clone().expect("a predecessor comes before it");
        for op in &block.ops {
            held.play(function, op).map_err(|flaw| format!("{id}, {:?}: {flaw}", op.instr))?;
        }
        if let End::Return(Some(result)) = block.end
            && function.class(result) == Class::Reference
        {
            held.give_up(result).map_err(|flaw| format!("{id}, its end: {flaw}"))?;
        }
        let successors = block.end.successors();
        if successors.is_empty() && !held.0.is_empty() {
            return Err(format!("{id} leaks {held:?}"));
        }
        for next in successors {
            let other = at_start[next.0].get_or_insert_with(|| held.clone());
            if *other != held {
                return Err(format!("{id} enters {next} with {held:?}, another with {other:?}"));
            }
        }
    }
    Ok(())
}

/// No view is read after its keeper has been changed or overwritten.
pub(super) fn verify_views(function: &Function) -> Verdict {
    let with_keeper = |view: Reg| function.keeper(view).filter(|&it| it != view).zip(Some(view));
    let live_in = function.live_in(|reg| with_keeper(reg).and(Some(reg)));
    for id in function.reverse_postorder() {
        let block = &function.blocks[id.0];
        let after = block.end.successors().into_iter().flat_map(|next| &live_in[next.0]);
        let mut live: BTreeSet<_> = after.copied().filter_map(with_keeper).collect();
        for Op { instr, .. } in block.ops.iter().rev() {
            instr
                .writes()
                .iter()
                .copied()
                .filter_map(with_keeper)
                .for_each(|it| _ = live.remove(&it));
            live.extend(instr.reads().into_iter().filter_map(with_keeper));
            for &keeper in instr.writes() {
                if let Some((_, view)) =
                    live.range((keeper, Reg(0))..=(keeper, Reg(u32::MAX))).next()
                {
                    return Err(format!("{id}, {instr:?}: it changes what {view:?} borrows from"));
                }
            }
        }
    }
    Ok(())
}
