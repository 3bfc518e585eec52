//! The `Builder` turns pest's parse tree into the syntax tree. This file has its state and helpers;
//! `declaration`, `statement`, `expression` and `literal` have its rules.

use pest::iterators::{Pair, Pairs};

use super::Rule;
use super::ast::{Name, Path};
use super::repair::Repairs;
use super::token::{Kind, Token};
use crate::compiler::diagnostic::{Diagnostic, FileId, Span};

pub type Node<'a> = Pair<'a, Rule>;

pub struct Builder<'a> {
    pub file: FileId,
    pub text: &'a str,
    /// Where in the file the text that pest was given begins.
    pub offset: usize,
    /// The levels of the tree above what is being built.
    pub depth: usize,
    /// The most levels in any expression built since this was last reset.
    pub height: usize,
    pub in_function_with_result: bool,
    pub diagnostics: Vec<Diagnostic>,
    /// Without comments.
    pub tokens: Vec<Token<'a>>,
    pub repairs: Repairs,
    pub unparsed_words: Vec<Name>,
    /// The tokens, from first to just past last, of the latest run of pieces that did not parse.
    pub last_broken: Option<(usize, usize)>,
}

impl<'a> Builder<'a> {
    pub fn new(
        file: FileId,
        text: &'a str,
        mut tokens: Vec<Token<'a>>,
        mut repairs: Repairs,
    ) -> Self {
        tokens.retain(|token| token.kind != Kind::Comment);
        Self {
            file,
            text,
            offset: 0,
            depth: 0,
            height: 0,
            in_function_with_result: false,
            diagnostics: std::mem::take(&mut repairs.diagnostics),
            tokens,
            repairs,
            unparsed_words: Vec::new(),
            last_broken: None,
        }
    }

    /// To the end of the node's last token: pest's own span may take in the blanks after it.
    pub fn span(&self, node: &Node) -> Span {
        let mut last = node.clone();
        while let Some(child) = last.clone().into_inner().next_back() {
            last = child;
        }
        let range = self.offset + node.as_span().start()..self.offset + last.as_span().end();
        Span::new(self.file, range)
    }

    pub fn name(&self, node: Node) -> Name {
        Name { text: node.as_str().to_owned(), span: self.span(&node) }
    }

    pub fn names(&self, node: Node) -> Vec<Name> {
        Parts::of(node).all(Rule::name).map(|name| self.name(name)).collect()
    }

    pub fn path(&self, node: Node) -> Path {
        let span = self.span(&node);
        let mut names = self.names(node);
        let name = names.pop().expect("a path has a name");
        Path { module: names.pop(), name, span }
    }
}

/// A node's children, read from left to right.
pub struct Parts<'a>(Pairs<'a, Rule>);

impl<'a> Parts<'a> {
    pub fn of(node: Node<'a>) -> Self {
        Self(node.into_inner())
    }

    /// The next child, whatever it is.
    pub fn any(&mut self) -> Node<'a> {
        self.0.next().expect("the grammar requires another part")
    }

    /// The next child of this rule, if one is left. Those before it are passed over.
    pub fn maybe(&mut self, rule: Rule) -> Option<Node<'a>> {
        let mut ahead = self.0.clone();
        let found = ahead.find(|node| node.as_rule() == rule)?;
        self.0 = ahead;
        Some(found)
    }

    pub fn one(&mut self, rule: Rule) -> Node<'a> {
        self.maybe(rule).expect("the grammar requires this part")
    }

    pub fn all(self, rule: Rule) -> impl Iterator<Item = Node<'a>> {
        self.0.filter(move |node| node.as_rule() == rule)
    }
}
