//! Running an agent's steps, until it must wait for the queue.
//!
//! The way from an idle agent's message to its next `send` is inlined into one function, and all
//! that is rarer is kept out of it.
#![allow(unsafe_code)]

use super::script::Cue;
use super::{Failing, Stage, Undo};
use crate::agent::{Agent, Phase, frames};
use crate::instant::{Instant, Time};
use crate::machine::Failed;
use crate::observer::Cause;
use crate::outcome::Failure;
use crate::program::{Action, FAILED, PointId, RETURNED, StepFunction, slot};
use crate::record::Entry;
use crate::settings::Clock;
use crate::value::copy_words;
use dcop_problems::problem::Move;

/// An agent takes at most so many steps in a row ahead of the queue.
const MOST_STEPS_AHEAD: u64 = 256;

/// The point of a step that follows at once, with its variables in the machine's frame.
pub(super) type Next = PointId;
pub(super) const NO_STEP: Next = RETURNED;

impl<'w> Stage<'w> {
    /// Whether the step at `point` may run now, although the agent's clock may be ahead of the
    /// queue. Nothing that arrives meanwhile can change such a step, and what it prints is
    /// sorted later. But if it never ended, it could hide an earlier error.
    #[inline(always)]
    pub(super) fn may_run(&self, agent: &Agent, point: PointId) -> bool {
        agent.key() == self.machine.trigger
            || (self.script.cues[point as usize].is_finite
                && agent.clock.time < self.ahead_until
                && self.totals.steps < self.first_step + MOST_STEPS_AHEAD)
    }

    #[inline(always)]
    pub(super) fn run_steps(&mut self, agent: &mut Agent, mut point: PointId) {
        while point != NO_STEP {
            let start = agent.clock;
            self.totals.steps += 1;
            if self.traces {
                self.traced_cause = std::mem::replace(&mut self.cause, Cause::Resumed);
            }
            let (end, cue, cost) = match self.clock {
                Clock::Cpu => self.execute_timed(agent, point),
                clock => {
                    self.machine.ops = 0;
                    let (end, cue) = self.execute(agent, point);
                    let ops =
                        if clock == Clock::Ops { self.machine.ops.wrapping_add(1) } else { 0 };
                    (end, cue, ops.saturating_mul(self.empty_step))
                }
            };
            let next = self.conclude(agent, end, cue, cost);
            if self.traces {
                self.trace(agent, start, [point, end], next.is_err());
            }
            match next {
                Ok(next) => point = next,
                Err(Failed) => return self.fail(agent, start, end),
            }
        }
    }

    /// Runs one step, through any calls to functions that may block and their returns.
    #[inline(always)]
    pub(super) fn execute(&mut self, agent: &mut Agent, point: PointId) -> (PointId, &'w Cue<'w>) {
        self.execute_by(agent, point, |cue| cue.entry)
    }

    #[inline(always)]
    pub(super) fn execute_by(
        &mut self,
        agent: &mut Agent,
        mut point: PointId,
        entry: impl Fn(&Cue) -> Option<(StepFunction, usize)>,
    ) -> (PointId, &'w Cue<'w>) {
        let cues = &self.script.cues;
        loop {
            let end = self.machine.enter(entry(&cues[point as usize]), point, agent);
            let cue = &cues[end as usize];
            if let Action::Call(callee) = cue.action {
                self.push_frame(agent, end);
                point = callee;
            } else if end == RETURNED && self.machine.depth > 0 {
                point = self.pop_frame(agent);
            } else {
                return (end, cue);
            }
        }
    }

    pub(super) fn push_frame(&mut self, agent: &mut Agent, point: PointId) {
        let extra = agent.extra();
        let words = self.script.cues[point as usize].point.frame_words;
        extra.stack.extend_from_slice(&self.machine.frame()[..words]);
        extra.stack.push(u64::from(point));
        extra.registers.frames += 1;
        self.machine.depth = extra.registers.frames.into();
    }

    pub(super) fn pop_frame(&mut self, agent: &mut Agent) -> PointId {
        let extra = agent.extra();
        let (id, point, words) =
            frames(&extra.stack, self.program).next().expect("a suspended agent has a frame");
        copy_words(words, &mut self.machine.frame()[..words.len()]);
        if self.logging
            && self.history.save_frame(extra.stack.len(), id, point, words)
            && self.copying
        {
            self.renew_frame(point);
        }
        extra.stack.truncate(extra.stack.len() - point.frame_words - 1);
        extra.registers.frames -= 1;
        self.machine.depth = extra.registers.frames.into();
        id
    }

