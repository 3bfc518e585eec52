//! The sequential protocol: one worker runs every event in order.
//!
//! It is also what any protocol comes to when all the agents are on one worker.

use super::collector::MOST_HELD;
use super::worker::{Protocol, Worker};
use crate::event::Key;
use crate::placement::Address;

/// It looks up from its events about so often, since folded workers may be due for a trial.
const TURN_NS: u64 = 100_000;
const MOST_EVENTS_IN_A_TURN: u32 = 1 << 12;

#[derive(Default)]
pub(super) struct Sequential {
    /// In the last turn.
    events: u32,
}

impl Protocol for Sequential {
    fn advance(&mut self, worker: &mut Worker) {
        let began = worker.now();
        let Worker { cluster, exchange, .. } = worker;
        let watch = &*exchange.world.watch;
        cluster.kernel.pending.safe = Key::NEVER;
        for _ in 0..if watch.halt().is_some() { 0 } else { self.events.max(1) } {
            let Some(event) = cluster.kernel.pending.next() else { break };
            cluster.run(event, Address::alone(event.target()), exchange);
            if cluster.kernel.machine.records.len() >= MOST_HELD {
                break;
            }
        }
        let is_short = worker.now().saturating_sub(began) < TURN_NS;
        self.events =
            if is_short { 2 * self.events + 1 } else { self.events / 2 }.min(MOST_EVENTS_IN_A_TURN);
        worker.await_round();
        worker.sample(|| None);
    }
}
