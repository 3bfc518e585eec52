//! No folder of the source imports another in a circle.
//!
//! An import is an arrow between two entries of the deepest folder that holds both of its ends. A
//! circle of arrows fails the test if a folder is on it. Files of one folder may import each other,
//! since they are often parts of one type. Test code may import anything.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::support::repository;

/// A path from a crate's root, such as `["compiler", "check"]`.
type Module = Vec<String>;

#[derive(Default)]
struct Crate {
    sources: BTreeMap<Module, String>,
    folders: BTreeSet<Module>,
}

impl Crate {
    fn read(&mut self, folder: &Path, module: &[String]) {
        self.folders.insert(module.into());
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.file_stem().unwrap().to_str().unwrap();
            let child = [module, &[name.into()]].concat();
            if name != "tests" && path.is_dir() {
                self.read(&path, &child);
            } else if name != "tests" && path.extension().is_some_and(|it| it == "rs") {
                let module = if ["mod", "lib"].contains(&name) { module.into() } else { child };
                self.sources.insert(module, std::fs::read_to_string(path).unwrap());
            }
        }
    }

    /// For each arrow, one of the imports that make it.
    fn arrows(&self) -> BTreeMap<(Module, Module), String> {
        let mut arrows = BTreeMap::new();
        for (module, source) in &self.sources {
            for import in imports(module, source) {
                let shared = module.iter().zip(&import).take_while(|(a, b)| a == b).count();
                if let (Some(from), Some(to)) = (module.get(..=shared), import.get(..=shared))
                    && self.sources.contains_key(to)
                {
                    let example = format!("{} uses {}", module.join("::"), import.join("::"));
                    arrows.entry((from.into(), to.into())).or_insert(example);
                }
            }
        }
        arrows
    }

    /// The shortest circle through each folder that is on one, as the imports that make it.
    fn circles(&self) -> BTreeMap<String, Vec<String>> {
        let arrows = self.arrows();
        let circle = |folder: &Module| {
            let (mut trails, mut seen) = (vec![(folder, Vec::new())], BTreeSet::new());
            while !trails.is_empty() {
                let (end, trail) = trails.remove(0);
                for ((_, to), import) in arrows.iter().filter(|((from, _), _)| from == end) {
                    let trail = [&trail[..], std::slice::from_ref(import)].concat();
                    if to == folder {
                        return Some((folder.join("/"), trail));
                    }
                    trails.extend(seen.insert(to).then_some((to, trail)));
                }
            }
            None
        };
        self.folders.iter().filter_map(circle).collect()
    }
}

/// Every path that begins with `crate` or `super`, from the crate's root.
fn imports(module: &[String], source: &str) -> Vec<Module> {
    let source = source.replace("\r\n", "\n");
    let product = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code = Vec::from_iter(product.lines().filter(|line| !line.trim_start().starts_with("//")));
    let (code, mut imports) = (code.join(" "), Vec::new());
    let mut rest = code.as_str();
    while let Some(at) = ["crate::", "super::"].iter().filter_map(|root| rest.find(root)).min() {
        rest = follow(&rest[at..], module.into(), &mut imports);
    }
    imports
}

/// Reads a path, or the tree of a `use`, that goes on from `path`. Gives the text after it.
fn follow<'a>(text: &'a str, mut path: Module, imports: &mut Vec<Module>) -> &'a str {
    let mut text = text.trim_start();
    if text.starts_with('{') {
        while !text.starts_with('}') {
            text = follow(&text[1..], path.clone(), imports);
            text = &text[text.find([',', '}']).unwrap()..];
        }
        return &text[1..];
    }
    let rest = text.trim_start_matches(|it: char| it.is_alphanumeric() || it == '_');
    match &text[..text.len() - rest.len()] {
        "crate" => path.clear(),
        "super" => _ = path.pop(),
        "self" | "" => {}
        name => path.push(name.into()),
    }
    match rest.strip_prefix("::") {
        Some(rest) => follow(rest, path, imports),
        None => {
            imports.push(path);
            rest
        }
    }
}

#[test]
fn no_folder_is_on_a_circle_of_imports() {
    let mut circles = Vec::new();
    for root in ["src", "problems/src", "runtime/src"] {
        let mut code = Crate::default();
        code.read(&repository().join(root), &[]);
        assert!(!code.arrows().is_empty(), "no import was found in {root}");
        for (folder, imports) in code.circles() {
            circles.push(format!("{root}/{folder}: {}", imports.join(", and ")));
        }
    }
    assert!(circles.is_empty(), "\n{}", circles.join("\n"));
}

#[test]
fn a_circle_is_found_however_its_imports_are_written() {
    let circles = |last: &str| {
        let module = |path: &str| Vec::from_iter(path.split('/').map(String::from));
        let sources = [
            ("a", ""),
            ("a/x", "use crate::{other::{self, Y as Z}, b::{\n    B,\n}};"),
            ("b", "fn f() { super::c::g(); }"),
            ("c", last),
        ];
        let sources = sources.map(|(path, source)| (module(path), source.into())).into();
        Crate { sources, folders: [module("a")].into() }.circles()
    };
    assert_eq!(circles("use super::a::*;")["a"], ["a::x uses b::B", "b uses c::g", "c uses a"]);
    assert!(
        circles("use crate::b;\n// crate::a\n#[cfg(test)]\nmod tests { use crate::a; }").is_empty()
    );
}
