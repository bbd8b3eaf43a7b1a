//! The state behind `&Arena`: one cursor for the root, and one for each open scope.
//!
//! The *root* is the arena itself, outside any scope. The *gap* is the buffer's free range. An
//! *outer allocation* is one that a cursor makes while a scope is open inside it.
//!
//! ```text
//! | root | scope 1 | scope 2 |      gap      | outer allocations made inside scopes |
//!                           ^ below          ^ above
//! ```
//!
//! Cursors form a chain, from the root inwards: first the open ones, then idle ones that wait for
//! a deeper scope. These invariants hold between calls:
//!
//! 1. Only the innermost open cursor is *active*: its gap is the buffer's free range.
//! 2. Each open cursor outside it is *suspended*. Its `below` is [`SUSPENDED`], so its inline path
//!    fails, and its [`resumed_gap`](Cursor::resumed_gap) is what will be free once the scopes
//!    inside it have ended. That gap contains each inner cursor's, and none of the bytes that this
//!    cursor or an outer one handed out.
//! 3. An idle cursor has no spill and no hole. If the cursor before it has an `enter_limit`, the
//!    two have the same `above`.
//! 4. A scope that has an `exit_limit` is *plain*: it has no spill and no hole, has its parent's
//!    `above`, is not on the stack, was asked for by its parent, and holds no bytes that its parent
//!    has pinned. If it ends with `below < exit_limit`, it is also active and sets no new peak.
//! 5. A cursor's [holes](super::holes) lie outside its gap, among its own bytes, and hold nothing.

#![expect(unsafe_code, reason = "hands out parts of a raw buffer")]

use core::alloc::Layout;
use core::cell::Cell;
use core::iter::successors;
use core::ptr::{self, NonNull};

use super::holes::Holes;
use super::spill::Spill;
use super::store::Store;
use crate::gap::{Gap, MAX_ADDRESS};
use crate::poison;

/// The `below` of a suspended cursor. No gap's `above` is higher, so every bump fails.
pub(super) const SUSPENDED: usize = MAX_ADDRESS;

/// The lowest `exit_limit` that still marks a scope as plain (invariant 4). The scope then samples
/// the peak when it ends, however little it allocated.
pub(super) const PLAIN: usize = 1;

// An allocation writes the first two fields. The alignment keeps them on one cache line, since
// straddling two can double an allocation's time. An alignment above 16 would make each function
// that opens a scope realign its stack.
#[repr(C, align(16))]
pub(super) struct Cursor {
    pub(super) below: Cell<*mut u8>,
    pub(super) allocations: Cell<u64>,
    pub(super) above: Cell<usize>,
    /// What `below` becomes when this cursor resumes.
    pub(super) parked: Cell<*mut u8>,
    /// The next cursor in the chain.
    pub(super) inner: Cell<Option<NonNull<Cursor>>>,
    /// The cursor that this scope suspended; `None` for the root. Stale while the cursor is idle.
    pub(super) outer: Cell<Option<NonNull<Cursor>>>,
    /// A scope opens on the inline path if `below` is less than this. It is either zero, which
    /// forces the slow path and is always correct, or [`SUSPENDED`]. The latter promises that,
    /// whenever this cursor is active, an idle one with the same `above` follows it (invariant 3).
    pub(super) enter_limit: Cell<usize>,
    /// This scope ends on the inline path if `below` is less than this. Any value but zero promises
    /// that the scope is plain (invariant 4). Zero forces the slow path, and is always correct.
    pub(super) exit_limit: Cell<usize>,
    pub(super) store: NonNull<Store>,
    pub(super) holes: Holes,
    pub(super) spill: Spill,
}

impl Cursor {
    /// A cursor with nothing free and nothing after it.
    pub(super) fn new(store: NonNull<Store>) -> Self {
        Self {
            below: Cell::new(ptr::null_mut()),
            above: Cell::new(0),
            allocations: Cell::new(0),
            parked: Cell::new(ptr::null_mut()),
            inner: Cell::new(None),
            outer: Cell::new(None),
            enter_limit: Cell::new(0),
            exit_limit: Cell::new(0),
            store,
            holes: Holes::new(),
            spill: Spill::default(),
        }
    }

    #[inline(always)]
    pub(super) fn store(&self) -> &Store {
        // SAFETY: the arena frees its store last, and changes it only through `Cell`s while any
        // cursor is borrowed.
        unsafe { self.store.as_ref() }
    }

    #[inline(always)]
    pub(super) fn gap(&self) -> Gap {
        Gap {
            below: self.below.get().addr(),
            above: self.above.get(),
        }
    }

    /// The gap that a suspended cursor resumes with.
    #[inline(always)]
    pub(super) fn resumed_gap(&self) -> Gap {
        Gap {
            below: self.parked.get().addr(),
            above: self.above.get(),
        }
    }

    #[inline(always)]
    pub(super) fn is_suspended(&self) -> bool {
        self.below.get().addr() == SUSPENDED
    }

