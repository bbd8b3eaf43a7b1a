//! Gauges that are read from resources.

use bevy_app::App;
use bevy_ecs::prelude::*;
use frame_memory::{PoolStats, SharedArenaStats};
use frame_telemetry::Gauge;

use super::resource::FrameTelemetry;
use crate::hooks::frame::{self, FrameStep};

/// Adds [`watch_gauge`](Self::watch_gauge) to `App`.
pub trait WatchGauges: sealed::Sealed {
    /// Has the telemetry, if the app has any, [record](frame_telemetry::Telemetry::record) an
    /// allocator in the resource `R`, in each frame that `R` exists. It is read after `Last`, so
    /// reset an arena at the start of the frame.
    ///
    /// ```
    /// # use bevy_app::App;
    /// # use bevy_ecs::prelude::*;
    /// # use bevy_frame_memory::prelude::*;
    /// #[derive(Resource)]
    /// struct Sparks(Pool<[f32; 3]>);
    ///
    /// App::new()
    ///     .add_plugins(FrameMemoryPlugin::default())
    ///     .insert_resource(Sparks(Pool::with_capacity(4096)))
    ///     .watch_gauge("sparks", |sparks: &Sparks| sparks.0.stats());
    /// ```
    fn watch_gauge<R: Resource, G: Into<Gauge>>(
        &mut self,
        name: impl Into<String>,
        read: impl Fn(&R) -> G + Send + Sync + 'static,
    ) -> &mut Self;

    /// [Watches](Self::watch_gauge) a pool.
    fn watch_pool<R: Resource>(
        &mut self,
        name: impl Into<String>,
        read: impl Fn(&R) -> PoolStats + Send + Sync + 'static,
    ) -> &mut Self {
        self.watch_gauge(name, read)
    }

    /// [Watches](Self::watch_gauge) a shared arena.
    fn watch_shared_arena<R: Resource>(
        &mut self,
        name: impl Into<String>,
        read: impl Fn(&R) -> SharedArenaStats + Send + Sync + 'static,
    ) -> &mut Self {
        self.watch_gauge(name, read)
    }
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for bevy_app::App {}
}

impl WatchGauges for App {
    fn watch_gauge<R: Resource, G: Into<Gauge>>(
        &mut self,
        name: impl Into<String>,
        read: impl Fn(&R) -> G + Send + Sync + 'static,
    ) -> &mut Self {
        let (name, read) = (name.into(), move |owner: &R| read(owner).into());
        let record = move |owner: If<Res<R>>, mut telemetry: If<ResMut<FrameTelemetry>>| {
            telemetry.record(&name, read(&owner) as Gauge);
        };
        frame::add_systems(self, FrameStep::Collect, record);
        self
    }
}
