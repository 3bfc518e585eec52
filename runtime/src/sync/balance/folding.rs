//! How many workers should be active.
//!
//! No estimate is good enough to decide that, so an estimate only suggests a trial: one short term
//! on another number of workers, whose measured rate decides. A trial that is lost has cost time,
//! and the next one waits until that cost is a small share of the time since.

use crate::costs::Costs;
use crate::sync::frame::Progress;

/// About how long a trial lasts.
pub(super) const TRIAL_NS: u64 = 1_000_000;
/// The share of the run that may go on lost trials.
const REGRET: f64 = 0.03;
/// Fewer workers are tried if each would have to be less than so many times as fast as now seems.
const DOUBT: f64 = 1.3;
/// They are also tried without such doubt, but so many times more seldom, since the estimate cannot
/// see that cores slow each other down.
const SELDOM: u64 = 4;
/// More workers must be so much faster, since they use more of the machine.
const MARGIN: f64 = 1.03;

/// What the active workers have done in a term.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Term {
    pub workers: usize,
    pub events: u64,
    pub ns: f64,
    /// The machine model's ns of useful work in each measured ns. It compares two terms.
    pub rate: f64,
    /// An estimate of the speed-up over one worker.
    pub speedup: f64,
}

impl Term {
    pub(super) fn between(before: &[Progress], after: &[Progress], costs: &Costs) -> Term {
        let mut term = Term { workers: after.len(), ..Term::default() };
        for (before, after) in before.iter().zip(after) {
            let done = after.activity.since(&before.activity);
            let ns = after.now_ns.saturating_sub(before.now_ns).max(1) as f64;
            let busy_share = (1.0 - (after.waiting_ns - before.waiting_ns) as f64 / ns).max(0.0);
            (term.events, term.ns) = (term.events + done.events, term.ns.max(ns));
            term.rate += costs.useful(&done) / ns;
            term.speedup += busy_share * costs.useful(&done) / costs.total(&done).max(1.0);
        }
        term
    }
}

pub(super) struct Folding {
    most: usize,
    /// The last term that was no trial.
    last: Term,
    /// During a trial: the rate to beat, and the trial's time so far.
    trial: Option<(f64, f64)>,
    /// When a trial was last decided, and how long the next must wait.
    rest: Option<(u64, u64)>,
    /// The estimate when a trial was last decided. A fall to half of it calls for another at once.
    decided_speedup: f64,
    /// Where both fewer and more workers might pay, they take turns.
    tried_fewer: bool,
}

impl Folding {
    pub(super) fn new(most: usize) -> Folding {
        let last = Term::default();
        Folding { most, last, trial: None, rest: None, decided_speedup: 1.6, tried_fewer: false }
    }

    pub(super) fn drop_trial(&mut self) {
        self.trial = None;
    }

    /// Gives the number of workers for the next term.
    pub(super) fn review(&mut self, term: Term, now: u64, migration_ns: u64) -> usize {
        let migrations = 2.0 * migration_ns as f64;
        if let Some((to_beat, spent)) = self.trial.take() {
            let is_more = term.workers > self.last.workers;
            let wins = term.rate > to_beat * if is_more { MARGIN } else { 1.0 / MARGIN };
            // Caches are cold after a migration, so a trial that is not far behind gets a second term.
            let is_close = term.rate > to_beat * if is_more { 0.5 } else { 0.7 };
            if !wins && spent == 0.0 && is_close {
                self.trial = Some((to_beat, term.ns));
                return term.workers;
            }
            // A trial may be won by a mishap, so the old number is tried again sooner.
            let shortfall =
                1.0 - term.rate.min(to_beat) / term.rate.max(to_beat).max(f64::MIN_POSITIVE);
            let loss = (shortfall * (spent + term.ns) + migrations) * if wins { 0.25 } else { 1.0 };
            self.rest = Some((now, (loss / REGRET) as u64));
            self.last = if wins { term } else { self.last };
            self.decided_speedup = self.last.speedup;
            return self.last.workers;
        }
        let earlier = std::mem::replace(&mut self.last, term);
        // One bad term may be the system's doing.
        let best = |of: fn(&Term) -> f64| {
            if earlier.workers == term.workers { of(&term).max(of(&earlier)) } else { of(&term) }
        };
        let speedup = best(|term| term.speedup);
        let first_trial_ns = ((TRIAL_NS as f64 / 2.0 + migrations) / REGRET) as u64;
        let (since, rest) = self.rest.unwrap_or((0, first_trial_ns));
        let is_due = now >= since + rest;
        let has_fallen = speedup < self.decided_speedup / 2.0;
        let is_doubtful = speedup < DOUBT * (term.workers / 2) as f64 && (is_due || has_fallen);
        let may_fold = is_doubtful || term.workers > 1 && now >= since + SELDOM * rest;
        let may_spread = term.workers < self.most && is_due;
        if !may_fold && !may_spread {
            return term.workers;
        }
        self.tried_fewer = may_fold && !(may_spread && self.tried_fewer);
        self.trial = Some((best(|term| term.rate), 0.0));
        if self.tried_fewer { (speedup as usize).clamp(1, term.workers / 2) } else { self.most }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The work done in a second of 1 ms terms, where `speed` gives the true speed-up by time and
    /// number of workers, which is also the estimate.
    fn work(most: usize, speed: impl Fn(u64, usize) -> f64) -> f64 {
        let (mut folding, mut workers, mut done) = (Folding::new(most), most, 0.0);
        for ms in 1..=1_000 {
            let rate = if workers == 1 { 1.0 } else { speed(ms, workers) };
            let term = Term { workers, events: 1_000, ns: 1e6, rate, speedup: rate };
            done += rate / 1_000.0;
            workers = folding.review(term, ms * 1_000_000, 50_000);
        }
        done
    }

    #[test]
    fn work_without_parallelism_runs_nearly_as_on_one_worker() {
        assert!(work(2, |_, _| 0.01) > 0.96);
        assert!(work(64, |_, _| 0.01) > 0.96);
    }

    #[test]
    fn work_that_gains_stays_spread() {
        assert!(work(2, |_, _| 1.8) > 1.77);
        assert!(work(2, |_, _| 1.2) > 1.16);
    }

    #[test]
    fn it_follows_a_change_either_way() {
        assert!(work(2, |ms, _| if ms < 500 { 0.1 } else { 2.0 }) > 1.4);
        assert!(work(2, |ms, _| if ms < 500 { 2.0 } else { 0.1 }) > 1.45);
    }
}
