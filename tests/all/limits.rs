//! What passes a limit is refused, or ended, in a few lines and never by a signal.

use crate::support::{self, Folder, Ran};

const HOARDS: [&str; 4] = [
    "message M; agent A { on start { loop { send M to self after 1h; } } on M { } }",
    "message M(x: [int]); agent A { on start { loop { send M([pending(); 900]) to self; } } on M { } }",
    "agent A { on start { var all: [[int]] = []; loop { all.push([all.len(); 100]); } } }",
    "agent A[16_000_000] { on start { } }",
];

#[test]
fn the_memory_limit_covers_events_mailboxes_values_and_agents() {
    for model in HOARDS {
        for protocol in ["sequential", "optimistic"] {
            let flags = ["--clock", "free", "--max-memory", "100MiB", "--protocol", protocol];
            Folder::with_model(model).run(&flags).exits(3).says("memory limit");
        }
    }
}

#[test]
fn agents_that_wake_in_turn_do_not_all_hold_their_memory_at_once() {
    for work in [
        "let big = [self.id; 50_000]; send Ask to Server; receive Answer; assert big.sum() >= 0;",
        "send Ask to Server; let big = [self.id; 50_000]; assert pending() <= big.len();",
        "for _ in 0..3 { send Load([self.id; 50_000]) to Server; sleep 1ms; }",
        "for _ in 0..3 { send Work to Worker; }",
    ] {
        let model = format!(
            "message Ask; message Answer; message Work; message Load(cells: [int]);
             agent Server {{ on Ask {{ send Answer to sender; }} on Load {{ }} }}
             agent Worker {{ on Work {{ send Load([0; 50_000]) to Server; sleep 1h; }} }}
             agent Client[1000] {{ on start {{ sleep 1s * (self.index + 1); {work} }} on Answer {{ }} }}"
        );
        for clock in ["free", "ops"] {
            Folder::with_model(&model).run(&["--clock", clock, "--max-memory", "150MiB"]).exits(0);
        }
    }
}

