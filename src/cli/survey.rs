//! Reads each of a sweep's problems before any run, to learn what it holds and whether it fits.
//!
//! A reader that passes the memory limit cannot be stopped but with its process. So where there are
//! other problems to go on with, the hidden subcommand `survey-problems` reads them.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use dcop_runtime::settings::Limits;

use super::flags::ProblemFlags;
use super::{Done, Exit, terminal};
use crate::experiment::sweep::{Instance, ProblemSet, Reading, Survey, Unread};
use crate::report::words;
use crate::setup::memory;

/// So many paths fit any system's command line.
const BATCH: usize = 100;
const NAMES_SHOWN: usize = 20;

type Finding = Result<Survey, Unread>;

#[derive(clap::Args)]
pub struct Args {
    problem: Vec<PathBuf>,
    #[command(flatten)]
    reading: ProblemFlags,
    #[arg(long)]
    max_bytes: Option<u64>,
}

/// Prints a line of JSON for each problem, up to the first that is too large.
pub fn main(args: Args) -> Done {
    let limits = Limits { memory: args.max_bytes, ..Limits::default() };
    for path in &args.problem {
        let finding = reading(&args.reading).read(path, &limits).map(|(survey, _)| survey);
        let line = serde_json::to_string(&finding).expect("a finding has no map");
        terminal::print(line + "\n")?;
        if finding.is_err_and(|unread| unread.is_too_large) {
            break;
        }
        memory::give_back();
    }
    Ok(())
}

pub fn reading(flags: &ProblemFlags) -> Reading {
    Reading { format: flags.format, colors: flags.colors }
}

/// In a folder, a file that cannot be read costs only its own runs. `own` are the sweep's other
/// files, which may lie in a folder without remark.
pub fn problem_sets(
    paths: &[PathBuf],
    reading: Reading,
    limits: &Limits,
    own: &[&Path],
) -> Done<Vec<ProblemSet>> {
    let own: Vec<_> = own.iter().flat_map(|path| path.canonicalize()).collect();
    let set = |path: &PathBuf| {
        let name = path.display().to_string();
        let mut listing =
            reading.list(path).map_err(|error| format!("cannot read {name}: {error}"))?;
        listing.passed_over.retain(|it| !it.canonicalize().is_ok_and(|it| own.contains(&it)));
        warn_of(&listing.passed_over, &name);
        // A pipe can be read only once.
        let instances = if path.is_dir() || (path.is_file() && paths.len() > 1) {
            surveyed_apart(listing.problems, reading, limits)?
        } else {
            let (survey, kept) = reading.read(path, limits).map_err(refusal)?;
            vec![Instance { path: path.clone(), survey: Ok(survey), kept: Some(kept) }]
        };
        let mut unread = instances.iter().filter_map(|instance| instance.survey.as_ref().err());
        if instances.iter().all(|instance| instance.survey.is_err()) {
            let none = || format!("{name} holds no .col, .yaml, .yml, .xml, .xcsp or .wcsp file");
            return Err(unread.next().cloned().map_or_else(|| none().into(), refusal));
        }
        for Unread { is_too_large, why } in unread {
            let status = if *is_too_large { "memory" } else { "invalid" };
            terminal::warning(format!("{why}\nIts runs are marked `{status}`."));
        }
        let surveys = instances.iter().flat_map(|instance| &instance.survey);
        surveys.flat_map(|survey| &survey.warnings).for_each(terminal::warning);
        Ok(ProblemSet { name, instances })
    };
    paths.iter().map(set).collect()
}

fn refusal(unread: Unread) -> Exit {
    if !unread.is_too_large {
        return unread.why.into();
    }
    terminal::error(format!("{}\n`--max-memory` sets it.", unread.why));
    Exit::Failed
}

fn warn_of(passed_over: &[PathBuf], folder: &str) {
    let name = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().display();
        format!("{name}{}", if path.is_dir() { "/" } else { "" })
    };
    if !passed_over.is_empty() {
        terminal::warning(format!(
            "passed over in {folder}: {}\n\
             Subfolders, hidden files and unknown extensions are not taken for problems.",
            words::some_of(passed_over.iter().map(name), NAMES_SHOWN)
        ));
    }
}

fn surveyed_apart(paths: Vec<PathBuf>, reading: Reading, limits: &Limits) -> Done<Vec<Instance>> {
    let mut findings = Vec::new();
    while let rest @ [_, ..] = &paths[findings.len()..] {
        let found = survey_some(&rest[..rest.len().min(BATCH)], reading, limits);
        findings.extend(found.map_err(|error| format!("cannot start a reader: {error}"))?);
    }
    let instance = |(path, survey)| Instance { path, survey, kept: None };
    Ok(paths.into_iter().zip(findings).map(instance).collect())
}

/// The findings for the first of `paths`, and for as many more as one process gets through.
fn survey_some(
    paths: &[PathBuf],
    reading: Reading,
    limits: &Limits,
) -> std::io::Result<Vec<Finding>> {
    let limit = limits.memory.map(|bytes| ("max-bytes", bytes.to_string()));
    let flags = reading.flags().into_iter().chain(limit);
    let mut reader = Command::new(std::env::current_exe()?)
        .arg("survey-problems")
        .args(flags.map(|(name, value)| format!("--{name}={value}")))
        .arg("--")
        .args(paths)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()?;
    let lines = BufReader::new(reader.stdout.take().expect("it is piped")).lines();
    let mut findings: Vec<Finding> =
        lines.map_while(|line| serde_json::from_str(&line.ok()?).ok()).collect();
    let status = reader.wait()?;
    if findings.is_empty() {
        let why = format!("{}: its reader ended with {status}", paths[0].display());
        // The system kills a process that it has no memory for, or else refuses it more.
        let is_too_large = status.code().is_none_or(|code| code == i32::from(Exit::Failed.code()));
        findings.push(Err(Unread { is_too_large, why }));
    }
    Ok(findings)
}
