//! Opening and ending scopes. The invariants are in [`cursor`](super::cursor).

#![expect(unsafe_code, reason = "links cursors by raw pointer")]

use core::hint::cold_path;
use core::mem::MaybeUninit;
use core::ptr::{self, NonNull};

use super::cursor::{Cursor, PLAIN, SUSPENDED};
use crate::gap::Gap;

/// Runs `body` with a cursor that has taken over the free range, and takes the range back after.
#[inline(always)]
pub(super) fn run<R>(asker: &Cursor, body: impl FnOnce(&Cursor) -> R) -> R {
    let mut spare = MaybeUninit::uninit();
    // Compared as pointers. If they are compared as integers, the scope's first allocation takes
    // four more instructions.
    let inner = if asker.below.get() < ptr::without_provenance_mut(asker.enter_limit.get()) {
        // SAFETY: `below < enter_limit` implies that `asker` is active, and that an idle cursor in
        // the store follows it.
        let inner = unsafe { asker.inner.get().unwrap_unchecked().as_ref() };
        hand_over(asker, inner);
        inner
    } else {
        cold_path();
        open_slowly(asker, &mut spare)
    };
    let scope = Scope { asker, inner };
    body(scope.inner)
}

/// An open scope. Dropping it ends the scope, on a panic too.
struct Scope<'a> {
    asker: &'a Cursor,
    inner: &'a Cursor,
}

impl Drop for Scope<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        let Self { asker, inner } = *self;
        if inner.below.get().addr() < inner.exit_limit.get() {
            // SAFETY: the scope's references have ended. `below < exit_limit` implies that the
            // scope is active and that `asker` is its parent (invariant 4).
            unsafe { hand_back(asker, inner) };
        } else {
            cold_path();
            end_at_a_peak(inner);
        }
    }
}

/// Suspends `outer`, and gives its gap to the idle cursor `inner`, which must already have the same
/// `above`.
#[inline(always)]
fn hand_over(outer: &Cursor, inner: &Cursor) {
    let below = outer.below.replace(ptr::without_provenance_mut(SUSPENDED));
    outer.parked.set(below);
    inner.below.set(below);
    inner.outer.set(Some(outer.into()));
}

/// Releases the low end of a scope, and resumes its parent.
///
/// # Safety
///
/// `inner` is active, `outer` is its parent, and nothing refers to what `inner` handed out.
#[inline(always)]
unsafe fn hand_back(outer: &Cursor, inner: &Cursor) {
    let buffer = &inner.store().buffer;
    // SAFETY: the gap that `outer` resumes with holds nothing that it or a cursor outside it handed
    // out (invariant 2), so the released bytes belonged only to this scope or to scopes inside it.
    unsafe { buffer.release(inner.gap(), outer.resumed_gap()) };
    outer.below.set(outer.parked.get());
}

/// Opens a scope when the inline path cannot: `asker` is suspended, its `above` has moved, or the
/// nesting is so deep that the store has no idle cursor left and `spare` is used.
#[cold]
#[inline(never)]
fn open_slowly<'a>(asker: &'a Cursor, spare: &'a mut MaybeUninit<Cursor>) -> &'a Cursor {
    if let Some(next) = asker.chain().nth(1) {
        // If a coroutine leaked an open scope, the root may have moved since that scope began.
        next.outer.set(Some(asker.into()));
    }
    let outer = asker.active();
    let ready = outer.chain().nth(1);
    let inner = ready.unwrap_or_else(|| {
        let inner = &*spare.write(Cursor::new(outer.store));
        outer.inner.set(Some(NonNull::from(inner)));
        inner
    });
    outer.enter_limit.set(ready.map_or(0, |_| SUSPENDED));
    inner.move_above(outer.above.get());
    let is_plain = ready.is_some() && ptr::eq(asker, outer);
    inner.exit_limit.set(if is_plain { PLAIN } else { 0 });
    hand_over(outer, inner);
    inner
}

