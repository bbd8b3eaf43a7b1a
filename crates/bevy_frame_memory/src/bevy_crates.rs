//! Tells Bevy's code from the game's.

/// Bevy's own crates and this one, without the `bevy_` prefix. The prefix alone is no test, since
/// games and other plugins use it too.
const BEVY: &str = "a11y animation anti_alias app asset audio camera camera_controller clipboard \
    color core_pipeline curve dev_tools diagnostic ecs extract feathers gilrs gizmos gizmos_render \
    gltf image input input_focus internal light log material math mesh pbr picking platform \
    post_process ptr reflect remote render scene settings shader shape solari sprite sprite_render \
    state tasks text time transform ui ui_render ui_widgets utils window winit world_serialization \
    frame_memory";

pub(crate) fn is_bevys(name: &str) -> bool {
    (name.strip_prefix("bevy_")).is_some_and(|name| BEVY.split(' ').any(|known| known == name))
}
