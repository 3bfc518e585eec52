//! The second half of a run: it takes a world that has been set up through its protocol, and puts
//! the results together.
//!
//! A run that ends before its first step gives the same kind of result as any other, so that its
//! callers have one thing to report.

use dcop_problems::problem::Tracker;

use crate::kernel::{Kernel, Script};
use crate::machine::Trouble;
use crate::observer::Observer;
use crate::outcome::{Execution, Failure, Messages, Outcome, Status, SyncCounts};
use crate::parallel::{self, Fabric, Threads};
use crate::program::Code;
use crate::record::Collector;
use crate::roster::Roster;
use crate::sequential;
use crate::settings::{Constants, Overrides, Protocol};
use crate::setup::World;

/// A run that has ended.
pub struct Run {
    pub outcome: Outcome,
    pub execution: Execution,
    pub roster: Roster,
    /// How long it had to wait for its code. Whoever compiled that fills it in.
    pub compile_seconds: f64,
}

impl Run {
    /// A run that ends before it has a world and its code. The other ranks end with it.
    pub fn unstarted(trouble: Trouble, known: &Overrides, fabric: Option<&dyn Fabric>) -> Run {
        let agreed = fabric.unwrap_or(&Threads).agree(Err(trouble));
        let outcome = without_steps(agreed.expect_err("this rank has trouble"));
        let execution = planned(&known.or_defaults());
        Run { outcome, execution, roster: Roster::default(), compile_seconds: 0.0 }
    }
}

/// As far as the settings alone tell.
fn planned(settings: &Constants) -> Execution {
    Execution {
        protocol: settings.protocol,
        clock: settings.clock,
        seed: settings.seed,
        latency: settings.latency,
        threads: 1,
        ranks: 1,
        run_seconds: 0.0,
        cpu_seconds: 0.0,
        work: 0,
        sync: SyncCounts::default(),
    }
}

/// `code` is of the world's `variant`, and `timed` of its `timed_variant`. `fabric` connects a
/// parallel protocol's workers, if not the threads of this process.
pub fn run(
    world: &World,
    code: &dyn Code,
    timed: &dyn Code,
    fabric: Option<&dyn Fabric>,
    observer: &mut dyn Observer,
) -> Run {
    let (fabric, settings) = (fabric.unwrap_or(&Threads), &world.settings);
    let mut execution = planned(settings);
    let names: Vec<String> =
        world.program.messages.iter().map(|message| message.name.clone()).collect();
    observer.begin(&world.roster, &names, settings.until);
    let traces = observer.traces();
    let tracker =
        world.problem.as_deref().map(|it| Tracker::new(it, settings.network.least_delay()));
    let mut collector = Collector { observer, tracker, waiting: Vec::new(), left_over: 0 };
    execution.ranks = fabric.ranks();
    let script = Script::new(world, code, timed);
    let stack_bytes = code.stack_bytes().max(timed.stack_bytes());
    let parts = if settings.protocol == Protocol::Sequential && execution.ranks > 1 {
        let message = "the sequential protocol cannot run on several ranks".into();
        fabric.agree(Ok(())).and(Err(Trouble { status: Status::Error, message, chain: Vec::new() }))
    } else if settings.protocol == Protocol::Sequential {
        world.watch.over_one(stack_bytes, || {
            sequential::run(Kernel::new(&script, 0..world.roster.agents(), traces), &mut collector)
        })
    } else {
        execution.threads =
            parallel::threads_for(settings.threads, world.roster.agents(), fabric.ranks());
        parallel::run(&script, stack_bytes, fabric, execution.threads, &mut collector)
    };
    let outcome = parts.map_or_else(without_steps, |parts| {
        (execution.run_seconds, execution.sync) = (parts.run_seconds, parts.sync);
        execution.work =
            parts.tallies.iter().map(|tally| tally.totals.work).fold(0, i64::saturating_add);
        execution.cpu_seconds = parts.tallies.iter().map(|tally| tally.cpu_seconds).sum();
        parts.outcome(world, collector.tracker)
    });
    Run { outcome, execution, roster: world.roster.clone(), compile_seconds: 0.0 }
}

/// The outcome of a run that failed before its first step.
fn without_steps(Trouble { status, message, chain }: Trouble) -> Outcome {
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
