//! How an agent comes to wait, and what ends its wait: a message, a wake-up, or another's stop.
//!
//! An agent's `Phase` says what it waits for. Each function here moves it from one phase to the
//! next, and gives the step that follows at once, if one does.
#![allow(unsafe_code)]

use super::Kernel;
use super::step::{NO_STEP, Next};
use crate::agent::{Agent, Found, Phase, Want};
use crate::event::{Event, Key, tag};
use crate::history::{Log, Undo};
use crate::instant::Instant;
use crate::machine::Failed;
use crate::observer::{Cause, Ending};
use crate::program::{Action, Arm, PointId, TIMED_OUT, slot};

impl Kernel<'_> {
    /// Gives the step that an event begins, if it begins one.
    #[inline(always)]
    pub(super) fn receive(&mut self, agent: &mut Agent, log: &mut impl Log, event: Event) -> Next {
        let message = u32::from(event.tag());
        if message >= tag::OTHER_MESSAGE.into() || agent.phase != Phase::Idle {
            return self.receive_otherwise(
                agent,
                log,
                event.time,
                event.high,
                event.low,
                event.payload,
            );
        }
        if agent.extra.is_some() && agent.ignores(&event) {
            return self.discard(event);
        }
        self.arrive(agent, log, event, message)
    }

    /// It takes the event in parts, so that its caller keeps them in registers.
    #[inline(never)]
    fn receive_otherwise(
        &mut self,
        agent: &mut Agent,
        log: &mut impl Log,
        time: i64,
        high: u64,
        low: u64,
        payload: u64,
    ) -> Next {
        let event = Event { time, high, low, payload };
        match event.message() {
            _ if agent.ignores(&event) => self.discard(event),
            Some(_) if matches!(agent.phase, Phase::Stopped | Phase::Failed) => self.discard(event),
            Some(message) => self.arrive(agent, log, event, message),
            None if event.tag() == tag::WAKE => self.wake(agent, log, event.instant()),
            // A rollback has undone the `join`, and this reply's cancellation is on its way.
            None if event.tag() == tag::JOIN_REPLY && agent.phase != Phase::Joining => NO_STEP,
            None if event.tag() == tag::JOIN_REPLY => {
                agent.clock = event.instant();
                self.resume(agent, log, Cause::Joined(event.sender()))
            }
            None => {
                self.request_join(agent, log, event);
                NO_STEP
            }
        }
    }

    #[inline(always)]
    fn arrive(
        &mut self,
        agent: &mut Agent,
        log: &mut impl Log,
        event: Event,
        message: u32,
    ) -> Next {
        let sole = agent.extra.as_ref().and_then(|extra| extra.registers.sole);
        let (point, arm) = match (agent.phase, agent.stack().last()) {
            (Phase::Idle, _) => (self.dispatch.handler(agent.kind, message), 0),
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
                self.pending.stale += 1;
            }
            let is_free = agent.clock <= event.instant();
            if is_free {
                agent.clock = event.instant();
            }
            if is_free || self.may_run(agent, point) {
                self.begin(agent, log);
                self.take(agent, log, event, message, arm);
                return if was_waiting { self.pop_frame(agent, log) } else { point };
            }
            self.wake_later(agent, log, Phase::Taking, agent.clock);
        }
        log.note(Undo::Queued(event));
        agent.extra().mailbox.push(event);
        NO_STEP
    }

    #[inline(always)]
    fn discard(&mut self, event: Event) -> Next {
        self.pending.stale = self.pending.stale.saturating_sub(1);
        // SAFETY: it has left the queue, and goes no further.
        unsafe { event.release(&self.program.messages) };
        NO_STEP
    }

    /// Before the first step that an event leads to.
    #[inline(always)]
    fn begin(&mut self, agent: &Agent, log: &mut impl Log) {
        (self.machine.depth, self.shortcuts.first_step) = (0, self.counters.steps);
        log.save_state(agent, self.program);
        if log.copies() {
            self.clock.renew_state(&mut self.machine, agent, self.program);
        }
    }

    fn wake(&mut self, agent: &mut Agent, log: &mut impl Log, at: Instant) -> Next {
        agent.clock = at;
        match agent.phase {
            Phase::Unborn => {
                self.begin(agent, log);
                self.trace_cause(Cause::Start);
                self.program.agents[usize::from(agent.kind)].start
            }
            Phase::Taking => {
                self.begin(agent, log);
                let kind = agent.kind;
                let extra = agent.extra();
                let found = extra.mailbox.find(Agent::want(kind, &extra.stack, self.program));
                let found = found.expect("a taking agent has a message that fits");
                self.take_from_mailbox(agent, log, &found);
                if agent.stack().is_empty() { found.taker } else { self.pop_frame(agent, log) }
            }
            Phase::Waiting => {
                self.machine.io()[slot::HEAD] = TIMED_OUT;
                self.resume(agent, log, Cause::Timeout)
            }
            _ => {
                // What `pending()` gives. The other operations ignore it.
                self.machine.io()[slot::VALUES] = agent.extra().mailbox.len() as u64;
                self.resume(agent, log, Cause::Resumed)
            }
        }
    }

    fn resume(&mut self, agent: &mut Agent, log: &mut impl Log, cause: Cause) -> Next {
        self.begin(agent, log);
        self.trace_cause(cause);
        self.pop_frame(agent, log)
    }

    #[inline(always)]
    fn remove_from_mailbox(&mut self, agent: &mut Agent, log: &mut impl Log, found: &Found) {
        agent.extra().mailbox.take(found);
        log.save_message(found.event, self.program);
    }

    #[inline(always)]
    fn take_from_mailbox(&mut self, agent: &mut Agent, log: &mut impl Log, found: &Found) {
        self.remove_from_mailbox(agent, log, found);
        self.take(agent, log, found.event, found.event.message().unwrap_or_default(), found.taker);
    }

    /// Hands a message to the next step.
    #[inline(always)]
    fn take(
        &mut self,
        agent: &mut Agent,
        log: &mut impl Log,
        event: Event,
        message: u32,
        arm: u32,
    ) {
        self.counters.taken += 1;
        let operands = self.machine.operands();
        operands[slot::HEAD] = arm.into();
        operands[slot::SENDER] = event.sender().into();
        operands[slot::MESSAGE] = event.payload;
        let parcel = &self.dispatch.parcels[message as usize];
        if parcel.envelope.is_some() {
            let (io, heap) = self.machine.io_and_heap();
            // SAFETY: the event is of this type, and has left the queue or the mailbox.
            let checks = unsafe { parcel.unpack(event.payload, &mut io[slot::MESSAGE..], heap) };
            agent.raise_checks(checks);
        }
        if log.copies() {
            self.clock.renew_message(&mut self.machine, parcel.layout);
        }
        let (sender, serial, arrival) = (event.sender(), event.serial(), event.instant());
        self.trace_cause(Cause::Message { sender, serial, message, arrival });
    }

    #[inline(always)]
    fn trace_cause(&mut self, cause: Cause) {
        if let Some(tracer) = &mut self.tracer {
            tracer.next_cause = Some(cause);
        }
    }

    #[inline(always)]
    fn trace_ending(&mut self, ending: Ending) {
        if let Some(tracer) = &mut self.tracer {
            tracer.ending = Some(ending);
        }
    }

    fn wake_later(&mut self, agent: &mut Agent, log: &mut impl Log, phase: Phase, due: Instant) {
        agent.phase = phase;
        agent.extra().registers.due = due;
        self.post(log, Event::wake(due, agent.id));
    }

    pub(super) fn suspend(
        &mut self,
        agent: &mut Agent,
        log: &mut impl Log,
        point: PointId,
        due: Instant,
    ) {
        self.push_frame(agent, point);
        self.wake_later(agent, log, Phase::Ready, due);
    }

    #[inline(always)]
    pub(super) fn leave_handler(&mut self, agent: &mut Agent, log: &mut impl Log) -> Next {
        let has_mail = agent.extra.as_ref().is_some_and(|extra| extra.mailbox.len() > 0);
        if agent.phase == Phase::Idle && !has_mail { NO_STEP } else { self.become_idle(agent, log) }
    }

    #[inline(never)]
    fn become_idle(&mut self, agent: &mut Agent, log: &mut impl Log) -> Next {
        let handlers = &self.program.agents[usize::from(agent.kind)].handlers;
        if agent.phase != Phase::Idle && handlers.iter().all(Option::is_none) {
            self.stop(agent, log);
            return NO_STEP;
        }
        agent.phase = Phase::Idle;
        let found =
            agent.extra.as_mut().and_then(|extra| extra.mailbox.find(Want::Handled(handlers)));
        found.map_or(NO_STEP, |found| self.take_or_queue(agent, log, &found, found.taker))
    }

    /// Goes on with a message from the mailbox, or has the queue wake the agent for it.
    #[inline(always)]
    fn take_or_queue(
        &mut self,
        agent: &mut Agent,
        log: &mut impl Log,
        found: &Found,
        point: PointId,
    ) -> Next {
        if self.may_run(agent, point) {
            self.take_from_mailbox(agent, log, found);
            point
        } else {
            self.wake_later(agent, log, Phase::Taking, agent.clock);
            NO_STEP
        }
    }

    /// Does any action but a `send`.
    #[inline(never)]
    pub(super) fn block(
        &mut self,
        agent: &mut Agent,
        log: &mut impl Log,
        point: PointId,
        action: &Action,
    ) -> Result<Next, Failed> {
        let operand = self.machine.operands()[slot::HEAD];
        match action {
            Action::Wait { arms, has_timeout } => {
                return self.wait(agent, log, point, arms, has_timeout.then_some(operand));
            }
            Action::Sleep => {
                let delay = self.network.duration(
                    &mut self.machine,
                    agent,
                    operand,
                    "the time to sleep",
                )?;
                let due = self.machine.advanced(agent.clock, delay)?;
                self.trace_ending(Ending::Sleep(delay));
                self.suspend(agent, log, point, due);
            }
            Action::Pending => {
                self.trace_ending(Ending::Pending);
                self.suspend(agent, log, point, agent.clock);
            }
            Action::Join => {
                let joined = operand as u32;
                // The way back is tried now, while there is a step that can fail.
                self.network.latency(&mut self.machine, joined, agent.id)?;
                let latency = self.network.latency(&mut self.machine, agent.id, joined)?;
                let arrival = self.machine.advanced(agent.clock, latency)?;
                let at = Key::new(arrival, joined);
                self.post(log, Event::new(at, agent.id, 0, tag::JOIN_REQUEST, 0));
                self.trace_ending(Ending::Join(joined));
                self.push_frame(agent, point);
                agent.extra().registers.joined = joined;
                agent.phase = Phase::Joining;
            }
            Action::Stop => self.stop(agent, log),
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
        log: &mut impl Log,
        point: PointId,
        arms: &[Arm],
        timeout: Option<u64>,
    ) -> Result<Next, Failed> {
        let mut deadline = None;
        if let Some(word) = timeout {
            let patience = self.network.duration(&mut self.machine, agent, word, "a timeout")?;
            deadline = Some(self.machine.advanced(agent.clock, patience)?);
        }
        self.trace_ending(Ending::Wait);
        let (want, extra) = (Want::Arms(arms, self.machine.frame()), agent.extra());
        extra.registers.sole = want.sole();
        if let Some(found) = extra.mailbox.find(want) {
            if self.take_or_queue(agent, log, &found, point) == point {
                return Ok(point);
            }
        } else if let Some(deadline) = deadline {
            self.wake_later(agent, log, Phase::Waiting, deadline);
        } else {
            agent.phase = Phase::Waiting;
            agent.extra().registers.due = Instant::NEVER;
        }
        self.push_frame(agent, point);
        Ok(NO_STEP)
    }

    fn stop(&mut self, agent: &mut Agent, log: &mut impl Log) {
        agent.phase = Phase::Stopped;
        self.trace_ending(Ending::Stop);
        let rare = agent.extra.as_ref().and_then(|extra| extra.rare.as_ref());
        // Their requests arrived no later than the event that led here.
        for &joiner in rare.map_or(&[][..], |rare| &rare.joiners) {
            self.answer_join(agent, log, joiner, agent.clock);
        }
    }

    fn request_join(&mut self, agent: &mut Agent, log: &mut impl Log, request: Event) {
        if agent.phase == Phase::Stopped {
            self.answer_join(agent, log, request.sender(), agent.clock.max(request.instant()));
        } else {
            log.note(Undo::JoinerAdded);
            agent.rare().joiners.push(request.sender());
        }
    }

    fn answer_join(&mut self, stopped: &Agent, log: &mut impl Log, joiner: u32, at: Instant) {
        // The joiner has tried this link, so only a poll can fail here, which ends this event.
        let latency = self.network.latency(&mut self.machine, stopped.id, joiner).ok();
        let arrival = latency.and_then(|latency| at.advanced(latency)).unwrap_or(Instant::NEVER);
        self.post(log, Event::new(Key::new(arrival, joiner), stopped.id, 0, tag::JOIN_REPLY, 0));
    }

    /// Does what the step's `cancel`s have asked for.
    #[inline(never)]
    pub(super) fn cancel(&mut self, agent: &mut Agent, log: &mut impl Log) {
        while let Some(message) = self.machine.cancels.pop() {
            if let Some(tracer) = &mut self.tracer {
                tracer.cancelled.push(message);
            }
            let (id, sent) = (agent.id, agent.sent);
            let before = agent.rare().cancelled.insert(message, sent).unwrap_or(0);
            log.note(Undo::Cancelled { message, before });
            self.pending.stale += (sent - before).min(64) as usize;
            while let Some(found) = agent.extra().mailbox.first_from(message, id) {
                self.remove_from_mailbox(agent, log, &found);
                // SAFETY: it has just left the mailbox.
                unsafe { found.event.release(&self.program.messages) };
            }
        }
    }
}
