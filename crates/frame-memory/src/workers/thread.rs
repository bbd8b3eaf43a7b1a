//! What each thread remembers: who it is, and where its arenas are.
//!
//! Nothing here has a destructor, so it still works while a thread's other locals are dropped.

use core::cell::Cell;
use core::num::NonZeroU64;
use core::ptr::NonNull;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::Arena;

/// How many sets of arenas a thread can alternate between without searching their slots.
const CACHED_SETS: usize = 4;

/// Names a thread. Unlike an operating system's thread id, it is never reused.
pub(super) type Token = NonZeroU64;

/// Names one frame of one set of arenas. It is never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Epoch(NonZeroU64);

impl Epoch {
    pub(super) fn new() -> Self {
        Self(unique())
    }
}

/// At one call a nanosecond, the counter would last for five centuries.
fn unique() -> NonZeroU64 {
    static ISSUED: AtomicU64 = AtomicU64::new(0);
    NonZeroU64::MIN.saturating_add(ISSUED.fetch_add(1, Relaxed))
}

type Entry = (Option<Epoch>, NonNull<Arena>);

struct Thread {
    token: Cell<Option<Token>>,
    /// Most recently used first.
    cache: [Cell<Entry>; CACHED_SETS],
}

impl Thread {
    const fn new() -> Self {
        Self {
            token: Cell::new(None),
            cache: [const { Cell::new((None, NonNull::dangling())) }; CACHED_SETS],
        }
    }
}

#[cfg(not(loom))]
std::thread_local!(static THREAD: Thread = const { Thread::new() });
#[cfg(loom)]
loom::thread_local!(static THREAD: Thread = Thread::new());

/// This thread's arena, if `epoch` is the last that it asked about.
#[inline(always)]
pub(super) fn latest(epoch: Epoch) -> Option<NonNull<Arena>> {
    let (cached, arena) = THREAD.with(|thread| thread.cache[0].get());
    (cached == Some(epoch)).then_some(arena)
}

/// This thread's arena for `epoch`, from the cache or else from `claim`.
pub(super) fn cached_or(
    epoch: Epoch,
    claim: impl FnOnce(Token) -> NonNull<Arena>,
) -> NonNull<Arena> {
    THREAD.with(|thread| {
        let hit = thread
            .cache
            .iter()
            .position(|entry| entry.get().0 == Some(epoch));
        let arena = match hit {
            Some(index) => thread.cache[index].get().1,
            None => {
                let token = thread.token.get().unwrap_or_else(unique);
                thread.token.set(Some(token));
                claim(token)
            }
        };
        let mut entry = (Some(epoch), arena);
        for cell in &thread.cache[..=hit.unwrap_or(CACHED_SETS - 1)] {
            entry = cell.replace(entry);
        }
        arena
    })
}
