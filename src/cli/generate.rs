//! `dcopc generate KIND`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use clap::{Subcommand, ValueEnum, value_parser};
use dcop_problems::formats::Format;
use dcop_problems::generate::{self, Costs, Draws, Graph, Instance, MAX_COST, MAX_VALUES, write};
use dcop_problems::problem::MAX_VARIABLES;

use super::output::OutputFile;
use super::{Done, Exit};

// clap hands a global flag's value to the parent command too, so these ids must not be the parent's.
#[derive(clap::Args)]
#[command(
    subcommand_value_name = "KIND",
    subcommand_help_heading = "Kinds",
    disable_help_subcommand = true
)]
pub struct Args {
    #[command(subcommand)]
    kind: Kind,
    /// The same seed and flags give the same problem
    #[arg(id = "SEED", long = "seed", global = true, default_value_t = 1, help_heading = "Output")]
    seed: u64,
    /// The file's format [default: by the extension of --output, else yaml]
    #[arg(
        id = "FORMAT",
        long = "format",
        global = true,
        ignore_case = true,
        help_heading = "Output"
    )]
    format: Option<Written>,
    /// Write to this file, rather than to standard output
    #[arg(id = "FILE", long = "output", short = 'o', global = true, help_heading = "Output")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Written {
    #[value(alias = "yml")]
    Yaml,
    #[value(alias = "xml")]
    Xcsp,
    Wcsp,
}

#[derive(Subcommand)]
enum Kind {
    /// Colouring of a random graph: an edge costs 1 if its ends have the same colour
    Coloring {
        #[command(flatten)]
        graph: GraphFlags,
        /// The number of colours
        #[arg(long, visible_alias = "values", short = 'd', default_value_t = 3, value_parser = domain_size())]
        colors: u16,
        /// Forbid equal colours, rather than charge 1 for them
        #[arg(long)]
        hard: bool,
    },
    /// Random costs on a random graph
    Random {
        #[command(flatten)]
        graph: GraphFlags,
        #[command(flatten)]
        costs: CostFlags,
    },
    /// Random costs on a Barabási-Albert graph, which has a few large hubs
    ScaleFree {
        /// The number of variables
        #[arg(long, short = 'n', default_value_t = 20, value_parser = count())]
        variables: u32,
        /// How many earlier variables each new one is linked to
        #[arg(long, default_value_t = 2, value_parser = count())]
        links: u32,
        #[command(flatten)]
        costs: CostFlags,
    },
    /// A spin glass on a grid whose opposite sides are joined
    Ising {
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
    },
    /// Meeting scheduling, with a variable for each attendee of each meeting (PEAV)
    Meetings {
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
    },
}

#[derive(clap::Args)]
struct GraphFlags {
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

#[derive(clap::Args)]
struct CostFlags {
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

pub fn main(args: Args) -> Done {
    let write = match (args.format, args.output.as_deref().and_then(Format::of_extension)) {
        (Some(Written::Yaml), _) | (None, None | Some(Format::Yaml)) => write::yaml,
        (Some(Written::Xcsp), _) | (None, Some(Format::Xcsp)) => write::xcsp,
        (Some(Written::Wcsp), _) | (None, Some(Format::Wcsp)) => write::wcsp,
        (None, Some(_)) => {
            let why = "a DIMACS graph has no costs: write a .yaml, .xml or .wcsp file";
            return Err(Exit::Usage(why.into()));
        }
    };
    let problem = instance(args.kind, &mut Draws::new(args.seed))?;
    let Some(path) = args.output else {
        let mut out = BufWriter::new(io::stdout().lock());
        return write(&problem, &mut out).and_then(|()| out.flush()).map_err(Exit::from_stdout);
    };
    let mut file = OutputFile::create(&path)?;
    let written = write(&problem, file.writer());
    file.finish(written)
}

fn instance(kind: Kind, draws: &mut Draws) -> Result<Instance, String> {
    let graph_of = |GraphFlags { variables, edges, density, connected }| Graph {
        variables,
        edges,
        density,
        connected,
    };
    let costs_of =
        |CostFlags { values, max_cost, tightness }| Costs { values, max_cost, tightness };
    match kind {
        Kind::Coloring { graph, colors, hard } => {
            generate::coloring(graph_of(graph), colors, hard, draws)
        }
        Kind::Random { graph, costs } => generate::random(graph_of(graph), costs_of(costs), draws),
        Kind::ScaleFree { variables, links, costs } => {
            generate::scale_free(variables, links, costs_of(costs), draws)
        }
        Kind::Ising { rows, columns, coupling, field } => {
            generate::ising([rows, columns.unwrap_or(rows)], coupling, field, draws)
        }
        Kind::Meetings { people, meetings, attendees, slots, max_cost } => {
            generate::meetings(people, meetings, attendees, slots, max_cost, draws)
        }
    }
}
