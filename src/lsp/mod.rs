//! The language server: diagnostics, hover, definitions, completion, outline and formatting.

mod analysis;
mod completion;
mod lines;
mod outline;
mod symbol;
mod workspace;

use std::error::Error;

use gen_lsp_types as lsp;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use lines::Lines;
use workspace::Workspace;

type Served = Result<(), Box<dyn Error>>;

/// Serves one client over standard input and output, until it leaves.
pub fn serve() -> Served {
    let (connection, threads) = Connection::stdio();
    let served = converse(&connection);
    let is_reader_done = connection.receiver.try_recv().is_err_and(|cause| cause.is_disconnected());
    drop(connection);
    // The reader knows why the input ended. While it still waits for more, it cannot be joined.
    if served.is_ok() || is_reader_done {
        threads.join()?;
    }
    served
}

fn converse(connection: &Connection) -> Served {
    let (id, _) = connection.initialize_start()?;
    let capabilities = json!({
        "textDocumentSync": { "openClose": true, "change": lsp::TextDocumentSyncKind::Incremental, "save": true },
        "hoverProvider": true,
        "definitionProvider": true,
        "completionProvider": { "triggerCharacters": ["."] },
        "documentSymbolProvider": true,
        "documentFormattingProvider": true,
    });
    let server = json!({ "name": "dcopc", "version": env!("CARGO_PKG_VERSION") });
    connection
        .initialize_finish(id, json!({ "capabilities": capabilities, "serverInfo": server }))?;

    let mut workspace = Workspace::default();
    let mut next = connection.receiver.recv().ok();
    while let Some(message) = next {
        match message {
            Message::Request(request) => {
                publish(connection, &mut workspace)?;
                if connection.handle_shutdown(&request)? {
                    return Ok(());
                }
                connection.sender.send(answer(&workspace, request).into())?;
            }
            Message::Notification(notification) => {
                if let Err(cause) = take_note(&mut workspace, notification) {
                    let message = format!("a notification was not understood: {cause}");
                    let params = json!({ "type": 1, "message": message });
                    connection
                        .sender
                        .send(Notification::new("window/logMessage".into(), params).into())?;
                }
            }
            Message::Response(_) => {}
        }
        // Edits that are already waiting are applied before anything is checked.
        next = connection.receiver.try_recv().ok();
        if next.is_none() {
            publish(connection, &mut workspace)?;
            next = connection.receiver.recv().ok();
        }
    }
    Err("the client left without asking the server to shut down".into())
}

fn publish(connection: &Connection, workspace: &mut Workspace) -> Served {
    for params in workspace.refresh() {
        let news = Notification::new("textDocument/publishDiagnostics".into(), params);
        connection.sender.send(news.into())?;
    }
    Ok(())
}

fn take_note(
    workspace: &mut Workspace,
    Notification { method, params }: Notification,
) -> serde_json::Result<()> {
    match method.as_str() {
        "textDocument/didOpen" => workspace.open(serde_json::from_value(params)?),
        "textDocument/didChange" => workspace.change(serde_json::from_value(params)?),
        "textDocument/didClose" => workspace.close(serde_json::from_value(params)?),
        "textDocument/didSave" | "workspace/didChangeWatchedFiles" => workspace.touch(),
        _ => {}
    }
    Ok(())
}

fn answer(workspace: &Workspace, Request { id, method, params }: Request) -> Response {
    type At = lsp::TextDocumentPositionParams;
    let result = match method.as_str() {
        "textDocument/hover" => with(params, |at: At| {
            symbol::hover(workspace.analysis(&at.text_document.uri)?, at.position)
        }),
        "textDocument/definition" => with(params, |at: At| {
            symbol::definition(workspace.analysis(&at.text_document.uri)?, at.position)
        }),
        "textDocument/completion" => with(params, |at: At| {
            completion::complete(workspace, &at.text_document.uri, at.position)
        }),
        "textDocument/documentSymbol" => with(params, |of: lsp::DocumentSymbolParams| {
            workspace
                .analysis(&of.text_document.uri)
                .map(|analysis| outline::outline(analysis.text()))
        }),
        "textDocument/formatting" => with(params, |of: lsp::DocumentFormattingParams| {
            format(workspace.text(&of.text_document.uri)?)
        }),
        _ => {
            return Response::new_err(
                id,
                ErrorCode::MethodNotFound as i32,
                format!("`{method}` is not supported"),
            );
        }
    };
    match result {
        Ok(result) => Response::new_ok(id, result),
        Err(cause) => Response::new_err(id, ErrorCode::InvalidParams as i32, cause.to_string()),
    }
}

fn with<P: DeserializeOwned, R: Serialize>(
    params: Value,
    handle: impl FnOnce(P) -> Option<R>,
) -> serde_json::Result<Value> {
    serde_json::to_value(handle(serde_json::from_value(params)?))
}

/// Nothing while the text has a syntax error, which the diagnostics already show.
fn format(text: &str) -> Option<Vec<lsp::TextEdit>> {
    let formatted = crate::compiler::fmt::format(text).ok()?;
    let whole = Lines::new(text).range(0..text.len());
    Some((formatted != text).then(|| lsp::TextEdit::new(whole, formatted)).into_iter().collect())
}
