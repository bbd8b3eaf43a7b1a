//! What to run: the default scenario, with a file's keys and then the flags laid over it.

mod file;
mod value;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{Context, Result, ensure};

use crate::engine::memory::Mode;
use crate::prepare::import::ClipChoices;
use crate::prepare::{input, limits};

/// The scenarios that work by name, from any folder.
const BUILT_IN: [(&str, &str); 5] = [
    ("default", include_str!("../../../scenarios/default.toml")),
    ("crowd", include_str!("../../../scenarios/crowd.toml")),
    (
        "tight-budget",
        include_str!("../../../scenarios/tight-budget.toml"),
    ),
    (
        "small-arenas",
        include_str!("../../../scenarios/small-arenas.toml"),
    ),
    (
        "open-world",
        include_str!("../../../scenarios/open-world.toml"),
    ),
];

/// The region for the default sections and forms. Other content gets one that is sized to fit.
const DEFAULT_REGION: usize = 17 << 20;

/// Each field is the key of that name in a scenario file. Sizes are in bytes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scenario {
    /// What messages call it.
    pub name: String,
    pub frames: usize,
    pub characters: usize,
    pub workers: usize,
    pub memory: Mode,
    pub seed: u64,
    /// Zero runs as fast as it can.
    pub fps: f64,
    /// If there are any, they replace the generated forms.
    pub models: Vec<PathBuf>,
    /// Files whose clips every model plays beside its own.
    pub animations: Vec<PathBuf>,
    pub clips: ClipChoices,
    pub sections: Vec<usize>,
    /// Unless it is 0, the sections are the tiles of an open world, seen this many each way.
    pub view_distance: usize,
    pub forms: Vec<usize>,
    /// `None` makes it large enough for any section, or any window of tiles, with any form.
    pub region: Option<usize>,
    pub arena: usize,
    pub pool: usize,
}

impl Scenario {
    /// The default scenario with `path` laid over it, which is a file or else a built-in's name.
    /// `models`, if there are any, replace the scenario's.
    pub fn load(path: Option<&Path>, models: &[PathBuf]) -> Result<Self> {
        let workers = thread::available_parallelism()
            .map_or(1, NonZero::get)
            .min(limits::WORKERS);
        let mut default = Self {
            name: "the default scenario".into(),
            workers,
            ..Self::default()
        };
        file::apply(BUILT_IN[0].1.as_bytes(), Path::new(""), &mut default)?;

        let mut scenario = default.clone();
        if let Some(path) = path {
            scenario.name = path.display().to_string();
            let folder = path.parent().unwrap_or(path);
            read(path)
                .and_then(|bytes| file::apply(&bytes, folder, &mut scenario))
                .with_context(|| scenario.name.clone())?;
        }
        if !models.is_empty() {
            scenario.models = models.to_vec();
        }
        if scenario.models.is_empty()
            && scenario.view_distance == 0
            && (&scenario.sections, &scenario.forms) == (&default.sections, &default.forms)
        {
            scenario.region = scenario.region.or(Some(DEFAULT_REGION));
        }
        Ok(scenario)
    }

    /// Checks the limits that involve several keys. Call it after the flags are applied.
    pub fn check(&self) -> Result<()> {
        let totals = || {
            limits::at_most("models", self.models.len(), limits::STREAMED_ITEMS)?;
            limits::at_most(
                "bytes of arenas (`arena` times the workers)",
                self.arena as u64 * self.workers as u64,
                limits::TOTAL_BYTES,
            )?;
            let content = self
                .sections
                .iter()
                .chain(&self.forms)
                .map(|&bytes| bytes as u64)
                .sum();
            limits::at_most(
                "bytes of `sections` and `forms`",
                content,
                limits::TOTAL_BYTES,
            )?;
            ensure!(
                self.clips.is_empty() || !self.models.is_empty(),
                "`clips` chooses among a model's clips, but there is no model; set `models` or pass --model"
            );
            ensure!(
                self.animations.is_empty() || !self.models.is_empty(),
                "`animations` adds clips to a model, but there is no model; set `models` or pass --model"
            );
            Ok(())
        };
        totals().with_context(|| self.name.clone())
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let is_bare = path.components().count() == 1;
    let name = path
        .to_str()
        .map(|name| name.trim_end_matches(".toml").to_lowercase());
    match BUILT_IN
        .iter()
        .find(|(known, _)| Some(*known) == name.as_deref())
    {
        Some((_, text)) if !path.is_file() => Ok(text.as_bytes().to_vec()),
        _ => {
            ensure!(
                path.exists() || !is_bare,
                "there is no such file, and the built-in scenarios are {}",
                BUILT_IN.map(|(name, _)| name).join(", ")
            );
            input::read(path, limits::SCENARIO_FILE_BYTES)
        }
    }
}
