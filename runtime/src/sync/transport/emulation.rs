//! Many processors on one thread: the simulated time of the agents, applied to the simulator.
//!
//! Each worker runs the real protocol as a coroutine, with a clock that the machine model advances
//! for what it does. Before it looks at its messages it gives way to any whose clock is earlier, so
//! it sees just what would have arrived by then. Nothing is measured, so a run repeats exactly.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::{Activity, Reduction, Report, Transport};
use crate::clock;
use crate::costs::Costs;
use crate::outcome::{Status, Trouble};
use crate::watch::KERNEL_STACK;

/// Looking for messages takes this share of a batch's time, and at least a ns.
const LOOK: f64 = 0.25;

#[derive(Default)]
struct Processor {
    /// Batches, by their time of arrival and then in the order of their sending.
    inbox: BTreeMap<(u64, u64), Vec<u64>>,
    /// If it is waiting for a message: from when, and until when at most.
    wait: Option<(u64, u64)>,
}

#[derive(Default)]
struct Network {
    processors: Vec<Processor>,
    /// The processors that are not running, by the time at which they go on.
    schedule: BTreeSet<(u64, usize)>,
    batches: u64,
    reduction: Reduction,
    /// The time of the latest report in the open round.
    latest_report: u64,
}

impl Network {
    fn put(&mut self, to: usize, arrival: u64, words: &[u64]) {
        self.batches += 1;
        let processor = &mut self.processors[to];
        processor.inbox.insert((arrival, self.batches), words.to_vec());
        if let Some((from, until)) = processor.wait.as_mut().filter(|wait| arrival < wait.1) {
            self.schedule.remove(&(*until, to));
            *until = arrival.max(*from);
            self.schedule.insert((*until, to));
        }
    }
}

struct Endpoint {
    network: Rc<RefCell<Network>>,
    /// It lives on the coroutine's stack, below the task that owns this.
    yielder: *const Yielder<(), ()>,
    me: usize,
    costs: Costs,
    /// The clock is the cost of what it has done, plus the time that it has idled.
    busy_ns: u64,
    idle_ns: u64,
}

impl Endpoint {
    /// Lets every processor that is due before `until` run first.
    fn give_way(&self, until: u64) {
        let mut network = self.network.borrow_mut();
        if network.schedule.first().is_some_and(|&first| first < (until, self.me)) {
            network.schedule.insert((until, self.me));
            drop(network);
            // SAFETY: a task drops its transport before it returns, and so before the yielder ends.
            clock::interleaved(|| unsafe { &*self.yielder }.suspend(()));
        }
    }
}

impl Transport for Endpoint {
    fn send(&mut self, worker: usize, words: &[u64]) {
        let arrival = self.now().saturating_add(self.costs.link as u64);
        self.network.borrow_mut().put(worker, arrival, words);
    }

    /// A round takes one link's time for each doubling of its participants.
    fn contribute(&mut self, report: Report, participants: usize) {
        let (now, mut network) = (self.now(), self.network.borrow_mut());
        network.latest_report = network.latest_report.max(now);
        if let Some(round) = network.reduction.contribute(report, participants) {
            let hops = participants.next_power_of_two().ilog2();
            let latest = std::mem::take(&mut network.latest_report);
            let arrival = latest.saturating_add((self.costs.link * f64::from(hops)) as u64);
            (0..participants).for_each(|to| network.put(to, arrival, &round.to_frame()));
        }
    }

    fn receive(&mut self, into: &mut Vec<u64>) {
        self.idle_ns += ((LOOK * self.costs.batch) as u64).max(1);
        let now = self.now();
        self.give_way(now);
        let inbox = &mut self.network.borrow_mut().processors[self.me].inbox;
        while let Some(batch) = inbox.first_entry().filter(|batch| batch.key().0 <= now) {
            into.extend(batch.remove());
        }
    }

    fn wait(&mut self, patience: Duration, _: bool) {
        let now = self.now();
        let mut network = self.network.borrow_mut();
        let processor = &mut network.processors[self.me];
        let arrival = processor.inbox.keys().next().map_or(u64::MAX, |first| first.0);
        // Waking for nothing only serves to notice a limit, which a slow machine can do less often.
        let patience = (patience.as_nanos() as u64).max((self.costs.link / 4.0) as u64);
        let until = arrival.clamp(now, now.saturating_add(patience));
        processor.wait = Some((now, until));
        drop(network);
        self.give_way(until);
        let (_, until) =
            self.network.borrow_mut().processors[self.me].wait.take().expect("it was set");
        self.idle_ns += until - now;
    }

    fn now(&mut self) -> u64 {
        self.busy_ns.saturating_add(self.idle_ns)
    }

    fn account(&mut self, activity: &Activity) {
        self.busy_ns = self.busy_ns.max(self.costs.total(activity) as u64);
    }
}

/// Runs each task on a processor of its own, with so much stack, and gives what they return.
pub(in crate::sync) fn emulate<'w, T>(
    tasks: Vec<impl FnOnce(Box<dyn Transport + 'w>) -> T>,
    costs: Costs,
    stack_bytes: usize,
) -> Result<Vec<T>, Trouble> {
    let processors = tasks.iter().map(|_| Processor::default()).collect();
    let schedule = (0..tasks.len()).map(|me| (0, me)).collect();
    let network = Rc::new(RefCell::new(Network { processors, schedule, ..Network::default() }));
    let mut coroutines = Vec::new();
    for (me, task) in tasks.into_iter().enumerate() {
        let stack = DefaultStack::new(stack_bytes + KERNEL_STACK).map_err(|error| {
            let message = format!("the system has no room for a processor's stack: {error}");
            Trouble { status: Status::Memory, message, chain: Vec::new() }
        })?;
        let network = network.clone();
        let body = move |yielder: &Yielder<(), ()>, ()| {
            task(Box::new(Endpoint { network, yielder, me, costs, busy_ns: 0, idle_ns: 0 }))
        };
        // SAFETY: the coroutines are dropped before this function returns, and their borrows end.
        coroutines.push(unsafe { Coroutine::with_stack_unchecked(stack, body) });
    }
    let mut results = BTreeMap::new();
    loop {
        let next = network.borrow_mut().schedule.pop_first();
        let Some((_, me)) = next else { return Ok(results.into_values().collect()) };
        if let CoroutineResult::Return(result) = coroutines[me].resume(()) {
            results.insert(me, result);
        }
    }
}
