//! How many events a worker runs between two turns to the other workers, and how far it runs ahead.
//!
//! A turn costs about a microsecond, and a late one costs rollbacks. So turns come sooner while
//! much is undone, and later while little is. This also measures what events and undoing cost.

use std::ops::RangeInclusive;

use crate::costs::Activity;

/// The wall time between turns, for each doubling of the workers.
const TURN_NS: RangeInclusive<u64> = 6_000..=32_000;
/// Where workers share cores, a turn may cost a switch of threads.
const SHARED_TURN_NS: u64 = 500_000;
const LONGEST_STRETCH: u64 = 1 << 12;
/// The pace is reviewed after so many events, and quickens if one in `UNDONE_SHARE` was undone.
const REVIEW_EVENTS: u64 = 256;
const UNDONE_SHARE: u64 = 16;
/// A worker waits when it has so many uncommitted events for each doubling of the workers.
const MOST_UNCOMMITTED: usize = 1 << 11;
/// One rollback in so many is timed.
const TIMED_ROLLBACKS: u32 = 8;
/// A worker with a core of its own wastes only time that it would have waited. One that shares a
/// core takes that time from the worker that it waits for, which is counted so many times over.
const SHARED_WASTE: f32 = 8.0;

pub(super) struct Pace {
    /// The uncommitted events that it may have. Where cores are shared, this shrinks while much
    /// is undone.
    pub reach: usize,
    reaches: RangeInclusive<usize>,
    /// The wall time of a recent event, and of undoing one.
    pub event_ns: u64,
    undo_ns: u64,
    rollbacks: u32,
    turn_ns: u64,
    allowed: RangeInclusive<u64>,
    shares_cores: bool,
    reviewed: Activity,
}

/// One preemption must not move an average for long.
fn smoothed(average: u64, latest: u64) -> u64 {
    (3 * average + latest.min(4 * average + 64)).div_ceil(4).max(1)
}

impl Pace {
    pub(super) fn new(workers: usize, shares_cores: bool, reviewed: Activity) -> Pace {
        let doublings = workers.next_power_of_two().ilog2().max(1);
        let allowed = match u64::from(doublings) {
            _ if shares_cores => SHARED_TURN_NS..=SHARED_TURN_NS,
            doublings => doublings * TURN_NS.start()..=doublings * TURN_NS.end(),
        };
        let (turn_ns, reach) = (*allowed.start(), MOST_UNCOMMITTED * doublings as usize);
        let reaches = if shares_cores { 2..=reach / 4 } else { reach..=reach };
        let (reach, event_ns) = (*reaches.end(), turn_ns);
        Pace {
            reach,
            reaches,
            event_ns,
            undo_ns: 1,
            rollbacks: 0,
            turn_ns,
            allowed,
            shares_cores,
            reviewed,
        }
    }

    pub(super) fn stretch(&self) -> u64 {
        (self.turn_ns / self.event_ns).clamp(1, LONGEST_STRETCH)
    }

    /// After a stretch whose events took `each_ns`.
    pub(super) fn note(&mut self, each_ns: u64, activity: &Activity) {
        self.event_ns = smoothed(self.event_ns, each_ns);
        let Activity { events, undone, .. } = activity.since(&self.reviewed);
        if events >= REVIEW_EVENTS {
            self.reviewed = *activity;
            let quarters = if undone * UNDONE_SHARE > events { 3 } else { 5 };
            let (turn_ns, reach) =
                (self.turn_ns * quarters / 4, (self.reach * quarters as usize + 2) / 4);
            self.turn_ns = turn_ns.clamp(*self.allowed.start(), *self.allowed.end());
            self.reach = reach.clamp(*self.reaches.start(), *self.reaches.end());
        }
    }

    pub(super) fn times_next_rollback(&mut self) -> bool {
        self.rollbacks = self.rollbacks.wrapping_add(1);
        self.rollbacks % TIMED_ROLLBACKS == 1
    }

    pub(super) fn note_undoing(&mut self, each_ns: u64) {
        self.undo_ns = smoothed(self.undo_ns, each_ns);
    }

    /// What an undone event has cost, as a multiple of the waiting that running one early spares.
    pub(super) fn cost_of_undoing(&self) -> f32 {
        let wasted = 1.0 + self.undo_ns as f32 / self.event_ns as f32;
        if self.shares_cores { wasted * SHARED_WASTE } else { wasted }
    }
}
