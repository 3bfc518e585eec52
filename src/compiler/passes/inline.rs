//! Inlining, from the callees up, with each function simplified before it is copied.
//!
//! An inlined call stays visible. Each site in the copy is nested in the site of the call, so an
//! error has the same chain, and each check of the depth counts the calls that are gone.

use dcop_runtime::outcome::Site;
use dcop_runtime::program::{InlinedSites, Program, RETURNED};
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::Calls;
use super::simplify::simplify;
use crate::compiler::ir::{
    Block, BlockId, Context, Convention, End, Function, FunctionId, Instr, Op, Reg, loops,
};

/// The most that a callee may weigh, by what is gained. Each copy takes time to compile.
const ANYWHERE: usize = 14;
/// If the call goes through the kernel, or is made again and again and does little each time.
const OFTEN: usize = 48;
/// If it has one caller and no loop, whose registers the caller's would crowd.
const CALLED_ONCE: usize = 160;
/// Allocating registers takes more than linear time, so a caller of more takes in nothing.
const LARGE_CALLER: usize = 2000;

#[derive(Clone, Copy)]
struct Shape {
    weight: usize,
    has_loop: bool,
    /// The kernel tells the depth by the frames, so one that it is to add must not go missing.
    calls_blocking: bool,
}

/// `functions` has callees before their callers.
pub(super) fn inline(functions: &mut [Function], sites: &mut InlinedSites) {
    let calls = Calls::new(functions);
    let mut callers = vec![0; functions.len()];
    functions.iter().flat_map(|it| calls.callees(it)).for_each(|callee| callers[callee.0] += 1);
    let shape = |function: &Function| Shape {
        weight: weight(function),
        has_loop: loops::depths(function).iter().any(|&depth| depth > 0),
        calls_blocking: function.blocks.iter().any(|block| calls.called_by(&block.end).is_some()),
    };
    let mut shapes = Vec::from_iter(functions.iter().map(shape));
    for id in 0..functions.len() {
        if calls.callees(&functions[id]).is_empty() {
            continue;
        }
        let (mut caller, mut total) = (functions[id].clone(), shapes[id].weight);
        let mut choose = |callee: FunctionId, is_in_loop: bool| {
            let Shape { weight, has_loop, calls_blocking } = shapes[callee.0];
            let is_native = matches!(functions[callee.0].convention, Convention::Native { .. });
            let limit = match callers[callee.0] {
                1 if !has_loop => CALLED_ONCE,
                _ if !is_native || !has_loop && (is_in_loop || callee.0 == id) => OFTEN,
                _ => ANYWHERE,
            };
            let is_chosen = weight <= limit && total < LARGE_CALLER && !calls_blocking;
            total += if is_chosen { weight } else { 0 };
            is_chosen.then_some(&functions[callee.0])
        };
        let memory = Memory::of(&caller);
        for (at, depth) in loops::depths(&caller).into_iter().enumerate() {
            let at = BlockId(at);
            let called = calls.called_by(&caller.blocks[at.0].end);
            if let Some(callee) = called.and_then(|callee| choose(callee, depth > 0)) {
                Expansion::new(&mut caller, &memory, sites).blocking_call(at, callee);
            }
            // From the last call back, so that what is split off has been dealt with.
            for position in (0..caller.blocks[at.0].ops.len()).rev() {
                let op = caller.blocks[at.0].ops.get(position);
                if let Some(&Instr::Call { function, .. }) = op.map(|op| &op.instr)
                    && let Some(callee) = choose(function, depth > 0)
                {
                    Expansion::new(&mut caller, &memory, sites).native_call(at, position, callee);
                }
            }
        }
        if caller.blocks.len() > functions[id].blocks.len() {
            simplify(&mut caller);
            shapes[id] = shape(&caller);
            functions[id] = caller;
        }
    }
}

/// Reports show a point where the text has it.
pub(super) fn name_inlined_points(program: &mut Program) {
    for point in &mut program.points {
        point.calls = program.inlined.chain(point.site);
        point.site = point.calls.remove(0);
    }
}

/// About how much machine code it makes.
fn weight(function: &Function) -> usize {
    let of = |op: &Op| match op.instr {
        Instr::Const { .. } | Instr::Static { .. } | Instr::Context { .. } => 0,
        _ if op.instr.only_counts() || matches!(op.instr, Instr::Copy { .. }) => 0,
        _ => 1 + usize::from(op.guard.is_some()),
    };
    let ends = function.blocks.iter().map(|block| match block.end {
        End::Suspend { .. } => 4,
        End::Jump(_) | End::Unreachable => 0,
        _ => 1,
    });
    // Even an instruction that makes none takes time to copy.
    function.ops().map(of).chain(ends).sum::<usize>() + function.ops().count() / 8
}

/// The registers that hold the address through which a function's calls pass words.
struct Memory {
    arguments: FxHashSet<Reg>,
    results: FxHashSet<Reg>,
}

impl Memory {
    fn of(function: &Function) -> Memory {
        let holding = |wanted| {
            FxHashSet::from_iter(function.ops().filter_map(|op| match op.instr {
                Instr::Context { dst, field } if field == wanted => Some(dst),
                _ => None,
            }))
        };
        Memory { arguments: holding(Context::Arguments), results: holding(Context::Results) }
    }
}

/// The inlining of one call.
struct Expansion<'a> {
    caller: &'a mut Function,
    memory: &'a Memory,
    sites: &'a mut InlinedSites,
    /// The registers that stand in for memory: by whether it held a result, and by offset.
    passed: FxHashMap<(bool, usize), Reg>,
}

