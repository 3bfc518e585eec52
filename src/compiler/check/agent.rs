//! Checks an agent's state, handlers and settings.

use std::collections::HashMap;

use super::checker::Checker;
use super::effects::Context;
use super::expression::all;
use super::index::Kind;
use crate::compiler::diagnostic::{Diagnostic, Span};
use crate::compiler::syntax::ast::{self, MemberKind};
use crate::compiler::typed::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Event {
    Start,
    Finish,
    Message(StructId),
}

impl<'a> Checker<'a> {
    pub fn check_agent(&mut self, id: AgentId) {
        let mut handlers = Vec::new();
        let mut seen: HashMap<Event, Span> = HashMap::new();
        for member in &self.agents[id.0].declared.members {
            match &member.kind {
                MemberKind::Handler(trigger, block) => {
                    let event = self.event(trigger);
                    self.agents[id.0].may_accept_more |= event.is_none();
                    if let Some(first) = event.and_then(|event| seen.insert(event, trigger.span)) {
                        self.handled_twice(trigger, first);
                    }
                    handlers.push((event, trigger, block));
                }
                MemberKind::Settings(settings) => self.check_settings(settings, Some(id)),
                MemberKind::State(_) | MemberKind::Function(_) => {}
            }
        }
        let start = handlers.iter().position(|(event, ..)| *event == Some(Event::Start));
        self.check_start(
            id,
            start.map(|at| handlers.remove(at)).map(|(_, trigger, block)| (trigger, block)),
        );
        for (event, trigger, block) in handlers {
            self.check_handler(id, event, trigger, block);
        }
    }

    fn event(&mut self, trigger: &ast::Trigger) -> Option<Event> {
        let path = &trigger.message;
        let event = match (&path.module, path.name.text.as_str()) {
            (None, "start") => Event::Start,
            (None, "finish") => Event::Finish,
            _ => return self.message(path, true).map(Event::Message),
        };
        if trigger.binders.as_ref().is_some_and(|binders| !binders.is_empty()) {
            let name = &path.name.text;
            let problem = Diagnostic::error(format!("`on {name}` has no fields to bind"));
            return self
                .fail(problem.at(trigger.span, "").help(format!("write `on {name} {{ … }}`")));
        }
        Some(event)
    }

    fn handled_twice(&mut self, trigger: &ast::Trigger, first: Span) {
        self.report(
            Diagnostic::error(format!(
                "this agent has two handlers for `{}`",
                self.quote(trigger.message.span)
            ))
            .at(trigger.span, "the second")
            .also(first, "the first")
            .help("join them into one"),
        );
    }

    fn check_start(&mut self, id: AgentId, handler: Option<(&'a ast::Trigger, &'a ast::Block)>) {
        let function = self.agents[id.0].start;
        if let Some((trigger, _)) = handler {
            self.functions[function.0].span = trigger.span;
        }
        self.in_function(function, |this| {
            let count = this.agents[id.0].initialisers.len();
            let statements = all((0..count)
                .map(|state| this.fragment(move |this| this.initialise(id, StateId(state)))));
            let rest = handler.map_or(Some(vec![]), |(_, block)| this.block(block).0);
            Some(statements?.into_iter().chain(rest?).collect())
        });
    }

    fn initialise(&mut self, agent: AgentId, state: StateId) -> Option<Stmt> {
        let binding @ ast::Binding { name, ty, value, .. } =
            self.agents[agent.0].initialisers[state.0];
        if name.text == "sender" {
            self.report(
                Diagnostic::error("state cannot be named `sender`")
                    .at(name.span, "")
                    .note("every handler of a message binds that name")
                    .help("rename it, say to `last_sender`"),
            );
        }
        self.body.initialising = Some(state);
        let (ty, value) = self.restricted(Context::Initialiser(state), |this| {
            this.initial_value(binding.keyword(), name, ty.as_ref(), value)
        });
        self.body.initialising = None;
        self.define(name, Kind::State, self.summary(binding.keyword(), name, ty.as_ref()));
        self.inference.declare(name.span, ty.as_ref());
        self.agents[agent.0].state.all[state.0].ty = ty;
        Some(Stmt::InitState(state, value?))
    }

    fn check_handler(
        &mut self,
        agent: AgentId,
        event: Option<Event>,
        trigger: &'a ast::Trigger,
        block: &'a ast::Block,
    ) {
        let path = &trigger.message;
        let module =
            path.module.as_ref().map_or(String::new(), |module| format!("{}.", module.text));
        let function =
            self.add_function(format!("on {module}{}", path.name.text), trigger.span, Some(agent));
        let message = match event {
            Some(Event::Finish) => {
                self.agents[agent.0].finish = Some(function);
                return self.in_function(function, |this| {
                    this.restricted(Context::Finish, |this| this.block(block).0)
                });
            }
            Some(Event::Message(message)) => {
                self.agents[agent.0].handlers.push((message, function));
                Some(message)
            }
            Some(Event::Start) | None => None,
        };
        self.functions[function.0].parameters = vec![Some(Type::Agent), message.map(Type::Struct)];
        self.in_function(function, |this| {
            let (_, _, bindings) = this.bind_message(trigger, message);
            let (statements, _) = this.block(block);
            Some(bindings?.into_iter().chain(statements?).collect())
        });
    }
}
