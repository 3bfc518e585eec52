//! The journal by which Time Warp undoes a change in place, at a cost that follows the change and
//! not the size of the list.
//!
//! Its unsafe functions need that nothing is borrowed from any object.
#![allow(unsafe_code, unsafe_op_in_unsafe_fn)]

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::Object;

/// A list, and the index of an element.
#[derive(Clone, Copy)]
pub(super) enum Change {
    Set(Object, usize),
    Inserted(Object, usize),
    Removed(Object, usize),
}

/// The lists of its changes, and the words that those have overwritten or removed, are pinned.
#[derive(Default)]
pub(crate) struct Journal {
    changes: VecDeque<Change>,
    saved: VecDeque<u64>,
}

impl Change {
    /// With how many words it saves.
    fn parts(self) -> (Object, usize, usize) {
        match self {
            Change::Inserted(list, index) => (list, index, 0),
            Change::Set(list, index) | Change::Removed(list, index) => {
                (list, index, list.element().words)
            }
        }
    }
}

impl Journal {
    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.changes.len()
    }

    /// Before a change to a list that only one reference can reach. Gives the bytes that it takes.
    pub(super) unsafe fn record(&mut self, change: Change) -> usize {
        let ((list, index, words), first) = (change.parts(), self.saved.len());
        if words > 0 {
            self.saved.extend(list.get(index));
            for at in &list.element().references {
                self.saved[first + at] = Object::pin(self.saved[first + at]);
            }
        }
        let pin = Object::pin(list.word());
        debug_assert_eq!(pin, list.word());
        self.changes.push_back(change);
        size_of::<Change>() + words * size_of::<u64>()
    }

    /// Takes over all of a later journal, and gives how many changes that had.
    pub(crate) fn append(&mut self, later: &mut Journal) -> usize {
        let count = later.changes.len();
        self.changes.append(&mut later.changes);
        self.saved.append(&mut later.saved);
        count
    }

    /// Takes back the latest so many changes.
    pub(crate) unsafe fn undo(&mut self, count: usize) {
        for change in self.changes.drain(self.changes.len() - count..).rev() {
            let (list, index, words) = change.parts();
            let mut old: SmallVec<[u64; 8]> =
                self.saved.drain(self.saved.len() - words..).collect();
            if words > 0 {
                list.element().references.iter().for_each(|&at| old[at] = Object::revive(old[at]));
            }
            match change {
                Change::Removed(..) => _ = list.open_gap(index),
                _ => list.element().release(list.get(index)),
            }
            match change {
                Change::Inserted(..) => _ = list.close_gap(index),
                _ => list.put(index, &old),
            }
            Object::unpin(list.word());
        }
    }

    /// Forgets the earliest so many changes.
    pub(crate) unsafe fn commit(&mut self, count: usize) {
        let mut first = 0;
        for (list, _, words) in self.changes.drain(..count).map(Change::parts) {
            if words > 0 {
                list.element()
                    .references
                    .iter()
                    .for_each(|at| Object::unpin(self.saved[first + at]));
            }
            first += words;
            Object::unpin(list.word());
        }
        self.saved.drain(..first);
    }
}
