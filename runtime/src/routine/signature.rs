//! How a routine's Rust types become words, and what they tell the compiler.
//!
//! Each parameter's type says how to read it from the registers, and the result's type how to
//! hand it back. This is the only place that trusts those words, so the routines themselves are
//! safe code. All of it is inlined into each routine's wrapper.
#![allow(unsafe_code, unsafe_op_in_unsafe_fn)]

use std::mem::MaybeUninit;
use std::slice;
use std::sync::Arc;

use dcop_problems::problem::Problem;
use dcop_problems::table::Table;

use super::Fallible;
use crate::machine::{Failed, Machine};
use crate::value::{
    HeldTable, Layout, Layouts, ListMut, Map, MapMut, Ref, TableMut, TextMut, Unique, Value, Word,
    Words, copy_words,
};

/// The most words that a routine takes beside the machine.
pub const REGISTERS: usize = 4;

/// One that a routine does not read need not be written.
pub type Register = MaybeUninit<u64>;

/// What a word holds, and who owns it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Int,
    Float,
    /// A value of one word, of any type. It is borrowed.
    Word,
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

    /// How many of the first arguments come in registers. The array has the others.
    pub fn in_registers(&self) -> usize {
        self.arguments().take_while(|&kind| kind != Kind::Values).count()
    }

    /// Whether its first result is returned. The array gets the others.
    pub fn returns(&self) -> bool {
        self.results().next().is_some_and(|kind| kind != Kind::Values)
    }
}

/// A value of the type of the first argument's elements.
pub(super) struct Element<'a>(pub Value<'a>);

/// A key for the map that is the first argument.
pub(super) struct Key<'a>(pub Value<'a>);

/// A key and its value, for the map that is the first argument.
pub(super) struct Entry<'a>(pub Value<'a>);

/// The bits of an int or a float.
pub(super) struct Number(pub u64);

/// Where a result goes that is an element of the first argument. No argument may be a value too.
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

/// The registers, as they are read.
pub(super) struct Cursor {
    registers: *mut u64,
    next: usize,
    is_changed: bool,
}

impl Cursor {
    #[inline(always)]
    unsafe fn peek(&self) -> u64 {
        assert!(self.next < REGISTERS);
        self.registers.add(self.next).read()
    }

    #[inline(always)]
    unsafe fn word(&mut self) -> u64 {
        let word = self.peek();
        self.next += 1;
        word
    }

    #[inline(always)]
    unsafe fn object<'a>(&mut self) -> Ref<'a> {
        Ref::from_word(self.word())
    }

    #[inline(always)]
    unsafe fn layout<'a>(&mut self) -> &'a Layout {
        &*(self.word() as *const Layout)
    }

    /// Once all else has been read.
    #[inline(always)]
    unsafe fn array(&self) -> *mut u64 {
        self.peek() as *mut u64
    }

    /// The one at this position in the array.
    #[inline(always)]
    unsafe fn value<'a>(&self, layout: &'a Layout, at: usize) -> Value<'a> {
        Value::new(layout, slice::from_raw_parts(self.array().add(at * layout.words), layout.words))
    }

    /// The first word, which is then what the routine returns.
    #[inline(always)]
    unsafe fn changed<'a>(&mut self) -> &'a mut u64 {
        (self.next, self.is_changed) = (1, true);
        &mut *self.registers
    }

    #[inline(always)]
    unsafe fn receiver<'a>(&self) -> Ref<'a> {
        Ref::from_word(self.registers.read())
    }

    /// What the routine returns, if it has no result of one word.
    #[inline(always)]
    unsafe fn finish(&self) -> u64 {
        if self.is_changed { self.registers.read() } else { 0 }
    }

    #[inline(always)]
    unsafe fn finish_with(&self, result: u64) -> u64 {
        if !self.is_changed {
            return result;
        }
        self.array().write(result);
        self.finish()
    }
}

pub(super) trait Argument {
    const KINDS: &'static [Kind];

    /// # Safety
    /// The next words are of these kinds, and the argument is used only during this call.
    unsafe fn read(cursor: &mut Cursor, machine: &Machine) -> Self;
}

macro_rules! arguments {
    (|$cursor:ident, $machine:ident| $($type:ty: [$($kind:ident),*] = $read:expr;)*) => {$(
        impl Argument for $type {
            const KINDS: &'static [Kind] = &[$(Kind::$kind),*];

            #[inline(always)]
            #[allow(unused_variables)]
            unsafe fn read($cursor: &mut Cursor, $machine: &Machine) -> Self {
                $read
            }
        }
    )*};
}

