//! Holds the names and texts of a model and its modules, and renders diagnostics against them as
//! text or JSON.

use std::path::Path;

use codespan_reporting::diagnostic as codespan;
use codespan_reporting::files::{Files, Location, SimpleFiles};
use codespan_reporting::term::{self, termcolor::Buffer};
use serde_json::{Value, json};

use super::{Diagnostic, FileId, Label, Span};

/// A line of more bytes than this is not quoted; the place in it is given in numbers.
const LONGEST_LINE: usize = 1000;

#[derive(Clone, Debug)]
pub struct Sources {
    files: SimpleFiles<String, String>,
}

impl Sources {
    /// Starts with the model, as file 0.
    pub fn new(name: &str, text: &str) -> Self {
        let mut sources = Self { files: SimpleFiles::new() };
        sources.add(name, text);
        sources
    }

    /// Offsets into the file count from after its byte-order mark, if it has one.
    pub fn add(&mut self, name: &str, text: &str) -> FileId {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        FileId(self.files.add(name.to_owned(), text.to_owned()) as u32)
    }

    pub fn name(&self, file: FileId) -> &str {
        self.files.get(file.0 as usize).map_or("", |file| file.name())
    }

    pub fn text(&self, file: FileId) -> &str {
        self.files.get(file.0 as usize).map_or("", |file| file.source())
    }

    /// The model's, and then each module's.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        (0..).map_while(|file| Some(self.files.get(file).ok()?.source().as_str()))
    }

    pub fn snippet(&self, span: Span) -> &str {
        self.text(span.file).get(span.range()).unwrap_or("")
    }

    /// `ring.dcop:31`: the file's name without its folders, and the line.
    pub fn location(&self, span: Span) -> String {
        let path = Path::new(self.name(span.file));
        let name = path.file_name().unwrap_or(path.as_os_str());
        format!("{}:{}", name.display(), self.position(span.file, span.start).line_number)
    }

    pub fn render(&self, diagnostics: &[Diagnostic], colour: bool) -> String {
        let mut buffer = if colour { Buffer::ansi() } else { Buffer::no_color() };
        let config = term::Config::default();
        for diagnostic in diagnostics {
            term::emit_to_write_style(
                &mut buffer,
                &config,
                &self.files,
                &self.to_codespan(diagnostic),
            )
            .expect("a diagnostic points into the sources that it came from");
        }
        String::from_utf8_lossy(buffer.as_slice()).into_owned()
    }

    /// Lines and columns count from 1, columns in characters; the end is exclusive.
    pub fn to_json(&self, diagnostic: &Diagnostic) -> Value {
        let labels: Vec<_> = diagnostic.labels.iter().map(|label| self.label_json(label)).collect();
        json!({
            "severity": if diagnostic.is_error() { "error" } else { "warning" },
            "message": diagnostic.message,
            "labels": labels,
            "notes": diagnostic.notes,
            "help": diagnostic.helps,
            "rendered": self.render(std::slice::from_ref(diagnostic), false),
        })
    }

    fn label_json(&self, label: &Label) -> Value {
        let Span { file, start, end } = label.span;
        let (start, end) = (self.position(file, start), self.position(file, end));
        json!({
            "file": self.name(file),
            "line": start.line_number,
            "column": start.column_number,
            "end_line": end.line_number,
            "end_column": end.column_number,
            "primary": label.is_primary,
            "message": label.text,
        })
    }

    fn position(&self, file: FileId, offset: u32) -> Location {
        let found = self.files.location(file.0 as usize, offset as usize);
        found.unwrap_or(Location { line_number: 1, column_number: 1 })
    }

    fn is_on_overlong_line(&self, span: Span) -> bool {
        let file = span.file.0 as usize;
        [span.start, span.end].into_iter().any(|offset| {
            let line = self.files.line_index(file, offset as usize);
            line.and_then(|line| self.files.line_range(file, line))
                .is_ok_and(|line| line.len() > LONGEST_LINE)
        })
    }

    fn to_codespan(&self, diagnostic: &Diagnostic) -> codespan::Diagnostic<usize> {
        use codespan::{LabelStyle, Severity};
        let (told, shown): (Vec<_>, Vec<_>) =
            diagnostic.labels.iter().partition(|label| self.is_on_overlong_line(label.span));
        let labels = shown.into_iter().map(|label| {
            let style = if label.is_primary { LabelStyle::Primary } else { LabelStyle::Secondary };
            codespan::Label::new(style, label.span.file.0 as usize, label.span.range())
                .with_message(&label.text)
        });
        let places = told.into_iter().map(|Label { span, text, .. }| {
            let Location { line_number, column_number } = self.position(span.file, span.start);
            let separator = if text.is_empty() { "" } else { ": " };
            format!("at {}:{line_number}:{column_number}{separator}{text}", self.name(span.file))
        });
        let severity = if diagnostic.is_error() { Severity::Error } else { Severity::Warning };
        codespan::Diagnostic::new(severity)
            .with_message(&diagnostic.message)
            .with_labels(labels.collect())
            .with_notes(places.chain(diagnostic.footnotes()).collect())
    }
}
