//! Makes each table's least cost 0, without losing the small costs to rounding.
//!
//! Shifting a reward of 1e18 away adds that much to the table's other costs, and every sum that
//! holds one of those then loses all that is below 128. Such rewards are meant to outweigh the
//! small costs, whatever these add up to. So they are first scaled down to the least size that
//! still does, which leaves all assignments in the same order.

use super::relation::{Flat, Relation};
use super::scale::distinct;
use super::{Cost, Objective, Problem};

/// Rewards are scaled down when they are this many times the least cost: a sum of thousands would
/// then be rounded.
const TOO_WIDE: f64 = 1e12;
/// At this ratio the least cost is lost whole.
const ABSORBING: f64 = 1.0 / f64::EPSILON;
/// What sums such as `0.1 + 0.2 - 0.3` leave is no cost that anyone meant.
const DUST: f64 = 1e-13;
/// The least of the large costs may be so many of the unit that they share.
const MOST_UNITS: u32 = 1000;

impl Cost {
    fn minimised(self, objective: Objective) -> Cost {
        let [rounded, remainder] =
            [self.rounded, self.remainder].map(|it| objective.to_minimise(it));
        Cost { rounded, remainder }
    }

    fn less(self, other: Cost) -> Cost {
        Cost { rounded: self.rounded - other.rounded, remainder: self.remainder - other.remainder }
    }
}

fn finite(costs: &[Cost]) -> impl Iterator<Item = Cost> + Clone {
    costs.iter().copied().filter(|cost| cost.rounded.is_finite())
}

fn least(costs: &[Cost]) -> Cost {
    let lesser =
        |a: Cost, b: Cost| if (b.rounded, b.remainder) < (a.rounded, a.remainder) { b } else { a };
    finite(costs).reduce(lesser).unwrap_or_default()
}

impl Flat {
    /// Adds the table of the file's `costs` to the pool. `columns` is the second size of a binary
    /// table, and otherwise 0.
    pub(super) fn new(
        costs: Vec<Cost>,
        columns: usize,
        objective: Objective,
        pool: &mut Vec<f64>,
    ) -> Result<Flat, String> {
        let minimised = Vec::from_iter(costs.iter().map(|cost| cost.minimised(objective)));
        let (start, cells, shift) = (pool.len(), costs.len(), least(&minimised).rounded);
        if finite(&minimised).any(|cost| (cost.rounded - shift).is_infinite()) {
            return Err("the costs lie further apart than the largest float".into());
        }
        let mut flat = Flat {
            start,
            transpose: start + cells,
            cells,
            columns,
            shift,
            originals: Box::default(),
        };
        pool.resize(start + if columns == 0 { cells } else { 2 * cells }, 0.0);
        flat.fill(&minimised, pool);
        if (0..cells).any(|cell| flat.original(pool, cell, objective) != costs[cell]) {
            flat.originals = costs.into();
        }
        Ok(flat)
    }

    fn fill(&self, minimised: &[Cost], pool: &mut [f64]) {
        let least = least(minimised);
        let shifted = minimised.iter().map(|cost| cost.less(least));
        let shifted = shifted.map(|cost| (cost.rounded + cost.remainder).max(0.0));
        let (table, rest) = pool[self.start..].split_at_mut(self.cells);
        table.iter_mut().zip(shifted).for_each(|(cell, cost)| *cell = cost);
        let transpose = (0..self.columns).flat_map(|at| table[at..].iter().step_by(self.columns));
        rest.iter_mut().zip(transpose).for_each(|(cell, cost)| *cell = *cost);
    }

    /// The file's costs, minimised. If they lie close together, what they share is left out.
    fn unshifted(&self, pool: &[f64], objective: Objective) -> Vec<Cost> {
        let cost = |cell| self.original(pool, cell, objective).minimised(objective);
        let costs = Vec::from_iter((0..self.cells).map(cost));
        let least = least(&costs);
        let are_close =
            finite(&costs).all(|it| it.less(least).rounded <= least.rounded.abs() / 2.0);
        if are_close { costs.iter().map(|cost| cost.less(least)).collect() } else { costs }
    }
}

