//! Maps: B-trees of objects, so they share, copy and journal as lists do. A small map is one
//! sorted list of entries. Nodes split when full and go when empty; they never merge.

use std::cmp::Ordering;

use smallvec::{SmallVec, smallvec};

use super::{Heap, Layout, Object, Shape, compare, copy_words};

const MOST_IN_A_NODE: usize = 64;

type Words = SmallVec<[u64; 8]>;

#[inline]
pub(crate) fn key_layout<'a>(node: Object) -> &'a Layout {
    match &node.element().shape {
        Shape::Entry { key, .. } | Shape::Branch { key } => key,
        _ => unreachable!("a map holds entries or branches"),
    }
}

#[inline]
pub(crate) fn is_leaf(node: Object) -> bool {
    matches!(node.element().shape, Shape::Entry { .. })
}

/// The entries below one of a node's branches, and its child.
fn branch(node: Object, index: usize) -> (usize, Object) {
    let [.., count, child] = node.get(index) else {
        unreachable!("a branch has a count and a child")
    };
    (*count as usize, Object::from_word(*child))
}

pub(crate) fn entry_layout<'a>(mut node: Object) -> &'a Layout {
    while !is_leaf(node) {
        node = branch(node, 0).1;
    }
    node.element()
}

pub(crate) fn len(node: Object) -> usize {
    if is_leaf(node) { node.len() } else { (0..node.len()).map(|at| branch(node, at).0).sum() }
}

/// Where `key` is, or would go, among a node's elements from `first` on.
#[inline]
fn search(node: Object, first: usize, key: &[u64]) -> Result<usize, usize> {
    let (layout, width, words) = (key_layout(node), node.element().words, node.items::<u64>());
    let (mut low, mut size) = (first, node.len() - first);
    if size == 0 {
        return Err(low);
    }
    let order = |at: usize| match layout.is_integer {
        true => (words[at * width] as i64).cmp(&(key[0] as i64)),
        false => compare(layout, &words[at * width..][..layout.words], key),
    };
    while size > 1 {
        let half = size / 2;
        low = std::hint::select_unpredictable(order(low + half).is_gt(), low, low + half);
        size -= half;
    }
    match order(low) {
        Ordering::Equal => Ok(low),
        Ordering::Less => Err(low + 1),
        Ordering::Greater => Err(low),
    }
}

/// As `search`, for the commonest kind of leaf.
#[inline(always)]
fn search_pairs(leaf: Object, key: u64) -> Result<usize, usize> {
    leaf.items::<[i64; 2]>().binary_search_by_key(&(key as i64), |pair| pair[0])
}

/// Replaces a value in a small map of pairs, if that takes no more than the store.
#[inline(always)]
pub(crate) fn overwrite_pair(heap: &Heap, root: Object, [key, value]: [u64; 2]) -> bool {
    let is_simple = root.element().is_pair && heap.is_writable(root);
    let found = if is_simple { search_pairs(root, key).ok() } else { None };
    found.map(|at| root.items_mut::<[i64; 2]>()[at][1] = value as i64).is_some()
}

/// The first branch takes every key below the second's.
fn route(node: Object, key: &[u64]) -> usize {
    search(node, 1, key).unwrap_or_else(|after| after - 1)
}

/// The value under `key`.
#[inline]
pub(crate) fn find<'a>(mut node: Object, key: &[u64]) -> Option<&'a [u64]> {
    if node.element().is_pair {
        return search_pairs(node, key[0]).ok().map(|at| &node.items()[2 * at + 1..][..1]);
    }
    while !is_leaf(node) {
        node = branch(node, route(node, key)).1;
    }
    search(node, 0, key).ok().map(|at| &node.get(at)[key.len()..])
}

/// The entry that has `rank` others before it.
pub(crate) fn entry_at<'a>(mut node: Object, mut rank: usize) -> &'a [u64] {
    while !is_leaf(node) {
        let mut at = 0;
        while rank >= branch(node, at).0 {
            rank -= branch(node, at).0;
            at += 1;
        }
        node = branch(node, at).1;
    }
    node.get(rank)
}

/// Every entry, ascending.
pub(crate) fn entries<'a>(root: Object) -> impl Iterator<Item = &'a [u64]> {
    let mut path: SmallVec<[(Object, usize); 4]> = smallvec![(root, 0)];
    std::iter::from_fn(move || {
        loop {
            let (node, next) = path.last_mut()?;
            let (node, at) = (*node, *next);
            *next += 1;
            if at == node.len() {
                path.pop();
            } else if is_leaf(node) {
                return Some(node.get(at));
            } else {
                path.push((branch(node, at).1, 0));
            }
        }
    })
}

