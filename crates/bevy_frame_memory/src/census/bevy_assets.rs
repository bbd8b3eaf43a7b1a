//! The sizes of Bevy's own assets.

use bevy_ecs::world::World;

use super::assets::{self, Size};

pub(super) fn measure(world: &mut World) {
    let on_the_heap = |heap| Size { heap, gpu: Some(0) };
    #[cfg(feature = "audio")]
    assets::measure(world, true, move |it: &bevy_audio::AudioSource| {
        on_the_heap(it.bytes.len())
    });
    #[cfg(feature = "render")]
    {
        assets::measure(world, true, move |it: &bevy_text::Font| {
            on_the_heap(it.data.len())
        });
        assets::measure(world, true, image);
        assets::measure(world, true, mesh);
    }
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
    Size {
        heap: image.data.as_ref().map_or(0, Vec::capacity),
        gpu: if_rendered(image.asset_usage, bytes * u64::from(texture.sample_count)),
    }
}

#[cfg(feature = "render")]
fn mesh(mesh: &bevy_mesh::Mesh) -> Size {
    use bevy_mesh::Indices;
    let Ok(attributes) = mesh.try_attributes() else {
        return Size::default();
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
    Size {
        heap,
        gpu: if_rendered(mesh.asset_usage, heap as u64),
    }
}
