//! The documents that the editor has open. They stand in for their files wherever those are imported.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use gen_lsp_types::{self as lsp, TextDocumentContentChangeEvent as Change, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::analysis::Analysis;
use super::lines::Lines;
use crate::compiler::check::{self, Modules};
use crate::compiler::diagnostic::Sources;
use crate::setup::Imports;

#[derive(Default)]
pub struct Workspace {
    documents: HashMap<Uri, Document>,
    closed: Vec<Uri>,
    is_stale: bool,
}

struct Document {
    text: String,
    version: i32,
    /// Of the current text, with the diagnostics that were published for it.
    checked: Option<(Analysis, Vec<lsp::Diagnostic>)>,
}

impl Workspace {
    pub fn open(&mut self, params: lsp::DidOpenTextDocumentParams) {
        let lsp::TextDocumentItem { uri, version, text, .. } = params.text_document;
        self.documents.insert(uri, Document { text, version, checked: None });
        self.touch();
    }

    pub fn change(&mut self, params: lsp::DidChangeTextDocumentParams) {
        let uri = &params.text_document.text_document_identifier.uri;
        let Some(document) = self.documents.get_mut(uri) else { return };
        for change in params.content_changes {
            match change {
                Change::TextDocumentContentChangeWholeDocument(whole) => document.text = whole.text,
                Change::TextDocumentContentChangePartial(part) => {
                    let lines = Lines::new(&document.text);
                    let (start, end) =
                        (lines.offset(part.range.start), lines.offset(part.range.end));
                    document.text.replace_range(start..end.max(start), &part.text);
                }
            }
        }
        document.version = params.text_document.version;
        document.checked = None;
        self.touch();
    }

    pub fn close(&mut self, params: lsp::DidCloseTextDocumentParams) {
        self.documents.remove(&params.text_document.uri);
        self.closed.push(params.text_document.uri);
        self.touch();
    }

    /// Notes that something has changed which any document might import.
    pub fn touch(&mut self) {
        self.is_stale = true;
    }

    pub fn text(&self, uri: &Uri) -> Option<&str> {
        Some(&self.documents.get(uri)?.text)
    }

    pub fn analysis(&self, uri: &Uri) -> Option<&Analysis> {
        self.documents.get(uri)?.checked.as_ref().map(|(analysis, _)| analysis)
    }

    /// Checks the documents again, and returns the diagnostics that are news.
    pub fn refresh(&mut self) -> Vec<lsp::PublishDiagnosticsParams> {
        let cleared =
            |uri| lsp::PublishDiagnosticsParams { uri, version: None, diagnostics: vec![] };
        let mut news: Vec<_> = self.closed.drain(..).map(cleared).collect();
        if !std::mem::take(&mut self.is_stale) {
            return news;
        }
        let fresh: Vec<_> = self
            .documents
            .iter()
            .map(|(uri, document)| (uri.clone(), self.analyse(uri, &document.text)))
            .collect();
        for (uri, analysis) in fresh {
            let Some(document) = self.documents.get_mut(&uri) else { continue };
            let diagnostics = analysis.diagnostics();
            let before = document.checked.replace((analysis, diagnostics.clone()));
            if before.is_none_or(|(_, published)| published != diagnostics) {
                news.push(lsp::PublishDiagnosticsParams {
                    uri,
                    version: Some(document.version),
                    diagnostics,
                });
            }
        }
        news
    }

    /// Checks `text` as if it were the document's. Each file goes by its URI.
    pub fn analyse(&self, uri: &Uri, text: &str) -> Analysis {
        let path = path_of(uri);
        let mut sources = Sources::new(uri.as_ref(), &keeping_columns(text));
        let modules = OpenFirst { workspace: self, on_disk: Imports { model: path.as_deref() } };
        let checked = check::check(&mut sources, &modules);
        Analysis { sources, problems: checked.diagnostics, index: checked.index }
    }
}

/// The checker would drop a byte-order mark, which an editor that sends one counts as a column.
fn keeping_columns(text: &str) -> String {
    text.strip_prefix('\u{feff}').map_or_else(|| text.to_owned(), |rest| format!(" {rest}"))
}

struct OpenFirst<'a> {
    workspace: &'a Workspace,
    on_disk: Imports<'a>,
}

impl Modules for OpenFirst<'_> {
    fn beside(&self, name: &str) -> io::Result<Option<(String, String)>> {
        let Some(model) = self.on_disk.model else { return Ok(None) };
        let path = model.with_file_name(format!("{name}.dcop"));
        let mut documents = self.workspace.documents.iter();
        match documents.find(|(uri, _)| path_of(uri).as_ref() == Some(&path)) {
            Some((uri, document)) => Ok(Some((uri.to_string(), keeping_columns(&document.text)))),
            None => Ok(self.on_disk.beside(name)?.map(|(_, text)| (uri_of(&path), text))),
        }
    }

    fn bundled(&self, name: &str) -> Option<&str> {
        self.on_disk.bundled(name)
    }
}

/// Only a `file:` URI has one. On Windows its path begins `/C:/`.
fn path_of(uri: &Uri) -> Option<PathBuf> {
    let path = percent_decode_str(uri.as_ref().strip_prefix("file://")?).decode_utf8().ok()?;
    Some(if cfg!(windows) { path.trim_start_matches('/') } else { &path }.into())
}

fn uri_of(path: &Path) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
    let path = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), ESCAPED))
}
