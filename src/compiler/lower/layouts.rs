//! How each type is laid out in words.

use std::collections::HashMap;
use std::sync::Arc;

use dcop_runtime::value::{Layout, Layouts, Shape};

use super::deeper;
use crate::compiler::ir::Class;
use crate::compiler::typed::{StructId, Type, TypedModel, Variable};

/// A struct of more words lives in an object.
const MOST_INLINE_WORDS: usize = 16;

pub struct Types<'m> {
    model: &'m TypedModel,
    pub layouts: Layouts,
    by_type: HashMap<Type, Arc<Layout>>,
    entries: HashMap<Type, Arc<Layout>>,
    records: Vec<Option<Arc<Layout>>>,
    in_progress: Vec<bool>,
    /// By the address of a record's fields: where each begins, and where the last ends.
    offsets: HashMap<*const Variable, Vec<usize>>,
}

impl<'m> Types<'m> {
    pub fn new(model: &'m TypedModel) -> Self {
        let (records, in_progress) =
            (vec![None; model.structs.len()], vec![false; model.structs.len()]);
        let (layouts, by_type, entries, offsets) = Default::default();
        Types { model, layouts, by_type, entries, records, in_progress, offsets }
    }

    pub fn of(&mut self, ty: &Type) -> Arc<Layout> {
        if let Some(known) = self.by_type.get(ty) {
            return known.clone();
        }
        let shape = match ty {
            Type::Unit | Type::Int => Shape::Int,
            Type::Float => Shape::Float,
            Type::Bool => Shape::Bool,
            Type::Time => Shape::Time,
            Type::String => Shape::Text,
            Type::Agent => Shape::Agent,
            Type::Table => Shape::Table,
            Type::Unknown(_) => unreachable!("the checker leaves no type unknown"),
            Type::Enum(id) => Shape::Enum(self.model.enums[id.0].variants.clone()),
            Type::List(_) => Shape::List,
            Type::Map(..) => Shape::Map,
            Type::Optional(inner) => Shape::Optional(self.of(inner)),
            // It contains itself, through an optional.
            Type::Struct(id) if self.in_progress[id.0] => Shape::Boxed,
            Type::Struct(id) => match self.record(*id) {
                record if record.words <= MOST_INLINE_WORDS => {
                    return self.by_type.entry(ty.clone()).or_insert(record).clone();
                }
                _ => Shape::Boxed,
            },
        };
        let layout = self.layouts.add(shape);
        self.by_type.entry(ty.clone()).or_insert(layout).clone()
    }

    /// A struct's fields, whether they lie inline or in its object.
    pub fn record(&mut self, id: StructId) -> Arc<Layout> {
        if let Some(known) = &self.records[id.0] {
            return known.clone();
        }
        let declared = &self.model.structs[id.0];
        self.in_progress[id.0] = true;
        let record = deeper(|| self.record_of(&declared.name, &declared.fields));
        self.in_progress[id.0] = false;
        self.records[id.0].insert(record).clone()
    }

    pub fn record_of(&mut self, name: &str, fields: &[Variable]) -> Arc<Layout> {
        let fields = fields.iter().map(|field| (field.name.clone(), self.of(&field.ty))).collect();
        self.layouts.add(Shape::Record { name: name.to_owned(), fields })
    }

    pub fn is_boxed(&mut self, ty: &Type) -> bool {
        matches!(self.of(ty).shape, Shape::Boxed)
    }

    /// The words that a field takes among those of its record.
    pub fn span_of(&mut self, fields: &[Variable], field: usize) -> std::ops::Range<usize> {
        if !self.offsets.contains_key(&fields.as_ptr()) {
            let ends = fields.iter().scan(0, |end, field| {
                *end += self.of(&field.ty).words;
                Some(*end)
            });
            let offsets = std::iter::once(0).chain(ends).collect();
            self.offsets.insert(fields.as_ptr(), offsets);
        }
        let offsets = &self.offsets[&fields.as_ptr()];
        offsets[field]..offsets[field + 1]
    }

    /// What the object of a list, map or string holds.
    pub fn element(&mut self, collection: &Type) -> Arc<Layout> {
        match collection {
            Type::List(element) => self.of(element),
            Type::Map(key, value) if !self.entries.contains_key(collection) => {
                let (key, value) = (self.of(key), self.of(value));
                self.entries
                    .entry(collection.clone())
                    .or_insert(self.layouts.add_entry(key, value))
                    .clone()
            }
            Type::Map(..) => self.entries[collection].clone(),
            _ => self.layouts.byte().clone(),
        }
    }

    /// The class of each word of a value.
    pub fn classes(&mut self, ty: &Type) -> Vec<Class> {
        let mut classes = Vec::new();
        if *ty != Type::Unit {
            flatten(&self.of(ty), &mut classes);
        }
        classes
    }
}

fn flatten(layout: &Layout, classes: &mut Vec<Class>) {
    match &layout.shape {
        Shape::Float => classes.push(Class::Float),
        Shape::Optional(inner) => {
            classes.push(Class::Int);
            flatten(inner, classes);
        }
        Shape::Record { fields, .. } if !fields.is_empty() => {
            fields.iter().for_each(|(_, field)| deeper(|| flatten(field, classes)));
        }
        _ => classes.push(if layout.references.is_empty() { Class::Int } else { Class::Reference }),
    }
}
