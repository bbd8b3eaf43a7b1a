//! What a profiler needs of an audit at once, and not at the frame's end: the calls so far, and
//! each block as it is made and freed.

use std::{
    cell::Cell,
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use super::{HeapStats, charge, lock::SpinLock, owners::OwnerId, run, thread_heap_stats, threads};

/// While it is set, the tracker reports every allocation here.
static IS_ON: AtomicBool = AtomicBool::new(false);
/// The calls and bytes of all threads while they worked for a system.
static FOR_SYSTEMS: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];
pub(super) static BLOCKS: SpinLock<Option<Blocks>> = SpinLock::new(None);

thread_local! {
    /// The calls and bytes that were the audit's own.
    static FOR_THE_AUDIT: Cell<(u64, u64)> = const { Cell::new((0, 0)) };
}

/// Hears of blocks, inside the allocator. It hears of a free only if it heard of the block.
#[derive(Clone, Copy)]
pub(crate) struct Blocks {
    /// Takes the address and the size.
    pub(crate) allocated: fn(usize, usize),
    pub(crate) freed: fn(usize),
}

/// Whose calls a span of time counts.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Reach {
    Thread,
    /// All threads that work for the running system.
    Workers,
}

pub(crate) fn count_by_system(is_on: bool) {
    IS_ON.store(is_on, Relaxed);
}

/// It lasts until the audit ends.
pub(crate) fn tell_of_blocks(blocks: Blocks) {
    *BLOCKS.lock() = Some(blocks);
}

pub(crate) fn has_stacks() -> bool {
    #[cfg(feature = "call-sites")]
    return super::stacks::are_recorded();
    #[cfg(not(feature = "call-sites"))]
    false
}

pub(super) fn stop() {
    IS_ON.store(false, Relaxed);
    *BLOCKS.lock() = None;
}

#[inline(always)]
pub(super) fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// Counts a call that is charged to `owner`, and returns whoever is to hear of its block.
pub(super) fn count(owner: OwnerId, size: usize) -> Option<Blocks> {
    if owner == OwnerId::AUDIT {
        let (calls, bytes) = FOR_THE_AUDIT.get();
        FOR_THE_AUDIT.set((calls + 1, bytes.wrapping_add(size as u64)));
        return None;
    }
    if run::audit().is_some_and(charge::works_for_the_running_system) {
        FOR_SYSTEMS[0].fetch_add(1, Relaxed);
        FOR_SYSTEMS[1].fetch_add(size as u64, Relaxed);
    }
    *BLOCKS.lock()
}

#[cold]
pub(super) fn freed(address: usize) {
    let blocks = *BLOCKS.lock();
    blocks.inspect(|blocks| (blocks.freed)(address));
}

/// Call it on the system's thread, once the system has been entered.
pub(crate) fn reach_of_a_system() -> Reach {
    match is_on() && run::audit().is_some_and(threads::is_a_worker) {
        true => Reach::Workers,
        false => Reach::Thread,
    }
}

/// A reading of `allocations` and `bytes`, less the audit's own. It is `None` with no counter.
pub(crate) fn calls_so_far(reach: Reach) -> Option<HeapStats> {
    let (mut stats, (calls, bytes)) = (thread_heap_stats()?, FOR_THE_AUDIT.get());
    [stats.allocations, stats.bytes] = match reach {
        Reach::Thread => [
            stats.allocations.wrapping_sub(calls),
            stats.bytes.wrapping_sub(bytes),
        ],
        Reach::Workers => FOR_SYSTEMS.each_ref().map(|count| count.load(Relaxed)),
    };
    Some(stats)
}
