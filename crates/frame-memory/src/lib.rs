//! Memory that lasts one frame, with no call to the heap.
//!
//! | Type | Use it for |
//! |---|---|
//! | [`Arena`] | One thread's short-lived data: bump allocation, [scopes](Arena::scope), one [reset](Arena::reset) a frame |
//! | [`FrameArenas`] | An arena for each worker, and handles that carry data between systems |
//! | [`TwoFrameArenas`] | The same, for data that the next frame reads too |
//! | [`SharedArena`] | One buffer that all the threads of a fork/join job fill |
//! | [`Pool`] | Values that outlive a frame, such as projectiles, in fixed memory |
//!
//! ```
//! use frame_memory::Arena;
//!
//! let mut arena = Arena::with_capacity(1 << 20);
//! for frame in 0..3 {
//!     let visible = arena.collect((0..100u32).filter(|id| id % 3 == frame));
//!
//!     // What a scope allocates is released when it ends.
//!     let nearest = arena.scope(|tmp| {
//!         let by_distance = tmp.alloc_slice_copy(visible);
//!         by_distance.sort_unstable_by_key(|id| id.abs_diff(50));
//!         by_distance[0]
//!     });
//!
//!     let label = arena.format(format_args!("target {nearest}"));
//!     assert!(label.starts_with("target "));
//!
//!     // The reset takes `&mut self`, so no reference from this frame survives it.
//!     arena.reset();
//! }
//! ```
//!
//! A capacity that you set is pre-faulted up front. If you do not know the size yet, use
//! [`ArenaConfig::default`], whose memory follows its use.
//!
//! # Features
//!
//! - `std` (default): [`FrameArenas`]. Without it the crate is `no_std` and needs `alloc`.
//! - `hashbrown`: `Arena::hash_map` and `Arena::hash_set`.
//! - `bytemuck`: `Arena::alloc_zeroed`.
//! - `serde`: saving and loading pools and their handles.
//! - `std-allocator`: the standard `Allocator` trait, for `Vec::new_in(&arena)`. It needs Rust
//!   1.100 or a nightly, and does nothing on any other compiler.
//! - `asan`: in a build with AddressSanitizer, released bytes are poisoned.
//!
//! Do not combine `std-allocator` with allocator-api2's `nightly` feature, which makes the two
//! traits one. It is tested on an earlier compiler with `RUSTC_BOOTSTRAP=1`, and not yet on 1.100.
//!
//! # Debugging
//!
//! Only `unsafe` code can reach released bytes. To make that show, a debug build fills them with
//! `0xDD`, and with `asan` the sanitizer reports `use-after-poison` at the faulty access:
//!
//! ```sh
//! RUSTFLAGS=-Zsanitizer=address cargo +nightly test --features frame-memory/asan --target x86_64-unknown-linux-gnu
//! ```
//!
//! Neither catches a stale pointer once its bytes are allocated again, or an overrun into the next
//! allocation. Spill goes straight back to the heap, unfilled.
#![cfg_attr(not(feature = "std"), doc = "[`FrameArenas`]: #features")]
#![cfg_attr(not(feature = "std"), doc = "[`TwoFrameArenas`]: #features")]
#![cfg_attr(unstable_allocator, feature(allocator_api))]
#![no_std]

extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;

mod arena;
mod buffer;
mod error;
mod gap;
mod poison;
mod pool;
#[cfg(target_has_atomic = "ptr")]
mod shared;
mod short;
#[cfg(std_allocator)]
mod std_allocator;
#[cfg(target_has_atomic = "ptr")]
mod sync;
mod typed;
#[cfg(feature = "std")]
mod workers;

pub use arena::{
    Arena, ArenaBinaryHeap, ArenaBox, ArenaConfig, ArenaStats, ArenaString, ArenaVec,
    ArenaVecDeque, ArenaVecDequeIntoIter, ArenaVecIntoIter,
};
#[cfg(feature = "hashbrown")]
pub use arena::{ArenaHashMap, ArenaHashSet};
pub use error::{ArenaFull, ArenaFullCause};
/// The version whose types [`ArenaHashMap`] uses, such as its `Entry`.
#[cfg(feature = "hashbrown")]
pub use hashbrown;
pub use pool::{Pool, PoolFull, PoolHandle, PoolIntoIter, PoolIter, PoolIterMut, PoolStats};
#[cfg(target_has_atomic = "ptr")]
pub use shared::{Lease, SharedArena, SharedArenaStats};
#[cfg(feature = "std")]
pub use workers::{FrameArenas, FrameHandle, FrameHandleMut, ParList, RefSlice, TwoFrameArenas};
