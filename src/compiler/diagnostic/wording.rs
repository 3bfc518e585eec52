//! Builds the phrases that many diagnostics share, such as lists of names and "did you mean".

/// The most names that a message lists.
const LISTED: usize = 24;

/// The candidate that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let length = name.chars().count();
    if length > 64 {
        return None;
    }
    let lower = name.to_lowercase();
    let allowed = if length < 3 { 0 } else { (length / 3).min(3) };
    candidates
        .into_iter()
        .filter(|other| *other != name && other.chars().count().abs_diff(length) <= allowed)
        .map(|other| (strsim::osa_distance(&lower, &other.to_lowercase()), other))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, other)| other)
}

pub fn did_you_mean<'a>(name: &str, names: impl IntoIterator<Item = &'a str>) -> Option<String> {
    nearest(name, names).map(|near| format!("did you mean `{near}`?"))
}

/// The nearest of `names`, or else all of them after `lead`.
pub fn nearest_or_all(name: &str, names: &[&str], lead: &str) -> Option<String> {
    did_you_mean(name, names.iter().copied())
        .or_else(|| (!names.is_empty()).then(|| format!("{lead} {}", quoted(names, "and"))))
}

/// "`a`, `b` or `c`".
pub fn quoted(names: &[impl AsRef<str>], conjunction: &str) -> String {
    let mut words: Vec<_> =
        names.iter().take(LISTED).map(|name| format!("`{}`", name.as_ref())).collect();
    if names.len() > LISTED {
        words.push(format!("{} more", names.len() - LISTED));
    }
    listed(&words, conjunction)
}

/// "a, b or c".
pub fn listed(words: &[String], conjunction: &str) -> String {
    match words {
        [] => String::new(),
        [only] => only.clone(),
        [most @ .., last] => format!("{} {conjunction} {last}", most.join(", ")),
    }
}

/// "1 field", "2 fields".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
