//! The passes between lowering and the engines, in their order.
//!
//! Lowering says what the code does with values and nothing about counts. `ownership` then works
//! out which register keeps what alive and adds the retains and releases, and `cps` cuts the
//! functions that can block into steps. A pass that optimises belongs before `ownership`, where it
//! can copy, move and drop instructions without keeping any count right.
//!
//! A debug build, and so every test, verifies the code that lowering and each pass leave.

mod cps;
mod ownership;
#[cfg(test)]
mod tests;
mod verify;

use dcop_runtime::program::Point;

use crate::compiler::ir::Function;

/// How far the code has come, and so what the verifier expects of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    /// No retain, release or cleanup.
    Uncounted,
    /// On every path, each owned reference is passed on or released exactly once.
    Counted,
    /// No suspension is left either. The engines run this form.
    Cut,
}

struct Pass {
    name: &'static str,
    run: fn(&mut [Function], &mut Vec<Point>),
    leaves: Form,
}

const PIPELINE: &[Pass] = &[
    Pass {
        name: "ownership",
        run: |functions, _| functions.iter_mut().for_each(ownership::count_references),
        leaves: Form::Counted,
    },
    Pass { name: "cps", run: cps::transform, leaves: Form::Cut },
];

/// Makes lowered functions ready for an engine. `points` holds the entry of every step function,
/// and gains those at which they resume.
pub fn run(functions: &mut [Function], points: &mut Vec<Point>) {
    verify_after("lowering", functions, Form::Uncounted);
    for pass in PIPELINE {
        (pass.run)(functions, points);
        verify_after(pass.name, functions, pass.leaves);
    }
}

fn verify_after(pass: &str, functions: &[Function], form: Form) {
    if cfg!(debug_assertions)
        && let Err(flaw) = verify::verify(functions, form)
    {
        panic!("after {pass}, {flaw}");
    }
}
