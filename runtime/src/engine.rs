//! What the runtime needs of an engine, be that the native compiler or the interpreter.

use crate::machine::Machine;
use crate::program::PointId;

/// A step function. It runs from `point` with the live variables in `Machine::frame`.
pub type StepFunction = unsafe extern "C" fn(&mut Machine, point: PointId, data: usize) -> PointId;

/// An engine's code for a program's points.
pub trait Code: Send + Sync {
    /// The function for a point, and the `data` to call it with, if this variant has it.
    fn entry(&self, point: PointId) -> Option<(StepFunction, usize)>;

    /// The native stack that the deepest chain of calls takes.
    fn stack_bytes(&self) -> usize;
}
