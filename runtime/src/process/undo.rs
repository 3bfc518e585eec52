//! Undoing a process's latest event, entry by entry, the last first.
#![allow(unsafe_code)]

use super::Process;
use crate::agent::{Agent, frames};
use crate::counters::Sending;
use crate::event::Event;
use crate::history::{History, Mark, Undo};
use crate::kernel::Kernel;
use crate::value::Object;

/// The totals whose growth a mark keeps in `added`.
#[inline(always)]
pub(super) fn totals(kernel: &Kernel) -> [u64; 4] {
    let counters = &kernel.counters;
    [counters.steps, counters.cost as u64, counters.taken, kernel.machine.work_done()]
}

impl Process {
    /// Queues the event again. What it has posted goes to `posted`, for the caller to cancel.
    pub(super) fn undo_latest(&mut self, kernel: &mut Kernel, posted: &mut Vec<Event>) -> Mark {
        let mark = self.history.marks.pop().expect("there is an event to undo");
        let agent = &mut self.agents[kernel.pending.placement.address(mark.event.target()).slot()];
        for _ in 0..mark.undos {
            match self.history.undos.pop().expect("a mark counts its entries") {
                Undo::Posted(event) => posted.push(event),
                Undo::Sent(bytes, event) => {
                    kernel.counters.count(Sending::plain(&event, bytes), -1);
                    posted.push(event);
                }
                // SAFETY: it has just been popped.
                entry => unsafe { undo(entry, agent, &mut self.history, kernel) },
            }
        }
        if let Some(kind) = mark.saved_state {
            let references = &kernel.program.agents[usize::from(kind)].state.references;
            let state = agent.state(kernel.program);
            // SAFETY: the state was saved first, and it holds the references that it now gives up.
            unsafe {
                self.history.restore(state.len(), references, |saved| {
                    references.iter().for_each(|&at| Object::release(state[at].get()));
                    state.iter().zip(saved).for_each(|(word, &saved)| word.set(saved));
                });
            }
        }
        (agent.clock, agent.sent, agent.phase) = (mark.clock, mark.sent, mark.phase);
        agent.stream = mark.stream.clone();
        let ([steps, cost, taken, _], counters) = (mark.added, &mut kernel.counters);
        (counters.steps, counters.taken) = (counters.steps - steps, counters.taken - taken);
        counters.cost = counters.cost.wrapping_sub(cost as i64);
        kernel.pending.queue.push(mark.event);
        mark
    }
}

/// # Safety
/// The entry was the latest in this history, and this is the agent of its event.
#[inline(always)]
#[allow(unsafe_op_in_unsafe_fn)]
unsafe fn undo(entry: Undo, agent: &mut Agent, history: &mut History, kernel: &mut Kernel) {
    let program = kernel.program;
    match entry {
        Undo::Counted(sending) => kernel.counters.count(sending, -1),
        Undo::Checked(checks) => kernel.counters.checks -= u128::from(checks),
        Undo::Queued(event) => {
            agent.extra().mailbox.withdraw(event);
            event.release(&program.messages);
        }
        Undo::Taken(event) => agent.extra().mailbox.restore(event),
        Undo::Swept(event) => kernel.pending.queue.push(event),
        Undo::Frame(id) => {
            let (point, stack) = (&program.points[id as usize], &mut agent.extra().stack);
            history
                .restore(point.frame_words, &point.frame_references, |saved| stack.extend(saved));
            stack.push(id.into());
        }
        Undo::Registers(floor) => {
            let extra = agent.extra();
            for (_, point, words) in frames(&extra.stack[floor..], program) {
                point.frame_references.iter().for_each(|&at| Object::release(words[at]));
            }
            extra.stack.truncate(floor);
            extra.registers = history.registers.pop().expect("they were saved");
        }
        Undo::Ordered { target, before } => _ = agent.rare().last_arrivals.insert(target, before),
        Undo::Cancelled { message, before } => _ = agent.rare().cancelled.insert(message, before),
        Undo::JoinerAdded => _ = agent.rare().joiners.pop(),
        Undo::Failed(key) => kernel.forget_failure(key),
        Undo::Journalled(changes) => history.journal.undo(changes),
        Undo::Recorded(count) => history.output.truncate(history.output.len() - count),
        Undo::Posted(_) | Undo::Sent(..) | Undo::Sampled { .. } => {}
    }
}
