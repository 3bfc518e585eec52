//! The order of values.

use std::cmp::Ordering;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::borrowed::Parts;
use super::{Layout, Map, Ref, Shape, Value};

/// A comparison remembers nothing until it has met so many elements.
const QUICK_ELEMENTS: usize = 1 << 12;

#[inline]
pub(crate) fn compare(left: Value, right: Value) -> Ordering {
    if left.layout().references.is_empty() {
        flat(left.layout(), left.words(), right.words())
    } else {
        deep(left, right)
    }
}

/// For values that point to no object.
#[inline]
fn flat(layout: &Layout, left: &[u64], right: &[u64]) -> Ordering {
    if layout.is_integer {
        (left[0] as i64).cmp(&(right[0] as i64))
    } else {
        flat_by_shape(layout, left, right)
    }
}

fn flat_by_shape(layout: &Layout, left: &[u64], right: &[u64]) -> Ordering {
    match &layout.shape {
        Shape::Float => {
            let order = f64::from_bits(left[0]).partial_cmp(&f64::from_bits(right[0]));
            order.expect("no float is NaN")
        }
        Shape::Optional(_) if left[0] == 0 || right[0] == 0 => left[0].cmp(&right[0]),
        Shape::Optional(inner) => flat(inner, &left[1..], &right[1..]),
        Shape::Record { fields, .. } => Layout::split(fields, left)
            .zip(Layout::split(fields, right))
            .map(|((field, left), (_, right))| flat(field, left, right))
            .find(|order| order.is_ne())
            .unwrap_or(Ordering::Equal),
        Shape::Entry { key, value, .. } => flat(key, left, right)
            .then_with(|| flat(value, &left[key.words..], &right[key.words..])),
        shape => unreachable!("the checker lets no {shape:?} be compared"),
    }
}

fn deep<'a>(left: Value<'a>, right: Value<'a>) -> Ordering {
    let mut comparison = Comparison::default();
    let mut order = comparison.begin(left, right);
    while order.is_eq()
        && let Some(Open { parts: [left, right], .. }) = comparison.path.last_mut()
    {
        match (left.next(), right.next()) {
            (Some(left), Some(right)) => order = comparison.begin(left, right),
            (None, None) => comparison.close(),
            (left, right) => order = left.is_some().cmp(&right.is_some()),
        }
    }
    order
}

/// A value that shares its parts can stand for far more than memory holds, so a pair of large
/// objects is compared once. Only equal pairs can come again: any other ends the comparison.
#[derive(Default)]
struct Comparison<'a> {
    path: SmallVec<[Open<'a>; 2]>,
    elements: usize,
    equal: Option<FxHashSet<[u64; 2]>>,
}

/// Two values that are equal up to one of their parts.
struct Open<'a> {
    parts: [Parts<'a>; 2],
    /// If they are objects: which, and how many elements were met before them.
    objects: Option<([u64; 2], usize)>,
}

impl<'a> Comparison<'a> {
    /// `Equal` too if the order depends on parts, which then lie on the path.
    fn begin(&mut self, left: Value<'a>, right: Value<'a>) -> Ordering {
        let (layout, pair) = (left.layout(), [left.words()[0], right.words()[0]]);
        let objects = match &layout.shape {
            _ if layout.references.is_empty() => return flat(layout, left.words(), right.words()),
            Shape::Optional(_) => {
                return match (left.inner(), right.inner()) {
                    (Some(left), Some(right)) => self.begin(left, right),
                    _ => pair[0].cmp(&pair[1]),
                };
            }
            Shape::Record { .. } | Shape::Entry { .. } => None,
            _ if pair[0] == pair[1] || self.equal.as_ref().is_some_and(|it| it.contains(&pair)) => {
                return Ordering::Equal;
            }
            shape => {
                let (left, right, before) = (left.object(), right.object(), self.elements);
                self.elements +=
                    if matches!(shape, Shape::Map) { Map(left).len() } else { left.len() };
                if let Some(order) = flat_objects(shape, left, right) {
                    if order.is_eq() {
                        self.remember(pair, before);
                    }
                    return order;
                }
                Some((pair, before))
            }
        };
        self.path.push(Open { parts: [left.parts(), right.parts()], objects });
        Ordering::Equal
    }

    fn close(&mut self) {
        if let Some((pair, before)) = self.path.pop().and_then(|open| open.objects) {
            self.remember(pair, before);
        }
    }

    fn remember(&mut self, pair: [u64; 2], elements_before: usize) {
        if self.elements > QUICK_ELEMENTS && self.elements - elements_before > 64 {
            self.equal.get_or_insert_default().insert(pair);
        }
    }
}

/// The order of two strings, or of two lists whose elements point to no object.
fn flat_objects(shape: &Shape, left: Ref, right: Ref) -> Option<Ordering> {
    let element = left.element();
    match shape {
        Shape::Text => Some(left.bytes().cmp(right.bytes())),
        Shape::List | Shape::Boxed if element.references.is_empty() => {
            let both = 0..left.len().min(right.len());
            let mut orders = both.map(|at| flat(element, left.get(at), right.get(at)));
            Some(orders.find(|order| order.is_ne()).unwrap_or(left.len().cmp(&right.len())))
        }
        _ => None,
    }
}
