//! One worker's arena, and which thread owns it this frame.

#![expect(unsafe_code, reason = "shares an arena that only its owner touches")]

use core::ptr::NonNull;

use crossbeam_utils::CachePadded;

use super::thread::Token;
use crate::Arena;
use crate::sync::atomic::{AtomicU64, Ordering::Relaxed};

const NOBODY: u64 = 0;

pub(super) struct Slot {
    /// On a cache line of its own, since other threads read the two fields below while they search
    /// for their own slots.
    arena: CachePadded<Arena>,
    owner: AtomicU64,
    last_owner: u64,
}

// SAFETY: `&Slot` gives the arena only as a raw pointer, which `FrameArenas` follows only on the
// owner's thread or under `&mut self`.
unsafe impl Sync for Slot {}

impl Slot {
    pub(super) fn new(arena: Arena) -> Self {
        Self {
            arena: CachePadded::new(arena),
            owner: AtomicU64::new(NOBODY),
            last_owner: NOBODY,
        }
    }

    pub(super) fn arena(&self) -> NonNull<Arena> {
        NonNull::from(&*self.arena)
    }

    pub(super) fn reset_expecting(&mut self, peak_bytes: usize) {
        self.arena.reset_expecting(peak_bytes);
        let owner = self.owner.load(Relaxed);
        if owner != NOBODY {
            self.last_owner = owner;
            self.owner.store(NOBODY, Relaxed);
        }
    }

    /// `Relaxed` is enough. The last reset held `&mut` of the set, so the synchronisation that then
    /// shared the set with this thread also ordered the previous owner's writes before this claim.
    fn try_claim(&self, token: u64) -> bool {
        self.owner.load(Relaxed) == NOBODY
            && self
                .owner
                .compare_exchange(NOBODY, token, Relaxed, Relaxed)
                .is_ok()
    }
}

/// The arena that `token` owns among `slots`, claiming one if need be.
///
/// A thread prefers the arena that it had last, which is warm in its core's cache. Next it prefers
/// one that has never had an owner, so as not to take another thread's.
pub(super) fn claim<'a>(
    slots: impl Iterator<Item = &'a Slot> + Clone,
    token: Token,
) -> Option<NonNull<Arena>> {
    let token = token.get();
    let claim_after = |last_owner| {
        slots
            .clone()
            .find(|slot| slot.last_owner == last_owner && slot.try_claim(token))
    };
    (slots.clone().find(|slot| slot.owner.load(Relaxed) == token))
        .or_else(|| claim_after(token))
        .or_else(|| claim_after(NOBODY))
        .or_else(|| slots.clone().find(|slot| slot.try_claim(token)))
        .map(Slot::arena)
}
