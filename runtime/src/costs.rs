//! The machine model: what the work of a simulation takes on a processor.
//!
//! A worker counts what it does, and this turns the counts into time. Counts cost less to keep
//! than clock readings, and they repeat exactly. Emulated processors are charged by the model, and
//! the placement weighs an agent's load against its messages by it.

use serde::{Deserialize, Serialize};

use crate::machine::TURN_WORK;
use crate::settings::Constants;

/// What a worker has done since the run began.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Activity {
    pub(crate) events: u64,
    /// The events that ran speculatively, and those of them that were undone.
    pub(crate) speculated: u64,
    pub(crate) undone: u64,
    /// The agents that were saved for those, and the events that ran again after a rollback.
    pub(crate) checkpoints: u64,
    pub(crate) coasted: u64,
    /// As `Machine::work_done`, and the part of it that was undone.
    pub(crate) work: u64,
    pub(crate) undone_work: u64,
    /// Events, anti-messages and agents that it has sent to other workers or got from them.
    pub(crate) messages: u64,
    /// The batches that those and all else have travelled in.
    pub(crate) batches: u64,
}

impl Activity {
    pub(crate) fn since(&self, earlier: &Activity) -> Activity {
        Activity {
            events: self.events - earlier.events,
            speculated: self.speculated - earlier.speculated,
            checkpoints: self.checkpoints - earlier.checkpoints,
            coasted: self.coasted - earlier.coasted,
            undone: self.undone - earlier.undone,
            work: self.work.wrapping_sub(earlier.work),
            undone_work: self.undone_work.wrapping_sub(earlier.undone_work),
            messages: self.messages - earlier.messages,
            batches: self.batches - earlier.batches,
        }
    }
}

/// In ns. The table of settings says what each is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Costs {
    pub event: f64,
    pub loop_turn: f64,
    pub save: f64,
    pub undo: f64,
    pub message: f64,
    pub batch: f64,
    pub link: f64,
}

impl Costs {
    pub(crate) fn of(settings: &Constants) -> Costs {
        Costs {
            event: settings.event_time as f64,
            loop_turn: settings.loop_time as f64,
            save: settings.save_time as f64,
            undo: settings.undo_time as f64,
            message: settings.message_time as f64,
            batch: settings.batch_time as f64,
            link: settings.link_time as f64,
        }
    }

    pub(crate) fn of_events(&self, events: f64, work: f64) -> f64 {
        events * self.event + work / TURN_WORK as f64 * self.loop_turn
    }

    /// What the events that were not undone would take a sequential run.
    pub(crate) fn useful(&self, done: &Activity) -> f64 {
        let events = done.events as f64 - done.undone as f64;
        self.of_events(events, done.work as f64 - done.undone_work as f64).max(0.0)
    }

    pub(crate) fn total(&self, done: &Activity) -> f64 {
        self.of_events((done.events + done.coasted) as f64, done.work as f64)
            + (done.speculated + done.checkpoints) as f64 * self.save
            + done.undone as f64 * self.undo
            + done.messages as f64 * self.message
            + done.batches as f64 * self.batch
    }
}
