//! What a type of agent has for each type of message.
//!
//! Thousands of types of agent, each with messages of its own, must not take memory for every
//! pair. So only the first messages are found by position, and any later ones by a search.

use std::ops::Index;
use std::sync::Arc;

/// Few models have more.
const FOUND_BY_POSITION: usize = 256;

#[derive(Clone, Debug)]
pub struct ByMessage<T> {
    first: Arc<[T]>,
    /// Ascending, and without those that have the default.
    later: Arc<[(usize, T)]>,
    default: T,
}

impl<T: Copy + Default> ByMessage<T> {
    /// The messages that have no entry get the default.
    pub fn new(messages: usize, entries: impl IntoIterator<Item = (usize, T)>) -> Self {
        let mut first = vec![T::default(); messages.min(FOUND_BY_POSITION)];
        let mut later = Vec::new();
        for (message, value) in entries {
            match first.get_mut(message) {
                Some(place) => *place = value,
                None => later.push((message, value)),
            }
        }
        later.sort_by_key(|&(message, _)| message);
        ByMessage { first: first.into(), later: later.into(), default: T::default() }
    }

    /// Every message that has an entry, and some that have none, ascending.
    pub fn entries(&self) -> impl Iterator<Item = (usize, T)> {
        self.first.iter().copied().enumerate().chain(self.later.iter().copied())
    }

    /// The values of `entries`.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.first.iter().chain(self.later.iter().map(|(_, value)| value))
    }
}

impl<T> Index<usize> for ByMessage<T> {
    type Output = T;

    #[inline]
    fn index(&self, message: usize) -> &T {
        self.first.get(message).unwrap_or_else(|| {
            let found = self.later.binary_search_by_key(&message, |&(message, _)| message);
            found.map_or(&self.default, |at| &self.later[at].1)
        })
    }
}

#[test]
fn early_and_late_messages_are_found_alike() {
    let table = ByMessage::new(5000, [(4000, 'c'), (3, 'a'), (300, 'b')]);
    assert_eq!([3, 300, 4000, 4, 301].map(|message| table[message]), ['a', 'b', 'c', '\0', '\0']);
    assert_eq!(table.entries().count(), FOUND_BY_POSITION + 2);
}
