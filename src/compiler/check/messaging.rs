//! Checks sending and taking messages.

use super::body::Origin;
use super::checker::{Checker, Slots, Symbol};
use super::effects::{Effect, Fact};
use super::expression::all;
use super::index::Choice;
use super::statement::Flow;
use super::types::filled;
use crate::compiler::diagnostic::{Diagnostic, Span, wording};
use crate::compiler::syntax::ast;
use crate::compiler::typed::*;

impl<'a> Checker<'a> {
    /// The message that a handler, `receive`, `select` or `cancel` names.
    pub fn message(&mut self, path: &ast::Path, in_handler: bool) -> Option<StructId> {
        if self.has_enough_errors() {
            return None;
        }
        let name = &path.name;
        let entry = match &path.module {
            Some(module) => self.exported(module, name)?,
            None => match self.declared_in(name.span.file, &name.text) {
                Some(entry) => {
                    self.refer(name, entry.span);
                    entry
                }
                None => return self.unknown_message(name, in_handler),
            },
        };
        match entry.symbol {
            Symbol::Struct(id) if self.structs[id.0].is_message => Some(id),
            Symbol::Broken => None,
            symbol => self.fail(
                Diagnostic::error(format!(
                    "`{}` is {}, not a message",
                    name.text,
                    self.describe(symbol)
                ))
                .at(name.span, "")
                .also(entry.span, "declared here")
                .maybe_help(
                    matches!(symbol, Symbol::Struct(_))
                        .then_some("declare it with `message` in place of `struct`"),
                ),
            ),
        }
    }

    fn unknown_message<T>(&mut self, name: &ast::Name, in_handler: bool) -> Option<T> {
        if self.is_excused(name) {
            return None;
        }
        let is_message =
            |symbol| matches!(symbol, Symbol::Struct(id) if self.structs[id.0].is_message);
        let mut choices = self.declarations(name.span.file, |entry| is_message(entry.symbol));
        if in_handler {
            choices
                .push(Choice::word("start", "Runs at time zero, once the state is initialised."));
            choices.push(Choice::word("finish", "Runs when the whole run has ended."));
        }
        let advice = match name.text.as_str() {
            "init" | "setup" | "begin" | "run" if in_handler => Some("write `on start`".to_owned()),
            "end" | "exit" if in_handler => Some("write `on finish`".to_owned()),
            "start" | "finish" => None,
            text => wording::did_you_mean(text, choices.iter().map(|choice| choice.name.as_str())),
        };
        let advice = advice.or_else(|| self.in_a_module(name));
        let advice = advice
            .unwrap_or_else(|| format!("declare it outside the agents: `message {};`", name.text));
        let problem = Diagnostic::error(format!("there is no message named `{}`", name.text));
        self.unknown(name, problem.help(advice), choices, None)
    }

    /// Declares `sender`, the whole message and the bound fields, in that order, and returns
    /// the first two with the statements that bind the fields.
    pub fn bind_message(
        &mut self,
        trigger: &'a ast::Trigger,
        message: Option<StructId>,
    ) -> (LocalId, LocalId, Option<Vec<Stmt>>) {
        let at = trigger.message.span;
        let sender = self.body.add("sender", at, Some(Type::Agent), Origin::Sender);
        let whole = self.body.add("_", at, message.map(Type::Struct), Origin::Bound);
        let Some(binders) = &trigger.binders else { return (sender, whole, Some(vec![])) };
        let message = message.filter(|id| self.binds_every_field(*id, trigger, binders.len()));
        let mut seen = Slots::default();
        let named = binders.iter().enumerate().filter(|(_, binder)| binder.text != "_");
        let statements = all(named.map(|(position, binder)| {
            if let Some(first) = seen.add(binder, None) {
                self.defined_twice(binder, first);
            }
            let ty = message.and_then(|id| self.structs[id.0].fields.all[position].ty.clone());
            let local = self.declare_local(binder, ty.clone(), Origin::Bound);
            Some(Stmt::Let(
                local,
                Expr { kind: ExprKind::Bound(whole, position), ty: ty?, span: binder.span },
            ))
        }));
        (sender, whole, message.and(statements))
    }

    fn binds_every_field(&mut self, id: StructId, trigger: &ast::Trigger, bound: usize) -> bool {
        let info = &self.structs[id.0];
        if bound == info.declared.len() {
            return true;
        }
        let name = self.quote(trigger.message.span);
        let fields: Vec<_> = info.declared.iter().map(|field| field.name.text.as_str()).collect();
        let advice = match fields.len() {
            0 => format!("write `on {name}`; the sender is always there as `sender`"),
            _ => format!("write `on {name}({})`, with `_` for a field to skip", fields.join(", ")),
        };
        self.report(
            Diagnostic::error(format!("`{name}` has {}", wording::counted(fields.len(), "field")))
                .at(trigger.span, format!("this binds {bound}"))
                .help(advice),
        );
        false
    }

