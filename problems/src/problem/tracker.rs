//! Follows the values that agents publish, and reports their cost in the file's terms.
//!
//! The best cost must be one that the algorithm really reached, and not that of a round which only
//! some agents have finished. A model that calls `problem.next_round()` is scored by its `rounds`.
//! For any other, the costs that are `lasting` count.

use serde::Serialize;

use super::curve::Curve;
use super::lasting::Lasting;
use super::rounds::Rounds;
use super::score::{Score, UNASSIGNED};
use super::{Objective, Problem, Value};

/// The last assignment of a run.
#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    pub objective: Objective,
    /// Whether every variable has a value.
    pub complete: bool,
    pub feasible: bool,
    /// In the file's objective, if complete and feasible.
    pub cost: Option<f64>,
    /// The variables that have a value, in the file's order.
    pub assignment: Vec<(String, Value)>,
    pub checks: u64,
    pub nccc: u64,
    /// The best cost that counts, and the first time at which it was held.
    pub best_cost: Option<f64>,
    pub best_time_ns: Option<i64>,
    /// Why the cost is unknown, if a constraint that is evaluated on demand fails on this
    /// assignment.
    pub error: Option<String>,
    /// Times in ns at which the cost that counts changed, and to what. Thinned, but with the best
    /// and the last. From a point with the worst infinite cost on, there was none.
    pub curve: Vec<(i64, f64)>,
}

/// What an agent has done, of what the solution depends on.
#[derive(Clone, Copy, Debug, Serialize, serde::Deserialize)]
pub enum Move {
    /// The value must be in the variable's domain.
    Assign {
        variable: u32,
        value: u32,
    },
    NextRound,
    /// It has begun to wait for so many ns, above 0. This matters only where messages take no time.
    Wait(i64),
}

#[derive(Clone, Copy, PartialEq)]
enum Scoring {
    /// No more than this agent has assigned anything, so it knows each assignment whole.
    Alone(Option<u32>),
    Lasting,
    Rounds,
    /// `on finish` may still change the solution.
    Ended,
}

pub struct Tracker<'p> {
    problem: &'p Problem,
    scoring: Scoring,
    score: Score<'p>,
    /// When the assignment in `score` was made.
    time_ns: i64,
    rounds: Rounds,
    lasting: Lasting,
    curve: Curve,
}

impl<'p> Tracker<'p> {
    /// `delay_ns` is the least time that a message takes, or `None` if none takes any.
    pub fn new(problem: &'p Problem, delay_ns: Option<i64>) -> Self {
        Tracker {
            problem,
            scoring: Scoring::Alone(None),
            score: Score::new(problem),
            time_ns: 0,
            rounds: Rounds::new(problem.variables()),
            lasting: Lasting::new(delay_ns.unwrap_or(i64::MAX)),
            curve: Curve::default(),
        }
    }

    /// Moves must come in the order of their times.
    pub fn note(&mut self, agent: u32, time_ns: i64, what: Move) {
        match what {
            Move::Assign { variable, value } => {
                self.assign(agent, variable as usize, value, time_ns)
            }
            Move::NextRound if self.scoring == Scoring::Ended => {}
            Move::NextRound => {
                if std::mem::replace(&mut self.scoring, Scoring::Rounds) != Scoring::Rounds {
                    (self.score, self.curve) = (Score::new(self.problem), Curve::default());
                    (self.lasting, self.time_ns) = (Lasting::new(0), 0);
                }
                self.rounds.next_round(agent as usize, time_ns);
                self.score_whole_rounds();
            }
            Move::Wait(ns) => self.lasting.delay_ns = self.lasting.delay_ns.min(ns),
        }
    }

    fn assign(&mut self, agent: u32, variable: usize, value: u32, time_ns: i64) {
        debug_assert!((value as usize) < self.problem.domain(variable));
        if self.scoring != Scoring::Ended {
            self.rounds.assign(agent as usize, variable, value, time_ns);
        }
        if self.scoring == Scoring::Rounds || self.score.values[variable] == value {
            return;
        }
        if time_ns != self.time_ns {
            self.settle();
            self.time_ns = time_ns;
        }
        if let Scoring::Alone(author) = self.scoring {
            let is_alone = author.is_none_or(|author| author == agent);
            self.scoring = if is_alone { Scoring::Alone(Some(agent)) } else { Scoring::Lasting };
        }
        self.score.set(variable, value);
    }

    fn score_whole_rounds(&mut self) {
        while let Some(round) = self.rounds.pop_whole() {
            if !round.changes.is_empty() {
                round.changes.iter().for_each(|&(v, value)| self.score.set(v as usize, value));
                self.time_ns = self.time_ns.max(round.time_ns);
                self.settle();
            }
        }
    }

    /// Takes note of the assignment in `score`, and gives its cost.
    fn settle(&mut self) -> Option<f64> {
        let cost = self.score.cost();
        let minimised = cost.map_or(f64::INFINITY, |cost| self.problem.objective.to_minimise(cost));
        self.lasting.add((self.time_ns, minimised), &mut self.curve);
        if self.scoring != Scoring::Lasting {
            self.lasting.flush(&mut self.curve);
        }
        cost
    }

    /// After the last step, and before `on finish`.
    pub fn end(&mut self, time_ns: i64, is_cut_short: bool) {
        if self.scoring != Scoring::Rounds {
            return;
        }
        self.rounds.end(time_ns, is_cut_short);
        self.score_whole_rounds();
        if self.score.unassigned > 0 {
            // No round was whole, so the solution is what there is.
            let latest = self.rounds.latest.iter().enumerate();
            latest.for_each(|(variable, &value)| self.score.set(variable, value));
            self.time_ns = time_ns;
        }
        self.scoring = Scoring::Ended;
    }

    pub fn finish(mut self, checks: u64, nccc: u64) -> Solution {
        let (cost, problem) = (self.settle(), self.problem);
        self.lasting.flush(&mut self.curve);
        let in_files_terms = |(time_ns, cost)| (time_ns, problem.objective.to_minimise(cost));
        let best = self.curve.best.map(in_files_terms);
        let values = self.score.values.iter().enumerate();
        Solution {
            objective: problem.objective,
            complete: self.score.unassigned == 0,
            feasible: cost.is_some(),
            cost,
            assignment: values
                .filter(|&(_, &value)| value != UNASSIGNED)
                .map(|(v, &value)| (problem.name(v).to_owned(), problem.value(v, value)))
                .collect(),
            checks,
            nccc,
            best_cost: best.map(|(_, cost)| cost),
            best_time_ns: best.map(|(time_ns, _)| time_ns),
            error: self.score.error(),
            curve: self.curve.into_points().into_iter().map(in_files_terms).collect(),
        }
    }
}
