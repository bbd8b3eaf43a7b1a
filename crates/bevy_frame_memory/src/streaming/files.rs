//! Files that entities want, read into blocks of the region.

use std::fmt;

use bevy_app::{App, Plugin, PreUpdate};
use bevy_asset::{AssetPath, AssetServer};
use bevy_ecs::prelude::*;
use bevy_tasks::{IoTaskPool, Task};
use frame_telemetry::Printable;
use streaming_budget::{
    Block, InUse, Residency, ResidencyBuilder, ResidencyStats, Side, Status, WaitReason, Want,
};

use super::{
    listing,
    read::read,
    region::StreamingRegion,
    wanted::{Key, Progress, StreamingSystems},
};
use crate::hooks::frame::{self, FrameStep};

/// Gives each entity with a [`WantedFile`] that file's bytes, in a block of the
/// [`StreamingRegion`].
///
/// It needs [`StreamingRegionPlugin`](crate::StreamingRegionPlugin), added before or after. It
/// reads through the sources of Bevy's `AssetPlugin`, on the `IoTaskPool`.
///
/// A frame that starts no load makes no heap call. A load does, in Bevy's task and its reader, which
/// with `multi_threaded` reserves a buffer of 8 MiB for as long as the read lasts.
///
/// ```
/// # use bevy_app::prelude::*;
/// # use bevy_ecs::prelude::*;
/// # use bevy_frame_memory::prelude::*;
/// fn spawn_tile(mut commands: Commands) {
///     commands.spawn(WantedFile::new("tiles/3_4.bin").with_priority(-2));
/// }
///
/// fn build_tiles(tiles: Query<&StreamedFile, Changed<StreamedFile>>) {
///     for bytes in tiles.iter().filter_map(StreamedFile::block) {
///         println!("{} bytes have arrived", bytes.len());
///     }
/// }
///
/// App::new()
/// #   .add_plugins((TaskPoolPlugin::default(), bevy_asset::AssetPlugin::default()))
///     .add_plugins((StreamingRegionPlugin::with_capacity(16 << 20), FileStreamingPlugin::default()))
///     .add_systems(Startup, spawn_tile)
///     .add_systems(Update, build_tiles)
///     .update();
/// ```
///
/// # Panics
///
/// If the app has no region by its first update, or the system cannot provide the table of items.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct FileStreamingPlugin {
    settings: ResidencyBuilder,
}

impl FileStreamingPlugin {
    /// Sets the limits on items and loads in flight, the patience and the compaction allowance.
    pub fn with_settings(mut self, settings: ResidencyBuilder) -> Self {
        self.settings = settings;
        self
    }
}

impl Plugin for FileStreamingPlugin {
    fn build(&self, app: &mut App) {
        let settings = self.settings;
        let start = move |world: &mut World| {
            if !world.contains_resource::<FileStreaming>() {
                let region = world.get_resource::<StreamingRegion>();
                let region = region.expect("FileStreamingPlugin needs StreamingRegionPlugin");
                let residency = settings.build_in(&region.bottom);
                world.insert_resource(FileStreaming {
                    residency: residency.unwrap_or_else(|error| panic!("{error}")),
                    reads: Vec::new(),
                    reloads: Vec::new(),
                });
            }
        };
        match app.world().contains_resource::<StreamingRegion>() {
            true => start(app.world_mut()),
            false => frame::add_systems(app, FrameStep::Prepare, start),
        }
        app.add_systems(PreUpdate, stream_files.in_set(StreamingSystems));
        listing::watch(app, "files", FileStreaming::stats, |files| {
            Vec::from_iter(
                files
                    .residency
                    .items()
                    .map(|item| listing::describe(&item, item.status)),
            )
        });
    }
}

/// Says that an entity wants a file in memory. Its [`StreamedFile`] gives the file's status.
///
/// Entities that want one path share one block. When the last of them is despawned or loses this
/// component, the load is cancelled, or the block stays cached until its room is needed. A disabled
/// entity wants nothing.
#[derive(Component, Clone, Debug)]
#[require(StreamedFile)]
#[must_use]
pub struct WantedFile {
    /// A greater number matters more. Change it as the player moves.
    pub priority: i32,
    /// Whether the file is never evicted while it is wanted.
    pub pinned: bool,
    key: Key,
    shape: Want,
}