    pub fn send(
        &mut self,
        message: &'a ast::Expr,
        target: &'a ast::Expr,
        after: Option<&'a ast::Expr>,
        span: Span,
    ) -> Option<Stmt> {
        self.note(Fact::Does(Effect::Blocks, "send"), span);
        let message = self.value(message).and_then(|message| self.sendable(message));
        let target = self.expect(target, &Type::Agent, &"the target of a `send`");
        let after = self.expect_if_there(after, &Type::Time, "the delay");
        let ((message, id), target) = message.zip(target)?;
        self.note(Fact::Sends(id, self.agent_type(&target)), message.span.to(target.span));
        Some(Stmt::Send { message, target, after: after?, span })
    }

    /// The type of an agent that is written `Name`, `Name[i]` or, inside an agent, `self`.
    fn agent_type(&self, agent: &Expr) -> Option<AgentId> {
        match &agent.kind {
            ExprKind::SelfAgent => self.body.agent,
            ExprKind::SingleAgent(id) => Some(*id),
            ExprKind::Index(list, _) if let ExprKind::AllAgents(id) = list.kind => Some(id),
            _ => None,
        }
    }

    fn sendable(&mut self, value: Expr) -> Option<(Expr, StructId)> {
        let problem = Diagnostic::error("only a message can be sent")
            .at(value.span, format!("this is {}", self.a(&value.ty)));
        self.fail(match value.ty {
            Type::Struct(id) if self.structs[id.0].is_message => return Some((value, id)),
            Type::Struct(id) => problem
                .also(self.structs[id.0].name.span, "a struct")
                .help("declare it with `message` in place of `struct`"),
            Type::Optional(_) => problem.help(self.unwrap_advice(&value)),
            _ => problem.help(format!(
                "declare `message Note(value: {});` and send `Note({})`",
                self.show(&filled(&value.ty)),
                self.quote(value.span)
            )),
        })
    }

    pub fn cancel(&mut self, message: &ast::Path, span: Span) -> Option<Stmt> {
        self.note(Fact::Does(Effect::Cancels, "cancel"), span);
        Some(Stmt::Cancel(self.message(message, false)?, span))
    }

    /// The message that `receive` or an arm of `select` waits for, and whom it must come from.
    fn awaited(
        &mut self,
        path: &ast::Path,
        from: Option<&'a ast::Expr>,
    ) -> (Option<StructId>, Option<Option<Expr>>) {
        let message = self.message(path, false);
        let from = self.expect_if_there(from, &Type::Agent, "what follows `from`");
        let sender = from.iter().flatten().find_map(|from| self.agent_type(from));
        self.note(message.map_or(Fact::Unknown, |id| Fact::Receives(id, sender)), path.span);
        (message, from)
    }

    pub fn receive(
        &mut self,
        path: &ast::Path,
        from: Option<&'a ast::Expr>,
        span: Span,
    ) -> Option<(ExprKind, Type)> {
        self.note(Fact::Does(Effect::Blocks, "receive"), span);
        let (message, from) = self.awaited(path, from);
        Some((ExprKind::Receive { from: from?.map(Box::new) }, Type::Struct(message?)))
    }

    pub fn select(&mut self, arms: &'a [ast::SelectArm], span: Span) -> Flow<Stmt> {
        let keyword = Span { end: span.start + "select".len() as u32, ..span };
        self.note(Fact::Does(Effect::Blocks, "select"), keyword);
        let (mut typed_arms, mut timeouts, mut goes_on) = (vec![], vec![], false);
        for arm in arms {
            match arm {
                ast::SelectArm::Message { trigger, from, body } => {
                    let (arm, passes) =
                        self.scoped(|this| this.select_arm(trigger, from.as_ref(), body));
                    typed_arms.push(arm);
                    goes_on |= passes;
                }
                ast::SelectArm::Timeout { duration, body } => {
                    let checked = self.expect(duration, &Type::Time, &"a timeout");
                    let (body, passes) = self.block(body);
                    timeouts.push((duration.span, checked.zip(body)));
                    goes_on |= passes;
                }
            }
        }
        if typed_arms.is_empty() {
            let problem = Diagnostic::error("this `select` waits for no message")
                .at(keyword, "")
                .help("add an arm such as `on Ack { … }`; to let time pass, use `sleep`");
            return (self.fail(problem), true);
        }
        if let [(first, _), (second, _), ..] = timeouts[..] {
            let problem = Diagnostic::error("a `select` has at most one `timeout`")
                .at(second, "a second one")
                .also(first, "the first")
                .help("only the shorter could expire: write `timeout min(a, b)`");
            return (self.fail(problem), goes_on);
        }
        let timeout = timeouts.pop().map_or(Some(None), |(_, timeout)| timeout.map(Some));
        let arms = all(typed_arms.into_iter());
        (arms.zip(timeout).map(|(arms, timeout)| Stmt::Select { arms, timeout, span }), goes_on)
    }

    fn select_arm(
        &mut self,
        trigger: &'a ast::Trigger,
        from: Option<&'a ast::Expr>,
        body: &'a ast::Block,
    ) -> Flow<SelectArm> {
        let (message, from) = self.awaited(&trigger.message, from);
        let (sender, whole, bindings) = self.bind_message(trigger, message);
        let (statements, goes_on) = self.block(body);
        let body = bindings.zip(statements).map(|(mut body, statements)| {
            body.extend(statements);
            body
        });
        let parts = message.zip(from).zip(body);
        (
            parts.map(|((message, from), body)| SelectArm { message, from, sender, whole, body }),
            goes_on,
        )
    }
}
