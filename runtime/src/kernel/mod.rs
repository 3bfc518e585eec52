//! What an event does to an agent. This is the only statement of the language's semantics of
//! mailboxes, clocks and suspension; a protocol decides only when an event runs and commits.

mod ending;
mod history;
mod network;
mod parcel;
mod script;
mod step;
mod timing;
mod trace;
mod transmission;
mod waiting;

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

pub(crate) use ending::{Survey, Tally};
use history::{History, Undo};
pub(crate) use script::Script;
use timing::Timing;

use crate::agent::Agent;
use crate::draw::{Purpose, Stream};
use crate::event::{Event, Key, tag};
use crate::instant::Instant;
use crate::machine::{Host, Machine};
use crate::observer::{Cause, Ending};
use crate::outcome::{Failure, Status};
use crate::prefetch::prefetch;
use crate::program::{Program, SMALL_BOUND};
use crate::queue::Queue;
use crate::settings::Clock;
use crate::setup::World;

/// Cancelled timers and unused timeouts are swept from the queue when they may be half of it.
const FEWEST_TO_SWEEP: usize = 4096;

/// One worker's agents and their events.
pub(crate) struct Kernel<'w> {
    agents: Vec<Agent>,
    pub stage: Stage<'w>,
}

/// All of a kernel but its agents, so that one of those can be borrowed beside it.
pub(crate) struct Stage<'w> {
    pub world: &'w World,
    program: &'w Program,
    script: &'w Script<'w>,
    ids: Range<u32>,
    states: Box<[Cell<u64>]>,
    pub machine: Machine,
    queue: Queue,
    /// Events that are still queued but whose posting was undone.
    annulled: BinaryHeap<Reverse<Event>>,
    /// At most so many queued events are known to do nothing.
    stale: usize,
    /// Events for other workers' agents. The protocol takes them.
    pub exports: Vec<Event>,
    pub failure: Option<Box<Failing>>,
    /// No event from here on runs: `until`, or the earliest known failure.
    pub limit: Key,
    /// No step from this time on runs ahead of its turn.
    ahead_until: i64,
    /// Nor is an empty step skipped.
    skips_until: i64,
    clock: Clock,
    timing: Option<Timing>,
    wiring: network::Wiring,
    /// Evaluates the network's settings with a sender's stream.
    wire: Agent,
    traces: bool,
    /// For a trace: why the next step begins, why the running one began, and how it has ended.
    cause: Cause,
    traced_cause: Cause,
    ending: Option<Ending>,
    /// For a trace: the types of message that the running step has cancelled.
    cancelled: Vec<u32>,
    /// The cost of a step that does nothing.
    empty_step: i64,
    /// How many steps there had been when the running event began.
    first_step: u64,
    totals: Totals,
    /// By type: messages sent, and their bytes.
    traffic: Vec<[u64; 2]>,
    /// Whether the running event can be undone.
    logging: bool,
    /// Whether it saves by copying, and not by the journal.
    copying: bool,
    history: History,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Failing {
    pub key: Key,
    pub status: Status,
    pub failure: Failure,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub steps: u64,
    pub work: i64,
    pub taken: u64,
    pub to_self: u64,
    pub lost: u64,
    pub checks: u64,
    pub between_owners: [u64; 2],
}

impl<'w> Kernel<'w> {
    pub(crate) fn new(script: &'w Script<'w>, ids: Range<u32>, traces: bool) -> Self {
        let world = script.world;
        let (program, settings) = (&*world.program, &world.settings);
        let mut machine =
            Machine::new(world.program.clone(), world.problem.clone(), world.watch.clone());
        machine.roster = world.roster.clone();
        machine.globals = world.globals.as_ptr();

        let own = |all: &Range<u32>| (all.start.max(ids.start)..all.end.min(ids.end)).len();
        let types = world.roster.types.iter().zip(&program.agents);
        let words = types.map(|(members, agents)| own(&members.ids) * agents.state.words).sum();
        let states: Box<[Cell<u64>]> = vec![Cell::new(0); words].into();
        let (mut queue, mut agents) = (Queue::default(), Vec::with_capacity(ids.len()));
        let mut state = states.as_ptr();
        for id in ids.clone() {
            // No event runs after a halt, so the other agents are never missed.
            if id > ids.start && world.watch.halt().is_some() {
                break;
            }
            let kind = world.roster.type_of(id);
            let members = &world.roster.types[kind];
            let stream =
                Stream::new(settings.seed, Purpose::Agent, &members.name, id - members.ids.start);
            agents.push(Agent::new(id, kind as u16, stream, state));
            state = state.wrapping_add(program.agents[kind].state.words);
            queue.push(Event::wake(Instant::default(), id));
        }

        let until = settings.until.map_or(Instant::NEVER, Instant::at);
        let mut bounds =
            program.loop_bounds.iter().map(|&at| (world.globals[at] as i64).unsigned_abs());
        let stage = Stage {
            world,
            program,
            script,
            ids,
            states,
            machine,
            queue,
            annulled: BinaryHeap::new(),
            stale: 0,
            exports: Vec::new(),
            failure: None,
            limit: Key::new(until, 0),
            ahead_until: if bounds.all(|bound| bound <= SMALL_BOUND) { until.time } else { 0 },
            skips_until: if traces { 0 } else { until.time },
            clock: settings.clock,
            timing: (settings.clock == Clock::Cpu).then(|| Timing::new(program.points.len())),
            wiring: network::Wiring::of(world),
            wire: Agent::new(0, 0, Stream::new(0, Purpose::Network, "", 0), std::ptr::null()),
            traces,
            cause: Cause::Resumed,
            traced_cause: Cause::Resumed,
            ending: None,
            cancelled: Vec::new(),
            empty_step: match settings.clock {
                Clock::Cpu => 1,
                Clock::Ops => settings.op_time,
                Clock::Free => 0,
            },
            first_step: 0,
            totals: Totals::default(),
            traffic: vec![[0; 2]; program.messages.len()],
            logging: false,
            copying: false,
            history: History::default(),
        };
        Kernel { agents, stage }
    }

