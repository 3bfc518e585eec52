//! One side of a comparison: a command that prints its own figures as JSON.

use std::ffi::{OsStr, OsString};
use std::fmt::{self, Display};
use std::process::{Command, Output};

use serde_json::Value;

use crate::Fallible;
use crate::lab::repository;

/// The status with which dcopc leaves at its `--timeout`.
const TIMED_OUT: i32 = 124;

#[derive(Clone)]
pub struct Side(Vec<OsString>);

impl Side {
    pub fn new(program: impl AsRef<OsStr>) -> Side {
        Side(vec![program.as_ref().into()])
    }

    pub fn with(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Side {
        let more = arguments.into_iter().map(|argument| argument.as_ref().into());
        Side(self.0.iter().cloned().chain(more).collect())
    }

    pub fn flag(&self, name: &str, value: impl Display) -> Side {
        self.with([format!("--{name}={value}")])
    }

    pub fn set(&self, param: &str, value: impl Display) -> Side {
        self.flag("set", format!("{param}={value}"))
    }

    pub fn under(&self, protocol: &str, threads: u32) -> Side {
        self.flag("protocol", protocol).flag("threads", threads)
    }

    /// As the arguments of `launcher`.
    pub fn behind(&self, launcher: &Side) -> Side {
        launcher.with(&self.0)
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..]).current_dir(repository());
        command
    }

    /// Its standard output, if it succeeds.
    pub fn output(&self) -> Fallible<Vec<u8>> {
        self.output_if(|output| output.status.success())
    }

    fn output_if(&self, is_good: fn(&Output) -> bool) -> Fallible<Vec<u8>> {
        let output = self.command().output().map_err(|error| format!("`{self}`: {error}"))?;
        if !is_good(&output) {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(format!("`{self}` ended with {}\n{said}", output.status).into());
        }
        Ok(output.stdout)
    }

    pub fn run(&self) -> Fallible<Sample> {
        let printed = self.output_if(|it| matches!(it.status.code(), Some(0 | TIMED_OUT)))?;
        let json = serde_json::from_slice(&printed);
        Ok(Sample(json.map_err(|error| format!("`{self}` printed no JSON: {error}"))?))
    }
}

impl Display for Side {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.join(OsStr::new(" ")).display().fmt(out)
    }
}

/// What one run printed: dcopc's object, or a baseline's `run_s` and `events` or `output`.
#[derive(Clone)]
pub struct Sample(pub Value);

impl Sample {
    /// The number at a JSON pointer.
    pub fn figure(&self, pointer: &str) -> f64 {
        let figure = self.0.pointer(pointer).and_then(Value::as_f64);
        figure.unwrap_or_else(|| panic!("a run printed no number at {pointer}"))
    }

    fn seconds(&self) -> f64 {
        self.0["run_s"].as_f64().unwrap_or_else(|| self.figure("/execution/run_s"))
    }

    pub fn millis(&self) -> f64 {
        self.seconds() * 1e3
    }

    /// The messages that were taken.
    pub fn events(&self) -> f64 {
        let taken =
            || self.figure("/result/messages/sent") - self.figure("/result/messages/unread");
        self.0["events"].as_f64().unwrap_or_else(taken)
    }

    pub fn millions_a_second(&self) -> f64 {
        self.events() / self.seconds() / 1e6
    }

    pub fn simulated_millis(&self) -> f64 {
        self.figure("/result/simulated_time_ns") / 1e6
    }

    /// Over another run of the same model. It holds for a run that was cut short, too.
    pub fn speedup(&self, other: &Sample) -> f64 {
        let is_cut = self.timed_out() || other.timed_out();
        let progress =
            if is_cut { self.simulated_millis() / other.simulated_millis() } else { 1.0 };
        progress * other.seconds() / self.seconds()
    }

    pub fn timed_out(&self) -> bool {
        self.0["result"]["status"] == "timeout"
    }

    pub fn megabytes(&self) -> f64 {
        self.figure("/execution/peak_rss_bytes") / 1e6
    }

    pub fn undone(&self) -> f64 {
        self.figure("/execution/rolled_back_events")
    }
}

/// The runs of one side.
pub struct Runs(pub Vec<Sample>);

impl Runs {
    /// The run of median speed.
    pub fn typical(&self) -> &Sample {
        let mut samples: Vec<_> = self.0.iter().collect();
        let pace = |it: &Sample| {
            if it.timed_out() { -1.0 / it.simulated_millis() } else { 1.0 / it.seconds() }
        };
        samples.sort_by(|a, b| pace(a).total_cmp(&pace(b)));
        samples[(samples.len() - 1) / 2]
    }

    pub fn median(&self, figure: impl Fn(&Sample) -> f64) -> f64 {
        let mut figures: Vec<_> = self.0.iter().map(figure).collect();
        figures.sort_by(f64::total_cmp);
        figures[figures.len() / 2]
    }
}
