//! The value that each register holds as a function is translated, block by block.
//!
//! Cranelift's variables would do this, but each takes memory for every block of the function.

use cranelift_codegen::ir::{Block, BlockArg, Value};
use cranelift_frontend::FunctionBuilder;

use super::machine_type;
use crate::compiler::ir::{BlockId, Function, Reg};

pub struct Registers {
    values: Vec<Option<Value>>,
    /// By `BlockId`.
    entrances: Vec<Entrance>,
}

struct Entrance {
    block: Block,
    /// The live registers that are written more than once. Any other has one value everywhere.
    carried: Vec<Reg>,
    /// Their values: the block's parameters, or else what its one predecessor has left.
    values: Vec<Value>,
    is_join: bool,
}

impl Registers {
    pub fn new(function: &Function, builder: &mut FunctionBuilder) -> Registers {
        let (writes, predecessors) = (function.write_counts(), function.ways_in());
        let live_in = function.live_in(|reg| (writes[reg.0 as usize] > 1).then_some(reg));
        let entrances = live_in.into_iter().zip(predecessors).map(|(carried, predecessors)| {
            let (block, is_join) = (builder.create_block(), predecessors > 1);
            let parameter =
                |&reg| builder.append_block_param(block, machine_type(function.class(reg)));
            let values = if is_join { carried.iter().map(parameter).collect() } else { Vec::new() };
            Entrance { block, carried, values, is_join }
        });
        Registers { values: vec![None; function.registers.len()], entrances: entrances.collect() }
    }

    pub fn get(&self, reg: Reg) -> Value {
        self.values[reg.0 as usize].expect("a register is written before it is read")
    }

    pub fn set(&mut self, reg: Reg, value: Value) {
        self.values[reg.0 as usize] = Some(value);
    }

    pub fn block(&self, id: BlockId) -> Block {
        self.entrances[id.0].block
    }

    /// The target and the arguments of a jump from the block that is being translated.
    pub fn leave_for(&mut self, next: BlockId) -> (Block, Vec<BlockArg>) {
        let values =
            Vec::from_iter(self.entrances[next.0].carried.iter().map(|&reg| self.get(reg)));
        let entrance = &mut self.entrances[next.0];
        if entrance.is_join {
            return (entrance.block, values.into_iter().map(BlockArg::from).collect());
        }
        entrance.values = values;
        (entrance.block, Vec::new())
    }

    /// Begins a block. Unless it is a join, its predecessor has been translated.
    pub fn enter(&mut self, id: BlockId, builder: &mut FunctionBuilder) {
        let Entrance { block, carried, values, .. } = &self.entrances[id.0];
        assert_eq!(carried.len(), values.len(), "a live register has a value on every way in");
        builder.switch_to_block(*block);
        carried
            .iter()
            .zip(values)
            .for_each(|(reg, &value)| self.values[reg.0 as usize] = Some(value));
    }
}
