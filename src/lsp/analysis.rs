//! Holds the outcome of checking one document, and puts its diagnostics in the protocol's form.

use gen_lsp_types as lsp;

use super::lines::Lines;
use super::uri;
use crate::compiler::check::index::{Index, Kind};
use crate::compiler::diagnostic::{Diagnostic, FileId, Sources, Span};

pub struct Analysis {
    /// Named by their URIs, apart from the bundled modules.
    pub sources: Sources,
    pub problems: Vec<Diagnostic>,
    pub index: Index,
    /// Each module that was looked for beside the document, with what was found.
    pub imports: Vec<(String, Import)>,
}

/// A module's URI and text, if it has a file, or why that cannot be read.
pub type Import = Result<Option<(String, String)>, String>;

impl Analysis {
    pub fn text(&self) -> &str {
        self.sources.text(FileId::default())
    }

    /// A bundled module has no file that an editor could open.
    pub fn location(&self, span: Span) -> Option<lsp::Location> {
        let name = self.sources.name(span.file);
        let range = Lines::new(self.sources.text(span.file)).range(span.range());
        (span.file == FileId::default() || uri::path_of(name).is_some())
            .then(|| lsp::Location::new(name.into(), range))
    }

    pub fn diagnostics(&self) -> Vec<lsp::Diagnostic> {
        let lines = Lines::new(self.text());
        self.problems.iter().filter_map(|problem| self.diagnostic(problem, &lines)).collect()
    }

    /// An error in a module is shown at its import. A warning waits until the module is opened.
    fn diagnostic(&self, problem: &Diagnostic, lines: &Lines) -> Option<lsp::Diagnostic> {
        let span = problem.span().unwrap_or_default();
        let is_here = span.file == FileId::default();
        let (place, headline) = match is_here {
            true => (span, problem.message.clone()),
            false if problem.is_error() => (
                self.import_of(span.file),
                format!("in {}: {}", self.sources.location(span), problem.message),
            ),
            false => return None,
        };
        let (own, others): (Vec<_>, Vec<_>) =
            problem.labels.iter().partition(|label| label.is_primary && is_here);
        let own = own.into_iter().map(|label| label.text.clone()).filter(|text| !text.is_empty());
        let message: Vec<_> =
            [headline].into_iter().chain(own).chain(problem.footnotes()).collect();
        let related = others.into_iter().filter_map(|label| {
            let message = if label.text.is_empty() { "here" } else { &label.text }.to_owned();
            Some(lsp::DiagnosticRelatedInformation {
                location: self.location(label.span)?,
                message,
            })
        });
        Some(lsp::Diagnostic {
            range: lines.range(place.range()),
            severity: Some(if problem.is_error() {
                lsp::DiagnosticSeverity::Error
            } else {
                lsp::DiagnosticSeverity::Warning
            }),
            source: Some("dcopc".to_owned()),
            message: lsp::Message::String(message.join("\n")),
            related_information: Some(related.collect()),
            ..lsp::Diagnostic::default()
        })
    }

    /// The import that brings in the file, or for one that comes in through another, the first.
    fn import_of(&self, file: FileId) -> Span {
        let imports =
            self.index.definitions.iter().filter(|(span, _)| span.file == FileId::default());
        let imports = imports.filter_map(|(span, definition)| match definition.kind {
            Kind::Module(module) => Some((module != Some(file), *span)),
            _ => None,
        });
        imports.min().map_or_else(Span::default, |(_, span)| span)
    }
}
