//! A latency that differs between links. The random models hold it to the reference as well.

use serde_json::{Value, json};

use crate::support::{ENGINES, Folder};

const SITES: &str = "
    simulation { clock: free, until: 100s }
    network { latency: if source.index / 32 == target.index / 32 { 1us } else { 1s } }
    message Hop;
    agent P[64] {
        on start { for _ in 0..8 { send Hop to self after exponential(1s); } }
        on Hop { send Hop to P[pick(0..64)] after exponential(1s); }
    }";

/// The way from `A[0]` to `A[1]` takes 3ms, and the way back takes `back`.
const ONE_WAY: &str = "
    param back = 5ms;
    simulation { clock: free }
    network { latency: if source < target { 3ms } else { back } }
    message Ping;
    agent A[2] {
        on start {
            if self.index == 0 { send Ping to A[1]; receive Ping; print(now()); join A[1]; print(now()); }
            else { receive Ping; print(now()); send Ping to A[0]; }
        }
    }";

fn json_of(folder: &Folder, flags: &str) -> Value {
    folder.run(&Vec::from_iter(flags.split_whitespace().chain(["--json"]))).json()
}

#[test]
fn the_link_between_two_sites_is_their_lookahead() {
    let folder = Folder::with_model(SITES);
    let parallel = json_of(&folder, "--protocol conservative --threads 2");
    assert_eq!(parallel["result"], json_of(&folder, "")["result"]);
    let rounds = parallel["execution"]["gvt_rounds"].as_u64().unwrap();
    assert!((90..300).contains(&rounds), "{rounds} rounds in 100 simulated seconds");
}

#[test]
fn each_direction_has_its_latency_until_a_flag_replaces_them() {
    let folder = Folder::with_model(ONE_WAY);
    assert_eq!(json_of(&folder, "")["result"]["output"], json!(["3ms", "8ms", "16ms"]));
    let told = "--latency replaces the model's own `latency: if source < target";
    assert_eq!(folder.run(&["--latency", "1ms"]).exits(0).says(told).stdout, "1ms\n2ms\n4ms\n");

    folder.write("model.dcop", ONE_WAY.replace("source < target", "back > 1ms"));
    assert_eq!(json_of(&folder, "--latency 1ms")["execution"]["warnings"], json!([]));
}

#[test]
fn a_negative_latency_fails_the_send_that_takes_the_link() {
    let folder = Folder::with_model(ONE_WAY);
    for engine in ENGINES {
        for protocol in ["sequential", "conservative", "optimistic", "probabilistic"] {
            let flags =
                format!("--set back=-1ms --threads 2 --engine {engine} --protocol {protocol}");
            let error = json!({
                "message": "`latency` must be 0s or more, but is -1ms",
                "agent": "A[1]",
                "at": "model.dcop:9",
                "time_ns": 3_000_000,
            });
            assert_eq!(json_of(&folder, &flags)["result"]["error"], error, "{flags}");
        }
    }
}

#[test]
fn a_latency_cannot_vary_on_one_link_even_through_a_call() {
    for (code, word) in [
        ("return now();", "now"),
        ("return exponential(1ms);", "exponential"),
        ("print(far); return 1ms;", "print"),
        ("sleep 1ms; return 1ms;", "sleep"),
    ] {
        let folder = Folder::with_model(&format!(
            "network {{ latency: delay(source != target) }}
             fn delay(far: bool) -> time {{ {code} }}
             agent A {{ on start {{ }} }}"
        ));
        folder.run(&[]).exits(1).says(&format!("`{word}` cannot be used in `latency`"));
    }
}

#[test]
fn a_best_cost_must_last_for_half_the_shortest_latency_taken() {
    // The two ends of an edge differ from 10ms to 12ms, and share a colour before and after.
    let folder = Folder::with_model(
        "param near = 1ms;
         simulation { clock: free }
         network { latency: if source < target { near } else { 1s } }
         message Go;
         agent V[2] {
             on start {
                 problem.assign(self.index, 0);
                 if self.index == 0 { send Go to V[1]; }
                 sleep 10ms + 2ms * self.index;
                 problem.assign(self.index, 1);
             }
             on Go { }
         }",
    );
    folder.write("edge.col", "p edge 2 1\ne 1 2\n");
    let best = |near: &str| {
        let flags = format!("--problem edge.col --colors 2 --set near={near}");
        json_of(&folder, &flags)["result"]["solution"]["best_cost"].as_f64()
    };
    assert_eq!([best("1ms"), best("8ms")], [Some(0.0), Some(1.0)]);
}
