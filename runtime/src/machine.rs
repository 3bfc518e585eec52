//! The interface between compiled code and the runtime: all that a running step can reach.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use crate::agent::Agent;
use crate::clock;
use crate::event::Key;
use crate::fault::Fault;
use crate::metric::Statistic;
use crate::outcome::{Site, Status};
use crate::program::{PointId, Program, StepFunction, Unit, slot};
use crate::record::{Entry, Record};
use crate::roster::Roster;
use crate::value::{Heap, Layout, OutOfMemory};
use crate::watch::{Watch, byte_count};
use dcop_problems::problem::Problem;

/// Loop turns and calls between two polls.
const FUEL: i64 = 1 << 12;
/// Bytes that routines handle between two polls.
const EFFORT: usize = 1 << 18;
/// What the `cpu` clock takes a loop turn or call, and a call of a routine, to be worth in bytes.
const TURN_WORK: usize = 16;
pub(crate) const CALL_WORK: usize = 64;

/// Where compiled code finds things, in bytes.
pub mod offset {
    use std::mem::offset_of;

    use super::{Agent, Machine};
    use crate::value::Header;

    pub const FUEL: usize = offset_of!(Machine, fuel);
    pub const OPS: usize = offset_of!(Machine, ops);
    pub const DEPTH: usize = offset_of!(Machine, depth);
    pub const AGENT: usize = offset_of!(Machine, agent);
    pub const GLOBALS: usize = offset_of!(Machine, globals);
    pub const IO: usize = offset_of!(Machine, io);
    pub const FRAME: usize = offset_of!(Machine, frame);
    pub const FAULT: usize = offset_of!(Machine, fault);
    pub const FENCE: usize = offset_of!(Machine, heap.fence);

    pub const AGENT_TIME: usize = offset_of!(Agent, clock.time);
    pub const AGENT_STATE: usize = offset_of!(Agent, state);
    /// 32 bits.
    pub const AGENT_ID: usize = offset_of!(Agent, id);

    pub const COUNT: usize = offset_of!(Header, count);
    pub const LENGTH: usize = offset_of!(Header, length);
    pub const CAPACITY: usize = offset_of!(Header, capacity);
    pub const BORN: usize = offset_of!(Header, born);
    pub const ELEMENTS: usize = size_of::<Header>();
}

/// The step has failed, and the machine holds the reason.
#[derive(Debug)]
pub(crate) struct Failed;

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Trouble {
    pub status: Status,
    pub message: String,
    pub chain: Vec<Site>,
}

/// The kernel, as a long step sees it.
pub(crate) trait Host {
    /// Serves the outside world while the event at `at` runs. False abandons its step.
    fn poll(&mut self, at: Key, records: &mut Vec<Record>) -> bool;
}

#[repr(C)]
pub struct Machine {
    /// Counts down to the next poll.
    pub fuel: i64,
    /// The running step's operations, under the `ops` clock.
    pub ops: i64,
    /// The calls below the running step function.
    pub depth: u64,
    agent: *mut Agent,
    pub globals: *const u64,
    pub io: *mut u64,
    pub frame: *mut u64,
    /// What `unwind` reads: `Fault::word`, and two operands.
    pub fault: [u64; 3],
    pub(crate) heap: Heap,

    host: Option<NonNull<dyn Host>>,
    /// The key of the event that is being run.
    pub(crate) trigger: Key,
    /// The running step's constraint checks.
    pub(crate) checks: u64,
    /// The types of message that the running step has cancelled.
    pub(crate) cancels: Vec<u32>,
    /// What the running step has done, in bytes handled. The `cpu` clock compares steps by it.
    work: usize,
    pub(crate) trouble: Option<Trouble>,
    pub(crate) records: Vec<Record>,
    /// Every record ever made, those that have left included.
    pub(crate) recorded: usize,
    pub(crate) statistics: Vec<Statistic>,
    /// Samples that wait for their event to commit.
    pub(crate) held_samples: VecDeque<(u32, u64)>,
    pub(crate) scratch: String,
    pub(crate) program: Arc<Program>,
    pub(crate) roster: Roster,
    pub(crate) problem: Option<Arc<Problem>>,
    pub(crate) watch: Arc<Watch>,
    buffers: Vec<u64>,
}

