//! The public interface. Its types are its own, so that everything behind them may change.

mod options;
mod results;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use dcop_runtime::observer::Observer;
pub use dcop_runtime::settings::{Advance, Clock, Forecast, Protocol};
pub use options::Options;
pub use results::{Metric, Results, Solution, Status};

pub use crate::driver::Engine;
use crate::driver::on_compiler_thread;
use crate::report::Ended;
use crate::setup::{self, Source};
use dcop_problems::formats;

/// Why a model could not be compiled or started. A run that fails has [`Results`] instead.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The model has errors. This is their text, as the command shows it.
    Model(String),
    /// A file cannot be read or is invalid, or an option does not fit the model.
    Input(String),
    /// The system would not start a thread.
    System(std::io::Error),
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::Model(text) | Error::Input(text) => text.fmt(out),
            Error::System(error) => write!(out, "cannot start a thread: {error}"),
        }
    }
}

impl std::error::Error for Error {}

/// A checked model. It keeps its machine code between runs, and threads may share it.
pub struct Model(setup::Model);

impl Model {
    /// Reads a model. Its imports are looked for beside it, and then in the bundled library.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Model, Error> {
        Model::check(Source::read(path.as_ref()).map_err(Error::Input)?)
    }

    /// Takes a model's text, which messages call `name`. It may import the bundled library.
    pub fn from_source(name: &str, text: &str) -> Result<Model, Error> {
        Model::check(Source { name: name.into(), text: text.into(), path: None })
    }

    /// One of those that `dcopc models` lists.
    pub fn bundled(name: &str) -> Result<Model, Error> {
        let unknown = || Error::Input(format!("there is no bundled model `{name}`"));
        Model::check(Source::bundled(name).ok_or_else(unknown)?)
    }

    fn check(source: Source) -> Result<Model, Error> {
        let checked = on_compiler_thread(|| setup::Model::check(source));
        let checked = checked.map_err(Error::System)?;
        checked.map(Model).map_err(|it| Error::Model(it.sources.render(&it.diagnostics, false)))
    }

    /// The compiler's warnings, as the command shows them; empty if there are none.
    pub fn warnings(&self) -> String {
        self.0.sources.render(&self.0.warnings, false)
    }

    /// Runs it to its end. Nothing is printed: the model's lines are in the results.
    pub fn run(&self, options: &Options) -> Result<Results, Error> {
        let model = &self.0;
        let request = options.request(model).map_err(Error::Input)?;
        let mut lines = Lines(Vec::new());
        let run = on_compiler_thread(|| model.compiled.run(&request, &mut lines));
        let run = run.map_err(Error::System)?;
        Ok(Results::new(Ended { model, request: &request, run: &run }, lines.0))
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_tuple("Model").field(&self.0.name).finish()
    }
}

struct Lines(Vec<String>);

impl Observer for Lines {
    fn print(&mut self, line: &str) {
        self.0.push(line.to_owned());
    }
}

/// A constraint problem. Clones share its data.
#[derive(Clone, Debug)]
pub struct Problem {
    problem: Arc<dcop_problems::problem::Problem>,
    warnings: Vec<String>,
}

impl Problem {
    /// Reads a pyDCOP, XCSP or WCSP file, as its extension says.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Problem, Error> {
        Problem::load(path.as_ref(), None, None)
    }

    /// Reads a DIMACS graph, to be coloured with so many colours.
    pub fn from_graph(path: impl AsRef<Path>, colors: u32) -> Result<Problem, Error> {
        Problem::load(path.as_ref(), Some(formats::Format::Dimacs), Some(colors))
    }

    fn load(
        path: &Path,
        format: Option<formats::Format>,
        colors: Option<u32>,
    ) -> Result<Problem, Error> {
        let loaded = on_compiler_thread(|| formats::load(&[path.into()], format, colors));
        let loaded = loaded.map_err(Error::System)?.map_err(|it| Error::Input(it.to_string()))?;
        Ok(Problem { problem: Arc::new(loaded.problem), warnings: loaded.warnings })
    }

    /// What the file holds that was ignored or looks mistaken.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
