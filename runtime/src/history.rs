//! What a logical process keeps of the events that it has run speculatively.
//!
//! They form one stack: the latest can be undone, and the earliest committed. Each event has a
//! mark with the few things that every event changes, and a run of entries for whatever else it
//! changed. So saving follows what an event does, and not the size of its agent.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::collections::VecDeque;

use crate::agent::{Agent, Phase, Registers};
use crate::counters::Sending;
use crate::draw::Stream;
use crate::event::{Event, Key};
use crate::instant::Instant;
use crate::machine::Machine;
use crate::program::{Point, PointId, Program};
use crate::record::Record;
use crate::value::{Journal, Object};

/// One thing that an event has done.
#[derive(Clone, Copy)]
pub(crate) enum Undo {
    Posted(Event),
    Counted(Sending),
    Checked(u64),
    /// It put a message into the mailbox.
    Queued(Event),
    /// It took one out. History holds a reference to the payload, as for `Swept`.
    Taken(Event),
    /// Since it ran, an event that its agent ignores was dropped from the queue.
    Swept(Event),
    /// The words of the state of this type of agent, or of a frame, are saved and pinned.
    State(u16),
    Frame(PointId),
    /// The registers are saved, and so much of the stack was never popped.
    Registers(usize),
    /// It moved the last arrival on a `fifo` link.
    Ordered {
        target: u32,
        before: Instant,
    },
    Cancelled {
        message: u32,
        before: u64,
    },
    JoinerAdded,
    Failed(Key),
    /// It changed so many elements of lists in place.
    Journalled(usize),
    /// It left so many records in the output.
    Recorded(usize),
    Sampled {
        metric: u32,
        bits: u64,
    },
}

/// An event that has run, and its agent as it was before.
pub(crate) struct Mark {
    pub event: Event,
    pub clock: Instant,
    pub stream: Stream,
    pub sent: u64,
    pub phase: Phase,
    pub holds_payload: bool,
    /// How many entries it has.
    pub undos: usize,
    /// What it added to the steps, their cost, the messages taken and the machine's work.
    pub added: [u64; 4],
    /// What it saved or made. What one event makes, the next may replace and so keep as history.
    pub bytes: u32,
}

#[derive(Default)]
pub(crate) struct History {
    pub marks: VecDeque<Mark>,
    pub undos: VecDeque<Undo>,
    pub words: VecDeque<u64>,
    pub registers: VecDeque<Registers>,
    pub journal: Journal,
    /// The records that wait for their events to commit.
    pub output: VecDeque<Record>,
}

/// Where the kernel notes what an event changes. The kernel is compiled once for each kind of
/// log, so an event that cannot be undone pays nothing. By default nothing is kept.
pub(crate) trait Log {
    #[inline(always)]
    fn note(&mut self, _: Undo) {}

    /// Before the first step of the event.
    #[inline(always)]
    fn save_state(&mut self, _: &Agent, _: &Program) {}

    /// Before a frame is popped from a stack of `height` words. Returns whether it was saved.
    #[inline(always)]
    fn save_frame(&mut self, _height: usize, _: PointId, _: &Point, _words: &[u64]) -> bool {
        false
    }

    /// Before a message leaves the mailbox.
    #[inline(always)]
    fn save_message(&mut self, _: Event, _: &Program) {}

    /// Whether the event must work on copies of what was saved, since it keeps no journal.
    #[inline(always)]
    fn copies(&self) -> bool {
        false
    }
}

/// The log of an event that runs for good.
pub(crate) struct Safe;

impl Log for Safe {}

/// The log of an event that may be undone.
pub(crate) struct Speculative<'h> {
    pub history: &'h mut History,
    /// How much of the agent's stack is still as the event found it.
    pub stack_floor: usize,
    pub copies: bool,
}

impl Log for Speculative<'_> {
    #[inline(always)]
    fn note(&mut self, undo: Undo) {
        self.history.undos.push_back(undo);
    }

    #[inline(always)]
    fn save_state(&mut self, agent: &Agent, program: &Program) {
        let references = &program.agents[usize::from(agent.kind)].state.references;
        self.history.save(agent.state(program).iter().map(Cell::get), references);
        self.note(Undo::State(agent.kind));
    }

    #[inline]
    fn save_frame(&mut self, height: usize, id: PointId, point: &Point, words: &[u64]) -> bool {
        let is_older_than_the_event = height == self.stack_floor;
        if is_older_than_the_event {
            self.stack_floor -= words.len() + 1;
            self.history.save(words.iter().copied(), &point.frame_references);
            self.note(Undo::Frame(id));
        }
        is_older_than_the_event
    }

    #[inline]
    fn save_message(&mut self, event: Event, program: &Program) {
        event.retain(&program.messages);
        self.note(Undo::Taken(event));
    }

    #[inline(always)]
    fn copies(&self) -> bool {
        self.copies
    }
}

