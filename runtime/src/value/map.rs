//! Maps: B-trees of objects, so they share, copy and journal as lists do. A small map is one
//! sorted list of entries. Nodes split when full and go when empty; they never merge.
//!
//! `Map` and `MapMut` are the safe interface. The unsafe functions below them take keys and entries
//! as bare words, which must be live values of the map's layouts, and exchange references as the
//! heap's functions do.
#![allow(unsafe_code, unsafe_op_in_unsafe_fn)]

use std::cell::Cell;
use std::cmp::Ordering;

use smallvec::{SmallVec, smallvec};

use super::{Heap, Layout, Object, Ref, Shape, Value, compare, copy_words};

const MOST_IN_A_NODE: usize = 64;

pub(crate) type Words = SmallVec<[u64; 8]>;

/// A key or a value of one word, for the map that it is used with.
#[derive(Clone, Copy)]
pub(crate) struct Word(u64);

impl Word {
    /// # Safety
    /// It is used only as a live value of the type that the map has in that place.
    #[inline]
    pub(crate) unsafe fn new(word: u64) -> Word {
        Word(word)
    }

    #[inline]
    pub(crate) fn as_key<'a>(&'a self, layout: &'a Layout) -> Value<'a> {
        // SAFETY: by the contract of `new`.
        unsafe { Value::new(layout, std::slice::from_ref(&self.0)) }
    }
}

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

    /// The entries of a map from ints to ints, node by node.
    pub(crate) fn pairs(self) -> impl Iterator<Item = &'a [[i64; 2]]> {
        self.leaves().map(|leaf| leaf.items())
    }

    /// The same, if they lie in one node.
    #[inline]
    pub(crate) fn few_pairs(self) -> Option<&'a [[i64; 2]]> {
        self.0.element().is_pair.then(|| self.0.items())
    }

    /// The value under a key in a small map from ints to ints.
    #[inline(always)]
    pub(crate) fn find_pair(self, heap: &Heap, key: i64) -> Option<i64> {
        let (pairs, hint) = (self.few_pairs()?, heap.hints.of(self.0.word(), key as u64));
        match pairs.get(usize::from(hint.get())) {
            Some(&[found, value]) if found == key => Some(value),
            _ => search_pairs(pairs, key, hint),
        }
    }

    /// The words of the value under `key`.
    #[inline]
    pub(crate) fn find(self, key: Value) -> Option<&'a [u64]> {
        let key = key.words_as(self.key_layout());
        // SAFETY: the key is alive, and stored as the map's keys are.
        let (leaf, at) = unsafe { locate(self.0, key) }?;
        Some(&leaf.get(at)[key.len()..])
    }

    /// The address of the value under `key`, if a hint leads to it. The same word is the same key,
    /// whatever its type.
    #[inline(always)]
    pub(crate) fn find_by_hint(self, heap: &Heap, Word(key): Word) -> Option<*mut u64> {
        let (root, at) = (self.0, usize::from(heap.hints.of(self.0.word(), key).get()));
        let entry = root.address(at).cast::<u64>();
        // SAFETY: it is an element of the node.
        (is_leaf(root) && at < root.len() && unsafe { *entry } == key)
            .then(|| entry.wrapping_add(1))
    }

    /// The same by a search, which leaves a hint.
    #[inline]
    pub(crate) fn find_word(self, heap: &Heap, Word(key): Word) -> Option<*mut u64> {
        // SAFETY: by the contract of `Word`.
        let (leaf, at) = unsafe { locate(self.0, &[key]) }?;
        if leaf == self.0 {
            heap.hints.of(leaf.word(), key).set(at as u8);
        }
        Some(leaf.address(at).cast::<u64>().wrapping_add(1))
    }

    /// The entry that has `rank` others before it.
    #[inline]
    pub(crate) fn entry_at(self, mut rank: usize) -> Value<'a> {
        let mut node = self.0;
        while !is_leaf(node) {
            let holds_it = |count: usize| rank.checked_sub(count).map(|rest| rank = rest).is_none();
            node = branch(node, counts(node).position(holds_it).expect("the map is that long")).1;
        }
        node.value(rank)
    }

    /// Every entry, ascending.
    pub(crate) fn entries(self) -> impl Iterator<Item = Value<'a>> {
        self.leaves().flat_map(|leaf| (0..leaf.len()).map(move |at| leaf.value(at)))
    }

    /// The lists of its entries, ascending.
    pub(crate) fn leaves(self) -> impl Iterator<Item = Ref<'a>> {
        let mut path: SmallVec<[(Ref, usize); 4]> = smallvec![(self.0, 0)];
        std::iter::from_fn(move || {
            loop {
                let (node, at) = path.pop()?;
                if is_leaf(node) {
                    return Some(node);
                } else if at < node.len() {
                    path.extend([(node, at + 1), (branch(node, at).1, 0)]);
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

    #[inline(never)]
    pub(crate) fn open_word(&mut self, heap: &mut Heap, key: Word) -> u64 {
        self.open(heap, key.as_key(key_layout(self.root())))
    }

    /// Whether the map is one node, whose values compiled code may write as it is.
    #[inline(always)]
    pub(crate) fn is_open(&self, heap: &Heap) -> bool {
        is_leaf(self.root()) && heap.is_writable(self.root())
    }

    /// Replaces a value in a small map of pairs, if a hint leads to it and a store is all it takes.
    #[inline(always)]
    pub(crate) fn overwrite_by_hint(&mut self, heap: &Heap, key: Word, Word(value): Word) -> bool {
        let is_simple = self.root().element().is_pair && heap.is_writable(self.root());
        let found = if is_simple { self.get().find_by_hint(heap, key) } else { None };
        // SAFETY: the root may be written, and a pair holds no reference.
        found.map(|address| unsafe { address.write(value) }).is_some()
    }

    /// As `set`, and it leaves a hint.
    #[inline]
    pub(crate) fn set_words(&mut self, heap: &mut Heap, key: Word, Word(value): Word) {
        if self.root().element().is_pair
            && heap.is_writable(self.root())
            && let Some(address) = self.get().find_word(heap, key)
        {
            // SAFETY: the root may be written, and a pair holds no reference.
            return unsafe { address.write(value) };
        }
        // SAFETY: as for `open`, by the contract of `Word`.
        *self.0 = unsafe { set(heap, self.root(), &[key.0, value]) }.word();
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
    node.element().is_entry
}

/// The entries below one of a node's branches, and its child.
#[inline]
fn branch(node: Ref<'_>, index: usize) -> (usize, Ref<'_>) {
    let (false, &[.., count, child]) = (is_leaf(node), node.get(index)) else {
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

/// The entries below each of a node's branches.
#[inline]
fn counts(node: Ref) -> impl Iterator<Item = usize> {
    let (words, width) = (node.items::<u64>(), node.element().words);
    (1..node.len() + 1).map(move |end| words[end * width - 2] as usize)
}

#[inline]
fn len(node: Ref) -> usize {
    if is_leaf(node) { node.len() } else { counts(node).sum() }
}

/// The leaf that has a key, and where in it.
#[inline]
unsafe fn locate<'a>(mut node: Ref<'a>, key: &[u64]) -> Option<(Ref<'a>, usize)> {
    while !is_leaf(node) {
        node = branch(node, route(node, key)).1;
    }
    Some((node, search(node, 0, key).ok()?))
}

/// Where `key` is, or would go, among a node's elements from `first` on.
#[inline(always)]
unsafe fn search(node: Ref, first: usize, key: &[u64]) -> Result<usize, usize> {
    if first == node.len() {
        Err(first)
    } else if key_layout(node).is_integer {
        search_integers(node, first, key[0] as i64)
    } else {
        search_values(node, first, key)
    }
}

#[inline]
unsafe fn search_integers(node: Ref, first: usize, key: i64) -> Result<usize, usize> {
    let key_at = |at: usize| node.address(at).cast::<i64>().read();
    let (mut low, mut size) = (first, node.len() - first);
    let (least, greatest) = (key_at(first), key_at(node.len() - 1));
    // Keys often come in order, and often have no gaps.
    if key > greatest {
        return Err(node.len());
    } else if greatest.abs_diff(least) == size as u64 - 1 && key >= least {
        return Ok(first + key.abs_diff(least) as usize);
    }
    while size > 1 {
        let half = size / 2;
        low = std::hint::select_unpredictable(key_at(low + half) > key, low, low + half);
        size -= half;
    }
    if key_at(low) == key { Ok(low) } else { Err(low + usize::from(key_at(low) < key)) }
}

/// Each comparison takes long enough to be worth a branch that may save the others.
#[inline(never)]
unsafe fn search_values(node: Ref, first: usize, key: &[u64]) -> Result<usize, usize> {
    let (layout, width, words) = (key_layout(node), node.element().words, node.items::<u64>());
    let (mut low, mut high) = (first, node.len());
    while low < high {
        let middle = low.midpoint(high);
        match compare(Value::new(layout, &words[middle * width..]), Value::new(layout, key)) {
            Ordering::Equal => return Ok(middle),
            Ordering::Less => low = middle + 1,
            Ordering::Greater => high = middle,
        }
    }
    Err(low)
}

#[cold]
fn search_pairs(pairs: &[[i64; 2]], key: i64, hint: &Cell<u8>) -> Option<i64> {
    let at = pairs.binary_search_by_key(&key, |pair| pair[0]).ok()?;
    hint.set(at as u8);
    Some(pairs[at][1])
}

/// The first branch takes every key below the second's.
#[inline]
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
