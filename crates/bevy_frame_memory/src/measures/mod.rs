//! How large each asset is, and what it depends on. The census and the budget both ask here.

#[cfg(any(feature = "audio", feature = "render"))]
mod bevy_assets;
#[cfg(feature = "streaming")]
pub(crate) mod inspect;

use std::{any::TypeId, sync::Arc};

use bevy_app::App;
use bevy_asset::{Asset, Assets, UntypedAssetId};
use bevy_ecs::prelude::*;

/// An asset's bytes on the heap, and on the GPU unless its data has gone there and it no longer says.
type Size = (usize, Option<u64>);
type Visit<'a> = &'a mut dyn FnMut(UntypedAssetId);
/// Gives an asset's size and visits what it depends on, unless Bevy does not have it.
type Inspect = dyn Fn(&World, UntypedAssetId, Visit<'_>) -> Option<Size> + Send + Sync;

/// The types that have a measure.
#[derive(Resource, Default)]
struct Measures(Vec<Measure>);

#[cfg_attr(
    not(feature = "streaming"),
    expect(dead_code, reason = "the budget inspects assets")
)]
struct Measure {
    type_id: TypeId,
    is_ours: bool,
    inspect: Box<Inspect>,
    each: fn(&World, Visit<'_>),
}

/// A measure of ours stands, since it also knows what is on the GPU. `visit_more` finds what the
/// type does not declare that it depends on.
fn add<A: Asset>(
    world: &mut World,
    is_ours: bool,
    size: impl Fn(&A) -> Size + Send + Sync + 'static,
    visit_more: fn(&A, &World, Visit<'_>),
) {
    let (type_id, size) = (TypeId::of::<A>(), Arc::new(size));
    let mut measures = world.get_resource_or_init::<Measures>();
    if measures
        .0
        .iter()
        .any(|it| it.type_id == type_id && it.is_ours)
    {
        return;
    }
    let measure = Arc::clone(&size);
    let inspect = move |world: &World, id: UntypedAssetId, mut visit: Visit<'_>| {
        let asset = world
            .get_resource::<Assets<A>>()?
            .get(id.try_typed::<A>().ok()?)?;
        asset.visit_dependencies(&mut visit);
        visit_more(asset, world, visit);
        Some(measure(asset))
    };
    measures.0.retain(|it| it.type_id != type_id);
    measures.0.push(Measure {
        type_id,
        is_ours,
        inspect: Box::new(inspect),
        each: |world, visit| {
            let ids = world
                .get_resource::<Assets<A>>()
                .into_iter()
                .flat_map(Assets::ids);
            ids.for_each(|id| visit(id.untyped()));
        },
    });
    #[cfg(feature = "audit")]
    crate::census::follow(world, size);
}

/// Adds the measures of Bevy's own types that this build has.
#[cfg(any(feature = "audit", feature = "streaming"))]
pub(crate) fn add_bevys(_world: &mut World) {
    #[cfg(any(feature = "audio", feature = "render"))]
    bevy_assets::add(_world);
}

/// Adds [`measure_asset`](Self::measure_asset) to `App`.
pub trait MeasureAssets: sealed::Sealed {
    /// Tells the census and the asset budget how large the assets of type `A` are. `size` gives the heap
    /// bytes that one of them owns, without what it depends on. It is called when that asset changes, and now and then otherwise.
    ///
    /// The `render` and `audio` features measure Bevy's images, meshes, fonts, scenes and sounds. Of any
    /// other type that is registered for reflection, the census knows only how many there are, and the
    /// budget adds up its lists and strings.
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
    fn measure_asset<A: Asset>(&mut self, size: fn(&A) -> usize) -> &mut Self {
        add(
            self.world_mut(),
            false,
            move |asset| (size(asset), Some(0)),
            |_, _, _| (),
        );
        self
    }
}
