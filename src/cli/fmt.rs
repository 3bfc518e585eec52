//! `dcopc fmt [--check] FILE...`.

use std::path::{Path, PathBuf};

use super::output::OutputFile;
use super::{Done, Exit, terminal};
use crate::compiler::diagnostic::Sources;
use crate::compiler::diagnostic::wording::counted;
use crate::setup::Source;

#[derive(clap::Args)]
pub struct Args {
    /// Change nothing; list the files that are not formatted, and exit 1 if there are any
    #[arg(long)]
    check: bool,
    /// The files to rewrite; `-` formats standard input to standard output
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

/// A file that fails does not keep the others from being formatted.
pub fn main(args: Args) -> Done {
    let (mut is_rejected, mut unusable) = (false, 0);
    for path in &args.files {
        match format_file(path, args.check) {
            Ok(()) => {}
            Err(Exit::Rejected) => is_rejected = true,
            Err(Exit::Usage(message)) if args.files.len() > 1 => {
                terminal::error(message);
                unusable += 1;
            }
            Err(exit) => return Err(exit),
        }
    }
    if unusable > 0 {
        return Err(format!("{} could not be formatted", counted(unusable, "file")).into());
    }
    if is_rejected { Err(Exit::Rejected) } else { Ok(()) }
}

fn format_file(path: &Path, only_check: bool) -> Done {
    let is_piped = path == Path::new("-");
    let Source { name, text, .. } = if is_piped { Source::piped()? } else { Source::read(path)? };
    let formatted = crate::compiler::fmt::format(&text).map_err(|problems| {
        terminal::tell(Sources::new(&name, &text).render(&problems, terminal::colour()));
        Exit::Rejected
    })?;
    if is_piped && !only_check {
        terminal::print(formatted)
    } else if formatted == text {
        Ok(())
    } else if only_check {
        let same = text.lines().zip(formatted.lines()).take_while(|(old, new)| old == new).count();
        let line = (same + 1).min(text.lines().count());
        terminal::tell(format!("{name}:{line}: not formatted\n"));
        Err(Exit::Rejected)
    } else if path.metadata().is_ok_and(|file| file.permissions().readonly()) {
        Err(format!("cannot write {name}: it is read-only").into())
    } else {
        OutputFile::write(path, &formatted)
    }
}
