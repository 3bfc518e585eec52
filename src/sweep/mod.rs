//! Experiments: every combination of some models, problems, values and seeds, as one table.

mod columns;
mod curve;
mod estimate;
mod execute;
mod means;
mod plan;
mod table;

pub use columns::Row;
#[cfg(test)]
pub use execute::Silent;
pub use execute::{Next, execute};
pub use means::Means;
pub use plan::{Design, Factor, Instance, Plan, ProblemSet};
pub use table::{Existing, Rows, Table};
