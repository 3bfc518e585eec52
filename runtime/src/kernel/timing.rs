//! Running a step under the `cpu` clock, so that its time is the model's and not the simulator's.
//!
//! Two things would show in a reading that a real agent never pays for. Other agents have pushed
//! its data out of the cache, so that is read again first. And Time Warp journals what a step
//! writes, at several times the cost of the write. A journalled step is therefore charged what its
//! kind usually takes. To learn that, some speculative events save a copy of their agent's values
//! beforehand, and then run the same code as a safe event does.
#![allow(unsafe_code)]

use std::cell::Cell;

use smallvec::SmallVec;

use super::script::Cue;
use super::{Kernel, Stage};
use crate::agent::Agent;
use crate::clock::{self, CpuClock, Step};
use crate::event::Event;
use crate::machine::Host;
use crate::program::{FAILED, Point, PointId, slot};
use crate::value::{Copied, Layout, Object};

/// Copying may take about this share of the time that steps are charged.
const COPYING_SHARE: f64 = 0.125;
/// The most time that can be put by for copying.
const MOST_CREDIT_NS: f64 = 1e6;
/// An agent's data is read into the cache at this rate, for the time that its step last took.
const WARMED_BYTES_PER_NS: f32 = 16.0;
/// About what a core's own cache holds.
const MOST_WARMED_BYTES: usize = 1 << 18;

pub(super) struct Timing {
    clock: CpuClock,
    /// What copying may still take.
    credit_ns: f64,
    /// A step of the running event was journalled, and its kind has no rate to charge.
    needs_reading: bool,
    last_agent: u32,
}

impl Timing {
    pub(super) fn new(points: usize) -> Timing {
        let clock = CpuClock::new(points);
        Timing { clock, credit_ns: MOST_CREDIT_NS, needs_reading: false, last_agent: u32::MAX }
    }
}

/// How a speculative event keeps its agent's lists and maps as they were.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Saving {
    Journal,
    Copy,
}

impl Kernel<'_> {
    /// As `run`, but so that the event can be undone.
    #[inline(always)]
    pub(crate) fn speculate(&mut self, event: Event, host: &mut dyn Host) {
        let copies = self.stage.timing.as_ref().is_some_and(|timing| timing.credit_ns > 0.0);
        let mut saving = if copies { Saving::Copy } else { Saving::Journal };
        loop {
            self.run_saving(event, saving, host);
            if !self.stage.timing.as_mut().is_some_and(|it| std::mem::take(&mut it.needs_reading)) {
                return;
            }
            self.take_back();
            saving = Saving::Copy;
        }
    }

    /// Undoes the event that has just run, before anyone has seen what it sent.
    #[cold]
    fn take_back(&mut self) {
        let exported = self.undo_latest();
        let Stage { exports, program, .. } = &mut self.stage;
        exports.drain(exports.len() - exported..).for_each(|it| it.release(&program.messages));
        self.next();
    }
}

impl<'w> Stage<'w> {
    /// As `execute`, and also gives the step's cost.
    #[inline(never)]
    pub(super) fn execute_timed(
        &mut self,
        agent: &mut Agent,
        from: PointId,
    ) -> (PointId, &'w Cue<'w>, i64) {
        if self.script.cues[from as usize].is_end && self.machine.depth == 0 {
            // The kernel skips such a step when it can, so it costs the same when it is run.
            let (end, cue) = self.execute(agent, from);
            return (end, cue, self.empty_step);
        }
        let is_journalled = self.machine.heap.fence != 0;
        let timing = self.timing.as_mut().expect("the clock is `cpu`");
        let is_new_agent = std::mem::replace(&mut timing.last_agent, agent.id) != agent.id;
        let sample = if is_journalled { None } else { timing.clock.sample_due(from) };
        if let Some(last_ns) = sample.filter(|_| is_new_agent) {
            self.warm(agent, from, (last_ns * WARMED_BYTES_PER_NS) as usize);
        }
        self.machine.begin_counting();
        let ((to, cue), timed) = if is_journalled {
            (self.execute(agent, from), None)
        } else {
            let step = || self.execute_plain(agent, from);
            let (ended, timed) = CpuClock::time(sample.is_some(), step);
            (ended, Some(timed))
        };
        let (work, leeway_ns) = self.machine.counted();
        let step = Step { agent: agent.id, from, to, work, leeway_ns };
        let timing = self.timing.as_mut().expect("the clock is `cpu`");
        let cost = match timed {
            Some(timed) => timing.clock.charge(step, timed),
            None if to == FAILED => 1,
            None => timing.clock.usual(&step).unwrap_or_else(|| {
                timing.needs_reading = true;
                1
            }),
        };
        timing.credit_ns = (timing.credit_ns + COPYING_SHARE * cost as f64).min(MOST_CREDIT_NS);
        (to, cue, cost)
    }

    /// Steps that are read and steps that are not share it, and so train one branch predictor.
    #[inline(never)]
    fn execute_plain(&mut self, agent: &mut Agent, from: PointId) -> (PointId, &'w Cue<'w>) {
        self.execute_by(agent, from, |cue| cue.plain_entry)
    }

    /// Reads the nearest of the agent's values into the cache.
    fn warm(&mut self, agent: &Agent, from: PointId, bytes: usize) {
        let state = Self::state(&self.states, self.program, agent);
        let references = &self.program.agents[usize::from(agent.kind)].state.references;
        let in_frame = &self.script.cues[from as usize].point.frame_references;
        std::hint::black_box(state.iter().step_by(8).map(Cell::get).fold(0, u64::wrapping_add));
        let frame = self.machine.frame();
        let roots = references.iter().map(|&at| state[at].get());
        let roots: SmallVec<_> = roots.chain(in_frame.iter().map(|&at| frame[at])).collect();
        // SAFETY: the state and the frame hold these.
        unsafe { Object::warm(roots, bytes.clamp(clock::PAGE, MOST_WARMED_BYTES)) };
    }

    /// Under `Saving::Copy`: exchanges a reference for one to a copy. History has pinned the
    /// original, or holds `held` references to it.
    fn renewed(&mut self, reference: u64, held: i64) -> u64 {
        let mut copied = Copied::default();
        // SAFETY: the caller exchanges its reference for the copy.
        let copy =
            clock::aside(|| unsafe { self.machine.heap.renew(reference, held, &mut copied) });
        let timing = self.timing.as_mut().expect("only the `cpu` clock saves by copying");
        timing.credit_ns -= 50.0 * copied.objects as f64 + copied.bytes as f64 / 8.0;
        copy
    }

    #[inline(never)]
    pub(super) fn renew_state(&mut self, agent: &Agent) {
        for &at in &self.program.agents[usize::from(agent.kind)].state.references {
            let original = Self::state(&self.states, self.program, agent)[at].get();
            let copy = self.renewed(original, 0);
            Self::state(&self.states, self.program, agent)[at].set(copy);
        }
    }

    #[inline(never)]
    pub(super) fn renew_frame(&mut self, point: &Point) {
        for &at in &point.frame_references {
            let original = self.machine.frame()[at];
            self.machine.frame()[at] = self.renewed(original, 0);
        }
    }

    #[inline(never)]
    pub(super) fn renew_message(&mut self, layout: &Layout) {
        for &at in &layout.references {
            let original = self.machine.io()[slot::MESSAGE + at];
            self.machine.io()[slot::MESSAGE + at] = self.renewed(original, 1);
        }
    }
}
