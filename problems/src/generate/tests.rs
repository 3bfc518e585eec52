use crate::problem::Problem;
use clap::Parser;

use super::*;
use crate::formats::tests::{costs, try_read};

#[derive(Parser)]
struct Command {
    #[command(flatten)]
    args: GenerateArgs,
}

fn text(flags: &str) -> Result<String, String> {
    let command = Command::try_parse_from(["generate"].into_iter().chain(flags.split(' ')))
        .map_err(|error| error.to_string())?;
    let mut out = Vec::new();
    command.args.generate()?.write(&mut out).unwrap();
    Ok(String::from_utf8(out).unwrap())
}

fn problem(flags: &str, file: &str) -> Problem {
    let loaded = try_read(file, &text(&format!("{flags} -o {file}")).unwrap()).unwrap();
    assert_eq!(loaded.warnings, [""; 0]);
    loaded.problem
}

fn degrees(problem: &Problem) -> Vec<usize> {
    (0..problem.variables()).map(|variable| problem.neighbors(variable).len()).collect()
}

#[test]
fn a_problem_reads_back_the_same_from_every_format() {
    let kinds = [
        "coloring -n 5 --edges 6",
        "coloring -n 4 --density 0.5 --hard",
        "coloring -n 1 --colors 1",
        "random -n 5 --tightness 0.1",
        "random -n 2 --max-cost 0",
        "scale-free -n 5",
        "ising --rows 2 --columns 3",
        "meetings --people 3 --meetings 2 --attendees 2 --slots 3",
    ];
    for flags in
        kinds.iter().flat_map(|kind| (1..=5).map(move |seed| format!("{kind} --seed {seed}")))
    {
        let [yaml, xcsp, wcsp] = ["a.yaml", "a.xml", "a.wcsp"].map(|file| problem(&flags, file));
        assert_eq!(yaml.fingerprint(), xcsp.fingerprint(), "{flags}");
        assert_eq!(costs(&yaml), costs(&wcsp), "{flags}");
        assert!(yaml.has_owners());
    }
}

#[test]
fn a_seed_fixes_the_problem() {
    assert_eq!(
        text("random -n 3 --edges 1 -d 2 --format wcsp").unwrap(),
        "random 3 2 1 60\n2 2 2\n2 0 2 0 4\n1 0 13\n1 1 34\n0 1 52\n0 0 59\n"
    );
    assert_ne!(text("random --seed 2"), text("random --seed 3"));
}

#[test]
fn graphs_have_their_shapes() {
    assert_eq!(degrees(&problem("coloring -n 9 --density 1", "a.xml")), [8; 9]);
    assert_eq!(degrees(&problem("ising --rows 3 --columns 5", "a.xml")), [4; 15]);
    let tree = problem("random -n 50 --edges 49 --connected", "a.xml");
    assert!((1..50).all(|variable| tree.neighbors(variable)[0] < variable as u32));
    let mut hubs = degrees(&problem("scale-free -n 1000 --links 2 -d 1", "a.wcsp"));
    hubs.sort_unstable();
    assert_eq!((hubs.iter().sum::<usize>(), hubs[0]), (2 * 1997, 2));
    assert!(hubs[999] > 35, "{hubs:?}");
}

#[test]
fn attendees_agree_and_nobody_is_in_two_places() {
    let problem =
        problem("meetings --people 2 --meetings 2 --attendees 2 --slots 2 --max-cost 0", "a.yaml");
    assert_eq!(
        [0, 1, 2, 3].map(|variable| problem.name(variable)),
        ["m0_a0", "m1_a0", "m0_a1", "m1_a1"]
    );
    assert_eq!(costs(&problem), "- - - - - 0 - - - - 0 - - - - -");
}

#[test]
fn impossible_and_huge_problems_are_refused() {
    for (flags, cause) in [
        ("coloring -n 3 --edges 4", "from 0 to 3 edges, not 4"),
        ("coloring -n 9 --edges 4 --connected", "from 8 to 36 edges"),
        ("coloring --density 2", "from 0 to 1"),
        ("random -n 10000000 --density 1", "the limits are"),
        ("scale-free -n 2", "--links is 2"),
        ("ising --rows 10000000", "the limits are"),
        ("meetings --people 2", "only 2 people"),
        ("meetings --people 3 --meetings 10000", "the limits are"),
        ("coloring -o a.col", "DIMACS"),
    ] {
        let error = text(flags).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
