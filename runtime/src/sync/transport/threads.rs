//! The transport between the threads of one process.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::inbox::Inbox;
use super::{Fabric, Reduction, Report, Transport};
use crate::clock::Counter;
use crate::watch::cores;

/// A worker spins, then yields, and only then sleeps. Waking a thread is slow, and the system
/// tends to wake it on the core of its waker, where the two then take turns.
const SPIN_NS: u64 = 4_000;
const YIELD_NS: u64 = 3_000_000;
/// A yield that lasts this long has given the core to another process. For a while the worker
/// then sleeps instead, since a sleeper gets its core back as soon as it is woken.
const LOST_CORE_NS: u64 = 1_000_000;
const WARY_NS: u64 = 40_000_000;

pub struct Threads;

struct Shared {
    inboxes: Vec<Inbox>,
    reduction: Reduction,
    /// A worker has panicked, so the others must not wait for it.
    broken: AtomicBool,
}

struct Endpoint {
    shared: Arc<Shared>,
    me: usize,
    /// The result of a round in which it was the last to report.
    round: Option<Report>,
    wary_until: u64,
    /// Yields in close succession that lost the core. A few may be chance.
    losses: u32,
    first_tick: u64,
    counter: Counter,
}

impl Fabric for Threads {
    fn cores(&self) -> usize {
        cores()
    }

    fn connect(&self, threads: usize) -> Vec<Box<dyn Transport + Send>> {
        let inboxes = (0..threads).map(|_| Inbox::default()).collect();
        let shared = Arc::new(Shared {
            inboxes,
            reduction: Reduction::default(),
            broken: AtomicBool::new(false),
        });
        let counter = Counter::get();
        let endpoint = |me| -> Box<dyn Transport + Send> {
            let shared = shared.clone();
            Box::new(Endpoint {
                shared,
                me,
                round: None,
                wary_until: 0,
                losses: 0,
                first_tick: counter.rough(),
                counter,
            })
        };
        (0..threads).map(endpoint).collect()
    }
}

impl Endpoint {
    /// Waits without sleeping. Gives whether the wait is over.
    fn spin(&mut self, patience_ns: u64) -> bool {
        let began = self.now();
        let mut now = began;
        loop {
            let waited = now.saturating_sub(began);
            if self.shared.inboxes[self.me].has_words() || waited >= patience_ns {
                return true;
            } else if waited < SPIN_NS {
                std::hint::spin_loop();
                now = self.now();
            } else if waited < YIELD_NS && now >= self.wary_until {
                std::thread::yield_now();
                let before = std::mem::replace(&mut now, self.now());
                if now.saturating_sub(before) > LOST_CORE_NS {
                    self.note_loss(now);
                }
            } else {
                return false;
            }
        }
    }

    fn note_loss(&mut self, now: u64) {
        self.losses = if now < self.wary_until + WARY_NS { self.losses + 1 } else { 0 };
        self.wary_until = if self.losses >= 3 { now + WARY_NS } else { now };
    }
}

impl Transport for Endpoint {
    fn send(&mut self, worker: usize, words: &[u64]) {
        self.shared.inboxes[worker].put(words);
    }

    fn contribute(&mut self, report: Report, participants: usize) {
        self.round = self.shared.reduction.contribute(report, participants);
        if let Some(frame) = self.round.map(Report::to_frame) {
            (0..participants)
                .filter(|&it| it != self.me)
                .for_each(|it| self.shared.inboxes[it].put(&frame));
        }
    }

    fn complete_round(&mut self, report: Report, participants: usize) -> Option<Report> {
        self.round = self.shared.reduction.complete(report, participants);
        self.round
    }

    fn receive(&mut self, into: &mut Vec<u64>) {
        self.shared.inboxes[self.me].take(into);
        if let Some(round) = self.round.take() {
            into.extend(round.to_frame());
        }
    }

    fn wait(&mut self, patience: Duration, is_brief: bool) {
        if self.round.is_some() {
            return;
        }
        assert!(!self.shared.broken.load(Relaxed), "another worker has panicked");
        if is_brief && self.spin(patience.as_nanos() as u64) {
            return;
        }
        self.shared.inboxes[self.me].sleep(patience);
    }

    #[inline]
    fn now(&mut self) -> u64 {
        let ticks = self.counter.rough().saturating_sub(self.first_tick);
        (ticks as i64 as f64 * self.counter.ns_per_tick) as i64 as u64
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        self.shared.broken.fetch_or(std::thread::panicking(), Relaxed);
    }
}
