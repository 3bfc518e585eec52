//! Time Warp within a cluster, and migration between two, on the program that is built by hand.

use super::OpenSegments::{Close, Keep};
use super::{Cluster, Migrants};
use crate::event::Key;
use crate::fixture::Message::{Fail, Go, Pop, Push, Relay, Wait};
use crate::fixture::{AGENTS, with_clusters};
use crate::instant::Instant;

fn committed(cluster: &mut Cluster) -> Vec<String> {
    cluster.collect_fossils(Key::NEVER, Close);
    assert_eq!((cluster.uncommitted, cluster.saved_bytes), (0, 0));
    cluster.lines()
}

/// Each one's process, how many events it undid, and whether an anti-message caused it.
fn rollbacks(cluster: &Cluster) -> Vec<(usize, u32, bool)> {
    cluster.rollbacks.iter().map(|it| (it.process, it.events, it.is_by_anti_message)).collect()
}

/// What travels is serialised, as between workers.
fn migrate(clusters: &mut [Cluster; 2], assignment: [u16; AGENTS as usize]) {
    let mut arrivals: [Vec<Migrants>; 2] = Default::default();
    for (from, cluster) in clusters.iter_mut().enumerate() {
        let kernel = &cluster.kernel;
        let placement = kernel.pending.placement.reassigned(kernel.world, &assignment);
        for (to, mut migrants) in cluster.emigrate(placement) {
            if to != from {
                migrants =
                    postcard::from_bytes(&postcard::to_allocvec(&migrants).unwrap()).unwrap();
            }
            arrivals[to].push(migrants);
        }
    }
    clusters.iter_mut().zip(arrivals).for_each(|(cluster, groups)| cluster.immigrate(groups));
}

#[test]
fn a_straggler_undoes_the_later_events_of_its_own_process_and_of_no_other() {
    with_clusters(|[cluster, _]| {
        for agent in [0, 1] {
            for (time, message) in [(10, Push(1)), (20, Pop), (40, Push(3)), (50, Pop)] {
                cluster.post(time, 7, agent, message);
            }
        }
        cluster.speculate_all();
        cluster.post(30, 7, 0, Push(2));
        cluster.speculate_all();
        assert_eq!((rollbacks(cluster), cluster.kernel.activity.undone), (vec![(0, 2, false)], 2));
        assert_eq!(
            committed(cluster),
            ["0 at 20: popped 1", "1 at 20: popped 1", "0 at 50: popped 2", "1 at 50: popped 3"]
        );
    });
}

#[test]
fn a_cancellation_cascades_along_what_was_sent_and_leaves_as_an_anti_message() {
    with_clusters(|[cluster, _]| {
        let before = cluster.kernel.counters.steps.run;
        let first = cluster.post(10, 7, 0, Relay(&[1, 2, 6]));
        cluster.post(90, 7, 3, Relay(&[]));
        cluster.speculate_all();
        cluster.cancel(first);
        assert_eq!(rollbacks(cluster), [(0, 1, true), (1, 1, true), (2, 1, true)]);
        assert_eq!(cluster.anti_messages.len(), 1);
        assert_eq!(cluster.anti_messages, cluster.kernel.pending.exports);
        assert_eq!(cluster.kernel.pending.next(), None);
        assert_eq!(committed(cluster), ["3 at 90: relay"]);
        let counters = &cluster.kernel.counters;
        assert_eq!((counters.steps.run - before, counters.steps.taken), (1, 1));
        assert!(counters.traffic.iter().all(|volume| volume.sent == 0));
    });
}

#[test]
fn an_undone_timeout_puts_the_mailbox_back_and_an_undone_failure_is_forgotten() {
    with_clusters(|[cluster, _]| {
        for (time, message) in [(10, Wait(100)), (20, Push(1)), (30, Pop)] {
            cluster.post(time, 7, 0, message);
        }
        let failing = cluster.post(200, 7, 0, Fail);
        cluster.speculate_all();
        assert_eq!(cluster.kernel.failed_at(), failing.key());
        cluster.cancel(failing);
        cluster.post(50, 7, 0, Go);
        cluster.speculate_all();
        assert_eq!(cluster.kernel.failed_at(), Key::NEVER);
        assert_eq!(committed(cluster), ["0 at 50: go", "0 at 50: popped 1"]);
    });
}

#[test]
fn only_what_lies_before_the_bound_is_committed_and_settling_undoes_the_rest() {
    with_clusters(|[cluster, _]| {
        cluster.post(10, 7, 0, Relay(&[1, 2, 3]));
        cluster.speculate_all();
        assert!(cluster.lines().is_empty());
        cluster.collect_fossils(Key::new(Instant::at(20), 1), Keep);
        assert_eq!((cluster.lines(), cluster.uncommitted), (vec!["0 at 10: relay".into()], 3));
        cluster.settle(Key::new(Instant::at(30), 0));
        assert_eq!((cluster.lines(), cluster.uncommitted), (vec!["1 at 20: relay".into()], 0));
        cluster.run_until(i64::MAX);
        assert_eq!(cluster.lines(), ["2 at 30: relay", "3 at 40: relay"]);
    });
}

#[test]
fn an_agent_migrates_with_its_values_its_mailbox_and_its_pending_events() {
    with_clusters(|clusters| {
        let first = &mut clusters[0];
        for (time, message) in [(10, Push(9)), (20, Wait(100)), (30, Relay(&[5])), (200, Pop)] {
            first.post(time, 7, 0, message);
        }
        first.post(300, 7, 0, Relay(&[6]));
        let withdrawn = first.post(400, 7, 0, Relay(&[7]));
        first.run_until(50);
        first.cancel(withdrawn);
        migrate(clusters, [1, 0, 0, 0, 0, 1, 1, 1]);
        clusters.iter_mut().for_each(|cluster| cluster.run_until(i64::MAX));
        assert!(clusters[0].lines().is_empty());
        let lines = clusters[1].lines();
        assert_eq!(lines[..3], ["0 at 120: timeout", "0 at 120: relay", "5 at 130: relay"]);
        assert_eq!(lines[3..], ["0 at 200: popped 9", "0 at 300: relay", "6 at 310: relay"]);
    });
}

#[test]
fn a_failure_migrates_with_its_agent() {
    with_clusters(|clusters| {
        let failing = clusters[1].post(10, 0, 6, Fail);
        clusters[1].run_until(i64::MAX);
        migrate(clusters, [0; _]);
        assert_eq!(
            clusters.each_ref().map(|it| it.kernel.failed_at()),
            [failing.key(), Key::NEVER]
        );
    });
}

#[test]
fn a_list_that_serves_as_a_queue_costs_the_same_for_each_event_however_long_it_grows() {
    for turns in [1_000, 16_000] {
        with_clusters(|[cluster, _]| {
            for turn in 0..turns {
                let time = 10 * (turn + 1);
                for (offset, message) in [(0, Push(1)), (2, Push(2)), (3, Pop)] {
                    cluster.post(time + offset, 7, 0, message);
                }
                cluster.speculate_all();
                cluster.post(time + 1, 7, 0, Pop);
                cluster.post(time + 1, 6, 0, Push(3));
                cluster.speculate_all();
                cluster.collect_fossils(Key::new(Instant::at(time - 50), 0), Keep);
            }
            let (heap, activity) = (&cluster.kernel.machine.heap, cluster.kernel.activity);
            assert_eq!(activity.undone, 2 * turns as u64);
            let each = (heap.moved + heap.made) as u64 / activity.events;
            assert!(each < 100, "{each} bytes for each event");
        });
    }
}
