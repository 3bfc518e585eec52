//! The steps that the sequence diagram shows: the first and the last of some of the agents.

use std::collections::{BTreeSet, VecDeque};

use dcop_problems::problem::Problem;
use dcop_runtime::instant::Instant;
use dcop_runtime::observer::{Cause, Ending, Step};
use dcop_runtime::outcome::Site;
use dcop_runtime::roster::Roster;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use crate::report::{cause_word, ending_word, words};

const LIFELINES: u32 = 160;
const FIRST_STEPS: usize = 9_000;
const LAST_STEPS: usize = 3_000;
/// Of the messages that are on their way when the last steps begin, the latest so many are drawn.
const EARLIER_MESSAGES: usize = 1_000;
const TEXT_CHARS: usize = 120;

/// The latest steps of a chain that were offered, by their number among all that were.
#[derive(Clone, Copy, Default)]
pub struct Ancestry {
    latest: Option<u64>,
    /// The latest among the first steps, where the chain is found again after those left out.
    latest_of_first: Option<u64>,
}

struct Kept {
    /// Its position among all that were offered.
    number: u64,
    step: Step,
    parent: Option<u64>,
    awaited: bool,
}

/// A message to self, by its agent, type and serial.
type Timer = (u32, u32, u64);

#[derive(Default)]
pub struct Sequence {
    has_lifeline: Vec<bool>,
    lifelines: usize,
    /// An agent that was given a lifeline only for the step that failed.
    latecomer: Option<u32>,
    first: Vec<Kept>,
    /// Steps that have left `last`, but may still show in it.
    between: Vec<Kept>,
    last: VecDeque<Kept>,
    offered: u64,
    /// The timers that kept steps have set: those not yet taken, and when the others were cancelled.
    running: BTreeSet<Timer>,
    cancelled: FxHashMap<Timer, Instant>,
}

impl Sequence {
    /// When there are too many agents, each type gets an equal share of the lifelines.
    pub fn new(roster: &Roster) -> Sequence {
        let share = match roster.agents() {
            ..=LIFELINES => LIFELINES,
            _ => LIFELINES.div_ceil(roster.types.len() as u32),
        };
        let has_lifeline: Vec<_> = (roster.types.iter())
            .flat_map(|members| members.ids.clone().map(move |id| id - members.ids.start < share))
            .collect();
        let lifelines = has_lifeline.iter().filter(|&&has| has).count();
        Sequence { has_lifeline, lifelines, ..Sequence::default() }
    }

    pub fn offer(&mut self, step: &Step, ancestry: &mut Ancestry, awaited: bool) {
        if !self.has_lifeline[step.agent as usize] {
            if step.ending != Ending::Failed {
                return;
            }
            self.has_lifeline[step.agent as usize] = true;
            self.latecomer = Some(step.agent);
        }
        let kept =
            Kept { number: self.offered, step: step.clone(), parent: ancestry.latest, awaited };
        self.follow_timers(&kept);
        ancestry.latest = Some(self.offered);
        self.offered += 1;
        if self.first.len() < FIRST_STEPS {
            ancestry.latest_of_first = ancestry.latest;
            return self.first.push(kept);
        }
        self.last.push_back(kept);
        if self.last.len() > LAST_STEPS {
            self.between.extend(self.last.pop_front());
        }
        if self.between.len() > FIRST_STEPS + self.lifelines {
            self.forget();
        }
    }

    fn follow_timers(&mut self, kept @ Kept { step, .. }: &Kept) {
        let agent = step.agent;
        if let Cause::Message { sender, message, serial, .. } = step.cause
            && sender == agent
        {
            self.running.remove(&(agent, message, serial));
        }
        for &message in &step.cancelled {
            let all = (agent, message, 0)..=(agent, message, u64::MAX);
            let timers = self.running.extract_if(all, |_| true);
            self.cancelled.extend(timers.map(|timer| (timer, step.end())));
        }
        self.running.extend(kept.timer());
    }

    /// Drops what can no longer show, so that memory does not grow with the run.
    fn forget(&mut self) {
        let lingering: FxHashSet<_> = self.lingering().iter().map(|kept| kept.number).collect();
        for kept in self.between.extract_if(.., |kept| !lingering.contains(&kept.number)) {
            if let Some(timer) = kept.timer() {
                self.running.remove(&timer);
                self.cancelled.remove(&timer);
            }
        }
    }

