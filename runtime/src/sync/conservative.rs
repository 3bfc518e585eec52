//! The conservative protocol: run what lies within the lookahead of the earliest event anywhere,
//! exchange what was sent, and agree on the next earliest. An idle stretch costs one round.

use super::worker::{Protocol, Worker};

/// A window ends early after so many events, which bounds what waits to be sent and shown.
const MOST_EVENTS_IN_A_WINDOW: u32 = 1 << 16;

pub(super) struct Conservative;

impl Protocol for Conservative {
    fn advance(&mut self, worker: &mut Worker) {
        let (watch, safe) = (&*worker.exchange.world.watch, worker.exchange.gvt.safe);
        for _ in 0..MOST_EVENTS_IN_A_WINDOW {
            let next = worker.cluster.kernel.pending.next();
            let Some(event) = next.filter(|event| event.key() < safe) else { break };
            if watch.halt().is_some() {
                break;
            }
            worker.run(event, worker.cluster.address(event.target()));
            if worker.exchange.has_listened {
                // A long step has taken part in the rounds, and the window may have moved on.
                return worker.deliver();
            }
        }
        worker.sample(|| None);
        worker.await_round();
    }
}
