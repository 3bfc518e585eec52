//! The small rewrites that feed one another: a folded constant decides a branch, which leaves a
//! register with one write, which makes it a constant too.

mod constants;
mod dead;
mod jumps;

use crate::compiler::ir::Function;

/// More rounds seldom find anything, and a bound keeps the time linear.
const MOST_ROUNDS: usize = 4;

pub(super) use dead::drop_unused;

pub(super) fn simplify(function: &mut Function) {
    function.clear_unreachable();
    for _ in 0..MOST_ROUNDS {
        let has_decided = constants::fold(function);
        drop_unused(function);
        if !(jumps::shorten(function) || has_decided) {
            break;
        }
    }
}
