//! Which agent a pyDCOP file ties each variable to.

use rustc_hash::FxHashMap;

use super::document::Node;

/// By variable name: the agent that must host it, or else one that hosts it at no cost.
/// These sections have no effect on cost, so what is odd in them is passed over.
pub(super) fn owners<'n>(roots: &'n [Node]) -> FxHashMap<&'n str, u32> {
    let sections = |key| roots.iter().flat_map(move |root| root.all(key));
    let required = (sections("distribution_hints").flat_map(|hints| hints.all("must_host")))
        .flat_map(Node::entries_if_any)
        .flat_map(|(agent, hosted)| hosted.items().iter().map(move |variable| (agent, variable)));
    let free =
        sections("hosting_costs").flat_map(Node::entries_if_any).flat_map(|(agent, costs)| {
            let computations = costs.all("computations").flat_map(Node::entries_if_any);
            computations
                .filter(|(_, cost)| cost.is("0") || cost.is("0.0"))
                .map(move |(variable, _)| (agent, variable))
        });
    let (mut agents, mut owners) = (FxHashMap::default(), FxHashMap::default());
    for (agent, variable) in required
        .chain(free)
        .filter_map(|(agent, variable)| agent.text_if_any().zip(variable.text_if_any()))
    {
        let next = agents.len() as u32;
        owners.entry(variable).or_insert(*agents.entry(agent).or_insert(next));
    }
    owners
}
