//! The algorithms that papers run, on generated problems.

use crate::Fallible;
use crate::findings::Findings;
use crate::findings::Goal::AtMost;
use crate::lab::Lab;
use crate::side::Side;

/// The two sides draw different numbers, so their best costs only come close.
const COSTS_APART: f64 = 0.1;

pub fn dense(lab: &Lab, findings: &mut Findings) -> Fallible {
    let generate = lab.dcopc.with(["generate", "random"]).flag("values", 10);
    let dense = lab.generated("dense", generate.flag("variables", 70).flag("density", 0.6))?;
    let model = |algorithm: &str, problem: &str, rounds: u64| -> Side {
        lab.model(algorithm).flag("problem", problem).flag("clock", "free").set("rounds", rounds)
    };

    let rounds = lab.sized(1000);
    for (algorithm, most) in [("dsa", 9.0), ("gdba", 20.0), ("maxsum", 10.0)] {
        let ceiling = lab.by_hand(algorithm).with([&dense, &rounds.to_string()]);
        let runs = lab.race_of([model(algorithm, &dense, rounds), ceiling])?;
        let [ours, rust] = runs.each_ref().map(|runs| runs.typical());
        let costs = [ours.figure("/result/solution/best_cost"), rust.figure("/best_cost")];
        if (costs[0] / costs[1] - 1.0).abs() > COSTS_APART {
            let [ours, theirs] = costs;
            return Err(
                format!("`{algorithm}`: dcopc reaches {ours}, and the baseline {theirs}").into()
            );
        }
        let what = format!("`{algorithm}` on the dense problem: run time over the ceiling's");
        findings.ratio(what, [ours.millis(), rust.millis()], "ms", AtMost(most));
    }

    let variables = lab.sized(10_000);
    let large = generate.flag("variables", variables).flag("edges", 5 * variables);
    let large = lab.generated(&format!("random-{variables}"), large)?;
    let runs = lab.race_of([model("dsa", &dense, rounds), model("dsa", &large, lab.sized(100))])?;
    let what = format!("`dsa`: messages a second on 70 variables over those on {variables}");
    let rates = runs.map(|runs| runs.typical().millions_a_second());
    findings.ratio(what, rates, "million a second", AtMost(2.0));
    Ok(())
}
