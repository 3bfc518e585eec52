//! The same work as the models do, written in Rust for speed. Each prints one JSON object.

mod algorithms;
mod buckets;
mod dpop;
mod phold;
mod sieve;

use std::collections::BinaryHeap;
use std::time::Instant;

use serde_json::{Value, json};

use crate::Fallible;

pub fn main(words: &[String]) -> Fallible {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let figures = match words[..] {
        ["heap", processes, seconds] => {
            let (processes, seconds) = (processes.parse()?, seconds.parse()?);
            timed(|| json!({ "events": phold::run(BinaryHeap::new(), processes, seconds) }))
        }
        ["buckets", processes, seconds] => {
            let (processes, seconds) = (processes.parse()?, seconds.parse()?);
            let queue = buckets::Buckets::new(phold::events_per_ns(processes));
            timed(|| json!({ "events": phold::run(queue, processes, seconds) }))
        }
        ["sieve", limit, repeats] => {
            let (limit, repeats) = (limit.parse()?, repeats.parse()?);
            timed(|| json!({ "output": sieve::run(limit, repeats) }))
        }
        ["dpop", path] => {
            let graph = dpop::read_graph(&std::fs::read_to_string(path)?)?;
            timed(|| json!(dpop::run(&graph)))
        }
        [name, path, rounds] if let Some(algorithm) = algorithms::Algorithm::named(name) => {
            let problem = dcop_problems::formats::load(&[path.into()], None, None)?.problem;
            let (mut search, rounds) = (algorithms::Search::new(&problem)?, rounds.parse()?);
            let mut best = Vec::new();
            let mut figures = timed(|| {
                best = search.run(algorithm, rounds);
                json!({})
            });
            figures["best_cost"] = algorithms::cost_of(&problem, &best).into();
            figures
        }
        ["busy"] => return spin_until_input_ends(),
        _ => return Err(format!("there is no baseline `{}`", words.join(" ")).into()),
    };
    println!("{figures}");
    Ok(())
}

fn timed(work: impl FnOnce() -> Value) -> Value {
    let began = Instant::now();
    let mut figures = work();
    figures["run_s"] = began.elapsed().as_secs_f64().into();
    figures
}

fn spin_until_input_ends() -> Fallible {
    // Not `spin_loop`, on which a hypervisor may take the core away.
    std::thread::spawn(|| {
        loop {
            std::hint::black_box(());
        }
    });
    std::io::copy(&mut std::io::stdin(), &mut std::io::sink())?;
    Ok(())
}
