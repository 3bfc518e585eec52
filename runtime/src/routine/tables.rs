//! Routines on tables. Their arguments are those of the built-ins.

use std::borrow::Cow;

use dcop_problems::table::{Budget, CELLS_PER_POLL, Store, Table, TableError};

use super::{Fallible, lists};
use crate::clock;
use crate::machine::{Failed, Machine};
use crate::outcome::Status;
use crate::value::{Heap, HeldTable, Layouts, List, Map, NewTable, Ref, TableMut, Unique};
use crate::watch::byte_count;

routines! {
    ZERO_TABLE = zero,
    UNARY_TABLE = unary,
    JOIN = join,
    TABLE_SCOPE = scope,
    MIN_OUT = min_out,
    TABLE_SLICE = slice,
    TABLE_COSTS = costs,
    TABLE_MIN = min,
}

impl Budget for Machine {
    fn poll(&mut self) -> bool {
        self.count_work(8 * CELLS_PER_POLL);
        Machine::poll(self).is_ok()
    }
}

/// Puts new tables on the machine's heap.
pub(super) struct OnHeap<'m, 'a>(pub &'m mut Machine, pub &'a Layouts);

impl Budget for OnHeap<'_, '_> {
    fn poll(&mut self) -> bool {
        Budget::poll(self.0)
    }
}

impl<'a> Store for OnHeap<'_, 'a> {
    type Room = NewTable<'a>;

    #[inline(always)]
    fn allocate(
        &mut self,
        scope: &[u32],
        sizes: &[u32],
        cells: usize,
    ) -> Result<NewTable<'a>, TableError> {
        let OnHeap(machine, layouts) = self;
        machine.spend(0).map_err(|Failed| TableError::Stopped)?;
        let mut table = NewTable::new(&mut machine.heap, layouts, (scope, sizes), cells)
            .map_err(|_| TableError::too_large(scope, sizes))?;
        machine.count_work(cells * size_of::<f64>());
        if cells > CELLS_PER_POLL {
            touch_the_rest(machine, &mut table).map_err(|Failed| TableError::Stopped)?;
        }
        Ok(table)
    }
}

/// Of a huge object, the heap has had only the first part mapped for a step that is timed.
#[inline(never)]
fn touch_the_rest(machine: &mut Machine, table: &mut NewTable) -> Fallible {
    let mut part = 1;
    while clock::allocating(usize::MAX, |is_timed| is_timed && table.touch(part)) {
        machine.poll()?;
        part += 1;
    }
    Ok(())
}

#[cold]
pub(super) fn explain(machine: &mut Machine, error: TableError) -> Failed {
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

#[inline(always)]
pub(super) fn finished<'a>(
    machine: &mut Machine,
    table: Result<NewTable<'a>, TableError>,
) -> Fallible<HeldTable<'a>> {
    table.map(NewTable::finish).map_err(|error| explain(machine, error))
}

/// As `finished`, for an operation that may leave the table `before` it as it is.
fn finished_or<'a>(
    machine: &mut Machine,
    table: Result<Option<NewTable<'a>>, TableError>,
    before: Ref<'a>,
) -> Fallible<HeldTable<'a>> {
    table.transpose().map_or_else(|| Ok(HeldTable::share(before)), |it| finished(machine, it))
}

/// A view's entries, ascending. Of one that is far longer than `wanted`, they are only those.
#[inline]
pub(super) fn entries<'a>(heap: &Heap, view: Map<'a>, wanted: &[u32]) -> Cow<'a, [[i64; 2]]> {
    view.few_pairs().map_or_else(|| Cow::Owned(gathered(heap, view, wanted)), Cow::Borrowed)
}

fn gathered(heap: &Heap, view: Map, wanted: &[u32]) -> Vec<[i64; 2]> {
    /// So many entries are copied in the time of one search.
    const COPIES: usize = 32;
    let length = view.len();
    if length <= COPIES * wanted.len() {
        let mut all = Vec::with_capacity(length);
        view.pairs().for_each(|pairs| all.extend_from_slice(pairs));
        return all;
    }
    let entry = |&variable: &u32| Some([variable.into(), view.pair(heap, variable.into())?]);
    wanted.iter().filter_map(entry).collect()
}

fn zero<'a>(machine: &mut Machine, layouts: &'a Layouts) -> Fallible<HeldTable<'a>> {
    let table = Table::ZERO.copy(&mut OnHeap(machine, layouts));
    finished(machine, table)
}

fn unary<'a>(
    machine: &mut Machine,
    layouts: &'a Layouts,
    variable: i64,
    costs: List,
) -> Fallible<HeldTable<'a>> {
    let table = Table::unary(variable, costs.items(), &mut OnHeap(machine, layouts));
    finished(machine, table)
}

/// Adds a table to another, in place if it can. The sum is then left spoiled by a failure, but
/// nothing else holds it, and nothing reads the failed step's variables.
fn join(machine: &mut Machine, layouts: &Layouts, mut sum: TableMut, other: Table) -> Fallible {
    if let Some(([scope, sizes], cells)) = sum.writable(&machine.heap)
        && other.lies_within(scope, sizes)
    {
        machine.spend(size_of_val(cells))?;
        let added = other.add_to((scope, sizes), cells, machine);
        return added.map_err(|error| explain(machine, error));
    }
    let joined = sum.get().join(other, &mut OnHeap(machine, layouts));
    let joined = finished(machine, joined)?;
    sum.replace(&machine.heap, joined);
    Ok(())
}

fn scope<'a>(machine: &mut Machine, layouts: &'a Layouts, table: Table) -> Fallible<Unique<'a>> {
    lists::ints(machine, layouts, table.scope)
}

fn min_out<'a>(
    machine: &mut Machine,
    layouts: &'a Layouts,
    table: Ref<'a>,
    variable: i64,
) -> Fallible<HeldTable<'a>> {
    count_projection(machine, table.table());
    let rest = table.table().min_out(variable, &mut OnHeap(machine, layouts));
    finished_or(machine, rest, table)
}

fn slice<'a>(
    machine: &mut Machine,
    layouts: &'a Layouts,
    table: Ref<'a>,
    view: Map,
) -> Fallible<HeldTable<'a>> {
    let view = entries(&machine.heap, view, table.table().scope);
    let rest = table.table().slice(&view, &mut OnHeap(machine, layouts));
    finished_or(machine, rest, table)
}

fn costs<'a>(
    machine: &mut Machine,
    layouts: &'a Layouts,
    table: Table,
    variable: i64,
) -> Fallible<Unique<'a>> {
    count_projection(machine, table);
    let place = table.place_of(variable).map_err(|error| explain(machine, error))?;
    let values = table.sizes[place] as usize;
    let mut list = lists::allocate(machine, layouts.float(), values)?;
    let written = table.costs(place, list.push_zeros(values), machine);
    written.map_err(|error| explain(machine, error))?;
    Ok(list)
}

fn min(machine: &mut Machine, table: Table) -> Fallible<f64> {
    machine.spend(size_of_val(table.cells))?;
    count_projection(machine, table);
    Ok(table.min())
}

/// A projection looks at every cell of its table, and each is a check, as in FRODO.
fn count_projection(machine: &mut Machine, table: Table) {
    machine.count_work(size_of_val(table.cells));
    if machine.program.counts_checks {
        machine.checks = machine.checks.saturating_add(table.cells.len() as u64);
    }
}
