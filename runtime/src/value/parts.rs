//! The values directly inside a value. One may nest as deep as memory allows, so a walk keeps a
//! list of these on the heap and does not recurse.

use std::sync::Arc;

use super::{Layout, Object, Shape, map};

pub(super) enum Parts<'a> {
    Fields(&'a [(String, Arc<Layout>)], &'a [u64]),
    KeyAndValue([Option<&'a Layout>; 2], &'a [u64]),
    Elements(Object, usize),
    Entries(&'a Layout, Box<dyn Iterator<Item = &'a [u64]> + 'a>),
}

impl<'a> Parts<'a> {
    /// Of a record, an entry, a list, a box or a map.
    #[inline]
    pub(super) fn of(layout: &'a Layout, words: &'a [u64]) -> Parts<'a> {
        let object = || Object::from_word(words[0]);
        match &layout.shape {
            Shape::Record { fields, .. } => Parts::Fields(fields, words),
            Shape::Entry { key, value, .. } => Parts::KeyAndValue([Some(key), Some(value)], words),
            Shape::List | Shape::Boxed => Parts::Elements(object(), 0),
            Shape::Map => {
                Parts::Entries(map::entry_layout(object()), Box::new(map::entries(object())))
            }
            shape => unreachable!("{shape:?} has no parts"),
        }
    }
}

impl<'a> Iterator for Parts<'a> {
    type Item = (&'a Layout, &'a [u64]);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (layout, words): (&Layout, _) = match self {
            Parts::Fields(fields, words) => (&fields.split_off_first()?.1, words),
            Parts::KeyAndValue([key, value], words) => {
                (key.take().or_else(|| value.take())?, words)
            }
            Parts::Elements(list, next) => {
                let at = std::mem::replace(next, *next + 1);
                return (at < list.len()).then(|| (list.element(), list.get(at)));
            }
            Parts::Entries(layout, entries) => return Some((layout, entries.next()?)),
        };
        Some((layout, words.split_off(..layout.words)?))
    }
}
