//! What steps leave for the outside, and the collector that shows it in the defined order.

use serde::{Deserialize, Serialize};

use crate::event::Key;
use crate::observer::{Observer, Step};
use crate::outcome::Status;
use crate::results::Verdict;
use dcop_problems::problem::{Move, Tracker};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub key: Key,
    pub entry: Entry,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Entry {
    Print(Box<str>),
    Move(Move),
    Step(Box<Step>),
}

pub(crate) struct Collector<'a> {
    pub observer: &'a mut dyn Observer,
    pub tracker: Option<Tracker<'a>>,
    /// Committed, but perhaps not yet all that precede them. Each agent's are in program order.
    pub waiting: Vec<Record>,
    /// How many the last release left waiting.
    pub left_over: usize,
}

/// So many records are shown without waiting for the watch's next beat.
pub(crate) const MOST_HELD: usize = 1 << 12;

impl Collector<'_> {
    /// Whether enough has come since the last release to pay for sorting what that left.
    pub(crate) fn is_full(&self) -> bool {
        self.waiting.len() >= MOST_HELD + 2 * self.left_over
    }

    /// Shows what the run's steps have left, before any `on finish`.
    pub(crate) fn end_steps(&mut self, verdict: &Verdict) {
        self.close(verdict.bound);
        if let Some(tracker) = &mut self.tracker {
            tracker.end(verdict.time, verdict.status != Status::Finished);
        }
    }

    /// Shows the records before `bound`, and drops the others.
    pub(crate) fn close(&mut self, bound: Key) {
        self.release(bound);
        self.waiting.clear();
    }

    /// Shows the records before `bound`. The caller knows that no more of those will come.
    pub(crate) fn release(&mut self, bound: Key) {
        self.waiting.sort_by_key(|record| record.key);
        let ready = self.waiting.partition_point(|record| record.key < bound);
        self.left_over = self.waiting.len() - ready;
        for Record { key, entry } in self.waiting.drain(..ready) {
            match entry {
                Entry::Print(line) => self.observer.print(&line),
                Entry::Step(step) => self.observer.step(&step),
                Entry::Move(what) => {
                    let tracker = self.tracker.as_mut().expect("only a problem has moves");
                    tracker.note(key.agent(), key.time, what);
                }
            }
        }
    }
}
