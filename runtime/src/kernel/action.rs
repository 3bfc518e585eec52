//! What a step ends with: its cost is charged, and then its action is done.
//!
//! After most actions the agent goes straight on: it has sent, or a message was waiting, or its
//! next step may run ahead. So compiled code has the kernel do the action from within the step
//! function, and saves its frame and returns only if the agent must wait. A step that is timed or
//! traced always returns first.
#![allow(unsafe_code)]

use super::Kernel;
use super::step::NO_STEP;
use crate::agent::{Agent, Phase, Want};
use crate::history::{Log, Safe, Undo};
use crate::instant::Instant;
use crate::machine::{Failed, Machine};
use crate::observer::Ending;
use crate::program::{Action, Arm, PointId, slot};

/// What becomes of an agent whose step has ended with an action.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Acted {
    GoesOn,
    Waits,
    Stopped,
    Failed,
}

/// Ends the running step at a point, before its step function returns. Gives whether the next step
/// follows at once. If not, the function must exit at that point.
///
/// # Safety
/// The running step function calls it, with the action's operands in `io` and in the frame.
pub type InStep = unsafe extern "C" fn(*mut Machine, PointId) -> bool;

/// The function for an action after which the agent may go straight on. Each is compiled for its
/// own action alone, and saves no more registers than that needs.
pub fn in_step(action: &Action) -> Option<InStep> {
    match action {
        Action::Send { .. } => Some(end_in_step::<Sending>),
        Action::Wait { .. } => Some(end_in_step::<Waiting>),
        Action::Sleep => Some(end_in_step::<Sleeping>),
        _ => None,
    }
}

unsafe extern "C" fn end_in_step<A: Act>(machine: *mut Machine, point: PointId) -> bool {
    #[inline(never)]
    fn end<A: Act>(
        kernel: &mut Kernel,
        agent: &mut Agent,
        log: &mut impl Log,
        at: PointId,
    ) -> bool {
        let cost = kernel.counted_cost();
        let acted = kernel.end_with::<A>(agent, log, at, cost);
        if acted != Acted::GoesOn {
            kernel.acted = Some(acted);
        }
        acted == Acted::GoesOn
    }
    // SAFETY: `run_steps` lends the kernel, the agent and the log for as long as the step runs.
    unsafe {
        let Some(kernel) = (*machine).kernel else { return false };
        let kernel = kernel.cast::<Kernel>().as_mut();
        let agent = &mut *kernel.machine.agent;
        match kernel.history {
            None => end::<A>(kernel, agent, &mut Safe, point),
            Some(mut history) => end::<A>(kernel, agent, history.as_mut(), point),
        }
    }
}

/// The actions of one kind.
trait Act {
    /// Does the action of `point`, for a step that has been charged `cost`.
    fn act(
        kernel: &mut Kernel,
        agent: &mut Agent,
        log: &mut impl Log,
        point: PointId,
        cost: i64,
    ) -> Result<Acted, Failed>;
}

struct Sending;
struct Waiting;
struct Sleeping;
struct Other;

impl Act for Sending {
    #[inline(always)]
    fn act(
        kernel: &mut Kernel,
        agent: &mut Agent,
        log: &mut impl Log,
        point: PointId,
        cost: i64,
    ) -> Result<Acted, Failed> {
        let at = &kernel.dispatch.points[point as usize];
        let (&Action::Send { has_after, .. }, Some(parcel)) = (&at.action, &at.parcel) else {
            unreachable!("the point is a `send`")
        };
        kernel.send(agent, log, parcel, has_after, cost)?;
        if kernel.may_run(agent, log, point) {
            return Ok(Acted::GoesOn);
        }
        kernel.wake_later(agent, log, Phase::Ready, agent.clock);
        Ok(Acted::Waits)
    }
}

impl Act for Waiting {
    #[inline(always)]
    fn act(
        kernel: &mut Kernel,
        agent: &mut Agent,
        log: &mut impl Log,
        point: PointId,
        _: i64,
    ) -> Result<Acted, Failed> {
        let Action::Wait { arms, has_timeout } = &kernel.dispatch.points[point as usize].action
        else {
            unreachable!("the point is a `receive` or a `select`")
        };
        let mut deadline = Instant::NEVER;
        if *has_timeout {
            deadline = kernel.operand_later(agent, "a timeout")?;
        }
        kernel.trace_ending(Ending::Wait);
        let want = Want::Arms(arms, kernel.machine.frame());
        let (sole, extra) = (want.sole(), agent.extra());
        extra.registers.sole = sole;
        if let Some(found) = extra.mailbox.find(want) {
            let next = kernel.take_or_queue(agent, log, &found, point);
            return Ok(if next == NO_STEP { Acted::Waits } else { Acted::GoesOn });
        }
        if kernel.take_due_message(agent, log, arms) {
            return Ok(Acted::GoesOn);
        }
        if *has_timeout {
            kernel.wake_later(agent, log, Phase::Waiting, deadline);
        } else {
            (agent.phase, agent.extra().registers.due) = (Phase::Waiting, deadline);
        }
        Ok(Acted::Waits)
    }
}

impl Act for Sleeping {
    #[inline(always)]
    fn act(
        kernel: &mut Kernel,
        agent: &mut Agent,
        log: &mut impl Log,
        point: PointId,
        _: i64,
    ) -> Result<Acted, Failed> {
        let due = kernel.operand_later(agent, "the time to sleep")?;
        kernel.trace_ending(Ending::Sleep(due.time - agent.clock.time));
        if kernel.may_skip_sleep(agent, log, point, due) {
            agent.clock = due;
            return Ok(Acted::GoesOn);
        }
        kernel.wake_later(agent, log, Phase::Ready, due);
        Ok(Acted::Waits)
    }
}

