//! The inner loops that minimise a dimension away.

use super::unrolled;

/// One vector instruction, where `f64::min` takes several for the sake of a NaN that no table
/// holds.
#[inline]
fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

pub(super) fn least(cells: &[f64]) -> f64 {
    let (rows, rest) = cells.as_chunks::<8>();
    least_row(rows).iter().chain(rest).copied().fold(f64::INFINITY, lesser)
}

#[inline]
fn least_row<const WIDTH: usize>(rows: &[[f64; WIDTH]]) -> [f64; WIDTH] {
    rows.iter()
        .fold([f64::INFINITY; WIDTH], |best, row| std::array::from_fn(|i| lesser(best[i], row[i])))
}

/// `cells` are groups of `values` rows, each `width` long. Writes each group's least cell of every
/// column.
pub(super) fn least_rows(cells: &[f64], values: usize, width: usize, out: &mut [f64]) {
    // A short loop is only fast when its length is known at compile time.
    match (values, width) {
        (2, 1) => least_of_each::<2>(cells, out),
        (3, 1) => least_of_each::<3>(cells, out),
        (4, 1) => least_of_each::<4>(cells, out),
        (5, 1) => least_of_each::<5>(cells, out),
        (16.., 1) => {
            out.iter_mut().zip(cells.chunks_exact(values)).for_each(|(out, run)| *out = least(run))
        }
        (_, 1) => narrow_rows::<1>(cells, values, out),
        (_, 2) => narrow_rows::<2>(cells, values, out),
        (_, 3) => narrow_rows::<3>(cells, values, out),
        (_, 4) => narrow_rows::<4>(cells, values, out),
        (_, 5) => narrow_rows::<5>(cells, values, out),
        (_, 6) => narrow_rows::<6>(cells, values, out),
        (_, 8) => narrow_rows::<8>(cells, values, out),
        (_, 9) => narrow_rows::<9>(cells, values, out),
        (_, 16) => narrow_rows::<16>(cells, values, out),
        _ => {
            for (best, group) in out.chunks_exact_mut(width).zip(cells.chunks_exact(values * width))
            {
                best.copy_from_slice(&group[..width]);
                lower_to_columns(group, width, best);
            }
        }
    }
}

fn least_of_each<const VALUES: usize>(cells: &[f64], out: &mut [f64]) {
    for (out, run) in out.iter_mut().zip(cells.as_chunks::<VALUES>().0) {
        *out = run[1..].iter().copied().fold(run[0], lesser);
    }
}

fn narrow_rows<const WIDTH: usize>(cells: &[f64], values: usize, out: &mut [f64]) {
    let groups = cells.as_chunks::<WIDTH>().0.chunks_exact(values);
    out.as_chunks_mut().0.iter_mut().zip(groups).for_each(|(out, group)| *out = least_row(group));
}

/// Lowers `best`, which holds the beginning of the first row, to the least cell of each of those
/// columns. The rows start `width` apart.
pub(super) fn lower_to_columns(rows: &[f64], width: usize, best: &mut [f64]) {
    rows.chunks(width).skip(1).for_each(|row| lower_to_row(row, best));
}

#[inline]
fn lower_to_row(row: &[f64], best: &mut [f64]) {
    best.iter_mut().zip(row).for_each(|(best, &cell)| *best = lesser(*best, cell));
}

/// Lowers each of `best` to the least cell of its run. Runs are `width` long, and go round `best`
/// in turn.
pub(super) fn lower_to_runs(mut cells: &[f64], width: usize, best: &mut [f64]) {
    if width == 1 {
        return unrolled(
            best.len(),
            #[inline(always)]
            |values| {
                cells.chunks_exact(values).for_each(|row| lower_to_row(row, &mut best[..values]));
            },
        );
    }
    unrolled(
        width,
        #[inline(always)]
        |width| {
            while let Some(group) = cells.split_off(..best.len() * width) {
                for (best, run) in best.iter_mut().zip(group.chunks_exact(width)) {
                    *best = if width < 16 {
                        run.iter().copied().fold(*best, lesser)
                    } else {
                        lesser(*best, least(run))
                    };
                }
            }
        },
    )
}