/// The greatest reward, over the least cost or reward.
fn width(tables: impl Iterator<Item = impl AsRef<[Cost]>>) -> f64 {
    let (mut deepest, mut finest) = (0.0_f64, f64::INFINITY);
    for table in tables {
        for Cost { rounded, .. } in finite(table.as_ref()).filter(|it| it.rounded.abs() >= DUST) {
            (deepest, finest) = (deepest.max(-rounded), finest.min(rounded.abs()));
        }
    }
    deepest / finest
}

/// A large cost, as a whole number of units and a small rest.
fn split(cost: Cost, unit: f64) -> Cost {
    let units = (cost.rounded / unit).round();
    let rest = (-units).mul_add(unit, cost.rounded);
    // Beyond the exact integers, so little is the rounding of a decimal number.
    let is_rounding = cost.rounded.abs() > i64::MAX as f64
        && rest.abs() <= 4.0 * f64::EPSILON * cost.rounded.abs();
    Cost { rounded: units, remainder: cost.remainder + if is_rounding { 0.0 } else { rest } }
}

/// Scales the largest costs down, if they are multiples of one unit that is far above all that the
/// others can add up to. `uses` says how many constraints have each table.
fn narrow(tables: &mut [Vec<Cost>], uses: &[f64]) -> bool {
    let sizes = distinct(tables.iter().flatten().map(|cost| cost.rounded.abs()).collect());
    let leaps = (1..sizes.len()).rev().filter(|&at| sizes[at] > 256.0 * sizes[at - 1]);
    for (small, large) in leaps.map(|at| sizes.split_at(at)) {
        let (greatest_small, is_large) =
            (small[small.len() - 1], |cost: Cost| cost.rounded.abs() >= large[0]);
        let divides = |unit: &f64| {
            large.iter().all(|&size| split(size.into(), *unit).remainder.abs() < 1e-6 * unit)
        };
        let unit = (1..=MOST_UNITS).map(|parts| large[0] / f64::from(parts)).find(divides);
        let Some(unit) = unit.filter(|_| greatest_small > 0.0) else { continue };
        let rest = |cost| match is_large(cost) {
            true => split(cost, unit).remainder.abs(),
            false => (cost.rounded + cost.remainder).abs(),
        };
        let most = |table: &Vec<Cost>| finite(table).map(rest).fold(0.0, f64::max);
        let apart: f64 =
            tables.iter().zip(uses).map(|(table, uses)| 2.0 * uses * most(table)).sum();
        // As a multiple of the next cost down, it can be scaled again together with that.
        let smaller_unit = greatest_small * (2.0 * apart / greatest_small).ceil();
        if 16.0 * smaller_unit < unit {
            for cost in tables.iter_mut().flatten() {
                if cost.rounded.is_finite() && is_large(*cost) {
                    *cost = split(*cost, unit);
                    cost.rounded *= smaller_unit;
                }
            }
            return true;
        }
    }
    false
}

impl Problem {
    pub(super) fn scale_rewards_down(&mut self, pool: &mut [f64]) {
        let objective = self.objective;
        let flats = self.relations.iter().filter_map(|relation| match relation {
            Relation::Flat(flat) => Some(flat),
            Relation::OnDemand(_) => None,
        });
        let unshifted = || flats.clone().map(|flat| flat.unshifted(pool, objective));
        if flats.clone().all(|flat| flat.shift >= 0.0) || width(unshifted()) < TOO_WIDE {
            return;
        }
        let mut tables = Vec::from_iter(unshifted());
        // Nothing bounds the costs that are evaluated on demand, so no size is sure to outweigh them.
        if tables.len() == self.relations.len() {
            let mut uses = vec![0.0; tables.len()];
            self.relation_of.iter().for_each(|&relation| uses[relation as usize] += 1.0);
            while width(tables.iter()) >= TOO_WIDE && narrow(&mut tables, &uses) {}
            for (relation, table) in self.relations.iter_mut().zip(&tables) {
                if let Relation::Flat(flat) = relation {
                    flat.originals =
                        (0..flat.cells).map(|cell| flat.original(pool, cell, objective)).collect();
                    flat.shift = least(table).rounded;
                    flat.fill(table, pool);
                }
            }
        }
        self.loses_small_costs = width(tables.iter()) >= ABSORBING;
    }
}
