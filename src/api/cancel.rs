//! Ends runs from another thread.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Ends the runs and sweeps whose [`Options`](crate::Options) hold it, as Ctrl-C ends the command's.
/// Clones share one flag, which is never reset. A sweep sets it too if its table can no longer be
/// written.
#[derive(Clone, Debug, Default)]
pub struct Cancel(pub(super) Arc<AtomicBool>);

impl Cancel {
    /// One that has not been cancelled.
    pub fn new() -> Cancel {
        Cancel::default()
    }

    /// Returns at once. Runs look at the flag some tens of times a second.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Whether it has been cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }
}
