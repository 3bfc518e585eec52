//! Routines on tables and on the problem. Their arguments are those of the built-ins.

use std::borrow::Cow;
use std::mem::MaybeUninit;

use super::{Fallible, lists};
use crate::clock;
use crate::machine::{Failed, Machine};
use crate::outcome::Status;
use crate::record::Entry;
use crate::value::{Layouts, List, Map, Unique, Value};
use crate::watch::byte_count;
use dcop_problems::problem::{Move, Problem};
use dcop_problems::table::{Budget, CELLS_PER_POLL, Table, TableError, Unlimited};

routines! {
    ZERO_TABLE = zero_table,
    UNARY_TABLE = unary_table,
    JOIN = join,
    TABLE_SCOPE = table_scope,
    MIN_OUT = min_out,
    TABLE_SLICE = table_slice,
    TABLE_COSTS = table_costs,
    TABLE_MIN = table_min,
    VARIABLES = variables,
    CONSTRAINTS = constraints,
    SHIFTED = shifted,
    DOMAIN = domain,
    NAME = name,
    NEIGHBORS = neighbors,
    CONSTRAINTS_ON = constraints_on,
    SCOPE = scope,
    CONSTRAINT_COST = cost,
    LOCAL_COSTS = local_costs,
    CONSTRAINT_TABLE = table,
    ASSIGN = assign,
    NEXT_ROUND = next_round,
    COUNT_CHECKS = count_own_checks,
    RESOLUTION = resolution,
    SPAN = span,
}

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

fn new_table<'a>(
    machine: &mut Machine,
    layouts: &'a Layouts,
    table: Result<Table, TableError>,
) -> Fallible<Unique<'a>> {
    let table = table.map_err(|error| explain(machine, error))?;
    machine.spend(0)?;
    Ok(Unique::table(&machine.heap, layouts, table))
}

fn ints<'a>(machine: &mut Machine, layouts: &'a Layouts, values: &[u32]) -> Fallible<Unique<'a>> {
    let mut list = lists::allocate(machine, layouts.int(), values.len())?;
    let ints = list.push_zeros::<i64>(values.len());
    ints.iter_mut().zip(values).for_each(|(int, &value)| *int = value.into());
    Ok(list)
}

/// A view's entries, ascending: all of a small one, and of a large one the `wanted`.
#[inline]
fn entries<'a>(view: Map<'a>, wanted: &[u32]) -> Cow<'a, [[i64; 2]]> {
    if let Some(pairs) = view.pairs() {
        return Cow::Borrowed(pairs);
    }
    let entry = |&variable: &u32| {
        let value = view.find(Value::plain(view.key_layout(), &[variable.into()]))?;
        Some([variable.into(), value[0] as i64])
    };
    wanted.iter().filter_map(entry).collect()
}

fn zero_table<'a>(machine: &mut Machine, layouts: &'a Layouts) -> Fallible<Unique<'a>> {
    new_table(machine, layouts, Ok(Table::zero()))
}

fn unary_table<'a>(
    machine: &mut Machine,
    layouts: &'a Layouts,
    variable: i64,
    costs: List,
) -> Fallible<Unique<'a>> {
    new_table(machine, layouts, Table::unary(variable, costs.items()))
}

fn join<'a>(
    machine: &mut Machine,
    layouts: &'a Layouts,
    left: &Table,
    right: &Table,
) -> Fallible<Unique<'a>> {
    let joined = left.join(right, machine);
    new_table(machine, layouts, joined)
}

fn table_scope<'a>(
    machine: &mut Machine,
    layouts: &'a Layouts,
    table: &Table,
) -> Fallible<Unique<'a>> {
    ints(machine, layouts, table.scope())
}

fn min_out<'a>(
    machine: &mut Machine,
    layouts: &'a Layouts,
    table: &Table,
    variable: i64,
) -> Fallible<Unique<'a>> {
    count_projection(machine, table);
    let rest = table.min_out(variable, machine);
    new_table(machine, layouts, rest)
}

fn table_slice<'a>(
    machine: &mut Machine,
    layouts: &'a Layouts,
    table: &Table,
    view: Map,
) -> Fallible<Unique<'a>> {
    let rest = table.slice(&entries(view, table.scope()), machine);
    new_table(machine, layouts, rest)
}

fn table_costs<'a>(
    machine: &mut Machine,
    layouts: &'a Layouts,
    table: &Table,
    variable: i64,
) -> Fallible<Unique<'a>> {
    count_projection(machine, table);
    let costs = table.costs(variable, machine).map_err(|error| explain(machine, error))?;
    let mut list = lists::allocate(machine, layouts.float(), costs.len())?;
    list.push_zeros(costs.len()).copy_from_slice(&costs);
    Ok(list)
}

fn table_min(machine: &mut Machine, table: &Table) -> Fallible<f64> {
    machine.spend(8 * table.cells().len())?;
    count_projection(machine, table);
    Ok(table.min())
}

/// An index, as one of `count` things.
#[inline]
fn among(machine: &mut Machine, index: i64, thing: &str, count: usize) -> Fallible<usize> {
    if (index as usize) < count {
        return Ok(index as usize);
    }
    Err(machine.fail(format!("there is no {thing} {index}: the problem has {count}")))
}

