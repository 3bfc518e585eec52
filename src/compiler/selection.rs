//! The functions that one variant of a program needs, and how they are to be compiled.

use dcop_runtime::program::{MAX_DEPTH, Variant};
use dcop_runtime::settings::Clock;

use crate::compiler::ir::{Function, FunctionId};
use crate::compiler::typed::TypedModel;

pub struct Selection<'a> {
    pub all: &'a [Function],
    pub points: usize,
    pub counts_ops: bool,
    /// Whether each step returns to the kernel, which reads its time.
    pub is_timed: bool,
    pub journals: bool,
    selected: Vec<bool>,
}

impl<'a> Selection<'a> {
    /// `callees` has, by function, all that it calls, whether they block or not.
    pub fn new(
        model: &TypedModel,
        all: &'a [Function],
        callees: &[Vec<FunctionId>],
        points: usize,
        variant: Variant,
    ) -> Self {
        let in_setup = variant == Variant::Setup;
        let settings = model.settings.iter().filter(|setting| setting.per_message != in_setup);
        let mut pending: Vec<FunctionId> = settings.map(|setting| setting.value).collect();
        if in_setup {
            pending.extend(model.globals.iter().map(|global| global.value));
        } else {
            pending.extend(model.agents.iter().flat_map(|agent| agent.entry_functions()));
        }
        let mut selected = vec![false; all.len()];
        while let Some(function) = pending.pop() {
            if !std::mem::replace(&mut selected[function.0], true) {
                pending.extend(&callees[function.0]);
            }
        }
        let (clock, journals) = match variant {
            Variant::Setup => (Clock::Free, false),
            Variant::Agents { clock, journals } => (clock, journals),
        };
        let (counts_ops, is_timed) = (clock == Clock::Ops, clock == Clock::Cpu);
        Selection { all, points, counts_ops, is_timed, journals, selected }
    }

    pub fn functions(&self) -> impl Iterator<Item = (FunctionId, &'a Function)> {
        let all = self.all.iter().enumerate().map(|(id, function)| (FunctionId(id), function));
        all.filter(|(id, _)| self.selected[id.0])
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
