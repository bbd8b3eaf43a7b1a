//! Where an allocation goes when a cursor's own gap cannot take it: into a hole, to an end of the
//! active scope's gap, or to the heap. The invariants are in [`cursor`](super::cursor).

#![expect(unsafe_code, reason = "hands out parts of a raw buffer")]

use core::alloc::Layout;
use core::ptr::NonNull;

use super::cursor::Cursor;
use super::holes::PIN_RECORD;
use crate::gap::{Gap, Span};
use crate::{ArenaFullCause, poison};

impl Cursor {
    /// Serves the common outer allocations with no loop or call: from the current hole or, if
    /// exactly one scope is open inside this cursor, from an end of the gap where that scope holds
    /// nothing. This is only a shortcut: [`refill`](Self::refill) would return the same address.
    #[inline(always)]
    pub(super) fn take_quickly(&self, layout: Layout) -> Option<NonNull<u8>> {
        if !self.is_suspended() {
            return None;
        }
        if self.holes.exist() {
            if let Some(span) = self.holes.bump(layout) {
                return Some(self.hand_out(span, layout));
            }
            if self.holes.are_waiting() {
                return None;
            }
        }
        // SAFETY: a suspended cursor has an open scope after it.
        let inner = unsafe { self.inner.get().unwrap_unchecked().as_ref() };
        // If that scope is suspended too, nothing fits in its gap.
        let free = inner.gap();
        if free.below == self.parked.get().addr() {
            let span = free.place_low(layout)?;
            self.parked.set(self.parked.get().with_addr(span.last));
            inner.below.set(self.parked.get());
            return Some(self.hand_out(span, layout));
        }
        if free.above != self.above.get() || layout.size() == 0 {
            return None;
        }
        let span = free.place_high(layout)?;
        self.above.set(span.first);
        self.exit_limit.set(0);
        inner.above.set(span.first);
        inner.enter_limit.set(0);
        if inner.exit_limit.get() != 0 {
            inner.renew_exit_limit(Gap {
                above: span.first,
                ..free
            });
        }
        Some(self.hand_out(span, layout))
    }

    /// Counts an outer allocation, and makes its pointer.
    #[inline(always)]
    fn hand_out(&self, span: Span, layout: Layout) -> NonNull<u8> {
        self.count();
        let first = self.store().buffer.at(span.first);
        poison::allow(first, layout.size());
        // SAFETY: the span is in the buffer, so its address is not zero.
        unsafe { NonNull::new_unchecked(first) }
    }

    /// Everything that [`bump`](Self::bump) declines.
    pub(super) fn refill(&self, layout: Layout) -> Result<NonNull<u8>, ArenaFullCause> {
        let bytes = if layout.size() == 0 {
            layout.dangling_ptr()
        } else {
            // SAFETY: a cursor's holes are cleared before its buffer changes.
            let in_hole = unsafe { self.holes.take(&self.store().buffer, layout) };
            match in_hole.or_else(|| self.take_from_scope(layout)) {
                Some(span) => return Ok(self.hand_out(span, layout)),
                None => self.take_from_heap(layout)?,
            }
        };
        self.count();
        Ok(bytes)
    }

    /// Takes bytes for a suspended cursor from one end of the active gap. Every cursor from this
    /// one to the active one has that end moved, so that none resumes with a gap that includes the
    /// new bytes (invariant 2).
    ///
    /// The bytes that inner scopes hold at the chosen end become pinned, so this chooses the end
    /// where they hold less. Always using the same end would pin at every level of a recursion that
    /// returns its results in the caller's arena.
    fn take_from_scope(&self, layout: Layout) -> Option<Span> {
        if !self.is_suspended() {
            return None;
        }
        let (active, buffer) = (self.active(), &self.store().buffer);
        let (mine, free) = (self.resumed_gap(), active.gap());
        let (held_low, held_high) = (free.below - mine.below, mine.above - free.above);
        let (low, pins) = (held_low <= held_high, held_low.min(held_high) > 0);
        let place = |skipped: usize| {
            let skipped = skipped.min(free.len());
            match low {
                true => free.without_low(skipped).place_low(layout),
                false => free.without_high(skipped).place_high(layout),
            }
        };
        // A second or later pin needs spare bytes in which to record the previous one. If the
        // request fits only without them, serve it and never reuse the pinned bytes.
        let record = PIN_RECORD * usize::from(self.holes.has_pin());
        let recorded = pins.then(|| place(record)).flatten();
        let span = recorded.or_else(|| place(0))?;

        let suspended = self.chain().take_while(|cursor| cursor.is_suspended());
        let (below, above, record) = if low {
            suspended.for_each(|cursor| cursor.parked.set(buffer.at(span.last)));
            active.below.set(buffer.at(span.last));
            (mine.below, span.first, free.below + 1)
        } else {
            suspended.for_each(|cursor| cursor.above.set(span.first));
            active.move_above(span.first);
            (span.last, mine.above, free.above - record)
        };
        if recorded.is_some() {
            // SAFETY: between this cursor's bytes and the span lie only its inner scopes' bytes,
            // and the free ones that `place` skipped.
            unsafe { self.holes.pin(buffer, Gap { below, above }, record) };
        }
        if pins || !low {
            self.chain().for_each(|cursor| cursor.exit_limit.set(0));
        }
        Some(span)
    }

    fn take_from_heap(&self, layout: Layout) -> Result<NonNull<u8>, ArenaFullCause> {
        let store = self.store();
        if !store.config.spills {
            return Err(ArenaFullCause::NoRoom);
        }
        let (bytes, used) = self.spill.take(layout)?;
        store.add_spill(used);
        self.chain().for_each(|cursor| cursor.exit_limit.set(0));
        Ok(bytes)
    }
}
