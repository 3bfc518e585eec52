//! How a routine's Rust types become words, and what they tell the compiler.
//!
//! Compiled code passes one array. Each parameter's type says how to read it from there, and the
//! result's type how to write it back. This is the only place that trusts the array, so the
//! routines themselves are safe code. All of it is inlined into each routine's wrapper.
#![allow(unsafe_code, unsafe_op_in_unsafe_fn)]

use std::mem::MaybeUninit;
use std::slice;
use std::sync::Arc;

use dcop_problems::problem::Problem;
use dcop_problems::table::Table;

use super::Fallible;
use crate::machine::{Failed, Machine};
use crate::value::{
    Layout, Layouts, ListMut, Map, MapMut, Ref, TextMut, Unique, Value, Words, copy_words,
};

/// What a word of the array holds, and who owns it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Int,
    Float,
    /// The `address` of a layout.
    Layout,
    /// A reference that the caller keeps.
    Borrowed,
    /// As the first argument: a reference that the routine may exchange for another, which is
    /// then also the first result. If the routine fails, the reference is as it was.
    Changed,
    /// As a result: a new reference.
    Owned,
    /// As a result: zero, or an address that holds while the first argument lives unchanged.
    Inside,
    /// All remaining words, which are whole values. An argument is borrowed, and a result owned.
    Values,
}

pub struct Signature {
    parameters: &'static [&'static [Kind]],
    result: &'static [Kind],
    pub can_fail: bool,
}

impl Signature {
    pub fn arguments(&self) -> impl Iterator<Item = Kind> {
        self.parameters.iter().copied().flatten().copied()
    }

    pub fn results(&self) -> impl Iterator<Item = Kind> {
        self.changes_first().then_some(Kind::Changed).into_iter().chain(self.result.iter().copied())
    }

    pub fn changes_first(&self) -> bool {
        self.arguments().next() == Some(Kind::Changed)
    }
}

/// A value of the type of the first argument's elements.
pub(super) struct Element<'a>(pub Value<'a>);

/// A key for the map that is the first argument.
pub(super) struct Key<'a>(pub Value<'a>);

/// A key and its value, for the map that is the first argument.
pub(super) struct Entry<'a>(pub Value<'a>);

/// Where a result goes that is an element of the first argument. It overlaps the arguments, so
/// those beside it must be numbers.
pub(super) struct Room<'a>(&'a mut [u64]);

/// The result lies in the `Room`.
pub(super) struct Filled(());

impl Room<'_> {
    #[inline(always)]
    pub(super) fn fill<E>(
        self,
        write: impl FnOnce(&mut [u64]) -> Result<(), E>,
    ) -> Result<Filled, E> {
        write(self.0).map(Filled)
    }
}

/// An address in the first argument, or zero.
pub(super) struct Inside(pub u64);

impl Inside {
    #[inline(always)]
    pub(super) fn of(words: &[u64]) -> Inside {
        Inside(words.as_ptr() as u64)
    }
}

/// The array, as its arguments are read.
pub(super) struct Cursor {
    /// Unwritten if the routine has no argument.
    first: MaybeUninit<u64>,
    next: *mut u64,
    results: *mut u64,
}

impl Cursor {
    #[inline(always)]
    unsafe fn words<'a>(&mut self, count: usize) -> &'a [u64] {
        let words = slice::from_raw_parts(self.next, count);
        self.next = self.next.add(count);
        words
    }

    #[inline(always)]
    unsafe fn word(&mut self) -> u64 {
        self.words(1)[0]
    }

    #[inline(always)]
    unsafe fn object<'a>(&mut self) -> Ref<'a> {
        Ref::from_word(self.word())
    }

    #[inline(always)]
    unsafe fn layout<'a>(&mut self) -> &'a Layout {
        &*(self.word() as *const Layout)
    }

    #[inline(always)]
    unsafe fn value<'a>(&mut self, layout: &'a Layout) -> Value<'a> {
        Value::new(layout, self.words(layout.words))
    }

    /// The first word, which the results then follow.
    #[inline(always)]
    unsafe fn changed<'a>(&mut self) -> &'a mut u64 {
        let word = &mut *self.next;
        self.next = self.next.add(1);
        self.results = self.next;
        word
    }

    #[inline(always)]
    unsafe fn receiver<'a>(&self) -> Ref<'a> {
        Ref::from_word(self.first.assume_init())
    }
}

pub(super) trait Argument {
    const KINDS: &'static [Kind];

    /// # Safety
    /// The next words are of these kinds, and the argument is used only during this call.
    unsafe fn read(array: &mut Cursor, machine: &Machine) -> Self;
}

macro_rules! arguments {
    (|$array:ident, $machine:ident| $($type:ty: [$($kind:ident),*] = $read:expr;)*) => {$(
        impl Argument for $type {
            const KINDS: &'static [Kind] = &[$(Kind::$kind),*];

            #[inline(always)]
            #[allow(unused_variables)]
            unsafe fn read($array: &mut Cursor, $machine: &Machine) -> Self {
                $read
            }
        }
    )*};
}

