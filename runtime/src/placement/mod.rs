//! Where each agent runs: in which logical process, on which worker.
//!
//! Agents are placed in units of consecutive ids. There are at most a few thousand units, so the
//! table stays in the cache however many agents a model has, and a new placement is quick to
//! compute and to send. In a model of no more agents than that, each is a unit of its own.

mod graph;
mod partition;
mod traffic;

use std::ops::Range;

pub(crate) use partition::{Proposal, propose};
pub(crate) use traffic::{Flow, Sampler};

use crate::setup::World;

const MOST_UNITS: usize = 4096;
/// With many workers there are more units, so that their loads can still be evened out.
const UNITS_PER_WORKER: usize = 32;
/// More processes undo less for each straggler, but keep more histories in the cache.
const PROCESSES_PER_WORKER: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Address {
    worker: u16,
    process: u16,
    /// The table holds what to add to an id to get this.
    slot: u32,
}

impl Address {
    /// Where one worker has all the agents.
    #[inline(always)]
    pub(crate) fn alone(id: u32) -> Address {
        Address { slot: id, ..Address::default() }
    }

    #[inline(always)]
    pub(crate) fn worker(self) -> usize {
        self.worker.into()
    }

    /// Among those of its worker.
    #[inline(always)]
    pub(crate) fn process(self) -> usize {
        self.process.into()
    }

    /// Among the agents of its worker, which are in the order of their ids.
    #[inline(always)]
    pub(crate) fn slot(self) -> usize {
        self.slot as usize
    }
}

#[derive(Clone)]
pub(crate) struct Placement {
    /// A unit has `1 << shift` agents.
    shift: u32,
    agents: u32,
    /// By unit.
    addresses: Box<[Address]>,
}

/// A worker for each of so many units, in equal blocks.
pub(crate) fn in_blocks(units: usize, workers: usize) -> Vec<u16> {
    (0..units).map(|unit| (unit * workers / units) as u16).collect()
}

impl Placement {
    /// Blocks of consecutive ids on the first `active` of so many workers.
    pub(crate) fn blocks(world: &World, active: usize, workers: usize) -> Placement {
        let agents = world.roster.agents();
        let most = if workers == 1 { 1 } else { MOST_UNITS.max(UNITS_PER_WORKER * workers) };
        let shift = agents.div_ceil(most as u32).next_power_of_two().ilog2();
        let units = agents.div_ceil(1 << shift) as usize;
        let assignment = in_blocks(units, active);
        Placement { shift, agents, addresses: Box::default() }.reassigned(world, &assignment)
    }

    /// The same units, with a worker for each. A worker's units are cut into processes in order.
    pub(crate) fn reassigned(&self, world: &World, assignment: &[u16]) -> Placement {
        let workers = assignment.iter().max().map_or(1, |&last| usize::from(last) + 1);
        let mut counts = vec![0_usize; workers];
        assignment.iter().for_each(|&worker| counts[usize::from(worker)] += 1);
        let rolls_back = workers > 1 && world.settings.protocol.speculates();
        let processes = if rolls_back { PROCESSES_PER_WORKER } else { 1 };
        // A type of agent with a brake of its own shares no process with another.
        let own_brake = |id| {
            let kind = world.roster.type_of(id);
            world.settings.own_brakes[kind].filter(|_| rolls_back).map(|_| kind)
        };
        // By worker: its last process so far, that one's units, all its agents, and the brake.
        let mut last = vec![(0_u16, 0, 0_u32, None); workers];
        let address = |(unit, &worker): (usize, &u16)| {
            let (ids, at) = (self.ids(unit), usize::from(worker));
            let ((process, units, agents, brake), own) = (&mut last[at], own_brake(ids.start));
            if *units > 0 && (*units == counts[at].div_ceil(processes) || *brake != own) {
                (*process, *units) = (*process + 1, 0);
            }
            let slot = agents.wrapping_sub(ids.start);
            (*units, *agents, *brake) = (*units + 1, *agents + ids.len() as u32, own);
            Address { worker, process: *process, slot }
        };
        Placement { addresses: assignment.iter().enumerate().map(address).collect(), ..*self }
    }

    #[inline(always)]
    pub(crate) fn address(&self, id: u32) -> Address {
        let first = self.addresses[self.unit(id)];
        Address { slot: first.slot.wrapping_add(id), ..first }
    }

    #[inline(always)]
    pub(crate) fn unit(&self, id: u32) -> usize {
        (id >> self.shift) as usize
    }

    pub(crate) fn ids(&self, unit: usize) -> Range<u32> {
        (unit as u32) << self.shift..self.agents.min((unit as u32 + 1) << self.shift)
    }

    /// The worker of each unit.
    pub(crate) fn assignment(&self) -> Vec<u16> {
        self.addresses.iter().map(|address| address.worker).collect()
    }

    /// The ids of each unit, in order, with the address of the first.
    pub(crate) fn units(&self) -> impl Iterator<Item = (Range<u32>, Address)> {
        (0..self.addresses.len()).map(|unit| (self.ids(unit), self.address(self.ids(unit).start)))
    }
}
