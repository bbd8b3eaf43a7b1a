//! Batches that wait in the frame's arenas until their commands are applied.

use bevy_ecs::{
    bundle::NoBundleEffect, error::warn, prelude::*, world::error::TryInsertBatchError,
};

use super::{batches::Batch, resources::FrameMemory};

/// Adds to `Commands` the batch methods for data that borrows, as arena data does.
///
/// Bevy's own take a `'static` batch, which in practice is a new `Vec`. These move the items into
/// this world's [`FrameMemory`] instead.
///
/// The commands must be applied before the reset, as a schedule's are. Otherwise the reset drops
/// the items, and the command is an error.
///
/// ```
/// # use bevy_app::prelude::*;
/// # use bevy_ecs::prelude::*;
/// # use bevy_frame_memory::prelude::*;
/// #[derive(Component)]
/// struct Spark(u32);
///
/// fn burst(mut commands: Commands, frame: Res<FrameMemory>) {
///     let angles = frame.local().collect((0..360).step_by(30));
///     commands.spawn_batch_in(&frame, angles.iter().map(|&angle| Spark(angle)));
/// }
///
/// let mut app = App::new();
/// app.add_plugins(FrameMemoryPlugin::default()).add_systems(Update, burst).update();
/// assert_eq!(app.world_mut().query::<&Spark>().iter(app.world()).len(), 12);
/// ```
pub trait FrameCommands: sealed::Sealed {
    /// Spawns an entity for each bundle, as `Commands::spawn_batch` does.
    fn spawn_batch_in<B: Bundle<Effect: NoBundleEffect>>(
        &mut self,
        frame: &FrameMemory,
        batch: impl IntoIterator<Item = B>,
    );

    /// Inserts each bundle into its entity, as `Commands::insert_batch` does. Entities that do not
    /// exist are skipped, and then go to the world's error handler, which panics by default.
    fn insert_batch_in<B: Bundle<Effect: NoBundleEffect>>(
        &mut self,
        frame: &FrameMemory,
        batch: impl IntoIterator<Item = (Entity, B)>,
    );

    /// As [`insert_batch_in`](Self::insert_batch_in), but an error is only logged.
    fn try_insert_batch_in<B: Bundle<Effect: NoBundleEffect>>(
        &mut self,
        frame: &FrameMemory,
        batch: impl IntoIterator<Item = (Entity, B)>,
    );
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for bevy_ecs::system::Commands<'_, '_> {}
}

impl FrameCommands for Commands<'_, '_> {
    fn spawn_batch_in<B: Bundle<Effect: NoBundleEffect>>(
        &mut self,
        frame: &FrameMemory,
        batch: impl IntoIterator<Item = B>,
    ) {
        let batch = frame.batches.add(frame, batch);
        self.queue(move |world: &mut World| {
            batch.in_pieces(world, |world, piece| {
                world.spawn_batch(piece.iter_mut().map(take));
            })
        });
    }

    fn insert_batch_in<B: Bundle<Effect: NoBundleEffect>>(
        &mut self,
        frame: &FrameMemory,
        batch: impl IntoIterator<Item = (Entity, B)>,
    ) {
        let batch = frame.batches.add(frame, batch);
        self.queue(move |world: &mut World| insert(world, batch));
    }

    fn try_insert_batch_in<B: Bundle<Effect: NoBundleEffect>>(
        &mut self,
        frame: &FrameMemory,
        batch: impl IntoIterator<Item = (Entity, B)>,
    ) {
        let batch = frame.batches.add(frame, batch);
        self.queue_handled(move |world: &mut World| insert(world, batch), warn);
    }
}

fn insert<B: Bundle<Effect: NoBundleEffect>>(
    world: &mut World,
    batch: Batch<(Entity, B)>,
) -> Result {
    let mut missing: Option<TryInsertBatchError> = None;
    batch.in_pieces(world, |world, piece| {
        match (
            world.try_insert_batch(piece.iter_mut().map(take)),
            &mut missing,
        ) {
            (Ok(()), _) => {}
            (Err(more), Some(missing)) => missing.entities.extend(more.entities),
            (Err(first), None) => missing = Some(first),
        }
    })?;
    missing.map_or(Ok(()), |missing| Err(missing.into()))
}

fn take<T>(item: &mut Option<T>) -> T {
    item.take().expect("a piece is full, and is read once")
}

impl<T: Send + Sync + 'static> Batch<T> {
    /// Moves the items to the stack a few at a time. The arenas cannot stay borrowed while the
    /// world changes, since a hook or an observer may use them, or even reset them.
    fn in_pieces(
        self,
        world: &mut World,
        apply: impl FnMut(&mut World, &mut [Option<T>]),
    ) -> Result {
        match size_of::<T>() {
            ..=512 => self.in_pieces_of::<64>(world, apply),
            _ => self.in_pieces_of::<1>(world, apply),
        }
    }

    #[inline(never)] // So that only the size that is used takes stack.
    fn in_pieces_of<const LEN: usize>(
        self,
        world: &mut World,
        mut apply: impl FnMut(&mut World, &mut [Option<T>]),
    ) -> Result {
        for first in (0..).step_by(LEN) {
            let mut piece: [_; LEN] = (world.get_resource::<FrameMemory>())
                .and_then(|frame| frame.batches.take(frame, &self, first))
                .ok_or(
                    "a batch was applied after its FrameMemory was reset, or in another world",
                )?;
            let len = piece.iter().flatten().count();
            apply(world, &mut piece[..len]);
            if len < LEN {
                break;
            }
        }
        Ok(())
    }
}
