//! A sweep across ranks. Rank 0 hands out runs as they are asked for, and does some itself.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;

use serde::{Deserialize, Serialize};

use super::job::{Ending, Job};
use super::post::{Backoff, Topic};
use crate::experiment::sweep::{self, Plan, Row};

/// What rank 0 is told.
#[derive(Serialize, Deserialize)]
enum Word {
    /// The answer is a run's number, unless none is left.
    Ask,
    Row(usize, Vec<String>),
    /// With the error that has cut its work short.
    Done(Option<String>),
}

/// Does the runs that `next` gives, and tells what came of them.
fn work(plan: &Plan, next: sweep::Next, jobs: usize, tell: impl Fn(Word)) {
    let worked = sweep::execute(plan, next, jobs, |finished| {
        if let Some((run, row)) = finished {
            tell(Word::Row(run, row.iter().map(String::from).collect()));
        }
        Ok(())
    });
    tell(Word::Done(worked.err().map(|error| error.to_string())));
}

impl Job {
    /// Rank 0's part, which is [`sweep::execute`] with the other ranks' help.
    pub fn deal(
        &self,
        plan: &Plan,
        next: sweep::Next,
        jobs: usize,
        mut take: impl FnMut(Option<(usize, Row)>) -> io::Result<()>,
    ) -> io::Result<()> {
        self.begin().expect("the other ranks are waiting for this one");
        let interrupt = &plan.design.base.limits.interrupt;
        let (sender, own_words) = mpsc::channel();
        std::thread::scope(|scope| {
            let tell = |word| sender.send(word).expect("the dealer waits for `Done`");
            let own_part = move || work(plan, next, jobs, tell);
            if let Err(error) = std::thread::Builder::new().spawn_scoped(scope, own_part) {
                tell(Word::Done(Some(error.to_string())));
            }
            let (mut working, mut dealt, mut backoff) =
                (self.post.ranks, Ok(()), Backoff::new(true));
            while working > 0 {
                if dealt.is_err() {
                    interrupt.store(true, Relaxed);
                }
                let own_word = || own_words.try_recv().ok().map(|word| (0, word));
                let Some((rank, word)) = self.post.read(Topic::Sweep).or_else(own_word) else {
                    dealt = dealt.and_then(|()| take(None));
                    backoff.pause();
                    continue;
                };
                backoff = Backoff::new(true);
                match word {
                    Word::Ask => {
                        let run = if interrupt.load(Relaxed) { None } else { next() };
                        self.post.write(rank, Topic::Sweep, &run);
                    }
                    Word::Row(run, cells) => {
                        dealt = dealt.and_then(|()| take(Some((run, Row::from(cells)))));
                    }
                    Word::Done(error) => {
                        working -= 1;
                        let named =
                            |error| io::Error::other(format!("{}: {error}", self.name(rank)));
                        dealt = dealt.and(error.map(named).map_or(Ok(()), Err));
                    }
                }
            }
            dealt
        })
    }

    /// The other ranks' part.
    pub fn serve(&self, plan: &Plan, jobs: usize) -> Result<(), Ending> {
        self.begin()?;
        let tell = |word| self.post.write(0, Topic::Sweep, &word);
        let ask = || {
            tell(Word::Ask);
            self.post.await_letter(Topic::Sweep).1
        };
        work(plan, &ask, jobs, tell);
        Ok(())
    }

    /// Rank 0 opens its files only once the terms are confirmed, and may fail to.
    fn begin(&self) -> Result<(), Ending> {
        self.meet((), |_| Ok(()))
    }
}
