//! Values without a compiler: sharing, freeing, maps, the wire, the journal, and the walks over
//! a value. Every test ends by checking that no object is left.
#![allow(unsafe_code)]

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::*;
use crate::roster::Roster;
use crate::settings::Limits;
use crate::watch::Watch;

struct Types {
    layouts: Layouts,
    list: Arc<Layout>,
    text: Arc<Layout>,
    map: Arc<Layout>,
    /// From an int to a list.
    entry: Arc<Layout>,
}

fn with_heap(test: impl FnOnce(&Types, &mut Heap)) {
    let mut layouts = Layouts::default();
    let [list, text, map] = [Shape::List, Shape::Text, Shape::Map].map(|shape| layouts.add(shape));
    let entry = layouts.add_entry(layouts.int().clone(), list.clone());
    let types = Types { layouts, list, text, map, entry };
    test(&types, &mut Heap::new(Arc::new(Watch::new(Limits::default()))));
    assert_eq!(types.layouts.live_objects(), 0);
}

/// A counted reference, as a variable of compiled code holds one.
struct Variable<'a>(&'a Layout, [u64; 1]);

impl Variable<'_> {
    fn value(&self) -> Value<'_> {
        // SAFETY: the variable holds a reference of its layout's kind, here and below.
        unsafe { Value::new(self.0, &self.1) }
    }

    fn list(&mut self) -> ListMut<'_> {
        // SAFETY: as above.
        unsafe { ListMut::new(&mut self.1[0]) }
    }

    fn map(&mut self) -> MapMut<'_> {
        // SAFETY: as above.
        unsafe { MapMut::new(&mut self.1[0]) }
    }

    fn shown(&self) -> String {
        Shown { value: self.value(), roster: &Roster::default(), quoted: true }.to_string()
    }

    fn digest(&self) -> u64 {
        Digest::default().fold(0, self.value())
    }
}

impl Clone for Variable<'_> {
    fn clone(&self) -> Self {
        // SAFETY: as above.
        unsafe { Object::retain(self.1[0]) };
        Variable(self.0, self.1)
    }
}

impl Drop for Variable<'_> {
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { Object::release(self.1[0]) }
    }
}

impl Types {
    fn ints(&self, heap: &mut Heap, ints: &[i64]) -> Variable<'_> {
        let mut list = Unique::list(heap, self.layouts.int(), ints.len() + 1).unwrap();
        list.push_zeros(ints.len()).copy_from_slice(ints);
        Variable(&self.list, [list.into_word()])
    }

    fn text(&self, heap: &mut Heap, text: &str) -> Variable<'_> {
        Variable(&self.text, [Unique::text(heap, &self.layouts, text).unwrap().into_word()])
    }

    fn list_of(&self, heap: &mut Heap, elements: &[&Variable]) -> Variable<'_> {
        let mut list = Unique::list(heap, elements[0].0, elements.len()).unwrap();
        elements.iter().for_each(|element| list.push(element.value()));
        Variable(&self.list, [list.into_word()])
    }

    fn int<'a>(&'a self, word: &'a u64) -> Value<'a> {
        Value::plain(self.layouts.int(), std::slice::from_ref(word))
    }

    fn through_the_wire<'a>(&self, heap: &Heap, sent: &Variable<'a>) -> (Variable<'a>, usize) {
        let mut words = Vec::new();
        // SAFETY: the variable keeps the object alive, and what is decoded was just encoded.
        unsafe {
            wire::encode(&sent.1, &mut words);
            (
                Variable(sent.0, [wire::Decoder::new(&words, heap, &self.layouts).value()]),
                words.len(),
            )
        }
    }
}

#[test]
fn a_list_is_changed_in_place_unless_it_is_shared() {
    with_heap(|types, heap| {
        let mut list = types.ints(heap, &[1, 2]);
        let address = list.1;
        list.list().insert(heap, 1, types.int(&7)).unwrap();
        assert_eq!(list.1, address);

        let (other, mut removed) = (list.clone(), [0]);
        assert!(list.list().writable(heap).is_none());
        list.list().remove(heap, 0, &mut removed).unwrap();
        assert_eq!((removed, &*list.shown(), &*other.shown()), ([1], "[7, 2]", "[1, 7, 2]"));
    });
}

