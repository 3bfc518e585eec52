//! Reads constraint problems from files. No constraint is dropped or guessed: what is not
//! understood is refused.

mod dimacs;
mod listed;
mod python;
mod source;
mod spelling;
#[cfg(test)]
pub(crate) mod tests;
mod wcsp;
mod xcsp;
mod yaml;

use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::problem::{Problem, SMALL_COSTS_LOST};

pub use source::LoadError;
use source::Source;

/// The format of a problem's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A graph to be coloured: `.col`.
    Dimacs,
    /// pyDCOP's: `.yaml` or `.yml`.
    Yaml,
    /// FRODO's: `.xml` or `.xcsp`.
    Xcsp,
    /// toulbar2's: `.wcsp`.
    Wcsp,
}

/// A format's name, or one of its extensions, in any letter case.
impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Format, String> {
        match name.to_ascii_lowercase().as_str() {
            "dimacs" | "col" => Ok(Format::Dimacs),
            "yaml" | "yml" => Ok(Format::Yaml),
            "xcsp" | "xml" => Ok(Format::Xcsp),
            "wcsp" => Ok(Format::Wcsp),
            _ => Err("the formats are dimacs, yaml, xcsp and wcsp".into()),
        }
    }
}

impl Format {
    pub fn of_extension(path: &Path) -> Option<Format> {
        path.extension()?.to_str()?.parse().ok()
    }
}

#[derive(Debug)]
pub struct Loaded {
    pub problem: Problem,
    /// Each is one line that starts with its place.
    pub warnings: Vec<String>,
    /// Every file that was read: those given, and then those that they pull in.
    pub files: Vec<PathBuf>,
}

/// Reads one problem. Only YAML may be spread over several files, and only DIMACS takes `colors`.
pub fn load(
    paths: &[PathBuf],
    format: Option<Format>,
    colors: Option<u32>,
) -> Result<Loaded, LoadError> {
    let mut sources = Vec::new();
    let mut chosen = None;
    for path in paths {
        let source = Source::read(path)?;
        let format = format.or_else(|| Format::of_extension(path)).ok_or_else(|| {
            source.error("its extension is none of .col, .yaml, .yml, .xml, .xcsp and .wcsp: name its format with --format")
        })?;
        if paths.len() > 1 && format != Format::Yaml {
            return Err(source.error("only YAML files can be combined into one problem"));
        }
        chosen = Some(format);
        sources.push(source);
    }
    read(&sources, chosen.ok_or_else(|| LoadError("no problem file was given".into()))?, colors)
}

fn read(sources: &[Source], format: Format, colors: Option<u32>) -> Result<Loaded, LoadError> {
    let first = &sources[0];
    if sources.iter().all(|source| source.text.trim().is_empty()) {
        return Err(first.error("the file is empty"));
    }
    let mut loaded = match format {
        Format::Dimacs => {
            let colors = colors
                .ok_or_else(|| first.error("a graph needs a number of colours: add --colors K"))?;
            dimacs::read(first, colors)
        }
        Format::Yaml => yaml::read(sources),
        Format::Xcsp => xcsp::read(first),
        Format::Wcsp => wcsp::read(first),
    }
    .map_err(|error| match sources.iter().find(|source| source.text.contains('\0')) {
        Some(binary) => {
            binary.error("it has zero bytes, so it is not UTF-8 text: is it compressed, or UTF-16?")
        }
        None => error,
    })?;
    loaded.files.splice(..0, sources.iter().map(|source| source.path.clone()));
    if loaded.problem.loses_small_costs() {
        loaded.warnings.push(format!("{}: {SMALL_COSTS_LOST}", first.path.display()));
    }
    if colors.is_some() && format != Format::Dimacs {
        loaded.warnings.push(format!(
            "{}: --colors applies only to DIMACS graphs, and is ignored",
            first.path.display()
        ));
    }
    Ok(loaded)
}
