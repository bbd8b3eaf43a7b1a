//! Files that entities want, read into blocks of the region.

use std::fmt;

use bevy_app::{App, Plugin, PreUpdate};
use bevy_asset::{AssetPath, AssetServer};
use bevy_ecs::prelude::*;
use bevy_tasks::{IoTaskPool, Task};
use streaming_budget::{
    Block, InUse, Residency, ResidencyBuilder, ResidencyStats, Side, Status, Want,
};

use super::{
    read::read,
    region::StreamingRegion,
    wanted::{Key, Progress, StreamingSystems},
};
use crate::{
    hooks::frame::{self, FrameStep},
    telemetry::WatchGauges,
};

/// Gives each entity with a [`WantedFile`] that file's bytes, in a block of the
/// [`StreamingRegion`].
///
/// It needs [`StreamingRegionPlugin`](crate::StreamingRegionPlugin), added before or after. It
/// reads through the sources of Bevy's `AssetPlugin`, on the `IoTaskPool`.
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
        app.add_systems(PreUpdate, stream_files.in_set(StreamingSystems))
            .watch_gauge("files", FileStreaming::stats);
    }
}

/// Says that an entity wants a file in memory. Its [`StreamedFile`] gives the file's status.
///
/// Entities that want one path share one block. When the last of them is despawned or loses this
/// component, the load is cancelled, or the block stays cached until its room is needed.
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

fn stream_files(
    mut streaming: ResMut<FileStreaming>,
    server: Res<AssetServer>,
    mut files: Query<(Option<&WantedFile>, &mut StreamedFile)>,
) {
    let FileStreaming {
        residency,
        reads,
        reloads,
    } = &mut *streaming;
    // Release the entities' references, so that the update can move or evict the blocks. They are
    // restored below, before any other system can see them.
    for (_, mut file) in &mut files {
        file.bypass_change_detection().block = None;
    }
    reloads.retain(|key| !residency.forget(key));
    for wanted in files.iter().filter_map(|(wanted, _)| wanted) {
        // The entity's status will say if the table was full.
        let _ = residency.want(&wanted.key, wanted.want());
    }

    let before = residency.stats();
    residency.update(|key, load, block| {
        let read = read(
            server.clone(),
            key.path.clone(),
            load,
            block,
            before.budget_bytes,
        );
        reads.push((key.clone(), IoTaskPool::get().spawn(read)));
    });
    // Dropping a task drops its load and its block.
    reads.retain(|(key, task)| !task.is_finished() && residency.status(key) != Status::Cancelling);

    let has_new_failures = residency.stats().failures > before.failures;
    for (wanted, mut file) in &mut files {
        let (key, state) = (
            wanted.map(|wanted| &wanted.key),
            file.bypass_change_detection(),
        );
        state.block = key.and_then(|key| residency.share(key));
        if state.progress.follow(key, residency, has_new_failures) {
            file.set_changed();
        }
    }
}
