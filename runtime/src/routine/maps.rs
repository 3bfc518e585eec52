//! Routines on maps.

use smallvec::{SmallVec, smallvec};

use super::{Done, Io, lists};
use crate::machine::Machine;
use crate::value::{Shown, map};

#[inline]
fn key<'a>(io: Io) -> &'a [u64] {
    io.words(1, map::key_layout(io.object(0)).words)
}

pub(super) fn len(_: &mut Machine, io: Io) -> Done {
    io.give(map::len(io.object(0)) as u64)
}

/// Before a search, which may compare large keys.
#[inline]
fn heed(machine: &mut Machine, io: Io) -> Done {
    let root = io.object(0);
    if root.element().references.is_empty() {
        Ok(())
    } else {
        machine.before_comparing(map::key_layout(root))
    }
}

pub(super) fn find(machine: &mut Machine, io: Io) -> Done {
    heed(machine, io)?;
    io.give(map::find(io.object(0), key(io)).map_or(0, |value| value.as_ptr() as u64))
}

#[inline]
fn address(machine: &mut Machine, io: Io) -> Result<u64, super::Failed> {
    heed(machine, io)?;
    map::find(io.object(0), key(io)).map(|value| value.as_ptr() as u64).ok_or_else(|| {
        let layout = map::key_layout(io.object(0));
        let shown = Shown { layout, words: key(io), roster: &machine.roster, quoted: true };
        machine.fail(format!("the map has no key {}", shown.abridged(200)))
    })
}

pub(super) fn at(machine: &mut Machine, io: Io) -> Done {
    io.give(address(machine, io)?)
}

pub(super) fn open(machine: &mut Machine, io: Io) -> Done {
    address(machine, io)?;
    let (root, value) = map::open(&mut machine.heap, io.object(0), key(io));
    io.words(0, 2).copy_from_slice(&[root.word(), value]);
    Ok(())
}

pub(super) fn set(machine: &mut Machine, io: Io) -> Done {
    if map::overwrite_pair(&machine.heap, io.object(0), [io.word(1), io.word(2)]) {
        return Ok(());
    }
    heed(machine, io)?;
    let entry = io.words(1, map::entry_layout(io.object(0)).words);
    io.give(map::set(&mut machine.heap, io.object(0), entry).word())
}

pub(super) fn remove(machine: &mut Machine, io: Io) -> Done {
    heed(machine, io)?;
    let (root, key_layout) = (io.object(0), map::key_layout(io.object(0)));
    let mut entry: SmallVec<[u64; 8]> = smallvec![0; map::entry_layout(root).words];
    let found = map::find(root, key(io)).is_some();
    if found {
        io.give(map::remove(&mut machine.heap, root, key(io), &mut entry).word())?;
        key_layout.release(&entry);
    }
    let value = &entry[key_layout.words..];
    io.words(1, 1)[0] = u64::from(found);
    io.words(2, value.len()).copy_from_slice(value);
    Ok(())
}

pub(super) fn entry(_: &mut Machine, io: Io) -> Done {
    io.give(map::entry_at(io.object(0), io.word(1) as usize).as_ptr() as u64)
}

pub(super) fn column(machine: &mut Machine, io: Io) -> Done {
    let (root, element, first) = (io.object(0), io.layout(1), io.word(2) as usize);
    let list = lists::allocate(machine, element, map::len(root))?;
    for entry in map::entries(root) {
        let words = &entry[first..first + element.words];
        element.retain(words);
        list.push(words);
    }
    io.give(list.word())
}