    /// The next event, if it lies before the limit.
    #[inline(always)]
    pub(crate) fn next(&mut self) -> Option<Event> {
        let (mut event, limit) = (*self.stage.queue.peek()?, self.stage.limit);
        if self.stage.annulled.peek().is_some_and(|annulled| annulled.0.time == event.time) {
            self.stage.annihilate();
            event = *self.stage.queue.peek()?;
        }
        (event.time < limit.time || event.key() < limit).then_some(event)
    }

    pub(crate) fn next_key(&mut self) -> Key {
        self.next().map_or(Key::NEVER, |event| event.key())
    }

    /// The key of the earliest step that has failed.
    #[inline]
    pub(crate) fn failed_at(&self) -> Key {
        self.stage.failure.as_ref().map_or(Key::NEVER, |failing| failing.key)
    }

    /// Runs the event that `next` has just given, for good.
    #[inline(always)]
    pub(crate) fn run(&mut self, event: Event, host: &mut dyn Host) {
        let stage = &mut self.stage;
        stage.queue.advance();
        if let Some(upcoming) = stage.queue.upcoming(8) {
            prefetch(
                self.agents.as_ptr().wrapping_add((upcoming.target() - stage.ids.start) as usize),
            );
        }
        stage.machine.attend(host, event.key());
        let agent = &mut self.agents[(event.target() - stage.ids.start) as usize];
        let first = stage.meet(agent, event);
        stage.run_steps(agent, first);
        if stage.stale > FEWEST_TO_SWEEP && stage.stale > stage.queue.len() / 2 {
            self.sweep();
        }
    }

    /// Queues an event from another worker.
    #[inline]
    pub(crate) fn import(&mut self, event: Event) {
        self.stage.queue.push(event);
    }

    /// Withdraws a queued event.
    pub(crate) fn annul(&mut self, event: Event) {
        self.stage.annulled.push(Reverse(event));
        self.stage.stale += 1;
    }

    pub(crate) fn agent_type(&self, id: u32) -> usize {
        self.stage.world.roster.type_of(id)
    }

    /// Drops the queued events that can do nothing.
    #[cold]
    fn sweep(&mut self) {
        let Stage { queue, annulled, history, program, ids, logging, .. } = &mut self.stage;
        let mut withdrawn = rustc_hash::FxHashMap::<Event, u32>::default();
        annulled.drain().for_each(|event| *withdrawn.entry(event.0).or_default() += 1);
        queue.retain(|event| {
            let agent = &self.agents[(event.target() - ids.start) as usize];
            if let Some(copies @ 1..) = withdrawn.get_mut(event) {
                *copies -= 1;
                event.release(&program.messages);
            } else if !is_stale(agent, event) {
                return true;
            } else {
                if *logging {
                    history.hold(event, &program.messages);
                    history.log(Undo::Swept(*event));
                }
                event.release(&program.messages);
            }
            false
        });
        self.stage.stale = 0;
    }
}

#[inline(always)]
fn is_stale(agent: &Agent, event: &Event) -> bool {
    match event.message() {
        Some(message) => event.sender() == agent.id && agent.has_cancelled(message, event.serial()),
        None => event.tag() == tag::WAKE && !agent.is_due(event.instant()),
    }
}

impl Stage<'_> {
    #[inline(always)]
    fn log(&mut self, undo: Undo) {
        if self.logging {
            self.history.log(undo);
        }
    }

    #[inline]
    fn state<'s>(states: &'s [Cell<u64>], program: &Program, agent: &Agent) -> &'s [Cell<u64>] {
        let first = (agent.state as usize - states.as_ptr() as usize) / size_of::<u64>();
        &states[first..][..program.agents[usize::from(agent.kind)].state.words]
    }

    #[inline(always)]
    fn post(&mut self, event: Event) {
        if event.target().wrapping_sub(self.ids.start) < self.ids.end - self.ids.start {
            self.log(Undo::Posted(event));
            self.queue.push(event);
        } else {
            self.exports.push(event);
        }
    }

    fn annihilate(&mut self) {
        while let Some(&Reverse(annulled)) = self.annulled.peek()
            && self.queue.peek() == Some(&annulled)
        {
            self.annulled.pop();
            self.queue.advance();
            self.stale = self.stale.saturating_sub(1);
            annulled.release(&self.program.messages);
        }
    }
}
