//! The kinds of problem, each with its flags.

use std::collections::BTreeMap;

use crate::problem::MAX_VARIABLES;
use clap::{Args, Subcommand, value_parser};

use super::graph::{self, Draws, Edges};
use super::instance::{FORBIDDEN, Instance, Relation, Variable};

const MAX_VALUES: i64 = 1000;
const MAX_COST: i64 = 1_000_000_000;
const MAX_CONSTRAINTS: f64 = 1e7;
const MAX_LISTED_TUPLES: f64 = 1e8;

#[derive(Subcommand)]
pub(super) enum Kind {
    /// Colouring of a random graph: an edge costs 1 if its ends have the same colour
    Coloring(Coloring),
    /// Random costs on a random graph
    Random(Random),
    /// Random costs on a Barabási-Albert graph, which has a few large hubs
    ScaleFree(ScaleFree),
    /// A spin glass on a grid whose opposite sides are joined
    Ising(Ising),
    /// Meeting scheduling, with a variable for each attendee of each meeting (PEAV)
    Meetings(Meetings),
}

impl Kind {
    pub fn generate(&self, draws: &mut Draws) -> Result<Instance, String> {
        match self {
            Kind::Coloring(kind) => kind.generate(draws),
            Kind::Random(kind) => kind.generate(draws),
            Kind::ScaleFree(kind) => kind.generate(draws),
            Kind::Ising(kind) => kind.generate(draws),
            Kind::Meetings(kind) => kind.generate(draws),
        }
    }
}

fn count() -> clap::builder::RangedI64ValueParser<u32> {
    value_parser!(u32).range(1..=MAX_VARIABLES as i64)
}

fn domain_size() -> clap::builder::RangedI64ValueParser<u16> {
    value_parser!(u16).range(1..=MAX_VALUES)
}

fn share(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or_else(|| "it must be a number from 0 to 1".into())
}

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

