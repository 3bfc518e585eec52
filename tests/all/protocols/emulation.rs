//! Emulated processors. Their runs repeat exactly, so they also show what the placement does.

use dcop_runtime::outcome::Execution;
use dcop_runtime::settings::{Forecast, Placing, Protocol};

use super::migration::GOSSIP;
use super::{PARALLEL, Trial};
use crate::support::Folder;
use dcopc::driver::Engine;

/// Runs it twice. Both agree with the sequential run, and with each other in every figure.
fn emulated(trial: &mut Trial, protocol: Protocol, processors: usize) -> Execution {
    trial.request.overrides.processors = Some(processors);
    let (expected, name) = (trial.sequential(), format!("{processors} processors"));
    let [first, second] =
        [(); 2].map(|()| trial.run(protocol, 1, None).agrees_with(&expected, &name));
    assert_eq!(
        (first.sync, first.prediction.unwrap(), &first.workers),
        (second.sync, second.prediction.unwrap(), &second.workers),
        "{protocol:?} on {name}"
    );
    assert_eq!(first.workers.len(), processors);
    first
}

fn speedup(execution: &Execution) -> f64 {
    execution.prediction.unwrap().speedup
}

#[test]
fn every_protocol_repeats_exactly_on_up_to_256_processors() {
    let mut trial = Trial::of_text(GOSSIP).with("nodes", "256").with("horizon", "4ms");
    for protocol in PARALLEL {
        for (processors, engine) in [(1, Engine::Jit), (7, Engine::Interp), (256, Engine::Jit)] {
            trial.request.engine = engine;
            let speedup = speedup(&emulated(&mut trial, protocol, processors));
            assert!(speedup > 0.0 && speedup <= processors as f64, "{speedup}");
        }
    }
}

#[test]
fn arima_gives_forecasts_of_its_own_and_the_same_result() {
    let mut trial = Trial::of_text(GOSSIP).with("horizon", "200ms");
    trial.request.overrides.placement = Some(Placing::Blocks);
    let [arima, mean] = [Forecast::Arima, Forecast::Mean].map(|forecast| {
        trial.request.overrides.forecast = Some(forecast);
        emulated(&mut trial, Protocol::Probabilistic, 3).sync
    });
    assert!(arima.advances.within_forecast > 100, "{arima:?}");
    assert_ne!(arima.advances, mean.advances);
}

#[test]
fn pairs_that_begin_apart_end_up_together() {
    let mut trial = Trial::of_text(
        "simulation { clock: free, until: 2000s }
         message Ball;
         agent Client[64] {
             on start { send Ball to Server[self.index] after exponential(1s); }
             on Ball { send Ball to sender after exponential(1s); }
         }
         agent Server[64] { on Ball { send Ball to sender after exponential(1s); } }",
    );
    let execution = emulated(&mut trial, Protocol::Optimistic, 2);
    assert!(execution.sync.remote_events < execution.sync.events / 5, "{execution:?}");
    assert!(execution.workers.iter().all(|it| (48..=80).contains(&it.agents)), "{execution:?}");
}

#[test]
fn a_load_that_begins_on_one_processor_is_evened_out() {
    let mut trial = Trial::of_text(
        "simulation { clock: free, until: 50s }
         network { latency: 1s }
         message Tick;
         agent Node[100] {
             on start { if self.index < 50 { send Tick to self; } }
             on Tick { send Tick to self after 10ms; }
         }",
    );
    for protocol in PARALLEL {
        let [blocks, adaptive] = [Placing::Blocks, Placing::Adaptive].map(|placement| {
            trial.request.overrides.placement = Some(placement);
            speedup(&emulated(&mut trial, protocol, 2))
        });
        assert!(blocks <= 1.0 && adaptive > 1.3 * blocks, "{protocol:?}: {blocks}, {adaptive}");
    }
}

/// It is long enough for the watch to beat, which must not show in an emulated run.
#[test]
fn a_rally_folds_onto_one_processor() {
    let mut trial = Trial::of_text(
        "simulation { clock: free }
         network { latency: 1ms }
         message Ball;
         agent Player[2] {
             on start {
                 if self.index == 0 { send Ball to Player[1]; }
                 for _ in 0..1_000_000 { select { on Ball { send Ball to sender; } timeout 1h { stop; } } }
             }
         }",
    );
    let execution = emulated(&mut trial, Protocol::Probabilistic, 2);
    assert_eq!(Vec::from_iter(execution.workers.iter().map(|it| it.agents)), [2, 0]);
    assert!(speedup(&execution) > 0.7, "{execution:?}");
}

/// The predicted time is that of the work that was counted.
#[test]
fn a_turn_of_a_queue_kept_by_slicing_takes_no_longer_when_the_queue_does() {
    const QUEUES: &str = "
        param length = 0;
        simulation { clock: free }
        struct Desk(line: [int]);
        fn rest(line: [int]) -> [int] { return line[1..line.len()]; }
        agent Main[2] {
            var state = 0..length;
            var passed = 0..length;
            var desks = {7: [Desk(0..length)]};
            on start {
                var local = 0..length;
                for turn in 0..2000 {
                    state = state[1..state.len()] + [state[0]];
                    passed = rest(passed);
                    passed.push(turn);
                    desks[7][0].line = desks[7][0].line + [turn];
                    desks[7][0].line = desks[7][0].line[1..(length + 1)];
                    local = local[1..length] + [turn];
                    sleep 1ms;
                }
            }
        }";
    let [short, long] = ["100", "10000"].map(|length| {
        let mut trial = Trial::of_text(QUEUES).with("length", length);
        emulated(&mut trial, Protocol::Optimistic, 2).prediction.unwrap().seconds
    });
    assert!(long < 1.5 * short, "{short} {long}");
}

/// A processor's clock would stand still in a loop, so no other could ever undo an endless one.
#[test]
fn a_loop_must_take_time() {
    let flags = ["--protocol", "optimistic", "--processors", "2", "--loop-time", "0s"];
    Folder::with_model("agent A { }").run(&flags).exits(2).says("--loop-time");
}
