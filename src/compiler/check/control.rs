//! Checks branches and loops, and whether control can pass beyond them.

use std::collections::HashMap;

use super::checker::Checker;
use super::expression::all;
use super::statement::Flow;
use crate::compiler::diagnostic::{Diagnostic, Span, wording};
use crate::compiler::syntax::ast;
use crate::compiler::typed::*;

/// A value that an arm of `match` names.
#[derive(PartialEq, Eq, Hash)]
enum Case {
    Number(i64),
    Text(String),
}

/// What the arms of a `match` have covered so far, and where.
#[derive(Default)]
struct Covered {
    cases: HashMap<Case, Span>,
    rest: Option<Span>,
}

impl<'a> Checker<'a> {
    pub fn if_statement(
        &mut self,
        arms: &'a [(ast::Condition, ast::Block)],
        otherwise: Option<&'a ast::Block>,
    ) -> Flow<Stmt> {
        let mut goes_on = false;
        let arms = all(arms.iter().map(|(condition, block)| {
            let (condition, (then, passes)) = self.scoped(|this| {
                (this.fragment(|this| this.condition(condition)), this.block(block))
            });
            goes_on |= passes;
            condition.zip(then)
        }));
        let (otherwise, passes) = otherwise.map_or((Some(vec![]), true), |block| self.block(block));
        let chain = arms.zip(otherwise).and_then(|(arms, last)| {
            let nest = |otherwise, (condition, then)| vec![Stmt::If { condition, then, otherwise }];
            arms.into_iter().rfold(last, nest).pop()
        });
        (chain, goes_on || passes)
    }

    /// The body, and whether a `break` leaves it.
    fn loop_body(&mut self, body: &'a ast::Block) -> Flow<Vec<Stmt>> {
        self.body.loops.push(false);
        let (body, _) = self.block(body);
        (body, self.body.loops.pop() == Some(true))
    }

    pub fn while_loop(
        &mut self,
        condition: Option<&'a ast::Condition>,
        body: &'a ast::Block,
        span: Span,
    ) -> Flow<Stmt> {
        let condition = condition.filter(|condition| {
            condition.binder.is_some()
                || !matches!(condition.value.without_parentheses().kind, ast::ExprKind::Bool(true))
        });
        self.scoped(|this| {
            let checked = condition.map_or(Some(None), |condition| {
                this.fragment(|this| this.condition(condition)).map(Some)
            });
            let (body, breaks) = this.loop_body(body);
            let typed =
                checked.zip(body).map(|(condition, body)| Stmt::While { condition, body, span });
            let may_end =
                condition.is_some() && (typed.is_some() || !this.is_misspelt_true(condition));
            (typed, breaks || may_end)
        })
    }

    fn is_misspelt_true(&self, condition: Option<&ast::Condition>) -> bool {
        condition.is_some_and(|condition| matches!(self.quote(condition.value.span), "True" | "1"))
    }

    pub fn for_loop(&mut self, each: &'a ast::Each, body: &'a ast::Block) -> Option<Stmt> {
        let (each, (body, _)) =
            self.scoped(|this| (this.fragment(|this| this.each(each)), this.loop_body(body)));
        Some(Stmt::For { each: each?, body: body? })
    }

    pub fn leave_loop(&mut self, statement: Stmt, span: Span) -> Option<Stmt> {
        let is_break = matches!(statement, Stmt::Break);
        let Some(breaks) = self.body.loops.last_mut() else {
            let word = if is_break { "break" } else { "continue" };
            return self.fail(
                Diagnostic::error(format!("this `{word}` is not inside a loop")).at(span, "").help(
                    "`return;` leaves a handler or function; an arm of `match` ends by itself",
                ),
            );
        };
        *breaks |= is_break;
        Some(statement)
    }

    pub fn match_statement(
        &mut self,
        value: &'a ast::Expr,
        arms: &'a [(Vec<ast::Expr>, ast::Block)],
    ) -> Flow<Stmt> {
        let value = self.value(value).and_then(|value| self.matchable(value));
        let ty = value.as_ref().map(|value| &value.ty);
        let mut covered = Covered::default();
        let mut goes_on = false;
        let mut patterns_are_known = true;
        let arms = all(arms.iter().map(|(patterns, block)| {
            let patterns = self.patterns(patterns, ty, &mut covered);
            patterns_are_known &= patterns.is_some();
            let (body, passes) = self.block(block);
            goes_on |= passes;
            Some(MatchArm { patterns: patterns?, body: body? })
        }));
        let value = value.filter(|value| {
            patterns_are_known && self.require_exhaustive(value, &covered).is_some()
        });
        (value.zip(arms).map(|(value, arms)| Stmt::Match { value, arms }), goes_on)
    }

