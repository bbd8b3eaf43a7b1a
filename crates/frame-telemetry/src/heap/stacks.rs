//! The distinct stacks that have allocated, as raw addresses. Each has an owner of its own.

use std::{
    hint::black_box,
    ops::Range,
    sync::atomic::{
        AtomicBool, AtomicUsize,
        Ordering::{Relaxed, SeqCst},
    },
};

use arrayvec::ArrayVec;

use super::{
    charge,
    list::{self, List},
    lock::SpinLock,
    owners::{self, OwnerId},
    paths::{Paths, Start, mix},
    spare_stack,
    table::Table,
    thread_stack::{self, StackAbove},
    threads,
    unwind::{self, Frame, Frames, MAX_FRAMES},
};

/// The most stacks recorded. Past it, a new stack's allocations are charged only to their row, and
/// the report says that sites are missing.
const MAX_STACKS: usize = 250_000;
/// Past this many stacks with recursion in them, a new one is cut off where it first recurses.
const MAX_WHOLE_RECURSIVE: usize = 20_000;
/// The most stacks with recursion in them, so that they leave room for the rest.
const MAX_RECURSIVE: usize = 50_000;
/// With less stack left than this, the unwinder runs on a spare one.
const ROOM_TO_UNWIND: usize = 32 << 10;

static RECORDING: AtomicBool = AtomicBool::new(false);
static LOST_A_STACK: AtomicBool = AtomicBool::new(false);
/// How many threads are in the unwinder or are reading symbols. Both take locks of their own.
static UNWINDING: AtomicUsize = AtomicUsize::new(0);
/// Set in a child that was forked while another thread may have held such a lock.
static UNWINDER_IS_STUCK: AtomicBool = AtomicBool::new(false);
static STORE: SpinLock<Store> = SpinLock::new(Store::new());

/// What one stack has allocated, up to the last frame that ended.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Totals {
    pub(crate) allocations: u64,
    pub(crate) bytes: u64,
    pub(crate) last_frame: u64,
    pub(crate) last_frame_bytes: u64,
    pub(crate) worst_frame_bytes: u64,
    pub(crate) temporary: u64,
    pub(crate) growth_bytes: i64,
    pub(crate) live_bytes: i64,
}

struct Stack {
    owner: OwnerId,
    /// The owner that would have been charged if stacks were not recorded.
    charged: OwnerId,
    addresses: Range<usize>,
    totals: Totals,
}

struct Store {
    stacks: List<Stack>,
    addresses: List<usize>,
    /// From the hash of an owner and a stack's addresses to that stack's own owner.
    known: Table,
    paths: Paths,
    /// How many of `stacks` had recursion in them.
    recursive: usize,
}

impl Store {
    const fn new() -> Self {
        Self {
            stacks: list::empty(),
            addresses: list::empty(),
            known: Table::new(),
            paths: Paths::new(),
            recursive: 0,
        }
    }

    /// Every path through a recursive function is another stack, so only each function's innermost
    /// frame is kept. The site is among those.
    fn find_or_add(&mut self, charged: OwnerId, frames: &Frames) -> Option<OwnerId> {
        let appears_in = |others: &[Frame], frame: &Frame| {
            others.iter().any(|other| other.function == frame.function)
        };
        let is_innermost = |&index: &usize| !appears_in(&frames[..index], &frames[index]);
        let kept: ArrayVec<_, MAX_FRAMES> = (0..frames.len()).filter(is_innermost).collect();
        let addresses = kept.iter().map(|&index| frames[index].return_address);
        if kept.len() == frames.len() {
            return self.owner_of(charged, addresses, true);
        }

        let known = self.stacks.len();
        let has_room = self.recursive < MAX_WHOLE_RECURSIVE;
        let owner = self
            .owner_of(charged, addresses.clone(), has_room)
            .or_else(|| {
                let recurs = |&index: &usize| appears_in(&frames[index + 1..], &frames[index]);
                let inner = addresses.take(kept.iter().position(recurs)? + 1);
                self.owner_of(charged, inner, self.recursive < MAX_RECURSIVE)
            });
        self.recursive += self.stacks.len() - known;
        owner
    }

