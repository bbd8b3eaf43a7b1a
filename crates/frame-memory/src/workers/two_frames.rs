//! Arenas whose data lasts through the next frame too.

use core::mem::swap;
use core::ops::Deref;

use super::{FrameArenas, FrameHandle, FrameHandleMut};
use crate::{ArenaConfig, ArenaFull, ArenaStats};

/// Two sets of [`FrameArenas`] that take turns, so a handle yields its data in the frame that made
/// it and in the next.
///
/// It dereferences to this frame's set, for `local`, `share`, `share_mut` and `par_list`. Its own
/// `get`, `get_mut` and `get_ref` look in both.
///
/// ```
/// use frame_memory::TwoFrameArenas;
///
/// let mut arenas = TwoFrameArenas::new(1, 4096);
/// let pose = arenas.share(|arena| arena.alloc([0.5f32; 3]));
///
/// arenas.reset();
/// assert_eq!(arenas.get(pose), Some(&[0.5; 3]));
///
/// arenas.reset();
/// assert_eq!(arenas.get(pose), None);
/// ```
#[derive(Debug)]
pub struct TwoFrameArenas {
    current: FrameArenas,
    previous: FrameArenas,
}

impl TwoFrameArenas {
    /// Two sets as [`FrameArenas::new`] makes them. `bytes_each` is for one thread in one frame.
    ///
    /// # Panics
    ///
    /// If the heap cannot provide the buffers.
    #[must_use]
    #[track_caller]
    pub fn new(workers: usize, bytes_each: usize) -> Self {
        Self::from_config(workers, ArenaConfig::spilling(bytes_each))
    }

    /// Two sets of `workers` arenas, each as `config` describes.
    ///
    /// # Panics
    ///
    /// If the heap cannot provide the buffers.
    #[must_use]
    #[track_caller]
    pub fn from_config(workers: usize, config: ArenaConfig) -> Self {
        match Self::try_from_config(workers, config) {
            Ok(arenas) => arenas,
            Err(error) => error.panic(),
        }
    }

    /// Two sets of `workers` arenas, each as `config` describes.
    ///
    /// # Errors
    ///
    /// If the heap cannot provide the buffers.
    pub fn try_from_config(workers: usize, config: ArenaConfig) -> Result<Self, ArenaFull> {
        Ok(Self {
            current: FrameArenas::try_from_config(workers, config)?,
            previous: FrameArenas::try_from_config(workers, config)?,
        })
    }

    /// Starts a frame: releases what the frame before last allocated, and keeps the last one's.
    pub fn reset(&mut self) {
        swap(&mut self.current, &mut self.previous);
        // The next frame is likely to be like the last, which ran in the other set.
        self.current.reset_expecting(self.previous.max_peak_bytes());
    }

    #[inline]
    fn set_of<T: ?Sized>(&self, handle: FrameHandle<T>) -> &FrameArenas {
        match self.current.made(handle) {
            true => &self.current,
            false => &self.previous,
        }
    }

    /// The handle's data, if it was shared here in this frame or the last.
    #[inline]
    #[must_use]
    pub fn get<T: ?Sized + Sync + 'static>(&self, handle: FrameHandle<T>) -> Option<&T> {
        self.set_of(handle).get(handle)
    }

    /// The handle's data, to change, if it was shared here in this frame or the last.
    #[inline]
    #[must_use]
    pub fn get_mut<'a, T: ?Sized + Send + Sync + 'static>(
        &'a self,
        handle: &'a mut FrameHandleMut<T>,
    ) -> Option<&'a mut T> {
        self.set_of(handle.handle).get_mut(handle)
    }

    /// The handle's data, to read, if it was shared here in this frame or the last.
    #[inline]
    #[must_use]
    pub fn get_ref<'a, T: ?Sized + Send + Sync + 'static>(
        &'a self,
        handle: &'a FrameHandleMut<T>,
    ) -> Option<&'a T> {
        self.set_of(handle.handle).get_ref(handle)
    }

    /// Each worker's figures for this frame. `max_peak_bytes` and `spilled_frames`, which span all
    /// frames, combine both sets.
    pub fn stats(&mut self) -> impl Iterator<Item = ArenaStats> {
        let (mut current, mut previous) = (self.current.stats(), self.previous.stats());
        // Either set may have extra arenas that the other lacks.
        core::iter::from_fn(move || {
            let (now, before) = (current.next(), previous.next());
            let capacity = now.or(before)?.capacity;
            let (now, before) = (now.unwrap_or_default(), before.unwrap_or_default());
            Some(ArenaStats {
                capacity,
                max_peak_bytes: now.max_peak_bytes.max(before.max_peak_bytes),
                spilled_frames: now.spilled_frames + before.spilled_frames,
                ..now
            })
        })
    }
}

impl Deref for TwoFrameArenas {
    type Target = FrameArenas;

    #[inline]
    fn deref(&self) -> &FrameArenas {
        &self.current
    }
}