    /// The steps before the last ones that still show among them: each agent's latest, which says
    /// what it is doing, and those whose messages are still on their way.
    fn lingering(&self) -> Vec<&Kept> {
        let Some(begin) = self.last.front().map(|kept| kept.step.start) else { return Vec::new() };
        let (mut agents, mut messages) = (FxHashSet::default(), 0);
        let lingers = |kept: &&Kept| {
            let Ending::Send(sent) = &kept.step.ending else {
                return agents.insert(kept.step.agent);
            };
            let is_on_its_way = sent.arrival >= Some(begin)
                && self.cancellation(kept).is_none_or(|cancelled| cancelled >= begin);
            messages += usize::from(is_on_its_way);
            agents.insert(kept.step.agent) || (is_on_its_way && messages <= EARLIER_MESSAGES)
        };
        let mut steps: Vec<_> =
            self.first.iter().chain(&self.between).rev().filter(lingers).collect();
        steps.reverse();
        steps
    }

    fn cancellation(&self, kept: &Kept) -> Option<Instant> {
        self.cancelled.get(&kept.timer()?).copied()
    }

    pub fn sites(&self) -> impl Iterator<Item = Site> {
        let shown = self.first.iter().chain(self.lingering()).chain(&self.last);
        shown.flat_map(|kept| [kept.step.from, kept.step.to])
    }

    /// The number of the oldest of the last steps.
    fn last_begins(&self) -> u64 {
        self.offered - self.last.len() as u64
    }

    fn numbers_on(&self, path: Ancestry) -> FxHashSet<u64> {
        let mut numbers = FxHashSet::default();
        let mut next = path.latest;
        while let Some(number) = next {
            let kept = match number.checked_sub(self.last_begins()) {
                Some(index) => self.last.get(index as usize),
                None => self.first.get(number as usize),
            };
            numbers.insert(number);
            next = kept.map_or(path.latest_of_first, |kept| kept.parent);
        }
        numbers
    }

    /// `variables` is the problem, if the first agents stand for its variables.
    pub fn data(&self, roster: &Roster, path: Ancestry, variables: Option<&Problem>) -> Value {
        let critical = self.numbers_on(path);
        let step = |kept: &Kept| {
            kept.data(roster, critical.contains(&kept.number), self.cancellation(kept))
        };
        let mut windows: Vec<Vec<_>> = vec![self.first.iter().map(step).collect()];
        let mut lingering = Vec::new();
        if self.last_begins() == self.first.len() as u64 {
            windows[0].extend(self.last.iter().map(step));
        } else {
            windows.push(self.last.iter().map(step).collect());
            lingering.extend(self.lingering().into_iter().map(step));
        }
        let agents = (0..).zip(&self.has_lifeline).filter(|(_, shown)| **shown).map(|(id, _)| id);
        let variable = |id: u32| {
            let problem = variables.filter(|problem| (id as usize) < problem.variables())?;
            Some(words::clipped(problem.name(id as usize), TEXT_CHARS))
        };
        json!({
            "agents": agents.clone().map(|id| roster.name(id)).collect::<Value>(),
            "variables": agents.map_while(variable).collect::<Value>(),
            "latecomer": self.latecomer.map(|id| roster.name(id)),
            "allAgents": roster.agents(),
            "windows": windows,
            "lingering": lingering,
        })
    }
}

impl Kept {
    fn timer(&self) -> Option<Timer> {
        let Ending::Send(sent) = &self.step.ending else { return None };
        (sent.target == self.step.agent).then_some((sent.target, sent.message, sent.serial))
    }

    fn data(&self, roster: &Roster, is_critical: bool, cancelled: Option<Instant>) -> Value {
        let step = &self.step;
        let mut data = json!({
            "agent": roster.name(step.agent),
            "start": [step.start.time, step.start.microstep],
            "cost": step.cost,
            "from": step.from,
            "to": step.to,
            "cause": cause_word(step.cause),
            "ending": ending_word(&step.ending),
        });
        if is_critical {
            data["critical"] = if self.awaited { "awaited" } else { "own" }.into();
        }
        match step.cause {
            Cause::Message { sender, serial, message, .. } => {
                data["took"] = json!([roster.name(sender), serial, message]);
            }
            Cause::Joined(other) => data["joined"] = roster.name(other).into(),
            _ => {}
        }
        match &step.ending {
            Ending::Send(sent) => {
                data["sent"] = json!({
                    "target": roster.name(sent.target),
                    "serial": sent.serial,
                    "type": sent.message,
                    "text": words::clipped(&sent.text, TEXT_CHARS),
                    "bytes": sent.bytes,
                    "arrival": sent.arrival.map(|it| (it.time, it.microstep)),
                });
                if let Some(at) = cancelled {
                    data["sent"]["cancelled"] = json!([at.time, at.microstep]);
                }
            }
            Ending::Sleep(ns) => data["sleep"] = (*ns).into(),
            Ending::Join(other) => data["joins"] = roster.name(*other).into(),
            _ => {}
        }
        data
    }
}
