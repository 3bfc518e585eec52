//! `dcopc sweep`.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Duration;

use crate::support::{self, Folder, Ran};

const DRAWS: &str = "param n = 1;
param steps = 0;
param word = \"\";
simulation { clock: free }
metric draw: float;
agent A {
    on start {
        var noise = 1;
        for _ in 0..steps { noise = (noise * 31 + 7) % 1_000_003; }
        while n == 99 { noise = noise % 7 + 1; }
        assert n != 0, \"=1+1, {word}\";
        draw.record(random() + float(n));
        sleep 1ns * noise;
    }
}";

type Row = BTreeMap<String, String>;

fn sweep(folder: &Folder, flags: &str) -> Ran {
    folder.dcopc(&["sweep"].into_iter().chain(flags.split(' ')).collect::<Vec<_>>())
}

/// Without the wall time, which differs from run to run.
fn rows(folder: &Folder, name: &str) -> Vec<Row> {
    let mut reader = csv::Reader::from_path(folder.path().join(name)).unwrap();
    let mut rows: Vec<Row> = reader.deserialize().map(Result::unwrap).collect();
    rows.iter_mut().for_each(|row| assert!(row.remove("run_s").is_some()));
    rows
}

fn column<'a>(rows: &'a [Row], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[name].as_str()).collect()
}

#[test]
fn every_combination_is_a_row_that_equals_a_single_run() {
    let folder = Folder::with_model(DRAWS);
    let flags = "model.dcop ping_pong --set n=1,2 --set steps=3 --latency 1ms --seeds 2 --seed 5 --csv t.csv";
    sweep(&folder, flags).exits(0);
    let rows = rows(&folder, "t.csv");
    assert_eq!(
        column(&rows, "model"),
        ["model", "model", "model", "model", "ping_pong", "ping_pong"]
    );
    assert_eq!(column(&rows, "n"), ["1", "1", "2", "2", "", ""]);
    assert_eq!(column(&rows, "seed"), ["5", "6", "5", "6", "5", "6"]);
    assert_eq!((&*rows[0]["param_steps"], &*rows[0]["steps"]), ("3", "2"));
    assert_eq!((&*rows[5]["latency_ns"], &*rows[5]["simulated_time_ns"]), ("1000000", "4000000"));
    let single = folder.run(&["--set", "n=2", "--set", "steps=3", "--seed", "6", "--json"]).json();
    assert_eq!(
        rows[3]["draw_mean"].parse::<f64>().unwrap(),
        single["result"]["metrics"]["draw"]["mean"]
    );
}

#[test]
fn the_terminal_shows_the_mean_and_interval_of_the_rows() {
    let folder = Folder::with_model(DRAWS);
    let shown = sweep(&folder, "model.dcop --seeds 10 --csv t.csv").exits(0).stdout;
    let rows = rows(&folder, "t.csv");
    let draws: Vec<f64> = column(&rows, "draw_mean").iter().map(|it| it.parse().unwrap()).collect();
    let mean = draws.iter().sum::<f64>() / 10.0;
    let variance = draws.iter().map(|draw| (draw - mean).powi(2)).sum::<f64>() / 9.0;
    let words: Vec<_> = shown.split_whitespace().collect();
    let at = words.iter().position(|word| *word == "±").unwrap();
    assert!((words[at - 1].parse::<f64>().unwrap() - mean).abs() < 1e-3, "{shown}");
    assert!(
        (words[at + 1].parse::<f64>().unwrap() - 2.262 * (variance / 10.0).sqrt()).abs() < 6e-3
    );
}

#[test]
fn a_run_that_fails_or_times_out_is_a_row() {
    let folder = Folder::with_model(DRAWS);
    let ran = sweep(
        &folder,
        "model.dcop --set n=0,99,-1 --set word=@SUM(\"A1\")\nx --timeout 1s --csv t.csv",
    );
    assert!(ran.exits(0).stdout.contains("1 completed, 1 failed, 1 timed out"));
    let rows = rows(&folder, "t.csv");
    assert_eq!(column(&rows, "status"), ["error", "timeout", "finished"]);
    assert!(rows[0]["error"].starts_with("model.dcop:11: "));
    assert_eq!((&*rows[2]["n"], &*rows[2]["word"]), ("-1", "'@SUM(\"A1\") x"));
}

#[test]
fn a_run_out_of_memory_costs_no_other_run() {
    let folder = Folder::with_model(
        "param greedy = false;
        agent A { on start { var all = [[0]]; while greedy || all.len() < 3000 { all.push([1; 1000]); } } }",
    );
    sweep(
        &folder,
        "model.dcop --set greedy=true,false --seeds 2 --max-memory 200MiB -j 3 --csv t.csv",
    );
    assert_eq!(
        column(&rows(&folder, "t.csv"), "status"),
        ["memory", "memory", "finished", "finished"]
    );
}

