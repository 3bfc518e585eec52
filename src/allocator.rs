//! The command's allocator. When the system refuses memory between two looks at the limit, the
//! run ends as it would at the limit, and not by a signal.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::io::Write;

use mimalloc::MiMalloc;

/// A request this large is refused to its caller, which has a better message.
const ABSURD_BYTES: usize = 1 << 40;

pub struct Allocator;

#[inline]
fn granted(block: *mut u8, bytes: usize) -> *mut u8 {
    if block.is_null() && bytes < ABSURD_BYTES {
        out_of_memory();
    }
    block
}

/// It allocates nothing.
#[cold]
fn out_of_memory() -> ! {
    let message =
        b"error: the system has no more memory; --max-memory ends a run sooner, with its results\n";
    let _ = std::io::stderr().write_all(message);
    std::process::exit(3)
}

// SAFETY: each method hands its arguments to mimalloc's and returns what that returns.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the contract, which is the same. Every block of mimalloc's is
        // aligned for a word, and asking for an alignment takes time.
        let block = unsafe {
            match layout.align() <= align_of::<u64>() {
                true => libmimalloc_sys::mi_malloc(layout.size()).cast(),
                false => MiMalloc.alloc(layout),
            }
        };
        granted(block, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        granted(unsafe { MiMalloc.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: as above.
        granted(unsafe { MiMalloc.realloc(block, layout, bytes) }, bytes)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}
