//! Where in small maps their keys were last found.
//!
//! A model looks the same keys up in the same maps again and again, and one look at the right
//! entry saves the search. A hint is only a guess, which its reader checks. So nothing need be told
//! when a map changes or dies, and the hints of two maps may overwrite each other.

use std::cell::Cell;

pub(super) struct Hints(Box<[Cell<u8>; 1 << u16::BITS]>);

impl Default for Hints {
    fn default() -> Self {
        Hints(vec![Cell::new(0); 1 << u16::BITS].try_into().expect("it has that length"))
    }
}

impl Hints {
    /// For a key of one word, in the node at this address. Close keys share a cache line.
    #[inline(always)]
    pub(super) fn of(&self, node: u64, key: u64) -> &Cell<u8> {
        let scattered = node.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - u16::BITS);
        &self.0[usize::from(scattered.wrapping_add(key) as u16)]
    }
}