    #[inline(always)]
    pub(super) fn advanced(&mut self, from: Instant, delay: i64) -> Result<Instant, Failed> {
        from.advanced(delay).ok_or_else(|| self.end_of_time(delay))
    }

    #[cold]
    fn end_of_time(&mut self, delay: i64) -> Failed {
        self.machine.fail(match delay {
            0 => {
                format!("more than {} steps follow one another at one time", Instant::MAX_MICROSTEP)
            }
            _ => "time overflow: the simulated time is beyond 292 years".into(),
        })
    }

    /// A time for which the agent, or a message of its, is about to wait.
    #[inline(always)]
    pub(super) fn duration(&mut self, agent: &Agent, word: u64, what: &str) -> Result<i64, Failed> {
        let ns = word as i64;
        if ns > 0 && self.wiring.reports_waits {
            self.report_wait(agent, ns);
        }
        if ns >= 0 { Ok(ns) } else { Err(self.negative(ns, what)) }
    }

    #[cold]
    fn report_wait(&mut self, agent: &Agent, ns: i64) {
        self.machine.record(agent.key(), Entry::Move(Move::Wait(ns)));
    }

    #[cold]
    fn negative(&mut self, ns: i64, what: &str) -> Failed {
        self.machine.fail(format!("{what} cannot be negative, but is {}", Time(ns)))
    }

    #[inline(always)]
    fn charge(&mut self, agent: &mut Agent, cost: i64) -> Result<(), Failed> {
        if cost > 0 {
            agent.clock = self.advanced(agent.clock, cost)?;
            self.totals.work = self.totals.work.wrapping_add(cost);
        }
        Ok(())
    }

    /// Moves the clock past the step that has just run, and then does what ended it.
    #[inline(always)]
    fn conclude(
        &mut self,
        agent: &mut Agent,
        end: PointId,
        cue: &'w Cue,
        cost: i64,
    ) -> Result<Next, Failed> {
        let began = agent.clock.time;
        if self.machine.checks > 0 || !self.machine.cancels.is_empty() {
            self.count_checks(agent);
            self.cancel(agent);
        }
        if end == FAILED {
            return Err(Failed);
        }
        let (&Action::Send { message, has_after }, Some(parcel)) = (&cue.action, &cue.parcel)
        else {
            self.charge(agent, cost)?;
            return if end == RETURNED {
                Ok(self.leave_handler(agent))
            } else {
                self.block(agent, end, &cue.action)
            };
        };
        if let Err(failed) = self.charge(agent, cost) {
            // SAFETY: the step has left the message there, and it is not sent.
            unsafe { parcel.layout.release(&self.machine.io()[slot::MESSAGE..]) };
            return Err(failed);
        }
        self.send(agent, began, message, parcel, has_after)?;
        if cue.is_end && self.machine.depth == 0 && agent.clock.time < self.skips_until {
            // The step that is left is empty, so it is counted and not run.
            self.charge(agent, self.empty_step)?;
            self.totals.steps += 1;
            return Ok(self.leave_handler(agent));
        }
        if self.may_run(agent, end) {
            return Ok(end);
        }
        self.suspend(agent, end, agent.clock);
        Ok(NO_STEP)
    }

    pub(super) fn count_checks(&mut self, agent: &mut Agent) {
        let checks = std::mem::take(&mut self.machine.checks);
        if checks > 0 {
            self.totals.checks = self.totals.checks.saturating_add(checks);
            agent.extra().registers.checks = agent.checks().saturating_add(checks);
        }
    }

    /// Ends the agent, and the run from the failing step on. `end` is how that step ended.
    #[cold]
    pub(super) fn fail(&mut self, agent: &mut Agent, start: Instant, end: PointId) {
        let mut trouble = self.machine.trouble.take().expect("a failure has a reason");
        if end > FAILED {
            self.push_frame(agent, end);
        }
        trouble.chain.extend(frames(agent.stack(), self.program).map(|(_, point, _)| point.site));
        (agent.phase, agent.clock) = (Phase::Failed, start);
        let key = agent.key();
        if self.failure.as_ref().is_none_or(|earlier| key < earlier.key) {
            let (message, chain) = (trouble.message, trouble.chain);
            let failure = Failure { message, agent: Some(agent.id), time: start.time, chain };
            let before =
                self.failure.replace(Box::new(Failing { key, status: trouble.status, failure }));
            if self.logging {
                self.history.failures.push_back(before);
                self.history.log(Undo::Failed(self.limit));
            }
            self.limit = self.limit.min(key);
        }
    }
}
