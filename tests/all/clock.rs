//! The `cpu` clock. How closely it measures is for the goals benchmark; these tests allow for a busy
//! machine and an unoptimised build.

use dcopc::{Clock, Model, Options, Protocol};

const PROTOCOLS: [Protocol; 4] =
    [Protocol::Sequential, Protocol::Conservative, Protocol::Optimistic, Protocol::Probabilistic];

/// Each agent's sums are the same in whatever order it takes its messages. It writes nested state,
/// a list in a suspended frame and the list that a message brought.
const MIXING: &str = "
    message Add(hops: int, amounts: [int]);
    metric amount: int;
    agent A[6] {
        var grid = [[0; 40]; 40];
        var seen: map<int, [int]> = {};
        fn pass(hops: int, amounts: [int]) {
            var next = amounts;
            next[hops % 5] += self.index;
            if hops > 0 { send Add(hops - 1, next) to A[(self.index + 1 + hops % 4) % 6]; }
        }
        on start {
            var own = [1; 5];
            for turn in 0..6 { own[turn % 5] += turn; pass(60, own); sleep 1us; }
        }
        on Add(hops, amounts) {
            for i in 0..(hops * self.index) % 40 { grid[i][hops % 40] += amounts.sum(); }
            if !seen.contains(hops) { seen[hops] = [0]; }
            seen[hops][0] += amounts[0];
            amount.record(amounts[1]);
            pass(hops, amounts);
        }
        on finish { print(\"{[row.sum() for row in grid]} {seen}\"); }
    }";

#[test]
fn measuring_changes_no_value_under_any_protocol() {
    let model = Model::from_source("mixing", MIXING).unwrap();
    let figures = |options: Options| {
        let results = model.run(&options).unwrap();
        (results.output, results.steps, results.metrics["amount"].mean)
    };
    let expected = figures(Options::new().clock(Clock::Free));
    for protocol in PROTOCOLS {
        for threads in [2, 3] {
            let options = Options::new().clock(Clock::Cpu).protocol(protocol).threads(threads);
            assert_eq!(figures(options), expected, "{protocol:?}");
        }
    }
}

#[test]
fn a_step_that_really_is_slow_is_charged_among_many_quick_ones() {
    for slow in [
        "for _ in 0..2_000_000 { x = sqrt(x + 3.0); }",
        "var copy = big; copy[0] = 1; x += float(copy[1]);",
    ] {
        let text = format!(
            "let big = [0; 4_000_000];
             agent A[2] {{
                 var x = 2.0;
                 on start {{
                     for turn in 0..400 {{
                         let before = now();
                         if turn == 300 && self.index == 1 {{ {slow} }}
                         yield;
                         if now() - before > 500us {{ print(\"{{self}} {{turn}}\"); }}
                     }}
                 }}
             }}"
        );
        let model = Model::from_source("slow", &text).unwrap();
        for protocol in PROTOCOLS {
            let results = model.run(&Options::new().protocol(protocol).threads(2)).unwrap();
            assert!(results.output.contains(&"A[1] 300".to_owned()), "{protocol:?}: {slow}");
        }
    }
}
