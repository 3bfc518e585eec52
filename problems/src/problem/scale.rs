//! How fine and how large a problem's costs are, so that no algorithm need assume either.

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};

use super::Problem;
use super::relation::{Relation, Tuple};

/// A constraint that is evaluated on demand is judged by so many tuples.
const SAMPLED_TUPLES: u64 = 64;
/// Two costs that differ by less than this share of their size differ by rounding alone.
const ROUNDING: f64 = 1e-12;

#[derive(Clone, Copy)]
pub struct Scale {
    /// The least difference between two finite costs, or 1 if all are equal.
    pub resolution: f64,
    /// The sum, over the constraints, of the greatest finite cost less the least.
    pub span: f64,
}

impl Problem {
    /// Of the costs that models see. It is worked out when it is first asked for.
    pub fn scale(&self) -> Scale {
        *self.scale.get_or_init(|| {
            let mut spans = vec![None; self.relations.len()];
            let (mut all, mut span, mut shift) = (Vec::new(), 0.0, 0.0_f64);
            for (constraint, &relation) in self.relation_of.iter().enumerate() {
                span += *spans[relation as usize].get_or_insert_with(|| {
                    let costs = distinct(self.some_costs(constraint));
                    all.extend(&costs);
                    if let Relation::Flat(flat) = self.relation(constraint) {
                        shift = shift.max(flat.shift.abs());
                    }
                    costs.last().map_or(0.0, |greatest| greatest - costs[0])
                });
            }
            // Shifting rounds by the size of the shift, however small the result.
            let noise = |a: f64, b: f64| ROUNDING * a.abs().max(b.abs()) + f64::EPSILON * shift;
            let gaps = distinct(all);
            let gaps = gaps.array_windows().filter(|&&[a, b]| b - a > noise(a, b));
            let resolution = gaps.map(|[a, b]| b - a).reduce(f64::min);
            Scale { resolution: resolution.unwrap_or(1.0), span }
        })
    }

    fn some_costs(&self, constraint: usize) -> Vec<f64> {
        if let Relation::Flat(flat) = self.relation(constraint) {
            return (0..flat.cells).map(|cell| self.pool[flat.start + cell]).collect();
        }
        let sizes = self.sizes_of(self.scope(constraint));
        let mut draws = SplitMix64::seed_from_u64(1);
        let cost = |_| {
            let value = |&size: &u32| (draws.next_u64() % u64::from(size)) as u32;
            let values: Tuple = sizes.iter().map(value).collect();
            Some(
                self.objective.to_minimise(self.original_cost(constraint, &values).ok()?.0.rounded),
            )
        };
        (0..SAMPLED_TUPLES).filter_map(cost).collect()
    }
}

/// The finite ones, ascending.
pub(super) fn distinct(mut costs: Vec<f64>) -> Vec<f64> {
    costs.retain(|cost| cost.is_finite());
    costs.sort_unstable_by(f64::total_cmp);
    costs.dedup();
    costs
}
