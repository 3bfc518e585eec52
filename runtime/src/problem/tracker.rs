//! Follows the values that agents publish, and reports their cost in the file's terms.

use serde::{Serialize, Serializer};

use super::relation::Tuple;
use super::{Cost, Objective, Problem, Value};
use crate::metric::ExactSum;

const UNASSIGNED: u32 = u32::MAX;
const MAX_CURVE_POINTS: usize = 4096;

/// The last assignment of a run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Solution {
    pub objective: Objective,
    /// Whether every variable has a value.
    pub complete: bool,
    pub feasible: bool,
    /// In the file's objective, if complete and feasible.
    pub cost: Option<f64>,
    /// The variables that have a value, in the file's order.
    #[serde(serialize_with = "as_map")]
    pub assignment: Vec<(String, Value)>,
    pub checks: u64,
    pub nccc: u64,
    /// The best cost of a complete and feasible assignment held at the end of any simulated time,
    /// and the first such time.
    pub best_cost: Option<f64>,
    pub best_time_ns: Option<i64>,
    /// Why the cost is unknown, if a constraint that is evaluated on demand fails on this
    /// assignment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Times in ns at which the cost of a feasible assignment changed, and to what. Thinned, but
    /// with the best and the last.
    #[serde(skip)]
    pub curve: Vec<(i64, f64)>,
}

fn as_map<S: Serializer>(pairs: &[(String, Value)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}

/// Takes `problem.assign` calls in order. Costs are brought up to date once for each simulated time
/// at which a value changed.
pub struct Tracker<'p> {
    problem: &'p Problem,
    values: Vec<u32>,
    unassigned: usize,
    time_ns: i64,
    /// The constraints whose entry in `costs` is out of date, as a list and as flags.
    stale: Vec<u32>,
    is_stale: Vec<bool>,
    costs: Vec<Cost>,
    /// The sum of the finite `costs`, and the number of the others.
    total: ExactSum,
    violated: usize,
    cost: Option<f64>,
    best: Option<(i64, f64)>,
    curve: Curve,
}

impl<'p> Tracker<'p> {
    pub fn new(problem: &'p Problem) -> Self {
        let constraints = problem.constraints();
        Tracker {
            problem,
            values: vec![UNASSIGNED; problem.variables()],
            unassigned: problem.variables(),
            time_ns: 0,
            stale: (0..constraints as u32).collect(),
            is_stale: vec![true; constraints],
            costs: vec![Cost::default(); constraints],
            total: ExactSum::default(),
            violated: 0,
            cost: None,
            best: None,
            curve: Curve::default(),
        }
    }

    /// `value` must be in the variable's domain, and `time_ns` no earlier than in the call before.
    pub fn assign(&mut self, variable: usize, value: usize, time_ns: i64) {
        debug_assert!(value < self.problem.domain(variable));
        if self.values[variable] == value as u32 {
            return;
        }
        if time_ns != self.time_ns {
            self.settle();
            self.time_ns = time_ns;
        }
        if std::mem::replace(&mut self.values[variable], value as u32) == UNASSIGNED {
            self.unassigned -= 1;
        }
        for &constraint in self.problem.constraints_on(variable) {
            if !std::mem::replace(&mut self.is_stale[constraint as usize], true) {
                self.stale.push(constraint);
            }
        }
    }

    pub fn finish(mut self, checks: u64, nccc: u64) -> Solution {
        self.settle();
        let problem = self.problem;
        let assigned = self.values.iter().enumerate().filter(|&(_, &value)| value != UNASSIGNED);
        let failed = self.costs.iter().position(|cost| cost.rounded.is_nan());
        Solution {
            objective: problem.objective,
            complete: self.unassigned == 0,
            feasible: self.cost.is_some(),
            cost: self.cost,
            assignment: assigned
                .map(|(v, &value)| (problem.name(v).to_owned(), problem.value(v, value)))
                .collect(),
            checks,
            nccc,
            best_cost: self.best.map(|(_, cost)| cost),
            best_time_ns: self.best.map(|(time_ns, _)| time_ns),
            error: failed.and_then(|constraint| self.evaluate(constraint).err()),
            curve: self.curve.into_points(self.best),
        }
    }

    fn evaluate(&self, constraint: usize) -> Result<Cost, String> {
        let values: Tuple =
            self.problem.scope(constraint).iter().map(|&v| self.values[v as usize]).collect();
        Ok(self.problem.original_cost(constraint, &values)?.0)
    }

    /// Takes note of the assignment held at the end of the current time.
    fn settle(&mut self) {
        if self.unassigned > 0 {
            return;
        }
        while let Some(constraint) = self.stale.pop() {
            let constraint = constraint as usize;
            self.is_stale[constraint] = false;
            let new = self.evaluate(constraint).unwrap_or(f64::NAN.into());
            let old = std::mem::replace(&mut self.costs[constraint], new);
            if new != old {
                self.count(new, 1);
                self.count(old, -1);
            }
        }
        self.cost = (self.violated == 0 && self.is_below_bound()).then(|| self.total.rounded());
        if let Some(cost) = self.cost {
            let objective = self.problem.objective;
            if self
                .best
                .is_none_or(|(_, best)| objective.to_minimise(cost) < objective.to_minimise(best))
            {
                self.best = Some((self.time_ns, cost));
            }
            self.curve.add(self.time_ns, cost);
        }
    }

    fn count(&mut self, cost: Cost, sign: i8) {
        if cost.rounded.is_finite() {
            self.total.add(cost.rounded * f64::from(sign));
            self.total.add(cost.remainder * f64::from(sign));
        } else {
            self.violated = self.violated.wrapping_add_signed(sign.into());
        }
    }

    fn is_below_bound(&mut self) -> bool {
        let Some(bound) = self.problem.upper_bound else { return true };
        self.count(bound.into(), -1);
        let below = self.total.rounded() < 0.0;
        self.count(bound.into(), 1);
        below
    }
}

/// Keeps one change of cost in every `2^halvings`.
#[derive(Default)]
struct Curve {
    points: Vec<(i64, f64)>,
    last: Option<(i64, f64)>,
    changes: u64,
    halvings: u32,
}

impl Curve {
    fn add(&mut self, time_ns: i64, cost: f64) {
        if self.last.is_some_and(|(_, last)| last == cost) {
            return;
        }
        if self.points.len() == MAX_CURVE_POINTS {
            self.points = self.points.iter().copied().step_by(2).collect();
            self.halvings += 1;
        }
        if self.changes.trailing_zeros() >= self.halvings {
            self.points.push((time_ns, cost));
        }
        self.changes += 1;
        self.last = Some((time_ns, cost));
    }

    fn into_points(mut self, best: Option<(i64, f64)>) -> Vec<(i64, f64)> {
        self.points.extend([best, self.last].into_iter().flatten());
        self.points.sort_by_key(|&(time_ns, _)| time_ns);
        self.points.dedup();
        self.points
    }
}
