//! Sampled traffic as a weighted graph of units, and what a placement costs on it.

use super::Flow;
use crate::costs::Costs;

/// A message between workers also delays or undoes others. It is taken to cost each end so many
/// times its own handling, and this share of the event that it leads to.
const HANDLINGS: f64 = 2.0;
const SHARE_OF_EVENT: f64 = 0.25;
/// The shortest link between workers is the lookahead, so a short link weighs up to so much more.
const SHORT_LINK: f32 = 4.0;
/// Units that were not seen still get this share of the mean load, so that they are spread too.
const UNSEEN_LOAD: f32 = 0.02;

/// All weights are in ns.
pub(super) struct Graph {
    pub loads: Vec<f32>,
    /// Each in both directions, in order, with what it costs each end if it is cut, and how much
    /// shorter it is than the longest link, from 0 to 1.
    pub edges: Vec<(u32, u32, f32, f32)>,
    /// What saving every event would cost, as it must be without lookahead.
    saving: f32,
    /// By unit, where its edges begin, and then their number.
    starts: Vec<usize>,
}

impl Graph {
    /// The flows' ends are units.
    pub(super) fn of(flows: &[Flow], units: usize, costs: &Costs) -> Graph {
        let longest = flows.iter().map(|flow| flow.latency).fold(0.0, f32::max);
        let (mut loads, mut edges) = (vec![0.0_f32; units], Vec::new());
        for flow in flows {
            let load = costs.of_events(flow.events.into(), flow.work.into());
            loads[flow.target as usize] += load as f32;
            if flow.source != flow.target {
                let cut =
                    f64::from(flow.events) * HANDLINGS * costs.message + SHARE_OF_EVENT * load;
                let shortness = if longest > 0.0 { 1.0 - flow.latency / longest } else { 0.0 };
                let weight = cut as f32 * (1.0 + SHORT_LINK * shortness);
                edges.extend([
                    (flow.source, flow.target, weight, shortness),
                    (flow.target, flow.source, weight, shortness),
                ]);
            }
        }
        let unseen = UNSEEN_LOAD * loads.iter().sum::<f32>().max(1.0) / units as f32;
        loads.iter_mut().for_each(|load| *load = load.max(0.0) + unseen);
        edges.sort_unstable_by_key(|&(from, to, ..)| u64::from(from) << 32 | u64::from(to));
        edges.dedup_by(|next, kept| {
            let is_same = (next.0, next.1) == (kept.0, kept.1);
            kept.2 += if is_same { next.2 } else { 0.0 };
            is_same
        });
        edges.retain(|edge| edge.2 > 0.0);
        let mut starts = vec![0; units + 1];
        edges.iter().for_each(|edge| starts[edge.0 as usize + 1] += 1);
        (0..units).for_each(|unit| starts[unit + 1] += starts[unit]);
        let saving = flows.iter().map(|flow| flow.events).sum::<f32>().max(0.0) * costs.save as f32;
        Graph { loads, edges, saving, starts }
    }

    pub(super) fn neighbours(&self, unit: usize) -> impl Iterator<Item = (usize, f32)> {
        let edges = &self.edges[self.starts[unit]..self.starts[unit + 1]];
        edges.iter().map(|&(_, to, weight, _)| (to as usize, weight))
    }

    pub(super) fn fair_share(&self, workers: usize) -> f32 {
        self.loads.iter().sum::<f32>() / workers as f32
    }

    pub(super) fn loads_of_workers(&self, assignment: &[u16], workers: usize) -> Vec<f32> {
        let mut loads = vec![0.0; workers];
        self.loads.iter().zip(assignment).for_each(|(load, &at)| loads[usize::from(at)] += load);
        loads
    }

    /// The time of the busiest worker.
    pub(super) fn cost(&self, assignment: &[u16], workers: usize) -> f32 {
        let mut times = self.loads_of_workers(assignment, workers);
        let mut shortest_cut = 0.0_f32;
        for &(from, to, weight, shortness) in &self.edges {
            let [ours, theirs] = [from, to].map(|unit| assignment[unit as usize]);
            if ours != theirs {
                times[usize::from(ours)] += weight;
                shortest_cut = shortest_cut.max(shortness);
            }
        }
        times.into_iter().fold(0.0, f32::max) + shortest_cut * self.saving / workers as f32
    }
}
