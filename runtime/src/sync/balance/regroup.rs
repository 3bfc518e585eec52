//! Changing to a new placement, once all active workers have paused between events.
//!
//! Each undoes what is not yet certain, and waits until all anti-messages are in. Then nothing is
//! on its way and no process has a history, so agents can move with just their pending events.

use std::ops::ControlFlow::{Break, Continue};

use crate::event::Key;
use crate::sync::frame::{Balance, Note, Plan};
use crate::sync::worker::Worker;

pub(in crate::sync) fn regroup(worker: &mut Worker, plan: Plan) {
    let bound = worker.irrevocable();
    worker.cluster.settle(bound);
    worker.cluster.rollbacks.clear();
    worker.export_anti_messages();
    // An agent's records must reach the collector before those that it makes elsewhere.
    worker.exchange.show(worker.cluster.output());
    let [before, after] = plan.active;
    worker.exchange.barrier(before);
    worker.deliver();
    if worker.exchange.delivery.me == 0 {
        let present = worker.cluster.kernel.pending.placement.assignment();
        worker.exchange.counts.migrations += u64::from(present != plan.assignment);
        for sleeper in before..after {
            let note = Note::Balance(Balance::Wake(plan.clone(), worker.exchange.gvt.value));
            worker.exchange.delivery.tell(sleeper, note);
        }
        worker.exchange.flush();
    }
    migrate(worker, &plan);
}

/// A folded worker sleeps until it gets agents again, which is what this gives, or the run ends.
pub(in crate::sync) fn sleep(worker: &mut Worker) -> bool {
    let waited = worker.exchange.waiting_ns;
    let note = worker.exchange.await_note(|note| match note {
        Note::Balance(Balance::Wake(..)) | Note::Finish(..) => Break(note),
        _ => Continue(note),
    });
    worker.exchange.counts.folded_seconds += (worker.exchange.waiting_ns - waited) as f64 * 1e-9;
    let Note::Balance(Balance::Wake(plan, gvt)) = note else {
        worker.exchange.delivery.notes.push_front(note);
        return false;
    };
    (worker.exchange.gvt.value, worker.exchange.active) = (gvt, plan.active[1]);
    migrate(worker, &plan);
    true
}

fn migrate(worker: &mut Worker, plan: &Plan) {
    let Worker { cluster, exchange, .. } = worker;
    let placement = cluster.kernel.pending.placement.reassigned(exchange.world, &plan.assignment);
    for (to, migrants) in cluster.emigrate(placement) {
        if to != exchange.delivery.me {
            exchange.counts.migrated_agents += migrants.agents() as u64;
        }
        cluster.kernel.activity.messages += 2 * migrants.items() as u64;
        exchange.delivery.tell(to, Note::Migrants(migrants));
    }
    worker.now();
    let Worker { cluster, exchange, .. } = worker;
    exchange.barrier(plan.active[0].max(plan.active[1]));
    // Nobody waits for a worker that is folded away, so what it has is for a later placement.
    let (mut groups, is_active) = (Vec::new(), exchange.delivery.me < plan.active[1]);
    for note in std::mem::take(&mut exchange.delivery.notes) {
        match note {
            Note::Migrants(migrants) if is_active => groups.push(migrants),
            other => exchange.delivery.notes.push_back(other),
        }
    }
    cluster.immigrate(groups);
    exchange.delivery.least_sent = Key::NEVER;
    worker.take_up_placement(plan.active[1]);
    // Only now, since a quicker worker may already have sent to the agents that have just come.
    worker.deliver();
}
