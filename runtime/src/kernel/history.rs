//! Undoing events. A worker's uncommitted events form one stack: the latest can be undone and
//! the earliest committed. What an event saves follows what it changes.
#![allow(unsafe_code)]

use std::collections::VecDeque;

use super::timing::Saving;
use super::{Failing, Kernel, Stage, Totals};
use crate::agent::{Agent, Phase, Registers, frames};
use crate::draw::Stream;
use crate::event::{Event, Key};
use crate::instant::Instant;
use crate::machine::Host;
use crate::program::{MessageType, Point, PointId};
use crate::value::Object;

#[derive(Clone, Copy)]
pub(super) enum Undo {
    Posted(Event),
    Counted {
        message: u32,
        attempts: u32,
        bytes: u64,
    },
    Queued(Event),
    /// History holds a reference to the payload, as for `Swept`.
    Taken(Event),
    Swept(Event),
    /// The words of the state, or of a frame, are saved and pinned.
    State,
    Frame(PointId),
    /// The event's agent had the saved registers, and this much of its stack was never popped.
    Registers(usize),
    Ordered {
        target: u32,
        before: Instant,
    },
    Cancelled {
        message: u32,
        before: u64,
    },
    JoinerAdded,
    /// The failure before it is saved, and this was the limit.
    Failed(Key),
}

/// The logs, by their place in a mark's counts. Committing drops from each in bulk.
const UNDOS: usize = 0;
const WORDS: usize = 1;
const PINS: usize = 2;
const PAYLOADS: usize = 3;
const REGISTERS: usize = 4;
const FAILURES: usize = 5;
const RECORDS: usize = 6;
const SAMPLES: usize = 7;
const EXPORTS: usize = 8;
const CHANGES: usize = 9;
type Counts = [u32; 10];

/// An event that has run, and its agent and the totals as they were before.
struct Mark {
    event: Event,
    clock: Instant,
    stream: Stream,
    sent: u64,
    totals: Totals,
    phase: Phase,
    /// The heap's count of bytes made.
    made: usize,
    /// What it has added to each log.
    counts: Counts,
}

#[derive(Default)]
pub(super) struct History {
    marks: VecDeque<Mark>,
    undos: VecDeque<Undo>,
    words: VecDeque<u64>,
    /// The pins and the references that committing gives up. Undoing hands them back instead.
    pins: VecDeque<u64>,
    payloads: VecDeque<u64>,
    registers: VecDeque<Registers>,
    pub failures: VecDeque<Option<Box<Failing>>>,
    /// How much of the running agent's stack is still as the event found it.
    stack_floor: usize,
}

impl History {
    #[inline(always)]
    pub(super) fn log(&mut self, undo: Undo) {
        self.undos.push_back(undo);
    }

    /// Takes a reference to the event's payload.
    #[inline(always)]
    pub(super) fn hold(&mut self, event: &Event, messages: &[MessageType]) {
        if event.holds_reference(messages) {
            // SAFETY: the event holds a reference.
            unsafe { Object::retain(event.payload) };
            self.payloads.push_back(event.payload);
        }
    }

    fn pin(&mut self, word: u64) {
        // SAFETY: the word is a reference that the agent holds.
        unsafe { Object::pin(word) };
        self.pins.push_back(word);
    }

    /// Called before a frame is popped from a stack of `height` words. Gives whether the frame is
    /// older than the event, and so was saved.
    #[inline]
    pub(super) fn save_frame(
        &mut self,
        height: usize,
        id: PointId,
        point: &Point,
        words: &[u64],
    ) -> bool {
        let is_old = height == self.stack_floor;
        if is_old {
            self.stack_floor -= words.len() + 1;
            point.frame_references.iter().for_each(|&at| self.pin(words[at]));
            self.words.extend(words);
            self.log(Undo::Frame(id));
        }
        is_old
    }
}

