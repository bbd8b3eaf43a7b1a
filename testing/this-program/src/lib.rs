//! Lets a test start its own program again, under an emulator too.

use std::{env, process::Command};

/// A command that runs the current program, through the emulator that `TEST_EMULATOR` names, if any.
///
/// # Panics
///
/// If the program's path is unknown.
#[must_use]
pub fn command() -> Command {
    let program = env::current_exe().unwrap();
    let Some(emulator) = env::var_os("TEST_EMULATOR") else {
        return Command::new(program);
    };
    let mut command = Command::new(emulator);
    command.arg(program);
    command
}
