//! After the last round: worker 0 gathers how things stand, has each worker run `on finish` in
//! turn, and collects the tallies.

use super::frame::Note;
use super::link::Link;
use super::rounds::Report;
use crate::event::Key;
use crate::kernel::{Failing, Kernel, Tally};
use crate::machine::Host;
use crate::outcome::Status;
use crate::record::{Collector, Record};
use crate::results::{Parts, Verdict};

pub(super) fn close(kernel: &mut Kernel, link: &mut Link, last_round: Report) -> Parts {
    let is_halted = last_round.halts && last_round.gvt() < Key::NEVER;
    let survey = kernel.survey(is_halted);
    link.show(&mut kernel.stage.machine.records, Key::NEVER);
    if link.me > 0 {
        link.tell(0, &Note::Ended(survey, link.counts));
        return follow(kernel, link);
    }

    let (mut surveys, mut sync) = (vec![Default::default(); link.peers.len()], link.counts);
    surveys[0] = survey;
    for _ in link.others() {
        let (worker, Note::Ended(survey, counts)) = link.await_note() else {
            unreachable!("surveys come first")
        };
        surveys[worker] = survey;
        sync += counts;
    }
    let halt = link.world.watch.halt().filter(|_| is_halted);
    let mut verdict =
        Verdict::of(surveys, halt.map(|status| (status, last_round.gvt())), link.world);
    collector(link).end_steps(&verdict);

    let mut tallies = Vec::new();
    for worker in 0..link.peers.len() {
        let (status, time) = (verdict.status, verdict.time);
        let (failure, tally) = if worker == 0 {
            finish(kernel, link, status, time)
        } else {
            link.tell(worker, &Note::Finish(status, time));
            let (_, Note::Finished(failure, tally)) = link.await_note() else {
                unreachable!("it was asked")
            };
            (failure, tally)
        };
        collector(link).close(Key::NEVER);
        verdict.fail(failure);
        tallies.push(tally);
    }
    link.others().for_each(|worker| link.tell(worker, &Note::Done(verdict.status)));
    link.flush(i64::MAX);
    Parts { verdict, tallies, sync, run_seconds: 0.0 }
}

fn collector<'l, 'c>(link: &'l mut Link<'_, 'c>) -> &'l mut Collector<'c> {
    link.collector.as_mut().expect("worker 0 collects")
}

fn follow(kernel: &mut Kernel, link: &mut Link) -> Parts {
    loop {
        match link.await_note().1 {
            Note::Finish(status, time) => {
                let (failure, tally) = finish(kernel, link, status, time);
                link.tell(0, &Note::Finished(failure, tally));
            }
            Note::Done(status) => {
                let mut parts = Parts::default();
                parts.verdict.status = status;
                return parts;
            }
            _ => unreachable!("worker 0 says nothing else"),
        }
    }
}

fn finish(
    kernel: &mut Kernel,
    link: &mut Link,
    status: Status,
    time: i64,
) -> (Option<Box<Failing>>, Tally) {
    let failure =
        status.reached_its_end().then(|| kernel.finish(time, &mut Listening(link))).flatten();
    link.show(&mut kernel.stage.machine.records, Key::NEVER);
    let status = failure.as_ref().map_or(status, |failing| failing.status);
    (failure, kernel.tally(status.is_halt()))
}

/// Lets another rank's interrupt reach a long `on finish`.
struct Listening<'l, 'a, 'c>(&'l mut Link<'a, 'c>);

impl Host for Listening<'_, '_, '_> {
    fn poll(&mut self, _: Key, _: &mut Vec<Record>) -> bool {
        self.0.listen();
        true
    }
}
