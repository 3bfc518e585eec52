//! The ranks as a whole: how they share each host's cores, and how they go on or end together.
//!
//! Ranks synchronise in collectives, in which each sends a value to rank 0 and waits for its
//! decision. A rank that fails sends its exit status to whichever collective comes next, and the
//! job ends there. So no rank waits for one that has gone.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{fs, io, thread};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::communicator::{Communicator, Connection, Topic};

/// How often a rank looks for an interrupt of its own or of another.
const POLL_PERIOD: Duration = Duration::from_millis(20);

/// Where a rank may run.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Affinity {
    pub host: String,
    /// The same for ranks of a host that the launcher has bound to the same cores, or to none.
    pub binding: String,
    pub cores: usize,
}

impl Affinity {
    pub fn here() -> Affinity {
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        let binding = status.lines().find(|line| line.starts_with("Cpus_allowed_list:"));
        Affinity {
            host: sysinfo::System::host_name().unwrap_or_default(),
            binding: binding.unwrap_or_default().to_owned(),
            cores: dcop_runtime::sync::cores(),
        }
    }
}

/// Why the job goes no further.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum JobEnd {
    /// With this exit status. Rank 0 has said all that it had to say.
    Exited(u8),
    Failed(RankExit),
    /// The ranks were given different things to do.
    Mismatch(String),
}

/// A rank's exit status, and what it would have written to standard error.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankExit {
    pub rank: usize,
    pub code: u8,
    pub text: String,
}

pub struct Job {
    pub(super) communicator: Arc<Communicator>,
    /// By rank.
    affinities: Vec<Affinity>,
    ending: OnceLock<JobEnd>,
}

impl Job {
    pub(super) fn over(connection: Box<dyn Connection>, affinity: Affinity) -> Job {
        let communicator = Arc::new(Communicator::new(connection));
        let job = Job { communicator, affinities: Vec::new(), ending: OnceLock::new() };
        Job {
            affinities: job
                .gather_and_broadcast(affinity, Ok)
                .expect("no rank can leave before it has joined"),
            ..job
        }
    }

    pub fn is_root(&self) -> bool {
        self.communicator.rank == 0
    }

    /// `rank 2 (node07)`.
    pub fn name(&self, rank: usize) -> String {
        format!("rank {rank} ({})", self.affinities[rank].host)
    }

    pub fn ranks_on_host(&self) -> usize {
        self.affinities
            .iter()
            .filter(|affinity| affinity.host == self.affinities[self.communicator.rank].host)
            .count()
    }

    /// The cores that this rank need share with no other, which may be none.
    pub fn own_cores(&self) -> usize {
        let own = &self.affinities[self.communicator.rank];
        own.cores / self.affinities.iter().filter(|&affinity| affinity == own).count()
    }

    /// From now on, setting this flag on any rank sets it on all.
    pub fn share_interrupt(&self, flag: &Arc<AtomicBool>) -> io::Result<()> {
        let (communicator, flag) = (Arc::downgrade(&self.communicator), flag.clone());
        let watch = move || {
            while let Some(communicator) = communicator.upgrade() {
                if flag.load(Relaxed) || communicator.is_interrupted() {
                    flag.store(true, Relaxed);
                    return communicator.broadcast_interrupt();
                }
                thread::sleep(POLL_PERIOD);
            }
        };
        thread::Builder::new().spawn(watch).map(drop)
    }

    /// Rank 0 gets every rank's value, in order of rank, and all get its decision.
    pub(super) fn gather_and_broadcast<
        T: Serialize + DeserializeOwned,
        V: Serialize + DeserializeOwned,
    >(
        &self,
        own: T,
        decide: impl FnOnce(Vec<T>) -> Result<V, String>,
    ) -> Result<V, JobEnd> {
        fn typed<T: DeserializeOwned>(value: Value) -> T {
            serde_json::from_value(value).expect("all ranks are in the same collective")
        }
        let decide =
            |all: Vec<Value>| decide(all.into_iter().map(typed).collect()).map(|it| json!(it));
        self.collective(Ok(json!(own)), decide).map(typed)
    }

    fn collective(
        &self,
        own: Result<Value, RankExit>,
        decide: impl FnOnce(Vec<Value>) -> Result<Value, String>,
    ) -> Result<Value, JobEnd> {
        if let Some(ending) = self.ending.get() {
            return Err(ending.clone());
        }
        let communicator = &self.communicator;
        let decision = if self.is_root() {
            let mut all = vec![(0, own)];
            all.extend(
                (1..communicator.ranks).map(|_| communicator.await_message(Topic::Collective)),
            );
            all.sort_by_key(|(rank, _)| *rank);
            let decision = match all.into_iter().map(|(_, sent)| sent).collect() {
                Ok(values) => decide(values).map_err(JobEnd::Mismatch),
                Err(RankExit { rank: 0, code, .. }) => Err(JobEnd::Exited(code)),
                Err(exit) => Err(JobEnd::Failed(exit)),
            };
            (1..communicator.ranks)
                .for_each(|rank| communicator.write(rank, Topic::Collective, &decision));
            decision
        } else {
            communicator.write(0, Topic::Collective, &own);
            communicator.await_message(Topic::Collective).1
        };
        decision.map_err(|ending| self.ending.get_or_init(|| ending).clone())
    }

    /// Waits for the other ranks, unless the job has ended already. The lowest that leaves decides.
    pub fn leave(&self, code: u8, text: String) -> JobEnd {
        let exit = RankExit { rank: self.communicator.rank, code, text };
        self.collective(Err(exit), |_| Ok(Value::Null))
            .expect_err("a rank that leaves ends the job")
    }

    /// A launcher may kill every rank once one has exited, so say everything before this.
    pub fn close(&self) {
        self.communicator.close();
    }

    pub fn abort(&self, code: u8) -> ! {
        self.communicator.abort(code);
        std::process::exit(code.into())
    }
}
