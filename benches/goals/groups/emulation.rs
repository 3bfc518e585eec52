//! Runs on emulated processors: whether they predict real threads, and what they predict of many.

use super::PARALLEL;
use crate::Fallible;
use crate::findings::Goal::{AtLeast, Between};
use crate::findings::{Findings, number};
use crate::lab::{Lab, require_one_result};
use crate::side::{Runs, Sample, Side};

fn emulated(model: &Side, protocol: &str, processors: u32) -> Side {
    model.flag("protocol", protocol).flag("processors", processors)
}

fn predicted(sample: &Sample) -> f64 {
    sample.figure("/execution/predicted_speedup")
}

pub fn processors(lab: &Lab, findings: &mut Findings) -> Fallible {
    let workloads = [
        ("PHOLD, `work=250`", lab.working_phold(25)),
        ("`repair`", lab.until("repair", 1500)),
        ("`routers`", lab.until("routers", 10)),
    ];
    for (name, model) in workloads {
        let sides = [&[model.clone()][..], &PARALLEL.map(|it| model.under(it, 2))].concat();
        let real = lab.race(&sides)?;
        for (protocol, threads) in PARALLEL.iter().zip(&real[1..]) {
            let prediction = predicted(&emulated(&model, protocol, 2).run()?);
            let what = format!("{name}, {protocol}: predicted speed-up on 2 over measured");
            let measured = threads.typical().speedup(real[0].typical());
            findings.ratio(what, [prediction, measured], "times", Between(0.75, 1.25));
        }
    }
    let large = lab.working_phold(5).set("lps", lab.sized(65_536));
    for protocol in PARALLEL {
        let what = format!("PHOLD B, `work=250`, {protocol}: predicted speed-up on 64");
        findings.hold(what, predicted(&emulated(&large, protocol, 64).run()?), AtLeast(40.0), "");
    }
    Ok(())
}

/// The test of Ferscha and Chiola's claim. A run repeats exactly, so each is made once.
pub fn study(lab: &Lab, findings: &mut Findings) -> Fallible {
    const TUNED_ON: u32 = 16;
    const SETTINGS: [(&str, &[&str]); 3] = [
        ("advance", &["adaptive", "0", "0.1", "0.5", "1"]),
        ("window", &["2", "8", "256"]),
        ("forecast", &["median", "smoothing", "autoregressive", "arima"]),
    ];
    let counts: &[u32] = if lab.is_tiny { &[2, 8] } else { &[2, 4, 8, 16, 32, 64, 128, 256] };
    let workloads = [
        ("repair net", lab.model("benches/goals/models/repair_net.dcop"), 100_000),
        ("pcs", lab.model("pcs"), 3_600_000),
        ("tides", lab.model("tides").set("lps", 512).set("period", "10s"), 40_000),
    ];
    let settings =
        SETTINGS.iter().flat_map(|(flag, values)| values.iter().map(move |it| (flag, it)));
    let mut tuning =
        Vec::from_iter(settings.clone().map(|(flag, it)| vec![format!("`--{flag} {it}`")]));
    let mut scaling = Vec::new();
    for (name, model, millis) in &workloads {
        // With fixed blocks, the three protocols differ in nothing but synchronisation.
        let until = |millis| {
            model.flag("placement", "blocks").set("horizon", format!("{}ms", lab.sized(millis)))
        };
        // A conservative run has a round for each event, which is slow to emulate and soon steady.
        let (model, short) = (until(*millis), until(millis / 20));
        let mut all = Runs(Vec::new());
        let mut cell = |side: Side| -> Fallible<(f64, String)> {
            let sample = side.run()?;
            let undone = 100.0 * sample.undone() / sample.figure("/execution/events");
            let speedup = predicted(&sample);
            all.0.extend((sample.0["execution"]["protocol"] != "conservative").then_some(sample));
            Ok((speedup, format!("{} ({undone:.0}%)", number(speedup))))
        };
        for protocol in PARALLEL {
            let mut row = vec![format!("{name}, {protocol}")];
            for &count in counts {
                let model = if protocol == "conservative" { &short } else { &model };
                let (speedup, text) = cell(emulated(model, protocol, count))?;
                findings.point(name, protocol, count, speedup);
                row.push(text);
            }
            scaling.push(row);
        }
        for ((flag, value), row) in settings.clone().zip(&mut tuning) {
            row.push(cell(emulated(&model, "probabilistic", TUNED_ON).flag(flag, value))?.1);
        }
        require_one_result(&[all])?;
    }
    let titles = Vec::from_iter(counts.iter().map(u32::to_string));
    let header =
        Vec::from_iter(["Processors"].into_iter().chain(titles.iter().map(String::as_str)));
    findings.table(
        "Predicted speed-up, and the share of the events that was undone:",
        &header,
        scaling,
    );
    let caption = format!(
        "The same for the probabilistic protocol on {TUNED_ON} processors, with one setting \
         changed. The first row has the defaults:"
    );
    findings.table(&caption, &[&[""][..], &workloads.map(|it| it.0)].concat(), tuning);
    Ok(())
}
