//! The transport between the workers of all ranks. Those of one rank use their inboxes.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use dcop_runtime::outcome::{Status, Trouble};
use dcop_runtime::sync::{Fabric, Reduction, Report, Threads, Transport};

use super::communicator::{Backoff, Communicator};
use super::job::Job;
use super::rounds::Rounds;

/// What the threads of a rank have in common.
struct Shared {
    threads: usize,
    reduction: Reduction,
    /// With the number of this rank's threads that take part in the open round. Whoever fetches
    /// batches holds it, so that a round's result follows the batches that came before it.
    rounds: Mutex<(Rounds, usize)>,
    /// By rank, since the last round.
    has_sent: Vec<AtomicBool>,
}

struct Endpoint<'a> {
    communicator: &'a Communicator,
    shared: Arc<Shared>,
    /// Whoever fetches the batches puts them into the inboxes through this.
    local: Box<dyn Transport + Send>,
    /// What `wait` has found.
    early: Vec<u64>,
}

impl Fabric for Job {
    fn rank(&self) -> usize {
        self.communicator.rank
    }

    fn ranks(&self) -> usize {
        self.communicator.ranks
    }

    fn cores(&self) -> usize {
        self.own_cores()
    }

    fn connect(&self, threads: usize) -> Vec<Box<dyn Transport + Send + '_>> {
        let communicator = &self.communicator;
        let shared = Arc::new(Shared {
            threads,
            reduction: Reduction::default(),
            rounds: Mutex::new((Rounds::new(communicator.rank, communicator.ranks), 0)),
            has_sent: (0..communicator.ranks).map(|_| AtomicBool::new(false)).collect(),
        });
        let endpoint = |local| -> Box<dyn Transport + Send + '_> {
            Box::new(Endpoint { communicator, shared: shared.clone(), local, early: Vec::new() })
        };
        Threads.connect(threads).into_iter().map(endpoint).collect()
    }

    fn agree(&self, own: Result<(), Trouble>) -> Result<(), Trouble> {
        if own.is_err() {
            // Another rank's set-up may never end by itself.
            self.communicator.broadcast_interrupt();
        }
        let cause = |all: Vec<Result<(), Trouble>>| {
            let troubles = all.into_iter().filter_map(Result::err);
            Ok(troubles.min_by_key(|trouble| trouble.status == Status::Interrupted))
        };
        let cause = self
            .gather_and_broadcast(own, cause)
            .expect("no rank leaves between its agreement and its run");
        cause.map_or(Ok(()), Err)
    }
}

impl Endpoint<'_> {
    /// The messages of rounds are addressed to the thread after a rank's last.
    fn fetch(&mut self) {
        let Endpoint { communicator, shared, local, .. } = self;
        let Ok(mut held) = shared.rounds.try_lock() else { return };
        let (rounds, participants) = &mut *held;
        communicator.deliver_batches(|thread, words| {
            if thread == shared.threads { rounds.accept(words) } else { local.send(thread, words) }
        });
        let result = rounds.advance().map(Report::to_frame);
        for (rank, words) in rounds.outgoing.drain(..) {
            communicator.send_batch(rank, shared.threads, &words);
        }
        if let Some(frame) = result {
            (0..*participants).for_each(|thread| local.send(thread, &frame));
        }
    }
}

impl Transport for Endpoint<'_> {
    fn send(&mut self, worker: usize, words: &[u64]) {
        let (rank, thread) = (worker / self.shared.threads, worker % self.shared.threads);
        if rank == self.communicator.rank {
            self.local.send(thread, words);
        } else {
            self.communicator.send_batch(rank, thread, words);
            self.shared.has_sent[rank].store(true, Release);
        }
    }

    fn contribute(&mut self, report: Report, participants: usize) {
        let Shared { threads, reduction, rounds, has_sent } = &*self.shared;
        let here = (participants - self.communicator.rank * threads).min(*threads);
        if let Some(report) = reduction.contribute(report, here) {
            let ranks = participants.div_ceil(*threads);
            let addressees = (0..ranks).filter(|&rank| has_sent[rank].swap(false, Acquire));
            let mut held = rounds.lock().unwrap_or_else(PoisonError::into_inner);
            held.0.begin(report, ranks, addressees);
            held.1 = here;
            drop(held);
            self.fetch();
        }
    }

    fn receive(&mut self, into: &mut Vec<u64>) {
        if self.early.is_empty() {
            self.fetch();
        }
        into.append(&mut self.early);
        self.local.receive(into);
    }

    fn wait(&mut self, patience: Duration, is_brief: bool) {
        let backoff = Backoff::new(!is_brief);
        loop {
            self.fetch();
            self.local.receive(&mut self.early);
            if !self.early.is_empty() || backoff.waited() >= patience {
                return;
            }
            backoff.pause();
        }
    }

    fn now(&mut self) -> u64 {
        self.local.now()
    }
}