impl Act for Other {
    fn act(
        kernel: &mut Kernel,
        agent: &mut Agent,
        log: &mut impl Log,
        point: PointId,
        _: i64,
    ) -> Result<Acted, Failed> {
        match kernel.dispatch.points[point as usize].action {
            Action::Pending => {
                kernel.trace_ending(Ending::Pending);
                kernel.wake_later(agent, log, Phase::Ready, agent.clock);
            }
            Action::Join => {
                let joined = kernel.machine.operands()[slot::HEAD] as u32;
                kernel.join(agent, log, joined)?;
            }
            Action::Stop => {
                kernel.stop(agent, log);
                return Ok(Acted::Stopped);
            }
            _ => unreachable!("these do not end a step, or are of another kind"),
        }
        Ok(Acted::Waits)
    }
}

impl Kernel<'_> {
    /// Ends a step that has returned at `point`.
    #[inline(always)]
    pub(super) fn end_with_action(
        &mut self,
        agent: &mut Agent,
        log: &mut impl Log,
        point: PointId,
        cost: i64,
    ) -> Acted {
        match self.dispatch.points[point as usize].action {
            Action::Send { .. } => self.end_with::<Sending>(agent, log, point, cost),
            Action::Wait { .. } => self.end_with::<Waiting>(agent, log, point, cost),
            Action::Sleep => self.end_with::<Sleeping>(agent, log, point, cost),
            _ => self.end_with::<Other>(agent, log, point, cost),
        }
    }

    /// If it fails, the agent's clock is where the step began.
    #[inline(always)]
    fn end_with<A: Act>(
        &mut self,
        agent: &mut Agent,
        log: &mut impl Log,
        point: PointId,
        cost: i64,
    ) -> Acted {
        let start = agent.clock;
        if self.end_step(agent, log, cost).is_err() {
            self.drop_operands(point);
            return Acted::Failed;
        }
        A::act(self, agent, log, point, cost).unwrap_or_else(|Failed| {
            agent.clock = start;
            Acted::Failed
        })
    }

    /// Counts the step that has just run, and moves its agent's clock past it.
    #[inline(always)]
    pub(super) fn end_step(
        &mut self,
        agent: &mut Agent,
        log: &mut impl Log,
        cost: i64,
    ) -> Result<(), Failed> {
        self.counters.steps += 1;
        if self.machine.checks > 0 || !self.machine.cancels.is_empty() {
            self.count_checks(agent, log);
            self.cancel(agent, log);
        }
        if cost > 0 {
            agent.clock = self.machine.advanced(agent.clock, cost)?;
            self.counters.cost = self.counters.cost.wrapping_add(cost);
        }
        Ok(())
    }

    #[cold]
    fn drop_operands(&mut self, point: PointId) {
        if let Some(parcel) = &self.dispatch.points[point as usize].parcel {
            // SAFETY: the step has left the message there, and it is not sent.
            unsafe { parcel.layout.release(&self.machine.io()[slot::MESSAGE..]) };
        }
    }

    /// The instant at which the wait that the step asks for is over.
    #[inline(always)]
    fn operand_later(&mut self, agent: &Agent, what: &str) -> Result<Instant, Failed> {
        let operand = self.machine.operands()[slot::HEAD];
        let delay = self.network.duration(&mut self.machine, agent, operand, what)?;
        self.machine.advanced(agent.clock, delay)
    }

    /// Runs the events that bring the agent its other messages of this instant, up to one that
    /// fits. They are next in the queue, so no result can tell.
    #[inline(always)]
    fn take_due_message<L: Log>(&mut self, agent: &mut Agent, log: &mut L, arms: &[Arm]) -> bool {
        if !L::IS_FINAL || agent.key() != self.machine.trigger {
            return false;
        }
        while let Some(event) = self.pending.take_message_at(self.machine.trigger) {
            self.activity.events += 1;
            if self.sampler.wants(&event) {
                self.sampler.note(event, 0, 1.0);
            }
            let (message, want) = (event.tag().into(), Want::Arms(arms, self.machine.frame()));
            if agent.ignores(&event) {
                self.discard(event);
            } else if let Some(arm) = want.taker(message, event.sender()) {
                self.take(agent, log, event, message, arm);
                return true;
            } else {
                agent.extra().mailbox.push(event);
            }
        }
        false
    }

    #[inline(never)]
    pub(super) fn count_checks(&mut self, agent: &mut Agent, log: &mut impl Log) {
        let checks = std::mem::take(&mut self.machine.checks);
        if checks > 0 {
            self.counters.checks += u128::from(checks);
            log.note(Undo::Checked(checks));
            agent.raise_checks(agent.checks().saturating_add(checks));
        }
    }

    #[inline(always)]
    pub(super) fn trace_ending(&mut self, ending: Ending) {
        if let Some(tracer) = &mut self.tracer {
            tracer.ending = Some(ending);
        }
    }

    /// Does what the step's `cancel`s have asked for.
    #[inline(never)]
    fn cancel(&mut self, agent: &mut Agent, log: &mut impl Log) {
        while let Some(message) = self.machine.cancels.pop() {
            if let Some(tracer) = &mut self.tracer {
                tracer.cancelled.push(message);
            }
            let (id, sent) = (agent.id, agent.sent);
            let before = agent.rare().cancelled.insert(message, sent).unwrap_or(0);
            log.note(Undo::Cancelled { agent: id, message, before });
            self.pending.stale += (sent - before).min(64) as usize;
            while let Some(found) = agent.extra().mailbox.first_from(message, id) {
                self.remove_from_mailbox(agent, log, &found);
                // SAFETY: it has just left the mailbox.
                unsafe { found.event.release(&self.program.messages) };
            }
        }
    }
}
