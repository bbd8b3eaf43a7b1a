//! Live allocations, with contents that show any stray write.

#![expect(unsafe_code, reason = "reads and writes raw allocations")]

use std::alloc::Layout;
use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::slice;

use fastrand::Rng;

use crate::layout;

/// Mostly small, sometimes empty, larger than a page, or aligned past one.
pub fn random_layout(rng: &mut Rng) -> Layout {
    let size = match rng.u8(..32) {
        0 => 0,
        1 => rng.usize(..6_000),
        2..8 => rng.usize(..300),
        8..16 => 8 * rng.usize(1..8),
        _ => rng.usize(1..24),
    };
    let shift = match rng.u8(..64) {
        0 => rng.u32(..14),
        1..24 => 0,
        _ => rng.u32(..7),
    };
    layout(size, 1 << shift)
}

/// An allocation. Whoever holds one keeps its bytes live until it calls [`Claims::release`].
pub struct Block {
    pub first: NonNull<u8>,
    pub layout: Layout,
    tag: u8,
}

impl Block {
    pub fn start(&self) -> usize {
        self.first.addr().get()
    }

    pub fn end(&self) -> usize {
        self.start() + self.layout.size()
    }

    /// Checks that the `len` bytes at `first` are this block's contents, or a copy of them.
    pub fn assert_copied_to(&self, first: NonNull<u8>, len: usize) {
        // SAFETY: callers pass a live allocation, with that many initialised bytes.
        let bytes = unsafe { slice::from_raw_parts(first.as_ptr(), len) };
        // Comparing slices is fast in a debug build too.
        let uniform = len == 0 || (bytes[0] == self.tag && bytes[1..] == bytes[..len - 1]);
        assert!(uniform, "expected {:#x}, found {bytes:x?}", self.tag);
    }

    pub fn assert_intact(&self) {
        self.assert_copied_to(self.first, self.layout.size());
    }
}

/// The address ranges of all live blocks.
#[derive(Default)]
pub struct Claims {
    ends: BTreeMap<usize, usize>,
    tag: u8,
}

impl Claims {
    /// Checks a new allocation's alignment and that it overlaps no other, and fills it.
    pub fn claim(&mut self, first: NonNull<u8>, layout: Layout) -> Block {
        // No tag is the debug pattern.
        self.tag = self.tag % 200 + 1;
        let block = Block {
            first,
            layout,
            tag: self.tag,
        };
        assert_eq!(block.start() % layout.align(), 0, "{layout:?}");
        if layout.size() > 0 {
            let before = self.ends.range(..block.end()).next_back();
            assert!(before.is_none_or(|(_, &end)| end <= block.start()));
            self.ends.insert(block.start(), block.end());
            // SAFETY: the bytes were just allocated.
            unsafe { first.write_bytes(block.tag, layout.size()) };
        }
        block
    }

    pub fn release(&mut self, block: &Block) {
        block.assert_intact();
        if block.layout.size() > 0 {
            assert_eq!(self.ends.remove(&block.start()), Some(block.end()));
        }
    }
}
