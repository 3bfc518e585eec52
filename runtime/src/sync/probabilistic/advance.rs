//! How likely an event past the forecast is to run, where the model leaves that to the protocol.
//!
//! The odds are even at a distance called the reach, and fall off on a logistic curve of the
//! distance's logarithm. The reach moves to where running ahead spares as much waiting as undoing
//! costs. Only events near it count as waiting spared, since only they would have had to wait. So
//! a process that sits idle before a far timeout learns nothing that would make it run that.

/// In mean gaps.
const FIRST_REACH: f32 = 2.0;
const REACH: std::ops::RangeInclusive<f32> = 1.0 / 64.0..=1e6;
/// The share by which the reach grows for each event's time that it has spared.
const GROWTH: f32 = 1.0 / 32.0;
/// An event is near the reach from this share of it on.
const NEAR: f32 = 0.5;

pub(super) struct Curve {
    reach: f32,
}

impl Curve {
    pub(super) fn new() -> Curve {
        Curve { reach: FIRST_REACH }
    }

    /// `distance` is how far the event lies past the forecast, in mean gaps. A forecast that
    /// has been reliable makes the curve steep, and one that has not makes it flat.
    #[inline]
    pub(super) fn probability(&self, distance: f32, confidence: f32) -> f32 {
        let square = (distance / self.reach).powi(2);
        let flat = square * square;
        1.0 / (1.0 + flat * (1.0 - confidence + confidence * flat * flat))
    }

    #[inline]
    pub(super) fn note_run(&mut self, distance: f32) {
        if distance > NEAR * self.reach {
            self.reach = (self.reach * (1.0 + GROWTH)).min(*REACH.end());
        }
    }

    /// `cost` is in events' times.
    pub(super) fn note_rollback(&mut self, cost: f32) {
        self.reach = (self.reach / (1.0 + (GROWTH * cost).min(3.0))).max(*REACH.start());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_odds_are_even_at_the_reach_and_fall_faster_with_more_confidence() {
        let at =
            |reaches: f32, confidence| Curve::new().probability(reaches * FIRST_REACH, confidence);
        assert_eq!([at(0.0, 0.0), at(1.0, 0.0), at(1.0, 1.0)], [1.0, 0.5, 0.5]);
        assert!(at(0.8, 1.0) > at(0.8, 0.0) && at(1.2, 1.0) < at(1.2, 0.0));
        assert!(at(1e3, 0.0) < 1e-9);
    }

    #[test]
    fn the_reach_grows_only_by_events_near_it_and_shrinks_by_the_cost_of_undoing() {
        let mut curve = Curve::new();
        (0..1_000).for_each(|_| curve.note_run(0.1));
        assert_eq!(curve.reach, FIRST_REACH);
        (0..32).for_each(|_| curve.note_run(curve.reach));
        let grown = curve.reach;
        assert!(grown > 2.0 * FIRST_REACH);
        curve.note_rollback(32.0);
        assert_eq!(curve.reach, grown / 2.0);
    }
}
