use std::collections::BTreeMap;

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};

use super::*;
use crate::problem::next_tuple;

type Assignment = BTreeMap<u32, u32>;

fn assignments(table: &Table) -> Vec<Assignment> {
    let (mut values, mut all) = (vec![0; table.scope().len()], Vec::new());
    loop {
        all.push(table.scope().iter().copied().zip(values.iter().copied()).collect());
        if !next_tuple(&mut values, table.sizes()) {
            return all;
        }
    }
}

fn cell(table: &Table, assignment: &Assignment) -> f64 {
    table.cells()[table
        .dimensions()
        .fold(0, |cell, (v, size)| cell * size as usize + assignment[&v] as usize)]
}

/// Over about two thirds of the variables, whose sizes are given.
fn random_table(sizes: &[u32], random: &mut Xoshiro256PlusPlus) -> Table {
    let (scope, sizes): (Vec<u32>, Vec<u32>) =
        (0..).zip(sizes).filter(|_| !random.next_u32().is_multiple_of(3)).unzip();
    let cost = |_| {
        Some(random.next_u32() % 1000).filter(|&cost| cost >= 50).map_or(f64::INFINITY, f64::from)
    };
    let cells = (0..cell_count(&sizes)).map(cost).collect();
    Table::from_parts(scope, sizes, cells)
}

#[test]
fn operations_agree_with_their_definitions() {
    let shapes: [&[u32]; 8] = [
        &[2, 3],
        &[3, 1, 4, 2, 1, 5],
        &[2; 12],
        &[4; 6],
        &[3, 2500],
        &[1100, 2, 3],
        &[7, 17, 3, 3],
        &[6, 5, 8, 16],
    ];
    let random = &mut Xoshiro256PlusPlus::seed_from_u64(1);
    for sizes in shapes.iter().cycle().take(96) {
        let (a, b) = (random_table(sizes, random), random_table(sizes, random));
        let joined = a.join(&b, &mut Unlimited).unwrap();
        let all = assignments(&joined);
        assert!(
            all.iter().map(|at| cell(&a, at) + cell(&b, at)).eq(joined.cells().iter().copied())
        );
        assert_eq!(joined.min(), joined.cells().iter().copied().fold(f64::INFINITY, f64::min));

        for (variable, size) in joined.dimensions() {
            let reduced = joined.min_out(variable.into(), &mut Unlimited).unwrap();
            let mut expected = Vec::new();
            let mut costs = vec![f64::INFINITY; size as usize];
            for mut at in assignments(&reduced) {
                let mut least = f64::INFINITY;
                for (value, best) in (0..).zip(&mut costs) {
                    at.insert(variable, value);
                    (least, *best) = (least.min(cell(&joined, &at)), best.min(cell(&joined, &at)));
                }
                expected.push(least);
            }
            assert_eq!(reduced.cells(), expected);
            assert_eq!(joined.costs(variable.into(), &mut Unlimited).unwrap(), costs);
        }

        let mut fixed: Assignment =
            (0..).zip(*sizes).map(|(v, size)| (v, random.next_u32() % size)).collect();
        fixed.retain(|_, _| random.next_u32().is_multiple_of(3));
        let view: Vec<[i64; 2]> =
            fixed.iter().map(|(&v, &value)| [v.into(), value.into()]).collect();
        let sliced = joined.slice(&view, &mut Unlimited).unwrap();
        let kept = all.iter().filter(|at| {
            at.iter().all(|(v, value)| fixed.get(v).is_none_or(|fixed| fixed == value))
        });
        assert!(kept.map(|at| cell(&joined, at)).eq(sliced.cells().iter().copied()));
        assert!(sliced.scope().iter().eq(joined.scope().iter().filter(|v| !fixed.contains_key(v))));
    }
}

#[test]
fn mistakes_are_described() {
    fn message<T: fmt::Debug>(result: Result<T, TableError>) -> String {
        result.unwrap_err().to_string()
    }
    let table = Table::unary(4, &[1.0, f64::INFINITY]).unwrap();
    let join = |costs: &[f64]| table.join(&Table::unary(4, costs).unwrap(), &mut Unlimited);
    assert!(message(join(&[0.0; 3])).contains("variable 4 has 2 values in one"));
    assert!(message(join(&[0.0, f64::NEG_INFINITY])).contains("NaN"));
    assert!(
        message(table.slice(&[[4, 2]], &mut Unlimited))
            .contains("the value 2, but its values are 0 to 1")
    );
    assert!(message(table.costs(5, &mut Unlimited)).contains("variable 5 is not among"));
    assert!(message(Table::unary(-1, &[0.0])).contains("-1 is not"));
    assert!(message(Table::unary(0, &[])).contains("a cost for each value"));
    assert_eq!(
        table.min_out(5, &mut Unlimited).unwrap().to_string(),
        "table(scope: [4], costs: [1.0, inf])"
    );
}

struct Stingy {
    bytes: u64,
}

impl Budget for Stingy {
    fn allocate(&mut self, cells: usize) -> Option<Vec<f64>> {
        (8 * cells as u64 <= self.bytes).then(|| Vec::with_capacity(cells))
    }

    fn poll(&mut self) -> bool {
        false
    }
}

#[test]
fn the_budget_refuses_and_stops() {
    let [a, b] = [0, 1].map(|variable| Table::unary(variable, &[0.0; 1000]).unwrap());
    assert_eq!(
        a.join(&b, &mut Stingy { bytes: 7_999_999 }),
        Err(TableError::TooLarge { scope: vec![0, 1], cells: 1e6 })
    );
    let budget = &mut Stingy { bytes: 8_000_000 };
    assert_eq!(a.join(&b, budget), Err(TableError::Stopped));
    let large = a.join(&b, &mut Unlimited).unwrap();
    assert_eq!(large.min_out(0, budget), Err(TableError::Stopped));
    assert_eq!(large.costs(1, budget), Err(TableError::Stopped));
    assert_eq!(large.to_string(), "table(scope: [0, 1], 1000000 cells)");
}