impl Machine {
    pub(crate) fn new(
        program: Arc<Program>,
        problem: Option<Arc<Problem>>,
        watch: Arc<Watch>,
    ) -> Machine {
        let frame_words = program.points.iter().map(|point| point.frame_words).max().unwrap_or(0);
        assert!(program.io_words > slot::MESSAGE);
        let mut buffers = vec![0; program.io_words + frame_words];
        let io = buffers.as_mut_ptr();
        let statistics = program.metrics.iter().map(|metric| match metric.unit {
            Unit::Float => Statistic::of_floats(),
            Unit::Int | Unit::Time => Statistic::of_ints(),
        });
        Machine {
            fuel: FUEL,
            ops: 0,
            depth: 0,
            agent: ptr::null_mut(),
            globals: ptr::null(),
            io,
            frame: io.wrapping_add(program.io_words),
            fault: [0; 3],
            heap: Heap::new(watch.clone()),
            host: None,
            trigger: Key::default(),
            checks: 0,
            cancels: Vec::new(),
            work: 0,
            trouble: None,
            records: Vec::new(),
            recorded: 0,
            statistics: statistics.collect(),
            held_samples: VecDeque::new(),
            scratch: String::new(),
            program,
            roster: Roster::default(),
            problem,
            watch,
            buffers,
        }
    }

    /// Names the host that polls will call, for the event at `trigger`. It must be called anew
    /// before any step that runs after that borrow of the host has ended.
    #[inline(always)]
    pub(crate) fn attend(&mut self, host: &mut dyn Host, trigger: Key) {
        // SAFETY: only the lifetime changes, and by the rule above it is kept.
        let host = unsafe {
            std::mem::transmute::<NonNull<dyn Host + '_>, NonNull<dyn Host>>(host.into())
        };
        (self.host, self.trigger) = (Some(host), trigger);
    }

    /// Runs a step function for `agent`.
    #[inline(always)]
    pub(crate) fn enter(
        &mut self,
        entry: Option<(StepFunction, usize)>,
        point: PointId,
        agent: &mut Agent,
    ) -> PointId {
        let (function, data) = entry.expect("the engine has compiled every point that is reached");
        self.agent = agent;
        // SAFETY: the function is the engine's for this point, and uses the agent only until it returns.
        unsafe { function(self, point, data) }
    }

    /// The slots of `io` that every action has.
    #[inline(always)]
    pub(crate) fn operands(&mut self) -> &mut [u64; slot::MESSAGE + 1] {
        // SAFETY: `new` makes `io` at least this long.
        unsafe { &mut *self.io.cast() }
    }

    /// The running agent. For routines only.
    #[inline]
    pub(crate) fn agent(&mut self) -> &mut Agent {
        // SAFETY: routines run inside `enter`, which has lent the agent.
        unsafe { &mut *self.agent }
    }

    #[inline]
    pub(crate) fn io(&mut self) -> &mut [u64] {
        // SAFETY: it points to the first part of `buffers`, which is reached in no other way.
        unsafe { std::slice::from_raw_parts_mut(self.io, self.frame.offset_from_unsigned(self.io)) }
    }

    #[inline]
    pub(crate) fn io_and_heap(&mut self) -> (&[u64], &Heap) {
        let io: *const [u64] = self.io();
        // SAFETY: the buffer lies outside the machine, which stays borrowed for as long as it does.
        (unsafe { &*io }, &self.heap)
    }

