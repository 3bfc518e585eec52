//! Problem files on the command line.

use crate::support::{Folder, Ran, dcopc};

/// Gives every variable its last value.
const LAST_VALUES: &str = "agent Node[problem.variables()] {
    on start { problem.assign(self.index, problem.domain(self.index) - 1); }
}";

#[test]
fn a_generated_problem_runs_from_every_format() {
    let folder = Folder::with_model(LAST_VALUES);
    let generate = ["generate", "coloring", "-n", "9", "--edges", "14", "--seed", "3"];
    for file in ["my graph.yaml", "graph.XML", "graph.wcsp"] {
        folder.dcopc(&[&generate[..], &["-o", file]].concat()).exits(0);
        let json = folder.run(&["--json", "--problem", file]).exits(0).json();
        assert_eq!(json["result"]["solution"]["cost"], 14.0, "{file}");
    }
    assert_eq!(folder.dcopc(&generate).exits(0).stdout, folder.read("my graph.yaml"));
}

fn generate(flags: &str) -> Ran {
    dcopc(&Vec::from_iter(["generate"].into_iter().chain(flags.split(' '))))
}

#[test]
fn a_seed_fixes_the_problem() {
    assert_eq!(
        generate("random -n 3 --edges 1 -d 2 --format wcsp").stdout,
        "random 3 2 1 60\n2 2 2\n2 0 2 0 4\n1 0 13\n1 1 34\n0 1 52\n0 0 59\n"
    );
    assert_ne!(generate("random --seed 2").stdout, generate("random --seed 3").stdout);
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
        generate(flags).exits(2).says(cause);
    }
}

#[test]
fn impossible_flags_leave_an_existing_file_alone() {
    let folder = Folder::with_model(LAST_VALUES);
    folder.write("kept.yaml", "kept");
    let generate = ["generate", "random", "-n", "3", "--edges", "4", "-o", "kept.yaml"];
    folder.dcopc(&generate).exits(2).says("from 0 to 3 edges");
    assert_eq!(folder.read("kept.yaml"), "kept");
}

#[test]
fn a_file_warns_or_is_refused_with_its_line() {
    let folder = Folder::with_model(LAST_VALUES);
    folder.write("loop.col", "p edge 1 1\ne 1 1\n");
    folder.run(&["--problem", "loop.col", "--colors", "2"]).exits(0).says("loop.col:2: an edge");
    folder.write("bad.wcsp", "bad 1 2 1 9\n2\n1 0 -1 sgcc\n");
    folder.run(&["--problem", "bad.wcsp"]).exits(2).says("bad.wcsp:3:").says("3 | 1 0 -1 sgcc");
}

#[test]
fn a_slip_in_a_file_never_gives_another_problems_cost() {
    let folder = Folder::with_model(LAST_VALUES);
    let pair = r#"<instance><presentation maximize="true"/>
        <domains><domain name="D">1..2</domain></domains>
        <variables><variable name="p" domain="D"/></variables>
        <relations><relation name="R" semantics="soft" defaultCost="0">5:1|7:2</relation></relations>
        <Constraints initialCost="1"><constraint scope="p" reference="R"/></Constraints></instance>"#;
    folder.write("a.xml", pair);
    let json = folder.run(&["--json", "--problem", "a.xml"]).exits(0).json();
    assert_eq!(json["result"]["solution"]["cost"], 8.0);
    folder.run(&["--problem", "a.xml"]).exits(0).says("adds 1 to every total");
    for (right, slip, cause) in [
        ("maximize", "maximise", "did you mean `maximize`?"),
        ("5:1|7:2", "5:0|7:1", "outside every domain"),
    ] {
        folder.write("a.xml", pair.replace(right, slip));
        folder.run(&["--problem", "a.xml"]).exits(2).says(cause);
    }
}
