//! Whose code a system or a stack frame is: the game's, a dependency's, or *plumbing* (code such as
//! `Vec`, which allocates only on its caller's behalf).
#![cfg_attr(
    not(any(feature = "call-sites", feature = "json")),
    allow(
        dead_code,
        reason = "with neither feature there are no stack frames to classify"
    )
)]

use super::{
    audit::{Row, RowKind},
    names,
    sites::{CallSite, CodeLocation},
};

const STANDARD: &str = "alloc core std";

/// Crates that allocate only on their caller's behalf, and so are never a call site. A game may
/// have a folder of the same name, so a file counts only if it was fetched.
const CONTAINERS: &str = "allocator_api2 fixedbitset hashbrown indexmap slab slotmap smallvec \
    smol_str thin_vec tinyvec";

/// These are never a call site either, wherever their files are.
const OURS: &str = "frame_memory frame_telemetry streaming_budget";

/// What an engine's integration has said of that engine's crates.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Engine {
    pub(crate) has_crate: Option<fn(&str) -> bool>,
    /// Its own additions to `OURS`.
    pub(crate) plumbing: &'static [&'static str],
}

fn is_in(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

fn crate_of(path: &str) -> &str {
    path.split("::").next().unwrap_or(path)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Plumbing,
    Dependency,
    Game,
    /// With no file to tell by, it is the game's in a system of one of these crates.
    OneOf(Vec<String>),
}

impl Origin {
    pub(crate) fn is_the_games(&self, own_crates: &[&str]) -> bool {
        match self {
            Self::OneOf(crates) => (own_crates.iter()).any(|own| crates.iter().any(|it| it == own)),
            other => *other == Self::Game,
        }
    }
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
        is_in(STANDARD, name) || self.is_the_engines(name)
    }

    fn is_the_engines(self, name: &str) -> bool {
        self.has_crate.is_some_and(|has_crate| has_crate(name))
    }

    fn is_ours(self, name: &str) -> bool {
        is_in(OURS, name) || self.plumbing.contains(&name)
    }

    fn is_plumbing(self, name: &str) -> bool {
        is_in(STANDARD, name) || is_in(CONTAINERS, name) || self.is_ours(name)
    }

    /// Whether `location` is the game's code, given that it appears in one of `row`'s stacks.
    #[cfg(feature = "json")]
    pub(crate) fn is_the_games(self, location: &CodeLocation, row: &Row) -> bool {
        self.origin(None, location)
            .is_the_games(&self.own_crates(row))
    }

    /// The crates of a row's own name, less the engine's.
    pub(crate) fn own_crates(self, row: &Row) -> Vec<&str> {
        row.paths()
            .map(crate_of)
            .filter(|name| !self.has(name))
            .collect()
    }

    /// Whose code `location` is. Its symbol may have given the `home` crate that defines it.
    pub(crate) fn origin(self, home: Option<&str>, location: &CodeLocation) -> Origin {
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
            None => self.origin_of_function(home, function),
        }
    }

    fn origin_of_file(self, file: &str) -> Origin {
        let package = package_of(file);
        let (in_the_toolchain, is_fetched) = (is_in_the_toolchain(file), is_fetched(file));
        let is_plumbing = in_the_toolchain && !file.contains("library/test/src/")
            || is_fetched && is_in(CONTAINERS, &package)
            || self.is_ours(&package);
        // A C library with debug information, such as the one that starts threads, is not the game's.
        let is_rust = file.ends_with(".rs");
        let is_cached = within_cargos_cache(file).is_some();
        if is_plumbing {
            Origin::Plumbing
        } else if self.is_the_engines(&package) || in_the_toolchain || is_cached || !is_rust {
            Origin::Dependency
        } else {
            Origin::Game
        }
    }

    fn origin_of_function(self, home: Option<&str>, function: &str) -> Origin {
        let named = || names::paths(function).map(crate_of);
        let crates = || home.into_iter().chain(named().filter(|_| home.is_none()));
        let is_plumbing = crates().count() > 0 && crates().all(|name| self.is_plumbing(name));
        if function.is_empty() || is_plumbing {
            Origin::Plumbing
        } else {
            Origin::OneOf(crates().map(str::to_owned).collect())
        }
    }
}

