//! Advice for a run whose protocol suited it badly, or whose flags did nothing.

use dcop_runtime::outcome::{Execution, SyncCounts};
use dcop_runtime::settings::{Protocol, SettingKey};

use super::{Ended, words};
use crate::compiler::diagnostic::wording;

/// A shorter run says little about the protocol, and there is little to gain.
const TELLING_SECONDS: f64 = 0.2;

/// The share of the events run that were kept.
pub fn efficiency(sync: &SyncCounts) -> f64 {
    1.0 - sync.rolled_back_events as f64 / sync.events.max(1) as f64
}

/// The share of the workers' wall time that they spent waiting.
pub fn waiting_share(execution: &Execution) -> f64 {
    let available = execution.run_seconds * (execution.threads * execution.ranks) as f64;
    if available > 0.0 { (execution.sync.waiting_seconds / available).min(1.0) } else { 0.0 }
}

impl Ended<'_> {
    pub fn hints(&self) -> Vec<String> {
        let execution = &self.run.execution;
        let overrides = &self.request.overrides;
        let mut hints = Vec::from_iter(poor_choice(execution));
        if execution.protocol == Protocol::Sequential && overrides.threads > Some(1) {
            hints.push("the sequential protocol uses one thread; --protocol picks another".into());
        } else if overrides.threads > Some(execution.threads) && self.run.outcome.steps > 0 {
            hints.push("--threads asks for more workers than there are agents to share".into());
        }
        for protocol in Protocol::ALL.iter().filter(|it| **it != execution.protocol) {
            let reader = protocol.word();
            let own =
                SettingKey::ALL.iter().filter(|it| it.definition().only_under == Some(reader));
            if own.clone().any(|&key| overrides.get(key).is_some()) {
                let flags = Vec::from_iter(own.map(|key| format!("--{}", key.definition().flag())));
                let verb = if flags.len() == 1 { "needs" } else { "need" };
                let flags = wording::listed(&flags, "and");
                hints.push(format!("{flags} {verb} --protocol {reader}"));
            }
        }
        hints
    }
}

fn poor_choice(execution: &Execution) -> Option<String> {
    if execution.threads * execution.ranks == 1 {
        return None;
    }
    let undone = 1.0 - efficiency(&execution.sync);
    let wasteful = undone > 0.5;
    let waiting = waiting_share(execution);
    let (undone, idle) = (words::percent(undone), words::percent(waiting));
    Some(match execution.protocol {
        Protocol::Conservative if execution.lookahead == 0 => {
            "with no latency there is no lookahead, so the workers mostly take turns; \
             try --protocol probabilistic"
                .into()
        }
        Protocol::Optimistic if wasteful => {
            format!("{undone} of the work was undone; --protocol probabilistic holds back sooner")
        }
        Protocol::Probabilistic if wasteful => {
            format!("{undone} of the work was undone; try a lower --advance, or fewer --threads")
        }
        _ if waiting < 0.5 || execution.run_seconds < TELLING_SECONDS => return None,
        Protocol::Conservative => format!(
            "the workers waited {idle} of the time, so the latency is a short lookahead for this \
             model; try --protocol probabilistic, or fewer --threads"
        ),
        _ => format!(
            "the workers waited {idle} of the time; try fewer --threads, or --protocol sequential"
        ),
    })
}

#[cfg(test)]
mod tests {
    use dcop_runtime::settings::Clock;

    use super::*;

    fn hint(protocol: Protocol, latency: i64, undone: u64, waiting_seconds: f64) -> String {
        let sync = SyncCounts {
            events: 100,
            rolled_back_events: undone,
            waiting_seconds,
            ..SyncCounts::default()
        };
        let execution = Execution {
            protocol,
            clock: Clock::Free,
            seed: 1,
            lookahead: latency,
            threads: 2,
            ranks: 1,
            run_seconds: 1.0,
            cpu_seconds: 2.0,
            work: 0,
            sync,
            workers: Vec::new(),
            shares_cores: false,
            prediction: None,
        };
        poor_choice(&execution).unwrap_or_default()
    }

    #[test]
    fn only_a_poor_choice_gets_a_hint() {
        assert!(hint(Protocol::Conservative, 0, 0, 0.0).contains("no lookahead"));
        assert!(hint(Protocol::Conservative, 5, 0, 1.5).contains("waited 75.0%"));
        assert!(hint(Protocol::Optimistic, 0, 80, 0.0).contains("80.0% of the work was undone"));
        assert_eq!(hint(Protocol::Conservative, 5, 0, 0.2), "");
        assert_eq!(hint(Protocol::Optimistic, 0, 10, 0.2), "");
    }
}
