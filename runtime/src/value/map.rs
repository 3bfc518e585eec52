//! Maps: B-trees of objects, so they share, copy and journal as lists do. A small map is one
//! sorted list of entries. Nodes split when full and go when empty; they never merge.
//!
//! `Map` and `MapMut` are the safe interface. The unsafe functions below them take keys and entries
//! as bare words, which must be live values of the map's layouts, and exchange references as the
//! heap's functions do.
#![allow(unsafe_code, unsafe_op_in_unsafe_fn)]

use std::cmp::Ordering;

use smallvec::{SmallVec, smallvec};

use super::{Heap, Layout, Object, Ref, Shape, Value, compare, copy_words};

const MOST_IN_A_NODE: usize = 64;

pub(crate) type Words = SmallVec<[u64; 8]>;

/// A map, by its root.
#[derive(Clone, Copy)]
pub(crate) struct Map<'a>(pub Ref<'a>);

impl<'a> Map<'a> {
    #[inline]
    pub(crate) fn len(self) -> usize {
        len(self.0)
    }

    #[inline]
    pub(crate) fn key_layout(self) -> &'a Layout {
        key_layout(self.0)
    }

    #[inline]
    pub(crate) fn entry_layout(self) -> &'a Layout {
        entry_layout(self.0)
    }

    /// The entries of a map from ints to ints, if they lie in one node.
    #[inline]
    pub(crate) fn pairs(self) -> Option<&'a [[i64; 2]]> {
        self.0.element().is_pair.then(|| self.0.items())
    }

    /// The words of the value under `key`.
    #[inline]
    pub(crate) fn find(self, key: Value) -> Option<&'a [u64]> {
        let mut node = self.0;
        if node.element().is_pair {
            let at = search_pairs(node, key.words()[0]).ok()?;
            return Some(&node.items()[2 * at + 1..][..1]);
        }
        let key = key.words_as(self.key_layout());
        // SAFETY: the key is alive, and stored as the map's keys are.
        unsafe {
            while !is_leaf(node) {
                node = branch(node, route(node, key)).1;
            }
            search(node, 0, key).ok().map(|at| &node.get(at)[key.len()..])
        }
    }

    /// The entry that has `rank` others before it.
    pub(crate) fn entry_at(self, mut rank: usize) -> Value<'a> {
        let mut node = self.0;
        while !is_leaf(node) {
            let mut at = 0;
            while rank >= branch(node, at).0 {
                rank -= branch(node, at).0;
                at += 1;
            }
            node = branch(node, at).1;
        }
        node.value(rank)
    }

    /// Every entry, ascending.
    pub(crate) fn entries(self) -> impl Iterator<Item = Value<'a>> {
        let mut path: SmallVec<[(Ref, usize); 4]> = smallvec![(self.0, 0)];
        std::iter::from_fn(move || {
            loop {
                let (node, next) = path.last_mut()?;
                let (node, at) = (*node, *next);
                *next += 1;
                if at == node.len() {
                    path.pop();
                } else if is_leaf(node) {
                    return Some(node.value(at));
                } else {
                    path.push((branch(node, at).1, 0));
                }
            }
        })
    }
}

/// The word that holds a reference to a map. A change may put another root there.
pub(crate) struct MapMut<'a>(&'a mut u64);

impl<'a> MapMut<'a> {
    /// # Safety
    /// As for `ListMut::new`.
    #[inline]
    pub(crate) unsafe fn new(word: &'a mut u64) -> Self {
        MapMut(word)
    }

    #[inline]
    fn root(&self) -> Object {
        // SAFETY: the word keeps the root alive until a method replaces it.
        unsafe { Object::from_word(*self.0) }
    }

