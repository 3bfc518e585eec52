//! The intermediate form that both engines run: blocks of instructions on one-word registers.
//!
//! `lower` builds it from the typed tree, `ownership` adds the reference counting, and `cps`
//! cuts the functions that can block at their suspensions.

pub mod flow;
pub mod ownership;
mod print;

use std::sync::Arc;

use dcop_runtime::fault::Fault;
use dcop_runtime::outcome::Site;
use dcop_runtime::program::{Action, PointId};
use dcop_runtime::routine::Routine;

pub use crate::compiler::typed::{CompareOp, FunctionId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Any word that is neither a float nor counted, addresses included.
    Int,
    Float,
    /// A reference that this register must pass on or release.
    Owned,
    /// A reference that something else keeps alive.
    Borrowed,
}

#[derive(Clone, Copy, Debug)]
pub struct Register {
    pub class: Class,
    /// For a borrowed reference or an address: the register that must outlive it, if any.
    pub owner: Option<Reg>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub registers: Vec<Register>,
    pub blocks: Vec<Block>,
    pub convention: Convention,
}

#[derive(Clone, Debug)]
pub enum Convention {
    /// Called natively, at block 0. It owns its parameters. The first word of its result is
    /// returned, and the others pass through the machine's `io`.
    Native { parameters: Vec<Reg>, result: Option<Class> },
    /// Entered by the kernel, at its beginning or where it resumes. All passes through `io`.
    Step { entries: Vec<(PointId, BlockId)> },
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub ops: Vec<Op>,
    pub end: End,
    /// On the last block of a loop that is sure to end: where the loop leaves to.
    pub finite_exit: Option<BlockId>,
}

#[derive(Clone, Debug)]
pub struct Op {
    pub instr: Instr,
    /// Present if it can fail.
    pub guard: Option<Box<Guard>>,
}

#[derive(Clone, Debug)]
pub struct Guard {
    pub site: Site,
    /// What the function owns if it fails here, ascending.
    pub cleanup: Vec<Reg>,
}

#[derive(Clone, Debug)]
pub enum Instr {
    Const {
        dst: Reg,
        bits: u64,
    },
    /// The address of a layout or of an immortal object.
    Static {
        dst: Reg,
        address: u64,
        label: Arc<str>,
    },
    Context {
        dst: Reg,
        field: Context,
    },
    Global {
        dst: Reg,
        word: usize,
    },
    /// Passes on `src` if `dst` is owned.
    Copy {
        dst: Reg,
        src: Reg,
    },
    Wrapping {
        op: Wrapping,
        dst: Reg,
        a: Reg,
        b: Reg,
    },
    Checked {
        op: Arithmetic,
        dst: Reg,
        a: Reg,
        b: Reg,
        overflow: Fault,
    },
    /// Fails on NaN. `Remainder` is a routine instead.
    Float {
        op: Arithmetic,
        dst: Reg,
        a: Reg,
        b: Reg,
    },
    Unary {
        op: Unary,
        dst: Reg,
        src: Reg,
    },
    /// Of two ints or two floats.
    Compare {
        op: CompareOp,
        dst: Reg,
        a: Reg,
        b: Reg,
    },
    Select {
        dst: Reg,
        condition: Reg,
        a: Reg,
        b: Reg,
    },
    /// Into an owned register, it takes over the reference that memory held.
    Load {
        dst: Reg,
        at: Address,
    },
    /// Passes on `src` if it is a reference.
    Store {
        at: Address,
        src: Reg,
    },
    Element {
        dst: Reg,
        list: Reg,
        index: Reg,
        stride: usize,
    },
    /// Fails unless `0 <= index < bound`.
    Bounds {
        index: Reg,
        bound: Reg,
        fault: Fault,
    },
    Require {
        condition: Reg,
        fault: Fault,
    },
    /// Replaces `list` by one whose element at `index` may be written.
    Open {
        list: Reg,
        index: Reg,
    },
    /// Replaces `list` by one with one more element, which must be stored at once.
    Grow {
        list: Reg,
    },
    Retain(Reg),
    Release(Reg),
    /// Operations for the `ops` clock.
    Count(u32),
    Poll,
    /// Before a call: checks the depth, and polls.
    Descend,
    /// Passes on its arguments.
    Call {
        function: FunctionId,
        arguments: Vec<Reg>,
        result: Option<Reg>,
    },
    /// Borrows its arguments. If it changes the first, that is also the first result.
    Routine {
        routine: Routine,
        arguments: Vec<Reg>,
        results: Vec<Reg>,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub base: Reg,
    pub offset: usize,
    /// A bool in a list takes one byte.
    pub narrow: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    Io,
    Frame,
    State,
    SelfId,
    Now,
}

#[derive(Clone, Copy, Debug)]
pub enum Wrapping {
    Add,
    Subtract,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    IntToFloat,
    Negate,
    Abs,
    Floor,
    Ceil,
    /// These two can fail.
    Sqrt,
    FloatToInt,
}

#[derive(Clone, Debug, Default)]
pub enum End {
    Jump(BlockId),
    Branch {
        condition: Reg,
        then: BlockId,
        otherwise: BlockId,
    },
    /// From a native function.
    Return(Option<Reg>),
    /// Until `cps` has run. `kept` leads the frame, where the kernel can read it.
    Suspend {
        action: Action,
        site: Site,
        kept: Vec<Reg>,
        resume: Option<BlockId>,
    },
    /// From a step function to the kernel.
    Exit(PointId),
    #[default]
    Unreachable,
}

impl From<Instr> for Op {
    fn from(instr: Instr) -> Op {
        Op { instr, guard: None }
    }
}

impl Address {
    pub fn word(base: Reg, word: usize) -> Address {
        Address { base, offset: 8 * word, narrow: false }
    }

    pub fn plus(self, words: usize) -> Address {
        Address { offset: self.offset + 8 * words, ..self }
    }
}

impl Instr {
    /// Whether only the `ops` clock needs it.
    pub fn only_counts(&self) -> bool {
        use Routine::{ChargeLog, ChargeSize, ChargeSort};
        matches!(
            self,
            Instr::Count(_) | Instr::Routine { routine: ChargeSize | ChargeLog | ChargeSort, .. }
        )
    }
}

impl Function {
    pub fn class(&self, reg: Reg) -> Class {
        self.registers[reg.0 as usize].class
    }

    pub fn add_register(&mut self, class: Class, owner: Option<Reg>) -> Reg {
        self.registers.push(Register { class, owner });
        Reg(self.registers.len() as u32 - 1)
    }

    pub fn add_block(&mut self, block: Block) -> BlockId {
        self.blocks.push(block);
        BlockId(self.blocks.len() - 1)
    }

    /// The owned register that `reg` needs alive: itself, or its owner.
    pub fn keeper(&self, reg: Reg) -> Option<Reg> {
        let Register { class, owner } = self.registers[reg.0 as usize];
        if class == Class::Owned { Some(reg) } else { owner }
    }

    /// The native functions that it calls.
    pub fn callees(&self) -> impl Iterator<Item = FunctionId> {
        self.blocks.iter().flat_map(|block| &block.ops).filter_map(|op| match op.instr {
            Instr::Call { function, .. } => Some(function),
            _ => None,
        })
    }
}
