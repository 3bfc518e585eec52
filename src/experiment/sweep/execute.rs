//! Does a plan's runs side by side, on threads of this process.
//!
//! The memory limit is the whole process's. So a run that meets it beside others is done again alone
//! before it is blamed, and a large problem is read while nothing else runs.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockWriteGuard};
use std::time::Duration;

use dcop_problems::problem::Problem;
use dcop_runtime::observer::Observer;
use dcop_runtime::outcome::Status;

use super::columns::Row;
use super::plan::Plan;
use super::problems::{Shelf, Unread};
use super::row;
use crate::driver::{Request, compiler_thread};
use crate::report::Ended;
use crate::setup::memory;

const TICK: Duration = Duration::from_millis(200);

/// Gives the number of a run that nobody has begun, until none is left.
pub type Next<'a> = &'a (dyn Fn() -> Option<usize> + Sync);

pub struct Silent;

impl Observer for Silent {
    fn print(&mut self, _line: &str) {}
}

/// Hands `take` each run's row as it ends, and `None` now and then in between. An error from it
/// ends the sweep, as does the interrupt flag. A run that was interrupted has no row.
pub fn execute(
    plan: &Plan,
    next: Next,
    jobs: usize,
    mut take: impl FnMut(Option<(usize, Row)>) -> io::Result<()>,
) -> io::Result<()> {
    let interrupt = &plan.design.base.limits.interrupt;
    let runner = &Runner::new(plan, jobs);
    let (sender, finished) = mpsc::channel();
    std::thread::scope(|scope| {
        let started = (0..jobs).try_for_each(|_| {
            let sender = sender.clone();
            let work = move || {
                while let Some(finished) = runner.run(next, |_| ())
                    && sender.send(finished).is_ok()
                {}
            };
            compiler_thread().spawn_scoped(scope, work).map(drop)
        });
        drop(sender);
        let taken = started.and_then(|()| {
            loop {
                match finished.recv_timeout(TICK) {
                    Err(RecvTimeoutError::Disconnected) => return Ok(()),
                    received => take(received.ok())?,
                }
            }
        });
        taken.inspect_err(|_| interrupt.store(true, Relaxed))
    })
}

/// Shares the process's memory among runs and the reading of their problems.
pub struct Runner<'a> {
    plan: &'a Plan,
    jobs: usize,
    /// Held from the choice of a run until it has its problem, so that problems are read in order.
    shelf: Mutex<Shelf<'a>>,
    /// Runs share it. Whoever needs all of the memory takes it alone, after the shelf.
    memory: RwLock<()>,
}

impl<'a> Runner<'a> {
    pub fn new(plan: &'a Plan, jobs: usize) -> Runner<'a> {
        Runner { plan, jobs, shelf: Mutex::default(), memory: RwLock::default() }
    }

    /// Does the run that `next` gives, unless there is none or it is interrupted.
    pub fn run(&self, next: Next, adjust: impl Fn(&mut Request)) -> Option<(usize, Row)> {
        let is_interrupted = || self.plan.design.base.limits.interrupt.load(Relaxed);
        let mut shelf = self.shelf();
        let number = next().filter(|_| !is_interrupted())?;
        let problem = self.problem(&mut shelf, number);
        let shared = self.memory.read().unwrap_or_else(PoisonError::into_inner);
        drop(shelf);
        let (mut row, mut status) = self.attempt(number, problem, &adjust);
        drop(shared);
        // The limit is the whole process's, so a run that meets it beside others may be blameless.
        if status == Some(Status::Memory) && self.jobs > 1 {
            let mut shelf = self.shelf();
            let problem = self.problem(&mut shelf, number);
            let _alone = self.alone();
            (row, status) = self.attempt(number, problem, &adjust);
        }
        if status == Some(Status::Memory) {
            memory::give_back();
        }
        let was_cut = status.map_or_else(is_interrupted, |it| it == Status::Interrupted);
        (!was_cut).then_some((number, row))
    }

    fn shelf(&self) -> MutexGuard<'_, Shelf<'a>> {
        self.shelf.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for the other runs to end.
    fn alone(&self) -> RwLockWriteGuard<'_, ()> {
        let alone = self.memory.write().unwrap_or_else(PoisonError::into_inner);
        memory::give_back();
        alone
    }

    fn problem(&self, shelf: &mut Shelf<'a>, run: usize) -> Result<Option<Arc<Problem>>, Unread> {
        let design = &self.plan.design;
        let make_room = |bytes: u64| {
            memory::give_back();
            let needed = bytes.saturating_add(memory::resident().unwrap_or(0));
            design.base.limits.memory.filter(|&limit| needed > limit).map(|_| self.alone())
        };
        let instance = self.plan.instance(self.plan.case(run));
        instance
            .map(|it| shelf.take(it, design.reading, &design.base.limits, make_room))
            .transpose()
    }

    /// There is no status if the problem could not be read.
    fn attempt(
        &self,
        number: usize,
        problem: Result<Option<Arc<Problem>>, Unread>,
        adjust: impl Fn(&mut Request),
    ) -> (Row, Option<Status>) {
        let (model, mut request) = self.plan.request(number);
        match problem {
            Ok(problem) => request.problem = problem,
            Err(unread) => return (row::of(self.plan, number, Err(&unread)), None),
        }
        adjust(&mut request);
        let run = model.compiled.run(&request, &mut Silent);
        let ended = Ended { model, request: &request, run: &run };
        (row::of(self.plan, number, Ok(ended)), Some(run.outcome.status))
    }
}
