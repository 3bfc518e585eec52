//! Routines that put a list's elements in another order.

use std::cmp::Ordering;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::lists::{self, PART};
use super::{Done, Io};
use crate::machine::{Failed, Machine};
use crate::value::{Layout, Object, Shape, compare};

/// Numbers up to so many are sorted in well under a second, and faster without polls.
const QUICK_SORT: usize = 1 << 22;

/// Has `change` work on the first argument, or on a copy if that may not be written. A poll may
/// end it halfway: the step is then abandoned, and a list that it could write is never read again.
fn rearrange(
    machine: &mut Machine,
    io: Io,
    change: impl FnOnce(&mut Machine, Object) -> Done,
) -> Done {
    let list = lists::read(machine, io)?;
    if machine.heap.is_writable(list) {
        return change(machine, list);
    }
    let copy = machine.heap.allocate(list.element(), list.len());
    let copy = copy.map_err(|refusal| machine.refuse(refusal))?;
    machine.heap.note_moved(list.bytes().len());
    lists::fill(machine, copy, list.len(), |part| copy.push_range(list, part))?;
    change(machine, copy).inspect_err(|_| Object::release(copy.word()))?;
    Object::release(list.word());
    io.give(copy.word())
}

/// The standard library's sorts can be left only by unwinding, and are safe to leave so.
fn polling(machine: &mut Machine, element: &Layout, work: impl FnOnce(&mut Poller)) -> Done {
    let mut poller = Poller { machine, element, comparisons: 0 };
    match catch_unwind(AssertUnwindSafe(|| work(&mut poller))) {
        Ok(()) => Ok(()),
        Err(payload) if payload.is::<Failed>() => Err(Failed),
        Err(panic) => resume_unwind(panic),
    }
}

/// Polls between a sort's comparisons.
struct Poller<'a> {
    machine: &'a mut Machine,
    element: &'a Layout,
    comparisons: usize,
}

impl Poller<'_> {
    #[inline]
    fn then(&mut self, order: Ordering) -> Ordering {
        self.comparisons += 1;
        let polled = match self.comparisons % PART {
            _ if !cfg!(panic = "unwind") => Ok(()),
            0 => self.machine.poll(),
            _ => self.machine.before_comparing(self.element),
        };
        if let Err(failed) = polled {
            resume_unwind(Box::new(failed));
        }
        order
    }
}

pub(super) fn sort(machine: &mut Machine, io: Io) -> Done {
    rearrange(machine, io, |machine, list| {
        let (element, is_quick) = (list.element(), list.len() <= QUICK_SORT);
        // How often each element moves depends on how well they are sorted already.
        machine.heap.note_moved(list.bytes().len() * (list.len() + 1).ilog2() as usize);
        // `0.0` equals `-0.0` and prints otherwise, so a sort that meets floats is stable.
        let floats = |a: &f64, b: &f64| a.partial_cmp(b).expect("no float is NaN");
        let is_float = matches!(element.shape, Shape::Float);
        polling(machine, element, |poller| match () {
            _ if element.stride == 1 => list.items_mut::<u8>().sort_unstable(),
            _ if element.is_integer && is_quick => list.items_mut::<i64>().sort_unstable(),
            _ if element.is_integer => {
                list.items_mut::<i64>().sort_unstable_by(|a, b| poller.then(a.cmp(b)))
            }
            _ if is_float && is_quick => list.items_mut().sort_by(floats),
            _ if is_float => list.items_mut().sort_by(|a, b| poller.then(floats(a, b))),
            _ => {
                let before = list.items::<u64>().to_vec();
                let mut order: Vec<&[u64]> = before.chunks_exact(element.words).collect();
                order.sort_by(|left, right| poller.then(compare(element, left, right)));
                order.into_iter().enumerate().for_each(|(at, words)| list.put(at, words));
            }
        })
    })
}

fn swap(list: Object, first: usize, second: usize) {
    let Layout { words, stride, .. } = *list.element();
    if stride == 1 {
        list.items_mut::<u8>().swap(first, second);
    } else {
        (0..words)
            .for_each(|at| list.items_mut::<u64>().swap(first * words + at, second * words + at));
    }
}

pub(super) fn reverse(machine: &mut Machine, io: Io) -> Done {
    rearrange(machine, io, |machine, list| {
        lists::in_parts(machine, list.len() / 2, |_, part| {
            part.for_each(|at| swap(list, at, list.len() - 1 - at))
        })
    })
}

pub(super) fn shuffle(machine: &mut Machine, io: Io) -> Done {
    rearrange(machine, io, |machine, list| {
        lists::in_parts(machine, list.len().saturating_sub(1), |machine, part| {
            for last in part.map(|at| list.len() - 1 - at) {
                swap(list, last, machine.agent().stream.below(last as u64 + 1) as usize);
            }
        })
    })
}
