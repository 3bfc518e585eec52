//! Routines that put a list's elements in another order.

use std::cmp::Ordering;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::Fallible;
use super::lists::{self, PART};
use crate::machine::{Failed, Machine};
use crate::value::{Layout, ListMut, Shape, Unique, Writable, compare};

routines! { SORT = sort, REVERSE = reverse, SHUFFLE = shuffle }

/// Numbers up to so many are sorted in well under a second, and faster without polls.
const QUICK_SORT: usize = 1 << 22;

/// Has `change` work on the list, or on a copy if that may not be written. A poll may
/// end it halfway: the step is then abandoned, and a list that it could write is never read again.
fn rearrange(
    machine: &mut Machine,
    mut list: ListMut,
    change: impl FnOnce(&mut Machine, Writable) -> Fallible,
) -> Fallible {
    machine.spend(list.get().bytes().len())?;
    if let Some(list) = list.writable(&machine.heap) {
        return change(machine, list);
    }
    list.replace(|list| {
        let copy = Unique::list(&mut machine.heap, list.element(), list.len());
        let mut copy = machine.granted(copy)?;
        machine.heap.note_moved(list.bytes().len());
        lists::in_parts(machine, list.len(), |_, part| copy.push_range(list, part))?;
        change(machine, copy.writable())?;
        Ok(copy)
    })
}

/// The standard library's sorts can be left only by unwinding, and are safe to leave so.
fn polling(machine: &mut Machine, element: &Layout, work: impl FnOnce(&mut Poller)) -> Fallible {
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

fn sort(machine: &mut Machine, list: ListMut) -> Fallible {
    rearrange(machine, list, |machine, mut list| {
        let (element, is_quick) = (list.element(), list.len() <= QUICK_SORT);
        // How often each element moves depends on how well they are sorted already.
        machine.heap.note_moved(list.len() * element.stride * (list.len() + 1).ilog2() as usize);
        // `0.0` equals `-0.0` and prints otherwise, so a sort that meets floats is stable.
        let floats = |a: &f64, b: &f64| a.partial_cmp(b).expect("no float is NaN");
        let is_float = matches!(element.shape, Shape::Float);
        polling(machine, element, |poller| match () {
            _ if element.stride == 1 => list.numbers::<u8>().sort_unstable(),
            _ if element.is_integer && is_quick => list.numbers::<i64>().sort_unstable(),
            _ if element.is_integer => {
                list.numbers::<i64>().sort_unstable_by(|a, b| poller.then(a.cmp(b)))
            }
            _ if is_float && is_quick => list.numbers().sort_by(floats),
            _ if is_float => list.numbers().sort_by(|a, b| poller.then(floats(a, b))),
            _ => list.sort_by(|left, right| poller.then(compare(left, right))),
        })
    })
}

fn reverse(machine: &mut Machine, list: ListMut) -> Fallible {
    rearrange(machine, list, |machine, mut list| {
        let length = list.len();
        lists::in_parts(machine, length / 2, |_, part| {
            part.for_each(|at| list.swap(at, length - 1 - at))
        })
    })
}

fn shuffle(machine: &mut Machine, list: ListMut) -> Fallible {
    rearrange(machine, list, |machine, mut list| {
        let length = list.len();
        lists::in_parts(machine, length.saturating_sub(1), |machine, part| {
            for last in part.map(|at| length - 1 - at) {
                list.swap(last, machine.agent().stream.below(last as u64 + 1) as usize);
            }
        })
    })
}
