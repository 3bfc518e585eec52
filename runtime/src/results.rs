//! Putting the workers' parts together as one outcome.

use crate::event::Key;
use crate::kernel::{Failing, Survey, Tally};
use crate::outcome::{Blocked, Failure, Messages, Metric, Outcome, Status, SyncCounts, Traffic};
use crate::program::Unit;
use crate::setup::World;
use dcop_problems::problem::Tracker;

/// Why and when a run has ended.
pub(crate) struct Verdict {
    pub status: Status,
    pub time: i64,
    /// Records from here on are not shown.
    pub bound: Key,
    failure: Option<Failure>,
    blocked: Vec<Blocked>,
}

impl Default for Verdict {
    fn default() -> Self {
        let (status, bound) = (Status::Finished, Key::NEVER);
        Verdict { status, time: 0, bound, failure: None, blocked: Vec::new() }
    }
}

impl Verdict {
    /// `halt` is the limit that has ended the run, if one has, and how far it had committed.
    pub(crate) fn of(surveys: Vec<Survey>, halt: Option<(Status, Key)>, world: &World) -> Verdict {
        let failures = surveys.iter().filter_map(|survey| survey.failure.clone());
        let mut verdict = Verdict::default();
        if let Some((status, bound)) = halt {
            let running = failures.filter(|failing| failing.status == status);
            let failure = running.min_by_key(|failing| failing.key).map(|failing| failing.failure);
            return Verdict { status, time: bound.time, bound, failure, ..verdict };
        }
        if let Some(first) = failures.min_by_key(|failing| failing.key) {
            verdict.bound = first.key.next();
            verdict.fail(Some(first));
            return verdict;
        }
        let until = world.settings.until.unwrap_or(i64::MAX);
        verdict.time =
            surveys.iter().map(|survey| survey.latest_clock.min(until)).max().unwrap_or(0);
        if surveys.iter().any(|survey| survey.any_due) {
            (verdict.status, verdict.time) = (Status::Until, until);
        }
        let mut joiners: Vec<u32> =
            surveys.iter().flat_map(|survey| survey.due_joiners.clone()).collect();
        joiners.sort_unstable();
        let blocked = surveys.into_iter().flat_map(|survey| survey.blocked);
        verdict.blocked =
            blocked.filter(|blocked| joiners.binary_search(&blocked.agent).is_err()).collect();
        verdict
    }

    pub(crate) fn fail(&mut self, failing: Option<Box<Failing>>) {
        if let Some(failing) = failing {
            (self.status, self.time) = (failing.status, failing.key.time);
            self.failure = Some(failing.failure);
        }
    }
}

#[derive(Default)]
pub(crate) struct Parts {
    pub verdict: Verdict,
    pub tallies: Vec<Tally>,
    pub sync: SyncCounts,
    pub run_seconds: f64,
}

impl Parts {
    pub(crate) fn outcome(self, world: &World, tracker: Option<Tracker>) -> Outcome {
        let (program, tallies) = (&world.program, &self.tallies);
        let sum = |of: &dyn Fn(&Tally) -> u64| tallies.iter().map(of).fold(0, u64::wrapping_add);
        let by_type = program.messages.iter().enumerate().map(|(at, message)| Traffic {
            name: message.name.clone(),
            sent: sum(&|tally| tally.traffic[at][0]),
            bytes: sum(&|tally| tally.traffic[at][1]),
        });
        let by_type: Vec<Traffic> = by_type.filter(|traffic| traffic.sent > 0).collect();
        let (sent, lost) =
            (by_type.iter().map(|traffic| traffic.sent).sum(), sum(&|tally| tally.totals.lost));
        let between = |at: usize| sum(&|tally| tally.totals.between_owners[at]);
        let messages = Messages {
            sent,
            bytes: by_type.iter().map(|traffic| traffic.bytes).fold(0, u64::wrapping_add),
            to_self: sum(&|tally| tally.totals.to_self),
            lost,
            unread: u64::saturating_sub(sent, lost + sum(&|tally| tally.totals.taken)),
            between_owners: world.counts_owners().then(|| (between(0), between(1))),
            by_type,
        };
        let metrics = program.metrics.iter().enumerate().filter_map(|(at, metric)| {
            let (first, others) = tallies.split_first()?;
            let mut whole = first.statistics[at].clone();
            others.iter().for_each(|tally| whole.merge(&tally.statistics[at]));
            let (name, is_time) = (metric.name.clone(), metric.unit == Unit::Time);
            Some(Metric { name, is_time, summary: whole.summary() })
        });
        let checks = tallies.iter().map(|tally| tally.totals.checks).fold(0, u64::saturating_add);
        let nccc = tallies.iter().map(|tally| tally.nccc).max().unwrap_or(0);
        Outcome {
            status: self.verdict.status,
            failure: self.verdict.failure,
            simulated_time: self.verdict.time,
            steps: sum(&|tally| tally.totals.steps),
            messages,
            metrics: metrics.collect(),
            blocked: self.verdict.blocked,
            solution: tracker.map(|tracker| tracker.finish(checks, nccc)),
            digest: if self.verdict.status.is_halt() { 0 } else { sum(&|tally| tally.digest) },
        }
    }
}