arguments! { |cursor, machine|
    i64: [Int] = cursor.word() as i64;
    usize: [Int] = cursor.word() as usize;
    f64: [Float] = f64::from_bits(cursor.word());
    Number: [Word] = Number(cursor.word());
    Word: [Word] = Word::new(cursor.word());
    &Layout: [Layout] = cursor.layout();
    Ref<'_>: [Borrowed] = cursor.object();
    Map<'_>: [Borrowed] = Map(cursor.object());
    &str: [Borrowed] = cursor.object().text();
    Table<'_>: [Borrowed] = cursor.object().table();
    ListMut<'_>: [Changed] = ListMut::new(cursor.changed());
    MapMut<'_>: [Changed] = MapMut::new(cursor.changed());
    TableMut<'_>: [Changed] = TableMut::new(cursor.changed());
    TextMut<'_>: [Changed] = TextMut::new(cursor.changed());
    Value<'_>: [Layout, Values] = {
        let layout = cursor.layout();
        cursor.value(layout, 0)
    };
    [Value<'_>; 2]: [Layout, Values] = {
        let layout = cursor.layout();
        [cursor.value(layout, 0), cursor.value(layout, 1)]
    };
    Element<'_>: [Values] = Element(cursor.value(cursor.receiver().element(), 0));
    Key<'_>: [Values] = Key(cursor.value(Map(cursor.receiver()).key_layout(), 0));
    Entry<'_>: [Values] = Entry(cursor.value(Map(cursor.receiver()).entry_layout(), 0));
    Room<'_>: [] = Room(slice::from_raw_parts_mut(cursor.array(), cursor.receiver().element().words));
    // The machine keeps these two, unchanged, for longer than any routine runs.
    &Layouts: [] = &*Arc::as_ptr(&machine.program.layouts);
    &Problem: [] =
        &*Arc::as_ptr(machine.problem.as_ref().expect("a model that uses `problem` is given one"));
}

pub(super) trait Output {
    const KINDS: &'static [Kind];
    const CAN_FAIL: bool = false;

    /// Gives what the routine returns.
    ///
    /// # Safety
    /// All arguments have been read, and the array has room for what goes there.
    unsafe fn write(self, cursor: &Cursor) -> Fallible<u64>;
}

macro_rules! outputs {
    (|$value:ident, $cursor:ident| $($type:ty: [$($kind:ident),*] = $write:expr;)*) => {$(
        impl Output for $type {
            const KINDS: &'static [Kind] = &[$(Kind::$kind),*];

            #[inline(always)]
            #[allow(unused_variables)]
            unsafe fn write(self, $cursor: &Cursor) -> Fallible<u64> {
                let $value = self;
                Ok($write)
            }
        }
    )*};
}

outputs! { |value, cursor|
    (): [] = cursor.finish();
    bool: [Int] = cursor.finish_with(value.into());
    i64: [Int] = cursor.finish_with(value as u64);
    usize: [Int] = cursor.finish_with(value as u64);
    f64: [Float] = cursor.finish_with(value.to_bits());
    Unique<'_>: [Owned] = cursor.finish_with(value.into_word());
    HeldTable<'_>: [Owned] = cursor.finish_with(value.into_word());
    Inside: [Inside] = cursor.finish_with(value.0);
    Words: [Values] = {
        copy_words(&value, slice::from_raw_parts_mut(cursor.array(), value.len()));
        cursor.finish()
    };
    Filled: [Values] = cursor.finish();
}

impl<T: Output> Output for Result<T, Failed> {
    const KINDS: &'static [Kind] = T::KINDS;
    const CAN_FAIL: bool = true;

    #[inline(always)]
    unsafe fn write(self, cursor: &Cursor) -> Fallible<u64> {
        self?.write(cursor)
    }
}

/// A function that takes the machine and then these `Arguments`.
pub(super) trait Body<Arguments> {
    const SIGNATURE: Signature;

    unsafe fn call(self, machine: &mut Machine, cursor: &mut Cursor) -> Fallible<u64>;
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
            unsafe fn call(self, machine: &mut Machine, cursor: &mut Cursor) -> Fallible<u64> {
                $(let $name = $type::read(cursor, machine);)*
                self(machine, $($name),*).write(cursor)
            }
        }
    )*};
}

bodies! { () (a: A) (a: A, b: B) (a: A, b: B, c: C) (a: A, b: B, c: C, d: D) }

pub(super) const fn signature_of<Arguments, F: Body<Arguments>>(_: &F) -> Signature {
    F::SIGNATURE
}

/// # Safety
/// As for `RoutineFunction`.
#[inline(always)]
pub(super) unsafe fn call<Arguments>(
    body: impl Body<Arguments>,
    machine: &mut Machine,
    mut registers: [Register; REGISTERS],
) -> u64 {
    let registers = registers.as_mut_ptr().cast();
    let returned = body.call(machine, &mut Cursor { registers, next: 0, is_changed: false });
    returned.unwrap_or_else(|Failed| {
        std::hint::cold_path();
        machine.has_failed = true;
        0
    })
}
