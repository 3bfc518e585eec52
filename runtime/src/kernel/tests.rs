//! Mailboxes, timeouts and failures, on the program that is built by hand.

use crate::event::Key;
use crate::fixture::Message::{Fail, Go, Pop, Push, Relay, Wait};
use crate::fixture::with_clusters;
use crate::instant::Instant;

#[test]
fn a_mailbox_is_emptied_by_arrival_and_then_by_sender() {
    with_clusters(|[cluster, _]| {
        cluster.post(10, 1, 0, Wait(1_000));
        for (time, sender, number) in [(30, 1, 3), (20, 7, 2), (20, 2, 1)] {
            cluster.post(time, sender, 0, Push(number));
        }
        (40..43).for_each(|time| _ = cluster.post(time, 1, 0, Pop));
        cluster.run_until(50);
        assert!(cluster.lines().is_empty());
        cluster.post(50, 1, 0, Go);
        cluster.run_until(i64::MAX);
        let popped = ["0 at 50: go", "0 at 50: popped 1", "0 at 50: popped 2", "0 at 50: popped 3"];
        assert_eq!(cluster.lines(), popped);
    });
}

#[test]
fn a_message_at_the_deadline_is_in_time_and_a_later_one_stays_for_the_next_wait() {
    with_clusters(|[cluster, _]| {
        for (agent, arrival) in [(0, 110), (1, 111)] {
            cluster.post(10, 7, agent, Wait(100));
            cluster.post(arrival, 7, agent, Go);
        }
        cluster.post(200, 7, 1, Wait(100));
        cluster.run_until(i64::MAX);
        assert_eq!(cluster.lines(), ["0 at 110: go", "1 at 110: timeout", "1 at 200: go"]);
    });
}

#[test]
fn the_timeout_of_an_earlier_wait_does_not_end_a_later_one() {
    with_clusters(|[cluster, _]| {
        for (time, message) in [(10, Wait(100)), (20, Go), (30, Wait(500))] {
            cluster.post(time, 7, 0, message);
        }
        cluster.run_until(i64::MAX);
        assert_eq!(cluster.lines(), ["0 at 20: go", "0 at 530: timeout"]);
    });
}

#[test]
fn a_send_takes_the_latency_and_is_exported_if_its_target_is_elsewhere() {
    with_clusters(|[cluster, _]| {
        cluster.post(5, 7, 0, Relay(&[1, 6, 2]));
        cluster.run_until(i64::MAX);
        assert_eq!(cluster.lines(), ["0 at 5: relay", "1 at 15: relay"]);
        let [sent] = cluster.kernel.pending.exports[..] else { panic!("one event leaves") };
        assert_eq!((sent.time, sent.sender(), sent.target()), (25, 1, 6));
    });
}

#[test]
fn no_event_runs_after_a_failure() {
    with_clusters(|[cluster, _]| {
        let failing = cluster.post(20, 7, 1, Fail);
        cluster.post(20, 7, 0, Relay(&[]));
        cluster.post(20, 7, 2, Relay(&[]));
        cluster.run_until(i64::MAX);
        assert_eq!(cluster.lines(), ["0 at 20: relay"]);
        assert_eq!(cluster.kernel.failed_at(), failing.key());
    });
}

#[test]
fn an_agent_takes_its_turn_early_only_before_all_that_is_queued_unsafe_or_unsent() {
    with_clusters(|[cluster, _]| {
        let key = |time| Key::new(Instant::at(time), 0);
        cluster.post(50, 7, 0, Relay(&[6]));
        cluster.kernel.pending.safe = key(80);
        assert_eq!([49, 50].map(|it| cluster.kernel.pending.would_be_next(key(it))), [true, false]);
        cluster.run_until(51);
        assert!(!cluster.kernel.pending.would_be_next(key(70)));
        let exported = cluster.kernel.pending.exports.pop();
        assert_eq!([79, 80].map(|it| cluster.kernel.pending.would_be_next(key(it))), [true, false]);
        cluster.kernel.pending.exports.extend(exported);
    });
}
