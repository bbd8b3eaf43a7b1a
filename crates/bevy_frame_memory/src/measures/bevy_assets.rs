//! The sizes of Bevy's own assets.

use bevy_ecs::world::World;

#[cfg(feature = "render")]
use super::Size;

#[cfg_attr(
    not(any(feature = "audit", feature = "streaming")),
    expect(dead_code, reason = "nothing asks")
)]
pub(super) fn add(world: &mut World) {
    #[cfg(feature = "audio")]
    super::add(
        world,
        true,
        |it: &bevy_audio::AudioSource| (it.bytes.len(), Some(0)),
        |_, _, _| (),
    );
    #[cfg(feature = "render")]
    {
        super::add(
            world,
            true,
            |it: &bevy_text::Font| (it.data.len(), Some(0)),
            |_, _, _| (),
        );
        super::add(world, true, image, |_, _, _| ());
        super::add(world, true, mesh, |_, _, _| ());
        super::add(world, true, scene, |_scene, _world, _visit| {
            #[cfg(feature = "streaming")]
            super::inspect::handles_in(&_scene.world, _world, _visit);
        });
    }
}

/// Its tables, and what an empty world takes.
#[cfg(feature = "render")]
fn scene(scene: &bevy_world_serialization::WorldAsset) -> Size {
    const WORLD_BYTES: usize = 16 << 10;
    const COMPONENT_TYPE_BYTES: usize = 1024;
    let (components, archetypes) = (scene.world.components(), scene.world.archetypes().iter());
    let tables = archetypes.map(|archetype| {
        let infos = archetype
            .iter_components()
            .filter_map(|id| components.get_info(id));
        archetype.len() as usize * infos.map(|info| info.layout().size() + 8).sum::<usize>()
    });
    (
        WORLD_BYTES + COMPONENT_TYPE_BYTES * components.len() + tables.sum::<usize>(),
        Some(0),
    )
}

#[cfg(feature = "render")]
fn if_rendered(usage: bevy_asset::RenderAssetUsages, bytes: u64) -> Option<u64> {
    Some(
        if usage.contains(bevy_asset::RenderAssetUsages::RENDER_WORLD) {
            bytes
        } else {
            0
        },
    )
}

#[cfg(feature = "render")]
fn image(image: &bevy_image::Image) -> Size {
    let texture = &image.texture_descriptor;
    let levels =
        (0..texture.mip_level_count.min(32)).filter_map(|level| texture.mip_level_size(level));
    let bytes: u64 = levels
        .map(|size| texture.format.theoretical_memory_footprint(size))
        .sum();
    (
        image.data.as_ref().map_or(0, Vec::capacity),
        if_rendered(image.asset_usage, bytes * u64::from(texture.sample_count)),
    )
}

#[cfg(feature = "render")]
fn mesh(mesh: &bevy_mesh::Mesh) -> Size {
    use bevy_mesh::Indices;
    let Ok(attributes) = mesh.try_attributes() else {
        return (0, None);
    };
    let indices = match mesh.try_indices() {
        Ok(Indices::U16(indices)) => size_of_val(&**indices),
        Ok(Indices::U32(indices)) => size_of_val(&**indices),
        Err(_) => 0,
    };
    let heap = indices
        + attributes
            .map(|(_, values)| values.get_bytes().len())
            .sum::<usize>();
    (heap, if_rendered(mesh.asset_usage, heap as u64))
}
