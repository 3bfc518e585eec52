//! The kinds of problem that can be generated.
//!
//! The caller keeps each argument in its own range: counts from 1 to `MAX_VARIABLES`, values from 1 to
//! [`MAX_VALUES`], costs up to [`MAX_COST`], and shares from 0 to 1. What is refused here is a
//! combination that is impossible or too large.

use std::collections::BTreeMap;

use super::graph::{self, Draws, Edges};
use super::instance::{FORBIDDEN, Instance, Relation, Variable};

pub const MAX_VALUES: i64 = 1000;
pub const MAX_COST: i64 = 1_000_000_000;
const MAX_CONSTRAINTS: f64 = 1e7;
const MAX_LISTED_TUPLES: f64 = 1e8;

/// Refuses a problem before any of it is made.
fn check_size(constraints: f64, tuples_each: u32) -> Result<(), String> {
    let tuples = constraints * f64::from(tuples_each);
    if constraints > MAX_CONSTRAINTS || tuples > MAX_LISTED_TUPLES {
        return Err(format!(
            "that makes {constraints} constraints and {tuples} tuples, but the limits are {MAX_CONSTRAINTS} and {MAX_LISTED_TUPLES}"
        ));
    }
    Ok(())
}

/// A graph in which every pair of variables is as likely to be an edge as any other.
#[derive(Clone, Copy)]
pub struct Graph {
    pub variables: u32,
    /// Without this or a density, twice the variables.
    pub edges: Option<u32>,
    pub density: Option<f64>,
    pub connected: bool,
}

impl Graph {
    fn generate(&self, tuples_each: u32, draws: &mut Draws) -> Result<Edges, String> {
        let variables = f64::from(self.variables);
        let (fewest, most) = (
            if self.connected { variables - 1.0 } else { 0.0 },
            variables * (variables - 1.0) / 2.0,
        );
        let wanted =
            self.edges.map(f64::from).or(self.density.map(|density| (density * most).round()));
        let edges = wanted.unwrap_or(most.min(2.0 * variables));
        if !(fewest..=most).contains(&edges) {
            let connected = if self.connected { "connected " } else { "" };
            return Err(format!(
                "{variables} {connected}variables have from {fewest} to {most} edges, not {edges}"
            ));
        }
        check_size(edges, tuples_each)?;
        Ok(graph::uniform(self.variables, edges as usize, self.connected, draws))
    }
}

/// Uniform costs for each pair of values.
#[derive(Clone, Copy)]
pub struct Costs {
    pub values: u16,
    pub max_cost: u32,
    /// The chance that a pair is forbidden.
    pub tightness: f64,
}

impl Costs {
    fn tuples_each(&self) -> u32 {
        u32::from(self.values).pow(2)
    }

    fn on(&self, name: &'static str, variables: u32, edges: Edges, draws: &mut Draws) -> Instance {
        let mut instance = Instance::new(name, self.values, variables);
        for edge in edges {
            let cost = |_, _| {
                if draws.chance(self.tightness) {
                    FORBIDDEN
                } else {
                    draws.below(self.max_cost + 1)
                }
            };
            instance.constrain(Relation::binary(self.values, 0, cost), [edge]);
        }
        instance
    }
}

fn different(values: u16, penalty: u32) -> Relation {
    Relation::binary(values, 0, |a, b| if a == b { penalty } else { 0 })
}

pub fn coloring(
    graph: Graph,
    colors: u16,
    hard: bool,
    draws: &mut Draws,
) -> Result<Instance, String> {
    let edges = graph.generate(colors.into(), draws)?;
    let mut instance = Instance::new("coloring", colors, graph.variables);
    instance.constrain(different(colors, if hard { FORBIDDEN } else { 1 }), edges);
    Ok(instance)
}

pub fn random(graph: Graph, costs: Costs, draws: &mut Draws) -> Result<Instance, String> {
    let edges = graph.generate(costs.tuples_each(), draws)?;
    Ok(costs.on("random", graph.variables, edges, draws))
}

pub fn scale_free(
    variables: u32,
    links: u32,
    costs: Costs,
    draws: &mut Draws,
) -> Result<Instance, String> {
    if links >= variables {
        return Err(format!("--links is {links}, but must be less than the {variables} variables"));
    }
    let each = f64::from(links);
    check_size(each * f64::from(variables) - each * (each + 1.0) / 2.0, costs.tuples_each())?;
    let edges = graph::scale_free(variables, links, draws);
    Ok(costs.on("scale-free", variables, edges, draws))
}

/// `coupling` and `field` are at most half of [`MAX_COST`].
pub fn ising(
    [rows, columns]: [u32; 2],
    coupling: u32,
    field: u32,
    draws: &mut Draws,
) -> Result<Instance, String> {
    check_size(3.0 * f64::from(rows) * f64::from(columns), 2)?;
    // A term of k or -k, raised by |k|: the costs when it is in force and when it is not.
    let mut term = |strength: u32| {
        let drawn = draws.below(2 * strength + 1);
        [2 * drawn.saturating_sub(strength), 2 * strength.saturating_sub(drawn)]
    };
    let mut instance = Instance::new("ising", 2, rows * columns);
    for spin in 0..rows * columns {
        let costs = term(field);
        instance.constrain(Relation::unary(2, |value| costs[usize::from(value)]), [[spin; 2]]);
    }
    for edge in graph::torus(rows, columns) {
        let costs = term(coupling);
        instance.constrain(Relation::binary(2, 0, |a, b| costs[usize::from(a != b)]), [edge]);
    }
    Ok(instance)
}

pub fn meetings(
    people: u32,
    meetings: u32,
    attendees: u32,
    slots: u16,
    max_cost: u32,
    draws: &mut Draws,
) -> Result<Instance, String> {
    if attendees > people {
        return Err(format!("--attendees is {attendees}, but there are only {people} people"));
    }
    let each = f64::from(attendees);
    let without_clashes = f64::from(meetings) * each * (each + 1.0) / 2.0;
    check_size(without_clashes, slots.into())?;
    let mut diaries: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
    for meeting in 0..meetings {
        for person in draws.distinct(attendees, |draws| draws.below(people)) {
            diaries.entry(person).or_default().push(meeting);
        }
    }
    let clashes: usize = diaries.values().map(|diary| diary.len() * (diary.len() - 1) / 2).sum();
    check_size(without_clashes + clashes as f64, slots.into())?;

    let mut instance = Instance::new("meetings", slots, 0);
    let (mut of_meeting, mut of_person) = (vec![Vec::new(); meetings as usize], Vec::new());
    for (person, diary) in diaries {
        let own = Vec::from_iter((instance.variables.len() as u32..).take(diary.len()));
        for (&variable, meeting) in own.iter().zip(diary) {
            instance
                .variables
                .push(Variable { name: format!("m{meeting}_a{person}"), agent: person });
            of_meeting[meeting as usize].push(variable);
        }
        let preferences = Relation::unary(slots, |_| draws.below(max_cost + 1));
        instance.constrain(preferences, own.iter().map(|&variable| [variable; 2]));
        of_person.push(own);
    }
    let same = Relation::binary(slots, FORBIDDEN, |a, b| if a == b { 0 } else { FORBIDDEN });
    instance.constrain(same, of_meeting.iter().flat_map(|variables| graph::pairs(variables)));
    instance
        .constrain(different(slots, FORBIDDEN), of_person.iter().flat_map(|own| graph::pairs(own)));
    Ok(instance)
}
