//! The search for a placement in which units that talk are together and the loads are even.
//!
//! It runs while the simulation waits, on a noisy sample, so it is quick rather than thorough: a
//! few plain candidates, each improved by moving single units. They are fitted to one half of the
//! sample and judged on the other, so that noise alone moves no agent. METIS would find smaller
//! cuts, but it takes over the process's signals and prints to its output.

use super::Flow;
use super::graph::Graph;
use crate::costs::Costs;

/// A worker may have so much more than its share, for the sake of a smaller cut.
const IMBALANCE: f32 = 1.04;
/// Groups that belong together may differ by so much, if only through the noise of the sample.
const LOOSE_IMBALANCE: f32 = 1.25;
const MOST_PASSES: usize = 4;

pub(crate) struct Proposal {
    /// The worker of each unit.
    pub assignment: Vec<u16>,
    /// The share of the time that it should save, less what chance could explain.
    pub gain: f64,
}

/// The flows' ends are units. The gain is over `present`, which assigns them to so many workers.
pub(crate) fn propose(flows: &[Flow], present: &[u16], workers: usize, costs: &Costs) -> Proposal {
    let (held_out, seen): (Vec<Flow>, Vec<Flow>) = flows.iter().partition(|flow| flow.is_held_out);
    let [test, graph] = [&held_out, &seen].map(|flows| Graph::of(flows, present.len(), costs));
    let ordered = in_order(&graph, workers);
    let starts = [ordered.clone(), clustered(&graph, workers, IMBALANCE), present.to_vec()];
    let (cost, assignment) = [ordered, clustered(&graph, workers, LOOSE_IMBALANCE)]
        .into_iter()
        .chain(starts.map(|start| refined(&graph, start, workers)))
        .map(|candidate| (test.cost(&candidate, workers), candidate))
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .expect("there are candidates");
    let noise = 1.0 / (held_out.len() as f64 / workers as f64).max(1.0).sqrt();
    let gain = 1.0 - f64::from(cost / test.cost(present, workers)) - noise;
    Proposal { assignment, gain }
}

/// Consecutive units of equal load. Models often number their agents along their topology.
fn in_order(graph: &Graph, workers: usize) -> Vec<u16> {
    let (share, mut before) = (graph.fair_share(workers), 0.0);
    let worker = |load: &f32| {
        before += load;
        (((before - load / 2.0) / share) as usize).min(workers - 1) as u16
    };
    graph.loads.iter().map(worker).collect()
}

/// Joins units along the shortest and then the heaviest edges into clusters, and packs those, the largest first.
fn clustered(graph: &Graph, workers: usize, imbalance: f32) -> Vec<u16> {
    let (units, room) = (graph.loads.len(), graph.fair_share(workers) * imbalance);
    let (mut cluster_of, mut loads) = (Vec::from_iter(0..units), graph.loads.clone());
    let mut members = Vec::from_iter((0..units).map(|unit| vec![unit]));
    let mut edges = Vec::from_iter(graph.edges.iter().filter(|edge| edge.0 < edge.1));
    edges.sort_unstable_by(|a, b| b.3.total_cmp(&a.3).then(b.2.total_cmp(&a.2)));
    for &(from, to, ..) in edges {
        let mut pair = [from, to].map(|unit| cluster_of[unit as usize]);
        pair.sort_by_key(|&cluster| members[cluster].len());
        let [small, large] = pair;
        if small != large && loads[small] + loads[large] <= room {
            let moved = std::mem::take(&mut members[small]);
            moved.iter().for_each(|&unit| cluster_of[unit] = large);
            members[large].extend(moved);
            loads[large] += loads[small];
        }
    }
    let mut clusters = Vec::from_iter((0..units).filter(|&at| !members[at].is_empty()));
    clusters.sort_by(|&a, &b| loads[b].total_cmp(&loads[a]));
    let (mut assignment, mut filled) = (vec![UNPLACED; units], vec![0.0; workers]);
    let mut ties = Ties::new(workers);
    for cluster in clusters {
        ties.count(graph, &members[cluster], &assignment);
        let worker = ties.strongest(|worker| filled[worker] + loads[cluster] <= room);
        let worker = worker.unwrap_or_else(|| lightest(&filled));
        filled[worker] += loads[cluster];
        members[cluster].iter().for_each(|&unit| assignment[unit] = worker as u16);
    }
    assignment
}

