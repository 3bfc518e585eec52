//! Sending: when a message arrives, and whether.
#![allow(unsafe_code)]

use super::parcel::Parcel;
use super::transmission::Outgoing;
use super::{Stage, Undo};
use crate::agent::Agent;
use crate::event::{Event, Key, tag};
use crate::instant::Instant;
use crate::machine::Failed;
use crate::program::slot;
use crate::setup::World;
use crate::value::{Value, size};

/// What a run's network and model need of a `send`, so that the rest can be skipped.
pub(super) struct Wiring {
    /// The delay of every message to another agent, if it is the same and none is lost.
    constant_delay: Option<i64>,
    /// By agent, where the first type of agent stands for a problem's variables. If the second
    /// stands for its constraints, each has the owner of its first variable.
    owners: Vec<Option<u32>>,
    /// Where messages take no time, the best cost depends on how long agents wait.
    pub reports_waits: bool,
}

impl Wiring {
    pub(super) fn of(world: &World) -> Wiring {
        let owners = match &world.problem {
            Some(problem) if world.counts_owners() => {
                let second_type = world.roster.types.get(1).map(|members| members.ids.len());
                let factors = second_type.filter(|&count| count == problem.constraints());
                let of_factor = |at| problem.owner(*problem.scope(at).first()? as usize);
                let of_variables = (0..problem.variables()).map(|variable| problem.owner(variable));
                of_variables.chain((0..factors.unwrap_or(0)).map(of_factor)).collect()
            }
            _ => Vec::new(),
        };
        let network = &world.settings.network;
        let reports_waits = world.problem.is_some() && network.least_delay().is_none();
        Wiring { constant_delay: network.constant_delay(), owners, reports_waits }
    }
}

impl World {
    pub(crate) fn counts_owners(&self) -> bool {
        let first_type = self.roster.types.first().map(|members| members.ids.len());
        self.problem
            .as_ref()
            .is_some_and(|problem| problem.has_owners() && first_type == Some(problem.variables()))
    }
}

impl Stage<'_> {
    /// Posts the message in the machine's `io`, for the step that began at time `began`.
    #[inline(always)]
    pub(super) fn send(
        &mut self,
        agent: &mut Agent,
        began: i64,
        message: u32,
        parcel: &Parcel,
        has_after: bool,
    ) -> Result<(), Failed> {
        let bytes = match parcel.fixed_size {
            Some(bytes) => bytes,
            // SAFETY: the step has left the message there.
            None => size(unsafe { Value::new(parcel.layout, &self.machine.io()[slot::MESSAGE..]) }),
        };
        if self.traces {
            self.note_send(agent, message, parcel, bytes);
        }
        let operands = self.machine.operands();
        let (target, after) =
            (operands[slot::HEAD] as u32, has_after.then_some(operands[slot::AFTER]));
        let payload = match parcel.envelope {
            None => operands[slot::MESSAGE],
            Some(_) => {
                let (io, heap) = self.machine.io_and_heap();
                parcel.pack(&io[slot::MESSAGE..], agent.checks(), heap)
            }
        };
        let (sender, serial, tag) =
            (agent.id, agent.sent, message.min(tag::OTHER_MESSAGE.into()) as u8);
        let event = |arrival| Event::new(Key::new(arrival, target), sender, serial, tag, payload);

        let outgoing = Outgoing { began, message, bytes, target };
        let admitted = match parcel.may_be_refused || serial == Event::MAX_SERIAL {
            true => self.admit(agent, message, target),
            false => Ok(()),
        };
        match admitted.and_then(|()| self.route(agent, outgoing, after)) {
            Ok(Some(arrival)) => {
                self.post(event(arrival));
                if self.traces {
                    self.note_arrival(arrival);
                }
            }
            undelivered => {
                event(Instant::default()).release(&self.program.messages);
                undelivered?;
            }
        }
        agent.sent = serial + 1;
        self.totals.to_self += u64::from(target == sender);
        Ok(())
    }

    /// Counts so many attempts to send it.
    #[inline(always)]
    pub(super) fn count(&mut self, sender: u32, outgoing: Outgoing, attempts: u32) {
        let Outgoing { message, target, .. } = outgoing;
        let (sent, bytes) = (u64::from(attempts), outgoing.bytes.wrapping_mul(attempts.into()));
        let traffic = &mut self.traffic[message as usize];
        *traffic = [traffic[0] + sent, traffic[1].wrapping_add(bytes)];
        self.log(Undo::Counted { message, attempts, bytes });
        if !self.wiring.owners.is_empty() {
            self.count_between_owners([sender, target], sent, bytes);
        }
    }

    #[inline(never)]
    fn count_between_owners(&mut self, ends: [u32; 2], sent: u64, bytes: u64) {
        let owners = ends.map(|id| self.wiring.owners.get(id as usize).copied().flatten());
        if matches!(owners, [Some(ours), Some(theirs)] if ours != theirs) {
            self.totals.between_owners[0] += sent;
            self.totals.between_owners[1] += bytes;
        }
    }

    /// The arrival, or `None` if the message is lost.
    #[inline(always)]
    fn route(
        &mut self,
        agent: &mut Agent,
        outgoing: Outgoing,
        after: Option<u64>,
    ) -> Result<Option<Instant>, Failed> {
        let wait = self.duration(agent, after.unwrap_or(0), "the time in `after`")?;
        let is_remote = outgoing.target != agent.id;
        let delay = match self.wiring.constant_delay {
            Some(delay) => std::hint::select_unpredictable(is_remote, delay, 0),
            None if is_remote => {
                return self.transmit(agent, outgoing, after.map(|_| wait));
            }
            None => 0,
        };
        let arrival = self.advanced(agent.clock, wait.saturating_add(delay))?;
        self.count(agent.id, outgoing, 1);
        Ok(Some(arrival))
    }

    fn admit(&mut self, agent: &Agent, message: u32, target: u32) -> Result<(), Failed> {
        let roster = &self.world.roster;
        if !self.program.agents[roster.type_of(target)].accepts[message as usize] {
            let (target, name) =
                (roster.name(target), &self.program.messages[message as usize].name);
            return Err(self
                .machine
                .fail(format!("{target} can neither handle nor receive `{name}`")));
        }
        if agent.sent == Event::MAX_SERIAL {
            return Err(self
                .machine
                .fail(format!("an agent sends at most {} messages", agent.sent)));
        }
        Ok(())
    }
}
