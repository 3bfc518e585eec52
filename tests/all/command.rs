//! Flags, streams and exit statuses.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{self, ENGINES, Folder, dcopc, run_json};

const PARAMS: &str = r#"
enum Mood { Calm, Wild }
param n = 1;
param x = 0.5;
param flag = false;
param pause = 1s;
param word = "a";
param mood = Mood.Calm;
agent Main { on start { print("{n} {x} {flag} {pause} {word} {mood}"); } }
"#;

const SPINS: &str = "simulation { clock: free }
agent Main {
    on start {
        print(\"before\");
        sleep 1ms;
        var turns = 0;
        loop { turns = (turns + 1) % 7; }
    }
}";

const TALKS: &str = "agent Main { on start { loop { print(now()); sleep 1ms; } } }";

#[test]
fn checking_runs_nothing() {
    assert_eq!(Folder::with_model(SPINS).dcopc(&["model.dcop"]).exits(0).says("--run").stdout, "");
}

#[test]
fn the_model_prints_to_stdout_and_the_summary_to_stderr() {
    let ran = dcopc(&["ping_pong", "--run"]).exits(0).says("8ms on the free clock").says("4 Ball");
    assert_eq!(ran.stdout, "Player[0] took 2 balls by 8ms\nPlayer[1] took 2 balls by 8ms\n");
    assert_eq!(dcopc(&["ping_pong", "--run", "--quiet"]).stderr, "");
    let colouring = ["dsa", "--run", "--problem", "examples/australia.col", "--colors", "3"];
    dcopc(&colouring).exits(0).says("cost 0").says("NCCC");
}

#[test]
fn a_parallel_run_says_how_it_went() {
    let under = |protocol| {
        dcopc(&["repair", "--run", "--until", "5s", "--threads", "2", "--protocol", protocol])
            .exits(0)
    };
    under("conservative").says("conservative on 2 threads, waiting").says("no lookahead");
    under("probabilistic").says("efficiency").says("within the forecast");
    under("sequential").says("uses one thread");
}

#[test]
fn only_the_threads_that_ran_are_counted() {
    let flags = ["--protocol", "conservative", "--threads", "64"];
    assert_eq!(run_json("ping_pong", &flags)["execution"]["threads"], 2);
    dcopc(&[&["ping_pong", "--run"], &flags[..]].concat())
        .says("on 2 threads")
        .says("more workers");
}

#[test]
fn measured_times_have_three_digits() {
    let folder = Folder::with_model("agent A { on start { sleep 1_234_567_891ns; } }");
    folder.run(&[]).says("1.23s on the cpu clock");
    folder.run(&["--until", "1.2345s"]).says("1.2345s on the cpu clock");
    folder.run(&["--clock", "free"]).says("1.234567891s on the free clock");
    let ns = folder.run(&["--json"]).json()["result"]["simulated_time_ns"].as_i64().unwrap();
    assert!(ns > 1_234_567_891);
}

#[test]
fn a_readers_warning_is_told_once_and_is_in_the_json_and_the_page() {
    let folder = Folder::with_model(
        "param ok = true; agent A[problem.variables()] { on start { assert ok; } }",
    );
    folder.write(
        "p.yaml",
        "{objective: min, domains: {d: {values: [0]}}, variables: {x: {domain: d}}}",
    );
    let warning = "p.yaml: the problem has no `constraints`: is the file cut short?";
    for flags in [&[][..], &["--quiet"], &["--set", "ok=false"], &["--message-format", "json"]] {
        let outputs = ["--problem", "p.yaml", "--json", "--report", "run.html"];
        let ran = folder.run(&[&outputs, flags].concat());
        assert_eq!(ran.stderr.matches(warning).count(), 1, "{}", ran.stderr);
        assert_eq!(ran.json()["execution"]["warnings"], json!([warning]));
        assert!(folder.read("run.html").contains(warning));
    }
    assert_eq!(run_json("ping_pong", &[])["execution"]["warnings"], json!([]));
}

#[test]
fn params_of_every_type_are_set() {
    let values = ["n=7", "n=-1_000", "x=2", "flag=true", "pause=1.5ms", "word=é=,b", "mood=Wild"];
    let flags: Vec<_> = values.iter().flat_map(|value| ["--set", value]).collect();
    assert_eq!(Folder::with_model(PARAMS).run(&flags).stdout, "-1000 2.0 true 1.5ms é=,b Wild\n");
}

#[test]
fn flags_override_the_models_settings() {
    let run = run_json("ping_pong", &["--latency", "1s", "--until", "2.5s", "--seed", "-4"]);
    assert_eq!(run["result"]["status"], "until");
    assert_eq!(run["result"]["messages"]["bytes_by_type"], json!({ "Ball": 24 }));
    assert_eq!(run["execution"]["seed"], -4);
    let run = run_json("ping_pong", &["--loss", "1", "--clock", "ops", "--engine", "interp"]);
    assert_eq!(run["result"]["messages"]["lost"], 1);
    assert_eq!([&run["execution"]["clock"], &run["execution"]["engine"]], ["ops", "interp"]);
}

#[test]
fn jitter_delays_each_message_by_at_most_so_much() {
    let time = |jitter: &str, seed: &str| {
        let run = run_json("ping_pong", &["--jitter", jitter, "--seed", seed]);
        run["result"]["simulated_time_ns"].as_i64().unwrap()
    };
    // Four messages in a row, with a latency of 2ms.
    assert_eq!(time("0s", "1"), 8_000_000);
    assert!((8_000_001..=12_000_000).contains(&time("1ms", "1")));
    assert_ne!(time("1ms", "1"), time("1ms", "2"));
}

#[test]
fn bad_flags_and_files_exit_2_and_say_what_would_be_right() {
    let folder = Folder::with_model(PARAMS);
    let cases = [
        ("--set paus=1s", "did you mean `pause`?"),
        (
            "--set other=1",
            "n (int), x (float), flag (bool), pause (time), word (string), mood (Calm|Wild)",
        ),
        ("--set n", "NAME=VALUE"),
        ("--set n=1.5", "whole number"),
        ("--set pause=5", "the units are"),
        ("--set mood=Sad", "Calm, Wild"),
        ("--until 0s", "above 0s"),
        ("--latency -1ms", "negative"),
        ("--loss 1.5", "between 0 and 1"),
        ("--loss 0.1,0.2", "dcopc sweep"),
        ("--threads 0", "from 1"),
        ("--max-memory lots", "4GiB"),
        ("--problem absent.col --colors 3", "absent.col"),
    ];
    for (flags, advice) in cases {
        let ran = folder.run(&flags.split(' ').collect::<Vec<_>>()).exits(2).says(advice);
        assert_eq!(ran.stdout, "");
    }
    folder.dcopc(&["dsa", "--run"]).exits(2).says("--problem FILE");
    folder.dcopc(&["pingpong"]).exits(2).says("`ping_pong`");
    folder.dcopc(&["meetings.xml", "--run"]).exits(2).says("not a model");
    folder.dcopc(&["dsa", "a.xml", "--run"]).exits(2).says("a problem follows '--problem'");
    folder.dcopc(&["run", "model.dcop"]).exits(2).says("dcopc MODEL --run");
    folder.write("latin1.dcop", b"// caf\xe9");
    folder.dcopc(&["latin1.dcop"]).exits(2).says("UTF-8");
}

#[test]
fn a_problems_names_cannot_steer_the_terminal() {
    let folder = Folder::with_model("");
    let problem = r#"{name: x, objective: min, domains: {d: {values: ["a\e[2J"]}},
        variables: {"v\e]0;title\a": {domain: d}}, constraints: {}, agents: [a]}"#;
    folder.write("good.yaml", problem);
    folder.write("bad.yaml", problem.replace("domain: d", r#"domain: "\e[2J""#));
    for name in ["good.yaml", "bad.yaml"] {
        let told = folder.dcopc(&["dsa", "--run", "--problem", name]).says("[2J").stderr;
        assert!(!told.contains(['\x1b', '\x07']), "{told:?}");
    }
}

#[test]
fn a_wrong_model_exits_1_in_every_format() {
    let folder = Folder::with_model("agent Main {\n    on start { print(nothing); }\n}");
    folder.run(&[]).exits(1).says("model.dcop:2");
    let line = folder.dcopc(&["model.dcop", "--message-format", "json"]).exits(1).json();
    assert_eq!(line["labels"][0]["line"], 2);
    assert_eq!(folder.run(&["--json"]).exits(1).json()["diagnostics"], json!([line]));
}

#[test]
fn a_file_as_people_save_it_runs_like_a_clean_one() {
    let source = dcopc(&["models", "retransmit"]).exits(0).stdout;
    let folder = Folder::with_model(&source);
    let saved =
        format!("\u{feff}{}", source.trim_end().replace("    ", "\t").replace('\n', "\r\n"));
    folder.write("my models/übung.dcop", saved);
    let odd = folder.dcopc(&["my models/übung.dcop", "--run", "--json"]).json();
    assert_eq!(odd["result"], folder.run(&["--json"]).json()["result"]);
}

#[test]
fn run_time_errors_read_the_same_on_both_engines() {
    let faults = [
        "return 9223372036854775807 + n;",
        "return 1 / (n - 1);",
        "return [1][n];",
        "let m = {0: 0}; return m[n];",
        "return [0].index_of(n)!;",
        "assert n == 0, \"n is {n}\"; return 0;",
        "return 1 + fail(n);",
    ];
    for fault in faults {
        let folder = Folder::with_model(&format!(
            "simulation {{ clock: free }}
            fn fail(n: int) -> int {{ {fault} }}
            agent Main[2] {{
                on start {{ print(self); sleep 3ms - 1ms * self.index; print(fail(1)); }}
            }}"
        ));
        let [jit, interp] = ENGINES.map(|engine| folder.run(&["--engine", engine]).exits(3));
        assert_eq!((&jit.stdout, &jit.stderr), (&interp.stdout, &interp.stderr));
        assert_eq!(jit.stdout, "Main[0]\nMain[1]\n");
        assert!(jit.stderr.lines().count() < 25, "{}", jit.stderr);
        jit.says(fault)
            .says("in Main[1], at simulated time 2ms")
            .says("`on start` at model.dcop:4");
    }
}

#[test]
fn a_sum_past_64_bits_is_still_json() {
    let source = "metric m: int; agent A[4] { on start { m.record(9223372036854775807); } }";
    let ran = Folder::with_model(source).run(&["--json"]).exits(0);
    assert!(ran.stdout.contains("\"sum\": 36893488147419103228"), "{}", ran.stdout);
}

#[test]
fn blocked_agents_are_shown_briefly_with_their_cycle() {
    let folder = Folder::with_model(
        "param n = 2;
        message Token;
        agent Node[n] {
            on start { let next = Node[(self.index + 1) % n]; receive Token from next; send Token to next; }
        }",
    );
    folder
        .run(&[])
        .exits(0)
        .says("Node[0] waits for Token from Node[1] at model.dcop:4")
        .says("cycle: Node[0] -> Node[1] -> Node[0]");
    assert!(folder.run(&["--set", "n=5000"]).says("4,992 more").stderr.lines().count() < 20);
    let run = folder.run(&["--fail-on-blocked", "--json", "--quiet"]).exits(3).says("cycle").json();
    assert_eq!(run["result"]["blocked"][1]["at"], "model.dcop:4");
}

#[test]
fn limits_keep_what_was_committed() {
    let ran =
        Folder::with_model(SPINS).run(&["--timeout", "1s", "--json"]).exits(124).says("loop {");
    let result = &ran.json()["result"];
    assert_eq!((&result["status"], &result["output"]), (&json!("timeout"), &json!(["before"])));

    let hoards = "agent Main { on start { var all = [[0]]; loop { all.push([1; 1000]); } } }";
    let ran = Folder::with_model(hoards).run(&["--max-memory", "150MiB", "--json"]).exits(3);
    assert_eq!(ran.says("--max-memory").json()["result"]["status"], "memory");
}

const ENDLESS: [&str; 4] = ["model.dcop", "--run", "--timeout", "1min"];

/// Starts the command, and waits for its first line.
fn first_line(command: &mut Command) -> (Child, impl Read + use<>) {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdout = BufReader::new(child.stdout.take().unwrap());
    assert!(stdout.read_line(&mut String::new()).unwrap() > 0);
    (child, stdout)
}

fn started(folder: &Folder, flags: &[&str]) -> (Child, impl Read + use<>) {
    first_line(support::command(folder.path(), &ENDLESS).args(flags))
}

#[cfg(unix)]
pub fn signal(child: &Child, name: &str) {
    let kill = format!("kill -{name} {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let silent = TALKS.replace("print(now());", "");
    let traced = cfg!(unix).then_some((silent.as_str(), &["--trace", "/dev/stdout"][..]));
    for (model, flags) in [(TALKS, &[][..])].into_iter().chain(traced) {
        let (child, stdout) = started(&Folder::with_model(model), flags);
        drop(stdout);
        let ended = child.wait_with_output().unwrap();
        assert_eq!((ended.status.code(), ended.stderr), (Some(0), Vec::new()));
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_names_the_line_that_was_running() {
    let (child, _stdout) = started(&Folder::with_model(SPINS), &[]);
    signal(&child, "INT");
    let ended = child.wait_with_output().unwrap();
    assert_eq!(ended.status.code(), Some(130));
    assert!(String::from_utf8(ended.stderr).unwrap().contains("model.dcop:7"));
}

#[cfg(unix)]
#[test]
fn sigterm_and_sighup_end_the_process_once_the_run_is_told_and_written() {
    use std::os::unix::process::ExitStatusExt;
    // Under `nohup` the tests would pass its ignoring on, but a handler is not inherited.
    signal_hook::flag::register(signal_hook::consts::SIGHUP, std::sync::Arc::default()).unwrap();
    for (name, number) in [("TERM", 15), ("HUP", 1)] {
        let folder = Folder::with_model(SPINS);
        let (child, _stdout) = started(&folder, &["--trace", "t.json", "--report", "run.html"]);
        signal(&child, name);
        let ended = child.wait_with_output().unwrap();
        assert_eq!(ended.status.signal(), Some(number));
        assert!(String::from_utf8(ended.stderr).unwrap().contains("model.dcop:7"));
        assert!(folder.read("t.json").ends_with("]}\n"));
        assert!(folder.read("run.html").contains("was interrupted"));
        assert_eq!(folder.path().read_dir().unwrap().count(), 3, "something was left behind");
    }
}

#[cfg(unix)]
#[test]
fn a_run_under_nohup_outlives_a_hangup() {
    let folder = Folder::with_model(SPINS);
    let mut nohup = Command::new("nohup");
    nohup.arg(env!("CARGO_BIN_EXE_dcopc")).args(ENDLESS).current_dir(folder.path());
    let (child, _stdout) = first_line(&mut nohup);
    signal(&child, "HUP");
    signal(&child, "INT");
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(130));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let folder = Folder::with_model(TALKS);
    for flags in [&["--timeout", "1min"][..], &["--json", "--until", "1s"]] {
        let mut command = support::command(folder.path(), &["model.dcop", "--run"]);
        let full = std::fs::File::create("/dev/full").unwrap();
        support::Ran::of(command.args(flags).stdout(full)).exits(2).says("standard output");
    }
}

#[test]
fn every_stage_prints() {
    let stages = ["ast", "ir", "cps", "clif", "asm"];
    let texts = stages.map(|stage| dcopc(&["ping_pong", "--emit", stage]).exits(0).stdout);
    assert!(texts.iter().all(|text| text.contains("Ball")));
    assert!(texts.windows(2).all(|pair| pair[0] != pair[1]));
}

#[test]
fn models_and_completions_are_listed() {
    assert!(dcopc(&["models"]).exits(0).stdout.contains("Two players hit a ball"));
    dcopc(&["models", "mm11"]).exits(2).says("`mm1`");
    assert!(dcopc(&["completions", "bash"]).exits(0).stdout.contains("--fail-on-blocked"));
    let checked: Value = dcopc(&["mm1", "--json"]).exits(0).json();
    assert_eq!(checked, json!({ "format": 1, "diagnostics": [] }));
}

#[test]
#[cfg(not(feature = "mpi"))]
fn a_build_without_mpi_says_how_to_get_it() {
    dcopc(&["ping_pong", "--run", "--mpi"]).exits(2).says("--features mpi");
    dcopc(&["sweep", "ping_pong", "--mpi"]).exits(2).says("--features mpi");
}
