//! Walks the calling thread's stack, and caches the result so that the same stack need not be
//! unwound twice.
//!
//! The unwinder costs about 200 ns for each stack frame, and a game takes the same few hundred
//! paths to the allocator in every game frame. On x86-64 each call leaves its return address on the
//! stack, and the function that it returns to has a stack frame of a fixed size. So the return
//! addresses read so far, a *prefix* of the stack, determine where the next one is. [`Paths`] maps
//! each prefix to that position or, if the prefix is a whole stack, to the stack's number.
#![expect(unsafe_code, reason = "unwinds without a lock")]

use arrayvec::ArrayVec;

use super::{table::Table, thread_stack::StackAbove};

/// Deep enough to reach a game's code from inside a graphics library, in a debug build.
const MAX_FRAMES: usize = 96;
/// Past this many prefixes, which take 32 MiB, the cache is cleared and refills.
const MAX_PREFIXES: usize = 1_500_000;

#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub(super) return_address: usize,
    /// The stack pointer of the function that it returns to, or 0 if the platform does not say.
    stack_pointer: usize,
}

pub(super) type Frames = ArrayVec<Frame, MAX_FRAMES>;

/// The frames between the addresses `top` and `base`, innermost first.
#[inline(never)]
pub(super) fn unwind(top: usize, base: usize) -> Frames {
    let mut frames = Frames::new();
    let visit = |frame: &backtrace::Frame| {
        let frame = Frame {
            return_address: frame.ip().expose_provenance(),
            stack_pointer: frame.sp().addr(),
        };
        // On a coroutine's own stack, `base` can lie below `top`.
        let is_past_the_system = frame.stack_pointer > base && base > top;
        let is_our_own = frames.is_empty() && (1..=top).contains(&frame.stack_pointer);
        is_our_own
            || frame.return_address != 0 && !is_past_the_system && frames.try_push(frame).is_ok()
    };
    if cfg!(all(windows, target_pointer_width = "32")) {
        backtrace::trace(visit);
    } else {
        // SAFETY: only dbghelp, the unwinder on 32-bit Windows, needs calls to be serialised, and
        // that platform takes the other branch.
        unsafe { backtrace::trace_unsynchronized(visit) };
    }
    frames
}

/// Folds a word into a hash. The result is never 0, so it can be a key in a [`Table`].
#[inline]
pub(super) fn mix(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash ^ word) * 0xd6e8_feb8_6659_fd93;
    ((product >> 64) as u64 ^ product as u64).max(1)
}

/// Where a walk starts. Paths are learnt for one thread, one depth and one owner.
#[derive(Clone, Copy)]
pub(super) struct Start {
    /// The address of a local variable in the function that starts the walk.
    pub(super) top: usize,
    pub(super) thread: u64,
    pub(super) owner: u32,
}

impl Start {
    fn key(self) -> u64 {
        let words = [self.thread, self.top as u64, self.owner.into()];
        words.into_iter().fold(0x243f_6a88_85a3_08d3, mix)
    }
}

pub(super) struct Paths {
    /// A key is the hash of a start and the return addresses so far. Its value is
    /// `[offset of the next return address from the top, 0]`, or `[0, number]` for a finished
    /// stack.
    steps: Table,
    len: usize,
}

impl Paths {
    pub(super) const fn new() -> Self {
        Self {
            steps: Table::new(),
            len: 0,
        }
    }

    /// The number that [`learn`](Self::learn) was given for the current call stack, if it is known.
    #[inline]
    pub(super) fn recognise(&self, start: Start, live: &StackAbove<'_>) -> Option<u32> {
        let mut key = start.key();
        loop {
            let step = self.steps.get(key)?;
            match [(step >> 32) as u32, step as u32] {
                [0, stack] => return Some(stack),
                // If a stack frame varies in size, this word may not be a return address. The key
                // then matches no step, and the lookup fails.
                [offset, _] => key = mix(key, live.word(offset as usize)?),
            }
        }
    }

    /// Records where each return address in `frames` lies, so that `recognise` gives `stack` for
    /// them. `frames` must just have been unwound from `start`.
    pub(super) fn learn(
        &mut self,
        start: Start,
        live: &StackAbove<'_>,
        frames: &Frames,
        stack: u32,
    ) -> Option<()> {
        if self.len > MAX_PREFIXES {
            *self = Self::new();
        }
        let mut key = start.key();
        for frame in frames {
            let place = frame.stack_pointer.checked_sub(size_of::<usize>())?;
            let offset = place.checked_sub(start.top).filter(|&offset| offset > 0)?;
            if live.word(offset)? != frame.return_address as u64 {
                return None;
            }
            self.set(key, [u32::try_from(offset).ok()?, 0])?;
            key = mix(key, frame.return_address as u64);
        }
        self.set(key, [0, stack])
    }

    fn set(&mut self, key: u64, [offset, stack]: [u32; 2]) -> Option<()> {
        let step = u64::from(offset) << 32 | u64::from(stack);
        self.len += usize::from(self.steps.get(key).is_none());
        self.steps.insert(key, step).then_some(())
    }
}