    #[inline]
    pub(crate) fn frame(&mut self) -> &mut [u64] {
        let words = self.buffers.len() - self.io().len();
        // SAFETY: it points to the rest of `buffers`.
        unsafe { std::slice::from_raw_parts_mut(self.frame, words) }
    }

    pub(crate) fn record(&mut self, key: Key, entry: Entry) {
        self.recorded += 1;
        self.records.push(Record { key, entry });
    }

    #[cold]
    pub(crate) fn fail(&mut self, message: impl Into<String>) -> Failed {
        self.fail_with(Status::Error, message.into())
    }

    #[cold]
    pub(crate) fn fail_with(&mut self, status: Status, message: String) -> Failed {
        self.trouble = Some(Trouble { status, message, chain: Vec::new() });
        Failed
    }

    #[cold]
    pub(crate) fn refuse(&mut self, OutOfMemory(bytes): OutOfMemory) -> Failed {
        let (bytes, limit) = (byte_count(bytes), self.watch.memory_limit());
        self.fail_with(Status::Memory, format!("a value of {bytes} would pass {limit}"))
    }

    /// Called as a failed function leaves. It begins the report or adds a call to its chain.
    pub extern "C" fn unwind(&mut self) {
        let [word, first, second] = self.fault;
        self.fuel = FUEL;
        let (fault, site) = Fault::from_word(word);
        if let Some(message) = fault.message(first as i64, second as i64) {
            self.fail(message);
        }
        self.trouble.as_mut().expect("a failure has a reason").chain.push(site);
    }

    /// Refills the fuel, unless the step must be abandoned.
    pub extern "C" fn refuel(&mut self) {
        self.count_work(FUEL as usize * TURN_WORK);
        self.fuel = if self.poll().is_ok() { FUEL } else { 0 };
    }

    /// Before a step that is timed. With full tanks, a short step meets no poll.
    #[inline(always)]
    pub(crate) fn begin_counting(&mut self) {
        (self.fuel, self.heap.effort, self.heap.moved, self.work) = (FUEL, 0, 0, CALL_WORK);
    }

    /// The step's work, and the most ns that it may have spent on what that leaves out.
    #[inline(always)]
    pub(crate) fn counted(&self) -> (u64, f64) {
        const MOST_NS_TO_MOVE_A_BYTE: f64 = 2.0;
        let work = self.work.wrapping_add((FUEL - self.fuel) as usize * TURN_WORK);
        (work as u64, self.heap.moved as f64 * MOST_NS_TO_MOVE_A_BYTE)
    }

    #[inline(always)]
    pub(crate) fn count_work(&mut self, bytes: usize) {
        self.work = self.work.wrapping_add(bytes);
    }

    /// Accounts for a routine's work, before it changes anything.
    #[inline]
    pub(crate) fn spend(&mut self, bytes: usize) -> Result<(), Failed> {
        self.count_work(bytes);
        self.heap.effort = self.heap.effort.saturating_add(bytes);
        if self.heap.effort < EFFORT { Ok(()) } else { self.poll() }
    }

    /// Before a comparison of such values, whose work no size at hand bounds.
    #[inline]
    pub(crate) fn before_comparing(&mut self, layout: &Layout) -> Result<(), Failed> {
        if layout.references.is_empty() {
            return Ok(());
        }
        self.count_work(CALL_WORK);
        if self.watch.halt().is_none() { Ok(()) } else { self.poll() }
    }

    #[cold]
    pub(crate) fn poll(&mut self) -> Result<(), Failed> {
        self.heap.effort = 0;
        if let Some(status) = self.watch.halt() {
            return Err(self.fail_with(status, self.watch.reason(status)));
        }
        // SAFETY: polls happen inside a step, for which `attend` has lent the host.
        let host = unsafe { self.host.expect("a step is running").as_mut() };
        let goes_on = clock::aside(|| host.poll(self.trigger, &mut self.records));
        if goes_on { Ok(()) } else { Err(self.fail("the step was overtaken")) }
    }
}
