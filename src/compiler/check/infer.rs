//! Gives `var xs = [];`, `var m = {};` and `var best = none;` their types from how they are used.
//!
//! The checker works from the leaves up, so it goes over such a model again and again, keeping
//! only the types that it has learnt, until a pass learns nothing. The last pass then takes them
//! as if they had been written.

use std::collections::HashMap;

use super::checker::Checker;
use super::types::{HOLE, has_hole, is_within_limit, list_of, map_of, optional, refine};
use crate::compiler::diagnostic::Span;
use crate::compiler::syntax::ast::Name;
use crate::compiler::typed::*;

/// A variable may wait for another that is learnt further down, and that costs a pass.
const MAX_LEARNING_PASSES: usize = 8;

#[derive(Default)]
pub struct Inference {
    /// By the span of the name in its declaration.
    types: HashMap<Span, Type>,
    earlier_passes: usize,
    is_last_pass: bool,
    has_learnt: bool,
    /// Set once it is clear that this pass gives no model. Any value may then have holes.
    pub allows_holes: bool,
}

impl Inference {
    /// Whether another pass will follow this one.
    pub fn is_learning(&self) -> bool {
        self.allows_holes && !self.is_last_pass
    }

    pub fn into_next(self) -> Self {
        let earlier_passes = self.earlier_passes + 1;
        let is_last_pass = !self.has_learnt || earlier_passes == MAX_LEARNING_PASSES;
        Self { types: self.types, earlier_passes, is_last_pass, ..Self::default() }
    }
}

impl Checker<'_> {
    /// The initial value of a variable whose type is not written, in the type that it has.
    pub fn inferred(&mut self, keyword: &str, name: &Name, value: Expr) -> Option<Expr> {
        if !has_hole(&value.ty) {
            self.inference.types.remove(&name.span);
            return Some(value);
        }
        let known = self.inference.types.entry(name.span).or_insert(HOLE);
        *known = refine(&value.ty, known);
        let ty = known.clone();
        self.inference.allows_holes |= has_hole(&ty) || !self.inference.is_last_pass;
        self.note_map_keys(&ty, name.span);
        let value = self.convert(value, &ty, &format_args!("`{}`", name.text))?;
        if has_hole(&ty) && self.inference.is_last_pass && !self.is_excused(name) {
            self.report(self.unknown_type(&format!("{keyword}{}", name.text), &value));
        }
        Some(value)
    }

    /// Takes note that `place` is used as, or is given, a value of this type.
    pub fn learn(&mut self, place: &Expr, ty: &Type) {
        if !self.inference.is_learning() {
            return;
        }
        let (declared, current) = match (&place.kind, self.body.agent) {
            (ExprKind::Index(base, _), _) if matches!(base.ty, Type::Map(..)) => {
                return self.learn(base, &map_of(HOLE, ty.clone()));
            }
            (ExprKind::Index(base, _), _) => return self.learn(base, &list_of(ty.clone())),
            (ExprKind::Unwrap(base), _) => return self.learn(base, &optional(ty.clone())),
            (ExprKind::Local(id), _) => {
                let local = &mut self.body.locals[id.0];
                (local.span, &mut local.ty)
            }
            (ExprKind::State(id), Some(agent)) => {
                let slot = &mut self.agents[agent.0].state.all[id.0];
                (slot.name.span, &mut slot.ty)
            }
            _ => return,
        };
        let Some(known) = self.inference.types.get_mut(&declared) else { return };
        let refined = refine(known, ty);
        if refined != *known && is_within_limit(&refined) {
            (*known, *current) = (refined.clone(), Some(refined));
            self.inference.has_learnt = true;
        }
    }
}
