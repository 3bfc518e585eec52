//! Standard output and standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use console::style;
use serde::Serialize;

use super::{Done, Exit};
use crate::report::words;

/// On a rank that may not print, what it would have written to standard error.
static HELD: Mutex<Option<String>> = Mutex::new(None);

fn holder() -> MutexGuard<'static, Option<String>> {
    HELD.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on, drops what is printed and keeps what is told.
pub fn hold() {
    *holder() = Some(String::new());
}

pub fn held() -> String {
    holder().clone().unwrap_or_default()
}

/// Whether standard error takes colour.
pub fn colour() -> bool {
    console::colors_enabled_stderr()
}

/// Writes to standard error. If that fails there is nowhere left to say so.
pub fn tell(text: impl Display) {
    let text = text.to_string();
    if let Some(held) = &mut *holder() {
        return held.push_str(&text);
    }
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn error(message: impl Display) {
    labelled(style("error").red(), message);
}

pub fn warning(message: impl Display) {
    labelled(style("warning").yellow(), message);
}

fn labelled(label: console::StyledObject<&str>, message: impl Display) {
    let lines: Vec<_> = message.to_string().trim_end().lines().map(words::one_line).collect();
    let message = lines.join("\n  ");
    tell(format!("{}: {message}\n", label.for_stderr().bold()));
}

fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Done {
    if holder().is_some() {
        return Ok(());
    }
    let mut out = BufWriter::new(io::stdout().lock());
    write(&mut out).and_then(|()| out.flush()).map_err(Exit::from_stdout)
}

pub fn print(text: impl AsRef<[u8]>) -> Done {
    to_stdout(|out| out.write_all(text.as_ref()))
}

pub fn print_json(value: &impl Serialize) -> Done {
    to_stdout(|out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        writeln!(out)
    })
}
