//! The fastest clock that can be trusted: the processor's cycle counter if it ticks at one rate
//! whatever the core's speed and sleep, and otherwise the system's monotonic clock.
#![allow(unsafe_code)]

use std::sync::OnceLock;
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub(crate) struct Counter {
    pub ns_per_tick: f64,
    /// What the monotonic clock counts from, where it stands in for the cycle counter.
    origin: Option<Instant>,
}

impl Counter {
    /// Its rate is measured once for the process.
    pub(crate) fn get() -> Counter {
        static MEASURED: OnceLock<Counter> = OnceLock::new();
        *MEASURED.get_or_init(|| match cycles::is_invariant() {
            true => Counter { ns_per_tick: ns_per_cycle(), origin: None },
            false => Counter { ns_per_tick: 1.0, origin: Some(Instant::now()) },
        })
    }

    /// The processor may take this reading some tens of ns out of order.
    #[inline]
    pub(crate) fn rough(&self) -> u64 {
        self.origin.map_or_else(cycles::read, |origin| origin.elapsed().as_nanos() as u64)
    }

    /// Taken when all that precedes it is done, and before anything that follows it begins.
    #[inline]
    pub(crate) fn fenced(&self) -> u64 {
        cycles::fence();
        let ticks = self.rough();
        cycles::fence();
        ticks
    }
}

fn ns_per_cycle() -> f64 {
    // The tightest of a few brackets, in case one is preempted.
    let reading = || {
        let brackets = [(); 5].map(|()| (cycles::read(), Instant::now(), cycles::read()));
        let tightest = brackets.iter().min_by_key(|(before, _, after)| after.wrapping_sub(*before));
        tightest.map(|&(before, now, _)| (before, now)).expect("there are five")
    };
    let (first, began) = reading();
    while began.elapsed() < Duration::from_micros(200) {}
    let (last, ended) = reading();
    (ended - began).as_nanos() as f64 / last.wrapping_sub(first).max(1) as f64
}

#[cfg(target_arch = "x86_64")]
mod cycles {
    use std::arch::x86_64::{__cpuid, _mm_lfence, _rdtsc};

    pub fn is_invariant() -> bool {
        const HIGHEST_LEAF: u32 = 0x8000_0000;
        const POWER_MANAGEMENT: u32 = 0x8000_0007;
        const INVARIANT_TSC: u32 = 1 << 8;
        __cpuid(HIGHEST_LEAF).eax >= POWER_MANAGEMENT
            && __cpuid(POWER_MANAGEMENT).edx & INVARIANT_TSC != 0
    }

    #[inline]
    pub fn read() -> u64 {
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        unsafe { _rdtsc() }
    }

    #[inline]
    pub fn fence() {
        // SAFETY: as above.
        unsafe { _mm_lfence() }
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod cycles {
    pub fn is_invariant() -> bool {
        false
    }

    pub fn read() -> u64 {
        unreachable!("only an invariant counter is read")
    }

    /// The system orders the readings of its monotonic clock.
    pub fn fence() {}
}