arguments! { |array, machine|
    i64: [Int] = array.word() as i64;
    usize: [Int] = array.word() as usize;
    f64: [Float] = f64::from_bits(array.word());
    &Layout: [Layout] = array.layout();
    Ref<'_>: [Borrowed] = array.object();
    Map<'_>: [Borrowed] = Map(array.object());
    &str: [Borrowed] = array.object().text();
    &Table: [Borrowed] = array.object().table();
    ListMut<'_>: [Changed] = ListMut::new(array.changed());
    MapMut<'_>: [Changed] = MapMut::new(array.changed());
    TextMut<'_>: [Changed] = TextMut::new(array.changed());
    Value<'_>: [Layout, Values] = {
        let layout = array.layout();
        array.value(layout)
    };
    [Value<'_>; 2]: [Layout, Values] = {
        let layout = array.layout();
        [array.value(layout), array.value(layout)]
    };
    Element<'_>: [Values] = Element(array.value(array.receiver().element()));
    Key<'_>: [Values] = Key(array.value(Map(array.receiver()).key_layout()));
    Entry<'_>: [Values] = Entry(array.value(Map(array.receiver()).entry_layout()));
    Room<'_>: [] = Room(slice::from_raw_parts_mut(array.results, array.receiver().element().words));
    // A sample of a metric, whose type only the metric knows.
    [u64; 1]: [Values] = [array.word()];
    // The machine keeps these two, unchanged, for longer than any routine runs.
    &Layouts: [] = &(*Arc::as_ptr(&machine.program)).layouts;
    &Problem: [] =
        &*Arc::as_ptr(machine.problem.as_ref().expect("a model that uses `problem` is given one"));
}

pub(super) trait Output {
    const KINDS: &'static [Kind];
    const CAN_FAIL: bool = false;

    /// # Safety
    /// There is room for words of these kinds.
    unsafe fn write(self, results: *mut u64) -> Fallible;
}

macro_rules! outputs {
    (|$value:ident, $results:ident| $($type:ty: [$($kind:ident),*] = $write:expr;)*) => {$(
        impl Output for $type {
            const KINDS: &'static [Kind] = &[$(Kind::$kind),*];

            #[inline(always)]
            #[allow(unused_variables)]
            unsafe fn write(self, $results: *mut u64) -> Fallible {
                let $value = self;
                $write;
                Ok(())
            }
        }
    )*};
}

outputs! { |value, results|
    (): [] = {};
    bool: [Int] = results.write(value.into());
    i64: [Int] = results.write(value as u64);
    usize: [Int] = results.write(value as u64);
    f64: [Float] = results.write(value.to_bits());
    Unique<'_>: [Owned] = results.write(value.into_word());
    Inside: [Inside] = results.write(value.0);
    Words: [Values] = copy_words(&value, slice::from_raw_parts_mut(results, value.len()));
    Filled: [Values] = {};
}

impl<T: Output> Output for Result<T, Failed> {
    const KINDS: &'static [Kind] = T::KINDS;
    const CAN_FAIL: bool = true;

    #[inline(always)]
    unsafe fn write(self, results: *mut u64) -> Fallible {
        self?.write(results)
    }
}

/// A function that takes the machine and then these `Arguments`.
pub(super) trait Body<Arguments> {
    const SIGNATURE: Signature;

    unsafe fn call(self, machine: &mut Machine, array: &mut Cursor) -> Fallible;
}

macro_rules! bodies {
    ($(($($name:ident: $type:ident),*))*) => {$(
        impl<F, R, $($type: Argument),*> Body<($($type,)*)> for F
        where
            F: FnOnce(&mut Machine, $($type),*) -> R,
            R: Output,
        {
            const SIGNATURE: Signature = Signature {
                parameters: &[$($type::KINDS),*],
                result: R::KINDS,
                can_fail: R::CAN_FAIL,
            };

            #[inline(always)]
            unsafe fn call(self, machine: &mut Machine, array: &mut Cursor) -> Fallible {
                $(let $name = $type::read(array, machine);)*
                self(machine, $($name),*).write(array.results)
            }
        }
    )*};
}

bodies! { () (a: A) (a: A, b: B) (a: A, b: B, c: C) (a: A, b: B, c: C, d: D) }

pub(super) const fn signature_of<Arguments, F: Body<Arguments>>(_: &F) -> Signature {
    F::SIGNATURE
}

/// # Safety
/// As for `RoutineFunction`. The array has one word at least.
#[inline(always)]
pub(super) unsafe fn call<Arguments>(
    body: impl Body<Arguments>,
    machine: &mut Machine,
    words: *mut u64,
) -> u32 {
    let first = words.cast::<MaybeUninit<u64>>().read();
    u32::from(body.call(machine, &mut Cursor { first, next: words, results: words }).is_err())
}
