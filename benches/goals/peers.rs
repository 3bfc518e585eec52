//! Other simulators, each as a command.

use crate::Fallible;
use crate::lab::{cache, cargo, repository};
use crate::side::Side;

/// One that runs PHOLD. It takes the processes and the simulated seconds.
pub struct Peer {
    pub name: &'static str,
    /// Simulated seconds on A and on B, for runs of about a second.
    pub horizons: [f64; 2],
    /// Builds it under the build directory, if it is not there yet.
    pub prepare: fn() -> Fallible<Side>,
    pub needs: &'static str,
}

pub const ALL: [Peer; 3] = [
    Peer { name: "ns-3", horizons: [200.0, 1.5], prepare: ns3, needs: "a C++ compiler and ns-3" },
    Peer { name: "NeXosim", horizons: [50.0, 0.4], prepare: nexosim, needs: "the nexosim crate" },
    Peer { name: "SimPy", horizons: [20.0, 0.3], prepare: simpy, needs: "Python with venv" },
];

fn ns3() -> Fallible<Side> {
    const SOURCE: &str = "benches/peers/phold.cc";
    let binary = cache("peers")?.join("phold-ns3");
    let written = repository().join(SOURCE).metadata()?.modified()?;
    if !binary.metadata().and_then(|it| it.modified()).is_ok_and(|built| built > written) {
        let compiler = Side::new("c++").with(["-std=c++17", "-O2", SOURCE, "-lns3-core", "-o"]);
        compiler.with([&binary]).output()?;
    }
    Ok(Side::new(binary))
}

fn nexosim() -> Fallible<Side> {
    let target = cache("peers/nexosim")?;
    let build = cargo().with(["build", "--release", "--locked", "--example", "phold"]);
    let build = build.flag("manifest-path", "benches/peers/nexosim/Cargo.toml");
    build.flag("target-dir", target.display()).output()?;
    Ok(Side::new(target.join("release/examples/phold")))
}

fn simpy() -> Fallible<Side> {
    Ok(python_with("simpy")?.with(["benches/peers/phold.py"]))
}

/// It runs M/M/1, and takes the number of customers.
pub fn cimba() -> Fallible<Side> {
    Ok(python_with("cimba")?.with(["benches/peers/mm1.py"]))
}

/// Each package is installed on its own, so that one which is not to be had leaves the others.
fn python_with(package: &str) -> Fallible<Side> {
    let environment = cache("peers/venv")?;
    let python = Side::new(environment.join("bin/python"));
    if python.with(["-c", &format!("import {package}")]).output().is_err() {
        Side::new("python3").with(["-m", "venv"]).with([&environment]).output()?;
        let install = python.with(["-m", "pip", "install", package]);
        install.flag("constraint", "benches/peers/requirements.txt").output()?;
    }
    Ok(python)
}
