//! From a model's text to code that the runtime can run, one folder for each stage.
//!
//! `syntax` parses, `check` gives the `typed` tree, `lower` turns that into the `ir`, `passes` make
//! it ready to run, and `jit` and `interp` are the two engines. Nothing here reads a file or knows
//! a protocol.

pub mod builtin;
pub mod check;
pub mod diagnostic;
pub mod fmt;
pub mod interp;
pub mod ir;
pub mod jit;
pub mod lower;
pub mod passes;
pub mod selection;
pub mod syntax;
pub mod typed;
