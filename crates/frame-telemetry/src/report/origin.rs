//! Whose code a system or a stack frame is: the game's, a dependency's, or *plumbing* (code such as
//! `Vec`, which allocates only on its caller's behalf).

use super::{
    audit::{Row, RowKind},
    names,
    sites::{CallSite, CodeLocation},
};

const STANDARD: &str = "alloc core std";

/// Crates that allocate only on their caller's behalf, and so are never a call site.
const PLUMBING: &str = "alloc core std allocator_api2 fixedbitset hashbrown indexmap slab slotmap \
    smallvec smol_str thin_vec tinyvec frame_memory frame_telemetry streaming_budget";

/// What an engine's integration has said of that engine's crates.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Engine {
    pub(crate) has_crate: Option<fn(&str) -> bool>,
    /// Its own additions to `PLUMBING`.
    pub(crate) plumbing: &'static [&'static str],
}

fn is_in(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

fn crate_of(path: &str) -> &str {
    path.split("::").next().unwrap_or(path)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Plumbing,
    Dependency,
    Game,
}

impl Engine {
    pub(crate) fn is_the_games_own(self, row: &Row) -> bool {
        match row.kind {
            RowKind::Zone => true,
            // An engine starts threads of its own, and so do the libraries under it.
            RowKind::Thread => self.has_crate.is_none(),
            RowKind::Background | RowKind::Outside => false,
            _ => row.paths().next().is_none() || row.paths().any(|it| !self.has(crate_of(it))),
        }
    }

    fn has(self, name: &str) -> bool {
        is_in(STANDARD, name) || self.has_crate.is_some_and(|has_crate| has_crate(name))
    }

    fn is_plumbing(self, name: &str) -> bool {
        is_in(PLUMBING, name) || self.plumbing.contains(&name)
    }

    /// Whose code `location` is, given that it appears in one of `row`'s stacks.
    pub(crate) fn origin(self, location: &CodeLocation, row: &Row) -> Origin {
        // The first two patterns match the shims that `#[global_allocator]` generates in the game's
        // own file. The third matches the unwinder, through which the standard library allocates a
        // `Backtrace`.
        let function = &location.function;
        if function.starts_with("__r")
            || function.contains("::__rust_")
            || function.starts_with("_Unwind_")
        {
            return Origin::Plumbing;
        }
        match &location.file {
            Some(file) => self.origin_of_file(&file.replace('\\', "/")),
            None => self.origin_of_function(function, row),
        }
    }

    fn origin_of_file(self, file: &str) -> Origin {
        let mut in_std = (STANDARD.split(' ')).map(|name| format!("library/{name}/src/"));
        let package = package_of(file);
        // A C library with debug information, such as the one that starts threads, is not the game's.
        let is_rust = file.ends_with(".rs");
        if self.is_plumbing(&package) || in_std.any(|folder| file.contains(&folder)) {
            Origin::Plumbing
        } else if self.has(&package) || within_cargos_cache(file).is_some() || !is_rust {
            Origin::Dependency
        } else {
            Origin::Game
        }
    }

    fn origin_of_function(self, function: &str, row: &Row) -> Origin {
        let crates = || names::paths(function).map(crate_of);
        let is_the_rows = |name| !self.has(name) && row.paths().any(|it| crate_of(it) == name);
        let is_plumbing = crates().count() > 0 && crates().all(|name| self.is_plumbing(name));
        if function.is_empty() || is_plumbing {
            Origin::Plumbing
        } else if crates().any(is_the_rows) {
            Origin::Game
        } else {
            Origin::Dependency
        }
    }
}

/// The folder that holds `src` is the package's name, with a version if Cargo fetched it.
fn package_of(file: &str) -> String {
    let folder = (file.rsplit_once("/src/")).and_then(|(before, _)| before.rsplit('/').next());
    let words = folder.unwrap_or_default().split('-');
    let words = words.take_while(|word| !word.contains('.'));
    words.collect::<Vec<_>>().join("_")
}

impl CallSite {
    /// The name of the crate that it is in, as far as its file or else its function tells.
    #[must_use]
    pub fn crate_name(&self) -> String {
        match self.file.as_deref().filter(|file| !file.is_empty()) {
            Some(file) => package_of(&file.replace('\\', "/")),
            None => crate_of(self.function.trim_start_matches('<')).to_owned(),
        }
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

    #[test]
    fn frames_are_told_apart_with_and_without_debug_information() {
        let row = Row::new("my_game::think".into(), RowKind::System, false);
        let engine = Engine {
            has_crate: Some(|name| name == "motor_ecs"),
            plumbing: &[],
        };
        assert!(engine.is_the_games_own(&row));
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
            ("spawn", "/motor/crates/motor_ecs/src/world.rs", Dependency),
            ("start_thread", "./nptl/pthread_create.c", Dependency),
            ("think", "/home/src/my_game/src/ai.rs", Game),
            ("test", "/us/crates/frame-telemetry/tests/sites.rs", Game),
            ("__rustc::__rust_realloc", "", Plumbing),
            ("<T as alloc::slice::ConvertVec>::to_vec", "", Plumbing),
            (
                "<alloc::vec::Vec<my_game::A> as core::clone::Clone>::clone",
                "",
                Plumbing,
            ),
            ("<my_game::A as core::clone::Clone>::clone", "", Game),
            ("wgpu_core::track::merge", "", Dependency),
        ] {
            let location = CodeLocation {
                function: function.into(),
                file: Some(file.to_owned()).filter(|file| !file.is_empty()),
                line: None,
            };
            assert_eq!(
                engine.origin(&location, &row),
                expected,
                "{function} {file}"
            );
        }
    }
}
