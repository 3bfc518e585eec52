//! A bounded sample of the events that a worker runs, from which a better placement is sought.
//!
//! An event is in the sample if its hash lies below a threshold. So an undone event can be found
//! and counted out again, and a full sample is thinned by lowering the threshold.

use serde::{Deserialize, Serialize};

use crate::event::{Event, tag};

/// What one sampled event stands for. The numbers are negative if it was undone.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Flow {
    /// Ids, which are the same for what an agent posts to itself.
    pub source: u32,
    pub target: u32,
    pub events: f32,
    pub work: f32,
    /// Of the link, where links differ.
    pub latency: f32,
    /// Half of the sample is kept from the search, to test what that finds.
    pub is_held_out: bool,
}

#[derive(Default)]
pub(crate) struct Sampler {
    /// Zero takes none.
    threshold: u32,
    most: usize,
    /// With their hashes, each as if it stood only for itself.
    flows: Vec<(u32, Flow)>,
}

#[inline(always)]
fn hash(event: &Event) -> u32 {
    let word = event.time as u64 ^ event.high.rotate_left(24) ^ event.low;
    (word.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

impl Sampler {
    pub(crate) fn new(most: usize) -> Sampler {
        Sampler { threshold: u32::MAX, most, flows: Vec::new() }
    }

    #[inline(always)]
    pub(crate) fn wants(&self, event: &Event) -> bool {
        self.threshold != 0 && hash(event) < self.threshold
    }

    /// `times` is 1 for an event that has run, and -1 for one that is undone.
    #[cold]
    #[inline(never)]
    pub(crate) fn note(&mut self, event: Event, work: u64, times: f32) {
        let (hash, target) = (hash(&event), event.target());
        let source = if event.tag() == tag::WAKE { target } else { event.sender() };
        let (work, is_held_out) = (work as f32 * times, hash & 1 == 1);
        let flow = Flow { source, target, events: times, work, latency: 0.0, is_held_out };
        self.flows.push((hash, flow));
        if self.flows.len() > self.most {
            self.threshold /= 2;
            self.flows.retain(|&(hash, _)| hash < self.threshold);
        }
    }

    /// Gives the sample, and begins another of at most so many events.
    pub(crate) fn take(&mut self, most: usize) -> Vec<Flow> {
        let weight = u32::MAX as f32 / self.threshold.max(1) as f32;
        (self.threshold, self.most) = (self.threshold.max(1 << 12).saturating_mul(2), most);
        let weighted = |(_, flow): (u32, Flow)| Flow {
            events: flow.events * weight,
            work: flow.work * weight,
            ..flow
        };
        self.flows.drain(..).map(weighted).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::Key;
    use crate::instant::Instant;

    #[test]
    fn a_thinned_sample_estimates_the_events_that_were_kept() {
        let mut sampler = Sampler::new(2_000);
        for (count, times) in [(100_000, 1.0), (25_000, -1.0)] {
            for at in 0..count {
                let event = Event::new(Key::new(Instant::at(at * 1_000), 3), 5, at as u64, 0, 0);
                if sampler.wants(&event) {
                    sampler.note(event, 10, times);
                }
            }
        }
        let flows = sampler.take(2_000);
        let events: f32 = flows.iter().map(|flow| flow.events).sum();
        assert!(flows.len() <= 2_000);
        assert!((65_000.0..85_000.0).contains(&events), "{events}");
    }
}
