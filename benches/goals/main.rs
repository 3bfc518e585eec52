//! Measures dcopc against its goals. `docs/performance.md` has the method and the last figures.

mod by_hand;
mod findings;
mod groups;
mod lab;
mod page;
mod peers;
mod plot;
mod side;

use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use clap::builder::PossibleValuesParser;

use findings::Findings;
use lab::Lab;

/// As in dcopc, so that neither side wins by its allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Fallible<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Measure dcopc against its goals
///
/// It runs the binary that $DCOPC names, or else builds one. A goal that is missed is only marked;
/// the exit status is 1 if a run fails or two sides disagree.
#[derive(Parser)]
struct Cli {
    /// The groups of rows to measure [default: all]
    #[arg(value_parser = PossibleValuesParser::new(groups::ALL.map(|(name, _)| name)))]
    groups: Vec<String>,
    /// Runs of each side
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// Leave out ns-3, NeXosim, SimPy and Cimba, which take most of their groups' time
    #[arg(long)]
    no_peers: bool,
    /// Rewrite the figures and plots in docs/; groups left out keep their last figures
    #[arg(long)]
    write: bool,
    /// Only check that everything runs and agrees, at sizes whose figures mean nothing
    #[arg(long, conflicts_with_all = ["write", "repeats"])]
    tiny: bool,
    /// `cargo bench` passes it.
    #[arg(long, hide = true)]
    bench: bool,
    /// A baseline runs in a fresh process, as dcopc does.
    #[arg(long, hide = true, num_args = 1..)]
    by_hand: Vec<String>,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let done = if cli.by_hand.is_empty() { measure(&cli) } else { by_hand::main(&cli.by_hand) };
    done.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn measure(cli: &Cli) -> Fallible {
    if cfg!(debug_assertions) && !cli.tiny {
        return Err(
            "unoptimised baselines would flatter dcopc: use `cargo bench`, or --tiny".into()
        );
    }
    let lab = Lab::new(if cli.tiny { 1 } else { cli.repeats }, cli.tiny, !cli.no_peers)?;
    let (mut measured, mut failed) = (Vec::new(), Vec::new());
    for (name, group) in groups::ALL {
        if !cli.groups.is_empty() && !cli.groups.iter().any(|wanted| wanted == name) {
            continue;
        }
        let began = Instant::now();
        let mut findings = Findings::new(name);
        if let Err(error) = group(&lab, &mut findings) {
            eprintln!("{name}: {error}");
            failed.push(name);
        }
        eprintln!("{name}: {:.1}s", began.elapsed().as_secs_f64());
        measured.push(findings);
    }
    print!("{}", page::markdown(&measured)?);
    measured.retain(|findings| !failed.contains(&findings.group.as_str()));
    page::keep(&lab, &measured)?;
    if !failed.is_empty() {
        return Err(format!("these groups failed: {}", failed.join(", ")).into());
    }
    if cli.write { page::rewrite(&lab, &measured) } else { Ok(()) }
}