impl WantedFile {
    /// Wants the whole of a file, at priority 0, in the bottom head. The path may name an asset
    /// source, as in `"dlc://tiles/3_4.bin"`, and must not lead out of it.
    pub fn new(path: impl Into<AssetPath<'static>>) -> Self {
        Self {
            priority: 0,
            pinned: false,
            key: Key::new::<Block>(path.into()),
            shape: Want::new(0),
        }
    }

    /// Sets the priority. A greater number matters more.
    pub fn with_priority(self, priority: i32) -> Self {
        Self { priority, ..self }
    }

    /// Keeps the file from being evicted while it is wanted.
    pub fn pinned(self) -> Self {
        Self {
            pinned: true,
            ..self
        }
    }

    /// Sets the head that the block comes from.
    pub fn with_side(mut self, side: Side) -> Self {
        self.shape = self.shape.with_side(side);
        self
    }

    /// Sets the block's alignment, which is otherwise 16.
    pub fn with_align(mut self, align: usize) -> Self {
        self.shape = self.shape.with_align(align);
        self
    }

    /// States the file's size, so that a file of any other size fails. Without this the file is
    /// first opened to be measured, which takes a frame or more.
    pub fn with_len(mut self, bytes: usize) -> Self {
        self.shape.len = bytes;
        self
    }

    /// The file's path.
    #[must_use]
    pub fn path(&self) -> &AssetPath<'static> {
        &self.key.path
    }

    fn has_another_len(&self, block: &Block) -> bool {
        self.shape.len != 0 && self.shape.len != block.len()
    }

    /// Its status in place of `Resident`, if it cannot use this block.
    fn objection(&self, block: &Block) -> Option<Status> {
        if self.has_another_len(block) || !self.shape.align.is_power_of_two() {
            return Some(Status::Failed);
        }
        let is_aligned = block.is_empty() || block.info().align >= self.shape.align;
        (!is_aligned).then_some(Status::Waiting(WaitReason::NextUpdate))
    }

    fn want(&self) -> Want {
        let mut want = self.shape.with_priority(self.priority);
        want.pinned = self.pinned;
        want
    }
}

/// The status of an entity's [`WantedFile`], as of [`StreamingSystems`]. `Changed<StreamedFile>`
/// matches when the status changes: when the file arrives, is evicted or fails.
#[derive(Component, Debug, Default)]
pub struct StreamedFile {
    progress: Progress,
    block: Option<InUse<Block>>,
}

impl StreamedFile {
    /// The file's status, with the reason if it is waiting.
    #[must_use]
    pub fn status(&self) -> Status {
        self.progress.status
    }

    /// The file's bytes, while it is resident. Between frames they may move, or be evicted for a
    /// more important file. A clone, such as one sent to a task, prevents both while it lives.
    #[must_use]
    pub fn block(&self) -> Option<&InUse<Block>> {
        self.block.as_ref()
    }

    /// Why the file failed, in a message that names it. It is also logged, once.
    #[must_use]
    pub fn error(&self) -> Option<&str> {
        self.progress.error.as_deref()
    }
}

/// The residency behind [`FileStreamingPlugin`].
#[derive(Resource)]
pub struct FileStreaming {
    residency: Residency<Key>,
    reads: Vec<(Key, Task<()>)>,
    reloads: Vec<Key>,
}

impl FileStreaming {
    /// Loads, evictions, hits, waits and bytes.
    #[must_use]
    pub fn stats(&self) -> ResidencyStats {
        self.residency.stats()
    }

    /// Forgets a file's bytes, size or failure, as soon as no clone of its block is in use. If it
    /// is wanted, it is read again.
    pub fn reload(&mut self, path: impl Into<AssetPath<'static>>) {
        let key = Key::new::<Block>(path.into());
        if !self.reloads.contains(&key) {
            self.reloads.push(key);
        }
    }
}

impl fmt::Debug for FileStreaming {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("FileStreaming")
            .field(&self.residency)
            .finish()
    }
}

type Files = QueryState<(Entity, &'static WantedFile, &'static StreamedFile)>;

