//! Lets a test start its own program again, under an emulator too.

use std::{env, process::Command};

/// The variable that names the emulator, if there is one.
const EMULATOR: &str = "TEST_EMULATOR";

/// Whether this program runs under an emulator.
#[must_use]
pub fn is_emulated() -> bool {
    env::var_os(EMULATOR).is_some()
}

/// A command that runs this program, under the same emulator.
///
/// # Panics
///
/// If the program's path is unknown.
#[must_use]
pub fn command() -> Command {
    let program = env::current_exe().unwrap();
    let Some(emulator) = env::var_os(EMULATOR) else {
        return Command::new(program);
    };
    let mut command = Command::new(emulator);
    command.arg(program);
    command
}
