//! From what the stopwatch read to what a step is charged.
//!
//! A run's time is a maximum over chains of steps, so it collects every interrupt and page fault
//! that any agent met. Each reading is therefore held against the running rate of its kind of
//! step: those that begin and end at the same points and do about as much work.

use rustc_hash::FxHashMap;

use super::PointId;
use super::stopwatch::Reading;

/// A step that usually takes less is charged the mean of its kind: one reading is mostly noise.
const SHORT_NS: f64 = 2_000.0;
/// A step that may have spent more than this on what is not counted needs a reading of its own.
pub(super) const MOST_SETTLED_LEEWAY_NS: u64 = 2 * SHORT_NS as u64;
/// The first readings find caches and predictors cold, so the rate is the least of so many.
const COLD_SAMPLES: u32 = 8;
/// A short kind with so many readings needs only an occasional one.
const SETTLED_SAMPLES: u32 = 24;
/// The rate is a running mean over about so many readings.
const MEMORY: u32 = 48;
/// An interrupt comes alone. So many slow readings close together are the model's own doing.
const CONFIRMING: u32 = 3;
/// Slow readings are close together if fewer ordinary ones than this lie between them.
const CLOSE: u32 = 16;
/// The most that code is taken to lose by running for the first time.
const COLD_START_NS: f64 = 10_000.0;

/// The most that a step which usually takes `usual_ns` takes when nothing disturbs it.
fn ceiling(usual_ns: f64) -> f64 {
    1.5 * usual_ns + 300.0
}

/// A step that has run, as far as counting can describe it.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub agent: u32,
    pub from: PointId,
    pub to: PointId,
    /// Loop turns, calls, built-ins and the data that they handled, all as bytes. It is positive,
    /// and the same under every protocol.
    pub work: u64,
    /// The most that it may have spent on what `work` does not count, such as copying on write.
    pub leeway_ns: f64,
}

type KindId = (PointId, PointId, u32);

impl Step {
    #[inline]
    fn kind(&self) -> KindId {
        // The exponent and two bits of the mantissa: four classes to each doubling.
        (self.from, self.to, (self.work as f32).to_bits() >> 21)
    }
}

#[derive(Default)]
struct Kind {
    /// In ns for a unit of work.
    rate: f64,
    samples: u32,
    /// The latest readings in a row that were above the ceiling.
    slow: u32,
    /// How often a step was run again to get a reading.
    retakes: u32,
}

impl Kind {
    fn learn(&mut self, ns: f64, work: f64) {
        if self.samples < COLD_SAMPLES {
            let rate = ns.max(0.0) / work;
            self.rate = if self.samples == 0 { rate } else { self.rate.min(rate) };
        } else {
            let ceiling = ceiling(self.rate * work);
            self.slow = if ns > ceiling { self.slow.saturating_add(1) } else { 0 };
            if (1..CONFIRMING).contains(&self.slow) {
                return;
            }
            let weight = (self.samples - COLD_SAMPLES + 2).min(MEMORY);
            // What the simulator did before the step only ever slows it, by a missed branch or so.
            let ns = ns.min(1.08 * self.rate * work + 10.0);
            self.rate += (ns / work - self.rate) / f64::from(weight);
        }
        self.samples = self.samples.saturating_add(1);
    }
}

/// An agent that has lately been slow at a kind of step.
#[derive(Default)]
struct Laggard {
    /// Up by `CLOSE` for a slow reading, and down by one for an ordinary one.
    score: u32,
    /// How far the latest slow reading was above the usual time.
    excess_ns: f64,
    /// What was held back from it while it might have been an interrupt.
    owed_ns: f64,
}

impl Laggard {
    /// The part of a slow reading's excess, and of those before it, that is now charged.
    fn charge(&mut self, excess_ns: f64) -> f64 {
        // An interrupt may still come on top of a step that is slow anyway.
        let repeated = excess_ns.min(2.0 * std::mem::replace(&mut self.excess_ns, excess_ns));
        self.score = (self.score + CLOSE).min(CONFIRMING * CLOSE);
        if self.score <= (CONFIRMING - 1) * CLOSE {
            self.owed_ns += excess_ns;
            return 0.0;
        }
        repeated + std::mem::take(&mut self.owed_ns).min(f64::from(CONFIRMING - 1) * repeated)
    }
}

#[derive(Default)]
pub(super) struct Rates {
    kinds: FxHashMap<KindId, Kind>,
    laggards: FxHashMap<(u32, KindId), Laggard>,
}

impl Rates {
    /// The charge for a short step of a kind that is known well enough to need no reading.
    #[inline(always)]
    pub fn settled(&self, step: &Step) -> Option<f64> {
        let kind = self.kinds.get(&step.kind())?;
        let usual = kind.rate * step.work as f64;
        (kind.samples >= SETTLED_SAMPLES
            && usual < SHORT_NS
            && step.leeway_ns < MOST_SETTLED_LEEWAY_NS as f64)
            .then_some(usual)
    }

