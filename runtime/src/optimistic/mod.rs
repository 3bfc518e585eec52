//! Time Warp: run ahead, and roll back when an earlier event arrives. With a `Forecaster` as its
//! brake it is the probabilistic protocol.
//!
//! A worker rolls back as a whole, so its history is a stack and one message cancels all that
//! it has wrongly sent to a peer. Events within the lookahead of the GVT save no state.

mod ledger;
mod pace;

use std::time::Duration;

use ledger::Ledger;
use pace::Pace;

use crate::event::Key;
use crate::kernel::Kernel;
use crate::machine::Host;
use crate::parallel::link::{Arrival, Link, PATIENCE};
use crate::parallel::rounds::Report;
use crate::probabilistic::Forecaster;
use crate::record::Record;

/// A worker waits when its uncommitted events have saved or made so many words.
const MOST_SAVED_WORDS: usize = 1 << 22;

/// The wall time between two turns to the other workers from within a long step.
const POLL_NS: u64 = 200_000;
/// A worker that has declined for so long expects no quick news, and sleeps.
const LONG_DECLINE_NS: u64 = 100_000;

/// Why a stretch of events has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pause {
    Turn,
    /// Only another worker can give it more to do.
    Stuck,
    Declined,
}

/// The part of a worker that also serves while a step runs.
struct Lookout<'l, 'a, 'c> {
    link: &'l mut Link<'a, 'c>,
    /// Nothing before this can arrive any more, or be cancelled, once all that has come is delivered.
    safe: Key,
    last_round: Option<Report>,
    /// The kernel's earliest failure as the running event began.
    failed: Key,
    has_abandoned: bool,
    /// It has taken in words during the running event.
    has_listened: bool,
    next_poll: u64,
    /// The event that polled last.
    polled: Key,
}

impl Lookout<'_, '_, '_> {
    /// Takes its part in the rounds and sends what waits. `next` is the least key yet to run.
    fn confer(&mut self, next: Key, records: &mut Vec<Record>) -> bool {
        let mut has_news = false;
        // Once to close the round that is open, and once in case this worker is the last in the next.
        for may_report in [true, false] {
            if let Some(round) = self.link.complete_round() {
                has_news = true;
                self.safe =
                    self.safe.max(round.gvt().horizon(self.link.world.settings.network.latency));
                self.last_round = round.is_final().then_some(round);
            }
            if may_report && self.last_round.is_none() {
                self.link.report(next, self.failed, records, self.link.gvt);
            }
        }
        self.link.flush(next.time);
        has_news
    }
}

impl Host for Lookout<'_, '_, '_> {
    fn poll(&mut self, at: Key, records: &mut Vec<Record>) -> bool {
        let is_long = std::mem::replace(&mut self.polled, at) == at;
        loop {
            let now = self.link.now();
            self.has_listened |= self.link.listen();
            // What has the same key may or may not come first. Running the event again settles it.
            self.has_abandoned = self.link.least_incoming <= at;
            if now >= self.next_poll && !self.has_abandoned {
                self.next_poll = now + POLL_NS;
                self.has_listened = true;
                self.confer(at, records);
                self.has_abandoned = self.last_round.is_some_and(|round| !round.halts);
            }
            // A step that may never really happen must not be the one to reach the memory limit.
            let watch = &self.link.world.watch;
            let holds_back = is_long && at >= self.safe && watch.is_tight();
            if !holds_back || self.has_abandoned || watch.halt().is_some() {
                return !self.has_abandoned;
            }
            self.link.wait(Duration::from_nanos(POLL_NS));
        }
    }
}

struct Worker<'k, 'w, 'l, 'a, 'c> {
    kernel: &'k mut Kernel<'w>,
    lookout: Lookout<'l, 'a, 'c>,
    ledger: Ledger,
    forecaster: Option<Forecaster>,
}