#[test]
fn a_list_can_be_extended_by_itself_and_keeps_its_elements_alive() {
    with_heap(|types, heap| {
        let words = ["b\"", "a"].map(|word| types.text(heap, word));
        let mut list = types.list_of(heap, &words.each_ref());
        drop(words);
        let tail = list.clone();
        list.list().extend(heap, tail.value().object()).unwrap();
        drop(tail);
        list.list().writable(heap).unwrap().sort_by(compare);
        assert_eq!(list.shown(), r#"["a", "a", "b\"", "b\""]"#);
        assert_eq!(size(list.value()), 6);
    });
}

#[test]
fn a_long_queue_keeps_its_order() {
    with_heap(|types, heap| {
        let mut queue = types.ints(heap, &Vec::from_iter(0..100));
        for next in 100..1000 {
            let mut first = [0];
            queue.list().remove(heap, 0, &mut first).unwrap();
            queue.list().insert(heap, 99, types.int(&next)).unwrap();
            assert_eq!(first, [next - 100]);
        }
    });
}

#[test]
fn a_queue_kept_by_slicing_moves_few_bytes_even_if_each_turn_can_be_undone() {
    for is_speculative in [false, true] {
        with_heap(|types, heap| {
            let (length, mut journal) = (10_000, Journal::default());
            let mut queue = types.ints(heap, &Vec::from_iter(0..length as i64));
            for next in length..4 * length {
                if is_speculative {
                    let fence = heap.next_epoch();
                    heap.begin_speculation(fence);
                }
                queue.list().narrow(heap, 1..length).unwrap();
                queue.list().insert(heap, length - 1, types.int(&(next as u64))).unwrap();
                heap.end_speculation();
                journal.append(&mut heap.journal);
            }
            assert!(heap.moved < 5 * 8 * length, "{}", heap.moved);
            assert_eq!(queue.list().get().items::<u64>()[..2], [30_000, 30_001]);
            // SAFETY: nothing is borrowed from any object.
            unsafe { journal.commit(journal.len()) };
        });
    }
}

#[test]
fn a_literal_is_copied_before_it_is_changed() {
    with_heap(|types, heap| {
        let mut statics = Statics::default();
        let literal = Variable(&types.text, [statics.literal(types.layouts.byte(), b"ab")]);
        let mut text = literal.clone();
        // SAFETY: the variable holds a string.
        unsafe { TextMut::new(&mut text.1[0]) }.push_str(heap, "é").unwrap();
        assert_eq!([literal.shown(), text.shown()], ["\"ab\"", "\"abé\""]);
    });
}

#[test]
fn a_list_that_no_memory_could_hold_is_refused() {
    with_heap(|types, heap| assert!(Unique::list(heap, &types.list, usize::MAX / 4).is_err()));
}

#[test]
#[should_panic(expected = "is_stored_like")]
fn a_number_cannot_be_stored_as_a_reference() {
    with_heap(|types, heap| Unique::list(heap, &types.list, 1).unwrap().push(types.int(&8)));
}

#[test]
fn a_map_agrees_with_the_standard_one_and_its_copies_stay_as_they_were() {
    with_heap(|types, heap| {
        let mut map = Variable(&types.map, [types.entry.empty_list()]);
        let (mut expected, mut copies) = (BTreeMap::new(), Vec::new());
        for turn in 0..30_000 {
            let key = mix(1, turn) % 6000;
            // It grows to three levels, and then shrinks.
            if mix(2, turn) % 10 < if turn < 15_000 { 9 } else { 1 } {
                let value = types.ints(heap, &[turn as i64]);
                let entry = [key, value.1[0]];
                // SAFETY: `value` keeps the list alive.
                map.map().set(heap, unsafe { Value::new(&types.entry, &entry) });
                expected.insert(key, [turn]);
            } else {
                let optional = map.map().remove(heap, types.int(&key));
                let removed = (optional[0] == 1).then(|| Variable(&types.list, [optional[1]]));
                let wanted = expected.remove(&key).map(|list| format!("{list:?}"));
                assert_eq!(removed.map(|list| list.shown()), wanted);
            }
            if turn % 5000 == 0 {
                copies.push((map.clone(), expected.clone()));
            }
        }
        copies.push((map, expected));
        for (copy, expected) in copies {
            assert_eq!(copy.shown(), format!("{expected:?}"));
            let map = Map(copy.value().object());
            assert_eq!(map.len(), expected.len());
            for (rank, key) in expected.keys().enumerate() {
                assert_eq!(map.find(heap, types.int(key)), Some(&map.entry_at(rank).words()[1..]));
            }
        }
    });
}

#[test]
fn lists_are_ordered_by_their_elements_and_then_by_length() {
    with_heap(|types, heap| {
        let ascending = [&[][..], &[-1], &[-1, 5], &[0]].map(|ints| {
            let inner = types.ints(heap, ints);
            types.list_of(heap, &[&inner])
        });
        for (i, left) in ascending.iter().enumerate() {
            for (j, right) in ascending.iter().enumerate() {
                assert_eq!(compare(left.value(), right.value()), i.cmp(&j));
                assert_eq!(left.digest() == right.digest(), i == j);
            }
        }
    });
}

#[test]
fn no_walk_over_a_deep_value_recurses() {
    with_heap(|types, heap| {
        let depth = 100_000;
        let deep = (0..depth).fold(types.ints(heap, &[3]), |it, _| types.list_of(heap, &[&it]));
        let (copy, _) = types.through_the_wire(heap, &deep);
        assert_ne!(copy.1, deep.1);
        assert_eq!(compare(copy.value(), deep.value()), Ordering::Equal);
        assert_eq!((copy.digest(), size(copy.value())), (deep.digest(), 8));
        assert_eq!(copy.shown().len(), 2 * depth + 3);
    });
}

#[test]
fn no_walk_unfolds_a_value_that_shares_its_parts() {
    with_heap(|types, heap| {
        let leaf = types.text(heap, "nine byte");
        let doubled = (0..50).fold(leaf, |it, _| types.list_of(heap, &[&it, &it]));
        let (copy, words) = types.through_the_wire(heap, &doubled);
        assert!(words < 2000, "{words}");
        assert_eq!(compare(copy.value(), doubled.value()), Ordering::Equal);
        assert_eq!((copy.digest(), size(copy.value())), (doubled.digest(), 9 << 50));
    });
}

/// Sets, inserts and removes the first in a long list of lists, as a speculative event does.
/// Gives the journal of those three changes.
fn journalled(types: &Types, heap: &mut Heap, rows: &mut Variable) -> Journal {
    let (address, new) = (rows.1, types.ints(heap, &[-1]));
    let mut removed = Variable(&types.list, [0]);
    let fence = heap.next_epoch();
    heap.begin_speculation(fence);
    rows.list().remove(heap, 0, &mut removed.1).unwrap();
    rows.list().insert(heap, 2, new.value()).unwrap();
    rows.list().open(heap, 1).unwrap();
    // SAFETY: the element is open, and exchanges its reference with the variable.
    std::mem::swap(&mut unsafe { Object::from_word(rows.1[0]).items_mut() }[1], &mut removed.1[0]);
    heap.end_speculation();
    assert_eq!(rows.1, address, "the list was copied");
    let mut journal = Journal::default();
    assert_eq!(journal.append(&mut heap.journal), 3);
    journal
}

/// `[[0], [1], [2], ...]`, with room for one more.
fn rows<'a>(types: &'a Types, heap: &mut Heap) -> Variable<'a> {
    let mut rows = Unique::list(heap, &types.list, 101).unwrap();
    (0..100).for_each(|at| rows.push(types.ints(heap, &[at]).value()));
    Variable(&types.list, [rows.into_word()])
}

