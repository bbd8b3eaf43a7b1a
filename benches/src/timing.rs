//! Measures wall time.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use criterion::{Bencher, Criterion};

use crate::Result;

/// A row's contenders take turns this many times, and each keeps its best median, so that a busy
/// moment on the machine does not count against one of them.
pub(crate) const ROUNDS: usize = 9;

const ID: &str = "work";

/// Has criterion time `routine`, and leave its estimates in `directory`.
pub(crate) fn sample(directory: &Path, routine: impl FnMut(&mut Bencher<'_>)) {
    Criterion::default()
        .output_directory(directory)
        .warm_up_time(Duration::from_millis(15))
        .measurement_time(Duration::from_millis(50))
        .sample_size(10)
        .nresamples(1001)
        .bench_function(ID, routine);
}

/// Runs this program with `arguments`, and returns the median nanoseconds that it [`sample`]d.
pub(crate) fn time(arguments: &[String], directory: &Path) -> Result<f64> {
    let output = Command::new(env::current_exe()?)
        .args(arguments)
        .arg(directory)
        // Without this, criterion starts cargo to look for a directory that it will not use.
        .env("CRITERION_HOME", directory)
        .output()?;
    if !output.status.success() {
        let messages = String::from_utf8_lossy(&output.stderr);
        return Err(format!("the timed run failed ({})\n{messages}", output.status).into());
    }
    let estimates = fs::read(directory.join(ID).join("new/estimates.json"))?;
    serde_json::from_slice::<serde_json::Value>(&estimates)?["median"]["point_estimate"]
        .as_f64()
        .ok_or_else(|| "criterion's estimates have no median".into())
}
