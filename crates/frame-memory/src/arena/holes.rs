//! Reuse of the bytes that an outer allocation pinned.
//!
//! An outer allocation is taken from one end of the gap. If inner scopes hold bytes at that end,
//! those now lie between the cursor's older bytes and its new ones, and cannot rejoin the gap: they
//! are *pinned*.
//!
//! Pinned bytes are in use until the scope inside the cursor ends, and are a *hole* from then on.
//! The cursor bump-allocates from one hole, the *current* one. The others *wait* in a skew heap,
//! largest first, whose nodes are stored in the holes themselves. So holes need no extra memory,
//! and adding or taking one costs amortised logarithmic time.

#![expect(unsafe_code, reason = "keeps its records in the arena's free bytes")]

use core::alloc::Layout;
use core::cell::Cell;
use core::mem::swap;

use crate::buffer::Buffer;
use crate::gap::{Gap, Span};
use crate::poison;

/// The null link, for a heap node or a pin record.
const NONE: usize = 0;

/// Stands for "no hole". A real hole never ends at address 0.
const NO_GAP: Gap = Gap { below: 0, above: 0 };

/// The bytes that [`Holes::pin`] needs for a second or later pin in one scope.
pub(super) const PIN_RECORD: usize = size_of::<Pin>();

pub(super) struct Holes {
    current: Cell<Gap>,
    /// The address of the heap's top node.
    largest: Cell<usize>,
    /// The newest pin of the scope that is open inside this cursor.
    pinned: Cell<Pin>,
}

#[derive(Clone, Copy)]
struct Pin {
    bytes: Gap,
    /// The address at which the previous `Pin` is stored, in a part of `bytes` that no scope uses.
    /// `NONE` if there is no previous one.
    older: usize,
}

/// A heap node, stored at the start of a waiting hole. A hole too small for one is not reused.
#[derive(Clone, Copy)]
struct Node {
    len: usize,
    left: usize,
    right: usize,
}

const NO_PIN: Pin = Pin {
    bytes: NO_GAP,
    older: NONE,
};

impl Holes {
    pub(super) fn new() -> Self {
        Self {
            current: Cell::new(NO_GAP),
            largest: Cell::new(NONE),
            pinned: Cell::new(NO_PIN),
        }
    }

    /// Forgets every hole, since the cursor's bytes have been released.
    #[inline]
    pub(super) fn clear(&self) {
        self.current.set(NO_GAP);
        self.largest.set(NONE);
    }

    #[inline(always)]
    pub(super) fn exist(&self) -> bool {
        self.current.get().above != 0
    }

    #[inline(always)]
    pub(super) fn are_waiting(&self) -> bool {
        self.largest.get() != NONE
    }

    pub(super) fn has_pin(&self) -> bool {
        self.pinned.get().bytes != NO_GAP
    }

    /// Takes a place in the current hole.
    #[inline(always)]
    pub(super) fn bump(&self, layout: Layout) -> Option<Span> {
        let hole = self.current.get();
        let span = hole.place_low(layout)?;
        self.current.set(Gap {
            below: span.last,
            ..hole
        });
        Some(span)
    }

    /// Takes a place in the current hole, or else in the largest.
    ///
    /// # Safety
    ///
    /// The holes are in `buffer`.
    pub(super) unsafe fn take(&self, buffer: &Buffer, layout: Layout) -> Option<Span> {
        self.bump(layout).or_else(|| {
            let top = self.are_waiting().then(|| self.largest.get())?;
            // SAFETY: a link leads to a node, in a hole that nothing else uses.
            unsafe {
                let node: Node = read(buffer, top);
                let hole = Gap::over(top, node.len);
                hole.place_low(layout)?;
                self.largest.set(merge(buffer, node.left, node.right));
                self.put_aside(buffer, self.current.replace(hole));
            }
            self.bump(layout)
        })
    }