/// Moves single units to where they have stronger ties, or off a worker that has too much.
fn refined(graph: &Graph, mut assignment: Vec<u16>, workers: usize) -> Vec<u16> {
    let room = graph.fair_share(workers) * IMBALANCE;
    let (mut filled, mut ties) = (graph.loads_of_workers(&assignment, workers), Ties::new(workers));
    for pass in 0..MOST_PASSES {
        for (unit, &load) in graph.loads.iter().enumerate() {
            let home = usize::from(assignment[unit]);
            ties.count(graph, &[unit], &assignment);
            let fits = |worker: usize| worker != home && filled[worker] + load <= room;
            let is_overloaded = filled[home] > room;
            let to = match ties.strongest(fits) {
                Some(to) if is_overloaded || ties.weights[to] > ties.weights[home] => to,
                // Units at the border go first, since moving another adds more to the cut.
                None if is_overloaded && pass > 1 && fits(lightest(&filled)) => lightest(&filled),
                _ => continue,
            };
            (filled[home], filled[to]) = (filled[home] - load, filled[to] + load);
            assignment[unit] = to as u16;
        }
    }
    assignment
}

fn lightest(loads: &[f32]) -> usize {
    (0..loads.len()).min_by(|&a, &b| loads[a].total_cmp(&loads[b])).unwrap_or(0)
}

const UNPLACED: u16 = u16::MAX;

/// The weight of the edges from some units to each worker.
struct Ties {
    weights: Vec<f32>,
    /// Those with any.
    workers: Vec<usize>,
}

impl Ties {
    fn new(workers: usize) -> Ties {
        Ties { weights: vec![0.0; workers], workers: Vec::new() }
    }

    fn count(&mut self, graph: &Graph, units: &[usize], assignment: &[u16]) {
        self.workers.drain(..).for_each(|worker| self.weights[worker] = 0.0);
        for (neighbour, weight) in units.iter().flat_map(|&unit| graph.neighbours(unit)) {
            let worker = usize::from(assignment[neighbour]);
            if let Some(sum) = self.weights.get_mut(worker) {
                self.workers.extend((*sum == 0.0).then_some(worker));
                *sum += weight;
            }
        }
    }

    fn strongest(&self, fits: impl Fn(usize) -> bool) -> Option<usize> {
        let fitting = self.workers.iter().copied().filter(|&worker| fits(worker));
        fitting.max_by(|&a, &b| self.weights[a].total_cmp(&self.weights[b]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::draw::{Purpose, Stream};
    use crate::settings::Overrides;

    /// For 128 units in two blocks. `link` draws a message's source, target and latency.
    fn proposal(link: impl Fn(&mut Stream) -> (u64, u64, f32)) -> Proposal {
        let mut draws = Stream::new(1, Purpose::Protocol, "", 0);
        let flows = Vec::from_iter((0..4_000).map(|at| {
            let (source, target, latency) = link(&mut draws);
            let (source, target, is_held_out) = (source as u32, target as u32, at % 2 == 0);
            Flow { source, target, events: 1.0, work: 0.0, latency, is_held_out }
        }));
        let blocks = Vec::from_iter((0..128).map(|unit| unit / 64));
        propose(&flows, &blocks, 2, &Costs::of(&Overrides::default().or_defaults()))
    }

    fn on_first_worker(assignment: &[u16]) -> usize {
        assignment.iter().filter(|&&worker| worker == 0).count()
    }

    #[test]
    fn pairs_that_talk_are_put_together() {
        let Proposal { assignment, gain } = proposal(|draws| {
            let source = draws.below(128);
            (source, source ^ 64, 0.0)
        });
        assert_eq!(assignment[..64], assignment[64..]);
        assert!((54..=74).contains(&on_first_worker(&assignment)));
        assert!(gain > 0.5, "{gain}");
    }

    #[test]
    fn a_skewed_load_is_evened_out() {
        let Proposal { assignment, gain } = proposal(|draws| {
            let unit = draws.below(64);
            (unit, unit, 0.0)
        });
        assert!((28..=36).contains(&on_first_worker(&assignment[..64])));
        assert!(gain > 0.4, "{gain}");
    }

    #[test]
    fn short_links_stay_within_a_worker() {
        let Proposal { assignment, gain } = proposal(|draws| {
            let (source, target) = (draws.below(128), draws.below(128));
            (source, target, if source % 2 == target % 2 { 1.0 } else { 1e6 })
        });
        assert!(assignment.chunks(2).all(|pair| pair == &assignment[..2] && pair[0] != pair[1]));
        assert!(gain > 0.2, "{gain}");
    }

    #[test]
    fn a_busy_long_link_does_not_join_two_sites() {
        let assignment = proposal(|draws| match (draws.below(16), draws.below(128)) {
            (0, _) => (0, 1, 1e6),
            (_, source) => (source, 2 * draws.below(64) + source % 2, 1.0),
        })
        .assignment;
        assert!(assignment.chunks(2).all(|pair| pair == &assignment[..2] && pair[0] != pair[1]));
    }

    #[test]
    fn uniform_traffic_promises_no_gain() {
        let gain = proposal(|draws| (draws.below(128), draws.below(128), 0.0)).gain;
        assert!(gain < 0.02, "{gain}");
    }
}
