//! The two forms in which a problem keeps a constraint's costs.

use std::ops::Index;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Cost, CostFunction, Objective};

pub(super) type Tuple = SmallVec<[u32; 16]>;

pub(super) enum Relation {
    Flat(Flat),
    OnDemand(Applied),
}

/// A table in the problem's pool of cells, in the order of a `Table`'s. A binary one has its
/// transpose there too.
pub(super) struct Flat {
    pub start: usize,
    /// Where the transpose starts. It follows the table until the problem is built.
    pub transpose: usize,
    pub cells: usize,
    /// The second size of a binary table, and otherwise 0.
    pub columns: usize,
    /// What was taken off each cost.
    pub shift: f64,
    /// The file's costs, or nothing if undoing the shift gives them exactly.
    pub originals: Box<[Cost]>,
}

impl Flat {
    pub fn original(
        &self,
        pool: &(impl Index<usize, Output = f64> + ?Sized),
        cell: usize,
        objective: Objective,
    ) -> Cost {
        let unshifted = || objective.to_minimise(pool[self.start + cell] + self.shift).into();
        self.originals.get(cell).copied().unwrap_or_else(unshifted)
    }
}

/// A function whose arguments are taken from a constraint's ascending scope.
pub(super) struct Applied {
    pub function: Arc<dyn CostFunction>,
    /// For each argument, its place in the scope.
    pub places: Tuple,
}

impl Applied {
    /// The file's cost: finite, or the objective's forbidden one. With it comes the work that it
    /// took.
    pub fn cost(&self, values: &[u32], objective: Objective) -> Result<(Cost, u64), String> {
        let arguments: Tuple = self.places.iter().map(|&place| values[place as usize]).collect();
        let (cost, work) = self.function.cost_and_work(&arguments)?;
        let work = work + arguments.len() as u64 / 64;
        match cost.rounded {
            number if number.is_finite() || number == objective.forbidden() => Ok((cost, work)),
            number if number.is_nan() => Err("the cost is not a number".into()),
            number => Err(format!(
                "the cost is {number}, but the objective is {objective}, where a forbidden tuple is {}",
                objective.forbidden()
            )),
        }
    }
}
