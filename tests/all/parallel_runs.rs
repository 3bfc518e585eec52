//! What the summary, the JSON, the page and a sweep say of a parallel run.
//!
//! Emulated processors repeat exactly, so the hints are tried on those and not on real threads.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{Folder, Ran};

/// Ample lookahead, but the first half of the agents does all the work.
const SKEW: &str = "
    param events = 1;
    simulation { clock: free, until: 10s }
    network { latency: 1s }
    message Tick;
    agent P[100] {
        on start { if self.index < 50 { for _ in 0..events { send Tick to self; } } }
        on Tick { send Tick to self after 10ms; }
    }";

/// Two agents take turns, so there is no parallelism to find.
const RALLY: &str = "
    simulation { clock: free, until: 300s }
    network { latency: 1ms }
    message Ball;
    agent A[2] {
        on start { if self.index == 0 { send Ball to A[1]; } }
        on Ball { send Ball to sender; }
    }";

fn dcopc(folder: &Folder, words: &str) -> Ran {
    folder.dcopc(&Vec::from_iter(words.split_whitespace()))
}

fn run(source: &str, flags: &str) -> Ran {
    dcopc(&Folder::with_model(source), &format!("model.dcop --run {flags}")).exits(0)
}

fn execution(source: &str, flags: &str) -> Value {
    run(source, &format!("{flags} --json")).json()["execution"].take()
}

fn each(execution: &Value, figure: &str) -> Vec<f64> {
    let workers = execution["workers"].as_array().unwrap();
    workers.iter().map(|worker| worker[figure].as_f64().unwrap()).collect()
}

#[test]
fn the_workers_figures_add_up_to_the_runs() {
    let real =
        execution(SKEW, "--protocol optimistic --threads 2 --placement blocks --cores shared");
    assert_eq!(each(&real, "agents"), [50.0, 50.0]);
    for figure in ["events", "rolled_back_events", "waiting_s", "folded_s"] {
        let sum: f64 = each(&real, figure).iter().sum();
        assert!((sum - real[figure].as_f64().unwrap()).abs() < 1e-6, "{figure}");
    }
    assert_eq!((&real["placement"], &real["shares_cores"]), (&"blocks".into(), &true.into()));
    assert_eq!((&real["lookahead_ns"], &real["migrations"]), (&1_000_000_000.into(), &0.into()));
    assert!(["processors", "predicted_s", "predicted_speedup"].iter().all(|it| real[it].is_null()));
}

