//! Assignments that derive a list or a string from the one that they replace, such as
//! `queue = queue[1..n] + [next]`.
//!
//! Read as it is written, the value would be a copy, since the place still holds the old list. So
//! the operands are evaluated first, and the list is then cut and extended where it is.

use dcop_runtime::routine::Routine;

use super::builder::Builder;
use super::deeper;
use super::expr::disturbs;
use crate::compiler::typed::{BinaryOp, Expr, ExprKind, Type};

impl Builder<'_, '_> {
    /// Gives whether `place = value` is of that kind, and has been lowered.
    pub fn assign_in_place(&mut self, place: &Expr, value: &Expr) -> bool {
        if !matches!(place.ty, Type::List(_) | Type::String) {
            return false;
        }
        let (mut head, mut tails) = (value, Vec::new());
        while let ExprKind::Binary(BinaryOp::Add, left, tail) = &head.kind {
            tails.push((&**tail, head.span));
            head = left;
        }
        let (old, bounds) = match &head.kind {
            ExprKind::Slice { list, start, end } => (&**list, vec![&**start, end]),
            _ => (head, Vec::new()),
        };
        let mut operands = bounds.iter().chain(tails.iter().map(|(tail, _)| tail));
        if !is_same(place, old) || operands.any(|operand| disturbs(operand)) {
            return false;
        }

        // It is read as well, for its errors and its operations.
        let old = self.word(old);
        let bounds = Vec::from_iter(bounds.into_iter().flat_map(|bound| self.snapshot_of(bound)));
        if !bounds.is_empty() && !tails.is_empty() {
            let operands = [old, bounds[0], bounds[1]];
            self.routine(Routine::CHECK_SLICE, &operands, &Type::Unit, head.span);
        }
        let tails = tails.into_iter().rev().map(|(tail, span)| (self.snapshot_of(tail)[0], span));
        let tails = Vec::from_iter(tails);

        let location = self.open(place);
        if !bounds.is_empty() {
            let slice = self.update(&location, |this, list| {
                this.change(Routine::SLICE, list, &bounds, head.span)
            });
            self.charge(Routine::CHARGE_SIZE, slice);
        }
        for &(tail, span) in &tails {
            let joined =
                self.update(&location, |this, list| this.extend(list, tail, &place.ty, span));
            self.charge(Routine::CHARGE_SIZE, joined);
        }
        self.count(1 + u32::from(!bounds.is_empty()) + tails.len() as u32);
        true
    }
}

/// Whether the two are sure to have one value, and to name one place if they are places.
fn is_same(first: &Expr, second: &Expr) -> bool {
    use ExprKind::*;
    deeper(|| match (&first.kind, &second.kind) {
        (Int(a), Int(b)) => a == b,
        (Bool(a), Bool(b)) => a == b,
        (Text(a), Text(b)) => a == b,
        (Local(a), Local(b)) => a == b,
        (State(a), State(b)) => a == b,
        (Global(a), Global(b)) => a == b,
        (SelfAgent, SelfAgent) => true,
        (AgentId(a), AgentId(b)) | (AgentIndex(a), AgentIndex(b)) | (Unwrap(a), Unwrap(b)) => {
            is_same(a, b)
        }
        (Field(a, x), Field(b, y)) => x == y && is_same(a, b),
        (Index(a, x), Index(b, y)) => is_same(a, b) && is_same(x, y),
        (Binary(op, a, x), Binary(other, b, y)) => op == other && is_same(a, b) && is_same(x, y),
        _ => false,
    })
}
