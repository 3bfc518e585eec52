//! The verifier runs in every test that compiles a model. These tests show that it finds what it
//! should, and that `ownership` counts no more than it must.

use super::ownership::count_references;
use super::verify::verify;
use super::{Assumptions, Form, run};
use crate::compiler::check::tests::{Library, on_compiler_stack};
use crate::compiler::ir::{Class, Function, Instr, Op};
use crate::compiler::lower::{Lowered, lower};

const MODEL: &str = r#"
message Rows(rows: [[int]]);

fn longer(xs: [int]) -> [int] {
    var ys = xs;
    ys.push(1);
    return ys;
}

fn first(rows: [[int]]) -> [int] {
    return rows[0];
}

fn rewritten(rows: [[int]], spare: [int]) -> int {
    var own = rows;
    let before = own[0].len();
    own[0] = spare;
    return before + own.len();
}

agent Main {
    var names: map<string, [int]> = {};

    on start {
        let rows = [longer([1]), [2, 3]];
        for row in rows {
            if row.len() > 1 { send Rows(rows) to self; }
            names["{row}"] = first(rows);
        }
        print(rewritten(rows, names["[2, 3]"]));
    }

    on Rows(rows) { print(rows); }
}
"#;

fn lowered() -> Lowered {
    let (checked, messages) = Library::default().check(MODEL);
    lower(&checked.model.expect(&messages))
}

fn named<'a>(functions: &'a mut [Function], name: &str) -> &'a mut Function {
    functions.iter_mut().find(|function| function.name == name).expect(name)
}

fn ops(function: &mut Function) -> impl Iterator<Item = &mut Op> {
    function.blocks.iter_mut().flat_map(|block| &mut block.ops)
}

fn is_count(op: &Op) -> bool {
    matches!(op.instr, Instr::Retain(_) | Instr::Release(_))
}

#[track_caller]
fn assert_flaw(functions: &[Function], form: Form, flaw: &str) {
    let found = verify(functions, form).expect_err(flaw);
    assert!(found.contains(flaw), "{found}");
}

#[test]
fn only_the_ownership_pass_counts() {
    on_compiler_stack(|| {
        let mut functions = lowered().functions;
        assert!(functions.iter_mut().flat_map(ops).all(|op| !is_count(op)));
        assert_flaw(&functions, Form::Cut, "in `");
        functions.iter_mut().for_each(count_references);
        assert_eq!(verify(&functions, Form::Counted), Ok(()));
        assert_flaw(&functions, Form::Uncounted, "only `ownership` counts");
        assert_flaw(&functions, Form::Cut, "`cps` leaves no suspension");
    });
}

#[test]
fn a_reference_moves_at_its_last_use() {
    on_compiler_stack(|| {
        let mut functions = lowered().functions;
        functions.iter_mut().for_each(count_references);
        let mut counts = |name| ops(named(&mut functions, name)).filter(|op| is_count(op)).count();
        assert_eq!(counts("longer"), 0);
        // The row is retained, and the list that held it released.
        assert_eq!(counts("first"), 2);
    });
}

#[test]
fn any_count_that_is_lost_or_doubled_is_found() {
    on_compiler_stack(|| {
        let Lowered { functions, program, .. } = lowered();
        let functions = run(&functions, &program, &Assumptions::default()).functions;
        let mut tried = 0;
        for (id, function) in functions.iter().enumerate() {
            for (block, ops) in function.blocks.iter().map(|block| &block.ops).enumerate() {
                for (at, op) in ops.iter().enumerate().filter(|(_, op)| is_count(op)) {
                    for copies in [0, 2] {
                        let mut damaged = functions.clone();
                        damaged[id].blocks[block].ops.splice(at..=at, vec![op.clone(); copies]);
                        assert_flaw(&damaged, Form::Cut, &function.name);
                        tried += 1;
                    }
                }
            }
        }
        assert!(tried > 20, "{tried}");
    });
}

#[test]
fn a_failure_must_release_what_is_held() {
    on_compiler_stack(|| {
        let mut functions = lowered().functions;
        functions.iter_mut().for_each(count_references);
        let guards = ops(named(&mut functions, "first")).filter_map(|op| op.guard.as_mut());
        guards.for_each(|guard| guard.cleanup.clear());
        assert_flaw(&functions, Form::Counted, "a failure would not release");
    });
}

/// As a careless optimiser might: the length of the old row is read after the list has changed.
#[test]
fn a_read_that_sinks_past_a_change_is_found() {
    on_compiler_stack(|| {
        let mut functions = lowered().functions;
        let function = named(&mut functions, "rewritten");
        let (classes, ops) = (&function.registers, &mut function.blocks[0].ops);
        let loads_row = |op: &Op| match op.instr {
            Instr::Load { dst, .. } => classes[dst.0 as usize] == Class::Reference,
            _ => false,
        };
        let length = ops.iter().position(loads_row).unwrap() + 1;
        let open = ops.iter().position(|op| matches!(op.instr, Instr::Open { .. })).unwrap();
        ops[length..=open].rotate_left(1);
        functions.iter_mut().for_each(count_references);
        assert_flaw(&functions, Form::Counted, "borrows from");
    });
}

#[test]
fn malformed_instructions_are_found() {
    on_compiler_stack(|| {
        let functions = lowered().functions;
        let damaged = |damage: fn(&mut Op), flaw| {
            let mut functions = functions.clone();
            functions.iter_mut().flat_map(ops).for_each(damage);
            assert_flaw(&functions, Form::Uncounted, flaw);
        };
        damaged(|op| op.guard = None, "has a guard");
        let forget_constant = |op: &mut Op| {
            if let Instr::Const { .. } = op.instr {
                op.instr = Instr::Count(1);
            }
        };
        damaged(forget_constant, "read before it is written");
        let swap_arguments = |op: &mut Op| {
            if let Instr::Routine { arguments, .. } = &mut op.instr {
                arguments.reverse();
            }
        };
        damaged(swap_arguments, "wrong class");
    });
}
