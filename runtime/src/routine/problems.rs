//! Routines on tables and on the problem. Their arguments are those of the built-ins.

use std::borrow::Cow;
use std::mem::MaybeUninit;

use super::{Done, Io, lists};
use crate::clock;
use crate::machine::{Failed, Machine};
use crate::outcome::Status;
use crate::record::Entry;
use crate::value::{Object, map, wire};
use crate::watch::byte_count;
use dcop_problems::problem::{Move, Problem, Scale};
use dcop_problems::table::{Budget, CELLS_PER_POLL, Table, TableError, Unlimited};

impl Budget for Machine {
    fn allocate(&mut self, cells: usize) -> Option<Vec<f64>> {
        let bytes = cells * size_of::<f64>();
        self.heap.effort = self.heap.effort.saturating_add(bytes);
        self.count_work(bytes);
        self.heap.made = self.heap.made.wrapping_add(bytes);
        let is_admitted = bytes < 1 << 20 || self.watch.admit(bytes as u64);
        is_admitted.then(|| clock::allocating(bytes, |_| Unlimited.allocate(cells)))?
    }

    fn prepare(&mut self, room: &mut [MaybeUninit<f64>]) {
        clock::allocating(size_of_val(room), |is_timed| is_timed.then(|| clock::touch(room)));
    }

    fn poll(&mut self) -> bool {
        self.count_work(8 * CELLS_PER_POLL);
        Machine::poll(self).is_ok()
    }
}

#[cold]
fn explain(machine: &mut Machine, error: TableError) -> Failed {
    match error {
        TableError::Invalid(message) => machine.fail(message),
        TableError::Stopped => Failed,
        TableError::TooLarge { scope, cells } => {
            let name = |&variable: &u32| match &machine.problem {
                Some(problem) if (variable as usize) < problem.variables() => {
                    problem.name(variable as usize).to_owned()
                }
                _ => variable.to_string(),
            };
            let mut names: Vec<String> = scope.iter().take(40).map(name).collect();
            names.extend((scope.len() > 40).then(|| "…".into()));
            let message = format!(
                "a table over {} variables ({}) has {cells:.3e} cells, and its {} would pass {}; \
                 a search algorithm such as afb, bnb_adopt or synchbb needs no such table",
                scope.len(),
                names.join(", "),
                byte_count(cells * 8.0),
                machine.watch.memory_limit(),
            );
            machine.fail_with(Status::Memory, message)
        }
    }
}

fn give_table(machine: &mut Machine, io: Io, table: Result<Table, TableError>) -> Done {
    let table = table.map_err(|error| explain(machine, error))?;
    machine.spend(0)?;
    io.give(wire::table_object(table, &machine.heap, &machine.program.layouts))
}

fn give_ints(machine: &mut Machine, io: Io, values: &[u32]) -> Done {
    let list = lists::allocate(machine, machine.layouts().int(), values.len())?;
    values.iter().for_each(|&value| list.push(&[u64::from(value)]));
    io.give(list.word())
}

fn zeros(machine: &mut Machine, count: usize) -> Result<Object, Failed> {
    let list = lists::allocate(machine, machine.layouts().float(), count)?;
    list.repeat(&[0], count);
    Ok(list)
}

/// A view's entries, ascending: all of a small one, and of a large one the `wanted`.
#[inline]
fn view<'a>(view: Object, wanted: &[u32]) -> Cow<'a, [[i64; 2]]> {
    if map::is_leaf(view) {
        return Cow::Borrowed(view.items());
    }
    let entry = |&variable: &u32| {
        map::find(view, &[u64::from(variable)]).map(|value| [i64::from(variable), value[0] as i64])
    };
    wanted.iter().filter_map(entry).collect()
}

pub(super) fn zero_table(machine: &mut Machine, io: Io) -> Done {
    give_table(machine, io, Ok(Table::zero()))
}

pub(super) fn unary_table(machine: &mut Machine, io: Io) -> Done {
    give_table(machine, io, Table::unary(io.int(0), io.object(1).items()))
}

pub(super) fn join(machine: &mut Machine, io: Io) -> Done {
    let joined = io.object(0).table().join(io.object(1).table(), machine);
    give_table(machine, io, joined)
}

pub(super) fn table_scope(machine: &mut Machine, io: Io) -> Done {
    give_ints(machine, io, io.object(0).table().scope())
}

pub(super) fn min_out(machine: &mut Machine, io: Io) -> Done {
    count_projection(machine, io.object(0).table());
    let rest = io.object(0).table().min_out(io.int(1), machine);
    give_table(machine, io, rest)
}

pub(super) fn table_slice(machine: &mut Machine, io: Io) -> Done {
    let table = io.object(0).table();
    let rest = table.slice(&view(io.object(1), table.scope()), machine);
    give_table(machine, io, rest)
}

pub(super) fn table_costs(machine: &mut Machine, io: Io) -> Done {
    count_projection(machine, io.object(0).table());
    let costs = io.object(0).table().costs(io.int(1), machine);
    let costs = costs.map_err(|error| explain(machine, error))?;
    let list = zeros(machine, costs.len())?;
    list.items_mut().copy_from_slice(&costs);
    io.give(list.word())
}

pub(super) fn table_min(machine: &mut Machine, io: Io) -> Done {
    machine.spend(8 * io.object(0).table().cells().len())?;
    count_projection(machine, io.object(0).table());
    io.give(io.object(0).table().min().to_bits())
}

/// The first argument, as one of `count` things.
#[inline]
fn among(machine: &mut Machine, io: Io, thing: &str, count: usize) -> Result<usize, Failed> {
    if io.word(0) < count as u64 {
        return Ok(io.word(0) as usize);
    }
    Err(machine.fail(format!("there is no {thing} {}: the problem has {count}", io.int(0))))
}