/// The heap never refuses a node.
fn granted(node: Result<Object, super::OutOfMemory>) -> Object {
    node.unwrap_or_else(|_| std::alloc::handle_alloc_error(std::alloc::Layout::new::<u64>()))
}

fn set_branch(node: Object, index: usize, count: usize, child: Object) {
    let end = (index + 1) * node.element().words;
    node.items_mut::<u64>()[end - 2..end].copy_from_slice(&[count as u64, child.word()]);
}

/// A branch for `child`, which takes over the reference to it.
fn branch_to(child: Object) -> Words {
    let key = key_layout(child);
    let mut words = Words::from_slice(&child.get(0)[..key.words]);
    key.retain(&words);
    words.extend([len(child) as u64, child.word()]);
    words
}

fn halves(heap: &Heap, node: Object) -> [Object; 2] {
    let middle = node.len() / 2;
    let halves = [0..middle, middle..node.len()].map(|range| {
        let half = heap.allocate_small(node.element(), MOST_IN_A_NODE + 1);
        half.push_range(node, range);
        half
    });
    Object::release(node.word());
    halves
}

/// Makes the value under a key that is there writable. Returns the map and the value's address.
pub(crate) fn open(heap: &mut Heap, node: Object, key: &[u64]) -> (Object, u64) {
    if is_leaf(node) {
        let at = search(node, 0, key).expect("the caller has found the key");
        let node = granted(heap.open(node, at));
        return (node, node.address(at) as u64 + 8 * key.len() as u64);
    }
    let at = route(node, key);
    let node = granted(heap.open(node, at));
    let (count, child) = branch(node, at);
    let (child, address) = open(heap, child, key);
    set_branch(node, at, count, child);
    (node, address)
}

/// Stores a copy of `entry`, a key and then its value.
#[inline]
pub(crate) fn set(heap: &mut Heap, root: Object, entry: &[u64]) -> Object {
    let root = set_below(heap, root, entry).0;
    if root.len() <= MOST_IN_A_NODE {
        return root;
    }
    let Shape::Entry { branch, .. } = &entry_layout(root).shape else { unreachable!() };
    let parent = heap.allocate_small(branch, 4);
    halves(heap, root).into_iter().for_each(|half| parent.push(&branch_to(half)));
    parent
}

/// Also returns whether the key is new. The node may come back one too large.
fn set_below(heap: &mut Heap, node: Object, entry: &[u64]) -> (Object, bool) {
    let key = &entry[..key_layout(node).words];
    if is_leaf(node) {
        let layout = node.element();
        let (node, at, is_new) = match search(node, 0, key) {
            Ok(at) => (granted(heap.open(node, at)), at, false),
            Err(at) => (granted(heap.insert(node, at)), at, true),
        };
        // The old key stays, since an equal one may print otherwise: `0.0` and `-0.0`.
        let kept = if is_new { 0 } else { key.len() };
        for &word in layout.references.iter().filter(|&&word| word >= kept) {
            Object::retain(entry[word]);
            if !is_new {
                Object::release(node.get(at)[word]);
            }
        }
        let words = &mut node.items_mut()[at * entry.len()..][kept..entry.len()];
        copy_words(&entry[kept..], words);
        return (node, is_new);
    }
    let at = route(node, key);
    let mut node = granted(heap.open(node, at));
    let (count, child) = branch(node, at);
    let (child, is_new) = set_below(heap, child, entry);
    if child.len() <= MOST_IN_A_NODE {
        set_branch(node, at, count + usize::from(is_new), child);
    } else {
        let [low, high] = halves(heap, child);
        set_branch(node, at, len(low), low);
        node = granted(heap.insert(node, at + 1));
        node.put(at + 1, &branch_to(high));
    }
    (node, is_new)
}

/// Moves the entry for a key that is there into `entry`.
pub(crate) fn remove(heap: &mut Heap, root: Object, key: &[u64], entry: &mut [u64]) -> Object {
    let mut root = remove_below(heap, root, key, entry);
    while !is_leaf(root) && root.len() == 1 {
        let child = branch(root, 0).1;
        Object::retain(child.word());
        Object::release(root.word());
        root = child;
    }
    root
}

fn remove_below(heap: &mut Heap, node: Object, key: &[u64], entry: &mut [u64]) -> Object {
    if is_leaf(node) {
        let at = search(node, 0, key).expect("the caller has found the key");
        return granted(heap.remove(node, at, entry));
    }
    let at = route(node, key);
    let mut node = granted(heap.open(node, at));
    let (count, child) = branch(node, at);
    set_branch(node, at, count - 1, remove_below(heap, child, key, entry));
    if count == 1 {
        let mut emptied: Words = smallvec![0; node.element().words];
        node = granted(heap.remove(node, at, &mut emptied));
        node.element().release(&emptied);
    }
    node
}