    #[inline]
    pub(crate) fn get(&self) -> Map<'_> {
        Map(self.root())
    }

    /// Makes the value under a key that is there fit for compiled code to write. Gives its address.
    #[inline]
    pub(crate) fn open(&mut self, heap: &mut Heap, key: Value) -> u64 {
        let key = key.words_as(self.get().key_layout());
        // SAFETY: the key is alive, and the root is exchanged for the one that comes back.
        let (root, address) = unsafe { open(heap, self.root(), key) };
        *self.0 = root.word();
        address
    }

    /// Replaces a value in a small map of pairs, if that takes no more than the store.
    #[inline(always)]
    pub(crate) fn overwrite_pair(&mut self, heap: &Heap, entry: &[u64]) -> bool {
        let root = self.root();
        let is_simple = root.element().is_pair && heap.is_writable(root);
        let (true, &[key, value]) = (is_simple, entry) else { return false };
        let Ok(at) = search_pairs(root, key) else { return false };
        // SAFETY: the root may be written, and a pair holds no reference.
        unsafe { root.items_mut::<[i64; 2]>()[at][1] = value as i64 };
        true
    }

    /// Stores a copy of the entry.
    #[inline]
    pub(crate) fn set(&mut self, heap: &mut Heap, entry: Value) {
        let entry = entry.words_as(self.get().entry_layout());
        // SAFETY: as for `open`.
        *self.0 = unsafe { set(heap, self.root(), entry) }.word();
    }

    /// Moves the value under `key` out, as the words of an optional that own their references.
    #[inline]
    pub(crate) fn remove(&mut self, heap: &mut Heap, key: Value) -> Words {
        let [key_layout, value_layout] = entry_layout(self.root()).key_and_value();
        if self.get().find(key).is_none() {
            return smallvec![0; 1 + value_layout.words];
        }
        let key = key.words_as(key_layout);
        let mut words: Words = smallvec![0; key_layout.words + value_layout.words];
        // SAFETY: as for `open`, and the old key's references have been moved to `words`.
        unsafe {
            *self.0 = remove(heap, self.root(), key, &mut words).word();
            key_layout.release(&words);
        }
        if key_layout.words > 1 {
            words.drain(1..key_layout.words);
        }
        words[0] = 1;
        words
    }
}

#[inline]
fn key_layout(node: Ref<'_>) -> &Layout {
    match &node.element().shape {
        Shape::Entry { key, .. } | Shape::Branch { key } => key,
        _ => unreachable!("a map holds entries or branches"),
    }
}

#[inline]
fn is_leaf(node: Ref) -> bool {
    matches!(node.element().shape, Shape::Entry { .. })
}

/// The entries below one of a node's branches, and its child.
fn branch(node: Ref<'_>, index: usize) -> (usize, Ref<'_>) {
    let (Shape::Branch { .. }, &[.., count, child]) = (&node.element().shape, node.get(index))
    else {
        unreachable!("a branch has a count and a child")
    };
    // SAFETY: a node keeps its children alive.
    (count as usize, unsafe { Ref::from_word(child) })
}

#[inline]
fn entry_layout(mut node: Ref<'_>) -> &Layout {
    while !is_leaf(node) {
        node = branch(node, 0).1;
    }
    node.element()
}

fn len(node: Ref) -> usize {
    if is_leaf(node) { node.len() } else { (0..node.len()).map(|at| branch(node, at).0).sum() }
}

/// Where `key` is, or would go, among a node's elements from `first` on.
#[inline]
unsafe fn search(node: Ref, first: usize, key: &[u64]) -> Result<usize, usize> {
    let (layout, width, words) = (key_layout(node), node.element().words, node.items::<u64>());
    let (mut low, mut size) = (first, node.len() - first);
    if size == 0 {
        return Err(low);
    }
    let order = |at: usize| match layout.is_integer {
        true => (words[at * width] as i64).cmp(&(key[0] as i64)),
        false => compare(Value::new(layout, &words[at * width..]), Value::new(layout, key)),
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
fn search_pairs(leaf: Ref, key: u64) -> Result<usize, usize> {
    leaf.items::<[i64; 2]>().binary_search_by_key(&(key as i64), |pair| pair[0])
}

/// The first branch takes every key below the second's.
unsafe fn route(node: Ref, key: &[u64]) -> usize {
    search(node, 1, key).unwrap_or_else(|after| after - 1)
}

/// The heap never refuses a node.
fn granted(node: Result<Object, super::OutOfMemory>) -> Object {
    node.unwrap_or_else(|_| std::alloc::handle_alloc_error(std::alloc::Layout::new::<u64>()))
}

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

/// Makes the value under a key that is there writable. Returns the map and the value's address.
unsafe fn open(heap: &mut Heap, node: Object, key: &[u64]) -> (Object, u64) {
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
unsafe fn set(heap: &mut Heap, root: Object, entry: &[u64]) -> Object {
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
unsafe fn set_below(heap: &mut Heap, node: Object, entry: &[u64]) -> (Object, bool) {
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
unsafe fn remove(heap: &mut Heap, root: Object, key: &[u64], entry: &mut [u64]) -> Object {
    let mut root = remove_below(heap, root, key, entry);
    while !is_leaf(root) && root.len() == 1 {
        let child = branch(root, 0).1;
        Object::retain(child.word());
        Object::release(root.word());
        root = child;
    }
    root
}

unsafe fn remove_below(heap: &mut Heap, node: Object, key: &[u64], entry: &mut [u64]) -> Object {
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
