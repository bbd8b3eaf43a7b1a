//! A stack for the unwinder to run on, when the caller's may be too small.
#![allow(
    unsafe_code,
    reason = "maps a stack and switches to it, on x86-64 Linux only"
)]

use std::ops::Range;

/// Runs `work` on a spare stack, from which the unwinder can walk on into the caller's. `work` is
/// given the values that the stack pointer can have there. A panic in it aborts the process.
///
/// It gives `None` if there is no memory for the stack, or no way to switch on this platform.
pub(super) fn run<R>(work: impl FnOnce(Range<usize>) -> R) -> Option<R> {
    let (mut work, mut result) = (Some(work), None);
    platform::run(&mut |stack| result = work.take().map(|work| work(stack)));
    result
}

type Work<'a> = &'a mut dyn FnMut(Range<usize>);

#[cfg(not(all(target_arch = "x86_64", target_os = "linux", not(miri))))]
mod platform {
    pub(super) fn run(_: super::Work<'_>) {}
}

#[cfg(all(target_arch = "x86_64", target_os = "linux", not(miri)))]
mod platform {
    use std::{
        arch::naked_asm,
        ffi::c_void,
        ptr,
        sync::atomic::{AtomicPtr, Ordering::AcqRel},
    };

    use super::Work;

    const LEN: usize = 256 << 10;
    /// The lowest page cannot be touched, so an overflow faults as it does on a thread's stack.
    const GUARD: usize = 4096;

    /// The start of a stack that no thread is using, or null.
    static IDLE: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

    pub(super) fn run(mut work: Work<'_>) {
        extern "C" fn enter(work: &mut Work<'_>, end: usize) {
            work(end - LEN..end + 1);
        }
        let idle = Some(IDLE.swap(ptr::null_mut(), AcqRel)).filter(|idle| !idle.is_null());
        let Some(stack) = idle.or_else(map) else {
            return;
        };
        // SAFETY: this thread alone has the stack, which ends at a page's edge and has a guard.
        unsafe { switch(&mut work, stack.expose_provenance() + LEN, enter) };
        let displaced = IDLE.swap(stack, AcqRel);
        if !displaced.is_null() {
            // SAFETY: it came from `map`, and the swap made it this thread's alone.
            unsafe { libc::munmap(displaced, LEN) };
        }
    }

    fn map() -> Option<*mut c_void> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_STACK;
        // SAFETY: the system picks a free address, and the later calls touch only that mapping.
        unsafe {
            let stack = libc::mmap(ptr::null_mut(), LEN, access, kind, -1, 0);
            if stack == libc::MAP_FAILED {
                return None;
            }
            if libc::mprotect(stack, GUARD, libc::PROT_NONE) != 0 {
                libc::munmap(stack, LEN);
                return None;
            }
            Some(stack)
        }
    }

    /// Calls `enter(work, end)` with the stack pointer at `end`. The directives tell the unwinder
    /// that `rbp` leads back to the caller's stack.
    ///
    /// # Safety
    ///
    /// `end` must be the 16-byte aligned end of a guarded stack that nothing else is using.
    #[unsafe(naked)]
    unsafe extern "C" fn switch(
        work: &mut Work<'_>,
        end: usize,
        enter: extern "C" fn(&mut Work<'_>, usize),
    ) {
        naked_asm!(
            ".cfi_startproc",
            "push rbp",
            ".cfi_def_cfa_offset 16",
            ".cfi_offset rbp, -16",
            "mov rbp, rsp",
            ".cfi_def_cfa_register rbp",
            "mov rsp, rsi",
            "call rdx",
            "mov rsp, rbp",
            "pop rbp",
            ".cfi_def_cfa rsp, 8",
            "ret",
            ".cfi_endproc",
        )
    }
}
