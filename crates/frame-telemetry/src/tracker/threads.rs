//! Which owner the calling thread's allocations go to: the running system's, or a fixed one.

use std::{
    cell::Cell,
    sync::atomic::{
        AtomicBool, AtomicU32, AtomicU64,
        Ordering::{Relaxed, SeqCst},
    },
    thread,
};

use arrayvec::{ArrayString, ArrayVec};

use super::{lock::SpinLock, owners::OwnerId};
use crate::counter::thread_birth;

/// Whether a thread works for the running system, as told to
/// [`Auditor::sort_threads`](crate::Auditor::sort_threads).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ThreadRole {
    /// It runs systems' tasks, so the running system is charged for it.
    Worker,
    /// It works apart from the frame, so it goes in the row of background threads.
    Background,
    /// It could be either. It goes in the background row too, and what it allocates during a system
    /// is noted in that system's [`overlapped`](crate::AuditRow::overlapped). A thread that a
    /// system starts is charged to that system until the system returns.
    Unknown,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Unsorted,
    Worker,
    Background,
    /// For as long as it does the audit's own work.
    Audit,
}

thread_local! {
    static ROLE: Cell<Role> = const { Cell::new(Role::Unsorted) };
    /// Whether the thread works apart from the frame. `ROLE` hides that during the audit's work.
    static IS_BACKGROUND: Cell<bool> = const { Cell::new(false) };
    /// An address in the stack frame that entered the running system, at which recorded stacks are
    /// cut off. `usize::MAX` if there is none.
    static STACK_BASE: Cell<usize> = const { Cell::new(usize::MAX) };
    static NUMBER: Cell<u64> = const { Cell::new(0) };
}

/// The owner that workers charge.
static CURRENT: AtomicU32 = AtomicU32::new(0);
/// A unique number for the system run in progress, or 0 if there is none.
static RUN: AtomicU64 = AtomicU64::new(0);
static RUN_HAS_ALLOCATED: AtomicBool = AtomicBool::new(false);
/// Gives runs and threads their numbers.
static LAST_NUMBER: AtomicU64 = AtomicU64::new(0);

static SORTER: SpinLock<Option<fn() -> ThreadRole>> = SpinLock::new(None);
/// Set while the auditor waits between frames, when no system can be running.
static PAUSED: AtomicBool = AtomicBool::new(false);
static STRANGERS: SpinLock<ArrayVec<Stranger, 64>> = SpinLock::new(ArrayVec::new_const());

/// A thread of unknown role that has allocated. Threads of one name share an entry, and the last
/// entry stands for all that found no room.
#[derive(Clone, Copy)]
pub(crate) struct Stranger {
    pub(crate) name: ArrayString<48>,
    number: u64,
    /// It allocated while `PAUSED` was set, so it was not working for a system.
    pub(crate) works_alone: bool,
    /// It has allocated during a system, since the audit was last cleared.
    pub(crate) has_overlapped: bool,
}

pub(super) fn reset() {
    CURRENT.store(OwnerId::OUTSIDE.to_bits(), Relaxed);
    RUN.store(0, Relaxed);
    *SORTER.lock() = None;
    STRANGERS.lock().clear();
}

pub(crate) fn sort_by(sorter: fn() -> ThreadRole) {
    *SORTER.lock() = Some(sorter);
    become_a_worker();
}

fn become_a_worker() {
    if ROLE.get() == Role::Unsorted {
        ROLE.set(Role::Worker);
    }
}

pub(crate) fn mark_background() {
    IS_BACKGROUND.set(true);
    if ROLE.get() != Role::Audit {
        ROLE.set(Role::Background);
    }
}

pub(crate) fn is_background() -> bool {
    IS_BACKGROUND.get()
}

pub(crate) fn current() -> OwnerId {
    OwnerId::from_bits(CURRENT.load(Relaxed))
}

pub(crate) fn current_run() -> u64 {
    RUN.load(Relaxed)
}

/// Sets the owner to charge between systems. It does nothing while a system is running.
pub(crate) fn rest_with(owner: OwnerId) {
    if current_run() == 0 {
        CURRENT.store(owner.to_bits(), SeqCst);
    }
}

/// Whether a worker has allocated since the last call. Call it only between systems.
pub(crate) fn take_has_allocated() -> bool {
    RUN_HAS_ALLOCATED.swap(false, Relaxed)
}

pub(crate) fn set_paused(paused: bool) {
    PAUSED.store(paused, SeqCst);
}

pub(crate) fn forget_overlaps() {
    for stranger in STRANGERS.lock().iter_mut() {
        stranger.has_overlapped = false;
    }
}

pub(crate) fn strangers() -> ArrayVec<Stranger, 64> {
    STRANGERS.lock().clone()
}

#[cfg(feature = "call-sites")]
pub(super) fn stack_base() -> usize {
    STACK_BASE.get()
}

