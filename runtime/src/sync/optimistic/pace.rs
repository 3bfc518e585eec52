//! How many events a worker runs between two turns to the other workers, and how far it runs ahead.
//!
//! A turn costs about a microsecond, and a late one costs rollbacks. So turns come sooner while
//! much is undone, and later while little is. Where the lookahead holds enough events, a turn is
//! cheaper than saving them, and one is taken as soon as the safe ones run out.

use std::ops::RangeInclusive;

use crate::costs::Activity;
use crate::sync::gvt::Gvt;

/// The wall time between turns. The longest grows with each doubling of the workers.
const TURN_NS: RangeInclusive<u64> = 6_000..=32_000;
/// Where workers share cores, a turn may cost a switch of threads.
const SHARED_TURN_NS: u64 = 500_000;
const LONGEST_STRETCH: u64 = 1 << 12;
/// The pace is reviewed after so many events, and quickens if one in `UNDONE_SHARE` was undone.
const REVIEW_EVENTS: u64 = 256;
const UNDONE_SHARE: u64 = 64;
/// A worker waits when it has so many uncommitted events for each doubling of the workers.
const MOST_UNCOMMITTED: usize = 1 << 11;
/// Saving so many events takes about as long as a turn, for each doubling of the workers.
const EVENTS_WORTH_A_TURN: f64 = 6.0;
/// One rollback in so many is timed.
const TIMED_ROLLBACKS: u32 = 8;
/// A worker that shares a core takes what it wastes from the worker that it waits for, so that is
/// counted so many times over.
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
    doublings: u32,
    /// The events within one lookahead, if they are worth a turn.
    window: Option<u64>,
    /// The totals and the GVT at the last review.
    reviewed: (Activity, i64),
}

/// One preemption must not move an average for long.
fn smoothed(average: u64, latest: u64) -> u64 {
    (3 * average + latest.min(4 * average + 64)).div_ceil(4).max(1)
}

impl Pace {
    pub(super) fn new(workers: usize, shares_cores: bool, reviewed: (Activity, i64)) -> Pace {
        let doublings = workers.next_power_of_two().ilog2().max(1);
        let allowed = match u64::from(doublings) {
            _ if shares_cores => SHARED_TURN_NS..=SHARED_TURN_NS,
            doublings => *TURN_NS.start()..=doublings * TURN_NS.end(),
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
            doublings,
            window: None,
            reviewed,
        }
    }

    /// The most events before the next turn, and the most speculative ones among them.
    pub(super) fn stretch(&self, begins_safe: bool) -> (u64, u64) {
        let events = (self.turn_ns / self.event_ns).clamp(1, LONGEST_STRETCH);
        match self.window {
            None => (events, events),
            Some(_) if begins_safe => (events, 0),
            // The others are waiting for this worker's report in order to stay safe themselves.
            Some(window) => (events, window.div_ceil(4)),
        }
    }

    /// How long a worker that keeps pace may take for the events within one lookahead.
    pub(super) fn window_ns(&self) -> u64 {
        self.window.map_or(0, |window| window.saturating_mul(self.event_ns))
    }

    /// After a stretch whose events took `each_ns`.
    pub(super) fn note(&mut self, each_ns: u64, activity: &Activity, gvt: &Gvt) {
        self.event_ns = smoothed(self.event_ns, each_ns);
        let Activity { events, undone, .. } = activity.since(&self.reviewed.0);
        if events >= REVIEW_EVENTS {
            let (_, since) = std::mem::replace(&mut self.reviewed, (*activity, gvt.value.time));
            let lookaheads = (gvt.value.time - since) as f64 / gvt.lookahead as f64;
            let window = events.saturating_sub(undone) as f64 / lookaheads;
            let is_worthwhile = window >= EVENTS_WORTH_A_TURN * f64::from(self.doublings);
            if gvt.value.time > since {
                self.window = (is_worthwhile && !self.shares_cores).then_some(window as u64);
            }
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
        // The more workers there are, the further its anti-messages spread.
        wasted * if self.shares_cores { SHARED_WASTE } else { (self.doublings as f32).sqrt() }
    }
}
