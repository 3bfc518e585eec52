//! Tests of the front end as a whole, and the helpers that other modules' tests share.

mod damage;
mod inference;
mod isolation;
mod limits;
mod messages;
mod model;
mod reference;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::{Checked, Modules, check};
use crate::compiler::diagnostic::Sources;

/// Modules by name, both beside the model and bundled.
#[derive(Default)]
pub struct Library {
    pub beside: HashMap<String, String>,
    pub bundled: HashMap<String, String>,
}

impl Modules for Library {
    fn beside(&self, name: &str) -> std::io::Result<Option<(String, String)>> {
        Ok(self.beside.get(name).map(|text| (format!("{name}.dcop"), text.clone())))
    }

    fn bundled(&self, name: &str) -> Option<&str> {
        self.bundled.get(name).map(String::as_str)
    }
}

impl Library {
    /// Every file of the repository, as a bundled module.
    pub fn of(files: &[(PathBuf, String)]) -> Self {
        let name = |path: &Path| path.file_stem().unwrap().to_str().unwrap().to_owned();
        let bundled = files.iter().map(|(path, text)| (name(path), text.clone())).collect();
        Self { bundled, ..Self::default() }
    }

    /// The outcome, and its diagnostics as a user sees them.
    pub fn check(&self, text: &str) -> (Checked, String) {
        let mut sources = Sources::new("model.dcop", text);
        let checked = check(&mut sources, self);
        let rendered = sources.render(&checked.diagnostics, false);
        (checked, rendered)
    }
}

/// The `.dcop` files under `models/` and `tests/conformance/`, with their text.
pub fn repository_models() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut pending = vec![root.join("models"), root.join("tests/conformance")];
    let mut found = Vec::new();
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "dcop") {
            let text = std::fs::read_to_string(&path).unwrap();
            found.push((path, text));
        }
    }
    assert!(found.len() > 10, "the models are missing");
    found.sort();
    found
}

/// Runs `test` on as large a stack as the compiler has.
pub fn on_compiler_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(64 << 20).spawn(test).unwrap().join().unwrap();
}

pub fn in_handler(statements: &str) -> String {
    let lines: String = statements.lines().map(|line| format!("        {line}\n")).collect();
    format!("agent Main {{\n    on start {{\n{lines}    }}\n}}\n")
}
