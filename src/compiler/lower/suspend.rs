//! Calls, and the operations that end a step.

use dcop_runtime::program::{Action, Arm, slot};

use super::builder::{Builder, Value};
use crate::compiler::diagnostic::Span;
use crate::compiler::ir::{Class, CompareOp, Context, End, Instr, Reg};
use crate::compiler::typed::{Expr, FunctionId, SelectArm, Stmt, StructId, Type};

impl Builder<'_, '_> {
    pub fn suspend(&mut self, action: Action, kept: Vec<Reg>, span: Span) {
        let (site, resume) = (self.unit.site(span, self.id), self.new_block());
        self.end(End::Suspend { action, site, kept, resume: Some(resume) }, resume);
    }

    pub fn suspend_on(&mut self, action: Action, operand: Reg, span: Span) {
        self.export(slot::HEAD, &[operand]);
        self.suspend(action, Vec::new(), span);
    }

    pub fn imported(&mut self, slot: usize, ty: &Type) -> Value {
        let value = self.fresh(ty);
        self.import(slot, &value);
        value
    }

    pub fn call(&mut self, function: FunctionId, arguments: &[Expr], expr: &Expr) -> Value {
        let arguments = self.operands(arguments).concat();
        self.call_with(function, arguments, expr)
    }

    pub fn call_with(&mut self, function: FunctionId, arguments: Value, expr: &Expr) -> Value {
        self.unit.uses[self.id.0].functions.push(function);
        self.count(1);
        self.guarded(Instr::Descend { levels: 0 }, expr.span);
        let result = self.fresh(&expr.ty);
        let in_memory = if let Some(entry) = self.unit.entries[function.0] {
            self.export_to(Context::Arguments, slot::VALUES, &arguments);
            self.suspend(Action::Call(entry), Vec::new(), expr.span);
            &result
        } else {
            let first = result.first().copied();
            self.guarded(
                Instr::Call { function, levels: 1, arguments, lent: 0, result: first },
                expr.span,
            );
            result.get(1..).unwrap_or_default()
        };
        self.import_from(Context::Results, slot::VALUES, in_memory);
        result
    }

    fn message_id(&self, ty: &Type) -> StructId {
        let Type::Struct(id) = ty else { unreachable!("a message is a struct") };
        *id
    }

    pub fn send(&mut self, message: &Expr, target: &Expr, after: Option<&Expr>, span: Span) {
        let operands = self.operands([message, target].into_iter().chain(after));
        for (slot, value) in [slot::MESSAGE, slot::HEAD, slot::AFTER].into_iter().zip(&operands) {
            self.export(slot, value);
        }
        let message = self.unit.messages[&self.message_id(&message.ty)];
        self.suspend(Action::Send { message, has_after: after.is_some() }, Vec::new(), span);
    }

    fn wait(&mut self, arms: &[(StructId, Option<&Expr>)], timeout: Option<&Expr>, span: Span) {
        let mut kept =
            self.operands(arms.iter().filter_map(|(_, from)| *from).chain(timeout)).concat();
        if timeout.is_some() {
            let duration = kept.split_off(kept.len() - 1);
            self.export(slot::HEAD, &duration);
        }
        let mut frame_words = 0..;
        let arm = |(message, from): &(StructId, Option<&Expr>)| Arm {
            message: self.unit.messages[message],
            from: from.and_then(|_| frame_words.next()),
        };
        let arms = arms.iter().map(arm).collect();
        self.suspend(Action::Wait { arms, has_timeout: timeout.is_some() }, kept, span);
    }

    pub fn receive(&mut self, from: Option<&Expr>, expr: &Expr) -> Value {
        self.wait(&[(self.message_id(&expr.ty), from)], None, expr.span);
        self.imported(slot::MESSAGE, &expr.ty)
    }

    pub fn select_arms(
        &mut self,
        arms: &[SelectArm],
        timeout: Option<&(Expr, Vec<Stmt>)>,
        span: Span,
    ) {
        let wanted: Vec<_> = arms.iter().map(|arm| (arm.message, arm.from.as_ref())).collect();
        self.wait(&wanted, timeout.map(|(duration, _)| duration), span);
        let (taken, done) = (self.register(Class::Int), self.new_block());
        self.import(slot::HEAD, &[taken]);
        for (at, arm) in arms.iter().enumerate() {
            let next_arm = self.new_block();
            if at + 1 < arms.len() || timeout.is_some() {
                let position = self.int(at as i64);
                let is_taken = self.test(CompareOp::Equal, taken, position);
                self.unless(is_taken, next_arm);
            }
            let sender = self.imported(slot::SENDER, &Type::Agent);
            self.bind(arm.sender, sender);
            let whole = self.imported(slot::MESSAGE, &Type::Struct(arm.message));
            self.bind(arm.whole, whole);
            self.block(&arm.body);
            self.end(End::Jump(done), next_arm);
        }
        self.block(timeout.map_or(&[], |(_, body)| body));
        self.end(End::Jump(done), done);
    }
}
