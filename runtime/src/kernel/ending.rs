//! The end of a run: who is still due or blocked, `on finish`, and one worker's figures.
#![allow(unsafe_code)]

use std::cell::Cell;

use serde::{Deserialize, Serialize};

use super::{Failing, Kernel, Stage, Totals, is_stale};
use crate::agent::{Agent, Phase, frames};
use crate::event::{Key, tag};
use crate::instant::Instant;
use crate::machine::Host;
use crate::metric::Statistic;
use crate::outcome::{Awaited, Blocked};
use crate::program::{Action, FAILED};
use crate::value::{Digest, Object, Value, mix};

/// How one worker's agents stand when no event is left before the limit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Survey {
    pub latest_clock: i64,
    /// Whether some agent, here or elsewhere, is due after the limit.
    pub any_due: bool,
    /// Agents, perhaps another worker's, whose `join` is sure to be answered.
    pub due_joiners: Vec<u32>,
    pub blocked: Vec<Blocked>,
    pub failure: Option<Box<Failing>>,
}

/// One worker's part of the results. The parts add up in any order.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub totals: Totals,
    pub traffic: Vec<[u64; 2]>,
    pub statistics: Vec<Statistic>,
    pub nccc: u64,
    pub digest: u64,
    pub cpu_seconds: f64,
}

impl Kernel<'_> {
    /// Empties the queue, unless a limit has ended the run: then only the running line matters.
    pub(crate) fn survey(&mut self, is_halted: bool) -> Survey {
        if is_halted {
            return Survey { failure: self.stage.failure.take(), ..Survey::default() };
        }
        if !self.stage.annulled.is_empty() {
            self.sweep();
        }
        let Stage { queue, program, ids, failure, .. } = &mut self.stage;
        let mut survey = Survey { failure: failure.take(), ..Survey::default() };
        let mut due = vec![false; self.agents.len()];
        queue.drain(|event| {
            let at = (event.target() - ids.start) as usize;
            let agent = &self.agents[at];
            if event.tag() == tag::JOIN_REQUEST {
                survey.due_joiners.extend((agent.phase == Phase::Stopped).then(|| event.sender()));
            } else if !is_stale(agent, event) {
                due[at] |= event.message().is_none_or(|message| {
                    let want = Agent::want(agent.kind, agent.stack(), program);
                    matches!(agent.phase, Phase::Idle | Phase::Waiting)
                        && want.taker(message, event.sender()).is_some()
                });
            }
            event.release(&program.messages);
        });
        survey.any_due = due.contains(&true) || !survey.due_joiners.is_empty();
        survey.latest_clock = self.agents.iter().map(|agent| agent.clock.time).max().unwrap_or(0);
        let waiting = self.agents.iter().zip(due).filter(|(_, due)| !due);
        survey.blocked = waiting.filter_map(|(agent, _)| self.stage.blocked(agent)).collect();
        survey
    }

    /// Runs each `on finish`, up to the first that fails.
    pub(crate) fn finish(&mut self, time: i64, host: &mut dyn Host) -> Option<Box<Failing>> {
        let stage = &mut self.stage;
        for agent in &mut self.agents {
            let Some(point) = stage.program.agents[usize::from(agent.kind)].finish else {
                continue;
            };
            let clock = std::mem::replace(&mut agent.clock, Instant::at(time));
            stage.machine.attend(host, agent.key());
            stage.machine.depth = 0;
            if stage.machine.enter(stage.script.cues[point as usize].entry, point, agent) == FAILED
            {
                // What it was blocked in is no part of this chain of calls.
                let suspended = agent.extra.take();
                stage.fail(agent, agent.clock, FAILED);
                agent.extra = suspended;
                break;
            }
            stage.count_checks(agent);
            agent.clock = clock;
        }
        stage.failure.take()
    }

    /// A run that a limit has ended has no digest, which would keep it waiting.
    pub(crate) fn tally(&mut self, is_halted: bool) -> Tally {
        let stage = &mut self.stage;
        let (mut hasher, mut digest, mut words) = (Digest::default(), 0u64, Vec::new());
        let nccc = self.agents.iter().map(Agent::checks).max().unwrap_or(0);
        for agent in if is_halted { &[] } else { &self.agents[..] } {
            words.clear();
            words.extend(Stage::state(&stage.states, stage.program, agent).iter().map(Cell::get));
            let identity = [agent.id.into(), agent.clock.time as u64, agent.clock.microstep];
            let layout = &stage.program.agents[usize::from(agent.kind)].state;
            // SAFETY: the agent holds its state.
            let state = unsafe { Value::new(layout, &words) };
            digest = digest.wrapping_add(hasher.fold(identity.into_iter().fold(0, mix), state));
        }
        let statistics = std::mem::take(&mut stage.machine.statistics);
        let (totals, traffic) = (stage.totals, stage.traffic.clone());
        let cpu_seconds = cpu_time::ThreadTime::now().as_duration().as_secs_f64();
        Tally { totals, traffic, statistics, nccc, digest, cpu_seconds }
    }

    /// Frees all that it holds, unless the process is about to end, which does that far sooner.
    pub(crate) fn dismiss(self) {
        if self.stage.world.is_last_run {
            std::mem::forget(self);
        }
    }
}

impl Stage<'_> {
    fn blocked(&self, agent: &Agent) -> Option<Blocked> {
        let (_, point, frame) = frames(agent.stack(), self.program).next()?;
        let waits_for = match (agent.phase, &point.action) {
            (Phase::Joining, _) => vec![Awaited::Stop(agent.extra.as_ref()?.registers.joined)],
            (Phase::Waiting, Action::Wait { arms, .. }) => Vec::from_iter(arms.iter().map(|arm| {
                let name = self.program.messages[arm.message as usize].name.clone();
                Awaited::Message { name, from: arm.from.map(|at| frame[at] as u32) }
            })),
            _ => return None,
        };
        Some(Blocked { agent: agent.id, site: point.site, waits_for })
    }
}

impl Drop for Kernel<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        // Every event lies before this.
        self.commit(Key::NEVER.next());
        let Stage { queue, exports, program, states, .. } = &mut self.stage;
        queue.drain(|event| event.release(&program.messages));
        exports.iter().for_each(|event| event.release(&program.messages));
        for agent in &self.agents {
            let state = Stage::state(states, program, agent);
            let references = &program.agents[usize::from(agent.kind)].state.references;
            // SAFETY: the state holds these, and is not read again.
            references.iter().for_each(|&at| unsafe { Object::release(state[at].get()) });
            for (_, point, words) in frames(agent.stack(), program) {
                // SAFETY: so does the frame.
                point.each_reference(words, |word| unsafe { Object::release(word) });
            }
            let mail = agent.extra.iter().flat_map(|extra| extra.mailbox.events());
            mail.for_each(|event| event.release(&program.messages));
        }
    }
}
