//! The way out of a function that fails: note the fault, release what it owns, and return.
//!
//! No signal handler is involved. All of this is cold code, written after the function's body.

use cranelift_codegen::ir::{Block, InstBuilder, Value, types};
use dcop_runtime::fault::Fault;
use dcop_runtime::machine::{Machine, offset};
use dcop_runtime::program::FAILED;
use dcop_runtime::routine::counts;
use rustc_hash::FxHashMap;

use super::function::{TRUSTED, Translator};
use crate::compiler::ir::{Class, Convention, Guard};

#[derive(Default)]
pub struct Failures {
    checks: Vec<Check>,
    /// A cleanup releases one reference and goes on to the cleanup of those before it, so checks
    /// share most of their code. `None` is the exit.
    cleanups: FxHashMap<(Value, Option<Block>), Block>,
    in_order: Vec<(Block, Value, Option<Block>)>,
}

struct Check {
    block: Block,
    word: u64,
    operands: Vec<Value>,
    cleanup: Option<Block>,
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
        for &reg in &guard.cleanup {
            let (reference, known) = (self.get(reg), &self.failures.cleanups);
            let block = known.get(&(reference, cleanup)).copied().unwrap_or_else(|| {
                let block = self.cold_block();
                self.failures.cleanups.insert((reference, cleanup), block);
                self.failures.in_order.push((block, reference, cleanup));
                block
            });
            cleanup = Some(block);
        }
        let block = self.cold_block();
        self.failures.checks.push(Check {
            block,
            word: fault.word(guard.site),
            operands: operands.to_vec(),
            cleanup,
        });
        self.leave_if(condition, wanted, block);
    }

    pub fn finish_failures(&mut self) {
        let Failures { checks, in_order, .. } = std::mem::take(&mut self.failures);
        if checks.is_empty() {
            return;
        }
        let exit = self.cold_block();
        for Check { block, word, operands, cleanup } in checks {
            self.builder.switch_to_block(block);
            for (at, value) in [self.constant(word as i64)].into_iter().chain(operands).enumerate()
            {
                self.builder.ins().store(
                    TRUSTED,
                    value,
                    self.machine,
                    (offset::FAULT + 8 * at) as i32,
                );
            }
            self.builder.ins().jump(cleanup.unwrap_or(exit), &[]);
        }
        for (block, reference, next) in in_order {
            self.builder.switch_to_block(block);
            self.call_runtime(counts::release as *const (), &[reference], 0);
            self.builder.ins().jump(next.unwrap_or(exit), &[]);
        }

        self.builder.switch_to_block(exit);
        self.call_runtime(Machine::unwind as *const (), &[self.machine], 0);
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
