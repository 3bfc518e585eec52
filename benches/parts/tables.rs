//! DPOP's operations on a table of a million cells.

use criterion::{Criterion, Throughput};
use dcop_problems::table::{OwnedTable, Unlimited};

const VARIABLES: u32 = 10;
const VALUES: u32 = 4;

fn over(variables: impl IntoIterator<Item = u32>) -> OwnedTable {
    let scope = Vec::from_iter(variables);
    let sizes = vec![VALUES; scope.len()];
    let cells = (0..sizes.iter().product()).map(|cell: u32| f64::from(cell % 7)).collect();
    OwnedTable { scope, sizes, cells }
}

pub fn operations(criterion: &mut Criterion) {
    let whole = over(0..VARIABLES);
    let mut group = criterion.benchmark_group("table");
    group.throughput(Throughput::Elements(whole.cells.len() as u64));
    for (name, left, right) in [
        ("join/same_variables", whole.clone(), whole.clone()),
        ("join/one_constraint", whole.clone(), over([2, VARIABLES - 1])),
        ("join/alternating", over((0..VARIABLES).step_by(2)), over((1..VARIABLES).step_by(2))),
    ] {
        let join = || left.get().join(right.get(), &mut Unlimited).expect("the sizes agree");
        group.bench_function(name, |bencher| bencher.iter(join));
    }
    for (name, variable) in [("first", 0), ("middle", VARIABLES / 2), ("last", VARIABLES - 1)] {
        let minimise =
            || whole.get().min_out(variable.into(), &mut Unlimited).expect("nothing limits it");
        group.bench_function(format!("min_out/{name}"), |bencher| bencher.iter(minimise));
    }
}
