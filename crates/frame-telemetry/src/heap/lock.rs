//! A lock for use inside the allocator. The standard `Mutex` allocates on some platforms.

use std::{thread, time::Duration};

pub(super) type SpinLock<T> = spin::mutex::SpinMutex<T, Patiently>;

/// How a thread waits for the lock.
pub(super) struct Patiently;

impl spin::RelaxStrategy for Patiently {
    #[cold]
    fn relax() {
        thread_local!(static WAITS: std::cell::Cell<u8> = const { std::cell::Cell::new(0) });
        match WAITS.replace(WAITS.get().wrapping_add(1)) {
            // Sleeping lets the holder run even if this thread has a real-time priority.
            u8::MAX => thread::sleep(Duration::from_micros(20)),
            _ => std::hint::spin_loop(),
        }
    }
}
