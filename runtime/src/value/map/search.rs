//! Finding where in a map a key is, or would go.

use std::cmp::Ordering;
use std::hash::Hasher;
use std::hint::select_unpredictable;

use rustc_hash::FxHasher;

use super::{Hints, MOST_IN_A_NODE, branch, is_leaf, key_layout};
use crate::value::{Layout, Ref, Value, compare};

const INDEX_BITS: u32 = MOST_IN_A_NODE.ilog2();

/// Which branch to take in each node, from the root down. It has room for ten, and a map would
/// need 2^55 insertions to grow deeper.
#[derive(Clone, Copy)]
pub(super) struct Way(u64);

impl Way {
    #[inline(always)]
    pub(super) fn next(&mut self) -> usize {
        let index = self.0 as usize % MOST_IN_A_NODE;
        self.0 >>= INDEX_BITS;
        index
    }
}

pub(super) struct Place<'a> {
    pub way: Way,
    pub leaf: Ref<'a>,
    pub at: usize,
    /// Whether the key is there.
    pub is_taken: bool,
}

/// It tries a hint first, and leaves one.
#[inline(always)]
pub(super) unsafe fn seek<'a>(root: Ref<'a>, key: &[u64], hints: &Hints) -> Place<'a> {
    let layout = key_layout(root);
    let place = if !layout.is_integer {
        seek_value(root, Value::new(layout, key), hints)
    } else if is_leaf(root) {
        let (at, is_taken) = among_integers(root, 0, key[0] as i64);
        Place { way: Way(0), leaf: root, at, is_taken }
    } else {
        let is_key = |words: *const u64| *words == key[0];
        let search = |node, first| among_integers(node, first, key[0] as i64);
        return by_route(root, key[0], hints, is_key, search);
    };
    if let (&[word], true) = (key, place.is_taken && root.len() > 1) {
        hints.position(root, word).set(place.at as u8);
    }
    place
}

#[inline(never)]
unsafe fn seek_value<'a>(root: Ref<'a>, key: Value, hints: &Hints) -> Place<'a> {
    let (layout, hash) = (key.layout(), quick_hash(key));
    if let (&[high, low], true) = (key.words(), is_two_integers(layout)) {
        let number =
            |high: u64, low: u64| i128::from(high as i64) << 64 | i128::from(low ^ 1 << 63);
        let key_at = |words: *const u64| number(*words, *words.add(1));
        let search = |node, first| among_numbers(node, first, number(high, low), key_at);
        return by_route(root, hash, hints, |words| *words == high && *words.add(1) == low, search);
    }
    let order = |words: *const u64| {
        compare(Value::new(layout, std::slice::from_raw_parts(words, layout.words)), key)
    };
    let search = |node, first| among_values(node, first, order);
    by_route(root, hash, hints, |words| order(words).is_eq(), search)
}

fn is_two_integers(layout: &Layout) -> bool {
    layout.words == 2 && layout.references.is_empty() && layout.floats.is_empty()
}

/// Equal keys mostly have equal hashes. It looks only at the beginning of the nearest objects.
#[inline]
fn quick_hash(key: Value) -> u64 {
    const MOST_BYTES: usize = 128;
    let (mut hasher, references) = (FxHasher::default(), &key.layout().references);
    let numbers = key.words().iter().enumerate().filter(|(at, _)| !references.contains(at));
    numbers.for_each(|(_, &word)| hasher.write_u64(word));
    for object in key.objects().filter(|it| it.element().references.is_empty()) {
        hasher.write(&object.bytes()[..object.bytes().len().min(MOST_BYTES)]);
    }
    hasher.finish()
}

/// `search` gives the place in one node, among its elements from some index on.
#[inline(always)]
unsafe fn by_route<'a>(
    root: Ref<'a>,
    hash: u64,
    hints: &Hints,
    is_key: impl Fn(*const u64) -> bool,
    search: impl Fn(Ref<'a>, usize) -> (usize, bool),
) -> Place<'a> {
    let route = hints.route(root, hash);
    if let Some(way) = route.get().map(Way)
        && let Some((leaf, at)) = follow(root, way)
        && is_key(leaf.address(at).cast())
    {
        return Place { way, leaf, at, is_taken: true };
    }
    let (mut node, mut indices, mut shift) = (root, 0, 0);
    while !is_leaf(node) {
        // The first branch takes every key below the second's.
        let (at, is_taken) = search(node, 1);
        let index = at - usize::from(!is_taken);
        (indices, shift) = (indices | (index as u64) << shift, shift + INDEX_BITS);
        node = branch(node, index).1;
    }
    let (at, is_taken) = search(node, 0);
    if is_taken {
        route.set(indices | (at as u64) << shift);
    }
    Place { way: Way(indices), leaf: node, at, is_taken }
}

/// The entry that a guess leads to, whose last index is that in the leaf.
#[inline(always)]
fn follow(mut node: Ref, mut way: Way) -> Option<(Ref, usize)> {
    loop {
        let index = Some(way.next()).filter(|&index| index < node.len())?;
        if is_leaf(node) {
            return Some((node, index));
        }
        node = branch(node, index).1;
    }
}

#[inline(always)]
unsafe fn among_integers(node: Ref, first: usize, key: i64) -> (usize, bool) {
    let key_at = |words: *const u64| *words as i64;
    if first < node.len() {
        // Keys often have no gaps.
        let [least, greatest] = [first, node.len() - 1].map(|at| key_at(node.address(at).cast()));
        let gaps = greatest.abs_diff(least) - (node.len() - 1 - first) as u64;
        if gaps == 0 && (least..=greatest).contains(&key) {
            return (first + key.abs_diff(least) as usize, true);
        }
    }
    among_numbers(node, first, key, key_at)
}

/// Without a branch on a comparison, which would be a guess.
#[inline(always)]
unsafe fn among_numbers<T: Ord>(
    node: Ref,
    first: usize,
    key: T,
    key_at: impl Fn(*const u64) -> T,
) -> (usize, bool) {
    let (mut low, mut size, stride) = (first, node.len() - first, node.element().stride);
    if size == 0 {
        return (first, false);
    }
    // The address goes along with the index, so that no load waits for a multiplication.
    let mut words = node.address(first).cast::<u64>().cast_const();
    while size > 1 {
        let (half, middle) = (size / 2, words.byte_add(size / 2 * stride));
        let is_above = key < key_at(middle);
        words = select_unpredictable(is_above, words, middle);
        low = select_unpredictable(is_above, low, low + half);
        size -= half;
    }
    (low + usize::from(key_at(words) < key), key_at(words) == key)
}

/// Each comparison takes long enough to be worth a branch that may save the others.
#[inline]
fn among_values(node: Ref, first: usize, order: impl Fn(*const u64) -> Ordering) -> (usize, bool) {
    let (mut low, mut high) = (first, node.len());
    while low < high {
        let middle = low.midpoint(high);
        match order(node.address(middle).cast()) {
            Ordering::Equal => return (middle, true),
            Ordering::Less => low = middle + 1,
            Ordering::Greater => high = middle,
        }
    }
    (low, false)
}
