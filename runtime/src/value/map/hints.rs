//! Where keys were last found.
//!
//! A model looks the same keys up in the same maps again and again, and one look at the right
//! entry saves the search. A hint is only a guess, which its reader checks. So nothing need be told
//! when a map changes or dies, and the hints of two maps may overwrite each other.

use std::cell::Cell;

use super::Ref;

const POSITION_BITS: u32 = 16;
const ROUTE_BITS: u32 = 15;
/// Beside the indices that lead to an entry, a route has so many more bits of its key's hash.
const TAG_BITS: u32 = 8;

pub(in crate::value) struct Hints {
    positions: Box<[Cell<u8>; 1 << POSITION_BITS]>,
    routes: Box<[Cell<u32>; 1 << ROUTE_BITS]>,
}

impl Default for Hints {
    fn default() -> Self {
        fn zeros<T: Copy + Default, const LENGTH: usize>() -> Box<[Cell<T>; LENGTH]> {
            let Ok(zeros) = vec![Cell::default(); LENGTH].try_into() else { unreachable!() };
            zeros
        }
        Hints { positions: zeros(), routes: zeros() }
    }
}

/// Its high bits depend on all of the word.
#[inline(always)]
fn scattered(word: u64) -> u64 {
    word.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Hints {
    /// For a key of one word in a map of one node. Close keys share a cache line.
    #[inline(always)]
    pub(super) fn position(&self, root: Ref, key: u64) -> &Cell<u8> {
        let first = scattered(root.word()) >> (u64::BITS - POSITION_BITS);
        &self.positions[first.wrapping_add(key) as usize % self.positions.len()]
    }

    /// For any key, by a hash of it. Close ints, which are their own hashes, share a cache line.
    #[inline(always)]
    pub(super) fn route(&self, root: Ref, hash: u64) -> Route<'_> {
        let bits = scattered(hash >> 4 ^ root.word() << 20) >> (u64::BITS - ROUTE_BITS - TAG_BITS);
        Route { slot: &self.routes[(bits >> TAG_BITS ^ hash & 0xf) as usize], tag: bits as u8 }
    }
}

/// The hint for one key in one map.
pub(super) struct Route<'h> {
    slot: &'h Cell<u32>,
    tag: u8,
}

impl Route<'_> {
    /// The low bits of what `set` was given, if that was likely for this key.
    #[inline(always)]
    pub(super) fn get(&self) -> Option<u64> {
        (self.slot.get() as u8 == self.tag).then(|| u64::from(self.slot.get() >> TAG_BITS))
    }

    #[inline(always)]
    pub(super) fn set(&self, indices: u64) {
        self.slot.set((indices as u32) << TAG_BITS | u32::from(self.tag));
    }
}