impl Stage<'_> {
    pub(super) fn save_state(&mut self, agent: &Agent) {
        let state = Self::state(&self.states, self.program, agent);
        let layout = &self.program.agents[usize::from(agent.kind)].state;
        layout.references.iter().for_each(|&at| self.history.pin(state[at].get()));
        state.iter().for_each(|word| self.history.words.push_back(word.get()));
        self.history.log(Undo::State);
        if self.copying {
            self.renew_state(agent);
        }
    }

    /// The lengths of the logs, but for the heap's. Only their differences mean anything.
    #[inline(always)]
    fn lengths(&self) -> Counts {
        let History { undos, words, pins, payloads, registers, failures, .. } = &self.history;
        let mut lengths = [0; 10];
        (lengths[UNDOS], lengths[WORDS]) = (undos.len(), words.len());
        (lengths[PINS], lengths[PAYLOADS]) = (pins.len(), payloads.len());
        (lengths[REGISTERS], lengths[FAILURES]) = (registers.len(), failures.len());
        (lengths[RECORDS], lengths[SAMPLES]) =
            (self.machine.recorded, self.machine.held_samples.len());
        lengths[EXPORTS] = self.exports.len();
        lengths.map(|length| length as u32)
    }

    fn undo(&mut self, agent: &mut Agent, undo: Undo) {
        let (program, history) = (self.program, &mut self.history);
        match undo {
            Undo::Posted(event) => {
                self.annulled.push(std::cmp::Reverse(event));
                self.stale += 1;
            }
            Undo::Counted { message, attempts, bytes } => {
                let traffic = &mut self.traffic[message as usize];
                *traffic = [traffic[0] - u64::from(attempts), traffic[1].wrapping_sub(bytes)];
            }
            Undo::Queued(event) => {
                agent.extra().mailbox.withdraw(event);
                event.release(&program.messages);
            }
            Undo::Taken(event) => agent.extra().mailbox.restore(event),
            Undo::Swept(event) => self.queue.push(event),
            Undo::State => {
                let state = Self::state(&self.states, program, agent);
                let references = &program.agents[usize::from(agent.kind)].state.references;
                let first = history.words.len() - state.len();
                // SAFETY: saving the state pinned these.
                references
                    .iter()
                    .for_each(|&at| unsafe { Object::revive(history.words[first + at]) });
                // SAFETY: the state holds these, and is overwritten next.
                references.iter().for_each(|&at| unsafe { Object::release(state[at].get()) });
                state
                    .iter()
                    .zip(history.words.drain(first..))
                    .for_each(|(word, saved)| word.set(saved));
            }
            Undo::Frame(id) => {
                let (point, stack) = (&program.points[id as usize], &mut agent.extra().stack);
                let base = stack.len();
                stack.extend(history.words.drain(history.words.len() - point.frame_words..));
                // SAFETY: saving the frame pinned these.
                point.each_reference(&stack[base..], |word| unsafe { Object::revive(word) });
                stack.push(u64::from(id));
            }
            Undo::Registers(floor) => {
                let extra = agent.extra();
                for (_, point, words) in frames(&extra.stack[floor..], program) {
                    // SAFETY: the frame holds these, and is dropped next.
                    point.each_reference(words, |word| unsafe { Object::release(word) });
                }
                extra.stack.truncate(floor);
                extra.registers = history.registers.pop_back().expect("they were saved");
            }
            Undo::Ordered { target, before } => {
                _ = agent.rare().last_arrivals.insert(target, before)
            }
            Undo::Cancelled { message, before } => {
                _ = agent.rare().cancelled.insert(message, before)
            }
            Undo::JoinerAdded => _ = agent.rare().joiners.pop(),
            Undo::Failed(limit) => {
                (self.failure, self.limit) = (history.failures.pop_back().flatten(), limit)
            }
        }
    }
}

