//! Start-up time, and memory.

use super::PARALLEL;
use crate::Fallible;
use crate::findings::Findings;
use crate::findings::Goal::AtMost;
use crate::lab::{Lab, repository};
use crate::side::{Sample, Side};

pub fn startup(lab: &Lab, findings: &mut Findings) -> Fallible {
    let (mut names, mut sides) = (Vec::new(), Vec::new());
    for (folder, flags) in [
        ("models/dcop", &["--problem", "examples/australia.col", "--colors", "3"][..]),
        ("models/simulation", &[]),
    ] {
        for entry in repository().join(folder).read_dir()? {
            let name = entry?.path().file_stem().unwrap_or_default().display().to_string();
            sides.push(lab.model(&name).with(flags).flag("until", "1ns"));
            names.push(name);
        }
    }
    let millis = |sample: &Sample| sample.figure("/execution/compile_s") * 1e3;
    let runs = lab.race(&sides)?;
    let mut times: Vec<_> = runs.iter().map(|runs| runs.median(millis)).zip(names).collect();
    times.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (slowest, name) = times.last().ok_or("there are no models")?;
    let from =
        format!("`{name}`; the median of {} is {:.1}", times.len(), times[times.len() / 2].0);
    findings.hold(
        "The slowest bundled model: ms to check and compile",
        *slowest,
        AtMost(50.0),
        from,
    );
    Ok(())
}

/// Memory hardly varies between runs, so each side runs once.
fn hold_growth(findings: &mut Findings, what: String, sides: [Side; 2], most: f64) -> Fallible {
    let megabytes = [sides[0].run()?.megabytes(), sides[1].run()?.megabytes()];
    findings.ratio(what, megabytes, "MB", AtMost(most));
    Ok(())
}

pub fn scale(lab: &Lab, findings: &mut Findings) -> Fallible {
    let agents = [1_000_000, 100_000].map(|agents| lab.sized(agents));
    let what = format!("PHOLD: peak memory of {} agents over {}", agents[0], agents[1]);
    let sides = agents.map(|agents| lab.model("phold").set("lps", agents).set("horizon", "300ms"));
    hold_growth(findings, what, sides, 11.0)?;

    let dsa = |variables: u64| -> Fallible<Side> {
        let generate = lab.dcopc.with(["generate", "coloring"]).flag("variables", variables);
        let problem = lab.generated(&format!("coloring-{variables}"), generate)?;
        Ok(lab.model("dsa").flag("problem", problem).set("rounds", 5))
    };
    let [many, few] = [100_000, 10_000].map(|variables| lab.sized(variables));
    let what = format!("DSA: peak memory of {many} variables over {few}");
    hold_growth(findings, what, [dsa(many)?, dsa(few)?], 11.0)
}

pub fn memory(lab: &Lab, findings: &mut Findings) -> Fallible {
    for protocol in ["sequential"].into_iter().chain(PARALLEL) {
        let what = format!("PHOLD A, {protocol}: peak memory at ten times the horizon");
        let sides = [1000, 100].map(|seconds| lab.until("phold", seconds).under(protocol, 2));
        hold_growth(findings, what, sides, 1.2)?;
    }
    Ok(())
}
