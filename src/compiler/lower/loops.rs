//! Loops and comprehensions.

use dcop_runtime::program::SMALL_BOUND;
use dcop_runtime::routine::Routine;

use super::builder::Builder;
use super::deeper;
use crate::compiler::builtin::Builtin;
use crate::compiler::diagnostic::Span;
use crate::compiler::ir::{BlockId, CompareOp, End, Instr, Reg, Wrapping};
use crate::compiler::typed::{BinaryOp, Condition, Each, Expr, ExprKind, Stmt, Type};

impl Builder<'_, '_> {
    /// The bounds of `a..b` or of a type's agents, without building the list.
    pub fn as_range(&mut self, list: &Expr) -> Option<(Reg, Reg)> {
        match &list.kind {
            ExprKind::Range(start, end) => {
                let (start, end) = self.pair(start, end);
                Some((start[0], end[0]))
            }
            ExprKind::AllAgents(agents) => {
                let (first, count) = self.members(*agents);
                Some((first, self.wrapping(Wrapping::Add, first, count)))
            }
            _ => None,
        }
    }

    /// `turn` gets the blocks for `continue` and `break`; `advance` runs between turns.
    fn repeat(
        &mut self,
        span: Span,
        is_finite: bool,
        turn: impl FnOnce(&mut Self, [BlockId; 2]),
        advance: impl FnOnce(&mut Self),
    ) {
        let [head, next, exit] = [(); 3].map(|()| self.new_block());
        self.end(End::Jump(head), head);
        self.loops.push([next, exit]);
        turn(self, [next, exit]);
        self.loops.pop();
        self.end(End::Jump(next), next);
        advance(self);
        self.guarded(Instr::Poll, span);
        self.function.blocks[next.0].finite_exit = is_finite.then_some(exit);
        self.end(End::Jump(head), exit);
    }

    pub fn while_loop(&mut self, condition: Option<&Condition>, body: &[Stmt], span: Span) {
        let turn = |this: &mut Self, [_, exit]: [BlockId; 2]| {
            if let Some(condition) = condition {
                this.condition(condition, exit);
            }
            this.count(1);
            this.block(body);
        };
        self.repeat(span, false, turn, |_| ());
    }

    /// `body` gets the block for `continue`.
    pub fn for_each(&mut self, each: &Each, body: impl FnOnce(&mut Self, BlockId)) {
        let (collection, bounds) = match self.as_range(&each.source) {
            Some((start, end)) => (None, self.snapshot(vec![start, end])),
            None => {
                let collection = self.snapshot_of(&each.source)[0];
                (
                    Some(collection),
                    vec![self.int(0), self.size(collection, &each.source.ty, each.span)],
                )
            }
        };
        let (counter, end) = (bounds[0], bounds[1]);
        let turn = |this: &mut Self, [next, exit]: [BlockId; 2]| {
            let goes_on = this.test(CompareOp::Less, counter, end);
            this.unless(goes_on, exit);
            this.count(1);
            let item = collection
                .map_or_else(|| vec![counter], |collection| this.item(each, collection, counter));
            this.bind(each.item, item);
            body(this, next);
        };
        let advance = |this: &mut Self| {
            let one = this.int(1);
            this.emit(Instr::Wrapping { op: Wrapping::Add, dst: counter, a: counter, b: one });
        };
        let is_finite = self.is_modest(&each.source);
        self.repeat(each.span, is_finite, turn, advance);
    }

    /// The loop holds its collection, so the items can be views even across a suspension.
    fn item(&mut self, each: &Each, collection: Reg, rank: Reg) -> Vec<Reg> {
        let item_type = &self.source.locals[each.item.0].ty;
        let Type::Map(_, value_type) = &each.source.ty else {
            let at = self.element(collection, rank, item_type);
            return self.load(at, item_type);
        };
        let entry = self.locate(Routine::MAP_ENTRY, &[collection, rank], each.span);
        let key = self.load(entry, item_type);
        if let Some(local) = each.value {
            let value = self.load(entry.plus(key.len()), value_type);
            self.bind(local, value);
        }
        key
    }

    pub fn size(&mut self, collection: Reg, ty: &Type, span: Span) -> Reg {
        match ty {
            Type::Map(..) => self.routine(Routine::MAP_LEN, &[collection], &Type::Int, span)[0],
            _ => self.length(collection),
        }
    }

    pub fn comprehension(
        &mut self,
        element: &Expr,
        each: &Each,
        filter: Option<&Expr>,
        expr: &Expr,
    ) -> Reg {
        let list = self.accumulator(&expr.ty);
        self.for_each(each, |this, next| {
            if let Some(filter) = filter {
                this.holds(filter, next);
            }
            let value = this.expr(element);
            this.push(list, &value, &element.ty, expr.span);
        });
        list
    }

    /// Whether a loop over it has no more turns than something in memory has elements, or than
    /// a number that the kernel can see to be small.
    fn is_modest(&mut self, source: &Expr) -> bool {
        let ExprKind::Range(start, end) = &source.kind else { return true };
        self.is_small(start) && self.is_small(end)
    }

    fn is_small(&mut self, bound: &Expr) -> bool {
        use Builtin::{Constraints, Domain, ListLen, MapLen, Variables};
        match &bound.kind {
            ExprKind::Int(value) => value.unsigned_abs() <= SMALL_BOUND,
            ExprKind::Builtin(ListLen | MapLen | Domain | Variables | Constraints, _) => true,
            ExprKind::Global(global) => {
                self.unit.loop_bounds.push(self.unit.global_words[global.0]);
                true
            }
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, left, right) => {
                deeper(|| self.is_small(left) && self.is_small(right))
            }
            _ => false,
        }
    }
}
