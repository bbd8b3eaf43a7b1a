//! Copies of this program with the same machine code at different addresses.
//!
//! Where a short loop falls among the processor's fetch blocks and predictor entries can change its
//! time by a third. One program would give each contender one such draw, the same in every run.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::Result;
use crate::statistics::SAMPLES;

/// Whether Rust links with LLD, which can shuffle functions.
const CAN_SHUFFLE: bool = cfg!(all(
    target_arch = "x86_64",
    target_os = "linux",
    target_env = "gnu"
));

/// One program for each sample, linked into `directory`.
pub(crate) fn programs(directory: &Path) -> Result<Vec<PathBuf>> {
    let this = env::current_exe()?;
    if !CAN_SHUFFLE {
        eprintln!("note: on this platform the intervals do not cover the placement of code");
        return Ok(vec![this; SAMPLES]);
    }
    let link = link_command(&this.with_file_name("suite-link.sh"))?;
    let shuffled = |seed| {
        let program = directory.join(format!("suite-{seed}"));
        let script = format!("{link} -s '-Wl,--shuffle-sections=.text*={seed}' -o \"$0\"");
        succeed(Command::new("sh").args(["-c", &script]).arg(&program))?;
        Ok(program)
    };
    (1..=SAMPLES).map(shuffled).collect()
}

/// Builds the suite so that its objects are kept, and returns the shell command that links them.
fn link_command(file: &Path) -> Result<String> {
    succeed(
        Command::new(env!("CARGO"))
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .args(["rustc", "--profile=bench", "--bench=suite", "--"])
            .arg("-Csave-temps")
            .arg(format!("--print=link-args={}", file.display())),
    )?;
    Ok(fs::read_to_string(file)?.trim().to_owned())
}

fn succeed(command: &mut Command) -> Result<()> {
    let status = command.status()?;
    if !status.success() {
        let program = command.get_program().display();
        return Err(format!("cannot link the suite again: {program} failed ({status})").into());
    }
    Ok(())
}
