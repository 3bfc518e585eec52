//! The compiler's stages one by one.

use std::time::{Duration, Instant};

use dcop_runtime::program::Variant;
use dcop_runtime::settings::Clock;

use dcopc::compiler::diagnostic::FileId;
use dcopc::compiler::interp::Interpreter;
use dcopc::compiler::jit::Jit;
use dcopc::compiler::lower::{Lowered, lower};
use dcopc::compiler::passes;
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
    let Lowered { mut functions, callees, mut program, .. } = lower(model);
    let transforming = timed(|| passes::run(&mut functions, &mut program.points));
    let variant = Variant::Agents { clock: Clock::Free, journals: false };
    let selection = Selection::new(model, &functions, &callees, program.points.len(), variant);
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
