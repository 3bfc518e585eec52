//! How long work on tables stays under its caller's control.

use std::fmt;
use std::mem::MaybeUninit;

/// Why an operation on costs gave no result.
#[derive(Clone, Debug, PartialEq)]
pub enum TableError {
    /// A mistake in the model or the problem, described for its author.
    Invalid(String),
    /// The table was refused before it was allocated.
    TooLarge { scope: Vec<u32>, cells: f64 },
    /// The caller asked to stop.
    Stopped,
}

impl fmt::Display for TableError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Invalid(message) => f.write_str(message),
            Self::TooLarge { scope, cells } => {
                write!(
                    f,
                    "a table of {cells:e} cells over variables {scope:?} does not fit in memory"
                )
            }
            Self::Stopped => f.write_str("the run was stopped"),
        }
    }
}

impl std::error::Error for TableError {}

/// The caller's hold on long work.
pub trait Budget {
    /// An empty vector with room for exactly so many cells, or `None` to refuse the table.
    fn allocate(&mut self, cells: usize) -> Option<Vec<f64>> {
        let mut room = Vec::new();
        room.try_reserve_exact(cells).ok().map(|()| room)
    }

    /// Shown each part of that room before it is first written.
    fn prepare(&mut self, _room: &mut [MaybeUninit<f64>]) {}

    /// Asked about every 2^16 cells or 2^8 evaluations on demand, and sooner if those are long;
    /// `false` stops the work.
    fn poll(&mut self) -> bool;
}

/// Admits everything and never stops.
pub struct Unlimited;

impl Budget for Unlimited {
    fn poll(&mut self) -> bool {
        true
    }
}

pub const CELLS_PER_POLL: usize = 1 << 16;

/// Counts work, and polls the budget whenever enough has been done.
pub(crate) struct Pacer<'b> {
    budget: &'b mut dyn Budget,
    unpolled: usize,
}

impl<'b> Pacer<'b> {
    pub(crate) fn new(budget: &'b mut dyn Budget) -> Self {
        Self { budget, unpolled: 0 }
    }

    #[inline]
    pub(crate) fn did_cells(&mut self, cells: usize) -> Result<(), TableError> {
        self.unpolled += cells;
        if self.unpolled >= CELLS_PER_POLL {
            self.unpolled = 0;
            if !self.budget.poll() {
                return Err(TableError::Stopped);
            }
        }
        Ok(())
    }

    /// `work` is what a cost function reports.
    pub(crate) fn did_evaluation(&mut self, work: u64) -> Result<(), TableError> {
        self.did_cells((CELLS_PER_POLL >> 8) + 8 * work as usize)
    }

    /// An empty vector with room for exactly the cells of a table of this shape.
    pub(crate) fn reserve(&mut self, scope: &[u32], sizes: &[u32]) -> Result<Vec<f64>, TableError> {
        let count: f64 = sizes.iter().map(|&size| f64::from(size)).product();
        let fits = count < (isize::MAX as usize / size_of::<f64>()) as f64;
        let Some(mut cells) = fits.then(|| self.budget.allocate(count as usize)).flatten() else {
            return Err(TableError::TooLarge { scope: scope.to_vec(), cells: count });
        };
        for part in cells.spare_capacity_mut().chunks_mut(CELLS_PER_POLL << 6) {
            self.budget.prepare(part);
            if part.len() == CELLS_PER_POLL << 6 && !self.budget.poll() {
                return Err(TableError::Stopped);
            }
        }
        Ok(cells)
    }
}
