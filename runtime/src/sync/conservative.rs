//! The conservative protocol: run what lies within the lookahead of the earliest event anywhere,
//! exchange what was sent, and agree on the next earliest. An idle stretch costs one round.

use super::worker::{Protocol, Worker};

/// A window ends early after so many events, which bounds what waits to be sent and shown.
const MOST_EVENTS_IN_A_WINDOW: u64 = 1 << 16;

pub(super) struct Conservative;

impl Protocol for Conservative {
    fn advance(&mut self, worker: &mut Worker) {
        worker.run_safe(MOST_EVENTS_IN_A_WINDOW);
        if worker.exchange.has_listened {
            // A long step has taken part in the rounds, and the window may have moved on.
            return worker.deliver();
        }
        worker.sample(|| None);
        worker.await_round();
    }
}