    fn owner_of(
        &mut self,
        charged: OwnerId,
        addresses: impl Iterator<Item = usize> + Clone,
        may_add: bool,
    ) -> Option<OwnerId> {
        let seed = mix(0x1319_8a2e_0370_7344, charged.to_bits().into());
        let key = (addresses.clone()).fold(seed, |key, address| mix(key, address as u64));
        if let Some(owner) = self.known.get(key) {
            return Some(OwnerId::from_bits(owner as u32));
        }
        if !may_add || self.stacks.len() == MAX_STACKS {
            return None;
        }
        let start = self.addresses.len();
        for address in addresses {
            list::try_push(&mut self.addresses, address)?;
        }
        let owner = owners::create()?;
        owner.get().set_parent(charged);
        list::try_push(
            &mut self.stacks,
            Stack {
                owner,
                charged,
                addresses: start..self.addresses.len(),
                totals: Totals::default(),
            },
        )?;
        self.known.insert(key, owner.to_bits().into());
        Some(owner)
    }
}

pub(crate) fn start() {
    thread_stack::prepare();
    RECORDING.store(true, Relaxed);
}

#[cfg(unix)]
pub(super) fn lock() -> &'static SpinLock<impl Sized> {
    &STORE
}

/// Call it in a child of `fork`.
#[cfg(unix)]
pub(crate) fn after_fork() {
    UNWINDER_IS_STUCK.fetch_or(UNWINDING.load(SeqCst) > 0, Relaxed);
}

/// Runs `work`, which reads symbols, unless a fork has left their locks held for good.
pub(crate) fn reading_symbols<R>(work: impl FnOnce() -> R) -> Option<R> {
    if UNWINDER_IS_STUCK.load(Relaxed) {
        return None;
    }
    UNWINDING.fetch_add(1, SeqCst);
    let result = work();
    UNWINDING.fetch_sub(1, SeqCst);
    Some(result)
}

pub(super) fn stop() {
    RECORDING.store(false, Relaxed);
    *STORE.lock() = Store::new();
    LOST_A_STACK.store(false, Relaxed);
}

#[inline(always)]
pub(crate) fn are_recorded() -> bool {
    RECORDING.load(Relaxed)
}

pub(crate) fn are_complete() -> bool {
    !LOST_A_STACK.load(Relaxed)
}

/// The owner for the current call stack, given that `charged` is the owner being charged.
#[inline(never)]
pub(super) fn owner_for_this_stack(charged: OwnerId) -> OwnerId {
    // The audit allocates while it holds the lock on `STORE`, so locking here would deadlock.
    if charged == OwnerId::AUDIT {
        return charged;
    }
    let marker = 0_u8;
    let start = Start {
        top: black_box(&raw const marker).addr(),
        frame_pointer: thread_stack::frame_pointer(),
        thread: threads::number(),
        owner: charged.to_bits(),
    };
    let live = StackAbove::new(&marker);
    let recognised = (live.as_ref()).and_then(|live| STORE.lock().paths.recognise(start, live));
    let owner = match recognised {
        Some(owner) => OwnerId::from_bits(owner),
        None => owner_for_a_new_stack(start, live),
    };
    // Prevents a tail call, which would pop this stack frame while the walk still starts from
    // `marker`.
    black_box(&marker);
    owner
}

/// This may be running on a small stack, so it leaves all large variables to `unwind_and_learn`.
#[cold]
#[inline(never)]
fn owner_for_a_new_stack(start: Start, live: Option<StackAbove<'_>>) -> OwnerId {
    let owner = if UNWINDER_IS_STUCK.load(Relaxed) {
        None
    } else if thread_stack::has_room(start.top, ROOM_TO_UNWIND) {
        Some(unwind_and_learn(start, live, 0..0))
    } else {
        spare_stack::run(|spare| unwind_and_learn(start, live, spare))
    };
    owner.unwrap_or_else(|| lose_this_stack(start))
}

