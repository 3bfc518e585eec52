//! What a sweep reads and writes.

use super::{DRAWS, column, rows, sweep};
use crate::support::{self, Folder, Ran};

#[test]
fn a_folder_of_problems_survives_a_bad_one() {
    let folder = Folder::with_model("");
    folder.write("graphs/=edge.col", "p edge 2 1\ne 1 2\n");
    folder.write("graphs/bad.col", "p edge 2 1\ne 1 x\n");
    folder.write("graphs/notes.txt", "");
    folder.write("graphs/triangle.COL", "p edge 3 3\ne 1 2\ne 2 3\ne 1 3\n");
    let ran = sweep(&folder, "dsa --problem graphs --colors 2 --clock ops --csv t.csv").exits(0);
    assert!(
        ran.says("passed over in graphs: notes.txt").says("bad.col:2").stdout.contains("2 of 3")
    );
    let rows = rows(&folder, "t.csv");
    assert_eq!(column(&rows, "status"), ["finished", "invalid", "finished"]);
    assert_eq!(column(&rows, "feasible"), ["TRUE", "", "TRUE"]);
    assert_eq!(column(&rows, "best_cost"), ["0", "", "1"]);
    assert!(rows[2]["curve"].ends_with(&format!("1@{}]", rows[2]["best_time_ns"])));
    sweep(&folder, "dsa --problem graphs").exits(2).says("--colors");
}

#[cfg(target_os = "linux")]
#[test]
fn a_table_replaces_no_problem_whatever_its_name() {
    let name = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"caf\xe9.col");
    let folder = Folder::with_model("");
    std::fs::write(folder.path().join(name), "p edge 2 1\ne 1 2\n").unwrap();
    let mut command = support::command(folder.path(), &["sweep", "dsa", "--colors", "2"]);
    command.arg("--problem").arg(name).arg("--csv").arg(name).arg("--overwrite");
    Ran::of(&mut command).exits(2).says("it is the input");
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

#[cfg(unix)]
#[test]
fn no_output_replaces_an_input_by_any_name() {
    let folder = crate::reports::folder_of_inputs();
    folder.write("bad.yaml", "[");
    let flags = "model.dcop --problem p.yaml --engine interp";
    sweep(&folder, &format!("{flags} --csv t.csv")).exits(0);
    for (at, (name, text)) in crate::reports::INPUTS.into_iter().enumerate() {
        let [hard, soft] = ["hard", "soft"].map(|link| format!("{link}{at}.out"));
        std::fs::hard_link(folder.path().join(name), folder.path().join(&hard)).unwrap();
        std::os::unix::fs::symlink(name, folder.path().join(&soft)).unwrap();
        for command in [
            format!("sweep {flags} --overwrite --csv {hard}"),
            format!("sweep {flags} --report {soft}"),
            format!("sweep {flags} --csv t.csv --resume --report {hard}"),
            format!("sweep model.dcop --problem . --overwrite --csv {name}"),
            format!("show t.csv --report {soft}"),
        ] {
            folder.dcopc(&Vec::from_iter(command.split(' '))).exits(2).says("it is the input");
        }
        assert_eq!(folder.read(name), text);
    }
    folder.dcopc(&["show", "t.csv", "--report", "t.csv"]).exits(2).says("it is the input");
}

#[test]
fn a_readers_warning_is_in_the_table() {
    let folder = Folder::with_model("agent A { on start { problem.assign(0, 0); } }");
    let variables = "objective: min, domains: {d: {values: [0]}}, variables: {v: {domain: d}}";
    folder.write("all/bare.yaml", format!("{{{variables}}}"));
    let constraints = "constraints: {c: {type: intention, function: v}}";
    folder.write("all/whole.yaml", format!("{{{variables}, {constraints}}}"));
    sweep(&folder, "model.dcop --problem all --csv t.csv").exits(0).says("no `constraints`");
    let rows = rows(&folder, "t.csv");
    assert!(rows[0]["warnings"].contains("no `constraints`") && rows[1]["warnings"].is_empty());
    folder.dcopc(&["show", "t.csv"]).exits(0).says("no `constraints`");
}

#[test]
fn a_folder_needs_the_memory_of_one_problem() {
    let folder = Folder::with_model("agent A { on start { problem.assign(0, 0); } }");
    // These fit one at a time. The odd one does not fit at all.
    let problem = format!("p 100000 2 0 10\n{}\n", "2 ".repeat(100_000));
    (0..16).for_each(|at| folder.write(&format!("all/{at:02}.wcsp"), &problem));
    folder.write("all/05.wcsp", "p 2 2000 1 10\n2000 2000\n2 0 1 1 1\n0 0 2\n");
    let flags = "model.dcop --problem all --engine interp --max-memory 110MiB -j 2 --csv t.csv";
    sweep(&folder, flags).exits(0).says("05.wcsp: while it was read");
    let mut due = ["finished"; 16];
    due[5] = "memory";
    assert_eq!(column(&rows(&folder, "t.csv"), "status"), due);
}
