//! Lists, tuples, sets and dicts.
//!
//! One may be changed only while a single name holds it. So none contains itself, and sharing
//! cannot be observed.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::object::Object;
use super::tree::Kind;

const MAX_NESTING: u32 = 32;

pub(super) struct Collection {
    kind: Kind,
    /// Of a list or tuple.
    sequence: Vec<Object>,
    /// Of a set or dict, in order of insertion.
    entries: IndexMap<Object, Object, FxBuildHasher>,
    /// Both cover all that it has ever held.
    weight: u64,
    depth: u32,
}

impl PartialEq for Collection {
    fn eq(&self, other: &Collection) -> bool {
        self.kind == other.kind && self.sequence == other.sequence && self.entries == other.entries
    }
}

/// The items of a dict are pairs.
pub(super) fn collect(
    kind: Kind,
    items: impl IntoIterator<Item = Object>,
) -> Result<Object, String> {
    Ok(Object::Collection(Arc::new(Collection::new(kind, items)?)))
}

/// Where `index` points among `length` items, counting from the end if it is negative.
pub(super) fn position(index: &Object, length: usize) -> Result<usize, String> {
    let index = index.int()?;
    let from_start = if index < 0 { index + length as i128 } else { index };
    (usize::try_from(from_start).ok().filter(|&found| found < length))
        .ok_or_else(|| format!("the index {index} is out of range for {length} items"))
}

fn can_be_key(object: &Object) -> bool {
    match object {
        Object::Collection(inner) => inner.kind == Kind::Tuple && inner.iter().all(can_be_key),
        // Python tells one NaN from another by identity, which numbers lack here.
        Object::Float(float) => !float.is_nan(),
        _ => true,
    }
}

impl Collection {
    pub fn new(kind: Kind, items: impl IntoIterator<Item = Object>) -> Result<Collection, String> {
        let mut collection = Collection {
            kind,
            sequence: Vec::new(),
            entries: IndexMap::default(),
            weight: 1,
            depth: 1,
        };
        items.into_iter().try_for_each(|item| collection.add(item))?;
        Ok(collection)
    }

    /// The list, set or dict that `object` is, if nothing else holds it.
    pub fn to_change(object: &mut Object) -> Result<&mut Collection, String> {
        match object {
            Object::Collection(collection) => match Arc::get_mut(collection) {
                Some(Collection { kind: Kind::Tuple, .. }) => {
                    Err("a tuple cannot be changed".into())
                }
                Some(collection) => Ok(collection),
                None => {
                    Err("changing a collection that is also held elsewhere is not supported".into())
                }
            },
            _ => Err(object.is_not("a list, set or dict")),
        }
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn is_sequence(&self) -> bool {
        matches!(self.kind, Kind::List | Kind::Tuple)
    }

    pub fn len(&self) -> usize {
        self.sequence.len() + self.entries.len()
    }

    pub fn weight(&self) -> u64 {
        self.weight
    }

    /// A dict's keys.
    pub fn iter(&self) -> impl Iterator<Item = &Object> {
        self.sequence.iter().chain(self.entries.keys())
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Object, &Object)> {
        self.entries.iter()
    }

    pub fn value_of(&self, key: &Object) -> Option<&Object> {
        self.entries.get(key)
    }

    pub fn contains(&self, item: &Object) -> bool {
        self.sequence.contains(item) || self.entries.contains_key(item)
    }

    pub fn get(&self, index: &Object) -> Result<Object, String> {
        match self.kind {
            Kind::List | Kind::Tuple => Ok(self.sequence[position(index, self.len())?].clone()),
            Kind::Dict => {
                self.value_of(index).cloned().ok_or_else(|| index.is_not("a key of the dict"))
            }
            Kind::Set => Err("a set cannot be indexed".into()),
        }
    }

    pub fn set(&mut self, index: Object, value: Object) -> Result<(), String> {
        self.account_for(&value)?;
        match self.kind {
            Kind::List | Kind::Tuple => {
                let place = position(&index, self.len())?;
                self.sequence[place] = value;
            }
            Kind::Dict => {
                self.insert(index, value)?;
            }
            Kind::Set => return Err("a set cannot be indexed".into()),
        }
        Ok(())
    }

    pub fn add(&mut self, item: Object) -> Result<(), String> {
        if self.kind == Kind::Dict {
            let [key, value] =
                item.items()?.try_into().map_err(|_| item.is_not("a pair of a key and a value"))?;
            return self.set(key, value);
        }
        if self.kind == Kind::Set {
            return self.insert(item, Object::None);
        }
        self.account_for(&item)?;
        self.sequence.push(item);
        Ok(())
    }

    fn insert(&mut self, key: Object, value: Object) -> Result<(), String> {
        if !can_be_key(&key) {
            return Err(key.is_not("hashable"));
        }
        self.account_for(&key)?;
        self.entries.insert(key, value);
        Ok(())
    }

    fn account_for(&mut self, item: &Object) -> Result<(), String> {
        self.weight += item.weight();
        let inner_depth = match item {
            Object::Collection(inner) => inner.depth,
            Object::Function(function) => function.defaults.depth,
            _ => 0,
        };
        self.depth = self.depth.max(inner_depth + 1);
        if self.depth > MAX_NESTING {
            return Err(format!("collections may nest at most {MAX_NESTING} deep"));
        }
        if self.weight > super::MAX_LOADING_STEPS {
            return Err(format!(
                "a collection may hold at most {} items in all",
                super::MAX_LOADING_STEPS
            ));
        }
        Ok(())
    }
}
