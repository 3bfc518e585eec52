//! The internal runtime of dcopc. Nothing here is stable: programs depend on `dcopc` instead.
//!
//! It runs a [`program::Program`] and knows nothing of syntax, types or code generation.

mod agent;
mod clock;
mod conservative;
pub mod draw;
mod event;
pub mod fault;
pub mod instant;
mod kernel;
pub mod machine;
mod mailbox;
pub mod metric;
pub mod observer;
mod optimistic;
pub mod outcome;
pub mod parallel;
mod prefetch;
mod probabilistic;
pub mod program;
pub mod queue;
mod record;
mod results;
pub mod roster;
pub mod routine;
pub mod run;
mod sequential;
pub mod settings;
pub mod setup;
pub mod value;
mod watch;
