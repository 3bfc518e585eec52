//! Routines on lists.

use std::cmp::Ordering;
use std::ops::Range;

use super::{Done, Io};
use crate::fault::Fault;
use crate::machine::{Failed, Machine};
use crate::value::{Layout, Object, Shape, compare};

/// The elements between two polls of a long operation.
pub(super) const PART: usize = 1 << 16;

/// A new list with room for `capacity`.
pub(super) fn allocate(
    machine: &mut Machine,
    element: &Layout,
    capacity: usize,
) -> Result<Object, Failed> {
    machine.spend(0)?;
    machine.count_work(capacity.wrapping_mul(element.stride));
    machine.heap.allocate(element, capacity).map_err(|refusal| machine.refuse(refusal))
}

pub(super) fn read(machine: &mut Machine, io: Io) -> Result<Object, Failed> {
    machine.spend(io.object(0).bytes().len())?;
    Ok(io.object(0))
}

/// Does `work` on `0..count` part by part, and polls in between.
#[inline]
pub(super) fn in_parts(
    machine: &mut Machine,
    count: usize,
    mut work: impl FnMut(&mut Machine, Range<usize>),
) -> Done {
    let mut first = 0;
    loop {
        let end = count.min(first + PART);
        work(machine, first..end);
        if end == count {
            return Ok(());
        }
        machine.poll()?;
        first = end;
    }
}

/// Fills a new list, or frees it if a poll fails.
#[inline]
pub(super) fn fill(
    machine: &mut Machine,
    list: Object,
    count: usize,
    mut add: impl FnMut(Range<usize>),
) -> Done {
    in_parts(machine, count, |_, part| add(part)).inspect_err(|_| Object::release(list.word()))
}

fn index(machine: &mut Machine, io: Io, bound: usize) -> Result<usize, Failed> {
    machine.spend(0)?;
    if io.word(1) < bound as u64 {
        return Ok(io.word(1) as usize);
    }
    let message = Fault::Index.message(io.int(1), io.object(0).len() as i64);
    Err(machine.fail(message.unwrap_or_default()))
}

pub(super) fn compare_values(machine: &mut Machine, io: Io) -> Done {
    let layout = io.layout(0);
    let (left, right) = io.words(1, 2 * layout.words).split_at(layout.words);
    let objects = layout.references.iter().map(|&at| left[at]).filter(|&word| word != 0);
    for object in objects.map(Object::from_word) {
        machine.spend(object.bytes().len())?;
        if !object.element().references.is_empty() {
            // Nothing at hand bounds how deep the comparison goes.
            machine.heap.note_moved(usize::MAX);
        }
    }
    machine.before_comparing(layout)?;
    io.give(compare(layout, left, right) as i64 as u64)
}

pub(super) fn new(machine: &mut Machine, io: Io) -> Done {
    io.give(allocate(machine, io.layout(0), io.word(1) as usize)?.word())
}

pub(super) fn repeat(machine: &mut Machine, io: Io) -> Done {
    let Ok(count) = usize::try_from(io.int(1)) else {
        return Err(machine.fail(format!("a list cannot have {} elements", io.int(1))));
    };
    let list = allocate(machine, io.layout(0), count)?;
    let element = io.words(2, io.layout(0).words);
    fill(machine, list, count, |part| list.repeat(element, part.len()))?;
    io.give(list.word())
}

pub(super) fn range(machine: &mut Machine, io: Io) -> Done {
    let (start, end) = (io.int(1), io.int(2));
    let count = end.max(start).abs_diff(start) as usize;
    let list = allocate(machine, io.layout(0), count)?;
    fill(machine, list, count, |part| {
        list.repeat(&[0], part.len());
        part.for_each(|at| list.items_mut()[at] = start + at as i64);
    })?;
    io.give(list.word())
}

pub(super) fn slice(machine: &mut Machine, io: Io) -> Done {
    let (list, start, end) = (io.object(0), io.int(1), io.int(2));
    if start < 0 || start > end || end > list.len() as i64 {
        let length = list.len();
        let problem = if start > end { "runs backward in" } else { "is outside" };
        return Err(
            machine.fail(format!("the slice {start}..{end} {problem} a list of length {length}"))
        );
    }
    let part = allocate(machine, list.element(), (end - start) as usize)?;
    let (first, count) = (start as usize, (end - start) as usize);
    fill(machine, part, count, |at| part.push_range(list, first + at.start..first + at.end))?;
    io.give(part.word())
}