#[test]
fn a_prediction_is_called_one_in_the_json_the_summary_and_the_page() {
    let flags = "--protocol conservative --processors 8 --placement blocks";
    let emulated = execution(SKEW, flags);
    assert_eq!((&emulated["threads"], &emulated["processors"]), (&1.into(), &8.into()));
    // Four of the eight have work.
    assert!((3.0..=4.01).contains(&emulated["predicted_speedup"].as_f64().unwrap()), "{emulated}");
    let idlest = each(&emulated, "waiting_s")[7] / emulated["predicted_s"].as_f64().unwrap();
    assert!((0.9..1.1).contains(&idlest), "{idlest}");

    let folder = Folder::with_model(SKEW);
    let told = dcopc(&folder, &format!("model.dcop --run {flags} --report r.html")).exits(0);
    let told = told.says("prediction a speed-up of").says("8 emulated processors, waiting");
    told.says("of the predicted time").says("predicted waiting").says("least").says("most");
    let page = folder.read("r.html");
    assert!(page.contains(r#""isPredicted":true"#) && page.contains(r#"["7","12","#));
}

#[test]
fn an_uneven_load_is_not_blamed_on_the_lookahead() {
    let told = run(SKEW, "--protocol conservative --processors 2 --placement blocks");
    let told = told.says("the load is uneven").says("try --placement balanced");
    assert!(!told.stderr.contains("short lookahead"), "{}", told.stderr);
    run(RALLY, "--protocol conservative --processors 2 --placement blocks --until 20s")
        .says("short lookahead");
}

#[test]
fn a_run_that_has_folded_says_so() {
    let flags = "--protocol probabilistic --processors 2";
    run(RALLY, flags).says("folded onto one worker").says("and folded away");
    let folded = execution(RALLY, flags);
    assert!(folded["folded_s"].as_f64() > folded["waiting_s"].as_f64(), "{folded}");
}

#[test]
fn more_threads_than_cores_are_told() {
    let cores = execution(SKEW, "--until 1ms")["cores"].as_u64().unwrap();
    let crowd = format!("agent P[{}] {{ on start {{ }} }}", cores + 1);
    let flags = format!("--protocol optimistic --threads {}", cores + 1);
    run(&crowd, &flags).says(&format!("try --threads {cores}")).says("taken to share cores");
    run(&crowd, &format!("{flags} --cores own")).says("taken to have a core, as --cores says");
}

#[test]
fn a_flag_without_effect_is_named() {
    for (flags, hint) in [
        ("--processors 4", "--processors needs a parallel --protocol"),
        ("--link-time 1us --event-time 1us", "--event-time and --link-time need --processors"),
        ("--protocol optimistic --processors 2 --threads 2", "--threads has no effect"),
        ("--protocol conservative --processors 2 --undo-time 1us", "--undo-time needs --protocol"),
        ("--protocol optimistic --processors 101", "--processors asks for more workers"),
    ] {
        run(SKEW, &format!("--until 1ms {flags}")).says(hint);
    }
    let folder = Folder::with_model(SKEW);
    dcopc(&folder, "sweep model.dcop --until 1ms --processors 2,4").exits(0).says("a parallel");
    dcopc(&folder, "sweep model.dcop --processors 2 --threads 1,2").exits(2).says("one thread");
    dcopc(&folder, "bench model.dcop --protocols --processors 2").exits(2).says("--processors");
}

fn rows(folder: &Folder) -> Vec<BTreeMap<String, String>> {
    let table = folder.read("t.csv");
    csv::Reader::from_reader(table.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[test]
fn a_sweep_over_processors_has_each_runs_counts_and_prediction() {
    let folder = Folder::with_model(SKEW);
    let sweep = "sweep model.dcop --protocol probabilistic --processors 2,4 --csv t.csv";
    let swept = dcopc(&folder, &format!("{sweep} --report s.html")).exits(0);
    assert!(!swept.stderr.contains("warning"), "{}", swept.stderr);
    assert!(swept.stdout.contains("predicted speed-up"), "{}", swept.stdout);
    assert!(folder.read("s.html").contains("predicted speed-up"));

    let (row, alone) =
        (&rows(&folder)[1], execution(SKEW, "--protocol probabilistic --processors 4"));
    assert_eq!(["processors", "workers", "threads"].map(|it| &row[it]), ["4", "4", "1"]);
    let counts = "events rolled_back_events anti_messages gvt_rounds waiting_s folded_s migrations \
                  migrated_agents remote_events predicted_s predicted_speedup";
    for column in counts.split_whitespace() {
        let (cell, figure) = (row[column].parse::<f64>().unwrap(), alone[column].as_f64().unwrap());
        assert!((cell - figure).abs() <= 1e-12 * figure, "{column}: {cell} against {figure}");
    }
    for (kind, count) in alone["advances"].as_object().unwrap() {
        assert_eq!(row[&format!("advances_{kind}")], count.to_string());
    }
}

#[test]
fn a_table_resumes_whose_param_has_the_name_of_a_later_column() {
    let folder = Folder::with_model(SKEW);
    let sweep = "sweep model.dcop --until 1s --set events=1,2 --csv t.csv";
    dcopc(&folder, sweep).exits(0);
    let table = folder.read("t.csv");
    let at = table.split(',').position(|it| it == "events").unwrap();
    let without_column = |line: &str| {
        let mut cells = Vec::from_iter(line.split(','));
        cells.remove(at);
        cells.join(",").replace("param_events", "events") + "\n"
    };
    folder.write("t.csv", String::from_iter(table.lines().take(2).map(without_column)));
    dcopc(&folder, &format!("{sweep} --resume")).exits(0);
    assert_eq!(Vec::from_iter(rows(&folder).iter().map(|row| &row["param_events"])), ["1", "2"]);
}