fn lose_this_stack(start: Start) -> OwnerId {
    LOST_A_STACK.store(true, Relaxed);
    OwnerId::from_bits(start.owner)
}

#[inline(never)]
fn unwind_and_learn(start: Start, live: Option<StackAbove<'_>>, spare: Range<usize>) -> OwnerId {
    UNWINDING.fetch_add(1, SeqCst);
    let frames = charge::as_the_audit(|| unwind::unwind(start.top, charge::stack_base(), spare));
    UNWINDING.fetch_sub(1, SeqCst);
    let mut store = STORE.lock();
    let owner = store.find_or_add(OwnerId::from_bits(start.owner), &frames);
    let owner = owner.unwrap_or_else(|| lose_this_stack(start));
    if let Some(live) = live {
        store.paths.learn(start, &live, &frames, owner.to_bits());
    }
    owner
}

/// Adds each stack's counts to its totals, and to its `charged` owner.
pub(crate) fn collect() {
    for stack in &mut STORE.lock().stacks {
        let counts = stack.owner.get().take();
        (stack.totals.last_frame, stack.totals.last_frame_bytes) =
            (counts.allocations, counts.bytes);
        if counts.allocations | counts.bytes | counts.freed_bytes | counts.temporary != 0 {
            stack.charged.get().add(counts);
            let totals = &mut stack.totals;
            totals.allocations += counts.allocations;
            totals.bytes = totals.bytes.saturating_add(counts.bytes);
            totals.worst_frame_bytes = totals.worst_frame_bytes.max(counts.bytes);
            totals.temporary += counts.temporary;
            totals.growth_bytes += counts.growth();
            totals.live_bytes += counts.growth();
        }
    }
}

/// The allocations not yet collected, of the stacks under the owners that are wanted.
pub(crate) fn uncollected(is_wanted: impl Fn(OwnerId) -> bool) -> u64 {
    let store = STORE.lock();
    let wanted = store.stacks.iter().filter(|stack| is_wanted(stack.charged));
    wanted.map(|stack| stack.owner.get().uncollected().0).sum()
}

/// Forgets all totals but the live bytes.
pub(crate) fn clear() {
    for stack in &mut STORE.lock().stacks {
        stack.totals = Totals {
            live_bytes: stack.totals.live_bytes,
            ..Totals::default()
        };
    }
}

/// Visits each stack's own owner, the owner that it is charged to, and its totals. `visit` may
/// allocate only as the audit.
pub(crate) fn for_each(mut visit: impl FnMut(OwnerId, OwnerId, &Totals)) {
    for stack in &STORE.lock().stacks {
        visit(stack.owner, stack.charged, &stack.totals);
    }
}

/// A copy of one stack's figures.
#[derive(Clone, Copy)]
pub(crate) struct Recorded {
    /// Stacks are numbered from 0, in the order in which they were met.
    pub(crate) number: usize,
    pub(crate) owner: OwnerId,
    pub(crate) charged: OwnerId,
    pub(crate) totals: Totals,
}

/// Copies out the stacks that have anything to show. Every allocation needs the store's lock, so
/// this holds it for only a few stacks at a time.
pub(crate) fn recorded() -> Vec<Recorded> {
    const BATCH: usize = 64;
    let len = STORE.lock().stacks.len();
    let mut recorded = Vec::with_capacity(len);
    for first in (0..len).step_by(BATCH) {
        let store = STORE.lock();
        for (number, stack) in (first..len.min(first + BATCH)).zip(store.stacks.iter().skip(first))
        {
            let totals = stack.totals;
            if totals.allocations > 0 || totals.live_bytes != 0 || totals.growth_bytes != 0 {
                recorded.push(Recorded {
                    number,
                    owner: stack.owner,
                    charged: stack.charged,
                    totals,
                });
            }
        }
    }
    recorded
}

/// The return addresses of the stack with this number, innermost first.
pub(crate) fn addresses(number: usize) -> Option<ArrayVec<usize, MAX_FRAMES>> {
    let store = STORE.lock();
    let range = store.stacks.get(number)?.addresses.clone();
    store.addresses[range].try_into().ok()
}
