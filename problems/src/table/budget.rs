//! How long work on tables stays under its caller's control.

use std::fmt;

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

impl TableError {
    #[cold]
    pub fn too_large(scope: &[u32], sizes: &[u32]) -> TableError {
        let cells = sizes.iter().map(|&size| f64::from(size)).product();
        TableError::TooLarge { scope: scope.to_vec(), cells }
    }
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
    #[inline]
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
}
