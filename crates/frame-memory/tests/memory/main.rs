//! The crate's behaviour, through its public API. One binary, so that it links once.

#![cfg(not(loom))]
#![cfg_attr(unstable_allocator, feature(allocator_api))]

mod allocation;
mod boxes;
#[cfg(target_os = "linux")]
mod child;
mod collections;
#[cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "x86", target_arch = "aarch64")
))]
mod coroutines;
#[cfg(feature = "std")]
mod handles;
mod heap;
mod large;
#[cfg(feature = "std")]
mod lists;
mod model;
// The sanitizer's shadow memory takes pages and faults of its own.
#[cfg(all(feature = "std", target_os = "linux", not(asan)))]
mod paging;
mod pinning;
mod poison;
mod pool;
mod queues;
mod refusal;
#[cfg(feature = "serde")]
mod saved_pools;
mod scopes;
mod shared;
mod sizing;
mod sorting;
#[cfg(std_allocator)]
mod std_allocator;
mod steady;
mod strings;
mod vectors;
#[cfg(feature = "std")]
mod workers;

use std::alloc::Layout;
use std::panic::{self, AssertUnwindSafe};

fn layout(size: usize, align: usize) -> Layout {
    Layout::from_size_align(size, align).unwrap()
}

fn address<T: ?Sized>(value: &T) -> usize {
    std::ptr::from_ref(value).addr()
}

/// The message of the panic that `body` must raise.
#[track_caller]
fn panic_message<R>(body: impl FnOnce() -> R) -> String {
    let Err(payload) = panic::catch_unwind(AssertUnwindSafe(body)) else {
        panic!("expected a panic");
    };
    match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast::<&str>().unwrap().to_string(),
    }
}
