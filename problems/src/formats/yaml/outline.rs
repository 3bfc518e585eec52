//! Refuses what the reader would pass over though it is meant to count: a key that is misspelt, and
//! content in the wrong place. pyDCOP lets a file have any other keys.

use rustc_hash::FxHashSet;

use super::document::{File, Node};
use super::scalar;
use super::{EXTENSIONAL, INTENTION};
use crate::formats::LoadError;
use crate::formats::source::quoted;
use crate::formats::spelling::near_miss;

/// The keys that affect the problem, in each place.
const TOP_LEVEL: &[&str] = &[
    "objective",
    "domains",
    "variables",
    "external_variables",
    "constraints",
    "distribution_hints",
    "hosting_costs",
];
const SECTIONS: [(&str, &[&str]); 4] = [
    ("domains", &["values"]),
    ("variables", &["domain", "cost_function"]),
    ("external_variables", &["domain", "initial_value"]),
    ("constraints", &["type", "function", "source", "partial", "variables", "values", "default"]),
];

pub(super) fn check(files: &[File]) -> Result<(), LoadError> {
    let domains: FxHashSet<&str> = (files.iter().flat_map(|file| &file.roots))
        .flat_map(|root| root.all("domains"))
        .flat_map(Node::entries_if_any)
        .filter_map(|(name, _)| name.text_if_any())
        .collect();
    for file in files {
        let outline = Outline { file, domains: &domains };
        file.roots.iter().try_for_each(|root| outline.root(root))?;
    }
    Ok(())
}

struct Outline<'n> {
    file: &'n File<'n>,
    domains: &'n FxHashSet<&'n str>,
}

impl Outline<'_> {
    fn root(&self, root: &Node) -> Result<(), LoadError> {
        root.entries("a pyDCOP file")?;
        self.keys(root, TOP_LEVEL)?;
        for (section, known) in SECTIONS {
            for (_, body) in root.all(section).flat_map(Node::entries_if_any) {
                self.keys(body, known)?;
            }
        }
        for hints in root.all("distribution_hints") {
            self.keys(hints, &["must_host"])?;
        }
        for (_, costs) in root.all("hosting_costs").flat_map(Node::entries_if_any) {
            self.keys(costs, &["computations"])?;
        }
        for (key, value) in root.entries_if_any() {
            if key.is("distribution_hints") || key.is("hosting_costs") {
                self.passed_over(key, value)?;
            }
        }
        Ok(())
    }

    /// Looks at the keys of `mapping` other than the `known` ones.
    fn keys(&self, mapping: &Node, known: &[&'static str]) -> Result<(), LoadError> {
        for (key, value) in mapping.entries_if_any() {
            if known.iter().any(|known| key.is(known)) || self.file.is_template(key, value) {
                continue;
            }
            let word = key.text_if_any().unwrap_or_default();
            let is_present = |known| mapping.all(known).next().is_some();
            // Without a blank after the colon, the value becomes a part of the key.
            let name = word.split([':', '=']).next().unwrap_or_default();
            if let Some(right) = near_miss(name, known.iter().copied(), is_present) {
                return Err(key.error(format_args!(
                    "the key {} would have no effect: did you mean `{right}`{}?",
                    quoted(word),
                    if name == word { "" } else { ", then a colon and a blank" }
                )));
            }
            if scalar::cost(word).is_some() && value.text_if_any().is_some() {
                return Err(misplaced(key, "a cost with its tuples", "a constraint's `values`"));
            }
            if value.is_null()
                && word.contains(['+', '*', '/', '(', ')'])
                && (is_present("function") || is_present("cost_function"))
            {
                return Err(key.error(format_args!(
                    "{} would have no effect: inside braces, a function with a comma needs quotes",
                    quoted(word)
                )));
            }
            let first_word = word.split([' ', '(']).next().unwrap_or_default();
            if known.contains(&"function")
                && ["if", "elif", "else", "for", "while"].contains(&first_word)
            {
                return Err(misplaced(key, "a line of Python", "`function`"));
            }
            self.passed_over(key, value)?;
        }
        Ok(())
    }

    /// Searches an entry that has no effect for something that should have one.
    fn passed_over(&self, key: &Node, value: &Node) -> Result<(), LoadError> {
        if self.file.is_template(key, value) {
            return Ok(());
        }
        if resembles(key, &["cost_function"]) {
            return Err(misplaced(key, "a variable's cost", "an entry of `variables`"));
        }
        if value.all("type").any(|kind| resembles(kind, INTENTION) || resembles(kind, EXTENSIONAL))
        {
            return Err(misplaced(key, "a constraint", "the top-level `constraints`"));
        }
        if (value.all("domain").filter_map(Node::text_if_any))
            .any(|domain| self.domains.contains(domain))
        {
            return Err(misplaced(key, "a variable", "the top-level `variables`"));
        }
        if value.is_list() {
            return value.items().iter().try_for_each(|item| self.passed_over(item, item));
        }
        value.entries_if_any().iter().try_for_each(|(key, value)| self.passed_over(key, value))
    }
}

fn resembles(node: &Node, known: &[&'static str]) -> bool {
    node.text_if_any()
        .is_some_and(|word| near_miss(word, known.iter().copied(), |_| true).is_some())
}

fn misplaced(node: &Node, what: &str, place: &str) -> LoadError {
    node.error(format_args!(
        "this looks like {what}, but would have no effect here: it belongs directly under {place}"
    ))
}