pub(crate) fn run(kernel: &mut Kernel, link: &mut Link, forecaster: Option<Forecaster>) -> Report {
    let workers = link.peers.len();
    let mut pace = Pace::new(workers, link.is_crowded());
    let safe = if workers == 1 {
        Key::NEVER
    } else {
        link.gvt.horizon(link.world.settings.network.latency)
    };
    let (last_round, failed) = (None, Key::NEVER);
    let lookout = Lookout {
        link,
        safe,
        last_round,
        failed,
        has_abandoned: false,
        has_listened: false,
        next_poll: 0,
        polled: Key::NEVER,
    };
    let mut worker = Worker { kernel, lookout, ledger: Ledger::new(workers), forecaster };

    let mut last_event = 0;
    loop {
        let (began, before) = (worker.lookout.link.now(), worker.lookout.link.counts.events);
        let pause = worker.run_stretch(&pace);
        let (now, events) = (worker.lookout.link.now(), worker.lookout.link.counts.events - before);
        if let Some(each_ns) = now.saturating_sub(began).checked_div(events) {
            pace.note(each_ns, &worker.lookout.link.counts);
            last_event = now;
        }
        let has_news = worker.take_turn();
        if let Some(round) = worker.lookout.last_round {
            worker.settle(round);
            return round;
        }
        let link = &mut *worker.lookout.link;
        let patience = match pause {
            Pause::Turn => continue,
            _ if has_news => continue,
            Pause::Declined
                if now - last_event.min(now) < LONG_DECLINE_NS && !link.is_crowded() =>
            {
                Duration::from_nanos(pace.event_ns)
            }
            Pause::Declined => Duration::from_millis(1),
            Pause::Stuck => PATIENCE,
        };
        link.wait(patience);
        worker.take_turn();
    }
}

impl Worker<'_, '_, '_, '_, '_> {
    fn run_stretch(&mut self, pace: &Pace) -> Pause {
        let Worker { kernel, lookout, ledger, forecaster } = self;
        if lookout.last_round.is_some() || lookout.link.world.watch.halt().is_some() {
            return Pause::Stuck;
        }
        for _ in 0..pace.stretch() {
            let Some(event) = kernel.next() else { return Pause::Stuck };
            lookout.failed = kernel.failed_at();
            if event.key() < lookout.safe {
                lookout.link.counts.advances.safe += u64::from(forecaster.is_some());
                kernel.run(event, lookout);
                if !kernel.stage.exports.is_empty() {
                    lookout.link.export(kernel, |_, _, _| ());
                }
            } else {
                let (uncommitted, saved_words) = kernel.history_size();
                if uncommitted >= pace.reach || saved_words >= MOST_SAVED_WORDS {
                    return Pause::Stuck;
                }
                if let Some(forecaster) = forecaster {
                    let agent_type = || kernel.agent_type(event.target());
                    if !forecaster.permits(
                        event.time,
                        agent_type,
                        &mut lookout.link.counts.advances,
                    ) {
                        return Pause::Declined;
                    }
                }
                kernel.speculate(event, lookout);
                if !kernel.stage.exports.is_empty() {
                    ledger.export(kernel, lookout.link);
                }
                if lookout.has_abandoned {
                    ledger.roll_back(kernel, lookout.link, |_| {
                        std::mem::take(&mut lookout.has_abandoned)
                    });
                }
            }
            lookout.link.counts.events += 1;
            if std::mem::take(&mut lookout.has_listened) {
                break;
            }
        }
        Pause::Turn
    }

    /// Takes in what has come, reports, sends and commits. Returns whether anything has changed.
    fn take_turn(&mut self) -> bool {
        let Worker { kernel, lookout, ledger, forecaster } = self;
        let has_words = lookout.link.listen();
        lookout.link.deliver(kernel, |link, kernel, from, arrival| {
            if let (Some(forecaster), Arrival::Event(event)) = (&mut *forecaster, &arrival) {
                forecaster.observe(from, event.time, || kernel.agent_type(event.target()));
            }
            ledger.accept(kernel, link, from, arrival);
        });
        if lookout.last_round.is_some() {
            return true;
        }
        let next = kernel.next_key();
        lookout.failed = kernel.failed_at();
        let has_round = lookout.confer(next, &mut kernel.stage.machine.records);
        if lookout.last_round.is_none() {
            ledger.commit(kernel, lookout.link, lookout.safe);
        }
        if let Some(forecaster) = forecaster {
            forecaster.review(lookout.link);
        }
        lookout.link.sample(next, forecaster.as_ref().and_then(Forecaster::last_answered));
        has_words || has_round
    }

    /// Leaves the kernel with what is committed, and with the failure that a halt has caused.
    fn settle(&mut self, round: Report) {
        let (kernel, bound) = (&mut *self.kernel, round.gvt().next());
        let running = kernel.stage.failure.clone();
        while kernel.latest_uncommitted().is_some_and(|latest| latest.key() >= bound) {
            kernel.undo_latest();
        }
        kernel.commit(bound);
        if round.halts {
            kernel.stage.failure = running;
        }
    }
}