    fn matchable(&mut self, value: Expr) -> Option<Expr> {
        let advice = match value.ty {
            Type::Enum(_) | Type::Int | Type::Bool | Type::String => return Some(value),
            Type::Optional(_) => {
                format!("write `if let value = {} {{ … }} else {{ … }}`", self.quote(value.span))
            }
            _ => "compare it with `if` and `else if`".to_owned(),
        };
        self.fail(
            Diagnostic::error("`match` works on an enum, an int, a bool or a string")
                .at(value.span, format!("this is {}", self.a(&value.ty)))
                .help(advice),
        )
    }

    fn patterns(
        &mut self,
        patterns: &'a [ast::Expr],
        ty: Option<&Type>,
        covered: &mut Covered,
    ) -> Option<Vec<Expr>> {
        let ty = ty?;
        let is_rest = |pattern: &ast::Expr| pattern.as_name().is_some_and(|name| name.text == "_");
        let values = patterns.iter().filter(|pattern| !is_rest(pattern));
        let values = all(values.map(|pattern| self.pattern(pattern, ty, covered)));
        match patterns.iter().find(|pattern| is_rest(pattern)) {
            Some(rest) => {
                let earlier = covered.rest.replace(rest.span);
                self.never_matches(rest.span, earlier);
                values.map(|_| vec![])
            }
            None => values,
        }
    }

    fn pattern(
        &mut self,
        pattern: &'a ast::Expr,
        ty: &Type,
        covered: &mut Covered,
    ) -> Option<Expr> {
        let value = self.value(pattern)?;
        let case = match &value.kind {
            ExprKind::Int(number) => Case::Number(*number),
            ExprKind::Bool(truth) => Case::Number(i64::from(*truth)),
            ExprKind::Text(text) => Case::Text(text.clone()),
            other => {
                let advice = match other {
                    ExprKind::Binary(BinaryOp::BitOr, ..) => {
                        "separate the values with commas: `1, 2 => { … }`"
                    }
                    _ => "to compare with a variable or a range, use `if`",
                };
                let problem =
                    Diagnostic::error("an arm of `match` needs a literal, an enum's value or `_`");
                return self.fail(problem.at(pattern.span, "").help(advice));
            }
        };
        let value = self.convert(value, ty, &"like the matched value, this")?;
        let earlier = covered.cases.insert(case, value.span).or(covered.rest);
        self.never_matches(value.span, earlier);
        Some(value)
    }

    fn never_matches(&mut self, pattern: Span, earlier: Option<Span>) {
        if let Some(earlier) = earlier {
            self.report(
                Diagnostic::warning("this case is never reached")
                    .at(pattern, "")
                    .also(earlier, "this earlier one takes it")
                    .help("the first arm that fits runs: remove this one, or move it up"),
            );
        }
    }

    fn require_exhaustive(&mut self, value: &Expr, covered: &Covered) -> Option<()> {
        if covered.rest.is_some() {
            return Some(());
        }
        let names: Vec<_> = match value.ty {
            Type::Bool => vec!["false".to_owned(), "true".to_owned()],
            Type::Enum(id) => {
                let (owner, variants) = (self.show(&value.ty), &self.enums[id.0].variants.all);
                variants.iter().map(|variant| format!("{owner}.{}", variant.name.text)).collect()
            }
            _ => {
                return self.fail(
                    Diagnostic::error(format!(
                        "this `match` does not cover every `{}`",
                        self.show(&value.ty)
                    ))
                    .at(value.span, "")
                    .help("add a last arm for the rest: `_ => { … }`"),
                );
            }
        };
        let missing =
            (0..).zip(names).filter(|(case, _)| !covered.cases.contains_key(&Case::Number(*case)));
        let missing: Vec<_> = missing.map(|(_, name)| name).collect();
        let Some(first) = missing.first() else { return Some(()) };
        self.fail(
            Diagnostic::error(format!(
                "this `match` has no arm for {}",
                wording::quoted(&missing, "or")
            ))
            .at(value.span, "")
            .help(format!("add `{first} => {{ … }}`, or `_ => {{ … }}` for all the rest")),
        )
    }
}
