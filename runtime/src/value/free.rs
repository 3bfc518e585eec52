//! The small blocks that a worker has freed, kept by size for its next objects.
//!
//! Most objects are small and die young, and the allocator takes several times as long for one
//! as a free list does. Each block is still the allocator's own, so an object may as well be freed
//! where no heap is at hand, or on another thread.
#![allow(unsafe_code, unsafe_op_in_unsafe_fn)]

use std::alloc;
use std::cell::Cell;
use std::ptr::NonNull;

use crate::prefetch::prefetch;

/// The sizes of small blocks are multiples of this.
const GRAIN: usize = 16;
pub(super) const LARGEST: usize = 1024;
/// A debug build keeps none, so that a memory checker sees each object come and go.
const BYTES_OF_A_SIZE: usize = if cfg!(debug_assertions) { 0 } else { 1 << 19 };

/// What an object of so many bytes is allocated with.
///
/// # Safety
/// The size is above zero, and below 2^62.
#[inline]
pub(super) unsafe fn block_for(bytes: usize) -> alloc::Layout {
    alloc::Layout::from_size_align_unchecked((bytes + GRAIN - 1) & !(GRAIN - 1), align_of::<u64>())
}

/// A free block begins with the link to the next.
type Link = Option<NonNull<u8>>;

struct FreeList {
    first: Cell<Link>,
    /// How many more blocks it takes.
    room: Cell<usize>,
}

pub(super) struct FreeLists([FreeList; LARGEST / GRAIN + 1]);

// SAFETY: nothing else points to the blocks.
unsafe impl Send for FreeLists {}

impl Default for FreeLists {
    fn default() -> Self {
        FreeLists::keeping(BYTES_OF_A_SIZE)
    }
}

impl FreeLists {
    fn keeping(bytes_of_a_size: usize) -> Self {
        FreeLists(std::array::from_fn(|grains| FreeList {
            first: Cell::new(None),
            room: Cell::new(bytes_of_a_size.checked_div(grains * GRAIN).unwrap_or(0)),
        }))
    }

    #[inline]
    fn list_for(&self, bytes: usize) -> Option<&FreeList> {
        (bytes <= LARGEST).then(|| &self.0[bytes.wrapping_add(GRAIN - 1) / GRAIN])
    }

    /// A block as `block_for` describes it.
    #[inline]
    pub(super) fn take(&self, bytes: usize) -> Option<NonNull<u8>> {
        let list = self.list_for(bytes)?;
        let block = list.first.get()?;
        // SAFETY: `keep` has written the link.
        let next = unsafe { block.cast::<Link>().read() };
        prefetch(next.unwrap_or(block).as_ptr());
        list.first.set(next);
        list.room.set(list.room.get() + 1);
        Some(block)
    }

    /// Gives whether it has taken the block over.
    ///
    /// # Safety
    /// The block was allocated for so many bytes, and nothing uses it any more.
    #[inline]
    pub(super) unsafe fn keep(&self, block: NonNull<u8>, bytes: usize) -> bool {
        let Some(list) = self.list_for(bytes).filter(|it| it.room.get() > 0) else { return false };
        block.cast::<Link>().write(list.first.replace(Some(block)));
        list.room.set(list.room.get() - 1);
        true
    }
}

impl Drop for FreeLists {
    fn drop(&mut self) {
        for bytes in (GRAIN..=LARGEST).step_by(GRAIN) {
            while let Some(block) = self.take(bytes) {
                // SAFETY: it was allocated so, and has left its list.
                unsafe { alloc::dealloc(block.as_ptr(), block_for(bytes)) }
            }
        }
    }
}

#[test]
fn a_block_serves_again_for_its_own_size_and_only_so_many_are_kept() {
    let free = FreeLists::keeping(2 * 64);
    // SAFETY: each block is allocated here, and is either kept or freed.
    unsafe {
        let blocks =
            [49, 64, 60].map(|bytes| NonNull::new(alloc::alloc(block_for(bytes))).unwrap());
        assert_eq!(blocks.map(|block| free.keep(block, 56)), [true, true, false]);
        assert_eq!([48, 65, LARGEST + 1].map(|bytes| free.take(bytes)), [None; 3]);
        assert_eq!(free.take(64), Some(blocks[1]));
        assert!(free.keep(blocks[2], 64));
        alloc::dealloc(blocks[1].as_ptr(), block_for(64));
    }
}