/// `wanters` are the entities that wanted a file in the last update. A query would miss one that has
/// since been disabled.
fn stream_files(world: &mut World, files: &mut Files, mut wanters: Local<Vec<Entity>>) {
    // Release the entities' references, so that the update can move or evict the blocks. They are
    // restored below, before any other system can see them.
    for &entity in &*wanters {
        let file = world.get_mut::<StreamedFile>(entity);
        file.into_iter()
            .for_each(|mut it| it.bypass_change_detection().block = None);
    }
    world.try_resource_scope(|world, mut streaming: Mut<FileStreaming>| {
        let has_new_failures = streaming.update(world, files);
        for entity in wanters.drain(..) {
            if files.get_manual(world, entity).is_err() {
                streaming.publish(world, entity, false, false);
            }
        }
        wanters.extend(files.iter(world).map(|(entity, ..)| entity));
        for &entity in &*wanters {
            streaming.publish(world, entity, true, has_new_failures);
        }
    });
}

impl FileStreaming {
    /// Says whether any file has just failed.
    fn update(&mut self, world: &World, files: &mut Files) -> bool {
        let Self {
            residency,
            reads,
            reloads,
        } = self;
        // A cached file that has another length than is now stated may have been rewritten.
        files.update_archetypes(world);
        for (_, wanted, _) in files
            .iter_manual(world)
            .filter(|(_, wanted, file)| file.progress.key.as_ref() != Some(&wanted.key))
        {
            let differs = residency
                .get(&wanted.key)
                .is_some_and(|block| wanted.has_another_len(block));
            if differs
                && files
                    .iter_manual(world)
                    .all(|(.., file)| file.progress.key.as_ref() != Some(&wanted.key))
            {
                reloads.push(wanted.key.clone());
            }
        }
        reloads.retain(|key| !residency.forget(key));
        for (_, wanted, _) in files.iter_manual(world) {
            // The entity's status will say if the table was full.
            let _ = residency.want(&wanted.key, wanted.want());
        }

        let before = residency.stats();
        residency.update(|key, load, block| {
            let server = world.resource::<AssetServer>().clone();
            let is_stated = !block.is_empty()
                && files
                    .iter_manual(world)
                    .any(|(_, it, _)| it.shape.len == block.len() && it.key == *key);
            let read = read(
                server,
                key.path.clone(),
                load,
                block,
                is_stated,
                before.budget_bytes,
            );
            reads.push((key.clone(), IoTaskPool::get().spawn(read)));
        });
        // Dropping a task drops its load and its block.
        reads.retain(|(key, task)| {
            !task.is_finished() && residency.status(key) != Status::Cancelling
        });
        residency.stats().failures > before.failures
    }

    fn publish(
        &self,
        world: &mut World,
        entity: Entity,
        wants: bool,
        has_new_failures: bool,
    ) -> Option<()> {
        let mut entity = world.get_entity_mut(entity).ok()?;
        let (wanted, mut file) = entity
            .get_components_mut::<(Option<&WantedFile>, &mut StreamedFile)>()
            .ok()?;
        let (wanted, state) = (wanted.filter(|_| wants), file.bypass_change_detection());
        let key = wanted.map(|wanted| &wanted.key);
        let block = key.and_then(|key| self.residency.share(key));
        // Entities share one block, which may not be what this one asked for.
        let objection = wanted
            .zip(block.as_ref())
            .and_then(|(wanted, block)| wanted.objection(block));
        let has_changed = state
            .progress
            .follow(key, &self.residency, has_new_failures, objection);
        if let Some((wanted, block)) = wanted
            .zip(block.as_ref())
            .filter(|_| has_changed && objection == Some(Status::Failed))
        {
            let (name, Want { len, align, .. }) = (wanted.key.to_string(), wanted.shape);
            let cause = match align.is_power_of_two() {
                true => format!("it has {} bytes, and not the {len} expected", block.len()),
                false => "its alignment is not a power of two".to_owned(),
            };
            let error = format!("cannot load \"{}\": {cause}", Printable(&name));
            log::warn!("{error}");
            state.progress.error = Some(error);
        }
        state.block = block.filter(|_| objection.is_none());
        has_changed.then(|| file.set_changed())
    }
}
