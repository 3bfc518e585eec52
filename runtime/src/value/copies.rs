//! Going over all of an agent's values before a step that the `cpu` clock reads.
#![allow(unsafe_code, unsafe_op_in_unsafe_fn)]

use smallvec::SmallVec;

use super::{Heap, Map, Object, Shape};

const CACHE_LINE: usize = 64;

/// What a copy was made of.
#[derive(Default)]
pub(crate) struct Copied {
    pub objects: usize,
    pub bytes: usize,
    /// Of its maps.
    pub keys: usize,
}

fn is_node(object: Object) -> bool {
    matches!(object.element().shape, Shape::Entry { .. } | Shape::Branch { .. })
}

impl Object {
    /// Reads up to `bytes` of these objects and of those below them, the nearest first.
    ///
    /// # Safety
    /// Each word is null or points to a live object.
    pub(crate) unsafe fn warm(mut queue: SmallVec<[u64; 32]>, mut bytes: usize) {
        let mut next = 0;
        while let Some(&word) = queue.get(next).filter(|_| bytes > 0) {
            // What is left is shared out, so that one long list does not leave the others cold.
            let share = bytes / (queue.len() - next);
            next += 1;
            let Some(object) = (word != 0).then(|| Object::from_word(word)) else { continue };
            let read = &object.bytes()[..object.bytes().len().min(share)];
            std::hint::black_box(read.iter().step_by(CACHE_LINE).fold(0, |sum, byte| sum ^ byte));
            bytes = bytes.saturating_sub(read.len() + CACHE_LINE);
            if object.len() * CACHE_LINE < bytes {
                object.for_each_child(|child| queue.push(child));
            }
        }
    }
}

impl Heap {
    /// Exchanges a reference for one to a copy of all that only it can reach, which a step may
    /// then write in place. History must keep the original alive, by a pin or by `held` references.
    ///
    /// # Safety
    /// The word is null or a counted reference that the caller gives up.
    pub(crate) unsafe fn renew(&mut self, reference: u64, held: i64, copied: &mut Copied) -> u64 {
        let Some(root) = self.copy_of(reference, 1 + held, copied) else { return reference };
        Object::release(reference);
        let mut unfinished: SmallVec<[Object; 16]> = SmallVec::from_slice(&[root]);
        let mut maps: SmallVec<[Object; 4]> = SmallVec::from_iter(is_node(root).then_some(root));
        while let Some(copy) = unfinished.pop() {
            let element = copy.element();
            if element.references.is_empty() {
                continue;
            }
            for words in copy.items_mut::<u64>().chunks_exact_mut(element.words) {
                for &at in &element.references {
                    match self.copy_of(words[at], 1, copied) {
                        Some(child) => {
                            words[at] = child.word();
                            unfinished.push(child);
                            let is_branch = matches!(element.shape, Shape::Branch { .. });
                            maps.extend((is_node(child) && !is_branch).then_some(child));
                        }
                        None => Object::retain(words[at]),
                    }
                }
            }
        }
        // Hints go by a map's address, and without them the copy would be slower than the original.
        for map in maps.into_iter().map(Map) {
            map.entries().for_each(|entry| _ = map.find(self, entry.key_and_value()[0]));
            copied.keys += map.len();
        }
        root.word()
    }

    /// A copy that does not yet count its children, if the object has so many references.
    unsafe fn copy_of(
        &mut self,
        word: u64,
        references: i64,
        copied: &mut Copied,
    ) -> Option<Object> {
        let object = (word != 0).then(|| Object::from_word(word))?;
        // A table is written only when nothing else holds it, not even history.
        let is_table = matches!(object.element().shape, Shape::TableWord);
        if is_table || !object.has_references(references) {
            return None;
        }
        let copy = self.allocate(object.element(), object.capacity()).ok()?;
        copy.push_bytes(object.bytes(), object.len());
        copied.objects += 1;
        copied.bytes += object.bytes().len();
        Some(copy)
    }
}