#[derive(Args)]
struct Graph {
    /// The number of variables
    #[arg(long, short = 'n', default_value_t = 20, value_parser = count())]
    variables: u32,
    /// The number of edges [default: twice the variables]
    #[arg(long, conflicts_with = "density")]
    edges: Option<u32>,
    /// The share of all pairs of variables that are edges, from 0 to 1
    #[arg(long, value_parser = share)]
    density: Option<f64>,
    /// Start from a random spanning tree, so that the graph is in one piece
    #[arg(long)]
    connected: bool,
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

#[derive(Args)]
struct Costs {
    /// The number of values of each variable
    #[arg(long, short = 'd', default_value_t = 3, value_parser = domain_size())]
    values: u16,
    /// Each pair of values costs from 0 to this, uniformly
    #[arg(long, default_value_t = 100, value_parser = value_parser!(u32).range(..=MAX_COST))]
    max_cost: u32,
    /// The chance that a pair of values is forbidden instead, from 0 to 1
    #[arg(long, default_value_t = 0.0, value_parser = share)]
    tightness: f64,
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

#[derive(Args)]
pub(super) struct Coloring {
    #[command(flatten)]
    graph: Graph,
    /// The number of colours
    #[arg(long, visible_alias = "values", short = 'd', default_value_t = 3, value_parser = domain_size())]
    colors: u16,
    /// Forbid equal colours, rather than charge 1 for them
    #[arg(long)]
    hard: bool,
}

impl Coloring {
    fn generate(&self, draws: &mut Draws) -> Result<Instance, String> {
        let edges = self.graph.generate(self.colors.into(), draws)?;
        let mut instance = Instance::new("coloring", self.colors, self.graph.variables);
        instance.constrain(different(self.colors, if self.hard { FORBIDDEN } else { 1 }), edges);
        Ok(instance)
    }
}

#[derive(Args)]
pub(super) struct Random {
    #[command(flatten)]
    graph: Graph,
    #[command(flatten)]
    costs: Costs,
}

impl Random {
    fn generate(&self, draws: &mut Draws) -> Result<Instance, String> {
        let edges = self.graph.generate(self.costs.tuples_each(), draws)?;
        Ok(self.costs.on("random", self.graph.variables, edges, draws))
    }
}

#[derive(Args)]
pub(super) struct ScaleFree {
    /// The number of variables
    #[arg(long, short = 'n', default_value_t = 20, value_parser = count())]
    variables: u32,
    /// How many earlier variables each new one is linked to
    #[arg(long, default_value_t = 2, value_parser = count())]
    links: u32,
    #[command(flatten)]
    costs: Costs,
}

impl ScaleFree {
    fn generate(&self, draws: &mut Draws) -> Result<Instance, String> {
        if self.links >= self.variables {
            return Err(format!(
                "--links is {}, but must be less than the {} variables",
                self.links, self.variables
            ));
        }
        let links = f64::from(self.links);
        check_size(
            links * f64::from(self.variables) - links * (links + 1.0) / 2.0,
            self.costs.tuples_each(),
        )?;
        let edges = graph::scale_free(self.variables, self.links, draws);
        Ok(self.costs.on("scale-free", self.variables, edges, draws))
    }
}

#[derive(Args)]
pub(super) struct Ising {
    /// The grid's height
    #[arg(long, default_value_t = 4, value_parser = count())]
    rows: u32,
    /// The grid's width [default: its height]
    #[arg(long, value_parser = count())]
    columns: Option<u32>,
    /// Each coupling of two neighbours is drawn from minus this to this
    #[arg(long, default_value_t = 1600, value_parser = value_parser!(u32).range(..=MAX_COST / 2))]
    coupling: u32,
    /// Each spin's own field is drawn from minus this to this
    #[arg(long, default_value_t = 50, value_parser = value_parser!(u32).range(..=MAX_COST / 2))]
    field: u32,
}

impl Ising {
    fn generate(&self, draws: &mut Draws) -> Result<Instance, String> {
        let columns = self.columns.unwrap_or(self.rows);
        check_size(3.0 * f64::from(self.rows) * f64::from(columns), 2)?;
        // A term of k or -k, raised by |k|: the costs when it is in force and when it is not.
        let mut term = |strength: u32| {
            let drawn = draws.below(2 * strength + 1);
            [2 * drawn.saturating_sub(strength), 2 * strength.saturating_sub(drawn)]
        };
        let mut instance = Instance::new("ising", 2, self.rows * columns);
        for spin in 0..self.rows * columns {
            let costs = term(self.field);
            instance.constrain(Relation::unary(2, |value| costs[usize::from(value)]), [[spin; 2]]);
        }
        for edge in graph::torus(self.rows, columns) {
            let costs = term(self.coupling);
            instance.constrain(Relation::binary(2, 0, |a, b| costs[usize::from(a != b)]), [edge]);
        }
        Ok(instance)
    }
}

#[derive(Args)]
pub(super) struct Meetings {
    /// The number of people. Each who attends a meeting is an agent
    #[arg(long, default_value_t = 10, value_parser = count())]
    people: u32,
    /// The number of meetings
    #[arg(long, default_value_t = 5, value_parser = count())]
    meetings: u32,
    /// How many people each meeting has
    #[arg(long, default_value_t = 3, value_parser = count())]
    attendees: u32,
    /// The number of time slots
    #[arg(long, default_value_t = 5, value_parser = domain_size())]
    slots: u16,
    /// A slot costs a person from 0 to this, uniformly
    #[arg(long, default_value_t = 9, value_parser = value_parser!(u32).range(..=MAX_COST))]
    max_cost: u32,
}

impl Meetings {
    fn generate(&self, draws: &mut Draws) -> Result<Instance, String> {
        if self.attendees > self.people {
            return Err(format!(
                "--attendees is {}, but there are only {} people",
                self.attendees, self.people
            ));
        }
        let (meetings, attendees) = (f64::from(self.meetings), f64::from(self.attendees));
        let without_clashes = meetings * attendees * (attendees + 1.0) / 2.0;
        check_size(without_clashes, self.slots.into())?;
        let mut diaries: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
        for meeting in 0..self.meetings {
            for person in draws.distinct(self.attendees, |draws| draws.below(self.people)) {
                diaries.entry(person).or_default().push(meeting);
            }
        }
        let clashes: usize =
            diaries.values().map(|diary| diary.len() * (diary.len() - 1) / 2).sum();
        check_size(without_clashes + clashes as f64, self.slots.into())?;

        let mut instance = Instance::new("meetings", self.slots, 0);
        let (mut of_meeting, mut of_person) =
            (vec![Vec::new(); self.meetings as usize], Vec::new());
        for (person, diary) in diaries {
            let own = Vec::from_iter((instance.variables.len() as u32..).take(diary.len()));
            for (&variable, meeting) in own.iter().zip(diary) {
                instance
                    .variables
                    .push(Variable { name: format!("m{meeting}_a{person}"), agent: person });
                of_meeting[meeting as usize].push(variable);
            }
            let preferences = Relation::unary(self.slots, |_| draws.below(self.max_cost + 1));
            instance.constrain(preferences, own.iter().map(|&variable| [variable; 2]));
            of_person.push(own);
        }
        let same =
            Relation::binary(self.slots, FORBIDDEN, |a, b| if a == b { 0 } else { FORBIDDEN });
        instance.constrain(same, of_meeting.iter().flat_map(|variables| graph::pairs(variables)));
        instance.constrain(
            different(self.slots, FORBIDDEN),
            of_person.iter().flat_map(|own| graph::pairs(own)),
        );
        Ok(instance)
    }
}