    /// This cursor and all that follow it, idle ones included.
    pub(super) fn chain(&self) -> impl Iterator<Item = &Self> {
        successors(Some(self), |cursor| {
            // SAFETY: a link leads into the store, or to a scope's stack frame, which unlinks
            // itself before it ends. Callers hold the references only while they run no user code.
            Some(unsafe { cursor.inner.get()?.as_ref() })
        })
    }

    /// The cursor that an open one suspended; `None` for the root.
    #[inline(always)]
    pub(super) fn parent(&self) -> Option<&Self> {
        // SAFETY: scopes end innermost first, so the parent of an open cursor is open too.
        Some(unsafe { self.outer.get()?.as_ref() })
    }

    /// The root of an open cursor.
    pub(super) fn root(&self) -> &Self {
        let mut cursor = self;
        while let Some(parent) = cursor.parent() {
            cursor = parent;
        }
        cursor
    }

    /// The active cursor, given any open one.
    pub(super) fn active(&self) -> &Self {
        self.chain()
            .find(|cursor| !cursor.is_suspended())
            .expect("a suspended cursor has an open scope")
    }

    #[inline(always)]
    pub(super) fn count(&self) {
        self.allocations.set(self.allocations.get().wrapping_add(1));
    }

    /// The inline path of every allocation.
    #[inline(always)]
    pub(super) fn bump<const SMALL: bool>(&self, layout: Layout) -> Option<NonNull<u8>> {
        let (below, gap) = (self.below.get(), self.gap());
        let span = if SMALL {
            gap.place_small(layout)
        } else {
            let below = in_a_register(gap.below);
            Gap { below, ..gap }.place_low(layout)
        }?;
        self.below.set(below.with_addr(span.last));
        self.count();
        let first = below.with_addr(span.first);
        poison::allow(first, layout.size());
        // SAFETY: the span is in the buffer, so its address is not zero.
        Some(unsafe { NonNull::new_unchecked(first) })
    }

    /// Sets the `above` of a cursor that has no open scope inside it. If that changes it, the idle
    /// cursor that follows no longer has the same `above` (invariant 3), so the next scope must
    /// open on the slow path.
    pub(super) fn move_above(&self, above: usize) {
        if self.above.replace(above) != above {
            self.enter_limit.set(0);
        }
    }

    /// Samples the peak at the gap `free`, and lets this scope end on the inline path as long as it
    /// uses no more than that. The scope must be plain and active.
    #[inline(always)]
    pub(super) fn renew_exit_limit(&self, free: Gap) {
        self.exit_limit.set(free.below + 1);
        self.store().sample_peak(free);
    }

    /// Whether the `size` bytes at `first` end where the gap begins.
    #[inline(always)]
    fn is_newest(&self, first: NonNull<u8>, size: usize) -> bool {
        let floor = self.store().buffer.whole().below;
        self.gap().follows(first.addr().get(), size, floor)
    }

    /// Grows the newest allocation, and returns a pointer to it that covers the new size. `None`
    /// if it is not the newest, there is no room, or a scope is open inside this one.
    ///
    /// # Safety
    ///
    /// This cursor handed out the `size` bytes at `first`, and `new_size` is no less.
    #[inline(always)]
    pub(super) unsafe fn grow_in_place(
        &self,
        first: NonNull<u8>,
        size: usize,
        new_size: usize,
    ) -> Option<NonNull<u8>> {
        // A suspended cursor refuses too: its `below` is `SUSPENDED`, and a block that ended there
        // would already be past `above`.
        if !self.is_newest(first, size) || !self.gap().reaches(first.addr().get(), new_size) {
            return None;
        }
        let first = self.below.get().with_addr(first.addr().get());
        self.below.set(first.wrapping_add(new_size).wrapping_sub(1));
        self.count();
        poison::allow(first, new_size);
        // SAFETY: this has the block's address, which is not zero.
        Some(unsafe { NonNull::new_unchecked(first) })
    }

    /// Takes back an allocation's bytes past `new_size`, if it is the newest and no scope is open
    /// inside this one.
    ///
    /// # Safety
    ///
    /// This cursor handed out the `size` bytes at `first`. `new_size` is no more, and the bytes
    /// past it are not in use.
    #[inline(always)]
    pub(super) unsafe fn shrink_in_place(&self, first: NonNull<u8>, size: usize, new_size: usize) {
        if !self.is_newest(first, size) || self.is_suspended() {
            return;
        }
        let (store, before) = (self.store(), self.gap());
        store.sample_peak(before);
        self.below
            .set(self.below.get().wrapping_sub(size - new_size));
        // SAFETY: these are the bytes past `new_size`, which the caller gives up.
        unsafe { store.buffer.release(before, self.gap()) };
    }
}

/// Makes the compiler load `position` with a plain `mov`. It would otherwise fold the load into an
/// `or`, and on Zen 3 each allocation then waits for the one before, which takes over twice as long.
#[inline(always)]
fn in_a_register(position: usize) -> usize {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    let position = {
        let mut position = position;
        // SAFETY: the assembly is only a comment.
        unsafe {
            core::arch::asm!(
                "/* {0:r} */",
                inout(reg) position,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        position
    };
    position
}
