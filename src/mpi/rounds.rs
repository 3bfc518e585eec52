//! Reducing the reports of a round among ranks, once each rank has reduced its own threads'.
//!
//! It takes one stage for each doubling of the ranks. In stage k a rank passes all that it knows to
//! the rank 2^k after it, so that all have the result at the end and none is a bottleneck.
//!
//! A round must not overtake the events that were sent before it. MPI keeps the order only between
//! two ranks. So a rank first sends a marker after its events, and waits to have that echoed,
//! unless they went to one that its reports go to anyway.

use std::collections::VecDeque;

use dcop_runtime::sync::Report;

// A message is one of these and its sender, and for a stage the report's frame.
const MARKER: u64 = 0;
const ECHO: u64 = 1;
const STAGE: u64 = 2;

pub struct Rounds {
    rank: usize,
    /// By sender. A rank sends to another in one stage at most, and can be one round ahead.
    arrived: Vec<VecDeque<Report>>,
    open: Option<Round>,
    /// What is to be sent, and to which rank.
    pub outgoing: Vec<(usize, Vec<u64>)>,
}

struct Round {
    report: Report,
    ranks: usize,
    awaited_echoes: usize,
    /// The distance to this stage's partners, and whether it has sent its report to the later one.
    distance: usize,
    has_sent: bool,
}

impl Rounds {
    pub fn new(rank: usize, ranks: usize) -> Rounds {
        Rounds { rank, arrived: vec![VecDeque::new(); ranks], open: None, outgoing: Vec::new() }
    }

    /// Among the first so many ranks. This one has sent to `addressees` since its last round.
    pub fn begin(&mut self, report: Report, ranks: usize, addressees: impl Iterator<Item = usize>) {
        let is_partner = |rank: usize| ((rank + ranks - self.rank) % ranks).is_power_of_two();
        let marked = Vec::from_iter(addressees.filter(|&rank| rank < ranks && !is_partner(rank)));
        self.open = Some(Round {
            report,
            ranks,
            awaited_echoes: marked.len(),
            distance: 1,
            has_sent: false,
        });
        self.outgoing.extend(marked.into_iter().map(|rank| (rank, vec![MARKER, self.rank as u64])));
    }

    pub fn accept(&mut self, words: &[u64]) {
        match (words, &mut self.open) {
            (&[MARKER, from], _) => {
                self.outgoing.push((from as usize, vec![ECHO, self.rank as u64]))
            }
            ([ECHO, _], Some(round)) => round.awaited_echoes -= 1,
            ([_, from, frame @ ..], _) => {
                let frame = frame.try_into().expect("a stage's message holds a report");
                self.arrived[*from as usize].push_back(Report::from_frame(frame));
            }
            _ => unreachable!("a message names its kind and its sender"),
        }
    }

    /// Goes through all the stages that it can, and gives the result after the last.
    pub fn advance(&mut self) -> Option<Report> {
        let round = self.open.as_mut().filter(|round| round.awaited_echoes == 0)?;
        while round.distance < round.ranks {
            if !std::mem::replace(&mut round.has_sent, true) {
                let words = [&[STAGE, self.rank as u64][..], &round.report.to_frame()].concat();
                self.outgoing.push(((self.rank + round.distance) % round.ranks, words));
            }
            let earlier = (self.rank + round.ranks - round.distance) % round.ranks;
            round.report = round.report.merge(self.arrived[earlier].pop_front()?);
            (round.distance, round.has_sent) = (2 * round.distance, false);
        }
        self.open.take().map(|round| round.report)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rank_gets_the_merge_of_all_reports_in_few_messages() {
        for ranks in 1..=33_usize {
            let report = |rank: usize| {
                let mut frame = Report::IDLE.to_frame();
                frame[2] = (5 + (rank + ranks / 2) % ranks) as u64;
                Report::from_frame(frame)
            };
            let mut all = Vec::from_iter((0..ranks).map(|rank| Rounds::new(rank, ranks)));
            for (rank, rounds) in all.iter_mut().enumerate() {
                rounds.begin(
                    report(rank),
                    ranks,
                    [(rank + 3) % ranks].into_iter().filter(|&it| it != rank),
                );
            }
            let (mut results, mut messages) = (Vec::new(), 0);
            while results.len() < ranks {
                for rank in 0..ranks {
                    results.extend(all[rank].advance());
                    for (to, words) in std::mem::take(&mut all[rank].outgoing) {
                        all[to].accept(&words);
                        messages += 1;
                    }
                }
            }
            let whole = (0..ranks).map(report).reduce(Report::merge).unwrap();
            assert_eq!(results, vec![whole; ranks]);
            assert!(messages <= ranks * (2 + ranks.next_power_of_two().ilog2() as usize));
        }
    }
}
