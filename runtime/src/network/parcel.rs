//! A message as the one word that an event has for it.
//!
//! A message of one word is that word. A longer one, or one that carries a count of checks, is
//! squeezed into an odd word if all its numbers are small, and otherwise travels in an envelope.
#![allow(unsafe_code)]

use std::ops::Range;

use crate::program::{MessageType, Program};
use crate::setup::World;
use crate::value::{Heap, Layout, Object, copy_words};

/// What a squeezed message leaves for its count of checks.
const CHECK_BITS: u32 = 35;
const WORD_BITS: u32 = 63 - CHECK_BITS;

/// One type of message.
#[derive(Clone)]
pub(crate) struct Parcel<'w> {
    pub layout: &'w Layout,
    pub fixed_size: Option<u64>,
    /// These agents can take it. Others may too.
    pub takers: Range<u32>,
    /// Whether its type fits an event's tag.
    pub is_tagged: bool,
    /// Whether it holds objects, which its receiver then shares with its sender.
    pub shares: bool,
    pub envelope: Option<&'w Layout>,
    pub message: u32,
    words: usize,
    counts_checks: bool,
    /// For each word when it is squeezed, or zero if it never is.
    bits: u32,
}

impl<'w> Parcel<'w> {
    pub(crate) fn new(message: usize, world: &'w World) -> Parcel<'w> {
        let program = &*world.program;
        let is_tagged = message < crate::event::tag::OTHER_MESSAGE.into();
        let types = program.agents.iter().zip(&world.roster.types).take_while(|_| is_tagged);
        let accepting = types.skip_while(|(agents, _)| !agents.accepts[message]);
        let accepting = accepting.take_while(|(agents, _)| agents.accepts[message]);
        let takers = accepting.map(|(_, it)| it.ids.clone()).reduce(|a, b| a.start..b.end);
        let MessageType { layout, envelope, .. } = &program.messages[message];
        let room = 63 - if program.counts_checks { CHECK_BITS } else { 0 };
        let squeezes = layout.references.is_empty() && is_tagged;
        Parcel {
            layout,
            fixed_size: layout.fixed_size,
            takers: takers.unwrap_or_default(),
            is_tagged,
            shares: !layout.references.is_empty(),
            envelope: envelope.as_deref(),
            message: message as u32,
            words: layout.words,
            counts_checks: program.counts_checks,
            bits: if squeezes { (room as usize / layout.words) as u32 } else { 0 },
        }
    }

    /// For a point that has nothing to do with a message.
    pub(crate) fn none(program: &'w Program) -> Parcel<'w> {
        Parcel {
            layout: program.layouts.int(),
            fixed_size: None,
            takers: 0..0,
            is_tagged: false,
            shares: false,
            envelope: None,
            message: 0,
            words: 0,
            counts_checks: false,
            bits: 0,
        }
    }

    /// Whether it is one word of numbers, which `squeeze_word` can join to a count of checks.
    pub(crate) fn is_word_with_checks(&self) -> bool {
        self.words == 1 && self.bits > 0 && self.counts_checks
    }

    #[inline(always)]
    pub(crate) fn squeeze_word(word: u64, checks: u64) -> Option<u64> {
        let fits = word >> WORD_BITS | checks >> CHECK_BITS == 0;
        fits.then_some((checks << WORD_BITS | word) << 1 | 1)
    }

    /// For a type that has an envelope. It takes over the references in `value`.
    #[inline(always)]
    pub(crate) fn pack(&self, value: &[u64], checks: u64, heap: &Heap) -> u64 {
        let value = &value[..self.words];
        let (mut squeezed, mut excess) = (checks, checks >> CHECK_BITS);
        for &word in value {
            (squeezed, excess) = (squeezed << self.bits | word, excess | word >> self.bits);
        }
        if excess == 0 && self.bits > 0 {
            squeezed << 1 | 1
        } else {
            self.enclose(value, checks, heap)
        }
    }

    #[inline(never)]
    fn enclose(&self, value: &[u64], checks: u64, heap: &Heap) -> u64 {
        let object = heap.allocate_small(self.envelope.expect("the type has an envelope"), 1);
        // SAFETY: the envelope is new, and is filled here.
        let (contents, extras) = unsafe { object.sole_element() }.split_at_mut(self.words);
        copy_words(value, contents);
        // The type is the last word and the checks follow the value, where each is needed.
        if let Some(last) = extras.last_mut() {
            *last = self.message.into();
        }
        if self.counts_checks {
            extras[0] = checks;
        }
        object.word()
    }

    /// The word and the checks of a message of one word, if it was squeezed.
    #[inline(always)]
    pub(crate) fn unsqueeze_word(&self, payload: u64) -> Option<(u64, u64)> {
        // Only a count of checks gives such a message an envelope.
        let parts = (payload >> 1 & ((1 << WORD_BITS) - 1), payload >> 1 >> WORD_BITS);
        (payload & 1 == 1 && self.words == 1).then_some(parts)
    }

    /// The reverse of `pack`. `into` has room for the envelope. Returns the checks.
    ///
    /// # Safety
    /// `pack` made the payload for this type, and the caller gives it up.
    #[inline(never)]
    pub(crate) unsafe fn unpack(&self, payload: u64, into: &mut [u64], heap: &Heap) -> u64 {
        if payload & 1 == 0 {
            // SAFETY: an even payload is a reference to an envelope, which is given up.
            unsafe { Object::from_word(payload).unpack(into, heap) };
            return if self.counts_checks { into[self.words] } else { 0 };
        }
        into[..self.words].iter_mut().rev().fold(payload >> 1, |squeezed, word| {
            *word = squeezed & ((1 << self.bits) - 1);
            squeezed >> self.bits
        })
    }
}
