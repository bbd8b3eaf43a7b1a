//! Whose allocation it is: that of the thread's innermost zone; or else the running system's, if
//! the thread works for it; or else the thread's own.

use std::{
    cell::Cell,
    marker::PhantomData,
    sync::atomic::{Ordering::SeqCst, compiler_fence},
};

use web_time::Instant;

use super::{
    own_bytes,
    owners::OwnerId,
    run, tally,
    threads::{self, Role},
};

/// A zone that is nested deeper than this is charged to the one around it.
const MAX_DEPTH: usize = 128;
/// Further room that only systems may take, so that zones cannot keep one from being charged.
const SYSTEM_DEPTH: usize = 64;
/// In `CACHED`, this stands for whichever system is running.
const RUNNING_SYSTEM: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct OpenZone {
    /// Tells it from the thread's other zones, which may end in any order.
    serial: u64,
    /// The audit that `owner` belongs to.
    audit: u32,
    owner: OwnerId,
    /// Whether it began while the system that started this thread was still running.
    began_for_a_system: bool,
    /// A zone in a system's task is not timed, since the system's own thread is waiting meanwhile.
    is_timed: bool,
    /// An address in the stack frame that entered the system, where recorded stacks are cut off.
    stack_base: usize,
}

const NO_ZONE: OpenZone = OpenZone {
    serial: 0,
    audit: 0,
    owner: OwnerId::OUTSIDE,
    began_for_a_system: false,
    is_timed: false,
    stack_base: usize::MAX,
};

