//! What is running in the process: which audit, and which system of an engine that runs its
//! systems one at a time.

use std::sync::atomic::{
    AtomicU8, AtomicU32, AtomicU64,
    Ordering::{Relaxed, SeqCst},
};

use super::{lock::SpinLock, owners::OwnerId};

/// The running audit's number. Audits reuse each other's owners, so whatever remembers an owner
/// remembers this number with it.
static AUDIT: AtomicU32 = AtomicU32::new(NO_AUDIT);
const NO_AUDIT: u32 = u32::MAX;
/// Every audit's number fits in this many bits, and is not 0.
pub(crate) const AUDIT_BITS: u32 = 24;

/// Who may want to hear of zones, as bits, so that a zone that nobody wants costs one load.
static WATCHERS: AtomicU8 = AtomicU8::new(if cfg!(feature = "tracy") { PROFILER } else { 0 });
const AN_AUDIT: u8 = 1;
const PROFILER: u8 = 2;

/// The owner that worker threads charge.
static OWNER: AtomicU32 = AtomicU32::new(0);
/// A unique number for the system run in progress, or 0 if there is none.
static NUMBER: AtomicU64 = AtomicU64::new(0);
pub(super) static CALLS: SpinLock<Calls> = SpinLock::new(None);

/// The count of heap calls on the running system's thread, and its value as the run began.
type Calls = Option<(&'static AtomicU64, u64)>;

pub(super) fn begin_audit() {
    static AUDITS: AtomicU32 = AtomicU32::new(0);
    OWNER.store(OwnerId::OUTSIDE.to_bits(), Relaxed);
    NUMBER.store(0, Relaxed);
    let earlier = AUDITS.fetch_add(1, Relaxed) % ((1 << AUDIT_BITS) - 1);
    AUDIT.store(earlier + 1, SeqCst);
    WATCHERS.fetch_or(AN_AUDIT, Relaxed);
}

pub(super) fn end_audit() {
    AUDIT.store(NO_AUDIT, SeqCst);
    WATCHERS.fetch_and(!AN_AUDIT, Relaxed);
}

#[inline(always)]
pub(crate) fn zones_are_wanted() -> bool {
    WATCHERS.load(Relaxed) != 0
}

#[cfg(feature = "tracy")]
pub(crate) fn set_profiler_may_listen(may_listen: bool) {
    match may_listen {
        true => WATCHERS.fetch_or(PROFILER, Relaxed),
        false => WATCHERS.fetch_and(!PROFILER, Relaxed),
    };
}

#[inline(always)]
pub(crate) fn audit() -> Option<u32> {
    Some(AUDIT.load(Relaxed)).filter(|&audit| audit != NO_AUDIT)
}

#[inline(always)]
pub(super) fn audit_is(number: u32) -> bool {
    AUDIT.load(Relaxed) == number
}

#[inline(always)]
pub(super) fn owner() -> OwnerId {
    OwnerId::from_bits(OWNER.load(Relaxed))
}

pub(super) fn number() -> u64 {
    NUMBER.load(Relaxed)
}

/// Whether the running system has called the heap on its own thread.
pub(super) fn has_allocated() -> bool {
    (*CALLS.lock()).is_some_and(|(calls, before)| calls.load(Relaxed) != before)
}

/// Sets the owner that workers charge between systems. It does nothing while a system is running.
pub(super) fn rest_with(owner: OwnerId) {
    if number() == 0 {
        OWNER.store(owner.to_bits(), SeqCst);
    }
}

/// The run that [`begin`] interrupted.
#[derive(Debug)]
pub(super) struct Outer {
    owner: u32,
    number: u64,
    calls: Calls,
}

/// Makes worker threads charge `owner`. `calls` is the calling thread's count of heap calls.
pub(super) fn begin(owner: OwnerId, calls: &'static AtomicU64) -> Outer {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    Outer {
        calls: CALLS.lock().replace((calls, calls.load(Relaxed))),
        number: NUMBER.swap(RUNS.fetch_add(1, Relaxed) + 1, Relaxed),
        owner: OWNER.swap(owner.to_bits(), SeqCst),
    }
}

impl Outer {
    pub(super) fn resume(&self) {
        OWNER.store(self.owner, SeqCst);
        NUMBER.store(self.number, Relaxed);
        *CALLS.lock() = self.calls;
    }
}
