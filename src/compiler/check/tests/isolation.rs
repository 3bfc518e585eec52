//! The compiler does no input or output, so an editor or a program can give it any text.

use std::path::Path;

const FORBIDDEN: [&str; 15] = [
    "std::fs",
    "fs::",
    "std::env",
    "std::net",
    "std::process",
    "stdin(",
    "stdout(",
    "stderr(",
    "print!(",
    "println!(",
    "dbg!(",
    ".exists()",
    ".is_file()",
    ".read_dir()",
    ".canonicalize()",
];

/// Whether the line does I/O, or uses a part of this crate that may.
fn reaches_out(line: &str) -> bool {
    let has = |word: &str| {
        let mut found = line.match_indices(word);
        found.any(|(at, _)| word != "fs::" || !line[..at].ends_with(char::is_alphanumeric))
    };
    !line.trim_start().starts_with("//")
        && (FORBIDDEN.into_iter().any(has)
            || line.replace("crate::compiler", "").contains("crate::"))
}

#[test]
fn the_compiler_does_no_input_or_output() {
    assert!(reaches_out("fs::read(path)") && reaches_out("use crate::setup::Imports;"));
    let mut pending = vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("src/compiler")];
    while let Some(path) = pending.pop() {
        if path.file_stem().is_some_and(|name| name == "tests") {
            continue;
        }
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = std::fs::read_to_string(&path).unwrap();
            let mut product = text.lines().take_while(|line| *line != "mod tests {");
            assert_eq!(product.find(|line| reaches_out(line)), None, "in {}", path.display());
        }
    }
}
