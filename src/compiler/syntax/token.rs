//! Splits any text, valid or not, into tokens and comments. The grammar does not need tokens, but
//! repairs, error messages and the editor do.

use pest::Parser;

use super::{Grammar, Rule};
use crate::compiler::diagnostic::{FileId, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A name or a keyword.
    Word,
    Number,
    String,
    Comment,
    /// A `/*` that nothing closes, with the rest of the file.
    OpenComment,
    /// A `"` that nothing closes, with the rest of its line.
    OpenString,
    Symbol,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
}

impl Token<'_> {
    pub fn line_breaks_until(&self, later: &Token, text: &str) -> usize {
        line_breaks(&text[self.span.end as usize..later.span.start as usize])
    }

    /// Whether an operator could follow it.
    pub fn ends_operand(&self) -> bool {
        match self.kind {
            Kind::Word => {
                !is_reserved(self.text) || matches!(self.text, "true" | "false" | "none" | "self")
            }
            Kind::Symbol => matches!(self.text, ")" | "]" | "}"),
            _ => true,
        }
    }
}

/// Whether the word can never be a name.
pub fn is_reserved(word: &str) -> bool {
    Grammar::parse(Rule::reserved, word).is_ok()
}

/// `text` lies `offset` bytes into its file.
pub fn scan(file: FileId, text: &str, offset: usize) -> Vec<Token<'_>> {
    let parsed = Grammar::parse(Rule::tokens, text).expect("every character is part of a token");
    let tokens = parsed.flat_map(|all| all.into_inner()).map(|pair| {
        let kind = match pair.as_rule() {
            Rule::word => Kind::Word,
            Rule::number => Kind::Number,
            Rule::string => Kind::String,
            Rule::comment => Kind::Comment,
            Rule::open_comment => Kind::OpenComment,
            Rule::open_string => Kind::OpenString,
            _ => Kind::Symbol,
        };
        let at = pair.as_span();
        Token {
            kind,
            text: at.as_str(),
            span: Span::new(file, offset + at.start()..offset + at.end()),
        }
    });
    tokens.collect()
}

pub fn line_breaks(text: &str) -> usize {
    text.matches('\n').count().max(text.matches('\r').count())
}

/// The width of the blanks that begin the line which holds `offset`.
pub fn indentation(text: &str, offset: usize) -> usize {
    let line = text[..offset].rsplit(['\n', '\r']).next().unwrap_or("");
    let blanks = line.chars().take_while(|character| character.is_whitespace());
    blanks.map(|blank| if blank == '\t' { 4 } else { 1 }).sum()
}
