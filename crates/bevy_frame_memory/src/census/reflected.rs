//! Counts the assets of types that have no measure, but are registered for reflection.

use std::any::TypeId;

use bevy_asset::ReflectAsset;
use bevy_ecs::{prelude::*, reflect::AppTypeRegistry};
use frame_telemetry::Census;

use super::{assets::new_group, groups::Groups};

#[derive(Default)]
pub(super) struct Reflected {
    /// How many types were registered when `types` was made.
    registered: usize,
    types: Vec<Type>,
    groups: Groups<TypeId>,
}

struct Type {
    id: TypeId,
    path: &'static str,
    name: &'static str,
    assets: ReflectAsset,
}

impl Reflected {
    pub(super) fn count(
        &mut self,
        world: &World,
        census: &mut Census,
        has_a_measure: impl Fn(TypeId) -> bool,
    ) {
        let Some(registry) = world.get_resource::<AppTypeRegistry>().map(|it| it.read()) else {
            return;
        };
        let registered = registry.iter().size_hint().0;
        if std::mem::replace(&mut self.registered, registered) != registered {
            let types = registry
                .iter_with_data::<ReflectAsset>()
                .map(|(registration, assets)| {
                    let paths = registration.type_info().type_path_table();
                    Type {
                        id: registration.type_id(),
                        path: paths.path(),
                        name: paths.short_path(),
                        assets: assets.clone(),
                    }
                });
            self.types = types.collect();
        }
        self.groups.empty(census);
        for Type {
            id,
            path,
            name,
            assets,
        } in &self.types
        {
            let resource = world.components().get_id(assets.assets_resource_type_id());
            if has_a_measure(*id) || !resource.is_some_and(|id| world.contains_resource_by_id(id)) {
                continue;
            }
            if let Some(first) = assets
                .ids(world)
                .next()
                .and_then(|id| assets.get(world, id))
            {
                let index = self.groups.index(census, *id, |_| new_group(path, name));
                let (group, count) = (&mut census.groups[index], assets.len(world) as u64);
                (group.count, group.heap_bytes) = (count, count * size_of_val(first).max(1) as u64);
            }
        }
    }
}
