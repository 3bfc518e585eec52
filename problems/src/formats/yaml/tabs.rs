//! Files that are indented with tabs, which YAML forbids because a tab has no fixed width.

use granit_parser::{ErrorKind, Parser};

use crate::formats::LoadError;
use crate::formats::source::{Source, columns};

/// Among tabs alone, the width matters only under a list's `- `.
const TAB_STOP: usize = 2;

/// The file with blanks for its tabs, if tabs alone indent it. `None` if it can be read as it is.
pub(super) fn expanded(source: &Source) -> Result<Option<Source>, LoadError> {
    if !has_forbidden_tab(source) {
        return Ok(None);
    }
    let first_with = |blank| {
        let mut lines = source.text.lines().map(split);
        lines
            .find(|(blanks, rest)| {
                blanks.contains(blank) && !rest.is_empty() && !rest.starts_with('#')
            })
            .map(|(blanks, _)| source.offset_of(blanks))
    };
    if let Some((tab, blank)) = first_with('\t').zip(first_with(' ')) {
        return Err(source.error_at(
            tab.max(blank),
            format_args!(
                "tabs and blanks are mixed (line {} is indented with a tab, and line {} with blanks): indent with blanks alone",
                source.line_of(tab),
                source.line_of(blank)
            ),
        ));
    }
    let mut text = String::with_capacity(source.text.len());
    for (blanks, rest) in source.text.split_inclusive('\n').map(split) {
        text.extend(std::iter::repeat_n(' ', columns(blanks, TAB_STOP)));
        text += rest;
    }
    Ok(Some(Source { path: source.path.clone(), text }))
}

/// YAML allows tabs in some places, such as inside a function's text.
fn has_forbidden_tab(source: &Source) -> bool {
    use ErrorKind::*;
    source.text.contains('\t')
        && source.text.lines().any(|line| split(line).0.contains('\t'))
        && Parser::new_from_str(&source.text).find_map(Result::err).is_some_and(|error| {
            matches!(
                error.kind(),
                TabNotAllowed
                    | TabInBlockIndentation
                    | TabAtBlockScalarStart
                    | TabInIndentation
                    | TabInPlainScalar
            )
        })
}

/// A line's indentation, and the rest of it.
fn split(line: &str) -> (&str, &str) {
    line.split_at(line.len() - line.trim_start_matches([' ', '\t']).len())
}