    /// The charge for a step whose own reading is no use, unless its kind needs a reading first.
    pub fn usual(&mut self, step: &Step) -> Option<f64> {
        let kind = self.kinds.entry(step.kind()).or_default();
        if kind.samples == 0 || kind.samples.max(kind.retakes) < CONFIRMING {
            kind.retakes += 1;
            return None;
        }
        Some(kind.rate * step.work as f64)
    }

    pub fn charge(&mut self, step: &Step, reading: Reading) -> f64 {
        let (id, work) = (step.kind(), step.work as f64);
        let kind = self.kinds.entry(id).or_default();
        kind.learn(reading.ns, work);
        if kind.samples == 1 {
            let plausible = 3.0 * work + step.leeway_ns;
            return reading.ns.min(plausible).max(reading.ns - COLD_START_NS);
        }
        let usual = kind.rate * work;
        if reading.ns <= ceiling(usual) {
            self.acquit((step.agent, id));
            return if usual < SHORT_NS { usual } else { reading.ns };
        }
        let certain = usual.max(reading.ns - reading.longest_ns) + step.leeway_ns;
        if certain >= reading.ns {
            return reading.ns;
        }
        certain + self.laggards.entry((step.agent, id)).or_default().charge(reading.ns - certain)
    }

    fn acquit(&mut self, key: (u32, KindId)) {
        if let Some(laggard) = self.laggards.get_mut(&key) {
            laggard.score -= 1;
            if laggard.score == 0 {
                self.laggards.remove(&key);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STEP: Step = Step { agent: 0, from: 2, to: 3, work: 10_000, leeway_ns: 0.0 };

    fn in_one_stretch(ns: f64) -> Reading {
        Reading { ns, longest_ns: ns }
    }

    /// Rates that have seen many steps like `STEP`, each of so many ns.
    fn used_to(ns: f64) -> Rates {
        let mut rates = Rates::default();
        (0..100).for_each(|_| _ = rates.charge(&STEP, in_one_stretch(ns)));
        rates
    }

    #[test]
    fn an_interrupt_is_not_charged_and_leaves_the_rate_as_it_was() {
        let mut rates = used_to(4_000.0);
        assert_eq!(rates.charge(&STEP, in_one_stretch(14e6)).round(), 4_000.0);
        assert_eq!(rates.usual(&STEP).map(f64::round), Some(4_000.0));
        assert_eq!(rates.charge(&STEP, in_one_stretch(4_500.0)), 4_500.0);
    }

    #[test]
    fn a_step_that_does_more_work_is_charged_its_time() {
        let longer = Step { work: 10_000_000, ..STEP };
        assert_eq!(used_to(4_000.0).charge(&longer, in_one_stretch(9e6)), 9e6);
    }

    #[test]
    fn a_step_that_is_slow_throughout_or_copies_much_is_charged_its_time() {
        let throughout = Reading { ns: 1e6, longest_ns: 1e4 };
        assert_eq!(used_to(4_000.0).charge(&STEP, throughout), 0.99e6);
        let copying = Step { leeway_ns: 8e6, ..STEP };
        assert_eq!(used_to(50.0).settled(&copying), None);
        assert_eq!(used_to(50.0).charge(&copying, in_one_stretch(1e6)), 1e6);
    }

    #[test]
    fn an_agent_that_is_slow_again_and_again_pays_for_all_its_steps() {
        let (mut rates, mut slow_total) = (used_to(4_000.0), 0.0);
        for _ in 0..10 {
            slow_total += rates.charge(&Step { agent: 7, ..STEP }, in_one_stretch(30_000.0));
            assert_eq!(rates.charge(&STEP, in_one_stretch(4_000.0)), 4_000.0);
        }
        assert_eq!(slow_total.round(), 300_000.0);
    }

    #[test]
    fn short_steps_cost_the_mean_of_readings_that_are_coarser_than_they_are() {
        let mut rates = Rates::default();
        for turn in 0..1000 {
            rates.charge(&STEP, in_one_stretch([-3.0, 7.0, 17.0][turn % 3]));
        }
        assert!((6.5..7.5).contains(&rates.settled(&STEP).unwrap()));
    }

    #[test]
    fn code_that_runs_for_the_first_time_is_not_charged_for_being_cold() {
        let tiny = Step { work: 100, ..STEP };
        assert_eq!(Rates::default().charge(&tiny, in_one_stretch(4_000.0)), 300.0);
        assert_eq!(Rates::default().charge(&tiny, in_one_stretch(1e6)), 0.99e6);
    }
}