#[test]
fn long_work_after_a_sleep_does_not_hide_an_earlier_error() {
    let model = "agent Late {
                     var sum = 0;
                     on start { sleep 1s; for a in 0..1_000_000 { for b in 0..1_000_000 { sum += a % (b + 1); } } }
                 }
                 agent Early { on start { sleep 1ms; assert false, \"early\"; } }";
    for clock in ["free", "ops", "cpu"] {
        Folder::with_model(model).run(&["--clock", clock, "--timeout", "20s"]).says("early");
    }
}

#[test]
fn a_list_that_is_sliced_down_gives_its_memory_back() {
    for rest in ["1..cells.len()", "0..cells.len() - 1"] {
        let model = format!(
            "struct Row(a: int, b: int, c: int, d: int, e: int, f: int, g: int, h: int);
             agent A {{ on start {{
                 var all: [[Row]] = [];
                 for i in 0..600 {{
                     var cells = [Row(i, i, i, i, i, i, i, i); 4000];
                     while cells.len() > 2 {{ cells = cells[{rest}]; }}
                     all.push(cells);
                 }}
             }} }}"
        );
        Folder::with_model(&model).run(&["--clock", "free", "--max-memory", "120MiB"]).exits(0);
    }
}

/// Runs a model in so much address space.
#[cfg(target_os = "linux")]
fn capped(gib: u32, model: &str, flags: &[&str]) -> Ran {
    let folder = Folder::with_model(model);
    let mut command = std::process::Command::new("sh");
    let script =
        format!("ulimit -v {} && exec \"$0\" model.dcop --run --clock free \"$@\"", gib << 20);
    command.current_dir(folder.path()).args(["-c", &script, env!("CARGO_BIN_EXE_dcopc")]);
    Ran::of(command.args(flags))
}

#[cfg(target_os = "linux")]
#[test]
fn a_cap_on_address_space_ends_a_run_with_a_message() {
    for model in HOARDS {
        capped(2, model, &[]).exits(3).says("memory");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_deep_value_is_printed_compared_sent_and_hashed_under_a_cap() {
    let model = "struct Link(next: Link?); message Whole(link: Link);
        fn chain() -> Link { var l = Link(none); for _ in 0..1_000_000 { l = Link(l); } return l; }
        agent A { on start { send Whole(chain()) to B; } }
        agent B {
            var kept = Link(none);
            on Whole(link) { kept = link; print(\"{kept}\".len()); print(kept == chain()); }
        }";
    let ran = capped(2, model, &["--protocol", "conservative", "--threads", "2"]).exits(0);
    assert_eq!(ran.stdout, format!("{}\ntrue\n", 1_000_001 * "Link(next: )".len() + "none".len()));
}

#[cfg(target_os = "linux")]
#[test]
fn hundreds_of_threads_run_under_a_cap() {
    let model = "message Hop(path: [int]); agent A[512] {
        on start { send Hop([]) to self; }
        on Hop(path) { if path.len() < 3 { send Hop(path + [self.index]) to A[pick(0..512)]; } } }";
    let flags = ["--protocol", "optimistic", "--threads", "256", "--latency", "1ms", "--json"];
    let json = capped(4, model, &flags).exits(0).json();
    assert_eq!(json["execution"]["threads"], 256);
    assert_eq!(json["result"]["messages"]["sent"], 4 * 512);
}

#[test]
fn a_limit_says_what_became_of_on_finish() {
    let run = |handlers: &str| {
        let folder = Folder::with_model(&format!("agent A {{ {handlers} }}"));
        let ran = folder.run(&["--max-memory", "500MiB", "--json", "--quiet"]).exits(3);
        (ran.json()["execution"]["skipped_on_finish"] == true, ran.stderr)
    };
    let hoard = "print([0; 1 << 30].len());";
    let (skipped, told) = run(&format!("on start {{ {hoard} }} on finish {{ }}"));
    assert!(skipped && told.contains("`on finish` did not run"), "{told}");
    let (skipped, told) = run(&format!("on finish {{ {hoard} }}"));
    assert!(skipped && told.contains("`on finish` was cut short"), "{told}");
    let (skipped, told) = run(&format!("on start {{ {hoard} }}"));
    assert!(!skipped && !told.contains("on finish"), "{told}");
}

#[test]
fn a_timeout_ends_an_endless_loop_under_every_protocol_and_names_its_line() {
    let folder = Folder::with_model(
        "simulation { clock: free }
         agent Early { on start { print(\"committed\"); } }
         agent Stuck { on start { sleep 1s;
             loop { } } }",
    );
    for protocol in ["sequential", "conservative", "optimistic", "probabilistic"] {
        let flags = ["--timeout", "1s", "--protocol", protocol, "--threads", "2"];
        let ran = folder.run(&flags).exits(124).says("model.dcop:4");
        assert_eq!(ran.stdout, "committed\n", "{protocol}");
    }
}

#[test]
fn a_message_that_shares_its_parts_is_measured_without_unfolding_it() {
    let folder = Folder::with_model(
        "struct Tree(weight: int, children: [Tree]);
         message Whole(tree: Tree);
         agent A {
             on start {
                 var tree = Tree(0, []);
                 for _ in 0..50 { tree = Tree(0, [tree, tree]); }
                 send Whole(tree) to self;
             }
             on Whole { }
         }",
    );
    let bytes = 8 * ((1u64 << 51) - 1);
    assert_eq!(folder.run(&["--json"]).json()["result"]["messages"]["bytes"], bytes);
}

#[test]
fn a_timeout_ends_a_long_built_in_and_names_its_line() {
    // Each would take minutes.
    let slow = [
        "rows.sort();",
        "print(rows.argmin());",
        "print(rows.contains(row(-1)));",
        "loop { assert [rows[0]] < [rows[1]]; }",
        "let keyed = {rows[0]: 1}; loop { assert !keyed.contains(rows[1]); }",
    ];
    std::thread::scope(|scope| {
        for statement in slow {
            let folder = Folder::with_model(&format!(
                "fn row(last: int) -> [int] {{ return [0; 1_000_000] + [last]; }}
                 agent A {{ on start {{ let two = [row(0), row(1)];
                     var rows = [two[at % 2] for at in 0..20_000]; print(\"ready\"); yield;
                     {statement} }} }}"
            ));
            scope.spawn(move || {
                let ran = folder.run(&["--timeout", "2s", "--engine", "interp"]).exits(124);
                assert_eq!(ran.says("model.dcop:4").stdout, "ready\n", "{statement}");
            });
        }
    });
}

#[cfg(unix)]
#[test]
fn a_timeout_ends_the_reading_of_a_problem() {
    let folder = Folder::with_model("agent A[problem.variables()] { on start { } }");
    let flags = ["--problem", "/dev/stdin", "--format", "wcsp", "--timeout", "50ms", "--json"];
    let mut command = support::command(folder.path(), &["model.dcop", "--run"]);
    let (silent, _open) = std::io::pipe().unwrap();
    let ran = Ran::of(command.args(flags).args(["--report", "run.html"]).stdin(silent));
    assert_eq!(ran.exits(124).says("timed out").json()["result"]["status"], "timeout");
    assert!(folder.read("run.html").contains("timed out"));
}

#[test]
fn speculation_does_not_bring_a_run_to_the_memory_limit() {
    // `Slow` keeps the other worker ahead of the time that is safe.
    let slow = "simulation { clock: free } message Halt;
        agent Slow { on start {
            var x = 0; for i in 0..100_000_000 { x = x ^ i; } send Halt to Eager; } }";
    let eager = [
        "var big = [0]; on start { for i in 0..100 { sleep 1s; big = [i; 500_000]; } } on Halt { }",
        "on start { select { on Halt { } timeout 1s {
             var all: [[int]] = []; loop { all.push([0; 10_000]); } } } }",
    ];
    for body in eager {
        let flags = ["--protocol", "optimistic", "--threads", "2", "--max-memory", "300MiB"];
        Folder::with_model(&format!("{slow} agent Eager {{ {body} }}")).run(&flags).exits(0);
    }
}

#[test]
fn a_long_function_compiles_in_memory_that_follows_its_length() {
    let body = "print(\"{self.id} of {now()}\");\n".repeat(2000);
    let ran = Folder::with_model(&format!("agent A {{ on start {{ {body} }} }}"))
        .run(&["--max-memory", "350MiB", "--clock", "free"])
        .exits(0);
    assert_eq!(ran.stdout, "0 of 0s\n".repeat(2000));
}

#[test]
fn thousands_of_agent_types_take_memory_that_follows_their_number() {
    const TYPES: usize = 5000;
    let agent = |at: usize| {
        let next = (at + 1) % TYPES;
        format!(
            "message M{at}; agent A{at} {{
                on start {{ send M{next} to A{next}; }}
                on M{at} {{ if self.id % 2000 == 1 {{ print(sender); }} }}
            }}\n"
        )
    };
    let ran = Folder::with_model(&String::from_iter((0..TYPES).map(agent)))
        .run(&["--max-memory", "250MiB", "--clock", "free", "--engine", "interp"])
        .exits(0);
    assert_eq!(ran.stdout, "A0\nA2000\nA4000\n");
}

#[test]
fn a_function_past_the_code_generators_limit_is_refused_by_name() {
    let each = |line: fn(usize) -> String| String::from_iter((0..1450).map(line));
    let (kept, used) =
        (each(|at| format!("let v{at} = self.id; yield;\n")), each(|at| format!("print(v{at});")));
    Folder::with_model(&format!(
        "fn big() {{ {kept} {used} }} agent A {{ on start {{ big(); }} }}"
    ))
    .run(&[])
    .exits(3)
    .says("`big` is too large to compile");
}

#[test]
fn an_error_in_a_global_is_reported_with_the_models_seed() {
    let folder = Folder::with_model("simulation { seed: 9 } let z = 1 / pick(0..1); agent A { }");
    assert_eq!(folder.run(&["--json"]).exits(3).json()["execution"]["seed"], 9);
}
