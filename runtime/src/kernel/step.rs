//! Running an agent's steps, until it must wait for the queue.
//!
//! The way from an idle agent's message to its next `send` is inlined into one function, and all
//! that is rarer is kept out of it.
#![allow(unsafe_code)]

use super::dispatch::Resumption;
use super::{Failing, Kernel};
use crate::agent::{Agent, Phase, frames};
use crate::engine::StepFunction;
use crate::history::{Log, Undo};
use crate::instant::Instant;
use crate::machine::Failed;
use crate::outcome::Failure;
use crate::program::{Action, FAILED, PointId, RETURNED, SMALL_BOUND, slot};
use crate::settings::Clock;
use crate::setup::World;
use crate::value::copy_words;

/// An agent takes at most so many steps in a row ahead of the queue.
const MOST_STEPS_AHEAD: u64 = 256;

/// The point of a step that follows at once, with its variables in the machine's frame.
pub(super) type Next = PointId;
pub(super) const NO_STEP: Next = RETURNED;

/// The bounds on two shortcuts that no result can tell: running a step ahead of its turn, and
/// counting an empty step without running it.
pub(super) struct Shortcuts {
    /// No step from this time on runs ahead, or is skipped.
    ahead_until: i64,
    skips_until: i64,
    /// How many steps there had been when the running event began.
    pub first_step: u64,
}

impl Shortcuts {
    pub(super) fn new(world: &World, traces: bool) -> Shortcuts {
        let until = world.settings.until.unwrap_or(i64::MAX);
        let is_small = |&at: &usize| (world.globals[at] as i64).unsigned_abs() <= SMALL_BOUND;
        Shortcuts {
            ahead_until: if world.program.loop_bounds.iter().all(is_small) { until } else { 0 },
            skips_until: if traces { 0 } else { until },
            first_step: 0,
        }
    }
}

impl<'w> Kernel<'w> {
    /// Whether the step at `point` may run now, although the agent's clock may be ahead of the
    /// queue. Nothing that arrives meanwhile can change such a step, and what it prints is
    /// sorted later. But if it never ended, it could hide an earlier error.
    #[inline(always)]
    pub(super) fn may_run(&self, agent: &Agent, point: PointId) -> bool {
        agent.key() == self.machine.trigger
            || (self.dispatch.points[point as usize].is_finite
                && agent.clock.time < self.shortcuts.ahead_until
                && self.counters.steps < self.shortcuts.first_step + MOST_STEPS_AHEAD)
    }

    #[inline(always)]
    pub(super) fn run_steps(&mut self, agent: &mut Agent, log: &mut impl Log, mut point: PointId) {
        while point != NO_STEP {
            let start = agent.clock;
            self.counters.steps += 1;
            if let Some(tracer) = &mut self.tracer {
                tracer.begin_step();
            }
            let (end, at, cost) = match self.clock.kind {
                Clock::Cpu => self.execute_timed(agent, log, point),
                clock => {
                    self.machine.ops = 0;
                    let (end, at) = self.execute(agent, log, point, |at| at.entry);
                    let ops =
                        if clock == Clock::Ops { self.machine.ops.wrapping_add(1) } else { 0 };
                    (end, at, ops.saturating_mul(self.clock.empty_step))
                }
            };
            let next = self.conclude(agent, log, end, at, cost);
            if let Some(tracer) = &mut self.tracer {
                tracer.end_step(&mut self.machine, agent, start, [point, end], next.is_err());
            }
            match next {
                Ok(next) => point = next,
                Err(Failed) => return self.fail(agent, log, start, end),
            }
        }
    }

    /// Runs one step, through any calls to functions that may block and their returns.
    #[inline(always)]
    pub(super) fn execute(
        &mut self,
        agent: &mut Agent,
        log: &mut impl Log,
        mut point: PointId,
        entry: impl Fn(&Resumption) -> Option<(StepFunction, usize)>,
    ) -> (PointId, &'w Resumption<'w>) {
        let points = &self.dispatch.points;
        loop {
            let end = self.machine.enter(entry(&points[point as usize]), point, agent);
            let at = &points[end as usize];
            if let Action::Call(callee) = at.action {
                self.push_frame(agent, end);
                point = callee;
            } else if end == RETURNED && self.machine.depth > 0 {
                point = self.pop_frame(agent, log);
            } else {
                return (end, at);
            }
        }
    }

