//! The operations that compiled code and the interpreter leave to the runtime.
//!
//! A routine reads its arguments from an array of words and writes its results over them. It
//! borrows its arguments and owns its results. One that changes its first argument writes that
//! back as word 0, with its results after it; if it fails, the reference is as it was.
#![allow(unsafe_code)]

#[deny(unsafe_code)]
mod lists;
#[deny(unsafe_code)]
mod maps;
#[deny(unsafe_code)]
mod numbers;
#[deny(unsafe_code)]
mod order;
#[deny(unsafe_code)]
mod problems;
#[deny(unsafe_code)]
mod reports;

use std::sync::Arc;

pub(crate) use numbers::nearest;

use crate::fault::Fault;
use crate::machine::{CALL_WORK, Failed, Machine};
use crate::value::{Layout, Layouts, Object, OutOfMemory};
use dcop_problems::problem::Problem;

/// Returns 0, or 1 if it failed.
pub type RoutineFunction = unsafe extern "C" fn(&mut Machine, *mut u64) -> u32;

type Done = Result<(), Failed>;

/// A routine's array. The caller has made it large enough for the arguments and the results.
#[derive(Clone, Copy)]
struct Io(*mut u64);

impl Io {
    #[inline]
    fn words<'a>(self, at: usize, count: usize) -> &'a mut [u64] {
        // SAFETY: each routine stays within the words that its line in `routines!` names.
        unsafe { std::slice::from_raw_parts_mut(self.0.add(at), count) }
    }

    #[inline]
    fn word(self, at: usize) -> u64 {
        self.words(at, 1)[0]
    }

    #[inline]
    fn int(self, at: usize) -> i64 {
        self.word(at) as i64
    }

    #[inline]
    fn float(self, at: usize) -> f64 {
        f64::from_bits(self.word(at))
    }

    #[inline]
    fn object(self, at: usize) -> Object {
        Object::from_word(self.word(at))
    }

    #[inline]
    fn layout<'a>(self, at: usize) -> &'a Layout {
        Layout::from_word(self.word(at))
    }

    /// Sets word 0.
    #[inline]
    fn give(self, word: u64) -> Done {
        self.words(0, 1)[0] = word;
        Ok(())
    }

    #[inline]
    fn give_object(self, machine: &mut Machine, object: Result<Object, OutOfMemory>) -> Done {
        self.give(object.map_err(|refusal| machine.refuse(refusal))?.word())
    }

    #[inline]
    fn give_float(self, machine: &mut Machine, value: f64) -> Done {
        if value.is_nan() {
            Err(machine.raise(Fault::NotANumber))
        } else {
            self.give(value.to_bits())
        }
    }
}

impl Machine {
    #[inline]
    fn layouts<'a>(&self) -> &'a Layouts {
        // SAFETY: the machine keeps its program, unchanged, for longer than any routine runs.
        unsafe { &(*Arc::as_ptr(&self.program)).layouts }
    }

    #[inline]
    fn problem<'a>(&self) -> &'a Problem {
        let problem = self.problem.as_ref().expect("a model that uses `problem` is given one");
        // SAFETY: the machine keeps its problem, unchanged, for longer than any routine runs.
        unsafe { &*Arc::as_ptr(problem) }
    }

    #[cold]
    fn raise(&mut self, fault: Fault) -> Failed {
        self.fail(fault.message(0, 0).unwrap_or_default())
    }
}

