//! Routines that make text, and those that tell the kernel something.

use std::fmt::{self, Write};

use super::{Done, Io};
use crate::machine::{Failed, Machine};
use crate::record::Entry;
use crate::value::{Shape, Shown, map};

/// A small value that shares its parts can print to any length, so printing polls.
struct Polled<'a>(&'a mut Machine);

impl Write for Polled<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.scratch.push_str(text);
        self.0.spend(text.len()).map_err(|Failed| fmt::Error)
    }
}

fn append_scratch(machine: &mut Machine, io: Io) -> Done {
    machine.spend(0)?;
    let text = machine.heap.append(io.object(0), machine.scratch.as_bytes());
    io.give_object(machine, text)
}

pub(super) fn format(machine: &mut Machine, io: Io) -> Done {
    let layout = io.layout(1);
    let words = io.words(2, layout.words);
    let roster = std::mem::take(&mut machine.roster);
    machine.scratch.clear();
    let written =
        write!(Polled(machine), "{}", Shown { layout, words, roster: &roster, quoted: false });
    machine.roster = roster;
    written.map_err(|fmt::Error| Failed)?;
    append_scratch(machine, io)
}

pub(super) fn format_float(machine: &mut Machine, io: Io) -> Done {
    machine.scratch = format!("{:.*}", io.word(2) as usize, io.float(1));
    append_scratch(machine, io)
}

pub(super) fn text_len(machine: &mut Machine, io: Io) -> Done {
    machine.spend(io.object(0).len())?;
    io.give(io.object(0).text().chars().count() as u64)
}

pub(super) fn print(machine: &mut Machine, io: Io) -> Done {
    machine.spend(io.object(0).len())?;
    let key = machine.agent().key();
    machine.record(key, Entry::Print(io.object(0).text().into()));
    Ok(())
}

pub(super) fn fail_assertion(machine: &mut Machine, io: Io) -> Done {
    Err(machine.fail(format!("assertion failed: {}", io.object(0).text())))
}

pub(super) fn record(machine: &mut Machine, io: Io) -> Done {
    if !machine.heap.is_in_epoch {
        machine.statistics[io.word(0) as usize].record(io.word(1));
    } else {
        machine.held_samples.push_back((io.word(0) as u32, io.word(1)));
    }
    Ok(())
}

pub(super) fn cancel(machine: &mut Machine, io: Io) -> Done {
    let message = io.word(0) as u32;
    if !machine.cancels.contains(&message) {
        machine.cancels.push(message);
    }
    Ok(())
}

pub(super) fn agent_index(machine: &mut Machine, io: Io) -> Done {
    let (roster, id) = (&machine.roster, io.word(0) as u32);
    io.give((id - roster.types[roster.type_of(id)].ids.start).into())
}

#[inline]
fn charge(machine: &mut Machine, io: Io, formula: impl Fn(i64, i64) -> i64) -> Done {
    let object = io.object(0);
    let size = match object.element().shape {
        Shape::TableHandle => object.table().cells().len(),
        Shape::Branch { .. } => map::len(object),
        _ => object.len(),
    };
    let log = usize::BITS - size.leading_zeros();
    machine.ops = machine.ops.wrapping_add(formula(size as i64, log.into()));
    Ok(())
}

pub(super) fn charge_size(machine: &mut Machine, io: Io) -> Done {
    charge(machine, io, |size, _| size)
}

pub(super) fn charge_log(machine: &mut Machine, io: Io) -> Done {
    charge(machine, io, |_, log| log)
}

pub(super) fn charge_sort(machine: &mut Machine, io: Io) -> Done {
    charge(machine, io, |size, log| size * log)
}
