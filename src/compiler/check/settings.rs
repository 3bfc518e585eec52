//! Checks the `simulation`, `network` and `sync` blocks.

use super::body::Origin;
use super::checker::Checker;
use super::effects::Context;
use super::index::{Choice, Target};
use super::types::optional;
use super::with_stack;
use crate::compiler::diagnostic::{Diagnostic, wording};
use crate::compiler::syntax::ast::{self, Name};
use crate::compiler::typed::{SettingKey as Key, *};

struct Row {
    block: &'static str,
    name: &'static str,
    key: Key,
    doc: &'static str,
}

const fn row(block: &'static str, name: &'static str, key: Key, doc: &'static str) -> Row {
    Row { block, name, key, doc }
}

#[rustfmt::skip]
const SETTINGS: [Row; 15] = [
    row("simulation", "clock", Key::Clock, "What a step costs: `cpu` (the default), `ops` or `free`."),
    row("simulation", "op_time", Key::OpTime, "What an operation costs under the `ops` clock. The default is `1ns`."),
    row("simulation", "until", Key::Until, "The simulated time at which the run ends. The default is no limit."),
    row("simulation", "seed", Key::Seed, "The int from which all draws derive. The default is 1."),
    row("network", "latency", Key::Latency, "The constant delay of every message between two agents. The default is `0s`."),
    row("network", "jitter", Key::Jitter, "A further delay, evaluated for each message. The default is `0s`."),
    row("network", "bandwidth", Key::Bandwidth, "Bytes a second, evaluated for each message. The default is `inf`."),
    row("network", "loss", Key::Loss, "The probability of losing a message, evaluated for each. The default is 0.0."),
    row("network", "fifo", Key::Fifo, "Whether messages between two agents keep their order. The default is `true`."),
    row("network", "reliable", Key::Reliable, "Whether a lost message is sent again until it arrives. The default is `false`."),
    row("network", "retry", Key::Retry, "The time after which a reliable link sends a lost message again. The default is twice the latency, or `1ms` without one."),
    row("sync", "protocol", Key::Protocol, "`sequential` (the default), `conservative`, `optimistic` or `probabilistic`."),
    row("sync", "window", Key::Window, "The arrivals that a forecast rests on: a count or a span of time. The default is 32."),
    row("sync", "advance", Key::Advance, "The probability of running an event past the forecast, or `adaptive` (the default)."),
    row("sync", "forecast", Key::Forecast, "`mean` (the default), `median`, `smoothing` or `autoregressive`."),
];

pub const PROTOCOLS: &[&str] = &["sequential", "conservative", "optimistic", "probabilistic"];

pub fn name_of(key: Key) -> &'static str {
    SETTINGS.iter().find(|row| row.key == key).map_or("", |row| row.name)
}

/// What is allowed, if the literal lies outside it. Other values are checked when they are known.
fn range_missed(key: Key, literal: &ExprKind) -> Option<&'static str> {
    let value = match literal {
        ExprKind::Int(value) => *value as f64,
        ExprKind::Float(value) => *value,
        ExprKind::Some(inner) => return range_missed(key, &inner.kind),
        _ => return None,
    };
    let is_probability = (0.0..=1.0).contains(&value);
    match key {
        Key::Until if value <= 0.0 => Some("a time above `0s`; leave it out for no limit"),
        Key::Retry if value <= 0.0 => Some("a time above `0s`"),
        Key::OpTime | Key::Latency if value < 0.0 => Some("a time of `0s` or more"),
        Key::Bandwidth if value <= 0.0 => Some("a number of bytes a second above 0, or `inf`"),
        Key::Window if value <= 0.0 => Some("a count of 1 or more, or a time above `0s`"),
        Key::Loss if !is_probability => Some("a probability from 0.0 to 1.0, so that 5% is `0.05`"),
        Key::Advance if !is_probability => Some("a probability from 0.0 to 1.0, or `adaptive`"),
        _ => None,
    }
}

