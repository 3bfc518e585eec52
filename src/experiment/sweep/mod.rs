//! Experiments: every combination of some models, problems, values and seeds, as one table.

mod cells;
mod columns;
mod curve;
mod estimate;
mod execute;
mod factor;
mod groups;
mod means;
mod outline;
mod plan;
mod problems;
mod recheck;
mod replay;
pub mod resume;
mod row;
mod sheet;
mod table;
mod verdict;

pub use columns::Row;
#[cfg(test)]
pub use execute::Silent;
pub use execute::{Next, execute};
pub use factor::Factor;
pub use means::Means;
pub use outline::Outline;
pub use plan::{Design, Plan};
pub use problems::{Instance, ProblemSet, Reading, Survey, Unread};
pub use sheet::Sheet;
pub use table::Table;
