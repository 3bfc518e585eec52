//! What a run is told: the model's settings, and the flags that override them.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

macro_rules! choices {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal),* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($variant),*
        }

        impl $name {
            /// In the order by which compiled settings number them.
            pub const ALL: &[$name] = &[$($name::$variant),*];

            pub fn word(self) -> &'static str {
                match self {
                    $($name::$variant => $word),*
                }
            }
        }
    };
}

choices! {
    /// What a step costs.
    Clock { Cpu = "cpu", Ops = "ops", Free = "free" }
}

choices! {
    Protocol {
        Sequential = "sequential",
        Conservative = "conservative",
        Optimistic = "optimistic",
        Probabilistic = "probabilistic"
    }
}

choices! {
    Forecast {
        Mean = "mean",
        Median = "median",
        Smoothing = "smoothing",
        Autoregressive = "autoregressive"
    }
}

/// The arrivals that a forecast rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Window {
    Count(i64),
    /// In ns of simulated time.
    Span(i64),
}

/// How readily an event past the forecast runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Advance {
    Adaptive,
    Probability(f64),
}

/// Each replaces the model's own setting. Times are in ns.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub clock: Option<Clock>,
    pub until: Option<i64>,
    pub seed: Option<i64>,
    pub latency: Option<i64>,
    /// The most that a message's jitter can be; it is drawn uniformly.
    pub jitter: Option<i64>,
    pub loss: Option<f64>,
    pub protocol: Option<Protocol>,
    pub window: Option<Window>,
    pub advance: Option<Advance>,
    pub forecast: Option<Forecast>,
}

/// What ends a run from outside.
#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub timeout: Option<Duration>,
    /// When the timeout's wall time began, if before the run.
    pub since: Option<Instant>,
    /// The process's resident bytes.
    pub memory: Option<u64>,
    /// Setting it ends the run as interrupted.
    pub interrupt: Arc<AtomicBool>,
}
