//! Changing a map at a place that has been found: a `Way`, and an index in the leaf at its end.

use smallvec::smallvec;

use super::search::Way;
use super::{MOST_IN_A_NODE, Words, branch, entry_layout, is_leaf, key_layout, len};
use crate::value::{Heap, Object, OutOfMemory, Shape, copy_words};

/// The heap never refuses a node.
#[inline]
fn granted(node: Result<Object, OutOfMemory>) -> Object {
    node.unwrap_or_else(|_| std::alloc::handle_alloc_error(std::alloc::Layout::new::<u64>()))
}

#[inline]
unsafe fn set_branch(node: Object, index: usize, count: usize, child: Object) {
    let end = (index + 1) * node.element().words;
    node.items_mut::<u64>()[end - 2..end].copy_from_slice(&[count as u64, child.word()]);
}

/// A branch for `child`, which takes over the reference to it.
unsafe fn branch_to(child: Object) -> Words {
    let key = key_layout(child);
    let mut words = Words::from_slice(&child.get(0)[..key.words]);
    key.retain(&words);
    words.extend([len(child) as u64, child.word()]);
    words
}

unsafe fn halves(heap: &Heap, node: Object) -> [Object; 2] {
    let middle = node.len() / 2;
    let halves = [0..middle, middle..node.len()].map(|range| {
        let half = heap.allocate_small(node.element(), MOST_IN_A_NODE + 1);
        half.push_range(node, range);
        half
    });
    Object::release(node.word());
    halves
}

/// Makes an entry writable. Returns the map and the entry's leaf.
#[inline(always)]
pub(super) unsafe fn open(heap: &mut Heap, root: Object, way: Way, at: usize) -> (Object, Object) {
    let (mut node, mut rest) = (root, way);
    while heap.is_writable(node) {
        if is_leaf(node) {
            return (root, node);
        }
        node = branch(node, rest.next()).1;
    }
    open_below(heap, root, way, at)
}

unsafe fn open_below(heap: &mut Heap, node: Object, mut way: Way, at: usize) -> (Object, Object) {
    if is_leaf(node) {
        let node = granted(heap.open(node, at));
        return (node, node);
    }
    let index = way.next();
    let node = granted(heap.open(node, index));
    let (count, child) = branch(node, index);
    let (child, leaf) = open_below(heap, child, way, at);
    set_branch(node, index, count, child);
    (node, leaf)
}

/// Makes an open entry's words from `first` on a copy of those of `entry`.
#[inline]
pub(super) unsafe fn overwrite(leaf: Object, at: usize, entry: &[u64], first: usize) {
    for &word in leaf.element().references.iter().filter(|&&word| word >= first) {
        Object::retain(entry[word]);
        Object::release(leaf.get(at)[word]);
    }
    copy_words(&entry[first..], &mut leaf.items_mut()[at * entry.len()..][first..entry.len()]);
}

/// Adds a copy of `entry`, a key and then its value.
pub(super) unsafe fn insert(
    heap: &mut Heap,
    root: Object,
    way: Way,
    at: usize,
    entry: &[u64],
) -> Object {
    let root = insert_below(heap, root, way, at, entry);
    if root.len() <= MOST_IN_A_NODE {
        return root;
    }
    let Shape::Entry { branch, .. } = &entry_layout(root).shape else { unreachable!() };
    let parent = heap.allocate_small(branch, 4);
    halves(heap, root).into_iter().for_each(|half| parent.push(&branch_to(half)));
    parent
}

/// The node may come back one too large.
unsafe fn insert_below(
    heap: &mut Heap,
    node: Object,
    mut way: Way,
    at: usize,
    entry: &[u64],
) -> Object {
    if is_leaf(node) {
        let node = granted(heap.insert(node, at));
        node.element().retain(entry);
        node.put(at, entry);
        return node;
    }
    let index = way.next();
    let mut node = granted(heap.open(node, index));
    let (count, child) = branch(node, index);
    let child = insert_below(heap, child, way, at, entry);
    if child.len() <= MOST_IN_A_NODE {
        set_branch(node, index, count + 1, child);
    } else {
        let [low, high] = halves(heap, child);
        set_branch(node, index, len(low), low);
        node = granted(heap.insert(node, index + 1));
        node.put(index + 1, &branch_to(high));
    }
    node
}

/// Moves an entry into `entry`.
pub(super) unsafe fn remove(
    heap: &mut Heap,
    root: Object,
    way: Way,
    at: usize,
    entry: &mut [u64],
) -> Object {
    let mut root = remove_below(heap, root, way, at, entry);
    while !is_leaf(root) && root.len() == 1 {
        let child = branch(root, 0).1;
        Object::retain(child.word());
        Object::release(root.word());
        root = child;
    }
    root
}

unsafe fn remove_below(
    heap: &mut Heap,
    node: Object,
    mut way: Way,
    at: usize,
    entry: &mut [u64],
) -> Object {
    if is_leaf(node) {
        return granted(heap.remove(node, at, entry));
    }
    let index = way.next();
    let mut node = granted(heap.open(node, index));
    let (count, child) = branch(node, index);
    set_branch(node, index, count - 1, remove_below(heap, child, way, at, entry));
    if count == 1 {
        let mut emptied: Words = smallvec![0; node.element().words];
        node = granted(heap.remove(node, index, &mut emptied));
        node.element().release(&emptied);
    }
    node
}