    pub(super) fn push_frame(&mut self, agent: &mut Agent, point: PointId) {
        let extra = agent.extra();
        let words = self.dispatch.points[point as usize].point.frame_words;
        extra.stack.extend_from_slice(&self.machine.frame()[..words]);
        extra.stack.push(u64::from(point));
        extra.registers.frames += 1;
        self.machine.depth = extra.registers.frames.into();
    }

    pub(super) fn pop_frame(&mut self, agent: &mut Agent, log: &mut impl Log) -> PointId {
        let extra = agent.extra();
        let (id, point, words) =
            frames(&extra.stack, self.program).next().expect("a suspended agent has a frame");
        copy_words(words, &mut self.machine.frame()[..words.len()]);
        if log.save_frame(extra.stack.len(), id, point, words) && log.copies() {
            self.clock.renew_frame(&mut self.machine, point);
        }
        extra.stack.truncate(extra.stack.len() - point.frame_words - 1);
        extra.registers.frames -= 1;
        self.machine.depth = extra.registers.frames.into();
        id
    }

    #[inline(always)]
    fn charge(&mut self, agent: &mut Agent, cost: i64) -> Result<(), Failed> {
        if cost > 0 {
            agent.clock = self.machine.advanced(agent.clock, cost)?;
            self.counters.cost = self.counters.cost.wrapping_add(cost);
        }
        Ok(())
    }

    /// Moves the clock past the step that has just run, and then does what ended it.
    #[inline(always)]
    fn conclude(
        &mut self,
        agent: &mut Agent,
        log: &mut impl Log,
        end: PointId,
        at: &'w Resumption,
        cost: i64,
    ) -> Result<Next, Failed> {
        if self.machine.checks > 0 || !self.machine.cancels.is_empty() {
            self.count_checks(agent, log);
            self.cancel(agent, log);
        }
        if end == FAILED {
            return Err(Failed);
        }
        let (&Action::Send { has_after, .. }, Some(parcel)) = (&at.action, &at.parcel) else {
            self.charge(agent, cost)?;
            return if end == RETURNED {
                Ok(self.leave_handler(agent, log))
            } else {
                self.block(agent, log, end, &at.action)
            };
        };
        if let Err(failed) = self.charge(agent, cost) {
            // SAFETY: the step has left the message there, and it is not sent.
            unsafe { parcel.layout.release(&self.machine.io()[slot::MESSAGE..]) };
            return Err(failed);
        }
        if self.send_plainly(agent, log, parcel, has_after).is_none() {
            self.send(agent, log, agent.clock.time - cost.max(0), parcel, has_after)?;
        }
        if at.is_end && self.machine.depth == 0 && agent.clock.time < self.shortcuts.skips_until {
            // The step that is left is empty, so it is counted and not run.
            self.charge(agent, self.clock.empty_step)?;
            self.counters.steps += 1;
            return Ok(self.leave_handler(agent, log));
        }
        if self.may_run(agent, end) {
            return Ok(end);
        }
        self.suspend(agent, log, end, agent.clock);
        Ok(NO_STEP)
    }

    pub(super) fn count_checks(&mut self, agent: &mut Agent, log: &mut impl Log) {
        let checks = std::mem::take(&mut self.machine.checks);
        if checks > 0 {
            self.counters.checks += u128::from(checks);
            log.note(Undo::Checked(checks));
            agent.raise_checks(agent.checks().saturating_add(checks));
        }
    }

    /// Ends the agent, and the run from the failing step on. `end` is how that step ended.
    #[cold]
    pub(super) fn fail(
        &mut self,
        agent: &mut Agent,
        log: &mut impl Log,
        start: Instant,
        end: PointId,
    ) {
        let mut trouble = self.machine.trouble.take().expect("a failure has a reason");
        if end > FAILED {
            self.push_frame(agent, end);
        }
        for (_, point, _) in frames(agent.stack(), self.program) {
            trouble.chain.push(point.site);
            trouble.chain.extend(&point.calls);
        }
        (agent.phase, agent.clock) = (Phase::Failed, start);
        let (key, message, chain) = (agent.key(), trouble.message, trouble.chain);
        let failure = Failure { message, agent: Some(agent.id), time: start.time, chain };
        self.failures.push(Failing { key, status: trouble.status, failure });
        log.note(Undo::Failed(key));
        self.set_limit();
    }
}
