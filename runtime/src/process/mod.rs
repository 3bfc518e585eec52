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

pub(crate) use cluster::{Cluster, Rollback};
pub(crate) use ending::{Survey, Tally};
pub(crate) use migration::Migrants;

use crate::agent::{Agent, Registers};
use crate::event::Event;
use crate::history::{History, Mark, Speculative, Undo};
use crate::kernel::Kernel;
use crate::machine::Supervisor;
use crate::program::Program;

struct Process {
    /// In the order of their ids.
    agents: Vec<Agent>,
    /// The words of their states, to which they point.
    _states: Vec<Cell<u64>>,
    history: History,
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
        Process { agents, _states: states, history: History::default(), is_listed: false }
    }

    /// Runs an event so that it can be undone, and gives the bytes that history has grown by.
    #[inline(always)]
    fn speculate(
        &mut self,
        slot: usize,
        event: Event,
        kernel: &mut Kernel,
        supervisor: &mut dyn Supervisor,
    ) -> usize {
        let (agent, history) = (&mut self.agents[slot], &mut self.history);
        let (clock, stream, sent, phase) =
            (agent.clock, agent.stream.clone(), agent.sent, agent.phase);
        let (undos, words, made) =
            (history.undos.len(), history.words.len(), kernel.machine.heap.made);
        let before = undo::totals(kernel);
        let holds_payload = event.holds_reference(&kernel.program.messages);
        // This also makes the payload look shared, so that the sender's history stays true.
        event.retain(&kernel.program.messages);
        let had_extra =
            agent.extra.as_ref().map(|extra| history.registers.push_back(extra.registers.clone()));
        let copies = kernel.clock.wants_copies();
        kernel.machine.heap.begin_epoch(!copies);

        let mut log = Speculative { stack_floor: agent.stack().len(), history, copies };
        kernel.run(agent, event, &mut log, supervisor);

        let stack_floor = log.stack_floor;
        kernel.machine.heap.end_epoch();
        if agent.extra.is_some() {
            history.registers.extend(had_extra.is_none().then(Registers::default));
            history.undos.push_back(Undo::Registers(stack_floor));
        }
        history.take_effects(&mut kernel.machine);
        let (after, undos) = (undo::totals(kernel), history.undos.len() - undos);
        let added = std::array::from_fn(|at| after[at].wrapping_sub(before[at]));
        let saved = undos * size_of::<Undo>() + (history.words.len() - words) * size_of::<u64>();
        let bytes = (saved + kernel.machine.heap.made.wrapping_sub(made)).min(u32::MAX as usize);
        let mark = Mark {
            event,
            clock,
            stream,
            sent,
            phase,
            holds_payload,
            undos,
            added,
            bytes: bytes as u32,
        };
        history.marks.push_back(mark);
        bytes
    }

    #[inline(always)]
    fn latest(&self) -> Option<&Event> {
        self.history.marks.back().map(|mark| &mark.event)
    }
}
