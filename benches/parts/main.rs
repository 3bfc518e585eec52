//! Benchmarks of each part of dcopc alone, for judging a change to it.

mod compiler;
mod queue;
mod runs;
mod stages;
mod tables;

use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};

/// As in the command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

criterion_group! {
    name = parts;
    config = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2));
    targets = compiler::stages, runs::engines, runs::kernels, queue::hold, queue::rounds,
        tables::operations
}
criterion_main!(parts);
