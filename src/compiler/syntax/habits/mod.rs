//! Syntax that people bring from Python, Rust, Java and C, and things in the wrong place.

mod expression;
mod structure;

use super::recovery::Failure;
use crate::compiler::diagnostic::{Diagnostic, Span};

pub fn recognise(failure: &Failure) -> Option<Diagnostic> {
    let recognisers = [
        structure::first_word,
        structure::misplaced,
        structure::declaration,
        structure::statement,
        structure::misspelt_keyword,
        expression::operator,
        expression::value,
    ];
    recognisers.into_iter().find_map(|recognise| recognise(failure))
}

fn say(span: Span, message: impl Into<String>, advice: impl Into<String>) -> Option<Diagnostic> {
    Some(Diagnostic::error(message).at(span, "").help(advice))
}

pub fn stray_else(span: Span) -> Diagnostic {
    Diagnostic::error("this `else` has no `if`, or no block")
        .at(span, "")
        .help("the form is `if x > 0 { … } else { … }`, with no `;` before `else`")
}