macro_rules! routines {
    ($($(#[$doc:meta])* $routine:ident = $function:path,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Routine {
            $($(#[$doc])* $routine),*
        }

        impl Routine {
            pub fn function(self) -> RoutineFunction {
                match self {
                    $(Routine::$routine => {
                        unsafe extern "C" fn call(machine: &mut Machine, io: *mut u64) -> u32 {
                            // Whether compiled code calls these two depends on the protocol.
                            if !matches!(Routine::$routine, Routine::Open | Routine::Grow) {
                                machine.count_work(CALL_WORK);
                            }
                            u32::from($function(machine, Io(io)).is_err())
                        }
                        call
                    })*
                }
            }
        }
    };
}

routines! {
    /// `layout, a…, b… → -1, 0 or 1`
    Compare = lists::compare_values,
    /// `layout, capacity → list`
    NewList = lists::new,
    /// `layout, count, element… → list`
    Repeat = lists::repeat,
    /// `layout, start, end → list`
    Range = lists::range,
    /// `list, start, end → list`
    Slice = lists::slice,
    /// `&list, index`: makes that element writable.
    Open = lists::open,
    /// `&list`: adds an element, which the caller fills at once.
    Grow = lists::grow,
    /// `&list, other`, for strings too.
    Extend = lists::extend,
    /// `&list, index, element…`
    Insert = lists::insert,
    /// `&list, index → element…`
    Remove = lists::remove,
    /// `&list → element…`
    Pop = lists::pop,
    /// `list, element… → index or -1`
    IndexOf = lists::index_of,
    /// `&list`
    Sort = order::sort,
    /// `&list`
    Reverse = order::reverse,
    /// `&list`
    Shuffle = order::shuffle,
    /// `list → sum`
    Sum = lists::sum,
    /// `list → index`
    ArgMin = lists::argmin,
    /// `list → index`
    ArgMax = lists::argmax,

    /// `map → length`
    MapLen = maps::len,
    /// `map, key… → the value's address, or 0`
    MapFind = maps::find,
    /// `map, key… → the value's address`
    MapAt = maps::at,
    /// `&map, key… → the value's address`, which may then be written.
    MapOpen = maps::open,
    /// `&map, key…, value…`
    MapSet = maps::set,
    /// `&map, key… → optional value…`
    MapRemove = maps::remove,
    /// `map, rank → the entry's address`
    MapEntry = maps::entry,
    /// `map, layout, first word → list` of keys or values.
    MapColumn = maps::column,

    /// `&string, layout, value…`
    Format = reports::format,
    /// `&string, float, decimals`
    FormatFloat = reports::format_float,
    /// `string → characters`
    TextLen = reports::text_len,
    /// `string`
    Print = reports::print,
    /// `string`: fails.
    FailAssertion = reports::fail_assertion,
    /// `metric, sample`
    Record = reports::record,
    /// `message`
    Cancel = reports::cancel,
    /// `agent → index`
    AgentIndex = reports::agent_index,
    /// `object`: counts its size as operations. An engine that counts none skips these three.
    ChargeSize = reports::charge_size,
    ChargeLog = reports::charge_log,
    ChargeSort = reports::charge_sort,

    Exp = numbers::exp,
    Log = numbers::log,
    Sin = numbers::sin,
    Cos = numbers::cos,
    PowFloat = numbers::pow_float,
    PowInt = numbers::pow_int,
    RemainderFloat = numbers::remainder_float,
    Round = numbers::round,
    TimeTimesFloat = numbers::time_times_float,
    TimeOverFloat = numbers::time_over_float,
    TimeOverInt = numbers::time_over_int,
    Random = numbers::random,
    Chance = numbers::chance,
    /// `start, end → int`
    Pick = numbers::pick,
    UniformFloat = numbers::uniform_float,
    UniformTime = numbers::uniform_time,
    ExponentialFloat = numbers::exponential_float,
    ExponentialTime = numbers::exponential_time,
    NormalFloat = numbers::normal_float,
    NormalTime = numbers::normal_time,

    ZeroTable = problems::zero_table,
    UnaryTable = problems::unary_table,
    Join = problems::join,
    TableScope = problems::table_scope,
    MinOut = problems::min_out,
    TableSlice = problems::table_slice,
    TableCosts = problems::table_costs,
    TableMin = problems::table_min,
    Variables = problems::variables,
    Constraints = problems::constraints,
    Shifted = problems::shifted,
    Domain = problems::domain,
    Name = problems::name,
    Neighbors = problems::neighbors,
    ConstraintsOn = problems::constraints_on,
    Scope = problems::scope,
    ConstraintCost = problems::cost,
    LocalCosts = problems::local_costs,
    ConstraintTable = problems::table,
    Assign = problems::assign,
    NextRound = problems::next_round,
    CountChecks = problems::count_own_checks,
    Resolution = problems::resolution,
    Span = problems::span,
}

/// Frees an object whose count compiled code has brought to zero.
pub extern "C" fn destroy(word: u64) {
    Object::from_word(word).destroy();
}

pub extern "C" fn release(word: u64) {
    Object::release(word);
}

pub extern "C" fn retain(word: u64) {
    Object::retain(word);
}
