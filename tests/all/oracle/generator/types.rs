//! A random model's types, and the ways into a value of one.

use std::fmt;

use super::Generator;

#[derive(Clone, PartialEq)]
pub enum Ty {
    Int,
    Float,
    Bool,
    Time,
    Text,
    Agent,
    Table,
    Enum,
    /// The messages are the last of them.
    Struct(usize),
    List(Box<Ty>),
    Map(Box<Ty>, Box<Ty>),
    Optional(Box<Ty>),
}

pub const SCALARS: [Ty; 9] =
    [Ty::Int, Ty::Int, Ty::Int, Ty::Float, Ty::Bool, Ty::Time, Ty::Text, Ty::Agent, Ty::Enum];

impl Ty {
    pub fn list(&self) -> Ty {
        Ty::List(Box::new(self.clone()))
    }

    pub fn optional(&self) -> Ty {
        Ty::Optional(Box::new(self.clone()))
    }

    pub fn map_to(&self, value: &Ty) -> Ty {
        Ty::Map(Box::new(self.clone()), Box::new(value.clone()))
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Ty::Int => write!(out, "int"),
            Ty::Float => write!(out, "float"),
            Ty::Bool => write!(out, "bool"),
            Ty::Time => write!(out, "time"),
            Ty::Text => write!(out, "string"),
            Ty::Agent => write!(out, "agent"),
            Ty::Table => write!(out, "table"),
            Ty::Enum => write!(out, "E"),
            Ty::Struct(id) => write!(out, "S{id}"),
            Ty::List(element) => write!(out, "[{element}]"),
            Ty::Map(key, value) => write!(out, "map<{key}, {value}>"),
            Ty::Optional(payload) => write!(out, "{payload}?"),
        }
    }
}

/// A variable or a part of one.
#[derive(Clone)]
pub struct Path {
    pub text: String,
    pub ty: Ty,
    /// What must hold for it to exist.
    pub guards: Vec<String>,
}

impl Generator {
    /// It names only the first `structs` structs.
    pub fn invent_type(&mut self, depth: usize, structs: usize) -> Ty {
        match self.below(if depth == 0 { 6 } else { 13 }) {
            0 | 1 if structs > 0 => Ty::Struct(self.below(structs)),
            2 if self.has_tables && self.chance(50) => Ty::Table,
            6..=8 => self.invent_type(depth - 1, structs).list(),
            9 | 10 => self.invent_type(depth - 1, structs).optional(),
            11 | 12 => {
                // A struct that is not yet declared might hold a table.
                let key = self.invent_type(depth - 1, self.structs.len().min(structs));
                let key = if self.is_ordered(&key) && self.chance(50) { key } else { Ty::Int };
                key.map_to(&self.invent_type(depth - 1, structs))
            }
            _ => self.pick(&SCALARS),
        }
    }

    /// A field may lead to a later struct, or to its own, through a list, map or optional.
    pub fn invent_field(&mut self, structs: usize) -> Ty {
        let any = Ty::Struct(self.below(structs.max(1)));
        match self.below(16) {
            0 if structs > 0 => any.optional(),
            1 if structs > 0 => any.list(),
            2 if structs > 0 => self.pick(&[Ty::Int.map_to(&any), any.optional().optional()]),
            3..=9 => self.pick(&SCALARS),
            _ => self.invent_type(2, self.structs.len()),
        }
    }

    pub fn is_ordered(&self, ty: &Ty) -> bool {
        match ty {
            Ty::Table => false,
            Ty::Struct(_) => !self.has_tables,
            Ty::List(part) | Ty::Optional(part) | Ty::Map(_, part) => self.is_ordered(part),
            _ => true,
        }
    }

    pub fn any_type(&mut self) -> Ty {
        if let Some(focus) = self.focus.clone().filter(|_| self.chance(60)) {
            return focus.ty;
        }
        let at = self.below(self.pool.len());
        self.pool[at].clone()
    }

    pub fn ordered_type(&mut self) -> Ty {
        Some(self.any_type()).filter(|ty| self.is_ordered(ty)).unwrap_or(Ty::Int)
    }

    /// A path to a type that `fits`, if a few tries find one.
    pub fn path(&mut self, is_place: bool, fits: impl Fn(&Ty) -> bool) -> Option<Path> {
        let roots = self.scope.iter().filter(|it| it.is_mutable || !is_place);
        let roots =
            roots.map(|it| Path { text: it.name.clone(), ty: it.ty.clone(), guards: vec![] });
        let roots = Vec::from_iter(roots);
        let focus = self.focus.as_ref().map(|focus| focus.name.clone());
        let focus = roots.iter().find(|root| Some(&root.text) == focus.as_ref());
        for attempt in 0..roots.len().min(5) * 3 {
            let root = focus.filter(|_| attempt < 2).cloned().unwrap_or_else(|| self.pick(&roots));
            let mut paths = vec![root];
            while let Some(part) = self.part_of(&paths[paths.len() - 1]).filter(|_| paths.len() < 5)
            {
                paths.push(part);
            }
            paths.retain(|path| fits(&path.ty));
            if !paths.is_empty() {
                let mut path = self.pick(&paths);
                if self.is_reckless() {
                    path.guards.clear();
                }
                // An index may do anything, even change what it indexes.
                let index = if self.chance(25) { self.expr(&Ty::Int) } else { self.small() };
                path.text = path.text.replace('#', &index);
                return Some(path);
            }
        }
        None
    }

    /// `#` stands for an int.
    fn part_of(&mut self, whole: &Path) -> Option<Path> {
        let (text, plain) = (&whole.text, whole.text.replace('#', "0"));
        let (text, ty, guard) = match &whole.ty {
            Ty::Struct(id) if !self.structs[*id].is_empty() => {
                let field = self.below(self.structs[*id].len());
                (format!("{text}.f{field}"), self.structs[*id][field].clone(), None)
            }
            // Its guard could not speak of the same element.
            _ if text.contains('#') => return None,
            Ty::List(element) => {
                let index = self.pick(&["#", "#", "0", "-1"]);
                let guard = format!("!{plain}.is_empty()");
                (format!("{text}[{index} % {text}.len()]"), *element.clone(), Some(guard))
            }
            Ty::Map(key, value) if **key == Ty::Int && self.chance(40) => {
                let key = self.below(3);
                (format!("{text}[{key}]"), *value.clone(), Some(format!("{text}.contains({key})")))
            }
            Ty::Map(_, value) => {
                let guard = format!("{text}.len() > 0");
                (format!("{text}[{text}.keys()[0]]"), *value.clone(), Some(guard))
            }
            Ty::Optional(payload) => {
                (format!("{text}!"), *payload.clone(), Some(format!("{text} != none")))
            }
            _ => return None,
        };
        Some(Path { text, ty, guards: whole.guards.iter().cloned().chain(guard).collect() })
    }
}
