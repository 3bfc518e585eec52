//! Constraint problems for dcopc. Nothing here is stable: programs depend on `dcopc` instead.
//!
//! It reads, generates, stores and scores problems, and does the arithmetic of cost tables. It
//! knows nothing of agents, messages or the language, so the runtime and the command both use it.

pub mod exact;
pub mod formats;
pub mod generate;
pub mod problem;
pub mod table;
