//! The types that variables get from their uses, and what is said when they get none.

use std::time::{Duration, Instant};

use super::{Library, in_handler};

/// The declaration of `x` as an editor shows it, in a handler that has no error.
fn type_of_x(statements: &str) -> String {
    let text = format!(
        "struct Edge(to: int);\nfn mean(xs: [float]) -> float {{ return xs.sum(); }}\n{}",
        in_handler(statements)
    );
    let (checked, rendered) = Library::default().check(&text);
    assert!(checked.model.is_some(), "{rendered}");
    let mut summaries = checked.index.definitions.values().map(|found| &found.summary);
    summaries.find_map(|summary| summary.strip_prefix("var x: ")).unwrap().to_owned()
}

/// Each error, with the text that it points at.
fn errors(statements: &str) -> Vec<String> {
    let text = in_handler(statements);
    let (checked, _) = Library::default().check(&text);
    let errors = checked.diagnostics.iter().filter(|found| found.is_error());
    errors.map(|it| format!("{}: {}", &text[it.span().unwrap().range()], it.message)).collect()
}

#[test]
fn a_type_is_the_least_that_takes_all_that_is_put_in_it() {
    let cases = [
        ("var x = [];", ["x.push(1);", "x.push(0.5);"], "[float]"),
        ("var x = [];", ["x.push(1);", "x.push(none);"], "[int?]"),
        ("var x = [];", ["x.push(1);", "mean(x);"], "[float]"),
        ("var x = [];", ["x.push([]);", "x[0].push(1ms);"], "[[time]]"),
        ("var x = {};", ["x[1] = 0;", "x[2] = x[1] + 0.5;"], "map<int, float>"),
        ("var x = {};", ["x[1] = 0;", "x[2] = x.get(1) ?? 0.5;"], "map<int, float>"),
        ("var x = {};", ["x[1] = 0;", "x[2] = x.get(1) ?? none;"], "map<int, int?>"),
        ("var x = none; var y = [];", ["x = y[0];", "y = [1, none];"], "int?"),
        ("var x = none; var y = {};", ["x = y.get(1);", "y = {1: 1, 2: none};"], "int??"),
        ("var x = none; var y = none;", ["y = x; x = 1;", "y = {1: x}.get(1);"], "int?"),
        ("var x = none;", ["x! = x ?? none;", "x = 1;"], "int??"),
        ("var x = []; var y = x;", ["y.push(1);", "y.push(0.5);"], "[float]"),
        ("var x = []; var y = [];", ["for e in y { x.push(e.to); }", "y = [Edge(1)];"], "[int]"),
        ("var x = []; var y = none;", ["if let e = y { x += [e]; }", "y = self;"], "[agent]"),
        (
            "var x = []; var y = [];",
            ["match y[0] + floor(mean(x)) { _ => {} }", "y = [1];"],
            "[float]",
        ),
    ];
    for (declarations, [first, second], due) in cases {
        assert_eq!(type_of_x(&format!("{declarations} {first} {second}")), due, "{first}");
        assert_eq!(type_of_x(&format!("{declarations} {second} {first}")), due, "{second}");
    }
}

#[test]
fn code_that_waits_keeps_the_scope_that_it_stood_in() {
    let statements = "var x = []; var y = []; let n = 1ms;
        for i in 0..2 { let n = \"inner\"; x.push(if y[i] { n } else { n }); }
        let n = 0.5; y.push(true);";
    assert_eq!(type_of_x(statements), "[string]");
}

/// Lists that each wait for the next, so that the one known type has to pass against the text.
fn chain(length: usize, link: fn(usize) -> String) -> String {
    let lists: String = (0..=length).map(|i| format!("var a{i} = [];\n")).collect();
    let firsts: Vec<_> = (0..=length).map(|i| format!("a{i}[0]")).collect();
    let links: String = (0..length).map(link).collect();
    format!(
        "{lists}var x = [{}];\n{links}a{length}.push(1); a{length}.push(0.5);",
        firsts.join(", ")
    )
}

#[test]
fn a_chain_of_empty_lists_is_checked_in_linear_time() {
    let links: [fn(usize) -> String; 3] = [
        |i| format!("a{i} = a{};\n", i + 1),
        |i| format!("a{i}.push(a{}[0] * 2);\n", i + 1),
        |i| format!("for v in a{} {{ let w = -v; a{i}.push(w); }}\n", i + 1),
    ];
    for link in links {
        let time = |length| -> Duration {
            let (statements, began) = (chain(length, link), Instant::now());
            assert_eq!(type_of_x(&statements), "[float]");
            began.elapsed()
        };
        // Ten times the length would take a hundred times as long, were the cost quadratic.
        let is_linear = (0..5).any(|_| time(1000) < 30 * time(100));
        assert!(is_linear, "{}", link(0));
    }
}

#[test]
fn a_type_that_would_contain_itself_is_refused() {
    let cases = [
        ("var xs = []; xs.push(xs);", "xs: the type of `xs` would contain itself"),
        ("var m = {}; m[m] = m;", "m: the type of `m` would contain itself"),
        ("var x = none; x = [x];", "x: the type of `x` would contain itself"),
        (
            "var a = []; var b = []; a.push(b); b.push(a);",
            "b: the type of `a` would contain itself",
        ),
    ];
    for (statements, due) in cases {
        assert_eq!(errors(statements), [due]);
    }
}

#[test]
fn a_type_that_grows_without_end_meets_the_limit() {
    let maps: String = (0..=40).map(|i| format!("var m{i} = {{}};\n")).collect();
    let doubling: String = (0..40).map(|i| format!("m{i}[m{0}] = m{0};\n", i + 1)).collect();
    for statements in [maps + &doubling, "var x = none; var y = none; x = [y]; y = [x];".into()] {
        let errors = errors(&statements);
        assert!(errors.iter().any(|it| it.ends_with("has more than 64 parts")), "{errors:?}");
    }
}

#[test]
fn a_type_that_nothing_gives_is_reported_once_at_its_value() {
    let cases = [
        ("var xs = []; print(xs[0].size);", "[]"),
        ("var a = [[]]; var b = []; a.push(b); for v in b { b.push(v); }", "[[]]"),
        ("var m = {}; m[1] = none;", "{}"),
        ("print(pick([]));", "[]"),
    ];
    for (statements, value) in cases {
        assert_eq!(errors(statements), [format!("{value}: the type of this value is not known")]);
    }
}
