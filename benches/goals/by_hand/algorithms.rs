//! The arithmetic of DSA, GDBA and damped Max-Sum over plain arrays, without agents or messages:
//! the limit on a model's speed. The problem has binary constraints on domains of ten values.

use std::array::from_fn;

use dcop_problems::problem::{Move, Problem, Tracker};
use dcop_problems::table::Unlimited;
use dcop_runtime::draw::{Purpose, Stream};

use crate::Fallible;

const VALUES: usize = 10;
const MOVE_CHANCE: f64 = 0.7;
const DAMPING: f64 = 0.5;

/// A cost for each value.
type Costs = [f64; VALUES];

struct Edge {
    ends: [usize; 2],
    /// By the first end's value, and then the second's.
    costs: [Costs; VALUES],
}

pub struct Search {
    edges: Vec<Edge>,
    values: Vec<usize>,
    /// By variable.
    local: Vec<Costs>,
    /// These three are by edge, and then by end.
    weights: Vec<[f64; 2]>,
    to_factor: Vec<[Costs; 2]>,
    to_variable: Vec<[Costs; 2]>,
    draws: Stream,
}

#[derive(Clone, Copy)]
pub enum Algorithm {
    Dsa,
    Gdba,
    MaxSum,
}

impl Algorithm {
    pub fn named(name: &str) -> Option<Algorithm> {
        match name {
            "dsa" => Some(Algorithm::Dsa),
            "gdba" => Some(Algorithm::Gdba),
            "maxsum" => Some(Algorithm::MaxSum),
            _ => None,
        }
    }
}

fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline(always)]
fn least(costs: Costs) -> f64 {
    // By halves, so that it runs on vectors.
    let halves: [f64; VALUES / 2] = from_fn(|at| lesser(costs[at], costs[at + VALUES / 2]));
    halves.into_iter().fold(f64::INFINITY, lesser)
}

#[inline(always)]
fn argmin(costs: &Costs) -> usize {
    (1..VALUES).fold(0, |best, at| if costs[at] < costs[best] { at } else { best })
}

impl Edge {
    fn cost(&self, values: &[usize]) -> f64 {
        self.costs[values[self.ends[0]]][values[self.ends[1]]]
    }
}

impl Search {
    pub fn new(problem: &Problem) -> Fallible<Search> {
        let edge = |constraint| -> Fallible<Edge> {
            let table = problem.table(constraint, &mut Unlimited)?;
            let (&[first, second], true) = (&table.scope[..], table.sizes == [VALUES as u32; 2])
            else {
                return Err(format!("constraint {constraint} is not {VALUES} by {VALUES}").into());
            };
            let costs = table.cells.as_chunks().0.try_into()?;
            Ok(Edge { ends: [first as usize, second as usize], costs })
        };
        let (variables, edges) = (problem.variables(), problem.constraints());
        Ok(Search {
            edges: (0..edges).map(edge).collect::<Fallible<_>>()?,
            values: vec![0; variables],
            local: vec![Costs::default(); variables],
            weights: vec![[1.0; 2]; edges],
            to_factor: vec![Default::default(); edges],
            to_variable: vec![Default::default(); edges],
            draws: Stream::new(1, Purpose::Agent, "Variable", 0),
        })
    }

    /// Gives the best assignment that a round has ended with.
    pub fn run(&mut self, algorithm: Algorithm, rounds: u32) -> Vec<usize> {
        #[cfg(target_arch = "x86_64")]
        #[allow(unsafe_code)]
        if is_x86_feature_detected!("avx2") {
            #[target_feature(enable = "avx2")]
            fn on_wide_vectors(
                search: &mut Search,
                algorithm: Algorithm,
                rounds: u32,
            ) -> Vec<usize> {
                search.rounds(algorithm, rounds)
            }
            // SAFETY: the processor has these instructions.
            return unsafe { on_wide_vectors(self, algorithm, rounds) };
        }
        self.rounds(algorithm, rounds)
    }

