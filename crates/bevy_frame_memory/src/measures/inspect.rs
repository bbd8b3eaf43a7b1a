//! Looks into an asset of any type: by its measure, or else by reflection.

use std::{any::TypeId, sync::Arc};

use bevy_asset::{Asset, ReflectAsset, StrongHandle, UntypedAssetId, UntypedHandle};
use bevy_ecs::{prelude::*, reflect::AppTypeRegistry};
use bevy_reflect::{PartialReflect, ReflectKind, ReflectRef};

use super::{Measures, Size, Visit};

/// An asset's size, with a visit to each asset that it depends on directly. It is `None` if Bevy does
/// not have the asset, or if nothing can look into its type.
pub(crate) fn inspect(world: &World, id: UntypedAssetId, visit: Visit<'_>) -> Option<Size> {
    let mut measures = world
        .get_resource::<Measures>()
        .into_iter()
        .flat_map(|it| &it.0);
    if let Some(measure) = measures.find(|it| it.type_id == id.type_id()) {
        return (measure.inspect)(world, id, visit);
    }
    let asset = reflection(world, id.type_id())?.get(world, id)?;
    Some((
        size_of_val(asset) + walk(asset.as_partial_reflect(), visit),
        Some(0),
    ))
}

/// What Bevy keeps beside an asset of its own: handles, bind groups and the entities that show it. This
/// is the mean over a world of small glTF scenes. The game's measure of its own type is taken as it is.
pub(crate) fn record_bytes(world: &World, id: UntypedAssetId) -> usize {
    let mut measures = world
        .get_resource::<Measures>()
        .into_iter()
        .flat_map(|it| &it.0);
    let is_the_games = measures.any(|it| it.type_id == id.type_id() && !it.is_ours);
    if is_the_games { 0 } else { 6 << 10 }
}

fn reflection(world: &World, type_id: TypeId) -> Option<ReflectAsset> {
    let assets = world
        .get_resource::<AppTypeRegistry>()?
        .read()
        .get_type_data::<ReflectAsset>(type_id)?
        .clone();
    let resource = world
        .components()
        .get_id(assets.assets_resource_type_id())?;
    world.contains_resource_by_id(resource).then_some(assets)
}

/// Whether the size of an `A` can be known. A glTF file's own types hold little but handles.
pub(crate) fn prepare<A: Asset>(world: &mut World) -> bool {
    let mut measures = world
        .get_resource::<Measures>()
        .into_iter()
        .flat_map(|it| &it.0);
    let is_known = measures.any(|it| it.type_id == TypeId::of::<A>())
        || reflection(world, TypeId::of::<A>()).is_some();
    let is_only_handles = A::type_path().starts_with("bevy_gltf::");
    if !is_known && is_only_handles {
        super::add::<A>(world, false, |_| (0, Some(0)), |_, _, _| ());
    }
    is_known || is_only_handles
}

/// Visits every asset that can be inspected.
pub(crate) fn each(world: &World, visit: Visit<'_>) {
    let measures = world.get_resource::<Measures>().map_or(&[][..], |it| &it.0);
    measures
        .iter()
        .for_each(|measure| (measure.each)(world, visit));
    let Some(registry) = world.get_resource::<AppTypeRegistry>() else {
        return;
    };
    let reflected: Vec<_> = registry
        .read()
        .iter_with_data::<ReflectAsset>()
        .map(|it| it.0.type_id())
        .collect();
    let unmeasured = reflected
        .into_iter()
        .filter(|id| measures.iter().all(|it| it.type_id != *id));
    for assets in unmeasured.filter_map(|id| reflection(world, id)) {
        assets.ids(world).for_each(&mut *visit);
    }
}

/// Visits each asset that a component in `scene` has a handle to. A scene does not declare them.
#[cfg(feature = "render")]
pub(super) fn handles_in(scene: &World, world: &World, visit: Visit<'_>) {
    let Some(registry) = world.get_resource::<AppTypeRegistry>().map(|it| it.read()) else {
        return;
    };
    for archetype in scene.archetypes().iter() {
        let types = archetype
            .iter_components()
            .filter_map(|id| scene.components().get_info(id)?.type_id());
        for component in
            types.filter_map(|id| registry.get_type_data::<bevy_ecs::reflect::ReflectComponent>(id))
        {
            let values = archetype
                .entities()
                .iter()
                .filter_map(|it| component.reflect(scene.entity(it.id())));
            values.for_each(|value| _ = walk(value.as_partial_reflect(), visit));
        }
    }
}

/// Visits the handles in a value, and adds up the bytes of its lists, maps and strings.
fn walk(value: &dyn PartialReflect, visit: Visit<'_>) -> usize {
    if let Some(handle) = value.try_downcast_ref::<Arc<StrongHandle>>() {
        visit(UntypedHandle::Strong(Arc::clone(handle)).id());
        return 0;
    }
    let is_plain = |it: &dyn PartialReflect| {
        it.reflect_kind() == ReflectKind::Opaque && !it.represents::<String>()
    };
    let mut inner = |part: &dyn PartialReflect| walk(part, visit);
    match value.reflect_ref() {
        ReflectRef::Struct(it) => (0..it.field_len())
            .filter_map(|index| it.field_at(index))
            .map(inner)
            .sum(),
        ReflectRef::TupleStruct(it) => it.iter_fields().map(inner).sum(),
        ReflectRef::Tuple(it) => it.iter_fields().map(inner).sum(),
        ReflectRef::Enum(it) => it.iter_fields().map(|field| inner(field.value())).sum(),
        ReflectRef::Array(it) if it.get(0).is_some_and(is_plain) => 0,
        ReflectRef::Array(it) => it.iter().map(inner).sum(),
        // A list of numbers can be long, and holds nothing more.
        ReflectRef::List(it) if it.get(0).is_some_and(is_plain) => {
            it.len() * it.get(0).map_or(0, size_of_val)
        }
        ReflectRef::List(it) => it.iter().map(|item| size_of_val(item) + inner(item)).sum(),
        ReflectRef::Set(it) => it.iter().map(|item| size_of_val(item) + inner(item)).sum(),
        ReflectRef::Map(it) => it
            .iter()
            .flat_map(|(key, item)| [key, item])
            .map(|part| size_of_val(part) + inner(part))
            .sum(),
        _ => value.try_downcast_ref::<String>().map_or(0, String::len),
    }
}
