//! From what a user names and types to what the driver takes. The command, sweeps and the Rust
//! interface all go through here.

pub mod memory;
mod model;
pub mod params;
pub mod values;

pub use model::{Imports, Model, Source};
