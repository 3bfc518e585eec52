//! The sequential protocol: one worker runs every event in order.

use crate::event::Key;
use crate::kernel::Kernel;
use crate::machine::Host;
use crate::record::{Collector, MOST_HELD, Record};
use crate::results::{Parts, Verdict};
use crate::watch::Watch;

/// Shows the records of a worker that nothing can overtake.
pub(crate) struct Publisher<'a, 'c> {
    pub collector: &'a mut Collector<'c>,
    pub watch: &'a Watch,
    pub beats: u64,
}

impl Publisher<'_, '_> {
    #[inline]
    fn is_due(&self, records: &[Record]) -> bool {
        self.beats != self.watch.beats() || records.len() >= MOST_HELD
    }

    pub(crate) fn publish(&mut self, records: &mut Vec<Record>, bound: Key) {
        self.collector.waiting.append(records);
        let beats = self.watch.beats();
        let is_beat = std::mem::replace(&mut self.beats, beats) != beats;
        if is_beat || self.collector.is_full() {
            self.collector.release(bound);
        }
        if is_beat {
            self.collector.observer.progress(bound.time);
        }
    }
}

impl Host for Publisher<'_, '_> {
    fn poll(&mut self, at: Key, records: &mut Vec<Record>) -> bool {
        if self.is_due(records) {
            self.publish(records, at.next());
        }
        true
    }
}

pub(crate) fn run(mut kernel: Kernel, collector: &mut Collector) -> Parts {
    let world = kernel.stage.world;
    // It is due at once, so that no event runs after a halt that came while agents were made.
    let mut publisher = Publisher { collector, watch: &world.watch, beats: u64::MAX };
    let (mut parts, mut halt) = (Parts::default(), None);
    let began = std::time::Instant::now();
    while let Some(event) = kernel.next() {
        if publisher.is_due(&kernel.stage.machine.records) {
            publisher.publish(&mut kernel.stage.machine.records, event.key());
            halt = world.watch.halt().map(|status| (status, event.key()));
            if halt.is_some() {
                break;
            }
        }
        parts.sync.events += 1;
        kernel.run(event, &mut publisher);
    }
    parts.run_seconds = began.elapsed().as_secs_f64();

    let mut verdict = Verdict::of(vec![kernel.survey(halt.is_some())], halt, world);
    publisher.collector.waiting.append(&mut kernel.stage.machine.records);
    publisher.collector.end_steps(&verdict);
    if verdict.status.reached_its_end() {
        verdict.fail(kernel.finish(verdict.time, &mut publisher));
        publisher.collector.waiting.append(&mut kernel.stage.machine.records);
        publisher.collector.close(Key::NEVER);
    }
    parts.tallies.push(kernel.tally(verdict.status.is_halt()));
    kernel.dismiss();
    Parts { verdict, ..parts }
}