#[test]
fn a_journal_undoes_its_latest_changes_and_commits_its_earliest() {
    let beginnings = [
        "[[0], [1], [2], [3], ",
        "[[1], [2], [3], [4], ",
        "[[1], [2], [-1], [3], ",
        "[[1], [0], [-1], [3], ",
    ];
    for (kept, beginning) in beginnings.into_iter().enumerate() {
        with_heap(|types, heap| {
            let mut rows = rows(types, heap);
            let mut journal = journalled(types, heap, &mut rows);
            // SAFETY: nothing is borrowed from any object.
            unsafe {
                journal.commit(kept);
                journal.undo(3 - kept);
            }
            let shown = rows.shown();
            assert!(shown.starts_with(beginning) && shown.ends_with("[98], [99]]"), "{shown}");
            assert!(journal.is_empty() && heap.is_writable(rows.list().get()));
        });
    }
}

#[test]
fn a_journal_keeps_its_list_alive_until_it_commits() {
    with_heap(|types, heap| {
        let mut rows = rows(types, heap);
        let mut journal = journalled(types, heap, &mut rows);
        drop(rows);
        assert!(!cfg!(debug_assertions) || types.layouts.live_objects() > 100);
        // SAFETY: nothing is borrowed from any object.
        unsafe { journal.commit(3) };
    });
}
