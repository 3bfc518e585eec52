//! `--mpi`: the command as one rank among several. Only rank 0 prints and writes.

use std::sync::OnceLock;

use dcop_runtime::observer::Observer;
use dcop_runtime::run::Run;
use dcop_runtime::settings::Protocol;

use super::{Done, Exit, terminal};
use crate::driver::Request;
use crate::mpi::{self, Ending, Job, Notice, Terms};
use crate::setup::Model;

/// Rust's own exit status after a panic.
const PANICKED: u8 = 101;

static JOB: OnceLock<Job> = OnceLock::new();

/// `None` without `--mpi`.
pub fn job() -> Option<&'static Job> {
    JOB.get()
}

/// The job, on any rank but 0.
pub fn follower() -> Option<&'static Job> {
    job().filter(|job| !job.leads())
}

pub fn join() -> Done {
    let joined = mpi::join()?;
    let job = JOB.get_or_init(|| joined);
    if !job.leads() {
        terminal::hold();
    }
    let describe = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        describe(panic);
        job.abort(PANICKED)
    }));
    Ok(())
}

/// Gives the exit status of the whole job, given this rank's.
pub fn leave(code: u8) -> u8 {
    let Some(job) = job() else { return code };
    let code = match job.leave(code, terminal::held()) {
        Ending::Led(code) => code,
        Ending::Failed(Notice { rank, code, text }) => {
            terminal::tell(format!("On {}:\n{text}", job.name(rank)));
            code
        }
        Ending::Discord(message) => Exit::Usage(message).report(),
    };
    job.close();
    code
}

/// Waits until every rank is ready to do the same, and shares the request's interrupt among them.
pub fn confirm(job: &Job, request: &Request, terms: Terms) -> Done<Terms> {
    let interrupt = &request.limits.interrupt;
    job.share_interrupt(interrupt).map_err(|error| format!("cannot start a thread: {error}"))?;
    Ok(job.confirm(terms)?)
}

/// `leave` then says why, and gives the true status.
impl From<Ending> for Exit {
    fn from(_: Ending) -> Exit {
        Exit::Failed
    }
}

/// Runs a model, with the other ranks if there are any.
pub fn run(model: &Model, request: &Request, observer: &mut dyn Observer) -> Done<Run> {
    let Some(job) = job() else { return Ok(model.compiled.run(request, observer)) };
    let terms = confirm(job, request, Terms::of_run(model, request, observer.traces()))?;
    let mut request = request.clone();
    request.overrides.threads.get_or_insert(terms.threads);
    let observer = if job.leads() { observer } else { &mut Follower { traces: terms.traces } };
    let run = model.compiled.run_over(Some(job), &request, observer);
    if run.execution.protocol == Protocol::Sequential && run.execution.ranks > 1 {
        return Err(Exit::Usage(format!(
            "the sequential protocol cannot run on {} ranks\n\
             Add `--protocol` with `conservative`, `optimistic` or `probabilistic`.",
            run.execution.ranks
        )));
    }
    Ok(run)
}

/// The observer of a rank whose records all go to rank 0.
#[derive(Default)]
pub struct Follower {
    traces: bool,
}

impl Observer for Follower {
    fn print(&mut self, _line: &str) {}

    fn traces(&self) -> bool {
        self.traces
    }
}
