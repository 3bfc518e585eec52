//! How many events a worker runs between two turns to the other workers. A turn costs about a
//! microsecond for each of them, and a late one costs rollbacks. Also how far it runs ahead.

use std::ops::RangeInclusive;

use crate::outcome::SyncCounts;

/// The wall time between turns, for each other worker.
const TURN_NS: RangeInclusive<u64> = 6_000..=32_000;
/// Where workers share cores, a turn may cost a switch of threads.
const CROWDED_TURN_NS: u64 = 500_000;
const LONGEST_STRETCH: u64 = 1 << 12;
/// The pace is reviewed after so many events, and quickens if one in `UNDONE_SHARE` was undone.
const REVIEW_EVENTS: u64 = 256;
const UNDONE_SHARE: u64 = 16;
/// A worker waits when it has so many uncommitted events for each doubling of the workers.
const MOST_UNCOMMITTED: usize = 1 << 9;

pub(super) struct Pace {
    /// The uncommitted events that it may have. Where workers share cores, what one undoes has
    /// taken another's time, so there this shrinks while much is undone.
    pub reach: usize,
    reaches: RangeInclusive<usize>,
    /// The wall time of a recent event.
    pub event_ns: u64,
    turn_ns: u64,
    allowed: RangeInclusive<u64>,
    /// Events run and undone at the last review.
    reviewed: (u64, u64),
}

impl Pace {
    pub(super) fn new(workers: usize, is_crowded: bool) -> Pace {
        let allowed = match workers as u64 - 1 {
            others @ 1.. if !is_crowded => others * TURN_NS.start()..=others * TURN_NS.end(),
            _ => CROWDED_TURN_NS..=CROWDED_TURN_NS,
        };
        let turn_ns = *allowed.start();
        let reach = MOST_UNCOMMITTED * workers.next_power_of_two().ilog2() as usize;
        let reaches = if is_crowded { reach.min(2)..=reach } else { reach..=reach };
        Pace { reach, reaches, event_ns: turn_ns, turn_ns, allowed, reviewed: (0, 0) }
    }

    pub(super) fn stretch(&self) -> u64 {
        (self.turn_ns / self.event_ns).clamp(1, LONGEST_STRETCH)
    }

    /// After a stretch whose events took `each_ns`.
    pub(super) fn note(&mut self, each_ns: u64, counts: &SyncCounts) {
        // One preemption must not slow the pace for long.
        self.event_ns = (3 * self.event_ns + each_ns.min(4 * self.event_ns + 64)).div_ceil(4);
        let (run, undone) =
            (counts.events - self.reviewed.0, counts.rolled_back_events - self.reviewed.1);
        if run >= REVIEW_EVENTS {
            self.reviewed = (counts.events, counts.rolled_back_events);
            let quarters = if undone * UNDONE_SHARE > run { 3 } else { 5 };
            let (turn_ns, reach) =
                (self.turn_ns * quarters / 4, (self.reach * quarters as usize + 2) / 4);
            self.turn_ns = turn_ns.clamp(*self.allowed.start(), *self.allowed.end());
            self.reach = reach.clamp(*self.reaches.start(), *self.reaches.end());
        }
    }
}
