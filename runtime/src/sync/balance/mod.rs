//! Keeping the placement good as the run goes.
//!
//! Worker 0 ends a term every so often, and asks the others how far they have come. From that,
//! `folding` decides how many workers should be active. More rarely it asks for their traffic, and
//! looks for a placement that would be worth its migration. Nobody stops work to answer.

mod folding;
pub(super) mod regroup;

use folding::{Folding, Term};

use super::frame::{Balance, Note, Plan, Progress};
use super::worker::Worker;
use crate::costs::Costs;
use crate::draw::{Purpose, Stream};
use crate::placement::{self, Flow, Proposal};
use crate::settings::Placing;

/// Terms begin short, so that a bad start is soon put right, and grow.
const FIRST_TERM_NS: u64 = 400_000;
const LONGEST_TERM_NS: u64 = 16_000_000;
/// A term goes on until it has so many events for each worker.
const FEWEST_EVENTS: u64 = 32;
/// The traffic is looked at whenever the run has become so much older, or after so many ns.
const TRAFFIC_GROWTH: u64 = 2;
const LONGEST_TRAFFIC_NS: u64 = 250_000_000;
/// A sample has one event for so many ns of the run, which keeps the search to about 1% of it.
const NS_PER_SAMPLED: u64 = 20_000;
pub(super) const FEWEST_SAMPLED: usize = 1 << 10;
const MOST_SAMPLED: usize = 1 << 15;
/// What the search takes for each sampled event, as `Machine::work_done` counts.
const SEARCH_WORK: usize = 4_000;
const LEAST_GAIN: f64 = 0.04;
/// A guess at a migration's time, until one has been measured.
const MIGRATION_NS: u64 = 50_000;
const MIGRATION_NS_PER_AGENT: u64 = 100;

enum State {
    /// Until this time.
    Running(u64),
    /// With the answers so far.
    AskedProgress(Vec<(usize, Progress)>),
    AskedTraffic {
        missing: usize,
        flows: Vec<Flow>,
        wanted: usize,
    },
    /// Since this time.
    Planned(u64),
}

/// Worker 0's part.
pub(super) struct Balancer {
    state: State,
    costs: Costs,
    term_ns: u64,
    /// By worker, as the term began.
    before: Vec<Progress>,
    folding: Option<Folding>,
    next_traffic_ns: u64,
    /// When agents last migrated, and how long that took.
    migrated_ns: u64,
    migration_ns: u64,
    /// For `shuffled`.
    draws: Stream,
}

/// Every worker's part: it answers the questions, and keeps the latest plan.
pub(super) fn attend(
    worker: &mut Worker,
    plan: &mut Option<Plan>,
    mut balancer: Option<&mut Balancer>,
) {
    let is_ours = |note: &Note| matches!(note, Note::Balance(_));
    while let Some(at) = worker.exchange.delivery.notes.iter().position(is_ours) {
        let Some(Note::Balance(note)) = worker.exchange.delivery.notes.remove(at) else { continue };
        let answer = match note {
            Balance::AskProgress => {
                Balance::Progress(worker.exchange.delivery.me, worker.progress())
            }
            Balance::AskTraffic(most) => Balance::Traffic(traffic(worker, most)),
            Balance::Plan(new) => {
                *plan = Some(new);
                continue;
            }
            answer => {
                balancer.as_mut().expect("answers go to worker 0").hear(worker, answer);
                continue;
            }
        };
        worker.exchange.delivery.tell(0, Note::Balance(answer));
    }
}

/// The worker's sample, between units.
fn traffic(worker: &mut Worker, most: usize) -> Vec<Flow> {
    let (mut flows, kernel) = (worker.cluster.sampler.take(most), &mut worker.cluster.kernel);
    let links_differ = kernel.world.settings.network.one_latency().is_none();
    for flow in &mut flows {
        if links_differ && flow.source != flow.target {
            flow.latency = kernel.latency(flow.source, flow.target).unwrap_or(0) as f32;
        }
        [flow.source, flow.target] =
            [flow.source, flow.target].map(|id| kernel.pending.placement.unit(id) as u32);
    }
    flows
}

impl Balancer {
    /// `folds` says whether the number of active workers may change, up to the present one.
    pub(super) fn new(worker: &mut Worker, folds: bool) -> Balancer {
        let (now, world) = (worker.now(), worker.exchange.world);
        Balancer {
            state: State::Running(now + FIRST_TERM_NS),
            costs: Costs::of(&world.settings),
            term_ns: FIRST_TERM_NS,
            before: vec![Progress::default(); worker.exchange.delivery.workers()],
            folding: folds.then(|| Folding::new(worker.exchange.active)),
            next_traffic_ns: 0,
            migrated_ns: 0,
            migration_ns: MIGRATION_NS + MIGRATION_NS_PER_AGENT * u64::from(world.roster.agents()),
            draws: Stream::new(world.settings.seed, Purpose::Protocol, "placement", now as u32),
        }
    }