pub(super) fn open(machine: &mut Machine, io: Io) -> Done {
    machine.spend(0)?;
    let list = machine.heap.open(io.object(0), io.word(1) as usize);
    io.give_object(machine, list)
}

pub(super) fn grow(machine: &mut Machine, io: Io) -> Done {
    machine.spend(0)?;
    let list = machine.heap.insert(io.object(0), io.object(0).len());
    io.give_object(machine, list)
}

pub(super) fn extend(machine: &mut Machine, io: Io) -> Done {
    let other = io.object(1);
    machine.spend(other.bytes().len())?;
    let list = machine.heap.append(io.object(0), other.bytes());
    io.give_object(machine, list)?;
    other.for_each_child(Object::retain);
    Ok(())
}

pub(super) fn insert(machine: &mut Machine, io: Io) -> Done {
    let at = index(machine, io, io.object(0).len() + 1)?;
    let list = machine.heap.insert(io.object(0), at);
    io.give_object(machine, list)?;
    let element = io.object(0).element();
    element.retain(io.words(2, element.words));
    io.object(0).put(at, io.words(2, element.words));
    Ok(())
}

fn remove_at(machine: &mut Machine, io: Io, at: usize) -> Done {
    let list = machine.heap.remove(io.object(0), at, io.words(1, io.object(0).element().words));
    io.give_object(machine, list)
}

pub(super) fn remove(machine: &mut Machine, io: Io) -> Done {
    let at = index(machine, io, io.object(0).len())?;
    remove_at(machine, io, at)
}

pub(super) fn pop(machine: &mut Machine, io: Io) -> Done {
    machine.spend(0)?;
    match io.object(0).len().checked_sub(1) {
        Some(last) => remove_at(machine, io, last),
        None => Err(machine.fail("cannot pop from an empty list")),
    }
}

pub(super) fn index_of(machine: &mut Machine, io: Io) -> Done {
    let list = read(machine, io)?;
    let element = list.element();
    let wanted = &*io.words(1, element.words);
    let found = if element.is_integer && element.stride == 8 {
        list.items::<u64>().iter().position(|&word| word == wanted[0])
    } else {
        let mut found = None;
        for at in 0..list.len() {
            machine.before_comparing(element)?;
            if compare(element, list.get(at), wanted).is_eq() {
                found = Some(at);
                break;
            }
        }
        found
    };
    io.give(found.map_or(u64::MAX, |at| at as u64))
}

pub(super) fn sum(machine: &mut Machine, io: Io) -> Done {
    let list = read(machine, io)?;
    let overflow = match list.element().shape {
        Shape::Float => {
            return io.give_float(machine, list.items().iter().fold(0.0, |sum, x: &f64| sum + x));
        }
        Shape::Time => Fault::TimeOverflow,
        _ => Fault::Overflow,
    };
    let sum = list.items().iter().try_fold(0i64, |sum, &x| sum.checked_add(x));
    io.give(sum.ok_or_else(|| machine.raise(overflow))? as u64)
}

#[inline]
fn first_best(machine: &mut Machine, io: Io, better: Ordering) -> Done {
    let list = read(machine, io)?;
    if list.len() == 0 {
        let which = if better.is_lt() { "least" } else { "greatest" };
        return Err(machine.fail(format!("an empty list has no {which} element")));
    }
    let (element, mut rest) = (list.element(), 1..list.len());
    let best = if matches!(element.shape, Shape::Float) {
        let items = list.items::<f64>();
        rest.fold(
            0,
            |best, at| if items[at].partial_cmp(&items[best]) == Some(better) { at } else { best },
        )
    } else {
        rest.try_fold(0, |best, at| {
            machine.before_comparing(element)?;
            Ok(if compare(element, list.get(at), list.get(best)) == better { at } else { best })
        })?
    };
    io.give(best as u64)
}

pub(super) fn argmin(machine: &mut Machine, io: Io) -> Done {
    first_best(machine, io, Ordering::Less)
}

pub(super) fn argmax(machine: &mut Machine, io: Io) -> Done {
    first_best(machine, io, Ordering::Greater)
}