/// Whether `file` is in the standard library's sources: `/rustc/COMMIT/library`, or `library` in a
/// folder such as `rustlib/src/rust` or `rustc-1.95.0-src`.
fn is_in_the_toolchain(file: &str) -> bool {
    file.match_indices("/library/").any(|(end, _)| {
        let mut folders = file[..end].rsplit('/');
        let parent = folders.next().unwrap_or_default();
        let is_a_release = (parent
            .strip_prefix("rustc-")
            .or(parent.strip_prefix("rust-")))
        .is_some_and(|version| version.starts_with(|c: char| c.is_ascii_digit()));
        is_a_release || folders.next() == Some("rustc") || file[..end].ends_with("rustlib/src/rust")
    })
}

/// Whether `file`'s package is in Cargo's cache, is vendored, or has a version in its folder's name.
fn is_fetched(file: &str) -> bool {
    let mut folders = folders_above_src(file);
    let has_a_version = folders.next().is_some_and(|folder| folder.contains('.'));
    has_a_version || folders.next() == Some("vendor") || within_cargos_cache(file).is_some()
}

/// Innermost first.
fn folders_above_src(file: &str) -> impl Iterator<Item = &str> {
    let above = file.rsplit_once("/src/").map(|(above, _)| above);
    above.into_iter().flat_map(|above| above.rsplit('/'))
}

/// The folder that holds `src` is the package's name, with a version if Cargo fetched it. At the
/// root of a repository, Cargo's folders are `checkouts/NAME-HASH/COMMIT`.
fn package_of(file: &str) -> String {
    let folders: Vec<_> = folders_above_src(file).take(4).collect();
    let folder = match folders[..] {
        [_, repository, "checkouts", "git"] => repository.rsplit_once('-').map(|(name, _)| name),
        _ => folders.first().copied(),
    };
    let words = folder.unwrap_or_default().split('-');
    let words = words.take_while(|word| !word.contains('.'));
    words.collect::<Vec<_>>().join("_")
}

impl CallSite {
    /// The name of the crate that it is in, as far as its file or else its function tells. It is
    /// empty if neither does.
    #[must_use]
    pub fn crate_name(&self) -> String {
        let package = package_of(&self.file.as_deref().unwrap_or_default().replace('\\', "/"));
        if !package.is_empty() {
            return package;
        }
        // The root package's files start at `src`. An inlined function may have no path, but a
        // caller in the same package does.
        let is_at_the_root =
            |file: &Option<String>| file.as_ref().is_some_and(|it| it.starts_with("src/"));
        let callers = (self.callers.iter())
            .filter(|caller| is_at_the_root(&self.file) && is_at_the_root(&caller.file))
            .map(|caller| &caller.function);
        let mut paths = [&self.function]
            .into_iter()
            .chain(callers)
            .flat_map(|it| names::paths(it));
        paths.next().map(crate_of).unwrap_or_default().to_owned()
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
    fn a_site_knows_its_crate_from_a_short_path_or_a_whole_one() {
        let caller = CodeLocation {
            function: "game::ai::think".into(),
            file: Some("src/ai.rs".into()),
            line: None,
        };
        for (function, file, expected) in [
            ("run", "async-executor-1.13.3/src/lib.rs", "async_executor"),
            ("run", "/motor/crates/motor_ecs/src/lib.rs", "motor_ecs"),
            ("plan", "crates/ai/src/lib.rs", "ai"),
            ("game::label", "src/faults.rs", "game"),
            ("label", "src/faults.rs", "game"),
        ] {
            let site = CallSite {
                function: function.into(),
                file: Some(file.into()),
                callers: vec![caller.clone()],
                ..CallSite::default()
            };
            assert_eq!(site.crate_name(), expected);
        }
    }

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
            ("deal", "/game/crates/core/src/rules.rs", Game),
            ("deal", "/game/library/std/src/rules.rs", Game),
            ("deal", "/code/rust/library/alloc/src/rules.rs", Game),
            ("deal", "/game/crates/slab/src/lib.rs", Game),
            ("grow", "/game/vendor/slab/src/lib.rs", Plumbing),
            (
                "grow",
                "/c/git/checkouts/thin-vec-0f3a/91c2/src/lib.rs",
                Plumbing,
            ),
            (
                "grow",
                "/t/rustlib/src/rust/library/core/src/a.rs",
                Plumbing,
            ),
            (
                "grow",
                "/usr/src/rustc-1.95.0/library/std/src/a.rs",
                Plumbing,
            ),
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
            let origin = match engine.origin(None, &location) {
                it @ OneOf(_) if it.is_the_games(&engine.own_crates(&row)) => Game,
                OneOf(_) => Dependency,
                other => other,
            };
            assert_eq!(origin, expected, "{function} {file}");
        }
    }
}
