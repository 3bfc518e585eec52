//! The order of values.

use std::cmp::Ordering;

use rustc_hash::FxHashSet;

use super::{Layout, Object, Shape, descend, map};

/// A comparison remembers nothing until it has met so many elements.
const QUICK_ELEMENTS: usize = 1 << 12;

#[inline]
pub(crate) fn compare(layout: &Layout, left: &[u64], right: &[u64]) -> Ordering {
    Comparison::default().of(layout, left, right)
}

/// A value that shares its parts can stand for far more than memory holds, so a pair of large
/// objects is compared once. Only equal pairs can come again: any other ends the comparison.
#[derive(Default)]
struct Comparison {
    elements: usize,
    equal: Option<FxHashSet<[u64; 2]>>,
}

impl Comparison {
    #[inline]
    fn of(&mut self, layout: &Layout, left: &[u64], right: &[u64]) -> Ordering {
        if layout.is_integer {
            (left[0] as i64).cmp(&(right[0] as i64))
        } else {
            self.by_shape(layout, left, right)
        }
    }

    fn by_shape(&mut self, layout: &Layout, left: &[u64], right: &[u64]) -> Ordering {
        match &layout.shape {
            Shape::Float => {
                let order = f64::from_bits(left[0]).partial_cmp(&f64::from_bits(right[0]));
                order.expect("no float is NaN")
            }
            Shape::Optional(_) if left[0] == 0 || right[0] == 0 => left[0].cmp(&right[0]),
            Shape::Optional(inner) => self.of(inner, &left[1..], &right[1..]),
            Shape::Record { fields, .. } => Layout::split(fields, left)
                .zip(Layout::split(fields, right))
                .map(|((field, left), (_, right))| self.of(field, left, right))
                .find(|order| order.is_ne())
                .unwrap_or(Ordering::Equal),
            Shape::Entry { key, value, .. } => self
                .of(key, left, right)
                .then_with(|| self.of(value, &left[key.words..], &right[key.words..])),
            _ if left[0] == right[0] => Ordering::Equal,
            shape => self.objects(shape, [left[0], right[0]]),
        }
    }

    fn objects(&mut self, shape: &Shape, pair: [u64; 2]) -> Ordering {
        if self.equal.as_ref().is_some_and(|equal| equal.contains(&pair)) {
            return Ordering::Equal;
        }
        let ([left, right], before) = (pair.map(Object::from_word), self.elements);
        self.elements += if matches!(shape, Shape::Map) { map::len(left) } else { left.len() };
        let order = match shape {
            Shape::Text => left.bytes().cmp(right.bytes()),
            Shape::List | Shape::Boxed => {
                let elements = |list: Object| (0..list.len()).map(move |at| list.get(at));
                self.in_order(left.element(), elements(left), elements(right))
            }
            Shape::Map => {
                self.in_order(map::entry_layout(left), map::entries(left), map::entries(right))
            }
            shape => unreachable!("the checker lets no {shape:?} be compared"),
        };
        let was_long = self.elements > QUICK_ELEMENTS && self.elements - before > 64;
        if was_long && order.is_eq() {
            self.equal.get_or_insert_default().insert(pair);
        }
        order
    }

    fn in_order<'a>(
        &mut self,
        element: &Layout,
        left: impl Iterator<Item = &'a [u64]>,
        mut right: impl Iterator<Item = &'a [u64]>,
    ) -> Ordering {
        let walk = || {
            for ours in left {
                let order =
                    right.next().map_or(Ordering::Greater, |theirs| self.of(element, ours, theirs));
                if order.is_ne() {
                    return order;
                }
            }
            if right.next().is_some() { Ordering::Less } else { Ordering::Equal }
        };
        if element.references.is_empty() { walk() } else { descend(walk) }
    }
}
