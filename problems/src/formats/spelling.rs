//! Tells a slip in one of a format's own words from a word that means nothing to it.

use super::source::quoted;

/// What people write for a word, though it is not spelled much like it.
const SYNONYMS: &[(&str, &[&str])] = &[
    ("cost_function", &["cost", "costs", "costfn", "costfunc", "function", "utilityfunction"]),
    ("default", &["defaultcost", "defaultvalue"]),
    ("defaultCost", &["default", "defaultutil", "defaultutility", "defaultvalue"]),
    ("initialCost", &["initcost"]),
    ("maximalCost", &["maxcost", "upperbound"]),
    ("maximize", &["max", "maximisation", "maximization", "minimise", "objective"]),
    ("parameters", &["args", "arguments", "params"]),
];

/// The word of `known` that `word` is, in any letter case.
pub(super) fn keyword(word: &str, known: &[&'static str]) -> Option<&'static str> {
    known.iter().copied().find(|known| known.eq_ignore_ascii_case(word))
}

/// The word of `known` that `word` was probably meant to be. One that `is_present` beside it must be
/// all but equal, since its author knows how to spell that.
pub(super) fn near_miss(
    word: &str,
    known: impl IntoIterator<Item = &'static str>,
    is_present: impl Fn(&'static str) -> bool,
) -> Option<&'static str> {
    let word = letters(word);
    let distance = |known: &'static str| {
        let right = letters(known);
        if SYNONYMS.iter().any(|(of, others)| *of == known && others.contains(&&*word)) {
            return (!is_present(known)).then_some(2);
        }
        if right.len().abs_diff(word.len()) > 2 {
            return None;
        }
        let distance = strsim::osa_distance(&word, &right);
        (distance <= 1 || (distance == 2 && right.len() >= 8 && !is_present(known)))
            .then_some(distance)
    };
    known.into_iter().filter_map(|known| Some((distance(known)?, known))).min().map(|near| near.1)
}

fn letters(word: &str) -> String {
    word.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The end of a message about a `name` that is none of `names`. It may be empty.
pub(super) fn hint<'n>(name: &str, names: impl IntoIterator<Item = &'n str>) -> String {
    let (lower, allowed) = (name.to_lowercase(), (name.len() / 3).min(3));
    let alike = |other: &&str| name.len() <= 64 && other.len().abs_diff(name.len()) <= allowed;
    let distance = |other: &'n str| (strsim::osa_distance(&lower, &other.to_lowercase()), other);
    match names.into_iter().filter(alike).map(distance).min() {
        Some((distance, near)) if distance <= allowed => format!(": did you mean `{near}`?"),
        _ => String::new(),
    }
}

/// That the file has no `kind` of thing with this `name`.
pub(super) fn undeclared<'n>(
    kind: &str,
    name: &str,
    declared: impl IntoIterator<Item = &'n str>,
) -> String {
    format!("there is no {kind} {}{}", quoted(name), hint(name, declared))
}
