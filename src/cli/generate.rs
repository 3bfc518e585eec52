//! `dcopc generate KIND`.

use std::io::{self, BufWriter, Write};

use super::output::OutputFile;
use super::{Done, Exit};
pub(super) use dcop_problems::generate::GenerateArgs as Args;

pub(super) fn main(args: Args) -> Done {
    let problem = args.generate()?;
    let Some(path) = args.output() else {
        let mut out = BufWriter::new(io::stdout().lock());
        return problem.write(&mut out).and_then(|()| out.flush()).map_err(Exit::from_stdout);
    };
    let mut file = OutputFile::create(path)?;
    let written = problem.write(file.writer());
    file.finish(written)
}
