//! Finds cycles and orders in directed graphs, for globals and for structs. Nodes are numbered from
//! 0, and a graph is the list of each node's successors.

use std::collections::{HashMap, VecDeque};

use super::with_stack;

/// The strongly connected components, each after all that it leads to (Tarjan's algorithm).
/// The search starts from `roots` in order.
pub fn components(edges: &[Vec<usize>], roots: impl Iterator<Item = usize>) -> Vec<Vec<usize>> {
    let mut search = Search { edges, marks: vec![None; edges.len()], open: vec![], done: vec![] };
    for root in roots {
        search.visit(root);
    }
    search.done
}

pub fn is_cycle(edges: &[Vec<usize>], component: &[usize]) -> bool {
    component.len() > 1 || edges[component[0]].contains(&component[0])
}

struct Search<'a> {
    edges: &'a [Vec<usize>],
    /// A node's position in `open`, or `usize::MAX` once its component is done.
    marks: Vec<Option<usize>>,
    open: Vec<usize>,
    done: Vec<Vec<usize>>,
}

impl Search<'_> {
    /// Returns the earliest position in `open` that the node leads to.
    fn visit(&mut self, node: usize) -> usize {
        if let Some(mark) = self.marks[node] {
            return mark;
        }
        let position = self.open.len();
        self.marks[node] = Some(position);
        self.open.push(node);
        let successors = self.edges[node].iter();
        let earliest = with_stack(|| successors.fold(position, |low, &to| low.min(self.visit(to))));
        if earliest < position {
            return earliest;
        }
        let component = self.open.split_off(position);
        for &member in &component {
            self.marks[member] = Some(usize::MAX);
        }
        self.done.push(component);
        usize::MAX
    }
}

/// The nodes of a shortest way from `start` back to itself, beginning with `start`.
pub fn cycle_through(edges: &[Vec<usize>], start: usize) -> Vec<usize> {
    let mut came_from = HashMap::new();
    let mut queue = VecDeque::from([start]);
    while let Some(node) = queue.pop_front() {
        if edges[node].contains(&start) {
            let back = std::iter::successors(Some(node), |node| came_from.get(node).copied());
            let mut cycle: Vec<_> = back.collect();
            cycle.reverse();
            return cycle;
        }
        for &to in &edges[node] {
            came_from.entry(to).or_insert_with(|| {
                queue.push_back(to);
                node
            });
        }
    }
    vec![start]
}
