//! Logical processes: the unit of rollback.
//!
//! A process owns some agents, and the history and output of the events that they have run
//! speculatively. A straggler undoes the later events of its own process, and of those that the
//! undone events have sent to, and no others. A `Cluster` is all the processes of one worker.
#![allow(unsafe_code)]

mod cluster;
mod ending;
mod migration;
#[cfg(test)]
mod tests;
mod undo;

use std::cell::Cell;

pub(crate) use cluster::{Cluster, OpenSegments, Rollback};
pub(crate) use ending::{Survey, Tally};
pub(crate) use migration::Migrants;

use crate::agent::Agent;
use crate::event::Event;
use crate::history::{History, Passage, Totals, Undo};
use crate::kernel::Kernel;
use crate::machine::Supervisor;
use crate::program::Program;

/// An event that does so much work, or makes so many bytes, takes the room of one more in its
/// segment. So no dear event is run again.
const CHEAP_EVENT: u64 = 512;

struct Process {
    /// In the order of their ids.
    agents: Vec<Agent>,
    /// The words of their states, to which they point.
    _states: Vec<Cell<u64>>,
    history: History,
    /// What the closed segments of its history hold.
    saved_bytes: usize,
    /// Whether its cluster lists it among those that have a history.
    is_listed: bool,
}

/// Agents that are in no process, and the words of their states, in order.
#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Loose {
    agents: Vec<Agent>,
    states: Vec<Cell<u64>>,
}

impl Process {
    fn new(Loose { mut agents, states }: Loose, program: &Program) -> Process {
        let mut rest = &states[..];
        for agent in &mut agents {
            let words = ..program.agents[usize::from(agent.kind)].state.words;
            let state = rest.split_off(words).expect("each agent has its words");
            // SAFETY: the process keeps the words for as long as the agents, and never moves them.
            unsafe { agent.place_state(state) }
        }
        let history = History::default();
        Process { agents, _states: states, history, saved_bytes: 0, is_listed: false }
    }

    /// Runs an event so that it can be undone. Gives the bytes of the segment that it closes.
    #[inline(always)]
    fn speculate(
        &mut self,
        slot: usize,
        event: Event,
        kernel: &mut Kernel,
        supervisor: &mut dyn Supervisor,
    ) -> usize {
        if self.history.open.is_none() {
            self.open_segment(kernel);
        }
        let (agent, history) = (&mut self.agents[slot], &mut self.history);
        if !agent.has_checkpoint {
            history.save_agent(agent, slot, kernel.program);
            kernel.activity.checkpoints += 1;
        }
        if event.holds_reference(&kernel.program.messages) {
            // This also makes the payload look shared, so that the sender's history stays true.
            event.retain(&kernel.program.messages);
            history.undos.push(Undo::Held(event.payload));
        }
        history.latest = event;
        history.passages.push(Passage::Ran(event));

        let before = totals(kernel);
        kernel.machine.heap.begin_speculation(history.fence);
        kernel.run(agent, event, history, supervisor);
        kernel.machine.heap.end_speculation();
        let added = totals(kernel).combined(before, u64::wrapping_sub);

        history.take_effects(&mut kernel.machine);
        if let Some(segment) = &mut history.open {
            segment.added = segment.added.combined(added, u64::wrapping_add);
        }
        history.room -= 1 + (added.work.wrapping_add(added.made) / CHEAP_EVENT) as i64;
        if history.room > 0 { 0 } else { self.close_segment() }
    }

    #[inline(never)]
    fn open_segment(&mut self, kernel: &mut Kernel) {
        let epoch = kernel.machine.heap.next_epoch();
        let fence = if kernel.clock.wants_copies() { 0 } else { epoch };
        self.history.open_segment(fence, kernel.clock.repeats());
    }

    #[inline(always)]
    fn close_segment(&mut self) -> usize {
        let bytes = self.history.close_segment(&mut self.agents);
        self.saved_bytes += bytes;
        bytes
    }
}

#[inline(always)]
fn totals(Kernel { counters, machine, .. }: &Kernel) -> Totals {
    Totals {
        steps: counters.steps,
        cost: counters.cost as u64,
        taken: counters.taken,
        work: machine.work_done(),
        made: machine.heap.made as u64,
    }
}
