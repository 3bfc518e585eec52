//! Sums without rounding, whose value therefore does not depend on the order of their terms.

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive, Zero};
use serde::{Deserialize, Serialize};

/// A slot takes terms of up to 63 bits after alignment, so an `i128` has room for 2^64 of them.
const SLOT_BITS: i32 = 8;

/// `digits * 2^exponent`.
#[derive(Clone, Copy)]
pub struct Term {
    pub digits: i64,
    pub exponent: i32,
}

impl Term {
    /// `number` must be finite.
    #[inline]
    pub fn of(number: f64) -> Term {
        let (digits, exponent, sign) = num_traits::Float::integer_decode(number);
        Term { digits: digits as i64 * i64::from(sign), exponent: exponent.into() }
    }
}

/// Slot `i` counts units of `2^(SLOT_BITS * (first + i))`. Carries are left until the sum is read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ExactSum {
    first: i32,
    slots: Vec<i128>,
}

impl ExactSum {
    /// `number` must be finite.
    #[inline]
    pub fn add(&mut self, number: f64) {
        self.add_term(Term::of(number));
    }

    /// The digits may take 64 bits only if the exponent is zero, and otherwise 56.
    #[inline(always)]
    pub fn add_term(&mut self, term: Term) {
        if term.digits != 0 {
            *self.slot(term.exponent.div_euclid(SLOT_BITS)) +=
                i128::from(term.digits << term.exponent.rem_euclid(SLOT_BITS));
        }
    }

    #[inline(always)]
    pub fn add_square(&mut self, term: Term) {
        /// The square is added in three pieces, which lie so many slots apart.
        const APART: usize = 7;
        if term.digits == 0 {
            return;
        }
        let (square, exponent) = (u128::from(term.digits.unsigned_abs()).pow(2), 2 * term.exponent);
        let slots = self.slots_from::<{ 2 * APART + 1 }>(exponent.div_euclid(SLOT_BITS));
        let bits = APART * SLOT_BITS as usize;
        for piece in 0..3 {
            let digits = (square >> (piece * bits)) as u64 % (1 << bits);
            slots[piece * APART] += i128::from(digits << exponent.rem_euclid(SLOT_BITS));
        }
    }

    pub fn merge(&mut self, other: &ExactSum) {
        for (index, units) in (other.first..).zip(&other.slots) {
            *self.slot(index) += units;
        }
    }

    #[inline]
    fn slot(&mut self, index: i32) -> &mut i128 {
        &mut self.slots_from::<1>(index)[0]
    }

    #[inline]
    fn slots_from<const COUNT: usize>(&mut self, index: i32) -> &mut [i128; COUNT] {
        if index < self.first || (index - self.first) as usize + COUNT > self.slots.len() {
            self.widen_to(index);
            self.widen_to(index + COUNT as i32 - 1);
        }
        self.slots[(index - self.first) as usize..].first_chunk_mut().expect("they were added")
    }

    #[cold]
    fn widen_to(&mut self, index: i32) {
        if self.slots.is_empty() {
            self.first = index;
        }
        if index < self.first {
            self.slots.splice(..0, (index..self.first).map(|_| 0));
            self.first = index;
        } else if (index - self.first) as usize >= self.slots.len() {
            self.slots.resize((index - self.first) as usize + 1, 0);
        }
    }

    /// The sum as `digits * 2^exponent`.
    pub fn value(&self) -> (BigInt, i32) {
        let digits =
            self.slots.iter().rev().fold(BigInt::zero(), |high, &slot| (high << SLOT_BITS) + slot);
        (digits, self.first * SLOT_BITS)
    }

    /// The nearest float. It is zero only if the sum is, and has the sum's sign.
    pub fn rounded(&self) -> f64 {
        let shift_in = |high: i128, &slot| high.checked_mul(1 << SLOT_BITS)?.checked_add(slot);
        let (digits, exponent) = match self.slots.iter().rev().try_fold(0, shift_in) {
            Some(digits) => (digits as f64, 0),
            None => quotient(&self.value().0, &BigInt::from(1)),
        };
        libm::scalbn(digits, exponent + self.first * SLOT_BITS)
    }
}

/// The float nearest to a fraction of any size, as `digits * 2^exponent`. The denominator is
/// positive.
pub fn quotient(numerator: &BigInt, denominator: &BigInt) -> (f64, i32) {
    const BITS_KEPT: i32 = 100;
    let exponent = numerator.bits() as i32 - denominator.bits() as i32 - BITS_KEPT;
    let (top, bottom) = (numerator.abs() << (-exponent).max(0), denominator << exponent.max(0));
    let whole = (&top / &bottom).to_u128().expect("the quotient was scaled to about 100 bits");
    // The lowest bit stands for the remainder, so that a near tie rounds the right way.
    let magnitude = (whole | u128::from(!(top % bottom).is_zero())) as f64;
    (if numerator.is_negative() { -magnitude } else { magnitude }, exponent)
}
