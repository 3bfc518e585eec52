//! Merging the reports of threads in shared memory, at a constant cost for each.

use std::sync::PoisonError;

use super::Report;
use super::sync::Mutex;

/// The reports of the open round: how many, and their merge. The lock also orders what a worker
/// has sent before its report ahead of the result, which the last to report hands out.
#[derive(Default)]
#[repr(align(128))]
pub struct Reduction(Mutex<(usize, Option<Report>)>);

impl Reduction {
    /// Contributes only if that completes the round.
    pub(super) fn complete(&self, report: Report, participants: usize) -> Option<Report> {
        let mut open = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let others = (open.0 + 1 == participants).then(|| std::mem::take(&mut *open).1)?;
        Some(others.map_or(report, |others| others.merge(report)))
    }

    /// Gives the result to the last of so many.
    pub fn contribute(&self, report: Report, participants: usize) -> Option<Report> {
        let mut open = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *open = (open.0 + 1, Some(open.1.map_or(report, |others| others.merge(report))));
        if open.0 == participants { std::mem::take(&mut *open).1 } else { None }
    }
}
