//! Recognises a stack that has been unwound before, on x86-64 Linux.
//!
//! The unwinder costs about 200 ns for each stack frame, and a game takes the same few hundred
//! paths to the allocator in every game frame. Each call leaves its return address on the stack, and
//! the return addresses read so far, a *prefix* of the stack, determine how to find the next one.
//! [`Paths`] maps each prefix to that [`Step`].
//!
//! Most functions have a stack frame of a fixed size, so the next address is at a fixed place. One
//! that realigns its stack or calls `alloca` does not, and that place may hold a return address
//! that an earlier call left behind. Such a function always keeps a frame pointer, so the walk
//! follows the frame pointer of every function that has one.

use super::{
    table::Table,
    thread_stack::StackAbove,
    unwind::{Frame, Frames},
};

/// Past this many prefixes, which take 32 MiB, the cache is cleared and refills.
const MAX_PREFIXES: usize = 1_500_000;
const WORD: usize = size_of::<usize>();
/// A function starts by pushing the registers that it must preserve, of which there are this many.
const SAVED_REGISTERS: usize = 6;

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
    /// `rbp` in that function.
    pub(super) frame_pointer: usize,
    pub(super) thread: u64,
    pub(super) owner: u32,
}

impl Start {
    fn key(self) -> u64 {
        let words = [self.thread, self.top as u64, self.owner.into()];
        words.into_iter().fold(0x243f_6a88_85a3_08d3, mix)
    }
}

/// What follows a prefix. Offsets are from the start's `top`.
#[derive(Clone, Copy)]
enum Step {
    /// The next return address is at this offset.
    Fixed(u32),
    /// It is just above where the frame pointer points that is saved at this offset.
    BySavedPointer(u32),
    /// It is just above where the start's own frame pointer points.
    ByFirstPointer,
    /// The prefix is the whole of the stack with this number.
    End(u32),
}

impl Step {
    fn to_bits(self) -> u64 {
        let (kind, number) = match self {
            Self::Fixed(offset) => (0, offset),
            Self::BySavedPointer(offset) => (1, offset),
            Self::ByFirstPointer => (2, 0),
            Self::End(stack) => (3, stack),
        };
        kind << 32 | u64::from(number)
    }

    #[inline]
    fn from_bits(bits: u64) -> Self {
        match bits >> 32 {
            0 => Self::Fixed(bits as u32),
            1 => Self::BySavedPointer(bits as u32),
            2 => Self::ByFirstPointer,
            _ => Self::End(bits as u32),
        }
    }

    /// Reads the next return address, and gives it with the key of the longer prefix.
    #[inline]
    fn take(self, key: u64, start: Start, live: &StackAbove<'_>) -> Option<(u64, u64)> {
        let frame_pointer = match self {
            Self::Fixed(offset) => {
                let address = live.word(offset as usize)?;
                return Some((address, mix(key, address)));
            }
            Self::BySavedPointer(offset) => live.word(offset as usize)? as usize,
            Self::ByFirstPointer => start.frame_pointer,
            Self::End(_) => return None,
        };
        let offset = frame_pointer.wrapping_add(WORD).wrapping_sub(start.top);
        let address = live.word(offset)?;
        // Later offsets depend on this frame's size, so the key does too.
        Some((address, mix(mix(key, offset as u64), address)))
    }
}

pub(super) struct Paths {
    /// From the hash of a start and a prefix to a step.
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
            match Step::from_bits(self.steps.get(key)?) {
                Step::End(stack) => return Some(stack),
                step => (_, key) = step.take(key, start, live)?,
            }
        }
    }

    /// Records how to find each return address in `frames`, so that `recognise` gives `stack` for
    /// them. `frames` must just have been unwound from `start`. It stops at a frame whose layout it
    /// does not know, and such a stack is unwound every time.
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
        let offset_of = |address: usize| u32::try_from(address.checked_sub(start.top)?).ok();
        let word_at = |address: usize| live.word(address.checked_sub(start.top)?);
        let mut key = start.key();
        // `rbp` in the function that `frame` called, and the step that would find and follow it.
        let (mut pointer, mut by_pointer) = (start.frame_pointer, Some(Step::ByFirstPointer));
        for frame in frames {
            let Frame {
                return_address,
                stack_pointer,
                frame_pointer,
                ..
            } = *frame;
            let place = stack_pointer.checked_sub(WORD)?;
            let above_the_pointer = pointer.wrapping_add(WORD);
            let step = if above_the_pointer == place {
                by_pointer?
            } else if above_the_pointer < place
                && word_at(above_the_pointer) == Some(return_address as u64)
            {
                // GCC may realign the stack first, and make a frame with a copy of the address.
                return None;
            } else {
                Step::Fixed(offset_of(place)?)
            };
            let (address, next_key) = step.take(key, start, live)?;
            if address != return_address as u64 {
                return None;
            }
            self.set(key, step)?;
            key = next_key;

            // A callee that changed `rbp` pushed its caller's, just below the return address.
            if frame_pointer != pointer {
                let mut pushed = (1..=SAVED_REGISTERS).map(|nth| place.wrapping_sub(nth * WORD));
                let saved = pushed.find(|&slot| word_at(slot) == Some(frame_pointer as u64));
                pointer = frame_pointer;
                by_pointer = saved.and_then(offset_of).map(Step::BySavedPointer);
            }
        }
        self.set(key, Step::End(stack))
    }

    fn set(&mut self, key: u64, step: Step) -> Option<()> {
        self.len += usize::from(self.steps.get(key).is_none());
        self.steps.insert(key, step.to_bits()).then_some(())
    }
}