impl<'a> Expansion<'a> {
    fn new(caller: &'a mut Function, memory: &'a Memory, sites: &'a mut InlinedSites) -> Self {
        Expansion { caller, memory, sites, passed: FxHashMap::default() }
    }

    fn native_call(&mut self, at: BlockId, position: usize, callee: &Function) {
        let block = &mut self.caller.blocks[at.0];
        let (ops, end) = (block.ops.split_off(position + 1), std::mem::take(&mut block.end));
        let rest = Block { ops, end, finite_exit: block.finite_exit.take() };
        let Some(Op { instr: Instr::Call { arguments, result, levels, .. }, guard: Some(guard) }) =
            block.ops.pop()
        else {
            unreachable!("a call can fail")
        };
        let (rest, first) = (self.caller.add_block(rest), self.caller.registers.len() as u32);
        self.expand(at, callee, (guard.site, levels), result, rest);
        let bind =
            |(parameter, src): (&Reg, Reg)| Instr::Copy { dst: Reg(first + parameter.0), src };
        let bindings = callee.parameters().iter().zip(arguments).map(bind);
        self.caller.blocks[at.0].ops.extend(bindings.map(Op::from));
    }

    fn blocking_call(&mut self, at: BlockId, callee: &Function) {
        let End::Suspend { site, resume: Some(rest), .. } = self.caller.blocks[at.0].end else {
            unreachable!("a call resumes")
        };
        self.expand(at, callee, (site, 1), None, rest);
        // Any other call that passes arguments in memory ends another block.
        let mut ops = std::mem::take(&mut self.caller.blocks[at.0].ops);
        ops.iter_mut().for_each(|op| self.store_in_register(op, &self.memory.arguments, false));
        self.caller.blocks[at.0].ops = ops;
    }

    /// Leads from `at` through a copy of the callee to `rest`.
    fn expand(
        &mut self,
        at: BlockId,
        callee: &Function,
        (call, depth): (Site, u64),
        result: Option<Reg>,
        rest: BlockId,
    ) {
        let (first, first_block) = (self.caller.registers.len() as u32, self.caller.blocks.len());
        self.caller.registers.extend(&callee.registers);
        let rename = |reg: Reg| Reg(first + reg.0);
        let order = callee.reverse_postorder();
        let mut ids = vec![rest; callee.blocks.len()];
        order.iter().enumerate().for_each(|(at, id)| ids[id.0] = BlockId(first_block + at));
        let Memory { arguments, results } = Memory::of(callee);
        let [arguments, results] =
            [arguments, results].map(|it| it.into_iter().map(rename).collect());

        for id in order {
            let mut block = callee.blocks[id.0].clone();
            for op in &mut block.ops {
                op.instr.rename(rename);
                op.guard
                    .iter_mut()
                    .for_each(|guard| guard.site = self.sites.nest(guard.site, call));
                if let Instr::Descend { levels } | Instr::Call { levels, .. } = &mut op.instr {
                    *levels += depth;
                }
                self.load_from_register(op, &arguments, false);
                self.store_in_register(op, &results, true);
            }
            block.end.rename(rename);
            block.end.retarget(|next| ids[next.0]);
            block.finite_exit = block.finite_exit.map(|exit| ids[exit.0]);
            match &mut block.end {
                End::Suspend { site, .. } => *site = self.sites.nest(*site, call),
                &mut End::Return(value) => {
                    let copy = result.zip(value).map(|(dst, src)| Instr::Copy { dst, src });
                    block.ops.extend(copy.map(Op::from));
                    block.end = End::Jump(rest);
                }
                End::Exit(RETURNED) => block.end = End::Jump(rest),
                _ => {}
            }
            self.caller.add_block(block);
        }

        let mut ops = std::mem::take(&mut self.caller.blocks[rest.0].ops);
        let own = ops.iter_mut().take_while(|op| !matches!(op.instr, Instr::Call { .. }));
        own.for_each(|op| self.load_from_register(op, &self.memory.results, true));
        self.caller.blocks[rest.0].ops = ops;

        // The call's poll goes with it, since the code that takes its place is bounded or polls.
        let block = &mut self.caller.blocks[at.0];
        block.end = End::Jump(ids[0]);
        let last_check = block.ops.iter().rposition(|op| op.guard.is_some());
        if let Some(poll) = last_check.filter(|&it| matches!(block.ops[it].instr, Instr::Poll)) {
            block.ops.remove(poll);
        }
    }

    fn stand_in(&mut self, word: (bool, usize), like: Reg) -> Reg {
        let class = self.caller.class(like);
        *self.passed.entry(word).or_insert_with(|| self.caller.add_register(class))
    }

    fn store_in_register(&mut self, op: &mut Op, bases: &FxHashSet<Reg>, is_result: bool) {
        if let Instr::Store { at, src } | Instr::Give { at, src } = op.instr
            && bases.contains(&at.base)
        {
            op.instr = Instr::Copy { dst: self.stand_in((is_result, at.offset), src), src };
        }
    }

    fn load_from_register(&mut self, op: &mut Op, bases: &FxHashSet<Reg>, is_result: bool) {
        if let Instr::Load { dst, at } | Instr::Take { dst, at } = op.instr
            && bases.contains(&at.base)
        {
            op.instr = Instr::Copy { dst, src: self.stand_in((is_result, at.offset), dst) };
        }
    }
}
