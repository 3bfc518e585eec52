//! The Rust interface.

use std::time::Duration;

use dcopc::{
    Advance, Cancel, Clock, Engine, Error, Forecast, Model, Options, Problem, ProblemBuilder,
    Protocol, Status, Sweep, SweepEvent, SweepTable,
};
use serde_json::Value;

use crate::support::{Folder, repository, run_json};

#[test]
fn it_gives_what_the_command_gives() {
    let problem = Problem::from_graph(repository().join("examples/australia.col"), 3).unwrap();
    let options = Options::new().problem(&problem).clock(Clock::Ops).seed(4).set("rounds", 40);
    let results = Model::bundled("dsa").unwrap().run(&options.engine(Engine::Interp)).unwrap();
    let flags = "--problem examples/australia.col --colors 3 --clock ops --seed 4 --set rounds=40";
    let printed = run_json("dsa", &flags.split(' ').collect::<Vec<_>>());
    assert_eq!(serde_json::from_str::<Value>(results.json()).unwrap()["result"], printed["result"]);
    assert_eq!(results.messages, printed["result"]["messages"]["sent"]);
    let solution = results.solution.unwrap();
    assert_eq!((solution.cost, solution.assignment.len()), (Some(0.0), 8));
}

#[test]
fn threads_share_one_model() {
    let model = &Model::bundled("ping_pong").unwrap();
    std::thread::scope(|scope| {
        for rounds in 1..5 {
            scope.spawn(move || {
                let results = model.run(&Options::new().set("rounds", rounds)).unwrap();
                assert_eq!(results.simulated_time, Duration::from_millis(2 * (rounds + 1)));
            });
        }
    });
}

#[test]
fn what_cannot_start_is_an_error_and_what_fails_is_a_result() {
    let wrong = Model::from_source("wrong.dcop", "agent A { on start { print(x); } }");
    assert!(matches!(wrong, Err(Error::Model(text)) if text.contains("wrong.dcop:1")));
    assert!(matches!(Model::bundled("dsa").unwrap().run(&Options::new()), Err(Error::Input(_))));

    let model = Model::from_source("a.dcop", "param n = 0; agent A { on start { print(1 / n); } }");
    let (model, options) = (model.unwrap(), Options::new);
    let bad = [
        options().set("m", 1),
        options().loss(1.5),
        options().threads(0),
        options().until(Duration::ZERO),
    ];
    for options in bad {
        assert!(matches!(model.run(&options), Err(Error::Input(_))), "{options:?}");
    }
    let failed = model.run(&options()).unwrap();
    assert_eq!(failed.status, Status::Error);
    assert!(failed.error.unwrap().contains("a.dcop:1"));
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, Error>, why: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(why), "{error}");
}

#[test]
fn the_probabilistic_protocol_takes_its_settings() {
    let model = Model::bundled("phold").unwrap();
    let options = Options::new().clock(Clock::Free).until(Duration::from_millis(500)).threads(2);
    let options = options.protocol(Protocol::Probabilistic).forecast(Forecast::Median);
    let json = |options: Options| -> Value {
        serde_json::from_str(model.run(&options).unwrap().json()).unwrap()
    };
    let bold = json(options.clone().window(4).advance(Advance::Probability(1.0)));
    assert_eq!(bold["execution"]["advances"]["declined"], 0);
    let span = options.clone().window_span(Duration::from_millis(1)).advance(Advance::Adaptive);
    assert_eq!(json(span)["result"], bold["result"]);
    assert_refused(model.run(&options.clone().window(0)), "`window`");
    assert_refused(
        model.run(&options.clone().advance(Advance::Probability(f64::NAN))),
        "`advance`",
    );
    assert_refused(model.run(&options.setting("latancy", "1ms")), "`latency`");
}

#[test]
fn a_run_tells_its_progress_and_can_be_cancelled() {
    let text = "simulation { clock: free } agent A[2] { on start { loop { sleep 1ns; } } }";
    let model = Model::from_source("a.dcop", text).unwrap();
    for &protocol in Protocol::ALL {
        let (cancel, hour, mut times) = (Cancel::new(), Duration::from_secs(3600), Vec::new());
        let options = Options::new().protocol(protocol).until(hour).cancel(&cancel);
        let results = model.run_with(&options.timeout(Duration::from_secs(60)), |progress| {
            assert_eq!(progress.until, Some(hour));
            times.push(progress.simulated_time);
            if progress.simulated_time > Duration::from_nanos(10) {
                cancel.cancel();
            }
        });
        assert_eq!(results.unwrap().status, Status::Interrupted, "{protocol:?}");
        assert!(times.is_sorted() && times.last() < Some(&hour), "{protocol:?}: {times:?}");
    }
}

/// The best assignment is x = 1 and y = 0, at `best`.
fn pair(mut builder: ProblemBuilder, [best, other, forbidden]: [f64; 3]) -> Problem {
    let (x, y) = (builder.variable("x", 2).unwrap(), builder.variable("y", 3).unwrap());
    builder.constraint(&[y, x], [other, best, forbidden, other, other, other]).unwrap();
    builder.build().unwrap()
}