thread_local! {
    /// An audit's number, and the owner that [`decide`] last gave in it. Whatever could change that
    /// answer clears it.
    static CACHED: Cell<(u32, u32)> = const { Cell::new((0, 0)) };
    static IS_THE_AUDIT: Cell<bool> = const { Cell::new(false) };
    /// The open zones are the first `DEPTH`, outermost first.
    static ZONES: [Cell<OpenZone>; MAX_DEPTH + SYSTEM_DEPTH] =
        const { [const { Cell::new(NO_ZONE) }; _] };
    static SERIAL: Cell<u64> = const { Cell::new(0) };
    /// When the innermost zone was last given its time, and the thread's count of frees then.
    static SETTLED: Cell<Option<(Instant, u64)>> = const { Cell::new(None) };
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

fn clear_cache() {
    CACHED.take();
    // The compiler may assume that an allocation reads none of our state. The fence keeps it from
    // moving our writes past one.
    compiler_fence(SeqCst);
}

/// The owner to charge, if an audit is running and nothing has changed since [`decide`].
#[inline(always)]
pub(super) fn cached() -> Option<OwnerId> {
    let (audit, owner) = CACHED.get();
    run::audit_is(audit).then(|| match owner {
        RUNNING_SYSTEM => run::owner(),
        _ => OwnerId::from_bits(owner),
    })
}

/// The owner to charge for the allocation that this thread is making.
#[inline(never)]
pub(super) fn decide(audit: u32) -> OwnerId {
    if IS_THE_AUDIT.get() {
        return OwnerId::AUDIT;
    }
    let role = as_the_audit(|| threads::role(audit));
    let zone = innermost(audit, role);
    let owner = zone.unwrap_or_else(|| outside_zones(audit, role));
    match (role, zone) {
        (Role::Worker, None) => CACHED.set((audit, RUNNING_SYSTEM)),
        (Role::Worker | Role::Independent, _) => CACHED.set((audit, owner.to_bits())),
        // The running system may be waiting for this thread, so both rows note the doubt.
        (Role::Unknown, _) if run::number() != 0 && !was_started_by_the_running_system() => {
            run::owner().get().add_overlap();
            threads::row(audit, role).get().add_overlap();
        }
        (Role::Unknown, _) => {}
    }
    owner
}

fn top() -> OpenZone {
    let top = DEPTH.get().checked_sub(1);
    top.map_or(NO_ZONE, |top| ZONES.with(|zones| zones[top].get()))
}

fn innermost(audit: u32, role: Role) -> Option<OwnerId> {
    let top = top();
    // A thread that a system started is charged to that system, even in a zone, but only until the
    // system returns.
    let has_lapsed =
        top.began_for_a_system && role == Role::Unknown && !was_started_by_the_running_system();
    (top.audit == audit && !has_lapsed).then_some(top.owner)
}

fn outside_zones(audit: u32, role: Role) -> OwnerId {
    match role {
        Role::Worker => run::owner(),
        Role::Unknown if was_started_by_the_running_system() => run::owner(),
        _ => threads::row(audit, role),
    }
}

fn was_started_by_the_running_system() -> bool {
    // Starting a thread allocates, so a system that has not allocated did not start this one.
    run::number() != 0 && tally::thread_birth() == Some(run::number()) && run::has_allocated()
}

/// Call it only after this call's owner has been found, which settles the thread's role.
#[cfg(feature = "tracy")]
pub(super) fn works_for_the_running_system(audit: u32) -> bool {
    threads::is_a_worker(audit)
        || !threads::is_background_thread() && was_started_by_the_running_system()
}

/// The owner that a zone would begin within. In an engine that does not sort its threads, one that
/// is in no zone has none, unless `even_a_thread` or it is a background thread.
pub(crate) fn enclosing(audit: u32, even_a_thread: bool) -> Option<OwnerId> {
    let role = as_the_audit(|| threads::role(audit));
    let has_one = even_a_thread || role != Role::Independent || threads::is_background_thread();
    innermost(audit, role).or_else(|| has_one.then(|| outside_zones(audit, role)))
}

#[cfg(feature = "call-sites")]
pub(super) fn stack_base() -> usize {
    top().stack_base
}

/// Notes that this thread has freed a block that is older than the audit.
#[cold]
pub(super) fn note_an_older_free(bytes: usize) {
    let top = top();
    if run::audit_is(top.audit) && !IS_THE_AUDIT.get() && !own_bytes::is_on() {
        top.owner.get().add_older_free(bytes);
    }
}

/// Gives this thread's innermost zone its time and its frees so far.
pub(crate) fn settle() {
    let (top, now, frees) = (top(), Instant::now(), tally::of_this_thread().frees);
    if let Some((then, earlier_frees)) = SETTLED.replace(Some((now, frees)))
        && top.is_timed
        && run::audit_is(top.audit)
    {
        (top.owner.get()).add_time(now.duration_since(then), frees.wrapping_sub(earlier_frees));
    }
}

/// Charges an owner with this thread's allocations until it is dropped.
#[derive(Debug)]
pub(crate) struct Entered {
    audit: u32,
    serial: u64,
    outer_run: Option<run::Outer>,
    stays_on_its_thread: PhantomData<*const ()>,
}

/// If `is_a_system`, worker threads charge `owner` too. If `stack_base` is given, stacks that are
/// recorded on this thread are cut off there.
pub(crate) fn enter(
    audit: u32,
    owner: OwnerId,
    is_a_system: bool,
    stack_base: Option<usize>,
) -> Option<Entered> {
    if top().audit != audit {
        DEPTH.set(0);
    }
    let (depth, serial) = (DEPTH.get(), SERIAL.replace(SERIAL.get() + 1));
    if depth >= MAX_DEPTH && !is_a_system {
        return None;
    }
    settle();
    let began_for_a_system = was_started_by_the_running_system();
    let is_in_a_task = began_for_a_system || threads::is_a_worker(audit) && run::number() != 0;
    let zone = OpenZone {
        is_timed: is_a_system || top().is_timed || !is_in_a_task,
        serial,
        audit,
        owner,
        began_for_a_system,
        stack_base: stack_base.unwrap_or(top().stack_base),
    };
    ZONES.with(|zones| zones.get(depth).map(|slot| slot.set(zone)))?;
    DEPTH.set(depth + 1);
    let outer_run = is_a_system.then(|| {
        threads::note_system(audit);
        run::begin(owner, tally::calls_on_this_thread())
    });
    clear_cache();
    Some(Entered {
        audit,
        serial,
        outer_run,
        stays_on_its_thread: PhantomData,
    })
}

impl Drop for Entered {
    fn drop(&mut self) {
        compiler_fence(SeqCst);
        settle();
        ZONES.with(|zones| {
            let open = &zones[..DEPTH.get()];
            match open
                .iter()
                .rposition(|zone| zone.get().serial == self.serial)
            {
                // A system ends the zones that it left open.
                Some(place) if self.outer_run.is_some() => DEPTH.set(place),
                Some(place) => {
                    (open[place..].windows(2)).for_each(|pair| pair[0].set(pair[1].get()));
                    DEPTH.set(open.len() - 1);
                }
                None => {}
            }
        });
        if let Some(outer) = self.outer_run.take_if(|_| run::audit_is(self.audit)) {
            outer.resume();
        }
        clear_cache();
    }
}

/// Makes this thread a worker, and has workers charge `owner` while no system is running.
pub(crate) fn rest_with(audit: u32, owner: OwnerId) {
    threads::note_system(audit);
    run::rest_with(owner);
    clear_cache();
}

/// Marks the calling thread, for the rest of its life, as one that works apart from the frame: a
/// loader or an audio mixer. Never mark a thread that may run a system's tasks.
///
/// Its allocations still count in every total, but an audit charges them to no system, and does not
/// advise moving them to a frame's arena.
pub fn mark_background_thread() {
    threads::mark_background();
    clear_cache();
}

/// Charges what this thread allocates during `work` to the audit's own row. An engine's integration
/// uses it for its bookkeeping, so that the game is not blamed for being watched.
pub fn as_the_audit<R>(work: impl FnOnce() -> R) -> R {
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            compiler_fence(SeqCst);
            IS_THE_AUDIT.set(self.0);
            compiler_fence(SeqCst);
        }
    }

    let _restore = Restore(IS_THE_AUDIT.replace(true));
    clear_cache();
    work()
}
