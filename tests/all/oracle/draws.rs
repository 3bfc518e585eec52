//! The samplers follow their distributions. `tests/programs/draws.dcop` pins their values.

use dcop_runtime::draw::{Purpose, Stream};

fn stream() -> Stream {
    Stream::new(1, Purpose::Agent, "Node", 0)
}

/// Pearson's test that `draw` is uniform from 0 to 1, to five standard deviations.
#[track_caller]
fn assert_uniform(cells: usize, draws: usize, mut draw: impl FnMut() -> f64) {
    let mut counts = vec![0.0; cells];
    (0..draws).for_each(|_| counts[(draw() * cells as f64) as usize] += 1.0);
    let (expected, freedom) = (draws as f64 / cells as f64, (cells - 1) as f64);
    let statistic: f64 = counts.iter().map(|count| (count - expected).powi(2) / expected).sum();
    assert!((statistic - freedom).abs() < 5.0 * (2.0 * freedom).sqrt(), "{statistic}");
}

#[test]
fn uniform_draws_are_uniform() {
    let mut stream = stream();
    assert_uniform(500, 200_000, || stream.unit());
    assert_uniform(7, 70_000, || (stream.below(7) as f64 + 0.5) / 7.0);
    // Without rejection, a third of the residues would be twice as likely as the others.
    assert_uniform(3, 30_000, || ((stream.below(3 << 62) % 3) as f64 + 0.5) / 3.0);
}

#[test]
fn the_ziggurat_is_exponential_in_its_layers_and_in_its_tail() {
    let mut stream = stream();
    assert_uniform(2000, 2_000_000, || -libm::expm1(-stream.exponential()));
    // The tail begins at 7.7, and what lies past any point is again exponential.
    let mut tail = std::iter::repeat_with(|| stream.exponential() - 7.0).filter(|x| *x > 0.0);
    assert_uniform(10, 3000, || -libm::expm1(-tail.next().unwrap()));
}

#[test]
fn normal_draws_are_normal() {
    let mut stream = stream();
    assert_uniform(500, 500_000, || libm::erfc(stream.normal() / 2f64.sqrt()) / 2.0);
}

#[test]
fn neighbouring_seeds_and_indices_give_unrelated_streams() {
    let first = |seed, index| Stream::new(seed, Purpose::Agent, "Node", index).unit();
    let mut pairs = (0..300).flat_map(|seed| (0..300).map(move |index| (seed, index)));
    assert_uniform(400, 45_000, || {
        let [a, b] = [(); 2].map(|()| pairs.next().map(|(seed, at)| first(seed, at)).unwrap());
        ((a * 20.0).floor() + b) / 20.0
    });
}
