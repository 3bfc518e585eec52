//! Files that are indented with tabs, which YAML forbids because a tab has no fixed width.

use granit_parser::{ErrorKind, Parser};

use crate::formats::source::{Source, columns};
use crate::formats::{LoadError, Loaded};

/// The likeliest comes first.
const WIDTHS: [usize; 7] = [4, 2, 8, 3, 5, 6, 7];

/// Gives `read` the files with blanks for such tabs. Every width at which they are a valid problem
/// must give the same one.
pub(super) fn read_without(
    sources: &[Source],
    read: fn(&[Source]) -> Result<Loaded, LoadError>,
) -> Result<Loaded, LoadError> {
    let tabs: Vec<_> = sources.iter().map(first_forbidden_tab).collect();
    let mut tabbed = sources.iter().zip(&tabs).filter_map(|(source, &tab)| Some((source, tab?)));
    let Some((first, offset)) = tabbed.clone().next() else { return read(sources) };
    let read_at = |width| {
        let copy = |(source, tab): (&Source, &Option<usize>)| Source {
            path: source.path.clone(),
            text: if tab.is_some() { expanded(&source.text, width) } else { source.text.clone() },
        };
        read(&sources.iter().zip(&tabs).map(copy).collect::<Vec<_>>())
    };
    // Among tabs alone, the width matters only under a list's `- `.
    if tabbed.all(|(source, _)| !indentations(source).any(|blanks| blanks.contains(' ')))
        && let Ok(loaded) = read_at(2)
    {
        return Ok(loaded);
    }
    let mut chosen = read_at(WIDTHS[0]).map(|loaded| (WIDTHS[0], loaded));
    for width in WIDTHS[1..].iter().copied() {
        match (&chosen, read_at(width)) {
            (Err(_), Ok(loaded)) => chosen = Ok((width, loaded)),
            (Ok((earlier, one)), Ok(another))
                if one.problem.fingerprint() != another.problem.fingerprint() =>
            {
                return Err(first.error_at(
                    offset,
                    format_args!(
                        "tabs and blanks are mixed, and the problem differs if a tab is {earlier} or {width} wide: indent with blanks alone"
                    ),
                ));
            }
            _ => {}
        }
    }
    chosen.map(|(_, loaded)| loaded).map_err(|error| {
        let note =
            format!("tabs were read as {} blanks, and every other width fails too", WIDTHS[0]);
        LoadError(format!("{error}\n{}", first.message_at(offset, note)))
    })
}

/// YAML allows tabs in some places, and a file with no others is left as it is.
fn first_forbidden_tab(source: &Source) -> Option<usize> {
    use ErrorKind::*;
    if !indentations(source).any(|blanks| blanks.contains('\t')) {
        return None;
    }
    let error = Parser::new_from_str(&source.text).find_map(Result::err)?;
    let is_about_tabs = matches!(
        error.kind(),
        TabNotAllowed
            | TabInBlockIndentation
            | TabAtBlockScalarStart
            | TabInIndentation
            | TabInPlainScalar
    );
    // The parser may point to the start of a value that the tab's line would continue.
    let from = error.marker().byte_offset().filter(|_| is_about_tabs)?;
    let from = source.text[..from].rfind('\n').map_or(0, |end| end + 1);
    let line = source.text[from..].lines().find(|line| split(line).0.contains('\t'))?;
    Some(source.offset_of(line))
}

/// A line's indentation, and the rest of it.
fn split(line: &str) -> (&str, &str) {
    line.split_at(line.len() - line.trim_start_matches([' ', '\t']).len())
}

fn indentations(source: &Source) -> impl Iterator<Item = &str> {
    source.text.lines().map(|line| split(line).0)
}

fn expanded(text: &str, width: usize) -> String {
    let mut expanded = String::with_capacity(text.len());
    for (blanks, rest) in text.split_inclusive('\n').map(split) {
        expanded.extend(std::iter::repeat_n(' ', columns(blanks, width)));
        expanded += rest;
    }
    expanded
}
