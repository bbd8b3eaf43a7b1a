//! Each thread's role, and the row that it has under its own name.

use std::{
    cell::Cell,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
};

use arrayvec::{ArrayString, ArrayVec};

use super::{
    lock::SpinLock,
    owners::{self, OwnerId},
    run, tally,
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// It runs the tasks of whichever system is running.
    Worker,
    /// It works for no system. Without a [`SORTER`], that is every thread.
    Independent,
    /// It could be either.
    Unknown,
}

thread_local! {
    static IS_BACKGROUND: Cell<bool> = const { Cell::new(false) };
    /// The audit in which this thread was found to be a worker.
    static WORKER_IN: Cell<u32> = const { Cell::new(0) };
    /// An audit's number, and this thread's row in that audit.
    static ROW: Cell<(u32, OwnerId)> = const { Cell::new((0, OwnerId::OTHER_THREADS)) };
    static NUMBER: Cell<u64> = const { Cell::new(0) };
}

/// Says whether the calling thread is a worker.
pub(super) static SORTER: SpinLock<Option<fn() -> bool>> = SpinLock::new(None);
pub(super) static ROWS: SpinLock<ArrayVec<ThreadRow, 256>> = SpinLock::new(ArrayVec::new_const());
/// Once there are this many rows, no more are given to single threads that have no name.
const ROWS_FOR_UNNAMED: usize = 64;

/// The row of all threads of one name.
#[derive(Clone, Copy)]
pub(crate) struct ThreadRow {
    pub(crate) name: ArrayString<48>,
    /// Tells apart threads of unknown role that have no name. It is 0 for every other.
    pub(crate) number: u64,
    pub(crate) is_background: bool,
    pub(crate) owner: OwnerId,
}

pub(super) fn reset() {
    *SORTER.lock() = None;
    ROWS.lock().clear();
}

pub(crate) fn sort_by(is_worker: fn() -> bool) {
    if SORTER.lock().replace(is_worker).is_none() && run::audit().is_some() {
        // Threads have cached their roles under the audit's number, so it takes a new one.
        run::begin_audit();
    }
}

pub(super) fn mark_background() {
    IS_BACKGROUND.set(true);
    ROW.take();
}

/// Whether the calling thread has been [marked](crate::mark_background_thread) as a background one.
#[must_use]
pub fn is_background_thread() -> bool {
    IS_BACKGROUND.get()
}

/// Notes that this thread runs systems. That makes it a worker, if threads are being sorted.
pub(super) fn note_system(audit: u32) {
    if WORKER_IN.get() != audit && SORTER.lock().is_some() {
        WORKER_IN.set(audit);
    }
}

pub(super) fn is_a_worker(audit: u32) -> bool {
    WORKER_IN.get() == audit && !is_background_thread()
}

/// This may run the sorter, which may allocate.
pub(super) fn role(audit: u32) -> Role {
    /// A panic must not leave the allocator, and one that reaches an `extern "C"` function aborts.
    extern "C" fn ask(is_worker: &fn() -> bool) -> bool {
        is_worker()
    }

    if WORKER_IN.get() != audit && !is_background_thread() {
        // An exiting thread can no longer be asked for its name.
        let Some((sorter, _)) = { *SORTER.lock() }.zip(tally::thread_birth()) else {
            return Role::Independent;
        };
        if ask(&sorter) {
            WORKER_IN.set(audit);
        }
    }
    match (is_background_thread(), WORKER_IN.get() == audit) {
        (true, _) => Role::Independent,
        (false, true) => Role::Worker,
        (false, false) => Role::Unknown,
    }
}

/// The owner of this thread's own row.
pub(super) fn row(audit: u32, role: Role) -> OwnerId {
    if ROW.get().0 != audit {
        ROW.set((audit, find_row(role).unwrap_or(OwnerId::OTHER_THREADS)));
    }
    ROW.get().1
}

fn find_row(role: Role) -> Option<OwnerId> {
    tally::thread_birth()?;
    // The standard library promises that this does not call the global allocator.
    let thread = thread::current();
    let name = thread.name().unwrap_or_default();
    let name = ArrayString::from(&name[..name.floor_char_boundary(48)]).ok()?;
    let stands_alone = name.is_empty() && role == Role::Unknown;
    let key = (
        name,
        if stands_alone { number() } else { 0 },
        is_background_thread(),
    );

    let mut rows = ROWS.lock();
    if let Some(row) = (rows.iter()).find(|row| (row.name, row.number, row.is_background) == key) {
        return Some(row.owner);
    }
    if rows.is_full() || stands_alone && rows.len() >= ROWS_FOR_UNNAMED {
        return None;
    }
    let (owner, (name, number, is_background)) = (owners::create()?, key);
    rows.push(ThreadRow {
        name,
        number,
        is_background,
        owner,
    });
    Some(owner)
}

/// The rows so far are numbered from 0, in the order in which they were made.
pub(crate) fn nth_row(index: usize) -> Option<ThreadRow> {
    ROWS.lock().get(index).copied()
}

/// A number that no other thread has had.
pub(super) fn number() -> u64 {
    static THREADS: AtomicU64 = AtomicU64::new(0);
    if NUMBER.get() == 0 {
        NUMBER.set(THREADS.fetch_add(1, Relaxed) + 1);
    }
    NUMBER.get()
}
