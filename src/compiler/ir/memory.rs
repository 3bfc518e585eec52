//! What memory a register leads into, and what memory an instruction writes.
//!
//! An object is changed in place only while one reference reaches it. So a write through one root
//! is never seen through another, and to know the roots is to know all that may overlap.

use dcop_runtime::routine::{Kind, Routine};

use super::{Address, Class, Context, Function, Instr, Reg};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// A number, a layout or an immortal object.
    Nothing,
    /// The machine's buffers.
    Machine,
    /// The address of the agent's state.
    Agent,
    /// A word of that state.
    State(usize),
    /// A register that holds a value.
    Value(Reg),
}

/// By register.
pub struct Roots(Vec<Root>);

impl Roots {
    pub fn of(function: &Function) -> Roots {
        let own = |reg| match function.class(reg) {
            Class::Reference => Root::Value(reg),
            _ => Root::Nothing,
        };
        let mut roots = Roots(function.own_names().into_iter().map(own).collect());
        // In this order, a view of a view comes after the one that it rests on.
        let blocks = function.reverse_postorder().into_iter().map(|id| &function.blocks[id.0]);
        for op in blocks.flat_map(|block| &block.ops) {
            let (view, root) = match op.instr {
                Instr::Static { dst, .. } | Instr::Global { dst, .. } => (dst, Root::Nothing),
                Instr::Context { dst, field: Context::State } => (dst, Root::Agent),
                Instr::Context { dst, .. } if function.class(dst) == Class::Address => {
                    (dst, Root::Machine)
                }
                Instr::Load { dst, at } if function.class(dst) == Class::Reference => {
                    (dst, roots.at(at))
                }
                Instr::Element { dst, list, .. } => (dst, roots.get(list)),
                Instr::Routine { routine, ref arguments, ref results }
                    if let Some(at) =
                        routine.signature().results().position(|it| it == Kind::Inside) =>
                {
                    (results[at], roots.get(arguments[0]))
                }
                _ => continue,
            };
            roots.0[view.index()] = root;
        }
        roots
    }

    pub fn get(&self, reg: Reg) -> Root {
        self.0[reg.index()]
    }

    pub fn at(&self, at: Address) -> Root {
        match self.get(at.base) {
            Root::Agent => Root::State(at.offset / 8),
            root => root,
        }
    }

    /// The value that must outlive the register, which may be itself.
    pub fn keeper(&self, reg: Reg) -> Option<Reg> {
        if let Root::Value(keeper) = self.get(reg) { Some(keeper) } else { None }
    }

    /// The root of the memory that an instruction writes itself.
    pub fn written_by(&self, instr: &Instr) -> Root {
        match *instr {
            Instr::Store { at, .. } | Instr::Give { at, .. } | Instr::Take { at, .. } => {
                self.at(at)
            }
            _ => instr.changed().map_or(Root::Nothing, |list| self.get(list)),
        }
    }
}

/// Some words of the state. Words that lie far apart may be taken for one another.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Words(u128);

impl Words {
    pub fn of(root: Root) -> Words {
        Words(if let Root::State(word) = root { 1 << (word % 128) } else { 0 })
    }

    pub fn and(self, other: Words) -> Words {
        Words(self.0 | other.0)
    }

    pub fn hold(self, root: Root) -> bool {
        self.0 & Words::of(root).0 != 0
    }
}

/// What a native function may do, itself or through its calls.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Effect {
    pub state: Words,
    /// It changes an object that it has not made, and so would copy one that is shared.
    pub changes_in_place: bool,
}

/// By function.
pub struct Effects(Vec<Effect>);

impl Effects {
    pub fn of(functions: &[Function]) -> Effects {
        let mut effects = Effects(vec![Effect::default(); functions.len()]);
        let mut callers = vec![Vec::new(); functions.len()];
        for (id, function) in functions.iter().enumerate() {
            function.callees().for_each(|callee| callers[callee.0].push(id));
            let (roots, is_new) = (Roots::of(function), new_objects(function));
            let each = function.ops().map(|op| effects.of_instr(&op.instr, &roots, &is_new));
            effects.0[id] = each.fold(Effect::default(), Effect::and);
        }
        let mut pending = Vec::from_iter(0..functions.len());
        while let Some(callee) = pending.pop() {
            for &caller in &callers[callee] {
                let both = effects.0[caller].and(effects.0[callee]);
                pending.extend(
                    (std::mem::replace(&mut effects.0[caller], both) != both).then_some(caller),
                );
            }
        }
        effects
    }

    /// `is_new` is from `new_objects`.
    pub fn of_instr(&self, instr: &Instr, roots: &Roots, is_new: &[bool]) -> Effect {
        let changes_own = instr.changed().is_some_and(|list| !is_new[list.index()]);
        let changes_in_place = match instr {
            Instr::Call { function, .. } => self.0[function.0].changes_in_place,
            Instr::Append { .. } => false,
            _ => changes_own,
        };
        Effect { state: self.state_written_by(instr, roots), changes_in_place }
    }

    pub fn state_written_by(&self, instr: &Instr, roots: &Roots) -> Words {
        match instr {
            Instr::Call { function, .. } => self.0[function.0].state,
            _ => Words::of(roots.written_by(instr)),
        }
    }
}

impl Effect {
    fn and(self, other: Effect) -> Effect {
        let changes_in_place = self.changes_in_place || other.changes_in_place;
        Effect { state: self.state.and(other.state), changes_in_place }
    }
}

/// By register: whether it only ever holds a literal, or a list that the function has made.
pub fn new_objects(function: &Function) -> Vec<bool> {
    let mut is_literal = vec![false; function.registers.len()];
    let mut is_new = vec![true; function.registers.len()];
    function.parameters().iter().for_each(|reg| is_new[reg.index()] = false);
    for instr in function.ops().map(|op| &op.instr) {
        let makes = match instr {
            Instr::Copy { src, .. } => is_literal[src.index()],
            Instr::Routine { routine, .. } => {
                [Routine::NEW_LIST, Routine::REPEAT].contains(routine)
            }
            _ => false,
        };
        for &reg in instr.writes().iter().filter(|&&reg| instr.changed() != Some(reg)) {
            is_new[reg.index()] &= makes;
            is_literal[reg.index()] = matches!(instr, Instr::Static { .. });
        }
    }
    is_new
}
