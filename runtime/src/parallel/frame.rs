//! What workers say to one another, as words.
#![allow(unsafe_code)]

use serde::{Deserialize, Serialize};

use super::rounds::Report;
use crate::event::{Event, Key};
use crate::kernel::{Failing, Survey, Tally};
use crate::observer::Sample;
use crate::outcome::{Status, SyncCounts};
use crate::program::MessageType;
use crate::record::Record;
use crate::value::wire;

pub(crate) enum Frame<'a> {
    /// Begins each batch. `progress` is the time of the sender's next event, and `settled` counts
    /// its events to this worker that it will never cancel.
    From {
        worker: usize,
        progress: i64,
        settled: u64,
    },
    /// With its payload's words, if that is a reference.
    Event(Event, Option<&'a [u64]>),
    /// Cancels the last so many events that are not yet cancelled.
    Cancel {
        count: usize,
        least: Key,
    },
    Report(Report),
    Note(&'a [u64]),
}

/// The rare messages, for which size and speed matter less.
#[derive(Serialize, Deserialize)]
pub(crate) enum Note {
    Records(Vec<Record>),
    Sample(Sample),
    Halt(Status),
    Ended(Survey, SyncCounts),
    /// How and when the run has ended, so far.
    Finish(Status, i64),
    Finished(Option<Box<Failing>>, Tally),
    Done(Status),
}

// An event begins with its time, which is never negative. Other frames begin with one of these.
const FROM: u64 = -1i64 as u64;
const CANCEL: u64 = -2i64 as u64;
const REPORT: u64 = -3i64 as u64;
const NOTE: u64 = -4i64 as u64;

pub(crate) const FROM_WORDS: usize = 4;

pub(crate) fn from(worker: usize, progress: i64, settled: u64) -> [u64; FROM_WORDS] {
    [FROM, worker as u64, progress as u64, settled]
}

#[inline]
pub(crate) fn write_event(event: &Event, messages: &[MessageType], out: &mut Vec<u64>) {
    out.extend([event.time as u64, event.high, event.low, event.payload]);
    if event.holds_reference(messages) {
        let start = out.len();
        // SAFETY: the event holds the reference.
        unsafe { wire::encode(event.payload, out) };
        // Doubled, since an odd word would pass for a squeezed message.
        out[start - 1] = 2 * (out.len() - start) as u64;
    }
}

pub(crate) fn write_cancel(count: usize, least: Key, out: &mut Vec<u64>) {
    out.extend([CANCEL, count as u64, least.time as u64, least.rest]);
}

pub(crate) fn write_report(report: &Report, out: &mut Vec<u64>) {
    out.extend([REPORT, report.halts.into()]);
    [report.floor, report.failed, report.shown]
        .iter()
        .for_each(|key| out.extend([key.time as u64, key.rest]));
}

pub(crate) fn write_note(note: &Note, out: &mut Vec<u64>) {
    let mut bytes = postcard::to_allocvec(note).expect("a note holds only plain data");
    bytes.resize(bytes.len().next_multiple_of(8), 0);
    out.extend([NOTE, bytes.len() as u64 / 8]);
    out.extend(bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)));
}

pub(crate) fn read_note(words: &[u64]) -> Note {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    postcard::from_bytes(&bytes).expect("a note arrives whole")
}

/// The next frame, until `words` is empty.
#[inline(always)]
pub(crate) fn read<'a>(words: &mut &'a [u64], messages: &[MessageType]) -> Option<Frame<'a>> {
    let key = |time: u64, rest: u64| Key { time: time as i64, rest };
    let (frame, rest) = match **words {
        [time, high, low, payload, ref rest @ ..] if time as i64 >= 0 => {
            let event = Event { time: time as i64, high, low, payload };
            let length = event.holds_reference(messages).then_some(payload as usize / 2);
            (
                Frame::Event(event, length.map(|length| &rest[..length])),
                &rest[length.unwrap_or(0)..],
            )
        }
        [FROM, worker, progress, settled, ref rest @ ..] => {
            (Frame::From { worker: worker as usize, progress: progress as i64, settled }, rest)
        }
        [CANCEL, count, time, least, ref rest @ ..] => {
            (Frame::Cancel { count: count as usize, least: key(time, least) }, rest)
        }
        [REPORT, halts, a, b, c, d, e, f, ref rest @ ..] => (
            Frame::Report(Report {
                floor: key(a, b),
                failed: key(c, d),
                shown: key(e, f),
                halts: halts != 0,
            }),
            rest,
        ),
        [NOTE, length, ref rest @ ..] => {
            (Frame::Note(&rest[..length as usize]), &rest[length as usize..])
        }
        _ => return None,
    };
    *words = rest;
    Some(frame)
}
