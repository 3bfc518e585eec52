//! Sending: when a message arrives, and whether.

use super::parcel::Parcel;
use super::{Stage, Undo};
use crate::agent::Agent;
use crate::draw::{Purpose, Stream};
use crate::event::{Event, Key, tag};
use crate::instant::Instant;
use crate::machine::Failed;
use crate::program::{FAILED, SettingKey, slot};
use crate::routine::nearest;
use crate::setup::{Network, Term, World, out_of_range};
use crate::value::size;

/// What a run's network and model need of a `send`, so that the rest can be skipped.
pub(super) struct Wiring {
    /// The delay of every message to another agent, if it is the same and none is lost.
    constant_delay: Option<i64>,
    /// By agent, where the first type of agent stands for a problem's variables. If the second
    /// stands for its constraints, each has the owner of its first variable.
    owners: Vec<Option<u32>>,
}

impl Wiring {
    pub(super) fn of(world: &World) -> Wiring {
        let Network { latency, jitter, bandwidth, loss, .. } = world.settings.network;
        let is_plain =
            bandwidth == Term::Constant(f64::INFINITY.to_bits()) && loss == Term::Constant(0);
        let constant_delay = match jitter {
            Term::Constant(jitter) if is_plain => latency.checked_add((jitter as i64).max(0)),
            _ => None,
        };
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
        Wiring { constant_delay, owners }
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
            None => size(parcel.layout, &self.machine.io()[slot::MESSAGE..]),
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

        let admitted = match parcel.may_be_refused || serial == Event::MAX_SERIAL {
            true => self.admit(agent, message, target),
            false => Ok(()),
        };
        match admitted.and_then(|()| self.route(agent, began, bytes, target, after)) {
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
        let traffic = &mut self.traffic[message as usize];
        *traffic = [traffic[0] + 1, traffic[1].wrapping_add(bytes)];
        self.log(Undo::Counted { message, bytes });
        self.totals.to_self += u64::from(target == sender);
        if !self.wiring.owners.is_empty() {
            self.count_between_owners([sender, target], bytes);
        }
        Ok(())
    }

    #[inline(never)]
    fn count_between_owners(&mut self, ends: [u32; 2], bytes: u64) {
        let owners = ends.map(|id| self.wiring.owners.get(id as usize).copied().flatten());
        if matches!(owners, [Some(ours), Some(theirs)] if ours != theirs) {
            self.totals.between_owners[0] += 1;
            self.totals.between_owners[1] += bytes;
        }
    }

    /// The arrival, or `None` if the message is lost.
    #[inline(always)]
    fn route(
        &mut self,
        agent: &mut Agent,
        began: i64,
        bytes: u64,
        target: u32,
        after: Option<u64>,
    ) -> Result<Option<Instant>, Failed> {
        let wait = self.duration(after.unwrap_or(0), "the time in `after`")?;
        let is_remote = target != agent.id;
        let delay = match self.wiring.constant_delay {
            Some(delay) => std::hint::select_unpredictable(is_remote, delay, 0),
            None if is_remote => {
                return self.transmit(agent, began, bytes, target, after.map(|_| wait));
            }
            None => 0,
        };
        self.advanced(agent.clock, wait.saturating_add(delay)).map(Some)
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

    /// The way of a message to another agent over a network that is not constant.
    #[inline(never)]
    fn transmit(
        &mut self,
        agent: &mut Agent,
        began: i64,
        bytes: u64,
        target: u32,
        after: Option<i64>,
    ) -> Result<Option<Instant>, Failed> {
        let (world, source) = (self.world, agent.id);
        let network = world.settings.network;
        let registers = &mut agent.extra.get_or_insert_default().registers;
        let stream = registers.network_stream.get_or_insert_with(|| {
            let members = &world.roster.types[usize::from(agent.kind)];
            Stream::new(
                world.settings.seed,
                Purpose::Network,
                &members.name,
                source - members.ids.start,
            )
        });
        (self.wire.stream, self.wire.clock) = (stream.clone(), Instant::at(began));
        let ends = [source, target];
        let bandwidth =
            f64::from_bits(self.evaluate(SettingKey::Bandwidth, network.bandwidth, ends)?);
        let jitter = (self.evaluate(SettingKey::Jitter, network.jitter, ends)? as i64).max(0);
        let loss = f64::from_bits(self.evaluate(SettingKey::Loss, network.loss, ends)?);
        let is_lost = loss > 0.0 && self.wire.stream.unit() < loss;
        *stream = self.wire.stream.clone();

        let own_turn = nearest(bytes as f64 * 1e9 / bandwidth).unwrap_or(i64::MAX);
        let out = registers.transmitter_free.max(agent.clock.time).saturating_add(own_turn);
        registers.transmitter_free = out;
        if is_lost {
            self.totals.lost += 1;
            return Ok(None);
        }
        let parts = [out - agent.clock.time, network.latency, jitter, after.unwrap_or(0)];
        let mut arrival =
            self.advanced(agent.clock, parts.into_iter().fold(0, i64::saturating_add))?;
        // Without varying jitter, messages cannot overtake.
        if network.fifo && after.is_none() && !matches!(network.jitter, Term::Constant(_)) {
            let last = agent.rare().last_arrivals.entry(target).or_default();
            let before = *last;
            arrival = arrival.max(before);
            *last = arrival;
            self.log(Undo::Ordered { target, before });
        }
        Ok(Some(arrival))
    }

    fn evaluate(&mut self, key: SettingKey, term: Term, ends: [u32; 2]) -> Result<u64, Failed> {
        let point = match term {
            Term::Constant(word) => return Ok(word),
            Term::Below(count) => return Ok(self.wire.stream.below(count)),
            Term::PerMessage(point) => point,
        };
        // This is the kernel's work, so the sender pays nothing for it.
        let depth = std::mem::take(&mut self.machine.depth);
        self.machine.io()[slot::VALUES..][..2].copy_from_slice(&ends.map(u64::from));
        let end = self.machine.enter(self.script.cues[point as usize].entry, point, &mut self.wire);
        (self.machine.depth, self.machine.checks) = (depth, 0);
        if end == FAILED {
            return Err(Failed);
        }
        let word = self.machine.io()[slot::VALUES];
        out_of_range(key, word).map_or(Ok(word), |message| Err(self.machine.fail(message)))
    }
}