#[test]
fn a_folder_of_problems_survives_a_bad_one() {
    let folder = Folder::with_model("");
    folder.write("graphs/=edge.col", "p edge 2 1\ne 1 2\n");
    folder.write("graphs/bad.col", "p edge 2 1\ne 1 x\n");
    folder.write("graphs/notes.txt", "");
    folder.write("graphs/triangle.COL", "p edge 3 3\ne 1 2\ne 2 3\ne 1 3\n");
    let ran = sweep(&folder, "dsa --problem graphs --colors 2 --clock ops --csv t.csv").exits(0);
    assert!(ran.says("bad.col:2").stdout.contains("2 of 3"));
    let rows = rows(&folder, "t.csv");
    assert_eq!(column(&rows, "status"), ["finished", "invalid", "finished"]);
    assert_eq!(column(&rows, "feasible"), ["TRUE", "", "TRUE"]);
    assert_eq!(column(&rows, "best_cost"), ["0", "", "1"]);
    assert!(rows[2]["curve"].ends_with(&format!("1@{}]", rows[2]["best_time_ns"])));
    sweep(&folder, "dsa --problem graphs").exits(2).says("--colors");
}

#[test]
fn an_anytime_curve_falls_to_the_mean_best_cost() {
    let folder = Folder::with_model("");
    folder.dcopc(&["generate", "coloring", "--variables", "300", "--output", "p.yaml"]).exits(0);
    let flags =
        "dsa --problem p.yaml --clock ops --until 15ms --seeds 4 --csv t.csv --report s.html";
    sweep(&folder, flags).exits(0);
    let rows = rows(&folder, "t.csv");
    let bests = column(&rows, "best_cost").into_iter().map(|it| it.parse::<f64>().unwrap());
    let data = crate::reports::data_in(&folder.read("s.html"));
    let curve = data["sets"][0]["groups"][0]["curve"].as_array().unwrap().iter();
    let curve: Vec<_> =
        curve.map(|it| [&it[0], &it[1]["mean"]].map(|it| it.as_f64().unwrap())).collect();
    assert!(curve.len() > 10 && curve.is_sorted_by(|a, b| a[0] <= b[0] && a[1] >= b[1]));
    assert_eq!(curve.last(), Some(&[15e6, bests.sum::<f64>() / 4.0]));
}

#[test]
fn a_killed_sweep_resumes_to_the_same_rows() {
    let folder = Folder::with_model(DRAWS);
    let flags = "model.dcop --set steps=5_000_000 --set n=1,2 --seeds 15 -j 2 --csv";
    sweep(&folder, &format!("{flags} whole.csv")).exits(0);

    folder.write("cut.csv", "");
    let mut command = support::command(folder.path(), &["sweep"]);
    let mut child =
        command.args(flags.split(' ')).arg("cut.csv").stdout(Stdio::null()).spawn().unwrap();
    while folder.read("cut.csv").lines().count() < 3 && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    // As if the kill had come in the middle of a row.
    let written = folder.read("cut.csv");
    folder.write("cut.csv", &written[..written.len() - 9]);

    sweep(&folder, &format!("{flags} cut.csv --resume")).exits(0);
    assert_eq!(rows(&folder, "cut.csv"), rows(&folder, "whole.csv"));
    let first = written.lines().nth(1).unwrap();
    assert!(folder.read("cut.csv").contains(first), "a finished run was done again");
}

#[test]
fn an_existing_table_is_never_changed_unasked() {
    let folder = Folder::with_model(DRAWS);
    let flags = "model.dcop --seeds 2 --csv t.csv";
    sweep(&folder, flags).exits(0);
    let table = folder.read("t.csv");
    let refused = |contents: &str, flags: &str, why: &str| {
        folder.write("t.csv", contents);
        sweep(&folder, flags).exits(2).says(why);
        assert_eq!(folder.read("t.csv"), contents);
    };
    let resume = format!("{flags} --resume");
    refused(&table, flags, "--overwrite");
    refused(&table, &format!("{resume} --set n=2"), "different sweep");
    refused(&table, &format!("{resume} --seed 2"), "different sweep");
    refused(&table, &format!("{flags} --overwrite --report absent/s.html"), "absent");
    refused(&table.replace("\n1,", "\n2,"), &resume, "format is 2");
    refused(&format!("{table}{}\n", table.lines().last().unwrap()), &resume, "line 4");
    refused("my,notes", &resume, "not the table");

    folder.write("t.csv", format!("\u{feff}{}", table.replace('\n', "\r\n")));
    sweep(&folder, &resume).exits(0);
    assert_eq!(folder.read("t.csv"), table);
    folder.write("model.dcop", DRAWS.replace("31", "37"));
    refused(&table, &resume, "different sweep");
    sweep(&folder, &format!("{flags} --overwrite")).exits(0);
    assert_ne!(folder.read("t.csv"), table);
}