impl Kernel<'_> {
    #[inline(always)]
    pub(super) fn run_saving(&mut self, event: Event, saving: Saving, host: &mut dyn Host) {
        let at = (event.target() - self.stage.ids.start) as usize;
        let (agent, stage) = (&self.agents[at], &mut self.stage);
        let before = stage.lengths();
        let Agent { clock, sent, phase, .. } = *agent;
        let (stream, totals) = (agent.stream.clone(), stage.totals);
        stage.history.marks.push_back(Mark {
            event,
            clock,
            stream,
            sent,
            totals,
            phase,
            made: stage.machine.heap.made,
            counts: before,
        });
        stage.history.hold(&event, &stage.program.messages);
        let had_extra = agent
            .extra
            .as_ref()
            .map(|extra| stage.history.registers.push_back(extra.registers.clone()));
        stage.history.stack_floor = agent.stack().len();
        stage.machine.heap.begin_epoch(saving == Saving::Journal);
        (stage.logging, stage.copying) = (true, saving == Saving::Copy);

        self.run(event, host);

        let stage = &mut self.stage;
        (stage.logging, stage.copying) = (false, false);
        if self.agents[at].extra.is_some() {
            stage.history.registers.extend(had_extra.is_none().then(Registers::default));
            stage.history.log(Undo::Registers(stage.history.stack_floor));
        }
        let mut after = stage.lengths();
        after[CHANGES] = stage.machine.heap.end_epoch() as u32;
        let counts = &mut stage.history.marks.back_mut().expect("it was just pushed").counts;
        counts.iter_mut().zip(after).for_each(|(count, after)| *count = after.wrapping_sub(*count));
    }

    #[inline]
    pub(crate) fn latest_uncommitted(&self) -> Option<&Event> {
        self.stage.history.marks.back().map(|mark| &mark.event)
    }

    /// Uncommitted events, and the words that they have saved or made. What one makes, the next
    /// may replace and so keep as history.
    #[inline]
    pub(crate) fn history_size(&self) -> (usize, usize) {
        let (history, heap) = (&self.stage.history, &self.stage.machine.heap);
        let made = history.marks.front().map_or(0, |first| heap.made.wrapping_sub(first.made));
        let saved = history.words.len() + 4 * history.undos.len() + heap.journal_len();
        (history.marks.len(), saved + made / 8)
    }

    /// Undoes the latest event and queues it again. Returns how many events it had exported.
    pub(crate) fn undo_latest(&mut self) -> usize {
        let stage = &mut self.stage;
        let mark = stage.history.marks.pop_back().expect("there is an event to undo");
        let agent = &mut self.agents[(mark.event.target() - stage.ids.start) as usize];
        let counts = mark.counts.map(|count| count as usize);
        // SAFETY: no step is running.
        unsafe { stage.machine.heap.undo(counts[CHANGES]) };
        for _ in 0..counts[UNDOS] {
            let undo = stage.history.undos.pop_back().expect("a mark counts its entries");
            stage.undo(agent, undo);
        }
        (agent.clock, agent.stream, agent.sent, agent.phase) =
            (mark.clock, mark.stream, mark.sent, mark.phase);
        (stage.totals, stage.machine.heap.made) = (mark.totals, mark.made);
        let Stage { machine, history, .. } = stage;
        history.pins.truncate(history.pins.len() - counts[PINS]);
        history.payloads.truncate(history.payloads.len() - counts[PAYLOADS]);
        machine.records.truncate(machine.records.len() - counts[RECORDS]);
        machine.held_samples.truncate(machine.held_samples.len() - counts[SAMPLES]);
        stage.queue.push(mark.event);
        counts[EXPORTS]
    }

    /// Forgets the events before `bound`. Returns how many events they had exported.
    pub(crate) fn commit(&mut self, bound: Key) -> usize {
        let Stage { machine, history, .. } = &mut self.stage;
        let (mut events, mut counts) = (0, Counts::default());
        for mark in history.marks.iter().take_while(|mark| mark.event.key() < bound) {
            events += 1;
            counts
                .iter_mut()
                .zip(mark.counts)
                .for_each(|(sum, count)| *sum = sum.wrapping_add(count));
        }
        if events == 0 {
            return 0;
        }
        let counts = counts.map(|count| count as usize);
        history.marks.drain(..events);
        history.undos.drain(..counts[UNDOS]);
        history.words.drain(..counts[WORDS]);
        history.registers.drain(..counts[REGISTERS]);
        history.failures.drain(..counts[FAILURES]);
        // SAFETY: history holds these pins.
        history.pins.drain(..counts[PINS]).for_each(|word| unsafe { Object::unpin(word) });
        // SAFETY: history holds these references.
        history
            .payloads
            .drain(..counts[PAYLOADS])
            .for_each(|word| unsafe { Object::release(word) });
        // SAFETY: no step is running.
        unsafe { machine.heap.commit(counts[CHANGES]) };
        for (metric, sample) in machine.held_samples.drain(..counts[SAMPLES]) {
            machine.statistics[metric as usize].record(sample);
        }
        counts[EXPORTS]
    }
}
