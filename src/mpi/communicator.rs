//! Sends and receives messages between ranks, for all the threads of one rank.
//!
//! MPI lets only one thread call it at a time, so the connection is behind a lock. Whichever thread
//! holds the lock receives everything that has arrived, and queues it by topic for the others.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// What one rank sends to another arrives whole and in order, whatever its length.
pub trait Connection: Send {
    fn rank(&self) -> usize;

    fn ranks(&self) -> usize;

    /// If it has to wait for room, it receives meanwhile.
    fn send(&mut self, rank: usize, topic: usize, words: &[u64]);

    /// Hands over what has arrived, with its sender and topic.
    fn receive(&mut self, each: &mut dyn FnMut(usize, usize, Vec<u64>));

    /// Returns when every rank has called it.
    fn close(self: Box<Self>);

    /// Kills every rank.
    fn abort(&self, code: u8);
}

/// The topics whose messages are values.
#[derive(Clone, Copy)]
pub enum Topic {
    Collective,
    Sweep,
}

const INTERRUPT: usize = 2;
/// A worker's topic is this plus its place among its rank's threads.
const WORKERS: usize = 3;

pub struct Communicator {
    pub rank: usize,
    pub ranks: usize,
    queues: Mutex<Queues>,
    /// This rank has broadcast an interrupt, or has received one.
    is_interrupted: AtomicBool,
}

#[derive(Default)]
struct Queues {
    /// `None` once it is closed.
    connection: Option<Box<dyn Connection>>,
    /// By topic, with their senders.
    messages: [VecDeque<(usize, Vec<u64>)>; 2],
    /// With the threads that they are for.
    batches: Vec<(usize, Vec<u64>)>,
}

impl Communicator {
    pub fn new(connection: Box<dyn Connection>) -> Communicator {
        let (rank, ranks) = (connection.rank(), connection.ranks());
        let queues = Mutex::new(Queues { connection: Some(connection), ..Queues::default() });
        Communicator { rank, ranks, queues, is_interrupted: AtomicBool::new(false) }
    }

    fn queues(&self) -> MutexGuard<'_, Queues> {
        self.queues.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn poll(&self, queues: &mut Queues) {
        let Queues { connection: Some(connection), messages, batches } = queues else { return };
        connection.receive(&mut |from, topic, words| match topic {
            ..INTERRUPT => messages[topic].push_back((from, words)),
            INTERRUPT => self.is_interrupted.store(true, Relaxed),
            _ => batches.push((topic - WORKERS, words)),
        });
    }

    fn send(&self, rank: usize, topic: usize, words: &[u64]) {
        if let Some(connection) = &mut self.queues().connection {
            connection.send(rank, topic, words);
        }
    }

    pub fn send_batch(&self, rank: usize, thread: usize, words: &[u64]) {
        self.send(rank, WORKERS + thread, words);
    }

    /// Hands over the batches for all this rank's threads, unless another thread holds the lock.
    pub fn deliver_batches(&self, mut each: impl FnMut(usize, &[u64])) {
        if let Ok(mut queues) = self.queues.try_lock() {
            self.poll(&mut queues);
            queues.batches.drain(..).for_each(|(thread, words)| each(thread, &words));
        }
    }

    pub fn write(&self, rank: usize, topic: Topic, value: &impl Serialize) {
        let mut text = serde_json::to_vec(value).expect("a message holds only plain data");
        text.resize(text.len().next_multiple_of(8), b' ');
        let words: Vec<_> = text.as_chunks().0.iter().map(|&it| u64::from_le_bytes(it)).collect();
        self.send(rank, topic as usize, &words);
    }

    /// The next message and its sender, if one has come.
    pub fn read<T: DeserializeOwned>(&self, topic: Topic) -> Option<(usize, T)> {
        let mut queues = self.queues();
        self.poll(&mut queues);
        let (from, words) = queues.messages[topic as usize].pop_front()?;
        drop(queues);
        let text: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        Some((from, serde_json::from_slice(&text).expect("all ranks run the same dcopc")))
    }

    pub fn await_message<T: DeserializeOwned>(&self, topic: Topic) -> (usize, T) {
        let backoff = Backoff::new(true);
        loop {
            match self.read(topic) {
                Some(message) => return message,
                None => backoff.pause(),
            }
        }
    }

    /// Asks every rank to stop what it is doing.
    pub fn broadcast_interrupt(&self) {
        if !self.is_interrupted.swap(true, Relaxed) {
            let others = (0..self.ranks).filter(|&rank| rank != self.rank);
            others.for_each(|rank| self.send(rank, INTERRUPT, &[]));
        }
    }

    pub fn is_interrupted(&self) -> bool {
        self.poll(&mut self.queues());
        self.is_interrupted.load(Relaxed)
    }

    pub fn close(&self) {
        let mut queues = self.queues();
        if let Some(connection) = queues.connection.take() {
            connection.close();
        }
    }

    /// Returns if the lock stays held, as it does when the caller has panicked under it.
    pub fn abort(&self, code: u8) {
        for _ in 0..200 {
            if let Ok(queues) = self.queues.try_lock() {
                return queues.connection.iter().for_each(|connection| connection.abort(code));
            }
            thread::sleep(Duration::from_millis(1));
        }
    }
}

/// MPI cannot wake a sleeper, so a waiter polls: eagerly at first, and then between naps that
/// stay short beside the time that it has waited.
pub struct Backoff {
    began: Instant,
    is_crowded: bool,
}

impl Backoff {
    const EAGER: Duration = Duration::from_micros(200);
    const LONGEST_NAP: Duration = Duration::from_millis(1);

    /// `is_crowded` says that the awaited may need this very core.
    pub fn new(is_crowded: bool) -> Backoff {
        Backoff { began: Instant::now(), is_crowded }
    }

    pub fn waited(&self) -> Duration {
        self.began.elapsed()
    }

    pub fn pause(&self) {
        match self.waited() {
            waited if waited > Self::EAGER => thread::sleep((waited / 8).min(Self::LONGEST_NAP)),
            _ if self.is_crowded => thread::yield_now(),
            _ => std::hint::spin_loop(),
        }
    }
}
