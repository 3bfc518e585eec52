//! A run from beginning to end.

use std::sync::Arc;

use crate::kernel::{Kernel, Script};
use crate::machine::Trouble;
use crate::observer::Observer;
use crate::outcome::{Execution, Failure, Messages, Outcome, Status, SyncCounts};
use crate::parallel::{self, Fabric, Threads};
use crate::program::{Code, Program, Variant};
use crate::record::Collector;
use crate::roster::Roster;
use crate::sequential;
use crate::settings::{Clock, Limits, Overrides, Protocol};
use crate::setup::{DEFAULT_SEED, set_up};
use crate::watch::Watch;
use dcop_problems::problem::{Problem, Tracker};

pub struct Job<'a> {
    pub program: Arc<Program>,
    /// The engine. Which variant a run needs is known only once its settings are.
    pub code: &'a (dyn Fn(Variant) -> Result<Arc<dyn Code>, Trouble> + Sync),
    /// Values that replace those of globals, by position in `Program::globals`.
    pub arguments: Vec<(usize, Argument)>,
    pub problem: Option<Arc<Problem>>,
    pub overrides: Overrides,
    pub limits: Limits,
    pub threads: Option<usize>,
    /// The process ends after it, so its agents' memory need not be freed.
    pub is_last: bool,
    /// Connects a parallel protocol's workers, if not the threads of this process.
    pub fabric: Option<&'a dyn Fabric>,
}

pub enum Argument {
    Word(u64),
    Text(String),
}

pub struct Run {
    pub outcome: Outcome,
    pub execution: Execution,
    pub roster: Roster,
}

impl Run {
    /// A run that ends before its model's settings are known. The other ranks end with it.
    pub fn unstarted(trouble: Trouble, flags: &Overrides, fabric: Option<&dyn Fabric>) -> Run {
        let agreed = fabric.unwrap_or(&Threads).agree(Err(trouble));
        let outcome = stillborn(agreed.expect_err("this rank has trouble"));
        Run { outcome, execution: planned(flags), roster: Roster::default() }
    }
}

/// As far as the flags alone tell.
fn planned(flags: &Overrides) -> Execution {
    Execution {
        protocol: flags.protocol.unwrap_or(Protocol::Sequential),
        clock: flags.clock.unwrap_or(Clock::Cpu),
        seed: flags.seed.unwrap_or(DEFAULT_SEED),
        latency: 0,
        threads: 1,
        ranks: 1,
        run_seconds: 0.0,
        cpu_seconds: 0.0,
        work: 0,
        sync: SyncCounts::default(),
    }
}

pub fn run(job: &Job, observer: &mut dyn Observer) -> Run {
    let watch = Arc::new(Watch::new(job.limits.clone()));
    let mut execution = planned(&job.overrides);
    let prepared = (job.code)(Variant::Setup).and_then(|code| {
        let world = watch
            .over_one(code.stack_bytes(), || set_up(job, &*code, &watch, &mut execution.seed))??;
        let variant = Variant::for_agents(world.settings.clock, world.settings.protocol);
        let timed = match world.settings.clock {
            Clock::Cpu => Variant::for_agents(Clock::Cpu, Protocol::Sequential),
            _ => variant,
        };
        Ok((world, (job.code)(variant)?, (job.code)(timed)?))
    });
    let (world, code, plain) = match prepared {
        Ok(prepared) => prepared,
        Err(trouble) => {
            return Run { execution, ..Run::unstarted(trouble, &job.overrides, job.fabric) };
        }
    };
    let fabric = job.fabric.unwrap_or(&Threads);
    let settings = &world.settings;
    (execution.protocol, execution.clock) = (settings.protocol, settings.clock);
    execution.latency = settings.network.latency;

    let names: Vec<String> =
        job.program.messages.iter().map(|message| message.name.clone()).collect();
    observer.begin(&world.roster, &names, settings.until);
    let traces = observer.traces();
    let tracker = job.problem.as_deref().map(|it| Tracker::new(it, settings.network.least_delay()));
    let mut collector = Collector { observer, tracker, waiting: Vec::new(), left_over: 0 };
    execution.ranks = fabric.ranks();
    let script = Script::new(&world, &*code, &*plain);
    let stack_bytes = code.stack_bytes().max(plain.stack_bytes());
    let parts = if settings.protocol == Protocol::Sequential && execution.ranks > 1 {
        let message = "the sequential protocol cannot run on several ranks".into();
        fabric.agree(Ok(())).and(Err(Trouble { status: Status::Error, message, chain: Vec::new() }))
    } else if settings.protocol == Protocol::Sequential {
        watch.over_one(stack_bytes, || {
            sequential::run(Kernel::new(&script, 0..world.roster.agents(), traces), &mut collector)
        })
    } else {
        execution.threads =
            parallel::threads_for(job.threads, world.roster.agents(), fabric.ranks());
        parallel::run(&script, stack_bytes, fabric, execution.threads, &mut collector)
    };
    let outcome = parts.map_or_else(stillborn, |parts| {
        (execution.run_seconds, execution.sync) = (parts.run_seconds, parts.sync);
        execution.work =
            parts.tallies.iter().map(|tally| tally.totals.work).fold(0, i64::saturating_add);
        execution.cpu_seconds = parts.tallies.iter().map(|tally| tally.cpu_seconds).sum();
        parts.outcome(&world, collector.tracker)
    });
    Run { outcome, execution, roster: world.roster.clone() }
}

/// The outcome of a run that failed before its first step.
fn stillborn(Trouble { status, message, chain }: Trouble) -> Outcome {
    Outcome {
        status,
        failure: Some(Failure { message, agent: None, time: 0, chain }),
        simulated_time: 0,
        steps: 0,
        messages: Messages::default(),
        metrics: Vec::new(),
        blocked: Vec::new(),
        solution: None,
        digest: 0,
    }
}
