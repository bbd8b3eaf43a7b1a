//! Heap chunks for what does not fit in an arena's buffer.

#![expect(unsafe_code, reason = "keeps a list in raw heap allocations")]

use alloc::alloc::dealloc;
use core::alloc::Layout;
use core::cell::Cell;
use core::ptr::NonNull;

use crate::ArenaFullCause;
use crate::buffer::{CACHE_LINE, allocate};
use crate::gap::Gap;

/// Chunks double from the first size to the last, so a bad frame makes few heap calls and holds
/// little that it does not use.
const FIRST_CHUNK: usize = 4 << 10;
const LARGEST_CHUNK: usize = 1 << 20;

/// The spill of one scope, or of the root.
#[derive(Default)]
pub(super) struct Spill {
    newest: Cell<Option<NonNull<Chunk>>>,
}

/// The header at the start of each heap allocation.
struct Chunk {
    older: Option<NonNull<Chunk>>,
    layout: Layout,
    free: Gap,
    used_bytes: usize,
}

impl Spill {
    /// Takes room for `layout`, which is not zero-sized. Also returns the bytes used, with padding.
    pub(super) fn take(&self, layout: Layout) -> Result<(NonNull<u8>, usize), ArenaFullCause> {
        let mut room = FIRST_CHUNK;
        if let Some(newest) = self.newest.get() {
            // SAFETY: a listed header is live, and no other reference to it exists.
            let chunk = unsafe { &mut *newest.as_ptr() };
            if let Some(span) = chunk.free.place_low(layout) {
                let used = span.last - chunk.free.below;
                chunk.free.below = span.last;
                chunk.used_bytes += used;
                // SAFETY: the span is in the allocation that starts with the header.
                return Ok((
                    unsafe { newest.cast().add(span.first - newest.addr().get()) },
                    used,
                ));
            }
            room = chunk.layout.size().saturating_mul(2).min(LARGEST_CHUNK);
        }
        self.take_new_chunk(layout, room.max(layout.size()))
    }

    fn take_new_chunk(
        &self,
        layout: Layout,
        room: usize,
    ) -> Result<(NonNull<u8>, usize), ArenaFullCause> {
        let (align, room) = (
            layout.align().max(CACHE_LINE),
            room.next_multiple_of(CACHE_LINE),
        );
        let (whole, offset) = Layout::from_size_align(room, align)
            .and_then(|body| Layout::new::<Chunk>().extend(body))
            .map_err(|_| ArenaFullCause::ImpossibleLayout)?;
        let start = allocate(whole).map_err(|refusal| refusal.cause)?;
        let used_bytes = layout.size();
        let free = Gap::over(start.addr().get() + offset + used_bytes, room - used_bytes);
        let chunk = Chunk {
            older: self.newest.replace(Some(start.cast())),
            layout: whole,
            free,
            used_bytes,
        };
        // SAFETY: the allocation has a header's layout at its start, and `room` bytes at `offset`.
        unsafe {
            start.cast().write(chunk);
            Ok((start.add(offset), used_bytes))
        }
    }

    /// Frees every chunk, and returns the bytes that were used in them.
    ///
    /// # Safety
    ///
    /// Nothing refers to what was taken.
    #[inline]
    pub(super) unsafe fn free(&self) -> usize {
        let mut used_bytes = 0;
        while let Some(newest) = self.newest.get() {
            // SAFETY: a listed header is live.
            let chunk = unsafe { newest.read() };
            self.newest.set(chunk.older);
            used_bytes += chunk.used_bytes;
            // SAFETY: the header starts an allocation with this layout, which is no longer in use.
            unsafe { dealloc(newest.as_ptr().cast(), chunk.layout) };
        }
        used_bytes
    }
}
