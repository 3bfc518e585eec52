//! Each stage of the compiler, on a small model and on one with several modules.

use criterion::{BenchmarkId, Criterion};

use crate::stages;

pub fn stages(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("compiler");
    for stage in stages::ALL {
        for model in ["phold", "bnb_adopt"] {
            group.bench_function(BenchmarkId::new(stage, model), |bencher| {
                bencher.iter_custom(|turns| (0..turns).map(|_| stages::time(stage, model)).sum());
            });
        }
    }
}
