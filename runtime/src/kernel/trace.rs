//! Records of steps, for an observer that wants them.
#![allow(unsafe_code)]

use super::Stage;
use super::parcel::Parcel;
use crate::agent::Agent;
use crate::event::Key;
use crate::instant::Instant;
use crate::observer::{Ending, Sent, Step};
use crate::program::{FAILED, PointId, slot};
use crate::record::Entry;
use crate::value::{Shown, Value};

const LONGEST_MESSAGE_TEXT: usize = 160;

impl Stage<'_> {
    /// Says how the running step has ended, unless by a plain return.
    #[inline(always)]
    pub(super) fn note(&mut self, ending: Ending) {
        if self.traces {
            self.ending = Some(ending);
        }
    }

    /// For the message in the machine's `io`, as if it were lost.
    #[cold]
    pub(super) fn note_send(&mut self, agent: &Agent, message: u32, parcel: &Parcel, bytes: u64) {
        let io = self.machine.io();
        let shown = Shown {
            // SAFETY: the step has left the message there.
            value: unsafe { Value::new(parcel.layout, &io[slot::MESSAGE..]) },
            roster: &self.world.roster,
            quoted: true,
        };
        let (target, text) = (io[slot::HEAD] as u32, shown.abridged(LONGEST_MESSAGE_TEXT));
        self.note(Ending::Send(Sent {
            target,
            serial: agent.sent,
            message,
            text,
            bytes,
            arrival: None,
        }));
    }

    #[cold]
    pub(super) fn note_arrival(&mut self, arrival: Instant) {
        if let Some(Ending::Send(sent)) = &mut self.ending {
            sent.arrival = Some(arrival);
        }
    }

    #[cold]
    pub(super) fn trace(
        &mut self,
        agent: &Agent,
        start: Instant,
        [from, to]: [PointId; 2],
        failed: bool,
    ) {
        let site = |point: PointId| self.program.points[point as usize].site;
        let noted = self.ending.take().unwrap_or(Ending::Returned);
        let ending = if failed { Ending::Failed } else { noted };
        let step = Step {
            agent: agent.id,
            start,
            cost: agent.clock.time - start.time,
            from: site(from),
            to: site(if to > FAILED { to } else { from }),
            cause: self.traced_cause,
            ending,
            cancelled: std::mem::take(&mut self.cancelled),
        };
        self.machine.record(Key::new(start, agent.id), Entry::Step(Box::new(step)));
    }
}
