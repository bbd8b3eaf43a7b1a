//! Tests that need a process of their own.

use std::process::Output;
use std::{env, thread};

const IN_CHILD: &str = "FRAME_MEMORY_TEST_CHILD";

fn run_this_test_in_a_child() -> Output {
    let test = thread::current().name().unwrap().to_owned();
    this_program::command()
        .args([&test, "--exact", "--nocapture"])
        .env(IN_CHILD, "1")
        .env("RUST_BACKTRACE", "0")
        .output()
        .unwrap()
}

/// Runs `body` in a child process, where no other test changes the process's memory.
#[cfg(all(feature = "std", not(asan)))]
pub fn run_alone(body: impl FnOnce()) {
    if env::var_os(IN_CHILD).is_some() {
        return body();
    }
    let child = run_this_test_in_a_child();
    let passed = String::from_utf8_lossy(&child.stdout).contains("ok. 1 passed");
    assert!(passed, "{}", String::from_utf8_lossy(&child.stderr));
}

/// Runs the calling test again in a child process, where `body` must die and print `expected`.
pub fn assert_dies_with(expected: &str, body: impl FnOnce()) {
    if env::var_os(IN_CHILD).is_some() {
        return body();
    }
    let child = run_this_test_in_a_child();
    let (stdout, stderr) = (
        String::from_utf8_lossy(&child.stdout),
        String::from_utf8_lossy(&child.stderr),
    );
    // A panic that unwinds would let the harness print its summary.
    assert!(!stdout.contains("test result"), "it lived:\n{stdout}");
    assert!(stderr.contains(expected), "{stderr}");
}