#[inline]
fn variable_at(machine: &mut Machine, problem: &Problem, index: i64) -> Fallible<usize> {
    among(machine, index, "variable", problem.variables())
}

#[inline]
fn constraint_at(machine: &mut Machine, problem: &Problem, index: i64) -> Fallible<usize> {
    among(machine, index, "constraint", problem.constraints())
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

fn count_own_checks(machine: &mut Machine, checks: i64) -> Fallible {
    let Ok(checks) = u64::try_from(checks) else {
        return Err(machine.fail(format!("a count of checks cannot be negative, but is {checks}")));
    };
    machine.checks = machine.checks.saturating_add(checks);
    Ok(())
}

// The scale belongs to loading the problem, though the first agent to ask has it worked out.
fn resolution(_: &mut Machine, problem: &Problem) -> f64 {
    clock::aside(|| problem.scale()).resolution
}

fn span(_: &mut Machine, problem: &Problem) -> f64 {
    clock::aside(|| problem.scale()).span
}

fn variables(_: &mut Machine, problem: &Problem) -> usize {
    problem.variables()
}

fn constraints(_: &mut Machine, problem: &Problem) -> usize {
    problem.constraints()
}

fn shifted(_: &mut Machine, problem: &Problem) -> bool {
    problem.shifted()
}

fn domain(machine: &mut Machine, problem: &Problem, variable: i64) -> Fallible<usize> {
    Ok(problem.domain(variable_at(machine, problem, variable)?))
}

fn name<'a>(
    machine: &mut Machine,
    layouts: &'a Layouts,
    problem: &Problem,
    variable: i64,
) -> Fallible<Unique<'a>> {
    let name = problem.name(variable_at(machine, problem, variable)?);
    machine.spend(0)?;
    machine.count_work(name.len());
    let text = Unique::text(&mut machine.heap, layouts, name);
    machine.granted(text)
}

fn neighbors<'a>(
    machine: &mut Machine,
    layouts: &'a Layouts,
    problem: &Problem,
    variable: i64,
) -> Fallible<Unique<'a>> {
    let variable = variable_at(machine, problem, variable)?;
    ints(machine, layouts, problem.neighbors(variable))
}

fn constraints_on<'a>(
    machine: &mut Machine,
    layouts: &'a Layouts,
    problem: &Problem,
    variable: i64,
) -> Fallible<Unique<'a>> {
    let variable = variable_at(machine, problem, variable)?;
    ints(machine, layouts, problem.constraints_on(variable))
}

fn scope<'a>(
    machine: &mut Machine,
    layouts: &'a Layouts,
    problem: &Problem,
    constraint: i64,
) -> Fallible<Unique<'a>> {
    let constraint = constraint_at(machine, problem, constraint)?;
    ints(machine, layouts, problem.scope(constraint))
}

fn cost(machine: &mut Machine, problem: &Problem, constraint: i64, view: Map) -> Fallible<f64> {
    let constraint = constraint_at(machine, problem, constraint)?;
    // One that is evaluated on demand may take far longer than a look-up.
    machine.spend(1 << 10)?;
    let cost = problem.cost(constraint, &entries(view, problem.scope(constraint)), machine);
    let cost = cost.map_err(|error| explain(machine, error))?;
    count_checks(machine, 1);
    machine.number(cost)
}

fn local_costs<'a>(
    machine: &mut Machine,
    layouts: &'a Layouts,
    problem: &Problem,
    variable: i64,
    view: Map,
) -> Fallible<Unique<'a>> {
    let variable = variable_at(machine, problem, variable)?;
    let values = problem.domain(variable);
    machine.spend(8 * problem.constraints_on(variable).len() * values)?;
    let mut list = lists::allocate(machine, layouts.float(), values)?;
    let (sums, view) = (list.push_zeros(values), entries(view, problem.neighbors(variable)));
    clock::warming(|| problem.fetch_local_costs(variable, &view));
    let checks = problem.local_costs(variable, &view, sums, machine);
    let checks = checks.map_err(|error| explain(machine, error))?;
    count_checks(machine, checks);
    Ok(list)
}

fn table<'a>(
    machine: &mut Machine,
    layouts: &'a Layouts,
    problem: &Problem,
    constraint: i64,
) -> Fallible<Unique<'a>> {
    let table = problem.table(constraint_at(machine, problem, constraint)?, machine);
    count_checks(machine, table.as_ref().map_or(0, |table| table.cells().len() as u64));
    new_table(machine, layouts, table)
}

fn assign(machine: &mut Machine, problem: &Problem, variable: i64, value: i64) -> Fallible {
    let variable = variable_at(machine, problem, variable)?;
    let values = problem.domain(variable);
    if value as usize >= values {
        let name = problem.name(variable);
        return Err(
            machine.fail(format!("variable `{name}` has no value {value}: it has {values}"))
        );
    }
    publish(machine, Move::Assign { variable: variable as u32, value: value as u32 });
    Ok(())
}

fn next_round(machine: &mut Machine) {
    publish(machine, Move::NextRound)
}

fn publish(machine: &mut Machine, what: Move) {
    let key = machine.agent().key();
    machine.record(key, Entry::Move(what));
}
