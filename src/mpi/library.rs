//! The connection between ranks over a real MPI library.
//!
//! Sends are buffered (`MPI_Ibsend`), so they never wait for a receiver. MPI aborts the job if that
//! buffer overflows. So this counts the bytes that have entered it, and before it could be full,
//! waits until the receivers have taken them all.

use std::collections::{BTreeSet, VecDeque};

use mpi::environment::Universe;
use mpi::request::{Request, Scope};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, MatchedReceiveVec, Source};
use mpi::{Rank, Tag, Threading};

use super::communicator::{Backoff, Connection};

const BUFFER_BYTES: usize = 8 << 20;
/// Well above `MPI_BSEND_OVERHEAD`, which is 128 in Open MPI and 96 in MPICH.
const OVERHEAD_BYTES: usize = 512;
/// A count is a C `int`. This one is also below the 4 KiB that Open MPI sends eagerly through
/// shared memory, so receiving a piece does not wait for a sender that is busy.
const PIECE_WORDS: usize = 496;

// The standard grants tags up to 32,767. A message's last piece has `LAST` plus its topic.
const MORE: Tag = 0;
const RECEIPT: Tag = 1;
const LAST: Tag = 2;

struct Library {
    universe: Universe,
    /// The bytes that have entered the buffer since it was last empty, and the ranks they went to.
    buffered: usize,
    addressees: BTreeSet<Rank>,
    /// By sender, the pieces of a message whose last has yet to come.
    partial: Vec<Vec<u64>>,
    arrived: VecDeque<(usize, usize, Vec<u64>)>,
}

/// Threads call MPI one at a time, under the communicator's lock.
pub fn open() -> Result<Box<dyn Connection>, String> {
    let (mut universe, granted) = mpi::initialize_with_threading(Threading::Serialized)
        .expect("a process joins only one job");
    if granted < Threading::Serialized {
        return Err("the MPI library lacks MPI_THREAD_SERIALIZED, which dcopc needs".into());
    }
    universe.set_buffer_size(BUFFER_BYTES);
    let partial = vec![Vec::new(); world().size() as usize];
    let (buffered, addressees, arrived) = Default::default();
    Ok(Box::new(Library { universe, buffered, addressees, partial, arrived }))
}

fn world() -> SimpleCommunicator {
    SimpleCommunicator::world()
}

impl Library {
    fn take_in(&mut self) {
        let world = world();
        // A probe that finds nothing may itself fetch what the next one finds.
        let probe = || world.any_process().immediate_matched_probe();
        while let Some(found) = probe().or_else(probe) {
            let (mut words, status) = found.matched_receive_vec::<u64>();
            let from = status.source_rank() as usize;
            let partial = &mut self.partial[from];
            match status.tag() {
                RECEIPT => {}
                MORE => partial.append(&mut words),
                tag => {
                    if !partial.is_empty() {
                        partial.append(&mut words);
                        words = std::mem::take(partial);
                    }
                    self.arrived.push_back((from, (tag - LAST) as usize, words));
                }
            }
        }
    }

    /// It receives meanwhile, so ranks that wait for each other all get on.
    fn complete<'a, D: ?Sized, S: Scope<'a>>(&mut self, mut request: Request<'a, D, S>) {
        let backoff = Backoff::new(true);
        while let Err(pending) = request.test() {
            request = pending;
            backoff.pause();
            self.take_in();
        }
    }

    /// Messages do not overtake, so when a rank has matched a synchronous send it has all before.
    fn await_receipts(&mut self) {
        let (world, addressees) = (world(), std::mem::take(&mut self.addressees));
        mpi::request::scope(|scope| {
            let ask = |rank| {
                let addressee = world.process_at_rank(rank);
                addressee.immediate_synchronous_send_with_tag(scope, &0u64, RECEIPT)
            };
            let requests: Vec<_> = addressees.into_iter().map(ask).collect();
            requests.into_iter().for_each(|request| self.complete(request));
        });
    }

    fn send_piece(&mut self, rank: Rank, tag: Tag, words: &[u64]) {
        let bytes = size_of_val(words) + OVERHEAD_BYTES;
        if self.buffered + bytes > BUFFER_BYTES {
            self.await_receipts();
            self.universe.set_buffer_size(BUFFER_BYTES);
            self.buffered = 0;
        }
        self.buffered += bytes;
        self.addressees.insert(rank);
        // Open MPI does wait when a receiver's queue is full, and in `MPI_Bsend` it would spin.
        let world = world();
        mpi::request::scope(|scope| {
            let addressee = world.process_at_rank(rank);
            self.complete(addressee.immediate_buffered_send_with_tag(scope, words, tag));
        });
    }
}

impl Connection for Library {
    fn rank(&self) -> usize {
        world().rank() as usize
    }

    fn ranks(&self) -> usize {
        self.partial.len()
    }

    fn send(&mut self, rank: usize, topic: usize, mut words: &[u64]) {
        while words.len() > PIECE_WORDS {
            let piece;
            (piece, words) = words.split_at(PIECE_WORDS);
            self.send_piece(rank as Rank, MORE, piece);
        }
        self.send_piece(rank as Rank, LAST + topic as Tag, words);
    }

    fn receive(&mut self, each: &mut dyn FnMut(usize, usize, Vec<u64>)) {
        self.take_in();
        self.arrived.drain(..).for_each(|(from, topic, words)| each(from, topic, words));
    }

    /// No rank passes the barrier before all have their receipts, so nothing is then in flight.
    fn close(mut self: Box<Self>) {
        self.await_receipts();
        self.complete(world().immediate_barrier());
    }

    fn abort(&self, code: u8) {
        world().abort(code.into())
    }
}
