//! A transport that runs one worker at a time, in a seeded order, and delays what they send.
//! It also keeps their clocks, so a seed fixes every decision of every protocol.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::Duration;

use dcop_runtime::sync::{Fabric, Reduction, Report, Transport};
use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};

pub struct Scheduler {
    state: Mutex<State>,
    handed_over: Condvar,
    reduction: Reduction,
    is_erratic: bool,
}

/// An erratic clock leaps by this and an eighth of its time, which is when the next shuffle is
/// due, until it has reached `LAST_LEAP_NS`.
const LEAP_NS: u64 = 400_000;
const LAST_LEAP_NS: u64 = 100_000_000;
/// So many looks without a report end a stall.
const QUIET_LOOKS: u64 = 64;

/// Words, after the look from which they can be seen.
type Batch = (u64, Vec<u64>);

struct State {
    draws: SplitMix64,
    running: Vec<bool>,
    turn: usize,
    /// Counts the workers' looks at their channels.
    looks: u64,
    /// The look at which a worker last reported.
    last_report: u64,
    /// The last worker receives nothing, until the others can get no further without it.
    is_stalled: bool,
    /// By receiver and sender.
    channels: Vec<Vec<VecDeque<Batch>>>,
    /// By receiver: a round's result, and the look from which it can be seen.
    rounds: Vec<Option<(u64, Report)>>,
}

struct Endpoint<'a> {
    scheduler: &'a Scheduler,
    me: usize,
    now: u64,
}

impl Scheduler {
    pub fn new(seed: u64) -> Scheduler {
        let draws = SplitMix64::seed_from_u64(seed);
        let (running, channels, rounds) = Default::default();
        let state = State {
            draws,
            running,
            turn: 0,
            looks: 0,
            last_report: 0,
            is_stalled: false,
            channels,
            rounds,
        };
        Scheduler {
            state: Mutex::new(state),
            handed_over: Condvar::new(),
            reduction: Reduction::default(),
            is_erratic: false,
        }
    }

    /// Its clocks leap, so that even a short run migrates often, and one worker stalls at barriers.
    pub fn erratic(seed: u64) -> Scheduler {
        Scheduler { is_erratic: true, ..Scheduler::new(seed) }
    }
}

impl Fabric for Scheduler {
    fn cores(&self) -> usize {
        usize::MAX
    }

    fn connect(&self, threads: usize) -> Vec<Box<dyn Transport + Send + '_>> {
        let mut state = self.state.lock().unwrap();
        state.running = vec![true; threads];
        state.turn = state.below(threads as u64) as usize;
        state.channels = vec![vec![VecDeque::new(); threads]; threads];
        state.rounds = vec![None; threads];
        let endpoint = |me| Endpoint { scheduler: self, me, now: 0 };
        (0..threads).map(|me| Box::new(endpoint(me)) as _).collect()
    }
}

impl State {
    fn below(&mut self, count: u64) -> u64 {
        self.draws.next_u64() % count
    }
}

impl<'a> Endpoint<'a> {
    fn await_turn(&self) -> MutexGuard<'a, State> {
        let state = self.scheduler.state.lock().unwrap();
        self.scheduler.handed_over.wait_while(state, |state| state.turn != self.me).unwrap()
    }

    fn hand_over(&self, mut state: MutexGuard<State>) {
        let running: Vec<usize> =
            (0..state.running.len()).filter(|&at| state.running[at]).collect();
        if !running.is_empty() {
            state.turn = running[state.below(running.len() as u64) as usize];
            self.scheduler.handed_over.notify_all();
        }
    }
}

impl Transport for Endpoint<'_> {
    fn send(&mut self, worker: usize, words: &[u64]) {
        let mut state = self.await_turn();
        let longest = [1, 4, 16][state.below(3) as usize];
        let due = state.looks + state.below(longest);
        state.channels[worker][self.me].push_back((due, words.to_vec()));
    }

    fn contribute(&mut self, report: Report, participants: usize) {
        let mut state = self.await_turn();
        let is_last = self.me + 1 == state.running.len();
        state.is_stalled |= self.scheduler.is_erratic && is_last && report == Report::IDLE;
        state.last_report = state.looks;
        let Some(round) = self.scheduler.reduction.contribute(report, participants) else { return };
        for worker in 0..participants {
            let latest = state.channels[worker].iter().flatten().map(|batch| batch.0).max();
            let due = latest.unwrap_or(0).max(state.looks + state.below(4));
            state.rounds[worker] = Some((due, round));
        }
    }

    fn receive(&mut self, into: &mut Vec<u64>) {
        let mut state = self.await_turn();
        if state.below(8) == 0 {
            self.hand_over(state);
            state = self.await_turn();
        }
        state.looks += 1;
        let looks = state.looks;
        state.is_stalled &= looks < state.last_report + QUIET_LOOKS;
        if state.is_stalled && self.me + 1 == state.running.len() {
            return;
        }
        for channel in &mut state.channels[self.me] {
            while let Some((_, words)) = channel.pop_front_if(|(due, _)| *due < looks) {
                into.extend(words);
            }
        }
        if let Some((_, round)) = state.rounds[self.me].take_if(|(due, _)| *due < looks) {
            into.extend(round.to_frame());
        }
    }

    fn wait(&mut self, _: Duration, _: bool) {
        self.hand_over(self.await_turn());
        drop(self.await_turn());
    }

    fn now(&mut self) -> u64 {
        let mut state = self.await_turn();
        self.now += state.below(6_000);
        if self.scheduler.is_erratic && self.now < LAST_LEAP_NS && state.below(24) == 0 {
            self.now += LEAP_NS + self.now / 8;
        }
        self.now
    }
}

impl Drop for Endpoint<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            // The others would wait for ever, and the message has been printed.
            std::process::abort();
        }
        let mut state = self.await_turn();
        state.running[self.me] = false;
        self.hand_over(state);
    }
}
