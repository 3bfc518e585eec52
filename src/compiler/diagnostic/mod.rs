//! Errors and warnings about a model, and the places that they point at. Every stage reports with
//! the one type `Diagnostic`, so the terminal, JSON and the editor all show the same thing.

mod sources;
mod span;
pub mod wording;

pub use sources::Sources;
pub use span::{FileId, Span};

/// The most diagnostics that one check reports.
pub const MAX_DIAGNOSTICS: usize = 100;
/// The most bytes in a message, label, note or piece of advice.
const LONGEST_TEXT: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub span: Span,
    pub text: String,
    /// Whether the fault is here, and not in a place that only explains it.
    pub is_primary: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub labels: Vec<Label>,
    pub notes: Vec<String>,
    pub helps: Vec<String>,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Self {
        let message = message.into();
        Self { severity: Severity::Error, message, labels: vec![], notes: vec![], helps: vec![] }
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    /// Points at the fault. The label may be empty.
    pub fn at(mut self, span: Span, label: impl Into<String>) -> Self {
        self.labels.push(Label { span, text: label.into(), is_primary: true });
        self
    }

    /// Points at a place that explains the fault.
    pub fn also(mut self, span: Span, label: impl Into<String>) -> Self {
        self.labels.push(Label { span, text: label.into(), is_primary: false });
        self
    }

    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(text.into());
        self
    }

    /// Says what to do next.
    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.helps.push(text.into());
        self
    }

    pub fn maybe_help(mut self, text: Option<impl Into<String>>) -> Self {
        self.helps.extend(text.map(Into::into));
        self
    }

    /// Keeps the labels within their files and between characters. They can stray where the parser
    /// has mended its copy of the text. Shortens what repeats an enormous name or declaration.
    pub fn clip<'t>(&mut self, text_of: impl Fn(FileId) -> &'t str) {
        let labels = self.labels.iter_mut().map(|label| &mut label.text);
        for text in labels.chain([&mut self.message]).chain(&mut self.notes).chain(&mut self.helps)
        {
            if text.len() > LONGEST_TEXT {
                let kept = LONGEST_TEXT / 4;
                let middle =
                    text.floor_char_boundary(kept)..text.ceil_char_boundary(text.len() - kept);
                text.replace_range(middle, "…");
            }
        }
        for Label { span, .. } in &mut self.labels {
            let text = text_of(span.file);
            let (start, end) = (
                text.floor_char_boundary(span.start as usize),
                text.ceil_char_boundary(span.end as usize),
            );
            *span = Span::new(span.file, start..end);
        }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Where the fault is.
    pub fn span(&self) -> Option<Span> {
        self.labels.iter().find(|label| label.is_primary).map(|label| label.span)
    }

    /// The notes and then the advice, as they are shown below the source lines.
    pub fn footnotes(&self) -> impl Iterator<Item = String> {
        let notes = self.notes.iter().map(|note| format!("note: {note}"));
        notes.chain(self.helps.iter().map(|help| format!("help: {help}")))
    }
}