impl<'a> Checker<'a> {
    pub fn check_settings(&mut self, settings: &'a ast::Settings, agent: Option<AgentId>) {
        let block = &settings.block;
        if agent.is_some() && block.text != "sync" {
            return self.report(
                Diagnostic::error(format!("`{}` applies to the whole model", block.text))
                    .at(block.span, "")
                    .help("move it out of the agent; only `sync` may stand inside one"),
            );
        }
        for (name, value) in &settings.entries {
            if let Some(row) = self.setting_row(block, name, agent)
                && self.meets_modules_needs(row, name, value)
            {
                self.check_setting(row, name, value, agent);
            }
        }
    }

    fn module_of(&self, name: &Name) -> Option<String> {
        self.files[name.span.file.0 as usize].prefix.strip_suffix('.').map(str::to_owned)
    }

    /// A module's settings say what it needs of the network, which the model must not take away.
    fn meets_modules_needs(&mut self, row: &Row, name: &Name, value: &ast::Expr) -> bool {
        let Some(module) = self.module_of(name) else { return true };
        if !matches!(row.key, Key::Fifo | Key::Reliable) || self.quote(value.span) != "true" {
            let problem = Diagnostic::error(format!("a module cannot set `{}` so", row.name))
                .at(name.span, "this file is imported as a module")
                .help(
                    "move it to the model; a module can only need `fifo: true` or `reliable: true`",
                );
            self.report(problem);
            return false;
        }
        let mut settings = self.settings.iter().filter(|setting| setting.key == row.key);
        // One module is enough to name. A value that is not known yet is checked when it is.
        if let (Some(own), None) = (settings.next(), settings.next())
            && self.quote(own.span) == "false"
        {
            let problem =
                Diagnostic::error(format!("the module `{module}` needs `{}: true`", row.name))
                    .at(own.span, "")
                    .also(name.span, "it says so here")
                    .help("remove this setting: without it the module can give a wrong answer");
            self.report(problem);
        }
        true
    }

