//! A resource for each lifetime.

use std::ops::{Deref, DerefMut};

use bevy_ecs::prelude::*;
use frame_memory::{FrameArenas, TwoFrameArenas};

/// An arena for each thread, reset every update. It dereferences to [`FrameArenas`].
///
/// Take it as `Res<FrameMemory>`, so that systems still run in parallel, and call
/// [`local`](FrameArenas::local) on whichever thread needs memory. To pass data to a later system
/// in the same frame, store the handle from [`share`](FrameArenas::share).
///
/// It works in `Startup` too; what is allocated there lasts until just before the first `First`.
/// In a sub-app, data lasts from before extraction to the end of that sub-app's update.
#[derive(Resource, Debug)]
pub struct FrameMemory(pub(super) FrameArenas);

/// As [`FrameMemory`], but a handle yields its data in this update and the next. It dereferences
/// to [`TwoFrameArenas`].
///
/// It exists only with
/// [`with_two_frame_capacity`](super::FrameMemoryPlugin::with_two_frame_capacity).
#[derive(Resource, Debug)]
pub struct TwoFrameMemory(pub(super) TwoFrameArenas);

/// As [`FrameMemory`], but a handle yields its data until the next fixed step begins, however many
/// updates lie between. It dereferences to [`FrameArenas`].
///
/// It exists only with
/// [`with_fixed_tick_capacity`](super::FrameMemoryPlugin::with_fixed_tick_capacity).
#[derive(Resource, Debug)]
pub struct FixedTickMemory(pub(super) FrameArenas);

macro_rules! dereference {
    ($($resource:ty => $arenas:ty),*) => {$(
        impl Deref for $resource {
            type Target = $arenas;

            #[inline]
            fn deref(&self) -> &$arenas {
                &self.0
            }
        }

        impl DerefMut for $resource {
            fn deref_mut(&mut self) -> &mut $arenas {
                &mut self.0
            }
        }
    )*};
}

dereference!(
    FrameMemory => FrameArenas,
    TwoFrameMemory => TwoFrameArenas,
    FixedTickMemory => FrameArenas
);
