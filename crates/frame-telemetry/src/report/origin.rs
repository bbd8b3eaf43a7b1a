//! Whose code a system or a stack frame is: the game's, a dependency's, or *plumbing* (code such as
//! `Vec`, which allocates only on its caller's behalf).

use super::{AuditRow, CodeLocation, names};

/// Bevy's own crates and this project's plugin, without the `bevy_` prefix. The prefix alone is no
/// test, since games and other plugins use it too.
const BEVY: &str = "a11y animation anti_alias app asset audio camera camera_controller clipboard \
    color core_pipeline curve dev_tools diagnostic ecs extract feathers gilrs gizmos gizmos_render \
    gltf image input input_focus internal light log material math mesh pbr picking platform \
    post_process ptr reflect remote render scene settings shader shape solari sprite sprite_render \
    state tasks text time transform ui ui_render ui_widgets utils window winit world_serialization \
    frame_memory";

/// Crates that allocate only on their caller's behalf, and so are never a call site.
const PLUMBING: &str = "alloc core std allocator_api2 fixedbitset hashbrown indexmap slab slotmap \
    smallvec smol_str thin_vec tinyvec bevy_platform frame_memory frame_telemetry streaming_budget \
    bevy_frame_memory";

fn is_in(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

fn crate_of(path: &str) -> &str {
    path.split("::").next().unwrap_or(path)
}

/// Whether the item with this path belongs to Bevy, to the standard library or to us.
pub(super) fn is_engine(path: &str) -> bool {
    let name = crate_of(path);
    is_in("alloc core std", name) || (name.strip_prefix("bevy_")).is_some_and(|it| is_in(BEVY, it))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Plumbing,
    Dependency,
    Game,
}

/// Whose code `location` is, given that it appears in one of `row`'s stacks.
pub(crate) fn of(location: &CodeLocation, row: &AuditRow) -> Origin {
    // The first two patterns match the shims that `#[global_allocator]` generates in the game's own
    // file. The third matches the unwinder, through which the standard library allocates a
    // `Backtrace`.
    let function = &location.function;
    if function.starts_with("__r")
        || function.contains("::__rust_")
        || function.starts_with("_Unwind_")
    {
        return Origin::Plumbing;
    }
    match &location.file {
        Some(file) => of_file(&file.replace('\\', "/")),
        None => of_function(&location.function, row),
    }
}

fn of_file(file: &str) -> Origin {
    let in_std = ["alloc", "core", "std"].map(|name| format!("library/{name}/src/"));
    // The folder that holds `src` is the package's name, with a version if Cargo fetched it.
    let folder = (file.rsplit_once("/src/")).and_then(|(before, _)| before.rsplit('/').next());
    let words = folder.unwrap_or_default().split('-');
    let words = words.take_while(|word| !word.contains('.'));
    let package = words.collect::<Vec<_>>().join("_");
    // A C library with debug information, such as the one that starts threads, is not the game's.
    let is_rust = file.ends_with(".rs");
    if is_in(PLUMBING, &package) || in_std.iter().any(|folder| file.contains(folder)) {
        Origin::Plumbing
    } else if is_engine(&package) || within_cargos_cache(file).is_some() || !is_rust {
        Origin::Dependency
    } else {
        Origin::Game
    }
}

fn of_function(function: &str, row: &AuditRow) -> Origin {
    let crates = || names::paths(function).map(crate_of);
    let is_the_rows = |name| {
        row.paths()
            .any(|path| crate_of(path) == name && !is_engine(path))
    };
    if function.is_empty() || crates().count() > 0 && crates().all(|name| is_in(PLUMBING, name)) {
        Origin::Plumbing
    } else if crates().any(is_the_rows) {
        Origin::Game
    } else {
        Origin::Dependency
    }
}

/// A fetched package's file, from the package's folder down.
pub(crate) fn within_cargos_cache(file: &str) -> Option<&str> {
    let fetched = file.split_once("/registry/src/");
    match fetched.and_then(|(_, rest)| rest.split_once('/')) {
        Some((_registry, rest)) => Some(rest),
        None => file.split_once("/git/checkouts/").map(|(_, rest)| rest),
    }
}

#[cfg(test)]
mod tests {
    use super::{Origin::*, *};
    use crate::RowKind;

    #[test]
    fn frames_are_told_apart_with_and_without_debug_information() {
        let row = AuditRow::new("bevy_game::think".into(), RowKind::System, Vec::new());
        assert!(row.is_the_games_own());
        for (function, file, expected) in [
            (
                "grow",
                "/rustc/5980/library/alloc/src/raw_vec/mod.rs",
                Plumbing,
            ),
            ("resize", "/rust/deps/hashbrown-0.16.1/src/raw.rs", Plumbing),
            (
                "grow",
                r"C:\.cargo\registry\src\x\thin-vec-0.2.1\src\lib.rs",
                Plumbing,
            ),
            (
                "alloc",
                "/us/crates/frame-telemetry/src/counter/allocator.rs",
                Plumbing,
            ),
            ("__rust_alloc", "/game/src/main.rs", Plumbing),
            (
                "layout",
                "/.cargo/registry/src/x/taffy-0.9.0/src/tree.rs",
                Dependency,
            ),
            ("spawn", "/bevy/crates/bevy_ecs/src/world.rs", Dependency),
            ("start_thread", "./nptl/pthread_create.c", Dependency),
            ("think", "/home/src/bevy_game/src/ai.rs", Game),
            ("test", "/us/crates/frame-telemetry/tests/sites.rs", Game),
            ("__rustc::__rust_realloc", "", Plumbing),
            ("<T as alloc::slice::ConvertVec>::to_vec", "", Plumbing),
            (
                "<alloc::vec::Vec<bevy_game::A> as core::clone::Clone>::clone",
                "",
                Plumbing,
            ),
            ("<bevy_game::A as core::clone::Clone>::clone", "", Game),
            ("wgpu_core::track::merge", "", Dependency),
        ] {
            let location = CodeLocation {
                function: function.into(),
                file: Some(file.to_owned()).filter(|file| !file.is_empty()),
                line: None,
            };
            assert_eq!(of(&location, &row), expected, "{function} {file}");
        }
    }
}
