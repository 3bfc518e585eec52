//! The inbox and the rounds under loom, which tries every interleaving with up to three preemptions.

use std::time::Duration;

use loom::sync::{self, Arc};

use super::frame::{self, Frame};
use super::rounds::{Report, Rounds};
use crate::event::{Event, Key, tag};

// The very source of the real inbox, which here finds loom's primitives under `super::sync`.
#[allow(clippy::duplicate_mod)]
#[path = "inbox.rs"]
mod inbox;
use inbox::Inbox;

fn check(model: impl Fn() + Sync + Send + 'static) {
    let mut checker = loom::model::Builder::new();
    checker.preemption_bound = Some(3);
    checker.check(model);
}

/// Loom's waits never time out, so a lost wake-up shows as a deadlock.
fn next_words(inbox: &Inbox) -> Vec<u64> {
    let mut words = Vec::new();
    inbox.sleep(Duration::MAX);
    inbox.take(&mut words);
    words
}

#[test]
fn batches_arrive_whole_in_order_and_wake_their_reader() {
    check(|| {
        let inbox = Arc::new(Inbox::default());
        for batches in [&[[1, 2], [3, 4]][..], &[[10, 20]]] {
            let inbox = inbox.clone();
            loom::thread::spawn(move || batches.iter().for_each(|batch| inbox.put(batch)));
        }
        let mut words = Vec::new();
        while words.len() < 6 {
            words.extend(next_words(&inbox));
        }
        assert!(
            [[1, 2, 3, 4, 10, 20], [1, 2, 10, 20, 3, 4], [10, 20, 1, 2, 3, 4]]
                .iter()
                .any(|order| words == order)
        );
    });
}

/// Passes one event to and fro until `LAST`, reporting whenever it may. Returns the times it ran.
fn worker(me: usize, inboxes: &[Inbox; 2], waits_for_rounds: bool) -> Vec<i64> {
    const LAST: i64 = 3;
    let at = |time| Key { time, rest: 0 };
    let (mut rounds, mut gvt, mut ran) = (Rounds::new(me, 2), Key::default(), Vec::new());
    let mut next = (me == 0).then(|| at(1));
    loop {
        let mut out = Vec::new();
        if let Some(key) =
            next.take_if(|key| !waits_for_rounds || (*key == gvt && rounds.may_report()))
        {
            assert!(key >= gvt, "an event lies before the GVT");
            ran.push(key.time);
            if key.time < LAST {
                frame::write_event(
                    &Event::new(at(key.time + 1), 0, 0, tag::WAKE, 0),
                    &[],
                    &mut out,
                );
                rounds.note_sent(at(key.time + 1));
            }
        }
        if rounds.may_report() {
            let floor = next.unwrap_or(Key::NEVER);
            let report =
                rounds.report(Report { floor, failed: Key::NEVER, shown: gvt, halts: false });
            frame::write_report(&report, &mut out);
        }
        if !out.is_empty() {
            inboxes[1 - me].put(&out);
        }
        let mut round = rounds.complete();
        if round.is_none() {
            let words = next_words(&inboxes[me]);
            let mut words = &words[..];
            while let Some(frame) = frame::read(&mut words, &[]) {
                match frame {
                    Frame::Event(event, _) => next = Some(event.key()),
                    Frame::Report(report) => rounds.accept(1 - me, report),
                    _ => unreachable!(),
                }
            }
            round = rounds.complete();
        }
        match round {
            Some(round) if round.is_final() => return ran,
            Some(round) => gvt = round.gvt(),
            None => {}
        }
    }
}

#[test]
fn no_event_lies_before_the_gvt_and_the_last_round_leaves_none() {
    for waits_for_rounds in [false, true] {
        check(move || {
            let inboxes = Arc::new([Inbox::default(), Inbox::default()]);
            let theirs = inboxes.clone();
            let second = loom::thread::spawn(move || worker(1, &theirs, waits_for_rounds));
            assert_eq!(worker(0, &inboxes, waits_for_rounds), [1, 3]);
            assert_eq!(second.join().unwrap(), [2]);
        });
    }
}
