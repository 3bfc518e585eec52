//! Routines on maps. Those that look up give an address, from which compiled code loads the words
//! that it needs.
//!
//! Most keys are one word, and compiled code then calls a twin of the routine, which takes the key
//! in a register and tries a hint before it searches.

use super::signature::{Entry, Inside, Key};
use super::{Fallible, lists};
use crate::machine::{Failed, Machine};
use crate::value::{Map, MapMut, Shown, Unique, Value, Word, Words};

routines! {
    MAP_LEN = len,
    MAP_FIND = find,
    MAP_AT = at,
    MAP_OPEN = open,
    MAP_SET = set,
    MAP_REMOVE = remove,
    MAP_ENTRY = entry,
    MAP_KEYS = keys,
    MAP_VALUES = values,
    MAP_FIND_WORD = find_word,
    MAP_AT_WORD = at_word,
    MAP_OPEN_WORD = open_word,
    MAP_SET_WORDS = set_words,
}

fn len(_: &mut Machine, map: Map) -> usize {
    map.len()
}

/// A search may compare large keys. It counts no work, since a hint may save it.
#[inline]
fn before_searching(machine: &mut Machine, map: Map) -> Fallible {
    if map.key_layout().references.is_empty() { Ok(()) } else { machine.poll_if_halted() }
}

/// Gives zero if the key is not there.
fn find(machine: &mut Machine, map: Map, Key(key): Key) -> Fallible<Inside> {
    before_searching(machine, map)?;
    Ok(map.find(&machine.heap, key).map_or(Inside(0), Inside::of))
}

#[inline(always)]
fn at(machine: &mut Machine, map: Map, Key(key): Key) -> Fallible<Inside> {
    before_searching(machine, map)?;
    map.find(&machine.heap, key).map(Inside::of).ok_or_else(|| missing(machine, key))
}

#[cold]
fn missing(machine: &mut Machine, key: Value) -> Failed {
    let shown = Shown { value: key, roster: &machine.roster, quoted: true };
    machine.fail(format!("the map has no key {}", shown.abridged(200)))
}

/// As `at`, and the value may then be written.
#[inline(never)]
fn open(machine: &mut Machine, mut map: MapMut, Key(key): Key) -> Fallible<Inside> {
    before_searching(machine, map.get())?;
    map.open(&mut machine.heap, key).map(Inside).ok_or_else(|| missing(machine, key))
}

fn set(machine: &mut Machine, mut map: MapMut, Entry(entry): Entry) -> Fallible {
    before_searching(machine, map.get())?;
    map.set(&mut machine.heap, entry);
    Ok(())
}

#[inline(always)]
fn find_word(machine: &mut Machine, map: Map, key: Word) -> Fallible<Inside> {
    #[inline(never)]
    fn search(machine: &mut Machine, map: Map, key: Word) -> Fallible<Inside> {
        before_searching(machine, map)?;
        Ok(Inside(map.find_word(&machine.heap, key).map_or(0, |address| address as u64)))
    }
    if map.0.len() == 0 {
        return Ok(Inside(0));
    }
    match map.find_by_hint(&machine.heap, key) {
        Some(address) => Ok(Inside(address as u64)),
        None => search(machine, map, key),
    }
}

#[inline(always)]
fn at_word(machine: &mut Machine, map: Map, key: Word) -> Fallible<Inside> {
    match find_word(machine, map, key)? {
        Inside(0) => Err(missing(machine, key.as_key(map.key_layout()))),
        found => Ok(found),
    }
}

#[inline(always)]
fn open_word(machine: &mut Machine, mut map: MapMut, key: Word) -> Fallible<Inside> {
    if let Some(address) = map.open_by_hint(&machine.heap, key) {
        return Ok(Inside(address as u64));
    }
    let layout = map.key_layout();
    open(machine, map, Key(key.as_key(layout)))
}

#[inline(always)]
fn set_words(machine: &mut Machine, mut map: MapMut, key: Word, value: Word) -> Fallible {
    #[inline(never)]
    fn search(machine: &mut Machine, mut map: MapMut, key: Word, value: Word) -> Fallible {
        before_searching(machine, map.get())?;
        map.set_words(&mut machine.heap, key, value);
        Ok(())
    }
    if map.set_by_hint(&machine.heap, key, value) {
        return Ok(());
    }
    search(machine, map, key, value)
}

/// Gives an optional value.
fn remove(machine: &mut Machine, mut map: MapMut, Key(key): Key) -> Fallible<Words> {
    before_searching(machine, map.get())?;
    Ok(map.remove(&mut machine.heap, key))
}

fn entry(_: &mut Machine, map: Map, rank: usize) -> Inside {
    Inside::of(map.entry_at(rank).words())
}

#[inline]
fn column<'a>(machine: &mut Machine, map: Map<'a>, half: usize) -> Fallible<Unique<'a>> {
    let element = map.entry_layout().key_and_value()[half];
    let mut list = lists::allocate(machine, element, map.len())?;
    if map.entry_layout().is_pair && element.stride == size_of::<i64>() {
        map.pairs().for_each(|pairs| list.push_numbers(pairs.iter().map(|pair| pair[half])));
    } else {
        map.entries().for_each(|entry| list.push(entry.key_and_value()[half]));
    }
    Ok(list)
}

fn keys<'a>(machine: &mut Machine, map: Map<'a>) -> Fallible<Unique<'a>> {
    column(machine, map, 0)
}

fn values<'a>(machine: &mut Machine, map: Map<'a>) -> Fallible<Unique<'a>> {
    column(machine, map, 1)
}