    /// Ends the term if it is over.
    pub(super) fn tend(&mut self, worker: &mut Worker) {
        let now = worker.exchange.now();
        let is_dropped = std::mem::take(&mut worker.exchange.gvt.has_dropped_pause);
        match self.state {
            State::Running(until) if now < until => {}
            State::Running(_) if worker.exchange.world.settings.placement == Placing::Shuffled => {
                self.shuffle(worker);
            }
            State::Running(_) => {
                self.state = State::AskedProgress(Vec::new());
                ask(worker, || Balance::AskProgress);
            }
            // A long step has kept a worker from pausing.
            State::Planned(_) if is_dropped => {
                self.folding.iter_mut().for_each(Folding::drop_trial);
                self.state = State::Running(now + now / 4);
            }
            _ => {}
        }
    }

    pub(super) fn note_migration(&mut self, worker: &mut Worker) {
        let now = worker.now();
        if let State::Planned(since) = self.state {
            (self.migrated_ns, self.migration_ns) = (now, now.saturating_sub(since));
        }
        // The answers only mark the beginning of the next term.
        self.before.clear();
        self.term_ns = self.term_ns.min(folding::TRIAL_NS);
        self.state = match worker.exchange.world.settings.placement {
            Placing::Shuffled => State::Running(now + now / 8),
            _ => State::Running(now),
        };
    }

    fn hear(&mut self, worker: &mut Worker, answer: Balance) {
        match (&mut self.state, answer) {
            (State::AskedProgress(answers), Balance::Progress(from, progress)) => {
                answers.push((from, progress));
                if answers.len() == worker.exchange.active {
                    answers.sort_unstable_by_key(|answer| answer.0);
                    let progress = answers.iter().map(|answer| answer.1).collect();
                    self.end_term(worker, progress);
                }
            }
            (State::AskedTraffic { missing, flows, wanted }, Balance::Traffic(mut more)) => {
                flows.append(&mut more);
                *missing -= 1;
                if *missing == 0 {
                    let (flows, wanted) = (std::mem::take(flows), *wanted);
                    self.search(worker, &flows, wanted);
                }
            }
            _ => unreachable!("only what was asked is answered"),
        }
    }

    fn end_term(&mut self, worker: &mut Worker, progress: Vec<Progress>) {
        let (now, active) = (worker.now(), worker.exchange.active);
        if self.before.is_empty() {
            (self.before, self.state) = (progress, State::Running(now + self.term_ns));
            return;
        }
        let term = Term::between(&self.before, &progress, &self.costs);
        self.term_ns = (2 * self.term_ns).min(LONGEST_TERM_NS);
        self.state = State::Running(now + self.term_ns);
        if term.events < FEWEST_EVENTS * active as u64 {
            return;
        }
        self.before = progress;
        // A placement is judged only once the traffic has been seen.
        let wanted = match &mut self.folding {
            Some(folding) if self.next_traffic_ns > 0 => {
                folding.review(term, now, self.migration_ns)
            }
            _ => active,
        };
        if wanted != active || (active > 1 && now >= self.next_traffic_ns) {
            let interval = (now * (TRAFFIC_GROWTH - 1)).min(LONGEST_TRAFFIC_NS);
            self.next_traffic_ns = now + interval;
            let most = ((interval / NS_PER_SAMPLED) as usize).clamp(FEWEST_SAMPLED, MOST_SAMPLED);
            self.state = State::AskedTraffic { missing: active, flows: Vec::new(), wanted };
            ask(worker, || Balance::AskTraffic(most.div_ceil(wanted).max(FEWEST_SAMPLED / 8)));
        }
    }

    fn search(&mut self, worker: &mut Worker, flows: &[Flow], wanted: usize) {
        let kernel = &mut worker.cluster.kernel;
        let present = kernel.pending.placement.assignment();
        let Proposal { assignment, gain } = match wanted {
            1 => Proposal { assignment: vec![0; present.len()], gain: 0.0 },
            _ => {
                let work = flows.len() * SEARCH_WORK;
                kernel.machine.count_work(work);
                let activity = &mut worker.cluster.activity;
                activity.undone_work = activity.undone_work.wrapping_add(work as u64);
                placement::propose(flows, &present, wanted, &self.costs)
            }
        };
        // A placement is expected to last as long as the present one has.
        let now = worker.now();
        let saved_ns = gain * now.saturating_sub(self.migrated_ns) as f64;
        let pays = gain > LEAST_GAIN && saved_ns > self.migration_ns as f64;
        if pays || wanted != worker.exchange.active {
            self.announce(worker, assignment, wanted);
        } else {
            self.state = State::Running(now + self.term_ns);
        }
    }

    fn shuffle(&mut self, worker: &mut Worker) {
        let wanted = 1 + self.draws.below(worker.exchange.delivery.workers() as u64);
        let mut assignment = worker.cluster.kernel.pending.placement.assignment();
        assignment.fill_with(|| self.draws.below(wanted) as u16);
        self.announce(worker, assignment, wanted as usize);
    }

    fn announce(&mut self, worker: &mut Worker, assignment: Vec<u16>, wanted: usize) {
        let plan = Plan { assignment, active: [worker.exchange.active, wanted] };
        ask(worker, || Balance::Plan(plan.clone()));
        worker.exchange.standing.calls_pause = true;
        self.state = State::Planned(worker.now());
    }
}

fn ask(worker: &mut Worker, question: impl Fn() -> Balance) {
    for active in 0..worker.exchange.active {
        worker.exchange.delivery.tell(active, Note::Balance(question()));
    }
}