#[test]
fn a_table_that_was_saved_again_keeps_its_rows_or_is_refused() {
    let folder = Folder::with_model("");
    folder.write("edge.col", "p edge 2 1\ne 1 2\n");
    let flags = "dsa --problem edge.col --colors 2 --engine interp --seeds 3 --csv t.csv --resume";
    sweep(&folder, flags).exits(0);
    // On the cpu clock, a run that is done again gives another row.
    let table = folder.read("t.csv");
    let blank = format!("{table}{}\n \n", ",".repeat(29));
    for saved in [table.trim_end(), &table.replace('\n', "\r"), &blank] {
        folder.write("t.csv", saved);
        sweep(&folder, flags).exits(0);
        assert_eq!(folder.read("t.csv"), table);
    }
    let cases = [
        (table.replace(",1600,", ",\"1,600\","), "line 2 has `1,600` for `bytes`"),
        (table.replace(",1600,", ",,"), "line 2 has `` for `bytes`"),
        (table.replace(",1600,", ","), "line 2 has 29 cells"),
        (table.replace("finished", "Finished"), "`Finished` for `status`"),
        (table.replace('@', " at "), "for `curve`"),
        (table.replace(',', ";"), "with commas"),
        (table.replace("seed,", "Seed,"), "column 6 should be `seed`"),
    ];
    for (saved, why) in cases {
        folder.write("t.csv", &saved);
        sweep(&folder, flags).exits(2).says(why);
        assert_eq!(folder.read("t.csv"), saved);
    }
}

#[test]
fn a_string_may_hold_a_comma_and_an_error_fits_a_cell() {
    let folder = Folder::with_model(DRAWS);
    let long = "x".repeat(40_000);
    sweep(&folder, &format!(r"model.dcop --set n=0 --set word=a\,b\,,c\d,{long} --csv t.csv"));
    let rows = rows(&folder, "t.csv");
    assert_eq!(column(&rows, "word"), ["a,b,", r"c\d", &long]);
    assert!(rows[0]["error"].ends_with(" a,b,") && rows[2]["error"].len() < 32_767);
}

#[test]
fn a_metric_keeps_its_unit_in_each_model() {
    let model =
        |ty, value| format!("metric m: {ty}; agent A {{ on start {{ m.record({value}); }} }}");
    let folder = Folder::with_model(&model("int", "5"));
    folder.write("timed.dcop", model("time", "7ms"));
    let shown = sweep(&folder, "model.dcop timed.dcop --clock free").exits(0).stdout;
    let cells = |line| shown.lines().nth(line).unwrap().split_whitespace().collect::<Vec<_>>();
    assert_eq!(cells(2), ["model", "1", "5", "-", "0s", "0"]);
    assert_eq!(cells(3), ["timed", "1", "-", "7ms", "0s", "0"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_table_replaces_no_problem_whatever_its_name() {
    let name = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"caf\xe9.col");
    let folder = Folder::with_model("");
    std::fs::write(folder.path().join(name), "p edge 2 1\ne 1 2\n").unwrap();
    let mut command = support::command(folder.path(), &["sweep", "dsa", "--colors", "2"]);
    command.arg("--problem").arg(name).arg("--csv").arg(name).arg("--overwrite");
    Ran::of(&mut command).exits(2).says("already reads");
}

#[cfg(unix)]
#[test]
fn outputs_to_a_redirected_standard_output_follow_each_other() {
    let folder = Folder::with_model(DRAWS);
    let mut log = std::fs::File::create(folder.path().join("log")).unwrap();
    std::io::Write::write_all(&mut log, b"before\n").unwrap();
    let flags = ["sweep", "model.dcop", "--csv", "/dev/stdout", "--report", "/dev/stdout"];
    Ran::of(support::command(folder.path(), &flags).stdout(log)).exits(0);
    let log = folder.read("log");
    assert!(log.starts_with("before\nformat,sweep,") && log.contains("</html>\nmeans"), "{log}");
}

#[test]
fn a_mistaken_sweep_is_refused_before_it_runs() {
    let folder = Folder::with_model(DRAWS);
    let cases = [
        ("model.dcop ping_pong --set round=1", "did you mean `rounds`?"),
        ("model.dcop --set n=1,x", "`x` is no value"),
        ("model.dcop --set n=1,2,1", "twice"),
        ("model.dcop model.dcop", "twice"),
        ("model.dcop --seeds 4000000000", "at most 1,000,000 runs"),
        ("dsa", "--problem"),
    ];
    for (flags, why) in cases {
        sweep(&folder, &format!("{flags} --csv t.csv")).exits(2).says(why);
    }
    assert!(!folder.path().join("t.csv").exists());
}
