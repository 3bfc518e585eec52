//! How to run a model.

use std::time::Duration;

use dcop_runtime::settings::{self, Limits, Overrides};

use super::Problem;
use crate::driver::{self, Request};
use crate::setup::{self, memory, params, values};

/// What executes a model. Both give the same results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// Machine code.
    #[default]
    Jit,
    /// The reference interpreter.
    Interp,
}

/// What a step costs in simulated time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Clock {
    /// The CPU time that it took.
    Cpu,
    /// A fixed time for each operation.
    Ops,
    /// Nothing.
    Free,
}

/// How a run is spread over threads. It does not change the results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Protocol {
    /// One thread.
    Sequential,
    /// An event runs only when no earlier one can arrive.
    Conservative,
    /// Time Warp.
    Optimistic,
    /// Time Warp, held back by a forecast of the next arrival.
    Probabilistic,
}

/// The options of a run. Each does what the flag of its name does; what is not set is left to the
/// model. [`Model::run`](crate::Model::run) checks them.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    params: Vec<(String, String)>,
    problem: Option<Problem>,
    engine: Engine,
    overrides: Overrides,
    until: Option<Duration>,
    latency: Option<Duration>,
    jitter: Option<Duration>,
    threads: Option<usize>,
    timeout: Option<Duration>,
    max_memory: Option<u64>,
}

impl Options {
    /// The model's own settings.
    pub fn new() -> Options {
        Options::default()
    }

    /// Gives a param a value, written as for `--set`: `200`, `0.5`, `"2ms"`.
    pub fn set(mut self, param: &str, value: impl ToString) -> Options {
        self.params.push((param.into(), value.to_string()));
        self
    }

    /// The problem that the model reads.
    pub fn problem(self, problem: &Problem) -> Options {
        Options { problem: Some(problem.clone()), ..self }
    }

    /// Compiled, by default.
    pub fn engine(self, engine: Engine) -> Options {
        Options { engine, ..self }
    }

    /// What a step costs.
    pub fn clock(mut self, clock: Clock) -> Options {
        self.overrides.clock = Some(match clock {
            Clock::Cpu => settings::Clock::Cpu,
            Clock::Ops => settings::Clock::Ops,
            Clock::Free => settings::Clock::Free,
        });
        self
    }

    /// The simulated time at which to end.
    pub fn until(self, until: Duration) -> Options {
        Options { until: Some(until), ..self }
    }

    /// The seed of all random draws.
    pub fn seed(mut self, seed: i64) -> Options {
        self.overrides.seed = Some(seed);
        self
    }

    /// The constant part of every message's delay.
    pub fn latency(self, latency: Duration) -> Options {
        Options { latency: Some(latency), ..self }
    }

    /// A further delay, drawn uniformly for each message from zero to `most`.
    pub fn jitter(self, most: Duration) -> Options {
        Options { jitter: Some(most), ..self }
    }

    /// The probability that a message is lost.
    pub fn loss(mut self, probability: f64) -> Options {
        self.overrides.loss = Some(probability);
        self
    }

    /// How the run is spread over threads.
    pub fn protocol(mut self, protocol: Protocol) -> Options {
        self.overrides.protocol = Some(match protocol {
            Protocol::Sequential => settings::Protocol::Sequential,
            Protocol::Conservative => settings::Protocol::Conservative,
            Protocol::Optimistic => settings::Protocol::Optimistic,
            Protocol::Probabilistic => settings::Protocol::Probabilistic,
        });
        self
    }

    /// The workers of a parallel protocol; by default, as many as there are cores.
    pub fn threads(self, threads: usize) -> Options {
        Options { threads: Some(threads), ..self }
    }

    /// Ends the run after so much wall time.
    pub fn timeout(self, timeout: Duration) -> Options {
        Options { timeout: Some(timeout), ..self }
    }

    /// Ends the run when the whole process has so many bytes resident; by default, 80% of what
    /// the machine allows.
    pub fn max_memory(self, bytes: u64) -> Options {
        Options { max_memory: Some(bytes), ..self }
    }

    pub(super) fn request(&self, model: &setup::Model) -> Result<Request, String> {
        if let (Some(location), None) = (model.reads_problem(), &self.problem) {
            return Err(format!("this model needs a problem, which it reads at {location}"));
        }
        let ns = |time: Duration| format!("{}ns", time.as_nanos());
        let overrides = Overrides {
            until: checked("until", self.until.map(ns), values::positive_time)?,
            latency: checked("latency", self.latency.map(ns), values::delay)?,
            jitter: checked("jitter", self.jitter.map(ns), values::delay)?,
            loss: checked("loss", self.overrides.loss, values::probability)?,
            ..self.overrides.clone()
        };
        let memory = self.max_memory.or_else(memory::default_limit);
        let mut warnings = model.replaced_settings(&overrides);
        warnings.extend(self.problem.iter().flat_map(|problem| problem.warnings.clone()));
        Ok(Request {
            engine: match self.engine {
                Engine::Jit => driver::Engine::Jit,
                Engine::Interp => driver::Engine::Interp,
            },
            arguments: params::arguments(model.compiled.model(), &self.params)?,
            problem: self.problem.as_ref().map(|problem| problem.problem.clone()),
            warnings,
            overrides,
            limits: Limits { timeout: self.timeout, memory, ..Limits::default() },
            is_last: false,
            threads: checked("threads", self.threads, values::threads)?,
        })
    }
}

/// Holds a value to the rule of the flag that it stands for.
fn checked<T>(
    option: &str,
    value: Option<impl ToString>,
    flag: fn(&str) -> Result<T, String>,
) -> Result<Option<T>, String> {
    let value = value.map(|value| flag(&value.to_string())).transpose();
    value.map_err(|why| format!("invalid value for `{option}`: {why}"))
}
