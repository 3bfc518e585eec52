//! Tables that a release has written, in `tests/stored/`. They are never made anew: a failure here
//! means that users' tables no longer resume, or that their runs no longer repeat.

use std::collections::BTreeMap;

use crate::support::{Folder, repository};

/// Each table of format 1, and what was swept.
const TABLES: [(&str, &str); 2] = [
    (
        "algorithms.csv",
        "dpop synchbb afb adopt bnb_adopt dsa adsa mgm mgm2 gdba maxsum \
         --problem problems --colors 3 --until 200ms",
    ),
    ("simulations.csv", "ping_pong mm1 ring_election retransmit phold repair tides --until 2s"),
];

fn rows(table: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_reader(table.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[test]
fn a_released_table_resumes_whole_and_its_runs_repeat() {
    let (stored, folder) = (repository().join("tests/stored"), Folder::with_model(""));
    for problem in stored.join("problems").read_dir().unwrap().map(Result::unwrap) {
        let name = format!("problems/{}", problem.file_name().display());
        folder.write(&name, std::fs::read(problem.path()).unwrap());
    }
    for (name, design) in TABLES {
        let table = std::fs::read_to_string(stored.join(name)).unwrap();
        let resume = |lines: usize| {
            folder.write(name, String::from_iter(table.split_inclusive('\n').take(lines)));
            let flags = "--clock ops --engine interp --jitter 100us --resume --csv";
            let words = format!("sweep {design} {flags} {name}");
            folder.dcopc(&Vec::from_iter(words.split(' '))).exits(0);
            rows(&folder.read(name))
        };
        assert_eq!(resume(usize::MAX), rows(&table));

        let repeated = resume(2);
        assert_eq!(repeated.len(), rows(&table).len());
        for (before, now) in rows(&table).iter().zip(&repeated) {
            for (column, cell) in before.iter().filter(|(column, _)| *column != "run_s") {
                assert_eq!(&now[column], cell, "`{column}` of run {} in {name}", before["run"]);
            }
        }
    }
}
