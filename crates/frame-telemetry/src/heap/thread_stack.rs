//! Reads words from the calling thread's stack, and from nowhere else.
#![allow(
    unsafe_code,
    reason = "asks the system for the stack's bounds, and reads it in assembly on x86-64"
)]

use std::ops::Range;

/// The part of the calling thread's stack that is above one of its live variables.
pub(super) struct StackAbove<'a> {
    variable: &'a u8,
    /// How many bytes from the variable to the stack's end.
    len: usize,
}

impl<'a> StackAbove<'a> {
    /// A longer distance than this is not trusted to be stack. If the stack size is unlimited, the
    /// bounds that Linux gives for the main thread reach far down, over addresses that a later
    /// mapping may take.
    const MAX_LEN: usize = 1 << 28;

    /// `None` if the variable is elsewhere, such as on a coroutine's stack, or if this platform's
    /// unwinder does not tell where return addresses are kept.
    #[inline]
    pub(super) fn new(variable: &'a u8) -> Option<Self> {
        if !cfg!(all(target_arch = "x86_64", target_os = "linux")) {
            return None;
        }
        let address = (&raw const *variable).addr();
        let len = bounds().filter(|stack| stack.contains(&address))?.end - address;
        (len < Self::MAX_LEN).then_some(Self { variable, len })
    }

    /// The word that is `offset` bytes above the variable, if that is within the stack.
    #[inline]
    pub(super) fn word(&self, offset: usize) -> Option<u64> {
        let is_within = offset < self.len.saturating_sub(size_of::<u64>());
        let address = (&raw const *self.variable).wrapping_add(offset);
        #[cfg(target_arch = "x86_64")]
        return is_within.then(|| {
            let word: u64;
            // SAFETY: a stack is mapped from any live variable up to its end. Assembly may read
            // bytes that are uninitialised, or that Rust has no pointer to.
            unsafe {
                std::arch::asm!(
                    "mov {word}, qword ptr [{address}]",
                    word = lateout(reg) word,
                    address = in(reg) address.addr() as u64,
                    options(nostack, readonly, preserves_flags),
                );
            }
            word
        });
        #[cfg(not(target_arch = "x86_64"))]
        {
            let _ = (is_within, address);
            None
        }
    }
}

/// Whether `bytes` of the thread's stack lie below `address`. A coroutine's stack has no known
/// size, so it has no room. Where the system does not give the bounds, every stack has.
pub(super) fn has_room(address: usize, bytes: usize) -> bool {
    bounds().is_none_or(|stack| stack.contains(&address) && address - stack.start >= bytes)
}

/// Asks for the calling thread's bounds now. For the main thread Linux parses a file, which takes
/// more stack than a coroutine may have.
pub(super) fn prepare() {
    bounds();
}

/// The caller's `rbp`, or 0 on another processor.
#[inline(always)]
pub(super) fn frame_pointer() -> usize {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    {
        let pointer: u64;
        // SAFETY: it only copies a register.
        unsafe {
            std::arch::asm!("mov {}, rbp", out(reg) pointer, options(nomem, nostack, preserves_flags));
        }
        pointer as usize
    }
    #[cfg(not(all(target_arch = "x86_64", not(miri))))]
    0
}

cfg_select! {
    all(target_os = "linux", not(miri)) => {
        #[inline]
        fn bounds() -> Option<Range<usize>> {
            thread_local! {
                static BOUNDS: Option<Range<usize>> = ask_for_bounds();
            }
            BOUNDS.with(Clone::clone)
        }

        #[cold]
        fn ask_for_bounds() -> Option<Range<usize>> {
            let mut attributes = std::mem::MaybeUninit::uninit();
            let (attributes, mut start, mut len) = (attributes.as_mut_ptr(), std::ptr::null_mut(), 0);
            // SAFETY: the first call initialises the attributes. Only then are they read and freed.
            unsafe {
                if libc::pthread_getattr_np(libc::pthread_self(), attributes) != 0 {
                    return None;
                }
                let status = libc::pthread_attr_getstack(attributes, &mut start, &mut len);
                libc::pthread_attr_destroy(attributes);
                (status == 0).then(|| start.addr()..start.addr() + len)
            }
        }
    }
    all(windows, not(miri)) => {
        /// These are not cached, since Windows gives the bounds of the running fiber.
        #[inline]
        fn bounds() -> Option<Range<usize>> {
            #[link(name = "kernel32")]
            unsafe extern "system" {
                safe fn GetCurrentThreadStackLimits(start: &mut usize, end: &mut usize);
                safe fn SetThreadStackGuarantee(bytes: &mut u32) -> i32;
            }
            const GUARD_BYTES: usize = 4 << 12;
            let (mut start, mut end, mut kept_for_overflow) = (0, 0, 0);
            GetCurrentThreadStackLimits(&mut start, &mut end);
            // Given 0, this changes nothing, and tells how much of the stack's low end is set aside.
            SetThreadStackGuarantee(&mut kept_for_overflow);
            Some(start + GUARD_BYTES + kept_for_overflow as usize..end)
        }
    }
    all(target_os = "macos", not(miri)) => {
        fn bounds() -> Option<Range<usize>> {
            unsafe extern "C" {
                safe fn pthread_self() -> usize;
                fn pthread_get_stackaddr_np(thread: usize) -> usize;
                fn pthread_get_stacksize_np(thread: usize) -> usize;
            }
            let thread = pthread_self();
            // SAFETY: the calling thread is alive.
            let (end, len) = unsafe { (pthread_get_stackaddr_np(thread), pthread_get_stacksize_np(thread)) };
            Some(end.saturating_sub(len)..end)
        }
    }
    _ => {
        fn bounds() -> Option<Range<usize>> {
            None
        }
    }
}

#[cfg(all(test, target_arch = "x86_64", target_os = "linux", not(miri)))]
mod tests {
    use std::hint::black_box;

    use super::StackAbove;

    #[test]
    fn only_the_threads_own_stack_is_read() {
        let bytes = black_box([1_u8, 2, 3, 4, 5, 6, 7, 8, 9]);
        let stack = StackAbove::new(&bytes[0]).unwrap();
        assert_eq!(stack.word(1), Some(0x0908_0706_0504_0302));
        assert_eq!(stack.word(stack.len - 7), None);
        assert_eq!(stack.word(usize::MAX), None);
        assert!(StackAbove::new(&Box::new(0)).is_none());
    }
}
