//! Cost tables over problem variables: the language's `table`.

mod budget;
mod minimum;
#[cfg(test)]
mod tests;
mod walk;

use std::fmt;
use std::sync::Arc;

pub(crate) use budget::Pacer;
pub use budget::{Budget, CELLS_PER_POLL, TableError, Unlimited};
use walk::{Axes, Axis, Walk};

/// A map from variables to values, as `[variable, value]` pairs in ascending order of variable.
pub type View = [[i64; 2]];

/// The value that `view` gives `variable`, unchecked.
#[inline]
pub(crate) fn look_up(view: &View, variable: u32) -> Option<i64> {
    view.binary_search_by_key(&i64::from(variable), |pair| pair[0]).ok().map(|found| view[found][1])
}

/// `value`, if a variable with `size` values has it.
#[inline]
pub(crate) fn in_domain(value: i64, variable: u32, size: u32) -> Result<u32, TableError> {
    #[cold]
    fn outside(value: i64, variable: u32, size: u32) -> TableError {
        let last = size - 1;
        TableError::Invalid(format!(
            "the view gives variable {variable} the value {value}, but its values are 0 to {last}"
        ))
    }
    if (0..i64::from(size)).contains(&value) {
        Ok(value as u32)
    } else {
        Err(outside(value, variable, size))
    }
}

/// A cost for each combination of its variables' values. The last variable changes fastest. No cell
/// is NaN.
#[derive(Clone, Debug, PartialEq)]
pub struct Table(Arc<Parts>);

#[derive(Debug, PartialEq)]
struct Parts {
    scope: Vec<u32>,
    sizes: Vec<u32>,
    cells: Vec<f64>,
}

impl Table {
    /// The table of no variables, with cost 0.
    pub fn zero() -> Table {
        Table::from_parts(Vec::new(), Vec::new(), vec![0.0])
    }

    pub fn unary(variable: i64, costs: &[f64]) -> Result<Table, TableError> {
        let invalid = |message| Err(TableError::Invalid(message));
        let Ok(variable) = u32::try_from(variable) else {
            return invalid(format!("{variable} is not the number of a variable"));
        };
        let Ok(size @ 1..) = u32::try_from(costs.len()) else {
            return invalid(format!(
                "a table needs a cost for each value of its variable, but got {}",
                costs.len()
            ));
        };
        Ok(Table::from_parts(vec![variable], vec![size], costs.to_vec()))
    }

    /// `scope` is ascending, and `cells` as long as the product of `sizes`.
    pub fn from_parts(scope: Vec<u32>, sizes: Vec<u32>, cells: Vec<f64>) -> Table {
        debug_assert!(scope.is_sorted_by(|a, b| a < b) && scope.len() == sizes.len());
        debug_assert_eq!(cells.len(), cell_count(&sizes));
        Table(Arc::new(Parts { scope, sizes, cells }))
    }

    pub fn scope(&self) -> &[u32] {
        &self.0.scope
    }

    pub fn sizes(&self) -> &[u32] {
        &self.0.sizes
    }

    pub fn cells(&self) -> &[f64] {
        &self.0.cells
    }

    /// The sum of the two, over the variables of both.
    pub fn join(&self, other: &Table, budget: &mut dyn Budget) -> Result<Table, TableError> {
        let mut union: Vec<(u32, u32)> = self.dimensions().chain(other.dimensions()).collect();
        union.sort_unstable();
        union.dedup();
        if let Some([(variable, one), (_, another)]) =
            union.array_windows().find(|[a, b]| a.0 == b.0)
        {
            return Err(TableError::Invalid(format!(
                "variable {variable} has {one} values in one of the joined tables and {another} in the other"
            )));
        }
        let (scope, sizes): (Vec<u32>, Vec<u32>) = union.into_iter().unzip();
        let mut pacer = Pacer::new(budget);
        let mut cells = pacer.reserve(&scope, &sizes)?;
        let mut left = Walk::new(self.cells(), &self.axes_along(&scope, &sizes));
        let mut right = Walk::new(other.cells(), &other.axes_along(&scope, &sizes));
        for _ in 0..left.blocks() {
            let start = cells.len();
            cells.extend(left.next_block().iter().zip(right.next_block()).map(|(a, b)| a + b));
            // No early exit, so that the test runs on vectors.
            if cells[start..].iter().fold(false, |found, cell| found | cell.is_nan()) {
                return Err(TableError::Invalid(
                    "joining these tables adds inf to -inf, which gives NaN".into(),
                ));
            }
            pacer.did_cells(cells.len() - start)?;
        }
        Ok(Table::from_parts(scope, sizes, cells))
    }