#[inline]
fn variable<'a>(machine: &mut Machine, io: Io) -> Result<(&'a Problem, usize), Failed> {
    let problem = machine.problem();
    Ok((problem, among(machine, io, "variable", problem.variables())?))
}

#[inline]
fn constraint<'a>(machine: &mut Machine, io: Io) -> Result<(&'a Problem, usize), Failed> {
    let problem = machine.problem();
    Ok((problem, among(machine, io, "constraint", problem.constraints())?))
}

/// Each check is also an operation.
#[inline]
fn count_checks(machine: &mut Machine, checks: u64) {
    machine.checks = machine.checks.saturating_add(checks);
    machine.ops = machine.ops.wrapping_add(checks as i64);
}

/// A projection looks at every cell of its table, and each is a check, as in FRODO.
fn count_projection(machine: &mut Machine, table: &Table) {
    machine.count_work(size_of_val(table.cells()));
    if machine.program.counts_checks {
        machine.checks = machine.checks.saturating_add(table.cells().len() as u64);
    }
}

pub(super) fn count_own_checks(machine: &mut Machine, io: Io) -> Done {
    if io.int(0) < 0 {
        return Err(
            machine.fail(format!("a count of checks cannot be negative, but is {}", io.int(0)))
        );
    }
    machine.checks = machine.checks.saturating_add(io.word(0));
    Ok(())
}

pub(super) fn resolution(machine: &mut Machine, io: Io) -> Done {
    io.give(scale(machine).resolution.to_bits())
}

pub(super) fn span(machine: &mut Machine, io: Io) -> Done {
    io.give(scale(machine).span.to_bits())
}

/// It belongs to loading the problem, though the first agent to ask has it worked out.
fn scale(machine: &Machine) -> Scale {
    clock::aside(|| machine.problem().scale())
}

pub(super) fn variables(machine: &mut Machine, io: Io) -> Done {
    io.give(machine.problem().variables() as u64)
}

pub(super) fn constraints(machine: &mut Machine, io: Io) -> Done {
    io.give(machine.problem().constraints() as u64)
}

pub(super) fn shifted(machine: &mut Machine, io: Io) -> Done {
    io.give(u64::from(machine.problem().shifted()))
}

pub(super) fn domain(machine: &mut Machine, io: Io) -> Done {
    let (problem, variable) = variable(machine, io)?;
    io.give(problem.domain(variable) as u64)
}

pub(super) fn name(machine: &mut Machine, io: Io) -> Done {
    let (problem, variable) = variable(machine, io)?;
    let text = lists::allocate(machine, machine.layouts().byte(), problem.name(variable).len())?;
    text.push_bytes(problem.name(variable).as_bytes());
    io.give(text.word())
}

pub(super) fn neighbors(machine: &mut Machine, io: Io) -> Done {
    let (problem, variable) = variable(machine, io)?;
    give_ints(machine, io, problem.neighbors(variable))
}

pub(super) fn constraints_on(machine: &mut Machine, io: Io) -> Done {
    let (problem, variable) = variable(machine, io)?;
    give_ints(machine, io, problem.constraints_on(variable))
}

pub(super) fn scope(machine: &mut Machine, io: Io) -> Done {
    let (problem, constraint) = constraint(machine, io)?;
    give_ints(machine, io, problem.scope(constraint))
}

pub(super) fn cost(machine: &mut Machine, io: Io) -> Done {
    let (problem, constraint) = constraint(machine, io)?;
    // One that is evaluated on demand may take far longer than a look-up.
    machine.spend(1 << 10)?;
    let cost = problem.cost(constraint, &view(io.object(1), problem.scope(constraint)), machine);
    let cost = cost.map_err(|error| explain(machine, error))?;
    count_checks(machine, 1);
    io.give_float(machine, cost)
}

pub(super) fn local_costs(machine: &mut Machine, io: Io) -> Done {
    let (problem, variable) = variable(machine, io)?;
    machine.spend(8 * problem.constraints_on(variable).len() * problem.domain(variable))?;
    let sums = zeros(machine, problem.domain(variable))?;
    let view = view(io.object(1), problem.neighbors(variable));
    clock::warming(|| problem.fetch_local_costs(variable, &view));
    let checks =
        problem.local_costs(variable, &view, sums.items_mut(), machine).map_err(|error| {
            Object::release(sums.word());
            explain(machine, error)
        })?;
    count_checks(machine, checks);
    io.give(sums.word())
}

pub(super) fn table(machine: &mut Machine, io: Io) -> Done {
    let (problem, constraint) = constraint(machine, io)?;
    let table = problem.table(constraint, machine);
    count_checks(machine, table.as_ref().map_or(0, |table| table.cells().len() as u64));
    give_table(machine, io, table)
}

pub(super) fn assign(machine: &mut Machine, io: Io) -> Done {
    let (problem, variable) = variable(machine, io)?;
    let (value, values) = (io.int(1), problem.domain(variable));
    if value as u64 >= values as u64 {
        let name = problem.name(variable);
        return Err(
            machine.fail(format!("variable `{name}` has no value {value}: it has {values}"))
        );
    }
    publish(machine, Move::Assign { variable: variable as u32, value: value as u32 })
}

pub(super) fn next_round(machine: &mut Machine, _: Io) -> Done {
    publish(machine, Move::NextRound)
}

fn publish(machine: &mut Machine, what: Move) -> Done {
    let key = machine.agent().key();
    machine.record(key, Entry::Move(what));
    Ok(())
}
