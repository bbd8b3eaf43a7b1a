//! What stands for `watch.rs` in a build without the `window` feature.

use anyhow::{Result, bail};

use super::args::Drawn;
use super::output::Outputs;
use super::run::Runner;

pub enum Watcher {}

impl Watcher {
    pub fn new(flags: &Drawn, _has_end: bool) -> Result<Self> {
        bail!(
            "{} needs a build with the `window` feature; add `--features window` to `cargo run` or `cargo install`",
            if flags.window {
                "--window"
            } else {
                "--screenshot"
            }
        )
    }

    pub fn run(self, _: &Runner, _: &Outputs) -> Result<()> {
        match self {}
    }
}
