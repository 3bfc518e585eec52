//! Compiling a model, and running it once.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use dcop_runtime::observer::Observer;
use dcop_runtime::roster::Roster;

use super::error::Error;
use super::options::Options;
use super::results::Results;
use crate::driver::on_compiler_thread;
use crate::report::Ended;
use crate::setup::{CheckedModel, Source};

/// A checked model. It keeps its machine code between runs, and clones and threads share that.
#[derive(Clone)]
pub struct Model(pub(crate) Arc<CheckedModel>);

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
        let checked = on_compiler_thread(|| CheckedModel::check(source));
        let checked = checked.map_err(Error::System)?;
        let checked = checked.map(|model| Model(Arc::new(model)));
        checked.map_err(|it| Error::Model(it.sources.render(&it.diagnostics, false)))
    }

    /// The compiler's warnings, as the command shows them; empty if there are none.
    pub fn warnings(&self) -> String {
        self.0.sources.render(&self.0.warnings, false)
    }

    /// Runs it to its end. Nothing is printed: the model's lines are in the results.
    pub fn run(&self, options: &Options) -> Result<Results, Error> {
        self.run_with(options, |_| {})
    }

    /// As [`run`](Model::run), and calls `progress` some tens of times a second while agents run.
    /// The calls come from the run's own threads, one at a time.
    pub fn run_with(
        &self,
        options: &Options,
        progress: impl FnMut(Progress) + Send,
    ) -> Result<Results, Error> {
        let model = &*self.0;
        let request = &options.request(model)?;
        self.require_problem(request.problem.is_some())?;
        let run = || {
            let mut listener = Listener { lines: Vec::new(), until: None, progress };
            let run = &model.compiled.run(request, &mut listener);
            Results::new(Ended { model, request, run }, listener.lines)
        };
        on_compiler_thread(run).map_err(Error::System)
    }

    pub(super) fn require_problem(&self, is_given: bool) -> Result<(), Error> {
        let missing =
            |at| Error::Input(format!("this model needs a problem, which it reads at {at}"));
        self.0.reads_problem().filter(|_| !is_given).map(missing).map_or(Ok(()), Err)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_tuple("Model").field(&self.0.name).finish()
    }
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// All that happens before this time is done for good.
    pub simulated_time: Duration,
    /// The simulated time at which the run ends, if it has one.
    pub until: Option<Duration>,
}

struct Listener<F> {
    lines: Vec<String>,
    until: Option<Duration>,
    progress: F,
}

fn duration(ns: i64) -> Duration {
    Duration::from_nanos(ns.try_into().unwrap_or(0))
}

impl<F: FnMut(Progress) + Send> Observer for Listener<F> {
    fn begin(&mut self, _: &Roster, _: &[String], until: Option<i64>) {
        self.until = until.map(duration);
    }

    fn print(&mut self, line: &str) {
        self.lines.push(line.to_owned());
    }

    fn progress(&mut self, committed_time: i64) {
        // When no event is left, the committed time is the end of time.
        if committed_time < i64::MAX {
            let simulated_time = duration(committed_time).min(self.until.unwrap_or(Duration::MAX));
            (self.progress)(Progress { simulated_time, until: self.until });
        }
    }
}
