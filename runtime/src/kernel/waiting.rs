//! How an agent comes to wait, and what ends its wait: a message, a wake-up, or a stop.

use super::step::{NO_STEP, Next};
use super::{Stage, Undo, is_stale};
use crate::agent::{Agent, Phase};
use crate::event::{Event, Key, tag};
use crate::instant::Instant;
use crate::machine::Failed;
use crate::mailbox::{Found, Want};
use crate::observer::{Cause, Ending};
use crate::program::{Action, Arm, PointId, TIMED_OUT, slot};

impl Stage<'_> {
    /// Gives the step that an event begins, if it begins one.
    #[inline(always)]
    pub(super) fn meet(&mut self, agent: &mut Agent, event: Event) -> Next {
        let message = u32::from(event.tag());
        if message >= tag::OTHER_MESSAGE.into() || agent.phase != Phase::Idle {
            return self.meet_otherwise(agent, event.time, event.high, event.low, event.payload);
        }
        if agent.extra.is_some() && is_stale(agent, &event) {
            return self.discard(event);
        }
        self.arrive(agent, event, message)
    }

    /// It takes the event in parts, so that its caller keeps them in registers.
    #[inline(never)]
    fn meet_otherwise(
        &mut self,
        agent: &mut Agent,
        time: i64,
        high: u64,
        low: u64,
        payload: u64,
    ) -> Next {
        let event = Event { time, high, low, payload };
        match event.message() {
            _ if is_stale(agent, &event) => self.discard(event),
            Some(_) if matches!(agent.phase, Phase::Stopped | Phase::Failed) => self.discard(event),
            Some(message) => self.arrive(agent, event, message),
            None if event.tag() == tag::WAKE => self.wake(agent, event.instant()),
            // A rollback has undone the `join`, and this reply's cancellation is on its way.
            None if event.tag() == tag::JOIN_REPLY && agent.phase != Phase::Joining => NO_STEP,
            None if event.tag() == tag::JOIN_REPLY => {
                agent.clock = event.instant();
                self.resume(agent, Cause::Joined(event.sender()))
            }
            None => {
                self.request_join(agent, event);
                NO_STEP
            }
        }
    }

    #[inline(always)]
    fn arrive(&mut self, agent: &mut Agent, event: Event, message: u32) -> Next {
        let sole = agent.extra.as_ref().and_then(|extra| extra.registers.sole);
        let (point, arm) = match (agent.phase, agent.stack().last()) {
            (Phase::Idle, _) => (self.script.handler(agent.kind, message), 0),
            (Phase::Waiting, Some(point)) if let Some(sole) = sole => {
                (if sole.fits(&event) { *point as PointId } else { NO_STEP }, 0)
            }
            (Phase::Waiting, Some(&point)) => Agent::want(agent.kind, agent.stack(), self.program)
                .taker(message, event.sender())
                .map_or((NO_STEP, 0), |arm| (point as PointId, arm)),
            _ => (NO_STEP, 0),
        };
        if point != NO_STEP {
            let was_waiting = agent.phase == Phase::Waiting;
            if was_waiting && agent.extra().registers.due != Instant::NEVER {
                self.stale += 1;
            }
            let is_free = agent.clock <= event.instant();
            if is_free {
                agent.clock = event.instant();
            }
            if is_free || self.may_run(agent, point) {
                self.begin(agent);
                self.take(agent, event, message, arm);
                return if was_waiting { self.pop_frame(agent) } else { point };
            }
            self.wake_later(agent, Phase::Taking, agent.clock);
        }
        self.log(Undo::Queued(event));
        agent.extra().mailbox.push(event);
        NO_STEP
    }

    #[inline(always)]
    fn discard(&mut self, event: Event) -> Next {
        self.stale = self.stale.saturating_sub(1);
        event.release(&self.program.messages);
        NO_STEP
    }

    /// Before the first step that an event leads to.
    #[inline(always)]
    fn begin(&mut self, agent: &Agent) {
        (self.machine.depth, self.first_step) = (0, self.totals.steps);
        if self.logging {
            self.save_state(agent);
        }
    }

    fn wake(&mut self, agent: &mut Agent, at: Instant) -> Next {
        agent.clock = at;
        match agent.phase {
            Phase::Unborn => {
                self.begin(agent);
                self.cause = Cause::Start;
                self.program.agents[usize::from(agent.kind)].start
            }
            Phase::Taking => {
                self.begin(agent);
                let kind = agent.kind;
                let extra = agent.extra();
                let found = extra.mailbox.find(Agent::want(kind, &extra.stack, self.program));
                let found = found.expect("a taking agent has a message that fits");
                self.take_from_mailbox(agent, &found);
                if agent.stack().is_empty() { found.taker } else { self.pop_frame(agent) }
            }
            Phase::Waiting => {
                self.machine.io()[slot::HEAD] = TIMED_OUT;
                self.resume(agent, Cause::Timeout)
            }
            _ => {
                // What `pending()` gives. The other operations ignore it.
                self.machine.io()[slot::VALUES] = agent.extra().mailbox.len() as u64;
                self.resume(agent, Cause::Resumed)
            }
        }
    }

    fn resume(&mut self, agent: &mut Agent, cause: Cause) -> Next {
        self.begin(agent);
        self.cause = cause;
        self.pop_frame(agent)
    }

    #[inline(always)]
    fn remove_from_mailbox(&mut self, agent: &mut Agent, found: &Found) {
        agent.extra().mailbox.take(found);
        if self.logging {
            self.history.hold(&found.event, &self.program.messages);
            self.history.log(Undo::Taken(found.event));
        }
    }

    #[inline(always)]
    fn take_from_mailbox(&mut self, agent: &mut Agent, found: &Found) {
        self.remove_from_mailbox(agent, found);
        self.take(agent, found.event, found.event.message().unwrap_or_default(), found.taker);
    }

    /// Hands a message to the next step.
    #[inline(always)]
    fn take(&mut self, agent: &mut Agent, event: Event, message: u32, arm: u32) {
        self.totals.taken += 1;
        let operands = self.machine.operands();
        operands[slot::HEAD] = arm.into();
        operands[slot::SENDER] = event.sender().into();
        operands[slot::MESSAGE] = event.payload;
        let parcel = &self.script.parcels[message as usize];
        if parcel.envelope.is_some() {
            let checks = parcel.unpack(event.payload, &mut self.machine.io()[slot::MESSAGE..]);
            if checks > agent.checks() {
                agent.extra().registers.checks = checks;
            }
        }
        if self.copying {
            self.renew_message(parcel.layout);
        }
        if self.traces {
            self.cause = Cause::Message {
                sender: event.sender(),
                serial: event.serial(),
                message,
                arrival: event.instant(),
            };
        }
    }

    fn wake_later(&mut self, agent: &mut Agent, phase: Phase, due: Instant) {
        agent.phase = phase;
        agent.extra().registers.due = due;
        self.post(Event::wake(due, agent.id));
    }

    pub(super) fn suspend(&mut self, agent: &mut Agent, point: PointId, due: Instant) {
        self.push_frame(agent, point);
        self.wake_later(agent, Phase::Ready, due);
    }

    #[inline(always)]
    pub(super) fn leave_handler(&mut self, agent: &mut Agent) -> Next {
        let has_mail = agent.extra.as_ref().is_some_and(|extra| extra.mailbox.len() > 0);
        if agent.phase == Phase::Idle && !has_mail { NO_STEP } else { self.become_idle(agent) }
    }

    #[inline(never)]
    fn become_idle(&mut self, agent: &mut Agent) -> Next {
        let handlers = &self.program.agents[usize::from(agent.kind)].handlers;
        if agent.phase != Phase::Idle && handlers.iter().all(Option::is_none) {
            self.stop(agent);
            return NO_STEP;
        }
        agent.phase = Phase::Idle;
        let found =
            agent.extra.as_mut().and_then(|extra| extra.mailbox.find(Want::Handled(handlers)));
        found.map_or(NO_STEP, |found| self.take_or_queue(agent, &found, found.taker))
    }

    /// Goes on with a message from the mailbox, or has the queue wake the agent for it.
    #[inline(always)]
    fn take_or_queue(&mut self, agent: &mut Agent, found: &Found, point: PointId) -> Next {
        if self.may_run(agent, point) {
            self.take_from_mailbox(agent, found);
            point
        } else {
            self.wake_later(agent, Phase::Taking, agent.clock);
            NO_STEP
        }
    }

    /// Does any action but a `send`.
    #[inline(never)]
    pub(super) fn block(
        &mut self,
        agent: &mut Agent,
        point: PointId,
        action: &Action,
    ) -> Result<Next, Failed> {
        let operand = self.machine.operands()[slot::HEAD];
        match action {
            Action::Wait { arms, has_timeout } => {
                return self.wait(agent, point, arms, has_timeout.then_some(operand));
            }
            Action::Sleep => {
                let delay = self.duration(agent, operand, "the time to sleep")?;
                let due = self.advanced(agent.clock, delay)?;
                self.note(Ending::Sleep(delay));
                self.suspend(agent, point, due);
            }
            Action::Pending => {
                self.note(Ending::Pending);
                self.suspend(agent, point, agent.clock);
            }
            Action::Join => {
                let arrival = self.advanced(agent.clock, self.world.settings.network.latency)?;
                self.post(Event::new(
                    Key::new(arrival, operand as u32),
                    agent.id,
                    0,
                    tag::JOIN_REQUEST,
                    0,
                ));
                self.note(Ending::Join(operand as u32));
                self.push_frame(agent, point);
                agent.extra().registers.joined = operand as u32;
                agent.phase = Phase::Joining;
            }
            Action::Stop => self.stop(agent),
            Action::Enter | Action::Call(_) | Action::Send { .. } => {
                unreachable!("these do not block")
            }
        }
        Ok(NO_STEP)
    }

    #[inline(always)]
    fn wait(
        &mut self,
        agent: &mut Agent,
        point: PointId,
        arms: &[Arm],
        timeout: Option<u64>,
    ) -> Result<Next, Failed> {
        let mut deadline = None;
        if let Some(word) = timeout {
            let patience = self.duration(agent, word, "a timeout")?;
            deadline = Some(self.advanced(agent.clock, patience)?);
        }
        self.note(Ending::Wait);
        let (want, extra) = (Want::Arms(arms, self.machine.frame()), agent.extra());
        extra.registers.sole = want.sole();
        if let Some(found) = extra.mailbox.find(want) {
            if self.take_or_queue(agent, &found, point) == point {
                return Ok(point);
            }
        } else if let Some(deadline) = deadline {
            self.wake_later(agent, Phase::Waiting, deadline);
        } else {
            agent.phase = Phase::Waiting;
            agent.extra().registers.due = Instant::NEVER;
        }
        self.push_frame(agent, point);
        Ok(NO_STEP)
    }

    fn stop(&mut self, agent: &mut Agent) {
        agent.phase = Phase::Stopped;
        self.note(Ending::Stop);
        let rare = agent.extra.as_ref().and_then(|extra| extra.rare.as_ref());
        // Their requests arrived no later than the event that led here.
        for &joiner in rare.map_or(&[][..], |rare| &rare.joiners) {
            self.answer_join(agent, joiner, agent.clock);
        }
    }

    fn request_join(&mut self, agent: &mut Agent, request: Event) {
        if agent.phase == Phase::Stopped {
            self.answer_join(agent, request.sender(), agent.clock.max(request.instant()));
        } else {
            self.log(Undo::JoinerAdded);
            agent.rare().joiners.push(request.sender());
        }
    }

    fn answer_join(&mut self, stopped: &Agent, joiner: u32, at: Instant) {
        let arrival = at.advanced(self.world.settings.network.latency).unwrap_or(Instant::NEVER);
        self.post(Event::new(Key::new(arrival, joiner), stopped.id, 0, tag::JOIN_REPLY, 0));
    }

    /// Does what the step's `cancel`s have asked for.
    #[inline(never)]
    pub(super) fn cancel(&mut self, agent: &mut Agent) {
        while let Some(message) = self.machine.cancels.pop() {
            if self.traces {
                self.cancelled.push(message);
            }
            let (id, sent) = (agent.id, agent.sent);
            let before = agent.rare().cancelled.insert(message, sent).unwrap_or(0);
            self.log(Undo::Cancelled { message, before });
            self.stale += (sent - before).min(64) as usize;
            while let Some(found) = agent.extra().mailbox.first_from(message, id) {
                self.remove_from_mailbox(agent, &found);
                found.event.release(&self.program.messages);
            }
        }
    }
}
