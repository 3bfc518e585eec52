//! `local_costs`, the inner loop of local search, and the index that it reads.

use std::num::NonZeroU32;

use super::Problem;
use super::relation::{Relation, Tuple};
use crate::table::{Budget, Pacer, TableError, View, in_domain, look_up, position};

/// A constraint, seen from one of its variables. It takes 16 bytes, since a pool has fewer than
/// 2^32 cells.
pub(super) enum Incidence {
    /// Its costs start here in the pool.
    Unary {
        row: u32,
    },
    /// From `rows` on, the pool has a row of costs for each value of `other`, which is neighbour
    /// number `rank`.
    Binary {
        other: u32,
        size: NonZeroU32,
        rank: u32,
        rows: u32,
    },
    General {
        constraint: u32,
    },
}

impl Problem {
    /// Works out, from the scopes, what each variable is linked to.
    pub(super) fn index(&mut self) {
        let pair = |constraint| self.pair(constraint).unwrap_or_default();
        self.pairs = (0..self.constraints()).map(pair).collect();
        self.constraints_on = self.scopes.inverted(self.variables());
        let mut last_seen_from = vec![u32::MAX; self.variables()];
        let mut neighbors = Vec::new();
        for variable in 0..self.variables() as u32 {
            let constraints = &self.constraints_on[variable as usize];
            last_seen_from[variable as usize] = variable;
            for &other in constraints.iter().flat_map(|&constraint| self.scope(constraint as usize))
            {
                if std::mem::replace(&mut last_seen_from[other as usize], variable) != variable {
                    neighbors.push(other);
                }
            }
            neighbors.sort_unstable();
            let incidences: Vec<Incidence> =
                constraints.iter().map(|&c| self.incidence(variable, c, &neighbors)).collect();
            self.incidences.push(incidences);
            self.neighbors.push(neighbors.drain(..));
        }
    }

    fn incidence(&self, variable: u32, constraint: u32, neighbors: &[u32]) -> Incidence {
        match (self.relation(constraint as usize), self.scope(constraint as usize)) {
            (Relation::Flat(flat), [_]) => Incidence::Unary { row: flat.start as u32 },
            (Relation::Flat(flat), &[first, second]) => {
                let (other, rows) = if variable == second {
                    (first, flat.start)
                } else {
                    (second, flat.start + flat.cells)
                };
                let rank = neighbors.partition_point(|&neighbor| neighbor < other) as u32;
                let size = self.sizes[other as usize].try_into().expect("no domain is empty");
                Incidence::Binary { other, size, rank, rows: rows as u32 }
            }
            _ => Incidence::General { constraint },
        }
    }

    /// Adds to `sums`, for each value of `variable`, its constraints whose other variables are all
    /// in `view`, in the order of the constraints. Gives the number of constraint checks.
    pub fn local_costs(
        &self,
        variable: usize,
        view: &View,
        sums: &mut [f64],
        budget: &mut dyn Budget,
    ) -> Result<u64, TableError> {
        debug_assert_eq!(sums.len(), self.domain(variable));
        let mut pacer = Pacer::new(budget);
        let (mut counted, mut skew) = (0, 0);
        for incidence in &self.incidences[variable] {
            let row = match *incidence {
                Incidence::Unary { row } => row as usize,
                Incidence::Binary { other, size, rank, rows } => {
                    // Most views hold about the neighbours. Each is then as far from its rank as
                    // the one before it was, and needs no search.
                    let value = match view.get(rank.wrapping_add(skew) as usize) {
                        Some(&[found, value]) if found == i64::from(other) => value,
                        _ => {
                            let Some(at) = position(view, other) else { continue };
                            skew = (at as u32).wrapping_sub(rank);
                            view[at][1]
                        }
                    };
                    rows as usize + in_domain(value, other, size.get())? as usize * sums.len()
                }
                Incidence::General { constraint } => {
                    counted += u64::from(self.add_general(
                        constraint as usize,
                        variable,
                        view,
                        sums,
                        &mut pacer,
                    )?);
                    continue;
                }
            };
            self.pool.zip(row, sums, |sum, cost| *sum += cost);
            counted += 1;
            pacer.did_cells(sums.len())?;
        }
        Ok(counted * sums.len() as u64)
    }

    /// Brings the rows that `local_costs` would read into the cache.
    pub fn fetch_local_costs(&self, variable: usize, view: &View) {
        let values = self.domain(variable);
        let rows = self.incidences[variable].iter().filter_map(|incidence| match *incidence {
            Incidence::Unary { row } => Some(row as usize),
            Incidence::Binary { other, size, rows, .. } => {
                let value = in_domain(look_up(view, other)?, other, size.get()).ok()?;
                Some(rows as usize + value as usize * values)
            }
            Incidence::General { .. } => None,
        });
        let costs = rows.flat_map(|row| row..row + values).map(|cell| self.pool[cell]);
        std::hint::black_box(costs.fold(0, |bits, cost| bits ^ cost.to_bits()));
    }

    /// Gives whether the view holds all the constraint's other variables.
    #[inline(never)]
    fn add_general(
        &self,
        constraint: usize,
        variable: usize,
        view: &View,
        sums: &mut [f64],
        pacer: &mut Pacer,
    ) -> Result<bool, TableError> {
        let scope = self.scope(constraint);
        let place = scope.partition_point(|&other| (other as usize) < variable);
        let mut values = Tuple::new();
        for &other in scope {
            let Some(value) =
                (if other as usize == variable { Some(0) } else { look_up(view, other) })
            else {
                return Ok(false);
            };
            values.push(in_domain(value, other, self.sizes[other as usize])?);
        }
        match self.relation(constraint) {
            Relation::Flat(flat) => {
                let stride: usize =
                    scope[place + 1..].iter().map(|&later| self.domain(later as usize)).product();
                let cells = (flat.start + self.cell(scope, &values)..).step_by(stride);
                sums.iter_mut().zip(cells).for_each(|(sum, cell)| *sum += self.pool[cell]);
                pacer.did_cells(sums.len())?;
            }
            Relation::OnDemand(_) => {
                for (value, sum) in (0..).zip(sums) {
                    values[place] = value;
                    *sum += self.cost_at(constraint, &values, pacer)?;
                    if sum.is_nan() {
                        return Err(TableError::Invalid(
                            "the sum of the costs overflows, and gives NaN".into(),
                        ));
                    }
                }
            }
        }
        Ok(true)
    }
}
