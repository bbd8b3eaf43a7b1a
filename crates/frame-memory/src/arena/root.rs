//! What only an arena's owner can do: make it, reset it and drop it.

#![expect(unsafe_code, reason = "owns the store that cursors point to")]

use alloc::boxed::Box;
use core::alloc::Layout;
use core::iter::once;
use core::ptr;

use super::cursor::{Cursor, PLAIN, SUSPENDED};
use super::scope::abort_out_of_order;
use super::store::Store;
use super::{Arena, ArenaConfig};
use crate::ArenaFull;
use crate::buffer::{Buffer, allocate};

// SAFETY: an arena owns all that it points to, and never reads or drops the values in it. It can
// only be sent while nothing borrows it, so while no scope is open and no value is reachable.
unsafe impl Send for Arena {}

impl Arena {
    pub(super) fn over(buffer: Buffer, config: ArenaConfig) -> Result<Self, ArenaFull> {
        let home = allocate(Layout::new::<Store>())?.cast::<Store>();
        // SAFETY: `home` is a new allocation for a `Store`.
        unsafe { home.write(Store::new(home, buffer, config)) };
        let mut arena = Self {
            cursor: Cursor::new(home),
        };
        let cursors = &arena.cursor.store().cursors;
        for (outer, inner) in once(&arena.cursor).chain(cursors).zip(cursors) {
            outer.inner.set(Some(inner.into()));
            outer.enter_limit.set(SUSPENDED);
        }
        arena.rewind();
        Ok(arena)
    }

    /// A scope's cursor as an arena. It is only ever borrowed, so never reset or dropped.
    #[inline(always)]
    pub(super) fn of_scope(cursor: &Cursor) -> &Self {
        // SAFETY: `Arena` is a transparent wrapper of `Cursor`.
        unsafe { &*ptr::from_ref(cursor).cast() }
    }

    /// Releases every allocation, and starts a new frame's statistics.
    ///
    /// In a release build this costs the same however much was allocated, apart from giving spill
    /// back to the heap and, in a [default](ArenaConfig::default) arena, pre-faulting after a new
    /// peak. A debug build also fills the released bytes with `0xDD`.
    pub fn reset(&mut self) {
        self.reset_expecting(0);
    }

    /// Resets, and pre-faults for `peak_bytes` or this arena's own highest peak, whichever is more.
    #[inline(always)]
    pub(crate) fn reset_expecting(&mut self, peak_bytes: usize) {
        self.expect_no_scope();
        let stats = self.stats();
        let store = self.cursor.store();
        // SAFETY: `&mut self` shows that no allocation is still referred to.
        unsafe {
            store.remove_spill(self.cursor.spill.free());
            store
                .buffer
                .release(self.cursor.gap(), store.buffer.whole());
        }
        let resized = store.end_frame(stats);
        // SAFETY: nothing refers to the buffer or its bytes any more, and if it is replaced,
        // `rewind` points the cursors at the new one.
        unsafe {
            let buffer = &mut (*self.cursor.store.as_ptr()).buffer;
            match resized {
                Some(resized) => *buffer = resized,
                None => buffer.prefault_for(peak_bytes.max(stats.max_peak_bytes)),
            }
        }
        self.rewind();
    }

    fn rewind(&mut self) {
        let store = self.cursor.store();
        let whole = store.buffer.whole();
        store.begin_frame();
        self.cursor.below.set(store.buffer.at(whole.below));
        self.cursor.holes.clear();
        // With no scope open, these are the whole chain.
        once(&self.cursor).chain(&store.cursors).for_each(|cursor| {
            cursor.above.set(whole.above);
            cursor.allocations.set(0);
            cursor.exit_limit.set(PLAIN);
        });
    }

    /// A scope can outlast its borrow of the arena only in a coroutine that was leaked.
    fn expect_no_scope(&mut self) {
        if self.cursor.is_suspended() {
            abort_out_of_order();
        }
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        self.expect_no_scope();
        // SAFETY: no allocation is still referred to, and only a root is dropped, which owns the
        // store that `over` allocated as a `Box` would.
        unsafe {
            self.cursor.spill.free();
            drop(Box::from_raw(self.cursor.store.as_ptr()));
        }
    }
}
