//! How large a game's own assets are.

use bevy_app::App;
use bevy_asset::Asset;

/// Adds [`measure_asset`](Self::measure_asset) to `App`.
pub trait MeasureAssets: sealed::Sealed {
    /// Has the census, if the app takes one, list the assets of type `A`. `size` gives the heap bytes
    /// that one of them owns. It is called when that asset changes, and now and then otherwise.
    ///
    /// The `render` and `audio` features measure Bevy's images, meshes, fonts and sounds. Of any other
    /// type that is registered for reflection, the census knows only how many there are.
    ///
    /// ```
    /// # use bevy_app::App;
    /// # use bevy_asset::Asset;
    /// # use bevy_frame_memory::prelude::*;
    /// #[derive(Asset, bevy_reflect::TypePath)]
    /// struct Navmesh(Vec<[f32; 3]>);
    ///
    /// App::new().measure_asset(|mesh: &Navmesh| size_of_val(&*mesh.0));
    /// ```
    fn measure_asset<A: Asset>(&mut self, size: fn(&A) -> usize) -> &mut Self;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for bevy_app::App {}
}

impl MeasureAssets for App {
    fn measure_asset<A: Asset>(&mut self, _size: fn(&A) -> usize) -> &mut Self {
        #[cfg(feature = "audit")]
        crate::census::measure_on_the_heap(self.world_mut(), _size);
        self
    }
}
