//! The compiler's stages one by one.

use std::time::{Duration, Instant};

use dcopc::compiler::diagnostic::FileId;
use dcopc::compiler::interp::Interpreter;
use dcopc::compiler::jit::Jit;
use dcopc::compiler::lower::{Lowered, lower};
use dcopc::compiler::passes::{self, Assumptions};
use dcopc::compiler::selection::Selection;
use dcopc::compiler::syntax;
use dcopc::setup::{CheckedModel, Source};

/// `parse` is of the model's own file; `check` includes it, and the parsing of the modules.
pub const ALL: [&str; 6] = ["parse", "check", "lower", "passes", "jit", "interp"];

/// Takes a bundled model as far as `stage`, and gives the time of that stage.
pub fn time(stage: &str, model: &str) -> Duration {
    let source = Source::bundled(model).expect("the model is bundled");
    match stage {
        "parse" => return timed(|| syntax::parse(FileId::default(), &source.text)),
        "check" => return timed(|| CheckedModel::check(source)),
        _ => {}
    }
    let checked = CheckedModel::check(source).ok().expect("a bundled model has no errors");
    let model = checked.compiled.model();
    if stage == "lower" {
        return timed(|| lower(model));
    }
    let Lowered { functions, program, .. } = lower(model);
    let transform = || passes::run(&functions, &program, &Assumptions::default());
    let (transforming, unit) = (timed(transform), transform());
    let points = unit.program.points.len();
    let selection = Selection { all: &unit.functions, points, journals: false };
    match stage {
        "passes" => transforming,
        "jit" => timed(|| Jit::compile(&selection)),
        "interp" => timed(|| Interpreter::new(&selection)),
        _ => panic!("there is no stage `{stage}`"),
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let began = Instant::now();
    let _product = std::hint::black_box(work());
    began.elapsed()
}
