//! What all ranks must have in common before they work together.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::hash::Hasher;

use dcop_runtime::settings::SettingKey;
use serde::{Deserialize, Serialize};

use super::job::{Ending, Job};
use crate::driver::Request;
use crate::experiment::sweep::Plan;
use crate::setup::Model;

#[derive(Clone, Serialize, Deserialize)]
pub struct Terms {
    /// What each is called, and its hash.
    facts: Vec<(String, u64)>,
    /// The default for `--threads`. The least among the ranks counts.
    pub threads: usize,
    /// Whether steps are recorded. Rank 0's wish counts.
    pub traces: bool,
}

fn fact(name: &str, value: impl Debug) -> (String, u64) {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(format!("{value:?}").as_bytes());
    (name.to_owned(), hasher.finish())
}

/// Paths and line endings may differ between hosts.
fn lines(model: &Model) -> Vec<Vec<&str>> {
    model.sources.texts().map(|text| text.lines().collect()).collect()
}

impl Terms {
    fn new(command: &str, facts: impl IntoIterator<Item = (String, u64)>) -> Terms {
        let build = (env!("CARGO_PKG_VERSION"), 1u16.to_ne_bytes());
        let common = [fact("version of dcopc", build), fact("subcommand", command)];
        Terms { facts: common.into_iter().chain(facts).collect(), threads: 1, traces: false }
    }

    pub fn of_run(model: &Model, request: &Request, traces: bool) -> Terms {
        let params: BTreeMap<_, _> = request.arguments.iter().map(|(id, it)| (id.0, it)).collect();
        let facts = [
            fact("model or imported module", lines(model)),
            fact("--set", params),
            fact("problem", request.problem.as_ref().map(|problem| problem.fingerprint())),
            fact("--engine", request.engine),
            fact("--timeout", request.limits.timeout),
        ];
        let setting = |&key: &SettingKey| {
            fact(&format!("--{}", key.definition().flag()), request.overrides.get(key))
        };
        let facts = facts.into_iter().chain(SettingKey::ALL.iter().map(setting));
        Terms { traces, ..Terms::new("run", facts) }
    }

    pub fn of_sweep(plan: &Plan) -> Terms {
        let facts = [
            fact("model or imported module", Vec::from_iter(plan.design.models.iter().map(lines))),
            fact("problem, value, seed, --engine, --threads or --timeout", &plan.fingerprint),
        ];
        Terms::new("sweep", facts)
    }
}

impl Job {
    /// Gives the terms that hold for all.
    pub fn confirm(&self, own: Terms) -> Result<Terms, Ending> {
        self.meet(Terms { threads: self.own_cores().max(1), ..own }, |all| {
            let mut agreed = all[0].clone();
            for (rank, terms) in all.iter().enumerate() {
                let mut pairs = agreed.facts.iter().zip(&terms.facts);
                if let Some(((name, _), _)) = pairs.find(|(first, other)| first != other) {
                    let [other, first] = [rank, 0].map(|rank| self.name(rank));
                    return Err(format!(
                        "{other} has a different {name} from {first}\n\
                         Every rank needs the same dcopc, files and flags."
                    ));
                }
                agreed.threads = agreed.threads.min(terms.threads);
            }
            Ok(agreed)
        })
    }
}
