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
        let holds_payload = event.holds_reference(&kernel.program.messages);
        if holds_payload {
            // This also makes the payload look shared, so that the sender's history stays true.
            event.retain(&kernel.program.messages);
        }
        // Until the event has run, the mark holds the totals that its counts will be taken from.
        history.marks.push(Mark {
            event,
            clock: agent.clock,
            stream: agent.stream.clone(),
            sent: agent.sent,
            phase: agent.phase,
            holds_payload,
            saved_state: None,
            undos: history.undos.end(),
            added: undo::totals(kernel),
            bytes: 0,
        });
        let bytes_before = history.bytes().wrapping_add(kernel.machine.heap.made);
        let had_extra =
            agent.extra.as_ref().map(|extra| history.registers.push(extra.registers.clone()));
        let copies = kernel.clock.wants_copies();
        kernel.machine.heap.begin_epoch(!copies);

        let mut log =
            Speculative { stack_floor: agent.stack().len(), history, copies, saved_state: None };
        kernel.run(agent, event, &mut log, supervisor);

        let Speculative { stack_floor, saved_state, .. } = log;
        kernel.machine.heap.end_epoch();
        if agent.extra.is_some() {
            history.registers.extend(had_extra.is_none().then(Registers::default).into_iter());
            history.undos.push(Undo::Registers(stack_floor));
        }
        history.take_effects(&mut kernel.machine);
        let bytes =
            history.bytes().wrapping_add(kernel.machine.heap.made).wrapping_sub(bytes_before);
        let mark = history.marks.last_mut().expect("it has just been pushed");
        (mark.saved_state, mark.undos) = (saved_state, history.undos.end() - mark.undos);
        let totals = undo::totals(kernel);
        mark.added = std::array::from_fn(|at| totals[at].wrapping_sub(mark.added[at]));
        mark.bytes = bytes.min(u32::MAX as usize) as u32;
        mark.bytes as usize
    }

    #[inline(always)]
    fn latest(&self) -> Option<&Event> {
        self.history.marks.last().map(|mark| &mark.event)
    }
}
