//! Events a second on one thread.

use crate::findings::Goal::{AtLeast, AtMost};
use crate::findings::{Findings, number};
use crate::lab::{Lab, require_same};
use crate::side::Side;
use crate::{Fallible, peers};

const RATE: &str = "million events a second";

struct Phold {
    name: &'static str,
    processes: u64,
    seconds: u64,
    /// The heap needs no more to reach its steady speed.
    heap_seconds: u64,
    /// The goal, as a share of the bucket queue's speed.
    least_share: f64,
}

const A: Phold =
    Phold { name: "PHOLD A", processes: 1024, seconds: 1300, heap_seconds: 400, least_share: 0.55 };
const B: Phold =
    Phold { name: "PHOLD B", processes: 65536, seconds: 21, heap_seconds: 3, least_share: 0.4 };

impl Phold {
    fn by_hand(&self, lab: &Lab, queue: &str, seconds: u64) -> Side {
        let sizes = [self.processes, seconds].map(|size| lab.sized(size).to_string());
        lab.by_hand(queue).with(sizes)
    }

    fn heap(&self, lab: &Lab) -> Side {
        self.by_hand(lab, "heap", self.heap_seconds)
    }
}

pub fn phold(lab: &Lab, findings: &mut Findings) -> Fallible {
    let mut present = Vec::new();
    for peer in peers::ALL.iter().filter(|_| lab.wants_peers) {
        match (peer.prepare)() {
            Ok(side) => present.push((peer, side)),
            Err(error) => {
                eprintln!("{}: {error}", peer.name);
                findings.skip(format!("PHOLD on {}", peer.name), format!("needs {}", peer.needs));
            }
        }
    }
    let mut runners = vec!["dcopc", "Rust, bucket queue", "Rust, BinaryHeap"];
    runners.extend(present.iter().map(|(peer, _)| peer.name));
    let mut table: Vec<_> = runners.iter().map(|&runner| vec![runner.to_owned()]).collect();

    for (at, size) in [A, B].iter().enumerate() {
        let (name, processes) = (size.name, lab.sized(size.processes));
        let mut sides = vec![
            lab.until("phold", size.seconds).set("lps", processes),
            size.by_hand(lab, "buckets", size.seconds),
            size.heap(lab),
        ];
        sides.extend(
            present.iter().map(|(peer, side)| {
                side.with([processes.to_string(), peer.horizons[at].to_string()])
            }),
        );
        let runs = lab.race(&sides)?;
        require_same("events", runs[0].typical().events(), runs[1].typical().events())?;
        let rates: Vec<_> = runs.iter().map(|runs| runs.typical().millions_a_second()).collect();

        let what = format!("{name}: speed over the bucket queue by hand");
        findings.ratio(what, [rates[0], rates[1]], RATE, AtLeast(size.least_share));
        for (peer, &rate) in runners.iter().zip(&rates).skip(3) {
            findings.ratio(
                format!("{name}: speed over {peer}"),
                [rates[0], rate],
                RATE,
                AtLeast(1.0),
            );
        }
        if name == B.name {
            findings.hold(
                "PHOLD B: peak MB",
                runs[0].median(|it| it.megabytes()),
                AtMost(100.0),
                "",
            );
        }
        for ((runner, &rate), row) in runners.iter().zip(&rates).zip(&mut table) {
            findings.bar("Million events a second, one thread", name, runner, rate);
            row.push(number(rate));
        }
    }
    findings.table("Million events a second, on one thread:", &["", A.name, B.name], table);
    Ok(())
}

pub fn mm1(lab: &Lab, findings: &mut Findings) -> Fallible {
    let customers = lab.sized(5_000_000);
    let ours = lab.model("mm1").set("customers", customers).set("service", "900ms");
    let mut sides = vec![ours, A.heap(lab)];
    match lab.wants_peers.then(peers::cimba) {
        Some(Ok(cimba)) => sides.push(cimba.with([customers.to_string()])),
        Some(Err(error)) => {
            eprintln!("Cimba: {error}");
            findings.skip("`mm1` on Cimba", "needs Python 3.11 with venv");
        }
        None => {}
    }
    let runs = lab.race(&sides)?;
    require_same("customers", runs[0].typical().events(), customers as f64)?;
    let rates: Vec<_> = runs.iter().map(|runs| runs.typical().millions_a_second()).collect();
    for (other, &rate) in ["the `BinaryHeap`'s events on A", "Cimba's"].iter().zip(&rates[1..]) {
        let what = format!("`mm1` at load 0.9: customers over {other}");
        findings.ratio(what, [rates[0], rate], "million a second", AtLeast(1.0));
    }
    Ok(())
}

pub fn dsa(lab: &Lab, findings: &mut Findings) -> Fallible {
    let Some(graph) = super::graph("DSJC125.1.col", findings) else { return Ok(()) };
    let dsa = lab.model("dsa").flag("problem", graph).flag("colors", 5);
    let dsa = dsa.set("rounds", lab.sized(2000));
    let runs = lab.race_of([dsa.flag("clock", "ops"), dsa.flag("clock", "cpu"), A.heap(lab)])?;
    let [ops, cpu, heap] = runs.each_ref().map(|runs| runs.typical());
    let what = "DSA on `DSJC125.1.col`, `ops` clock: messages over the `BinaryHeap`'s events on A";
    let rates = [ops.millions_a_second(), heap.millions_a_second()];
    findings.ratio(what, rates, "million a second", AtLeast(0.5));
    let what = "The same: run time on the `cpu` clock over `ops`";
    findings.ratio(what, [cpu.millis(), ops.millis()], "ms", AtMost(2.5));
    Ok(())
}
