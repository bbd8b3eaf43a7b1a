//! Shortens the paths of source files, so that a report says nothing of the machine that built it.

use std::{
    env, fs,
    path::{self, Path, PathBuf},
};

use crate::report::within_cargos_cache;

/// The folders that paths are given from. They have forward slashes, and none at the end.
#[derive(Debug)]
pub(super) struct Roots {
    workspace: Option<String>,
    home: Option<String>,
}

impl Roots {
    /// The workspace is that of the package that Cargo is running, or else the one that holds the
    /// program, or else the one that holds the working folder.
    pub(super) fn of_this_program() -> Self {
        let package = env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
        let places = [package, env::current_exe().ok(), env::current_dir().ok()];
        let places = places.map(|place| path::absolute(place?).ok());
        let workspace = places.iter().flatten().find_map(|it| workspace_of(it));
        let root = |folder: &Path| normalise(&folder.to_string_lossy());
        Self {
            workspace: workspace.map(root),
            home: env::home_dir().as_deref().map(root),
        }
    }

    /// `file` from the workspace if it is in there, and otherwise from its package's folder.
    pub(super) fn shorten(&self, file: &str) -> String {
        let file = normalise(file);
        if let Some(fetched) = from_a_git_checkout(&file) {
            return fetched;
        }
        let is_absolute = file.starts_with('/') || file.get(1..3) == Some(":/");
        let short = within_cargos_cache(&file).or_else(|| within(&file, &self.workspace));
        match short {
            Some(short) => short.to_owned(),
            None if is_absolute => from_its_package(self.without_a_home(&file)).to_owned(),
            None => file,
        }
    }

    /// The program may have been built by another user than the one who runs it.
    fn without_a_home<'a>(&self, file: &'a str) -> &'a str {
        let in_any_home = || {
            let (_, rest) = (file.split_once("/home/")).or_else(|| file.split_once("/Users/"))?;
            rest.split_once('/').map(|(_user, rest)| rest)
        };
        let rest = within(file, &self.home).or_else(in_any_home);
        rest.unwrap_or(file)
    }
}

fn within<'a>(file: &'a str, folder: &Option<String>) -> Option<&'a str> {
    let folder = folder.as_deref().filter(|folder| !folder.is_empty())?;
    let (start, rest) = file.split_at_checked(folder.len())?;
    // On Windows one program may say `C:`, and another `c:`.
    let is_within = start == folder || cfg!(windows) && start.eq_ignore_ascii_case(folder);
    rest.strip_prefix('/').filter(|_| is_within)
}

/// The nearest folder above `place` that is a workspace, or else the nearest that is a package.
fn workspace_of(place: &Path) -> Option<&Path> {
    let manifest = |folder: &Path| fs::read_to_string(folder.join("Cargo.toml")).ok();
    let is_a_workspace = |text: String| text.lines().any(|it| it.trim().starts_with("[workspace"));
    let mut folders = place.ancestors();
    let workspace = (folders.clone()).find(|folder| manifest(folder).is_some_and(is_a_workspace));
    workspace.or_else(|| folders.find(|folder| manifest(folder).is_some()))
}

/// `path` with forward slashes, and with no `.` or `..`.
fn normalise(path: &str) -> String {
    let mut parts = Vec::new();
    for (index, part) in path.split(['/', '\\']).enumerate() {
        match part {
            ".." => _ = parts.pop(),
            "." => {}
            "" if index > 0 => {}
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// Cargo keeps a repository in `git/checkouts/NAME-HASH/COMMIT`.
fn from_a_git_checkout(file: &str) -> Option<String> {
    let (repository, rest) = file.split_once("/git/checkouts/")?.1.split_once('/')?;
    let (name, _hash) = repository.rsplit_once('-')?;
    let (_commit, rest) = rest.split_once('/')?;
    Some(from_its_package(&format!("{name}/{rest}")).to_owned())
}

/// From the folder that holds `src` or the like. With no such folder, only the file's name.
fn from_its_package(file: &str) -> &str {
    let targets = ["/src/", "/tests/", "/examples/", "/benches/"];
    let is_a_target = |target: &&str| file.starts_with(&target[1..]);
    let package_end = match targets.iter().find_map(|target| file.rfind(target)) {
        Some(end) => end,
        None if targets.iter().any(is_a_target) => return file,
        None => file.len(),
    };
    let start = file[..package_end].rfind('/').map_or(0, |slash| slash + 1);
    &file[start..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_starts_from_the_workspace_or_from_its_package() {
        let roots = Roots {
            workspace: Some("/people/ada/game".into()),
            home: Some("/people/ada".into()),
        };
        for case in [
            "/people/ada/game/src/faults.rs => src/faults.rs",
            "/people/ada/game/crates/x/src/../src/a.rs => crates/x/src/a.rs",
            "/people/ada/game/../motor/src/a.rs => motor/src/a.rs",
            "/people/ada/game-tools/tests/a.rs => game-tools/tests/a.rs",
            "/people/ada/src/main.rs => src/main.rs",
            "/people/ada/game/.cargo/registry/src/x/taffy-0.9.0/src/a.rs => taffy-0.9.0/src/a.rs",
            "/c/git/checkouts/thin-vec-0f3a/91c2e07/src/lib.rs => thin-vec/src/lib.rs",
            "/c/git/checkouts/bevy-0f3a/91c2e07/crates/bevy_ecs/src/a.rs => bevy_ecs/src/a.rs",
            "/rustc/5980/library/test/src/lib.rs => test/src/lib.rs",
            "/home/bob/src/main.rs => src/main.rs",
            "/home/bob/build/out/shaders.rs => shaders.rs",
            r"C:\Users\bob\game\src\ai\mod.rs => game/src/ai/mod.rs",
            "./nptl/pthread_create.c => nptl/pthread_create.c",
        ] {
            let (file, expected) = case.split_once(" => ").unwrap();
            assert_eq!(roots.shorten(file), expected);
        }
    }
}
