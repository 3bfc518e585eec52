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
use crate::tape::Tape;
use crate::value::{Journal, Object};

/// One thing that an event has done.
#[derive(Clone, Copy)]
pub(crate) enum Undo {
    Posted(Event),
    Counted(Sending),
    /// Both of those, for a message of so many bytes that took the kernel's quick path.
    Sent(u32, Event),
    Checked(u64),
    /// It put a message into the mailbox.
    Queued(Event),
    /// It took one out. History holds a reference to the payload, as for `Swept`.
    Taken(Event),
    /// Since it ran, an event that its agent ignores was dropped from the queue.
    Swept(Event),
    /// The words of a frame are saved and pinned.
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
    /// The agent's type, if a step has run. Its state is then the first that the event has saved.
    pub saved_state: Option<u16>,
    /// How many entries it has.
    pub undos: usize,
    /// What it added to the steps, their cost, the messages taken and the machine's work.
    pub added: [u64; 4],
    /// What it saved or made. What one event makes, the next may replace and so keep as history.
    pub bytes: u32,
}

#[derive(Default)]
pub(crate) struct History {
    pub marks: Tape<Mark>,
    pub undos: Tape<Undo>,
    pub words: Tape<u64>,
    pub registers: Tape<Registers>,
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
    pub saved_state: Option<u16>,
}

impl Log for Speculative<'_> {
    #[inline(always)]
    fn note(&mut self, undo: Undo) {
        self.history.undos.push(undo);
    }

    #[inline(always)]
    fn save_state(&mut self, agent: &Agent, program: &Program) {
        let references = &program.agents[usize::from(agent.kind)].state.references;
        self.history.save(agent.state(program).iter().map(Cell::get), references);
        self.saved_state = Some(agent.kind);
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
    /// It grows by what an event saves.
    #[inline(always)]
    pub(crate) fn bytes(&self) -> usize {
        self.undos.end() * size_of::<Undo>() + self.words.end() * size_of::<u64>()
    }

    #[inline(always)]
    fn save(&mut self, words: impl Iterator<Item = u64>, references: &[usize]) {
        let first = self.words.len();
        self.words.extend(words);
        for word in references.iter().map(|at| first + at) {
            // SAFETY: the running agent holds the reference.
            self.words[word] = unsafe { Object::pin(self.words[word]) };
        }
    }

    /// Gives the latest so many saved words to `take`, with their pins as references again.
    ///
    /// # Safety
    /// They were saved together, with these references.
    pub(crate) unsafe fn restore(
        &mut self,
        count: usize,
        references: &[usize],
        take: impl FnOnce(&[u64]),
    ) {
        let first = self.words.len() - count;
        let words = &mut self.words[first..];
        // SAFETY: `save` has pinned them.
        references.iter().for_each(|&at| words[at] = unsafe { Object::revive(words[at]) });
        take(words);
        self.words.truncate(first);
    }

    /// Takes over what the event that has just run has left in the machine.
    #[inline(always)]
    pub(crate) fn take_effects(&mut self, machine: &mut Machine) {
        if !machine.heap.journal.is_empty() {
            let changes = self.journal.append(&mut machine.heap.journal);
            self.undos.push(Undo::Journalled(changes));
        }
        if !machine.records.is_empty() {
            self.undos.push(Undo::Recorded(machine.records.len()));
            self.output.extend(machine.records.drain(..));
        }
        while let Some((metric, bits)) = machine.held_samples.pop() {
            self.undos.push(Undo::Sampled { metric, bits });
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
        let (mut undos, mut words) = (&self.undos[..], &self.words[..]);
        let (mut events, mut registers, mut bytes) = (0, 0, 0);
        let mut unpin = |count: usize, references: &[usize]| {
            let saved = words.split_off(..count).expect("they were saved");
            // SAFETY: `save` has pinned them, and they are forgotten below.
            references.iter().for_each(|&at| unsafe { Object::unpin(saved[at]) });
        };
        for mark in self.marks.iter().take_while(|mark| mark.event.key() < bound) {
            (events, bytes) = (events + 1, bytes + mark.bytes as usize);
            if mark.holds_payload {
                // SAFETY: the mark holds a reference, and is forgotten below.
                unsafe { Object::release(mark.event.payload) };
            }
            if let Some(kind) = mark.saved_state {
                let layout = &program.agents[usize::from(kind)].state;
                unpin(layout.words, &layout.references);
            }
            for undo in undos.split_off(..mark.undos).expect("a mark counts its entries") {
                match *undo {
                    // SAFETY: the entry holds a reference, and is forgotten below.
                    Undo::Taken(event) | Undo::Swept(event) => unsafe {
                        event.release(&program.messages)
                    },
                    Undo::Frame(id) => {
                        let point = &program.points[id as usize];
                        unpin(point.frame_words, &point.frame_references);
                    }
                    Undo::Registers(_) => registers += 1,
                    // SAFETY: no step is running.
                    Undo::Journalled(changes) => unsafe { self.journal.commit(changes) },
                    Undo::Recorded(count) => machine.records.extend(self.output.drain(..count)),
                    Undo::Sampled { metric, bits } => {
                        machine.statistics[metric as usize].record(bits)
                    }
                    _ => {}
                }
            }
        }
        if events > 0 {
            let (undos, words) = (self.undos.len() - undos.len(), self.words.len() - words.len());
            self.marks.forget(events);
            self.undos.forget(undos);
            self.words.forget(words);
            self.registers.forget(registers);
        }
        (events, bytes)
    }
}
