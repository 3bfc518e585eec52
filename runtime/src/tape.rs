//! A sequence that grows and shrinks at its end, and is forgotten from its start.
//!
//! History is written for every speculative event, and `VecDeque` does the same job with twice the
//! instructions. What is forgotten stays in place until it is as much as the rest.

use std::ops::{Deref, DerefMut};

pub(crate) struct Tape<T> {
    items: Vec<T>,
    forgotten: usize,
}

impl<T> Default for Tape<T> {
    fn default() -> Self {
        Tape { items: Vec::new(), forgotten: 0 }
    }
}

impl<T> Tape<T> {
    #[inline(always)]
    pub(crate) fn push(&mut self, item: T) {
        self.items.push(item);
    }

    #[inline(always)]
    pub(crate) fn extend(&mut self, items: impl Iterator<Item = T>) {
        self.items.extend(items);
    }

    /// Only differences between two of these mean anything, with no `forget` between them.
    #[inline(always)]
    pub(crate) fn end(&self) -> usize {
        self.items.len()
    }

    /// It is emptied whenever all is forgotten, so the last item never is.
    #[inline(always)]
    pub(crate) fn last(&self) -> Option<&T> {
        self.items.last()
    }

    #[inline(always)]
    pub(crate) fn last_mut(&mut self) -> Option<&mut T> {
        self.items.last_mut()
    }

    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<T> {
        let last = self.items.pop();
        self.truncate(self.len());
        last
    }

    #[inline(always)]
    pub(crate) fn truncate(&mut self, length: usize) {
        self.forgotten = if length == 0 { 0 } else { self.forgotten };
        self.items.truncate(self.forgotten + length);
    }

    /// Drops the first so many.
    #[inline(always)]
    pub(crate) fn forget(&mut self, count: usize) {
        self.forgotten += count;
        if self.forgotten >= self.len() {
            self.items.drain(..std::mem::take(&mut self.forgotten));
        }
    }
}

impl<T> Deref for Tape<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.items[self.forgotten..]
    }
}

impl<T> DerefMut for Tape<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[self.forgotten..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_forgotten_never_comes_back() {
        let mut tape = Tape::default();
        tape.extend(1..=5);
        tape.forget(2);
        assert_eq!(*tape, [3, 4, 5]);
        assert_eq!([(); 4].map(|()| tape.pop()), [Some(5), Some(4), Some(3), None]);
        assert_eq!(tape.last(), None);
    }
}
