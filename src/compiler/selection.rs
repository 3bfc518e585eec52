//! The functions that one variant of a program needs, and how they are to be compiled.

use dcop_runtime::program::MAX_DEPTH;

use crate::compiler::ir::{Function, FunctionId};

pub struct Selection<'a> {
    pub all: &'a [Function],
    pub points: usize,
    pub journals: bool,
}

impl<'a> Selection<'a> {
    pub fn functions(&self) -> impl Iterator<Item = (FunctionId, &'a Function)> {
        self.all.iter().enumerate().map(|(id, function)| (FunctionId(id), function))
    }

    /// The most native stack that a step can take, given each function's share.
    pub fn stack_bytes(&self, frame: impl Fn(FunctionId) -> usize) -> usize {
        // Peeling off the functions that nothing calls leaves those that recursion can reach.
        let mut callers = vec![0; self.all.len()];
        self.functions()
            .flat_map(|(_, function)| function.callees())
            .for_each(|callee| callers[callee.0] += 1);
        let mut peeled: Vec<FunctionId> =
            self.functions().map(|(id, _)| id).filter(|id| callers[id.0] == 0).collect();
        while let Some(function) = peeled.pop() {
            for callee in self.all[function.0].callees() {
                callers[callee.0] -= 1;
                peeled.extend((callers[callee.0] == 0).then_some(callee));
            }
        }
        let ids = || self.functions().map(|(id, _)| id);
        let largest_repeated = ids().filter(|id| callers[id.0] > 0).map(&frame).max().unwrap_or(0);
        ids().map(&frame).sum::<usize>() + largest_repeated * MAX_DEPTH as usize
    }
}
