//! The streaming region as a resource.

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use streaming_budget::{Head, Region};

use crate::{
    hooks::frame::{self, FrameStep},
    telemetry::FrameTelemetry,
};

/// Adds [`StreamingRegion`]. If the app has [`FrameTelemetry`], that follows the region.
///
/// ```
/// # use bevy_app::{App, Startup};
/// # use bevy_ecs::prelude::*;
/// # use bevy_frame_memory::prelude::*;
/// #[derive(Component)]
/// struct Section(Block);
///
/// fn load_section(mut commands: Commands, region: Res<StreamingRegion>) -> Result {
///     // Despawning the entity gives the bytes back.
///     commands.spawn(Section(region.bottom.try_alloc(300_000)?));
///     Ok(())
/// }
///
/// App::new()
///     .add_plugins(StreamingRegionPlugin::with_capacity(1 << 20))
///     .add_systems(Startup, load_section)
///     .update();
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct StreamingRegionPlugin(StreamingRegion);

impl StreamingRegionPlugin {
    /// Uses a region that you have [built](Region::builder), with names or minimums of your own.
    pub fn new(region: Region) -> Self {
        let (bottom, top) = region.split();
        Self(StreamingRegion { bottom, top })
    }

    /// Makes a region of `bytes`, whose bottom head is named `level` and top head `form`.
    ///
    /// # Panics
    ///
    /// If the system cannot provide the memory.
    #[track_caller]
    pub fn with_capacity(bytes: usize) -> Self {
        match Region::builder().names("level", "form").build(bytes) {
            Ok(region) => Self::new(region),
            Err(error) => panic!("{error}"),
        }
    }
}

impl Plugin for StreamingRegionPlugin {
    fn build(&self, app: &mut App) {
        app.insert_resource(self.0.clone());
        frame::add_systems(app, FrameStep::Prepare, watch);
    }
}

fn watch(region: If<Res<StreamingRegion>>, mut telemetry: If<ResMut<FrameTelemetry>>) {
    if region.is_changed() {
        telemetry.watch_region(&region.bottom);
    }
}

/// The two heads of the app's region. Clone a head to use it in a task.
#[derive(Resource, Clone, Debug)]
#[non_exhaustive]
pub struct StreamingRegion {
    /// The head that grows up from the start of the region.
    pub bottom: Head,
    /// The head that grows down from its end.
    pub top: Head,
}