/// A number that no other thread has had.
pub(super) fn number() -> u64 {
    if NUMBER.get() == 0 {
        NUMBER.set(LAST_NUMBER.fetch_add(1, Relaxed) + 1);
    }
    NUMBER.get()
}

/// What [`enter`] replaced.
#[derive(Debug)]
pub(crate) struct Outer {
    owner: OwnerId,
    run: u64,
    has_allocated: bool,
    stack_base: usize,
}

/// Makes worker threads charge `owner`. If `stack_base` is given, stacks recorded on this thread
/// are cut off there.
pub(crate) fn enter(owner: OwnerId, stack_base: Option<usize>) -> Outer {
    become_a_worker();
    Outer {
        stack_base: STACK_BASE.replace(stack_base.unwrap_or(STACK_BASE.get())),
        has_allocated: RUN_HAS_ALLOCATED.swap(false, Relaxed),
        run: RUN.swap(LAST_NUMBER.fetch_add(1, Relaxed) + 1, Relaxed),
        owner: OwnerId::from_bits(CURRENT.swap(owner.to_bits(), SeqCst)),
    }
}

impl Outer {
    pub(crate) fn restore(&self) {
        CURRENT.store(self.owner.to_bits(), SeqCst);
        RUN.store(self.run, Relaxed);
        RUN_HAS_ALLOCATED.store(self.has_allocated, Relaxed);
        STACK_BASE.set(self.stack_base);
    }
}

/// Charges what this thread allocates during `work` to the audit itself.
pub(crate) fn as_the_audit<R>(work: impl FnOnce() -> R) -> R {
    struct Restore(Role);

    impl Drop for Restore {
        fn drop(&mut self) {
            std::sync::atomic::compiler_fence(SeqCst);
            ROLE.set(self.0);
            if is_background() {
                mark_background();
            }
        }
    }

    let _restore = Restore(ROLE.replace(Role::Audit));
    // The compiler may assume that an allocation does not read `ROLE`. The fences keep it from
    // moving the writes to `ROLE` past the allocations in `work`.
    std::sync::atomic::compiler_fence(SeqCst);
    work()
}

#[inline(always)]
pub(super) fn is_a_worker() -> bool {
    ROLE.get() == Role::Worker
}

#[inline(always)]
pub(super) fn note_a_workers_call() {
    RUN_HAS_ALLOCATED.store(true, Relaxed);
}

pub(super) fn owner() -> OwnerId {
    match ROLE.get() {
        Role::Audit => OwnerId::AUDIT,
        Role::Background => OwnerId::BACKGROUND,
        Role::Worker => {
            note_a_workers_call();
            current()
        }
        Role::Unsorted => {
            let sorter = *SORTER.lock();
            sorter.map_or_else(current, sort_this_thread)
        }
    }
}

fn sort_this_thread(sorter: fn() -> ThreadRole) -> OwnerId {
    /// A panic must not leave the allocator, and one that reaches an `extern "C"` function aborts.
    extern "C" fn ask(question: &mut impl FnMut()) {
        as_the_audit(question);
    }

    // An exiting thread can no longer be asked for its name.
    let Some(birth) = thread_birth() else {
        return OwnerId::BACKGROUND;
    };
    let mut role = ThreadRole::Unknown;
    ask(&mut || role = sorter());
    match role {
        ThreadRole::Worker => ROLE.set(Role::Worker),
        ThreadRole::Background => mark_background(),
        // Starting a thread allocates, so a system that has not allocated did not start this one.
        ThreadRole::Unknown
            if birth != 0 && birth == current_run() && RUN_HAS_ALLOCATED.load(Relaxed) => {}
        ThreadRole::Unknown => {
            ask(&mut note_stranger);
            current().get().add_overlap();
            return OwnerId::BACKGROUND;
        }
    }
    match role {
        ThreadRole::Background => OwnerId::BACKGROUND,
        _ => current(),
    }
}

fn note_stranger() {
    // The standard library promises that this does not call the global allocator.
    let thread = thread::current();
    let name = thread.name().unwrap_or_default();
    let mut new = Stranger {
        name: ArrayString::from(&name[..name.floor_char_boundary(48)]).unwrap_or_default(),
        number: if name.is_empty() { number() } else { 0 },
        works_alone: PAUSED.load(SeqCst),
        has_overlapped: current_run() != 0,
    };
    let mut strangers = STRANGERS.lock();
    let is_same = |known: &&mut Stranger| (known.name, known.number) == (new.name, new.number);
    if let Some(known) = strangers.iter_mut().find(is_same) {
        known.works_alone |= new.works_alone;
        known.has_overlapped |= new.has_overlapped;
        return;
    }
    if strangers.remaining_capacity() == 1 {
        (new.name, new.number, new.works_alone) = (ArrayString::new(), 0, false);
    }
    if let (Err(_), Some(rest)) = (strangers.try_push(new), strangers.last_mut()) {
        rest.has_overlapped |= new.has_overlapped;
    }
}
