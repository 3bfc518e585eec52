//! `dcopc show TABLE.csv`.

use std::path::{Path, PathBuf};

use clap::ValueHint;

use super::output::{self, OutputFile};
use super::{Done, terminal};
use crate::experiment::sweep::{Means, Sheet};
use crate::report::page;

#[derive(clap::Args)]
pub struct Args {
    /// What `dcopc sweep --csv` wrote, complete or not
    #[arg(value_name = "TABLE.csv", value_hint = ValueHint::FilePath)]
    table: PathBuf,
    /// Write a page with the means and the anytime curves
    #[arg(long, value_name = "FILE.html", value_hint = ValueHint::FilePath)]
    report: Option<PathBuf>,
    /// Show no means
    #[arg(long, short)]
    quiet: bool,
}

pub fn main(args: Args) -> Done {
    let unread = |why: String| format!("cannot read {}: {why}", args.table.display());
    let bytes = std::fs::read(&args.table).map_err(|error| unread(error.to_string()))?;
    let sheet = Sheet::parse(&bytes).map_err(unread)?;
    let sheet = sheet.ok_or_else(|| unread("it holds no runs".into()))?;
    let report = args.report.as_deref();
    let inputs = possible_inputs(&sheet, report.as_slice());
    let inputs: Vec<_> = inputs.iter().chain([&args.table]).map(PathBuf::as_path).collect();
    output::require_distinct(&inputs, report.as_slice())?;
    let means = Means::of(&sheet);
    means.warnings.iter().for_each(terminal::warning);
    present(&means, report, args.quiet)
}

/// The files that a table may have been made from. It does not name modules or Python sources.
pub fn possible_inputs(sheet: &Sheet, outputs: &[&Path]) -> Vec<PathBuf> {
    sheet.problems().map(Path::to_owned).chain(output::sources_beside(outputs)).collect()
}

/// One output that fails does not cost the other.
pub fn present(means: &Means, report: Option<&Path>, quiet: bool) -> Done {
    let reported = report.map(|path| OutputFile::write(path, &page::of_sweep(means)));
    let printed = if quiet { Ok(()) } else { terminal::print(means.render()) };
    reported.transpose()?;
    printed
}
