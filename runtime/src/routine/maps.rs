//! Routines on maps. Those that look up give an address, from which compiled code loads the words
//! that it needs.

use super::signature::{Entry, Inside, Key};
use super::{Fallible, lists};
use crate::machine::{Failed, Machine};
use crate::value::{Map, MapMut, Shown, Unique, Value, Words};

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
}

fn len(_: &mut Machine, map: Map) -> usize {
    map.len()
}

/// A search may compare large keys.
#[inline]
fn before_searching(machine: &mut Machine, map: Map) -> Fallible {
    if map.0.element().references.is_empty() {
        Ok(())
    } else {
        machine.before_comparing(map.key_layout())
    }
}

/// Gives zero if the key is not there.
fn find(machine: &mut Machine, map: Map, Key(key): Key) -> Fallible<Inside> {
    before_searching(machine, map)?;
    Ok(map.find(key).map_or(Inside(0), Inside::of))
}

#[inline(always)]
fn at(machine: &mut Machine, map: Map, Key(key): Key) -> Fallible<Inside> {
    before_searching(machine, map)?;
    map.find(key).map(Inside::of).ok_or_else(|| missing(machine, key))
}

#[cold]
fn missing(machine: &mut Machine, key: Value) -> Failed {
    let shown = Shown { value: key, roster: &machine.roster, quoted: true };
    machine.fail(format!("the map has no key {}", shown.abridged(200)))
}

/// As `at`, and the value may then be written.
fn open(machine: &mut Machine, mut map: MapMut, Key(key): Key) -> Fallible<Inside> {
    at(machine, map.get(), Key(key))?;
    Ok(Inside(map.open(&mut machine.heap, key)))
}

fn set(machine: &mut Machine, mut map: MapMut, Entry(entry): Entry) -> Fallible {
    if !map.overwrite_pair(&machine.heap, entry.words()) {
        before_searching(machine, map.get())?;
        map.set(&mut machine.heap, entry);
    }
    Ok(())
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
    let mut list = lists::allocate(machine, map.entry_layout().key_and_value()[half], map.len())?;
    map.entries().for_each(|entry| list.push(entry.key_and_value()[half]));
    Ok(list)
}

fn keys<'a>(machine: &mut Machine, map: Map<'a>) -> Fallible<Unique<'a>> {
    column(machine, map, 0)
}

fn values<'a>(machine: &mut Machine, map: Map<'a>) -> Fallible<Unique<'a>> {
    column(machine, map, 1)
}
