//! The inner loops that minimise a dimension away.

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

/// `cells` are groups of `values` rows, each `width` long. Appends each group's least cell of every
/// column.
pub(super) fn append_least_rows(cells: &[f64], values: usize, width: usize, out: &mut Vec<f64>) {
    // A short loop is only fast when its length is known at compile time.
    match (values, width) {
        (2, 1) => least_of_each::<2>(cells, out),
        (3, 1) => least_of_each::<3>(cells, out),
        (4, 1) => least_of_each::<4>(cells, out),
        (5, 1) => least_of_each::<5>(cells, out),
        (16.., 1) => out.extend(cells.chunks_exact(values).map(least)),
        (_, 1) => narrow_rows::<1>(cells, values, out),
        (_, 2) => narrow_rows::<2>(cells, values, out),
        (_, 3) => narrow_rows::<3>(cells, values, out),
        (_, 4) => narrow_rows::<4>(cells, values, out),
        (_, 5) => narrow_rows::<5>(cells, values, out),
        (_, 6) => narrow_rows::<6>(cells, values, out),
        (_, 8) => narrow_rows::<8>(cells, values, out),
        (_, 9) => narrow_rows::<9>(cells, values, out),
        (_, 16) => narrow_rows::<16>(cells, values, out),
        _ => cells
            .chunks_exact(values * width)
            .for_each(|group| append_least_columns(group, width, width, out)),
    }
}

fn least_of_each<const VALUES: usize>(cells: &[f64], out: &mut Vec<f64>) {
    out.extend(
        cells
            .as_chunks::<VALUES>()
            .0
            .iter()
            .map(|run| run[1..].iter().copied().fold(run[0], lesser)),
    );
}

fn narrow_rows<const WIDTH: usize>(cells: &[f64], values: usize, out: &mut Vec<f64>) {
    for group in cells.as_chunks::<WIDTH>().0.chunks_exact(values) {
        out.extend_from_slice(&least_row(group));
    }
}

/// Appends the least cell of each of the first `columns` columns, in rows that start `width` apart.
pub(super) fn append_least_columns(rows: &[f64], width: usize, columns: usize, out: &mut Vec<f64>) {
    let start = out.len();
    out.extend_from_slice(&rows[..columns]);
    for row in rows.chunks(width).skip(1) {
        for (best, &cell) in out[start..].iter_mut().zip(row) {
            *best = lesser(*best, cell);
        }
    }
}

/// Lowers each of `best` to the least cell of its run. Runs are `width` long, and go round `best`
/// in turn.
pub(super) fn lower_to_runs(cells: &[f64], width: usize, best: &mut [f64]) {
    for group in cells.chunks_exact(best.len() * width) {
        for (best, run) in best.iter_mut().zip(group.chunks_exact(width)) {
            *best = if width < 16 {
                run.iter().copied().fold(*best, lesser)
            } else {
                lesser(*best, least(run))
            };
        }
    }
}
