//! The shifted costs of all flat relations, in one array.
//!
//! Algorithms read it all over, so their speed follows how much of it the cache holds. Most
//! problems have few different costs, and a large pool then takes one byte for each cell.

use std::ops::Index;

/// So many cells fit in the nearest cache as they are, and are added faster so.
const FEW_CELLS: usize = 1 << 11;

pub(super) enum Pool {
    Plain(Vec<f64>),
    Coded { codes: Vec<u8>, costs: Box<[f64; 256]> },
}

impl Pool {
    pub fn new(cells: Vec<f64>) -> Pool {
        if cells.len() <= FEW_CELLS {
            return Pool::Plain(cells);
        }
        coded(&cells).unwrap_or(Pool::Plain(cells))
    }

    /// Whether a core's own caches cannot hold it.
    #[inline]
    pub fn is_large(&self) -> bool {
        const CACHE_BYTES: usize = 1 << 20;
        match self {
            Pool::Plain(cells) => size_of_val(&cells[..]) > CACHE_BYTES,
            Pool::Coded { codes, .. } => codes.len() > CACHE_BYTES,
        }
    }

    /// Calls `visit` with each of `out` and a cell, from `start` on.
    #[inline(always)]
    pub fn zip(&self, start: usize, out: &mut [f64], visit: impl Fn(&mut f64, f64)) {
        match self {
            Pool::Plain(cells) => {
                let cells = &cells[start..start + out.len()];
                out.iter_mut().zip(cells).for_each(|(out, &cell)| visit(out, cell));
            }
            Pool::Coded { codes, costs } => {
                let codes = &codes[start..start + out.len()];
                out.iter_mut().zip(codes).for_each(|(out, &it)| visit(out, costs[usize::from(it)]));
            }
        }
    }
}

fn coded(cells: &[f64]) -> Option<Pool> {
    let (mut costs, mut known) = (Box::new([0.0; 256]), 1);
    // A guess at each cost's code, by a hash of its leading bits.
    let mut guesses = [0u8; 1 << 14];
    let mut codes = Vec::with_capacity(cells.len());
    for &cost in cells {
        let is_it = |other: &f64| other.to_bits() == cost.to_bits();
        let guess =
            &mut guesses[(cost.to_bits() >> 44 ^ cost.to_bits() >> 20) as usize % (1 << 14)];
        if !is_it(&costs[usize::from(*guess)]) {
            let code = costs[..known].iter().position(is_it).unwrap_or(known);
            *costs.get_mut(code)? = cost;
            (*guess, known) = (code as u8, known.max(code + 1));
        }
        codes.push(*guess);
    }
    Some(Pool::Coded { codes, costs })
}

impl Index<usize> for Pool {
    type Output = f64;

    #[inline(always)]
    fn index(&self, cell: usize) -> &f64 {
        match self {
            Pool::Plain(cells) => &cells[cell],
            Pool::Coded { codes, costs } => &costs[usize::from(codes[cell])],
        }
    }
}

#[test]
fn a_large_pool_of_up_to_256_costs_takes_bytes_and_reads_the_same() {
    for (kinds, is_coded) in [(255, true), (256, false)] {
        let finite = (0..FEW_CELLS).map(|cell| (cell * 7 % kinds) as f64 / 3.0);
        let cells = Vec::from_iter(finite.chain([f64::INFINITY]));
        let pool = Pool::new(cells.clone());
        assert_eq!(matches!(pool, Pool::Coded { .. }), is_coded);
        assert!((0..cells.len()).all(|cell| pool[cell] == cells[cell]));
        let mut last = [0.0; 9];
        pool.zip(cells.len() - 9, &mut last, |out, cell| *out = cell);
        assert!(cells.ends_with(&last));
    }
}
