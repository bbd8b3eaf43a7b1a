//! Walks the calling thread's stack with the system's unwinder.
#![expect(unsafe_code, reason = "calls the unwinder, and takes no lock to do so")]

use std::ops::Range;

use arrayvec::ArrayVec;

/// Deep enough to reach a game's code from inside a graphics library, in a debug build.
pub(super) const MAX_FRAMES: usize = 96;

/// A function that is waiting for a call to return.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    /// Where it will resume.
    pub(super) return_address: usize,
    /// Where its code starts, or `return_address` if the platform does not say.
    pub(super) function: usize,
    /// 0 if the platform does not say.
    pub(super) stack_pointer: usize,
    /// Its `rbp`, which it may use for something else. It is 0 on all but x86-64 Linux.
    pub(super) frame_pointer: usize,
}

pub(super) type Frames = ArrayVec<Frame, MAX_FRAMES>;

/// The frames between the addresses `top` and `base`, innermost first. `spare` is the stack that
/// this runs on, if `top` is on another.
#[inline(never)]
pub(super) fn unwind(top: usize, base: usize, spare: Range<usize>) -> Frames {
    let mut frames = Frames::new();
    trace(&mut |frame| {
        // On a coroutine's own stack, `base` can lie below `top`.
        let is_past_the_system = frame.stack_pointer > base && base > top;
        let is_our_own = frames.is_empty()
            && ((1..=top).contains(&frame.stack_pointer) || spare.contains(&frame.stack_pointer));
        is_our_own
            || frame.return_address != 0 && !is_past_the_system && frames.try_push(frame).is_ok()
    });
    frames
}

/// Says whether to go on to the next frame.
type Visit<'a> = &'a mut dyn FnMut(Frame) -> bool;

/// This calls the same unwinder as the `backtrace` crate, which does not pass on `rbp`.
#[cfg(all(target_arch = "x86_64", target_os = "linux", not(miri)))]
fn trace(mut visit: Visit<'_>) {
    use std::ffi::{c_int, c_void};

    type Step = extern "C" fn(*mut c_void, &mut Visit<'_>) -> c_int;
    const RBP: c_int = 6;
    const GO_ON: c_int = 0;
    const END_OF_STACK: c_int = 5;

    #[expect(improper_ctypes, reason = "the unwinder only hands `visit` back")]
    unsafe extern "C" {
        fn _Unwind_Backtrace(step: Step, visit: &mut Visit<'_>) -> c_int;
        fn _Unwind_GetIP(context: *mut c_void) -> usize;
        fn _Unwind_GetRegionStart(context: *mut c_void) -> usize;
        fn _Unwind_GetCFA(context: *mut c_void) -> usize;
        fn _Unwind_GetGR(context: *mut c_void, register: c_int) -> usize;
    }

    extern "C" fn step(context: *mut c_void, visit: &mut Visit<'_>) -> c_int {
        // SAFETY: only the unwinder calls this, with a context that is valid for the call. `rbp` is
        // saved by callees, so every context knows where it is.
        let frame = unsafe {
            Frame {
                return_address: _Unwind_GetIP(context),
                function: _Unwind_GetRegionStart(context),
                stack_pointer: _Unwind_GetCFA(context),
                frame_pointer: _Unwind_GetGR(context, RBP),
            }
        };
        if visit(frame) { GO_ON } else { END_OF_STACK }
    }

    // SAFETY: the unwinder is thread-safe, and uses `visit` only during the call.
    unsafe { _Unwind_Backtrace(step, &mut visit) };
}

#[cfg(not(all(target_arch = "x86_64", target_os = "linux", not(miri))))]
fn trace(visit: Visit<'_>) {
    let step = |frame: &backtrace::Frame| {
        visit(Frame {
            return_address: frame.ip().expose_provenance(),
            function: frame.symbol_address().addr(),
            stack_pointer: frame.sp().addr(),
            frame_pointer: 0,
        })
    };
    if cfg!(all(windows, target_pointer_width = "32")) {
        backtrace::trace(step);
    } else {
        // SAFETY: only dbghelp, the unwinder on 32-bit Windows, needs calls to be serialised, and
        // that platform takes the other branch.
        unsafe { backtrace::trace_unsynchronized(step) };
    }
}
