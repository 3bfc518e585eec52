//! The transport between the workers of all ranks. Those of one rank use their inboxes.

use std::time::Duration;

use dcop_runtime::outcome::Status;
use dcop_runtime::parallel::{Fabric, Threads, Transport, Trouble};

use super::communicator::{Backoff, Communicator};
use super::job::Job;

struct Endpoint<'a> {
    communicator: &'a Communicator,
    /// Whoever fetches the batches puts them into the inboxes through this.
    local: Box<dyn Transport>,
    threads: usize,
    is_crowded: bool,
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

    fn connect(&self, threads: usize) -> Vec<Box<dyn Transport + '_>> {
        let is_crowded = threads > self.own_cores();
        let endpoint = |local| -> Box<dyn Transport + '_> {
            Box::new(Endpoint {
                communicator: &self.communicator,
                local,
                threads,
                is_crowded,
                early: Vec::new(),
            })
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
    fn fetch(&mut self) {
        self.communicator.deliver_batches(|thread, words| self.local.send(thread, words));
    }
}

impl Transport for Endpoint<'_> {
    fn send(&mut self, worker: usize, words: &[u64]) {
        match (worker / self.threads, worker % self.threads) {
            (rank, thread) if rank == self.communicator.rank => self.local.send(thread, words),
            (rank, thread) => self.communicator.send_batch(rank, thread, words),
        }
    }

    fn receive(&mut self, into: &mut Vec<u64>) {
        if self.early.is_empty() {
            self.fetch();
        }
        into.append(&mut self.early);
        self.local.receive(into);
    }

    fn wait(&mut self, patience: Duration) {
        let backoff = Backoff::new(self.is_crowded);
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

    fn is_crowded(&self) -> bool {
        self.is_crowded
    }
}
