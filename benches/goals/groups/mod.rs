//! The rows of the table, in groups that can be measured alone.

mod clock;
mod compiled;
mod events;
mod protocols;
mod size;

use crate::Fallible;
use crate::findings::Findings;
use crate::lab::Lab;

type Group = fn(&Lab, &mut Findings) -> Fallible;

pub const ALL: [(&str, Group); 15] = [
    ("phold", events::phold),
    ("sieve", compiled::sieve),
    ("dsa", events::dsa),
    ("dpop", compiled::dpop),
    ("parallel", protocols::parallel),
    ("probabilistic", protocols::probabilistic),
    ("tuning", protocols::tuning),
    ("crowded", protocols::crowded),
    ("mpi", protocols::mpi),
    ("prediction", clock::prediction),
    ("clock", clock::workers),
    ("fidelity", clock::fidelity),
    ("startup", size::startup),
    ("scale", size::scale),
    ("memory", size::memory),
];

const PARALLEL: [&str; 3] = ["conservative", "optimistic", "probabilistic"];

/// The path of a public graph. They are kept beside the repository, and may be missing.
fn graph(name: &str, findings: &mut Findings) -> Option<String> {
    let path = format!("../shared/instances/col/{name}");
    if !crate::lab::repository().join(&path).exists() {
        findings.skip(format!("`{name}`"), format!("{path} is missing"));
        return None;
    }
    Some(path)
}
