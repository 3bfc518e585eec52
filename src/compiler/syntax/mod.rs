//! Parses a file into a syntax tree, by the grammar in `grammar/dcop.pest`.
//!
//! Parsing always gives a tree, so that one mistake does not hide the others and an editor can work
//! on unfinished text. `repair` and `brackets` first mend what would make the rest of the file
//! unreadable, such as a string or bracket that is never closed. The grammar then skips each
//! statement, member or declaration that does not parse, and `recovery` explains it.

pub mod ast;
mod brackets;
mod builder;
mod declaration;
mod error;
mod expected;
mod expression;
mod habits;
pub mod layout;
mod limits;
mod literal;
mod print;
mod recovery;
mod repair;
mod statement;
#[cfg(test)]
mod tests;
pub mod token;

use pest::Parser;

use crate::compiler::diagnostic::{Diagnostic, FileId, Sources, Span};
use builder::Builder;
pub use expected::leading_keywords;
pub use literal::{UNITS, UNITS_HELP, time};
use repair::Repairs;

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/dcop.pest"]
struct Grammar;

pub fn parse(file: FileId, text: &str) -> (ast::File, Vec<Diagnostic>) {
    let refuse = |problem| (ast::File { is_refused: true, ..ast::File::default() }, vec![problem]);
    if let Some(problem) = limits::size(file, text) {
        return refuse(problem);
    }
    let mut repairs = Repairs::default();
    let tokens = token::scan(file, text, 0);
    let quoted = repair::quotes_and_comments(text, &tokens, &mut repairs);
    let (text, tokens) = rescan(file, quoted.as_deref()).unwrap_or((text, tokens));
    let balanced = brackets::balance(text, &tokens, &mut repairs);
    let (text, tokens) = rescan(file, balanced.as_deref()).unwrap_or((text, tokens));
    if let Some(problem) = limits::nesting(&tokens) {
        return refuse(problem);
    }
    match Grammar::parse(Rule::file, text) {
        Ok(mut parsed) => {
            Builder::new(file, text, tokens, repairs).file(parsed.next().expect("a file"))
        }
        Err(cause) => {
            let message = format!("this file cannot be parsed: {}", cause.variant.message());
            refuse(Diagnostic::error(message).at(Span::new(file, 0..0), ""))
        }
    }
}

fn rescan(file: FileId, text: Option<&str>) -> Option<(&str, Vec<token::Token<'_>>)> {
    text.map(|text| (text, token::scan(file, text, 0)))
}

/// The model's syntax tree, as text. Comments and layout leave no trace in it.
pub fn dump(sources: &Sources) -> String {
    let model = FileId::default();
    print::file(&parse(model, sources.text(model)).0)
}
