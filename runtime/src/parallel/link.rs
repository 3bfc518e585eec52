//! One worker's dealings with the others: batches out, frames in, rounds and committed records.
//!
//! It touches no kernel unless it is lent one, so it can also serve while a step runs.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::time::Duration;

use super::frame::{self, FROM_WORDS, Frame, Note};
use super::rounds::{Report, Rounds};
use super::transport::Transport;
use crate::event::{Event, Key};
use crate::kernel::Kernel;
use crate::observer::Sample;
use crate::outcome::SyncCounts;
use crate::record::{Collector, Record};
use crate::setup::World;
use crate::value::wire;

/// A sleeping worker looks at the limits this often.
pub(crate) const PATIENCE: Duration = Duration::from_millis(10);
/// Samples begin this far apart, and thin out as the run goes on.
const SAMPLE_NS: u64 = 100_000;

#[derive(Clone)]
pub(crate) struct Peer {
    /// Room for the `From` frame, and then the frames that wait to go.
    outgoing: Vec<u64>,
    /// The events sent to it and not cancelled, and how many of those still may be.
    pub sent: u64,
    pub unsettled: u64,
    /// The time before which it should run nothing more.
    pub progress: i64,
    /// The earliest event sent to it since it last gave its progress.
    least_sent: i64,
}

/// What a protocol must act on.
pub(crate) enum Arrival {
    Batch { settled: u64 },
    Event(Event),
    Cancel(usize),
}

pub(crate) struct Link<'a, 'c> {
    transport: Box<dyn Transport + 'a>,
    pub world: &'a World,
    pub me: usize,
    /// By worker, its first agent.
    first_agents: &'a [u32],
    pub peers: Vec<Peer>,
    /// Words received and not yet delivered. Reports and notes up to `scanned` are dealt with.
    incoming: Vec<u64>,
    scanned: usize,
    /// The least key among the undelivered events and cancellations.
    pub least_incoming: Key,
    /// The earliest failure that a peer has reported.
    pub least_failed: Key,
    pub notes: VecDeque<(usize, Note)>,
    rounds: Rounds,
    pub gvt: Key,
    /// Worker 0 has it.
    pub collector: Option<&'a mut Collector<'c>>,
    pub counts: SyncCounts,
    beats: u64,
    has_told_halt: bool,
    /// When the next sample is due, if the observer wants them.
    next_sample: Option<u64>,
}

