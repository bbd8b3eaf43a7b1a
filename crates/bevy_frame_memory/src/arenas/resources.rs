//! A resource for each lifetime.

use std::ops::{Deref, DerefMut};

use bevy_ecs::prelude::*;
use frame_memory::{FrameArenas, FrameHandle, FrameHandleMut, TwoFrameArenas};

use super::batches::Batches;

/// An arena for each thread, reset every update. It dereferences to [`FrameArenas`].
///
/// Take it as `Res<FrameMemory>`, so that systems still run in parallel, and call
/// [`local`](FrameArenas::local) on whichever thread needs memory. To pass data to a later system
/// in the same frame, store the handle from [`share`](FrameArenas::share).
///
/// It works in `Startup` too; what is allocated there lasts until just before the first `First`.
/// In a sub-app, data lasts from before extraction to the end of that sub-app's update.
#[derive(Resource, Debug)]
pub struct FrameMemory {
    arenas: FrameArenas,
    pub(super) batches: Batches,
}

impl FrameMemory {
    pub(super) fn new(arenas: FrameArenas) -> Self {
        let batches = Batches::new();
        Self { arenas, batches }
    }

    /// Drops the items of any [batch](super::FrameCommands) that is still waiting, and
    /// [resets](FrameArenas::reset) the arenas. The plugin calls it in every update.
    pub fn reset(&mut self) {
        self.batches.drop_all(&self.arenas);
        self.arenas.reset();
    }
}

impl Drop for FrameMemory {
    fn drop(&mut self) {
        self.batches.drop_all(&self.arenas);
    }
}

/// As [`FrameMemory`], but a handle yields its data in this update and the next. It dereferences
/// to [`TwoFrameArenas`].
///
/// It exists only with
/// [`with_two_frame_capacity`](super::FrameMemoryPlugin::with_two_frame_capacity).
#[derive(Resource, Debug)]
pub struct TwoFrameMemory(pub(super) TwoFrameArenas);

/// As [`FrameMemory`], but a handle yields its data until the next fixed step begins, however many
/// updates lie between.
///
/// No step may come for a long time, as in a pause. So what is allocated outside a step goes to a
/// second set of arenas, and lasts only for that update. This dereferences to the set that is in
/// use, and its own `get`, `get_mut` and `get_ref` look in both.
///
/// It exists only with
/// [`with_fixed_tick_capacity`](super::FrameMemoryPlugin::with_fixed_tick_capacity).
#[derive(Resource, Debug)]
pub struct FixedTickMemory {
    pub(super) step: FrameArenas,
    pub(super) outside: FrameArenas,
    pub(super) is_in_a_step: bool,
}

impl FixedTickMemory {
    /// As [`FrameArenas::get`].
    #[inline]
    #[must_use]
    pub fn get<T: ?Sized + Sync + 'static>(&self, handle: FrameHandle<T>) -> Option<&T> {
        self.step.get(handle).or_else(|| self.outside.get(handle))
    }

    /// As [`FrameArenas::get_ref`].
    #[inline]
    #[must_use]
    pub fn get_ref<'a, T: ?Sized + Send + Sync + 'static>(
        &'a self,
        handle: &'a FrameHandleMut<T>,
    ) -> Option<&'a T> {
        (self.step.get_ref(handle)).or_else(|| self.outside.get_ref(handle))
    }

    /// As [`FrameArenas::get_mut`].
    #[inline]
    #[must_use]
    pub fn get_mut<'a, T: ?Sized + Send + Sync + 'static>(
        &'a self,
        handle: &'a mut FrameHandleMut<T>,
    ) -> Option<&'a mut T> {
        match self.step.get_ref(handle) {
            Some(_) => self.step.get_mut(handle),
            None => self.outside.get_mut(handle),
        }
    }
}

impl Deref for FixedTickMemory {
    type Target = FrameArenas;

    #[inline]
    fn deref(&self) -> &FrameArenas {
        if self.is_in_a_step {
            &self.step
        } else {
            &self.outside
        }
    }
}

macro_rules! dereference {
    ($($resource:ident . $field:tt => $arenas:ty),*) => {$(
        impl Deref for $resource {
            type Target = $arenas;

            #[inline]
            fn deref(&self) -> &$arenas {
                &self.$field
            }
        }

        impl DerefMut for $resource {
            fn deref_mut(&mut self) -> &mut $arenas {
                &mut self.$field
            }
        }
    )*};
}

dereference!(FrameMemory.arenas => FrameArenas, TwoFrameMemory.0 => TwoFrameArenas);
