//! Limits on a file, which keep the parser and every later pass within its stack.

use super::token::{Kind, Token};
use crate::compiler::diagnostic::{Diagnostic, FileId, Span};

const MAX_MEBIBYTES: usize = 8;
/// How deeply brackets, and the conditions of `if`s, may nest. The parser recurses on these.
pub const MAX_NESTING: usize = 200;
/// How deep the tree may be. Each link in a chain of operators or of `else if` is a level.
pub const MAX_DEPTH: usize = 2500;
/// The levels that an arm at the end of a long chain of `else if` may count on.
pub const ARM_DEPTH: usize = 20;
/// How many of `-` and `!` may stand in a row.
pub const MAX_SIGNS: usize = 200;

pub fn size(file: FileId, text: &str) -> Option<Diagnostic> {
    (text.len() > MAX_MEBIBYTES << 20).then(|| {
        Diagnostic::error(format!("this file is larger than {MAX_MEBIBYTES} MiB"))
            .at(Span::new(file, 0..0), "")
            .help("compute large data in the model, or load it with `--problem`")
    })
}

/// What is open within one pair of brackets, and makes the parser recurse without another.
#[derive(Default)]
struct Level {
    outer: usize,
    conditions: usize,
    map_types: usize,
}

pub fn nesting(tokens: &[Token]) -> Option<Diagnostic> {
    let mut enclosing = Vec::new();
    let mut level = Level::default();
    let mut previous: Option<&Token> = None;
    let mut after_operand = false;
    for token in tokens.iter().filter(|token| token.kind != Kind::Comment) {
        let follows = |text| previous.is_some_and(|previous| previous.text == text);
        match token.text {
            "if" => level.conditions += 1,
            "<" if follows("map") => level.map_types += 1,
            ">" | ">=" => level.map_types = level.map_types.saturating_sub(1),
            ";" => level = Level { outer: level.outer, ..Level::default() },
            "(" | "[" | "{" => {
                let ends_condition = token.text == "{" && after_operand;
                let outer = level.outer + level.conditions + level.map_types;
                let outer = outer + usize::from(!ends_condition || level.conditions == 0);
                if ends_condition {
                    level.conditions = level.conditions.saturating_sub(1);
                }
                enclosing.push(std::mem::replace(&mut level, Level { outer, ..Level::default() }));
            }
            ")" | "]" | "}" => level = enclosing.pop().unwrap_or_default(),
            _ => {}
        }
        if level.outer + level.conditions + level.map_types > MAX_NESTING {
            return Some(
                Diagnostic::error(format!("this is nested more than {MAX_NESTING} levels deep"))
                    .at(token.span, "")
                    .help("move the inner part to a variable or a function of its own"),
            );
        }
        after_operand = token.ends_operand() || (token.text == "!" && after_operand);
        previous = Some(token);
    }
    None
}

pub fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::error(format!("this chain has more than {MAX_DEPTH} links"))
        .at(span, "")
        .note("each operator, call, index and `else if` in a row is a link")
        .help("split it with variables, or use a list, a loop or `match`")
}

pub fn too_many_signs(span: Span) -> Diagnostic {
    Diagnostic::error(format!("more than {MAX_SIGNS} signs stand in a row"))
        .at(span, "")
        .help("each pair of `-` or `!` cancels out")
}