#[test]
fn a_problem_built_in_memory_is_solved_in_its_own_objective() {
    let dpop = Model::bundled("dpop").unwrap();
    for (builder, costs) in [
        (ProblemBuilder::minimize(), [-2.5, 4.0, f64::INFINITY]),
        (ProblemBuilder::maximize(), [7.0, 4.0, f64::NEG_INFINITY]),
    ] {
        let results = dpop.run(&Options::new().problem(&pair(builder, costs))).unwrap();
        let solution = results.solution.unwrap();
        assert_eq!(solution.cost, Some(costs[0]));
        assert_eq!(solution.assignment, [("x".into(), "1".into()), ("y".into(), "0".into())]);
    }
}

#[test]
fn a_mistaken_problem_is_refused_where_it_is_built() {
    let mut builder = ProblemBuilder::minimize();
    let x = builder.variable("x", 2).unwrap();
    assert_refused(builder.variable("x", 2), "already a variable `x`");
    assert_refused(builder.variable("y", 0), "`y` has 0 values");
    assert_refused(builder.variable("y", usize::MAX), "`y` has over");
    assert_refused(builder.constraint(&[x, 1], [0.0; 4]), "on [0, 1]: there is no variable 1");
    assert_refused(builder.constraint(&[x], [0.0; 3]), "need 2 costs, but it has 3");
    assert_refused(builder.constraint(&[x], [0.0, f64::NAN]), "cost 1 is NaN");
    assert_refused(builder.constraint(&[x], [f64::NEG_INFINITY, 0.0]), "or inf to forbid");
    assert_refused(ProblemBuilder::maximize().build(), "no variables");
}

#[test]
fn a_cancelled_sweep_keeps_its_rows_and_the_command_completes_it() {
    let folder = Folder::with_model(
        "param n = 0; simulation { clock: free }
        agent A { on start { var noise = 1; for _ in 0..n { noise = (noise * 31 + 7) % 1_000_003; } sleep 1ns * noise; } }",
    );
    let (model, csv) = (folder.path().join("model.dcop"), folder.path().join("t.csv"));
    let sweep = |cancel: &Cancel| {
        let sweep = Sweep::new(Options::new().seed(5).cancel(cancel)).csv(&csv).jobs(1).seeds(10);
        let sweep = sweep.model(&Model::from_file(&model).unwrap()).set("n", [5_000_000]);
        sweep.setting("loss", [0.0, 0.5]).setting("latency", ["1ms"])
    };
    let cancel = Cancel::new();
    let part = sweep(&cancel).run_with(|event| {
        if matches!(event, SweepEvent::Progress { done: 1, total: 20, .. }) {
            cancel.cancel();
        }
    });
    let part = part.unwrap();
    assert!((1..20).contains(&part.missing()) && part.rows().len() + part.missing() == 20);
    assert_eq!(part.csv(), folder.read("t.csv"));
    assert_refused(sweep(&Cancel::new()).run(), "it exists");

    let flags = "sweep model.dcop --set n=5000000 --latency 1ms --loss 0,0.5 --seed 5 --seeds 10 \
                 --csv t.csv --resume";
    let shown = folder.dcopc(&Vec::from_iter(flags.split(' '))).exits(0).stdout;
    let whole = sweep(&Cancel::new()).resume().run().unwrap();
    assert_eq!((whole.missing(), whole.means()), (0, shown));
    assert_eq!(whole.column("loss").unwrap(), [["0"; 10], ["0.5"; 10]].concat());
    assert_eq!(SweepTable::from_file(&csv).unwrap().csv(), whole.csv());
}

#[test]
fn a_sweep_takes_problems_from_memory_and_from_a_folder() {
    let folder = Folder::with_model("");
    folder.write("graphs/a.col", "p edge 2 1\ne 1 2\n");
    folder.write("graphs/b.col", "p edge 2 1\ne 1 3\n");
    let problems = [1.0, 3.0].map(|best| pair(ProblemBuilder::minimize(), [best, 9.0, 9.0]));
    let sweep = Sweep::new(Options::new()).model(&Model::bundled("dpop").unwrap());
    let sweep = sweep.problems("pairs", &problems).problem(folder.path().join("graphs")).colors(2);
    let mut warnings = Vec::new();
    let table = sweep.run_with(|event| {
        if let SweepEvent::Warning(warning) = event {
            warnings.push(warning);
        }
    });
    let table = table.unwrap();
    assert_eq!(table.column("cost").unwrap(), ["1", "3", "0", ""]);
    assert_eq!(table.column("status").unwrap()[3], "invalid");
    assert!(table.means().starts_with("pairs: means") && table.report().contains("pairs"));
    assert!(matches!(&warnings[..], [only] if only.contains("b.col:2")), "{warnings:?}");
}

#[test]
fn a_mistaken_sweep_is_refused() {
    let folder = Folder::with_model("param n = 1; agent A { on start { print(n); } }");
    let (path, empty) = (folder.path().join("model.dcop"), Sweep::new(Options::new()));
    let sweep = || empty.clone().model(&Model::from_file(&path).unwrap());
    for (sweep, why) in [
        (empty.clone(), "needs a model"),
        (empty.clone().model(&Model::bundled("dsa").unwrap()), "needs a problem"),
        (sweep().set("n", [0; 0]), "`n` is given no values"),
        (sweep().setting("seed", [1, 2]), "one value for `seed`"),
        (sweep().setting("loss", [0, 2]), "invalid value for `loss`"),
        (sweep().seeds(0), "one seed"),
        (sweep().jobs(0), "runs at a time"),
        (sweep().resume(), "need a `csv`"),
        (sweep().csv(&path).overwrite(), "it is the input"),
    ] {
        assert_refused(sweep.run(), why);
    }
}
