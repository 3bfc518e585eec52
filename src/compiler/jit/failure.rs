//! The way out of a function that fails: note the fault, release what it owns, and return.
//!
//! No signal handler is involved. All of this is cold code, written after the function's body. It
//! only fills in a report on the stack, which one call then acts on. So it is quick to compile, and
//! no value has to outlive a call for its sake.

use cranelift_codegen::ir::{
    Block, InstBuilder, StackSlot, StackSlotData, StackSlotKind, Value, types,
};
use cranelift_frontend::FunctionBuilder;
use dcop_runtime::fault::Fault;
use dcop_runtime::machine::Machine;
use dcop_runtime::program::FAILED;
use dcop_runtime::routine::counts;
use rustc_hash::FxHashMap;

use super::WORD;
use super::function::{TRUSTED, Translator};
use crate::compiler::ir::{Class, Convention, Function, Guard};

/// A report holds what `Machine::fault` does, and then the references to release. Their number
/// lies in the high bits of its first word.
const FAULT_WORDS: usize = 3;
const COUNT_SHIFT: u32 = 40;

pub struct Failures {
    report: StackSlot,
    checks: Vec<Check>,
    /// A cleanup reports one reference and goes on to the cleanup of those before it, so checks
    /// share most of their code. `None` is the exit.
    cleanups: FxHashMap<(Value, Option<Block>), Block>,
    in_order: Vec<Cleanup>,
}

struct Check {
    block: Block,
    word: u64,
    operands: Vec<Value>,
    cleanup: Option<Block>,
}

struct Cleanup {
    block: Block,
    reference: Value,
    position: usize,
    next: Option<Block>,
}

impl Failures {
    pub fn new(function: &Function, builder: &mut FunctionBuilder) -> Failures {
        let held = function.ops().flat_map(|op| &op.guard).map(|guard| guard.cleanup.len()).max();
        let bytes = held.map_or(0, |held| 8 * (FAULT_WORDS + held) as u32);
        let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, bytes, 3);
        let (checks, cleanups, in_order) = Default::default();
        Failures { report: builder.create_sized_stack_slot(slot), checks, cleanups, in_order }
    }
}

/// # Safety
/// The report has been filled in, with references that the function holds and does not use again.
unsafe extern "C" fn leave(machine: &mut Machine, report: *const u64) {
    // SAFETY: compiled code may leave the operands unwritten, but not undefined as Rust means it.
    let [word, first, second] = unsafe { report.cast::<[u64; FAULT_WORDS]>().read() };
    for at in (0..(word >> COUNT_SHIFT) as usize).rev() {
        // SAFETY: so many references follow.
        unsafe { counts::release(report.add(FAULT_WORDS + at).read()) };
    }
    machine.fault = [word & ((1 << COUNT_SHIFT) - 1), first, second];
    machine.unwind();
}

impl Translator<'_> {
    /// Fails if the condition is as `wanted`.
    pub fn fail_if(
        &mut self,
        condition: Value,
        wanted: bool,
        guard: &Guard,
        fault: Fault,
        operands: &[Value],
    ) {
        let mut cleanup = None;
        for (position, &reg) in guard.cleanup.iter().enumerate() {
            let (reference, known) = (self.get(reg), &self.failures.cleanups);
            let block = known.get(&(reference, cleanup)).copied().unwrap_or_else(|| {
                let block = self.cold_block();
                self.failures.cleanups.insert((reference, cleanup), block);
                self.failures.in_order.push(Cleanup { block, reference, position, next: cleanup });
                block
            });
            cleanup = Some(block);
        }
        let block = self.cold_block();
        self.failures.checks.push(Check {
            block,
            word: fault.word(guard.site) | (guard.cleanup.len() as u64) << COUNT_SHIFT,
            operands: operands.to_vec(),
            cleanup,
        });
        self.leave_if(condition, wanted, block);
    }

    fn report(&mut self, word: usize, value: Value) {
        let report = self.builder.ins().stack_addr(WORD, self.failures.report, 0);
        self.builder.ins().store(TRUSTED, value, report, 8 * word as i32);
    }

    pub fn finish_failures(&mut self) {
        let checks = std::mem::take(&mut self.failures.checks);
        if checks.is_empty() {
            return;
        }
        let exit = self.cold_block();
        for Check { block, word, operands, cleanup } in checks {
            self.builder.switch_to_block(block);
            let words = [self.constant(word as i64)].into_iter().chain(operands);
            words.enumerate().for_each(|(at, value)| self.report(at, value));
            self.builder.ins().jump(cleanup.unwrap_or(exit), &[]);
        }
        for Cleanup { block, reference, position, next } in
            std::mem::take(&mut self.failures.in_order)
        {
            self.builder.switch_to_block(block);
            self.report(FAULT_WORDS + position, reference);
            self.builder.ins().jump(next.unwrap_or(exit), &[]);
        }

        self.builder.switch_to_block(exit);
        let report = self.builder.ins().stack_addr(WORD, self.failures.report, 0);
        self.call_runtime(leave as *const (), &[self.machine, report], 0);
        let results = match self.function.convention {
            Convention::Step { .. } => {
                vec![self.builder.ins().iconst(types::I32, i64::from(FAILED))]
            }
            Convention::Native { result: None, .. } => vec![self.constant(0)],
            Convention::Native { result: Some(Class::Float), .. } => {
                vec![self.constant(0), self.builder.ins().f64const(0.0)]
            }
            Convention::Native { .. } => vec![self.constant(0); 2],
        };
        self.builder.ins().return_(&results);
    }
}
