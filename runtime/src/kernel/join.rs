//! `join` and `stop`: an agent asks to be told when another has stopped, and is answered.

use super::Kernel;
use crate::agent::{Agent, Phase};
use crate::event::{Event, Key, tag};
use crate::history::{Log, Undo};
use crate::instant::Instant;
use crate::machine::Failed;
use crate::observer::Ending;

impl Kernel<'_> {
    pub(super) fn join(
        &mut self,
        agent: &mut Agent,
        log: &mut impl Log,
        joined: u32,
    ) -> Result<(), Failed> {
        // The way back is tried now, while there is a step that can fail.
        self.network.latency(&mut self.machine, joined, agent.id)?;
        let latency = self.network.latency(&mut self.machine, agent.id, joined)?;
        let arrival = self.machine.advanced(agent.clock, latency)?;
        self.post(log, Event::new(Key::new(arrival, joined), agent.id, 0, tag::JOIN_REQUEST, 0));
        self.trace_ending(Ending::Join(joined));
        agent.extra().registers.joined = joined;
        agent.phase = Phase::Joining;
        Ok(())
    }

    pub(super) fn stop(&mut self, agent: &mut Agent, log: &mut impl Log) {
        agent.phase = Phase::Stopped;
        self.trace_ending(Ending::Stop);
        let rare = agent.extra.as_ref().and_then(|extra| extra.rare.as_ref());
        // Their requests arrived no later than the event that led here.
        for &joiner in rare.map_or(&[][..], |rare| &rare.joiners) {
            self.answer_join(agent, log, joiner, agent.clock);
        }
    }

    pub(super) fn request_join(&mut self, agent: &mut Agent, log: &mut impl Log, request: Event) {
        if agent.phase == Phase::Stopped {
            self.answer_join(agent, log, request.sender(), agent.clock.max(request.instant()));
        } else {
            log.note(Undo::JoinerAdded { agent: agent.id });
            agent.rare().joiners.push(request.sender());
        }
    }

    fn answer_join(&mut self, stopped: &Agent, log: &mut impl Log, joiner: u32, at: Instant) {
        // The joiner has tried this link, so only a poll can fail here, which ends this event.
        let latency = self.network.latency(&mut self.machine, stopped.id, joiner).ok();
        let arrival = latency.and_then(|latency| at.advanced(latency)).unwrap_or(Instant::NEVER);
        self.post(log, Event::new(Key::new(arrival, joiner), stopped.id, 0, tag::JOIN_REPLY, 0));
    }
}
