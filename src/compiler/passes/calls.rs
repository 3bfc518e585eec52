//! The graph of calls, those of functions that can block included.

use dcop_runtime::program::{Action, MAX_DEPTH, PointId};
use rustc_hash::FxHashMap;

use crate::compiler::ir::{Convention, End, Function, FunctionId, Instr};

pub(super) struct Calls {
    /// The step function that begins at each point.
    entered_at: FxHashMap<PointId, FunctionId>,
}

impl Calls {
    pub fn new(functions: &[Function]) -> Calls {
        let entry = |(id, function): (usize, &Function)| match &function.convention {
            Convention::Step { entries } => Some((entries[0].0, FunctionId(id))),
            Convention::Native { .. } => None,
        };
        Calls { entered_at: functions.iter().enumerate().filter_map(entry).collect() }
    }

    pub fn entered_at(&self, point: PointId) -> FunctionId {
        self.entered_at[&point]
    }

    /// The function that can block which a block ends by calling.
    pub fn called_by(&self, end: &End) -> Option<FunctionId> {
        let End::Suspend { action: Action::Call(entry), .. } = end else { return None };
        Some(self.entered_at(*entry))
    }

    /// Once for each call.
    pub fn callees(&self, function: &Function) -> Vec<FunctionId> {
        let blocking = function.blocks.iter().filter_map(|block| self.called_by(&block.end));
        function.callees().chain(blocking).collect()
    }

    /// What the roots reach, each after its callees unless they are recursive. `callees` is asked
    /// once for each function.
    pub fn postorder(
        &self,
        roots: &[PointId],
        mut callees: impl FnMut(FunctionId) -> Vec<FunctionId>,
    ) -> Vec<FunctionId> {
        let (mut order, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
        let mut stack = Vec::from_iter(roots.iter().rev().map(|&it| (self.entered_at(it), false)));
        while let Some((id, is_finished)) = stack.pop() {
            if is_finished {
                order.push(id);
            } else if seen.insert(id.0) {
                stack.push((id, true));
                stack.extend(callees(id).into_iter().map(|callee| (callee, false)));
            }
        }
        order
    }
}

/// Numbers the `kept` functions anew, in that order, which holds all that they call.
pub(super) fn renumber(mut kept: Vec<(FunctionId, Function)>) -> Vec<Function> {
    let ids = FxHashMap::from_iter(kept.iter().enumerate().map(|(new, (old, _))| (old.0, new)));
    for op in kept.iter_mut().flat_map(|(_, function)| function.ops_mut()) {
        if let Instr::Call { function, .. } = &mut op.instr {
            *function = FunctionId(ids[&function.0]);
        }
    }
    kept.into_iter().map(|(_, function)| function).collect()
}

/// Drops the functions that the roots do not reach, and puts callees before their callers.
pub(super) fn prune(functions: &mut Vec<Function>, roots: &[PointId]) {
    let calls = Calls::new(functions);
    let order = calls.postorder(roots, |id| calls.callees(&functions[id.0]));
    let mut all = Vec::from_iter(functions.drain(..).map(Some));
    let kept = order.into_iter().map(|id| (id, all[id.0].take().expect("it comes once")));
    *functions = renumber(kept.collect());
}

/// Where no chain of calls can reach the limit on their depth, a call only polls.
pub(super) fn drop_depth_checks(functions: &mut [Function]) {
    let calls = Calls::new(functions);
    let callees = Vec::from_iter(functions.iter().map(|function| calls.callees(function)));
    let mut callers = vec![0; functions.len()];
    callees.iter().flatten().for_each(|callee| callers[callee.0] += 1);
    // What recursion reaches always has a caller left.
    let mut ready = Vec::from_iter((0..functions.len()).filter(|&id| callers[id] == 0));
    let mut depths = vec![0; functions.len()];
    while let Some(id) = ready.pop() {
        for callee in &callees[id] {
            depths[callee.0] = depths[callee.0].max(depths[id] + 1);
            callers[callee.0] -= 1;
            ready.extend((callers[callee.0] == 0).then_some(callee.0));
        }
        for op in functions[id].ops_mut() {
            if matches!(op.instr, Instr::Descend { .. }) && depths[id] < MAX_DEPTH {
                op.instr = Instr::Poll;
            }
        }
    }
}
