//! All that a protocol knows of other workers, be they threads, ranks or emulated processors.

mod emulation;
mod inbox;
#[cfg(all(test, loom))]
mod model_check;
mod reduction;
mod threads;

use std::sync;
use std::time::Duration;

pub(super) use emulation::emulate;
pub use reduction::Reduction;
pub use threads::Threads;

use super::gvt::Report;
pub use crate::costs::Activity;
use crate::outcome::Trouble;

/// One worker's end. What it sends to one peer arrives whole and in order, as in MPI.
pub trait Transport {
    /// Never waits for a peer that is itself sending, so no cycle of full queues can form.
    fn send(&mut self, worker: usize, words: &[u64]);

    /// Adds to a round among the first so many workers. Once all of them have, each receives the
    /// frame of the merged report, after all that was sent to it before the contributions.
    fn contribute(&mut self, report: Report, participants: usize);

    /// As `contribute`, if all the others already have and this is cheap to learn. The caller then
    /// sends them the result's frame itself, so that it can go in one batch with its last events.
    fn complete_round(&mut self, _: Report, _participants: usize) -> Option<Report> {
        None
    }

    /// Appends whatever has arrived.
    fn receive(&mut self, into: &mut Vec<u64>);

    /// Returns when something may have arrived, or after about `patience`. A wait that is likely
    /// to be brief may keep its core busy.
    fn wait(&mut self, patience: Duration, is_brief: bool);

    /// Wall time in ns, by which the worker paces itself.
    fn now(&mut self) -> u64;

    /// Learns what the worker has done so far.
    fn account(&mut self, _: &Activity) {}
}

/// Connects the workers of a run. Each rank has the same number, and rank 0 has the first.
pub trait Fabric: Sync {
    fn rank(&self) -> usize {
        0
    }

    fn ranks(&self) -> usize {
        1
    }

    /// How many of this rank's workers can run at once.
    fn cores(&self) -> usize;

    /// The ends of this rank's workers.
    fn connect(&self, threads: usize) -> Vec<Box<dyn Transport + Send + '_>>;

    /// Each rank calls it once: when its workers are ready, or it knows that they never will be.
    /// If any rank has trouble, all get the same.
    fn agree(&self, own: Result<(), Trouble>) -> Result<(), Trouble> {
        own
    }
}
