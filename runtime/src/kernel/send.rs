//! The `send` that ends a step: packing the message, routing it, posting it and counting it.
//!
//! Most messages have a fixed size and cross a network with one delay. They take a quick path that
//! is inlined into the event loop, and that hands anything unusual to the general one.
#![allow(unsafe_code)]

use super::Kernel;
use crate::agent::Agent;
use crate::counters::Sending;
use crate::event::{Event, Key, tag};
use crate::history::{Log, Undo};
use crate::instant::Instant;
use crate::machine::Failed;
use crate::network::{Outgoing, Parcel, Route};
use crate::program::slot;
use crate::value::{Value, size};

impl Kernel<'_> {
    /// As `send`, if that takes nothing unusual. Otherwise it does nothing, and gives `None`.
    #[inline(always)]
    pub(super) fn send_plainly(
        &mut self,
        agent: &mut Agent,
        log: &mut impl Log,
        parcel: &Parcel,
        has_after: bool,
    ) -> Option<()> {
        let (bytes, operands) = (parcel.plain_size?, self.machine.operands());
        let (target, after) =
            (operands[slot::HEAD] as u32, if has_after { operands[slot::AFTER] } else { 0 });
        let arrival = agent.clock.advanced(self.network.plain_delay(target != agent.id, after)?)?;
        let is_refused = parcel.may_be_refused && !self.accepts(target, parcel.message);
        if is_refused || agent.sent == Event::MAX_SERIAL {
            return None;
        }
        let (at, payload) = (Key::new(arrival, target), self.payload(agent, parcel));
        let event = Event::new(at, agent.id, agent.sent, parcel.message as u8, payload);
        agent.sent += 1;
        let is_to_self = target == agent.id;
        self.counters.count(
            Sending { is_to_self, message: parcel.message, ..Sending::plain(&event, bytes) },
            1,
        );
        log.note(Undo::Sent(bytes, event));
        self.pending.post(event);
        Some(())
    }

    #[inline(always)]
    fn payload(&mut self, agent: &Agent, parcel: &Parcel) -> u64 {
        if parcel.envelope.is_none() {
            return self.machine.operands()[slot::MESSAGE];
        }
        let (io, heap) = self.machine.io_and_heap();
        parcel.pack(&io[slot::MESSAGE..], agent.checks(), heap)
    }

    #[inline(never)]
    fn accepts(&self, target: u32, message: u32) -> bool {
        self.program.agents[self.world.roster.type_of(target)].accepts[message as usize]
    }

    /// Posts the message in the machine's `io`, for the step that began at time `began`.
    #[inline(never)]
    pub(super) fn send(
        &mut self,
        agent: &mut Agent,
        log: &mut impl Log,
        began: i64,
        parcel: &Parcel,
        has_after: bool,
    ) -> Result<(), Failed> {
        let bytes = match parcel.fixed_size {
            Some(bytes) => bytes,
            // SAFETY: the step has left the message there.
            None => size(unsafe { Value::new(parcel.layout, &self.machine.io()[slot::MESSAGE..]) }),
        };
        if let Some(tracer) = &mut self.tracer {
            tracer.note_send(agent, parcel, self.machine.io(), bytes, &self.world.roster);
        }
        let operands = self.machine.operands();
        let (target, after) =
            (operands[slot::HEAD] as u32, has_after.then_some(operands[slot::AFTER]));
        let payload = self.payload(agent, parcel);
        let (sender, serial, message) = (agent.id, agent.sent, parcel.message);
        let tag = message.min(tag::OTHER_MESSAGE.into()) as u8;
        let event = |arrival| Event::new(Key::new(arrival, target), sender, serial, tag, payload);

        let admitted = match parcel.may_be_refused || serial == Event::MAX_SERIAL {
            true => self.admit(agent, message, target),
            false => Ok(()),
        };
        let outgoing = Outgoing { began, bytes, target, after };
        let route = match admitted {
            Ok(()) => self.network.route(&mut self.machine, agent, log, outgoing),
            Err(failed) => Err(failed),
        };
        if let Ok(Route { arrival: Some(arrival), .. }) = route {
            self.post(log, event(arrival));
            if let Some(tracer) = &mut self.tracer {
                tracer.note_arrival(arrival);
            }
        } else {
            // SAFETY: it is not posted.
            unsafe { event(Instant::default()).release(&self.program.messages) };
        }
        let Route { attempts, lost, .. } = route?;
        let is_between_owners = self.world.owners.differ(sender, target);
        let is_to_self = target == sender;
        let sending = Sending { message, attempts, lost, bytes, is_to_self, is_between_owners };
        self.counters.count(sending, 1);
        log.note(Undo::Counted(sending));
        agent.sent = serial + 1;
        Ok(())
    }

    #[inline(always)]
    pub(super) fn post(&mut self, log: &mut impl Log, event: Event) {
        log.note(Undo::Posted(event));
        self.pending.post(event);
    }

    fn admit(&mut self, agent: &Agent, message: u32, target: u32) -> Result<(), Failed> {
        let is_accepted = self.accepts(target, message);
        let (roster, machine) = (&self.world.roster, &mut self.machine);
        if !is_accepted {
            let (target, name) =
                (roster.name(target), &self.program.messages[message as usize].name);
            return Err(machine.fail(format!("{target} can neither handle nor receive `{name}`")));
        }
        if agent.sent == Event::MAX_SERIAL {
            return Err(machine.fail(format!("an agent sends at most {} messages", agent.sent)));
        }
        Ok(())
    }
}