impl<'a, 'c> Link<'a, 'c> {
    pub(crate) fn new(
        transport: Box<dyn Transport + 'a>,
        world: &'a World,
        (me, first_agents): (usize, &'a [u32]),
        collector: Option<&'a mut Collector<'c>>,
        traces: bool,
    ) -> Self {
        let peer = Peer {
            outgoing: vec![0; FROM_WORDS],
            sent: 0,
            unsettled: 0,
            progress: 0,
            least_sent: i64::MAX,
        };
        Link {
            transport,
            world,
            me,
            first_agents,
            peers: vec![peer; first_agents.len()],
            incoming: Vec::new(),
            scanned: 0,
            least_incoming: Key::NEVER,
            least_failed: Key::NEVER,
            notes: VecDeque::new(),
            rounds: Rounds::new(me, first_agents.len()),
            gvt: Key::default(),
            collector,
            counts: SyncCounts::default(),
            beats: 0,
            has_told_halt: false,
            next_sample: traces.then_some(0),
        }
    }

    pub(crate) fn others(&self) -> impl Iterator<Item = usize> + use<> {
        let me = self.me;
        (0..self.peers.len()).filter(move |&worker| worker != me)
    }

    pub(crate) fn now(&mut self) -> u64 {
        self.transport.now()
    }

    pub(crate) fn is_crowded(&self) -> bool {
        self.transport.is_crowded()
    }

    /// Queues the kernel's exports, and tells `each` their workers and keys.
    #[inline]
    pub(crate) fn export(
        &mut self,
        kernel: &mut Kernel,
        mut each: impl FnMut(&mut Peer, usize, Key),
    ) {
        let messages = &self.world.program.messages;
        for event in kernel.stage.exports.drain(..) {
            let worker = self.first_agents.partition_point(|&first| first <= event.target()) - 1;
            let peer = &mut self.peers[worker];
            frame::write_event(&event, messages, &mut peer.outgoing);
            event.release(messages);
            peer.sent += 1;
            peer.least_sent = peer.least_sent.min(event.time);
            peer.progress = peer.progress.min(event.time);
            self.rounds.note_sent(event.key());
            each(peer, worker, event.key());
        }
    }

    /// Cancels the last `count` events sent to a worker.
    pub(crate) fn cancel(&mut self, worker: usize, count: usize, least: Key) {
        let peer = &mut self.peers[worker];
        frame::write_cancel(count, least, &mut peer.outgoing);
        peer.sent -= count as u64;
        peer.unsettled -= count as u64;
        self.counts.anti_messages += count as u64;
        self.rounds.note_sent(least);
    }

    pub(crate) fn tell(&mut self, worker: usize, note: &Note) {
        frame::write_note(note, &mut self.peers[worker].outgoing);
    }

    /// Sends what waits. `progress` is the time of this worker's next event.
    pub(crate) fn flush(&mut self, progress: i64) {
        if !self.has_told_halt
            && let Some(status) = self.world.watch.halt()
        {
            self.has_told_halt = true;
            self.others().for_each(|worker| self.tell(worker, &Note::Halt(status)));
        }
        for (worker, peer) in self.peers.iter_mut().enumerate() {
            if peer.outgoing.len() > FROM_WORDS {
                let from = frame::from(self.me, progress, peer.sent - peer.unsettled);
                peer.outgoing[..FROM_WORDS].copy_from_slice(&from);
                self.transport.send(worker, &peer.outgoing);
                peer.outgoing.truncate(FROM_WORDS);
            }
        }
    }

    /// Takes in what has arrived, leaving events and cancellations for `deliver`. Returns
    /// whether there was anything.
    pub(crate) fn listen(&mut self) -> bool {
        self.transport.receive(&mut self.incoming);
        let mut words = &self.incoming[std::mem::replace(&mut self.scanned, self.incoming.len())..];
        let (has_news, mut from) = (!words.is_empty(), 0);
        while let Some(frame) = frame::read(&mut words, &self.world.program.messages) {
            match frame {
                Frame::Event(event, _) => {
                    self.least_incoming = self.least_incoming.min(event.key())
                }
                Frame::Cancel { least, .. } => self.least_incoming = self.least_incoming.min(least),
                Frame::From { worker, progress, .. } => {
                    let peer = &mut self.peers[worker];
                    peer.progress = progress.min(std::mem::replace(&mut peer.least_sent, i64::MAX));
                    from = worker;
                }
                Frame::Report(report) => {
                    self.least_failed = self.least_failed.min(report.failed);
                    self.rounds.accept(from, report);
                }
                Frame::Note(words) => match (frame::read_note(words), &mut self.collector) {
                    (Note::Halt(status), _) => self.world.watch.stop(status),
                    (Note::Records(mut records), Some(collector)) => {
                        collector.waiting.append(&mut records)
                    }
                    (Note::Sample(sample), Some(collector)) => collector.observer.sample(&sample),
                    (note, _) => self.notes.push_back((from, note)),
                },
            }
        }
        has_news
    }

    /// Hands over what `listen` has left, with its sender.
    #[inline]
    pub(crate) fn deliver(
        &mut self,
        kernel: &mut Kernel,
        mut act: impl FnMut(&mut Self, &mut Kernel, usize, Arrival),
    ) {
        let program = &self.world.program;
        let mut incoming = std::mem::take(&mut self.incoming);
        let (mut words, mut from) = (&incoming[..], 0);
        while let Some(frame) = frame::read(&mut words, &program.messages) {
            let arrival = match frame {
                Frame::Event(event, None) => Arrival::Event(event),
                Frame::Event(event, Some(payload)) => {
                    let payload =
                        // SAFETY: another worker of this run has encoded it.
                        unsafe { wire::decode(payload, &kernel.stage.machine.heap, &program.layouts) };
                    Arrival::Event(Event { payload, ..event })
                }
                Frame::From { worker, settled, .. } => {
                    from = worker;
                    Arrival::Batch { settled }
                }
                Frame::Cancel { count, .. } => Arrival::Cancel(count),
                Frame::Report(_) | Frame::Note(_) => continue,
            };
            act(self, kernel, from, arrival);
        }
        incoming.clear();
        (self.incoming, self.scanned, self.least_incoming) = (incoming, 0, Key::NEVER);
    }

    pub(crate) fn wait(&mut self, patience: Duration) {
        let began = self.transport.now();
        self.transport.wait(patience);
        self.counts.waiting_seconds += self.transport.now().saturating_sub(began) as f64 * 1e-9;
    }

    /// Passes on the records before `bound`.
    pub(crate) fn show(&mut self, records: &mut Vec<Record>, bound: Key) {
        if records.is_empty() {
            return;
        }
        let committed = records.extract_if(.., |record| record.key < bound);
        if let Some(collector) = &mut self.collector {
            return collector.waiting.extend(committed);
        }
        let committed: Vec<Record> = committed.collect();
        if !committed.is_empty() {
            self.tell(0, &Note::Records(committed));
        }
    }

    /// Reports, unless it has in this round. `next` is the least key that it has yet to run.
    pub(crate) fn report(&mut self, next: Key, failed: Key, records: &mut Vec<Record>, shown: Key) {
        if self.rounds.may_report() {
            self.show(records, shown);
            let (floor, halts) = (next.min(self.least_incoming), self.world.watch.halt().is_some());
            let report = self.rounds.report(Report { floor, failed, shown, halts });
            self.others()
                .for_each(|worker| frame::write_report(&report, &mut self.peers[worker].outgoing));
        }
    }

    /// The round, if it is complete.
    pub(crate) fn complete_round(&mut self) -> Option<Report> {
        let round = self.rounds.complete()?;
        self.gvt = round.gvt();
        if let Some(collector) = &mut self.collector {
            self.counts.gvt_rounds += 1;
            let beats = self.world.watch.beats();
            let is_beat = std::mem::replace(&mut self.beats, beats) != beats;
            if is_beat || collector.is_full() {
                collector.release(self.gvt.min(round.shown));
            }
            if is_beat && !round.is_final() {
                collector.observer.progress(self.gvt.time);
            }
        }
        Some(round)
    }

    #[inline]
    pub(crate) fn sample(&mut self, local: Key, forecast: Option<(i64, i64)>) {
        let Some(due) = self.next_sample else { return };
        let now = self.transport.now();
        if now < due || local == Key::NEVER || self.gvt == Key::NEVER {
            return;
        }
        self.next_sample = Some(now + SAMPLE_NS.max(now / 500));
        let sample = Sample {
            worker: self.me as u32,
            wall_seconds: now as f64 * 1e-9,
            local_time: local.time,
            gvt: self.gvt.time,
            rollbacks: self.counts.rollbacks,
            rolled_back_events: self.counts.rolled_back_events,
            forecast,
        };
        match &mut self.collector {
            Some(collector) => collector.observer.sample(&sample),
            None => self.tell(0, &Note::Sample(sample)),
        }
    }

    /// Sends what waits, and waits for a note.
    pub(crate) fn await_note(&mut self) -> (usize, Note) {
        loop {
            self.flush(i64::MAX);
            self.listen();
            match self.notes.pop_front() {
                Some(note) => return note,
                None => self.transport.wait(PATIENCE),
            }
        }
    }
}
