//! Snapshots of what wrong programs are told. In `tests/diagnostics/*.cases`, a line
//! `=== title` begins a whole model, `--- title` the statements of an `on start`, and
//! `+++ name` a module beside the model above it.

use super::{Library, in_handler, repository_models};

struct Case {
    title: String,
    model: String,
    library: Library,
}

fn cases(text: &str) -> Vec<Case> {
    let is_heading =
        |line: &&str| ["=== ", "--- ", "+++ "].iter().any(|mark| line.starts_with(mark));
    let lines: Vec<_> = text.lines().collect();
    let mut cases: Vec<Case> = Vec::new();
    for section in lines.chunk_by(|_, next| !is_heading(next)) {
        let (mark, title) = section[0].split_at(4);
        let (title, body) = (title.to_owned(), section[1..].join("\n") + "\n");
        match mark {
            "+++ " => drop(cases.last_mut().unwrap().library.beside.insert(title, body)),
            "--- " => {
                cases.push(Case { title, model: in_handler(&body), library: Library::default() })
            }
            _ => cases.push(Case { title, model: body, library: Library::default() }),
        }
    }
    cases
}

#[test]
fn wrong_programs_are_told_what_to_do() {
    let settings = || {
        let mut settings = insta::Settings::clone_current();
        settings.set_snapshot_path("../../../../tests/diagnostics");
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings
    };
    settings().bind(|| {
        insta::glob!("../../../../tests/diagnostics", "*.cases", |path| {
            let only_warns = path.ends_with("warnings.cases");
            let mut report = String::new();
            for Case { title, model, library } in cases(&std::fs::read_to_string(path).unwrap()) {
                let (checked, rendered) = library.check(&model);
                assert!(!checked.diagnostics.is_empty(), "`{title}` passes");
                assert_eq!(checked.model.is_some(), only_warns, "{title}:\n{rendered}");
                let as_windows_saves_it = format!("\u{feff}{}", model.replace('\n', "\r\n"));
                assert_eq!(library.check(&as_windows_saves_it).1, rendered, "{title}");
                report += &format!("=== {title}\n{rendered}");
            }
            let lines: Vec<_> = report.lines().map(str::trim_end).collect();
            insta::assert_snapshot!("told", lines.join("\n"));
        });
    });
}

#[test]
fn the_repositorys_models_get_no_false_warning() {
    let models = repository_models();
    let library = Library::of(&models);
    for (path, text) in &models {
        let (checked, rendered) = library.check(text);
        let messages: Vec<_> =
            checked.diagnostics.iter().map(|found| found.message.as_str()).collect();
        // This program leaves an agent blocked on purpose.
        let due = path
            .ends_with("conformance/partition.dcop")
            .then_some("this waits for a `Never` that never comes");
        assert_eq!(messages, due.as_slice(), "{}:\n{rendered}", path.display());
    }
}

#[test]
fn json_gives_lines_and_columns_in_characters() {
    let mut sources =
        crate::compiler::diagnostic::Sources::new("dir/größe.dcop", "\nlet größe = grösse;");
    let checked = super::check(&mut sources, &Library::default());
    let json = sources.to_json(&checked.diagnostics[0]);
    assert_eq!(json["severity"], "error");
    let label = &json["labels"][0];
    assert_eq!([&label["line"], &label["column"], &label["end_column"]], [2, 13, 19]);
    assert_eq!(sources.location(checked.diagnostics[0].span().unwrap()), "größe.dcop:2");
}