    /// All of it is inlined, so that it is compiled for each set of instructions.
    #[inline(always)]
    fn rounds(&mut self, algorithm: Algorithm, rounds: u32) -> Vec<usize> {
        let (mut least, mut best) = (f64::INFINITY, self.values.clone());
        for _ in 0..rounds {
            match algorithm {
                Algorithm::Dsa => self.dsa(),
                Algorithm::Gdba => self.gdba(),
                Algorithm::MaxSum => self.maxsum(),
            }
            let total = self.edges.iter().map(|edge| edge.cost(&self.values)).sum();
            if total < least {
                least = total;
                best.clone_from(&self.values);
            }
        }
        best
    }

    #[inline(always)]
    fn add_local_costs(&mut self) {
        self.local.fill(Costs::default());
        for (Edge { ends: [first, second], costs }, weights) in self.edges.iter().zip(&self.weights)
        {
            let (row, column) = (&costs[self.values[*first]], self.values[*second]);
            let sums = &mut self.local[*first];
            *sums = from_fn(|at| sums[at] + weights[0] * costs[at][column]);
            let sums = &mut self.local[*second];
            *sums = from_fn(|at| sums[at] + weights[1] * row[at]);
        }
    }

    #[inline(always)]
    fn dsa(&mut self) {
        self.add_local_costs();
        for (value, costs) in self.values.iter_mut().zip(&self.local) {
            if self.draws.unit() < MOVE_CHANCE {
                *value = argmin(costs);
            }
        }
    }

    #[inline(always)]
    fn gdba(&mut self) {
        self.add_local_costs();
        let gain = |(costs, &value): (&Costs, &usize)| costs[value] - least(*costs);
        let gains = Vec::from_iter(self.local.iter().zip(&self.values).map(gain));
        let mut moves = Vec::from_iter(gains.iter().map(|&gain| gain > 0.0));
        let mut is_stuck = Vec::from_iter(moves.iter().map(|moves| !moves));
        for &Edge { ends: [first, second], .. } in &self.edges {
            moves[if gains[first] > gains[second] { second } else { first }] = false;
            is_stuck[first] &= gains[second] == 0.0;
            is_stuck[second] &= gains[first] == 0.0;
        }
        for (edge, weights) in self.edges.iter().zip(&mut self.weights) {
            for (end, weight) in edge.ends.into_iter().zip(weights) {
                *weight += f64::from(is_stuck[end] && edge.cost(&self.values) > 0.0);
            }
        }
        for variable in (0..moves.len()).filter(|&variable| moves[variable]) {
            self.values[variable] = argmin(&self.local[variable]);
        }
    }

    #[inline(always)]
    fn maxsum(&mut self) {
        self.local.fill(Costs::default());
        let messages = self.to_factor.iter().zip(&mut self.to_variable);
        for (edge, (heard, told)) in self.edges.iter().zip(messages) {
            let mut columns = [f64::INFINITY; VALUES];
            for (at, row) in edge.costs.iter().enumerate() {
                told[0][at] = least(from_fn(|other| row[other] + heard[1][other]));
                columns = from_fn(|other| lesser(columns[other], row[other] + heard[0][at]));
            }
            told[1] = columns;
            for (end, told) in edge.ends.into_iter().zip(told) {
                let sums = &mut self.local[end];
                *sums = from_fn(|at| sums[at] + told[at]);
            }
        }
        self.values.iter_mut().zip(&self.local).for_each(|(value, costs)| *value = argmin(costs));
        let messages = self.to_factor.iter_mut().zip(&self.to_variable);
        for (edge, (told, heard)) in self.edges.iter().zip(messages) {
            for ((end, told), heard) in edge.ends.into_iter().zip(told).zip(heard) {
                let others: Costs = from_fn(|at| self.local[end][at] - heard[at]);
                let least = least(others);
                *told = from_fn(|at| DAMPING * told[at] + (1.0 - DAMPING) * (others[at] - least));
            }
        }
    }
}

/// In the file's terms.
pub fn cost_of(problem: &Problem, values: &[usize]) -> Option<f64> {
    let mut tracker = Tracker::new(problem, None);
    for (variable, &value) in (0..).zip(values) {
        tracker.note(0, 0, Move::Assign { variable, value: value as u32 });
    }
    tracker.finish(0, 0).cost
}