impl History {
    #[inline(always)]
    fn save(&mut self, words: impl Iterator<Item = u64>, references: &[usize]) {
        let first = self.words.len();
        words.for_each(|word| self.words.push_back(word));
        for word in references.iter().map(|at| first + at) {
            // SAFETY: the running agent holds the reference.
            self.words[word] = unsafe { Object::pin(self.words[word]) };
        }
    }

    /// Gives back the latest so many saved words, with their pins as references again.
    ///
    /// # Safety
    /// They were saved together, with these references.
    pub(crate) unsafe fn restore(
        &mut self,
        count: usize,
        references: &[usize],
    ) -> impl Iterator<Item = u64> {
        let first = self.words.len() - count;
        for word in references.iter().map(|at| first + at) {
            // SAFETY: `save` has pinned it.
            self.words[word] = unsafe { Object::revive(self.words[word]) };
        }
        self.words.drain(first..)
    }

    /// Takes over what the event that has just run has left in the machine.
    #[inline(always)]
    pub(crate) fn take_effects(&mut self, machine: &mut Machine) {
        if !machine.heap.journal.is_empty() {
            let changes = self.journal.append(&mut machine.heap.journal);
            self.undos.push_back(Undo::Journalled(changes));
        }
        if !machine.records.is_empty() {
            self.undos.push_back(Undo::Recorded(machine.records.len()));
            self.output.extend(machine.records.drain(..));
        }
        while let Some((metric, bits)) = machine.held_samples.pop() {
            self.undos.push_back(Undo::Sampled { metric, bits });
        }
    }

    /// Fossil collection: forgets the events before `bound`, and hands on their samples and
    /// records. Returns how many they were, and their `bytes`.
    #[inline]
    pub(crate) fn commit(
        &mut self,
        bound: Key,
        machine: &mut Machine,
        program: &Program,
    ) -> (usize, usize) {
        let (mut events, mut undos, mut words, mut bytes) = (0, 0, 0, 0);
        for mark in self.marks.iter().take_while(|mark| mark.event.key() < bound) {
            (events, undos, bytes) = (events + 1, undos + mark.undos, bytes + mark.bytes as usize);
            if mark.holds_payload {
                // SAFETY: the mark holds a reference, and is dropped below.
                unsafe { Object::release(mark.event.payload) };
            }
        }
        if events == 0 {
            return (0, 0);
        }
        let mut unpin = |count: usize, references: &[usize]| {
            // SAFETY: `save` has pinned it, and it is dropped below.
            references.iter().for_each(|at| unsafe { Object::unpin(self.words[words + at]) });
            words += count;
        };
        for undo in self.undos.range(..undos) {
            match *undo {
                // SAFETY: the entry holds a reference, and is dropped below.
                Undo::Taken(event) | Undo::Swept(event) => unsafe {
                    event.release(&program.messages)
                },
                Undo::State(kind) => {
                    let layout = &program.agents[usize::from(kind)].state;
                    unpin(layout.words, &layout.references);
                }
                Undo::Frame(id) => {
                    let point = &program.points[id as usize];
                    unpin(point.frame_words, &point.frame_references);
                }
                Undo::Registers(_) => _ = self.registers.pop_front(),
                // SAFETY: no step is running.
                Undo::Journalled(changes) => unsafe { self.journal.commit(changes) },
                Undo::Recorded(count) => machine.records.extend(self.output.drain(..count)),
                Undo::Sampled { metric, bits } => machine.statistics[metric as usize].record(bits),
                _ => {}
            }
        }
        forget(&mut self.marks, events);
        forget(&mut self.undos, undos);
        forget(&mut self.words, words);
        (events, bytes)
    }
}

/// An emptied log begins again at its start, which keeps it in the cache.
#[inline(always)]
fn forget<T>(log: &mut VecDeque<T>, count: usize) {
    if count == log.len() { log.clear() } else { drop(log.drain(..count)) }
}
