//! Adding two tables.
//!
//! Mostly one has all the variables of the other. The sum then begins as a copy of that one, or
//! takes its place. If it is small too, setting up a walk would cost more than the additions.

use super::walk::{BLOCK_CELLS, Walk};
use super::{
    Budget, Numbers, Pacer, Room, Store, Table, TableError, cell_count, reserve, unrolled,
};

impl Table<'_> {
    /// The sum of the two, over the variables of both.
    #[inline]
    pub fn join<S: Store>(self, other: Table, store: &mut S) -> Result<S::Room, TableError> {
        let (large, small) =
            if other.scope.len() > self.scope.len() { (other, self) } else { (self, other) };
        let Some(repeats) = small.repeats_in(large.scope, large.sizes, large.cells.len()) else {
            return self.join_by_walking(other, store);
        };
        let mut room = store.allocate(large.scope, large.sizes, large.cells.len())?;
        small.add_repeated(room.append(large.cells), repeats)?;
        Ok(room)
    }

    #[inline(never)]
    fn join_by_walking<S: Store>(self, other: Table, store: &mut S) -> Result<S::Room, TableError> {
        let mut union: smallvec::SmallVec<[(u32, u32); 32]> =
            self.dimensions().chain(other.dimensions()).collect();
        union.sort_unstable();
        union.dedup();
        if let Some([(variable, one), (_, another)]) =
            union.array_windows().find(|[a, b]| a.0 == b.0)
        {
            return Err(TableError::Invalid(format!(
                "variable {variable} has {one} values in one of the joined tables and {another} in the other"
            )));
        }
        let (scope, sizes): (Numbers, Numbers) = union.into_iter().unzip();
        let mut room = reserve(store, &scope, &sizes)?;
        let mut pacer = Pacer::new(store);
        let mut left = Walk::new(self.cells, &self.axes_along(&scope, &sizes));
        let mut right = Walk::new(other.cells, &other.axes_along(&scope, &sizes));
        for _ in 0..left.blocks() {
            let sums = room.append(left.next_block());
            add_block(sums, right.next_block())?;
            pacer.did_cells(sums.len())?;
        }
        Ok(room)
    }

    /// Whether a table of this shape has all its variables, with the same sizes.
    pub fn lies_within(self, scope: &[u32], sizes: &[u32]) -> bool {
        let is_there =
            |(variable, size)| scope.binary_search(&variable).is_ok_and(|at| sizes[at] == size);
        self.dimensions().all(is_there)
    }

    /// Adds it to the cells of a table that it `lies_within`. After an error they are of no use.
    pub fn add_to(
        self,
        (scope, sizes): (&[u32], &[u32]),
        cells: &mut [f64],
        budget: &mut dyn Budget,
    ) -> Result<(), TableError> {
        if let Some(repeats) = self.repeats_in(scope, sizes, cells.len()) {
            return self.add_repeated(cells, repeats);
        }
        let mut pacer = Pacer::new(budget);
        let mut walk = Walk::new(self.cells, &self.axes_along(scope, sizes));
        for sums in cells.chunks_exact_mut(cells.len() / walk.blocks()) {
            add_block(sums, walk.next_block())?;
            pacer.did_cells(sums.len())?;
        }
        Ok(())
    }

    /// If its variables stand side by side in a small table of this shape: to how many cells in a
    /// row each of its own is added.
    #[inline]
    fn repeats_in(self, scope: &[u32], sizes: &[u32], cells: usize) -> Option<usize> {
        let first = self.scope.first().map_or(0, |own| scope.iter().filter(|&it| it < own).count());
        let end = first + self.scope.len();
        let there = scope.get(first..end)?.iter().copied().zip(sizes[first..end].iter().copied());
        (cells <= BLOCK_CELLS && self.dimensions().eq(there)).then(|| cell_count(&sizes[end..]))
    }

    fn add_repeated(self, sums: &mut [f64], repeats: usize) -> Result<(), TableError> {
        add_repeated(self.cells, repeats, sums);
        let is_finite = self.cells.iter().fold(true, |so_far, cell| so_far & cell.is_finite());
        if is_finite { Ok(()) } else { refuse_nan(sums.iter().copied()) }
    }
}

/// Adds each of `cells` to so many `sums` in a row, and then begins again.
#[inline(never)]
fn add_repeated(cells: &[f64], repeats: usize, mut sums: &mut [f64]) {
    if repeats == 1 {
        return unrolled(
            cells.len(),
            #[inline(always)]
            |length| {
                for row in sums.chunks_exact_mut(length) {
                    row.iter_mut().zip(&cells[..length]).for_each(|(sum, cell)| *sum += cell);
                }
            },
        );
    }
    unrolled(
        repeats,
        #[inline(always)]
        |repeats| {
            while let Some(group) = sums.split_off_mut(..cells.len() * repeats) {
                for (run, &cell) in group.chunks_exact_mut(repeats).zip(cells) {
                    run.iter_mut().for_each(|sum| *sum += cell);
                }
            }
        },
    )
}

fn add_block(sums: &mut [f64], cells: &[f64]) -> Result<(), TableError> {
    refuse_nan(sums.iter_mut().zip(cells).map(|(sum, cell)| {
        *sum += cell;
        *sum
    }))
}

#[inline]
fn refuse_nan(sums: impl Iterator<Item = f64>) -> Result<(), TableError> {
    // No early exit, so that the test runs on vectors.
    if sums.fold(false, |found, sum| found | sum.is_nan()) {
        return Err(TableError::Invalid(
            "joining these tables adds inf to -inf, which gives NaN".into(),
        ));
    }
    Ok(())
}
