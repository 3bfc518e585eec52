//! Where new tables are written.

use super::{Budget, Table, TableError, Unlimited};

pub trait Store: Budget {
    type Room: Room;

    /// Room for the so many cells of a table of this shape.
    fn allocate(
        &mut self,
        scope: &[u32],
        sizes: &[u32],
        cells: usize,
    ) -> Result<Self::Room, TableError>;
}

/// A new table, whose cells are written from first to last. Each method gives those that it adds.
pub trait Room {
    fn append(&mut self, cells: &[f64]) -> &mut [f64];

    fn zeros(&mut self, count: usize) -> &mut [f64];
}

/// As `Store::allocate`, for a shape that may have more cells than can be counted.
pub(crate) fn reserve<S: Store>(
    store: &mut S,
    scope: &[u32],
    sizes: &[u32],
) -> Result<S::Room, TableError> {
    let cells = sizes.iter().try_fold(1, |cells: usize, &size| cells.checked_mul(size as usize));
    store.allocate(scope, sizes, cells.ok_or_else(|| TableError::too_large(scope, sizes))?)
}

/// A table outside any run.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnedTable {
    pub scope: Vec<u32>,
    pub sizes: Vec<u32>,
    pub cells: Vec<f64>,
}

impl OwnedTable {
    pub fn get(&self) -> Table<'_> {
        Table { scope: &self.scope, sizes: &self.sizes, cells: &self.cells }
    }
}

impl Store for Unlimited {
    type Room = OwnedTable;

    fn allocate(
        &mut self,
        scope: &[u32],
        sizes: &[u32],
        count: usize,
    ) -> Result<OwnedTable, TableError> {
        let mut cells = Vec::new();
        cells.try_reserve_exact(count).map_err(|_| TableError::too_large(scope, sizes))?;
        Ok(OwnedTable { scope: scope.to_vec(), sizes: sizes.to_vec(), cells })
    }
}

impl Room for OwnedTable {
    fn append(&mut self, cells: &[f64]) -> &mut [f64] {
        let first = self.cells.len();
        self.cells.extend_from_slice(cells);
        &mut self.cells[first..]
    }

    fn zeros(&mut self, count: usize) -> &mut [f64] {
        let first = self.cells.len();
        self.cells.resize(first + count, 0.0);
        &mut self.cells[first..]
    }
}
