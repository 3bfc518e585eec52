//! A message as the one word that an event has for it.
//!
//! A message of one word is that word. A longer one, or one that carries a count of checks, is
//! squeezed into an odd word if all its numbers are small, and otherwise travels in an envelope.
#![allow(unsafe_code)]

use crate::program::{MessageType, Program};
use crate::value::{Heap, Layout, Object, copy_words};

/// What a squeezed message leaves for its count of checks.
const CHECK_BITS: u32 = 35;

/// One type of message.
#[derive(Clone, Copy)]
pub(crate) struct Parcel<'w> {
    pub layout: &'w Layout,
    pub fixed_size: Option<u64>,
    /// The same, if it is small and the type fits an event's tag.
    pub plain_size: Option<u32>,
    /// Some type of agent cannot take it.
    pub may_be_refused: bool,
    pub envelope: Option<&'w Layout>,
    pub message: u32,
    words: usize,
    counts_checks: bool,
    /// For each word when it is squeezed, or zero if it never is.
    bits: u32,
}

impl<'w> Parcel<'w> {
    pub(crate) fn new(message: usize, program: &'w Program) -> Parcel<'w> {
        let MessageType { layout, envelope, .. } = &program.messages[message];
        let room = 63 - if program.counts_checks { CHECK_BITS } else { 0 };
        let is_tagged = message < crate::event::tag::OTHER_MESSAGE.into();
        let squeezes = layout.references.is_empty() && is_tagged;
        Parcel {
            layout,
            fixed_size: layout.fixed_size,
            plain_size: layout.fixed_size.filter(|_| is_tagged).and_then(|it| it.try_into().ok()),
            may_be_refused: program.agents.iter().any(|agents| !agents.accepts[message]),
            envelope: envelope.as_deref(),
            message: message as u32,
            words: layout.words,
            counts_checks: program.counts_checks,
            bits: if squeezes { (room as usize / layout.words) as u32 } else { 0 },
        }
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

    /// The reverse of `pack`. `into` has room for the envelope. Returns the checks.
    ///
    /// # Safety
    /// `pack` made the payload for this type, and the caller gives it up.
    #[inline(always)]
    pub(crate) unsafe fn unpack(&self, payload: u64, into: &mut [u64], heap: &Heap) -> u64 {
        if payload & 1 == 0 {
            // SAFETY: an even payload is a reference to an envelope, which is given up.
            unsafe { Object::from_word(payload).unpack(into, heap) };
            return if self.counts_checks { into[self.words] } else { 0 };
        }
        if self.words == 1 {
            into[0] = payload >> 1 & ((1 << self.bits) - 1);
            return payload >> 1 >> self.bits;
        }
        into[..self.words].iter_mut().rev().fold(payload >> 1, |squeezed, word| {
            *word = squeezed & ((1 << self.bits) - 1);
            squeezed >> self.bits
        })
    }
}
