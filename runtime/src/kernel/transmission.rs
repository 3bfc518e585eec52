//! The way of a message to another agent over a network that is not constant.
//!
//! A `reliable` link sends a lost message again until it arrives. All the attempts are drawn as
//! the message is sent, so that they need no events of their own.

use super::{Stage, Undo};
use crate::agent::Agent;
use crate::draw::{Purpose, Stream};
use crate::instant::Instant;
use crate::machine::Failed;
use crate::program::{FAILED, slot};
use crate::routine::nearest;
use crate::settings::SettingKey;
use crate::setup::Term;

/// A link that loses so many attempts in a row is taken never to deliver.
const MOST_ATTEMPTS: u32 = 1_000_000;

#[derive(Clone, Copy)]
pub(super) struct Outgoing {
    /// The time at which the sending step began.
    pub began: i64,
    pub message: u32,
    pub bytes: u64,
    pub target: u32,
}

/// How the network treats one attempt to send a message.
struct Attempt {
    transmission: i64,
    jitter: i64,
    is_lost: bool,
}

impl Stage<'_> {
    /// Counts the message, and gives its arrival unless it is lost.
    #[inline(never)]
    pub(super) fn transmit(
        &mut self,
        agent: &mut Agent,
        outgoing: Outgoing,
        after: Option<i64>,
    ) -> Result<Option<Instant>, Failed> {
        let (world, source, target) = (self.world, agent.id, outgoing.target);
        let (network, now) = (world.settings.network, agent.clock.time);
        let registers = &mut agent.extra.get_or_insert_default().registers;
        let stream = registers.network_stream.get_or_insert_with(|| {
            let members = &world.roster.types[usize::from(agent.kind)];
            let index = source - members.ids.start;
            Stream::new(world.settings.seed, Purpose::Network, &members.name, index)
        });
        self.wire.stream = stream.clone();
        let mut free = registers.transmitter_free.max(now);
        let (mut attempts, mut retrying) = (0, 0_i64);
        let jitter = loop {
            let attempt = self.attempt(source, outgoing, retrying)?;
            (attempts, free) = (attempts + 1, free.saturating_add(attempt.transmission));
            if !attempt.is_lost {
                break Some(attempt.jitter);
            }
            self.totals.lost += 1;
            let Some(retry) = network.retry else { break None };
            retrying = retrying.saturating_add(retry);
            // The run ends before the next attempt, so the message is still on its way then.
            if world.settings.until.is_some_and(|until| free.saturating_add(retrying) >= until) {
                break Some(0);
            }
            if attempts == MOST_ATTEMPTS {
                return Err(self.give_up(target));
            }
            self.machine.spend(64)?;
        };
        (*stream, registers.transmitter_free) = (self.wire.stream.clone(), free);
        self.count(source, outgoing, attempts);
        let Some(jitter) = jitter else { return Ok(None) };

        let parts = [free - now, retrying, network.latency, jitter, after.unwrap_or(0)];
        let mut arrival =
            self.advanced(agent.clock, parts.into_iter().fold(0, i64::saturating_add))?;
        let may_overtake = network.retry.is_some() || !matches!(network.jitter, Term::Constant(_));
        if network.fifo && after.is_none() && may_overtake {
            let last = agent.rare().last_arrivals.entry(target).or_default();
            let before = *last;
            arrival = arrival.max(before);
            *last = arrival;
            self.log(Undo::Ordered { target, before });
        }
        Ok(Some(arrival))
    }

    /// The attempt that is made so many ns after the first.
    fn attempt(&mut self, source: u32, outgoing: Outgoing, later: i64) -> Result<Attempt, Failed> {
        let (network, ends) = (self.world.settings.network, [source, outgoing.target]);
        self.wire.clock = Instant::at(outgoing.began.saturating_add(later));
        let bandwidth =
            f64::from_bits(self.evaluate(SettingKey::Bandwidth, network.bandwidth, ends)?);
        let jitter = (self.evaluate(SettingKey::Jitter, network.jitter, ends)? as i64).max(0);
        let loss = f64::from_bits(self.evaluate(SettingKey::Loss, network.loss, ends)?);
        Ok(Attempt {
            transmission: nearest(outgoing.bytes as f64 * 1e9 / bandwidth).unwrap_or(i64::MAX),
            jitter,
            is_lost: loss > 0.0 && self.wire.stream.unit() < loss,
        })
    }

    #[cold]
    fn give_up(&mut self, target: u32) -> Failed {
        let target = self.world.roster.name(target);
        self.machine.fail(format!(
            "the reliable link to {target} has lost this message {MOST_ATTEMPTS} times in a row, \
             so the run would never end; lower `loss`, or set `until`"
        ))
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
        key.definition().admit(&[word], false).map(|_| word).map_err(|why| self.machine.fail(why))
    }
}
