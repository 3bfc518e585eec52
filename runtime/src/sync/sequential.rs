//! The sequential protocol: one worker runs every event in order.
//!
//! It is also what any protocol comes to when all the agents are on one worker.

use super::collector::MOST_HELD;
use super::worker::{Protocol, Worker};

/// It looks up from its events after at most so many, since others may be waiting to take some.
const MOST_EVENTS_IN_A_TURN: u32 = 1 << 12;

pub(super) struct Sequential;

impl Protocol for Sequential {
    fn advance(&mut self, worker: &mut Worker) {
        let Worker { cluster, exchange, .. } = worker;
        let watch = &*exchange.world.watch;
        // Real time must not show in an emulated run.
        let (beats, heeds_beats) = (watch.beats(), !exchange.world.settings.is_emulated());
        for _ in 0..if watch.halt().is_some() { 0 } else { MOST_EVENTS_IN_A_TURN } {
            let Some(event) = cluster.kernel.pending.next() else { break };
            cluster.run(event, cluster.address(event.target()), exchange);
            let is_beat = watch.beats() != beats && heeds_beats;
            if is_beat || cluster.kernel.machine.records.len() >= MOST_HELD {
                break;
            }
        }
        worker.await_round();
        worker.sample(|| None);
    }
}
