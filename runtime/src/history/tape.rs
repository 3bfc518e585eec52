//! A sequence that grows and shrinks at its end, and is forgotten from its start.
//!
//! History is written for every speculative event, and `VecDeque` does the same job with twice the
//! instructions. An item keeps its position for as long as it is there. What is forgotten stays in
//! memory until it is as much as the rest.

use crate::prefetch::prefetch;

pub(crate) struct Tape<T> {
    items: Vec<T>,
    /// The position of the first of `items`, and that of the first that is not forgotten.
    base: usize,
    start: usize,
}

impl<T> Default for Tape<T> {
    fn default() -> Self {
        Tape { items: Vec::new(), base: 0, start: 0 }
    }
}

impl<T> Tape<T> {
    #[inline(always)]
    pub(crate) fn push(&mut self, item: T) {
        self.items.push(item);
        // Many tapes grow in turns, and a store that misses the cache holds up all that follow it.
        prefetch(self.items.as_ptr_range().end.wrapping_byte_add(128));
    }

    #[inline(always)]
    pub(crate) fn extend(&mut self, items: impl Iterator<Item = T>) {
        self.items.extend(items);
    }

    #[inline(always)]
    pub(crate) fn start(&self) -> usize {
        self.start
    }

    /// The position that the next item will have.
    #[inline(always)]
    pub(crate) fn end(&self) -> usize {
        self.base + self.items.len()
    }

    #[inline(always)]
    pub(crate) fn since(&self, position: usize) -> &[T] {
        &self.items[position - self.base..]
    }

    #[inline(always)]
    pub(crate) fn since_mut(&mut self, position: usize) -> &mut [T] {
        &mut self.items[position - self.base..]
    }

    /// All that is not forgotten.
    #[inline(always)]
    pub(crate) fn kept(&self) -> &[T] {
        self.since(self.start)
    }

    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<T> {
        if self.end() > self.start { self.items.pop() } else { None }
    }

    #[inline(always)]
    pub(crate) fn truncate(&mut self, end: usize) {
        self.items.truncate(end - self.base);
    }

    #[inline(always)]
    pub(crate) fn forget_before(&mut self, position: usize) {
        self.start = position;
        if position - self.base >= self.end() - position {
            self.items.drain(..position - std::mem::replace(&mut self.base, position));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_forgotten_never_comes_back_and_the_rest_keeps_its_position() {
        let mut tape = Tape::default();
        tape.extend(0..7);
        tape.forget_before(2);
        assert_eq!(tape.kept(), [2, 3, 4, 5, 6]);
        tape.forget_before(4);
        assert_eq!(tape.since(5), [5, 6]);
        assert_eq!([(); 4].map(|()| tape.pop()), [Some(6), Some(5), Some(4), None]);
    }
}