/// Ends a scope that failed the `exit_limit` test. If the scope is plain and active, the only extra
/// work is to sample the peak.
#[cold]
#[inline(never)]
fn end_at_a_peak(inner: &Cursor) {
    if inner.exit_limit.get() == 0 || inner.is_suspended() {
        return end_slowly(inner);
    }
    inner.renew_exit_limit(inner.gap());
    // SAFETY: a scope has a parent. This one is active, and its references have ended.
    unsafe { hand_back(inner.parent().unwrap_unchecked(), inner) };
}

/// Ends a scope that is not known to be plain: it may have spill, holes, pinned bytes or a moved
/// `above`, or its cursor may be on the stack.
#[cold]
#[inline(never)]
fn end_slowly(inner: &Cursor) {
    if inner.is_suspended() {
        abort_out_of_order();
    }
    let outer = inner.parent().expect("a scope has a parent");
    let (store, free, resumed) = (inner.store(), inner.gap(), outer.resumed_gap());
    store.sample_peak(free);
    // SAFETY: the spill is this scope's own, and the scope's references have ended.
    store.remove_spill(unsafe { inner.spill.free() });
    if free.above != resumed.above {
        // SAFETY: as for the low end, in `hand_back`.
        unsafe {
            store.buffer.release(
                free,
                Gap {
                    above: resumed.above,
                    ..free
                },
            )
        };
        inner.move_above(resumed.above);
    }
    inner.holes.clear();
    // SAFETY: what the parent pinned was this scope's or an inner one's, and is no longer used.
    unsafe { outer.holes.open(&store.buffer) };
    if !store.cursors.as_ptr_range().contains(&ptr::from_ref(inner)) {
        // The cursor is on the stack and about to be freed, so unlink it and keep its count.
        outer.inner.set(None);
        outer.allocations.set(
            outer
                .allocations
                .get()
                .wrapping_add(inner.allocations.get()),
        );
    } else {
        inner
            .exit_limit
            .set(resumed.below + store.room_under_peak(resumed) + 1);
    }
    // SAFETY: the scope is active, and its references have ended.
    unsafe { hand_back(outer, inner) };
}

/// Stackful coroutines can end a scope, or the frame, while a scope inside it is still open.
/// Unwinding would free the memory that the inner scope holds, so the process must stop.
#[cold]
pub(super) extern "C" fn abort_out_of_order() -> ! {
    // A panic cannot unwind out of an `extern "C"` function: it aborts, without needing `std`.
    panic!("an arena's scopes ended out of order; a coroutine must not yield inside a scope")
}

/// Only speed reveals whether a scope took the inline path, so these tests inspect `exit_limit`.
#[cfg(test)]
mod tests {
    use crate::Arena;

    fn ends_inline(arena: &Arena, bytes: usize) -> bool {
        arena.scope(|tmp| {
            tmp.alloc_slice_fill_with(bytes, |_| 0u8);
            tmp.cursor.gap().below < tmp.cursor.exit_limit.get()
        })
    }

    #[test]
    fn a_scope_ends_inline_unless_it_sets_a_peak() {
        let arena = Arena::fixed(64);
        arena.alloc(0u8);
        let inline = [10, 10, 3, 11, 11].map(|bytes| ends_inline(&arena, bytes));
        assert_eq!(inline, [false, true, true, false, true]);
    }

    #[test]
    fn a_scope_ends_inline_after_an_outer_allocation_that_pins_nothing() {
        let arena = Arena::fixed(64);
        for _ in 0..3 {
            arena.scope(|tmp| {
                tmp.alloc(0u8);
                arena.alloc(0u8);
                assert!(tmp.cursor.gap().below < tmp.cursor.exit_limit.get());
            });
        }
        assert_eq!(arena.stats().peak_bytes, 4);
    }

    #[test]
    fn a_scope_that_its_parent_did_not_ask_for_never_ends_inline() {
        let arena = Arena::fixed(64);
        arena.scope(|tmp| {
            let inline = [tmp, tmp, &arena, &arena, tmp].map(|asker| ends_inline(asker, 8));
            assert_eq!(inline, [false, true, false, false, true]);
        });
    }
}