    /// The least cost over the values of `variable`. A table that does not depend on it stays as it
    /// is.
    pub fn min_out(&self, variable: i64, budget: &mut dyn Budget) -> Result<Table, TableError> {
        const COLUMNS_AT_ONCE: usize = 2048;
        let Some(position) = self.position(variable) else { return Ok(self.clone()) };
        let (mut scope, mut sizes) = (self.scope().to_vec(), self.sizes().to_vec());
        scope.remove(position);
        let values = sizes.remove(position) as usize;
        let width = cell_count(&sizes[position..]);
        let mut pacer = Pacer::new(budget);
        let mut cells = pacer.reserve(&scope, &sizes)?;
        if width <= COLUMNS_AT_ONCE {
            for groups in self.batches(values * width) {
                minimum::append_least_rows(groups, values, width, &mut cells);
                pacer.did_cells(groups.len())?;
            }
        } else {
            for group in self.cells().chunks_exact(values * width) {
                for first in (0..width).step_by(COLUMNS_AT_ONCE) {
                    let columns = COLUMNS_AT_ONCE.min(width - first);
                    minimum::append_least_columns(&group[first..], width, columns, &mut cells);
                    pacer.did_cells(columns * values)?;
                }
            }
        }
        Ok(Table::from_parts(scope, sizes, cells))
    }

    /// Fixes those of its variables that are in `view`.
    pub fn slice(&self, view: &View, budget: &mut dyn Budget) -> Result<Table, TableError> {
        let (mut scope, mut sizes, mut start) = (Vec::new(), Vec::new(), 0);
        for (variable, size) in self.dimensions() {
            start *= size as usize;
            match look_up(view, variable) {
                Some(value) => start += in_domain(value, variable, size)? as usize,
                None => {
                    scope.push(variable);
                    sizes.push(size);
                }
            }
        }
        if scope.len() == self.scope().len() {
            return Ok(self.clone());
        }
        let mut pacer = Pacer::new(budget);
        let mut cells = pacer.reserve(&scope, &sizes)?;
        let mut walk = Walk::new(&self.cells()[start..], &self.axes_along(&scope, &sizes));
        for _ in 0..walk.blocks() {
            let block = walk.next_block();
            cells.extend_from_slice(block);
            pacer.did_cells(block.len())?;
        }
        Ok(Table::from_parts(scope, sizes, cells))
    }

    /// The least cost for each value of `variable`.
    pub fn costs(&self, variable: i64, budget: &mut dyn Budget) -> Result<Vec<f64>, TableError> {
        let position = self.position(variable).ok_or_else(|| {
            TableError::Invalid(format!(
                "variable {variable} is not among the table's, which are {:?}",
                self.scope()
            ))
        })?;
        let width = cell_count(&self.sizes()[position + 1..]);
        let mut best = vec![f64::INFINITY; self.sizes()[position] as usize];
        let mut pacer = Pacer::new(budget);
        for groups in self.batches(best.len() * width) {
            minimum::lower_to_runs(groups, width, &mut best);
            pacer.did_cells(groups.len())?;
        }
        Ok(best)
    }

    pub fn min(&self) -> f64 {
        minimum::least(self.cells())
    }

    fn dimensions(&self) -> impl DoubleEndedIterator<Item = (u32, u32)> {
        self.scope().iter().copied().zip(self.sizes().iter().copied())
    }

    fn position(&self, variable: i64) -> Option<usize> {
        self.scope().binary_search(&u32::try_from(variable).ok()?).ok()
    }

    /// The cells, in pieces that are whole numbers of groups and about one poll's worth.
    fn batches(&self, group: usize) -> impl Iterator<Item = &[f64]> {
        self.cells().chunks(CELLS_PER_POLL.next_multiple_of(group))
    }

    /// How this table's cells lie along each variable of another shape.
    fn axes_along(&self, scope: &[u32], sizes: &[u32]) -> Axes {
        let mut axes: Axes =
            sizes.iter().map(|&size| Axis { size: size as usize, stride: 0 }).collect();
        let mut stride = 1;
        for (variable, size) in self.dimensions().rev() {
            if let Ok(position) = scope.binary_search(&variable) {
                axes[position].stride = stride;
            }
            stride *= size as usize;
        }
        axes
    }
}

fn cell_count(sizes: &[u32]) -> usize {
    sizes.iter().map(|&size| size as usize).product()
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const MOST_CELLS_SHOWN: usize = 16;
        match self.cells() {
            cells if cells.len() <= MOST_CELLS_SHOWN => {
                write!(f, "table(scope: {:?}, costs: {cells:?})", self.scope())
            }
            cells => write!(f, "table(scope: {:?}, {} cells)", self.scope(), cells.len()),
        }
    }
}
