//! Counts instructions.

use std::ffi::{OsStr, OsString};
use std::hint::black_box;
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use crate::Result;

/// Enough for a heap to have its pages, and for an arena to have its final chunk.
pub(crate) const WARM_UP_RUNS: usize = 3;

/// Callgrind counts only while this function is running.
#[inline(never)]
pub(crate) fn counted(work: &mut dyn FnMut()) {
    work();
    // Keeps the call from becoming a jump, so that callgrind sees this function return.
    black_box(());
}

/// Runs this program with `arguments`, and returns the instructions inside [`counted`].
pub(crate) fn count(arguments: &[String], directory: &Path) -> Result<f64> {
    let function = concat!(module_path!(), "::counted");
    count_inside(function, &env::current_exe()?, arguments, directory)
}

/// Runs `program`, and returns the instructions inside the functions that `pattern` matches.
pub(crate) fn count_inside(
    pattern: &str,
    program: &Path,
    arguments: &[impl AsRef<OsStr>],
    directory: &Path,
) -> Result<f64> {
    let profile = directory.join("callgrind.out");
    let mut profile_flag = OsString::from("--callgrind-out-file=");
    profile_flag.push(&profile);
    let status = Command::new("valgrind")
        .args(["--tool=callgrind", "--quiet", "--collect-atstart=no"])
        .arg(format!("--toggle-collect={pattern}"))
        .arg(profile_flag)
        .arg(program)
        .args(arguments)
        .stdout(Stdio::null())
        .status()
        .map_err(|error| match error.kind() {
            ErrorKind::NotFound => "counting instructions needs valgrind, which is not on PATH: \
                install it (`apt install valgrind`), or pass --time to measure time alone"
                .to_owned(),
            _ => format!("cannot start valgrind: {error}"),
        })?;
    if !status.success() {
        return Err(format!("the run under valgrind failed ({status})").into());
    }
    total(&fs::read_to_string(profile)?).ok_or_else(|| {
        "callgrind counted nothing; is the benchmark stripped of its symbols?".into()
    })
}

fn total(profile: &str) -> Option<f64> {
    let total = profile
        .lines()
        .find_map(|line| line.strip_prefix("totals:"))?;
    total.trim().parse().ok().filter(|&total| total > 0.0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_count_of_zero_is_not_a_result() {
        assert_eq!(super::total("events: Ir\ntotals: 1300\n"), Some(1300.0));
        assert_eq!(super::total("events: Ir\ntotals: 0\n"), None);
    }
}