    fn setting_row(
        &mut self,
        block: &Name,
        name: &Name,
        agent: Option<AgentId>,
    ) -> Option<&'static Row> {
        let Some(row) = SETTINGS.iter().find(|row| row.name == name.text) else {
            let rows = SETTINGS.iter().filter(|row| row.block == block.text);
            let choices = rows.map(|row| Choice::word(row.name, row.doc)).collect();
            let problem =
                Diagnostic::error(format!("`{}` has no setting `{}`", block.text, name.text));
            return self.unknown(name, problem, choices, Some("its settings are"));
        };
        self.index.uses.push((name.span, Target::Word(row.doc)));
        // The settings of one agent, and those of the model, are checked in one stretch.
        let mut own = self.settings.iter().rev().take_while(|setting| setting.agent == agent);
        let earlier =
            own.find(|setting| setting.key == row.key && setting.span.file == name.span.file);
        let problem = if row.block != block.text {
            Diagnostic::error(format!("`{}` is not a setting of `{}`", row.name, block.text))
                .help(format!("move it to `{} {{ … }}`", row.block))
        } else if row.key == Key::Protocol && agent.is_some() {
            Diagnostic::error("all agents run under one protocol")
                .help("set it in a `sync` block outside the agents")
        } else if let Some(earlier) = earlier {
            Diagnostic::error(format!("`{}` is set twice", row.name))
                .also(self.functions[earlier.value.0].span, "first set here")
                .help("remove one of them")
        } else {
            return Some(row);
        };
        self.fail(problem.at(name.span, ""))
    }

    fn check_setting(
        &mut self,
        row: &Row,
        name: &Name,
        value: &'a ast::Expr,
        agent: Option<AgentId>,
    ) {
        let function = self.add_function(format!("{}.{}", row.block, row.name), name.span, None);
        self.settings.push(Setting {
            key: row.key,
            agent,
            value: function,
            per_message: false,
            module: self.module_of(name),
            span: value.span,
        });
        self.in_function(function, |this| {
            let mut context = Context::ConstantSetting(row.key);
            if matches!(row.key, Key::Jitter | Key::Bandwidth | Key::Loss) {
                context = Context::MessageSetting(row.key);
                for endpoint in ["source", "target"] {
                    let is_hidden = this.declared_in(name.span.file, endpoint).is_some();
                    let endpoint = if is_hidden { "_" } else { endpoint };
                    this.body.add(endpoint, name.span, Some(Type::Agent), Origin::Endpoint);
                    this.functions[function.0].parameters.push(Some(Type::Agent));
                }
            }
            let value = this.restricted(context, |this| this.setting_value(row, value))?;
            if let Some(allowed) = range_missed(row.key, &value.kind) {
                let problem = Diagnostic::error(format!(
                    "`{}` cannot be {}",
                    row.name,
                    this.quote(value.span)
                ));
                return this.fail(problem.at(value.span, "").help(format!("it is {allowed}")));
            }
            this.functions[function.0].result = Some(value.ty.clone());
            Some(vec![Stmt::Return(Some(value))])
        });
    }

    fn setting_value(&mut self, row: &Row, value: &'a ast::Expr) -> Option<Expr> {
        let role = format!("`{}`", row.name);
        let ty = match row.key {
            Key::Clock => return self.choice(row, &["cpu", "ops", "free"], value),
            Key::Protocol => return self.choice(row, PROTOCOLS, value),
            Key::Forecast => {
                return self.choice(row, &["mean", "median", "smoothing", "autoregressive"], value);
            }
            Key::Window => {
                let value = self.value(value)?;
                if value.ty == Type::Time {
                    return Some(value);
                }
                return self.convert(value, &Type::Int, &"unless it is a time, `window`");
            }
            Key::Advance => {
                self.body.is_advance_setting = true;
                let value = self.value(value)?;
                if matches!(value.ty, Type::Optional(_)) {
                    return self.convert(value, &optional(Type::Float), &role);
                }
                let value =
                    self.convert(value, &Type::Float, &"unless it is `adaptive`, `advance`")?;
                return self.convert(value, &optional(Type::Float), &role);
            }
            Key::OpTime | Key::Until | Key::Latency | Key::Jitter | Key::Retry => Type::Time,
            Key::Bandwidth | Key::Loss => Type::Float,
            Key::Seed => Type::Int,
            Key::Fifo | Key::Reliable => Type::Bool,
        };
        self.expect(value, &ty, &role)
    }

    /// One of `words`, or an `if` that chooses among them.
    fn choice(&mut self, row: &Row, words: &[&str], value: &'a ast::Expr) -> Option<Expr> {
        let int = |kind| Expr { kind, ty: Type::Int, span: value.span };
        let problem =
            Diagnostic::error(format!("`{}` is {}", row.name, wording::quoted(words, "or")));
        match &value.without_parentheses().kind {
            ast::ExprKind::Name(name) => match words.iter().position(|word| *word == name.text) {
                Some(position) => Some(int(ExprKind::Int(position as i64))),
                None => {
                    let choices = words.iter().map(|word| Choice::word(word, row.doc)).collect();
                    self.unknown(name, problem, choices, None)
                }
            },
            ast::ExprKind::If { arms, otherwise } => with_stack(|| {
                let last = self.choice(row, words, otherwise);
                arms.iter().rfold(last, |otherwise, (condition, then)| {
                    let condition = self.scoped(|this| this.condition(condition)).map(Box::new);
                    let then = self.choice(row, words, then).map(Box::new);
                    Some(int(ExprKind::If {
                        condition: condition?,
                        then: then?,
                        otherwise: Box::new(otherwise?),
                    }))
                })
            }),
            ast::ExprKind::Broken => None,
            ast::ExprKind::Text(_) => {
                self.fail(problem.at(value.span, "").help("write the word without quotes"))
            }
            _ => self.fail(problem.at(value.span, "")),
        }
    }
}
