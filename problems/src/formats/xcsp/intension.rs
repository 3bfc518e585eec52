//! Constraints given by a rule: predicates, functions and global constraints.

use std::hash::BuildHasher;
use std::sync::Arc;

use crate::problem::{Cost, CostFunction, Domain, Objective};
use roxmltree::Node;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::element::{child, is, text_of};
use super::formula::{Formula, Operator, Undefined, words};
use crate::formats::listed::integers;
use crate::formats::source::quoted;
use crate::formats::spelling::hint;

/// An actual parameter.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Actual {
    /// By its place in the constraint's `scope`.
    Variable(usize),
    Constant(i64),
}

#[derive(Clone, Hash)]
pub(super) enum Rule {
    /// Hard if the formula is a condition, and otherwise the cost.
    Formula {
        formula: Arc<Formula>,
        hard: bool,
        size: u64,
    },
    AllDifferent,
}

impl Rule {
    fn of(formula: Formula) -> Rule {
        Rule::Formula {
            hard: formula.is_condition(),
            size: formula.size(),
            formula: Arc::new(formula),
        }
    }

    /// Reads a `<predicate>` or `<function>`, and counts its parameters.
    pub fn define(element: Node) -> Result<(Rule, usize), String> {
        let declared = child(element, "parameters").map(text_of).transpose()?.unwrap_or_default();
        let declared: Vec<&str> = declared.split_whitespace().collect();
        let mut formals = FxHashMap::default();
        for pair in declared.chunks(2) {
            let name = match pair {
                &[kind, name] if kind.eq_ignore_ascii_case("int") => name,
                _ => {
                    return Err(format!(
                        "a parameter is declared as `int NAME`, not {}",
                        quoted(&pair.join(" "))
                    ));
                }
            };
            if formals.insert(name, formals.len()).is_some() {
                return Err(format!("the parameter {} is declared twice", quoted(name)));
            }
        }
        let text = (child(element, "expression")
            .and_then(|expression| child(expression, "functional")))
        .ok_or("only an <expression> in <functional> notation is supported")?;
        let formula = Formula::parse(&text_of(text)?, &|name| formals.get(name).copied())?;
        match (is(element, "predicate"), formula.is_condition()) {
            (true, false) => {
                Err("a predicate must give true or false: a cost belongs in a <function>".into())
            }
            (false, true) => {
                Err("a function must give a number: a condition belongs in a <predicate>".into())
            }
            _ => Ok((Rule::of(formula), formals.len())),
        }
    }
}

/// Resolves the words of a constraint's `<parameters>`.
pub(super) struct Scope<'n>(FxHashMap<&'n str, usize>, usize);

impl<'n> Scope<'n> {
    pub fn new(names: &[&'n str]) -> Self {
        Scope(names.iter().copied().zip(0..).collect(), names.len())
    }

    /// A variable may be named like an integer, and then it wins.
    fn actual(&self, word: &str) -> Result<Actual, String> {
        (self
            .0
            .get(word)
            .map(|&place| Actual::Variable(place))
            .or_else(|| word.parse().ok().map(Actual::Constant)))
        .ok_or_else(|| {
            format!("the parameter {} is neither in the scope nor an integer", quoted(word))
        })
    }

    /// A plain list, in brackets or not. Without `<parameters>`, it is the scope itself.
    pub fn actuals(&self, constraint: Node) -> Result<Vec<Actual>, String> {
        let Some(parameters) = child(constraint, "parameters") else {
            return Ok((0..self.1).map(Actual::Variable).collect());
        };
        let text = text_of(parameters)?;
        let list =
            text.trim().strip_prefix('[').and_then(|list| list.strip_suffix(']')).unwrap_or(&text);
        list.split_whitespace().map(|word| self.actual(word)).collect()
    }

    pub fn global(&self, name: &str, constraint: Node) -> Result<(Rule, Vec<Actual>), String> {
        match name.to_ascii_lowercase().as_str() {
            "alldifferent" => Ok((Rule::AllDifferent, self.actuals(constraint)?)),
            "weightedsum" => self.weighted_sum(constraint),
            _ => Err(format!(
                "the global constraint {} is not supported{}",
                quoted(name),
                hint(name, ["allDifferent", "weightedSum"])
            )),
        }
    }

    fn weighted_sum(&self, constraint: Node) -> Result<(Rule, Vec<Actual>), String> {
        const USAGE: &str = "the parameters of weightedSum are written `[ {2 X} {3 Y} ] <le/> 10`";
        const MARKS: &[char] = &['[', ']', '{', '}'];
        let mut all = Vec::new();
        for node in child(constraint, "parameters").ok_or(USAGE)?.children() {
            if node.is_element() {
                all.push(node.tag_name().name());
            } else if node.is_text() {
                all.extend(words(node.text().unwrap_or_default(), MARKS));
            }
        }
        let ["[", terms @ .., "]", comparison, limit] = &all[..] else { return Err(USAGE.into()) };
        let comparison =
            Operator::named(comparison).filter(|operator| operator.compares()).ok_or(USAGE)?;
        let (mut actuals, mut products) = (Vec::new(), vec![Formula::Constant(0)]);
        for term in terms.chunks(4) {
            let ["{", weight, variable, "}"] = term else { return Err(USAGE.into()) };
            let weight = weight
                .parse()
                .map_err(|_| format!("the weight {} is not an integer", quoted(weight)))?;
            let factors = vec![Formula::Constant(weight), Formula::Parameter(actuals.len())];
            products.push(Formula::Apply(Operator::Mul, factors));
            actuals.push(self.actual(variable)?);
        }
        let sides =
            vec![Formula::Apply(Operator::Add, products), Formula::Parameter(actuals.len())];
        actuals.push(limit.parse().map(Actual::Constant).or_else(|_| self.actual(limit))?);
        Ok((Rule::of(Formula::Apply(comparison, sides)), actuals))
    }
}

pub(super) struct Intension {
    pub rule: Rule,
    pub actuals: Vec<Actual>,
    pub domains: Vec<Domain>,
    pub objective: Objective,
}

impl CostFunction for Intension {
    fn cost(&self, values: &[u32]) -> Result<Cost, String> {
        let values = integers(&self.domains, values);
        let value_of = |actual: &Actual| match *actual {
            Actual::Variable(place) => values[place],
            Actual::Constant(constant) => constant,
        };
        let mut parameters: SmallVec<[i64; 32]> = self.actuals.iter().map(value_of).collect();
        let allowed = match &self.rule {
            Rule::AllDifferent => {
                parameters.sort_unstable();
                parameters.is_sorted_by(|a, b| a < b)
            }
            Rule::Formula { formula, hard, .. } => match formula.evaluate(&parameters) {
                Ok(truth) if *hard => truth == 1,
                Ok(cost) => return Ok(cost.into()),
                Err(Undefined::DivisionByZero) => false,
                Err(Undefined::Unrepresentable) => {
                    return Err("a result is not an integer of 64 bits".into());
                }
            },
        };
        Ok(if allowed { 0.0 } else { self.objective.forbidden() }.into())
    }

    fn cost_and_work(&self, values: &[u32]) -> Result<(Cost, u64), String> {
        let size = if let Rule::Formula { size, .. } = self.rule { size } else { 0 };
        Ok((self.cost(values)?, 1 + (size + self.actuals.len() as u64) / 16))
    }

    fn never_negative(&self) -> bool {
        !matches!(self.rule, Rule::Formula { hard: false, .. })
    }

    fn fingerprint(&self) -> u64 {
        FxBuildHasher.hash_one((&self.rule, &self.actuals))
    }
}
