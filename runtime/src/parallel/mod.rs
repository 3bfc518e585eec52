//! What the three parallel protocols share: the division of agents, the transport, rounds of
//! global virtual time, and the gathering of results.

mod closing;
mod frame;
mod inbox;
pub(crate) mod link;
#[cfg(all(test, loom))]
mod model_check;
pub(crate) mod rounds;
mod threads;
mod transport;

use std::sync;

pub use crate::machine::Trouble;
pub use threads::{Threads, cores};
pub use transport::{Fabric, Transport};

use crate::kernel::{Kernel, Script};
use crate::probabilistic::Forecaster;
use crate::record::Collector;
use crate::results::Parts;
use crate::settings::Protocol;
use crate::{conservative, optimistic};
use link::Link;

/// How many workers a rank starts. One without agents would only slow the rounds down.
pub(crate) fn threads_for(wanted: Option<usize>, agents: u32, ranks: usize) -> usize {
    wanted.unwrap_or_else(cores).min((agents as usize).div_ceil(ranks)).max(1)
}

/// Runs this rank's workers. Only rank 0 gets more of the results than their status.
pub(crate) fn run(
    script: &Script,
    stack_bytes: usize,
    fabric: &dyn Fabric,
    threads: usize,
    collector: &mut Collector,
) -> Result<Parts, Trouble> {
    let world = script.world;
    let agents = world.roster.agents();
    let workers = (threads * fabric.ranks()) as u64;
    let first_agents: Vec<u32> =
        (0..workers).map(|worker| (u64::from(agents) * worker / workers) as u32).collect();
    let traces = collector.observer.traces();
    let mut collector = (fabric.rank() == 0).then_some(collector);

    let tasks = (fabric.rank() * threads..).zip(fabric.connect(threads)).map(|(me, transport)| {
        let (collector, first_agents) = (collector.take(), &first_agents);
        move || {
            let ids = first_agents[me]..first_agents.get(me + 1).copied().unwrap_or(agents);
            let mut kernel = Kernel::new(script, ids, traces);
            let mut link = Link::new(transport, world, (me, first_agents), collector, traces);
            let began = std::time::Instant::now();
            let last_round = match world.settings.protocol {
                Protocol::Optimistic => optimistic::run(&mut kernel, &mut link, None),
                Protocol::Probabilistic => {
                    let forecaster = Forecaster::new(&link);
                    optimistic::run(&mut kernel, &mut link, Some(forecaster))
                }
                Protocol::Conservative | Protocol::Sequential => {
                    conservative::run(&mut kernel, &mut link)
                }
            };
            let run_seconds = began.elapsed().as_secs_f64();
            let parts = closing::close(&mut kernel, &mut link, last_round);
            kernel.dismiss();
            Parts { run_seconds, ..parts }
        }
    });
    world
        .watch
        .over(stack_bytes, tasks, |ready| fabric.agree(ready))
        .map(|mut parts| parts.swap_remove(0))
}
