//! Tests of what ends the process.

use std::process::Command;
use std::{env, thread};

const IN_CHILD: &str = "FRAME_MEMORY_TEST_CHILD";

/// Runs the calling test again in a child process, where `body` must die and print `expected`.
pub fn assert_dies_with(expected: &str, body: impl FnOnce()) {
    if env::var_os(IN_CHILD).is_some() {
        return body();
    }
    let test = thread::current().name().unwrap().to_owned();
    let child = Command::new(env::current_exe().unwrap())
        .args([&test, "--exact", "--nocapture"])
        .env(IN_CHILD, "1")
        .env("RUST_BACKTRACE", "0")
        .output()
        .unwrap();
    let (stdout, stderr) = (
        String::from_utf8_lossy(&child.stdout),
        String::from_utf8_lossy(&child.stderr),
    );
    // A panic that unwinds would let the harness print its summary.
    assert!(!stdout.contains("test result"), "it lived:\n{stdout}");
    assert!(stderr.contains(expected), "{stderr}");
}