    /// Notes that `bytes` will be free when the scope inside this cursor ends.
    ///
    /// # Safety
    ///
    /// `bytes` are in `buffer`, and will be free when that scope ends. If there is already a pin,
    /// the [`PIN_RECORD`] bytes at `record` are among them and are free now.
    pub(super) unsafe fn pin(&self, buffer: &Buffer, bytes: Gap, record: usize) {
        let mut older = NONE;
        if self.has_pin() {
            // SAFETY: the caller's promise.
            unsafe { write(buffer, record, self.pinned.get()) };
            older = record;
        }
        self.pinned.set(Pin { bytes, older });
    }

    /// Turns the pinned bytes into holes.
    ///
    /// # Safety
    ///
    /// The scope inside this cursor has ended, and the pins are in `buffer`.
    pub(super) unsafe fn open(&self, buffer: &Buffer) {
        while self.has_pin() {
            let Pin { mut bytes, older } = self.pinned.replace(NO_PIN);
            // SAFETY: `pin` wrote the record, and it is read before the bytes around it are reused.
            unsafe {
                if older != NONE {
                    self.pinned.set(read(buffer, older));
                }
                poison::release(buffer.at(bytes.below + 1), bytes.len());
                if !self.exist() || bytes.len() > self.current.get().len() {
                    bytes = self.current.replace(bytes);
                }
                self.put_aside(buffer, bytes);
            }
        }
    }

    /// Adds `hole` to the heap of waiting holes, if it has room for a node.
    ///
    /// # Safety
    ///
    /// `hole` is [`NO_GAP`], or free bytes in `buffer`, as are the holes that wait.
    unsafe fn put_aside(&self, buffer: &Buffer, hole: Gap) {
        if hole != NO_GAP && hole.len() >= size_of::<Node>() {
            let node = Node {
                len: hole.len(),
                left: NONE,
                right: NONE,
            };
            // SAFETY: the caller's promise, and the hole has room for the node.
            unsafe {
                write(buffer, hole.below + 1, node);
                self.largest
                    .set(merge(buffer, self.largest.get(), hole.below + 1));
            }
        }
    }
}

/// Merges two heaps, and returns the new top. Of two holes of equal size, the one at the higher
/// address comes first.
///
/// # Safety
///
/// Each address is [`NONE`] or the top of a heap in `buffer`, and the two share no node.
unsafe fn merge(buffer: &Buffer, mut one: usize, mut other: usize) -> usize {
    // SAFETY: every link in either heap leads to a node.
    let node_at = |address| unsafe { read::<Node>(buffer, address) };
    let rank = |address| (address != NONE).then(|| (node_at(address).len, address));
    let (mut top, mut parent) = (NONE, None);
    loop {
        if rank(one) < rank(other) {
            swap(&mut one, &mut other);
        }
        match parent {
            // SAFETY: the parent is a node.
            Some((address, node)) => unsafe { write(buffer, address, Node { left: one, ..node }) },
            None => top = one,
        }
        if other == NONE {
            return top;
        }
        let mut node = node_at(one);
        swap(&mut node.left, &mut node.right);
        parent = Some((one, node));
        one = node.left;
    }
}

/// # Safety
///
/// [`write`] put a `T` at `address` in `buffer`, and nothing has changed it.
unsafe fn read<T>(buffer: &Buffer, address: usize) -> T {
    let place = buffer.at(address);
    poison::allow(place, size_of::<T>());
    // SAFETY: the caller's promise.
    let record = unsafe { place.cast::<T>().read_unaligned() };
    poison::forbid(place, size_of::<T>());
    record
}

/// # Safety
///
/// There is room for a `T` at `address` in `buffer`, which nothing else uses.
unsafe fn write<T>(buffer: &Buffer, address: usize, record: T) {
    let place = buffer.at(address);
    poison::allow(place, size_of::<T>());
    // SAFETY: the caller's promise.
    unsafe { place.cast::<T>().write_unaligned(record) };
    poison::forbid(place, size_of::<T>());
}
